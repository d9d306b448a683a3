//! Joins the back end's code and the module's variables into a [`Unit`], with a descriptor and metadata per kernel.

use wavecc_gcn::{CompiledFunction, KernelInputs};

use crate::code_object::*;
use crate::ir::{self, AddressSpace, Denormals, FuncId, GlobalId, Linkage};
use crate::isa::{Feature, Os};
use crate::{Diagnostic, KernelReport, Target, arguments};

/// More than any GPU's memory.
const MAX_VARIABLE_BYTES: u64 = 512 << 30;
/// For the variables that are not zero-filled, and so are in the file.
const MAX_STORED_BYTES: u64 = 128 << 20;

pub(crate) struct Emitter<'a> {
    module: &'a ir::Module,
    target: &'a Target,
    version: u8,
    /// Whether no linker will come to supply what is missing.
    is_final: bool,
    builder: UnitBuilder,
    /// By function, then by variable. A symbol is made at its first use, so unused ones cost nothing.
    symbols: Vec<Option<SymbolId>>,
    /// Variables that have a symbol but no storage yet.
    pending: Vec<GlobalId>,
    variable_bytes: u64,
    /// The hidden arguments that functions other than kernels read.
    hidden_slots: std::cell::OnceCell<u32>,
    stored_bytes: u64,
    reports: Vec<KernelReport>,
}

impl<'a> Emitter<'a> {
    pub fn new(module: &'a ir::Module, target: &'a Target, version: u8, is_final: bool) -> Self {
        let symbols = vec![None; module.functions.len() + module.globals.len()];
        let builder = UnitBuilder::new(target, version);
        Self {
            module,
            target,
            version,
            is_final,
            builder,
            symbols,
            pending: Vec::new(),
            variable_bytes: 0,
            hidden_slots: Default::default(),
            stored_bytes: 0,
            reports: Vec::new(),
        }
    }

    pub fn add_function(&mut self, id: FuncId, compiled: &CompiledFunction) -> Result<(), Diagnostic> {
        let symbol = self.symbol(ir::Symbol::Function(id))?;
        let relocate = |field: &wavecc_gcn::Relocation| {
            let kind = match (wavecc_gcn::is_reached_through_got(self.module, field.symbol), field.is_high_half) {
                (true, true) => RelocationKind::GotPcRel32Hi,
                (true, false) => RelocationKind::GotPcRel32Lo,
                (false, true) => RelocationKind::Rel32Hi,
                (false, false) => RelocationKind::Rel32Lo,
            };
            Ok(Relocation {
                offset: field.offset.into(),
                kind,
                symbol: Some(self.symbol(field.symbol)?),
                addend: field.addend,
            })
        };
        let relocations = compiled.relocations.iter().map(relocate).collect::<Result<Vec<_>, Diagnostic>>()?;
        let code = Code { bytes: &compiled.code, relocations: &relocations };
        match &compiled.inputs {
            None => self.builder.define_function(symbol, code),
            Some(inputs) => {
                self.check_scratch(id, compiled)?;
                let description = self.describe(&self.module.functions[id], compiled, inputs);
                let metadata = self.builder.define_kernel(symbol, code, description);
                self.reports.push(KernelReport::new(self.target, metadata, compiled.code.len() as u64));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<(Unit, Vec<KernelReport>), Diagnostic> {
        for (id, global) in &self.module.globals {
            let is_on_chip = matches!(global.space, AddressSpace::LOCAL | AddressSpace::REGION);
            let is_kept =
                matches!(global.linkage, Linkage::External | Linkage::Weak) && !global.name.starts_with("llvm.");
            if global.is_defined && is_kept && !is_on_chip {
                self.symbol(ir::Symbol::Global(id))?;
            }
        }
        let aliased =
            self.module.aliases.iter().map(|alias| self.symbol(alias.symbol)).collect::<Result<Vec<_>, _>>()?;
        let mut next = 0;
        while let Some(&id) = self.pending.get(next) {
            self.add_variable(id)?;
            next += 1;
        }
        for (alias, symbol) in self.module.aliases.iter().zip(aliased) {
            let binding = if alias.linkage == Linkage::Weak { Binding::Weak } else { Binding::Global };
            self.builder.define_alias(alias.name.clone(), binding, symbol, alias.offset);
        }
        Ok((self.builder.finish(&self.module.printf_formats), self.reports))
    }

    /// PAL and the bare triple each have their own way to find the scratch buffer, and the back end knows neither.
    fn check_scratch(&self, id: FuncId, compiled: &CompiledFunction) -> Result<(), Diagnostic> {
        let is_supported =
            matches!(self.target.os(), Os::AmdHsa | Os::Mesa3d) || self.target.has(Feature::ArchitectedFlatScratch);
        if is_supported || compiled.resources.scratch_bytes == 0 && !compiled.resources.has_dynamic_stack {
            return Ok(());
        }
        let (kernel, target) = (&self.module.functions[id], self.target);
        let message = format!(
            "`@{}` needs scratch memory, which wavecc cannot set up for {} on {target}",
            kernel.name,
            target.triple()
        );
        Err(Diagnostic::error(kernel.span, message).help("compile for amdgcn-amd-amdhsa or amdgcn-mesa-mesa3d"))
    }

    fn symbol(&mut self, symbol: ir::Symbol) -> Result<SymbolId, Diagnostic> {
        let (index, linkage, visibility, span, is_defined) = match symbol {
            ir::Symbol::Function(id) => {
                let function = &self.module.functions[id];
                (id.as_u32() as usize, function.linkage, function.visibility, function.span, !function.is_declaration())
            }
            ir::Symbol::Global(id) => {
                let global = &self.module.globals[id];
                (
                    self.module.functions.len() + id.as_u32() as usize,
                    global.linkage,
                    global.visibility,
                    global.span,
                    global.is_defined,
                )
            }
        };
        if let Some(id) = self.symbols[index] {
            return Ok(id);
        }
        let name = self.module.symbol_name(symbol);
        if !is_defined && self.is_final {
            let error = Diagnostic::error(span, format!("`@{name}` is used but not defined"));
            return Err(
                error.help("link a library that defines it (`--link FILE`), or leave it to a linker (`--emit obj`)")
            );
        }
        let binding = match linkage {
            Linkage::External => Binding::Global,
            Linkage::Weak | Linkage::LinkOnce => Binding::Weak,
            Linkage::Internal => Binding::Local,
        };
        let is_kernel = matches!(symbol, ir::Symbol::Function(id) if self.module.functions[id].is_kernel());
        let visibility = match visibility {
            ir::Visibility::Hidden => Visibility::Hidden,
            ir::Visibility::Default if is_kernel || binding == Binding::Local || !is_defined => Visibility::Default,
            // The code reaches it by distance, which a linker allows only if no other object can replace it.
            _ => Visibility::Protected,
        };
        if let (ir::Symbol::Global(id), true) = (symbol, is_defined) {
            self.pending.push(id);
        }
        Ok(*self.symbols[index].insert(self.builder.declare(name.into(), binding, visibility)))
    }

    fn add_variable(&mut self, id: GlobalId) -> Result<(), Diagnostic> {
        let global = &self.module.globals[id];
        let relocate = |reference: &ir::GlobalReference| {
            let symbol = Some(self.symbol(reference.symbol)?);
            Ok(Relocation { offset: reference.offset, kind: RelocationKind::Abs64, symbol, addend: reference.addend })
        };
        let relocations = global.references.iter().map(relocate).collect::<Result<Vec<_>, Diagnostic>>()?;
        // A scalar load of a narrow variable reads the whole dword.
        let align = global.align.max(4).into();
        let variable = Variable {
            is_constant: global.is_constant,
            size: global.bytes,
            align,
            bytes: &global.data,
            relocations: &relocations,
        };
        let bytes = global.bytes.saturating_add(align);
        self.variable_bytes = self.variable_bytes.saturating_add(bytes);
        self.stored_bytes = self.stored_bytes.saturating_add(if variable.is_zero_filled() { 0 } else { bytes });
        for (total, most, what) in [
            (self.variable_bytes, MAX_VARIABLE_BYTES, "the variables to more than 512 GiB"),
            (self.stored_bytes, MAX_STORED_BYTES, "the variables that are not all zeros to more than 128 MiB"),
        ] {
            if total > most {
                let error = Diagnostic::error(global.span, format!("`@{}` brings {what}", global.name));
                return Err(error.help("allocate it at run time, and pass a pointer to the kernel"));
            }
        }
        let symbol = self.symbol(ir::Symbol::Global(id))?;
        self.builder.define_variable(symbol, variable);
        Ok(())
    }

    fn describe(&self, kernel: &ir::Function, compiled: &CompiledFunction, inputs: &KernelInputs) -> KernelDescription {
        let (resources, attributes) = (&compiled.resources, &kernel.attributes);
        let by_callees = || *self.hidden_slots.get_or_init(|| arguments::slots_read_by_callees(self.module));
        let prints = !self.module.printf_formats.is_empty();
        let (arguments, kernarg_segment_size) =
            arguments::describe(kernel, &by_callees, inputs, self.target, self.version, prints);
        let metadata = KernelMetadata {
            arguments,
            kernarg_segment_size,
            kernarg_segment_align: inputs.kernarg_align.max(if inputs.hidden_offset.is_some() { 8 } else { 4 }),
            group_segment_fixed_size: resources.lds_bytes,
            private_segment_fixed_size: resources.scratch_bytes,
            uses_dynamic_stack: resources.has_dynamic_stack && self.version >= 5,
            wavefront_size: self.target.wave_size(),
            sgpr_spill_count: resources.sgpr_spills,
            vgpr_spill_count: resources.vgpr_spills,
            max_flat_workgroup_size: attributes.max_workgroup_size(),
            reqd_workgroup_size: attributes.required_workgroup_size,
            uniform_work_group_size: attributes.uniform_workgroup_size && self.version >= 5,
            workgroup_processor_mode: (self.target.has(Feature::WgpMode) && self.version >= 5)
                .then(|| !self.target.cu_mode()),
            kind: match &*kernel.name {
                ir::Function::INIT_KERNEL => Some("init".into()),
                ir::Function::FINI_KERNEL => Some("fini".into()),
                _ => None,
            },
            ..KernelMetadata::default()
        };
        let denormal_mode = |mode| if mode == Some(Denormals::Flush) { 0 } else { 3 };
        let mut descriptor = KernelDescriptor::new(self.target);
        for (field, value) in [
            (Field::GROUP_SEGMENT_SIZE, resources.lds_bytes),
            (Field::PRIVATE_SEGMENT_SIZE, resources.scratch_bytes),
            (Field::KERNARG_SIZE, kernarg_segment_size),
            (Field::DENORM_MODE_32, denormal_mode(attributes.f32_denormals)),
            (Field::DENORM_MODE_16_64, denormal_mode(attributes.other_denormals)),
            (Field::USER_SGPR_COUNT, inputs.user_sgprs.into()),
            (Field::KERNARG_PRELOAD_LENGTH, inputs.preloaded_dwords.into()),
            (Field::WORKITEM_ID, inputs.workitem_id_dims.into()),
        ] {
            descriptor.set(field, value);
        }
        for (field, is_on) in [
            (Field::SGPR_PRIVATE_SEGMENT_BUFFER, inputs.private_segment_buffer),
            (Field::SGPR_DISPATCH_PTR, inputs.dispatch_ptr),
            (Field::SGPR_QUEUE_PTR, inputs.queue_ptr),
            (Field::SGPR_KERNARG_SEGMENT_PTR, inputs.kernarg_segment_ptr),
            (Field::SGPR_DISPATCH_ID, inputs.dispatch_id),
            (Field::SGPR_FLAT_SCRATCH_INIT, inputs.flat_scratch_init),
            (Field::WORKGROUP_ID_X, inputs.workgroup_ids[0]),
            (Field::WORKGROUP_ID_Y, inputs.workgroup_ids[1]),
            (Field::WORKGROUP_ID_Z, inputs.workgroup_ids[2]),
            (Field::PRIVATE_SEGMENT, resources.scratch_bytes > 0 || resources.has_dynamic_stack),
            (Field::USES_DYNAMIC_STACK, metadata.uses_dynamic_stack),
        ] {
            descriptor.set(field, is_on);
        }
        let registers = RegisterUse {
            vgprs: resources.vgprs,
            agprs: resources.agprs,
            sgprs: resources.sgprs,
            vcc: resources.uses_vcc,
            flat_scratch: resources.uses_flat_scratch,
        };
        KernelDescription { registers, descriptor, metadata }
    }
}
