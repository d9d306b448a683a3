//! One instruction of any stream. It is kept as its bits, and read and written through the table of fields.

use super::{Family, Field, Format, Op, Stream};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    op: Op,
    family: Family,
    bits: [u64; 2],
}

/// What an ALU operation reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Gpr {
        index: u8,
        channel: u8,
        relative: bool,
    },
    /// One of the 32 constants of a window that the clause has locked.
    Cached {
        window: u8,
        index: u8,
        channel: u8,
    },
    /// One of [`Source::INLINE`], by its bits.
    Inline(u32),
    Literal(u8),
    /// The result of a slot in the bundle before.
    Previous(u8),
    /// Takes the oldest result of an LDS operation out of its queue.
    LdsQueue,
    WaveId,
    EngineId,
    /// Any other value of the field.
    Other(u16),
}

const WINDOWS: u32 = 128;
const LDS_QUEUE: u32 = 221;
const WAVE_ID: u32 = 231;
const ENGINE_ID: u32 = 233;
const FIRST_INLINE: u32 = 248;
const LITERAL: u32 = 253;
const PREVIOUS_VECTOR: u32 = 254;
const PREVIOUS_TRANS: u32 = 255;

impl Source {
    /// 0, 1.0, 1, -1 and 0.5.
    pub const INLINE: [u32; 5] = [0, 0x3f80_0000, 1, u32::MAX, 0x3f00_0000];

    fn from_field(field: u32) -> Source {
        let (selector, relative, channel) = (field & 511, field >> 9 & 1 != 0, (field >> 10) as u8);
        match selector {
            ..WINDOWS => Source::Gpr { index: selector as u8, channel, relative },
            _ if relative => Source::Other(field as u16),
            WINDOWS..192 => Source::Cached { window: (selector / 32 % 2) as u8, index: (selector % 32) as u8, channel },
            LDS_QUEUE => Source::LdsQueue,
            WAVE_ID => Source::WaveId,
            ENGINE_ID => Source::EngineId,
            FIRST_INLINE..LITERAL => Source::Inline(Source::INLINE[(selector - FIRST_INLINE) as usize]),
            LITERAL => Source::Literal(channel),
            PREVIOUS_VECTOR => Source::Previous(channel),
            PREVIOUS_TRANS => Source::Previous(super::TRANS as u8),
            _ => Source::Other(field as u16),
        }
    }

    #[inline]
    fn to_field(self) -> u32 {
        let (selector, channel) = match self {
            Source::Gpr { index, channel, relative } => (u32::from(index) | u32::from(relative) << 9, channel),
            Source::Cached { window, index, channel } => (WINDOWS + u32::from(32 * window + index), channel),
            Source::Inline(bits) => {
                let index = Source::INLINE.iter().position(|&inline| inline == bits).expect("an inline constant");
                (FIRST_INLINE + index as u32, 0)
            }
            Source::Literal(channel) => (LITERAL, channel),
            Source::Previous(slot @ ..4) => (PREVIOUS_VECTOR, slot),
            Source::Previous(_) => (PREVIOUS_TRANS, 0),
            Source::LdsQueue => (LDS_QUEUE, 0),
            Source::WaveId => (WAVE_ID, 0),
            Source::EngineId => (ENGINE_ID, 0),
            Source::Other(field) => (field.into(), 0),
        };
        selector | u32::from(channel) << 10
    }
}

/// For each channel of a fetch or an export: a channel to take, or one of the constants here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Swizzle(pub [u8; 4]);

impl Swizzle {
    pub const ZERO: u8 = 4;
    pub const ONE: u8 = 5;
    pub const SKIP: u8 = 7;

    pub fn from_field(field: u32) -> Swizzle {
        Swizzle([0, 3, 6, 9].map(|shift| (field >> shift & 7) as u8))
    }

    pub fn to_field(self) -> u32 {
        self.0.iter().rev().fold(0, |field, &selector| field << 3 | u32::from(selector))
    }
}

const SOURCES: [Field; 3] = [Field::Source0, Field::Source1, Field::Source2];

impl Instruction {
    pub const NEGATE: [Field; 3] = [Field::Negate0, Field::Negate1, Field::Negate2];
    pub const ABSOLUTE: [Field; 2] = [Field::Absolute0, Field::Absolute1];
    /// For each window of the constant cache: its buffer, its first line of 16 constants, and how many lines it has.
    pub const WINDOWS: [[Field; 3]; 2] =
        [[Field::Bank0, Field::Line0, Field::Lines0], [Field::Bank1, Field::Line1, Field::Lines1]];
    /// The values of [`Field::DataFormat`] for unconverted integers, with their lanes and the bytes of each.
    pub const RAW_FORMATS: [(u32, u32, u32); 6] =
        [(0x01, 1, 1), (0x05, 1, 2), (0x0d, 1, 4), (0x1d, 2, 4), (0x2f, 3, 4), (0x22, 4, 4)];

    /// An instruction whose fields are all zero. The family must have the operation.
    #[inline]
    pub fn new(family: Family, op: Op) -> Instruction {
        let (_, bits) = op.pattern(family).expect("the family has the operation");
        Instruction { op, family, bits: [bits, 0] }
    }

    /// The instruction at the start of `bytes`, if it is whole and the family has it.
    pub fn decode(family: Family, stream: Stream, bytes: &[u8]) -> Option<Instruction> {
        let word = |index: usize| Some(u64::from_le_bytes(*bytes.get(8 * index..)?.first_chunk()?));
        let bits = [word(0)?, if stream == Stream::Fetch { word(1)? } else { 0 }];
        let matches = |op: &Op| {
            op.pattern(family).is_some_and(|(mask, value)| bits[0] & mask == value)
                && op.info().format.stream() == stream
        };
        Op::ALL.iter().copied().find(matches).map(|op| Instruction { op, family, bits })
    }

    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.bits[0].to_le_bytes());
        if self.format().stream() == Stream::Fetch {
            out.extend_from_slice(&self.bits[1].to_le_bytes());
        }
    }

    #[inline]
    pub fn op(&self) -> Op {
        self.op
    }

    #[inline]
    pub fn family(&self) -> Family {
        self.family
    }

    #[inline]
    pub fn format(&self) -> Format {
        self.op.info().format
    }

    /// The same fields under another operation of the same format.
    pub fn set_op(&mut self, op: Op) {
        let (mask, bits) = op.pattern(self.family).expect("the family has the operation");
        (self.op, self.bits[0]) = (op, self.bits[0] & !mask | bits);
    }

    /// Zero if the format or the family lacks the field.
    pub fn get(&self, field: Field) -> u32 {
        let (low, width) = field.place(self.family);
        let value = self.bits[usize::from(low / 64)] >> (low % 64) & ((1 << width) - 1);
        if value != 0 && self.format().fields().contains(&field) { value as u32 } else { 0 }
    }

    pub fn is(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Does nothing if the family lacks the field.
    #[inline]
    pub fn set(&mut self, field: Field, value: impl Into<u32>) {
        let ((low, width), value) = (field.place(self.family), u64::from(value.into()));
        debug_assert!(self.format().fields().contains(&field) && (width == 0 || value >> width == 0), "{field:?}");
        let (word, mask) = (&mut self.bits[usize::from(low / 64)], (1 << width) - 1);
        *word = *word & !(mask << (low % 64)) | (value & mask) << (low % 64);
    }

    #[inline]
    pub fn with(mut self, field: Field, value: impl Into<u32>) -> Instruction {
        self.set(field, value);
        self
    }

    pub fn sources(&self) -> impl Iterator<Item = Source> + '_ {
        SOURCES[..self.op.info().sources.into()].iter().map(|&field| Source::from_field(self.get(field)))
    }

    #[inline]
    pub fn set_source(&mut self, index: usize, source: Source) {
        self.set(SOURCES[index], source.to_field());
    }

    /// Whether an ALU operation writes its GPR.
    pub fn writes(&self) -> bool {
        self.format() == Format::Alu3 || self.is(Field::Write)
    }

    /// Whether an LDS operation puts a result in the queue.
    pub fn queues_result(&self) -> bool {
        self.format() == Format::Lds && self.op.info().spelling.ends_with("_RET")
    }

    /// The length of the fetch clause that this starts, if it starts one.
    pub fn fetch_count(&self) -> Option<u32> {
        matches!(self.op, Op::Tex | Op::Vtx | Op::VtxTc | Op::TexAck | Op::VtxAck | Op::VtxTcAck)
            .then(|| self.get(Field::FetchCount) + 8 * self.get(Field::FetchCountHigh) + 1)
    }

    pub fn set_fetch_count(&mut self, count: u32) {
        let (_, width) = Field::FetchCount.place(self.family);
        self.set(Field::FetchCount, (count - 1) % (1 << width));
        self.set(Field::FetchCountHigh, (count - 1) >> width);
    }

    pub fn ends_program(&self) -> bool {
        self.op == Op::CfEnd || self.is(Field::EndOfProgram)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_operation_survives_with_all_its_fields_full() {
        for family in [Family::R600, Family::R700, Family::Evergreen, Family::Cayman] {
            for &op in Op::ALL.iter().filter(|op| op.pattern(family).is_some()) {
                let (mut inst, mut bytes) = (Instruction::new(family, op), Vec::new());
                for &field in inst.format().fields() {
                    inst.set(field, ((1u64 << field.place(family).1) - 1) as u32);
                }
                inst.encode(&mut bytes);
                assert_eq!(Instruction::decode(family, inst.format().stream(), &bytes), Some(inst));
            }
        }
    }

    #[test]
    fn a_source_keeps_its_meaning() {
        for source in (0..1 << 12).map(Source::from_field) {
            assert_eq!(Source::from_field(source.to_field()), source);
        }
    }
}
