//! Replaces a load of a scalar constant variable by its value.
//!
//! ROCm's device libraries choose their code for each processor by such variables, and the code for the other
//! processors cannot be compiled. So this is needed at `-O0` too.

use wavecc_ir::{Flags, Global, Linkage, Module, Opcode, Symbol};

/// The bits of a small variable that neither a linker nor the host can change.
fn fixed_bits(global: &Global) -> Option<u64> {
    let is_fixed = global.is_constant && global.is_defined && global.linkage == Linkage::Internal;
    (is_fixed && global.bytes <= 8 && global.references.is_empty())
        .then(|| global.data.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
}

pub(crate) fn run(module: &mut Module) {
    if !module.globals.values().any(|global| fixed_bits(global).is_some()) {
        return;
    }
    for func in module.functions.values_mut() {
        for value in func.values.keys() {
            let inst = func.values[value];
            if matches!(inst.op, Opcode::Load(access) if access.is_plain())
                && !inst.ty.is_vector()
                && let Opcode::Address(Symbol::Global(id)) = func.op(inst.arg(0))
                && u64::from(inst.ty.bytes()) == module.globals[id].bytes
                && let Some(bits) = fixed_bits(&module.globals[id])
            {
                let constant = func.constant(inst.ty, bits);
                func.redefine(value, Opcode::Bitcast, inst.ty, Flags::NONE, &[constant]);
            }
        }
    }
}
