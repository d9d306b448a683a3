//! Recognises LLVM's intrinsics and OpenCL's legacy atomics by name.
//!
//! Type suffixes are stripped and never read: front ends get them wrong, and the call's own types say the same.

use super::{Lowering, SymbolId};
use crate::names;
use wavecc_ir::{AtomicOp, Diagnostic, Intrinsic, Opcode};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Builtin {
    Op(Opcode),
    Target(Intrinsic),
    /// An operation that names the rounding mode it expects.
    Constrained(Opcode),
    /// Its predicate is a metadata operand.
    ConstrainedCompare,
    GetRounding,
    /// `get.fpmode`, or `get.fpenv`, which adds the exceptions raised so far.
    GetFloatMode,
    SetFloatMode,
    ReadRegister,
    StackSave,
    StackRestore,
    ClampedRsq,
    FastDivide,
    /// Gives a null pointer.
    Null,
    /// A hint that the code does without. Any result is undefined.
    Dropped,
    /// Gives its first operand.
    Identity,
    /// Gives this constant.
    Constant(i64),
    ObjectSize,
    IsFpClass,
    MemCopy {
        may_overlap: bool,
    },
    MemSet,
    /// `va_start` and `va_copy`.
    StartArguments,
    WithOverflow {
        op: Opcode,
        signed: bool,
    },
    ShiftSaturating {
        signed: bool,
    },
    ThreeWayCompare {
        signed: bool,
    },
    Reduce(Opcode),
    /// Two opcodes applied to one operand, giving a struct.
    Both(Opcode, Opcode),
    RoundToInt(Opcode),
    Frexp,
    Modf,
    PtrMask,
    HalfBitsToFloat,
    FloatToHalfBits,
    StepVector,
    VectorReverse,
    VectorExtract,
    VectorInsert,
    /// `amdgcn.icmp` and `amdgcn.fcmp`: a ballot of a comparison.
    WaveCompare,
    /// An old intrinsic that is now an `atomicrmw`.
    LegacyAtomic(AtomicOp),
    /// An OpenCL atomic with a value operand.
    OpenClAtomic(AtomicOp),
    /// `atomic_inc` and `atomic_dec`.
    OpenClStep(AtomicOp),
    OpenClCompareSwap,
}

fn is_type_suffix(suffix: &str) -> bool {
    let element = suffix.strip_prefix('v').map_or(suffix, |rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
    let kind = element.split(|c: char| c.is_ascii_digit()).next().unwrap_or_default();
    let is_numbered = kind.len() < element.len() && matches!(kind, "i" | "f" | "bf" | "p" | "a");
    is_numbered
        || matches!(element, "half" | "bfloat" | "float" | "double" | "ptr")
        || element.starts_with("sl_")
        || element.starts_with("s_")
}

impl Builtin {
    pub fn intrinsic(name: &str) -> Option<Builtin> {
        let mut name = name.strip_prefix("llvm.")?;
        loop {
            if let Some(builtin) = Builtin::exact(name) {
                return Some(builtin);
            }
            name = name.rsplit_once('.').filter(|(_, suffix)| is_type_suffix(suffix))?.0;
        }
    }

    fn exact(name: &str) -> Option<Builtin> {
        use Builtin::*;
        if let Some(intrinsic) = Intrinsic::from_name(name) {
            return Some(Target(intrinsic));
        }
        if let Some(op) = names::generic(name) {
            return Some(Op(op));
        }
        if let Some(op) = name.strip_prefix("vector.reduce.") {
            return Self::reduction(op).map(Reduce);
        }
        if let Some(op) = name.strip_prefix("experimental.constrained.") {
            let comparison = matches!(op, "fcmp" | "fcmps").then_some(ConstrainedCompare);
            return names::binary(op).or(names::generic(op)).or(names::cast(op)).map(Constrained).or(comparison);
        }
        Some(match name {
            "assume"
            | "lifetime.start"
            | "lifetime.end"
            | "invariant.start"
            | "invariant.end"
            | "dbg.declare"
            | "dbg.value"
            | "dbg.label"
            | "dbg.assign"
            | "dbg.addr"
            | "experimental.noalias.scope.decl"
            | "donothing"
            | "va_end"
            | "sideeffect"
            | "fake.use"
            | "prefetch"
            | "var.annotation"
            | "pseudoprobe"
            | "experimental.convergence.entry"
            | "experimental.convergence.anchor"
            | "experimental.convergence.loop"
            | "amdgcn.sched.group.barrier"
            | "amdgcn.iglp.opt"
            | "amdgcn.s.prefetch.data"
            | "amdgcn.s.buffer.prefetch.data"
            | "amdgcn.unreachable"
            | "amdgcn.dead" => Dropped,
            "expect"
            | "expect.with.probability"
            | "launder.invariant.group"
            | "strip.invariant.group"
            | "annotation"
            | "ptr.annotation"
            | "ssa.copy" => Identity,
            "is.constant" | "allow.runtime.check" | "allow.ubsan.check" => Constant(0),
            "get.rounding" => GetRounding,
            "get.fpmode" | "get.fpenv" => GetFloatMode,
            "set.fpmode" | "set.fpenv" => SetFloatMode,
            "stacksave" => StackSave,
            "stackrestore" => StackRestore,
            "amdgcn.addrspacecast.nonnull" => Op(Opcode::AddrSpaceCast),
            "read_register" => ReadRegister,
            // Null says that the address is not known.
            "returnaddress" | "frameaddress" => Null,
            "amdgcn.rsq.clamp" => ClampedRsq,
            "amdgcn.fdiv.fast" => FastDivide,
            "objectsize" => ObjectSize,
            "is.fpclass" => IsFpClass,
            "memcpy" | "memcpy.inline" => MemCopy { may_overlap: false },
            "memmove" => MemCopy { may_overlap: true },
            "va_start" | "va_copy" => StartArguments,
            "memset" | "memset.inline" => MemSet,
            "uadd.with.overflow" => WithOverflow { op: Opcode::Add, signed: false },
            "sadd.with.overflow" => WithOverflow { op: Opcode::Add, signed: true },
            "usub.with.overflow" => WithOverflow { op: Opcode::Sub, signed: false },
            "ssub.with.overflow" => WithOverflow { op: Opcode::Sub, signed: true },
            "umul.with.overflow" => WithOverflow { op: Opcode::Mul, signed: false },
            "smul.with.overflow" => WithOverflow { op: Opcode::Mul, signed: true },
            "ushl.sat" | "sshl.sat" => ShiftSaturating { signed: name.starts_with('s') },
            "ucmp" | "scmp" => ThreeWayCompare { signed: name.starts_with('s') },
            "sincos" => Both(Opcode::Sin, Opcode::Cos),
            "lrint" | "llrint" => RoundToInt(Opcode::RoundEven),
            "lround" | "llround" => RoundToInt(Opcode::Round),
            "frexp" => Frexp,
            "modf" => Modf,
            "ptrmask" => PtrMask,
            "convert.from.fp16" => HalfBitsToFloat,
            "convert.to.fp16" => FloatToHalfBits,
            "stepvector" | "experimental.stepvector" => StepVector,
            "vector.reverse" => VectorReverse,
            "vector.extract" => VectorExtract,
            "vector.insert" => VectorInsert,
            "r600.read.tidig.x" => Target(Intrinsic::WorkitemIdX),
            "r600.read.tidig.y" => Target(Intrinsic::WorkitemIdY),
            "r600.read.tidig.z" => Target(Intrinsic::WorkitemIdZ),
            "r600.read.tgid.x" => Target(Intrinsic::WorkgroupIdX),
            "r600.read.tgid.y" => Target(Intrinsic::WorkgroupIdY),
            "r600.read.tgid.z" => Target(Intrinsic::WorkgroupIdZ),
            "r600.group.barrier" => Target(Intrinsic::Barrier),
            "ubsantrap" => Target(Intrinsic::Trap),
            "amdgcn.icmp" | "amdgcn.fcmp" => WaveCompare,
            "amdgcn.atomic.inc" => LegacyAtomic(AtomicOp::UIncWrap),
            "amdgcn.atomic.dec" => LegacyAtomic(AtomicOp::UDecWrap),
            "amdgcn.atomic.cond.sub.u32" => LegacyAtomic(AtomicOp::USubCond),
            "amdgcn.global.atomic.csub" => LegacyAtomic(AtomicOp::USubSat),
            "amdgcn.ds.fadd" | "amdgcn.global.atomic.fadd" | "amdgcn.flat.atomic.fadd" => LegacyAtomic(AtomicOp::FAdd),
            "amdgcn.ds.fmin" | "amdgcn.global.atomic.fmin" | "amdgcn.flat.atomic.fmin" => LegacyAtomic(AtomicOp::FMin),
            "amdgcn.ds.fmax" | "amdgcn.global.atomic.fmax" | "amdgcn.flat.atomic.fmax" => LegacyAtomic(AtomicOp::FMax),
            "amdgcn.global.atomic.fmin.num" | "amdgcn.flat.atomic.fmin.num" => LegacyAtomic(AtomicOp::FMin),
            "amdgcn.global.atomic.fmax.num" | "amdgcn.flat.atomic.fmax.num" => LegacyAtomic(AtomicOp::FMax),
            _ => return None,
        })
    }

    fn reduction(name: &str) -> Option<Opcode> {
        match name {
            "add" | "mul" | "and" | "or" | "xor" | "fadd" | "fmul" => names::binary(name),
            "umin" | "umax" | "smin" | "smax" => names::generic(name),
            "fmin" => Some(Opcode::FMin),
            "fmax" => Some(Opcode::FMax),
            "fminimum" => Some(Opcode::FMinimum),
            "fmaximum" => Some(Opcode::FMaximum),
            _ => None,
        }
    }

    /// A mangled `atom_*` or `atomic_*` of OpenCL 1.x, such as `_Z10atomic_addPU3AS1Vii`.
    pub fn opencl_atomic(mangled: &str) -> Option<Builtin> {
        let rest = mangled.strip_prefix("_Z")?;
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let (name, params) = rest.split_at_checked(length.parse().ok()?)?;
        let operation = name.strip_prefix("atomic_").or(name.strip_prefix("atom_"))?;
        // The qualifiers of the pointee come in either order, depending on the version of clang.
        let mut pointee = params.strip_prefix('P')?;
        let qualifiers = ["V", "U3AS0", "U3AS1", "U3AS3", "U8CLglobal", "U7CLlocal", "U9CLgeneric"];
        while let Some(rest) = qualifiers.iter().find_map(|qualifier| pointee.strip_prefix(qualifier)) {
            pointee = rest;
        }
        let signed = match pointee.bytes().next()? {
            b'i' | b'l' => true,
            b'j' | b'm' => false,
            b'f' if operation == "xchg" => false,
            _ => return None,
        };
        Some(match operation {
            "inc" => Builtin::OpenClStep(AtomicOp::Add),
            "dec" => Builtin::OpenClStep(AtomicOp::Sub),
            "cmpxchg" => Builtin::OpenClCompareSwap,
            "min" if !signed => Builtin::OpenClAtomic(AtomicOp::UMin),
            "max" if !signed => Builtin::OpenClAtomic(AtomicOp::UMax),
            "add" | "sub" | "xchg" | "min" | "max" | "and" | "or" | "xor" => {
                Builtin::OpenClAtomic(names::atomic(operation)?)
            }
            _ => return None,
        })
    }
}

impl Lowering {
    pub(super) fn unknown_intrinsic(&self, id: SymbolId) -> Diagnostic {
        let name = self.symbols.name(id);
        let error = self.error(format!("unknown or unsupported intrinsic `@{name}`"));
        let graphics = ["image.", "exp.", "interp.", "kill", "wqm", "ps.live", "lds.param."];
        match name.strip_prefix("llvm.amdgcn.") {
            Some(rest) if graphics.iter().any(|prefix| rest.starts_with(prefix)) => {
                error.note("images and graphics stages are not supported")
            }
            _ => error.help("check its spelling; docs/ir.md says which intrinsics are supported"),
        }
    }
}
