//! Calls to functions and through pointers.

use super::symbols::Meaning;
use super::{Lowering, Operand, ParamAttributes, SymbolId, Values};
use crate::Result;
use crate::types::{MAX_LEAVES, Ty};
use wavecc_ir::{Extension, Flags, Opcode, Symbol, Type, Value};

#[derive(Clone, Copy)]
pub struct Argument {
    pub operand: Operand,
    pub attributes: ParamAttributes,
}

pub enum Callee {
    Symbol(SymbolId),
    Pointer(Value),
    Assembly { template: String, constraints: String },
}

impl Lowering {
    /// Arguments of type `metadata` must have been left out.
    pub fn call(&mut self, callee: Callee, result: Ty, flags: Flags, args: &[Argument]) -> Result<Operand> {
        let leaves = |arg: &Argument| match arg.operand.ty {
            Ty::Value(ty) => u64::from(ty != Type::VOID),
            ty => self.types.layout(ty).map_or(0, |layout| layout.leaves),
        };
        if args.iter().map(leaves).sum::<u64>() > MAX_LEAVES {
            return Err(self.error(format!("this call passes more than {MAX_LEAVES} values")));
        }
        let pointer = match callee {
            Callee::Assembly { template, constraints } => return self.assembly(template, &constraints, result, args),
            Callee::Pointer(_) if self.narrow_pointers => {
                return Err(self.error("calls through pointers are not supported on the R600 family"));
            }
            Callee::Pointer(pointer) => self.bitcast(pointer, Type::FLAT_PTR),
            Callee::Symbol(id) => match *self.symbols.meaning(id) {
                Meaning::Builtin(builtin) => return self.call_builtin(id, builtin, result, flags, args),
                Meaning::Undeclared if self.symbols.name(id).starts_with("llvm.") => {
                    return Err(self.unknown_intrinsic(id));
                }
                // An alias of a function has the type of a pointer to data.
                Meaning::Alias(..) if self.narrow_pointers => {
                    let pointer = self.symbol_address(id, Type::ptr(wavecc_ir::AddressSpace::FLAT.narrow()))?;
                    self.func.args(pointer).first().copied().unwrap_or(pointer)
                }
                _ => self.symbol_address(id, Type::FLAT_PTR)?,
            },
        };
        let mut values = Values::new();
        let mut op = Opcode::CallIndirect;
        if let Opcode::Address(Symbol::Function(id)) = self.func.op(pointer) {
            let signature = self.symbols.function_facts(id).0;
            let params =
                signature.params.iter().copied().chain(signature.variadic.then_some(Ty::Value(Type::FLAT_PTR)));
            // LLVM allows a call whose types differ from the callee's. It goes by the calling convention alone.
            if signature.result == result && params.eq(args.iter().map(|arg| arg.operand.ty)) {
                op = Opcode::Call(id);
                args.iter().for_each(|arg| values.extend(self.flatten(arg.operand)));
            }
        }
        if op == Opcode::CallIndirect {
            values.push(pointer);
            args.iter().try_for_each(|arg| self.pass_indirectly(arg, &mut values))?;
        }
        self.with_results(op, Flags::NONE, &values, result)
    }

    /// An indirect call has no parameters to describe its operands, so they are widened here.
    fn pass_indirectly(&mut self, arg: &Argument, values: &mut Values) -> Result<()> {
        if arg.attributes.in_register || arg.attributes.by_value.is_some() {
            return Err(self.error("`inreg` and `byval` arguments are not supported in an indirect call"));
        }
        match (arg.operand.ty, arg.attributes.extension) {
            (Ty::Value(ty), extension)
                if extension != Extension::None && ty.is_int() && !ty.is_vector() && ty.bits() < 32 =>
            {
                let op = if extension == Extension::Sign { Opcode::SExt } else { Opcode::ZExt };
                values.push(self.plain(op, Type::I32, &[arg.operand.value()]));
            }
            _ => values.extend(self.flatten(arg.operand)),
        }
        Ok(())
    }

    /// An instruction with no value of its own, followed by one for each leaf of its result.
    pub(super) fn with_results(&mut self, op: Opcode, flags: Flags, args: &[Value], result: Ty) -> Result<Operand> {
        let call = self.emit(op, Type::VOID, flags, args);
        self.build(result, |this, leaf, ty, _| this.plain(Opcode::Result(leaf as u32), ty, &[call]))
    }
}
