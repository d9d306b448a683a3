//! Addresses that the compiler chooses: LDS variables, stack slots and symbols.

use super::emit::{NO_OPERAND, Src};
use super::{Place, Selected, Selector};
use crate::mir::{Arg, File, Frame, Inst};
use cranelift_entity::EntityRef;
use wavecc_ir::{AddressSpace, Diagnostic, Function, GlobalId, Module, Opcode, Symbol, Value};
use wavecc_isa::{Feature, Op, Operand, Target};

/// The descriptor's limit is higher on some processors, but every one allows this much per lane.
const MAX_STACK_BYTES: u64 = 128 * 1024 - 16;
const STACK_ALIGN: u64 = Frame::STACK_ALIGN as u64;

#[derive(Default)]
pub struct Layout {
    lds: Vec<(GlobalId, u32)>,
    pub lds_bytes: u32,
    pub has_dynamic_lds: bool,
    pub stack_bytes: u64,
}

/// The LDS variables of fixed size that a function other than a kernel names, the most aligned first.
fn named_by_functions(module: &Module) -> Vec<GlobalId> {
    let bodies = module.functions.values().filter(|func| !func.is_kernel() && !func.is_declaration());
    let named = bodies.flat_map(|func| func.values.values()).filter_map(|inst| match inst.op {
        Opcode::Address(Symbol::Global(id)) => Some(id),
        _ => None,
    });
    let is_static_lds =
        |&id: &GlobalId| module.globals[id].space == AddressSpace::LOCAL && module.globals[id].bytes > 0;
    let mut variables: Vec<_> = named.filter(is_static_lds).collect();
    variables.sort_by_key(|&id| (std::cmp::Reverse(module.globals[id].align), id));
    variables.dedup();
    variables
}

impl Layout {
    /// Lays out the LDS variables that a function uses, the most aligned first. Dynamic LDS follows them.
    ///
    /// Those that other functions name come before all, at the same addresses in every kernel that makes a call.
    pub fn new(target: &Target, module: &Module, func: &Function, use_counts: &[u32]) -> Result<Layout, Diagnostic> {
        let mut layout = Layout::default();
        if module.globals.values().all(|global| global.space != AddressSpace::LOCAL) {
            return Ok(layout);
        }
        let used = func.values.iter().filter_map(|(value, inst)| match inst.op {
            Opcode::Address(Symbol::Global(id)) if use_counts[value.index()] > 0 => Some(id),
            _ => None,
        });
        let mut variables: Vec<_> = used.filter(|&id| module.globals[id].space == AddressSpace::LOCAL).collect();
        variables.sort_by_key(|&id| (module.globals[id].bytes == 0, std::cmp::Reverse(module.globals[id].align), id));
        variables.dedup();
        let calls = || func.values.values().any(|inst| matches!(inst.op, Opcode::Call(_) | Opcode::CallIndirect));
        let common = if func.is_kernel() && !calls() { Vec::new() } else { named_by_functions(module) };
        variables.retain(|id| !common.contains(id));
        if !func.is_kernel()
            && let Some(&id) = variables.first()
        {
            let (function, variable) = (&func.name, &module.globals[id].name);
            let message = format!("`@{function}` uses the dynamic LDS variable `@{variable}` but is not a kernel");
            return Err(Diagnostic::error(func.span, message).help("make it internal, so that it is only inlined"));
        }
        let mut end = 0u64;
        for id in common.into_iter().chain(variables) {
            let global = &module.globals[id];
            let start = end.next_multiple_of(global.align.max(1).into());
            end = start.saturating_add(global.bytes);
            if end > target.lds_bytes().into() {
                return Err(Diagnostic::error(
                    global.span,
                    format!("`@{}` needs at least {end} bytes of LDS", func.name),
                )
                .note(format!("{target} allows {} bytes per work-group", target.lds_bytes()))
                .help("shrink this array or move it to addrspace(1)"));
            }
            layout.lds.push((id, start as u32));
            layout.has_dynamic_lds |= global.bytes == 0;
        }
        layout.lds_bytes = end as u32;
        Ok(layout)
    }

    pub fn lds_address(&self, symbol: Symbol) -> Option<u32> {
        self.lds.iter().find(|&&(id, _)| Symbol::Global(id) == symbol).map(|&(_, address)| address)
    }
}

impl Selector<'_> {
    pub(super) fn symbol_address(&mut self, symbol: Symbol, dwords: u32) -> Place {
        let symbols = &mut self.program.symbols;
        let index = symbols.iter().position(|&known| known == symbol).unwrap_or(symbols.len());
        if index == symbols.len() {
            symbols.push(symbol);
        }
        let mut address = self.address_of(index as u32);
        if crate::is_reached_through_got(self.module, symbol) {
            address = self.scalar_load([Arg::Reg(address), NO_OPERAND], 0, 2);
        }
        self.values.of_reg(address).slice(0, dwords.min(2))
    }

    pub(super) fn stack_slot(&mut self, value: Value, bytes: u32, align_log2: u8) -> Selected {
        if self.func.ty(value).address_space() != Some(AddressSpace::PRIVATE) {
            return Err(self.refuse(value, "an `alloca` outside addrspace(5)"));
        }
        let address = match *self.func.args(value) {
            [count] => self.grow_stack(value, count, bytes, 1 << align_log2),
            _ => self.reserve_stack(value, bytes, 1 << align_log2)?,
        };
        Ok(self.place_of(address))
    }

    /// Returns the address of new bytes in the frame.
    pub(super) fn reserve_stack(&mut self, value: Value, bytes: u32, align: u64) -> Selected<Src> {
        // An over-aligned slot of a function gets room to be rounded up in.
        let slack = if self.func.is_kernel() { 0 } else { align.saturating_sub(STACK_ALIGN) };
        let offset = self.frame.stack_bytes.next_multiple_of(align - slack);
        self.frame.stack_bytes = offset + slack + u64::from(bytes);
        if self.frame.stack_bytes > MAX_STACK_BYTES {
            let error = self.refuse(value, &format!("a stack of {} bytes", self.frame.stack_bytes));
            return Err(error.note(format!("a lane can have {MAX_STACK_BYTES}")));
        }
        let base = self.frame_base();
        let address = self.add(base, ((offset + slack) as u32).into());
        Ok(if slack > 0 { self.and(address, (!(align - 1) as u32).into()) } else { address })
    }

    /// The lanes share the stack pointer, so it moves by the most that any of them asks for.
    fn grow_stack(&mut self, value: Value, count: Value, element_bytes: u32, align: u64) -> Src {
        let count = self.low(count);
        let bytes = self.alu(Op::SMulI32, Op::VMulLoU32, &[count, element_bytes.into()]);
        let bytes = self.size_for_wave(bytes);
        let top = self.lane_address(Frame::STACK_POINTER);
        let address = if align > STACK_ALIGN { self.round_up(top, align) } else { top };
        let top = self.add(address, bytes);
        self.set_stack_pointer(top);
        if self.flow.is_uniform(value) { address } else { self.in_file(address, File::Vector, 1).into() }
    }

    /// Raises the stack pointer to the highest address that a lane gives.
    pub(super) fn reach_stack(&mut self, end: Value) -> Place {
        let end = self.low(end);
        let (end, top) = (self.size_for_wave(end), self.lane_address(Frame::STACK_POINTER));
        let top = self.salu(Op::SMaxU32, &[top, end]);
        self.set_stack_pointer(top);
        Place::NONE
    }

    fn size_for_wave(&mut self, bytes: Src) -> Src {
        let bytes = self.round_up(bytes, STACK_ALIGN);
        if bytes.is_scalar() { bytes } else { self.largest_size(bytes) }
    }

    fn set_stack_pointer(&mut self, top: Src) {
        let top = self.shift(Opcode::Shl, top, self.stack_scale().into());
        self.salu_into(Op::SMovB32, &[Arg::Final(Frame::STACK_POINTER)], &[top]);
        self.last().flags |= Inst::SIDE_EFFECTS;
    }

    fn round_up(&mut self, number: Src, align: u64) -> Src {
        let sum = self.add(number, ((align - 1) as u32).into());
        self.and(sum, (!(align - 1) as u32).into())
    }

    /// The maximum over the active lanes, found bit by bit. No larger size than these bits hold can be had anyway.
    fn largest_size(&mut self, bytes: Src) -> Src {
        (STACK_ALIGN.ilog2()..=MAX_STACK_BYTES.ilog2()).rev().fold(0.into(), |largest, bit| {
            let trial = self.or(largest, (1 << bit).into());
            let trial = self.in_file(trial, File::Scalar, 1).into();
            let reached = self.valu(Op::VCmpLeU32, &[trial, bytes]);
            self.salu(self.by_wave(Op::SAndB32, Op::SAndB64), &[reached, self.target.exec().into()]);
            self.salu(Op::SCselectB32, &[trial, largest])
        })
    }

    /// With buffers the stack pointer counts the bytes of all lanes.
    fn stack_scale(&self) -> u32 {
        if self.target.has(Feature::ArchitectedFlatScratch) { 0 } else { self.target.wave_size().ilog2() }
    }

    /// The stack or frame pointer as a private address.
    pub(super) fn lane_address(&mut self, register: Operand) -> Src {
        let pointer = self.read_final(register);
        self.shift(Opcode::LShr, pointer, self.stack_scale().into())
    }

    /// Where the frame starts, in a lane's private addresses.
    pub(super) fn frame_base(&mut self) -> Src {
        self.program.frame.base().map_or(0.into(), |register| self.lane_address(register))
    }

    /// A copy of a reserved scalar register.
    pub(super) fn read_final(&mut self, register: Operand) -> Src {
        self.with_result(Op::SMovB32, File::Scalar, &[Arg::Final(register)]).into()
    }

    pub(super) fn finish_frame(&mut self) -> Selected<()> {
        for &symbol in &self.program.symbols {
            if let Symbol::Global(id) = symbol
                && let global = &self.module.globals[id]
                && matches!(global.space, AddressSpace::REGION | AddressSpace::PRIVATE)
            {
                let message = format!("cannot place `@{}` in addrspace({})", global.name, global.space.0);
                return Err(Diagnostic::error(global.span, message).help("use addrspace(1), (3) or (4)"));
            }
        }
        let frame = &mut self.program.frame;

        frame.stack_bytes = self.frame.stack_bytes.next_multiple_of(4) as u32;
        frame.lds_bytes = self.frame.lds_bytes;
        frame.max_workgroup_size = self.func.attributes.max_workgroup_size();
        frame.waves_per_simd = self.func.attributes.waves_per_eu.unwrap_or((0, 0));
        Ok(())
    }
}
