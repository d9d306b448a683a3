//! Parameters and results of illegal types. A kernel reads them from its argument segment. A function passes them in
//! the registers that LLVM's convention gives them: a narrow lane has a dword to itself, and 16-bit lanes pair up.

use super::bits::Values;
use super::{container, is_legal};
use crate::rewrite::{Expr, Rewriter, build};
use wavecc_ir::{Access, Extension, Flags, Function, Intrinsic, Opcode::*, Param, Type, Value, ValueList};

/// The kernel argument segment is aligned to at least this.
const SEGMENT_ALIGN: u32 = 16;

fn passes_by_lane(ty: Type) -> bool {
    ty.is_vector() && (ty.element_bits() != 16 || ty.lanes() == 1)
}

/// The legal types that carry a value across a call.
fn carriers(ty: Type) -> Vec<Type> {
    match ty.bits() {
        _ if is_legal(ty) => vec![ty],
        _ if passes_by_lane(ty) => carriers(ty.element()).repeat(ty.lanes() as usize),
        ..=64 if !ty.is_vector() => vec![container(ty)],
        _ => vec![Type::I32; ty.dwords() as usize],
    }
}

fn legal_signature(params: &[Param]) -> Vec<Param> {
    params.iter().flat_map(|param| carriers(param.ty).into_iter().map(|ty| Param { ty, ..param.clone() })).collect()
}

impl Rewriter<'_> {
    pub(crate) fn legalize_entry(&mut self) {
        let old = self.func.blocks[Function::ENTRY].params.clone();
        if self.func.is_kernel() {
            return self.load_odd_arguments(&old);
        }
        self.func.blocks[Function::ENTRY].params.clear();
        for param in old {
            let ty = self.ty(param);
            if is_legal(ty) {
                self.func.blocks[Function::ENTRY].params.push(param);
            } else {
                let mut new =
                    carriers(ty).into_iter().map(|ty| self.add_entry_param(ty)).collect::<Values>().into_iter();
                let joined = self.join_carriers(ty, &mut new);
                self.replace(param, joined);
            }
        }
    }

    /// Rewrites the signature to match, once the walk is done with it.
    pub(crate) fn legalize_signature(&mut self) {
        if !self.func.is_kernel() && !self.func.params.iter().chain(&self.func.results).all(|param| is_legal(param.ty))
        {
            self.func.params = legal_signature(&self.func.params);
            self.func.results = legal_signature(&self.func.results);
        }
    }

    fn load_odd_arguments(&mut self, params: &[Value]) {
        let mut end = 0u32;
        for (index, &param) in params.iter().enumerate() {
            let Param { ty, by_reference, align, .. } = self.func.params[index];
            let offset = end.next_multiple_of(by_reference.and(align).unwrap_or(ty.align()).max(1));
            end = offset.saturating_add(by_reference.unwrap_or(ty.stride()));
            if !is_legal(ty) || ty == Type::I1 {
                let access = Access { hints: Access::INVARIANT, ..Access::aligned(offset | SEGMENT_ALIGN) };
                let segment = self.emit(Intrinsic(Intrinsic::KernargSegmentPtr), Type::CONSTANT_PTR, Flags::NONE, &[]);
                let loaded = build!(self, ([{Load(access)} ty] (PtrAdd segment offset)));
                self.replace(param, loaded);
            }
        }
    }

    fn join_carriers(&mut self, ty: Type, values: &mut impl Iterator<Item = Value>) -> Value {
        if !is_legal(ty) && passes_by_lane(ty) {
            let lanes: Values = (0..ty.lanes()).map(|_| self.join_carriers(ty.element(), values)).collect();
            return self.emit(BuildVector, ty, Flags::NONE, &lanes);
        }
        match *values.take(carriers(ty).len()).collect::<Values>() {
            [only] => self.resize(only, ty, Extension::None),
            ref dwords => self.assemble(ty, dwords),
        }
    }

    fn split_into_carriers(&mut self, value: Value, extension: Extension, out: &mut ValueList) {
        let ty = self.ty(value);
        match ty.bits() {
            _ if is_legal(ty) => out.push(value),
            _ if passes_by_lane(ty) => (0..ty.lanes()).for_each(|index| {
                let lane = self.lane(value, index);
                self.split_into_carriers(lane, extension, out);
            }),
            ..=64 if !ty.is_vector() => out.push(self.resize(value, container(ty), extension)),
            _ => out.extend(self.dwords(value)),
        }
    }

    pub(crate) fn legalize_return(&mut self, values: &mut ValueList) {
        for (index, value) in std::mem::take(values).into_iter().enumerate() {
            let extension = self.func.results.get(index).map_or(Extension::None, |result| result.extension);
            self.split_into_carriers(value, extension, values);
        }
    }

    pub(super) fn legalize_call(&mut self, expr: Expr<'_>) -> Option<Value> {
        self.extra_results = 0;
        if expr.args.iter().all(|&arg| is_legal(self.ty(arg))) {
            return None;
        }
        let mut args = ValueList::new();
        expr.args.iter().for_each(|&arg| self.split_into_carriers(arg, Extension::Zero, &mut args));
        Some(self.emit_exactly(Expr { args: &args, ..expr }))
    }

    /// A call's results all follow it in order, so each knows how far the earlier ones have pushed it.
    pub(super) fn legalize_result(&mut self, index: u32, ty: Type, call: Value) -> Option<Value> {
        if matches!(self.func.op(call), Intrinsic(_)) || is_legal(ty) && self.extra_results == 0 {
            return None;
        }
        let read = |(index, ty)| Expr { op: Result(index), ty, flags: Flags::NONE, args: std::slice::from_ref(&call) };
        let values: Values =
            (index + self.extra_results..).zip(carriers(ty)).map(|at| self.emit_exactly(read(at))).collect();
        self.extra_results += values.len() as u32 - 1;
        Some(self.join_carriers(ty, &mut values.into_iter()))
    }
}
