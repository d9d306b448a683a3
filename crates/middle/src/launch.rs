//! Finds the functions that never ask about the launch, so that their callers need not keep its ids and pointers.

use wavecc_ir::{Effects, FuncId, Intrinsic, Linkage, Module, Opcode};

/// Whether an operation may read an id, a pointer of the launch, or the apertures, which may lie behind one.
fn may_ask(op: Opcode, has_operands: bool) -> bool {
    match op {
        Opcode::Intrinsic(Intrinsic::IsShared | Intrinsic::IsPrivate) => true,
        Opcode::Intrinsic(intrinsic) => !has_operands || intrinsic.effects() != Effects::Pure,
        Opcode::CallIndirect | Opcode::AddrSpaceCast | Opcode::MemCopy { .. } | Opcode::Assembly { .. } => true,
        _ => false,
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
                asks |= may_ask(func.op(value), !func.args(value).is_empty());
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
