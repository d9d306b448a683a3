//! Addresses and accesses: `getelementptr`, `alloca`, loads, stores and atomics.

use super::{Annotations, Lowering, Operand};
use crate::Result;
use crate::types::{Composite, Ty};
use wavecc_ir::{Access, AddressSpace, AtomicOp, Flags, IntCC, Opcode, Ordering, Type, Value};

/// The access to a leaf at this distance from an access to the whole.
fn at_offset(access: Access, offset: u64) -> Access {
    Access { align_log2: access.align_log2.min(offset.trailing_zeros() as u8), ..access }
}

fn annotated(access: Access, notes: Annotations, natural_align: u32) -> Access {
    let align_log2 = Access::aligned(notes.align.unwrap_or(natural_align)).align_log2;
    Access { align_log2, hints: access.hints | notes.hints & !Access::LOCAL_ONLY, ..access }
}

impl Lowering {
    /// Follows one index of a `getelementptr`. Gives the bytes that it adds outright, and those that it adds per unit.
    #[inline]
    pub(super) fn step_into(&self, within: &mut Ty, position: usize, index: Option<i64>) -> Result<(u64, u64)> {
        if position > 0 {
            if let Some(Composite::Struct { .. }) = self.types.shape(*within) {
                let member = index.and_then(|index| self.types.member(*within, index as u64)).ok_or_else(|| {
                    self.error(format!(
                        "an index into `{}` must be a constant that names a member",
                        self.types.name(*within)
                    ))
                })?;
                *within = member.ty;
                return Ok((member.offset, 0));
            }
            let element = self.types.element(*within);
            *within = element.ok_or_else(|| self.error(format!("`{}` has no elements", self.types.name(*within))))?;
        }
        Ok((0, self.layout(*within)?.bytes))
    }

    /// The value of a constant scalar, or of a vector that has it in every lane.
    fn constant_index(&self, index: Value) -> Option<i64> {
        match self.func.args(index) {
            [first, rest @ ..]
                if self.func.op(index) == Opcode::BuildVector && rest.iter().all(|lane| lane == first) =>
            {
                self.func.as_signed_const(*first)
            }
            _ => self.func.as_signed_const(index),
        }
    }

    /// `getelementptr` on a pointer and its indices. Constant offsets come last, where an access can absorb them.
    pub fn element_ptr(&mut self, source: Ty, flags: Flags, operands: &[Value]) -> Result<Value> {
        let space = operands.first().and_then(|&base| self.func.ty(base).address_space());
        let space = space.ok_or_else(|| self.error("`getelementptr` needs a pointer"))?;
        let shape = operands.iter().map(|&value| self.func.ty(value)).find(|ty| ty.is_vector()).unwrap_or(Type::I32);
        let offset_type = shape.with_element(space.index_type());
        let mut pointer = self.splat(operands[0], shape);
        let (mut within, mut constant, mut add_flags) = (source, 0u64, flags);
        for (position, &index) in operands[1..].iter().enumerate() {
            let ty = self.func.ty(index);
            if !ty.is_int() || ty.is_vector() && ty.lanes() != shape.lanes() {
                return Err(self.error(format!("`{ty}` cannot be an index here")));
            }
            let known = self.constant_index(index);
            let (offset, stride) = self.step_into(&mut within, position, known)?;
            constant = constant.wrapping_add(offset).wrapping_add(stride.wrapping_mul(known.unwrap_or(0) as u64));
            if known.is_some() || stride == 0 {
                continue;
            }
            // Taken ahead of an earlier constant, a negative index may leave the object on the way.
            if constant != 0 && !flags.contains(Flags::NUW) {
                add_flags = Flags::NONE;
            }
            let index = self.resize(index, ty.with_element(offset_type), Opcode::SExt);
            let index = self.splat(index, shape);
            let bytes = self.scale(index, stride, flags);
            pointer = self.emit(Opcode::PtrAdd, self.func.ty(pointer), add_flags, &[pointer, bytes]);
        }
        Ok(self.offset_pointer(pointer, constant, add_flags))
    }

    fn scale(&mut self, index: Value, stride: u64, flags: Flags) -> Value {
        let ty = self.func.ty(index);
        let (op, by) = match stride {
            1 => return index,
            _ if stride.is_power_of_two() && stride.ilog2() < ty.element_bits() - 1 => {
                (Opcode::Shl, stride.ilog2().into())
            }
            _ => (Opcode::Mul, stride),
        };
        let by = self.integer(ty, by as i64);
        self.emit(op, ty, flags, &[index, by])
    }

    /// Leaves anything but a pointer as it is, for the verifier to refuse.
    pub(super) fn offset_pointer(&mut self, pointer: Value, bytes: u64, flags: Flags) -> Value {
        let ty = self.func.ty(pointer);
        let Some(space) = ty.address_space().filter(|_| bytes != 0) else { return pointer };
        let bytes = self.integer(ty.with_element(space.index_type()), bytes as i64);
        self.emit(Opcode::PtrAdd, ty, flags, &[pointer, bytes])
    }

    /// A slot in private memory. One asked for in the flat space, as tinygrad does, is cast there.
    pub fn alloca(&mut self, ty: Ty, count: Option<Value>, align: Option<u32>, space: AddressSpace) -> Result<Value> {
        if space != AddressSpace::PRIVATE && space.wide() != AddressSpace::FLAT {
            return Err(self.error(format!("`alloca` in address space {} is not supported", space.wide().0)));
        }
        if count.map(|count| self.func.ty(count)).is_some_and(|ty| !ty.is_int() || ty.is_vector()) {
            return Err(self.error("the count of an `alloca` must be an integer"));
        }
        let layout = self.layout(ty)?;
        let fixed_count = count.map_or(Some(1), |count| self.func.as_const(count));
        let bytes = u32::try_from(layout.bytes.saturating_mul(fixed_count.unwrap_or(1)))
            .map_err(|_| self.error("this `alloca` is larger than the 4 GiB of the private address space"))?;
        let op = Opcode::Alloca { bytes, align_log2: Access::aligned(align.unwrap_or(layout.align)).align_log2 };
        let slot = match count.filter(|_| fixed_count.is_none()) {
            Some(count) => {
                let count = self.resize(count, Type::I32, Opcode::ZExt);
                self.plain(op, Type::PRIVATE_PTR, &[count])
            }
            None => {
                let slot = self.plain(op, Type::PRIVATE_PTR, &[]);
                self.flow.note_slot(slot);
                slot
            }
        };
        let ty = Type::ptr(self.in_layout(space));
        Ok(if space == AddressSpace::PRIVATE { slot } else { self.plain(Opcode::AddrSpaceCast, ty, &[slot]) })
    }

    #[inline]
    pub fn load(&mut self, ty: Ty, pointer: Value, access: Access, notes: Annotations) -> Result<Operand> {
        let access = annotated(access, notes, self.access_align(ty, access)?);
        let pointer = self.widen_short_pointer(pointer);
        self.build(ty, |this, _, leaf, offset| {
            let address = this.offset_pointer(pointer, offset, Flags::NSW | Flags::NUW);
            this.plain(Opcode::Load(at_offset(access, offset)), leaf, &[address])
        })
    }

    /// Address space 6 is 4 GiB of constant memory: the first, unless the function says which.
    #[inline]
    pub(super) fn widen_short_pointer(&mut self, pointer: Value) -> Value {
        if self.func.ty(pointer) != Type::ptr(AddressSpace(6)) {
            return pointer;
        }
        let low = self.bitcast(pointer, Type::I32);
        let mut whole = self.plain(Opcode::ZExt, Type::I64, &[low]);
        if self.defaults.address_high_bits != 0 {
            let high = self.func.constant(Type::I64, u64::from(self.defaults.address_high_bits) << 32);
            whole = self.like(Opcode::Or, &[whole, high]);
        }
        self.bitcast(whole, Type::CONSTANT_PTR)
    }

    #[inline]
    pub fn store(&mut self, value: Operand, pointer: Value, access: Access, notes: Annotations) -> Result<()> {
        let access = annotated(access, notes, self.access_align(value.ty, access)?);
        self.build(value.ty, |this, leaf, _, offset| {
            let address = this.offset_pointer(pointer, offset, Flags::NSW | Flags::NUW);
            this.plain(Opcode::Store(at_offset(access, offset)), Type::VOID, &[address, this.part(value, leaf)])
        })?;
        Ok(())
    }

    #[inline]
    fn access_align(&self, ty: Ty, access: Access) -> Result<u32> {
        if access.ordering != Ordering::NotAtomic {
            self.value_type(ty)?;
        }
        Ok(self.layout(ty)?.align)
    }

    pub fn atomic(&mut self, op: AtomicOp, pointer: Value, value: Value, access: Access, notes: Annotations) -> Value {
        let ty = self.func.ty(value);
        let mut access = annotated(access, notes, ty.bytes().next_power_of_two());
        access.hints |= if ty.is_float() { self.defaults.float_atomic_hints } else { 0 };
        self.plain(Opcode::Atomic(op, access), ty, &[pointer, value])
    }

    /// `cmpxchg` on a pointer, the expected value and the new one. `access` has the ordering for success.
    pub fn compare_swap(
        &mut self,
        operands: [Value; 3],
        access: Access,
        failure: Ordering,
        notes: Annotations,
    ) -> Result<Operand> {
        let ty = self.func.ty(operands[1]);
        let ordering = match (access.ordering, failure) {
            (_, Ordering::SeqCst) => Ordering::SeqCst,
            (Ordering::Monotonic, Ordering::Acquire) => Ordering::Acquire,
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, _) => success,
        };
        let access = annotated(Access { ordering, ..access }, notes, ty.bytes().next_power_of_two());
        let old = self.plain(Opcode::CompareSwap(access), ty, &operands);
        let swapped = self.compare(Opcode::ICmp(IntCC::Eq), Flags::NONE, old, operands[1]);
        self.pair(old, swapped)
    }

    /// A struct of two values.
    pub(super) fn pair(&mut self, first: Value, second: Value) -> Result<Operand> {
        let members = [first, second].map(|value| Ty::Value(self.func.ty(value))).to_vec();
        let ty = self.composite(Composite::Struct { members, packed: false })?;
        Ok(self.gather(ty, &[first, second]))
    }

    pub fn composite(&mut self, shape: Composite) -> Result<Ty> {
        self.types.intern(shape).ok_or_else(|| self.error("this type nests too deeply"))
    }

    pub fn fence(&mut self, access: Access, notes: Annotations) {
        let hints = access.hints | notes.hints & Access::LOCAL_ONLY;
        self.plain(Opcode::Fence(Access { hints, ..access }), Type::VOID, &[]);
    }
}
