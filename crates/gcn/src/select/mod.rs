//! Instruction selection: legal IR to machine IR, in one forward walk over the blocks in the wave's order.
//!
//! A value is kept as 32-bit pieces, each a register or a constant. An operation runs on the scalar unit when it has
//! a scalar form and all its operands are there; a boolean is a lane mask whose inactive bits mean nothing.
//! A rule may look through its operands' definitions to fold them. Those were selected already, and
//! [`dead_code`] then drops what nothing uses.

mod address;
mod assembly;
mod atomic;
mod boolean;
mod buffer;
mod call;
mod control;
mod convert;
mod copies;
pub mod dead_code;
mod emit;
pub mod fields;
mod float;
mod frame;
mod halves;
mod inputs;
mod integer;
mod intrinsic;
mod lanes;
mod matrix;
mod memory;
mod mixed;
mod packed;
mod pieces;
mod wide;

pub use atomic::instructions as atomic_instructions;

use crate::KernelInputs;
use crate::mir::Program;
use cranelift_entity::EntityRef;
use emit::Src;
use pieces::{Piece, Place};
use wavecc_ir::{Diagnostic, Function, Inst, Module, Opcode, Type, Value};
use wavecc_isa::Target;
use wavecc_middle::flow::{Flow, Position, Spread};
use wavecc_middle::{Known, KnownBits, for_each_operand};

type Selected<T = Place> = Result<T, Diagnostic>;

/// What selection keeps from one function to the next.
#[derive(Default)]
pub struct Buffers {
    known: KnownBits,
    order: Vec<wavecc_ir::Block>,
    use_counts: Vec<u32>,
    values: pieces::Values,
    copies: copies::Copies,
    control: control::Buffers,
}

impl Buffers {
    /// The registers of a value of the function that was selected last.
    pub fn registers_of(&self, value: Value) -> impl Iterator<Item = crate::mir::Reg> {
        self.values.pieces_of(value).iter().filter_map(|piece| piece.arg().reg())
    }
}

struct Selector<'a> {
    target: &'a Target,
    module: &'a Module,
    func: &'a Function,
    flow: &'a Flow,
    known: &'a KnownBits,
    use_counts: &'a [u32],
    program: &'a mut Program,
    values: &'a mut pieces::Values,
    copies: &'a mut copies::Copies,
    control: &'a mut control::Buffers,
    inputs: inputs::Inputs,
    frame: frame::Layout,
    position: Position,
    /// Given to each new instruction.
    flags: u8,
    origin: Option<Value>,
    /// The condition that SCC holds, if any.
    scc: Option<Value>,
    last_matrix: Option<(wavecc_ir::Intrinsic, wavecc_isa::Op)>,
}

/// Fills `program`, and says what a kernel needs at launch.
pub fn select(
    target: &Target,
    module: &Module,
    func: &Function,
    flow: &Flow,
    buffers: &mut Buffers,
    program: &mut Program,
) -> Result<Option<KernelInputs>, Diagnostic> {
    let Buffers { known, order, use_counts, values, copies, control } = buffers;
    order.clear();
    order.extend(flow.nodes.iter().map(|node| node.block));
    known.compute(func, order);
    let needs = count_uses(module, func, flow, use_counts);
    program.clear();
    values.reset(func.values.len());
    copies.reset();
    control.reset(flow);
    let frame = frame::Layout::new(target, module, func, use_counts)?;
    let inputs = inputs::Inputs::new(needs);
    let mut selector = Selector {
        target,
        module,
        func,
        flow,
        known,
        use_counts,
        program,
        values,
        copies,
        control,
        inputs,
        frame,
        position: 0,
        flags: 0,
        origin: None,
        scc: None,
        last_matrix: None,
    };
    selector.blocks()?;
    selector.finish_frame()?;
    Ok(selector.inputs.into_kernel())
}

/// Which unit computes a uniform value: the callback of `Flow::find_uniformity`.
pub fn unit_of(func: &Function, value: Value, operands: Spread) -> Spread {
    use Opcode::*;
    let Inst { op, ty, .. } = func.values[value];
    match op {
        _ if ty == Type::I1 => Spread::Scalar,
        // Integer work follows, which the scalar unit does for free.
        FpToUi | FpToSi => Spread::Scalar,
        Load(access) if !memory::fits_scalar_cache(func, value, access) => Spread::Replicated,
        FNeg | FAbs | CopySign | Select | Bitcast | Freeze | BuildVector | ExtractLane | Load(_) => operands,
        Intrinsic(wavecc_ir::Intrinsic::MakeBufferResource | wavecc_ir::Intrinsic::ScalarBufferLoad) => Spread::Scalar,
        Intrinsic(_) | UAddSat | USubSat | SAddSat | SSubSat | FpToUiSat | FpToSiSat | ByteSwap => Spread::Replicated,
        _ if ty.is_float() => Spread::Replicated,
        _ => operands,
    }
}

/// Also notes which inputs the function asks for, since they must all be claimed at its entry.
fn count_uses(module: &Module, func: &Function, flow: &Flow, counts: &mut Vec<u32>) -> inputs::Needs {
    counts.clear();
    counts.resize(func.values.len(), 0);
    let counts = &mut counts[..];
    let mut needs = inputs::Needs::default();
    for block in flow.nodes.iter().map(|node| &func.blocks[node.block]) {
        for &value in &block.insts {
            needs.note(module, func, value);
            for_each_operand(func.args(value), |arg| counts[arg.index()] += 1);
        }
        block.terminator.for_each_use(|arg| counts[arg.index()] += 1);
    }
    needs
}

/// Most tests fail, and comparing the tags alone takes no call.
#[inline(always)]
fn has_opcode(inst: &Inst, op: Opcode) -> bool {
    std::mem::discriminant(&inst.op) == std::mem::discriminant(&op) && inst.op == op
}

impl Selector<'_> {
    fn blocks(&mut self) -> Selected<()> {
        for (position, node) in self.flow.nodes.iter().enumerate() {
            self.position = position as Position;
            self.origin = None;
            self.open_block()?;
            if position == 0 {
                self.receive_inputs()?;
            }
            for &value in &self.func.blocks[node.block].insts {
                if self.uses(value) > 0 || self.func.op(value).has_side_effects() {
                    self.origin = Some(value);
                    let place = self.instruction(value)?;
                    let place = if place.dwords == 2 { self.settle(self.func.ty(value), place) } else { place };
                    self.values.define(value, place);
                }
            }
            self.origin = self.func.blocks[node.block].terminator.operands().first().copied();
            self.close_block()?;
            if self.program.piece_count > crate::mir::Reg::MAX_PIECES / 2 {
                return Err(Diagnostic::error(self.func.span, format!("`@{}` is too large", self.func.name)));
            }
        }
        self.link_lanes();
        self.copies.place_hoisted(self.program);
        Ok(())
    }

    fn instruction(&mut self, value: Value) -> Selected {
        use Opcode::*;
        let inst = &self.func.values[value];
        let selected = match inst.op {
            Load(access) => return self.load(value, access),
            Store(access) => return self.store(value, access),
            Atomic(op, access) => return self.atomic(value, Some(op), access),
            CompareSwap(access) => return self.atomic(value, None, access),
            Fence(access) => Some(self.fence(access)),
            Call(_) | CallIndirect => return self.call(value),
            // The call has placed it.
            Result(_) if matches!(self.func.op(inst.arg(0)), Call(_) | CallIndirect) => Some(self.place(value)),
            Alloca { bytes, align_log2 } => return self.stack_slot(value, bytes, align_log2),
            Intrinsic(wavecc_ir::Intrinsic::ScalarBufferLoad) => return self.scalar_buffer_load(value),
            Intrinsic(intrinsic) => match buffer::action(intrinsic) {
                Some(action) => return self.buffer_access(value, intrinsic, action),
                None if matrix::is_matrix(intrinsic) => return self.matrix(value, intrinsic),
                None => self.intrinsic(value, intrinsic),
            },
            Result(index) if matches!(self.func.op(inst.arg(0)), Intrinsic(_)) => self.result_of_pair(value, index),
            Assembly { id, uniform_results } => return self.assembly(value, id, uniform_results),
            Result(index) if matches!(self.func.op(inst.arg(0)), Assembly { .. }) => self.assembly_result(value, index),
            Trunc | ZExt | SExt | Bitcast | Freeze | LaneCopy | BuildVector | ExtractLane => self.rearrange(value),
            AddrSpaceCast => self.cast_address_space(value),
            Select if inst.ty.is_vector() && self.func.ty(inst.arg(0)) == Type::I1 && inst.ty.element() != Type::I1 => {
                self.choose(value)
            }
            _ if inst.ty.is_vector() => self.packed(value).map(|result| self.place_of(result)),
            FpTrunc | FpExt | FpToUi | FpToSi | FpToUiSat | FpToSiSat | UiToFp | SiToFp => self.convert(value),
            _ if inst.ty == Type::I1 => self.boolean(value).map(|mask| self.place_of(mask)),
            Select => self.choose(value),
            _ if inst.ty.is_float() => self.float(value),
            _ if inst.ty.bits() == 32 => self.integer(value).map(|result| self.place_of(result)),
            _ if inst.ty.bits() == 64 => self.wide_integer(value),
            _ => None,
        };
        selected.ok_or_else(|| self.unsupported(value))
    }

    /// An intrinsic with two results holds them end to end.
    fn result_of_pair(&mut self, value: Value, index: u32) -> Option<Place> {
        let (both, ty) = (self.place(self.func.args(value)[0]), self.func.ty(value));
        let dwords = if ty == Type::I1 { self.target.mask_dwords().into() } else { ty.dwords() };
        let spare = both.dwords.checked_sub(dwords).filter(|_| index < 2)?;
        Some(both.slice(index * spare, dwords))
    }

    #[cold]
    fn unsupported(&self, value: Value) -> Diagnostic {
        let Inst { op, ty, .. } = self.func.values[value];
        let what = match op {
            Opcode::Intrinsic(intrinsic) => format!("`llvm.{}` giving `{ty}`", intrinsic.name()),

            _ => {
                let name = format!("{op:?}");
                let types: Vec<_> = self.func.args(value).iter().map(|&arg| self.func.ty(arg).to_string()).collect();
                format!("`{}({})` giving `{ty}`", name.split(['(', ' ']).next().unwrap_or(""), types.join(", "))
            }
        };
        self.refuse(value, &what)
    }

    #[cold]
    fn refuse(&self, value: Value, what: &str) -> Diagnostic {
        Diagnostic::error(self.func.span_of(value), format!("cannot compile {what} for {}", self.target))
            .note(format!("in `@{}`", self.func.name))
    }

    fn uses(&self, value: Value) -> u32 {
        self.use_counts[value.index()]
    }

    fn known(&self, value: Value) -> Known {
        self.known.of(value)
    }

    /// The definition of a value, if folding it into its only user saves an instruction and moves no work into a loop.
    #[inline]
    fn foldable(&self, value: Value, op: Opcode) -> Option<&'_ Inst> {
        let inst = &self.func.values[value];
        (has_opcode(inst, op) && self.uses(value) == 1 && self.flow.definition(value) == self.position).then_some(inst)
    }

    /// The operands of a foldable two-operand instruction.
    #[inline]
    fn fold(&self, value: Value, op: Opcode) -> Option<[Value; 2]> {
        self.foldable(value, op).map(|inst| [inst.arg(0), inst.arg(1)])
    }

    /// The first operand of a value with this opcode, wherever and however often it is used.
    #[inline]
    fn peel(&self, value: Value, op: Opcode) -> Option<Value> {
        let inst = &self.func.values[value];
        has_opcode(inst, op).then(|| inst.arg(0))
    }

    /// A shift by a constant that is within the width.
    fn constant_shift(&self, value: Value, op: Opcode) -> Option<(Value, u32)> {
        let shifted = self.peel(value, op)?;
        let amount = self.func.as_const(self.func.args(value)[1])?;
        (amount < u64::from(self.func.ty(value).bits())).then_some((shifted, amount as u32))
    }

    fn place_of(&mut self, result: Src) -> Place {
        match result.value {
            emit::Source::Reg(reg) => self.values.of_reg(reg),
            emit::Source::Const(bits) => self.values.of(&[Piece::Const(bits as u32)]),
            emit::Source::Final(_) => {
                let copy = self.salu(wavecc_isa::Op::SMovB32, &[result]);
                self.place_of(copy)
            }
        }
    }
}
