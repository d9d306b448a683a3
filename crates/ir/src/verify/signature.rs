//! The types that each intrinsic takes and gives.

use crate::{Function, Intrinsic, Type, Value};
use Pattern::*;

#[derive(Clone, Copy)]
enum Pattern {
    Is(Type),
    OneOf(&'static [Type]),
    /// A constant of this type.
    Immediate(Type),
    Any,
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

/// The result, then the operands. `None` where only the number of operands is known.
fn signature(intrinsic: Intrinsic) -> Option<&'static [Pattern]> {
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
        Sleep => &[VOID, Immediate(Type::I32)],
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
        MulHighU24 | MulHighI24 | MbcntLo | MbcntHi | DsBpermute | DsPermute => &[I32, I32, I32],
        UBfe | SBfe => &[First, WORD, I32, I32],
        SignBits => &[I32, I32],
        Perm | AlignByte => &[I32, I32, I32, I32],
        Ballot => &[WORD, I1],
        ReadFirstLane => &[First, Any],
        ReadLane => &[First, Any, I32],
        WriteLane => &[First, Any, I32, First],
        DsSwizzle => &[I32, I32, Immediate(Type::I32)],
        _ => return None,
    })
}

pub fn holds(func: &Function, inst: Value, intrinsic: Intrinsic) -> bool {
    let args = func.args(inst);
    let fits = |(pattern, &value): (&Pattern, &Value)| match *pattern {
        Is(ty) => func.ty(value) == ty,
        OneOf(types) => types.contains(&func.ty(value)),
        Immediate(ty) => func.ty(value) == ty && func.as_const(value).is_some(),
        Any => func.ty(value) != Type::VOID,
        First => func.ty(value) == func.ty(args[0]),
    };
    args.len() == intrinsic.operand_count()
        && signature(intrinsic).is_none_or(|patterns| patterns.iter().zip([inst].iter().chain(args)).all(fits))
}

/// Whether a call of an intrinsic with several results has this one.
pub fn has_result(intrinsic: Intrinsic, ty: Type) -> bool {
    signature(intrinsic).is_none() && ty != Type::VOID
}

pub fn describe(intrinsic: Intrinsic) -> String {
    let Some(patterns) = signature(intrinsic) else { return format!("{} operands", intrinsic.operand_count()) };
    let words: Vec<String> = patterns
        .iter()
        .map(|pattern| match pattern {
            Is(ty) => ty.to_string(),
            OneOf(types) => types.iter().map(Type::to_string).collect::<Vec<_>>().join(" or "),
            Immediate(ty) => format!("constant {ty}"),
            Any => "any type".into(),
            First => "the first operand's type".into(),
        })
        .collect();
    format!("the operands ({}), and gives {}", words[1..].join(", "), words[0])
}

impl Intrinsic {
    /// Whether it serves more than one list of types, so that LLVM's name for it has suffixes.
    pub fn is_overloaded(self) -> bool {
        let varies = |pattern: &Pattern| matches!(pattern, OneOf(_) | Any | First);
        signature(self).is_none_or(|patterns| patterns.iter().any(varies))
    }
}
