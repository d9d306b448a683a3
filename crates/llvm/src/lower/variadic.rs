//! Variadic functions, by LLVM's convention for AMDGPU: the caller stores the further arguments in its frame, each at
//! the next multiple of four bytes, and passes a flat pointer to them as one last argument. A `va_list` is that pointer.

use super::{Annotations, Argument, Callee, Lowering, Operand, ParamAttributes};
use crate::Result;
use wavecc_ir::{Access, Flags, Function, Opcode, Type, Value};

const SLOT_ALIGN: u32 = 4;

impl Lowering {
    /// Replaces the arguments after the first `fixed` by the pointer. An intrinsic takes them as they are.
    pub fn pack_arguments(&mut self, callee: &Callee, fixed: usize, args: &[Argument]) -> Result<Vec<Argument>> {
        if matches!(callee, Callee::Symbol(id) if self.symbols.name(*id).starts_with("llvm.")) {
            return Ok(args.to_vec());
        }
        if self.narrow_pointers {
            return Err(self.error("calls to variadic functions are not supported on the R600 family"));
        }
        let (fixed, further) = args.split_at(fixed.min(args.len()));
        // The size is known only at the end.
        let slot = self.func.create(Opcode::Undef, Type::PRIVATE_PTR, Flags::NONE, &[], self.span);
        let (mut end, notes) = (0u64, Annotations { align: Some(SLOT_ALIGN), ..Annotations::default() });
        for arg in further {
            let start = end.next_multiple_of(SLOT_ALIGN.into());
            let to = self.offset_pointer(slot, start, Flags::NUW);
            let bytes = self.layout(arg.attributes.by_value.unwrap_or(arg.operand.ty))?.bytes;
            end = Some(start.saturating_add(bytes))
                .filter(|&end| end <= u32::MAX.into())
                .ok_or_else(|| self.error("these arguments are larger than the private address space"))?;
            if arg.attributes.by_value.is_none() {
                self.store(arg.operand, to, Access::default(), notes)?;
                continue;
            }
            self.value_type(arg.operand.ty)?;
            let [to_access, from] = [SLOT_ALIGN, arg.attributes.align.unwrap_or(1)].map(Access::aligned);
            let operands = [to, arg.operand.value(), self.func.constant(Type::I64, bytes)];
            self.plain(Opcode::MemCopy { to: to_access, from, may_overlap: false }, Type::VOID, &operands);
        }
        let op = Opcode::Alloca { bytes: end as u32, align_log2: SLOT_ALIGN.ilog2() as u8 };
        self.func.redefine(slot, op, Type::PRIVATE_PTR, Flags::NONE, &[]);
        self.add_to_entry(slot);
        let pointer = self.plain(Opcode::AddrSpaceCast, Type::FLAT_PTR, &[slot]);
        let pointer =
            Argument { operand: Operand::new(Type::FLAT_PTR, pointer), attributes: ParamAttributes::default() };
        Ok(fixed.iter().copied().chain([pointer]).collect())
    }

    /// `va_start` has only the list as its operand, and `va_copy` the one to copy too.
    pub(super) fn start_argument_list(&mut self, list: Value, source: Option<Value>) -> Option<Value> {
        let access = Access::aligned(SLOT_ALIGN);
        let pointer = match source {
            Some(source) => self.plain(Opcode::Load(access), Type::FLAT_PTR, &[source]),
            None => *self.func.blocks[Function::ENTRY].params.last().filter(|_| self.is_variadic)?,
        };
        Some(self.plain(Opcode::Store(access), Type::VOID, &[list, pointer]))
    }
}
