//! Known bits: which bits of an integer or pointer may be set, and how many copies of its sign it has.
//!
//! One forward walk with no iteration: a loop's parameter is understood only if it counts in constant steps.

use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Flags, Function, Inst, Intrinsic, Opcode, Type, Value};

/// What is known about a scalar of at most 64 bits. Nothing is known about other values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    possible: u64,
    sign_bits: u8,
    width: u8,
}

pub(crate) const fn low_mask(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

pub(crate) const fn sign_extend(value: u64, bits: u32) -> i64 {
    let unused = 64u32.saturating_sub(bits);
    (value << unused) as i64 >> unused
}

/// All bits up to the highest one that is set.
fn smear(value: u64) -> u64 {
    low_mask(64 - value.leading_zeros())
}

impl Known {
    const NOTHING: Known = Known { possible: u64::MAX, sign_bits: 1, width: 64 };

    /// Nothing but the width, which is from 1 to 64.
    #[inline]
    const fn any(width: u32) -> Known {
        Known { possible: u64::MAX >> (64 - width), sign_bits: 1, width: width as u8 }
    }

    #[inline]
    fn new(width: u32, possible: u64, sign_bits: u32) -> Known {
        let possible = possible & Known::any(width).possible;
        let zeros = possible.leading_zeros() - (64 - width);
        Known { possible, sign_bits: sign_bits.max(zeros).min(width).max(1) as u8, width: width as u8 }
    }

    /// What a value's type says, or its bits if it is a constant.
    #[inline]
    fn at_first(inst: &Inst) -> Known {
        match inst.op {
            Opcode::Const(bits) if let width @ 1..=64 = inst.ty.bits() => {
                let signed = sign_extend(bits.get(), width);
                Known::new(width, bits.get(), (signed ^ signed >> 63).leading_zeros() - (64 - width))
            }
            _ if inst.ty == Type::I32 || inst.ty == Type::F32 => Known::any(32),
            _ if matches!(inst.ty, Type::I64 | Type::F64 | Type::GLOBAL_PTR) => Known::any(64),
            _ if let width @ 1..=64 = inst.ty.bits() => Known::any(width),
            _ => Known::NOTHING,
        }
    }

    /// A mask of the bits that may be set, which is also an unsigned upper bound.
    pub fn possible_ones(self) -> u64 {
        self.possible
    }

    pub fn leading_zeros(self) -> u32 {
        u32::from(self.width) - self.unsigned_bits()
    }

    pub fn trailing_zeros(self) -> u32 {
        self.possible.trailing_zeros().min(self.width.into())
    }

    /// How many of the top bits equal the sign, itself included.
    pub fn sign_bits(self) -> u32 {
        self.sign_bits.into()
    }

    /// The width of the narrowest unsigned integer that holds the value.
    pub fn unsigned_bits(self) -> u32 {
        64 - self.possible.leading_zeros()
    }

    /// The width of the narrowest signed integer that holds the value.
    pub fn signed_bits(self) -> u32 {
        u32::from(self.width - self.sign_bits) + 1
    }

    pub fn is_non_negative(self) -> bool {
        self.leading_zeros() > 0
    }

    pub(crate) fn either(self, other: Known) -> Known {
        Known { possible: self.possible | other.possible, sign_bits: self.sign_bits.min(other.sign_bits), ..self }
    }
}

/// A [`Known`] for every value of one function.
#[derive(Clone, Debug, Default)]
pub struct KnownBits {
    table: Vec<Known>,
    /// For a block parameter, what its edges have passed so far.
    incoming: Vec<Option<Known>>,
    /// For a block, whether an edge from a block later in the order leads to it.
    retreating: Vec<Vec<Block>>,
}

impl KnownBits {
    /// Analyses a function whose reachable blocks are given in reverse post-order.
    pub fn compute(&mut self, func: &Function, order: &[Block]) {
        self.keep_only(func, 0);
        self.incoming.clear();
        self.incoming.resize(func.values.len(), None);
        self.find_retreating_edges(func, order);
        for &block in order {
            let data = &func.blocks[block];
            for (index, &param) in data.params.iter().enumerate() {
                if let Some(entry) = self.incoming[param.index()] {
                    let latches = self.retreating[block.index()].iter();
                    let edges = latches.flat_map(|&latch| func.blocks[latch].terminator.edges());
                    let args = edges.filter(|edge| edge.target == block).map(|edge| edge.args[index]);
                    self.table[param.index()] = args.fold(entry, |known, arg| around_loop(func, param, known, arg));
                }
            }
            for &value in &data.insts {
                self.update(func, value);
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                    let (known, slot) = (self.of(arg), &mut self.incoming[param.index()]);
                    *slot = Some(slot.map_or(known, |other| other.either(known)));
                }
            }
        }
    }

    fn find_retreating_edges(&mut self, func: &Function, order: &[Block]) {
        self.retreating.iter_mut().for_each(Vec::clear);
        self.retreating.resize(func.blocks.len(), Vec::new());
        let mut seen = vec![false; func.blocks.len()];
        for &block in order {
            seen[block.index()] = true;
            for target in func.successors(block).filter(|target| seen[target.index()]) {
                self.retreating[target.index()].push(block);
            }
        }
    }

    /// Nothing is known about a value made since the analysis.
    #[inline]
    pub fn of(&self, value: Value) -> Known {
        self.table.get(value.index()).copied().unwrap_or(Known::NOTHING)
    }

    pub(crate) fn covered(&self) -> usize {
        self.table.len()
    }

    /// Beyond the first `count` values, knows only the constants.
    pub(crate) fn keep_only(&mut self, func: &Function, count: usize) {
        self.table.truncate(count);
        self.table.extend(func.values.values().as_slice()[self.table.len()..].iter().map(Known::at_first));
    }

    /// Extends the table to the few values made since the last call.
    #[inline(always)]
    pub(crate) fn cover(&mut self, func: &Function) {
        while let Some(inst) = func.values.values().as_slice().get(self.table.len()) {
            self.add(inst);
        }
    }

    #[inline(never)]
    fn add(&mut self, inst: &Inst) {
        self.table.push(Known::at_first(inst));
    }

    pub(crate) fn set(&mut self, value: Value, known: Known) {
        self.table[value.index()] = known;
    }

    /// Derives what is known about an instruction from its operands.
    #[inline(always)]
    pub(crate) fn update(&mut self, func: &Function, value: Value) {
        let inst = &func.values[value];
        if inst.ty.is_int() && !inst.ty.is_vector() {
            self.update_integer(func, value, inst);
        }
    }

    #[inline(never)]
    fn update_integer(&mut self, func: &Function, value: Value, inst: &Inst) {
        let width = if inst.ty == Type::I32 { 32 } else { inst.ty.element_bits() };
        if width <= 64 {
            let (possible, sign_bits) = self.derive(func, value, inst, width);
            self.table[value.index()] = Known::new(width, possible, sign_bits);
        }
    }

    #[inline]
    fn derive(&self, func: &Function, value: Value, inst: &Inst, width: u32) -> (u64, u32) {
        use Opcode::*;
        let arg = |index| self.of(inst.arg(index));
        let both = |known: Known| (known.possible, known.sign_bits());
        match inst.op {
            Add | Sub | Mul | UMulHigh | UDiv | URem | SDiv | SRem => arithmetic(inst.op, inst.flags, arg(0), arg(1)),
            And => (arg(0).possible & arg(1).possible, arg(0).either(arg(1)).sign_bits()),
            UMin => (smear(arg(0).possible.min(arg(1).possible)), arg(0).either(arg(1)).sign_bits()),
            SMax if arg(0).is_non_negative() || arg(1).is_non_negative() => {
                (arg(0).either(arg(1)).possible & low_mask(width - 1), arg(0).either(arg(1)).sign_bits())
            }
            Or | Xor | UMax | SMin | SMax => both(arg(0).either(arg(1))),
            Select => both(arg(1).either(arg(2))),
            Shl | LShr | AShr => shift(inst.op, inst.flags, arg(0), func.as_const(inst.arg(1)), arg(1)),
            Abs => (low_mask(arg(0).signed_bits()), 1),
            USubSat => (smear(arg(0).possible), 1),
            Ctlz | Cttz | Ctpop if !inst.flags.contains(Flags::ZERO_IS_POISON) => (smear(width.into()), 1),
            Trunc if func.ty(inst.arg(0)).bits() <= 64 => {
                (arg(0).possible, (width + 1).saturating_sub(arg(0).signed_bits()))
            }
            ZExt => (arg(0).possible, 1),
            SExt => (sign_extend(arg(0).possible, arg(0).width.into()) as u64, width + 1 - arg(0).signed_bits()),
            LaneCopy => both(arg(0)),
            Bitcast if width == 64 => match (func.op(inst.arg(0)), func.args(inst.arg(0))) {
                (BuildVector, &[low, high]) => {
                    (self.of(low).possible | self.of(high).possible << 32, self.of(high).sign_bits())
                }
                _ => (u64::MAX, 1),
            },
            ExtractLane if width == 32 && func.op(inst.arg(0)) == Bitcast => {
                let whole = func.args(inst.arg(0))[0];
                match (func.ty(whole).bits(), func.as_const(inst.arg(1))) {
                    (64, Some(1)) => (self.of(whole).possible >> 32, self.of(whole).sign_bits()),
                    _ => (u64::MAX, 1),
                }
            }
            Intrinsic(intrinsic) => self.intrinsic(func, intrinsic, func.args(value), width),
            _ => (u64::MAX, 1),
        }
    }

    fn intrinsic(&self, func: &Function, intrinsic: Intrinsic, args: &[Value], width: u32) -> (u64, u32) {
        let id = |dim| (smear(func.attributes.max_workitem_id(dim).into()), 1);
        let field_width = || func.as_const(args[2]).filter(|bits| (1..32).contains(bits)).map_or(width, |n| n as u32);
        match intrinsic {
            Intrinsic::WorkitemIdX => id(0),
            Intrinsic::WorkitemIdY => id(1),
            Intrinsic::WorkitemIdZ => id(2),
            Intrinsic::MbcntLo | Intrinsic::MbcntHi => (smear(self.of(args[1]).possible.saturating_add(32)), 1),
            Intrinsic::UBfe => (low_mask(field_width()), 1),
            Intrinsic::SBfe => (u64::MAX, width + 1 - field_width()),
            Intrinsic::ReadFirstLane => (self.of(args[0]).possible, self.of(args[0]).sign_bits()),
            _ => (u64::MAX, 1),
        }
    }
}

fn arithmetic(op: Opcode, flags: Flags, a: Known, b: Known) -> (u64, u32) {
    let width = u32::from(a.width);
    let neither_negative = a.is_non_negative() && b.is_non_negative();
    let sign = if neither_negative && flags.contains(Flags::NSW) { low_mask(width - 1) } else { u64::MAX };
    let common_zeros = !low_mask(a.either(b).trailing_zeros());
    match op {
        Opcode::Add if a.possible & b.possible == 0 => (a.possible | b.possible, a.either(b).sign_bits()),
        Opcode::Add => {
            (smear(a.possible.saturating_add(b.possible)) & common_zeros & sign, a.either(b).sign_bits() - 1)
        }
        Opcode::Sub if flags.contains(Flags::NUW) => (smear(a.possible) & common_zeros, a.either(b).sign_bits() - 1),
        Opcode::Sub => (common_zeros, a.either(b).sign_bits() - 1),
        Opcode::Mul => (
            smear(a.possible.saturating_mul(b.possible)) & !low_mask(a.trailing_zeros() + b.trailing_zeros()) & sign,
            (width + 1).saturating_sub(a.signed_bits() + b.signed_bits()),
        ),
        Opcode::UMulHigh => (smear(((u128::from(a.possible) * u128::from(b.possible)) >> width) as u64), 1),
        Opcode::UDiv => (smear(a.possible), 1),
        Opcode::URem => (smear(a.possible.min(b.possible)), 1),
        Opcode::SDiv => (if neither_negative { smear(a.possible) } else { u64::MAX }, a.sign_bits() - 1),
        _ => (if a.is_non_negative() { smear(a.possible) } else { u64::MAX }, a.sign_bits().max(b.sign_bits())),
    }
}

fn shift(op: Opcode, flags: Flags, a: Known, constant: Option<u64>, amount: Known) -> (u64, u32) {
    let width = u32::from(a.width);
    let sign = if a.is_non_negative() && flags.contains(Flags::NSW) { low_mask(width - 1) } else { u64::MAX };
    match (op, constant.filter(|&by| by < width.into()).map(|by| by as u32)) {
        (Opcode::Shl, Some(by)) => (a.possible << by & sign, a.sign_bits().saturating_sub(by)),
        (Opcode::LShr, Some(by)) => (a.possible >> by, 1),
        (_, Some(by)) => ((sign_extend(a.possible, width) >> by) as u64, a.sign_bits() + by),
        (Opcode::Shl, None) => {
            let most = amount.possible.min(64) as u32;
            (low_mask(a.unsigned_bits() + most) & !low_mask(a.trailing_zeros()), a.sign_bits().saturating_sub(most))
        }
        (Opcode::LShr, None) => (smear(a.possible), 1),
        (_, None) => (smear(a.possible), a.sign_bits()),
    }
}

/// What holds for a loop's parameter, given what holds on entry and a value that a back edge passes.
pub(crate) fn around_loop(func: &Function, param: Value, entry: Known, arg: Value) -> Known {
    let width = u32::from(entry.width);
    let inst = &func.values[arg];
    let step = (inst.op == Opcode::Add && inst.arg(0) == param).then(|| func.as_signed_const(inst.arg(1))).flatten();
    match step {
        _ if arg == param => entry,
        Some(step) if func.ty(param).bits() <= 64 => {
            let stays_positive = step >= 0 && entry.is_non_negative() && inst.flags.contains(Flags::NSW);
            let zeros = entry.trailing_zeros().min(step.trailing_zeros());
            Known::new(width, low_mask(width - u32::from(stays_positive)) & !low_mask(zeros), 1)
        }
        _ if inst.op == Opcode::ZExt => entry.either(Known::new(width, low_mask(func.ty(inst.arg(0)).bits()), 1)),
        _ => Known::new(width, u64::MAX, 1),
    }
}
