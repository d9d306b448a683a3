//! `stacksave` and `stackrestore`.
//!
//! The lanes of a wave share one stack pointer, so lowering it for some would free what the others still use.
//! In a function that calls either, each lane therefore keeps the top of its own stack in a variable, and allocates
//! by arithmetic on that. The shared pointer only rises, to the highest top so far, until the function returns.

use super::Lowering;
use wavecc_ir::{Access, Flags, Function, Intrinsic, Opcode, Type, Value};

const POINTER: Type = Type::PRIVATE_PTR;
const POINTER_BYTES: u32 = 4;

impl Lowering {
    pub(super) fn save_stack(&mut self) -> Value {
        let top = self.stack_top();
        self.plain(Opcode::Load(Access::aligned(POINTER_BYTES)), POINTER, &[top])
    }

    pub(super) fn restore_stack(&mut self, saved: Value) -> Option<Value> {
        let top = (self.func.ty(saved) == POINTER).then(|| self.stack_top())?;
        Some(self.plain(Opcode::Store(Access::aligned(POINTER_BYTES)), Type::VOID, &[top, saved]))
    }

    fn stack_top(&mut self) -> Value {
        self.flow.stack_top.unwrap_or_else(|| {
            let op = Opcode::Alloca { bytes: POINTER_BYTES, align_log2: POINTER_BYTES.ilog2() as u8 };
            let slot = self.func.create(op, POINTER, Flags::NONE, &[], self.span);
            self.add_to_entry(slot);
            *self.flow.stack_top.insert(slot)
        })
    }
}

/// Makes each allocation that runs outside the fixed frame take its bytes from the address in the slot `top`.
pub(super) fn allocate_from(func: &mut Function, top: Value) {
    let (access, mut allocates) = (Access::aligned(POINTER_BYTES), false);
    for block in func.blocks.keys() {
        for inst in std::mem::take(&mut func.blocks[block].insts) {
            let (Opcode::Alloca { bytes, align_log2 }, &[count]) = (func.op(inst), func.args(inst)) else {
                func.blocks[block].insts.push(inst);
                continue;
            };
            let span = func.span_of(inst);
            let add = |func: &mut Function, op, ty, args: &[Value]| {
                let value = func.create(op, ty, Flags::NONE, args, span);
                func.blocks[block].insts.push(value);
                value
            };
            let [zero, mask, bytes] = [0, (1 << align_log2) - 1, bytes.into()].map(|it| func.constant(Type::I32, it));
            let start = add(func, Opcode::Load(access), POINTER, &[top]);
            let address = add(func, Opcode::Bitcast, Type::I32, &[start]);
            let negated = add(func, Opcode::Sub, Type::I32, &[zero, address]);
            let padding = add(func, Opcode::And, Type::I32, &[negated, mask]);
            func.redefine(inst, Opcode::PtrAdd, POINTER, Flags::NONE, &[start, padding]);
            func.blocks[block].insts.push(inst);
            let size = add(func, Opcode::Mul, Type::I32, &[count, bytes]);
            let end = add(func, Opcode::PtrAdd, POINTER, &[inst, size]);
            add(func, Opcode::Store(access), Type::VOID, &[top, end]);
            add(func, Opcode::Intrinsic(Intrinsic::StackReach), Type::VOID, &[end]);
            allocates = true;
        }
    }
    if allocates {
        // An allocation of nothing gives the end of the fixed frame.
        let (nothing, span) = (func.constant(Type::I32, 0), func.span);
        let bottom = func.create(Opcode::Alloca { bytes: 1, align_log2: 0 }, POINTER, Flags::NONE, &[nothing], span);
        let store = func.create(Opcode::Store(access), Type::VOID, Flags::NONE, &[top, bottom], span);
        let entry = &mut func.blocks[Function::ENTRY].insts;
        entry.retain(|&inst| inst != top);
        entry.splice(0..0, [top, bottom, store]);
    }
}
