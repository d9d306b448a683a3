//! Inline assembly. Operands become whole dwords here, so that no later pass has to legalise them.

use super::call::Argument;
use super::{Lowering, Operand, Values};
use crate::Result;
use crate::types::Ty;
use wavecc_ir::{Access, Assembly, Constraint, Direction, Opcode, Ordering, Scope, Type, Value};

const MAX_DWORDS: u32 = 32;

/// The type of the registers that hold a `ty`.
fn carrier(ty: Type, constraint: Constraint) -> Type {
    match ty.dwords() {
        _ if ty == Type::I1 && constraint.is_scalar() => ty,
        1 => Type::I32,
        2 => Type::I64,
        dwords => Type::I32.vector(dwords),
    }
}

impl Lowering {
    pub(super) fn assembly(
        &mut self,
        template: String,
        constraints: &str,
        result: Ty,
        args: &[Argument],
    ) -> Result<Operand> {
        let all = Constraint::list(constraints);
        let outputs: Vec<_> = all.clone().filter(|it| it.is_output()).collect();
        let inputs: Vec<_> = all.clone().filter(|it| it.direction == Direction::Input).collect();
        let types: Vec<Type> = self.leaves(result)?.iter().map(|leaf| leaf.0).collect();
        if all.clone().any(|it| it.code.contains('*')) {
            return Err(self
                .error("inline assembly with an operand in memory is not supported")
                .help("pass its address"));
        }
        let values: Values =
            args.iter().filter(|arg| matches!(arg.operand.ty, Ty::Value(_))).map(|arg| arg.operand.value()).collect();
        let ties_exist = inputs.iter().filter_map(|it| it.tied_output()).all(|index| index < outputs.len());
        if outputs.len() != types.len() || inputs.len() != args.len() || values.len() != args.len() || !ties_exist {
            return Err(
                self.error(format!("the constraints `{constraints}` do not match this inline assembly's operands"))
            );
        }
        let is_blank = |line: &str| line.split(';').next().is_none_or(|code| code.trim().is_empty());
        if template.lines().all(is_blank)
            && let Some(results) = self.pass_through(&outputs, &types, &inputs, &values)
        {
            if all.clone().any(|it| it.register() == Some("memory")) {
                let access = Access { ordering: Ordering::SeqCst, scope: Scope::SingleThread, ..Access::default() };
                self.plain(Opcode::Fence(access), Type::VOID, &[]);
            }
            self.keep_clobbers(constraints);
            return Ok(self.gather(result, &results));
        }
        if types
            .iter()
            .copied()
            .chain(values.iter().map(|&value| self.func.ty(value)))
            .any(|ty| ty.dwords() > MAX_DWORDS)
        {
            return Err(self.error(format!("an operand of inline assembly has at most {MAX_DWORDS} dwords")));
        }
        let mut operands = Values::new();
        for (&input, &value) in inputs.iter().zip(&values) {
            let to = carrier(self.func.ty(value), input.tied_output().map_or(input, |index| outputs[index]));
            operands.push(self.resize_bits(value, to));
        }
        let results: Vec<Type> = types.iter().zip(&outputs).map(|(&ty, &output)| carrier(ty, output)).collect();
        let is_uniform = |index: usize| outputs[index].is_scalar() && types[index] != Type::I1;
        let uniform_results =
            (0..outputs.len().min(32)).fold(0, |bits, index| bits | u32::from(is_uniform(index)) << index);
        let id = self.module.assemblies.push(Assembly {
            template,
            constraints: constraints.to_owned(),
            results: results.clone(),
        });
        let call = self.plain(Opcode::Assembly { id, uniform_results }, Type::VOID, &operands);
        let carried: Values =
            (0..).zip(results).map(|(index, ty)| self.plain(Opcode::Result(index), ty, &[call])).collect();
        let results: Values = carried.into_iter().zip(types).map(|(value, ty)| self.resize_bits(value, ty)).collect();
        Ok(self.gather(result, &results))
    }

    /// Assembly with no instructions may name registers so that they are saved, or counted in a kernel's total.
    fn keep_clobbers(&mut self, constraints: &str) {
        let is_numbered =
            |name: &&str| name.starts_with(['s', 'v', 'a']) && name.contains(|c: char| c.is_ascii_digit());
        let clobbers = Constraint::list(constraints).filter(|it| it.direction == Direction::Clobber);
        let names: Vec<_> =
            clobbers.filter_map(|it| it.register()).filter(is_numbered).map(|name| format!("~{{{name}}}")).collect();
        if !names.is_empty() && !self.narrow_pointers {
            let assembly = Assembly { template: String::new(), constraints: names.join(","), results: Vec::new() };
            let id = self.module.assemblies.push(assembly);
            self.plain(Opcode::Assembly { id, uniform_results: 0 }, Type::VOID, &[]);
        }
    }

    /// The results of assembly with no instructions, which programs use to hide a value or to order memory accesses:
    /// each is the input in the same register, or anything. There are none if one reads some other fixed register.
    fn pass_through(
        &mut self,
        outputs: &[Constraint],
        types: &[Type],
        inputs: &[Constraint],
        values: &[Value],
    ) -> Option<Values> {
        let mut sources = Vec::new();
        for (index, (output, &ty)) in outputs.iter().zip(types).enumerate() {
            let shares = |input: &Constraint| {
                input.tied_output() == Some(index)
                    || input.register().is_some_and(|name| output.register() == Some(name))
            };
            sources.push(match inputs.iter().position(shares).map(|position| values[position]) {
                Some(value) if self.func.ty(value) == ty => Ok(value),
                None if output.register().is_none() => Err(self.func.undef(ty)),
                _ => return None,
            });
        }
        Some(sources.into_iter().map(|source| source.unwrap_or_else(|any| self.like(Opcode::Freeze, &[any]))).collect())
    }

    /// Keeps the low bits. An integer keeps its value too, which matters if it becomes an immediate.
    fn resize_bits(&mut self, value: Value, to: Type) -> Value {
        let from = self.func.ty(value);
        if from.bits() == to.bits() {
            return self.bitcast(value, to);
        }
        let op = match from.bits() {
            bits if bits > to.bits() => Opcode::Trunc,
            2.. if from.is_int() => Opcode::SExt,
            _ => Opcode::ZExt,
        };
        let bits = self.bitcast(value, Type::int(from.bits()));
        let resized = self.plain(op, Type::int(to.bits()), &[bits]);
        self.bitcast(resized, to)
    }
}
