//! The form of each multiply-add that the input wrote. The form is read off the code; only the reason is worked out.

use crate::stream::Item;
use crate::trace::Trace;
use cranelift_entity::SecondaryMap;
use std::collections::HashMap;
use wavecc_ir::{Flags, Opcode, Span, Type, Value};
use wavecc_isa::{Feature, Op, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MultiplyAddForm {
    /// One instruction that rounds once.
    Fused,
    /// One instruction that rounds twice and flushes denormals.
    Mad,
    Separate,
}

#[derive(Clone, Copy, Debug)]
pub struct MultiplyAdd {
    pub span: Span,
    /// Of one element.
    pub ty: Type,
    pub form: MultiplyAddForm,
    pub reason: &'static str,
    /// How often it is in the code, as each lane of a vector or each round of an unrolled loop is.
    pub count: u32,
}

fn is_sum(op: Opcode) -> bool {
    matches!(op, Opcode::FAdd | Opcode::FSub | Opcode::Fma | Opcode::FMulAdd)
}

pub(super) fn explain(trace: &Trace, target: &Target) -> Vec<MultiplyAdd> {
    let func = trace.func;
    let mut forms = SecondaryMap::<Value, Option<MultiplyAddForm>>::new();
    for item in &trace.stream.items {
        let (Item::Inst(inst), Some(position)) = (item, Trace::position(item)) else { continue };
        let Some(value) = trace.program.insts[position].origin.expand() else { continue };
        forms[value] = Some(match inst.op.name() {
            name if name.contains("_fma") => MultiplyAddForm::Fused,
            name if name.contains("_mad") || name.contains("_mac") => MultiplyAddForm::Mad,
            _ => forms[value].unwrap_or(MultiplyAddForm::Separate),
        });
    }
    let (mut found, mut indices) = (Vec::<MultiplyAdd>::new(), HashMap::new());
    for &value in trace.flow.nodes.iter().flat_map(|node| &func.blocks[node.block].insts) {
        // Division and the maths functions expand to multiply-adds that are not the user's choice.
        let span = trace.spans[value];
        let is_written = trace.map.site(span).and_then(|site| site.operation).is_some_and(is_sum);
        let Some(form) = forms[value].filter(|_| is_written && is_sum(func.op(value))) else { continue };
        let Some(reason) = reason(trace, target, value, form) else { continue };
        let index = *indices.entry((span, form, reason)).or_insert(found.len());
        let ty = func.ty(value).element();
        found.extend((index == found.len()).then_some(MultiplyAdd { span, ty, form, reason, count: 0 }));
        found[index].count += 1;
    }
    found
}

/// `None` for a sum that has no product.
fn reason(trace: &Trace, target: &Target, sum: Value, form: MultiplyAddForm) -> Option<&'static str> {
    let (func, inst) = (trace.func, trace.func.values[sum]);
    let is_one = matches!(inst.op, Opcode::Fma | Opcode::FMulAdd);
    let unnegated = |&term: &Value| if func.op(term) == Opcode::FNeg { func.args(term)[0] } else { term };
    let products = func.args(sum).iter().map(unnegated).filter(|&term| !is_one && func.op(term) == Opcode::FMul);
    let contracts = |value: Value| func.values[value].flags.contains(Flags::CONTRACT);
    let product = products.max_by_key(|&product| contracts(product));
    let may_fuse = is_one || contracts(sum) && product.is_none_or(contracts);
    let ty = inst.ty.element();
    let flushes = func.attributes.flushes_denormals(ty);
    let has_mad = ty != Type::F64 && target.supports(if ty == Type::F16 { Op::VMadF16 } else { Op::VMadF32 });
    let is_slow = ty == Type::F32 && !target.has(Feature::FastFma32);
    Some(match form {
        MultiplyAddForm::Fused if inst.op == Opcode::Fma => "`llvm.fma` must round once",
        MultiplyAddForm::Fused if is_one => "`llvm.fmuladd` may round once, and nothing here is faster than FMA",
        MultiplyAddForm::Fused => "the multiply and the add allow contraction, and nothing here is faster than FMA",
        MultiplyAddForm::Mad if !may_fuse => "denormals are flushed, so it gives what the multiply and the add would",
        MultiplyAddForm::Mad if is_slow => "denormals are flushed, which allows it, and FMA is slow on this processor",
        MultiplyAddForm::Mad => "denormals are flushed, which allows it, and FMA would be no faster or shorter",
        _ if !is_one && product.is_none() => return None,
        _ if !(may_fuse || flushes && has_mad) => {
            "fusing would change the rounding: mark both `contract`, or use `--fp-contract fast`"
        }
        _ if is_slow && !has_mad => "FMA is slow on this processor, and it has no `v_mad`",
        _ if is_slow && !flushes => "FMA is slow on this processor, and `v_mad` would flush denormals",
        _ if ty == Type::F16 && flushes && !has_mad => "f16 denormals are flushed, and this processor has no `v_mad`",
        _ if product.is_some_and(|product| trace.flow.definition(product) != trace.flow.definition(sum)) => {
            "the product is computed in another block"
        }
        _ if inst.ty.is_vector() || is_one => "no single instruction fits these operands",
        _ => "the product is also needed by itself",
    })
}
