//! 64-bit integer and pointer arithmetic, mostly on halves.

use super::emit::Src;
use super::{Place, Selector};
use crate::mir::Inst;
use wavecc_ir::{Opcode, Value};
use wavecc_isa::{Feature, Op};

impl Selector<'_> {
    pub(super) fn wide_integer(&mut self, value: Value) -> Option<Place> {
        let inst = self.func.values[value];
        let args = self.func.args(value);
        let a = self.halves(*args.first()?);
        let b = args.get(1).map_or(a, |&arg| self.halves(arg));
        let fits_low_half = self.known(value).unsigned_bits() <= 32;
        let mut halves = match inst.op {
            Opcode::Add if fits_low_half => [self.add(a[0], b[0]), 0.into()],
            Opcode::Sub if fits_low_half => [self.sub(a[0], b[0]), 0.into()],
            Opcode::Mul if fits_low_half => [self.multiply(args[0], args[1]), 0.into()],
            Opcode::Add | Opcode::PtrAdd => self.sum(args[0], args[1]),
            Opcode::Sub => self.with_carry([Op::SSubU32, Op::SSubbU32, Op::VSubCoU32, Op::VSubCoCiU32], a, b),
            Opcode::Mul => self.wide_product(args[0], args[1]),
            Opcode::And => [0, 1].map(|i| self.and(a[i], b[i])),
            Opcode::Or => {
                [0, 1].map(|i| self.three_operand_form(value, i as u32).unwrap_or_else(|| self.or(a[i], b[i])))
            }
            Opcode::Xor => {
                [0, 1].map(|i| self.three_operand_form(value, i as u32).unwrap_or_else(|| self.xor(a[i], b[i])))
            }
            Opcode::Shl | Opcode::LShr | Opcode::AShr => self.wide_shift(value, fits_low_half),
            Opcode::Ctlz | Opcode::Cttz => {
                let [near, far] =
                    if inst.op == Opcode::Ctlz { [a[1], a[0]] } else { a }.map(|half| self.find_bit(inst.op, half));
                // A count is under 32 or all ones, so setting bit 5 adds 32 or keeps "none".
                let far = self.or(far, 32.into());
                let count = self.alu(Op::SMinU32, Op::VMinU32, &[near, far]);
                [self.limit_count(count, 64, inst.flags), 0.into()]
            }
            Opcode::Ctpop => {
                let low = self.count_ones(a[0], 0.into());
                [self.count_ones(a[1], low), 0.into()]
            }
            _ => return None,
        };
        if fits_low_half {
            halves[1] = 0.into();
        }
        Some(self.join(&halves))
    }

    pub(super) fn wide_add(&mut self, a: [Src; 2], b: [Src; 2]) -> [Src; 2] {
        match () {
            _ if b[0].is(0) => [a[0], self.add(a[1], b[1])],
            _ if a[0].is(0) => [b[0], self.add(a[1], b[1])],
            _ => self.with_carry([Op::SAddU32, Op::SAddcU32, Op::VAddCoU32, Op::VAddCoCiU32], a, b),
        }
    }

    /// `ops` are the scalar instructions for the low and high halves, then the vector ones.
    fn with_carry(&mut self, ops: [Op; 4], a: [Src; 2], b: [Src; 2]) -> [Src; 2] {
        if a.iter().chain(&b).all(|half| half.is_scalar()) {
            return [0, 1].map(|i| self.salu(ops[i], &[a[i], b[i]]));
        }
        let [low, carry] = self.valu_both(ops[2], &[a[0], b[0]]);
        [low, self.valu(ops[3], &[a[1], b[1], carry])]
    }

    fn sum(&mut self, a: Value, b: Value) -> [Src; 2] {
        if !(self.is_scalar(a) && self.is_scalar(b)) {
            if let Some(sum) = self.product_plus(b, a).or_else(|| self.product_plus(a, b)) {
                return [sum.half(0), sum.half(1)];
            }
            if self.target.supports(Op::VLshlAddU64) && self.func.as_const(b).is_none_or(|bits| bits <= 64) {
                let srcs = [self.whole(a), 0.into(), self.whole(b)];
                let sum = self.valu(Op::VLshlAddU64, &srcs);
                return [sum.half(0), sum.half(1)];
            }
        }
        let (a, b) = (self.halves(a), self.halves(b));
        self.wide_add(a, b)
    }

    /// A product of 32-bit factors plus an addend in one instruction. Scaling an index counts as a product.
    fn product_plus(&mut self, product: Value, addend: Value) -> Option<Src> {
        let takes_two_scalars =
            self.target.constant_bus_limit(Op::VMadU64U32) > 1 && self.func.op(product) == Opcode::Mul;
        if !self.target.supports(Op::VMadU64U32) || self.is_scalar(product) && !takes_two_scalars {
            return None;
        }
        let (op, a, b) = if let Some([a, b]) = self.fold(product, Opcode::Mul) {
            (self.widening_multiply(a, b)?, self.low(a), self.low(b))
        } else {
            self.fold(product, Opcode::Shl)?;
            let (index, amount) = self.constant_shift(product, Opcode::Shl).filter(|&(_, amount)| amount <= 6)?;
            (self.widening_multiply(index, index)?, self.low(index), (1 << amount).into())
        };
        let addend = self.whole(addend);
        Some(self.multiply_add_wide(op, [a, b, addend]))
    }

    fn widening_multiply(&self, a: Value, b: Value) -> Option<Op> {
        let (a, b) = (self.known(a), self.known(b));
        match () {
            _ if a.unsigned_bits().max(b.unsigned_bits()) <= 32 => Some(Op::VMadU64U32),
            _ if a.signed_bits().max(b.signed_bits()) <= 32 => Some(Op::VMadI64I32),
            _ => None,
        }
    }

    pub(super) fn multiply_add_wide(&mut self, op: Op, srcs: [Src; 3]) -> Src {
        let result = self.valu(op, &srcs);
        if self.target.has(Feature::MadIntraFwdBug) {
            self.last().flags |= Inst::EARLY_CLOBBER;
        }
        result
    }

    fn wide_product(&mut self, a: Value, b: Value) -> [Src; 2] {
        let (x, y) = (self.halves(a), self.halves(b));
        let is_scalar = x[0].is_scalar() && y[0].is_scalar();
        if let Some(high) = self.by_24_bits(a, b, [Op::VMulHiU32U24, Op::VMulHiI32I24]).filter(|_| !is_scalar) {
            return [self.multiply(a, b), self.valu(high, &[x[0], y[0]])];
        }
        let widening = self.widening_multiply(a, b);
        let op = widening.unwrap_or(Op::VMadU64U32);
        let [low, mut high] = if !is_scalar && self.target.supports(op) {
            let product = self.multiply_add_wide(op, [x[0], y[0], 0.into()]);
            [product.half(0), product.half(1)]
        } else {
            let (scalar, vector) =
                if op == Op::VMadI64I32 { (Op::SMulHiI32, Op::VMulHiI32) } else { (Op::SMulHiU32, Op::VMulHiU32) };
            [self.alu(Op::SMulI32, Op::VMulLoU32, &[x[0], y[0]]), self.alu(scalar, vector, &[x[0], y[0]])]
        };
        if widening.is_some() {
            return [low, high];
        }
        let terms = [(x[0], y[1]), (x[1], y[0])];
        let mut needed = terms.iter().filter(|(p, q)| !p.is(0) && !q.is(0));
        if let (Some(&(p, q)), None) = (needed.next(), needed.next())
            && !(p.is_scalar() && q.is_scalar())
            && self.target.supports(Op::VMadU64U32)
        {
            return [low, self.multiply_add_low([p, q, high])];
        }
        let cross = terms.map(|(p, q)| match p.is(0) || q.is(0) {
            true => 0.into(),
            false => self.alu(Op::SMulI32, Op::VMulLoU32, &[p, q]),
        });
        if cross.iter().all(|term| !term.is_scalar()) && self.target.supports(Op::VAdd3U32) {
            return [low, self.valu(Op::VAdd3U32, &[high, cross[0], cross[1]])];
        }
        for term in cross {
            high = self.add(high, term);
        }
        [low, high]
    }

    fn wide_shift(&mut self, value: Value, fits_low_half: bool) -> [Src; 2] {
        let inst = self.func.values[value];
        let (op, [low, high]) = (inst.op, self.halves(inst.arg(0)));
        if let Some((_, amount)) = self.constant_shift(value, op) {
            match (op, amount) {
                (Opcode::Shl, 32..) => return [0.into(), self.shift(op, low, (amount - 32).into())],
                (Opcode::Shl, _) if fits_low_half => return [self.shift(op, low, amount.into()), 0.into()],
                (Opcode::LShr, 32..) => return [self.shift(op, high, (amount - 32).into()), 0.into()],
                (Opcode::AShr, 32..) => return [amount - 32, 31].map(|amount| self.shift(op, high, amount.into())),
                (Opcode::LShr | Opcode::AShr, _) if high.is(0) => {
                    return [self.shift(Opcode::LShr, low, amount.into()), high];
                }
                // Two full-rate instructions, of which one is often unused.
                (Opcode::LShr | Opcode::AShr, _) if !low.is_scalar() => {
                    return [self.funnel_right(high, low, amount.into()), self.shift(op, high, amount.into())];
                }
                (Opcode::Shl, 1..) if self.known(inst.arg(0)).signed_bits() <= 32 && !high.is(0) || high.is(0) => {
                    let right = if high.is(0) { Opcode::LShr } else { Opcode::AShr };
                    return [self.shift(op, low, amount.into()), self.shift(right, low, (32 - amount).into())];
                }
                _ => {}
            }
        }
        let [scalar, reversed, plain] = match op {
            Opcode::Shl => [Op::SLshlB64, Op::VLshlrevB64, Op::VLshlB64],
            Opcode::LShr => [Op::SLshrB64, Op::VLshrrevB64, Op::VLshrB64],
            _ => [Op::SAshrI64, Op::VAshrrevI64, Op::VAshrI64],
        };
        let (a, amount) = (self.whole(inst.arg(0)), self.shift_amount(inst.arg(1), 64));
        let result = match () {
            _ if a.is_scalar() && amount.is_scalar() => self.salu(scalar, &[a, amount]),
            _ if self.target.supports(reversed) => self.valu(reversed, &[amount, a]),
            _ => self.valu(plain, &[a, amount]),
        };
        [result.half(0), result.half(1)]
    }
}
