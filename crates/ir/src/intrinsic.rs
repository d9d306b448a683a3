//! Operations of the target. Each takes the operands of its LLVM namesake, constants included.

/// What an intrinsic does besides giving a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    Pure,
    /// The result depends on which lanes are active, so it may not move between blocks.
    Convergent,
    Reads,
    /// Writes memory, or must stay in place for another reason.
    Writes,
}

/// Whether all active lanes get the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Uniformity {
    Always,
    IfOperandsAre,
    Never,
}

macro_rules! intrinsics {
    ($($variant:ident $name:literal $operands:literal $effects:ident $uniformity:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Intrinsic {
            $($variant,)*
        }

        impl Intrinsic {
            pub const ALL: &[Intrinsic] = &[$(Intrinsic::$variant,)*];

            /// Looks up a name without `llvm.` and without type suffixes.
            pub fn from_name(name: &str) -> Option<Intrinsic> {
                match name {
                    $($name => Some(Intrinsic::$variant),)*
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                [$($name,)*][self as usize]
            }

            pub fn operand_count(self) -> usize {
                const COUNTS: &[u8] = &[$($operands,)*];
                COUNTS[self as usize] as usize
            }

            pub fn effects(self) -> Effects {
                const EFFECTS: &[Effects] = &[$(Effects::$effects,)*];
                EFFECTS[self as usize]
            }

            pub fn uniformity(self) -> Uniformity {
                const UNIFORMITY: &[Uniformity] = &[$(Uniformity::$uniformity,)*];
                UNIFORMITY[self as usize]
            }
        }
    };
}

intrinsics! {
    WorkitemIdX "amdgcn.workitem.id.x" 0 Pure Never,
    WorkitemIdY "amdgcn.workitem.id.y" 0 Pure Never,
    WorkitemIdZ "amdgcn.workitem.id.z" 0 Pure Never,
    WorkgroupIdX "amdgcn.workgroup.id.x" 0 Pure Always,
    WorkgroupIdY "amdgcn.workgroup.id.y" 0 Pure Always,
    WorkgroupIdZ "amdgcn.workgroup.id.z" 0 Pure Always,
    DispatchPtr "amdgcn.dispatch.ptr" 0 Pure Always,
    DispatchId "amdgcn.dispatch.id" 0 Pure Always,
    QueuePtr "amdgcn.queue.ptr" 0 Pure Always,
    KernargSegmentPtr "amdgcn.kernarg.segment.ptr" 0 Pure Always,
    ImplicitArgPtr "amdgcn.implicitarg.ptr" 0 Pure Always,
    WavefrontSize "amdgcn.wavefrontsize" 0 Pure Always,
    GroupStaticSize "amdgcn.groupstaticsize" 0 Pure Always,
    IsShared "amdgcn.is.shared" 1 Pure IfOperandsAre,
    IsPrivate "amdgcn.is.private" 1 Pure IfOperandsAre,

    Barrier "amdgcn.s.barrier" 0 Writes Always,
    WaveBarrier "amdgcn.wave.barrier" 0 Writes Always,
    Trap "trap" 0 Writes Always,
    DebugTrap "debugtrap" 0 Writes Always,
    EndProgram "amdgcn.endpgm" 0 Writes Always,
    Sleep "amdgcn.s.sleep" 1 Writes Always,
    SetPriority "amdgcn.s.setprio" 1 Writes Always,

    Rcp "amdgcn.rcp" 1 Pure IfOperandsAre,
    Rsq "amdgcn.rsq" 1 Pure IfOperandsAre,
    Sqrt "amdgcn.sqrt" 1 Pure IfOperandsAre,
    Exp2 "amdgcn.exp2" 1 Pure IfOperandsAre,
    Log2 "amdgcn.log" 1 Pure IfOperandsAre,
    Sin "amdgcn.sin" 1 Pure IfOperandsAre,
    Cos "amdgcn.cos" 1 Pure IfOperandsAre,
    Fract "amdgcn.fract" 1 Pure IfOperandsAre,
    FrexpMant "amdgcn.frexp.mant" 1 Pure IfOperandsAre,
    FrexpExp "amdgcn.frexp.exp" 1 Pure IfOperandsAre,
    Class "amdgcn.class" 2 Pure IfOperandsAre,
    FMed3 "amdgcn.fmed3" 3 Pure IfOperandsAre,
    DivFixup "amdgcn.div.fixup" 3 Pure IfOperandsAre,
    TrigPreop "amdgcn.trig.preop" 2 Pure IfOperandsAre,
    CvtPkRtz "amdgcn.cvt.pkrtz" 2 Pure IfOperandsAre,
    MulU24 "amdgcn.mul.u24" 2 Pure IfOperandsAre,
    MulI24 "amdgcn.mul.i24" 2 Pure IfOperandsAre,
    MulHighU24 "amdgcn.mulhi.u24" 2 Pure IfOperandsAre,
    MulHighI24 "amdgcn.mulhi.i24" 2 Pure IfOperandsAre,
    UBfe "amdgcn.ubfe" 3 Pure IfOperandsAre,
    SBfe "amdgcn.sbfe" 3 Pure IfOperandsAre,
    SignBits "amdgcn.sffbh" 1 Pure IfOperandsAre,
    Perm "amdgcn.perm" 3 Pure IfOperandsAre,
    AlignByte "amdgcn.alignbyte" 3 Pure IfOperandsAre,

    MbcntLo "amdgcn.mbcnt.lo" 2 Pure Never,
    MbcntHi "amdgcn.mbcnt.hi" 2 Pure Never,
    Ballot "amdgcn.ballot" 1 Convergent Always,
    ReadFirstLane "amdgcn.readfirstlane" 1 Convergent Always,
    ReadLane "amdgcn.readlane" 2 Convergent Always,
    WriteLane "amdgcn.writelane" 3 Convergent Never,
    DsBpermute "amdgcn.ds.bpermute" 2 Convergent Never,
    DsPermute "amdgcn.ds.permute" 2 Convergent Never,
    DsSwizzle "amdgcn.ds.swizzle" 2 Convergent Never,

    // Two LDS locations of 4 or 8 bytes in one instruction; the constant byte offsets come last.
    // `(pointer, offset, offset)` gives both as one vector of dwords.
    LdsLoadPair "wavecc.lds.load.pair" 3 Reads IfOperandsAre,
    // `(pointer, value, value, offset, offset)`.
    LdsStorePair "wavecc.lds.store.pair" 5 Writes Always,
}
