//! Loads and stores of any type, size and alignment become ones that a single instruction does.

use super::bits::Values;
use super::is_legal;
use crate::rewrite::{Expr, Rewriter, build, is_invariant};
use crate::{Capabilities, space_of};
use wavecc_ir::{Access, AddressSpace, Extension, Flags, Intrinsic, Opcode::*, Ordering, Type, Value};

/// The access to the part that starts `offset` bytes further on.
pub(crate) fn at_offset(access: Access, offset: u64) -> Access {
    Access { align_log2: access.align_log2.min(offset.trailing_zeros() as u8), ..access }
}

/// The integer, or vector of dwords, that holds this many bytes.
pub(crate) fn raw_type(bytes: u32) -> Type {
    if bytes <= 4 { Type::int(8 * bytes) } else { Type::I32.vector(bytes / 4) }
}

pub(crate) fn allows(
    capabilities: &Capabilities,
    space: AddressSpace,
    access: Access,
    bytes: u32,
    is_load: bool,
) -> bool {
    let is_scalar_block =
        is_load && space == AddressSpace::CONSTANT && is_invariant(access, space) && access.align() >= 4;
    // Splitting would tear it, which is worse than what it does in scratch.
    let is_flat_atomic =
        space == AddressSpace::FLAT && access.ordering != Ordering::NotAtomic && bytes == 8 && access.align() >= 8;
    capabilities.allows_access(space, bytes, access.align())
        || is_flat_atomic
        || is_scalar_block && matches!(bytes, 32 | 64)
}

impl Rewriter<'_> {
    fn is_single_access(&self, access: Access, ty: Type, pointer: Value, is_load: bool) -> bool {
        is_legal(ty)
            && ty != Type::I1
            && allows(self.capabilities, space_of(self.func, pointer), access, ty.bytes(), is_load)
    }

    /// The offset and size of each piece of an access. Those of a dword or more start on one.
    fn pieces(&self, access: Access, bytes: u32, pointer: Value, is_load: bool) -> Vec<(u32, u32)> {
        let (space, mut pieces, mut offset) = (space_of(self.func, pointer), Vec::new(), 0);
        while offset < bytes {
            let fits = |&size: &u32| {
                size <= bytes - offset
                    && allows(self.capabilities, space, at_offset(access, offset.into()), size, is_load)
            };
            let size = [64, 32, 16, 12, 8, 4, 2].into_iter().find(fits).unwrap_or(1);
            pieces.push((offset, size));
            offset += size;
        }
        pieces
    }

    /// No other work-item can see a private access half done.
    fn must_be_whole(&self, access: Access, pointer: Value) -> bool {
        access.ordering != Ordering::NotAtomic && space_of(self.func, pointer) != AddressSpace::PRIVATE
    }

    fn refuse_torn(&mut self, ty: Type, access: Access) -> Value {
        let message = format!("an atomic access to `{ty}` at an alignment of {} is not supported", access.align());
        self.refuse(ty, message, "use a naturally aligned type of at most 64 bits")
    }

    pub(super) fn legalize_load(&mut self, access: Access, ty: Type, pointer: Value) -> Option<Value> {
        if ty.bytes() < 4
            && let Some(field) = self.load_within_dword(access, ty, pointer)
        {
            return Some(field);
        }
        if self.is_single_access(access, ty, pointer, true) {
            return None;
        }
        let pieces = self.pieces(access, ty.bytes(), pointer, true);
        if pieces.len() > 1 && self.must_be_whole(access, pointer) {
            return Some(self.refuse_torn(ty, access));
        }
        let mut dwords = Values::new();
        for (offset, size) in pieces {
            let piece =
                build!(self, ([{Load(at_offset(access, offset.into()))} {raw_type(size)}] (PtrAdd pointer offset)));
            if size >= 4 {
                dwords.extend(self.dwords(piece));
                continue;
            }
            let shifted = build!(self, (Shl ([ZExt {Type::I32}] piece) {offset % 4 * 8}));
            let below = if offset % 4 == 0 { None } else { dwords.pop() };
            dwords.push(below.map_or(shifted, |below| build!(self, (Or below shifted))));
        }
        Some(self.assemble(ty, &dwords))
    }

    /// Scalar loads read whole dwords, so a smaller constant is cut out of the aligned dword around it.
    fn load_within_dword(&mut self, access: Access, ty: Type, pointer: Value) -> Option<Value> {
        let (base, offset) = self.with_constant(PtrAdd, pointer).unwrap_or((pointer, 0));
        let is_aligned_base = matches!(
            self.func.op(base),
            Intrinsic(
                Intrinsic::DispatchPtr | Intrinsic::KernargSegmentPtr | Intrinsic::ImplicitArgPtr | Intrinsic::QueuePtr
            )
        );
        let within = offset % 4;
        if !is_aligned_base || !access.is_plain() || within + u64::from(ty.bytes()) > 4 {
            return None;
        }
        let access = Access { align_log2: 2, hints: Access::INVARIANT, ..access };
        let dword = build!(self, (LShr ([{Load(access)} {Type::I32}] (PtrAdd base {offset - within})) {within * 8}));
        Some(self.assemble(ty, &[dword]))
    }

    pub(super) fn legalize_store(&mut self, access: Access, pointer: Value, mut value: Value) -> Option<Value> {
        let ty = self.ty(value);
        if self.func.op(value) == Undef && access.is_plain() {
            return Some(value);
        }
        if self.is_single_access(access, ty, pointer, false) {
            return None;
        }
        let pieces = self.pieces(access, ty.bytes(), pointer, false);
        if pieces.len() > 1 && self.must_be_whole(access, pointer) {
            return Some(self.refuse_torn(ty, access));
        }
        // The spare bits of a vector that is wider than any integer stay undefined, as LLVM allows.
        if !ty.bits().is_multiple_of(8) && ty.bits() <= Type::MAX_INT_BITS {
            let int = self.as_int(value);
            value = self.resize(int, Type::int(8 * ty.bytes()), Extension::Zero);
        }
        for (offset, size) in pieces {
            let piece = if size >= 4 {
                let dwords: Values = (offset / 4..(offset + size) / 4).map(|index| self.dword(value, index)).collect();
                self.tuple(&dwords)
            } else {
                build!(self, ([Trunc {raw_type(size)}] (LShr {self.dword(value, offset / 4)} {offset % 4 * 8})))
            };
            build!(self, ([{Store(at_offset(access, offset.into()))} {Type::VOID}] (PtrAdd pointer offset) piece));
        }
        Some(value)
    }

    /// Exchanges move bits, so they are done on integers.
    pub(super) fn legalize_atomic(&mut self, expr: Expr<'_>, access: Access) -> Option<Value> {
        if !matches!(expr.ty.bits(), 32 | 64) || access.align() < expr.ty.bytes().into() {
            return Some(self.refuse_torn(expr.ty, access));
        }
        if matches!(expr.ty, Type::I32 | Type::I64)
            || !matches!(expr.op, CompareSwap(_) | Atomic(wavecc_ir::AtomicOp::Xchg, _))
        {
            return None;
        }
        let mut args = Values::from_slice(expr.args);
        args[1..].iter_mut().for_each(|arg| *arg = self.as_int(*arg));
        let old = self.emit(expr.op, Type::int(expr.ty.bits()), Flags::NONE, &args);
        Some(self.cast(Bitcast, expr.ty, old))
    }
}
