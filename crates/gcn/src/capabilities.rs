//! Tells the shared passes what selection can take for a target.

use wavecc_ir::{Access, AddressSpace, AtomicOp, Type};
use wavecc_isa::{Feature, Op, Os, Target};
use wavecc_middle::{Capabilities, NativeAtomic};

pub fn capabilities(target: &Target) -> Capabilities {
    let has_flat_scratch = target.has(Feature::ArchitectedFlatScratch);
    Capabilities {
        wave_size: target.wave_size(),
        first_argument_offset: first_argument_offset(target),
        // A call needs a stack, which only these can set up.
        calls: target.has(Feature::FlatAddressing)
            && (has_flat_scratch || matches!(target.os(), Os::AmdHsa | Os::Mesa3d)),
        lane_operations: true,
        f16: target.has(Feature::Insts16Bit),
        packed_16: target.supports(Op::VPkAddF16),
        packed_32: target.supports(Op::VPkAddF32),
        unsigned_saturation: target.has(Feature::IntClamp),
        signed_saturation: target.supports(Op::VAddNcI32),
        f64_rounding: target.supports(Op::VFloorF64),
        full_trig_range: !target.has(Feature::TrigReducedRange),
        slow_f64: false,
        three_dword_access: target.has(Feature::Dwordx3Loads),
        unaligned_global: target.has(Feature::UnalignedBufferAccess),
        unaligned_private: has_flat_scratch && target.has(Feature::UnalignedScratchAccess),
        // A scratch buffer interleaves the lanes dword by dword.
        wide_private: has_flat_scratch,
        wide_local: target.supports(Op::DsLoadB128),
        // GFX9 brought this together with unaligned accesses to scratch. With no flat instructions, flat means global.
        wide_flat: target.has(Feature::UnalignedScratchAccess) || !target.has(Feature::FlatAddressing),
        unaligned_wide_flat: !target.has(Feature::LdsMisalignedBug) || target.cu_mode(),
        // A pair always has an offset, which the base might not allow.
        local_pairs: !target.has(Feature::DsOffsetBug),
        reaches_host_memory: true,
        atomics: float_atomics(target),
    }
}

/// With no runtime, nine dwords of launch sizes come before a kernel's arguments, which are aligned from there.
pub fn first_argument_offset(target: &Target) -> u32 {
    if target.os() == Os::None { 36 } else { 0 }
}

/// LDS does float atomics exactly. Other memory does so only if it is not fine-grained, and may flush denormals.
fn float_atomics(target: &Target) -> Vec<NativeAtomic> {
    let mut atomics = Vec::new();
    for (op, ty) in
        [AtomicOp::FAdd, AtomicOp::FMin, AtomicOp::FMax].into_iter().flat_map(|op| [(op, Type::F32), (op, Type::F64)])
    {
        let Some([global, _, _, _, lds]) = crate::select::atomic_instructions(op, ty.bits()) else { continue };
        if target.supports(lds) {
            atomics.push(NativeAtomic { op, ty, space: AddressSpace::LOCAL, required_hints: 0 });
        }
        let is_f32_sum = (op, ty) == (AtomicOp::FAdd, Type::F32);
        if target.supports(global) && (!is_f32_sum || target.has(Feature::AtomicFaddReturn)) {
            let flushes = is_f32_sum && !target.has(Feature::AtomicFaddDenormals);
            let required_hints = Access::COARSE_GRAINED | if flushes { Access::IGNORE_DENORMALS } else { 0 };
            atomics.push(NativeAtomic { op, ty, space: AddressSpace::GLOBAL, required_hints });
        }
    }
    atomics
}
