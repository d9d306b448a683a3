//! Decides which functions are inlined, from the size that each has once its own calls are.

use super::{add_addressed, callees};
use cranelift_entity::SecondaryMap;
use wavecc_ir::{AddressSpace, Effects, FuncId, Function, Inlining, Intrinsic, Module, Opcode, Symbol};

/// A function of more values than this is not copied twice into one, unless that has much to gain.
const LARGE: usize = 600;
const FEW_CALLS: u32 = 8;
/// Inlining may add this many values to a module, beyond [`GROWTH_FACTOR`] times its size. Further calls stay calls.
const MAX_GROWTH: usize = 500_000;
const GROWTH_FACTOR: usize = 8;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Visit {
    #[default]
    NotYet,
    /// Its callees are being visited.
    Open,
    Done,
}

#[derive(Clone, Copy, Default)]
struct Summary {
    visit: Visit,
    /// Whether or not any call of it stays.
    is_emitted: bool,
    calls: u32,
    last_caller: Option<FuncId>,
    /// With several calls, one emitted function may get several copies of it.
    may_repeat: bool,
    /// With what is inlined into it.
    size: usize,
    /// It would be worse off as a function, or could not be one.
    needs_caller: bool,
    /// It closes a cycle of calls, so the functions that are inlined form none.
    is_recursive: bool,
    is_inlined: bool,
}

pub(super) struct Plan {
    summaries: SecondaryMap<FuncId, Summary>,
    room: usize,
}

impl Plan {
    pub fn new(module: &Module, roots: Vec<FuncId>, can_call: bool) -> Plan {
        let size: usize = module.functions.values().map(|func| func.values.len()).sum();
        let mut plan = Plan { summaries: SecondaryMap::new(), room: MAX_GROWTH + GROWTH_FACTOR * size };
        let can_call = can_call && !functions_name_lds(module);
        for id in plan.callees_first(module, roots) {
            plan.decide(id, &module.functions[id], can_call);
        }
        plan
    }

    /// Whether to inline a call, which then counts against the limit.
    pub fn take(&mut self, id: FuncId, callee: &Function) -> bool {
        let left = self.room.checked_sub(callee.values.len().max(1)).filter(|_| self.summaries[id].is_inlined);
        left.inspect(|&left| self.room = left).is_some()
    }

    /// Also counts the calls and finds the cycles.
    fn callees_first(&mut self, module: &Module, mut emitted: Vec<FuncId>) -> Vec<FuncId> {
        let (mut order, mut path) = (Vec::new(), Vec::new());
        while let Some(root) = emitted.pop() {
            self.summaries[root].is_emitted = true;
            let mut next = Some(root);
            loop {
                if let Some(id) = next {
                    let summary = &mut self.summaries[id];
                    summary.is_recursive |= summary.visit == Visit::Open;
                    if summary.visit == Visit::NotYet {
                        summary.visit = Visit::Open;
                        add_addressed(&module.functions[id], &mut emitted);
                        path.push((id, callees(&module.functions[id])));
                    }
                }
                let Some((id, rest)) = path.last_mut() else { break };
                next = rest.next();
                if next.is_none() {
                    self.summaries[*id].visit = Visit::Done;
                    order.extend(path.pop().map(|(id, _)| id));
                }
            }
        }
        for &caller in &order {
            let is_emitted = self.summaries[caller].is_emitted;
            for callee in callees(&module.functions[caller]) {
                let summary = &mut self.summaries[callee];
                summary.calls += 1;
                summary.may_repeat |= summary.last_caller.replace(caller) == Some(caller) || !is_emitted;
            }
        }
        order
    }

    fn decide(&mut self, id: FuncId, func: &Function, can_call: bool) {
        let (mut size, mut needs_caller, mut moves_stack) = (func.values.len(), false, false);
        for (value, inst) in func.values.iter() {
            match inst.op {
                Opcode::Call(callee) if self.summaries[callee].is_inlined => {
                    size = size.saturating_add(self.summaries[callee].size);
                    needs_caller |= self.summaries[callee].needs_caller;
                }
                // Returning is what frees a stack allocation whose size is known only at run time.
                Opcode::Alloca { .. } => moves_stack |= !func.args(value).is_empty(),
                Opcode::Intrinsic(Intrinsic::StackReach) => moves_stack = true,
                Opcode::Intrinsic(Intrinsic::KernargSegmentPtr | Intrinsic::GroupStaticSize) => needs_caller = true,
                Opcode::Intrinsic(intrinsic) => needs_caller |= intrinsic.effects() != Effects::Pure,
                Opcode::Assembly { .. } => needs_caller = true,
                _ => {}
            }
        }
        // The caller may know the address space of a flat pointer, or be able to keep the pointee in registers.
        let is_global = |space| matches!(space, AddressSpace::GLOBAL | AddressSpace::CONSTANT);
        let takes_near_pointer =
            func.params.iter().filter_map(|param| param.ty.address_space()).any(|it| !is_global(it));
        let summary = &mut self.summaries[id];
        let is_wanted = match func.attributes.inlining {
            _ if !can_call => true,
            Inlining::Never => false,
            _ if summary.calls == 1 && !summary.is_emitted => true,
            // A kernel that is a call and little else would pay for the callee's saved registers and gain nothing.
            _ if summary.calls <= FEW_CALLS && !summary.may_repeat => size <= MAX_GROWTH / 4,
            Inlining::Allowed if !needs_caller && !takes_near_pointer => size <= LARGE,
            _ => size <= MAX_GROWTH / 4,
        };
        let is_possible = !(func.is_declaration() || func.is_kernel() || moves_stack || summary.is_recursive);
        (summary.size, summary.needs_caller, summary.is_inlined) = (size, needs_caller, is_wanted && is_possible);
    }
}

/// Only a kernel can place an LDS variable, so a function that names one has to become part of its kernel.
fn functions_name_lds(module: &Module) -> bool {
    let is_lds =
        |op| matches!(op, Opcode::Address(Symbol::Global(id)) if module.globals[id].space == AddressSpace::LOCAL);
    let mut functions = module.functions.values().filter(|func| !func.is_kernel());
    functions.any(|func| func.values.values().any(|inst| is_lds(inst.op)))
}
