//! Describes a kernel's argument segment for the runtime, as llc does.

use wavecc_gcn::KernelInputs;

use crate::Target;
use crate::code_object::ArgumentKind::{self, *};
use crate::code_object::{self, Access, Argument};
use crate::ir::{AddressSpace, Function, Intrinsic, Module, Opcode, Param, Value};
use crate::isa::{Feature, Os};

/// When the metadata lists a hidden argument.
#[derive(Clone, Copy)]
enum Listed {
    Always,
    /// The runtime sets up a service for it, such as a heap, so it is listed only if the code may read it.
    IfRead,
    /// The same, in a module that has `printf` formats.
    IfPrinting,
    WithDynamicLds,
    WithoutApertureRegisters,
    WithQueuePointer,
}

/// The dimension count and the global offsets, which Mesa always passes.
const MESA_HIDDEN_BYTES: u32 = 16;

/// Kind, offset, size.
type Hidden = (ArgumentKind, u32, u32, Listed);

const HIDDEN_V4: &[Hidden] = &[
    (HiddenGlobalOffsetX, 0, 8, Listed::Always),
    (HiddenGlobalOffsetY, 8, 8, Listed::Always),
    (HiddenGlobalOffsetZ, 16, 8, Listed::Always),
    (HiddenHostcallBuffer, 24, 8, Listed::IfRead),
    (HiddenDefaultQueue, 32, 8, Listed::IfRead),
    (HiddenCompletionAction, 40, 8, Listed::IfRead),
    (HiddenMultigridSyncArg, 48, 8, Listed::IfRead),
];

const HIDDEN_V5: &[Hidden] = &[
    (HiddenBlockCountX, 0, 4, Listed::Always),
    (HiddenBlockCountY, 4, 4, Listed::Always),
    (HiddenBlockCountZ, 8, 4, Listed::Always),
    (HiddenGroupSizeX, 12, 2, Listed::Always),
    (HiddenGroupSizeY, 14, 2, Listed::Always),
    (HiddenGroupSizeZ, 16, 2, Listed::Always),
    (HiddenRemainderX, 18, 2, Listed::Always),
    (HiddenRemainderY, 20, 2, Listed::Always),
    (HiddenRemainderZ, 22, 2, Listed::Always),
    (HiddenGlobalOffsetX, 40, 8, Listed::Always),
    (HiddenGlobalOffsetY, 48, 8, Listed::Always),
    (HiddenGlobalOffsetZ, 56, 8, Listed::Always),
    (HiddenGridDims, 64, 2, Listed::Always),
    (HiddenPrintfBuffer, 72, 8, Listed::IfPrinting),
    (HiddenHostcallBuffer, 80, 8, Listed::IfRead),
    (HiddenMultigridSyncArg, 88, 8, Listed::IfRead),
    (HiddenHeapV1, 96, 8, Listed::IfRead),
    (HiddenDefaultQueue, 104, 8, Listed::IfRead),
    (HiddenCompletionAction, 112, 8, Listed::IfRead),
    (HiddenDynamicLdsSize, 120, 4, Listed::WithDynamicLds),
    (HiddenPrivateBase, 192, 4, Listed::WithoutApertureRegisters),
    (HiddenSharedBase, 196, 4, Listed::WithoutApertureRegisters),
    (HiddenQueuePtr, 200, 8, Listed::WithQueuePointer),
];

/// The arguments, hidden ones included, and the size of the segment. `prints` says that the module has `printf` formats.
pub(crate) fn describe(
    kernel: &Function,
    by_callees: &dyn Fn() -> u32,
    inputs: &KernelInputs,
    target: &Target,
    version: u8,
    prints: bool,
) -> (Vec<Argument>, u32) {
    let mut arguments: Vec<_> =
        kernel.params.iter().zip(&inputs.arguments).map(|(param, &place)| explicit(param, place)).collect();
    if target.os() == Os::Mesa3d {
        return (
            arguments,
            inputs.hidden_offset.unwrap_or(inputs.explicit_bytes.next_multiple_of(4)) + MESA_HIDDEN_BYTES,
        );
    }
    let Some(start) = inputs.hidden_offset else { return (arguments, inputs.explicit_bytes.next_multiple_of(4)) };
    let (table, hidden_bytes) = if version < 5 { (HIDDEN_V4, 56) } else { (HIDDEN_V5, 256) };
    let read = hidden_slots_read(kernel, by_callees);
    arguments.reserve(table.len());
    for &(kind, offset, size, listed) in table {
        // Version 4 has one slot for both.
        let kind = if version < 5 && prints && kind == HiddenHostcallBuffer { HiddenPrintfBuffer } else { kind };
        let is_read = read >> (offset / 8) & 1 != 0;
        let is_listed = match listed {
            Listed::Always => true,
            Listed::IfRead => is_read,
            Listed::IfPrinting => is_read && prints,
            Listed::WithDynamicLds => inputs.uses_dynamic_lds,
            Listed::WithoutApertureRegisters => !target.has(Feature::ApertureRegs),
            Listed::WithQueuePointer => inputs.queue_ptr,
        };
        // Version 4 allows no gaps.
        if is_listed || version < 5 {
            arguments.push(Argument::new(if is_listed { kind } else { HiddenNone }, start + offset, size));
        }
    }
    (arguments, start + hidden_bytes)
}

fn explicit(param: &Param, (offset, size): (u32, u32)) -> Argument {
    let mut argument = Argument { name: param.name.clone(), ..Argument::new(ByValue, offset, size) };
    let Some(space) = param.ty.address_space().filter(|_| param.by_reference.is_none() && !param.ty.is_vector()) else {
        return argument;
    };
    argument.kind = if space == AddressSpace::LOCAL { DynamicSharedPointer } else { GlobalBuffer };
    argument.pointee_align = (space == AddressSpace::LOCAL).then(|| param.align.unwrap_or(1));
    argument.address_space = match space {
        AddressSpace::FLAT => Some(code_object::AddressSpace::Generic),
        AddressSpace::GLOBAL => Some(code_object::AddressSpace::Global),
        AddressSpace::REGION => Some(code_object::AddressSpace::Region),
        AddressSpace::LOCAL => Some(code_object::AddressSpace::Local),
        AddressSpace::CONSTANT => Some(code_object::AddressSpace::Constant),
        AddressSpace::PRIVATE => Some(code_object::AddressSpace::Private),
        _ => None,
    };
    // Without `noalias` the memory may be reached through another argument.
    argument.actual_access = match (param.no_alias, param.read_only, param.write_only) {
        (true, true, _) => Some(Access::ReadOnly),
        (true, _, true) => Some(Access::WriteOnly),
        _ => None,
    };
    argument
}

const ALL: u32 = u32::MAX;

/// Those of every function that a kernel may call. One from elsewhere may read all.
pub(crate) fn slots_read_by_callees(module: &Module) -> u32 {
    let is_unknown = |op| match op {
        Opcode::Call(callee) => module.functions[callee].is_declaration(),
        op => op == Opcode::CallIndirect,
    };
    let slots = |func: &Function| match func.blocks.values().flat_map(|it| &it.insts).any(|&it| is_unknown(func.op(it)))
    {
        true => ALL,
        false if func.is_kernel() => 0,
        false => hidden_slots_read(func, &|| 0),
    };
    module.functions.values().fold(0, |all, func| all | slots(func))
}

/// A bit for each 8 bytes of the hidden arguments that a function may read.
fn hidden_slots_read(kernel: &Function, by_callees: &dyn Fn() -> u32) -> u32 {
    let (mut slots, mut makes_calls) = (0, false);
    for block in kernel.blocks.values() {
        for &inst in &block.insts {
            let (op, operands) = (kernel.op(inst), kernel.args(inst));
            match (op, operands.iter().find_map(|&operand| hidden_offset(kernel, operand))) {
                (Opcode::Call(_) | Opcode::CallIndirect, None) => makes_calls = true,
                (_, None) => {}
                (Opcode::PtrAdd, Some(_)) if hidden_offset(kernel, inst).is_some() => {}
                (Opcode::Load(_), Some(offset)) => {
                    let last = offset + u64::from(kernel.ty(inst).bytes()) - 1;
                    (offset / 8..=(last / 8).min(31)).for_each(|slot| slots |= 1 << slot);
                }
                _ => return ALL,
            }
        }
        block.terminator.for_each_use(|value| slots |= hidden_offset(kernel, value).map_or(0, |_| ALL));
    }
    if makes_calls { slots | by_callees() } else { slots }
}

/// How far a pointer lies into the hidden arguments, if it is their address plus at most one small constant.
fn hidden_offset(kernel: &Function, pointer: Value) -> Option<u64> {
    let is_start = |value| kernel.op(value) == Opcode::Intrinsic(Intrinsic::ImplicitArgPtr);
    if kernel.ty(pointer) != crate::Type::CONSTANT_PTR {
        return None;
    }
    match (kernel.op(pointer), kernel.args(pointer)) {
        (Opcode::PtrAdd, &[base, offset]) if is_start(base) => kernel.as_const(offset).filter(|&offset| offset < 256),
        _ => is_start(pointer).then_some(0),
    }
}
