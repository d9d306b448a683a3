//! The intrinsics that read, write or rely on the floating-point mode, and others that name things in metadata.
//!
//! Every pass takes floats to round to nearest. A constrained operation therefore becomes a plain one, which is
//! right only if it expects that mode and nothing in the module changes it.

use super::builtin::Builtin;
use super::symbols::Meaning;
use super::{Callee, Lowering, Metadata};
use crate::{Result, names};
use wavecc_ir::{Intrinsic, Opcode, Type, Value};

/// Fields of hardware registers, as `s_getreg` names them.
const fn field(register: u64, bits: u64) -> u64 {
    register | (bits - 1) << 11
}
/// Rounding, denormals and enabled exceptions.
const FLOAT_MODE: u64 = field(1, 19);
/// The environment also has the later controls of the same register, and the exceptions raised.
const FLOAT_ENVIRONMENT: [u64; 2] = [field(1, 23), field(3, 5)];

/// What the calls read so far do with the mode.
#[derive(Default)]
pub struct Uses {
    is_relied_on: bool,
    is_set: bool,
}

impl Lowering {
    /// Whether the reader must put this call's metadata operands in `metadata_operands`.
    pub fn reads_metadata(&mut self, callee: &Callee) -> bool {
        self.metadata_operands.clear();
        let Callee::Symbol(id) = *callee else { return false };
        matches!(
            self.symbols.meaning(id),
            Meaning::Builtin(Builtin::Constrained(_) | Builtin::ConstrainedCompare | Builtin::ReadRegister)
        )
    }

    /// The string that the first metadata operand is or holds.
    fn named_by_metadata(&self) -> &str {
        match self.metadata_operands.first().map(|operand| operand.items().first().unwrap_or(operand)) {
            Some(Metadata::String(name)) => name,
            _ => "",
        }
    }

    /// Gives the builtin that does the same in the default mode, or refuses the call.
    pub(super) fn settle_mode(&mut self, builtin: Builtin) -> Result<Builtin> {
        let name = self.named_by_metadata();
        let plain = match builtin {
            Builtin::Constrained(_) if !matches!(name.strip_prefix("round."), None | Some("tonearest" | "dynamic")) => {
                return Err(self.error(format!("the rounding mode `{name}` is not supported")));
            }
            Builtin::Constrained(op) => Builtin::Op(op),
            Builtin::ConstrainedCompare => match names::float_condition(name) {
                Some(condition) => Builtin::Op(Opcode::FCmp(condition)),
                None => return Err(self.error(format!("`{name}` is not a comparison of floats"))),
            },
            Builtin::GetRounding => Builtin::Constant(1),
            Builtin::ReadRegister if !matches!(name, "exec" | "exec_lo" | "exec_hi") => {
                return Err(self.error(format!("reading the register `{name}` is not supported")));
            }
            _ => builtin,
        };
        self.mode.is_relied_on |= plain != builtin;
        self.mode.is_set |= matches!(builtin, Builtin::SetFloatMode | Builtin::Target(Intrinsic::SetReg));
        if self.mode.is_relied_on && self.mode.is_set {
            return Err(self
                .error("constrained float operations are not supported in a module that may change the float mode")
                .note("`llvm.amdgcn.s.setreg`, `llvm.set.fpmode` and `llvm.set.fpenv` may change it")
                .note("`llvm.get.rounding` counts as a constrained operation"));
        }
        Ok(plain)
    }

    pub(super) fn read_exec(&mut self, ty: Type) -> Option<Value> {
        let (is_whole, shift) =
            (self.named_by_metadata() == "exec", u64::from(self.named_by_metadata() == "exec_hi") * 32);
        let (all, shift) = (self.func.constant(Type::I1, 1), self.func.constant(Type::I64, shift));
        let lanes = self.plain(Opcode::Intrinsic(Intrinsic::Ballot), Type::I64, &[all]);
        let lanes = self.like(Opcode::LShr, &[lanes, shift]);
        (ty == if is_whole { Type::I64 } else { Type::I32 }).then(|| self.resize(lanes, ty, Opcode::ZExt))
    }

    /// The fields that make up a state of this type.
    fn mode_fields(&mut self, ty: Type) -> Option<Vec<Value>> {
        let fields: &[u64] = match ty {
            Type::I32 => &[FLOAT_MODE],
            Type::I64 => &FLOAT_ENVIRONMENT,
            _ => return None,
        };
        Some(fields.iter().map(|&field| self.func.constant(Type::I32, field)).collect())
    }

    pub(super) fn get_float_mode(&mut self, ty: Type) -> Option<Value> {
        let mut words = self.mode_fields(ty)?;
        for word in &mut words {
            *word = self.plain(Opcode::Intrinsic(Intrinsic::GetReg), Type::I32, &[*word]);
        }
        let state =
            if ty == Type::I32 { words[0] } else { self.plain(Opcode::BuildVector, Type::I32.vector(2), &words) };
        Some(self.bitcast(state, ty))
    }

    pub(super) fn set_float_mode(&mut self, state: Value) -> Option<Value> {
        let ty = self.func.ty(state);
        let writes = self.mode_fields(ty)?.into_iter().zip([0, 32]).map(|(field, shift)| {
            let shift = self.func.constant(ty, shift);
            let word = self.like(Opcode::LShr, &[state, shift]);
            let word = self.resize(word, Type::I32, Opcode::ZExt);
            self.plain(Opcode::Intrinsic(Intrinsic::SetReg), Type::VOID, &[field, word])
        });
        writes.last()
    }
}
