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
                    _ if name.contains("buffer.") && !name.contains(".ptr.") => {
                        let (form, rest) = name.strip_prefix("amdgcn.")?.split_once('.')?;
                        Intrinsic::from_name(&format!("amdgcn.{form}.ptr.{rest}"))
                    }
                    _ => None,
                }
            }

            pub fn name(self) -> &'static str {
                const NAMES: &[&str] = &[$($name,)*];
                NAMES[self as usize]
            }

            pub fn operand_count(self) -> usize {
                const COUNTS: &[u8] = &[$($operands,)*];
                COUNTS[self as usize] as usize
            }

            #[inline]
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

/// Where a buffer intrinsic has its operands: any data, the descriptor, any LDS pointer and size, any index, the
/// lane's offset, the scalar offset, any constant offset or format, and the cache bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferOperands {
    /// Also how many data operands there are.
    pub descriptor: usize,
    pub has_lds: bool,
    pub has_index: bool,
    pub scalar_offset: usize,
}

impl BufferOperands {
    /// In the cache bits of a formatted store: the last of its four 16-bit components only fills the dword.
    pub const IS_PADDED: u64 = 1 << 30;
}

impl Intrinsic {
    /// `None` for all but the `raw` and `struct` buffer accesses.
    pub fn buffer_operands(self) -> Option<BufferOperands> {
        use Intrinsic::*;
        if !(RawBufferLoad as usize..=StructBufferAtomicFmax as usize).contains(&(self as usize)) {
            return None;
        }
        let name = self.name();
        let descriptor = match self {
            RawBufferAtomicCmpswap | StructBufferAtomicCmpswap => 2,
            _ => usize::from(!name.contains(".load")),
        };
        let (has_lds, has_index) = (name.ends_with(".lds"), name.starts_with("amdgcn.struct"));
        let scalar_offset = descriptor + 2 * usize::from(has_lds) + usize::from(has_index) + 2;
        Some(BufferOperands { descriptor, has_lds, has_index, scalar_offset })
    }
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
    SleepVar "amdgcn.s.sleep.var" 1 Writes Always,
    SchedulingBarrier "amdgcn.sched.barrier" 1 Writes Always,
    SetPriority "amdgcn.s.setprio" 1 Writes Always,

    // Gives its operand, but no float operation is fused or rearranged across it.
    ArithmeticFence "arithmetic.fence" 1 Pure IfOperandsAre,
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
    InverseBallot "amdgcn.inverse.ballot" 1 Convergent Never,
    ReadFirstLane "amdgcn.readfirstlane" 1 Convergent Always,
    ReadLane "amdgcn.readlane" 2 Convergent Always,
    WriteLane "amdgcn.writelane" 3 Convergent Never,
    DsBpermute "amdgcn.ds.bpermute" 2 Convergent Never,
    DsBpermuteFi "amdgcn.ds.bpermute.fi.b32" 2 Convergent Never,
    DsPermute "amdgcn.ds.permute" 2 Convergent Never,
    DsSwizzle "amdgcn.ds.swizzle" 2 Convergent Never,

    Cubeid "amdgcn.cubeid" 3 Pure IfOperandsAre,
    Cubema "amdgcn.cubema" 3 Pure IfOperandsAre,
    Cubesc "amdgcn.cubesc" 3 Pure IfOperandsAre,
    Cubetc "amdgcn.cubetc" 3 Pure IfOperandsAre,
    FmulLegacy "amdgcn.fmul.legacy" 2 Pure IfOperandsAre,
    FmaLegacy "amdgcn.fma.legacy" 3 Pure IfOperandsAre,
    FmadFtz "amdgcn.fmad.ftz" 3 Pure IfOperandsAre,
    Lerp "amdgcn.lerp" 3 Pure IfOperandsAre,
    SadU8 "amdgcn.sad.u8" 3 Pure IfOperandsAre,
    SadHiU8 "amdgcn.sad.hi.u8" 3 Pure IfOperandsAre,
    SadU16 "amdgcn.sad.u16" 3 Pure IfOperandsAre,
    MsadU8 "amdgcn.msad.u8" 3 Pure IfOperandsAre,
    QsadPkU16U8 "amdgcn.qsad.pk.u16.u8" 3 Pure IfOperandsAre,
    MqsadPkU16U8 "amdgcn.mqsad.pk.u16.u8" 3 Pure IfOperandsAre,
    Bitop3 "amdgcn.bitop3" 4 Pure IfOperandsAre,
    Prng "amdgcn.prng.b32" 1 Pure IfOperandsAre,
    CvtOffF32I4 "amdgcn.cvt.off.f32.i4" 1 Pure IfOperandsAre,
    CvtPkU8F32 "amdgcn.cvt.pk.u8.f32" 3 Pure IfOperandsAre,
    CvtPkI16 "amdgcn.cvt.pk.i16" 2 Pure IfOperandsAre,
    CvtPkU16 "amdgcn.cvt.pk.u16" 2 Pure IfOperandsAre,
    CvtPknormI16 "amdgcn.cvt.pknorm.i16" 2 Pure IfOperandsAre,
    CvtPknormU16 "amdgcn.cvt.pknorm.u16" 2 Pure IfOperandsAre,
    DivFmas "amdgcn.div.fmas" 4 Pure IfOperandsAre,
    DivScale "amdgcn.div.scale" 3 Pure IfOperandsAre,
    Fdot2 "amdgcn.fdot2" 4 Pure IfOperandsAre,
    Fdot2F32Bf16 "amdgcn.fdot2.f32.bf16" 4 Pure IfOperandsAre,
    Fdot2F16F16 "amdgcn.fdot2.f16.f16" 3 Pure IfOperandsAre,
    Fdot2Bf16Bf16 "amdgcn.fdot2.bf16.bf16" 3 Pure IfOperandsAre,
    Sdot2 "amdgcn.sdot2" 4 Pure IfOperandsAre,
    Udot2 "amdgcn.udot2" 4 Pure IfOperandsAre,
    Sdot4 "amdgcn.sdot4" 4 Pure IfOperandsAre,
    Udot4 "amdgcn.udot4" 4 Pure IfOperandsAre,
    Sdot8 "amdgcn.sdot8" 4 Pure IfOperandsAre,
    Udot8 "amdgcn.udot8" 4 Pure IfOperandsAre,
    Sudot4 "amdgcn.sudot4" 6 Pure IfOperandsAre,
    Sudot8 "amdgcn.sudot8" 6 Pure IfOperandsAre,
    Dot4F32Fp8Fp8 "amdgcn.dot4.f32.fp8.fp8" 3 Pure IfOperandsAre,
    Dot4F32Fp8Bf8 "amdgcn.dot4.f32.fp8.bf8" 3 Pure IfOperandsAre,
    Dot4F32Bf8Fp8 "amdgcn.dot4.f32.bf8.fp8" 3 Pure IfOperandsAre,
    Dot4F32Bf8Bf8 "amdgcn.dot4.f32.bf8.bf8" 3 Pure IfOperandsAre,
    CvtF32Fp8 "amdgcn.cvt.f32.fp8" 2 Pure IfOperandsAre,
    CvtPkF32Fp8 "amdgcn.cvt.pk.f32.fp8" 2 Pure IfOperandsAre,
    CvtPkFp8F32 "amdgcn.cvt.pk.fp8.f32" 4 Pure IfOperandsAre,
    CvtF32Bf8 "amdgcn.cvt.f32.bf8" 2 Pure IfOperandsAre,
    CvtPkF32Bf8 "amdgcn.cvt.pk.f32.bf8" 2 Pure IfOperandsAre,
    CvtPkBf8F32 "amdgcn.cvt.pk.bf8.f32" 4 Pure IfOperandsAre,
    CvtSrFp8F32 "amdgcn.cvt.sr.fp8.f32" 4 Pure IfOperandsAre,
    CvtSrBf8F32 "amdgcn.cvt.sr.bf8.f32" 4 Pure IfOperandsAre,
    CvtScalef32PkF32Fp8 "amdgcn.cvt.scalef32.pk.f32.fp8" 3 Pure IfOperandsAre,
    CvtScalef32PkF32Bf8 "amdgcn.cvt.scalef32.pk.f32.bf8" 3 Pure IfOperandsAre,
    CvtScalef32PkF32Fp4 "amdgcn.cvt.scalef32.pk.f32.fp4" 3 Pure IfOperandsAre,
    CvtScalef32PkFp8F32 "amdgcn.cvt.scalef32.pk.fp8.f32" 5 Pure IfOperandsAre,
    CvtScalef32PkBf8F32 "amdgcn.cvt.scalef32.pk.bf8.f32" 5 Pure IfOperandsAre,
    CvtScalef32PkFp4F32 "amdgcn.cvt.scalef32.pk.fp4.f32" 5 Pure IfOperandsAre,
    CvtScalef32PkF16Fp8 "amdgcn.cvt.scalef32.pk.f16.fp8" 3 Pure IfOperandsAre,
    CvtScalef32PkF16Bf8 "amdgcn.cvt.scalef32.pk.f16.bf8" 3 Pure IfOperandsAre,
    CvtScalef32PkF16Fp4 "amdgcn.cvt.scalef32.pk.f16.fp4" 3 Pure IfOperandsAre,
    CvtScalef32PkFp8F16 "amdgcn.cvt.scalef32.pk.fp8.f16" 4 Pure IfOperandsAre,
    CvtScalef32PkBf8F16 "amdgcn.cvt.scalef32.pk.bf8.f16" 4 Pure IfOperandsAre,
    CvtScalef32PkFp4F16 "amdgcn.cvt.scalef32.pk.fp4.f16" 4 Pure IfOperandsAre,
    CvtScalef32PkBf16Fp8 "amdgcn.cvt.scalef32.pk.bf16.fp8" 3 Pure IfOperandsAre,
    CvtScalef32PkBf16Bf8 "amdgcn.cvt.scalef32.pk.bf16.bf8" 3 Pure IfOperandsAre,
    CvtScalef32PkBf16Fp4 "amdgcn.cvt.scalef32.pk.bf16.fp4" 3 Pure IfOperandsAre,
    CvtScalef32PkFp8Bf16 "amdgcn.cvt.scalef32.pk.fp8.bf16" 4 Pure IfOperandsAre,
    CvtScalef32PkBf8Bf16 "amdgcn.cvt.scalef32.pk.bf8.bf16" 4 Pure IfOperandsAre,
    CvtScalef32PkFp4Bf16 "amdgcn.cvt.scalef32.pk.fp4.bf16" 4 Pure IfOperandsAre,
    CvtScalef32F32Fp8 "amdgcn.cvt.scalef32.f32.fp8" 3 Pure IfOperandsAre,
    CvtScalef32F32Bf8 "amdgcn.cvt.scalef32.f32.bf8" 3 Pure IfOperandsAre,

    UpdateDpp "amdgcn.update.dpp" 6 Convergent Never,
    MovDpp "amdgcn.mov.dpp" 5 Convergent Never,
    MovDpp8 "amdgcn.mov.dpp8" 2 Convergent Never,
    Permlane16 "amdgcn.permlane16" 6 Convergent Never,
    Permlanex16 "amdgcn.permlanex16" 6 Convergent Never,
    Permlane16Var "amdgcn.permlane16.var" 5 Convergent Never,
    Permlanex16Var "amdgcn.permlanex16.var" 5 Convergent Never,
    Permlane64 "amdgcn.permlane64" 1 Convergent Never,
    Permlane16Swap "amdgcn.permlane16.swap" 4 Convergent Never,
    Permlane32Swap "amdgcn.permlane32.swap" 4 Convergent Never,
    DsReadTr16B64 "amdgcn.ds.read.tr16.b64" 1 Writes Never,
    DsReadTr8B64 "amdgcn.ds.read.tr8.b64" 1 Writes Never,
    DsReadTr4B64 "amdgcn.ds.read.tr4.b64" 1 Writes Never,
    DsReadTr6B96 "amdgcn.ds.read.tr6.b96" 1 Writes Never,
    GlobalLoadTrB64 "amdgcn.global.load.tr.b64" 1 Writes Never,
    GlobalLoadTrB128 "amdgcn.global.load.tr.b128" 1 Writes Never,
    GlobalLoadLds "amdgcn.global.load.lds" 5 Writes Never,
    LoadToLds "amdgcn.load.to.lds" 5 Writes Never,
    GlobalLoadAsyncLds "amdgcn.global.load.async.lds" 5 Writes Never,
    WaveReduceAdd "amdgcn.wave.reduce.add" 2 Convergent Always,
    WaveReduceSub "amdgcn.wave.reduce.sub" 2 Convergent Always,
    WaveReduceSMin "amdgcn.wave.reduce.min" 2 Convergent Always,
    WaveReduceUMin "amdgcn.wave.reduce.umin" 2 Convergent Always,
    WaveReduceSMax "amdgcn.wave.reduce.max" 2 Convergent Always,
    WaveReduceUMax "amdgcn.wave.reduce.umax" 2 Convergent Always,
    WaveReduceAnd "amdgcn.wave.reduce.and" 2 Convergent Always,
    WaveReduceOr "amdgcn.wave.reduce.or" 2 Convergent Always,
    WaveReduceXor "amdgcn.wave.reduce.xor" 2 Convergent Always,
    WaveReduceFAdd "amdgcn.wave.reduce.fadd" 2 Convergent Always,
    WaveReduceFSub "amdgcn.wave.reduce.fsub" 2 Convergent Always,
    WaveReduceFMin "amdgcn.wave.reduce.fmin" 2 Convergent Always,
    WaveReduceFMax "amdgcn.wave.reduce.fmax" 2 Convergent Always,
    DsAppend "amdgcn.ds.append" 2 Writes Never,
    DsConsume "amdgcn.ds.consume" 2 Writes Never,

    // The alignment is an operand, as it was before LLVM 22. The pointer is one for all lanes or one for each.
    MaskedLoad "masked.load" 4 Reads Never,
    MaskedStore "masked.store" 4 Writes Never,
    MaskedGather "masked.gather" 4 Reads Never,
    MaskedScatter "masked.scatter" 4 Writes Never,

    GwsInit "amdgcn.ds.gws.init" 2 Writes Always,
    GwsBarrier "amdgcn.ds.gws.barrier" 2 Writes Always,
    GwsSemaBr "amdgcn.ds.gws.sema.br" 2 Writes Always,
    GwsSemaP "amdgcn.ds.gws.sema.p" 1 Writes Always,
    GwsSemaV "amdgcn.ds.gws.sema.v" 1 Writes Always,
    GwsSemaReleaseAll "amdgcn.ds.gws.sema.release.all" 1 Writes Always,
    SteadyCounter "readsteadycounter" 0 Writes Always,
    CycleCounter "readcyclecounter" 0 Writes Always,
    SendMessageReturning "amdgcn.s.sendmsg.rtn" 1 Writes Always,
    WaveId "amdgcn.wave.id" 0 Pure Always,
    BarrierSignal "amdgcn.s.barrier.signal" 1 Writes Always,
    BarrierWait "amdgcn.s.barrier.wait" 1 Writes Always,
    WaitCounts "amdgcn.s.waitcnt" 1 Writes Always,
    WaitLoadCount "amdgcn.s.wait.loadcnt" 1 Writes Always,
    WaitStoreCount "amdgcn.s.wait.storecnt" 1 Writes Always,
    WaitDsCount "amdgcn.s.wait.dscnt" 1 Writes Always,
    WaitKmCount "amdgcn.s.wait.kmcnt" 1 Writes Always,
    WaitExpCount "amdgcn.s.wait.expcnt" 1 Writes Always,
    WaitSampleCount "amdgcn.s.wait.samplecnt" 1 Writes Always,
    WaitBvhCount "amdgcn.s.wait.bvhcnt" 1 Writes Always,
    AsyncMark "amdgcn.asyncmark" 0 Writes Always,
    WaitAsyncMark "amdgcn.wait.asyncmark" 1 Writes Always,
    SendMessage "amdgcn.s.sendmsg" 2 Writes Always,
    Nop "amdgcn.s.nop" 1 Writes Always,
    TraceData "amdgcn.s.ttracedata" 1 Writes Always,
    TraceDataImm "amdgcn.s.ttracedata.imm" 1 Writes Always,
    SetHalt "amdgcn.s.sethalt" 1 Writes Always,
    IncPerfLevel "amdgcn.s.incperflevel" 1 Writes Always,
    DecPerfLevel "amdgcn.s.decperflevel" 1 Writes Always,
    GetReg "amdgcn.s.getreg" 1 Writes Always,
    SetReg "amdgcn.s.setreg" 2 Writes Always,
    GetPc "amdgcn.s.getpc" 0 Writes Always,
    MemTime "amdgcn.s.memtime" 0 Writes Always,
    MemRealTime "amdgcn.s.memrealtime" 0 Writes Always,
    DcacheInv "amdgcn.s.dcache.inv" 0 Writes Always,
    DcacheInvVol "amdgcn.s.dcache.inv.vol" 0 Writes Always,
    DcacheWb "amdgcn.s.dcache.wb" 0 Writes Always,

    // The descriptor of these is a `ptr addrspace(8)` or, under the same name without `ptr`, a `<4 x i32>`.
    MakeBufferResource "amdgcn.make.buffer.rsrc" 4 Pure IfOperandsAre,
    ScalarBufferLoad "amdgcn.s.buffer.load" 3 Reads IfOperandsAre,
    // `buffer_operands` relies on the order of these: from here to the last atomic.
    RawBufferLoad "amdgcn.raw.ptr.buffer.load" 4 Reads IfOperandsAre,
    StructBufferLoad "amdgcn.struct.ptr.buffer.load" 5 Reads IfOperandsAre,
    RawBufferStore "amdgcn.raw.ptr.buffer.store" 5 Writes Never,
    StructBufferStore "amdgcn.struct.ptr.buffer.store" 6 Writes Never,
    RawBufferLoadFormat "amdgcn.raw.ptr.buffer.load.format" 4 Reads IfOperandsAre,
    StructBufferLoadFormat "amdgcn.struct.ptr.buffer.load.format" 5 Reads IfOperandsAre,
    RawBufferStoreFormat "amdgcn.raw.ptr.buffer.store.format" 5 Writes Never,
    StructBufferStoreFormat "amdgcn.struct.ptr.buffer.store.format" 6 Writes Never,
    RawTypedBufferLoad "amdgcn.raw.ptr.tbuffer.load" 5 Reads IfOperandsAre,
    StructTypedBufferLoad "amdgcn.struct.ptr.tbuffer.load" 6 Reads IfOperandsAre,
    RawTypedBufferStore "amdgcn.raw.ptr.tbuffer.store" 6 Writes Never,
    StructTypedBufferStore "amdgcn.struct.ptr.tbuffer.store" 7 Writes Never,
    RawAtomicBufferLoad "amdgcn.raw.ptr.atomic.buffer.load" 4 Writes IfOperandsAre,
    StructAtomicBufferLoad "amdgcn.struct.ptr.atomic.buffer.load" 5 Writes IfOperandsAre,
    RawBufferLoadLds "amdgcn.raw.ptr.buffer.load.lds" 7 Writes Never,
    StructBufferLoadLds "amdgcn.struct.ptr.buffer.load.lds" 8 Writes Never,
    RawBufferLoadAsyncLds "amdgcn.raw.ptr.buffer.load.async.lds" 7 Writes Never,
    StructBufferLoadAsyncLds "amdgcn.struct.ptr.buffer.load.async.lds" 8 Writes Never,
    RawBufferAtomicCmpswap "amdgcn.raw.ptr.buffer.atomic.cmpswap" 6 Writes Never,
    StructBufferAtomicCmpswap "amdgcn.struct.ptr.buffer.atomic.cmpswap" 7 Writes Never,
    RawBufferAtomicSwap "amdgcn.raw.ptr.buffer.atomic.swap" 5 Writes Never,
    StructBufferAtomicSwap "amdgcn.struct.ptr.buffer.atomic.swap" 6 Writes Never,
    RawBufferAtomicAdd "amdgcn.raw.ptr.buffer.atomic.add" 5 Writes Never,
    StructBufferAtomicAdd "amdgcn.struct.ptr.buffer.atomic.add" 6 Writes Never,
    RawBufferAtomicSub "amdgcn.raw.ptr.buffer.atomic.sub" 5 Writes Never,
    StructBufferAtomicSub "amdgcn.struct.ptr.buffer.atomic.sub" 6 Writes Never,
    RawBufferAtomicSmin "amdgcn.raw.ptr.buffer.atomic.smin" 5 Writes Never,
    StructBufferAtomicSmin "amdgcn.struct.ptr.buffer.atomic.smin" 6 Writes Never,
    RawBufferAtomicUmin "amdgcn.raw.ptr.buffer.atomic.umin" 5 Writes Never,
    StructBufferAtomicUmin "amdgcn.struct.ptr.buffer.atomic.umin" 6 Writes Never,
    RawBufferAtomicSmax "amdgcn.raw.ptr.buffer.atomic.smax" 5 Writes Never,
    StructBufferAtomicSmax "amdgcn.struct.ptr.buffer.atomic.smax" 6 Writes Never,
    RawBufferAtomicUmax "amdgcn.raw.ptr.buffer.atomic.umax" 5 Writes Never,
    StructBufferAtomicUmax "amdgcn.struct.ptr.buffer.atomic.umax" 6 Writes Never,
    RawBufferAtomicAnd "amdgcn.raw.ptr.buffer.atomic.and" 5 Writes Never,
    StructBufferAtomicAnd "amdgcn.struct.ptr.buffer.atomic.and" 6 Writes Never,
    RawBufferAtomicOr "amdgcn.raw.ptr.buffer.atomic.or" 5 Writes Never,
    StructBufferAtomicOr "amdgcn.struct.ptr.buffer.atomic.or" 6 Writes Never,
    RawBufferAtomicXor "amdgcn.raw.ptr.buffer.atomic.xor" 5 Writes Never,
    StructBufferAtomicXor "amdgcn.struct.ptr.buffer.atomic.xor" 6 Writes Never,
    RawBufferAtomicInc "amdgcn.raw.ptr.buffer.atomic.inc" 5 Writes Never,
    StructBufferAtomicInc "amdgcn.struct.ptr.buffer.atomic.inc" 6 Writes Never,
    RawBufferAtomicDec "amdgcn.raw.ptr.buffer.atomic.dec" 5 Writes Never,
    StructBufferAtomicDec "amdgcn.struct.ptr.buffer.atomic.dec" 6 Writes Never,
    RawBufferAtomicFadd "amdgcn.raw.ptr.buffer.atomic.fadd" 5 Writes Never,
    StructBufferAtomicFadd "amdgcn.struct.ptr.buffer.atomic.fadd" 6 Writes Never,
    RawBufferAtomicFmin "amdgcn.raw.ptr.buffer.atomic.fmin" 5 Writes Never,
    StructBufferAtomicFmin "amdgcn.struct.ptr.buffer.atomic.fmin" 6 Writes Never,
    RawBufferAtomicFmax "amdgcn.raw.ptr.buffer.atomic.fmax" 5 Writes Never,
    StructBufferAtomicFmax "amdgcn.struct.ptr.buffer.atomic.fmax" 6 Writes Never,

    // Each is the instruction of the same name. A `tied` one keeps the other halves of its addend's registers.
    MfmaF3216x16x16bf161k "amdgcn.mfma.f32.16x16x16bf16.1k" 6 Convergent Never,
    MfmaF3216x16x16f16 "amdgcn.mfma.f32.16x16x16f16" 6 Convergent Never,
    MfmaF3216x16x1f32 "amdgcn.mfma.f32.16x16x1f32" 6 Convergent Never,
    MfmaF3216x16x2bf16 "amdgcn.mfma.f32.16x16x2bf16" 6 Convergent Never,
    MfmaF3216x16x32Bf16 "amdgcn.mfma.f32.16x16x32.bf16" 6 Convergent Never,
    MfmaF3216x16x32F16 "amdgcn.mfma.f32.16x16x32.f16" 6 Convergent Never,
    MfmaF3216x16x4bf161k "amdgcn.mfma.f32.16x16x4bf16.1k" 6 Convergent Never,
    MfmaF3216x16x4f16 "amdgcn.mfma.f32.16x16x4f16" 6 Convergent Never,
    MfmaF3216x16x4f32 "amdgcn.mfma.f32.16x16x4f32" 6 Convergent Never,
    MfmaF3216x16x8Xf32 "amdgcn.mfma.f32.16x16x8.xf32" 6 Convergent Never,
    MfmaF3216x16x8bf16 "amdgcn.mfma.f32.16x16x8bf16" 6 Convergent Never,
    MfmaF3232x32x16Bf16 "amdgcn.mfma.f32.32x32x16.bf16" 6 Convergent Never,
    MfmaF3232x32x16F16 "amdgcn.mfma.f32.32x32x16.f16" 6 Convergent Never,
    MfmaF3232x32x1f32 "amdgcn.mfma.f32.32x32x1f32" 6 Convergent Never,
    MfmaF3232x32x2bf16 "amdgcn.mfma.f32.32x32x2bf16" 6 Convergent Never,
    MfmaF3232x32x2f32 "amdgcn.mfma.f32.32x32x2f32" 6 Convergent Never,
    MfmaF3232x32x4Xf32 "amdgcn.mfma.f32.32x32x4.xf32" 6 Convergent Never,
    MfmaF3232x32x4bf16 "amdgcn.mfma.f32.32x32x4bf16" 6 Convergent Never,
    MfmaF3232x32x4bf161k "amdgcn.mfma.f32.32x32x4bf16.1k" 6 Convergent Never,
    MfmaF3232x32x4f16 "amdgcn.mfma.f32.32x32x4f16" 6 Convergent Never,
    MfmaF3232x32x8bf161k "amdgcn.mfma.f32.32x32x8bf16.1k" 6 Convergent Never,
    MfmaF3232x32x8f16 "amdgcn.mfma.f32.32x32x8f16" 6 Convergent Never,
    MfmaF324x4x1f32 "amdgcn.mfma.f32.4x4x1f32" 6 Convergent Never,
    MfmaF324x4x2bf16 "amdgcn.mfma.f32.4x4x2bf16" 6 Convergent Never,
    MfmaF324x4x4bf161k "amdgcn.mfma.f32.4x4x4bf16.1k" 6 Convergent Never,
    MfmaF324x4x4f16 "amdgcn.mfma.f32.4x4x4f16" 6 Convergent Never,
    MfmaF6416x16x4f64 "amdgcn.mfma.f64.16x16x4f64" 6 Convergent Never,
    MfmaF644x4x4f64 "amdgcn.mfma.f64.4x4x4f64" 6 Convergent Never,
    MfmaI3216x16x16i8 "amdgcn.mfma.i32.16x16x16i8" 6 Convergent Never,
    MfmaI3216x16x32I8 "amdgcn.mfma.i32.16x16x32.i8" 6 Convergent Never,
    MfmaI3216x16x4i8 "amdgcn.mfma.i32.16x16x4i8" 6 Convergent Never,
    MfmaI3216x16x64I8 "amdgcn.mfma.i32.16x16x64.i8" 6 Convergent Never,
    MfmaI3232x32x16I8 "amdgcn.mfma.i32.32x32x16.i8" 6 Convergent Never,
    MfmaI3232x32x32I8 "amdgcn.mfma.i32.32x32x32.i8" 6 Convergent Never,
    MfmaI3232x32x4i8 "amdgcn.mfma.i32.32x32x4i8" 6 Convergent Never,
    MfmaI3232x32x8i8 "amdgcn.mfma.i32.32x32x8i8" 6 Convergent Never,
    MfmaI324x4x4i8 "amdgcn.mfma.i32.4x4x4i8" 6 Convergent Never,
    MfmaF3216x16x32Bf8Bf8 "amdgcn.mfma.f32.16x16x32.bf8.bf8" 6 Convergent Never,
    MfmaF3216x16x32Bf8Fp8 "amdgcn.mfma.f32.16x16x32.bf8.fp8" 6 Convergent Never,
    MfmaF3216x16x32Fp8Bf8 "amdgcn.mfma.f32.16x16x32.fp8.bf8" 6 Convergent Never,
    MfmaF3216x16x32Fp8Fp8 "amdgcn.mfma.f32.16x16x32.fp8.fp8" 6 Convergent Never,
    MfmaF3232x32x16Bf8Bf8 "amdgcn.mfma.f32.32x32x16.bf8.bf8" 6 Convergent Never,
    MfmaF3232x32x16Bf8Fp8 "amdgcn.mfma.f32.32x32x16.bf8.fp8" 6 Convergent Never,
    MfmaF3232x32x16Fp8Bf8 "amdgcn.mfma.f32.32x32x16.fp8.bf8" 6 Convergent Never,
    MfmaF3232x32x16Fp8Fp8 "amdgcn.mfma.f32.32x32x16.fp8.fp8" 6 Convergent Never,
    MfmaScaleF3216x16x128F8f6f4 "amdgcn.mfma.scale.f32.16x16x128.f8f6f4" 9 Convergent Never,
    MfmaScaleF3232x32x64F8f6f4 "amdgcn.mfma.scale.f32.32x32x64.f8f6f4" 9 Convergent Never,
    SmfmacF3216x16x128Bf8Bf8 "amdgcn.smfmac.f32.16x16x128.bf8.bf8" 6 Convergent Never,
    SmfmacF3216x16x128Bf8Fp8 "amdgcn.smfmac.f32.16x16x128.bf8.fp8" 6 Convergent Never,
    SmfmacF3216x16x128Fp8Bf8 "amdgcn.smfmac.f32.16x16x128.fp8.bf8" 6 Convergent Never,
    SmfmacF3216x16x128Fp8Fp8 "amdgcn.smfmac.f32.16x16x128.fp8.fp8" 6 Convergent Never,
    SmfmacF3216x16x32Bf16 "amdgcn.smfmac.f32.16x16x32.bf16" 6 Convergent Never,
    SmfmacF3216x16x32F16 "amdgcn.smfmac.f32.16x16x32.f16" 6 Convergent Never,
    SmfmacF3216x16x64Bf16 "amdgcn.smfmac.f32.16x16x64.bf16" 6 Convergent Never,
    SmfmacF3216x16x64Bf8Bf8 "amdgcn.smfmac.f32.16x16x64.bf8.bf8" 6 Convergent Never,
    SmfmacF3216x16x64Bf8Fp8 "amdgcn.smfmac.f32.16x16x64.bf8.fp8" 6 Convergent Never,
    SmfmacF3216x16x64F16 "amdgcn.smfmac.f32.16x16x64.f16" 6 Convergent Never,
    SmfmacF3216x16x64Fp8Bf8 "amdgcn.smfmac.f32.16x16x64.fp8.bf8" 6 Convergent Never,
    SmfmacF3216x16x64Fp8Fp8 "amdgcn.smfmac.f32.16x16x64.fp8.fp8" 6 Convergent Never,
    SmfmacF3232x32x16Bf16 "amdgcn.smfmac.f32.32x32x16.bf16" 6 Convergent Never,
    SmfmacF3232x32x16F16 "amdgcn.smfmac.f32.32x32x16.f16" 6 Convergent Never,
    SmfmacF3232x32x32Bf16 "amdgcn.smfmac.f32.32x32x32.bf16" 6 Convergent Never,
    SmfmacF3232x32x32Bf8Bf8 "amdgcn.smfmac.f32.32x32x32.bf8.bf8" 6 Convergent Never,
    SmfmacF3232x32x32Bf8Fp8 "amdgcn.smfmac.f32.32x32x32.bf8.fp8" 6 Convergent Never,
    SmfmacF3232x32x32F16 "amdgcn.smfmac.f32.32x32x32.f16" 6 Convergent Never,
    SmfmacF3232x32x32Fp8Bf8 "amdgcn.smfmac.f32.32x32x32.fp8.bf8" 6 Convergent Never,
    SmfmacF3232x32x32Fp8Fp8 "amdgcn.smfmac.f32.32x32x32.fp8.fp8" 6 Convergent Never,
    SmfmacF3232x32x64Bf8Bf8 "amdgcn.smfmac.f32.32x32x64.bf8.bf8" 6 Convergent Never,
    SmfmacF3232x32x64Bf8Fp8 "amdgcn.smfmac.f32.32x32x64.bf8.fp8" 6 Convergent Never,
    SmfmacF3232x32x64Fp8Bf8 "amdgcn.smfmac.f32.32x32x64.fp8.bf8" 6 Convergent Never,
    SmfmacF3232x32x64Fp8Fp8 "amdgcn.smfmac.f32.32x32x64.fp8.fp8" 6 Convergent Never,
    SmfmacI3216x16x128I8 "amdgcn.smfmac.i32.16x16x128.i8" 6 Convergent Never,
    SmfmacI3216x16x64I8 "amdgcn.smfmac.i32.16x16x64.i8" 6 Convergent Never,
    SmfmacI3232x32x32I8 "amdgcn.smfmac.i32.32x32x32.i8" 6 Convergent Never,
    SmfmacI3232x32x64I8 "amdgcn.smfmac.i32.32x32x64.i8" 6 Convergent Never,
    WmmaF3216x16x16F16 "amdgcn.wmma.f32.16x16x16.f16" 3 Convergent Never,
    WmmaF3216x16x16Bf16 "amdgcn.wmma.f32.16x16x16.bf16" 3 Convergent Never,
    WmmaF1616x16x16F16 "amdgcn.wmma.f16.16x16x16.f16" 4 Convergent Never,
    WmmaBf1616x16x16Bf16 "amdgcn.wmma.bf16.16x16x16.bf16" 4 Convergent Never,
    WmmaF1616x16x16F16Tied "amdgcn.wmma.f16.16x16x16.f16.tied" 4 Convergent Never,
    WmmaBf1616x16x16Bf16Tied "amdgcn.wmma.bf16.16x16x16.bf16.tied" 4 Convergent Never,
    WmmaI3216x16x16Iu8 "amdgcn.wmma.i32.16x16x16.iu8" 6 Convergent Never,
    WmmaI3216x16x16Iu4 "amdgcn.wmma.i32.16x16x16.iu4" 6 Convergent Never,
    WmmaI3216x16x32Iu4 "amdgcn.wmma.i32.16x16x32.iu4" 6 Convergent Never,
    WmmaF3216x16x16Fp8Fp8 "amdgcn.wmma.f32.16x16x16.fp8.fp8" 3 Convergent Never,
    WmmaF3216x16x16Fp8Bf8 "amdgcn.wmma.f32.16x16x16.fp8.bf8" 3 Convergent Never,
    WmmaF3216x16x16Bf8Fp8 "amdgcn.wmma.f32.16x16x16.bf8.fp8" 3 Convergent Never,
    WmmaF3216x16x16Bf8Bf8 "amdgcn.wmma.f32.16x16x16.bf8.bf8" 3 Convergent Never,
    SwmmacF3216x16x32F16 "amdgcn.swmmac.f32.16x16x32.f16" 4 Convergent Never,
    SwmmacF3216x16x32Bf16 "amdgcn.swmmac.f32.16x16x32.bf16" 4 Convergent Never,
    SwmmacF3216x16x32Fp8Fp8 "amdgcn.swmmac.f32.16x16x32.fp8.fp8" 4 Convergent Never,
    SwmmacF3216x16x32Fp8Bf8 "amdgcn.swmmac.f32.16x16x32.fp8.bf8" 4 Convergent Never,
    SwmmacF3216x16x32Bf8Fp8 "amdgcn.swmmac.f32.16x16x32.bf8.fp8" 4 Convergent Never,
    SwmmacF3216x16x32Bf8Bf8 "amdgcn.swmmac.f32.16x16x32.bf8.bf8" 4 Convergent Never,
    SwmmacF1616x16x32F16 "amdgcn.swmmac.f16.16x16x32.f16" 4 Convergent Never,
    SwmmacBf1616x16x32Bf16 "amdgcn.swmmac.bf16.16x16x32.bf16" 4 Convergent Never,
    SwmmacI3216x16x32Iu8 "amdgcn.swmmac.i32.16x16x32.iu8" 7 Convergent Never,
    SwmmacI3216x16x32Iu4 "amdgcn.swmmac.i32.16x16x32.iu4" 7 Convergent Never,
    SwmmacI3216x16x64Iu4 "amdgcn.swmmac.i32.16x16x64.iu4" 7 Convergent Never,

    R600GroupCountX "r600.read.ngroups.x" 0 Pure Always,
    R600GroupCountY "r600.read.ngroups.y" 0 Pure Always,
    R600GroupCountZ "r600.read.ngroups.z" 0 Pure Always,
    R600GlobalSizeX "r600.read.global.size.x" 0 Pure Always,
    R600GlobalSizeY "r600.read.global.size.y" 0 Pure Always,
    R600GlobalSizeZ "r600.read.global.size.z" 0 Pure Always,
    R600GroupSizeX "r600.read.local.size.x" 0 Pure Always,
    R600GroupSizeY "r600.read.local.size.y" 0 Pure Always,
    R600GroupSizeZ "r600.read.local.size.z" 0 Pure Always,
    R600ImplicitArgPtr "r600.implicitarg.ptr" 0 Pure Always,
    R600Rsq "r600.recipsqrt.ieee" 1 Pure IfOperandsAre,
    R600RsqClamped "r600.recipsqrt.clamped" 1 Pure IfOperandsAre,
    R600Cube "r600.cube" 1 Pure IfOperandsAre,
    R600Dot4 "r600.dot4" 2 Pure IfOperandsAre,
    R600Kill "r600.kill" 1 Writes Always,
    R600Export "r600.store.swizzle" 3 Writes Always,
    R600StreamOutput "r600.store.stream.output" 4 Writes Always,
    R600StoreTyped "r600.rat.store.typed" 3 Writes Always,
    R600Tex "r600.tex" 10 Convergent Never,
    R600Texc "r600.texc" 10 Convergent Never,
    R600Txl "r600.txl" 10 Convergent Never,
    R600Txlc "r600.txlc" 10 Convergent Never,
    R600Txb "r600.txb" 10 Convergent Never,
    R600Txbc "r600.txbc" 10 Convergent Never,
    R600Txf "r600.txf" 10 Convergent Never,
    R600Txq "r600.txq" 10 Convergent Never,
    R600Ddx "r600.ddx" 10 Convergent Never,
    R600Ddy "r600.ddy" 10 Convergent Never,

    // Two LDS locations of 4 or 8 bytes in one instruction; the constant byte offsets come last.
    // `(pointer, offset, offset)` gives both as one vector of dwords.
    LdsLoadPair "wavecc.lds.load.pair" 3 Reads IfOperandsAre,
    // `(pointer, value, value, offset, offset)`.
    LdsStorePair "wavecc.lds.store.pair" 5 Writes Always,
    // Extends the function's part of the stack up to this address, unless it already goes that far.
    StackReach "wavecc.stack.reach" 1 Writes Always,
    // Asks for this many copies of the loop around it: 0 for one per iteration, and 1 to leave it alone.
    Unroll "wavecc.unroll" 1 Writes Always,
}
