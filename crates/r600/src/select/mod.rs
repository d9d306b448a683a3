//! Selection: legal IR to machine code. Every value becomes its dwords, and the bits above a narrow one are undefined.

mod float;
mod integer;
mod intrinsic;
mod memory;
mod pointer;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavecc_ir::{Diagnostic, Edge, Function, Module, Opcode, Terminator, Type, Value};
use wavecc_isa::r600::{Chip, Op, Op::*, abi};
use wavecc_middle::KnownBits;
use wavecc_middle::flow::{Flow, Position};

use crate::builder::{Builder, build};
use crate::mir::{Code, Kind, NONE, Operand, Reg};
use crate::refill;
use crate::structure::{Step, Structure};
use crate::wide::{Wide, resized};
pub use pointer::Constants;
use pointer::{Frame, Place};

type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub chip: &'a Chip,
    pub module: &'a Module,
    pub func: &'a Function,
    pub flow: &'a Flow,
}

#[derive(Default)]
pub struct Buffers {
    structure: Structure,
    tables: Tables,
}

#[derive(Default)]
struct Tables {
    /// For each value, where its dwords start in `dwords`.
    starts: Vec<u32>,
    dwords: Vec<Operand>,
    places: Vec<Option<Place>>,
    known: KnownBits,
    /// Empty until an atomic asks.
    is_used: Vec<bool>,
}

struct Selector<'a> {
    b: Builder<'a>,
    module: &'a Module,
    func: &'a Function,
    flow: &'a Flow,
    structure: &'a Structure,
    tables: &'a mut Tables,
    constants: &'a mut Constants,
    frame: Frame,
    /// The position that each lane is heading for.
    heading: Reg,
    /// The condition of the last branch, and its value for the lanes that go on to the next block.
    fork: (Operand, bool),
    /// The instruction being selected, for diagnostics.
    current: Option<Value>,
    knows_bits: bool,
    /// Where the arguments that the driver adds start in constant buffer 0.
    implicit_arguments: u32,
}

/// The work-item ids arrive in T0 and the work-group ids in T1. They are the first six registers.
const INPUTS: u32 = 6;

pub fn run(input: Input<'_>, buffers: &mut Buffers, constants: &mut Constants, code: &mut Code) -> Result<()> {
    let (Input { chip, module, func, flow }, Buffers { structure, tables }) = (input, buffers);
    structure.plan(func, flow);
    refill(&mut tables.starts, func.values.len(), NONE);
    refill(&mut tables.places, func.values.len(), None);
    tables.dwords.clear();
    tables.is_used.clear();
    code.clear();
    for input in 0..INPUTS {
        let reg = code.new_reg((input % 3) as u8);
        code.regs[reg as usize].fixed_gpr = Some((input / 3) as u8);
    }
    let heading = code.new_variable();
    let mut selector = Selector {
        b: Builder::new(chip, code),
        module,
        func,
        flow,
        structure,
        tables,
        constants,
        frame: Frame::default(),
        heading,
        fork: (Operand::ZERO, true),
        current: None,
        knows_bits: false,
        implicit_arguments: 0,
    };
    selector.lay_out_slots()?;
    selector.arguments()?;
    structure.steps.iter().try_for_each(|&step| selector.step(step))
}

impl Selector<'_> {
    #[cold]
    fn refuse(&self, what: &str) -> Diagnostic {
        let span = self.current.map_or(self.func.span, |value| self.func.span_of(value));
        Diagnostic::error(span, format!("{what} is not supported on {}", self.b.chip.target().name()))
    }

    fn require(&self, op: Op, what: &str) -> Result<()> {
        crate::require(self.b.chip, op, self.func, self.current, what)
    }

    fn define(&mut self, value: Value, dwords: &[Operand]) {
        self.tables.starts[value.index()] = self.tables.dwords.len() as u32;
        self.tables.dwords.extend_from_slice(dwords);
    }

    fn dwords(&mut self, value: Value) -> Result<Wide> {
        let (ty, start) = (self.func.ty(value), self.tables.starts[value.index()] as usize);
        let count = ty.dwords() as usize;
        Ok(match self.func.op(value) {
            _ if start != NONE as usize => Wide::from_slice(&self.tables.dwords[start..start + count]),
            Opcode::Const(bits) if ty == Type::I1 => resized(&[(bits.get() as u32).wrapping_neg().into()], 1),
            Opcode::Const(bits) => resized(&[bits.get() as u32, (bits.get() >> 32) as u32].map(Operand::from), count),
            Opcode::Address(_) => {
                let place = self.place(value)?;
                resized(&[self.pointer_bits(place)], count)
            }
            Opcode::Param => {
                let variables: Wide = (0..count).map(|_| Operand::reg(self.b.code.new_variable())).collect();
                self.define(value, &variables);
                variables
            }
            _ => resized(&[], count),
        })
    }

    fn dword(&mut self, value: Value) -> Result<Operand> {
        match self.tables.dwords.get(self.tables.starts[value.index()] as usize) {
            Some(&operand) => Ok(operand),
            None => Ok(self.dwords(value)?[0]),
        }
    }

    /// An argument is aligned from the start of the explicit ones.
    fn arguments(&mut self) -> Result<()> {
        let mut end = 0u32;
        for (param, &value) in self.func.params.iter().zip(&self.func.blocks[Function::ENTRY].params) {
            let offset = end.next_multiple_of(param.by_reference.and(param.align).unwrap_or(param.ty.align()).max(1));
            end = offset.saturating_add(param.by_reference.unwrap_or(param.ty.stride()));
            if end > pointer::CONSTANT_BUFFER_BYTES - 2 * abi::ARGUMENTS {
                return Err(self.refuse("more than 64 KiB of arguments"));
            }
            if param.by_reference.is_some() {
                self.define_pointer(value, Place::in_arguments(abi::ARGUMENTS + offset));
            } else {
                let dwords = self.read_cached(0, abi::ARGUMENTS + offset, param.ty.bytes());
                self.define(value, &dwords);
                self.tables.places[value.index()] = Some(Place::of_argument(dwords[0]));
            }
        }
        self.implicit_arguments = abi::ARGUMENTS + end.next_multiple_of(4);
        Ok(())
    }

    fn step(&mut self, step: Step) -> Result<()> {
        let (heading, (condition, goes_on)) = (Operand::reg(self.heading), self.fork);
        let mut mark = |kind, sources: &[Operand]| _ = self.b.code.push(kind, 0..0, sources);
        match step {
            Step::Block(position) => return self.block(position),
            Step::Then => self.b.branch(Kind::If, condition, goes_on),
            Step::Break => self.b.branch(Kind::BreakIf, condition, !goes_on),
            Step::Guard(position) => mark(Kind::If(PredSeteInt), &[heading, position.into()]),
            Step::BreakBeyond(position) => mark(Kind::BreakIf(PredSetgtUint), &[heading, position.into()]),
            Step::Else => mark(Kind::Else, &[]),
            Step::EndIf => mark(Kind::EndIf, &[]),
            Step::Loop => mark(Kind::Loop, &[]),
            Step::EndLoop => mark(Kind::EndLoop, &[]),
        }
        Ok(())
    }

    fn block(&mut self, position: Position) -> Result<()> {
        let block = &self.func.blocks[self.flow.node(position).block];
        self.b.start_block();
        for &value in &block.insts {
            self.current = Some(value);
            self.instruction(value)?;
        }
        match &block.terminator {
            Terminator::Jump(edge) => {
                self.pass_arguments(edge)?;
                let to = self.flow.position(edge.target);
                if self.structure.meets_test(position, to) {
                    self.b.assign(self.heading, to.into());
                }
            }
            Terminator::Branch(condition, edges) => {
                let (condition, [then, otherwise]) =
                    (self.dword(*condition)?, edges.each_ref().map(|edge| self.flow.position(edge.target)));
                self.fork = (condition, then < otherwise);
                if self.structure.meets_test(position, then.min(otherwise)) {
                    let to = self.b.select([condition, then.into(), otherwise.into()]);
                    self.b.assign(self.heading, to);
                } else if self.structure.meets_test(position, then.max(otherwise)) {
                    self.b.assign(self.heading, then.max(otherwise).into());
                }
            }
            Terminator::Return(_) | Terminator::Unreachable => {}
        }
        Ok(())
    }

    /// A parallel copy: what is both read and written is first set aside.
    fn pass_arguments(&mut self, edge: &Edge) -> Result<()> {
        let mut copies = SmallVec::<[(Reg, Operand); 16]>::new();
        for (&param, &arg) in self.func.blocks[edge.target].params.iter().zip(&edge.args) {
            for (variable, source) in self.dwords(param)?.into_iter().zip(self.dwords(arg)?) {
                let source = self.b.plain(source);
                copies.extend(variable.as_reg().filter(|_| variable != source).map(|variable| (variable, source)));
            }
        }
        // A block's variables are made together and in order.
        let written = copies.first().zip(copies.last()).map_or(0..0, |(first, last)| first.0..last.0 + 1);
        for (variable, source) in &mut copies {
            if source.as_reg().is_some_and(|reg| written.contains(&reg) && reg < *variable) {
                *source = self.b.fresh(Kind::Alu(Mov), &[*source]);
            }
        }
        copies.into_iter().for_each(|(variable, source)| _ = self.b.assign(variable, source));
        Ok(())
    }

    fn instruction(&mut self, value: Value) -> Result<()> {
        use Opcode::*;
        let (inst, args) = (&self.func.values[value], self.func.args(value));
        let dwords = match inst.op {
            Alloca { .. } => return Ok(()),
            PtrAdd | AddrSpaceCast => return self.move_pointer(value),
            Intrinsic(intrinsic) => return self.intrinsic(value, intrinsic),
            Load(access) => self.load(access, inst.ty, args[0])?,
            Store(access) => return self.store(access, args[0], args[1]),
            Atomic(_, access) | CompareSwap(access) => self.atomic(value, access)?,
            Fence(access) => {
                self.fence(access, true);
                return Ok(());
            }
            Call(_) | CallIndirect | Result(_) => {
                let error = self.refuse("a call that cannot be inlined");
                return Err(error.help("link the callee's definition, and avoid recursion and function pointers"));
            }
            Assembly { .. } => return Err(self.refuse("inline assembly")),
            Bitcast | Freeze | LaneCopy => self.dwords(args[0])?,
            Select => {
                let (condition, then, otherwise) = (self.dword(args[0])?, self.dwords(args[1])?, self.dwords(args[2])?);
                self.b.select_wide(condition, &then, &otherwise)
            }
            BuildVector => self.build_vector(inst.ty, args)?,
            ExtractLane => {
                let first_bit = self.func.as_const(args[1]).unwrap_or(0) as usize * inst.ty.bits() as usize;
                let whole = self.dwords(args[0])?;
                let mut lane = resized(whole.get(first_bit / 32..).unwrap_or_default(), inst.ty.dwords() as usize);
                if !first_bit.is_multiple_of(32) {
                    lane[0] = build!(self.b, (Lshr {lane[0]} {first_bit as u32}));
                }
                lane
            }
            _ if inst.ty == Type::VOID || !(1..=3).contains(&args.len()) => return Err(self.unsupported(value)),
            _ if inst.ty.is_float() || self.func.ty(args[0]).is_float() => self.float(value)?,
            _ => self.integer(value)?,
        };
        self.define(value, &dwords);
        Ok(())
    }

    fn build_vector(&mut self, ty: Type, lanes: &[Value]) -> Result<Wide> {
        let mut dwords = Wide::new();
        for &lane in lanes {
            dwords.extend(self.dwords(lane)?);
        }
        if ty.element_bits() == 16 {
            let pack = |pair: &[Operand]| build!(self.b, (OrInt (AndInt {pair[0]} 0xffff) (Lshl {pair[1]} 16)));
            dwords = dwords.chunks_exact(2).map(pack).collect();
        }
        Ok(dwords)
    }

    fn unsupported(&self, value: Value) -> Diagnostic {
        self.refuse(&format!("the operation `{:?}` on `{}`", self.func.op(value), self.func.ty(value)))
    }

    /// The dwords of up to three operands.
    fn operands(&mut self, value: Value) -> Result<[Wide; 3]> {
        let mut operands: [Wide; 3] = Default::default();
        for (slot, &arg) in operands.iter_mut().zip(self.func.args(value)) {
            *slot = self.dwords(arg)?;
        }
        Ok(operands)
    }
}

fn one(operand: Operand) -> Wide {
    Wide::from_slice(&[operand])
}

/// The low dword of each operand, or zero where there is none.
fn low_dwords(operands: &[Wide; 3]) -> [Operand; 3] {
    operands.each_ref().map(|dwords| dwords.first().copied().unwrap_or(Operand::ZERO))
}
