//! The instructions that read and write memory.

use super::frame::{Frame, Words, unmodelled};
use super::integer::{self, Number};
use super::memory::{Memory, Pointer};
use super::plan::{lane_words, pack, unpack};
use super::{float, mask};
use crate::finding::Fault;
use num_bigint::BigInt;
use wavecc_ir::{Access, AtomicOp, Opcode, Type, Value};

/// The value that an atomic leaves in one lane of memory.
fn atomic_result(op: AtomicOp, ty: Type, old: &[u64], operand: &[u64], result: &mut [u64]) -> Result<(), Fault> {
    let (a, b) = (BigInt::read(old), BigInt::read(operand));
    let integer = |op| integer::evaluate(op, ty, ty, [a.clone(), b.clone(), BigInt::ZERO])?.ok_or_else(unmodelled);
    let real = |op| float::evaluate(op, ty, ty, [old[0], operand[0], 0], 0).map(BigInt::of).ok_or_else(unmodelled);
    let value = match op {
        AtomicOp::Xchg => b.clone(),
        AtomicOp::Add => &a + &b,
        AtomicOp::Sub => &a - &b,
        AtomicOp::And => &a & &b,
        AtomicOp::Nand => !(&a & &b),
        AtomicOp::Or => &a | &b,
        AtomicOp::Xor => &a ^ &b,
        AtomicOp::SMax => integer(Opcode::SMax)?,
        AtomicOp::SMin => integer(Opcode::SMin)?,
        AtomicOp::UMax => integer(Opcode::UMax)?,
        AtomicOp::UMin => integer(Opcode::UMin)?,
        AtomicOp::USubSat => integer(Opcode::USubSat)?,
        AtomicOp::FAdd => real(Opcode::FAdd)?,
        AtomicOp::FSub => real(Opcode::FSub)?,
        AtomicOp::FMax => real(Opcode::FMax)?,
        AtomicOp::FMin => real(Opcode::FMin)?,
        AtomicOp::FMaximum => real(Opcode::FMaximum)?,
        AtomicOp::FMinimum => real(Opcode::FMinimum)?,
        AtomicOp::UIncWrap => {
            if a >= b {
                BigInt::ZERO
            } else {
                &a + 1
            }
        }
        AtomicOp::UDecWrap => {
            if a == BigInt::ZERO || a > b {
                b.clone()
            } else {
                &a - 1
            }
        }
        AtomicOp::USubCond => {
            if a >= b {
                &a - &b
            } else {
                a.clone()
            }
        }
    };
    value.write(ty.bits(), result);
    Ok(())
}

#[inline]
pub fn access(frame: &mut Frame, inst: Value, memory: &mut Memory, stack: &mut [u8]) -> Result<(), Fault> {
    use Opcode::*;
    let (op, ty, args) = (frame.func.op(inst), frame.func.ty(inst), frame.func.args(inst));
    match op {
        Load(access) => unpack(
            ty,
            memory.access(stack, frame.pointer(args[0], access), ty.bytes().into(), false)?,
            frame.get_mut(inst),
        ),
        Store(access) => {
            let ty = frame.func.ty(args[1]);
            pack(
                ty,
                frame.get(args[1]),
                memory.access(stack, frame.pointer(args[0], access), ty.bytes().into(), true)?,
            );
        }
        Atomic(_, access) | CompareSwap(access) => {
            let bytes = memory.access(stack, frame.pointer(args[0], access), ty.bytes().into(), true)?;
            unpack(ty, bytes, frame.get_mut(inst));
            let mut new = Words::from_slice(frame.get(inst));
            if let Atomic(op, _) = op {
                for (lane, result) in new.chunks_mut(lane_words(ty)).enumerate() {
                    atomic_result(op, ty.element(), frame.lane(inst, lane), frame.lane(args[1], lane), result)?;
                }
            } else if frame.get(inst) == frame.get(args[1]) {
                new.copy_from_slice(frame.get(args[2]));
            }
            pack(ty, &new, bytes);
        }
        _ if frame.scalar(args[2]) == 0 => {}
        MemCopy { to, from, .. } => {
            let copy = memory.access(stack, frame.pointer(args[1], from), frame.scalar(args[2]), false)?.to_vec();
            memory.access(stack, frame.pointer(args[0], to), copy.len() as u64, true)?.copy_from_slice(&copy);
        }
        MemSet(to) => memory
            .access(stack, frame.pointer(args[0], to), frame.scalar(args[2]), true)?
            .fill(frame.scalar(args[1]) as u8),
        _ => return Err(unmodelled()),
    }
    Ok(())
}

/// Two LDS locations at once. The offsets are the last two operands.
pub fn access_pair(frame: &mut Frame, inst: Value, memory: &mut Memory) -> Result<(), Fault> {
    let (ty, args) = (frame.func.ty(inst), frame.func.args(inst));
    let base = frame.pointer(args[0], Access::aligned(4));
    let places = [2, 1].map(|back| Pointer {
        address: base.address.wrapping_add(frame.scalar(args[args.len() - back])) & mask(32),
        ..base
    });
    if let &[_, first, second, _, _] = args {
        for (value, place) in [first, second].into_iter().zip(places) {
            let ty = frame.func.ty(value);
            pack(ty, frame.get(value), memory.access(&mut [], place, ty.bytes().into(), true)?);
        }
        return Ok(());
    }
    let mut bytes = Vec::new();
    for place in places {
        bytes.extend_from_slice(memory.access(&mut [], place, ty.bytes().div_ceil(2).into(), false)?);
    }
    unpack(ty, &bytes, frame.get_mut(inst));
    Ok(())
}
