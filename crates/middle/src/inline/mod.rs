//! Inlines calls, and finds the functions that still have to be emitted.
//!
//! Bodies are copied top-down into each function that is emitted, so a helper is never optimised on its own.

mod plan;

use crate::raw::Raw;
use cranelift_entity::{EntityRef, SecondaryMap};
use plan::Plan;
use wavecc_ir::{
    Access, AddressSpace, Block, Edge, FuncId, Function, Linkage, Module, Opcode, SourceMap, Symbol, Terminator, Type,
    Value, ValueList,
};

/// The functions that must be emitted whether or not anything calls them.
fn roots(module: &Module) -> Vec<FuncId> {
    let is_root = |func: &Function| func.is_kernel() || matches!(func.linkage, Linkage::External | Linkage::Weak);
    let exported = module.functions.iter().filter(|(_, func)| is_root(func)).map(|(id, _)| id);
    let in_data = module.globals.values().flat_map(|global| &global.references).filter_map(|r| function(r.symbol));
    exported.chain(in_data).chain(module.aliases.iter().filter_map(|alias| function(alias.symbol))).collect()
}

fn function(symbol: Symbol) -> Option<FuncId> {
    match symbol {
        Symbol::Function(id) => Some(id),
        Symbol::Global(_) => None,
    }
}

/// The function of each call.
fn callees(func: &Function) -> impl Iterator<Item = FuncId> {
    let insts = func.blocks.values().flat_map(|block| &block.insts);
    insts.filter_map(|&value| if let Opcode::Call(callee) = func.op(value) { Some(callee) } else { None })
}

/// Adds the functions whose addresses one uses.
fn add_addressed(func: &Function, found: &mut Vec<FuncId>) {
    if !func.values.values().any(|inst| matches!(inst.op, Opcode::Address(Symbol::Function(_)))) {
        return;
    }
    let mut visit = |value| {
        if let Opcode::Address(symbol) = func.op(value) {
            found.extend(function(symbol));
        }
    };
    for data in func.blocks.values() {
        data.insts.iter().flat_map(|&value| func.args(value)).copied().for_each(&mut visit);
        data.terminator.for_each_use(&mut visit);
    }
}

/// Inlines into every function that must be emitted, and drops the other bodies. Says which functions still make calls.
pub(crate) fn run(module: &mut Module, can_call: bool) -> Vec<bool> {
    let mut may_call = vec![false; module.functions.len()];
    let mut emitted = vec![false; module.functions.len()];
    let mut pending = roots(module);
    let mentions_function =
        |op| matches!(op, Opcode::Call(_) | Opcode::CallIndirect | Opcode::Address(Symbol::Function(_)));
    let mut plan = None;
    while let Some(id) = pending.pop() {
        if std::mem::replace(&mut emitted[id.index()], true)
            || !module.functions[id].values.values().any(|inst| mentions_function(inst.op))
        {
            continue;
        }
        let plan = plan.get_or_insert_with(|| Plan::new(module, roots(module), can_call));
        let (mut func, mut map) = (std::mem::take(&mut module.functions[id]), std::mem::take(&mut module.source_map));
        inline_into(&mut func, module, &mut map, plan);
        module.source_map = map;
        pending.extend(callees(&func));
        add_addressed(&func, &mut pending);
        let is_call = |&value: &Value| matches!(func.op(value), Opcode::Call(_) | Opcode::CallIndirect);
        may_call[id.index()] = func.blocks.values().any(|block| block.insts.iter().any(is_call));
        module.functions[id] = func;
    }
    for (func, _) in module.functions.values_mut().zip(emitted).filter(|(_, emitted)| !emitted) {
        func.blocks.clear();
    }
    may_call
}

fn inline_into(func: &mut Function, module: &Module, map: &mut SourceMap, plan: &mut Plan) {
    let mut pending: Vec<Block> = func.blocks.keys().collect();
    while let Some(block) = pending.pop() {
        if !func.blocks[block].insts.iter().any(|&value| matches!(func.op(value), Opcode::Call(_))) {
            continue;
        }
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let terminator = std::mem::take(&mut func.blocks[block].terminator);
        let mut raw = Raw::new(func, block);
        let mut last: Option<(Value, Block)> = None;
        for value in insts {
            match (raw.func.op(value), last) {
                (Opcode::Call(callee), _)
                    if arguments_fit(raw.func, value, &module.functions[callee])
                        && plan.take(callee, &module.functions[callee]) =>
                {
                    let (first, first_value) = (raw.func.blocks.len(), raw.func.values.len());
                    splice(&mut raw, value, &module.functions[callee]);
                    map.note_inlining(raw.func, value, first_value);
                    pending.extend((first..raw.block.index()).map(Block::new));
                    last = Some((value, raw.block));
                }
                (Opcode::Result(index), Some((call, after))) if raw.func.args(value)[0] == call => {
                    let ty = raw.ty(value);
                    let returned =
                        raw.func.blocks[after].params.get(index as usize).copied().filter(|&v| raw.ty(v) == ty);
                    let returned = returned.unwrap_or_else(|| raw.func.undef(ty));
                    raw.define(value, returned);
                }
                _ => raw.push(value),
            }
        }
        raw.end(terminator, block);
    }
}

fn arguments_fit(func: &Function, call: Value, callee: &Function) -> bool {
    func.args(call).iter().map(|&arg| func.ty(arg)).eq(callee.params.iter().map(|param| param.ty))
}

/// Jumps to a copy of the callee, and carries on in a new last block whose parameters are its results.
fn splice(raw: &mut Raw<'_>, call: Value, callee: &Function) {
    let first = raw.func.blocks.len();
    let copy_of = |block: Block| Block::new(first + block.index());
    let after = copy_of(Block::new(callee.blocks.len()));
    (0..=callee.blocks.len()).for_each(|_| _ = raw.func.add_block());
    let mut args = ValueList::from_slice(raw.func.args(call));
    for (arg, param) in args.iter_mut().zip(&callee.params) {
        if let Some(bytes) = param.by_value {
            *arg = private_copy(raw, *arg, bytes, param.align.unwrap_or(4));
        }
    }
    raw.end(Terminator::Jump(Edge { target: copy_of(Function::ENTRY), args }), after);
    callee.results.iter().for_each(|result| _ = raw.param(result.ty));

    let func = &mut *raw.func;
    let mut copies = SecondaryMap::with_default(call);
    copies.resize(callee.values.len());
    func.reserve(callee.values.len());
    let start = func.values.len();
    for (value, inst) in callee.values.iter() {
        copies[value] = match inst.op {
            Opcode::Const(bits) => func.constant(inst.ty, bits.get()),
            Opcode::Undef => func.undef(inst.ty),
            Opcode::Address(symbol) => func.address(inst.ty, symbol),
            op => func.create(op, inst.ty, inst.flags, callee.args(value), callee.span_of(value)),
        };
    }
    for value in (start..func.values.len()).map(Value::new) {
        func.args_mut(value).iter_mut().for_each(|arg| *arg = copies[*arg]);
    }
    for (block, data) in callee.blocks.iter() {
        let copy = &mut func.blocks[copy_of(block)];
        copy.params.extend(data.params.iter().map(|&param| copies[param]));
        copy.insts.extend(data.insts.iter().map(|&value| copies[value]));
        copy.terminator = data.terminator.clone();
        copy.terminator.for_each_use_mut(|value| *value = copies[*value]);
        copy.terminator.edges_mut().iter_mut().for_each(|edge| edge.target = copy_of(edge.target));
        if let Terminator::Return(values) = &copy.terminator {
            copy.terminator = Terminator::Jump(Edge::new(after, values));
        }
    }
}

fn private_copy(raw: &mut Raw<'_>, pointer: Value, bytes: u32, align: u32) -> Value {
    let access = Access::aligned(align);
    let slot = raw.inst(Opcode::Alloca { bytes, align_log2: access.align_log2.max(2) }, Type::PRIVATE_PTR, &[]);
    let length = raw.func.constant(Type::I64, bytes.into());
    raw.inst(Opcode::MemCopy { to: access, from: access, may_overlap: false }, Type::VOID, &[slot, pointer, length]);
    match raw.ty(pointer) {
        ty if ty.address_space() == Some(AddressSpace::PRIVATE) => slot,
        ty => raw.inst(Opcode::AddrSpaceCast, ty, &[slot]),
    }
}
