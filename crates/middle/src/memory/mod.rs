//! Passes over pointers and memory accesses.

pub(crate) mod alias;
pub(crate) mod clobbers;
pub(crate) mod constants;
pub(crate) mod merge;
pub(crate) mod reuse;
pub(crate) mod spaces;

use crate::Cfg;
use cranelift_entity::EntityRef;
use wavecc_ir::{Function, Value};

/// A pointer as a base and a constant offset, which fits 32 bits.
fn split_constant(func: &Function, pointer: Value) -> (Value, i64) {
    let inst = &func.values[pointer];
    let offset = (inst.op == wavecc_ir::Opcode::PtrAdd).then(|| func.as_signed_const(inst.arg(1))).flatten();
    offset.filter(|&offset| i32::try_from(offset).is_ok()).map_or((pointer, 0), |offset| (inst.arg(0), offset))
}

/// Solves a forward problem over pointers, where `None` is "nothing seen yet" and `mixed` is the bottom.
///
/// `own` gives the fact of a pointer that takes it from none of its operands; the others get what their pointer
/// operands, or incoming arguments, agree on.
fn propagate<T: Copy + PartialEq>(
    func: &Function,
    cfg: &Cfg,
    facts: &mut Vec<Option<T>>,
    mixed: T,
    own: impl Fn(Value) -> Option<T>,
) {
    use wavecc_ir::Opcode::{Address, Const};
    crate::refill(facts, func.values.len(), None);
    let of = |facts: &[Option<T>], value: Value| match func.op(value) {
        Address(_) | Const(_) => own(value),
        _ => facts[value.index()],
    };
    let meet = |a: Option<T>, b: Option<T>| a.zip(b).map_or(a.or(b), |(a, b)| Some(if a == b { a } else { mixed }));
    for &param in &func.blocks[Function::ENTRY].params {
        facts[param.index()] = own(param).or(Some(mixed));
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in cfg.order() {
            let data = &func.blocks[block];
            for &value in data.insts.iter().filter(|&&value| func.ty(value).is_ptr()) {
                let pointers = func.args(value).iter().filter(|&&arg| func.ty(arg).is_ptr());
                facts[value.index()] =
                    own(value).or_else(|| pointers.fold(None, |fact, &arg| meet(fact, of(facts, arg))));
            }
            for edge in data.terminator.edges() {
                for (param, &arg) in func.blocks[edge.target].params.iter().zip(&edge.args) {
                    if func.ty(arg).is_ptr() {
                        let fact = meet(facts[param.index()], of(facts, arg));
                        changed |= std::mem::replace(&mut facts[param.index()], fact) != fact
                            && cfg.retreats(block, edge.target);
                    }
                }
            }
        }
    }
}
