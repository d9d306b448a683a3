//! Keeps other modules from calling a function that uses this module's LDS variables.
//!
//! Only the kernels of this module reserve those variables, so such a call would overwrite its kernel's own LDS.
//! With no exported symbol, the linker or the loader refuses it instead.

use crate::ir::{AddressSpace, Linkage, Module, Opcode, Symbol, Visibility};

/// For after inlining. Makes internal each function that names an LDS variable, or may call one that does.
pub(crate) fn hide_users(module: &mut Module) {
    if module.globals.values().all(|global| global.space != AddressSpace::LOCAL) {
        return;
    }
    let (mut users, mut calls) = (Vec::new(), Vec::new());
    for (id, func) in module.functions.iter().filter(|(_, func)| !func.is_kernel() && !func.is_declaration()) {
        for inst in func.values.values() {
            match inst.op {
                Opcode::Address(Symbol::Global(global)) if module.globals[global].space == AddressSpace::LOCAL => {
                    users.push(id)
                }
                Opcode::Call(callee) | Opcode::Address(Symbol::Function(callee)) => calls.push((callee, id)),
                _ => {}
            }
        }
    }
    calls.sort_unstable();
    let mut seen = std::collections::HashSet::new();
    while let Some(id) = users.pop() {
        if seen.insert(id) {
            let func = &mut module.functions[id];
            (func.linkage, func.visibility) = (Linkage::Internal, Visibility::Default);
            let callers = calls[calls.partition_point(|call| call.0 < id)..].iter().take_while(|call| call.0 == id);
            users.extend(callers.map(|call| call.1));
        }
    }
}
