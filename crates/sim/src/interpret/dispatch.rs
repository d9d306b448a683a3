//! What is fixed for a whole launch: the addresses of variables, the arguments, and the dispatch packet.

use super::memory::{Memory, PRIVATE_APERTURE, SHARED_APERTURE, garbage};
use super::plan::Plan;
use crate::{Arg, Launch};
use cranelift_entity::{EntityRef, PrimaryMap};
use wavecc_ir::{AddressSpace, FuncId, Function, GlobalId, Module, Opcode, Symbol};

/// Functions have addresses from here on, in no allocation.
const CODE_BASE: u64 = 0x7f00_0000_0000;
const CODE_STRIDE: u64 = 256;
/// The most that any processor has.
const MAX_LDS_BYTES: u64 = 160 << 10;
const HIDDEN_ARGUMENT_BYTES: usize = 256;

pub struct Dispatch<'a> {
    pub module: &'a Module,
    pub launch: &'a Launch,
    pub kernel: FuncId,
    pub wave_size: u32,
    /// Whether the lanes of a wave must keep in step.
    pub runs_in_step: bool,
    /// A plan for each function that the kernel can reach.
    pub plans: PrimaryMap<FuncId, Option<Plan>>,
    /// The kernel's parameters, one after another as a frame holds them.
    pub arguments: Vec<u64>,
    /// The address of each argument that is a buffer.
    pub buffers: Vec<Option<u64>>,
    pub kernarg: u64,
    pub hidden_arguments: u64,
    pub packet: u64,
    pub queue: u64,
    pub static_lds_bytes: u64,
    lds_bytes: u64,
    /// `None` for a variable that nothing defines.
    variables: PrimaryMap<GlobalId, Option<u64>>,
}

fn put(bytes: &mut [u8], offset: usize, width: usize, values: impl IntoIterator<Item = u64>) {
    for (slot, value) in bytes[offset..].chunks_mut(width).zip(values) {
        slot.copy_from_slice(&value.to_le_bytes()[..width]);
    }
}

/// The kernel and all that it refers to, directly or not.
fn reachable_symbols(module: &Module, kernel: FuncId) -> Vec<Symbol> {
    let mut found = vec![Symbol::Function(kernel)];
    let mut seen: rustc_hash::FxHashSet<_> = found.iter().copied().collect();
    let mut next = 0;
    while let Some(&symbol) = found.get(next) {
        let mut visit = |symbol| found.extend(Some(symbol).filter(|&symbol| seen.insert(symbol)));
        match symbol {
            Symbol::Global(id) => module.globals[id].references.iter().for_each(|reference| visit(reference.symbol)),
            Symbol::Function(id) => {
                super::plan::for_each_value(&module.functions[id], |value| match module.functions[id].op(value) {
                    Opcode::Address(symbol) => visit(symbol),
                    Opcode::Call(callee) => visit(Symbol::Function(callee)),
                    _ => {}
                })
            }
        }
        next += 1;
    }
    found
}

fn check_shape(func: &Function, launch: &Launch) -> Result<(), String> {
    let items = launch.group_size();
    let most = func.attributes.max_workgroup_size().min(1024);
    if items == 0 || items > most.into() || launch.grid.contains(&0) {
        return Err(format!(
            "`{}` needs a grid that is not empty, and 1 to {most} work-items in a work-group",
            func.name
        ));
    }
    match func.attributes.required_workgroup_size {
        Some(size) if size != launch.block => Err(format!("`{}` requires a work-group of {size:?}", func.name)),
        _ if !matches!(launch.args.get(func.params.len()..), Some([] | [Arg::Local(_)])) => Err(format!(
            "`{}` takes {} arguments, and the launch has {}",
            func.name,
            func.params.len(),
            launch.args.len()
        )),
        _ => Ok(()),
    }
}

impl<'a> Dispatch<'a> {
    pub fn new(module: &'a Module, launch: &'a Launch, wave_size: u32) -> Result<(Dispatch<'a>, Memory), String> {
        let kernels = || module.functions.iter().filter(|(_, func)| func.is_kernel() && !func.is_declaration());
        let (kernel, func) = kernels().find(|(_, func)| func.name == launch.kernel).ok_or_else(|| {
            let names: Vec<_> = kernels().map(|(_, func)| format!("`{}`", func.name)).collect();
            format!("there is no kernel `{}`; the module has: {}", launch.kernel, names.join(", "))
        })?;
        check_shape(func, launch)?;
        let mut memory = Memory::default();
        let mut queue = garbage(256);
        put(&mut queue, 0x40, 4, [SHARED_APERTURE >> 32, PRIVATE_APERTURE >> 32]);
        let mut dispatch = Dispatch {
            module,
            launch,
            kernel,
            wave_size,
            runs_in_step: false,
            plans: module.functions.keys().map(|_| None).collect(),
            arguments: Vec::new(),
            buffers: Vec::new(),
            kernarg: memory.allocate("the kernel argument segment".into(), Vec::new(), false),
            hidden_arguments: 0,
            packet: memory.allocate("the dispatch packet".into(), Vec::new(), false),
            queue: memory.allocate("the queue".into(), queue, false),
            static_lds_bytes: 0,
            lds_bytes: 0,
            variables: module.globals.keys().map(|_| None).collect(),
        };
        let symbols = reachable_symbols(module, kernel);
        dispatch.place_variables(&symbols, &mut memory)?;
        let mut segment = dispatch.lay_out_arguments(&mut memory)?;
        if dispatch.lds_bytes > MAX_LDS_BYTES {
            return Err(format!("`{}` needs {} bytes of LDS, which no processor has", func.name, dispatch.lds_bytes));
        }
        memory.lds = garbage(dispatch.lds_bytes as usize);
        segment.resize(segment.len().next_multiple_of(8), 0);
        dispatch.hidden_arguments = dispatch.kernarg + segment.len() as u64;
        *memory.contents(dispatch.kernarg) = [segment, dispatch.hidden_bytes()].concat();
        *memory.contents(dispatch.packet) = dispatch.packet_bytes();
        for symbol in symbols {
            if let Symbol::Function(id) = symbol
                && !module.functions[id].is_declaration()
            {
                dispatch.plans[id] = Some(Plan::new(module, &module.functions[id], |symbol| dispatch.address(symbol))?);
            }
        }
        dispatch.runs_in_step = dispatch.plans.values().flatten().any(|plan| plan.has_collectives);
        for (id, plan) in dispatch.plans.iter_mut().filter(|_| dispatch.runs_in_step) {
            plan.iter_mut().for_each(|plan| plan.find_loops(&module.functions[id]));
        }
        Ok((dispatch, memory))
    }

    /// Null for a variable that nothing defines.
    fn address(&self, symbol: Symbol) -> u64 {
        match symbol {
            Symbol::Function(id) => CODE_BASE + id.index() as u64 * CODE_STRIDE,
            Symbol::Global(id) => self.variables[id].unwrap_or(0),
        }
    }

    pub fn function_at(&self, address: u64) -> Option<FuncId> {
        let offset = address.checked_sub(CODE_BASE).filter(|offset| offset % CODE_STRIDE == 0)?;
        self.module.functions.keys().nth((offset / CODE_STRIDE) as usize)
    }

    fn allocate_lds(&mut self, bytes: u64, align: u32) -> u64 {
        let start = self.lds_bytes.min(u32::MAX.into()).next_multiple_of(align.max(1).into());
        self.lds_bytes = start.saturating_add(bytes);
        start
    }

    fn place_variables(&mut self, symbols: &[Symbol], memory: &mut Memory) -> Result<(), String> {
        let module = self.module;
        let used = || {
            symbols.iter().filter_map(|&symbol| {
                if let Symbol::Global(id) = symbol { Some((id, &module.globals[id])) } else { None }
            })
        };
        let in_memory = used().filter(|(_, global)| global.is_defined && global.space != AddressSpace::LOCAL);
        self.launch.check_size(in_memory.map(|(_, global)| global.bytes).fold(0, u64::saturating_add))?;
        let mut dynamic = Vec::new();
        for (id, global) in used() {
            self.variables[id] = match global.space {
                AddressSpace::LOCAL if global.bytes == 0 && !global.is_defined => {
                    dynamic.push(id);
                    None
                }
                AddressSpace::LOCAL => Some(self.allocate_lds(global.bytes, global.align)),
                _ if !global.is_defined => None,
                _ => {
                    let mut bytes = global.data.clone();
                    bytes.resize(global.bytes as usize, 0);
                    Some(memory.allocate(format!("`@{}`", global.name), bytes, !global.is_constant))
                }
            };
        }
        // The dynamic variables all begin where the first LDS argument does.
        if let Some(align) = dynamic.iter().map(|&id| module.globals[id].align.max(16)).max() {
            let start = self.allocate_lds(0, align);
            dynamic.iter().for_each(|&id| self.variables[id] = Some(start));
        }
        self.static_lds_bytes = self.lds_bytes;
        for (id, global) in used().filter(|(_, global)| global.space != AddressSpace::LOCAL && global.is_defined) {
            for reference in &global.references {
                let value = self.address(reference.symbol).wrapping_add_signed(reference.addend);
                put(memory.contents(self.address(Symbol::Global(id))), reference.offset as usize, 8, [value]);
            }
        }
        // If the launch gives no size for dynamic LDS, the kernel gets what every processor can give.
        if !dynamic.is_empty() && !self.launch.args.iter().any(|arg| matches!(arg, Arg::Local(_))) {
            self.lds_bytes = self.lds_bytes.max(64 << 10);
        }
        Ok(())
    }

    /// Gives the explicit part of the kernel argument segment.
    fn lay_out_arguments(&mut self, memory: &mut Memory) -> Result<Vec<u8>, String> {
        let mut segment = Vec::new();
        for (index, (param, arg)) in self.module.functions[self.kernel].params.iter().zip(&self.launch.args).enumerate()
        {
            let is_local = param.ty.address_space() == Some(AddressSpace::LOCAL);
            let (mut buffer, mut fits) = (None, param.by_reference.is_none() && param.ty.is_ptr());
            let bytes = match arg {
                Arg::Buffer(bytes) => {
                    let address = memory.allocate(format!("argument {index}"), bytes.clone(), true);
                    (buffer, fits) = (Some(address), fits && param.ty.bits() == 64);
                    address.to_le_bytes().to_vec()
                }
                Arg::Local(size) => {
                    fits &= is_local;
                    (self.allocate_lds((*size).into(), param.align.unwrap_or(1).max(16)) as u32).to_le_bytes().to_vec()
                }
                Arg::Value(bytes) => {
                    fits = bytes.len() == param.by_reference.unwrap_or(param.ty.stride()) as usize;
                    bytes.clone()
                }
            };
            if !fits {
                let expected =
                    param.by_reference.map_or(format!("`{}`", param.ty), |size| format!("value of {size} bytes"));
                return Err(format!("argument {index} is a {expected}, and the launch gives something else"));
            }
            let align = param.by_reference.map_or(param.ty.align(), |_| param.align.unwrap_or(1).clamp(1, 1 << 12));
            segment.resize(segment.len().next_multiple_of(align as usize), 0);
            let start = self.arguments.len();
            self.arguments.resize(start + super::plan::words(param.ty), 0);
            match param.by_reference {
                Some(_) => self.arguments[start] = self.kernarg + segment.len() as u64,
                None => super::plan::unpack(param.ty, &bytes, &mut self.arguments[start..]),
            }
            segment.extend(bytes);
            self.buffers.push(buffer);
        }
        // An LDS argument beyond the parameters is the size of the dynamic LDS.
        if let Some(&Arg::Local(size)) = self.launch.args.get(self.buffers.len()) {
            self.allocate_lds(size.into(), 16);
            self.buffers.push(None);
        }
        Ok(segment)
    }

    fn hidden_bytes(&self) -> Vec<u8> {
        let Launch { grid, block, offset, dims, .. } = *self.launch;
        let mut bytes = vec![0; HIDDEN_ARGUMENT_BYTES];
        if self.module.code_object_version == Some(4) {
            put(&mut bytes, 0, 8, offset);
            return bytes;
        }
        put(&mut bytes, 0, 4, (0..3).map(|dim| (grid[dim] / block[dim]).into()));
        put(&mut bytes, 12, 2, block.into_iter().chain((0..3).map(|dim| grid[dim] % block[dim])).map(u64::from));
        put(&mut bytes, 40, 8, offset);
        put(&mut bytes, 64, 2, [dims.into()]);
        put(&mut bytes, 120, 4, [self.lds_bytes - self.static_lds_bytes]);
        put(&mut bytes, 192, 4, [PRIVATE_APERTURE >> 32, SHARED_APERTURE >> 32]);
        put(&mut bytes, 200, 8, [self.queue]);
        bytes
    }

    fn packet_bytes(&self) -> Vec<u8> {
        const KERNEL_DISPATCH: u32 = 2;
        let mut bytes = vec![0; 64];
        put(
            &mut bytes,
            0,
            2,
            [KERNEL_DISPATCH, self.launch.dims.into()].into_iter().chain(self.launch.block).map(u64::from),
        );
        put(&mut bytes, 12, 4, self.launch.grid.map(u64::from));
        put(&mut bytes, 28, 4, [self.lds_bytes]);
        put(&mut bytes, 32, 8, [self.address(Symbol::Function(self.kernel)), self.kernarg]);
        bytes
    }
}
