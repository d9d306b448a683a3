//! Integers of more than 64 bits, as i64 parts, lowest first. Their division is a loop: see `expand`.

use super::bits::Values;
use super::is_wide;
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Extension, Flags, IntCC, IntCC::*, Opcode, Opcode::*, Type, Value};

impl Rewriter<'_> {
    pub(super) fn wide(&mut self, ty: Type, parts: &[Value]) -> Value {
        self.emit_exactly(Expr { op: BuildVector, ty, flags: Flags::NONE, args: parts })
    }

    pub(super) fn parts(&mut self, value: Value) -> Values {
        let count = self.ty(value).bits().div_ceil(64);
        match self.func.op(value) {
            _ if count == 1 => Values::from_elem(self.resize(value, Type::I64, Extension::None), 1),
            BuildVector => Values::from_slice(self.func.args(value)),
            Const(bits) => (0..count).map(|n| self.constant(Type::I64, if n == 0 { bits.get() } else { 0 })).collect(),
            _ => Values::from_elem(self.undef(Type::I64), count as usize),
        }
    }

    /// The parts of any integer, with the unused bits of the last defined.
    fn extended_parts(&mut self, value: Value, signed: bool) -> Values {
        let extension = if signed { Extension::Sign } else { Extension::Zero };
        if !is_wide(self.ty(value)) {
            return Values::from_elem(self.resize(value, Type::I64, extension), 1);
        }
        let mut parts = self.parts(value);
        let last = parts.len() - 1;
        let used = self.resize(parts[last], Type::int(self.ty(value).bits() - 64 * last as u32), extension);
        parts[last] = self.resize(used, Type::I64, extension);
        parts
    }

    /// What lies above the last of these parts.
    fn fill(&mut self, parts: &[Value], signed: bool) -> Value {
        if signed { self.sign_mask(parts[parts.len() - 1]) } else { self.constant(Type::I64, 0) }
    }

    pub(super) fn legalize_wide(&mut self, expr: Expr<'_>, from: Type) -> Value {
        let Expr { op, ty, args, .. } = expr;
        let count = ty.bits().div_ceil(64) as usize;
        let mut parts = match op {
            Trunc => self.parts(args[0]),
            ZExt | SExt => {
                let mut parts = self.extended_parts(args[0], op == SExt);
                let fill = self.fill(&parts, op == SExt);
                parts.resize(count, fill);
                parts
            }
            And | Or | Xor | Select => {
                let (a, b) = (self.parts(args[args.len() - 2]), self.parts(args[args.len() - 1]));
                let one = |(a, b)| if op == Select { build!(self, (op {args[0]} a b)) } else { build!(self, (op a b)) };
                a.into_iter().zip(b).map(one).collect()
            }
            Freeze => self.parts(args[0]).into_iter().map(|part| build!(self, (Freeze part))).collect(),
            Add | Sub => {
                let (mut a, b) = (self.parts(args[0]), self.parts(args[1]));
                self.accumulate(op, &mut a, &b);
                a
            }
            Mul => self.multiply_parts(args[0], args[1]),
            Shl | LShr | AShr => self.shift_parts(op, args[0], args[1]),
            ICmp(condition) => return self.compare_parts(condition, args[0], args[1]),
            Ctlz | Cttz | Ctpop => return self.count_in_parts(op, args[0]),
            BitReverse | ByteSwap => {
                let reversed: Values =
                    self.parts(args[0]).into_iter().rev().map(|part| build!(self, (op part))).collect();
                let whole = self.wide(Type::int(64 * count as u32), &reversed);
                let aligned = build!(self, (LShr whole {64 * count as u32 - ty.bits()}));
                self.parts(aligned)
            }
            _ => return self.expand_generic(expr, from),
        };
        parts.truncate(count);
        if count == 1 { self.resize(parts[0], ty, Extension::None) } else { self.wide(ty, &parts) }
    }

    /// Adds or subtracts in place, carrying from part to part.
    fn accumulate(&mut self, op: Opcode, total: &mut [Value], operand: &[Value]) {
        let mut carry = self.constant(Type::I1, 0);
        let wrapped = if op == Add { Ult } else { Ugt };
        for (part, &other) in total.iter_mut().zip(operand) {
            let first = build!(self, (op {*part} other));
            let second = build!(self, (op first ([ZExt {Type::I64}] carry)));
            carry = build!(self, (Or (wrapped first {*part}) (wrapped second first)));
            *part = second;
        }
    }

    fn multiply_parts(&mut self, a: Value, b: Value) -> Values {
        let (a, b) = (self.parts(a), self.parts(b));
        let mut total = Values::from_elem(self.constant(Type::I64, 0), a.len());
        for (row, &factor) in b.iter().enumerate() {
            for (op, start) in [(Mul, row), (UMulHigh, row + 1)] {
                let products: Values =
                    a[..a.len() - start].iter().map(|&part| build!(self, (op part factor))).collect();
                self.accumulate(Add, &mut total[start..], &products);
            }
        }
        total
    }

    /// Moves whole parts by each high bit of the amount, then bits by the low six.
    fn shift_parts(&mut self, op: Opcode, value: Value, amount: Value) -> Values {
        let mut parts = if op == Shl { self.parts(value) } else { self.extended_parts(value, op == AShr) };
        let (amount, fill) = (self.parts(amount)[0], self.fill(&parts, op == AShr));
        // From here on, data moves towards index 0.
        if op == Shl {
            parts.reverse();
        }
        for distance in (0..).map(|bit| 1usize << bit).take(parts.len().next_power_of_two().ilog2() as usize) {
            let moves = build!(self, (Ne (And amount {64 * distance as u64}) 0));
            for index in 0..parts.len() {
                parts[index] =
                    build!(self, (Select moves {*parts.get(index + distance).unwrap_or(&fill)} {parts[index]}));
            }
        }
        let by = build!(self, (And amount 63));
        for index in 0..parts.len() {
            let part = parts[index];
            parts[index] = match parts.get(index + 1) {
                None => build!(self, (op part by)),
                Some(&next) if op == Shl => build!(self, (FShl part next by)),
                Some(&next) => build!(self, (FShr next part by)),
            };
        }
        if op == Shl {
            parts.reverse();
        }
        parts
    }

    fn compare_parts(&mut self, condition: IntCC, a: Value, b: Value) -> Value {
        let (a, b) = (self.extended_parts(a, condition.is_signed()), self.extended_parts(b, condition.is_signed()));
        let unsigned = crate::fold::unsigned(condition);
        let mut result = build!(self, (unsigned {a[0]} {b[0]}));
        for index in 1..a.len() {
            let (x, y) = (a[index], b[index]);
            let here = build!(self, ({if index == a.len() - 1 { condition } else { unsigned }} x y));
            result = match condition {
                Eq => build!(self, (And result here)),
                Ne => build!(self, (Or result here)),
                _ => build!(self, (Select (Eq x y) result here)),
            };
        }
        result
    }

    fn count_in_parts(&mut self, op: Opcode, value: Value) -> Value {
        let (ty, mut parts) = (self.ty(value), self.extended_parts(value, false));
        let spare = 64 * parts.len() as u32 - ty.bits();
        if op == Cttz {
            parts.reverse();
        }
        let mut total = self.constant(Type::I32, 0);
        for part in parts {
            let count = build!(self, ([Trunc {Type::I32}] (op part)));
            total = match op {
                Ctpop => build!(self, (Add total count)),
                _ => build!(self, (Select (Eq part 0) (Add total 64) count)),
            };
        }
        let total = if op == Ctlz { build!(self, (Sub total spare)) } else { build!(self, (UMin total {ty.bits()})) };
        self.cast(ZExt, ty, total)
    }
}
