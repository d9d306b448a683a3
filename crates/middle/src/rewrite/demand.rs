//! Finds the i64 instructions of which only one half is used, so that the walk can compute just that half.

use super::{Expr, Rewriter, build};
use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Flags, Function, Opcode::*, Type, Value};

const LOW: u8 = 1;
const HIGH: u8 = 2;

/// One backward sweep. What an edge passes counts as wholly used.
pub(super) fn find_used_halves(func: &Function, cfg: &Cfg, used: &mut Vec<u8>) {
    crate::refill(used, func.values.len(), 0);
    let used = &mut used[..];
    for data in cfg.order().iter().rev().map(|&block| &func.blocks[block]) {
        data.terminator.for_each_use(|value| used[value.index()] = LOW | HIGH);
        for &value in data.insts.iter().rev() {
            let (inst, own) = (&func.values[value], used[value.index()]);
            let constant = || func.as_const(inst.arg(1));
            let halves = match inst.op {
                Trunc if inst.ty.bits() <= 32 => LOW,
                _ if inst.ty != Type::I64 => LOW | HIGH,
                And if constant().is_some_and(|mask| mask >> 32 == 0) => LOW,
                And | Or | Xor | Select if own == LOW => LOW,
                Add | Sub | Mul if own == LOW => LOW,
                // A promise not to wrap is about the whole operand.
                Shl if constant().is_some_and(|by| own == LOW || by >= 32 && inst.flags == Flags::NONE) => LOW,
                LShr | AShr if constant().is_some_and(|by| by >= 32) => HIGH,
                _ => LOW | HIGH,
            };
            crate::for_each_operand(func.args(value), |arg| used[arg.index()] |= halves);
        }
    }
}

impl Rewriter<'_> {
    /// An i64 that agrees with an instruction in the half that is used.
    pub(super) fn compute_used_half(&mut self, value: Value, expr: Expr<'_>) -> Option<Value> {
        let Expr { op, args, .. } = expr;
        let used = *self.buffers.used_halves.get(value.index())?;
        let op = match (op, used) {
            (Add | Sub | Mul | And | Or | Xor | Select, LOW) => op,
            (Shl, LOW) if self.func.as_const(args[1])? < 32 => op,
            (Mul, HIGH) => match self.known(args[0]).either(self.known(args[1])) {
                both if both.unsigned_bits() <= 32 => UMulHigh,
                both if both.signed_bits() <= 32 => SMulHigh,
                _ => return None,
            },
            _ => return None,
        };
        let low = |&arg: &Value| if self.ty(arg) == Type::I64 { self.cast(Trunc, Type::I32, arg) } else { arg };
        let lows: wavecc_ir::ValueList = args.iter().map(low).collect();
        let half = self.emit(op, Type::I32, Flags::NONE, &lows);
        let zero = self.constant(Type::I32, 0);
        Some(if used == LOW { build!(self, ([ZExt {Type::I64}] half)) } else { self.join(zero, half) })
    }
}
