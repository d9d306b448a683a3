//! Splits the block parameters that are vectors or odd integers, before the walk that legalises instructions.
//!
//! The old parameter becomes an instruction that joins the new ones, and each edge takes its argument apart.

use crate::Cfg;
use crate::growth::{Bounded, SizeLimit};
use crate::raw::Raw;
use crate::rewrite::build;
use cranelift_entity::EntityRef;
use wavecc_ir::{Block, Flags, Function, Opcode::*, Type, Value, ValueList};

fn needs_split(ty: Type) -> bool {
    ty.is_vector() || ty == super::FAT_POINTER || ty.is_int() && !matches!(ty.bits(), 1 | 32 | 64)
}

pub(crate) fn split_params(func: &mut Function, cfg: &Cfg, packed_16: bool, limit: SizeLimit) -> Bounded {
    let splits_any = |&block: &Block| func.blocks[block].params.iter().any(|&param| needs_split(func.ty(param)));
    let blocks: Vec<Block> = cfg.order()[1..].iter().copied().filter(splits_any).collect();
    if blocks.is_empty() {
        return Ok(());
    }
    let kept_whole = tuples_for_intrinsics(func, cfg);
    let is_packed = |ty: Type| packed_16 && ty.element_bits() == 16 && ty.lanes().is_multiple_of(2);
    let carrier = |ty: Type| if is_packed(ty) { super::raw_type(ty.bytes()) } else { ty };
    for block in blocks {
        let old = std::mem::take(&mut func.blocks[block].params);
        let splits: Vec<bool> = old.iter().map(|&p| needs_split(func.ty(p)) && !kept_whole[p.index()]).collect();
        let body = std::mem::take(&mut func.blocks[block].insts);
        for (&param, &splits) in old.iter().zip(&splits) {
            if splits {
                let ty = func.ty(param);
                let joined = join_new_params(&mut Raw { span: func.span_of(param), func, block }, carrier(ty));
                func.redefine(param, Bitcast, ty, Flags::NONE, &[joined]);
                func.blocks[block].insts.push(param);
                limit.check(func)?;
            } else {
                func.blocks[block].params.push(param);
            }
        }
        func.blocks[block].insts.extend(body);
        for &from in cfg.predecessors(block).chunk_by(PartialEq::eq).map(|same| &same[0]) {
            let mut terminator = std::mem::take(&mut func.blocks[from].terminator);
            for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == block) {
                for (arg, &splits) in std::mem::take(&mut edge.args).into_iter().zip(&splits) {
                    if splits {
                        let mut raw = Raw::new(func, from);
                        let carried = raw.bitcast(arg, carrier(raw.ty(arg)));
                        take_apart(&mut raw, carried, &mut edge.args);
                        limit.check(func)?;
                    } else {
                        edge.args.push(arg)
                    }
                }
            }
            func.blocks[from].terminator = terminator;
        }
    }
    Ok(())
}

/// Marks the vectors that an intrinsic reads whole, such as the accumulator of a matrix product.
fn tuples_for_intrinsics(func: &Function, cfg: &Cfg) -> Vec<bool> {
    let mut marked = vec![false; func.values.len()];
    for &value in cfg.order().iter().flat_map(|&block| &func.blocks[block].insts) {
        if matches!(func.op(value), Intrinsic(_)) {
            for &arg in func.args(value) {
                marked[arg.index()] = func.ty(arg).is_vector() && super::is_legal(func.ty(arg));
            }
        }
    }
    marked
}

fn join_new_params(raw: &mut Raw<'_>, ty: Type) -> Value {
    let parts: ValueList = match ty.bits() {
        _ if ty.is_vector() => (0..ty.lanes()).map(|_| join_new_params(raw, ty.element())).collect(),
        _ if !needs_split(ty) => return raw.param(ty),
        ..=64 => return build!(raw, ([Trunc ty] {raw.param(super::container(ty))})),
        bits => (0..bits.div_ceil(64)).map(|_| raw.param(Type::I64)).collect(),
    };
    raw.inst(BuildVector, ty, &parts)
}

fn take_apart(raw: &mut Raw<'_>, value: Value, parts: &mut ValueList) {
    let ty = raw.ty(value);
    match ty.bits() {
        _ if ty.is_vector() => (0..ty.lanes()).for_each(|lane| {
            let element = build!(raw, (ExtractLane value lane));
            take_apart(raw, element, parts);
        }),
        _ if !needs_split(ty) => parts.push(value),
        ..=64 => parts.push(build!(raw, ([ZExt {super::container(ty)}] value))),
        bits => {
            let int = raw.bitcast(value, Type::int(bits));
            parts.extend((0..bits).step_by(64).map(|at| build!(raw, ([Trunc {Type::I64}] (LShr int at)))));
        }
    }
}
