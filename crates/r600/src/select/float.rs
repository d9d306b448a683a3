//! Float arithmetic and conversions. What the hardware lacks goes to `soft_float`.

use wavecc_ir::{Flags, FloatCC, Opcode, Type, Value};
use wavecc_isa::r600::Op::*;

use super::{Result, Selector, low_dwords, one};
use crate::builder::{SIGN, build};
use crate::mir::Operand;
use crate::soft_float::{F16, F32, F64, Format};
use crate::wide::Wide;

pub(super) fn format_of(ty: Type) -> Format {
    match ty {
        Type::F16 => F16,
        Type::F32 => F32,
        _ => F64,
    }
}

fn is_moderate_power_of_two(operand: Operand) -> bool {
    operand.as_const().is_some_and(|bits| bits << 9 == 0 && (32..222).contains(&(bits << 1 >> 24)))
}

impl Selector<'_> {
    pub(super) fn float(&mut self, value: Value) -> Result<Wide> {
        let (inst, mut result) = (self.func.values[value], self.float_operation(value)?);
        let may_be_zero = |arg| self.func.as_const(inst.arg(arg)).is_none_or(|bits| bits << (65 - inst.ty.bits()) == 0);
        if matches!(inst.op, Opcode::FMin | Opcode::FMax) && !inst.flags.contains(Flags::NSZ) && (0..2).all(may_be_zero)
        {
            // The comparisons take -0 for +0, but it is the lesser.
            let ([a, b, _], high) = (self.operands(value)?, result.len() - 1);
            let is_equal = match inst.ty {
                Type::F64 => self.b.soft_compare(F64, FloatCC::Oeq, &a, &b),
                _ => self.compare_floats(FloatCC::Oeq, a[0], b[0]),
            };
            let join = if inst.op == Opcode::FMin { OrInt } else { AndInt };
            let joined = build!(self.b, (join {a[high]} {b[high]}));
            result[high] = self.b.select([is_equal, joined, result[high]]);
        }
        Ok(result)
    }

    fn float_operation(&mut self, value: Value) -> Result<Wide> {
        let (inst, mut operands) = (&self.func.values[value], self.operands(value)?);
        let (from, signed) =
            (self.func.ty(inst.arg(0)), matches!(inst.op, Opcode::SiToFp | Opcode::FpToSi | Opcode::FpToSiSat));
        let (format, [x, y, _]) = (format_of(from), low_dwords(&operands));
        if let Some(result) = self.in_hardware(value, from, low_dwords(&operands)) {
            return Ok(one(result));
        }
        let (builder, [a, b, c]) = (&mut self.b, &mut operands);
        let high = a.len() - 1;
        Ok(match inst.op {
            Opcode::FSub => {
                b[high] = b[high].negated();
                builder.soft_add(format, a, b)
            }
            Opcode::FAdd => builder.soft_add(format, a, b),
            Opcode::FMul => builder.soft_mul(format, a, b),
            Opcode::Fma | Opcode::FMulAdd => builder.soft_fma(format, [a, b, c]),
            Opcode::FDiv => builder.soft_div(format, a, b),
            Opcode::FNeg | Opcode::FAbs | Opcode::CopySign | Opcode::Canonicalize => {
                a[high] = match inst.op {
                    Opcode::FNeg => a[high].negated(),
                    Opcode::FAbs => a[high].magnitude(),
                    Opcode::CopySign => build!(builder, (BfiInt {!SIGN} {a[high]} {b[high]})),
                    _ => a[high],
                };
                a.clone()
            }
            Opcode::FMin | Opcode::FMax => {
                let condition = if inst.op == Opcode::FMin { FloatCC::Olt } else { FloatCC::Ogt };
                let (wins, b_is_nan) = (builder.soft_compare(format, condition, a, b), builder.classify(format, 3, b));
                let takes_a = build!(builder, (OrInt wins b_is_nan));
                builder.select_wide(takes_a, a, b)
            }
            Opcode::Ldexp => builder.soft_ldexp(format, a, y),
            Opcode::FCmp(condition) => one(builder.soft_compare(format, condition, a, b)),
            Opcode::IsFpClass(mask) => one(builder.classify(format, mask.into(), a)),
            Opcode::FpExt | Opcode::FpTrunc => builder.soft_convert(format, format_of(inst.ty), a),
            Opcode::SiToFp | Opcode::UiToFp => {
                let real = builder.integer_as_real(x, signed);
                builder.pack(F64, &real, true)
            }
            Opcode::FpToSi | Opcode::FpToUi | Opcode::FpToSiSat | Opcode::FpToUiSat => {
                one(builder.soft_to_integer(format, a, signed))
            }
            _ => return Err(self.unsupported(value)),
        })
    }

    fn in_hardware(&mut self, value: Value, from: Type, [x, y, z]: [Operand; 3]) -> Option<Operand> {
        let (inst, b) = (&self.func.values[value], &mut self.b);
        Some(match inst.op {
            _ if from == Type::F64 || inst.ty == Type::F64 => return None,
            Opcode::FAdd => build!(b, (Add x y)),
            Opcode::FSub => build!(b, (Add x {y.negated()})),
            Opcode::FMul => build!(b, (MulIeee x y)),
            Opcode::FMulAdd => build!(b, (MuladdIeee x y z)),
            Opcode::Fma if b.chip.supports(Fma) => build!(b, (Fma x y z)),
            // This product needs no rounding. Conversions to wide integers make it.
            Opcode::Fma if self.func.op(inst.arg(0)) == Opcode::UiToFp && is_moderate_power_of_two(y) => {
                build!(b, (MuladdIeee x y z))
            }
            Opcode::FMin => build!(b, (MinDx10 x y)),
            Opcode::FMax => build!(b, (MaxDx10 x y)),
            Opcode::Floor => build!(b, (Floor x)),
            Opcode::Ceil => build!(b, (Ceil x)),
            Opcode::FTrunc => build!(b, (Trunc x)),
            Opcode::RoundEven => build!(b, (Rndne x)),
            Opcode::Canonicalize => build!(b, (MulIeee x 1f32)),
            Opcode::Ldexp => {
                let by = y.as_const().map(|by| by as i32).filter(|by| (-126..=127).contains(by))?;
                build!(b, (MulIeee x {2f32.powi(by)}))
            }
            Opcode::FCmp(condition) => self.compare_floats(condition, x, y),
            Opcode::FpExt if b.chip.supports(Flt16ToFlt32) => build!(b, (Flt16ToFlt32 x)),
            Opcode::FpTrunc if b.chip.supports(Flt32ToFlt16) => build!(b, (Flt32ToFlt16 x)),
            Opcode::SiToFp => build!(b, (IntToFlt x)),
            Opcode::UiToFp => build!(b, (UintToFlt x)),
            Opcode::FpToSi | Opcode::FpToSiSat => build!(b, (FltToInt (Trunc x))),
            Opcode::FpToUi | Opcode::FpToUiSat => build!(b, (FltToUint (Trunc x))),
            _ => return None,
        })
    }

    fn compare_floats(&mut self, condition: FloatCC, x: Operand, y: Operand) -> Operand {
        match condition {
            FloatCC::False => Operand::ZERO,
            FloatCC::Oeq => build!(self.b, (SeteDx10 x y)),
            FloatCC::Ogt => build!(self.b, (SetgtDx10 x y)),
            FloatCC::Oge => build!(self.b, (SetgeDx10 x y)),
            FloatCC::Olt | FloatCC::Ole => self.compare_floats(condition.swapped(), y, x),
            FloatCC::One => build!(self.b, (OrInt (SetgtDx10 x y) (SetgtDx10 y x))),
            FloatCC::Uno => {
                let [x, y] = [x, y].map(|operand| match operand.as_const() {
                    Some(bits) => (-i32::from(f32::from_bits(bits).is_nan())).into(),
                    None => build!(self.b, (SetneDx10 operand operand)),
                });
                build!(self.b, (OrInt x y))
            }
            _ => build!(self.b, (NotInt {self.compare_floats(condition.inverse(), x, y)})),
        }
    }
}
