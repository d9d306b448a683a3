//! Runs one bundle: every slot reads, then every slot writes.

use smallvec::SmallVec;
use wavecc_isa::r600::{Bundle, Field, Format, Instruction, Op, Source};

use super::arithmetic::{self, SIGN, real, rounded};
use super::wave::{Lanes, MAX_LANES, Wave, lanes_of, unmodelled};
use super::{Machine, Word};
use crate::FindingKind::{BadAccess, Undefined};
use crate::finding::Fault;

const LDS: &str = "LDS";

/// One operation on its way through a bundle.
struct Slot<'a> {
    inst: &'a Instruction,
    lanes: u64,
    sources: [Lanes; 3],
}

/// The bits of a value that must not rest on anything uninitialised.
pub(super) fn defined(word: Word, lane: usize, what: &str) -> Result<u32, Fault> {
    match word.undefined {
        0 => Ok(word.bits),
        _ => Err(Fault::new(Undefined, format!("an uninitialised value decides {what}")).in_lane(lane)),
    }
}

impl Wave {
    pub fn run_bundle(&mut self, machine: &mut Machine, start: &Instruction, bundle: &Bundle) -> Result<(), Fault> {
        let mut slots = SmallVec::<[Slot; 5]>::new();
        for inst in &bundle.ops {
            let lanes = self.active & [!0, !0, !self.predicate, self.predicate][inst.get(Field::Predicate) as usize];
            let mut sources = [[Word::of(0); MAX_LANES]; 3];
            for (index, source) in inst.sources().enumerate() {
                sources[index] = self.read(machine, start, bundle, source, lanes)?;
                let is_absolute = Instruction::ABSOLUTE.get(index).is_some_and(|&field| inst.is(field));
                let (clear, flip) = (u32::from(is_absolute) << 31, inst.get(Instruction::NEGATE[index]) << 31);
                sources[index].iter_mut().for_each(|word| word.bits = word.bits & !clear ^ flip);
            }
            slots.push(Slot { inst, lanes, sources });
        }
        let address_register = self.address_register;
        for (slot, place) in slots.iter().zip(machine.code.slot_rules.slots(bundle)) {
            if slot.inst.format() == Format::Lds {
                self.access_lds(machine, slot)?;
                continue;
            }
            let [gpr, channel, relative, scale, clamp] =
                [Field::Gpr, Field::Channel, Field::Relative, Field::OutputScale, Field::Clamp]
                    .map(|it| slot.inst.get(it));
            let writes = slot.inst.writes();
            for lane in lanes_of(slot.lanes) {
                let mut result = compute(machine, &slots, slot, lane).ok_or_else(unmodelled)?;
                if scale != 0 || clamp != 0 {
                    let scaled = real(result.bits) * [1.0, 2.0, 4.0, 0.5][scale as usize];
                    result.bits = rounded(if clamp == 0 {
                        scaled
                    } else if scaled > 0.0 {
                        scaled.min(1.0)
                    } else {
                        0.0
                    });
                }
                self.previous[place][lane] = result;
                if writes {
                    let offset = if relative != 0 { address_register[lane] } else { Word::of(0) };
                    self.registers[4 * indexed(machine, gpr, offset, lane)? + channel as usize][lane] = result;
                }
            }
            self.set_controls(slot)?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        machine: &Machine,
        start: &Instruction,
        bundle: &Bundle,
        source: Source,
        lanes: u64,
    ) -> Result<Lanes, Fault> {
        let uniform = match source {
            Source::Gpr { index, channel, relative: false } => {
                return Ok(self.registers[usize::from(index) * 4 + usize::from(channel)]);
            }
            Source::Gpr { index, channel, relative: true } => {
                let mut words = [Word::UNDEFINED; MAX_LANES];
                for lane in lanes_of(lanes) {
                    let gpr = indexed(machine, index.into(), self.address_register[lane], lane)?;
                    words[lane] = self.registers[4 * gpr + usize::from(channel)][lane];
                }
                return Ok(words);
            }
            Source::Previous(slot) => return Ok(self.previous[usize::from(slot)]),
            Source::LdsQueue => return Ok(self.lds_queue.pop_front().unwrap_or([Word::UNDEFINED; MAX_LANES])),
            Source::Cached { window, index, channel } => {
                let [bank, line, _] = Instruction::WINDOWS[usize::from(window)].map(|field| start.get(field) as usize);
                if bank != 0 {
                    return Err(Fault::new(BadAccess, format!("a launch does not bind constant buffer {bank}")));
                }
                let offset = 16 * (16 * line + usize::from(index)) + 4 * usize::from(channel);
                machine.memory.arguments.read("the arguments", offset, 4)?
            }
            Source::Inline(bits) => Word::of(bits),
            Source::Literal(index) => Word::of(bundle.literals[usize::from(index)]),
            Source::WaveId => Word::of(self.index),
            Source::EngineId => Word::of(self.group[0] % 2),
            Source::Other(_) => return Err(unmodelled()),
        };
        Ok([uniform; MAX_LANES])
    }

    /// Sets the address register, the predicate and the active lanes.
    fn set_controls(&mut self, Slot { inst, lanes, sources: [a, b, _] }: &Slot) -> Result<(), Fault> {
        if matches!(inst.op(), Op::MovaInt | Op::MovaGprInt) {
            lanes_of(*lanes).for_each(|lane| self.address_register[lane] = a[lane]);
        }
        if inst.op().info().spelling.starts_with("KILL") {
            return Err(unmodelled());
        }
        if !inst.is(Field::UpdateExec) && !inst.is(Field::UpdatePredicate) {
            return Ok(());
        }
        let mut holds = 0;
        for lane in lanes_of(*lanes) {
            let (a, b) = (defined(a[lane], lane, "a branch")?, defined(b[lane], lane, "a branch")?);
            holds |= u64::from(arithmetic::comparison(inst.op(), a, b).ok_or_else(unmodelled)?) << lane;
        }
        if inst.is(Field::UpdatePredicate) {
            self.predicate = self.predicate & !lanes | holds;
        }
        if inst.is(Field::UpdateExec) {
            self.next_active = self.next_active & !lanes | holds;
        }
        Ok(())
    }

    fn access_lds(
        &mut self,
        machine: &mut Machine,
        Slot { inst, lanes, sources: [a, b, c] }: &Slot,
    ) -> Result<(), Fault> {
        let (lds, mut results) = (&mut machine.memory.lds, [Word::UNDEFINED; MAX_LANES]);
        for lane in lanes_of(*lanes) {
            let at = defined(a[lane], lane, "an address")? as usize;
            let extended = |word: Word, unused: u32| {
                let [bits, undefined] = [word.bits, word.undefined].map(|it| ((it << unused) as i32 >> unused) as u32);
                Word { bits, undefined }
            };
            let done = |()| Word::UNDEFINED;
            let result = match inst.op() {
                Op::LdsWrite => lds.write(LDS, at, u32::MAX, b[lane]).map(done),
                Op::LdsShortWrite => lds.write(LDS, at, 0xffff, b[lane]).map(done),
                Op::LdsByteWrite => lds.write(LDS, at, 0xff, b[lane]).map(done),
                Op::LdsReadRet => lds.read(LDS, at, 4),
                Op::LdsUshortReadRet => lds.read(LDS, at, 2),
                Op::LdsUbyteReadRet => lds.read(LDS, at, 1),
                Op::LdsShortReadRet => lds.read(LDS, at, 2).map(|word| extended(word, 16)),
                Op::LdsByteReadRet => lds.read(LDS, at, 1).map(|word| extended(word, 24)),
                op => lds.read(LDS, at, 4).and_then(|old| {
                    let new = arithmetic::atomic(op, old, b[lane], c[lane]).ok_or_else(unmodelled)?;
                    lds.write(LDS, at, u32::MAX, new).map(|()| old)
                }),
            };
            results[lane] = result.map_err(|fault| fault.in_lane(lane))?;
        }
        self.lds_queue.extend(inst.queues_result().then_some(results));
        Ok(())
    }

    /// What a bundle has written in the first active lane.
    pub fn show_results(&self, bundle: &Bundle) -> String {
        let lane = self.active.trailing_zeros() as usize % MAX_LANES;
        let show = |inst: &Instruction| {
            let (gpr, channel) = (inst.get(Field::Gpr) as usize, inst.get(Field::Channel) as usize);
            format!("T{gpr}.{}={:#x} ", b"XYZW"[channel] as char, self.registers[4 * gpr + channel][lane].bits)
        };
        bundle.ops.iter().filter(|inst| inst.writes() && !inst.is(Field::Relative)).map(show).collect()
    }
}

fn indexed(machine: &Machine, base: u32, offset: Word, lane: usize) -> Result<usize, Fault> {
    let gpr = base.wrapping_add(defined(offset, lane, "a register's index")?);
    if gpr >= machine.kernel.gprs {
        let message =
            format!("the index leads to T{}, but the kernel declares {} GPRs", gpr as i32, machine.kernel.gprs);
        return Err(Fault::new(BadAccess, message).in_lane(lane));
    }
    Ok(gpr as usize)
}

/// One lane's result, which for a few operations depends on the other slots.
fn compute(machine: &Machine, slots: &[Slot], slot: &Slot, lane: usize) -> Option<Word> {
    let (op, source) = (slot.inst.op(), |slot: &Slot, index: usize| slot.sources[index][lane]);
    let lanes_below =
        |slot: &Slot, shift: u32| (source(slot, 0).bits & (((1u64 << lane) - 1) >> shift) as u32).count_ones();
    let gang = || slots.iter().take(4).map(|slot| [source(slot, 0), source(slot, 1)]);
    let bits = match op {
        Op::Mbcnt32hiInt => return Some(Word::of(lanes_below(slot, 32))),
        Op::Mbcnt32loAccumPrevInt => {
            let high = slots.get(1).filter(|next| next.inst.op() == Op::Mbcnt32hiInt)?;
            return Some(Word::of(lanes_below(slot, 0) + lanes_below(high, 32)));
        }
        Op::Dot4 | Op::Dot4Ieee => {
            rounded(gang().map(|[a, b]| arithmetic::product(real(a.bits), real(b.bits), op == Op::Dot4Ieee)).sum())
        }
        Op::Cube => {
            let point = [source(slots.get(2)?, 0), source(slots.get(3)?, 0), source(&slots[0], 0)];
            cube(point.map(|word| word.bits))[slot.inst.get(Field::Channel) as usize]
        }
        _ => {
            let sources = [0, 1, 2].map(|index| source(slot, index));
            return arithmetic::evaluate(op, slot.inst.family(), machine.options.perturb, sources);
        }
    };
    let is_defined = gang().flatten().all(|word| word.undefined == 0);
    Some(Word { bits, undefined: if is_defined { 0 } else { u32::MAX } })
}

/// For a direction: the two coordinates on a cube map's face, twice the major axis, and the face.
fn cube([x, y, z]: [u32; 3]) -> [u32; 4] {
    let size = |bits: u32| real(bits).abs();
    let sign = |bits: u32| if real(bits) < 0.0 { SIGN } else { 0 };
    let (t, s, major, face) = match () {
        _ if size(z) >= size(x) && size(z) >= size(y) => (y ^ SIGN, x ^ sign(z), z, 4.0),
        _ if size(y) >= size(x) => (z ^ sign(y), x, y, 2.0),
        _ => (y ^ SIGN, z ^ SIGN ^ sign(x), x, 0.0),
    };
    [t, s, rounded(2.0 * real(major)), rounded(face + f32::from(sign(major) != 0))]
}
