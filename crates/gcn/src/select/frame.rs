//! Addresses that the compiler chooses: LDS variables, stack slots and symbols.

use super::emit::Src;
use super::{Place, Selected, Selector};
use crate::mir::{Arg, File};
use cranelift_entity::EntityRef;
use wavecc_ir::{AddressSpace, Diagnostic, Function, GlobalId, Module, Opcode, Symbol, Value};
use wavecc_isa::{Feature, Op, Operand, Target};

/// The descriptor's limit is higher on some processors, but every one allows this much per lane.
const MAX_STACK_BYTES: u64 = 128 * 1024 - 16;
const STACK_POINTER: Operand = Operand::Sgpr { index: 32, dwords: 1 };
const STACK_ALIGN: u64 = 16;

#[derive(Default)]
pub struct Layout {
    lds: Vec<(GlobalId, u32)>,
    pub lds_bytes: u32,
    pub has_dynamic_lds: bool,
    stack_bytes: u64,
}

impl Layout {
    /// Lays out the LDS variables that a function uses, the most aligned first. Dynamic LDS follows them.
    pub fn new(target: &Target, module: &Module, func: &Function, use_counts: &[u32]) -> Result<Layout, Diagnostic> {
        let mut layout = Layout::default();
        if module.globals.values().all(|global| global.space != AddressSpace::LOCAL) {
            return Ok(layout);
        }
        let used = func.values.iter().filter_map(|(value, inst)| match inst.op {
            Opcode::Address(Symbol::Global(id)) if use_counts[value.index()] > 0 => Some(id),
            _ => None,
        });
        let mut variables: Vec<_> = used.filter(|&id| module.globals[id].space == AddressSpace::LOCAL).collect();
        variables.sort_by_key(|&id| (module.globals[id].bytes == 0, std::cmp::Reverse(module.globals[id].align), id));
        variables.dedup();
        let mut end = 0u64;
        for id in variables {
            let global = &module.globals[id];
            if !func.is_kernel() {
                let message = format!("`@{}` uses the LDS variable `@{}` but is not a kernel", func.name, global.name);
                return Err(Diagnostic::error(func.span, message).help("make it internal, so that it is only inlined"));
            }
            let start = end.next_multiple_of(global.align.max(1).into());
            end = start.saturating_add(global.bytes);
            if end > target.lds_bytes().into() {
                return Err(Diagnostic::error(
                    global.span,
                    format!("`@{}` needs at least {end} bytes of LDS", func.name),
                )
                .note(format!("{target} allows {} bytes per work-group", target.lds_bytes()))
                .help("shrink this array or move it to addrspace(1)"));
            }
            layout.lds.push((id, start as u32));
            layout.has_dynamic_lds |= global.bytes == 0;
        }
        layout.lds_bytes = end as u32;
        Ok(layout)
    }

    pub fn lds_address(&self, symbol: Symbol) -> Option<u32> {
        self.lds.iter().find(|&&(id, _)| Symbol::Global(id) == symbol).map(|&(_, address)| address)
    }
}

impl Selector<'_> {
    pub(super) fn symbol_address(&mut self, symbol: Symbol, dwords: u32) -> Place {
        let symbols = &mut self.program.symbols;
        let index = symbols.iter().position(|&known| known == symbol).unwrap_or(symbols.len());
        if index == symbols.len() {
            symbols.push(symbol);
        }
        let address = self.address_of(index as u32);
        self.values.of_reg(address).slice(0, dwords.min(2))
    }

    pub(super) fn stack_slot(&mut self, value: Value, bytes: u32, align_log2: u8) -> Selected {
        let align = 1u64 << align_log2;
        if !self.func.args(value).is_empty() {
            return Err(self.refuse(value, "an `alloca` whose size is only known at run time"));
        }
        if self.func.ty(value).address_space() != Some(AddressSpace::PRIVATE) {
            return Err(self.refuse(value, "an `alloca` outside addrspace(5)"));
        }
        // An over-aligned slot of a function gets room to be rounded up in.
        let slack = if self.func.is_kernel() { 0 } else { align.saturating_sub(STACK_ALIGN) };
        let offset = self.frame.stack_bytes.next_multiple_of(align - slack);
        self.frame.stack_bytes = offset + slack + u64::from(bytes);
        if self.frame.stack_bytes > MAX_STACK_BYTES {
            let error = self.refuse(value, &format!("a stack of {} bytes", self.frame.stack_bytes));
            return Err(error.note(format!("a lane can have {MAX_STACK_BYTES}")));
        }
        let base = self.stack_base();
        let mut address = self.add(base, ((offset + slack) as u32).into());
        if slack > 0 {
            address = self.and(address, (!(align - 1) as u32).into());
        }
        Ok(self.place_of(address))
    }

    /// Where the frame starts, in a lane's private addresses.
    fn stack_base(&mut self) -> Src {
        if self.func.is_kernel() {
            return 0.into();
        }
        let pointer = self.read_final(STACK_POINTER);
        // With buffers the stack pointer counts the bytes of all lanes.
        let scale = if self.target.has(Feature::ArchitectedFlatScratch) { 0 } else { self.target.wave_size().ilog2() };
        self.shift(Opcode::LShr, pointer, scale.into())
    }

    /// A copy of a reserved scalar register.
    pub(super) fn read_final(&mut self, register: Operand) -> Src {
        self.with_result(Op::SMovB32, File::Scalar, &[Arg::Final(register)]).into()
    }

    pub(super) fn finish_frame(&mut self) -> Selected<()> {
        for &symbol in &self.program.symbols {
            if let Symbol::Global(id) = symbol
                && let global = &self.module.globals[id]
                && matches!(global.space, AddressSpace::REGION | AddressSpace::PRIVATE)
            {
                let message = format!("cannot place `@{}` in addrspace({})", global.name, global.space.0);
                return Err(Diagnostic::error(global.span, message).help("use addrspace(1), (3) or (4)"));
            }
        }
        let frame = &mut self.program.frame;
        frame.is_kernel = self.func.is_kernel();
        frame.stack_bytes = self.frame.stack_bytes.next_multiple_of(4) as u32;
        frame.flat_reaches_stack = self.inputs.needs.flat_reaches_stack;
        frame.lds_bytes = self.frame.lds_bytes;
        frame.max_workgroup_size = self.func.attributes.max_workgroup_size();
        frame.waves_per_simd = self.func.attributes.waves_per_eu.unwrap_or((0, 0));
        Ok(())
    }
}
