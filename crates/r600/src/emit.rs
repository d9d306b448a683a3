//! Writes a kernel: the control-flow program, then its fetch clauses, then its ALU clauses.
//!
//! Writes to memory are asynchronous. If anything must wait for them, each asks for an acknowledgement.

use wavecc_isa::Feature;
use wavecc_isa::r600::{Chip, Family, Field, Format, Instruction, Op, Source, Swizzle};

use crate::allocate::Allocator;
use crate::mir::{Code, Inst, Kind, NONE, Reg};
use crate::schedule::{Item, Placed, Schedule, Window};

/// The bit of [`Field::Kind`] that asks for an acknowledgement.
const ACKNOWLEDGED: u32 = 2;

#[derive(Default)]
pub struct Emitter {
    steps: Vec<Instruction>,
    /// The clauses. Until the end, their addresses count from the start of these.
    fetches: Vec<u8>,
    arithmetic: Vec<u8>,
    /// For each open construct, the step whose target is still unknown.
    open: Vec<usize>,
    breaks: Vec<usize>,
}

struct Pass<'a> {
    e: &'a mut Emitter,
    chip: &'a Chip,
    code: &'a Code,
    schedule: &'a Schedule,
    allocator: &'a Allocator,
    clause_start: usize,
    /// The steps from here on are no jump's target, so the last one may still change.
    straight_from: usize,
    /// The GPRs that the open fetch clause writes.
    fetched: u128,
    loops: u32,
    pushes: u32,
    most_elements: u32,
    /// Whether a write may have come before this point, and whether one may still be unacknowledged.
    has_written: bool,
    is_writing: bool,
}

impl Emitter {
    /// Gives the entries of the branch stack that the kernel needs, or the limit that it breaks.
    pub fn run(
        &mut self,
        chip: &Chip,
        code: &Code,
        schedule: &Schedule,
        allocator: &Allocator,
        out: &mut Vec<u8>,
    ) -> Result<u32, &'static str> {
        self.steps.clear();
        self.fetches.clear();
        self.arithmetic.clear();
        let mut pass = Pass {
            e: self,
            chip,
            code,
            schedule,
            allocator,
            clause_start: 0,
            straight_from: 0,
            fetched: 0,
            loops: 0,
            pushes: 0,
            most_elements: 0,
            has_written: false,
            is_writing: false,
        };
        // No address is then too large for its field.
        if 2 * schedule.ops.len() + 8 * schedule.items.len() >= 1 << 22 {
            return Err("is too large for the 22 bits of a clause's address");
        }
        schedule.items.iter().for_each(|item| pass.item(item));
        pass.end_program();
        let entries = pass.most_elements.div_ceil(4);
        if entries > Chip::STACK_ENTRIES {
            return Err("nests its loops too deeply for the branch stack");
        }
        self.write(code, out);
        Ok(entries)
    }

    fn write(&mut self, code: &Code, out: &mut Vec<u8>) {
        let waits = self.steps.iter().any(|step| step.op() == Op::WaitAck);
        let mut kinds_done = 0;
        for step in self.steps.iter_mut().rev() {
            if step.op() == Op::Export && kinds_done >> step.get(Field::Kind) & 1 == 0 {
                kinds_done |= 1 << step.get(Field::Kind);
                step.set_op(Op::ExportDone);
            }
        }
        let fetch_start = self.steps.len() as u32;
        let arithmetic_start = fetch_start + self.fetches.len() as u32 / 8;
        for step in &mut self.steps {
            if step.format() == Format::Clause {
                step.set(Field::ClauseAddress, step.get(Field::ClauseAddress) + arithmetic_start);
            } else if step.fetch_count().is_some() {
                step.set(Field::Address, step.get(Field::Address) + fetch_start);
            } else if waits && is_memory_write(step) {
                *step = step.with(Field::Mark, true).with(Field::Kind, step.get(Field::Kind) | ACKNOWLEDGED);
            }
            if step.op() == Op::MemScratch {
                step.set(Field::ArraySize, code.scratch_elements - 1);
            }
            step.encode(out);
        }
        out.extend(&self.fetches);
        out.extend(&self.arithmetic);
    }
}

fn is_memory_write(inst: &Instruction) -> bool {
    inst.format() == Format::Rat || inst.op() == Op::MemScratch
}

impl Pass<'_> {
    fn step(&mut self, op: Op) -> &mut Instruction {
        let index = self.e.steps.len();
        self.e.steps.push(Instruction::new(self.chip.family(), op).with(Field::Barrier, true));
        &mut self.e.steps[index]
    }

    /// The last step, if what comes next always follows it.
    fn last_step(&mut self) -> Option<&mut Instruction> {
        self.e.steps[self.straight_from..].last_mut()
    }

    fn gpr(&self, reg: Reg) -> u8 {
        self.allocator.gpr(reg).expect("a register that is read has a GPR")
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Bundle { ops, literals } => {
                self.schedule.ops[ops.start as usize..ops.end as usize].iter().for_each(|op| self.operation(op));
                let arithmetic = &mut self.e.arithmetic;
                arithmetic.extend(literals.items().iter().flat_map(|literal| literal.to_le_bytes()));
                arithmetic.resize(arithmetic.len().next_multiple_of(8), 0);
            }
            Item::EndClause(windows) => self.end_clause(windows.items()),
            Item::Inst(index) => match &self.code.insts[*index as usize] {
                inst @ &Inst { kind: Kind::Fetch(template), .. } => {
                    self.fetch(inst, self.code.templates[template as usize])
                }
                inst @ &Inst { kind: Kind::Write(template), .. } => {
                    self.write(inst, self.code.templates[template as usize])
                }
                inst if inst.kind == Kind::Fence => self.wait(),
                inst => self.marker(inst.kind, *index as usize),
            },
        }
    }

    fn operation(&mut self, &Placed { mut inst, result, reads }: &Placed) {
        for (index, reg) in reads.into_iter().enumerate().filter(|&(_, reg)| reg != NONE) {
            let channel = self.schedule.channels[reg as usize];
            inst.set_source(index, Source::Gpr { index: self.gpr(reg), channel, relative: false });
        }
        if let Some(gpr) = self.allocator.gpr(result) {
            inst.set(Field::Gpr, gpr);
            if inst.format() == Format::Alu2 {
                inst.set(Field::Write, true);
            }
        }
        inst.encode(&mut self.e.arithmetic);
    }

    fn end_clause(&mut self, windows: &[Window]) {
        let (start, end) = (self.clause_start as u32 / 8, self.e.arithmetic.len() as u32 / 8);
        self.clause_start = self.e.arithmetic.len();
        let step = self.step(Op::Alu);
        *step = step.with(Field::ClauseAddress, start).with(Field::AluCount, end - start - 1);
        for ([bank, line, lines], &(buffer, window)) in Instruction::WINDOWS.into_iter().zip(windows) {
            *step = step.with(bank, buffer).with(line, 2 * window).with(lines, 2u32);
        }
    }

    fn wait(&mut self) {
        if std::mem::take(&mut self.is_writing) {
            self.step(Op::WaitAck);
        }
    }

    fn fetch(&mut self, inst: &Inst, mut fetch: Instruction) {
        if inst.reads != 0 {
            self.wait();
        }
        let (mut swizzle, mut reads, mut writes) = (Swizzle([Swizzle::SKIP; 4]), 0u128, 0u128);
        for (part, reg) in (0..).zip(inst.results()) {
            if let Some(gpr) = self.allocator.gpr(reg) {
                swizzle.0[usize::from(self.schedule.channels[reg as usize])] = part;
                (writes, fetch) = (1 << gpr, fetch.with(Field::ToGpr, gpr));
            }
        }
        if let Some(reg) = self.code.source_regs(inst).next() {
            (reads, fetch) = (1 << self.gpr(reg), fetch.with(Field::FromGpr, self.gpr(reg)));
            if fetch.format() != Format::Texture {
                fetch.set(Field::FromChannel, self.schedule.channels[reg as usize]);
            }
        }
        if fetch.op() == Op::ReadScratch {
            fetch.set(Field::ReadLimit, self.code.scratch_elements - 1);
        }
        // Not every processor has a vertex cache, so all fetches go through the texture cache.
        let op = if self.chip.supports(Op::VtxTc) && fetch.format() != Format::Texture { Op::VtxTc } else { Op::Tex };
        let (limit, is_independent) = (self.chip.fetches_per_clause(), self.fetched & reads == 0);
        match self.last_step().filter(|step| step.op() == op && step.fetch_count() < Some(limit) && is_independent) {
            Some(step) => step.set_fetch_count(step.fetch_count().unwrap_or(0) + 1),
            None => {
                let start = self.e.fetches.len() as u32 / 8;
                self.step(op).set(Field::Address, start);
                self.fetched = 0;
            }
        }
        self.fetched |= writes;
        fetch.with(Field::ToSwizzle, swizzle.to_field()).encode(&mut self.e.fetches);
    }

    fn write(&mut self, inst: &Inst, mut write: Instruction) {
        let sources = self.code.sources(inst);
        for (field, operand) in [(Field::DataGpr, sources.first()), (Field::IndexGpr, sources.last())] {
            let is_used = field == Field::DataGpr || write.format() != Format::Export && write.is(Field::Kind);
            operand
                .and_then(|operand| operand.as_reg())
                .filter(|_| is_used)
                .inspect(|&reg| write.set(field, self.gpr(reg)));
        }
        self.has_written |= is_memory_write(&write);
        self.is_writing |= is_memory_write(&write);
        self.e.steps.push(write);
    }

    /// Notes the depth of the stack, and gives it in elements.
    fn measure(&mut self) -> u32 {
        let reserved = match self.chip.family() {
            Family::Cayman => 2,
            _ if self.pushes == 0 => 0,
            Family::Evergreen => 1,
            _ => 2,
        };
        let elements = self.loops * self.chip.loop_elements() + self.pushes + reserved;
        self.most_elements = self.most_elements.max(elements);
        elements
    }

    /// Makes the last clause, which sets the predicate, push first. Then skips ahead if no lane is left.
    fn open_if(&mut self) {
        self.pushes += 1;
        let (elements, clause) = (self.measure(), self.e.steps.len() - 1);
        let must_push_apart = self.chip.has(Feature::PushFailsInNestedLoops) && self.loops > 1
            || self.chip.has(Feature::PushFailsAtEntryEdge) && elements % self.chip.loop_elements() <= 1;
        if must_push_apart {
            self.step(Op::Push).set(Field::Address, clause as u32 + 1);
            self.e.steps.swap(clause, clause + 1);
        } else {
            self.e.steps[clause].set_op(Op::AluPushBefore);
        }
        self.e.open.push(self.e.steps.len());
        self.step(Op::Jump);
    }

    fn close_if(&mut self) {
        let after = self.e.steps.len() as u32 + 1;
        match self.last_step().filter(|step| step.op() == Op::Alu) {
            Some(clause) => clause.set_op(Op::AluPopAfter),
            None => {
                let pop = self.step(Op::Pop);
                *pop = pop.with(Field::PopCount, 1u32).with(Field::Address, after);
            }
        }
        self.pushes -= 1;
        let jump = self.aim_open_step();
        self.e.steps[jump].set(Field::PopCount, 1u32);
    }

    /// Closes the innermost construct, whose step then leads to the next one.
    fn aim_open_step(&mut self) -> usize {
        let (step, target) = (self.e.open.pop().expect("markers nest"), self.e.steps.len());
        self.e.steps[step].set(Field::Address, target as u32);
        step
    }

    fn marker(&mut self, kind: Kind, index: usize) {
        match kind {
            Kind::If(_) => self.open_if(),
            Kind::BreakIf(_) => {
                self.open_if();
                self.e.breaks.push(self.e.steps.len());
                self.step(Op::LoopBreak);
                self.close_if();
            }
            Kind::Else => {
                self.aim_open_step();
                self.e.open.push(self.e.steps.len());
                self.step(Op::Else);
            }
            Kind::EndIf => self.close_if(),
            Kind::Loop => {
                self.has_written = self.has_written || self.loops == 0 && self.loop_writes(index);
                self.loops += 1;
                self.measure();
                self.e.open.push(self.e.steps.len());
                self.step(Op::LoopStartDx10);
            }
            _ => {
                let end = self.e.steps.len();
                self.step(Op::LoopEnd);
                let start = self.aim_open_step();
                self.e.steps[end].set(Field::Address, start as u32 + 1);
                while let Some(exit) = self.e.breaks.pop_if(|exit| *exit > start) {
                    self.e.steps[exit].set(Field::Address, end as u32);
                }
                self.loops -= 1;
            }
        }
        self.straight_from = self.e.steps.len();
        // A wave may arrive here by a path that skipped a wait.
        if !matches!(kind, Kind::If(_) | Kind::BreakIf(_)) {
            self.is_writing = self.has_written;
        }
    }

    fn loop_writes(&self, start: usize) -> bool {
        let mut depth = 0;
        let body = self.code.insts[start..].iter().take_while(|inst| {
            depth += i32::from(inst.kind == Kind::Loop) - i32::from(inst.kind == Kind::EndLoop);
            depth > 0
        });
        body.into_iter().any(|inst| matches!(inst.kind, Kind::Write(template) if is_memory_write(&self.code.templates[template as usize])))
    }

    /// Ends with an even number of steps, so that fetch clauses are aligned.
    fn end_program(&mut self) {
        let can_end = |step: &&mut Instruction| matches!(step.format(), Format::Export | Format::Rat);
        if self.chip.supports(Op::CfEnd) {
            self.step(Op::CfEnd);
        } else if let Some(step) = self.last_step().filter(can_end) {
            step.set(Field::EndOfProgram, true);
        } else {
            self.step(Op::Nop).set(Field::EndOfProgram, true);
        }
        if self.e.steps.len() % 2 == 1 {
            self.e.steps.push(Instruction::new(self.chip.family(), Op::Nop));
        }
    }
}
