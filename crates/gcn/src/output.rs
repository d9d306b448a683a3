//! What the back end reports of a compiled function.

use crate::explain::Explanation;
use wavecc_ir::{FuncId, LocationId, Symbol};

#[derive(Clone, Debug, Default)]
pub struct CompiledFunction {
    pub code: Vec<u8>,
    pub relocations: Vec<Relocation>,
    /// Its own, until [`crate::add_callee_resources`] has run.
    pub resources: Resources,
    /// The functions that it calls; `None` stands for indirect calls.
    pub callees: Vec<Option<FuncId>>,
    /// Present for a kernel.
    pub inputs: Option<KernelInputs>,
    /// The offsets at which the source location changes, if [`crate::Tracing`] asks for them.
    pub lines: Vec<(u32, LocationId)>,
    pub explanation: Option<Box<Explanation>>,
}

/// A 32-bit field of the code that holds half of `symbol + addend - address of the field`.
#[derive(Clone, Copy, Debug)]
pub struct Relocation {
    pub offset: u32,
    pub is_high_half: bool,
    pub symbol: Symbol,
    pub addend: i64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    /// Registers up to the highest in use, without VCC and the other special registers.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    pub scratch_bytes: u32,
    pub has_dynamic_stack: bool,
    pub lds_bytes: u32,
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    /// Whether regalloc2 assigned the SGPRs, rather than the SSA allocator.
    pub sgprs_by_regalloc2: bool,
}

/// The registers that a kernel expects at launch. The wave's scratch offset comes too if it uses scratch.
#[derive(Clone, Debug, Default)]
pub struct KernelInputs {
    pub private_segment_buffer: bool,
    pub dispatch_ptr: bool,
    pub queue_ptr: bool,
    pub kernarg_segment_ptr: bool,
    pub dispatch_id: bool,
    pub flat_scratch_init: bool,
    /// How many leading dwords of the arguments follow those in SGPRs.
    pub preloaded_dwords: u8,
    /// The descriptor's count, which includes any padding that an erratum asks for.
    pub user_sgprs: u8,
    pub workgroup_ids: [bool; 3],
    /// The highest dimension whose work-item id is needed: 0, 1 or 2.
    pub workitem_id_dims: u8,
    /// The offset and size of each parameter in the kernel argument segment.
    pub arguments: Vec<(u32, u32)>,
    pub explicit_bytes: u32,
    pub kernarg_align: u32,
    /// Where the hidden arguments start, if the kernel reads them.
    pub hidden_offset: Option<u32>,
    pub uses_dynamic_lds: bool,
}
