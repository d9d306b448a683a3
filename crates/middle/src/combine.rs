//! Has one lane do an atomic for the whole wave, where all lanes have the same address.
//!
//! An operand that is the same in every lane is combined by counting lanes. One that differs takes a loop over them,
//! which pays only where the atomic is itself a loop that each lane would otherwise have to win in turn.

use crate::growth::{Bounded, SizeLimit};
use crate::raw::Raw;
use crate::rewrite::{build, is_repeatable};
use crate::{Capabilities, space_of};
use wavecc_ir::Intrinsic::{
    Ballot, MbcntHi, MbcntLo, ReadFirstLane, ReadLane, WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ,
};
use wavecc_ir::{Access, AddressSpace, AtomicOp, Function, IntCC::*, Opcode, Opcode::*, Type, Value};

/// How many operations deep a value is searched for anything that depends on the lane.
const DEPTH: u32 = 5;

/// Uniformity is not known yet, so this sees only what comes straight from the launch.
fn is_uniform(func: &Function, value: Value, depth: u32) -> bool {
    match func.op(value) {
        Const(_) | Address(_) | Intrinsic(WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ) => true,
        Param => func.is_kernel() && func.blocks[Function::ENTRY].params.contains(&value),
        Intrinsic(_) | Undef => false,
        _ => {
            depth > 0
                && is_repeatable(func, value)
                && func.args(value).iter().all(|&arg| is_uniform(func, arg, depth - 1))
        }
    }
}

/// The operation that joins the lanes' operands, and the one that applies the result to memory.
fn operations(op: AtomicOp) -> Option<[Opcode; 2]> {
    Some(match op {
        AtomicOp::Add => [Add; 2],
        AtomicOp::Sub => [Add, Sub],
        AtomicOp::And => [And; 2],
        AtomicOp::Or => [Or; 2],
        AtomicOp::SMax => [SMax; 2],
        AtomicOp::SMin => [SMin; 2],
        AtomicOp::UMax => [UMax; 2],
        AtomicOp::UMin => [UMin; 2],
        AtomicOp::FAdd => [FAdd; 2],
        AtomicOp::FSub => [FAdd, FSub],
        AtomicOp::FMax => [FMax; 2],
        AtomicOp::FMin => [FMin; 2],
        _ => return None,
    })
}

fn pays(func: &Function, capabilities: &Capabilities, value: Value) -> Option<[Opcode; 2]> {
    let inst = &func.values[value];
    let Atomic(op, access) = inst.op else { return None };
    let space = space_of(func, inst.arg(0));
    let is_cheaper = match inst.ty {
        Type::I32 | Type::I64 => is_uniform(func, inst.arg(1), DEPTH),
        Type::F32 | Type::F64 => !capabilities.allows_atomic(op, inst.ty, space, access),
        _ => false,
    };
    let is_shared = matches!(space, AddressSpace::GLOBAL | AddressSpace::LOCAL) && !access.has(Access::VOLATILE);
    operations(op).filter(|_| is_cheaper && is_shared && is_uniform(func, inst.arg(0), DEPTH))
}

pub(crate) fn run(func: &mut Function, capabilities: &Capabilities, limit: SizeLimit) -> Bounded {
    let is_wanted = |func: &Function, value| pays(func, capabilities, value).is_some();
    Raw::replace_all(func, limit, is_wanted, |raw, value| {
        let operations = pays(raw.func, capabilities, value).expect("it was wanted");
        raw.combine(value, operations, Type::int(capabilities.wave_size));
    })
}

impl Raw<'_> {
    /// Each lane gets what it would have got if the lanes had taken turns from the lowest up.
    fn combine(&mut self, atomic: Value, [join, apply]: [Opcode; 2], mask: Type) {
        self.span = self.func.span_of(atomic);
        let inst = self.func.values[atomic];
        let (ty, operand) = (inst.ty, inst.arg(1));
        let lanes = build!(self, ([Ballot mask] {self.func.constant(Type::I1, 1)}));
        let mut rank = build!(self, (MbcntLo {self.resize(lanes, Type::I32)} 0));
        if mask == Type::I64 {
            rank = build!(self, (MbcntHi ([Trunc {Type::I32}] (LShr lanes 32)) rank));
        }
        let [total, before] = match join {
            Add => {
                let count = build!(self, (Ctpop lanes));
                [count, rank].map(|times| build!(self, (Mul {self.resize(times, ty)} operand)))
            }
            _ if ty.is_float() => self.scan(join, operand, lanes, rank),
            _ => [operand; 2],
        };
        let (is_first, nothing) = (build!(self, (Eq rank 0)), self.func.undef(ty));
        let [old] = self.when(is_first, [nothing], |raw| [raw.inst(inst.op, ty, &[inst.arg(0), total])]);
        let old = build!(self, (ReadFirstLane old));
        let later = build!(self, (apply old before));
        let result = if join == Add { later } else { build!(self, (Select is_first old later)) };
        self.define(atomic, result);
    }

    /// A float joined over all the lanes, and over those before each lane.
    fn scan(&mut self, join: Opcode, operand: Value, lanes: Value, rank: Value) -> [Value; 2] {
        let ty = self.ty(operand);
        let neutral = self.func.constant(ty, crate::fold::float_bits(ty, if join == FAdd { -0.0 } else { f64::NAN }));
        let zero = self.func.constant(Type::I32, 0);
        let [total, before, ..] = self.repeat([neutral, neutral, lanes, zero], |raw, [total, before, left, turn]| {
            let lowest = raw.func.create(Cttz, raw.ty(left), wavecc_ir::Flags::ZERO_IS_POISON, &[left], raw.span);
            raw.push(lowest);
            let before = build!(raw, (Select (Eq rank turn) total before));
            let total = build!(raw, (join total (ReadLane operand {raw.resize(lowest, Type::I32)})));
            let left = build!(raw, (Xor left (Shl 1 lowest)));
            (build!(raw, (Ne left 0)), [total, before, left, build!(raw, (Add turn 1))])
        });
        [total, before]
    }
}
