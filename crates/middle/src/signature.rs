//! Parameters and results of illegal types. A kernel reads them from its argument segment. A function passes them in
//! the registers that LLVM's convention gives them: a narrow lane has a dword to itself, and 16-bit lanes pair up.

use crate::Capabilities;
use crate::growth::{Bounded, Growth, SizeLimit};
use crate::legalize::{FAT_POINTER, RESOURCE, container, is_legal};
use crate::raw::Raw;
use crate::rewrite::build;
use wavecc_ir::{
    Access, Diagnostic, Extension, Function, Intrinsic, Module, Opcode::*, Param, Span, Terminator, Type, Value,
    ValueList,
};

/// The kernel argument segment is aligned to at least this.
const SEGMENT_ALIGN: u32 = 16;
/// For the arguments of one call, and for its results.
const MAX_CARRIERS: usize = 1 << 14;

/// Where a parameter lies in a kernel's argument segment.
#[derive(Clone, Copy, Debug)]
pub struct KernelArgument {
    pub offset: u32,
    pub bytes: u32,
    pub align: u32,
}

/// Lays a kernel's parameters out from `start`, which is also where their alignment counts from.
pub fn kernel_arguments(params: &[Param], start: u32) -> impl Iterator<Item = KernelArgument> {
    // No segment is so large, and sums stay clear of overflow.
    const FAR: u32 = 1 << 30;
    params.iter().scan(0u32, move |end, param| {
        let (bytes, align) = match param.by_reference {
            Some(bytes) => (bytes, param.align.unwrap_or(4).max(1)),
            None => (param.ty.stride(), param.ty.align()),
        };
        let offset = end.next_multiple_of(align).min(FAR);
        *end = offset.saturating_add(bytes).min(FAR);
        Some(KernelArgument { offset: start + offset, bytes, align })
    })
}

#[derive(Clone, Copy)]
struct Convention {
    /// Without 16-bit instructions no lanes pair up, and a 16-bit float travels as an f32.
    has_16_bits: bool,
    first_argument_offset: u32,
}

impl Convention {
    fn widens(self, ty: Type) -> bool {
        !self.has_16_bits && ty.element_bits() == 16 && (ty.is_float() || ty.is_vector())
    }

    fn passes_whole(self, ty: Type) -> bool {
        is_legal(ty) && !self.widens(ty)
    }

    fn takes_as_it_is(self, func: &Function, ty: Type) -> bool {
        if func.is_kernel() { is_legal(ty) && ty != Type::I1 } else { self.passes_whole(ty) }
    }

    fn passes_by_lane(self, ty: Type) -> bool {
        ty.is_vector() && (ty.element_bits() != 16 || ty.lanes() == 1 || !self.has_16_bits)
    }

    /// The legal types that carry a value across a call.
    fn carriers(self, ty: Type) -> Vec<Type> {
        match ty.bits() {
            _ if self.passes_whole(ty) => vec![ty],
            _ if ty == FAT_POINTER => vec![RESOURCE, Type::I32],
            _ if self.passes_by_lane(ty) => self.carriers(ty.element()).repeat(ty.lanes() as usize),
            _ if self.widens(ty) => vec![Type::F32],
            ..=64 if !ty.is_vector() => vec![container(ty)],
            _ => vec![Type::I32; ty.dwords() as usize],
        }
    }
}

/// Rewrites all signatures and calls at once, so that they agree. `may_call` says which functions to search.
pub(crate) fn legalize(
    module: &mut Module,
    capabilities: &Capabilities,
    may_call: &[bool],
    growth: &mut Growth,
) -> Bounded {
    let rules = Convention { has_16_bits: capabilities.f16, first_argument_offset: capabilities.first_argument_offset };
    let extensions: Vec<Vec<Extension>> = match may_call.contains(&true) {
        true => module.functions.values().map(|func| func.params.iter().map(|p| p.extension).collect()).collect(),
        false => Vec::new(),
    };
    for (func, &may_call) in module.functions.values_mut().zip(may_call) {
        if may_call {
            growth.allow(func, |func, limit| legalize_calls(func, rules, &extensions, limit))?;
        }
        let is_plain = |param: &Param| rules.takes_as_it_is(func, param.ty);
        if func.params.iter().chain(&func.results).all(is_plain) {
            continue;
        }
        for params in [&func.params, &func.results].into_iter().filter(|_| !func.is_kernel()) {
            params.iter().try_fold(0, |count, param| count_carriers(rules, count, param.ty, func.span))?;
        }
        if !func.is_declaration() {
            growth.allow(func, |func, limit| legalize_body(func, rules, limit))?;
        }
        if !func.is_kernel() {
            func.params
                .iter()
                .chain(&func.results)
                .try_for_each(|p| growth.spend(2 * rules.carriers(p.ty).len(), func))?;
            for params in [&mut func.params, &mut func.results] {
                *params = params
                    .iter()
                    .flat_map(|p| rules.carriers(p.ty).into_iter().map(|ty| Param { ty, ..p.clone() }))
                    .collect();
            }
        }
    }
    Ok(())
}

/// Adds one more value to a count. It must come before the value is split, which relies on the limit.
fn count_carriers(rules: Convention, so_far: usize, ty: Type, span: Span) -> Bounded<usize> {
    let count = so_far + if rules.passes_whole(ty) { 1 } else { rules.carriers(ty).len() };
    if count <= MAX_CARRIERS {
        return Ok(count);
    }
    Err(Diagnostic::error(span, format!("a call can pass or return at most {MAX_CARRIERS} values"))
        .note("each lane of a long vector counts")
        .help("pass a pointer instead"))
}

fn legalize_body(func: &mut Function, rules: Convention, limit: SizeLimit) -> Bounded {
    let entry = &mut func.blocks[Function::ENTRY];
    let (params, body) = (std::mem::take(&mut entry.params), std::mem::take(&mut entry.insts));
    let arguments: Vec<_> = kernel_arguments(&func.params, rules.first_argument_offset).collect();
    let mut raw = Raw::new(func, Function::ENTRY);
    for (param, KernelArgument { offset, .. }) in params.into_iter().zip(arguments) {
        let ty = raw.ty(param);
        let value = match (raw.func.is_kernel(), rules.takes_as_it_is(raw.func, ty)) {
            (_, true) => {
                raw.func.blocks[Function::ENTRY].params.push(param);
                continue;
            }
            (true, _) => {
                raw.param(ty);
                let access = Access { hints: Access::INVARIANT, ..Access::aligned(offset | SEGMENT_ALIGN) };
                build!(raw, ([{Load(access)} ty] (PtrAdd ([{Intrinsic::KernargSegmentPtr} {Type::CONSTANT_PTR}]) offset)))
            }
            (false, _) => join(&mut raw, rules, ty, &mut |raw, ty| raw.param(ty)),
        };
        raw.define(param, value);
        limit.check(raw.func)?;
    }
    func.blocks[Function::ENTRY].insts.extend(body);
    for block in func.blocks.keys() {
        if let Terminator::Return(values) = func.blocks[block].terminator.clone() {
            let mut parts = ValueList::new();
            for (index, value) in values.into_iter().enumerate() {
                let extension = func.results[index].extension;
                split(&mut Raw::new(func, block), rules, value, extension, &mut parts);
                limit.check(func)?;
            }
            func.blocks[block].terminator = Terminator::Return(parts);
        }
    }
    Ok(())
}

/// A call's results all follow it in order, so each knows how far the earlier ones have pushed it.
fn legalize_calls(func: &mut Function, rules: Convention, extensions: &[Vec<Extension>], limit: SizeLimit) -> Bounded {
    for block in func.blocks.keys() {
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let mut raw = Raw::new(func, block);
        let (mut results, mut next) = (Vec::new(), 0);
        for (position, &value) in insts.iter().enumerate() {
            let inst = raw.func.values[value];
            match inst.op {
                Call(_) | CallIndirect => {
                    let declared = if let Call(id) = inst.op { &extensions[id.as_u32() as usize][..] } else { &[] };
                    let mut parts = ValueList::new();
                    for (index, arg) in ValueList::from_slice(raw.func.args(value)).into_iter().enumerate() {
                        count_carriers(rules, parts.len(), raw.ty(arg), raw.func.span_of(value))?;
                        split(&mut raw, rules, arg, declared.get(index).copied().unwrap_or_default(), &mut parts);
                    }
                    raw.func.redefine(value, inst.op, inst.ty, inst.flags, &parts);
                    raw.push(value);
                    next = 0;
                }
                Result(_) if matches!(raw.func.op(inst.arg(0)), Call(_) | CallIndirect) => {
                    count_carriers(rules, next as usize, inst.ty, raw.func.span_of(value))?;
                    let parts: Vec<_> = (next..)
                        .zip(rules.carriers(inst.ty))
                        .map(|(n, ty)| raw.inst(Result(n), ty, &[inst.arg(0)]))
                        .collect();
                    next += parts.len() as u32;
                    results.push((value, parts));
                }
                _ => raw.push(value),
            }
            limit.check(raw.func)?;
            if !insts.get(position + 1).is_some_and(|&after| matches!(raw.func.op(after), Result(_))) {
                for (value, parts) in results.drain(..) {
                    let (ty, mut parts) = (raw.ty(value), parts.into_iter());
                    let joined = join(&mut raw, rules, ty, &mut |_, _| parts.next().expect("one for each carrier"));
                    raw.define(value, joined);
                }
            }
        }
    }
    Ok(())
}

fn join(raw: &mut Raw<'_>, rules: Convention, ty: Type, next: &mut dyn FnMut(&mut Raw<'_>, Type) -> Value) -> Value {
    if !rules.passes_whole(ty) && rules.passes_by_lane(ty) {
        let lanes: ValueList = (0..ty.lanes()).map(|_| join(raw, rules, ty.element(), next)).collect();
        return raw.inst(BuildVector, ty, &lanes);
    }
    let whole = match *rules.carriers(ty).into_iter().map(|ty| next(raw, ty)).collect::<ValueList>() {
        [wide] if rules.widens(ty) => raw.inst(FpTrunc, ty, &[wide]),
        [only] => only,
        [resource, offset] if ty == FAT_POINTER => raw.concatenate(&[offset, resource], Type::I32),
        ref dwords => raw.inst(BuildVector, Type::I32.vector(ty.dwords()), dwords),
    };
    raw.reinterpret(whole, ty)
}

fn split(raw: &mut Raw<'_>, rules: Convention, value: Value, extension: Extension, parts: &mut ValueList) {
    let ty = raw.ty(value);
    match ty.bits() {
        _ if rules.passes_whole(ty) => parts.push(value),
        _ if ty == FAT_POINTER => {
            let dwords = raw.lanes_of(value, Type::I32);
            let resource = raw.concatenate(&dwords[1..], Type::I32);
            parts.extend([raw.bitcast(resource, RESOURCE), dwords[0]]);
        }
        _ if rules.passes_by_lane(ty) => (0..ty.lanes()).for_each(|index| {
            let lane = build!(raw, (ExtractLane value index));
            split(raw, rules, lane, extension, parts);
        }),
        _ if rules.widens(ty) => parts.push(raw.inst(FpExt, Type::F32, &[value])),
        ..=64 if !ty.is_vector() => {
            parts.push(raw.inst(if extension == Extension::Sign { SExt } else { ZExt }, container(ty), &[value]));
        }
        _ => {
            let dwords = raw.reinterpret(value, Type::I32.vector(ty.dwords()));
            parts.extend(raw.lanes_of(dwords, Type::I32));
        }
    }
}
