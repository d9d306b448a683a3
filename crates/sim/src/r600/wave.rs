//! One wave: its registers, its branch stack, and the control-flow program that it follows.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use wavecc_isa::r600::{Clause, Field, Format, Instruction, Op, Step, show_control, show_fetch};

use super::memory::Bytes;
use super::rules::{byte_address, show_bundle};
use super::{Machine, Word};
use crate::finding::Fault;
use crate::{Finding, FindingKind};

pub(super) const MAX_LANES: usize = 64;
pub(super) type Lanes = [Word; MAX_LANES];

/// A rough model, for a wave that has its SIMD to itself.
const BUNDLE_CYCLES: u64 = 8;
const STEP_CYCLES: u64 = 40;
const FETCH_CLAUSE_CYCLES: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    Barrier,
    End,
}

/// An entry of the branch stack.
struct Frame {
    is_loop: bool,
    /// The lanes that were active when it was pushed.
    entered: u64,
    /// For a loop, the lanes that have left it, and those that have left it or its current round.
    broken: u64,
    parked: u64,
}

pub(super) struct Wave {
    pub group: [u32; 3],
    pub index: u32,
    pub active: u64,
    pub predicate: u64,
    /// The active lanes once the current clause ends.
    pub next_active: u64,
    /// Four channels for each GPR.
    pub registers: Vec<Lanes>,
    pub previous: [Lanes; 5],
    pub address_register: Lanes,
    pub lds_queue: VecDeque<Lanes>,
    pub scratch: Bytes,
    /// The return buffer.
    pub returns: FxHashMap<u32, Word>,
    /// The dwords written since the last `WAIT_ACK`, and those written without asking for an acknowledgement.
    pub pending: [FxHashSet<(Memory, usize)>; 2],
    stack: Vec<Frame>,
    step: usize,
    /// The next bundle or fetch of the current step's clause, once that has started.
    within: Option<usize>,
    executed: u64,
}

/// What a wave writes and may read back.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Memory {
    Global,
    Scratch,
    Returns,
}

pub(super) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

pub(super) fn unmodelled() -> Fault {
    Fault::new(FindingKind::Unmodelled, "the simulator does not model this instruction")
}

impl Wave {
    pub fn new(machine: &Machine, group: [u32; 3], index: u32) -> Wave {
        let (lanes, items) = (machine.object.chip.lanes(), machine.launch.block.iter().product::<u32>());
        let active = u64::MAX >> (64 - (items - index * lanes).min(lanes));
        let undefined = [Word::UNDEFINED; MAX_LANES];
        let mut wave = Wave {
            group,
            index,
            active,
            predicate: 0,
            next_active: active,
            registers: vec![undefined; 4 * machine.kernel.gprs.max(2) as usize],
            previous: [undefined; 5],
            address_register: undefined,
            lds_queue: VecDeque::new(),
            scratch: Bytes::undefined(machine.kernel.scratch_bytes as usize * MAX_LANES),
            returns: FxHashMap::default(),
            pending: Default::default(),
            stack: Vec::new(),
            step: 0,
            within: None,
            executed: 0,
        };
        for lane in lanes_of(active) {
            for (dim, id) in wave.local_id(machine, lane).into_iter().enumerate() {
                wave.registers[dim][lane] = Word::of(id);
                wave.registers[4 + dim][lane] = Word::of(group[dim]);
            }
        }
        wave
    }

    pub fn local_id(&self, machine: &Machine, lane: usize) -> [u32; 3] {
        let (item, [width, height, _]) = (self.index * machine.object.chip.lanes() + lane as u32, machine.launch.block);
        [item % width, item / width % height, item / width / height]
    }

    /// The address and the text of the current instruction.
    fn position(&self, machine: &Machine) -> (u64, String) {
        let (unit, text) = match (machine.code.program.steps.get(self.step), self.within) {
            (Some(Step { clause: Clause::Alu(bundles), .. }), Some(at)) if at < bundles.len() => {
                (bundles[at].address, show_bundle(&bundles[at]))
            }
            (Some(Step { clause: Clause::Fetch(fetches), inst }), Some(at)) => {
                (inst.get(Field::Address) + 2 * at as u32, show_fetch(&fetches[at]))
            }
            (step, _) => (self.step as u32, step.map_or("?".into(), |step| show_control(&step.inst))),
        };
        (byte_address(machine.kernel, unit), text)
    }

    pub fn locate(&self, machine: &Machine, fault: Fault) -> Finding {
        let (address, text) = self.position(machine);
        Finding { wave: Some((self.group, self.index)), ..fault.at(&machine.kernel.name, address, text) }
    }

    fn count(
        &mut self,
        machine: &mut Machine,
        cycles: u64,
        results: impl FnOnce(&Wave) -> String,
    ) -> Result<(), Fault> {
        if machine.options.trace.is_some() {
            let ((address, text), results) = (self.position(machine), &results(self));
            let (group, wave, exec) = (self.group, self.index, self.active);
            let step = crate::Step { group, wave, address, exec, instruction: &text, results };
            machine.options.trace.iter_mut().for_each(|trace| trace(&step));
        }
        machine.outcome.instructions += 1;
        machine.outcome.cycles += cycles;
        self.executed += 1;
        if self.executed > machine.options.wave_instruction_limit {
            return Err(Fault::new(FindingKind::Runaway, format!("the wave has run {} instructions", self.executed)));
        }
        Ok(())
    }

    /// Runs to the next barrier, or to the end.
    pub fn run(&mut self, machine: &mut Machine) -> Result<Stop, Fault> {
        loop {
            let step = machine.code.program.steps.get(self.step);
            let step = step.ok_or_else(|| Fault::new(FindingKind::Illegal, "the wave runs past the program's end"))?;
            if self.within.is_none() {
                self.count(machine, STEP_CYCLES, |_| String::new())?;
                if step.inst.op() == Op::AluPushBefore {
                    self.push(false);
                }
                self.next_active = self.active;
            }
            if self.run_clause(machine, step)? {
                return Ok(Stop::Barrier);
            }
            self.within = None;
            let jumps = self.control(machine, &step.inst)?;
            if step.inst.ends_program() {
                return Ok(Stop::End);
            }
            self.step = if jumps { step.inst.get(Field::Address) as usize } else { self.step + 1 };
        }
    }

    /// Says whether it stopped at a barrier.
    fn run_clause(&mut self, machine: &mut Machine, step: &Step) -> Result<bool, Fault> {
        match &step.clause {
            Clause::None => {}
            Clause::Alu(bundles) => {
                for (at, bundle) in bundles.iter().enumerate().skip(self.within.unwrap_or(0)) {
                    self.within = Some(at);
                    self.run_bundle(machine, &step.inst, bundle)?;
                    self.count(machine, BUNDLE_CYCLES, |wave| wave.show_results(bundle))?;
                    if bundle.ops.iter().any(|inst| inst.op() == Op::GroupBarrier) {
                        self.within = Some(at + 1);
                        return Ok(true);
                    }
                }
                self.active = self.next_active;
            }
            Clause::Fetch(fetches) => {
                if matches!(step.inst.op(), Op::TexAck | Op::VtxAck | Op::VtxTcAck) {
                    self.pending[0].clear();
                }
                for (at, inst) in fetches.iter().enumerate() {
                    self.within = Some(at);
                    self.fetch(machine, inst)?;
                    self.count(machine, if at == 0 { FETCH_CLAUSE_CYCLES } else { 4 }, |_| String::new())?;
                }
            }
        }
        Ok(false)
    }

    fn push(&mut self, is_loop: bool) {
        self.stack.push(Frame { is_loop, entered: self.active, broken: 0, parked: 0 });
    }

    /// The lanes that were active at the last push and are still in this round of the innermost loop.
    fn pushed_lanes(&self) -> Result<u64, Fault> {
        let parked = self.stack.iter().rfind(|frame| frame.is_loop).map_or(0, |frame| frame.parked);
        let top = self.stack.last().filter(|frame| !frame.is_loop);
        top.map(|frame| frame.entered & !parked).ok_or_else(|| Fault::new(FindingKind::Illegal, "nothing was pushed"))
    }

    fn pop(&mut self, count: u32) -> Result<(), Fault> {
        for _ in 0..count {
            self.active = self.pushed_lanes()?;
            self.stack.pop();
        }
        Ok(())
    }

    /// Does what an instruction does after its clause, and says whether it jumps to its address.
    fn control(&mut self, machine: &mut Machine, inst: &Instruction) -> Result<bool, Fault> {
        let pops = inst.get(Field::PopCount);
        match inst.op() {
            _ if inst.is(Field::Condition) => return Err(unmodelled()),
            Op::Nop | Op::CfEnd | Op::Alu | Op::AluPushBefore => {}
            _ if inst.fetch_count().is_some() => {}
            Op::WaitAck => self.pending[0].clear(),
            Op::AluPopAfter => self.pop(1)?,
            Op::AluPop2After => self.pop(2)?,
            Op::Pop => self.pop(pops)?,
            Op::Push => self.push(false),
            Op::Jump | Op::Else => {
                if inst.op() == Op::Else {
                    self.active = self.pushed_lanes()? & !self.active;
                }
                if self.active == 0 {
                    return self.pop(pops).map(|()| true);
                }
            }
            Op::LoopStartDx10 if self.active == 0 => return Ok(true),
            Op::LoopStartDx10 => self.push(true),
            Op::LoopBreak | Op::LoopContinue | Op::LoopEnd => return self.leave_round(inst.op()),
            _ if matches!(inst.format(), Format::Export | Format::Ring | Format::Rat) => {
                self.write_out(machine, inst)?
            }
            _ => return Err(unmodelled()),
        }
        Ok(false)
    }

    fn leave_round(&mut self, op: Op) -> Result<bool, Fault> {
        let depth = self.stack.iter().rposition(|frame| frame.is_loop);
        let depth = depth.filter(|depth| op != Op::LoopEnd || depth + 1 == self.stack.len());
        let depth = depth.ok_or_else(|| Fault::new(FindingKind::Illegal, "the stack has no loop here"))?;
        let frame = &mut self.stack[depth];
        if op == Op::LoopEnd {
            frame.parked = frame.broken;
            let staying = frame.entered & !frame.broken;
            self.active = if staying != 0 { staying } else { frame.entered };
            self.stack.truncate(depth + usize::from(staying != 0));
            return Ok(staying != 0);
        }
        frame.broken |= if op == Op::LoopBreak { self.active } else { 0 };
        frame.parked |= std::mem::take(&mut self.active);
        let is_over = frame.parked == frame.entered;
        if is_over {
            self.stack.truncate(depth + 1);
        }
        Ok(is_over)
    }
}
