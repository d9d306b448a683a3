//! One work-item: its calls, its private memory, and the instructions that it can do alone.

use super::access::{access, access_pair};
use super::dispatch::Dispatch;
use super::frame::{Frame, Words, unmodelled};
use super::memory::{Memory, cast_address};
use super::plan::{is_collective, unpack, words};
use super::{GARBAGE, intrinsic};
use crate::FindingKind;
use crate::finding::Fault;
use smallvec::SmallVec;
use wavecc_ir::{Access, FuncId, Function, Intrinsic, Opcode, Terminator, Type, Value};

const MAX_PRIVATE_BYTES: u64 = 256 << 10;
const MAX_CALL_DEPTH: usize = 4096;

pub type Tracer<'t> = &'t mut dyn FnMut(&Item, Value);

/// Why a work-item stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// It is about to start, or may go on at any time.
    Ready,
    /// It has gone back to the top of a loop.
    Looped,
    /// It stands before an operation of its whole wave.
    Collective,
    Barrier,
    Finished,
}

pub struct Item<'a> {
    dispatch: &'a Dispatch<'a>,
    pub group: [u32; 3],
    id: [u32; 3],
    /// Its number within the work-group.
    pub number: u32,
    pub pause: Pause,
    pub instructions: u64,
    pub frames: Vec<Frame<'a>>,
    stack: Vec<u8>,
}

impl<'a> Item<'a> {
    pub fn new(dispatch: &'a Dispatch<'a>, group: [u32; 3], id: [u32; 3], number: u32) -> Item<'a> {
        Item {
            dispatch,
            group,
            id,
            number,
            pause: Pause::Ready,
            instructions: 0,
            frames: Vec::new(),
            stack: Vec::new(),
        }
    }

    pub fn lane(&self) -> u32 {
        self.number % self.dispatch.wave_size
    }

    fn start(&mut self, memory: &mut Memory) -> Result<(), Fault> {
        let mut rest = &self.dispatch.arguments[..];
        let params = self.dispatch.module.functions[self.dispatch.kernel].params.iter();
        let args: Vec<Words> =
            params.filter_map(|param| rest.split_off(..words(param.ty)).map(Words::from_slice)).collect();
        self.enter(self.dispatch.kernel, args, memory)
    }

    /// Gives the address.
    fn allocate(&mut self, bytes: u64, align: u64) -> Result<u64, Fault> {
        let start = (self.stack.len() as u64).next_multiple_of(align);
        if start.saturating_add(bytes) > MAX_PRIVATE_BYTES || self.frames.len() > MAX_CALL_DEPTH {
            return Err(Fault::new(FindingKind::BadAccess, "the stack overflows"));
        }
        self.stack.resize((start + bytes) as usize, GARBAGE as u8);
        Ok(start)
    }

    fn enter(&mut self, id: FuncId, args: Vec<Words>, memory: &mut Memory) -> Result<(), Fault> {
        let func = &self.dispatch.module.functions[id];
        let undefined = || Fault::new(FindingKind::Unmodelled, format!("`{}` is declared but not defined", func.name));
        let plan = self.dispatch.plans[id].as_ref().ok_or_else(undefined)?;
        if plan.frame.len() * self.frames.len() > super::plan::MAX_FRAME_WORDS {
            return Err(Fault::new(FindingKind::BadAccess, "the stack overflows"));
        }
        let (words, stack_start) = (plan.frame.clone(), self.stack.len());
        let mut frame =
            Frame { id, func, plan, block: Function::ENTRY, index: 0, words, stack_start, returned: Vec::new() };
        let base = self.allocate(plan.private_bytes, plan.private_align)?;
        plan.slots.iter().for_each(|&(slot, offset)| frame.get_mut(slot)[0] = base + offset);
        for (index, (&value, param)) in func.blocks[Function::ENTRY].params.iter().zip(&func.params).enumerate() {
            frame.receive(value, args.get(index).map_or(&[], |arg| arg));
            if let Some(bytes) = param.by_value {
                let source = frame.pointer(value, Access::default());
                let copy = memory.access(&mut self.stack, source, bytes.into(), false)?.to_vec();
                memory.overrun.take().map_or(Ok(()), Err)?;
                let address = self.allocate(bytes.into(), param.align.unwrap_or(1).max(1).into())?;
                self.stack[address as usize..].copy_from_slice(&copy);
                let address =
                    cast_address(address, wavecc_ir::AddressSpace::PRIVATE, source.space).ok_or_else(unmodelled)?;
                frame.receive(value, &[address]);
            }
        }
        self.frames.push(frame);
        Ok(())
    }

    /// Runs until the next pause, or up to an instruction that has overrun a buffer.
    pub fn run(&mut self, memory: &mut Memory, limit: u64, mut trace: Option<Tracer>) -> Result<(), Fault> {
        if self.frames.is_empty() {
            self.start(memory)?;
        }
        self.pause = Pause::Ready;
        while self.pause == Pause::Ready {
            let depth = self.frames.len();
            self.instructions += 1;
            let Some(inst) = self.frames[depth - 1].current() else {
                if self.instructions > limit {
                    return Err(Fault::new(
                        FindingKind::Runaway,
                        format!("a work-item has run more than {limit} instructions"),
                    ));
                }
                self.leave_block()?;
                continue;
            };
            self.execute(inst, memory)?;
            if memory.overrun.is_some() {
                break;
            }
            if self.frames.len() == depth && self.pause != Pause::Collective {
                if let Some(trace) = &mut trace {
                    trace(self, inst);
                }
                self.frames[depth - 1].index += 1;
            }
        }
        Ok(())
    }

    fn leave_block(&mut self) -> Result<(), Fault> {
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        let func = frame.func;
        let edge = match &func.blocks[frame.block].terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, edges) => &edges[1 - frame.scalar(*condition) as usize],
            Terminator::Unreachable => return Err(Fault::new(FindingKind::Undefined, "it reaches `unreachable`")),
            Terminator::Return(values) => {
                let results = values.iter().map(|&value| Words::from_slice(frame.get(value))).collect();
                self.stack.truncate(frame.stack_start);
                self.frames.pop();
                match self.frames.last_mut() {
                    Some(caller) if let Some(call) = caller.current() => {
                        caller.returned.retain(|earlier| earlier.0 != call);
                        caller.returned.push((call, results));
                        caller.index += 1;
                    }
                    _ => self.pause = Pause::Finished,
                }
                return Ok(());
            }
        };
        let mut passed = SmallVec::<[u64; 64]>::new();
        edge.args.iter().for_each(|&arg| passed.extend_from_slice(frame.get(arg)));
        let mut passed = passed.into_iter();
        for &param in &func.blocks[edge.target].params {
            frame.get_mut(param).iter_mut().zip(&mut passed).for_each(|(word, passed)| *word = passed);
        }
        if frame.plan.order[edge.target] <= frame.plan.order[frame.block] {
            self.pause = Pause::Looped;
        }
        (frame.block, frame.index) = (edge.target, 0);
        Ok(())
    }

    #[inline]
    fn execute(&mut self, inst: Value, memory: &mut Memory) -> Result<(), Fault> {
        use Opcode::*;
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        let args = frame.func.args(inst);
        let passed = |args: &[Value]| args.iter().map(|&arg| Words::from_slice(frame.get(arg))).collect();
        match frame.func.op(inst) {
            Load(_) | Store(_) | Atomic(..) | CompareSwap(_) | MemCopy { .. } | MemSet(_) => {
                access(frame, inst, memory, &mut self.stack)?
            }
            Fence(_) => {}
            Alloca { bytes, align_log2 } => {
                if let Some(count) = args.first().map(|&count| frame.scalar(count)) {
                    let address = self.allocate(count.saturating_mul(bytes.into()), 1 << align_log2)?;
                    self.set_result(inst, &[address]);
                }
            }
            Call(callee) => {
                let args = passed(args);
                self.enter(callee, args, memory)?;
            }
            CallIndirect => {
                let (address, args) = (frame.scalar(args[0]), passed(&args[1..]));
                let stray =
                    || Fault::new(FindingKind::BadAccess, format!("it calls {address:#x}, which is no function"));
                self.enter(self.dispatch.function_at(address).ok_or_else(stray)?, args, memory)?;
            }
            Assembly { .. } => {
                return Err(Fault::new(FindingKind::Unmodelled, "inline assembly runs only when compiled"));
            }
            Result(index) => {
                let results = frame.returned.iter().rfind(|returned| returned.0 == args[0]);
                let result = results.and_then(|results| results.1.get(index as usize)).cloned().unwrap_or_default();
                frame.receive(inst, &result);
            }
            Intrinsic(intrinsic) => self.intrinsic(inst, intrinsic, memory)?,
            _ => frame.compute(inst)?,
        }
        Ok(())
    }

    /// Gives the work-item its result of the operation that it paused before.
    pub fn complete(&mut self, inst: Value, result: &[u64]) {
        self.set_result(inst, result);
        self.step_over();
    }

    pub fn step_over(&mut self) {
        self.frames.last_mut().into_iter().for_each(|frame| frame.index += 1);
        self.pause = Pause::Ready;
    }

    fn set_result(&mut self, inst: Value, words: &[u64]) {
        self.frames.last_mut().into_iter().for_each(|frame| frame.receive(inst, words));
    }

    fn intrinsic(&mut self, inst: Value, intrinsic: Intrinsic, memory: &mut Memory) -> Result<(), Fault> {
        use Intrinsic::*;
        let (dispatch, lane) = (self.dispatch, self.lane());
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        let mut pause = |pause| {
            self.pause = pause;
            Ok(())
        };
        let result = match intrinsic {
            _ if is_collective(intrinsic) => return pause(Pause::Collective),
            Barrier => return pause(Pause::Barrier),
            EndProgram => return pause(Pause::Finished),
            Trap => return Err(Fault::new(FindingKind::Trap, "it calls `llvm.trap`")),
            DebugTrap | Sleep | SetPriority | SchedulingBarrier | Unroll | SleepVar | WaitCounts | WaitLoadCount
            | WaitStoreCount | WaitDsCount | WaitKmCount | WaitExpCount | WaitSampleCount | WaitBvhCount => {
                return Ok(());
            }
            ArithmeticFence => {
                let operand = Words::from_slice(frame.get(frame.func.args(inst)[0]));
                frame.receive(inst, &operand);
                return Ok(());
            }
            StackReach => {
                let missing = frame.scalar(frame.func.args(inst)[0]).saturating_sub(self.stack.len() as u64);
                return self.allocate(missing, 1).map(drop);
            }
            LdsLoadPair | LdsStorePair => return access_pair(frame, inst, memory),
            WorkitemIdX | WorkitemIdY | WorkitemIdZ => self.id[intrinsic as usize - WorkitemIdX as usize].into(),
            WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ => self.group[intrinsic as usize - WorkgroupIdX as usize].into(),
            DispatchPtr => dispatch.packet,
            DispatchId => 0,
            QueuePtr => dispatch.queue,
            KernargSegmentPtr => dispatch.kernarg,
            ImplicitArgPtr => dispatch.hidden_arguments,
            WavefrontSize => dispatch.wave_size.into(),
            GroupStaticSize => dispatch.static_lds_bytes,
            _ => {
                let (args, to) = (frame.func.args(inst), frame.func.ty(inst));
                let from = args.first().map_or(Type::VOID, |&arg| frame.func.ty(arg));
                let operands = [0, 1, 2].map(|index| args.get(index).map_or(0, |&arg| frame.scalar(arg)));
                let result = intrinsic::evaluate(intrinsic, from, to, operands, lane).filter(|_| to.bits() <= 64);
                unpack(to, &result.ok_or_else(unmodelled)?.to_le_bytes(), frame.get_mut(inst));
                return Ok(());
            }
        };
        frame.receive(inst, &[result]);
        Ok(())
    }
}
