//! A stress switch: hides what is uniform, so that vector instructions and lane masks do the scalar unit's work.

use wavecc_ir::{Flags, Function, Opcode, Terminator, Value};

/// Copies arguments, the launch's inputs, conditions and what edges pass into the lanes, at each place of use.
pub fn make_all_divergent(func: &mut Function) {
    for block in func.blocks.keys() {
        let mut insts = Vec::new();
        let copy = |func: &mut Function, insts: &mut Vec<Value>, value: Value| {
            if matches!(func.op(value), Opcode::Const(_) | Opcode::Undef | Opcode::Address(_)) {
                return value;
            }
            let copy = func.create(Opcode::LaneCopy, func.ty(value), Flags::NONE, &[value], func.span_of(value));
            insts.push(copy);
            copy
        };
        for user in std::mem::take(&mut func.blocks[block].insts) {
            for slot in 0..func.args(user).len() {
                let operand = func.args(user)[slot];
                let is_input = matches!(func.op(operand), Opcode::Intrinsic(_)) && func.args(operand).is_empty();
                if is_input || func.op(operand) == Opcode::Param {
                    func.args_mut(user)[slot] = copy(func, &mut insts, operand);
                }
            }
            insts.push(user);
        }
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        if !matches!(terminator, Terminator::Return(_)) {
            terminator.for_each_use_mut(|value| *value = copy(func, &mut insts, *value));
        }
        (func.blocks[block].insts, func.blocks[block].terminator) = (insts, terminator);
    }
}
