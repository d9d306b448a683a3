//! Turns the lists of global constructors and destructors into the two kernels that the runtime launches, with one
//! work-item, when it loads and unloads a code object.

use crate::Result;
use wavecc_ir::{CallingConvention, Diagnostic, Flags, Function, Module, Opcode, Symbol, Terminator, Type, Visibility};

/// Each list, and the kernel that it becomes.
const LISTS: [(&str, &str); 2] =
    [("llvm.global_ctors", Function::INIT_KERNEL), ("llvm.global_dtors", Function::FINI_KERNEL)];
/// An entry is a priority, a function and a variable, in 8 bytes each.
const ENTRY_BYTES: u64 = 24;
const FUNCTION_OFFSET: u64 = 8;

pub fn is_list(name: &str) -> bool {
    LISTS.iter().any(|list| list.0 == name)
}

pub fn make_kernels(module: &mut Module) -> Result<()> {
    for (name, kernel_name) in LISTS {
        let Some(list) = module.globals.values_mut().find(|global| global.name == name) else { continue };
        let (data, references, span) =
            (std::mem::take(&mut list.data), std::mem::take(&mut list.references), list.span);
        (list.name, list.is_defined) = (format!("{name}.lowered"), false);
        let is_number = |entry: &[u8]| entry.iter().skip(FUNCTION_OFFSET as usize).take(8).any(|&byte| byte != 0);
        let not_functions = || Diagnostic::error(span, format!("`@{name}` must list functions with no parameters"));
        if data.chunks(ENTRY_BYTES as usize).any(is_number) {
            return Err(not_functions());
        }
        // As in LLVM, a module that has the kernel already keeps its own.
        if references.is_empty() || module.functions.values().any(|func| func.name == kernel_name) {
            continue;
        }
        let mut entries: Vec<_> = references.iter().filter(|it| it.offset % ENTRY_BYTES == FUNCTION_OFFSET).collect();
        entries.sort_by_key(|entry| {
            let start = (entry.offset - FUNCTION_OFFSET) as usize;
            u32::from_le_bytes(std::array::from_fn(|byte| data.get(start + byte).copied().unwrap_or(0)))
        });
        if kernel_name == Function::FINI_KERNEL {
            entries.reverse();
        }
        let mut kernel = Function::new(kernel_name, CallingConvention::Kernel);
        (kernel.span, kernel.visibility, kernel.attributes.flat_workgroup_size) =
            (span, Visibility::Protected, Some((1, 1)));
        let entry_block = kernel.add_block();
        for entry in entries {
            let call = match entry.symbol {
                Symbol::Function(id) if module.functions[id].params.is_empty() && entry.addend == 0 => Opcode::Call(id),
                _ => return Err(not_functions()),
            };
            let call = kernel.create(call, Type::VOID, Flags::NONE, &[], span);
            kernel.blocks[entry_block].insts.push(call);
        }
        kernel.blocks[entry_block].terminator = Terminator::Return(Default::default());
        module.functions.push(kernel);
    }
    Ok(())
}
