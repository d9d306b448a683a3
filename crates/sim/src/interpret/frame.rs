//! One call's values, and the instructions that need nothing else.

use super::integer::{self, Narrow, Number};
use super::memory::{Pointer, cast_address};
use super::plan::{Plan, fill_with_garbage, lane_words, pack, unpack, words};
use super::{GARBAGE, float, mask};
use crate::FindingKind;
use crate::finding::Fault;
use num_bigint::BigInt;
use smallvec::SmallVec;
use wavecc_ir::{Access, Block, Flags, FuncId, Function, Opcode, Type, Value};

pub type Words = SmallVec<[u64; 16]>;

pub struct Frame<'a> {
    pub id: FuncId,
    pub func: &'a Function,
    pub plan: &'a Plan,
    pub block: Block,
    /// The instruction being done. While a callee runs, that is the call.
    pub index: usize,
    pub words: Vec<u64>,
    pub stack_start: usize,
    /// What each call has returned, for the `Result` instructions that follow it.
    pub returned: Vec<(Value, Vec<Words>)>,
}

impl Frame<'_> {
    pub fn current(&self) -> Option<Value> {
        self.func.blocks[self.block].insts.get(self.index).copied()
    }

    #[inline]
    pub fn get(&self, value: Value) -> &[u64] {
        &self.words[self.plan.range(self.func, value)]
    }

    #[inline]
    pub fn get_mut(&mut self, value: Value) -> &mut [u64] {
        &mut self.words[self.plan.range(self.func, value)]
    }

    #[inline]
    pub fn scalar(&self, value: Value) -> u64 {
        self.words[self.plan.start(value)]
    }

    /// A scalar serves as each of its lanes.
    #[inline]
    pub fn lane(&self, value: Value, lane: usize) -> &[u64] {
        let ty = self.func.ty(value);
        &self.words[self.plan.start(value) + if ty.is_vector() { lane * lane_words(ty) } else { 0 }..][..lane_words(ty)]
    }

    #[inline]
    fn lane_mut(&mut self, value: Value, lane: usize) -> &mut [u64] {
        let per_lane = lane_words(self.func.ty(value));
        &mut self.words[self.plan.start(value) + lane * per_lane..][..per_lane]
    }

    /// Stores words of another type as registers would pass them: extra bits are lost, and missing ones are garbage.
    pub fn receive(&mut self, value: Value, source: &[u64]) {
        let ty = self.func.ty(value);
        let target = self.get_mut(value);
        fill_with_garbage(ty, target);
        target.iter_mut().zip(source).for_each(|(word, &source)| *word = source);
        for lane in target.chunks_mut(lane_words(ty).max(1)) {
            lane[lane.len() - 1] &= mask((ty.element_bits() - 1) % 64 + 1);
        }
    }

    pub fn pointer(&self, value: Value, access: Access) -> Pointer {
        let space = self.func.ty(value).address_space().unwrap_or(wavecc_ir::AddressSpace::FLAT);
        Pointer { space, address: self.scalar(value), align: 1 << access.align_log2.min(32) }
    }

    /// Moves a value between a vector and its lanes, or leaves it as it is.
    fn rearrange(&mut self, inst: Value) -> Option<()> {
        let (ty, args) = (self.func.ty(inst), self.func.args(inst));
        let index = |operand: usize| match self.get(args[operand]) {
            [lane, high @ ..] if *lane < self.func.ty(args[0]).lanes().into() && high.iter().all(|&word| word == 0) => {
                Some(*lane as usize)
            }
            _ => None,
        };
        let mut result = Words::new();
        match self.func.op(inst) {
            Opcode::Freeze | Opcode::LaneCopy => result.extend_from_slice(self.get(args[0])),
            Opcode::BuildVector => args.iter().for_each(|&lane| result.extend_from_slice(self.get(lane))),
            Opcode::ExtractLane => result.extend_from_slice(index(1).map_or(&[], |lane| self.lane(args[0], lane))),
            Opcode::InsertLane if let Some(index) = index(2) => {
                (0..ty.lanes() as usize)
                    .for_each(|lane| result.extend_from_slice(self.lane(args[usize::from(lane == index)], lane)));
            }
            Opcode::InsertLane => {}
            Opcode::Select => {
                for lane in 0..ty.lanes() as usize {
                    result.extend_from_slice(self.lane(args[2 - self.lane(args[0], lane)[0] as usize], lane));
                }
            }
            Opcode::Bitcast => {
                let mut bytes = SmallVec::<[u8; 64]>::from_elem(0, ty.bytes() as usize);
                pack(self.func.ty(args[0]), self.get(args[0]), &mut bytes);
                result.resize(words(ty), 0);
                unpack(ty, &bytes, &mut result);
            }
            _ => return None,
        }
        match result.is_empty() {
            true => fill_with_garbage(ty, self.get_mut(inst)),
            false => self.get_mut(inst).copy_from_slice(&result),
        }
        Some(())
    }

    /// Does an integer operation lane by lane. `false` if it is none.
    #[inline]
    fn integer_lanes<N: Number>(&mut self, inst: Value) -> Result<bool, Fault> {
        let (op, ty, args) = (self.func.op(inst), self.func.ty(inst), self.func.args(inst));
        let from = self.func.ty(args[0]).element();
        for lane in 0..ty.lanes() as usize {
            let operands = [0, 1, 2].map(|index| N::read(args.get(index).map_or(&[], |&arg| self.lane(arg, lane))));
            let is_poison = self.func.values[inst].flags.contains(Flags::ZERO_IS_POISON) && operands[0] == N::of(0);
            let Some(result) = integer::evaluate(op, from, ty.element(), operands)? else { return Ok(false) };
            if is_poison { N::of(GARBAGE) } else { result }.write(ty.element_bits(), self.lane_mut(inst, lane));
        }
        Ok(true)
    }

    #[inline]
    fn float_lanes(&mut self, inst: Value) -> Option<()> {
        let (func, op, args) = (self.func, self.func.op(inst), self.func.args(inst));
        let (from, to) = (func.ty(args[0]).element(), func.ty(inst).element());
        let flushed = |ty: Type, bits| {
            if ty.is_float() && func.attributes.flushes_denormals(ty) { float::flush(ty, bits) } else { bits }
        };
        for lane in 0..func.ty(inst).lanes() as usize {
            let operands = [0, 1, 2].map(|index| args.get(index).map_or(0, |&arg| self.lane(arg, lane)[0]));
            let exponent = match op {
                Opcode::Ldexp | Opcode::Powi => {
                    let exponent = Narrow::of(operands[1]).signed(func.ty(args[1]).element_bits().min(64) as usize);
                    exponent.0.clamp(i32::MIN.into(), i32::MAX.into()) as i32
                }
                _ => 0,
            };
            self.lane_mut(inst, lane)[0] = match float::evaluate_bitwise(op, from, operands[0], operands[1]) {
                Some(result) => result,
                None => flushed(to, float::evaluate(op, from, to, operands.map(|bits| flushed(from, bits)), exponent)?),
            };
        }
        Some(())
    }

    /// Does an instruction that needs nothing but its operands.
    #[inline]
    pub fn compute(&mut self, inst: Value) -> Result<(), Fault> {
        use Opcode::*;
        let (op, to) = (self.func.op(inst), self.func.ty(inst));
        let from = self.func.args(inst).first().map_or(Type::VOID, |&arg| self.func.ty(arg));
        let is_done = match op {
            Freeze | LaneCopy | BuildVector | ExtractLane | InsertLane | Select | Bitcast => {
                self.rearrange(inst).is_some()
            }
            AddrSpaceCast => (0..to.lanes() as usize).all(|lane| {
                let address = self.lane(self.func.args(inst)[0], lane)[0];
                let cast =
                    from.address_space().zip(to.address_space()).and_then(|(from, to)| cast_address(address, from, to));
                cast.map(|address| self.lane_mut(inst, lane)[0] = address & mask(to.element_bits())).is_some()
            }),
            _ if from == Type::VOID => false,
            _ if from.is_float() && !matches!(op, FpToUi | FpToSi | FpToUiSat | FpToSiSat) => {
                self.float_lanes(inst).is_some()
            }
            _ if from.element_bits().max(to.element_bits()) <= 64 => self.integer_lanes::<Narrow>(inst)?,
            _ => self.integer_lanes::<BigInt>(inst)?,
        };
        if is_done { Ok(()) } else { Err(unmodelled()) }
    }
}

pub fn unmodelled() -> Fault {
    Fault::new(FindingKind::Unmodelled, "the interpreter does not know this operation")
}
