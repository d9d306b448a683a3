//! How LLVM spells operations, shared by the readers and the printer.

use wavecc_ir::{AtomicOp, Flags, FloatCC, IntCC, Opcode, Ordering, Scope};

/// Defines a lookup by name and its inverse. Names after `;` are accepted but never printed.
macro_rules! spellings {
    ($parse:ident, $print:ident, $ty:ident: $($name:literal $variant:ident)* $(; $($alias:literal $same:ident)*)?) => {
        #[inline]
        pub fn $parse(name: &str) -> Option<$ty> {
            match name {
                $($name => Some($ty::$variant),)*
                $($($alias => Some($ty::$same),)*)?
                _ => None,
            }
        }

        #[allow(unreachable_patterns)]
        pub fn $print(value: $ty) -> Option<&'static str> {
            match value {
                $($ty::$variant => Some($name),)*
                _ => None,
            }
        }
    };
}

/// Defines a lookup of the word that a text starts with, if a space follows it. It also gives the word's length.
macro_rules! leading {
    ($find:ident, $ty:ident: $($name:literal $variant:ident)*) => {
        #[inline(always)]
        pub fn $find<const BYTES: usize>(text: &[u8; BYTES]) -> Option<($ty, usize)> {
            // Testing the first byte by itself lets the tests compile to a jump table.
            $(if text[0] == $name.as_bytes()[0] && text.starts_with(concat!($name, " ").as_bytes()) {
                return Some(($ty::$variant, $name.len()));
            })*
            None
        }
    };
}

macro_rules! binary_spellings {
    ($($list:tt)*) => {
        spellings!(binary, binary_name, Opcode: $($list)*);
        leading!(leading_binary, Opcode: $($list)*);
    };
}

binary_spellings!(
    "add" Add "sub" Sub "mul" Mul "udiv" UDiv "sdiv" SDiv "urem" URem "srem" SRem "and" And "or" Or "xor" Xor
    "shl" Shl "lshr" LShr "ashr" AShr "fadd" FAdd "fsub" FSub "fmul" FMul "fdiv" FDiv "frem" FRem);

spellings!(cast, cast_name, Opcode:
    "trunc" Trunc "zext" ZExt "sext" SExt "fptrunc" FpTrunc "fpext" FpExt "fptoui" FpToUi "fptosi" FpToSi
    "uitofp" UiToFp "sitofp" SiToFp "bitcast" Bitcast "addrspacecast" AddrSpaceCast);

// Generic intrinsics that are one opcode. The `wavecc.` ones exist so that every opcode prints and parses back.
spellings!(generic, generic_name, Opcode:
    "fshl" FShl "fshr" FShr "umin" UMin "umax" UMax "smin" SMin "smax" SMax "abs" Abs
    "uadd.sat" UAddSat "usub.sat" USubSat "sadd.sat" SAddSat "ssub.sat" SSubSat
    "ctlz" Ctlz "cttz" Cttz "ctpop" Ctpop "bitreverse" BitReverse "bswap" ByteSwap
    "fabs" FAbs "copysign" CopySign "fma" Fma "fmuladd" FMulAdd "minnum" FMin "maxnum" FMax
    "minimum" FMinimum "maximum" FMaximum "floor" Floor "ceil" Ceil "trunc" FTrunc "roundeven" RoundEven "round" Round
    "sqrt" Sqrt "exp" Exp "exp2" Exp2 "exp10" Exp10 "log" Log "log2" Log2 "log10" Log10 "sin" Sin "cos" Cos
    "pow" Pow "powi" Powi "ldexp" Ldexp "canonicalize" Canonicalize "fptoui.sat" FpToUiSat "fptosi.sat" FpToSiSat
    "wavecc.umulhigh" UMulHigh "wavecc.smulhigh" SMulHigh "wavecc.lane.copy" LaneCopy;
    "minimumnum" FMin "maximumnum" FMax "rint" RoundEven "nearbyint" RoundEven "amdgcn.ldexp" Ldexp
    "amdgcn.addrspacecast.nonnull" AddrSpaceCast);

spellings!(int_condition, int_condition_name, IntCC:
    "eq" Eq "ne" Ne "ult" Ult "ule" Ule "ugt" Ugt "uge" Uge "slt" Slt "sle" Sle "sgt" Sgt "sge" Sge);

spellings!(float_condition, float_condition_name, FloatCC:
    "false" False "oeq" Oeq "ogt" Ogt "oge" Oge "olt" Olt "ole" Ole "one" One "ord" Ord
    "uno" Uno "ueq" Ueq "ugt" Ugt "uge" Uge "ult" Ult "ule" Ule "une" Une "true" True);

spellings!(atomic, atomic_name, AtomicOp:
    "xchg" Xchg "add" Add "sub" Sub "and" And "nand" Nand "or" Or "xor" Xor "max" SMax "min" SMin "umax" UMax
    "umin" UMin "fadd" FAdd "fsub" FSub "fmax" FMax "fmin" FMin "fmaximum" FMaximum "fminimum" FMinimum
    "uinc_wrap" UIncWrap "udec_wrap" UDecWrap "usub_cond" USubCond "usub_sat" USubSat;
    "fmaximumnum" FMax "fminimumnum" FMin);

spellings!(ordering, ordering_name, Ordering:
    "unordered" Unordered "monotonic" Monotonic "acquire" Acquire "release" Release "acq_rel" AcqRel "seq_cst" SeqCst);

// A cluster lies within an agent, so the wider scope serves for it.
spellings!(scope, scope_name, Scope:
    "singlethread" SingleThread "wavefront" Wavefront "workgroup" Workgroup "agent" Agent "" System;
    "cluster" Agent "system" System);

macro_rules! flag_spellings {
    ($($name:literal $flag:ident)*) => {
        pub const FLAGS: &[(&str, Flags)] = &[$(($name, Flags::$flag),)*];

        leading!(leading_flag, Flags: $($name $flag)* "inbounds" NSW);

        /// The flag that a word stands for. Promises that the IR does not record give no flag.
        #[inline]
        pub fn flag(name: &str) -> Option<Flags> {
            match name {
                $($name => Some(Flags::$flag),)*
                "inbounds" | "nusw" => Some(Flags::NSW),
                "fast" => Some(Flags::FAST),
                "samesign" => Some(Flags::NONE),
                _ => None,
            }
        }
    };
}

flag_spellings!("nuw" NUW "nsw" NSW "exact" EXACT "disjoint" DISJOINT "nneg" NNEG
    "reassoc" REASSOC "nnan" NNAN "ninf" NINF "nsz" NSZ "arcp" ARCP "contract" CONTRACT "afn" AFN);

/// A comparison by the number that LLVM gives its predicate.
pub fn predicate(number: u64) -> Option<Opcode> {
    use IntCC::*;
    match usize::try_from(number).ok()? {
        number @ ..16 => Some(Opcode::FCmp(FloatCC::ALL[number])),
        number => {
            [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle].get(number.checked_sub(32)?).map(|&cc| Opcode::ICmp(cc))
        }
    }
}
