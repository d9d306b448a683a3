//! Parameters and results of illegal types. A kernel reads them from its argument segment. A function passes them in
//! the registers that LLVM's convention gives them: a narrow lane has a dword to itself, and 16-bit lanes pair up.

use crate::growth::{Bounded, Growth, SizeLimit};
use crate::legalize::{FAT_POINTER, RESOURCE, container, is_legal};
use crate::raw::Raw;
use crate::rewrite::build;
use wavecc_ir::{
    Access, Diagnostic, Extension, Function, Intrinsic, Module, Opcode::*, Param, Terminator, Type, Value, ValueList,
};

/// The kernel argument segment is aligned to at least this.
const SEGMENT_ALIGN: u32 = 16;
/// For one call. The back end allows fewer still.
const MAX_CARRIERS: usize = u16::MAX as usize;

fn passes_by_lane(ty: Type) -> bool {
    ty.is_vector() && (ty.element_bits() != 16 || ty.lanes() == 1)
}

/// The legal types that carry a value across a call.
fn carriers(ty: Type) -> Vec<Type> {
    match ty.bits() {
        _ if is_legal(ty) => vec![ty],
        _ if ty == FAT_POINTER => vec![RESOURCE, Type::I32],
        _ if passes_by_lane(ty) => carriers(ty.element()).repeat(ty.lanes() as usize),
        ..=64 if !ty.is_vector() => vec![container(ty)],
        _ => vec![Type::I32; ty.dwords() as usize],
    }
}

/// Rewrites all signatures and calls at once, so that they agree. `may_call` says which functions to search.
pub(crate) fn legalize(module: &mut Module, first_offset: u32, may_call: &[bool], growth: &mut Growth) -> Bounded {
    let extensions: Vec<Vec<Extension>> = match may_call.contains(&true) {
        true => module.functions.values().map(|func| func.params.iter().map(|p| p.extension).collect()).collect(),
        false => Vec::new(),
    };
    for (func, &may_call) in module.functions.values_mut().zip(may_call) {
        if may_call {
            growth.allow(func, |func, limit| legalize_calls(func, &extensions, limit))?;
        }
        let is_plain = |param: &Param| is_legal(param.ty) && !(func.is_kernel() && param.ty == Type::I1);
        if func.params.iter().chain(&func.results).all(is_plain) {
            continue;
        }
        if !func.is_declaration() {
            growth.allow(func, |func, limit| legalize_body(func, first_offset, limit))?;
        }
        if !func.is_kernel() {
            func.params.iter().chain(&func.results).try_for_each(|p| growth.spend(2 * carriers(p.ty).len(), func))?;
            for params in [&mut func.params, &mut func.results] {
                *params = params
                    .iter()
                    .flat_map(|p| carriers(p.ty).into_iter().map(|ty| Param { ty, ..p.clone() }))
                    .collect();
            }
        }
    }
    Ok(())
}

fn legalize_body(func: &mut Function, first_offset: u32, limit: SizeLimit) -> Bounded {
    let entry = &mut func.blocks[Function::ENTRY];
    let (params, body) = (std::mem::take(&mut entry.params), std::mem::take(&mut entry.insts));
    let mut raw = Raw::new(func, Function::ENTRY);
    let mut end = 0u32;
    for (index, param) in params.into_iter().enumerate() {
        let Param { ty, by_reference, align, .. } = raw.func.params[index];
        let align = by_reference.and(align).unwrap_or(ty.align()).max(1);
        let offset = end.checked_next_multiple_of(align).unwrap_or(u32::MAX);
        end = offset.saturating_add(by_reference.unwrap_or(ty.stride()));
        let value = match (raw.func.is_kernel(), is_legal(ty)) {
            (is_kernel, true) if !(is_kernel && ty == Type::I1) => {
                raw.func.blocks[Function::ENTRY].params.push(param);
                continue;
            }
            (true, _) => {
                raw.param(ty);
                let offset = first_offset.saturating_add(offset);
                let access = Access { hints: Access::INVARIANT, ..Access::aligned(offset | SEGMENT_ALIGN) };
                build!(raw, ([{Load(access)} ty] (PtrAdd ([{Intrinsic::KernargSegmentPtr} {Type::CONSTANT_PTR}]) offset)))
            }
            (false, _) => join(&mut raw, ty, &mut |raw, ty| raw.param(ty)),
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
                split(&mut Raw::new(func, block), value, extension, &mut parts);
                limit.check(func)?;
            }
            func.blocks[block].terminator = Terminator::Return(parts);
        }
    }
    Ok(())
}

/// A call's results all follow it in order, so each knows how far the earlier ones have pushed it.
fn legalize_calls(func: &mut Function, extensions: &[Vec<Extension>], limit: SizeLimit) -> Bounded {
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
                        split(&mut raw, arg, declared.get(index).copied().unwrap_or_default(), &mut parts);
                        if parts.len() > MAX_CARRIERS {
                            return Err(Diagnostic::error(raw.func.span_of(value), "this call passes too many values"));
                        }
                    }
                    raw.func.redefine(value, inst.op, inst.ty, inst.flags, &parts);
                    raw.push(value);
                    next = 0;
                }
                Result(_) if matches!(raw.func.op(inst.arg(0)), Call(_) | CallIndirect) => {
                    let parts: Vec<_> = (next..)
                        .zip(carriers(inst.ty))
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
                    let joined = join(&mut raw, ty, &mut |_, _| parts.next().expect("one for each carrier"));
                    raw.define(value, joined);
                }
            }
        }
    }
    Ok(())
}

fn join(raw: &mut Raw<'_>, ty: Type, next: &mut dyn FnMut(&mut Raw<'_>, Type) -> Value) -> Value {
    if !is_legal(ty) && passes_by_lane(ty) {
        let lanes: ValueList = (0..ty.lanes()).map(|_| join(raw, ty.element(), next)).collect();
        return raw.inst(BuildVector, ty, &lanes);
    }
    let whole = match *carriers(ty).into_iter().map(|ty| next(raw, ty)).collect::<ValueList>() {
        [only] => only,
        [resource, offset] if ty == FAT_POINTER => raw.concatenate(&[offset, resource], Type::I32),
        ref dwords => raw.inst(BuildVector, Type::I32.vector(ty.dwords()), dwords),
    };
    raw.reinterpret(whole, ty)
}

fn split(raw: &mut Raw<'_>, value: Value, extension: Extension, parts: &mut ValueList) {
    let ty = raw.ty(value);
    match ty.bits() {
        _ if is_legal(ty) => parts.push(value),
        _ if ty == FAT_POINTER => {
            let dwords = raw.lanes_of(value, Type::I32);
            let resource = raw.concatenate(&dwords[1..], Type::I32);
            parts.extend([raw.bitcast(resource, RESOURCE), dwords[0]]);
        }
        _ if passes_by_lane(ty) => (0..ty.lanes()).for_each(|index| {
            let lane = build!(raw, (ExtractLane value index));
            split(raw, lane, extension, parts);
        }),
        ..=64 if !ty.is_vector() => {
            parts.push(raw.inst(if extension == Extension::Sign { SExt } else { ZExt }, container(ty), &[value]));
        }
        _ => {
            let dwords = raw.reinterpret(value, Type::I32.vector(ty.dwords()));
            parts.extend(raw.lanes_of(dwords, Type::I32));
        }
    }
}
