//! What a target can do, as far as the shared passes care. A back end fills this in from its features.

use wavecc_ir::{Access, AddressSpace, AtomicOp, Scope, Type};

/// The default is the weakest target: everything optional is expanded.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    /// Lanes in a wave. Zero leaves `WavefrontSize` to the back end.
    pub wave_size: u32,
    /// Where a kernel's arguments start in their segment. They are aligned from there.
    pub first_argument_offset: u32,
    /// Whether a function that is large or `noinline` can stay a function, whatever its pointers point at.
    pub calls: bool,
    /// `Ballot`, `MbcntLo`, `MbcntHi`, `ReadLane` and `ReadFirstLane`.
    pub lane_operations: bool,
    /// Arithmetic on f16; otherwise it is done in f32.
    pub f16: bool,
    /// Pairs of 16-bit lanes stay whole in `FAdd FSub FMul Fma FMulAdd FNeg FAbs FMin FMax` on f16, and in `Add Sub Mul
    /// Shl LShr AShr UMin UMax SMin SMax` on i16.
    pub packed_16: bool,
    /// Pairs of f32 lanes stay whole in `FAdd FSub FMul Fma FMulAdd`.
    pub packed_32: bool,
    /// `UAddSat` and `USubSat` on i32.
    pub unsigned_saturation: bool,
    /// `SAddSat` and `SSubSat` on i32.
    pub signed_saturation: bool,
    /// `Floor`, `Ceil`, `FTrunc` and `RoundEven` on f64.
    pub f64_rounding: bool,
    /// The `Sin` and `Cos` intrinsics take any operand; otherwise `Fract` reduces it first.
    pub full_trig_range: bool,
    /// f64 is done in software, so integer division avoids it.
    pub slow_f64: bool,
    /// Vector accesses of 12 bytes.
    pub three_dword_access: bool,
    /// Global and constant memory take any access at any alignment. Otherwise each dword must be aligned.
    pub unaligned_global: bool,
    /// The same for private memory.
    pub unaligned_private: bool,
    /// Private accesses of more than 4 bytes.
    pub wide_private: bool,
    /// LDS accesses of 12 and 16 bytes. An LDS access is always aligned to its size rounded up to a power of two.
    pub wide_local: bool,
    /// Flat accesses of more than 4 bytes. Without this, one that reaches scratch would run into other lanes' dwords.
    pub wide_flat: bool,
    /// Those need no more alignment than a dword has, even where they reach LDS.
    pub unaligned_wide_flat: bool,
    /// `LdsLoadPair` and `LdsStorePair`.
    pub local_pairs: bool,
    /// Global memory may be the host's, and the bus to it carries only `Xchg`, `Add` and compare-and-swap.
    pub reaches_host_memory: bool,
    /// The atomics beyond those that every target has: `Xchg`, and `Add`, `Sub`, `And`, `Or`, `Xor`, the integer
    /// minima and maxima, `UIncWrap` and `UDecWrap`, on 32 and 64 bits.
    pub atomics: Vec<NativeAtomic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NativeAtomic {
    pub op: AtomicOp,
    pub ty: Type,
    pub space: AddressSpace,
    /// The [`Access`] hints that an instruction must carry to use it.
    pub required_hints: u8,
}

impl Capabilities {
    /// Whether one instruction can load or store this many bytes at this alignment.
    pub fn allows_access(&self, space: AddressSpace, bytes: u32, align: u64) -> bool {
        let dword_aligned = align >= u64::from(bytes.min(4));
        match (space, bytes) {
            (_, 12) if !self.three_dword_access => false,
            (_, 0 | 3 | 5..=7 | 9..=11 | 13..=15 | 17..) => false,
            (AddressSpace::LOCAL | AddressSpace::REGION, _) => {
                align >= u64::from(bytes.next_power_of_two()) && (bytes <= 8 || self.wide_local)
            }
            (AddressSpace::PRIVATE, _) => {
                (dword_aligned || self.unaligned_private) && (bytes <= 4 || self.wide_private)
            }
            // A flat address may lead to any of the others.
            (AddressSpace::FLAT, ..=4) => dword_aligned,
            (AddressSpace::FLAT, _) => {
                self.wide_flat && align >= if self.unaligned_wide_flat { 4 } else { bytes.next_power_of_two().into() }
            }
            _ => dword_aligned || self.unaligned_global,
        }
    }

    pub(crate) fn allows_atomic(&self, op: AtomicOp, ty: Type, space: AddressSpace, access: Access) -> bool {
        use AtomicOp::*;
        let basic = matches!(op, Xchg | Add | Sub | And | Or | Xor | SMax | SMin | UMax | UMin | UIncWrap | UDecWrap);
        let listed = |native: &NativeAtomic| {
            (native.op, native.ty, native.space) == (op, ty, space) && native.required_hints & !access.hints == 0
        };
        let may_cross_bus = self.reaches_host_memory
            && matches!(space, AddressSpace::GLOBAL | AddressSpace::FLAT)
            && access.scope == Scope::System
            && !access.has(Access::COARSE_GRAINED);
        let basic = if may_cross_bus { matches!(op, Xchg | Add) } else { basic };
        basic && matches!(ty.bits(), 32 | 64) || self.atomics.iter().any(listed)
    }
}
