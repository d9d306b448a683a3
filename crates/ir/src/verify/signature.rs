//! The types that each intrinsic takes and gives.

use crate::{AddressSpace, BufferOperands, Function, Intrinsic, Type, Value};
use Pattern::*;
use smallvec::{SmallVec, smallvec};

#[derive(Clone, Copy)]
enum Pattern {
    Is(Type),
    OneOf(&'static [Type]),
    /// A constant of this type.
    Immediate(Type),
    Any,
    /// A pointer into any address space, or a vector of them.
    Pointers,
    /// The type of the first operand.
    First,
}

const VOID: Pattern = Is(Type::VOID);
const I1: Pattern = Is(Type::I1);
const I32: Pattern = Is(Type::I32);
const F32: Pattern = Is(Type::F32);
const FOUR_FLOATS: Pattern = Is(Type::F32.vector(4));
const FOUR_INTS: Pattern = Is(Type::I32.vector(4));
const WORD: Pattern = OneOf(&[Type::I32, Type::I64]);
const FLOAT: Pattern = OneOf(&[Type::F16, Type::F32, Type::F64]);
const SHORT_FLOAT: Pattern = OneOf(&[Type::F16, Type::F32]);
const LONG_FLOAT: Pattern = OneOf(&[Type::F32, Type::F64]);
const I16X2: Pattern = Is(Type::I16.vector(2));
const BF16X2: Pattern = Is(Type::BF16.vector(2));
const F32X2: Pattern = Is(Type::F32.vector(2));
const F16X2: Pattern = Is(Type::F16.vector(2));
const FLAG: Pattern = Immediate(Type::I1);
const NUMBER: Pattern = Immediate(Type::I32);
const LOCAL: Pattern = Is(Type::LOCAL_PTR);
const REGION_PTR: Type = Type::ptr(AddressSpace(2));
const FAT_PTR: Type = Type::ptr(AddressSpace::BUFFER_FAT);
const NARROW_CONSTANT_PTR: Type = Type::ptr(AddressSpace::CONSTANT.narrow());
const DESCRIPTOR: Pattern = OneOf(&[Type::ptr(AddressSpace(8)), Type::I32.vector(4)]);

/// `None` for the families whose types follow a rule. One with two results gives `void`.
fn listed_signature(intrinsic: Intrinsic) -> Option<&'static [Pattern]> {
    use Intrinsic::*;
    Some(match intrinsic {
        WorkitemIdX | WorkitemIdY | WorkitemIdZ | WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ | WavefrontSize
        | GroupStaticSize => &[I32],
        DispatchPtr | QueuePtr | KernargSegmentPtr | ImplicitArgPtr => &[Is(Type::CONSTANT_PTR)],
        R600GroupCountX | R600GroupCountY | R600GroupCountZ | R600GlobalSizeX | R600GlobalSizeY | R600GlobalSizeZ
        | R600GroupSizeX | R600GroupSizeY | R600GroupSizeZ => &[I32],
        R600ImplicitArgPtr => const { &[Is(Type::ptr(crate::AddressSpace(7).narrow()))] },
        R600Rsq | R600RsqClamped => &[F32, F32],
        R600Cube => &[FOUR_FLOATS, FOUR_FLOATS],
        R600Dot4 => &[F32, FOUR_FLOATS, FOUR_FLOATS],
        R600Kill => &[VOID, F32],
        R600Export => &[VOID, FOUR_FLOATS, I32, I32],
        R600StreamOutput => &[VOID, FOUR_FLOATS, I32, I32, I32],
        R600StoreTyped => &[VOID, FOUR_INTS, FOUR_INTS, I32],
        R600Txf | R600Txq => &[FOUR_FLOATS, FOUR_INTS, I32, I32, I32, I32, I32, I32, I32, I32, I32],
        R600Tex | R600Texc | R600Txl | R600Txlc | R600Txb | R600Txbc | R600Ddx | R600Ddy => {
            &[FOUR_FLOATS, FOUR_FLOATS, I32, I32, I32, I32, I32, I32, I32, I32, I32]
        }
        DispatchId => &[Is(Type::I64)],
        IsShared | IsPrivate => &[I1, Is(Type::FLAT_PTR)],
        Barrier | WaveBarrier | Trap | DebugTrap | EndProgram => &[VOID],
        Sleep | SchedulingBarrier | Unroll => &[VOID, Immediate(Type::I32)],
        SetPriority => &[VOID, Immediate(Type::I16)],
        Rcp | Rsq | Sqrt | Fract | FrexpMant => &[First, FLOAT],
        Exp2 | Log2 | Sin | Cos => &[First, SHORT_FLOAT],
        FrexpExp => &[OneOf(&[Type::I16, Type::I32]), FLOAT],
        Class => &[I1, FLOAT, I32],
        FMed3 => &[First, SHORT_FLOAT, First, First],
        DivFixup => &[First, FLOAT, First, First],
        TrigPreop => &[First, Is(Type::F64), I32],
        CvtPkRtz => const { &[Is(Type::F16.vector(2)), F32, F32] },
        MulU24 | MulI24 => &[WORD, I32, I32],
        MulHighU24 | MulHighI24 | MbcntLo | MbcntHi | DsBpermute | DsBpermuteFi | DsPermute => &[I32, I32, I32],
        UBfe | SBfe => &[First, WORD, I32, I32],
        SignBits | Prng => &[I32, I32],
        Perm | AlignByte => &[I32, I32, I32, I32],
        Ballot => &[WORD, I1],
        InverseBallot => &[I1, WORD],
        ReadFirstLane | ArithmeticFence => &[First, Any],
        ReadLane => &[First, Any, I32],
        WriteLane => &[First, Any, I32, First],
        DsSwizzle => &[I32, I32, Immediate(Type::I32)],
        Cubeid | Cubema | Cubesc | Cubetc | FmaLegacy => &[F32, F32, F32, F32],
        FmulLegacy => &[F32, F32, F32],
        FmadFtz => &[First, SHORT_FLOAT, First, First],
        Lerp | SadU8 | SadHiU8 | SadU16 | MsadU8 => &[I32, I32, I32, I32],
        QsadPkU16U8 | MqsadPkU16U8 => &[Is(Type::I64), Is(Type::I64), I32, Is(Type::I64)],
        Bitop3 => &[First, OneOf(&[Type::I16, Type::I32]), First, First, NUMBER],
        CvtOffF32I4 => &[F32, I32],
        CvtPkU8F32 => &[I32, F32, I32, I32],
        CvtPkI16 | CvtPkU16 => &[I16X2, I32, I32],
        CvtPknormI16 | CvtPknormU16 => &[I16X2, F32, F32],
        DivFmas => &[First, LONG_FLOAT, First, First, I1],
        DivScale => &[VOID, LONG_FLOAT, First, FLAG],
        Fdot2 => &[F32, F16X2, F16X2, F32, FLAG],
        Fdot2F32Bf16 => &[F32, BF16X2, BF16X2, F32, FLAG],
        Fdot2F16F16 => &[Is(Type::F16), F16X2, F16X2, Is(Type::F16)],
        Fdot2Bf16Bf16 => &[Is(Type::BF16), BF16X2, BF16X2, Is(Type::BF16)],
        Sdot2 | Udot2 => &[I32, I16X2, I16X2, I32, FLAG],
        Sdot4 | Udot4 | Sdot8 | Udot8 => &[I32, I32, I32, I32, FLAG],
        Sudot4 | Sudot8 => &[I32, FLAG, I32, FLAG, I32, I32, FLAG],
        Dot4F32Fp8Fp8 | Dot4F32Fp8Bf8 | Dot4F32Bf8Fp8 | Dot4F32Bf8Bf8 => &[F32, I32, I32, F32],
        CvtF32Fp8 | CvtF32Bf8 => &[F32, I32, NUMBER],
        CvtPkF32Fp8 | CvtPkF32Bf8 => &[F32X2, I32, FLAG],
        CvtPkFp8F32 | CvtPkBf8F32 => &[I32, F32, F32, I32, FLAG],
        CvtSrFp8F32 | CvtSrBf8F32 => &[I32, F32, I32, I32, NUMBER],
        CvtScalef32PkF32Fp8 | CvtScalef32PkF32Bf8 => &[F32X2, I32, F32, FLAG],
        CvtScalef32PkF32Fp4 => &[F32X2, I32, F32, NUMBER],
        CvtScalef32PkFp8F32 | CvtScalef32PkBf8F32 => &[I16X2, I16X2, F32, F32, F32, FLAG],
        CvtScalef32PkFp4F32 => &[I32, I32, F32, F32, F32, NUMBER],
        CvtScalef32PkF16Fp8 | CvtScalef32PkF16Bf8 => &[F16X2, I32, F32, FLAG],
        CvtScalef32PkF16Fp4 => &[F16X2, I32, F32, NUMBER],
        CvtScalef32PkFp8F16 | CvtScalef32PkBf8F16 => &[I16X2, I16X2, F16X2, F32, FLAG],
        CvtScalef32PkFp4F16 => &[I32, I32, F16X2, F32, NUMBER],
        CvtScalef32PkBf16Fp8 | CvtScalef32PkBf16Bf8 => &[BF16X2, I32, F32, FLAG],
        CvtScalef32PkBf16Fp4 => &[BF16X2, I32, F32, NUMBER],
        CvtScalef32PkFp8Bf16 | CvtScalef32PkBf8Bf16 => &[I16X2, I16X2, BF16X2, F32, FLAG],
        CvtScalef32PkFp4Bf16 => &[I32, I32, BF16X2, F32, NUMBER],
        CvtScalef32F32Fp8 | CvtScalef32F32Bf8 => &[F32, I32, F32, NUMBER],
        _ => return wave_signature(intrinsic),
    })
}

/// Operations across lanes, on the wave's state and on memory.
fn wave_signature(intrinsic: Intrinsic) -> Option<&'static [Pattern]> {
    use Intrinsic::*;
    Some(match intrinsic {
        UpdateDpp => &[First, Any, First, NUMBER, NUMBER, NUMBER, FLAG],
        MovDpp => &[First, Any, NUMBER, NUMBER, NUMBER, FLAG],
        MovDpp8 => &[First, Any, NUMBER],
        Permlane16 | Permlanex16 => &[First, Any, First, I32, I32, FLAG, FLAG],
        Permlane16Var | Permlanex16Var => &[I32, I32, I32, I32, FLAG, FLAG],
        Permlane64 => &[First, Any],
        Permlane16Swap | Permlane32Swap => &[VOID, I32, I32, FLAG, FLAG],
        DsReadTr16B64 | DsReadTr8B64 | DsReadTr4B64 | DsReadTr6B96 => &[Any, LOCAL],
        GlobalLoadTrB64 | GlobalLoadTrB128 => &[Any, Is(Type::GLOBAL_PTR)],
        LoadToLds => &[VOID, OneOf(&[Type::GLOBAL_PTR, FAT_PTR]), LOCAL, NUMBER, NUMBER, NUMBER],
        GlobalLoadLds | GlobalLoadAsyncLds => &[VOID, Is(Type::GLOBAL_PTR), LOCAL, NUMBER, NUMBER, NUMBER],
        WaveReduceAdd | WaveReduceSub | WaveReduceSMin | WaveReduceUMin | WaveReduceSMax | WaveReduceUMax
        | WaveReduceAnd | WaveReduceOr | WaveReduceXor => &[First, WORD, NUMBER],
        WaveReduceFAdd | WaveReduceFSub | WaveReduceFMin | WaveReduceFMax => &[First, LONG_FLOAT, NUMBER],
        DsAppend | DsConsume => const { &[I32, OneOf(&[Type::LOCAL_PTR, REGION_PTR]), FLAG] },
        MaskedLoad | MaskedGather => &[Any, Pointers, NUMBER, Any, Any],
        MaskedStore | MaskedScatter => &[VOID, Any, Pointers, NUMBER, Any],
        GwsInit | GwsBarrier | GwsSemaBr => &[VOID, I32, I32],
        GwsSemaP | GwsSemaV | GwsSemaReleaseAll | SetHalt | SleepVar | TraceData => &[VOID, I32],
        StackReach => &[VOID, Is(Type::PRIVATE_PTR)],
        WaveId => &[I32],
        BarrierSignal | WaitCounts | IncPerfLevel | DecPerfLevel => &[VOID, NUMBER],
        BarrierWait | WaitAsyncMark | Nop | TraceDataImm | WaitLoadCount | WaitStoreCount | WaitDsCount
        | WaitKmCount | WaitExpCount | WaitSampleCount | WaitBvhCount => &[VOID, Immediate(Type::I16)],
        AsyncMark | DcacheInv | DcacheInvVol | DcacheWb => &[VOID],
        SendMessage | SetReg => &[VOID, NUMBER, I32],
        GetReg => &[I32, NUMBER],
        GetPc | MemTime | MemRealTime | SteadyCounter | CycleCounter => &[Is(Type::I64)],
        SendMessageReturning => &[WORD, NUMBER],
        MakeBufferResource => &[Pointers, Pointers, Is(Type::I16), WORD, I32],
        ScalarBufferLoad => &[Any, DESCRIPTOR, I32, NUMBER],
        LdsLoadPair => &[Any, LOCAL, NUMBER, NUMBER],
        LdsStorePair => &[VOID, LOCAL, Any, Any, NUMBER, NUMBER],
        _ => return None,
    })
}

/// The result, then the operands.
fn signature(intrinsic: Intrinsic) -> SmallVec<[Pattern; 9]> {
    if let Some(patterns) = listed_signature(intrinsic) {
        return patterns.into();
    }
    let (name, count) = (intrinsic.name(), intrinsic.operand_count());
    let Some(BufferOperands { descriptor, has_lds, scalar_offset, .. }) = intrinsic.buffer_operands() else {
        // A matrix product. Selection holds the widths against the instruction's, which vary with the wave size.
        return match count {
            6 if name.starts_with("amdgcn.mfma") => smallvec![Any, Any, Any, Any, NUMBER, NUMBER, NUMBER],
            6 if name.starts_with("amdgcn.smfmac") => smallvec![Any, Any, Any, Any, I32, NUMBER, NUMBER],
            4 if name.starts_with("amdgcn.swmmac") => smallvec![Any; 5],
            7 => smallvec![Any, FLAG, Any, FLAG, Any, Any, Any, FLAG],
            9 => smallvec![Any, Any, Any, Any, NUMBER, NUMBER, NUMBER, I32, NUMBER, I32],
            6 => smallvec![Any, FLAG, Any, FLAG, Any, Any, FLAG],
            _ => [Any, Any, Any, Any, FLAG][..=count].into(),
        };
    };
    let result = match descriptor {
        _ if has_lds || name.contains(".store") => VOID,
        0 => Any,
        _ => First,
    };
    let mut patterns = SmallVec::from_slice(&[result, Any, First][..=descriptor]);
    patterns.push(DESCRIPTOR);
    if has_lds {
        patterns.extend([LOCAL, NUMBER]);
    }
    patterns.resize(scalar_offset + 2, I32);
    patterns.resize(count + 1, NUMBER);
    patterns
}

pub fn holds(func: &Function, inst: Value, intrinsic: Intrinsic) -> bool {
    let args = func.args(inst);
    let fits = |(pattern, &value): (&Pattern, &Value)| match *pattern {
        // The R600 family imitates the packet.
        Is(ty) if intrinsic == Intrinsic::DispatchPtr => [ty, NARROW_CONSTANT_PTR].contains(&func.ty(value)),
        Is(ty) => func.ty(value) == ty,
        OneOf(types) => types.contains(&func.ty(value)),
        Immediate(ty) => func.ty(value) == ty && func.as_const(value).is_some(),
        Any => func.ty(value) != Type::VOID,
        Pointers => func.ty(value).is_ptr(),
        First => func.ty(value) == func.ty(args[0]),
    };
    args.len() == intrinsic.operand_count()
        && signature(intrinsic).iter().zip([inst].iter().chain(args)).all(fits)
        && lanes_agree(func, inst, intrinsic)
}

/// A masked access has a bit for each lane of its data, and one pointer or as many.
fn lanes_agree(func: &Function, inst: Value, intrinsic: Intrinsic) -> bool {
    let (data, pointer, mask) = match (intrinsic, func.args(inst)) {
        (Intrinsic::MaskedLoad | Intrinsic::MaskedGather, &[pointer, _, mask, otherwise]) => {
            (Some(func.ty(inst)).filter(|&ty| ty == func.ty(otherwise)), pointer, mask)
        }
        (Intrinsic::MaskedStore | Intrinsic::MaskedScatter, &[data, pointer, _, mask]) => {
            (Some(func.ty(data)), pointer, mask)
        }
        _ => return true,
    };
    let is_contiguous = matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedStore);
    data.is_some_and(|data| {
        data.element_bits() % 8 == 0
            && func.ty(mask) == data.with_element(Type::I1)
            && func.ty(pointer).lanes() == if is_contiguous { 1 } else { data.lanes() }
    })
}

/// Whether a call of an intrinsic with two results has this one.
pub fn has_result(func: &Function, call: Value, intrinsic: Intrinsic, index: u32, ty: Type) -> bool {
    match (intrinsic, index) {
        (Intrinsic::DivScale, 0) => func.args(call).first().is_some_and(|&first| func.ty(first) == ty),
        (Intrinsic::DivScale, 1) => ty == Type::I1,
        (Intrinsic::Permlane16Swap | Intrinsic::Permlane32Swap, 0 | 1) => ty == Type::I32,
        _ => false,
    }
}

pub fn describe(intrinsic: Intrinsic) -> String {
    let mut words: Vec<String> = signature(intrinsic)
        .iter()
        .map(|pattern| match pattern {
            Is(ty) => ty.to_string(),
            OneOf(types) => types.iter().map(Type::to_string).collect::<Vec<_>>().join(" or "),
            Immediate(ty) => format!("constant {ty}"),
            Any => "any type".into(),
            Pointers => "a pointer".into(),
            First => "the first operand's type".into(),
        })
        .collect();
    if matches!(intrinsic, Intrinsic::DivScale | Intrinsic::Permlane16Swap | Intrinsic::Permlane32Swap) {
        words[0] = "a pair".into();
    }
    format!("the operands ({}), and gives {}", words[1..].join(", "), words[0])
}

impl Intrinsic {
    /// Whether it serves more than one list of types, so that LLVM's name for it has suffixes.
    pub fn is_overloaded(self) -> bool {
        signature(self).iter().any(|pattern| matches!(pattern, OneOf(_) | Any | Pointers | First))
    }
}

#[test]
fn every_intrinsic_has_a_type_for_each_operand() {
    for &intrinsic in Intrinsic::ALL {
        let is_matrix = ["amdgcn.mfma.", "amdgcn.smfmac.", "amdgcn.wmma.", "amdgcn.swmmac."]
            .iter()
            .any(|start| intrinsic.name().starts_with(start));
        let is_known = is_matrix || listed_signature(intrinsic).is_some() || intrinsic.buffer_operands().is_some();
        assert!(is_known && signature(intrinsic).len() == intrinsic.operand_count() + 1, "{intrinsic:?}");
    }
}
