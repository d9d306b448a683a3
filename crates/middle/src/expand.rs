//! Expands the operations that need loops: block copies, atomics that the target lacks, `FRem` and wide division.
//!
//! It runs early and emits ordinary IR, so that later passes can see through a small copy and legalise the rest.

use crate::growth::{Bounded, SizeLimit};
use crate::legalize::{at_offset, raw_type};
use crate::raw::Raw;
use crate::rewrite::build;
use crate::{Capabilities, space_of};
use wavecc_ir::FloatCC::{Oge, Ogt, Olt};
use wavecc_ir::Intrinsic::{FrexpExp, IsPrivate};
use wavecc_ir::{
    Access, AddressSpace, AtomicOp, Flags, Function, Inst, IntCC::*, Opcode, Opcode::*, Ordering, Type, Value,
    ValueList,
};

/// A copy or fill of up to this many bytes needs no loop.
const UNROLLED_BYTES: u64 = 256;
const CHUNK_BYTES: u64 = 16;

pub(crate) fn is_needed(func: &Function, capabilities: &Capabilities, value: Value) -> bool {
    let inst = &func.values[value];
    let space = || space_of(func, inst.arg(0));
    match inst.op {
        MemCopy { .. } | MemSet(_) => true,
        Intrinsic(intrinsic) => crate::lanewise::is_expanded(intrinsic),
        // Legalisation refuses it. A narrow one could straddle two dwords.
        Atomic(_, access) | CompareSwap(access) if access.align() < inst.ty.bytes().into() => {
            space() == AddressSpace::PRIVATE
        }
        Atomic(op, access) => {
            space() == AddressSpace::PRIVATE || !capabilities.allows_atomic(op, inst.ty, space(), access)
        }
        CompareSwap(_) => space() == AddressSpace::PRIVATE || inst.ty.bits() < 32,
        FRem => !inst.flags.contains(Flags::AFN),
        UDiv | SDiv | URem | SRem => inst.ty.element_bits() > 64,
        _ => false,
    }
}

/// Whether a flat pointer may lead to the stack, where the atomic instructions do not work.
fn exposes_its_stack(func: &Function) -> bool {
    let exposes = |inst: &Inst| match inst.op {
        AddrSpaceCast => func.ty(inst.arg(0)).element().address_space() == Some(AddressSpace::PRIVATE),
        op => matches!(op, Call(_) | CallIndirect),
    };
    let mut insts = func.blocks.values().flat_map(|block| &block.insts);
    !func.is_kernel() || insts.any(|&value| exposes(&func.values[value]))
}

pub(crate) fn is_flat_atomic(func: &Function, value: Value) -> bool {
    matches!(func.op(value), Atomic(..) | CompareSwap(_)) && space_of(func, func.args(value)[0]) == AddressSpace::FLAT
}

/// Leaves the flat atomics, whose address spaces may yet come to light.
pub(crate) fn run(func: &mut Function, capabilities: &Capabilities, limit: SizeLimit) -> Bounded {
    let is_wanted = |func: &Function, value| is_needed(func, capabilities, value) && !is_flat_atomic(func, value);
    Raw::replace_all(func, limit, is_wanted, |raw, value| raw.expand(value))
}

/// Takes the atomics that [`run`] left, in whichever address spaces they now are.
pub(crate) fn finish_atomics(func: &mut Function, capabilities: &Capabilities, limit: SizeLimit) -> Bounded {
    // Calls and flat instructions come together.
    let tests_flat_atomics = capabilities.calls && exposes_its_stack(func);
    let may_be_private = |func: &Function, value| tests_flat_atomics && is_flat_atomic(func, value);
    let is_wanted = |func: &Function, value| is_needed(func, capabilities, value) || may_be_private(func, value);
    Raw::replace_all(func, limit, is_wanted, |raw, value| {
        if may_be_private(raw.func, value) { raw.split_off_private(value, capabilities) } else { raw.expand(value) }
    })
}

/// A copy or fill: where the bytes go, and where they come from or which byte repeats.
#[derive(Clone, Copy)]
struct Transfer {
    to: (Value, Access),
    from: (Value, Option<Access>),
}

impl Raw<'_> {
    fn expand(&mut self, value: Value) {
        self.span = self.func.span_of(value);
        let (inst, args) = (self.func.values[value], ValueList::from_slice(self.func.args(value)));
        let result = match inst.op {
            MemCopy { to, from, may_overlap } => {
                return self.transfer(
                    Transfer { to: (args[0], to), from: (args[1], Some(from)) },
                    args[2],
                    may_overlap,
                );
            }
            MemSet(to) => return self.transfer(Transfer { to: (args[0], to), from: (args[1], None) }, args[2], false),
            Atomic(op, access) => self.update(access, args[0], inst.ty, |raw, old| raw.atomic_result(op, old, args[1])),
            CompareSwap(access) => {
                self.update(access, args[0], inst.ty, |raw, old| build!(raw, (Select (Eq old {args[1]}) {args[2]} old)))
            }
            Intrinsic(intrinsic) => match self.expand_intrinsic(intrinsic, &args) {
                Some(result) => result,
                None => return,
            },
            op if inst.ty.is_vector() => {
                let lane = |lane| {
                    let [a, b] = [args[0], args[1]].map(|arg| build!(self, (ExtractLane arg lane)));
                    self.remainder_or_quotient(op, a, b)
                };
                let lanes: ValueList = (0..inst.ty.lanes()).map(lane).collect();
                self.inst(BuildVector, inst.ty, &lanes)
            }
            op => self.remainder_or_quotient(op, args[0], args[1]),
        };
        self.define(value, result);
    }

    /// Does a flat atomic as a private one where its pointer leads to the stack, and as it is elsewhere.
    fn split_off_private(&mut self, value: Value, capabilities: &Capabilities) {
        self.span = self.func.span_of(value);
        let (inst, args) = (self.func.values[value], ValueList::from_slice(self.func.args(value)));
        let access_through = |raw: &mut Self, pointer: Value| {
            let operands: ValueList = [pointer].into_iter().chain(args[1..].iter().copied()).collect();
            let atomic = raw.func.create(inst.op, inst.ty, inst.flags, &operands, raw.span);
            if is_needed(raw.func, capabilities, atomic) {
                raw.expand(atomic)
            } else {
                raw.push(atomic)
            }
            [atomic]
        };
        let is_private = self.inst(Intrinsic(IsPrivate), Type::I1, &[args[0]]);
        let is_elsewhere = build!(self, (Xor is_private 1));
        let old = self.when(is_elsewhere, [args[1]], |raw| access_through(raw, args[0]));
        let [old] = self.when(is_private, old, |raw| {
            let private = raw.inst(AddrSpaceCast, Type::ptr(AddressSpace::PRIVATE), &[args[0]]);
            access_through(raw, private)
        });
        self.define(value, old);
    }

    fn transfer(&mut self, transfer: Transfer, length: Value, may_overlap: bool) {
        let length = match self.func.as_const(length) {
            Some(bytes @ ..=UNROLLED_BYTES) => return self.transfer_unrolled(transfer, 0, bytes, may_overlap),
            _ => self.resize(length, Type::I64),
        };
        let (to, from) = (transfer.to.0, transfer.from.0);
        let whole = build!(self, (And length {!(CHUNK_BYTES - 1)}));
        let zero = self.func.constant(Type::I64, 0);
        let mut end = [whole, length];
        if may_overlap && let Some(is_ahead) = self.is_ahead(to, from) {
            // Copies backwards instead, and leaves the forward loops nothing to do.
            end = self.when(is_ahead, end, |raw| {
                raw.for_each_offset(zero, length, 1, |raw, done| {
                    let offset = build!(raw, (Sub (Sub length done) 1));
                    raw.transfer_at(transfer, offset, 1);
                });
                [zero, zero]
            });
        }
        self.for_each_offset(zero, end[0], CHUNK_BYTES, |raw, offset| raw.transfer_at(transfer, offset, CHUNK_BYTES));
        self.for_each_offset(end[0], end[1], 1, |raw, offset| raw.transfer_at(transfer, offset, 1));
    }

    /// Whether the destination is above the source, unless they cannot overlap.
    fn is_ahead(&mut self, to: Value, from: Value) -> Option<Value> {
        let (a, b) = (self.ty(to), self.ty(from));
        let is_on_chip = |ty: Type| ty.address_space().is_some_and(|space| space.wide().pointer_bits() == 32);
        if a != b && a != Type::FLAT_PTR && b != Type::FLAT_PTR && [a, b].into_iter().any(is_on_chip) {
            return None;
        }
        let [to, from] = [to, from].map(|p| {
            if a == b || self.ty(p) == Type::FLAT_PTR { p } else { self.inst(AddrSpaceCast, Type::FLAT_PTR, &[p]) }
        });
        Some(build!(self, (Ugt to from)))
    }

    fn for_each_offset(&mut self, start: Value, end: Value, step: u64, body: impl FnOnce(&mut Self, Value)) {
        let any = build!(self, (Ult start end));
        self.when(any, [], |raw| {
            raw.repeat([start], |raw, [offset]| {
                body(raw, offset);
                let next = build!(raw, (Add offset step));
                (build!(raw, (Ult next end)), [next])
            });
            []
        });
    }

    /// Moves `bytes` at an offset that is a multiple of it.
    fn transfer_at(&mut self, mut transfer: Transfer, offset: Value, bytes: u64) {
        let mut advance = |pointer: &mut Value, access: &mut Access| {
            let offset = self.resize(offset, space_of(self.func, *pointer).index_type());
            (*pointer, *access) = (build!(self, (PtrAdd {*pointer} offset)), at_offset(*access, bytes));
        };
        advance(&mut transfer.to.0, &mut transfer.to.1);
        if let (pointer, Some(access)) = &mut transfer.from {
            advance(pointer, access);
        }
        self.transfer_unrolled(transfer, 0, bytes, false);
    }

    fn transfer_unrolled(&mut self, transfer: Transfer, mut offset: u64, end: u64, loads_first: bool) {
        let mut stores = Vec::new();
        while offset < end {
            let size = [CHUNK_BYTES, 8, 4, 2].into_iter().find(|&size| size <= end - offset).unwrap_or(1);
            let ty = raw_type(size as u32);
            let value = match transfer.from {
                (pointer, Some(access)) => {
                    build!(self, ([{Load(at_offset(access, offset))} ty] (PtrAdd pointer offset)))
                }
                (byte, None) => {
                    let lane = build!(self, (Mul {self.resize(byte, ty.element())} 0x0101_0101));
                    if ty.is_vector() { self.inst(BuildVector, ty, &vec![lane; ty.lanes() as usize]) } else { lane }
                }
            };
            stores.push((offset, value));
            offset += size;
            if offset == end || !loads_first && stores.len() == 4 {
                for (offset, value) in stores.drain(..) {
                    let store = Store(at_offset(transfer.to.1, offset));
                    build!(self, ([store {Type::VOID}] (PtrAdd {transfer.to.0} offset) value));
                }
            }
        }
    }

    /// Atomically replaces a value in memory by a function of it, and gives the old one.
    fn update(
        &mut self,
        access: Access,
        pointer: Value,
        ty: Type,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let space = space_of(self.func, pointer);
        let plain = Access { align_log2: access.align_log2, ..Access::default() };
        if space == AddressSpace::PRIVATE {
            let old = self.inst(Load(plain), ty, &[pointer]);
            build!(self, ([{Store(plain)} {Type::VOID}] pointer {change(self, old)}));
            return old;
        }
        // A value of less than a dword is changed within the aligned dword around it.
        let (int, word) = (Type::int(ty.bits()), Type::int(ty.bits().max(32)));
        let (mut address, mut shift, mut access) = (pointer, self.func.constant(word, 0), access);
        if int != word && access.align() < 4 {
            let within = build!(self, (And {self.reinterpret(pointer, space.index_type())} 3));
            address = build!(self, (PtrAdd pointer (Sub 0 within)));
            shift = build!(self, (Shl {self.resize(within, word)} 3));
            access.align_log2 = 2;
        }
        let field = |raw: &mut Self, whole| {
            let shifted = build!(raw, (LShr whole shift));
            let bits = raw.resize(shifted, int);
            raw.bitcast(bits, ty)
        };
        let first = self.inst(Load(Access { ordering: Ordering::Unordered, hints: 0, ..access }), word, &[address]);
        let [seen] = self.repeat([first], |raw, [expected]| {
            let old = field(raw, expected);
            let new = change(raw, old);
            let mut wanted = raw.bitcast(new, int);
            if int != word {
                let others = build!(raw, (And expected (Xor (Shl {(1u32 << int.bits()) - 1} shift) {-1})));
                wanted = build!(raw, (Or others (Shl ([ZExt word] wanted) shift)));
            }
            let seen = raw.inst(CompareSwap(access), word, &[address, expected, wanted]);
            (build!(raw, (Ne seen expected)), [seen])
        });
        field(self, seen)
    }

    fn atomic_result(&mut self, op: AtomicOp, old: Value, operand: Value) -> Value {
        let simple = match op {
            AtomicOp::Xchg => return operand,
            AtomicOp::Nand => return build!(self, (Xor (And old operand) {-1})),
            AtomicOp::UIncWrap => return build!(self, (Select (Uge old operand) 0 (Add old 1))),
            AtomicOp::UDecWrap => return build!(self, (Select (Or (Eq old 0) (Ugt old operand)) operand (Sub old 1))),
            AtomicOp::USubCond => return build!(self, (Select (Uge old operand) (Sub old operand) old)),
            AtomicOp::Add => Add,
            AtomicOp::Sub => Sub,
            AtomicOp::And => And,
            AtomicOp::Or => Or,
            AtomicOp::Xor => Xor,
            AtomicOp::SMax => SMax,
            AtomicOp::SMin => SMin,
            AtomicOp::UMax => UMax,
            AtomicOp::UMin => UMin,
            AtomicOp::FAdd => FAdd,
            AtomicOp::FSub => FSub,
            AtomicOp::FMax => FMax,
            AtomicOp::FMin => FMin,
            AtomicOp::FMaximum => FMaximum,
            AtomicOp::FMinimum => FMinimum,
            AtomicOp::USubSat => USubSat,
        };
        build!(self, (simple old operand))
    }

    fn remainder_or_quotient(&mut self, op: Opcode, a: Value, b: Value) -> Value {
        let ty = self.ty(a);
        match op {
            FRem if ty.bits() == 16 => {
                let [a, b] = [a, b].map(|half| self.inst(FpExt, Type::F32, &[half]));
                build!(self, ([FpTrunc ty] {self.float_remainder(a, b)}))
            }
            FRem => self.float_remainder(a, b),
            UDiv | URem => self.long_division(a, b)[usize::from(op == URem)],
            _ => {
                let [top, bottom] = [a, b].map(|value| build!(self, (Abs value)));
                let magnitude = self.long_division(top, bottom)[usize::from(op == SRem)];
                let decides_sign = if op == SRem { a } else { build!(self, (Xor a b)) };
                build!(self, (Select (Slt decides_sign 0) (Sub 0 magnitude) magnitude))
            }
        }
    }

    /// The quotient and remainder, a bit at a time. The quotient shifts in as the dividend shifts out.
    fn long_division(&mut self, n: Value, d: Value) -> [Value; 2] {
        let ty = self.ty(n);
        let (zero, count) = (self.constant(ty, 0), self.func.constant(Type::I32, ty.bits().into()));
        let [quotient, rest, _] = self.repeat([n, zero, count], |raw, [bits, rest, count]| {
            let grown = build!(raw, (Or (Shl rest 1) (LShr bits {ty.bits() - 1})));
            let fits = build!(raw, (Or (Uge grown d) (Slt rest 0)));
            let bits = build!(raw, (Or (Shl bits 1) ([ZExt ty] fits)));
            let (rest, count) = (build!(raw, (Select fits (Sub grown d) grown)), build!(raw, (Sub count 1)));
            (build!(raw, (Ne count 0)), [bits, rest, count])
        });
        [quotient, rest]
    }

    /// Subtracts the largest power-of-two multiple of the divisor that fits, which is exact, until none does.
    fn float_remainder(&mut self, x: Value, y: Value) -> Value {
        let (top, bottom) = (build!(self, (FAbs x)), build!(self, (FAbs y)));
        let is_defined = build!(self, (And (Olt top {f64::INFINITY}) (Ogt bottom 0.0)));
        let any = build!(self, (And is_defined (Oge top bottom)));
        let [rest] = self.when(any, [top], |raw| {
            let exponent = build!(raw, ([FrexpExp {Type::I32}] bottom));
            raw.repeat([top], |raw, [rest]| {
                let gap = build!(raw, (Sub ([FrexpExp {Type::I32}] rest) exponent));
                let is_too_big = build!(raw, (Ogt (Ldexp bottom gap) rest));
                let rest = build!(raw, (FSub rest (Ldexp bottom (Add gap ([SExt {Type::I32}] is_too_big)))));
                (build!(raw, (Oge rest bottom)), [rest])
            })
        });
        build!(self, (Select is_defined (CopySign rest x) {f64::NAN}))
    }
}
