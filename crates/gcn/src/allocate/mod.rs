//! From the machine IR to allocated code: register assignment for each file, then expansion into the stream.
//!
//! The steps run in the order of [`Allocator::run`]. `docs/register-allocation.md` describes them.

mod accumulators;
mod agpr_moves;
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
use accumulators::Demand;
use wavecc_ir::{Diagnostic, Span};
use wavecc_isa::{Feature, Target};
use wavecc_regalloc::{Allocation, Function, IonAllocator, Registers, SsaAllocator};

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Checks the allocations with regalloc2's checker.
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
    pub agprs: u32,
}

/// What the program does to one register file, and the answer.
#[derive(Default)]
pub(crate) struct FileState {
    pub function: Function,
    pub allocation: Allocation,
    /// The instruction of the program that each instruction of `function` goes before.
    pub positions: Vec<u32>,
}

/// Keeps its buffers from one function to the next.
#[derive(Default)]
pub struct Allocator {
    masks: vcc::Masks,
    /// By [`File`].
    files: [FileState; 3],
    /// The files with a value per lane that the program uses.
    per_lane: &'static [File],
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
        self.describe(program, target, options);
        self.assign(program, target, options)?;
        self.expand(program, target, options, stream)
    }

    /// Gives lane masks to VCC and accumulators to AGPRs, and lists what is left for each file.
    pub fn describe(&mut self, program: &mut Program, target: &Target, options: &Options) {
        self.masks.assign(program, target);
        self.per_lane = &[File::Vector];
        let mut demand = (program.frame.has_matrices && !target.has(Feature::UnifiedVgprFile)).then_some(Demand::ALL);
        if demand.is_none() {
            describe::run(program, target, &mut self.files, self.per_lane, &mut self.externals);
            demand = self.lack_of_vgprs(program, target, options);
        }
        if let Some(demand) = demand {
            accumulators::move_to_agprs(program, demand);
            self.per_lane = &[File::Vector, File::Accumulator];
            describe::run(program, target, &mut self.files, self.per_lane, &mut self.externals);
        }
    }

    /// Where matrix instructions can use either file, VGPRs need no copies, so AGPRs take only what does not fit.
    fn lack_of_vgprs(&mut self, program: &Program, target: &Target, options: &Options) -> Option<Demand> {
        let budget = program.frame.has_matrices.then(|| Budget::new(&program.frame, target))?;
        let capacity = Some(budget.agprs(0, options.max_vgprs).usable.count()).filter(|&count| count > 0)?;
        let pressure = self.ssa.analyse(&self.files[File::Vector as usize].function);
        let excess = pressure.saturating_sub(budget.vgprs(pressure, 0, options.max_vgprs).usable.count());
        (excess > 0).then_some(Demand { capacity, excess })
    }

    /// Assigns every file, spilling if need be.
    pub fn assign(&mut self, program: &Program, target: &Target, options: &Options) -> Result<(), Diagnostic> {
        let budget = Budget::new(&program.frame, target);
        // Scratch takes SGPRs, so a function that turns out to spill VGPRs goes round again.
        let mut uses_scratch = program.frame.stack_bytes > 0 || program.frame.moves_stack_pointer();
        let go_betweens = self.assign_accumulators(&budget, options)?;
        loop {
            let scalars = self.assign_scalars(program, &budget, uses_scratch, options)?;
            let [scalar, FileState { function, allocation, .. }, accumulators] = &mut self.files;
            let lane_vgprs = self.frame.plan_lanes(&budget, &scalar.allocation) + go_betweens;
            let vectors = budget.vgprs(self.ssa.analyse(function), lane_vgprs, options.max_vgprs);
            check_pins(program, File::Vector, &vectors)?;
            self.ssa.assign(function, &vectors, allocation).map_err(|_| too_few(&vectors, "VGPRs"))?;
            let spare_agprs = budget.spare_agprs(accumulators.allocation.used, options.max_vgprs);
            self.frame
                .plan(&budget, self.files.each_ref().map(|file| &file.allocation), lane_vgprs, spare_agprs)
                .ok_or_else(|| too_few(&vectors, "VGPRs"))?;
            if self.frame.scratch_bytes > 0 && !std::mem::replace(&mut uses_scratch, true) {
                continue;
            }
            if options.verify {
                verify(&self.files[File::Scalar as usize], &scalars, "SGPR")?;
                verify(&self.files[File::Vector as usize], &vectors, "VGPR")?;
            }
            return Ok(());
        }
    }

    /// Returns how many VGPRs their moves go through.
    fn assign_accumulators(&mut self, budget: &Budget, options: &Options) -> Result<u32, Diagnostic> {
        let file = &mut self.files[File::Accumulator as usize];
        if !self.per_lane.contains(&File::Accumulator) {
            file.allocation = Allocation::default();
            return Ok(0);
        }
        let agprs = budget.agprs(self.ssa.analyse(&file.function), options.max_vgprs);
        self.ssa.assign(&file.function, &agprs, &mut file.allocation).map_err(|_| too_few(&agprs, "AGPRs"))?;
        if options.verify {
            verify(file, &agprs, "AGPR")?;
        }
        let counts = file.allocation.all_moves().iter().map(|&step| agpr_moves::go_betweens(step, budget.target));
        Ok(counts.max().unwrap_or(0))
    }

    fn assign_scalars(
        &mut self,
        program: &Program,
        budget: &Budget,
        uses_scratch: bool,
        options: &Options,
    ) -> Result<Registers, Diagnostic> {
        let FileState { function, allocation, .. } = &mut self.files[File::Scalar as usize];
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

    /// The files that were assigned last, each with how many of its spill slots are registers of another file.
    pub(crate) fn files(&self) -> impl Iterator<Item = (File, &FileState, usize)> {
        let in_registers = [usize::MAX, self.frame.spill_agprs.len(), self.frame.spill_vgprs.len()];
        let files = self.per_lane.iter().copied().chain([File::Scalar]);
        files.map(move |file| (file, &self.files[file as usize], in_registers[file as usize]))
    }

    /// Writes the allocated code, with its prologue, in the shortest forms and with the fewest branches.
    pub fn expand(
        &mut self,
        program: &Program,
        target: &Target,
        options: &Options,
        stream: &mut Stream,
    ) -> Result<Report, Diagnostic> {
        let [sgpr_spills, vgpr_spills, agpr_spills] = self.files.each_ref().map(|file| file.allocation.spill_count);
        let mut emitter = emit::Emitter::new(
            program,
            target,
            &self.files,
            self.per_lane,
            &self.externals,
            &self.frame,
            &mut self.code,
        );
        emitter.run();
        stream.uses_vcc = self.masks.uses_vcc || self.frame.saves_lane_vgprs;
        (stream.is_kernel, stream.preload) = (program.frame.is_kernel, program.frame.preload);
        (stream.sgprs, stream.vgprs) = (self.frame.sgprs, self.frame.vgprs);
        stream.scratch_bytes = self.frame.scratch_bytes;
        (stream.sgpr_spills, stream.vgpr_spills) = (sgpr_spills, vgpr_spills + agpr_spills);
        self.code.lay_out(target.exec(), options.optimise, stream);
        (self.report.uses_flat_scratch, self.report.agprs) = (self.frame.sets_flat_scratch, self.frame.spill_agprs.end);
        self.code.fault.take().map_or(Ok(self.report), Err)
    }
}

fn too_few(registers: &Registers, file: &str) -> Diagnostic {
    let count = registers.usable.count();
    Diagnostic::error(Span::NONE, format!("the operands of one instruction do not fit in the {count} {file} allowed"))
        .help("ask for fewer waves per SIMD, a smaller work-group or a higher register limit")
}

fn verify(file: &FileState, registers: &Registers, name: &str) -> Result<(), Diagnostic> {
    /// The checker's time grows with the square of the values that are live at once.
    const MAX_SPILLS: u32 = 10_000;
    if file.allocation.spill_count > MAX_SPILLS {
        return Ok(());
    }
    wavecc_regalloc::check(&file.function, registers, &file.allocation).map_err(|fault| {
        Diagnostic::error(Span::NONE, format!("internal error: the {name} allocation is wrong")).note(fault)
    })
}
