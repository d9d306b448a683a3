//! What the order of one block's instructions must respect. Instructions are numbered within the block.

use super::pressure::Pressure;
use crate::mir::{Arg, BlockData, Exit, File, Inst, Kind, Program};
use wavecc_isa::{Implicit, Op, Operand, Special, Trait, Unit};

/// Memories that cannot alias, as bits.
const GLOBAL: u8 = 1;
const LDS: u8 = 2;
const SCRATCH: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    /// Needs only its operands.
    Arithmetic,
    ScalarLoad,
    LdsLoad,
    VectorLoad,
    /// Stays in order with the others of its class.
    Fixed,
}

impl Class {
    /// Numbers the classes of loads.
    pub fn queue(self) -> Option<usize> {
        (self as usize).checked_sub(Class::ScalarLoad as usize).filter(|_| self != Class::Fixed)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Fact {
    pub class: Class,
    pub is_valu: bool,
    pub is_build: bool,
    pub is_matrix: bool,
    /// A load into the half of a register that the load before it leaves: its last producer need only have issued.
    pub continues_load: bool,
    /// Scalar arithmetic that passes no value through SCC, though it may overwrite that.
    pub is_loose_scalar: bool,
    /// A store, or anything else that loads may not pass.
    pub is_store: bool,
    pub is_fence: bool,
    /// It may not go before this instruction's place.
    pub earliest: u32,
    /// By file: the dwords it defines that are read, and those it is the last to read.
    pub born: [i16; 2],
    pub dying: [i16; 2],
    /// Those of the dying that nothing else reads, which die here in any order.
    pub freed: [i16; 2],
    /// Whether SCC is live just before it.
    pub splits_scc: bool,
    /// Whether the block's exit reads the SCC that it writes.
    pub sets_exit: bool,
    /// The last instruction that reads the SCC it writes, or itself.
    pub last_scc_reader: u32,
    producers: (u32, u32),
}

impl Fact {
    pub fn is_load(&self) -> bool {
        !matches!(self.class, Class::Arithmetic | Class::Fixed)
    }
}

#[derive(Default)]
pub(super) struct Facts {
    pub insts: Vec<Fact>,
    producers: Vec<u32>,
}

pub(super) fn is_load(inst: &Inst) -> bool {
    matches!(inst.kind, Kind::Real(op) if op.info().has(Trait::Load))
}

pub(super) fn is_arithmetic(inst: &Inst, args: &[Arg]) -> bool {
    let mut named = Named::default();
    for (at, arg) in args[inst.defs().start..inst.uses().end].iter().enumerate() {
        if let Arg::Final(operand) = *arg {
            named.note(operand, at < inst.def_count.into());
        }
    }
    matches!(effect(inst, named), Effect::Moves(Class::Arithmetic))
}

fn memories(op: Op) -> u8 {
    match op.info().unit {
        Unit::Ds => LDS,
        Unit::Scratch => SCRATCH,
        Unit::Smem | Unit::Global if !op.info().has(Trait::Lds) => GLOBAL,
        Unit::Mubuf if !op.info().has(Trait::Lds) => GLOBAL | SCRATCH,
        _ => GLOBAL | LDS | SCRATCH,
    }
}

enum Effect {
    Moves(Class),
    Stores(u8),
    /// Nothing passes it.
    Fence,
}

/// What an instruction does through its final operands.
#[derive(Clone, Copy, Default)]
struct Named {
    reads_any: bool,
    reads_scc: bool,
    /// VCC or SCC, read or written.
    condition: bool,
    writes_state: bool,
}

impl Named {
    #[inline(always)]
    fn note(&mut self, operand: Operand, is_written: bool) {
        self.reads_any |= !is_written;
        match operand {
            Operand::Special(Special::Scc) => (self.condition, self.reads_scc) = (true, self.reads_scc || !is_written),
            Operand::Special(Special::Vcc | Special::VccLo | Special::VccHi | Special::Vccz) => self.condition = true,
            Operand::Special(Special::Null) | Operand::None => {}
            _ => self.writes_state |= is_written,
        }
    }
}

#[inline(always)]
fn effect(inst: &Inst, named: Named) -> Effect {
    let op = match inst.kind {
        _ if inst.has(Inst::OPENS_BLOCK | Inst::CLOSES_BLOCK) => return Effect::Fence,
        Kind::Wait(_)
        | Kind::Real(Op::SBarrier | Op::SBarrierSignal | Op::SBarrierWait | Op::BufferGl0Inv | Op::GlobalInv) => {
            return Effect::Stores(GLOBAL | LDS | SCRATCH);
        }
        Kind::Real(op) => op,
        Kind::Build if !named.reads_any => return Effect::Moves(Class::Arithmetic),
        Kind::Build | Kind::Address(_) => return Effect::Moves(Class::Fixed),
        Kind::Call | Kind::Entry | Kind::Return | Kind::Assembly(_) => return Effect::Fence,
    };
    let info = op.info();
    let stays = inst.has(Inst::SIDE_EFFECTS);
    match info.unit {
        _ if named.writes_state || info.writes.intersects(Implicit::EXEC | Implicit::M0) => Effect::Fence,
        _ if info.has(Trait::Store) || info.has(Trait::Atomic) => Effect::Stores(memories(op)),
        _ if stays => Effect::Fence,
        _ if named.condition || info.reads.contains(Implicit::VCC) || info.writes.contains(Implicit::VCC) => {
            Effect::Moves(Class::Fixed)
        }
        Unit::Salu | Unit::Valu => Effect::Moves(Class::Arithmetic),
        _ if !info.has(Trait::Load) => Effect::Moves(Class::Fixed),
        Unit::Smem => Effect::Moves(Class::ScalarLoad),
        Unit::Ds => Effect::Moves(Class::LdsLoad),
        _ => Effect::Moves(Class::VectorLoad),
    }
}

impl Facts {
    /// The instructions of the block whose results this one reads, SCC included.
    pub fn producers(&self, inst: usize) -> &[u32] {
        let (start, end) = self.insts[inst].producers;
        &self.producers[start as usize..end as usize]
    }

    /// The producers whose results must be there before it can issue.
    pub fn awaited(&self, inst: usize) -> &[u32] {
        let producers = self.producers(inst);
        &producers[..producers.len() - usize::from(self.insts[inst].continues_load)]
    }

    pub fn compute(&mut self, program: &Program, block: &BlockData, pressure: &Pressure) {
        let insts = &program.insts[block.insts.start as usize..block.insts.end as usize];
        self.insts.clear();
        self.producers.clear();
        let (mut after_fence, mut after_store, mut scc_writer) = (0, [0; 3], 0);
        for (at, inst) in (0..).zip(insts) {
            let (mut fact, named) = self.operands(inst, program, block.insts.start, at, pressure);
            fact.earliest = after_fence;
            let stores = |bits: u8| (0..3).filter(move |memory| bits >> memory & 1 != 0);
            match effect(inst, named) {
                Effect::Moves(class) => fact.class = class,
                Effect::Stores(bits) => {
                    fact.is_store = true;
                    stores(bits).for_each(|memory| after_store[memory] = at + 1);
                }
                Effect::Fence => (fact.is_fence, after_fence) = (true, at + 1),
            }
            let (reads_scc, writes_scc) = match inst.kind {
                Kind::Real(op) => {
                    if fact.is_load() && !inst.has(Inst::INVARIANT) {
                        fact.earliest =
                            stores(memories(op)).map(|memory| after_store[memory]).fold(after_fence, u32::max);
                    }
                    (
                        named.reads_scc || op.info().reads.contains(Implicit::SCC),
                        op.info().writes.contains(Implicit::SCC),
                    )
                }
                kind => (false, matches!(kind, Kind::Address(_))),
            };
            if reads_scc {
                self.producers.push(scc_writer);
                fact.producers.1 += 1;
            }
            fact.is_loose_scalar = !reads_scc
                && fact.class == Class::Arithmetic
                && matches!(inst.kind, Kind::Real(op) if op.info().unit == Unit::Salu);
            self.insts.push(fact);
            if reads_scc {
                self.keep_scc(scc_writer, at);
            }
            scc_writer = if writes_scc { at } else { scc_writer };
        }
        if matches!(block.exit, Exit::Branch { op, .. } if op.info().reads.contains(Implicit::SCC)) {
            self.keep_scc(scc_writer, insts.len() as u32 - 1);
            (self.insts[scc_writer as usize].class, self.insts[scc_writer as usize].sets_exit) = (Class::Fixed, true);
        }
    }

    fn keep_scc(&mut self, writer: u32, reader: u32) {
        let previous = std::mem::replace(&mut self.insts[writer as usize].last_scc_reader, reader);
        self.insts[writer as usize].is_loose_scalar = false;
        self.insts[previous as usize + 1..=reader as usize].iter_mut().for_each(|fact| fact.splits_scc = true);
        // A writer moves only together with its one reader.
        if previous != writer {
            self.insts[writer as usize].class = Class::Fixed;
        }
    }

    #[inline]
    fn operands(&mut self, inst: &Inst, program: &Program, base: u32, at: u32, pressure: &Pressure) -> (Fact, Named) {
        let (first_producer, mut born, mut dying, mut freed) = (self.producers.len() as u32, [0; 2], [0; 2], [0; 2]);
        let ((defs, uses), intervals, mut named) = (program.operands(inst), &pressure.intervals[..], Named::default());
        for arg in defs {
            if let Some(reg) = arg.reg() {
                let born = &mut born[usize::from(reg.file() != File::Scalar)];
                reg.for_each_piece(|_, piece| *born += i16::from(intervals[piece].end > intervals[piece].start));
            } else if let Arg::Final(operand) = *arg {
                named.note(operand, true);
            }
        }
        for (index, arg) in uses.iter().enumerate() {
            if let Some(reg) = arg.reg() {
                let (first, file) = (&intervals[reg.first_piece() as usize], usize::from(reg.file() != File::Scalar));
                let may_die = first.end == base + at || reg.dwords() > 1;
                if may_die && !uses[..index].iter().any(|earlier| earlier.reg() == Some(reg) && earlier == arg) {
                    reg.for_each_piece(|_, piece| {
                        let live = &intervals[piece];
                        if live.end == base + at && !live.ends_on_edge {
                            dying[file] += 1;
                            freed[file] += i16::from(!live.is_shared);
                        }
                    });
                }
                if first.start >= base && !first.is_param {
                    self.producers.push(first.start - base);
                }
            } else if let Arg::Final(operand) = *arg {
                named.note(operand, false);
            }
        }
        let producers = (first_producer, self.producers.len() as u32);
        let (is_valu, is_build) =
            (matches!(inst.kind, Kind::Real(op) if op.info().unit == Unit::Valu), inst.kind == Kind::Build);
        let fact = Fact {
            class: Class::Fixed,
            is_loose_scalar: false,
            is_store: false,
            is_fence: false,
            is_valu,
            is_build,
            is_matrix: matches!(inst.kind, Kind::Real(op) if op.info().has(Trait::Matrix)),
            continues_load: inst.has(Inst::TIED)
                && matches!(inst.kind, Kind::Real(Op::GlobalLoadD16B16 | Op::GlobalLoadD16HiB16)),
            earliest: 0,
            born,
            dying,
            freed,
            splits_scc: false,
            sets_exit: false,
            last_scc_reader: at,
            producers,
        };
        (fact, named)
    }
}
