//! Buffer fat pointers: 160 bits, of which the low 32 are an offset and the rest a buffer resource.
//!
//! They are held like wide integers, and an access through one becomes a buffer intrinsic.

use super::bits::Values;
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Access, AddressSpace, AtomicOp, Flags, Intrinsic::*, Opcode, Opcode::*, Ordering, Type, Value};

pub(crate) const FAT_POINTER: Type = Type::ptr(AddressSpace::BUFFER_FAT);
pub(crate) const RESOURCE: Type = Type::ptr(AddressSpace::BUFFER_RESOURCE);

/// Bits of the intrinsics' cache policy operand.
const STREAMING: u64 = 1 << 1;
const VOLATILE: u64 = 1 << 31;

fn buffer_operation(op: Opcode) -> Option<wavecc_ir::Intrinsic> {
    Some(match op {
        Load(access) if access.is_plain() => RawBufferLoad,
        Load(_) => RawAtomicBufferLoad,
        Store(_) => RawBufferStore,
        CompareSwap(_) => RawBufferAtomicCmpswap,
        Atomic(AtomicOp::Xchg, _) => RawBufferAtomicSwap,
        Atomic(AtomicOp::Add, _) => RawBufferAtomicAdd,
        Atomic(AtomicOp::Sub, _) => RawBufferAtomicSub,
        Atomic(AtomicOp::And, _) => RawBufferAtomicAnd,
        Atomic(AtomicOp::Or, _) => RawBufferAtomicOr,
        Atomic(AtomicOp::Xor, _) => RawBufferAtomicXor,
        Atomic(AtomicOp::SMin, _) => RawBufferAtomicSmin,
        Atomic(AtomicOp::SMax, _) => RawBufferAtomicSmax,
        Atomic(AtomicOp::UMin, _) => RawBufferAtomicUmin,
        Atomic(AtomicOp::UMax, _) => RawBufferAtomicUmax,
        Atomic(AtomicOp::UIncWrap, _) => RawBufferAtomicInc,
        Atomic(AtomicOp::UDecWrap, _) => RawBufferAtomicDec,
        _ => return None,
    })
}

impl Rewriter<'_> {
    pub(super) fn legalize_pointer(&mut self, expr: Expr<'_>) -> Option<Value> {
        let (Expr { op, ty, args, .. }, from) = (expr, self.ty(expr.args[0]));
        let dwords = match (op, from, ty) {
            (PtrAdd, FAT_POINTER, _) => {
                let mut dwords = self.dwords(args[0]);
                dwords[0] = build!(self, (Add {dwords[0]} {args[1]}));
                dwords
            }
            (AddrSpaceCast, RESOURCE, FAT_POINTER) => {
                let mut dwords = self.dwords(args[0]);
                dwords.insert(0, self.constant(Type::I32, 0));
                dwords
            }
            _ if from.bits().max(ty.bits()) > 64 => return Some(self.unsupported(expr, from)),
            _ => return None,
        };
        Some(self.assemble(ty, &dwords))
    }

    /// Rewrites an access that is otherwise legal, if it goes through a fat pointer.
    pub(super) fn legalize_buffer_access(&mut self, expr: Expr<'_>, access: Access) -> Option<Value> {
        if self.ty(expr.args[0]) != FAT_POINTER {
            return None;
        }
        let Some(intrinsic) = buffer_operation(expr.op) else { return Some(self.unsupported(expr, FAT_POINTER)) };
        // Of the policy's bits, only the volatile one gets past the caches in the same way on every processor.
        let is_coherent = !access.is_plain() && matches!(expr.op, Load(_) | Store(_));
        let policy = [(access.has(Access::NONTEMPORAL), STREAMING), (is_coherent, VOLATILE)];
        let policy = policy.iter().filter(|(applies, _)| *applies).map(|(_, bit)| bit).sum();
        let pointer = self.dwords(expr.args[0]);
        // The new value of a compare-and-swap comes before the expected one.
        let mut args: Values = expr.args[1..].iter().rev().copied().collect();
        args.extend([
            self.assemble(RESOURCE, &pointer[1..]),
            pointer[0],
            self.constant(Type::I32, 0),
            self.constant(Type::I32, policy),
        ]);
        self.fence_if(access.ordering.releases(), Access { ordering: Ordering::Release, ..access });
        let result = self.emit(Intrinsic(intrinsic), expr.ty, Flags::NONE, &args);
        self.fence_if(access.ordering.acquires(), Access { ordering: Ordering::Acquire, ..access });
        Some(result)
    }

    /// `LoadToLds` through a fat pointer.
    pub(super) fn buffer_load_to_lds(&mut self, expr: Expr<'_>) -> Value {
        let pointer = self.dwords(expr.args[0]);
        let [to, bytes, offset, policy] = [1, 2, 3, 4].map(|index| expr.args[index]);
        let (resource, zero) = (self.assemble(RESOURCE, &pointer[1..]), self.constant(Type::I32, 0));
        self.emit(
            Intrinsic(RawBufferLoadLds),
            Type::VOID,
            Flags::NONE,
            &[resource, to, bytes, pointer[0], zero, offset, policy],
        )
    }

    fn fence_if(&mut self, is_needed: bool, access: Access) {
        if is_needed {
            self.emit(Fence(access), Type::VOID, Flags::NONE, &[]);
        }
    }
}
