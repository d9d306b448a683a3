//! What a kernel costs, whichever compiler made it.

use crate::Target;
use crate::code_object::{Argument, CodeObject, Field, Kernel, KernelMetadata};
use crate::isa::Feature;

/// What a kernel takes and what it costs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelReport {
    /// What a runtime looks it up by.
    pub name: String,
    /// Vector registers per lane.
    pub vgprs: u32,
    /// Accumulation registers per lane.
    pub agprs: u32,
    /// With VCC and the other special registers.
    pub sgprs: u32,
    /// Scalar and vector registers together.
    pub spills: u32,
    /// Bytes per work-item.
    pub scratch: u32,
    /// Bytes per work-group, without what a launch adds.
    pub lds: u32,
    /// Waves per SIMD, at the kernel's largest work-group size.
    pub occupancy: u32,
    /// Without the functions that it calls.
    pub code_bytes: u64,
    /// The layout of the argument segment. The runtime fills in the hidden ones, which come last. Empty for R600.
    pub arguments: Vec<Argument>,
    /// The size of the argument segment.
    pub argument_bytes: u32,
}

impl KernelReport {
    pub(crate) fn new(target: &Target, metadata: &KernelMetadata, code_bytes: u64) -> Self {
        let agprs = metadata.agpr_count.unwrap_or(0);
        let shared_file = if target.has(Feature::UnifiedVgprFile) { agprs } else { 0 };
        let lds = metadata.group_segment_fixed_size;
        // A file may claim any size, but no launch has a larger group.
        let group_size = metadata.max_flat_workgroup_size.min(1024);
        Self {
            name: metadata.name.clone(),
            vgprs: metadata.vgpr_count.saturating_sub(shared_file),
            agprs,
            sgprs: metadata.sgpr_count,
            spills: metadata.sgpr_spill_count.saturating_add(metadata.vgpr_spill_count),
            scratch: metadata.private_segment_fixed_size,
            lds,
            occupancy: target.occupancy(metadata.vgpr_count, metadata.sgpr_count, lds, group_size),
            code_bytes,
            arguments: metadata.arguments.clone(),
            argument_bytes: metadata.kernarg_segment_size,
        }
    }

    /// The kernels of a code object. One without metadata gets the rounded counts of its descriptor.
    pub fn read(object: &CodeObject) -> Result<Vec<Self>, crate::code_object::Error> {
        let target = object.target()?;
        let report = |kernel: &Kernel| {
            let metadata = kernel.metadata.clone().unwrap_or_else(|| KernelMetadata {
                name: kernel.name.clone(),
                vgpr_count: kernel.descriptor.allocated_vgprs(&target),
                sgpr_count: (kernel.descriptor.get(Field::SGPR_BLOCKS) + 1) * target.sgpr_encoding_granule(),
                group_segment_fixed_size: kernel.descriptor.get(Field::GROUP_SEGMENT_SIZE),
                private_segment_fixed_size: kernel.descriptor.get(Field::PRIVATE_SEGMENT_SIZE),
                max_flat_workgroup_size: 1024,
                ..KernelMetadata::default()
            });
            Self::new(&target, &metadata, kernel.code_size)
        };
        Ok(object.kernels.iter().map(report).collect())
    }
}
