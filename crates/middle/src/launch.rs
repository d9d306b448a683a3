//! Finds the functions that never ask about the launch, so that their callers need not keep its ids and pointers.

use crate::expand::is_flat_atomic;
use wavecc_ir::{Effects, FuncId, Function, Intrinsic, Linkage, Module, Opcode, Value};

/// Whether an operation may read an id, a pointer of the launch, or the apertures, which may lie behind one.
fn may_ask(func: &Function, value: Value) -> bool {
    match func.op(value) {
        Opcode::Intrinsic(Intrinsic::IsShared | Intrinsic::IsPrivate) => true,
        Opcode::Intrinsic(intrinsic) => func.args(value).is_empty() || intrinsic.effects() != Effects::Pure,
        Opcode::CallIndirect | Opcode::AddrSpaceCast | Opcode::MemCopy { .. } | Opcode::Assembly { .. } => true,
        // It will be tested for whether it reaches the stack.
        _ => is_flat_atomic(func, value),
    }
}

pub(crate) fn mark_functions(module: &mut Module) {
    // Each callee with a caller.
    let mut calls: Vec<(FuncId, FuncId)> = Vec::new();
    let mut asking = Vec::new();
    for (id, func) in module.functions.iter_mut() {
        // Any other body may be replaced when the program is linked.
        let mut asks = func.linkage != Linkage::Internal || func.is_declaration() || func.is_kernel();
        if !asks {
            for &value in func.blocks.values().flat_map(|block| &block.insts) {
                asks |= may_ask(func, value);
                if let Opcode::Call(callee) = func.op(value) {
                    calls.push((callee, id));
                }
            }
        }
        func.attributes.ignores_launch = !asks;
        asking.extend(asks.then_some(id));
    }
    calls.sort_unstable();
    while let Some(id) = asking.pop() {
        let first = calls.partition_point(|&(callee, _)| callee < id);
        for &(_, caller) in calls[first..].iter().take_while(|&&(callee, _)| callee == id) {
            let ignored = std::mem::take(&mut module.functions[caller].attributes.ignores_launch);
            asking.extend(ignored.then_some(caller));
        }
    }
}
