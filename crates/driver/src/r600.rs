//! Output and reports for the R600 family, which has one kind of object and no linker.

use crate::code_object::r600::{Kernel, Object};
use crate::compiler::general_error;
use crate::{Diagnostic, Emit, KernelReport};

impl KernelReport {
    /// The kernels of an R600 object. Their GPRs, of four channels each, count as VGPRs.
    pub fn read_r600(object: &Object) -> Vec<Self> {
        let report = |kernel: &Kernel| Self {
            name: kernel.name.clone(),
            vgprs: kernel.gprs,
            agprs: 0,
            sgprs: 0,
            spills: 0,
            scratch: kernel.scratch_bytes,
            lds: kernel.lds_bytes,
            occupancy: object.chip.occupancy(kernel.gprs),
            code_bytes: kernel.code.len() as u64,
            arguments: Vec::new(),
            argument_bytes: 0,
        };
        object.kernels.iter().map(report).collect()
    }
}

pub(crate) fn write(object: &Object, spills: &[u32], emit: Emit) -> Result<(Vec<u8>, Vec<KernelReport>), Diagnostic> {
    let mut kernels = KernelReport::read_r600(object);
    kernels.iter_mut().zip(spills).for_each(|(kernel, &spills)| kernel.spills = spills);
    let bytes =
        if emit == Emit::Assembly { object.listing().map_err(general_error)?.into_bytes() } else { object.write() };
    Ok((bytes, kernels))
}
