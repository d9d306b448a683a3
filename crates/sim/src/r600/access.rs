//! Fetches, exports, and writes to global memory and scratch.

use wavecc_isa::r600::{Field, Format, Instruction, Op, Swizzle, abi};

use super::bundle::defined;
use super::wave::{Memory, Wave, lanes_of, unmodelled};
use super::{Machine, Word, arithmetic};
use crate::FindingKind::{BadAccess, MissingWait};
use crate::finding::Fault;

const SCRATCH: &str = "the wave's scratch";
/// The bits of [`Field::Kind`] in a write.
const INDEXED: u32 = 1;
const ACKNOWLEDGED: u32 = 2;

fn select(words: &[Word; 4], selector: u8) -> Option<Word> {
    match selector {
        Swizzle::ZERO => Some(Word::of(0)),
        Swizzle::ONE => Some(Word::of(1f32.to_bits())),
        _ => words.get(usize::from(selector)).copied(),
    }
}

/// Where one dword of a lane's scratch element lies.
fn scratch_offset(machine: &Machine, lane: usize, element: u32, last: u32, channel: usize) -> Result<usize, Fault> {
    let size = machine.kernel.scratch_bytes as usize;
    if element > last || 16 * element as usize >= size {
        return Err(Fault::new(BadAccess, format!("element {element} lies outside the {size} bytes of scratch")));
    }
    Ok(lane * size + 16 * element as usize + 4 * channel)
}

impl Wave {
    fn gpr(&self, index: u32, lane: usize) -> [Word; 4] {
        std::array::from_fn(|channel| self.registers[4 * index as usize + channel][lane])
    }

    pub fn fetch(&mut self, machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
        let unusual = [Field::FromRelative, Field::ToRelative, Field::ResourceFormat, Field::EndianSwap, Field::Signed];
        let format = Instruction::RAW_FORMATS.iter().find(|raw| raw.0 == inst.get(Field::DataFormat));
        let is_plain = matches!(inst.op(), Op::VtxRead | Op::ReadScratch) && !unusual.iter().any(|&it| inst.is(it));
        let &(_, count, size) =
            format.filter(|_| is_plain && inst.get(Field::NumberFormat) == 1).ok_or_else(unmodelled)?;
        let (to, swizzle) = (inst.get(Field::ToGpr) as usize, Swizzle::from_field(inst.get(Field::ToSwizzle)));
        for lane in lanes_of(self.active) {
            let index = match inst.op() == Op::VtxRead || inst.is(Field::Indexed) {
                true => self.gpr(inst.get(Field::FromGpr), lane)[inst.get(Field::FromChannel) as usize],
                false => Word::of(inst.get(Field::ReadBase)),
            };
            let (index, mut words) = (defined(index, lane, "an address")?, [Word::UNDEFINED; 4]);
            for part in (0..count as usize).filter(|&part| swizzle.0.contains(&(part as u8))) {
                match self.read_part(machine, inst, lane, index, part, size as usize) {
                    Ok(word) => words[part] = word,
                    // A wide read may overhang a buffer, as long as nothing uses what lies beyond.
                    Err(fault) if part > 0 && fault.0.0 == BadAccess => {}
                    Err(fault) => return Err(fault.in_lane(lane)),
                }
            }
            for (channel, selector) in swizzle.0.into_iter().enumerate() {
                let register = &mut self.registers[4 * to + channel][lane];
                *register = select(&words, selector).unwrap_or(*register);
            }
        }
        Ok(())
    }

    fn read_part(
        &mut self,
        machine: &mut Machine,
        inst: &Instruction,
        lane: usize,
        index: u32,
        part: usize,
        size: usize,
    ) -> Result<Word, Fault> {
        if inst.op() == Op::ReadScratch {
            let at = scratch_offset(machine, lane, index, inst.get(Field::ReadLimit), part)?;
            return self.settled(Memory::Scratch, at).and(self.scratch.read(SCRATCH, at, 4));
        }
        let at = index.wrapping_add(inst.get(Field::Offset)) as usize + 4 * part;
        match inst.get(Field::Resource) {
            abi::CODE_RESOURCE => machine.memory.code.read("the code section", at, size),
            abi::ARGUMENT_RESOURCE => machine.memory.arguments.read("the arguments", at, size),
            abi::RETURN_RESOURCE => {
                self.settled(Memory::Returns, at).map(|()| self.returns.get(&index).copied().unwrap_or(Word::UNDEFINED))
            }
            abi::GLOBAL_RESOURCE => {
                // LLVM never waits for a write, and Mesa's own compiler always does.
                self.settled(Memory::Global, at & !3).unwrap_or_else(|fault| self.warn(machine, fault.in_lane(lane)));
                // LLVM reads two bytes at any address, and Mesa holds that a fetch must be aligned.
                if size == 2 && !at.is_multiple_of(2) {
                    self.warn(machine, Fault::new(BadAccess, "two bytes are read at an odd address").in_lane(lane));
                    let low = self.read_part(machine, inst, lane, index, 0, 1)?;
                    let high = self.read_part(machine, inst, lane, index.wrapping_add(1), 0, 1)?;
                    return Ok(Word {
                        bits: low.bits | high.bits << 8,
                        undefined: low.undefined | high.undefined << 8,
                    });
                }
                let buffer = machine.memory.buffer_at(at)?;
                buffer.bytes.read(&buffer.name, at - buffer.base, size)
            }
            other => Err(Fault::new(BadAccess, format!("a launch does not bind resource {other}"))),
        }
    }

    fn warn(&self, machine: &mut Machine, fault: Fault) {
        let warning = self.locate(machine, fault);
        if machine.outcome.warnings.iter().all(|known| known.address != warning.address) {
            machine.outcome.warnings.push(warning);
        }
    }

    fn settled(&self, memory: Memory, at: usize) -> Result<(), Fault> {
        if self.pending.iter().any(|pending| pending.contains(&(memory, at))) {
            return Err(Fault::new(MissingWait, "the wave's own write to this place has not been acknowledged"));
        }
        Ok(())
    }

    fn note_write(&mut self, inst: &Instruction, memory: Memory, at: usize) {
        let is_marked = inst.is(Field::Mark) && inst.get(Field::Kind) & ACKNOWLEDGED != 0;
        self.pending[usize::from(!is_marked)].insert((memory, at));
    }

    pub fn write_out(&mut self, machine: &mut Machine, inst: &Instruction) -> Result<(), Fault> {
        if inst.is(Field::Burst) || inst.is(Field::DataRelative) {
            return Err(unmodelled());
        }
        for lane in lanes_of(self.active) {
            let data = self.gpr(inst.get(Field::DataGpr), lane);
            let index = match inst.format() != Format::Export && inst.get(Field::Kind) & INDEXED != 0 {
                true => defined(self.gpr(inst.get(Field::IndexGpr), lane)[0], lane, "an address")?,
                false => inst.get(Field::ArrayBase),
            };
            let result = match inst.format() {
                Format::Export => self.export(machine, inst, lane, data),
                Format::Rat => self.write_global(machine, inst, index, data),
                _ if inst.op() == Op::MemScratch => channels(inst).try_for_each(|channel| {
                    let at = scratch_offset(machine, lane, index, inst.get(Field::ArraySize), channel)?;
                    self.note_write(inst, Memory::Scratch, at);
                    self.scratch.write(SCRATCH, at, u32::MAX, data[channel])
                }),
                _ => Err(unmodelled()),
            };
            result.map_err(|fault| fault.in_lane(lane))?;
        }
        Ok(())
    }

    fn export(&self, machine: &mut Machine, inst: &Instruction, lane: usize, data: [Word; 4]) -> Result<(), Fault> {
        let (local, launch) = (self.local_id(machine, lane), machine.launch);
        let (mut item, mut items) = (0, 1usize);
        for (dim, id) in local.into_iter().enumerate() {
            item += items * (self.group[dim] * launch.block[dim] + id) as usize;
            items = items.saturating_mul(launch.grid[dim] as usize);
        }
        let buffer = machine.memory.buffer_at(usize::MAX)?;
        let (share, base) = (buffer.bytes.len() / items / 16, inst.get(Field::ArrayBase) as usize);
        if base >= share {
            let message = format!("the last buffer has room for {share} exports of 16 bytes per work-item");
            return Err(Fault::new(BadAccess, message));
        }
        for (channel, selector) in Swizzle::from_field(inst.get(Field::ExportSwizzle)).0.into_iter().enumerate() {
            if let Some(word) = select(&data, selector) {
                buffer.bytes.write(&buffer.name, 16 * (item * share + base) + 4 * channel, u32::MAX, word)?;
            }
        }
        Ok(())
    }

    /// The index counts dwords, for atomics as for stores.
    fn write_global(
        &mut self,
        machine: &mut Machine,
        inst: &Instruction,
        index: u32,
        data: [Word; 4],
    ) -> Result<(), Fault> {
        if inst.get(Field::Rat) != abi::GLOBAL_RAT {
            return Err(Fault::new(BadAccess, format!("a launch does not bind RAT {}", inst.get(Field::Rat))));
        }
        let (address, compare) = (4 * index as usize, machine.object.chip.compare_channel());
        let buffer = machine.memory.buffer_at(address)?;
        let (name, at) = (&buffer.name, address - buffer.base);
        let (first, second, mask) = match inst.op() {
            Op::RatStoreRaw | Op::RatStoreDword => {
                return channels(inst).try_for_each(|channel| {
                    self.note_write(inst, Memory::Global, address + 4 * channel);
                    buffer.bytes.write(name, at + 4 * channel, u32::MAX, data[channel])
                });
            }
            Op::RatMskor | Op::RatMskorRtn => (data[3], data[0], data[3].bits | data[0].bits | data[0].undefined),
            Op::RatCmpxchgInt | Op::RatCmpxchgIntRtn => (data[compare], data[0], u32::MAX),
            _ => (data[0], Word::of(0), u32::MAX),
        };
        let old = buffer.bytes.read(name, at, 4)?;
        let new = arithmetic::atomic(inst.op(), old, first, second).ok_or_else(unmodelled)?;
        buffer.bytes.write(name, at, mask, new)?;
        self.note_write(inst, Memory::Global, address);
        if inst.op().info().spelling.starts_with("ATOMIC_RTN") && data[1].undefined == 0 {
            self.note_write(inst, Memory::Returns, data[1].bits as usize);
            self.returns.insert(data[1].bits, old);
        }
        Ok(())
    }
}

fn channels(inst: &Instruction) -> impl Iterator<Item = usize> {
    lanes_of(inst.get(Field::Mask).into())
}
