//! Expands a call of a [`Builtin`] into instructions.

use super::builtin::Builtin;
use super::{Annotations, Argument, Lowering, Operand, SymbolId, Values};
use crate::Result;
use crate::types::Ty;
use wavecc_ir::{
    Access, AtomicOp, BufferOperands, Flags, FloatCC, IntCC, Intrinsic, Opcode, Ordering, Scope, Type, Value,
};

impl Lowering {
    pub(super) fn call_builtin(
        &mut self,
        id: SymbolId,
        builtin: Builtin,
        result: Ty,
        flags: Flags,
        args: &[Argument],
    ) -> Result<Operand> {
        if builtin == Builtin::Dropped {
            return self.build(result, |this, _, ty, _| this.func.undef(ty));
        }
        let builtin = self.settle_mode(builtin)?;
        let mut values = Values::new();
        for arg in args {
            self.value_type(arg.operand.ty)?;
            values.push(arg.operand.value());
        }
        // Since LLVM 22 the alignment of a masked access is an attribute of its pointer.
        let pointer_at = match builtin {
            Builtin::Target(Intrinsic::MaskedLoad | Intrinsic::MaskedGather) => Some(0),
            Builtin::Target(Intrinsic::MaskedStore | Intrinsic::MaskedScatter) => Some(1),
            _ => None,
        };
        if let Some(at) = pointer_at.filter(|_| args.len() == 3) {
            values.insert(at + 1, self.func.constant(Type::I32, args[at].attributes.align.unwrap_or(1).into()));
        }
        let expanded = match (builtin, result) {
            _ if values.len() > 32 => None,
            (Builtin::Target(intrinsic), Ty::Composite(_)) => {
                Some(self.with_results(Opcode::Intrinsic(intrinsic), flags, &values, result)?)
            }
            (_, Ty::VOID) => self.expand_statement(builtin, flags, &values, args).map(|_| Operand::VOID),
            (_, Ty::Value(ty)) => self.expand_value(builtin, ty, flags, &values).map(|value| self.operand(value)),
            _ => self.expand_pair(builtin, result, flags, &values).map(|(a, b)| self.pair(a, b)).transpose()?,
        };
        expanded.filter(|expanded| expanded.ty == result).ok_or_else(|| {
            let types: Vec<_> = args.iter().map(|arg| self.types.name(arg.operand.ty)).collect();
            let (name, result) = (self.symbols.name(id), self.types.name(result));
            self.error(format!("`@{name}` cannot be called as `{result} ({})`", types.join(", ")))
                .help("check the number and types of its operands, and which of them must be constants")
        })
    }

    fn expand_statement(
        &mut self,
        builtin: Builtin,
        flags: Flags,
        values: &[Value],
        args: &[Argument],
    ) -> Option<Value> {
        let access = |this: &Self, pointer: usize, volatile: Value| {
            let hints = if this.func.as_const(volatile)? != 0 { Access::VOLATILE } else { 0 };
            Some(Access { hints, ..Access::aligned(args[pointer].attributes.align.unwrap_or(1)) })
        };
        let (op, operands) = match (builtin, values) {
            (Builtin::Target(Intrinsic::Trap), [_]) => (Opcode::Intrinsic(Intrinsic::Trap), &[][..]),
            (Builtin::Target(intrinsic), &[data, .., policy]) if has_three_halves(intrinsic, self.func.ty(data)) => {
                let (mut lanes, mut operands) = (self.lanes_of(data), Values::from_slice(values));
                lanes.push(lanes[0]);
                operands[0] = self.plain(Opcode::BuildVector, self.func.ty(data).element().vector(4), &lanes);
                operands[values.len() - 1] =
                    self.func.constant(Type::I32, self.func.as_const(policy)? | BufferOperands::IS_PADDED);
                return Some(self.plain(Opcode::Intrinsic(intrinsic), Type::VOID, &operands));
            }
            (Builtin::Target(intrinsic), _) => (Opcode::Intrinsic(intrinsic), values),
            (Builtin::MemCopy { may_overlap }, &[destination, source, bytes, volatile]) => {
                let (to, from) = (access(self, 0, volatile)?, access(self, 1, volatile)?);
                let operands = [destination, self.widen_short_pointer(source), bytes];
                return Some(self.plain(Opcode::MemCopy { to, from, may_overlap }, Type::VOID, &operands));
            }
            (Builtin::StartArguments, &[list] | &[list, _]) => {
                return self.start_argument_list(list, values.get(1).copied());
            }
            (Builtin::StackRestore, &[top]) => return self.restore_stack(top),
            (Builtin::SetFloatMode, &[state]) => return self.set_float_mode(state),
            (Builtin::MemSet, &[_, _, _, volatile]) => (Opcode::MemSet(access(self, 0, volatile)?), &values[..3]),
            _ => return None,
        };
        Some(self.emit(op, Type::VOID, flags, operands))
    }

    fn expand_value(&mut self, builtin: Builtin, ty: Type, flags: Flags, values: &[Value]) -> Option<Value> {
        Some(match (builtin, values) {
            (Builtin::Op(op @ (Opcode::Ctlz | Opcode::Cttz)), &[value, zero_is_poison]) => {
                let flags = if self.func.as_const(zero_is_poison)? != 0 { Flags::ZERO_IS_POISON } else { Flags::NONE };
                self.emit(op, ty, flags, &[value])
            }
            (Builtin::Op(Opcode::Abs), &[value, _]) => self.plain(Opcode::Abs, ty, &[value]),
            (Builtin::Op(op @ Opcode::FCmp(_)), &[a, b]) => self.compare(op, flags, a, b),
            (Builtin::Op(op), _) => self.emit(op, ty, flags, values),
            // Every format gives four components.
            (Builtin::Target(intrinsic), _) if has_three_halves(intrinsic, ty) => {
                let all = self.emit(Opcode::Intrinsic(intrinsic), ty.element().vector(4), flags, values);
                let lanes = self.lanes_of(all);
                self.plain(Opcode::BuildVector, ty, &lanes[..3])
            }
            (Builtin::Target(intrinsic), _) => self.emit(Opcode::Intrinsic(intrinsic), ty, flags, values),
            (Builtin::Identity, &[value, ..]) => value,
            (Builtin::Constant(value), _) if ty.is_int() => self.integer(ty, value),
            (Builtin::ObjectSize, &[_, least, ..]) if ty.is_int() => {
                self.integer(ty, (self.func.as_const(least)? & 1) as i64 - 1)
            }
            (Builtin::IsFpClass, &[value, mask]) => {
                let mask = self.func.as_const(mask).filter(|&mask| mask < 1 << 10)?;
                self.plain(Opcode::IsFpClass(mask as u16), ty, &[value])
            }
            (Builtin::ShiftSaturating { signed }, &[value, amount]) if ty.is_int() => {
                self.shift_saturating(signed, value, amount)
            }
            (Builtin::ThreeWayCompare { signed }, &[a, b]) if ty.is_int() && ty.element_bits() > 1 => {
                let greater = if signed { IntCC::Sgt } else { IntCC::Ugt };
                let outcomes = [greater, greater.swapped()].map(|condition| {
                    let holds = self.compare(Opcode::ICmp(condition), Flags::NONE, a, b);
                    self.plain(Opcode::ZExt, ty, &[holds])
                });
                self.like(Opcode::Sub, &outcomes)
            }
            (Builtin::RoundToInt(rounding), &[value]) => {
                let rounded = self.like(rounding, &[value]);
                self.plain(Opcode::FpToSi, ty, &[rounded])
            }
            (Builtin::PtrMask, &[pointer, mask]) if ty.is_ptr() && self.func.ty(pointer) == ty => {
                // Subtracting the cleared bits keeps the result derived from the pointer.
                let bits = self.bitcast(pointer, ty.with_element(Type::int(ty.element_bits())));
                let bits = self.resize(bits, self.func.ty(mask), Opcode::ZExt);
                let kept = self.like(Opcode::And, &[bits, mask]);
                let offset = self.like(Opcode::Sub, &[kept, bits]);
                self.like(Opcode::PtrAdd, &[pointer, offset])
            }
            (Builtin::HalfBitsToFloat, &[bits]) => {
                let half = self.bitcast(bits, Type::F16);
                self.plain(Opcode::FpExt, ty, &[half])
            }
            (Builtin::FloatToHalfBits, &[value]) => {
                let half = self.plain(Opcode::FpTrunc, Type::F16, &[value]);
                self.bitcast(half, Type::I16)
            }
            _ => {
                return self
                    .expand_atomic(builtin, ty, values)
                    .or_else(|| self.expand_for_target(builtin, ty, values))
                    .or_else(|| self.expand_vector(builtin, ty, flags, values));
            }
        })
    }

    fn expand_for_target(&mut self, builtin: Builtin, ty: Type, values: &[Value]) -> Option<Value> {
        Some(match (builtin, values) {
            (Builtin::WaveCompare, &[a, b, predicate]) => {
                let suits = |op: &Opcode| matches!(op, Opcode::FCmp(_)) == self.func.ty(a).is_float();
                // LLVM gives poison for a predicate of the wrong kind.
                let Some(op) = crate::names::predicate(self.func.as_const(predicate)?).filter(suits) else {
                    return Some(self.func.undef(ty));
                };
                let holds = self.compare(op, Flags::NONE, a, b);
                self.plain(Opcode::Intrinsic(Intrinsic::Ballot), ty, &[holds])
            }
            (Builtin::ReadRegister, []) => self.read_exec(ty)?,
            (Builtin::StackSave, []) => self.save_stack(),
            (Builtin::GetFloatMode, []) => self.get_float_mode(ty)?,
            (Builtin::Null, _) if ty.is_ptr() && !ty.is_vector() => self.func.constant(ty, 0),
            (Builtin::ClampedRsq, &[value]) if matches!(ty, Type::F32 | Type::F64) => {
                let largest = if ty == Type::F32 { f32::MAX.to_bits().into() } else { f64::MAX.to_bits() };
                let [most, least] = [0, 1].map(|sign| self.func.constant(ty, largest | sign << (ty.bits() - 1)));
                let root = self.like(Opcode::Intrinsic(Intrinsic::Rsq), &[value]);
                let capped = self.like(Opcode::FMin, &[root, most]);
                self.like(Opcode::FMax, &[capped, least])
            }
            (Builtin::FastDivide, &[dividend, divisor]) if ty == Type::F32 => {
                // The reciprocal of a huge divisor would be flushed to zero.
                let [huge, small, one] =
                    [96, -32, 0].map(|power| self.func.constant(ty, 2f32.powi(power).to_bits().into()));
                let size = self.like(Opcode::FAbs, &[divisor]);
                let is_huge = self.compare(Opcode::FCmp(FloatCC::Ogt), Flags::NONE, size, huge);
                let scale = self.plain(Opcode::Select, ty, &[is_huge, small, one]);
                let scaled = self.like(Opcode::FMul, &[divisor, scale]);
                let reciprocal = self.like(Opcode::Intrinsic(Intrinsic::Rcp), &[scaled]);
                let quotient = self.like(Opcode::FMul, &[dividend, reciprocal]);
                self.like(Opcode::FMul, &[scale, quotient])
            }
            _ => return None,
        })
    }

    fn expand_atomic(&mut self, builtin: Builtin, ty: Type, values: &[Value]) -> Option<Value> {
        let relaxed = Access { ordering: Ordering::Monotonic, scope: Scope::Agent, ..Access::aligned(ty.align()) };
        let notes = Annotations::default();
        Some(match (builtin, values) {
            (Builtin::OpenClAtomic(op), &[pointer, value]) => self.atomic(op, pointer, value, relaxed, notes),
            (Builtin::OpenClStep(op), &[pointer]) => {
                let one = self.integer(ty, 1);
                self.atomic(op, pointer, one, relaxed, notes)
            }
            (Builtin::OpenClCompareSwap, [_, _, _]) => self.plain(Opcode::CompareSwap(relaxed), ty, values),
            (Builtin::LegacyAtomic(op), &[pointer, value, ref options @ ..]) => {
                // The options are the ordering, a scope that LLVM ignores too, and whether the access is volatile.
                let option = |index: usize| options.get(index).and_then(|&option| self.func.as_const(option));
                let ordering = option(0).and_then(legacy_ordering).unwrap_or(Ordering::SeqCst);
                let denormals = if op == AtomicOp::FAdd && ty == Type::F32 { Access::IGNORE_DENORMALS } else { 0 };
                let volatile = if option(2) == Some(1) { Access::VOLATILE } else { 0 };
                let hints = Access::COARSE_GRAINED | denormals | volatile;
                self.atomic(op, pointer, value, Access { ordering, hints, ..relaxed }, notes)
            }
            _ => return None,
        })
    }

    fn lanes_of(&mut self, vector: Value) -> Values {
        (0..self.func.ty(vector).lanes()).map(|lane| self.lane(vector, lane)).collect()
    }

    fn expand_vector(&mut self, builtin: Builtin, ty: Type, flags: Flags, values: &[Value]) -> Option<Value> {
        let lanes: Values = match (builtin, values) {
            (Builtin::Reduce(op @ (Opcode::FAdd | Opcode::FMul)), &[start, vector]) => {
                let lanes = self.lanes_of(vector);
                return Some(lanes.into_iter().fold(start, |total, lane| self.emit(op, ty, flags, &[total, lane])));
            }
            (Builtin::Reduce(op), &[vector]) if !matches!(op, Opcode::FAdd | Opcode::FMul) => {
                let lanes = self.lanes_of(vector);
                return lanes.into_iter().reduce(|total, lane| self.emit(op, ty, flags, &[total, lane]));
            }
            (Builtin::StepVector, []) if ty.is_int() => {
                (0..ty.lanes()).map(|n| self.integer(ty.element(), n.into())).collect()
            }
            (Builtin::VectorReverse, &[vector]) => self.lanes_of(vector).into_iter().rev().collect(),
            (Builtin::VectorExtract, &[vector, start]) => {
                let start = self.func.as_const(start)? as usize;
                self.lanes_of(vector).get(start..)?.get(..ty.lanes() as usize)?.into()
            }
            (Builtin::VectorInsert, &[vector, part, start]) => {
                let (mut lanes, part) = (self.lanes_of(vector), self.lanes_of(part));
                lanes.get_mut(self.func.as_const(start)? as usize..)?.get_mut(..part.len())?.copy_from_slice(&part);
                lanes
            }
            _ => return None,
        };
        (lanes.len() == ty.lanes() as usize).then(|| self.plain(Opcode::BuildVector, ty, &lanes))
    }

    fn expand_pair(&mut self, builtin: Builtin, result: Ty, flags: Flags, values: &[Value]) -> Option<(Value, Value)> {
        let ty = self.func.ty(*values.first()?);
        Some(match (builtin, values) {
            (Builtin::WithOverflow { op, signed }, &[a, b]) if ty.is_int() => self.with_overflow(op, signed, a, b),
            (Builtin::Both(first, second), [_]) => {
                (self.emit(first, ty, flags, values), self.emit(second, ty, flags, values))
            }
            (Builtin::Modf, &[value]) if ty.is_float() => {
                let whole = self.like(Opcode::FTrunc, &[value]);
                let (difference, zero) = (self.like(Opcode::FSub, &[value, whole]), self.integer(ty, 0));
                // This also keeps an infinity from giving NaN.
                let is_whole = self.compare(Opcode::FCmp(FloatCC::Oeq), Flags::NONE, value, whole);
                let fraction = self.plain(Opcode::Select, ty, &[is_whole, zero, difference]);
                (self.like(Opcode::CopySign, &[fraction, value]), whole)
            }
            (Builtin::Frexp, &[value]) if ty.is_float() => {
                let Ty::Value(exponent_type) = self.types.member(result, 1)?.ty else { return None };
                if !exponent_type.is_int() || exponent_type.with_element(ty) != ty {
                    return None;
                }
                let lanes = self.lanes_of(value);
                let (fractions, exponents): (Values, Values) =
                    lanes.into_iter().map(|lane| self.frexp(lane, exponent_type.element())).unzip();
                let mut join = |ty: Type, lanes: Values| {
                    if ty.is_vector() { self.plain(Opcode::BuildVector, ty, &lanes) } else { lanes[0] }
                };
                (join(ty, fractions), join(exponent_type, exponents))
            }
            _ => return None,
        })
    }

    /// The 16-bit formats go through f32, which every processor has and which holds them exactly.
    fn frexp(&mut self, value: Value, exponent_type: Type) -> (Value, Value) {
        let ty = self.func.ty(value);
        let wide = if ty.bits() < 32 { self.plain(Opcode::FpExt, Type::F32, &[value]) } else { value };
        let fraction = self.like(Opcode::Intrinsic(Intrinsic::FrexpMant), &[wide]);
        let exponent = self.plain(Opcode::Intrinsic(Intrinsic::FrexpExp), Type::I32, &[wide]);
        let fraction = if ty.bits() < 32 { self.plain(Opcode::FpTrunc, ty, &[fraction]) } else { fraction };
        (fraction, self.resize(exponent, exponent_type, Opcode::SExt))
    }

    fn with_overflow(&mut self, op: Opcode, signed: bool, a: Value, b: Value) -> (Value, Value) {
        let ty = self.func.ty(a);
        let result = self.like(op, &[a, b]);
        let (condition, left, right) = match (op, signed) {
            (Opcode::Add, false) => (IntCC::Ult, result, a),
            (Opcode::Sub, false) => (IntCC::Ult, a, b),
            (Opcode::Mul, false) => (IntCC::Ne, self.like(Opcode::UMulHigh, &[a, b]), self.integer(ty, 0)),
            (Opcode::Mul, true) => (IntCC::Ne, self.like(Opcode::SMulHigh, &[a, b]), self.sign_mask(result)),
            _ => {
                // The result lies below `a` exactly when a negative is added or a positive subtracted.
                let fell = self.compare(Opcode::ICmp(IntCC::Slt), Flags::NONE, result, a);
                let should_fall = self.compare_with(if op == Opcode::Add { IntCC::Slt } else { IntCC::Sgt }, b, 0);
                return (result, self.like(Opcode::Xor, &[fell, should_fall]));
            }
        };
        (result, self.compare(Opcode::ICmp(condition), Flags::NONE, left, right))
    }

    /// All ones for a negative value, otherwise zero.
    fn sign_mask(&mut self, value: Value) -> Value {
        let ty = self.func.ty(value);
        let top = self.integer(ty, i64::from(ty.element_bits()) - 1);
        self.like(Opcode::AShr, &[value, top])
    }

    fn shift_saturating(&mut self, signed: bool, value: Value, amount: Value) -> Value {
        let ty = self.func.ty(value);
        let shifted = self.like(Opcode::Shl, &[value, amount]);
        let restored = self.like(if signed { Opcode::AShr } else { Opcode::LShr }, &[shifted, amount]);
        let fits = self.compare(Opcode::ICmp(IntCC::Eq), Flags::NONE, restored, value);
        let mut limit = self.integer(ty, -1);
        if signed {
            let (one, sign) = (self.integer(ty, 1), self.sign_mask(value));
            let most = self.like(Opcode::LShr, &[limit, one]);
            limit = self.like(Opcode::Xor, &[most, sign]);
        }
        self.plain(Opcode::Select, ty, &[fits, shifted, limit])
    }
}

/// Whether a formatted access has three components of 16 bits, which fill no whole number of dwords.
fn has_three_halves(intrinsic: Intrinsic, data: Type) -> bool {
    let name = intrinsic.name();
    data.lanes() == 3 && data.element_bits() == 16 && (name.ends_with(".format") || name.contains(".tbuffer."))
}

/// An ordering as LLVM's own enumeration numbers it.
fn legacy_ordering(number: u64) -> Option<Ordering> {
    match number {
        2 => Some(Ordering::Monotonic),
        4 => Some(Ordering::Acquire),
        5 => Some(Ordering::Release),
        6 => Some(Ordering::AcqRel),
        _ => None,
    }
}
