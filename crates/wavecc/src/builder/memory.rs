//! Addresses, accesses, arrays and synchronisation.

use wavecc_driver::ir::{self, Access, AddressSpace, Flags, Global, Intrinsic, Linkage, Opcode, Symbol};

use super::{AtomicOp, FunctionBuilder, Ordering, Scope, Type, Value};

/// Memory. The natural alignment of a type is its size, rounded up to a power of two.
impl FunctionBuilder<'_> {
    /// The address of `array[index]`. The index is signed, and the element must lie within the allocation.
    pub fn element_ptr(&mut self, element: Type, array: Value, mut index: Value) -> Value {
        if element.bits() == 0 {
            self.complain("an array cannot have elements of type `void`");
        }
        let ty = self.type_of(array);
        let offset_type = ty.0.address_space().map_or(Type::I64, |space| Type(space.index_type()));
        if self.type_of(index) != offset_type {
            let op = if self.type_of(index).bits() < offset_type.bits() { Opcode::SExt } else { Opcode::Trunc };
            index = self.inst(op, offset_type, &[index]);
        }
        let stride = self.int(offset_type, element.0.stride().into());
        let offset = self.inst_with_flags(Opcode::Mul, offset_type, Flags::NSW, &[index, stride]);
        self.inst_with_flags(Opcode::PtrAdd, ty, Flags::NSW, &[array, offset])
    }

    /// Reads from a naturally aligned address.
    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.load_aligned(ty, pointer, ty.0.align())
    }

    /// Reads from an address that is a multiple of `align` bytes.
    pub fn load_aligned(&mut self, ty: Type, pointer: Value, align: u32) -> Value {
        self.inst(Opcode::Load(Access::aligned(align)), ty, &[pointer])
    }

    /// Writes to a naturally aligned address.
    pub fn store(&mut self, pointer: Value, value: Value) {
        self.store_aligned(pointer, value, self.type_of(value).0.align());
    }

    /// Writes to an address that is a multiple of `align` bytes.
    pub fn store_aligned(&mut self, pointer: Value, value: Value, align: u32) {
        self.inst(Opcode::Store(Access::aligned(align)), Type::VOID, &[pointer, value]);
    }

    /// An array that the work-items of a work-group share, in LDS. It starts undefined.
    pub fn local_array(&mut self, element: Type, count: u32) -> Value {
        let bytes = u64::from(element.0.stride()) * u64::from(count);
        self.global(AddressSpace::LOCAL, bytes, element.0.align(), &[])
    }

    /// Read-only data in the code object, aligned to 16 bytes.
    pub fn constant_array(&mut self, data: &[u8]) -> Value {
        self.global(AddressSpace::CONSTANT, data.len() as u64, 16, data)
    }

    fn global(&mut self, space: AddressSpace, bytes: u64, align: u32, data: &[u8]) -> Value {
        let id = self.module.globals.push(Global {
            name: format!("{}.array{}", self.module.functions[self.draft.id].name, self.module.globals.len()),
            span: ir::Span::NONE,
            linkage: Linkage::Internal,
            visibility: ir::Visibility::Default,
            space,
            is_constant: space == AddressSpace::CONSTANT,
            is_defined: true,
            bytes,
            align,
            data: data.to_vec(),
            references: Vec::new(),
        });
        let inner = self.func().address(ir::Type::ptr(space), Symbol::Global(id));
        self.wrap(inner)
    }

    /// An array that each work-item has to itself. It starts undefined.
    pub fn private_array(&mut self, element: Type, count: u32) -> Value {
        let (bytes, align_log2) = (element.0.stride().saturating_mul(count), element.0.align().ilog2() as u8);
        let block = std::mem::replace(&mut self.block, ir::Function::ENTRY);
        let array = self.inst(Opcode::Alloca { bytes, align_log2 }, Type::PRIVATE_PTR, &[]);
        self.block = block;
        array
    }

    /// Waits for the whole work-group, and makes its earlier stores visible within it.
    pub fn barrier(&mut self) {
        self.fence(Ordering::Release, Scope::Workgroup);
        self.inst(Opcode::Intrinsic(Intrinsic::Barrier), Type::VOID, &[]);
        self.fence(Ordering::Acquire, Scope::Workgroup);
    }

    /// Orders the accesses around it.
    pub fn fence(&mut self, ordering: Ordering, scope: Scope) {
        self.inst(Opcode::Fence(atomic_access(Type::I8, ordering, scope)), Type::VOID, &[]);
    }

    /// Changes memory atomically, and gives the old value.
    /// HIP's `atomicAdd` and its kin have [`Ordering::Monotonic`] and [`Scope::Agent`].
    pub fn atomic(&mut self, op: AtomicOp, pointer: Value, value: Value, ordering: Ordering, scope: Scope) -> Value {
        let ty = self.type_of(value);
        self.inst(Opcode::Atomic(op.inner(), atomic_access(ty, ordering, scope)), ty, &[pointer, value])
    }

    /// Stores `new` if memory holds `expected`, atomically, and gives the old value.
    pub fn compare_swap(
        &mut self,
        pointer: Value,
        expected: Value,
        new: Value,
        ordering: Ordering,
        scope: Scope,
    ) -> Value {
        let ty = self.type_of(new);
        self.inst(Opcode::CompareSwap(atomic_access(ty, ordering, scope)), ty, &[pointer, expected, new])
    }
}

fn atomic_access(ty: Type, ordering: Ordering, scope: Scope) -> Access {
    Access { ordering: ordering.inner(), scope: scope.inner(), ..Access::aligned(ty.0.align()) }
}
