//! Operations that are done a piece at a time: reductions over a wave, masked accesses, and instructions that need
//! an operand to be the same in every lane.

use crate::flow::Flow;
use crate::legalize::at_offset;
use crate::raw::Raw;
use crate::rewrite::build;
use crate::space_of;
use wavecc_ir::Intrinsic::{self, Ballot, ReadFirstLane, ReadLane};
use wavecc_ir::{Access, Function, IntCC::*, Opcode, Opcode::*, Type, Value, ValueList};

/// How a reduction takes in the next lane.
fn reduction(intrinsic: Intrinsic) -> Option<Opcode> {
    Some(match intrinsic {
        Intrinsic::WaveReduceAdd => Add,
        Intrinsic::WaveReduceSub => Sub,
        Intrinsic::WaveReduceSMin => SMin,
        Intrinsic::WaveReduceUMin => UMin,
        Intrinsic::WaveReduceSMax => SMax,
        Intrinsic::WaveReduceUMax => UMax,
        Intrinsic::WaveReduceAnd => And,
        Intrinsic::WaveReduceOr => Or,
        Intrinsic::WaveReduceXor => Xor,
        Intrinsic::WaveReduceFAdd => FAdd,
        Intrinsic::WaveReduceFSub => FSub,
        Intrinsic::WaveReduceFMin => FMin,
        Intrinsic::WaveReduceFMax => FMax,
        _ => return None,
    })
}

pub(crate) fn is_expanded(intrinsic: Intrinsic) -> bool {
    use Intrinsic::*;
    reduction(intrinsic).is_some() || matches!(intrinsic, MaskedLoad | MaskedStore | MaskedGather | MaskedScatter)
}

impl Raw<'_> {
    /// Gives the result, if there is one.
    pub(crate) fn expand_intrinsic(&mut self, intrinsic: Intrinsic, args: &[Value]) -> Option<Value> {
        if let Some(op) = reduction(intrinsic) {
            return Some(self.reduce_wave(op, args[0]));
        }
        let is_load = matches!(intrinsic, Intrinsic::MaskedLoad | Intrinsic::MaskedGather);
        let [pointer, align, mask, data] = (if is_load { [0, 1, 2, 3] } else { [1, 2, 3, 0] }).map(|at| args[at]);
        let (ty, align) = (self.ty(data), self.func.as_const(align).filter(|align| align.is_power_of_two()));
        let access = Access::aligned(align.unwrap_or(1) as u32);
        let mut loaded = ValueList::new();
        for lane in 0..ty.lanes() {
            let [is_on, value, base] = [mask, data, pointer]
                .map(|all| if self.ty(all).is_vector() { build!(self, (ExtractLane all lane)) } else { all });
            let offset = if self.ty(pointer).is_vector() { 0 } else { u64::from(lane * ty.element().bytes()) };
            let (step, access) =
                (self.constant(space_of(self.func, base).index_type(), offset), at_offset(access, offset));
            let address = build!(self, (PtrAdd base step));
            if is_load {
                loaded.extend(self.when(is_on, [value], |raw| [raw.inst(Load(access), ty.element(), &[address])]));
            } else {
                self.when(is_on, [], |raw| {
                    raw.inst(Store(access), Type::VOID, &[address, value]);
                    []
                });
            }
        }
        is_load.then(|| if ty.is_vector() { self.inst(BuildVector, ty, &loaded) } else { loaded[0] })
    }

    /// A scalar loop over the active lanes.
    fn reduce_wave(&mut self, op: Opcode, value: Value) -> Value {
        let ty = self.ty(value);
        // Taking one lane in twice does the other operations no harm.
        let start = match op {
            Add | Sub | Xor | FSub => self.func.constant(ty, 0),
            FAdd => self.func.constant(ty, 1 << (ty.bits() - 1)),
            _ => build!(self, (ReadFirstLane value)),
        };
        let active = build!(self, ([Ballot {Type::I64}] {self.constant(Type::I1, 1)}));
        let [_, total] = self.repeat([active, start], |raw, [left, total]| {
            let lane = build!(raw, ([Trunc {Type::I32}] (Cttz left)));
            let next = raw.inst(Opcode::Intrinsic(ReadLane), ty, &[value, lane]);
            let (left, total) = (build!(raw, (And left (Sub left 1))), build!(raw, (op total next)));
            (build!(raw, (Ne left 0)), [left, total])
        });
        total
    }

    /// Repeats an instruction for each value that its operands at `positions` have, with the lanes that have it.
    fn for_each_value(&mut self, inst: Value, positions: &[usize]) {
        self.span = self.func.span_of(inst);
        let (op, ty, mut args) = (self.func.op(inst), self.func.ty(inst), ValueList::from_slice(self.func.args(inst)));
        let (nothing, mut result) = (self.func.undef(if ty == Type::VOID { Type::I32 } else { ty }), inst);
        self.repeat([], |raw, []| {
            let mut differences = ValueList::new();
            for &position in positions {
                let mut dwords = raw.lanes_of(args[position], Type::I32);
                for dword in &mut dwords {
                    let own = std::mem::replace(dword, build!(raw, (ReadFirstLane {*dword})));
                    differences.push(build!(raw, (Xor own {*dword})));
                }
                let first = raw.concatenate(&dwords, Type::I32);
                args[position] = raw.bitcast(first, raw.ty(args[position]));
            }
            let difference = differences[1..].iter().fold(differences[0], |all, &next| build!(raw, (Or all next)));
            // After the loop, the operands would no longer be the same in every lane.
            let is_served = build!(raw, (Eq difference 0));
            if ty == Type::VOID {
                raw.when(is_served, [], |raw| {
                    raw.inst(op, ty, &args);
                    []
                });
            } else {
                [result] = raw.when(is_served, [nothing], |raw| [raw.inst(op, ty, &args)]);
            }
            (build!(raw, (Ne difference 0)), [])
        });
        if ty != Type::VOID {
            self.define(inst, result);
        }
    }
}

/// The operands of an instruction that must be uniform and are not.
fn divergent_operands(func: &Function, flow: &Flow, inst: Value) -> smallvec::SmallVec<[usize; 2]> {
    let positions = match func.op(inst) {
        Opcode::Intrinsic(Intrinsic::ScalarBufferLoad) => [Some(0), None],
        Opcode::Intrinsic(intrinsic) if let Some(operands) = intrinsic.buffer_operands() => {
            [Some(operands.descriptor), Some(operands.scalar_offset)]
        }
        _ => return Default::default(),
    };
    positions.into_iter().flatten().filter(|&position| !flow.is_uniform(func.args(inst)[position])).collect()
}

/// Puts a loop around each buffer access whose descriptor or scalar offset differs between lanes. It keeps legal form.
/// If it returns true, `flow` is out of date.
pub fn make_descriptors_uniform(func: &mut Function, flow: &Flow) -> bool {
    let mut has_changed = false;
    for block in flow.nodes.iter().map(|node| node.block) {
        if func.blocks[block].insts.iter().all(|&inst| divergent_operands(func, flow, inst).is_empty()) {
            continue;
        }
        has_changed = true;
        let insts = std::mem::take(&mut func.blocks[block].insts);
        let terminator = std::mem::take(&mut func.blocks[block].terminator);
        let mut raw = Raw::new(func, block);
        for inst in insts {
            match &divergent_operands(raw.func, flow, inst)[..] {
                [] => raw.push(inst),
                positions => raw.for_each_value(inst, positions),
            }
        }
        raw.end(terminator, block);
    }
    has_changed
}
