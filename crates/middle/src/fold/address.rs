//! Addresses: constants move outwards so that they end in `PtrAdd(base, constant)`, and loads with known results fold.

use crate::known::{low_mask, sign_extend};
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Access, AddressSpace, Extension, Flags, Intrinsic, Opcode::*, Type, Value};

/// How many operations deep an offset is searched for a constant.
const DEPTH: u32 = 6;
/// How many times it is searched, since taking constants out brings deeper ones within reach.
const ROUNDS: u32 = 8;

/// Where the dispatch packet holds the three 16-bit work-group sizes.
const PACKET_GROUP_SIZE: u64 = 4;
/// Where the implicit arguments do, from code object version 5 on.
const IMPLICIT_GROUP_SIZE: u64 = 12;

impl Rewriter<'_> {
    pub(super) fn fold_address(&mut self, ty: Type, pointer: Value, offset: Value) -> Option<Value> {
        let outer = self.with_constant(PtrAdd, pointer);
        if let Some(bytes) = self.func.as_const(offset) {
            return match outer {
                _ if bytes == 0 => Some(pointer),
                Some((base, first)) => Some(build!(self, (PtrAdd base {first.wrapping_add(bytes)}))),
                None => None,
            };
        }
        let ((base, mut bytes), mut rest) = (outer.unwrap_or((pointer, 0)), offset);
        for _ in 0..ROUNDS {
            let Some((inner, constant)) = self.peel(rest, Extension::None, DEPTH) else { break };
            (rest, bytes) = (inner, bytes.wrapping_add(constant));
        }
        let variable = match self.func.as_const(rest) {
            Some(constant) => build!(self, (PtrAdd base constant)),
            None if outer.is_none() && rest == offset => return None,
            None => self.emit_exactly(Expr { op: PtrAdd, ty, flags: Flags::NONE, args: &[base, rest] }),
        };
        Some(build!(self, (PtrAdd variable bytes)))
    }

    /// Splits an integer into `rest + constant`, such that the sum also holds after the given extension.
    fn peel(&mut self, value: Value, extension: Extension, depth: u32) -> Option<(Value, u64)> {
        let inst = self.func.values[value];
        let depth = depth.checked_sub(1)?;
        match inst.op {
            Add | Or | Shl | Mul | Sub if self.cannot_wrap(value, extension) => {}
            SExt | ZExt if extension == Extension::None && self.ty(inst.arg(0)) == Type::I32 => {
                let is_positive = inst.flags.contains(Flags::NNEG) || self.known(inst.arg(0)).is_non_negative();
                let unsigned = (inst.op == ZExt).then(|| self.peel_extended(value, Extension::Zero, depth)).flatten();
                let is_signed = inst.op == SExt || is_positive;
                let signed =
                    unsigned.or_else(|| is_signed.then(|| self.peel_extended(value, Extension::Sign, depth))?);
                return signed.or_else(|| self.peel_low_bits(value, depth));
            }
            _ => return None,
        }
        let (a, b) = (inst.arg(0), inst.arg(1));
        let widen = |bits| if extension == Extension::Zero { bits } else { sign_extend(bits, inst.ty.bits()) as u64 };
        let right = self.func.as_const(b).map(widen);
        if let (Add | Or, Some(constant)) = (inst.op, right) {
            let (rest, inner) = self.peel(a, extension, depth).unwrap_or((a, 0));
            return Some((rest, inner.wrapping_add(constant)));
        }
        let factor = match inst.op {
            Shl => 1u64.checked_shl(u32::try_from(right?).ok()?)?,
            Mul => right?,
            Sub if extension != Extension::None => return None,
            _ => 1,
        };
        let peeled =
            [self.peel(a, extension, depth), (inst.op != Sub).then(|| self.peel(b, extension, depth)).flatten()];
        // Taking away part of a sum cannot make it wrap if both that part and what remains are positive.
        let shrinks = |&(rest, constant): &(Value, u64)| constant as i64 >= 0 && self.known(rest).is_non_negative();
        let usable = peeled.map(|part| part.filter(|part| extension != Extension::Sign || shrinks(part)));
        if usable == [None, None] {
            return None;
        }
        let ((a, first), (b, second)) = (usable[0].unwrap_or((a, 0)), usable[1].unwrap_or((b, 0)));
        let flags = match extension {
            Extension::None => Flags::NONE,
            Extension::Zero => Flags::NUW,
            Extension::Sign => Flags::NSW,
        };
        let rest = self.emit(if inst.op == Or { Add } else { inst.op }, inst.ty, flags, &[a, b]);
        Some((rest, first.wrapping_add(second).wrapping_mul(factor)))
    }

    fn peel_extended(&mut self, extended: Value, extension: Extension, depth: u32) -> Option<(Value, u64)> {
        let (rest, constant) = self.peel(self.func.args(extended)[0], extension, depth)?;
        Some((self.resize(rest, self.ty(extended), extension), constant))
    }

    /// A sum that may wrap still gives up the part of its constant that only fills the zero bits below its other terms.
    fn peel_low_bits(&mut self, extended: Value, depth: u32) -> Option<(Value, u64)> {
        let inst = self.func.values[extended];
        let (sum, (zeros, constant)) = (inst.arg(0), self.terms_of(inst.arg(0), depth));
        let low = constant & low_mask(zeros.min(31));
        // With nothing to give up it is still put in the same form as its neighbours, `rest + constant`.
        let is_in_form = self.with_constant(Add, sum).is_some_and(|(_, outer)| outer == constant & low_mask(32));
        if zeros == 0 || constant == 0 || low == 0 && (is_in_form || zeros < 2) {
            return None;
        }
        let (rest, peeled) = self.peel(sum, Extension::None, depth)?;
        let low = peeled & low_mask(self.known(rest).trailing_zeros().min(31));
        let rest = build!(self, (Add rest {(peeled - low) & low_mask(32)}));
        (rest != sum).then(|| (self.cast(inst.op, inst.ty, rest), low))
    }

    /// For a sum: the low bits that are zero in all its variable terms, and the total of its constant ones.
    fn terms_of(&self, value: Value, depth: u32) -> (u32, u64) {
        let inst = &self.func.values[value];
        match inst.op {
            Const(bits) => (u32::MAX, bits.get()),
            Add | Or if depth > 0 && self.cannot_wrap(value, Extension::None) => {
                let [a, b] = [0, 1].map(|index| self.terms_of(inst.arg(index), depth - 1));
                (a.0.min(b.0), a.1.wrapping_add(b.1))
            }
            _ => (self.known(value).trailing_zeros(), 0),
        }
    }

    /// Whether an operation is the plain sum or product of its extended operands.
    fn cannot_wrap(&self, value: Value, extension: Extension) -> bool {
        let inst = &self.func.values[value];
        let (a, b) = (self.known(inst.arg(0)).possible_ones(), self.known(inst.arg(1)).possible_ones());
        let bound = match inst.op {
            Or => return inst.flags.contains(Flags::DISJOINT) || a & b == 0,
            Add => a.saturating_add(b),
            Mul => a.saturating_mul(b),
            Shl => a.saturating_mul(1 << b.min(63)),
            _ => u64::MAX,
        };
        let largest_signed = low_mask(inst.ty.bits() - 1);
        match extension {
            Extension::None => true,
            Extension::Sign => inst.flags.contains(Flags::NSW) || bound <= largest_signed,
            Extension::Zero => {
                inst.flags.contains(Flags::NUW)
                    || bound <= low_mask(inst.ty.bits())
                    || inst.flags.contains(Flags::NSW) && a | b <= largest_signed
            }
        }
    }

    pub(super) fn fold_space_cast(&mut self, ty: Type, pointer: Value) -> Option<Value> {
        let (inst, to) = (self.func.values[pointer], ty.address_space()?);
        match inst.op {
            _ if inst.ty == ty => Some(pointer),
            Undef => Some(self.undef(ty)),
            AddrSpaceCast if self.ty(inst.arg(0)) == ty && inst.ty.bits() >= ty.bits() => Some(inst.arg(0)),
            Const(bits) if bits.get() == inst.ty.address_space()?.null() => Some(self.constant(ty, to.null())),
            _ => None,
        }
    }

    pub(super) fn fold_space_test(&mut self, test: Intrinsic, pointer: Value) -> Option<Value> {
        let source = self.operand_of(AddrSpaceCast, pointer)?;
        let asked = if test == Intrinsic::IsShared { AddressSpace::LOCAL } else { AddressSpace::PRIVATE };
        // A null pointer into the right space is still not inside it.
        let may_be_null = !matches!(self.func.op(source), Address(_) | Alloca { .. });
        let is_inside = self.ty(source) == Type::ptr(asked);
        (!(is_inside && may_be_null)).then(|| self.constant(Type::I1, is_inside.into()))
    }

    /// Reads the work-group's size from the attribute that fixes it.
    pub(super) fn fold_load(&mut self, access: Access, ty: Type, pointer: Value) -> Option<Value> {
        let sizes = self.func.attributes.required_workgroup_size.filter(|_| access.is_plain())?;
        let (base, offset) = self.with_constant(PtrAdd, pointer)?;
        // Three 16-bit sizes are followed by a reserved field in the packet, and by remainders in the arguments.
        let (start, length) = match self.func.op(base) {
            Intrinsic(Intrinsic::DispatchPtr) => (PACKET_GROUP_SIZE, 8),
            Intrinsic(Intrinsic::ImplicitArgPtr) if self.has_implicit_sizes => {
                (IMPLICIT_GROUP_SIZE, if self.func.attributes.uniform_workgroup_size { 12 } else { 6 })
            }
            _ => return None,
        };
        let within =
            offset.checked_sub(start).filter(|&within| within < length && within + u64::from(ty.bytes()) <= length)?;
        let bits = sizes.iter().rev().fold(0, |bits, &size| bits << 16 | u64::from(size as u16));
        Some(self.constant(ty, bits.unbounded_shr(8 * within as u32)))
    }
}
