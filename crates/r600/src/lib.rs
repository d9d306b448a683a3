//! The back end for the R600 family.
//!
//! `select` turns legal IR into a flat list of 32-bit operations with structured control flow. `schedule` packs that
//! into bundles and clauses, which fixes each value's channel. `allocate` then chooses GPRs, and `emit` writes the
//! control-flow program.

mod allocate;
mod builder;
mod emit;
mod mir;
mod schedule;
mod select;
mod soft_float;
mod spill;
mod structure;
mod tidy;
mod wide;

use wavecc_code_object::r600::{Kernel, Object};
use wavecc_ir::{AddressSpace, Denormals, Diagnostic, Flags, FuncId, Function, Linkage, Module, Opcode, Type};
use wavecc_isa::r600::{Chip, Op};
use wavecc_middle::flow::Flow;
use wavecc_middle::{Capabilities, Timings};

/// How far the scheduler looks ahead, and how many values may then be live: each is tried until the GPRs suffice.
const ATTEMPTS: [(usize, u32); 5] = [(96, u32::MAX), (12, u32::MAX), (12, 360), (12, 200), (4, 32)];

pub fn capabilities(chip: &Chip) -> Capabilities {
    Capabilities {
        wave_size: chip.lanes(),
        full_trig_range: true,
        three_dword_access: true,
        wide_flat: true,
        unaligned_wide_flat: true,
        slow_f64: true,
        ..Capabilities::default()
    }
}

/// Fits a module to the family, before the shared passes.
///
/// There are no calls, so other functions matter only where they are inlined. Pointer arguments have 32 bits.
pub fn prepare(module: &mut Module) {
    for func in module.functions.values_mut().filter(|func| !func.is_declaration()) {
        func.attributes.f32_denormals = Some(Denormals::Flush);
        if func.is_kernel() {
            narrow_arguments(func);
        } else {
            func.linkage = Linkage::Internal;
        }
    }
}

fn narrow_arguments(func: &mut Function) {
    for index in 0..func.params.len() {
        let (ty, wide) = (func.params[index].ty, func.blocks[Function::ENTRY].params[index]);
        let is_wide = ty.is_ptr() && ty.bits() == 64 && !ty.is_vector() && func.params[index].by_reference.is_none();
        if let Some(narrow) = ty.address_space().filter(|_| is_wide).map(AddressSpace::narrow).map(Type::ptr) {
            let param = func.create(Opcode::Param, narrow, Flags::NONE, &[], func.span);
            func.redefine(wide, Opcode::AddrSpaceCast, ty, Flags::NONE, &[param]);
            func.params[index].ty = narrow;
            func.blocks[Function::ENTRY].params[index] = param;
            func.blocks[Function::ENTRY].insts.insert(0, wide);
        }
    }
}

/// Called with the name of a pass and the machine code that it left.
pub type AfterPass<'a> = &'a mut dyn FnMut(&'static str, &dyn std::fmt::Display);

/// Compiles modules in legal form, and keeps its buffers from one to the next.
#[derive(Default)]
pub struct Backend {
    flow: Flow,
    selector: select::Buffers,
    code: mir::Code,
    tidier: tidy::Tidier,
    scheduler: schedule::Scheduler,
    allocator: allocate::Allocator,
    emitter: emit::Emitter,
}

impl Backend {
    /// Also gives the number of values that each kernel spills.
    pub fn compile(
        &mut self,
        chip: &Chip,
        module: &mut Module,
        timings: &mut Timings,
        after: AfterPass<'_>,
    ) -> Result<(Object, Vec<u32>), Diagnostic> {
        let (mut constants, mut text) = (select::Constants::new(module), Vec::new());
        let (mut kernels, mut spills) = (Vec::new(), Vec::new());
        for id in module.functions.keys() {
            if !module.functions[id].is_kernel() || module.functions[id].is_declaration() {
                continue;
            }
            timings.time("structurise", || self.flow.structurise(&mut module.functions[id]));
            let input = select::Input { chip, module, func: &module.functions[id], flow: &self.flow };
            timings.time("select", || select::run(input, &mut self.selector, &mut constants, &mut self.code))?;
            after("select", &self.code);
            timings.time("coalesce", || self.tidier.run(&mut self.code));
            after("coalesce", &self.code);
            spills.push(self.fit_registers(chip, &module.functions[id], timings)?);
            text.resize(text.len().next_multiple_of(Kernel::ALIGN), 0);
            kernels.push(timings.time("encode", || self.encode(chip, module, id, &mut text))?);
        }

        // Constants come first, where their addresses do not depend on the code.
        let mut whole = constants.bytes;
        whole.resize(whole.len().next_multiple_of(Kernel::ALIGN), 0);
        for Kernel { code, .. } in &mut kernels {
            *code = code.start + whole.len()..code.end + whole.len();
        }
        whole.extend(text);
        Ok((Object { chip: chip.clone(), text: whole, kernels }, spills))
    }

    fn fit_registers(&mut self, chip: &Chip, func: &Function, timings: &mut Timings) -> Result<u32, Diagnostic> {
        let mut spilled = 0;
        for (window, budget) in ATTEMPTS {
            if budget != u32::MAX {
                require(chip, Op::ReadScratch, func, None, "scratch memory, for the values that its GPRs cannot hold")?;
                spilled += timings.time("spill", || spill::run(chip, &mut self.code, budget));
            }
            if self.code.scratch_elements > mir::MAX_SCRATCH_ELEMENTS {
                break;
            }
            timings.time("schedule", || self.scheduler.run(chip, &self.code, window));
            if timings.time("allocate", || self.allocator.run(&self.code, &self.scheduler.schedule)) {
                return Ok(spilled);
            }
        }
        let message = format!("`@{}` has more live values than registers and scratch memory can hold", func.name);
        Err(Diagnostic::error(func.span, message).help("split the kernel, or unroll it less"))
    }

    fn encode(&mut self, chip: &Chip, module: &Module, id: FuncId, text: &mut Vec<u8>) -> Result<Kernel, Diagnostic> {
        let (func, start) = (&module.functions[id], text.len());
        let stack = self.emitter.run(chip, &self.code, &self.scheduler.schedule, &self.allocator, text);
        let stack = stack.map_err(|limit| Diagnostic::error(func.span, format!("`@{}` {limit}", func.name)))?;
        Ok(Kernel {
            name: func.name.clone(),
            code: start..text.len(),
            gprs: self.allocator.gprs,
            stack,
            lds_bytes: self.code.lds_bytes,
            scratch_bytes: 16 * self.code.scratch_elements,
            kills: self.code.kills,
        })
    }
}

/// Fails, naming the processors that would do, unless this one has an operation.
fn require(chip: &Chip, op: Op, func: &Function, at: Option<wavecc_ir::Value>, what: &str) -> Result<(), Diagnostic> {
    if chip.supports(op) {
        return Ok(());
    }
    let others: Vec<_> = Chip::all().filter(|other| other.supports(op)).map(|other| other.target().name()).collect();
    let message = format!("`@{}` needs {what}, which {} lacks", func.name, chip.target().name());
    let span = at.map_or(func.span, |value| func.span_of(value));
    Err(Diagnostic::error(span, message).help(format!("compile for {} or a GCN processor", others.join(", "))))
}

/// Sets a reused buffer to `length` copies of a value.
fn refill<T: Clone>(buffer: &mut Vec<T>, length: usize, value: T) {
    buffer.clear();
    buffer.resize(length, value);
}
