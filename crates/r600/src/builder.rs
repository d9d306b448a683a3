//! Appends operations on dwords. It folds constants, shares repeats within a block, fuses pairs that one operation
//! does, and expands what the processor lacks, so that its callers need think of none of these.
//!
//! A condition is all ones or zero.

use smallvec::SmallVec;
use wavecc_isa::r600::{Chip, Field, Instruction, Op, Op::*};

use crate::mir::{ANY_CHANNEL, Code, Datum, Inst, Kind, MAX_SCRATCH_ELEMENTS, NONE, Operand, Reg, memory};

pub const SIGN: u32 = 1 << 31;
const RECENT: usize = 256;

/// Emits a tree of operations written in prefix form: `build!(b, (AddInt (Lshl x 2) y))`.
///
/// The head is an operation, or a method of [`Builder`] after a dot. Braces hold a Rust expression.
macro_rules! build {
    ($b:expr, (. $method:ident $($arg:tt)*)) => {
        match [$(build!($b, $arg)),*] { operands => $b.$method(operands) }
    };
    ($b:expr, ($op:tt $($arg:tt)*)) => {
        match [$(build!($b, $arg)),*] { operands => $b.alu($op, &operands) }
    };
    ($b:expr, {$value:expr}) => { $crate::mir::Operand::from($value) };
    ($b:expr, $value:tt) => { $crate::mir::Operand::from($value) };
}
pub(crate) use build;

pub struct Builder<'a> {
    pub chip: &'a Chip,
    pub code: &'a mut Code,
    block_start: u32,
    /// By hash, the last instruction that may be shared.
    recent: [u32; RECENT],
}

fn reads_floats(op: Op) -> bool {
    matches!(op, Add | Mul | MulIeee | MuladdIeee | Fma | MaxDx10 | MinDx10 | Fract | Trunc | Ceil | Floor | Rndne)
        || matches!(op, SeteDx10 | SetneDx10 | SetgtDx10 | SetgeDx10 | Killgt | Flt32ToFlt16 | Sin | Cos | SqrtIeee)
        || matches!(op, ExpIeee | LogIeee | RecipIeee | RecipsqrtIeee | RecipsqrtClamped)
}

fn commutes(op: Op) -> bool {
    matches!(op, AddInt | AndInt | OrInt | XorInt | MulloInt | MulhiUint | MulUint24 | AddcUint | SeteInt | SetneInt)
}

fn evaluate(op: Op, a: u32, b: u32) -> Option<u32> {
    let truth = |holds: bool| u32::from(holds).wrapping_neg();
    Some(match op {
        AddInt => a.wrapping_add(b),
        SubInt => a.wrapping_sub(b),
        AndInt => a & b,
        OrInt => a | b,
        XorInt => a ^ b,
        NotInt => !a,
        Lshl => a.wrapping_shl(b),
        Lshr => a.wrapping_shr(b),
        Ashr => (a as i32).wrapping_shr(b) as u32,
        MulloInt => a.wrapping_mul(b),
        MinUint => a.min(b),
        MinInt => (a as i32).min(b as i32) as u32,
        MaxInt => (a as i32).max(b as i32) as u32,
        SeteInt => truth(a == b),
        SetneInt => truth(a != b),
        SetgtUint => truth(a > b),
        SetgeUint => truth(a >= b),
        SetgtInt => truth(a as i32 > b as i32),
        SetgeInt => truth(a as i32 >= b as i32),
        FfbhUint if a != 0 => a.leading_zeros(),
        _ => return None,
    })
}

/// The comparison that holds exactly when this one fails, and whether it takes its sources the other way round.
pub fn inverse(op: Op) -> Option<(Op, bool)> {
    const PAIRS: [(Op, Op, bool); 8] = [
        (SeteInt, SetneInt, false),
        (SeteDx10, SetneDx10, false),
        (SetgtInt, SetgeInt, true),
        (SetgtUint, SetgeUint, true),
        (PredSeteInt, PredSetneInt, false),
        (PredSete, PredSetne, false),
        (PredSetgtInt, PredSetgeInt, true),
        (PredSetgtUint, PredSetgeUint, true),
    ];
    PAIRS.iter().find_map(|&(a, b, swaps)| (op == a).then_some((b, swaps)).or((op == b).then_some((a, swaps))))
}

impl<'a> Builder<'a> {
    pub fn new(chip: &'a Chip, code: &'a mut Code) -> Self {
        Builder { chip, code, block_start: 0, recent: [NONE; RECENT] }
    }

    /// Forgets what came before, which other lanes may have run and whose variables may have changed.
    pub fn start_block(&mut self) {
        self.block_start = self.code.insts.len() as u32;
    }

    fn defining(&self, operand: Operand) -> Option<&Inst> {
        let info = &self.code.regs[operand.as_reg()? as usize];
        let is_plain = !operand.negate && !operand.absolute && !info.is_variable;
        self.code.insts.get(info.definition as usize).filter(|_| is_plain && info.definition >= self.block_start)
    }

    /// The operation of this block that gave a value, with its first and last sources.
    fn definition(&self, operand: Operand) -> Option<(Op, Operand, Operand)> {
        match self.defining(operand).map(|inst| (inst.kind, self.code.sources(inst), inst.reads | inst.writes)) {
            Some((Kind::Alu(op), &[a, b], 0)) => Some((op, a, b)),
            Some((Kind::Alu(op), &[a], 0)) => Some((op, a, a)),
            _ => None,
        }
    }

    fn sources_of(&self, op: Op, operand: Operand) -> Option<(Operand, Operand)> {
        self.definition(operand).filter(|found| found.0 == op).map(|(_, a, b)| (a, b))
    }

    pub fn alu(&mut self, op: Op, sources: &[Operand]) -> Operand {
        let mut all = [Operand::ZERO; 3];
        for (slot, &source) in all.iter_mut().zip(sources) {
            let keeps =
                !source.absolute && !source.negate || reads_floats(op) && !(source.absolute && sources.len() == 3);
            *slot = if keeps { source } else { self.plain(source) };
        }
        if all[0].as_const().is_some() && commutes(op) {
            all.swap(0, 1);
        }
        let simpler = self.fold(op, all).or_else(|| self.fuse(op, all));
        simpler.or_else(|| self.expand(op, all)).unwrap_or_else(|| self.shared(op, &mut all[..sources.len()]))
    }

    /// The same bits with no modifiers.
    pub fn plain(&mut self, operand: Operand) -> Operand {
        let bare = Operand::of(operand.datum);
        match (operand.absolute, operand.negate) {
            (false, false) => operand,
            (false, true) => build!(self, (XorInt bare SIGN)),
            (true, false) => build!(self, (AndInt bare {!SIGN})),
            (true, true) => build!(self, (OrInt bare SIGN)),
        }
    }

    pub fn in_register(&mut self, operand: Operand) -> Operand {
        let operand = self.plain(operand);
        if operand.as_reg().is_some() { operand } else { self.shared(Mov, &mut [operand]) }
    }

    fn shared(&mut self, op: Op, sources: &mut [Operand]) -> Operand {
        let hash = sources.iter().fold(op as u32, |hash, source| {
            let key = match source.datum {
                Datum::Reg(key) | Datum::Const(key) => key,
                Datum::Cached { dword, .. } => dword.into(),
                _ => 0,
            };
            (hash.rotate_left(5) ^ key).wrapping_mul(0x9e37_79b9)
        });
        let slot = (hash >> 24) as usize % RECENT;
        if let Some(inst) = self.code.insts.get(self.recent[slot] as usize)
            && self.recent[slot] >= self.block_start
            && inst.kind == Kind::Alu(op)
            && self.code.sources(inst) == sources
        {
            return Operand::reg(inst.result);
        }
        self.limit_cached(sources);
        self.recent[slot] = self.code.insts.len() as u32;
        self.fresh(Kind::Alu(op), sources)
    }

    /// The constant cache has two ports.
    pub fn limit_cached(&mut self, sources: &mut [Operand]) {
        if sources.len() == 3 && sources.iter().all(|source| matches!(source.datum, Datum::Cached { .. })) {
            sources[2].datum = self.in_register(Operand::of(sources[2].datum)).datum;
        }
    }

    pub fn fresh(&mut self, kind: Kind, sources: &[Operand]) -> Operand {
        let reg = self.code.new_reg(ANY_CHANNEL);
        self.code.push(kind, reg..reg + 1, sources);
        Operand::reg(reg)
    }

    /// The instruction appended last.
    pub fn last(&mut self) -> &mut Inst {
        self.code.insts.last_mut().expect("an instruction was just appended")
    }

    pub fn assign(&mut self, variable: Reg, value: Operand) -> &mut Inst {
        let value = self.plain(value);
        self.code.push(Kind::Alu(Mov), variable..variable + 1, &[value])
    }

    fn fold(&mut self, op: Op, [a, b, c]: [Operand; 3]) -> Option<Operand> {
        let (left, right) = (a.as_const(), b.as_const());
        if let Some(bits) = left.zip(right).and_then(|(a, b)| evaluate(op, a, b)) {
            return Some(bits.into());
        }
        Some(match (op, left, right) {
            (AddInt | SubInt | OrInt | XorInt, _, Some(0)) | (AndInt, _, Some(u32::MAX)) | (MulloInt, _, Some(1)) => a,
            (AndInt | MulloInt | MulhiUint | AddcUint, _, Some(0)) | (OrInt, _, Some(u32::MAX)) => b,
            (SubbUint, _, Some(0)) | (MulhiUint, _, Some(1)) | (Lshl | Lshr | Ashr | SetgtUint, Some(0), _) => 0.into(),
            (Lshl | Lshr | Ashr, _, Some(by)) if by % 32 == 0 => a,
            (AndInt | OrInt, ..) if a == b => a,
            (XorInt, _, Some(u32::MAX)) => build!(self, (NotInt a)),
            (MulloInt, _, Some(by)) if by.is_power_of_two() => build!(self, (Lshl a {by.ilog2()})),
            (CndeInt, Some(test), _) => [c, b][usize::from(test == 0)],
            (CndeInt, ..) if b == c => b,
            (BitAlignInt, ..) if c.as_const().is_some_and(|by| by % 32 == 0) => b,
            (BitAlignInt, Some(0), _) => build!(self, (Lshr b c)),
            (BitAlignInt, _, Some(0)) => build!(self, (Lshl a {32 - c.as_const()? % 32})),
            (BfeUint, _, Some(0)) => build!(self, (AndInt a {(1u32 << (c.as_const()? % 32)) - 1})),
            _ => return None,
        })
    }

    fn fuse(&mut self, op: Op, [a, b, c]: [Operand; 3]) -> Option<Operand> {
        match op {
            Add => self.fuse_product(a, b).or_else(|| self.fuse_product(b, a)),
            AddInt => [(a, b), (b, a)].into_iter().find_map(|(product, sum)| {
                self.sources_of(MulUint24, product).map(|(x, y)| build!(self, (MuladdUint24 x y sum)))
            }),
            NotInt => match self.definition(a)? {
                (NotInt, inner, _) => Some(inner),
                (op, x, y) => inverse(op).map(|(op, swaps)| self.alu(op, &if swaps { [y, x] } else { [x, y] })),
            },
            CndeInt => match self.definition(a)? {
                (NotInt, test, _) if self.is_condition(test) => Some(build!(self, (CndeInt test c b))),
                (SeteInt, x, Operand::ZERO) => Some(build!(self, (CndeInt x c b))),
                (SetneInt, x, Operand::ZERO) => Some(build!(self, (CndeInt x b c))),
                (SetgtInt, x, Operand::ZERO) => Some(build!(self, (CndgtInt x c b))),
                (SetgtInt, Operand::ZERO, x) => Some(build!(self, (CndgeInt x b c))),
                _ => None,
            },
            AndInt | XorInt | OrInt | Ashr if self.chip.supports(BfiInt) => self.fuse_fields(op, a, b),
            _ => None,
        }
    }

    fn is_condition(&self, operand: Operand) -> bool {
        matches!(self.definition(operand), Some((SetgtDx10 | SetgeDx10, ..)))
    }

    /// `MULADD_IEEE` rounds its product, so this changes no result.
    fn fuse_product(&mut self, product: Operand, sum: Operand) -> Option<Operand> {
        let (x, y) = self.sources_of(MulIeee, Operand { negate: false, ..product })?;
        let x = if product.negate { x.negated() } else { x };
        (!x.absolute && !y.absolute && !sum.absolute).then(|| build!(self, (MuladdIeee x y sum)))
    }

    fn fuse_fields(&mut self, op: Op, a: Operand, b: Operand) -> Option<Operand> {
        let both_ways = |(a, b)| [(a, b), (b, a)];
        match op {
            AndInt => {
                let mask = b.as_const().filter(|mask| mask.wrapping_add(1).is_power_of_two())?;
                let (x, by) = self.sources_of(Lshr, a)?;
                Some(build!(self, (BfeUint x by {mask.count_ones()})))
            }
            Ashr => {
                let ((x, left), right) = (self.sources_of(Lshl, a)?, b.as_const()? % 32);
                let offset = right.checked_sub(left.as_const()? % 32)?;
                Some(build!(self, (BfeInt x offset {32 - right})))
            }
            // z ^ (mask & (y ^ z))
            XorInt => {
                let (mask, y, z) = both_ways((a, b)).into_iter().find_map(|(masked, z)| {
                    both_ways(self.sources_of(AndInt, masked)?).into_iter().find_map(|(mask, mixed)| {
                        let (y, _) = both_ways(self.sources_of(XorInt, mixed)?).into_iter().find(|it| it.1 == z)?;
                        Some((mask, y, z))
                    })
                })?;
                Some(build!(self, (BfiInt mask y z)))
            }
            // (mask & y) | (!mask & z)
            _ => {
                let sides = (self.sources_of(AndInt, a)?, self.sources_of(AndInt, b)?);
                let pairs = [sides, (sides.1, sides.0)].into_iter().flat_map(|(first, second)| {
                    both_ways(first).into_iter().flat_map(move |first| both_ways(second).map(|second| (first, second)))
                });
                let ((mask, y), (_, z)) = pairs.into_iter().find(|&((mask, _), (other, _))| {
                    self.sources_of(NotInt, other).is_some_and(|(inner, _)| inner == mask)
                        || mask.as_const().is_some_and(|bits| other.as_const() == Some(!bits))
                })?;
                Some(build!(self, (BfiInt mask y z)))
            }
        }
    }

    /// The operations that came with Evergreen, for the processors before it.
    fn expand(&mut self, op: Op, [a, b, c]: [Operand; 3]) -> Option<Operand> {
        if self.chip.supports(op) {
            return None;
        }
        Some(match op {
            AddcUint => build!(self, (AndInt (SetgtUint a (AddInt a b)) 1)),
            SubbUint => build!(self, (AndInt (SetgtUint b a) 1)),
            BfiInt => build!(self, (XorInt c (AndInt a (XorInt b c)))),
            BfeUint => build!(self, (AndInt (Lshr a b) (SubInt (Lshl 1 c) 1))),
            BfeInt => {
                let unused = build!(self, (SubInt 32 c));
                build!(self, (CndeInt (AndInt c 31) 0 (Ashr (Lshl (Ashr a b) unused) unused)))
            }
            BitAlignInt if c.as_const().is_some() => build!(self, (OrInt (Lshr b c) (Lshl a (SubInt 32 c)))),
            BitAlignInt => build!(self, (OrInt (Lshr b c) (Lshl (Lshl a 1) (NotInt c)))),
            MulUint24 => build!(self, (MulloInt (AndInt a 0xff_ffff) (AndInt b 0xff_ffff))),
            BcntInt => {
                let pairs = build!(self, (SubInt a (AndInt (Lshr a 1) 0x5555_5555)));
                let nibbles = build!(self, (AddInt (AndInt pairs 0x3333_3333) (AndInt (Lshr pairs 2) 0x3333_3333)));
                build!(self, (Lshr (MulloInt (AndInt (AddInt nibbles (Lshr nibbles 4)) 0x0f0f_0f0f) 0x0101_0101) 24))
            }
            FfbhUint => {
                // With the bit below the highest one cleared, the conversion cannot round up to the next power of two.
                let exponent = build!(self, (Lshr (UintToFlt (AndInt a (NotInt (Lshr a 1)))) 23));
                build!(self, (CndeInt a {-1} (SubInt 158 exponent)))
            }
            FfblInt => build!(self, (CndeInt a {-1} (SubInt (Lshr (UintToFlt (AndInt a (SubInt 0 a))) 23) 127))),
            BfrevInt => {
                let steps = [(4, 0x0f0f_0f0f), (2, 0x3333_3333), (1, 0x5555_5555)];
                let swapped = self.swap_bytes([a]);
                steps.into_iter().fold(swapped, |x, (by, mask)| build!(self, (BfiInt mask (Lshr x by) (Lshl x by))))
            }
            _ => unreachable!("{op:?} is selected only where it exists"),
        })
    }

    pub fn select(&mut self, [condition, then, otherwise]: [Operand; 3]) -> Operand {
        build!(self, (CndeInt condition otherwise then))
    }

    pub fn swap_bytes(&mut self, [x]: [Operand; 1]) -> Operand {
        build!(self, (BfiInt 0x00ff_00ff (BitAlignInt x x 24) (BitAlignInt x x 8)))
    }

    /// Appends an `If` or a `BreakIf`, for the lanes in which the condition is `wanted`.
    pub fn branch(&mut self, marker: fn(Op) -> Kind, condition: Operand, wanted: bool) {
        let condition = if wanted { condition } else { build!(self, (NotInt condition)) };
        let (op, a, b) = match self.definition(condition) {
            Some((SeteInt, a, b)) => (PredSeteInt, a, b),
            Some((SetneInt, a, b)) => (PredSetneInt, a, b),
            Some((SetgtInt, a, b)) => (PredSetgtInt, a, b),
            Some((SetgeInt, a, b)) => (PredSetgeInt, a, b),
            Some((SetgtUint, a, b)) => (PredSetgtUint, a, b),
            Some((SetgeUint, a, b)) => (PredSetgeUint, a, b),
            Some((SeteDx10, a, b)) => (PredSete, a, b),
            Some((SetneDx10, a, b)) => (PredSetne, a, b),
            Some((SetgtDx10, a, b)) => (PredSetgt, a, b),
            Some((SetgeDx10, a, b)) => (PredSetge, a, b),
            Some((NotInt, inner, _)) => (PredSeteInt, inner, Operand::ZERO),
            _ => (PredSetneInt, condition, Operand::ZERO),
        };
        self.code.push(marker(op), 0..0, &[a, b]);
    }

    /// Puts values in the given channels of one GPR, if it can by having them computed there.
    pub fn gather(&mut self, values: &[(u8, Operand)]) -> SmallVec<[Operand; 5]> {
        let is_alone = values.len() == 1;
        let mut regs: SmallVec<[Operand; 5]> = values
            .iter()
            .map(|&(_, value)| if is_alone { self.in_register(value) } else { self.plain(value) })
            .collect();
        let info = |operand: Operand| operand.as_reg().map(|reg| self.code.regs[reg as usize]);
        let shared_group = info(regs[0]).map(|info| info.group).filter(|&group| is_alone || group != NONE);
        let in_place =
            |(&reg, &(channel, _))| info(reg).is_some_and(|it| (it.channel, Some(it.group)) == (channel, shared_group));
        if regs.iter().zip(values).all(in_place) {
            return regs;
        }
        let mut group = NONE;
        for (operand, &(channel, _)) in regs.iter_mut().zip(values) {
            let is_free = |inst: &Inst| self.code.regs[inst.result as usize].channel == ANY_CHANNEL;
            if !self.defining(*operand).is_some_and(is_free) {
                *operand = self.fresh(Kind::Alu(Mov), &[*operand]);
            }
            let reg = operand.as_reg().expect("it has a definition");
            if group == NONE && !is_alone {
                group = reg;
            }
            (self.code.regs[reg as usize].channel, self.code.regs[reg as usize].group) = (channel, group);
        }
        regs
    }

    /// Appends an instruction whose results fill one GPR from X on. Gives the first.
    pub fn with_results(&mut self, kind: Kind, count: u8, sources: &[Operand]) -> Reg {
        let first = self.code.regs.len() as Reg;
        for channel in 0..count {
            let reg = self.code.new_reg(channel);
            self.code.regs[reg as usize].group = first;
        }
        self.code.push(kind, first..first + u32::from(count), sources);
        first
    }

    /// A fetch of unconverted integers, with all but its source set.
    pub fn raw_fetch(&self, op: Op, bytes: u32) -> Instruction {
        let format = Instruction::RAW_FORMATS.iter().find(|(_, lanes, size)| lanes * size == bytes);
        let (format, ..) = *format.expect("legal form has no other sizes");
        Instruction::new(self.chip.family(), op).with(Field::DataFormat, format).with(Field::NumberFormat, 1u32)
    }

    /// A write, with its data in the given channels.
    pub fn write(&mut self, inst: Instruction, data: &[(u8, Operand)], index: Option<Operand>, memory: u8) {
        let mut sources = self.gather(data);
        sources.extend(index.map(|index| self.gather(&[(0, index)])[0]));
        let template = self.code.template(inst.with(Field::Barrier, true));
        self.code.push(Kind::Write(template), 0..0, &sources).writes = memory;
    }

    /// The element, if it is known, or else the operand that holds it.
    fn scratch_element(element: Operand) -> (u32, Option<Operand>) {
        element.as_const().map_or((0, Some(element)), |element| (element % MAX_SCRATCH_ELEMENTS, None))
    }

    pub fn read_scratch(&mut self, element: Operand) -> Operand {
        let (base, index) = Self::scratch_element(element);
        let index = index.map(|index| self.in_register(index));
        let inst = self.raw_fetch(ReadScratch, 16).with(Field::ReadSize, 3u32).with(Field::Uncached, true);
        let template = self.code.template(inst.with(Field::ReadBase, base).with(Field::Indexed, index.is_some()));
        let value = self.fresh(Kind::Fetch(template), index.as_slice());
        self.last().reads = memory::SCRATCH;
        value
    }

    pub fn write_scratch(&mut self, element: Operand, value: Operand) {
        let (base, index) = Self::scratch_element(element);
        let inst =
            Instruction::new(self.chip.family(), MemScratch).with(Field::ElementSize, 3u32).with(Field::Mask, 1u32);
        let inst = inst.with(Field::ArrayBase, base).with(Field::Kind, index.is_some());
        self.write(inst, &[(0, value)], index, memory::SCRATCH);
    }
}
