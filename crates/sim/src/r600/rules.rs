//! The rules that hold whatever the data: slots, read ports, constants, clauses and the branch stack.

use wavecc_code_object::r600::{Kernel, Object};
use wavecc_isa::Feature;
use wavecc_isa::r600::{
    Bundle, Chip, Clause, Family, Field, Format, Instruction, Malformed, Op, Program, Slots, Source, Step, Swizzle,
    TRANS, show_alu, show_control, show_fetch,
};

use super::Code;
use crate::check::Report;
use crate::finding::Fault;
use crate::{Finding, FindingKind::*};

/// For each bank swizzle, the cycle in which each source is read.
const VECTOR_CYCLES: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 2, 0], [1, 0, 2], [2, 0, 1], [2, 1, 0]];
const TRANS_CYCLES: [[usize; 3]; 4] = [[2, 1, 0], [1, 2, 2], [2, 1, 2], [2, 2, 1]];

type Check = Result<(), Fault>;

fn require(holds: bool, message: &str) -> Check {
    if holds { Ok(()) } else { Err(Fault::new(Illegal, message)) }
}

/// The byte address of a unit of a kernel's code.
pub(super) fn byte_address(kernel: &Kernel, unit: u32) -> u64 {
    kernel.code.start as u64 + 8 * u64::from(unit)
}

pub(super) fn show_bundle(bundle: &Bundle) -> String {
    bundle.ops.iter().map(show_alu).collect::<Vec<_>>().join("; ")
}

pub(super) fn check(object: &Object, kernel: &Kernel) -> Result<Code, Box<Finding>> {
    let program = object.decode(kernel).map_err(|Malformed { address, message }| {
        Fault::new(Illegal, message).at(&kernel.name, byte_address(kernel, address), "?".into())
    })?;
    let mut slot_rules = SlotRules { family: object.chip.family(), is_llvms: false };
    let mut report = Checker::run(&object.chip, kernel, &program, slot_rules);
    if !report.findings.is_empty() {
        let llvms = SlotRules { is_llvms: true, ..slot_rules };
        let lenient = Checker::run(&object.chip, kernel, &program, llvms);
        if lenient.findings.is_empty() {
            let message = "an operation is in a slot that LLVM allows it and Mesa does not".into();
            let warning = Finding { message, ..report.findings.swap_remove(0) };
            (slot_rules, report) = (llvms, lenient);
            report.warnings.push(warning);
        }
    }
    Ok(Code { program, slot_rules, report })
}

/// Where operations can run. The tables follow Mesa, from which LLVM differs for a few.
#[derive(Clone, Copy)]
pub(super) struct SlotRules {
    family: Family,
    is_llvms: bool,
}

impl SlotRules {
    fn allowed(self, op: Op) -> Slots {
        match (self.family, op) {
            (Family::R600, Op::Lshl | Op::Lshr | Op::Ashr) | (Family::Evergreen, Op::FltToInt) if self.is_llvms => {
                Slots::Any
            }
            _ => op.slots(self.family),
        }
    }

    pub fn slots(self, bundle: &Bundle) -> impl Iterator<Item = usize> {
        bundle.slots(move |op| self.allowed(op))
    }
}

/// What earlier bundles of a clause leave to the next.
#[derive(Default)]
struct ClauseState {
    previous_slots: u8,
    queued: u32,
    has_index: bool,
    wrote_relatively: bool,
    was_nop: bool,
    nop_before_index: bool,
}

struct Checker<'a> {
    chip: &'a Chip,
    kernel: &'a Kernel,
    slot_rules: SlotRules,
    /// For each open construct, whether it is a loop.
    frames: Vec<bool>,
    /// A warning about the current instruction.
    disputed: Option<Fault>,
    report: Report,
}

impl Checker<'_> {
    fn run(chip: &Chip, kernel: &Kernel, program: &Program, slot_rules: SlotRules) -> Report {
        let mut this =
            Checker { chip, kernel, slot_rules, frames: Vec::new(), disputed: None, report: Report::default() };
        for (address, Step { inst, clause }) in (0..).zip(&program.steps) {
            let result = this.control(inst, program).and(this.stack(inst));
            this.note(result, address, || show_control(inst));
            match clause {
                Clause::None => {}
                Clause::Alu(bundles) => this.alu_clause(inst, bundles),
                Clause::Fetch(fetches) => this.fetch_clause(inst, fetches),
            }
        }
        let ends = program.steps.iter().any(|step| step.inst.ends_program());
        let result = require(ends, "the program has no end")
            .and(require(this.frames.is_empty(), "a push or a loop is never closed"))
            .and(require(kernel.code.start.is_multiple_of(Kernel::ALIGN), "a kernel must be aligned to 256 bytes"))
            .and(require(kernel.gprs <= Chip::GPRS, "the GPRs from 124 on are clause temporaries"));
        this.note(result, 0, || "the kernel".into());
        this.report
    }

    fn note(&mut self, result: Check, address: u32, show: impl FnOnce() -> String) {
        let (list, fault) = match (result, self.disputed.take()) {
            (Err(fault), _) => (&mut self.report.findings, fault),
            (_, Some(fault)) => (&mut self.report.warnings, fault),
            _ => return,
        };
        list.push(fault.at(&self.kernel.name, byte_address(self.kernel, address), show()));
    }

    fn declared(&self, gpr: u32) -> Check {
        if gpr < self.kernel.gprs {
            return Ok(());
        }
        Err(Fault::new(Descriptor, format!("T{gpr} is used, but the kernel declares {} GPRs", self.kernel.gprs)))
    }

    fn control(&self, inst: &Instruction, program: &Program) -> Check {
        let target = inst.get(Field::Address) as usize;
        let op_at = |address: usize| program.steps.get(address).map(|step| step.inst.op());
        if let Some(count) = inst.fetch_count() {
            require(count <= self.chip.fetches_per_clause(), "the fetch clause is too long")?;
            return require(target.is_multiple_of(2), "a fetch clause must be aligned to 16 bytes");
        }
        match inst.op() {
            Op::Jump | Op::Else | Op::Push => require(op_at(target).is_some(), "the target is outside the program"),
            Op::LoopStartDx10 => {
                require(op_at(target.wrapping_sub(1)) == Some(Op::LoopEnd), "the target does not follow a loop's end")
            }
            Op::LoopBreak | Op::LoopContinue => {
                require(op_at(target) == Some(Op::LoopEnd) && self.frames.contains(&true), "the target ends no loop")
            }
            Op::LoopEnd | Op::Pop if inst.ends_program() => require(false, "this instruction cannot end the program"),
            Op::LoopEnd => require(
                matches!(op_at(target.wrapping_sub(1)), Some(Op::LoopStart | Op::LoopStartDx10 | Op::LoopStartNoAl)),
                "the target does not follow a loop's start",
            ),
            _ => self.declared(inst.get(Field::DataGpr)).and(self.declared(inst.get(Field::IndexGpr))),
        }
    }

    fn stack(&mut self, inst: &Instruction) -> Check {
        let (pops, kind) = match inst.op() {
            Op::Push | Op::AluPushBefore => return self.push(false, inst.op() == Op::AluPushBefore),
            Op::LoopStart | Op::LoopStartDx10 | Op::LoopStartNoAl => return self.push(true, false),
            Op::Pop => (inst.get(Field::PopCount), false),
            Op::AluPopAfter => (1, false),
            Op::AluPop2After => (2, false),
            Op::LoopEnd => (1, true),
            _ => return Ok(()),
        };
        require((0..pops).all(|_| self.frames.pop() == Some(kind)), "this closes something that is not open")
    }

    fn push(&mut self, is_loop: bool, with_clause: bool) -> Check {
        self.frames.push(is_loop);
        let loops = self.frames.iter().filter(|&&is_loop| is_loop).count() as u32;
        let pushes = self.frames.len() as u32 - loops;
        let reserved = match (self.chip.family(), pushes) {
            (Family::Cayman, _) | (Family::R600 | Family::R700, 1..) => 2,
            (Family::Evergreen, 1..) => 1,
            _ => 0,
        };
        let (row, declared) = (self.chip.loop_elements(), self.kernel.stack);
        let elements = loops * row + pushes + reserved;
        if elements.div_ceil(4) > declared {
            let message = format!("the stack holds {elements} elements here, but {declared} entries of 4 are declared");
            // Unlike Mesa, LLVM reserves nothing on Cayman, and gives a loop four elements whatever the wave's size.
            let llvms = 4 * loops + pushes + if self.chip.family() == Family::Cayman { 0 } else { reserved };
            if llvms.div_ceil(4) > declared {
                return Err(Fault::new(Descriptor, message));
            }
            self.disputed = Some(Fault::new(Descriptor, message));
        }
        let fails = self.chip.has(Feature::PushFailsInNestedLoops) && loops > 1
            || self.chip.has(Feature::PushFailsAtEntryEdge) && elements % row <= 1;
        if with_clause && fails {
            return Err(Fault::new(Hazard, "ALU_PUSH_BEFORE fails at this depth: it must be PUSH, then ALU"));
        }
        Ok(())
    }

    fn fetch_clause(&mut self, start: &Instruction, fetches: &[Instruction]) {
        let mut written = [0u8; 128];
        for (index, inst) in (0..).zip(fetches) {
            let (from, to) = (inst.get(Field::FromGpr), inst.get(Field::ToGpr));
            let has_address = inst.format() == Format::Vertex || inst.is(Field::Indexed);
            let is_early = has_address && written[from as usize] >> inst.get(Field::FromChannel) & 1 != 0;
            let result = require(!is_early, "the address comes from a fetch of the same clause");
            let result = result.and(self.declared(from)).and(self.declared(to));
            self.note(result, start.get(Field::Address) + 2 * index, || show_fetch(inst));
            for (channel, selector) in Swizzle::from_field(inst.get(Field::ToSwizzle)).0.into_iter().enumerate() {
                written[to as usize] |= u8::from(selector != Swizzle::SKIP) << channel;
            }
        }
    }

    fn alu_clause(&mut self, start: &Instruction, bundles: &[Bundle]) {
        let mut state = ClauseState::default();
        for (index, bundle) in bundles.iter().enumerate() {
            let result = self.slots(bundle).and_then(|()| self.ports(bundle)).and(self.operands(start, bundle, &state));
            let mut result = result.and(self.advance(bundle, &mut state));
            if index + 1 == bundles.len() {
                result = result.and(require(state.queued == 0, "the clause ends with a result in the LDS queue"));
            }
            self.note(result, bundle.address, || show_bundle(bundle));
        }
    }

    fn slots(&self, bundle: &Bundle) -> Check {
        let (mut next, mut places) = (0, Vec::new());
        for (inst, slot) in bundle.ops.iter().zip(self.slot_rules.slots(bundle)) {
            require(self.chip.supports(inst.op()), "this processor lacks the operation")?;
            require(slot >= next, "two operations need the same slot, or they are out of order")?;
            next = slot + 1;
            let repeats = bundle.ops.iter().take_while(|other| other.op() == inst.op()).count();
            match self.slot_rules.allowed(inst.op()) {
                Slots::X => require(slot == 0, "an LDS operation must be in slot X")?,
                Slots::Three => require(repeats >= 3 && slot < repeats, "the operation must fill slots X to Z")?,
                Slots::Four => require(repeats >= 4, "the operation must fill slots X to W")?,
                _ => {}
            }
            if inst.writes() {
                let place = [Field::Gpr, Field::Channel, Field::Relative].map(|field| inst.get(field));
                let is_predicated = inst.is(Field::Predicate);
                require(is_predicated || !places.contains(&place), "two operations write the same register")?;
                places.push(place);
            }
        }
        let updates = bundle.ops.iter().filter(|inst| inst.is(Field::UpdateExec) || inst.is(Field::UpdatePredicate));
        require(updates.count() <= 1, "two operations set the predicate")
    }

    /// Each channel has one port, which reads one GPR in each of three cycles.
    fn ports(&self, bundle: &Bundle) -> Check {
        let (mut ports, mut cached) = ([[None; 4]; 3], Vec::new());
        let (width, cache_ports) = if self.chip.family() == Family::R600 { (1, 4) } else { (2, 2) };
        for (inst, slot) in bundle.ops.iter().zip(self.slot_rules.slots(bundle)) {
            let table = if slot == TRANS { &TRANS_CYCLES[..] } else { &VECTOR_CYCLES[..] };
            let cycles = table.get(inst.get(Field::BankSwizzle) as usize);
            let cycles = cycles.ok_or_else(|| Fault::new(Illegal, "this slot has no such bank swizzle"))?;
            let is_constant =
                |it: &Source| matches!(it, Source::Cached { .. } | Source::Inline(_) | Source::Literal(_));
            let constants = if slot == TRANS { inst.sources().filter(is_constant).count() } else { 0 };
            require(constants <= 2, "the trans slot takes at most two constants")?;
            for (index, source) in inst.sources().enumerate() {
                let is_register = matches!(source, Source::Gpr { .. } | Source::Previous(_));
                require(!is_register || cycles[index] >= constants, "the trans slot's constants need this read cycle")?;
                match source {
                    Source::Gpr { .. } if index == 1 && slot != TRANS && inst.sources().next() == Some(source) => {}
                    Source::Gpr { channel, .. } => {
                        let port = ports[cycles[index]][usize::from(channel)].get_or_insert(source);
                        require(*port == source, "two GPRs need the same read port in the same cycle")?;
                    }
                    Source::Cached { window, index, channel }
                        if !cached.contains(&(window, index, channel / width)) =>
                    {
                        cached.push((window, index, channel / width));
                    }
                    _ => {}
                }
            }
        }
        require(cached.len() <= cache_ports, "the bundle reads more constants than the cache has ports")
    }

    fn operands(&self, start: &Instruction, bundle: &Bundle, state: &ClauseState) -> Check {
        for inst in &bundle.ops {
            if inst.writes() {
                self.declared(inst.get(Field::Gpr))?;
                require(!inst.is(Field::Relative) || state.has_index, "the clause has not set AR yet")?;
            }
            for source in inst.sources() {
                match source {
                    Source::Gpr { relative: true, .. } => {
                        require(state.has_index, "the clause has not set AR yet")?;
                        if self.chip.has(Feature::NopBeforeRelativeRead) && !state.nop_before_index {
                            return Err(Fault::new(
                                Hazard,
                                "a NOP must come before the index of a relative read is set",
                            ));
                        }
                    }
                    Source::Gpr { index, .. } => self.declared(index.into())?,
                    Source::Cached { window, index, .. } => {
                        let lines = start.get(Instruction::WINDOWS[usize::from(window)][2]);
                        require(u32::from(index) < 16 * lines, "the clause has not locked this constant")?;
                    }
                    Source::Previous(slot) => {
                        require(state.previous_slots >> slot & 1 != 0, "the bundle before has nothing in this slot")?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn advance(&self, bundle: &Bundle, state: &mut ClauseState) -> Check {
        let is_nop = bundle.ops.iter().all(|inst| inst.op() == Op::AluNop);
        let lacks_nop = state.wrote_relatively && !is_nop && self.chip.has(Feature::NopAfterRelativeWrite);
        let pops = bundle.ops.iter().flat_map(Instruction::sources).filter(|&it| it == Source::LdsQueue).count() as u32;
        let has_result = pops <= state.queued.min(1);
        let pushes = bundle.ops.iter().filter(|inst| inst.queues_result()).count() as u32;
        state.queued = state.queued.saturating_sub(pops) + pushes;
        state.previous_slots = self.slot_rules.slots(bundle).fold(0, |slots, slot| slots | 1 << slot);
        if bundle.ops.iter().any(|inst| matches!(inst.op(), Op::MovaInt | Op::MovaGprInt | Op::Mova | Op::MovaFloor)) {
            (state.has_index, state.nop_before_index) = (true, state.was_nop);
        }
        state.wrote_relatively = bundle.ops.iter().any(|inst| inst.writes() && inst.is(Field::Relative));
        state.was_nop = is_nop;
        if lacks_nop {
            return Err(Fault::new(Hazard, "a NOP must follow a relative write"));
        }
        require(has_result, "no operation of this clause has put a result in the LDS queue")
    }
}
