//! From the machine IR to allocated code: register assignment for both files, then expansion into the stream.
//!
//! The steps run in the order of [`Allocator::run`]. `docs/register-allocation.md` describes them.

mod budget;
mod describe;
mod emit;
mod frame;
mod layout;
mod moves;
mod shorten;
mod vcc;

pub(crate) use budget::Budget;

use crate::assembly::check_pins;
use crate::mir::{File, Program};
use crate::stream::Stream;
use wavecc_ir::{Diagnostic, Span};
use wavecc_isa::Target;
use wavecc_regalloc::{Allocation, Function, IonAllocator, Registers, SsaAllocator};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Checks both allocations with regalloc2's checker.
    pub verify: bool,
    pub optimise: bool,
    /// Stress switches that force spills.
    pub max_sgprs: Option<u32>,
    pub max_vgprs: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Report {
    /// Whether regalloc2 assigned the SGPRs, rather than the SSA allocator.
    pub sgprs_by_regalloc2: bool,
    pub uses_flat_scratch: bool,
}

/// What the program does to one register file, and the answer.
#[derive(Default)]
struct FileState {
    function: Function,
    allocation: Allocation,
    /// The instruction of the program that each instruction of `function` goes before.
    positions: Vec<u32>,
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Allocator {
    masks: vcc::Masks,
    scalar: FileState,
    vector: FileState,
    externals: Vec<describe::External>,
    ssa: SsaAllocator,
    ion: IonAllocator,
    second_opinion: Allocation,
    frame: frame::Layout,
    code: layout::Code,
    report: Report,
}

impl Allocator {
    pub fn run(
        &mut self,
        program: &mut Program,
        target: &Target,
        options: &Options,
        stream: &mut Stream,
    ) -> Result<Report, Diagnostic> {
        self.describe(program, target);
        self.assign(program, target, options)?;
        self.expand(program, target, options, stream)
    }

    /// Gives lane masks to VCC, and lists what is left for each file.
    pub fn describe(&mut self, program: &mut Program, target: &Target) {
        self.masks.assign(program, target);
        describe::run(program, target, &mut self.scalar, &mut self.vector, &mut self.externals);
    }

    /// Assigns both files, spilling if need be.
    pub fn assign(&mut self, program: &Program, target: &Target, options: &Options) -> Result<(), Diagnostic> {
        let budget = Budget::new(&program.frame, target);
        // Scratch takes SGPRs, so a function that turns out to spill VGPRs goes round again.
        let mut uses_scratch = program.frame.stack_bytes > 0 || program.frame.moves_stack_pointer();
        loop {
            let scalars = self.assign_scalars(program, &budget, uses_scratch, options)?;
            let lane_vgprs = self.frame.plan_lanes(&budget, &self.scalar.allocation);
            let FileState { function, allocation, .. } = &mut self.vector;
            let vectors = budget.vgprs(self.ssa.analyse(function), lane_vgprs, options.max_vgprs);
            check_pins(program, File::Vector, &vectors)?;
            self.ssa.assign(function, &vectors, allocation).map_err(|_| too_few(&vectors, "VGPRs"))?;
            self.frame
                .plan(&budget, &self.scalar.allocation, allocation, lane_vgprs)
                .ok_or_else(|| too_few(&vectors, "VGPRs"))?;
            if self.frame.scratch_bytes > 0 && !std::mem::replace(&mut uses_scratch, true) {
                continue;
            }
            if options.verify {
                verify(&self.scalar, &scalars, "SGPR")?;
                verify(&self.vector, &vectors, "VGPR")?;
            }
            return Ok(());
        }
    }

    fn assign_scalars(
        &mut self,
        program: &Program,
        budget: &Budget,
        uses_scratch: bool,
        options: &Options,
    ) -> Result<Registers, Diagnostic> {
        let FileState { function, allocation, .. } = &mut self.scalar;
        let registers = budget.sgprs(0, uses_scratch, options.max_sgprs);
        self.ion.wants_no_copies = options.optimise;
        check_pins(program, File::Scalar, &registers)?;
        // Classes by width cannot keep an argument or a result where the calling convention wants it.
        let by_ion = budget.frame.is_kernel
            && program.templates.is_empty()
            && self.ion.try_assign(function, &registers, allocation);
        let cost = if by_ion { allocation.copy_cost(function) } else { u64::MAX };
        self.report.sgprs_by_regalloc2 = by_ion;
        if cost == 0 || by_ion && !options.optimise {
            return Ok(registers);
        }
        let others = budget.sgprs(self.ssa.analyse(function), uses_scratch, options.max_sgprs);
        self.ssa.assign(function, &others, &mut self.second_opinion).map_err(|_| too_few(&others, "SGPRs"))?;
        if self.second_opinion.copy_cost(function) >= cost {
            return Ok(registers);
        }
        std::mem::swap(allocation, &mut self.second_opinion);
        self.report.sgprs_by_regalloc2 = false;
        Ok(others)
    }

    /// Writes the allocated code, with its prologue, in the shortest forms and with the fewest branches.
    pub fn expand(
        &mut self,
        program: &Program,
        target: &Target,
        options: &Options,
        stream: &mut Stream,
    ) -> Result<Report, Diagnostic> {
        let (scalar, vector) = (&self.scalar, &self.vector);
        let mut emitter =
            emit::Emitter::new(program, target, [scalar, vector], &self.externals, &self.frame, &mut self.code);
        emitter.run();
        stream.uses_vcc = self.masks.uses_vcc || self.frame.saves_lane_vgprs;
        stream.is_kernel = program.frame.is_kernel;
        (stream.sgprs, stream.vgprs) = (self.frame.sgprs, self.frame.vgprs);
        stream.scratch_bytes = self.frame.scratch_bytes;
        (stream.sgpr_spills, stream.vgpr_spills) = (scalar.allocation.spill_count, vector.allocation.spill_count);
        self.code.lay_out(target.exec(), options.optimise, stream);
        self.code
            .fault
            .take()
            .map_or(Ok(Report { uses_flat_scratch: self.frame.sets_flat_scratch, ..self.report }), Err)
    }
}

fn too_few(registers: &Registers, file: &str) -> Diagnostic {
    let count = registers.usable.count();
    Diagnostic::error(Span::NONE, format!("the operands of one instruction do not fit in the {count} {file} allowed"))
        .help("ask for fewer waves per SIMD, a smaller work-group or a higher register limit")
}

fn verify(file: &FileState, registers: &Registers, name: &str) -> Result<(), Diagnostic> {
    wavecc_regalloc::check(&file.function, registers, &file.allocation).map_err(|fault| {
        Diagnostic::error(Span::NONE, format!("internal error: the {name} allocation is wrong")).note(fault)
    })
}
