//! The work-item's place in the grid, and the target's other intrinsics.

use wavecc_driver::ir::{Access, Intrinsic, Opcode};

use super::{Dim, FunctionBuilder, Type, Value};

/// The place in the grid, each an `i32`, and other intrinsics.
impl FunctionBuilder<'_> {
    /// The work-item's index within its work-group.
    pub fn workitem_id(&mut self, dim: Dim) -> Value {
        use Intrinsic::*;
        self.inst(Opcode::Intrinsic([WorkitemIdX, WorkitemIdY, WorkitemIdZ][dim as usize]), Type::I32, &[])
    }

    /// The work-group's index within the grid.
    pub fn workgroup_id(&mut self, dim: Dim) -> Value {
        use Intrinsic::*;
        self.inst(Opcode::Intrinsic([WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ][dim as usize]), Type::I32, &[])
    }

    /// The size of a full work-group.
    pub fn workgroup_size(&mut self, dim: Dim) -> Value {
        let size = self.dispatch_field(Type::I16, 2 + dim as i32);
        self.zext(size, Type::I32)
    }

    /// Work-items in all.
    pub fn grid_size(&mut self, dim: Dim) -> Value {
        self.dispatch_field(Type::I32, 3 + dim as i32)
    }

    /// The work-item's index within the whole grid.
    pub fn global_id(&mut self, dim: Dim) -> Value {
        let (group, size, item) = (self.workgroup_id(dim), self.workgroup_size(dim), self.workitem_id(dim));
        let first = self.mul(group, size);
        self.add(first, item)
    }

    /// An `llvm.amdgcn.*` intrinsic with at most one result, by its name without type suffixes: for example
    /// `llvm.amdgcn.ballot`. Those that the reader expands into other instructions need a function in LLVM IR.
    pub fn intrinsic(&mut self, name: &str, result: Type, args: &[Value]) -> Value {
        let known =
            name.strip_prefix("llvm.").filter(|name| name.starts_with("amdgcn.")).and_then(Intrinsic::from_name);
        let Some(intrinsic) = known else {
            self.complain(format!("the builder has no intrinsic `{name}`"));
            return self.i32(0);
        };
        // The reader pads these to whole dwords.
        let is_three_halves = |ty: Type| ty.lanes() == 3 && ty.bits() == 48;
        let has_three_halves = is_three_halves(result) || args.iter().any(|&arg| is_three_halves(self.type_of(arg)));
        if has_three_halves && (name.contains("format") || name.contains("tbuffer")) {
            self.complain(format!("the builder cannot give `{name}` three 16-bit components"));
        }
        self.inst(Opcode::Intrinsic(intrinsic), result, args)
    }

    /// A field of the HSA dispatch packet, seen as an array of this type.
    fn dispatch_field(&mut self, ty: Type, index: i32) -> Value {
        let packet = self.inst(Opcode::Intrinsic(Intrinsic::DispatchPtr), Type::CONSTANT_PTR, &[]);
        let index = self.i32(index);
        let field = self.element_ptr(ty, packet, index);
        self.inst(Opcode::Load(Access { hints: Access::INVARIANT, ..Access::aligned(ty.0.align()) }), ty, &[field])
    }
}
