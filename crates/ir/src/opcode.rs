//! What an instruction does. Operations mean what their LLVM namesakes mean, on scalars or lane by lane.

use crate::{AssemblyId, FuncId, Intrinsic, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    // These four sit in no block's instruction list.
    /// A block parameter.
    Param,
    /// A scalar of at most 64 bits, zero-extended; floats and pointers by their bits.
    Const(Bits),
    /// `undef` or `poison`, of any type.
    Undef,
    /// The address of a variable or function.
    Address(Symbol),

    Add,
    Sub,
    Mul,
    /// The high half of the double-width product.
    UMulHigh,
    SMulHigh,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    /// Funnel shifts: `(high, low, amount)`.
    FShl,
    FShr,
    UMin,
    UMax,
    SMin,
    SMax,
    Abs,
    UAddSat,
    USubSat,
    SAddSat,
    SSubSat,
    /// With [`Flags::ZERO_IS_POISON`] the result for zero is unspecified; so too for `Cttz`.
    Ctlz,
    Cttz,
    Ctpop,
    BitReverse,
    ByteSwap,
    ICmp(IntCC),

    FAdd,
    FSub,
    FMul,
    FDiv,
    FRem,
    FNeg,
    FAbs,
    CopySign,
    /// Rounds once.
    Fma,
    /// Rounds once or twice.
    FMulAdd,
    /// `minnum` and `minimumnum`: a NaN operand is ignored.
    FMin,
    FMax,
    /// A NaN operand gives NaN.
    FMinimum,
    FMaximum,
    Floor,
    Ceil,
    FTrunc,
    RoundEven,
    Round,
    Sqrt,
    Exp,
    Exp2,
    Exp10,
    Log,
    Log2,
    Log10,
    Sin,
    Cos,
    Pow,
    Powi,
    Ldexp,
    Canonicalize,
    FCmp(FloatCC),
    /// The mask is that of `llvm.is.fpclass`.
    IsFpClass(u16),

    Trunc,
    ZExt,
    SExt,
    FpTrunc,
    FpExt,
    FpToUi,
    FpToSi,
    FpToUiSat,
    FpToSiSat,
    UiToFp,
    SiToFp,
    /// Any change of type that keeps the bits, between pointers and integers too.
    Bitcast,
    AddrSpaceCast,

    /// `(condition, if true, if false)`.
    Select,
    Freeze,
    /// The operand, held per lane from here on. It carries a value out of a loop that lanes leave at different times.
    LaneCopy,

    /// One operand per lane.
    BuildVector,
    /// `(vector, index)`.
    ExtractLane,
    /// `(vector, element, index)`.
    InsertLane,

    /// `(pointer, byte offset)`, the offset in the address space's index type.
    PtrAdd,
    /// A stack slot of fixed size. With an operand, that many times the size, allocated when it runs.
    Alloca {
        bytes: u32,
        align_log2: u8,
    },
    /// `(pointer)`.
    Load(Access),
    /// `(pointer, value)`.
    Store(Access),
    /// `(pointer, value)`; gives the old value.
    Atomic(AtomicOp, Access),
    /// `(pointer, expected, new)`; gives the old value. The ordering covers success and failure.
    CompareSwap(Access),
    /// Only the ordering and scope of the access count.
    Fence(Access),
    /// `(destination, source, bytes)`, with the access of each pointer.
    MemCopy {
        to: Access,
        from: Access,
        may_overlap: bool,
    },
    /// `(destination, byte, bytes)`.
    MemSet(Access),

    /// A call has no value itself: [`Opcode::Result`] instructions follow it.
    Call(FuncId),
    /// The first operand is the callee.
    CallIndirect,
    /// Inline assembly, with its inputs as operands. Like a call, it is followed by its results and may touch any memory.
    Assembly {
        id: AssemblyId,
        /// A bit for each of the first results that is a number in SGPRs, and so the same in every lane.
        uniform_results: u32,
    },
    /// The nth result of the operand, a call or an intrinsic with several results.
    Result(u32),
    Intrinsic(Intrinsic),
}

impl Opcode {
    /// Whether a value with this opcode belongs to no block and may be used anywhere.
    #[inline]
    pub fn is_constant(self) -> bool {
        matches!(self, Opcode::Const(_) | Opcode::Undef | Opcode::Address(_))
    }

    /// Whether the instruction must stay even if its result is unused.
    #[inline]
    pub fn has_side_effects(self) -> bool {
        use Opcode::*;
        match self {
            Load(access) => !access.is_plain(),
            Store(_) | Atomic(..) | CompareSwap(_) | Fence(_) | MemCopy { .. } | MemSet(_) => true,
            Call(_) | CallIndirect | Assembly { .. } => true,
            Intrinsic(intrinsic) => intrinsic.effects() == crate::Effects::Writes,
            _ => false,
        }
    }

    /// Whether the result depends on the operands alone, so that the instruction may move or merge.
    #[inline]
    pub fn is_pure(self) -> bool {
        use Opcode::*;
        match self {
            Param | Alloca { .. } | Load(_) | Result(_) | LaneCopy => false,
            Intrinsic(intrinsic) => intrinsic.effects() == crate::Effects::Pure,
            _ => !self.has_side_effects(),
        }
    }
}

/// 64 bits with the alignment of 32, which keeps an instruction at 32 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Bits([u32; 2]);

impl Bits {
    pub const fn new(bits: u64) -> Bits {
        Bits([bits as u32, (bits >> 32) as u32])
    }

    #[inline]
    pub const fn get(self) -> u64 {
        self.0[0] as u64 | (self.0[1] as u64) << 32
    }
}

/// Promises about an instruction that allow cheaper code. Dropping one is always sound.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u16);

impl Flags {
    pub const NONE: Flags = Flags(0);
    pub const NUW: Flags = Flags(1);
    /// On `PtrAdd`, `inbounds` or `nusw`.
    pub const NSW: Flags = Flags(1 << 1);
    pub const EXACT: Flags = Flags(1 << 2);
    pub const DISJOINT: Flags = Flags(1 << 3);
    pub const NNEG: Flags = Flags(1 << 4);
    pub const ZERO_IS_POISON: Flags = Flags(1 << 5);
    pub const NNAN: Flags = Flags(1 << 6);
    pub const NINF: Flags = Flags(1 << 7);
    pub const NSZ: Flags = Flags(1 << 8);
    pub const ARCP: Flags = Flags(1 << 9);
    pub const CONTRACT: Flags = Flags(1 << 10);
    pub const AFN: Flags = Flags(1 << 11);
    pub const REASSOC: Flags = Flags(1 << 12);
    /// `!fpmath` allows at least 1 ulp.
    pub const ULP_1: Flags = Flags(1 << 13);
    /// `!fpmath` allows at least 2.5 ulp.
    pub const ULP_2_5: Flags = Flags(1 << 14);
    pub const FAST: Flags = Flags(0x7f << 6);

    #[inline]
    pub const fn contains(self, other: Flags) -> bool {
        self.0 & other.0 == other.0
    }
}

impl std::ops::BitOr for Flags {
    type Output = Flags;
    #[inline]
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl std::ops::BitAnd for Flags {
    type Output = Flags;
    #[inline]
    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}

/// How memory is accessed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub align_log2: u8,
    pub hints: u8,
    pub ordering: Ordering,
    pub scope: Scope,
}

impl Access {
    pub const VOLATILE: u8 = 1;
    pub const NONTEMPORAL: u8 = 1 << 1;
    /// Nothing writes the location while the kernel runs.
    pub const INVARIANT: u8 = 1 << 2;
    /// Nothing in the kernel can have written the location before this load, so the scalar cache may serve it.
    pub const UNCLOBBERED: u8 = 1 << 3;
    /// The ordering binds only the access's own address space: a `-one-as` scope.
    pub const ONE_ADDRESS_SPACE: u8 = 1 << 4;
    /// The hardware's float atomics may be used: `!amdgpu.no.fine.grained.memory`.
    pub const COARSE_GRAINED: u8 = 1 << 5;
    /// `!amdgpu.ignore.denormal.mode`.
    pub const IGNORE_DENORMALS: u8 = 1 << 6;
    /// A fence that orders LDS alone: `amdgpu-synchronize-as`.
    pub const LOCAL_ONLY: u8 = 1 << 7;

    #[inline]
    pub fn aligned(bytes: u32) -> Access {
        Access { align_log2: bytes.max(1).trailing_zeros() as u8, ..Access::default() }
    }

    #[inline]
    pub fn align(self) -> u64 {
        1 << self.align_log2
    }

    #[inline]
    pub fn has(self, hint: u8) -> bool {
        self.hints & hint != 0
    }

    /// Neither volatile nor atomic.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.has(Access::VOLATILE) && self.ordering == Ordering::NotAtomic
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Ordering {
    #[default]
    NotAtomic,
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl Ordering {
    pub fn acquires(self) -> bool {
        matches!(self, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub fn releases(self) -> bool {
        matches!(self, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    SingleThread,
    Wavefront,
    Workgroup,
    Agent,
    #[default]
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AtomicOp {
    Xchg,
    Add,
    Sub,
    And,
    Nand,
    Or,
    Xor,
    SMax,
    SMin,
    UMax,
    UMin,
    FAdd,
    FSub,
    FMax,
    FMin,
    FMaximum,
    FMinimum,
    UIncWrap,
    UDecWrap,
    USubCond,
    USubSat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    X,
    Y,
    Z,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IntCC {
    Eq,
    Ne,
    Ult,
    Ule,
    Ugt,
    Uge,
    Slt,
    Sle,
    Sgt,
    Sge,
}

impl IntCC {
    /// The condition that holds exactly when this one does not.
    pub fn inverse(self) -> IntCC {
        use IntCC::*;
        [Ne, Eq, Uge, Ugt, Ule, Ult, Sge, Sgt, Sle, Slt][self as usize]
    }

    /// The same condition with the operands exchanged.
    pub fn swapped(self) -> IntCC {
        use IntCC::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][self as usize]
    }

    pub fn is_signed(self) -> bool {
        self as u8 >= IntCC::Slt as u8
    }
}

/// The discriminant's bits are the outcomes that satisfy it: equal (1), greater (2), less (4), unordered (8).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatCC {
    False,
    Oeq,
    Ogt,
    Oge,
    Olt,
    Ole,
    One,
    Ord,
    Uno,
    Ueq,
    Ugt,
    Uge,
    Ult,
    Ule,
    Une,
    True,
}

impl FloatCC {
    pub const ALL: [FloatCC; 16] = {
        use FloatCC::*;
        [False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True]
    };

    pub fn inverse(self) -> FloatCC {
        FloatCC::ALL[self as usize ^ 15]
    }

    pub fn swapped(self) -> FloatCC {
        let outcomes = self as usize;
        FloatCC::ALL[outcomes & 9 | (outcomes & 2) << 1 | (outcomes & 4) >> 1]
    }
}
