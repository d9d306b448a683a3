//! The target's own operations.

use super::emit::Src;
use super::{Place, Selector};
use crate::memory_model::{self, Step};
use crate::mir::{Arg, File, Inst, Kind};
use crate::stream::Wait;
use wavecc_ir::{AddressSpace, Intrinsic, Opcode, Type, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Modifier, Operand};

/// The f16, f32 and f64 instructions of an intrinsic that is one instruction on floats.
fn float_instructions(intrinsic: Intrinsic) -> Option<[Option<Op>; 3]> {
    Some(match intrinsic {
        Intrinsic::Rcp => [VRcpF16, VRcpF32, VRcpF64].map(Some),
        Intrinsic::Rsq => [VRsqF16, VRsqF32, VRsqF64].map(Some),
        Intrinsic::Sqrt => [VSqrtF16, VSqrtF32, VSqrtF64].map(Some),
        Intrinsic::Fract => [VFractF16, VFractF32, VFractF64].map(Some),
        Intrinsic::FrexpMant => [VFrexpMantF16, VFrexpMantF32, VFrexpMantF64].map(Some),
        Intrinsic::FrexpExp => [VFrexpExpI16F16, VFrexpExpI32F32, VFrexpExpI32F64].map(Some),
        Intrinsic::DivFixup => [VDivFixupF16, VDivFixupF32, VDivFixupF64].map(Some),
        Intrinsic::Exp2 => [Some(VExpF16), Some(VExpF32), None],
        Intrinsic::Log2 => [Some(VLogF16), Some(VLogF32), None],
        Intrinsic::Sin => [Some(VSinF16), Some(VSinF32), None],
        Intrinsic::Cos => [Some(VCosF16), Some(VCosF32), None],
        Intrinsic::FMed3 => [Some(VMed3F16), Some(VMed3F32), None],
        Intrinsic::CvtPkRtz => [None, Some(VCvtPkRtzF16F32), None],
        Intrinsic::CvtPknormI16 => [None, Some(VCvtPkNormI16F32), None],
        Intrinsic::CvtPknormU16 => [None, Some(VCvtPkNormU16F32), None],
        Intrinsic::Cubeid => [None, Some(VCubeidF32), None],
        Intrinsic::Cubema => [None, Some(VCubemaF32), None],
        Intrinsic::Cubesc => [None, Some(VCubescF32), None],
        Intrinsic::Cubetc => [None, Some(VCubetcF32), None],
        Intrinsic::FmulLegacy => [None, Some(VMulDx9ZeroF32), None],
        Intrinsic::FmaLegacy => [None, Some(VFmaDx9ZeroF32), None],
        Intrinsic::FmadFtz => [Some(VMadF16), Some(VMadF32), None],
        Intrinsic::TrigPreop => [None, None, Some(VTrigPreopF64)],
        _ => return None,
    })
}

/// The instruction of an intrinsic that takes and gives dwords.
fn integer_instruction(intrinsic: Intrinsic) -> Option<Op> {
    Some(match intrinsic {
        Intrinsic::MulU24 => VMulU32U24,
        Intrinsic::MulI24 => VMulI32I24,
        Intrinsic::MulHighU24 => VMulHiU32U24,
        Intrinsic::MulHighI24 => VMulHiI32I24,
        Intrinsic::UBfe => VBfeU32,
        Intrinsic::SBfe => VBfeI32,
        Intrinsic::SignBits => VClsI32,
        Intrinsic::Perm => VPermB32,
        Intrinsic::AlignByte => VAlignbyteB32,
        Intrinsic::MbcntLo => VMbcntLoU32B32,
        Intrinsic::MbcntHi => VMbcntHiU32B32,
        Intrinsic::Lerp => VLerpU8,
        Intrinsic::SadU8 => VSadU8,
        Intrinsic::SadHiU8 => VSadHiU8,
        Intrinsic::SadU16 => VSadU16,
        Intrinsic::MsadU8 => VMsadU8,
        Intrinsic::Prng => VPrngB32,
        Intrinsic::CvtOffF32I4 => VCvtOffF32I4,
        Intrinsic::CvtPkU8F32 => VCvtPkU8F32,
        Intrinsic::CvtPkI16 => VCvtPkI16I32,
        Intrinsic::CvtPkU16 => VCvtPkU16U32,
        _ => return None,
    })
}

/// The global wave sync instruction of an intrinsic.
fn wave_sync_instruction(intrinsic: Intrinsic) -> Option<Op> {
    Some(match intrinsic {
        Intrinsic::GwsInit => DsGwsInit,
        Intrinsic::GwsBarrier => DsGwsBarrier,
        Intrinsic::GwsSemaBr => DsGwsSemaBr,
        Intrinsic::GwsSemaP => DsGwsSemaP,
        Intrinsic::GwsSemaV => DsGwsSemaV,
        Intrinsic::GwsSemaReleaseAll => DsGwsSemaReleaseAll,
        _ => return None,
    })
}

/// The message that `s_sendmsg_rtn` answers with the time.
const GET_REALTIME: i32 = 131;

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Place> {
        use Intrinsic::*;
        let (args, ty) = (self.func.args(value), self.func.ty(value));
        if let Some(ops) = float_instructions(intrinsic) {
            let index = [Type::F16, Type::F32, Type::F64].iter().position(|&ty| ty == self.func.ty(args[0]))?;
            let op = ops[index].filter(|&op| self.target.supports(op) && (op != VFrexpExpI16F16 || ty == Type::I16))?;
            return Some(self.with_operands_of(value, op));
        }
        if let Some(op) = integer_instruction(intrinsic) {
            let srcs = self.dwords(args).filter(|_| self.target.supports(op))?;
            let low = self.valu(op, &srcs);
            return match (op, ty.bits()) {
                (_, 32) => Some(self.place_of(low)),
                (VMulU32U24 | VMulI32I24, 64) => {
                    let high = self.valu(if op == VMulU32U24 { VMulHiU32U24 } else { VMulHiI32I24 }, &srcs);
                    Some(self.join(&[low, high]))
                }
                _ => None,
            };
        }
        let result: Src = match intrinsic {
            WorkitemIdX | WorkitemIdY | WorkitemIdZ => {
                self.inputs.workitem_ids[intrinsic as usize - WorkitemIdX as usize]?
            }
            WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ => {
                self.inputs.workgroup_ids[intrinsic as usize - WorkgroupIdX as usize]?
            }
            DispatchPtr => self.inputs.dispatch_ptr?.into(),
            DispatchId => self.inputs.dispatch_id?.into(),
            QueuePtr => self.inputs.queue_ptr?.into(),
            // Only a kernel has one.
            KernargSegmentPtr if !self.func.is_kernel() => return Some(self.join(&[0.into(); 2])),
            KernargSegmentPtr => self.inputs.kernarg_ptr?.into(),
            ImplicitArgPtr => return self.inputs.implicit_args.map(|(base, offset)| self.offset_pointer(base, offset)),
            WavefrontSize => self.target.wave_size().into(),
            GroupStaticSize => self.frame.lds_bytes.into(),
            IsShared | IsPrivate => {
                let aperture =
                    self.aperture(if intrinsic == IsShared { AddressSpace::LOCAL } else { AddressSpace::PRIVATE })?;
                let high = self.part(args[0], 1);
                self.valu(VCmpEqU32, &[aperture, high])
            }
            Class => {
                let classes = self.low(args[1]);
                self.class_test(args[0], classes)?
            }
            LdsLoadPair | LdsStorePair => return self.lds_pair(value),
            Ballot => return Some(self.ballot(args[0], ty)),
            InverseBallot => return self.inverse_ballot(args[0]),
            ArithmeticFence => return Some(self.place(args[0])),
            StackReach => return Some(self.reach_stack(args[0])),
            QsadPkU16U8 | MqsadPkU16U8 => {
                let op = Some(if intrinsic == QsadPkU16U8 { VQsadPkU16U8 } else { VMqsadPkU16U8 })
                    .filter(|&op| self.target.supports(op))?;
                let uses = [0, 1, 2].map(|index| Arg::Reg(self.in_vgprs(args[index])));
                let result = self.new_reg(File::Vector, 2);
                self.push(Kind::Real(op), &[Arg::Reg(result)], &uses).flags |= Inst::EARLY_CLOBBER;
                result.into()
            }
            Bitop3 => {
                let op = Some(if ty == Type::I16 { VBitop3B16 } else { VBitop3B32 })
                    .filter(|&op| self.target.supports(op))?;
                let (srcs, table) = ([0, 1, 2].map(|index| self.low(args[index])), self.func.as_const(args[3])?);
                let result = self.valu(op, &srcs);
                self.last().mods.set(Modifier::Bitop3, table as u32);
                result
            }
            MakeBufferResource => return self.make_buffer_resource(value),
            Fdot2 | Fdot2F32Bf16 | Sdot2 | Udot2 | Sdot4 | Udot4 | Sdot8 | Udot8 | Sudot4 | Sudot8 => {
                self.dot_product(value, intrinsic)?
            }
            Fdot2F16F16 => self.narrow_dot_product(value, VDot2F16F16)?,
            Fdot2Bf16Bf16 => self.narrow_dot_product(value, VDot2Bf16Bf16)?,
            Dot4F32Fp8Fp8 | Dot4F32Fp8Bf8 | Dot4F32Bf8Fp8 | Dot4F32Bf8Bf8 => {
                self.float8_dot_product(value, intrinsic)?
            }
            CvtSrFp8F32 => self.round_to_byte(value, VCvtSrFp8F32)?,
            CvtSrBf8F32 => self.round_to_byte(value, VCvtSrBf8F32)?,
            GlobalLoadLds | LoadToLds | GlobalLoadAsyncLds => return self.load_to_lds(value, intrinsic),
            CvtF32Fp8 => self.widen_float8(value, VCvtF32Fp8)?,
            CvtF32Bf8 => self.widen_float8(value, VCvtF32Bf8)?,
            CvtPkF32Fp8 => self.widen_float8(value, VCvtPkF32Fp8)?,
            CvtPkF32Bf8 => self.widen_float8(value, VCvtPkF32Bf8)?,
            CvtPkFp8F32 => self.narrow_to_float8(value, VCvtPkFp8F32)?,
            CvtPkBf8F32 => self.narrow_to_float8(value, VCvtPkBf8F32)?,
            DsReadTr16B64 => return self.load_transposed(value, DsReadB64TrB16),
            DsReadTr8B64 => return self.load_transposed(value, DsReadB64TrB8),
            DsReadTr4B64 => return self.load_transposed(value, DsReadB64TrB4),
            DsReadTr6B96 => return self.load_transposed(value, DsReadB96TrB6),
            Intrinsic::GlobalLoadTrB64 => return self.load_transposed(value, Op::GlobalLoadTrB64),
            Intrinsic::GlobalLoadTrB128 => return self.load_transposed(value, Op::GlobalLoadTrB128),
            DivScale | DivFmas => return self.division_step(value),
            WaveId if self.target.has(Feature::ArchitectedSgprs) => {
                let packed = self.read_final(Operand::Ttmp { index: 8, dwords: 1 });
                self.extract(packed, 25, 5, false)
            }
            GetReg => {
                let register = Operand::Imm(self.func.as_const(args[0])? as u16 as i32);
                self.read_state(SGetregB32, ty, &[Arg::Final(register)])?
            }
            GetPc => {
                let counter = self.read_state(SGetpcB64, ty, &[])?;
                let place = self.place_of(counter);
                if !self.target.has(Feature::GetpcZeroExtends) {
                    return Some(place);
                }
                let [low, high] = [0, 1].map(|index| self.tuple(place.slice(index, 1), File::Scalar).into());
                let high = self.salu(SSextI32I16, &[high]);
                return Some(self.join(&[low, high]));
            }
            MemTime => self.read_state(SMemtime, ty, &[])?,
            SteadyCounter if self.target.supports(SSendmsgRtnB64) => {
                self.read_state(SSendmsgRtnB64, ty, &[Arg::Final(Operand::Imm(GET_REALTIME))])?
            }
            SendMessageReturning => {
                let message = Arg::Final(Operand::Imm(self.func.as_const(args[0])? as u8 as i32));
                self.read_state(if ty == Type::I32 { SSendmsgRtnB32 } else { SSendmsgRtnB64 }, ty, &[message])?
            }
            CycleCounter if self.target.supports(SMemtime) => self.read_state(SMemtime, ty, &[])?,
            CycleCounter => return self.read_cycle_registers(),
            MemRealTime | SteadyCounter => self.read_state(SMemrealtime, ty, &[])?,
            DsAppend => self.count_lanes(Op::DsAppend, args[0])?,
            DsConsume => self.count_lanes(Op::DsConsume, args[0])?,
            Permlane16Swap => return self.swap_rows(value, VPermlane16SwapB32),
            Permlane32Swap => return self.swap_rows(value, VPermlane32SwapB32),
            ReadFirstLane | ReadLane | WriteLane | DsBpermute | DsPermute | DsSwizzle | UpdateDpp | MovDpp
            | MovDpp8 | Permlane16 | Permlanex16 | Permlane16Var | Permlanex16Var | Permlane64 | DsBpermuteFi => {
                return self.cross_lane(value, intrinsic);
            }
            _ if intrinsic.name().starts_with("amdgcn.cvt.scalef32.") => self.convert_scaled(value, intrinsic)?,
            _ => return self.control_intrinsic(args, intrinsic).map(|()| Place::NONE),
        };
        Some(self.place_of(result))
    }

    fn read_cycle_registers(&mut self) -> Option<Place> {
        const LOW: i32 = 29;
        const HIGH: i32 = 30;
        let is_wide = self.target.has(Feature::WideCycleCounter);
        let mut read = |register: i32, bits: i32| {
            self.read_state(SGetregB32, Type::I32, &[Arg::Final(Operand::Imm((bits - 1) << 11 | register))])
        };
        if !is_wide {
            let cycles = read(LOW, 20)?;
            return Some(self.join(&[cycles, 0.into()]));
        }
        // If the low half wraps between the reads, the moment at which it did so is the answer.
        let [before, low, high] = [read(HIGH, 32)?, read(LOW, 32)?, read(HIGH, 32)?];
        let has_wrapped = self.salu(SSubU32, &[before, high]);
        let low = self.salu(SAndNot1B32, &[low, has_wrapped]);
        Some(self.join(&[low, high]))
    }

    /// Reads something of the wave or the processor that changes by itself.
    fn read_state(&mut self, op: Op, ty: Type, uses: &[Arg]) -> Option<Src> {
        (self.target.supports(op) && ty.dwords() == u32::from(op.info().dst[0].dwords)).then(|| {
            let result = self.new_reg(File::Scalar, ty.dwords());
            self.push(Kind::Real(op), &[Arg::Reg(result)], uses).flags |= Inst::SIDE_EFFECTS;
            result.into()
        })
    }

    /// Adds the number of active lanes to a counter in LDS or GDS, or subtracts it, and gives the old count.
    fn count_lanes(&mut self, op: Op, pointer: Value) -> Option<Src> {
        let is_global = self.func.ty(pointer) != Type::LOCAL_PTR;
        let address = (!is_global || self.target.has(Feature::Gds)).then(|| self.low(pointer))?;
        self.set_m0(address);
        let result = self.with_result(op, File::Vector, &[]);
        self.last().flags |= Inst::SIDE_EFFECTS;
        if is_global {
            self.last().mods.set(Modifier::Gds, 1);
            // Its answer does not keep order with those of LDS.
            self.effect_if_supported(SWaitcnt, &[Arg::Final(Operand::Imm(0))])?;
        }
        Some(result.into())
    }

    /// The operands are any count, and the number of the resource.
    fn wave_sync(&mut self, op: Op, args: &[Value]) -> Option<()> {
        let (&resource, count) = args.split_last().filter(|_| self.target.has(Feature::GwsReplay))?;
        let mut uses = Vec::new();
        for &count in count {
            // Where tuples are aligned, this operand must be too.
            let pair = [self.low(count), 0.into()];
            let pair = self.join(&pair);
            uses.push(Arg::Reg(self.tuple(pair, File::Vector).slice(0, 1)));
        }
        let resource = self.low(resource);
        let resource = self.shift(Opcode::Shl, resource, 16.into());
        self.set_m0(resource);
        self.effect_if_supported(op, &uses)?;
        self.last().mods.set(Modifier::Gds, 1);
        // The hardware needs this very instruction next.
        self.effect_if_supported(SWaitcnt, &[Arg::Final(Operand::Imm(0))])
    }

    fn control_intrinsic(&mut self, args: &[Value], intrinsic: Intrinsic) -> Option<()> {
        if let Some(op) = wave_sync_instruction(intrinsic) {
            return self.wave_sync(op, args);
        }
        let (op, immediate) = match intrinsic {
            Intrinsic::Barrier | Intrinsic::WaveBarrier => {
                let is_one_wave = self.func.attributes.max_workgroup_size() <= self.target.wave_size();
                self.steps(&memory_model::barrier(self.target, is_one_wave || intrinsic == Intrinsic::WaveBarrier));
                self.steps(&[Step::Wait(0)]);
                return Some(());
            }
            // Any other mask lets some kinds of instruction pass, so ours let all.
            Intrinsic::SchedulingBarrier => {
                self.steps((self.func.as_const(args[0])? == 0).then_some(Step::Wait(0)).as_slice());
                return Some(());
            }
            Intrinsic::EndProgram => return self.effect_if_supported(SEndpgm, &[]),
            Intrinsic::DcacheInv => return self.effect_if_supported(SDcacheInv, &[]),
            Intrinsic::DcacheInvVol => return self.effect_if_supported(SDcacheInvVol, &[]),
            Intrinsic::DcacheWb => return self.effect_if_supported(SDcacheWb, &[]),
            Intrinsic::BarrierSignal => {
                let barrier = Operand::inline_int(self.func.as_signed_const(args[0])?)?;
                return self.effect_if_supported(SBarrierSignal, &[Arg::Final(barrier)]);
            }
            Intrinsic::SetReg => {
                let value = self.dwords(&args[1..])?[0];
                let uses = [Arg::Final(Operand::Imm(self.func.as_const(args[0])? as u16 as i32)), self.sgpr(value)];
                return self.effect_if_supported(SSetregB32, &uses);
            }
            // Waiting for every load in flight covers whichever marks the program means.
            Intrinsic::AsyncMark | Intrinsic::WaitAsyncMark => {
                self.steps(&[Step::Wait(if intrinsic == Intrinsic::AsyncMark { 0 } else { Wait::VECTOR_LOADS })]);
                return Some(());
            }
            Intrinsic::SleepVar => {
                let time = self.low(args[0]);
                let uses = [self.sgpr(time)];
                return self.effect_if_supported(SSleepVar, &uses);
            }
            Intrinsic::TraceData => {
                let payload = self.low(args[0]);
                self.set_m0(payload);
                return self.effect_if_supported(STtracedata, &[]);
            }
            Intrinsic::SendMessage => {
                let payload = self.dwords(&args[1..])?[0];
                self.set_m0(payload);
                (SSendmsg, self.func.as_const(args[0])?)
            }
            Intrinsic::BarrierWait => (SBarrierWait, self.func.as_const(args[0])?),
            Intrinsic::WaitCounts => (SWaitcnt, self.func.as_const(args[0])?),
            Intrinsic::WaitLoadCount => (SWaitLoadcnt, self.func.as_const(args[0])?),
            Intrinsic::WaitStoreCount => (SWaitStorecnt, self.func.as_const(args[0])?),
            Intrinsic::WaitDsCount => (SWaitDscnt, self.func.as_const(args[0])?),
            Intrinsic::WaitKmCount => (SWaitKmcnt, self.func.as_const(args[0])?),
            Intrinsic::WaitExpCount => (SWaitExpcnt, self.func.as_const(args[0])?),
            Intrinsic::WaitSampleCount => (SWaitSamplecnt, self.func.as_const(args[0])?),
            Intrinsic::WaitBvhCount => (SWaitBvhcnt, self.func.as_const(args[0])?),
            Intrinsic::TraceDataImm => (STtracedataImm, self.func.as_const(args[0])?),
            Intrinsic::Nop => (SNop, self.func.as_const(args[0])?),
            Intrinsic::SetHalt => (SSethalt, self.func.as_const(args[0])?),
            Intrinsic::IncPerfLevel => (SIncperflevel, self.func.as_const(args[0])?),
            Intrinsic::DecPerfLevel => (SDecperflevel, self.func.as_const(args[0])?),
            Intrinsic::Trap => {
                // Where the trap handler cannot find the queue by itself, it expects it in s[0:1].
                if let Some(queue) = self.inputs.queue_ptr.filter(|_| !self.target.has(Feature::ApertureRegs)) {
                    self.salu_into(SMovB64, &[Arg::Final(Operand::Sgpr { index: 0, dwords: 2 })], &[queue.into()]);
                }
                (STrap, 2)
            }
            Intrinsic::DebugTrap => (STrap, 3),
            Intrinsic::Sleep => (SSleep, self.func.as_const(args[0])?),
            Intrinsic::SetPriority => (SSetprio, self.func.as_const(args[0])?),
            _ => return None,
        };
        self.effect_if_supported(op, &[Arg::Final(Operand::Imm(immediate as u16 as i32))])
    }

    fn effect_if_supported(&mut self, op: Op, uses: &[Arg]) -> Option<()> {
        self.target.supports(op).then(|| {
            self.effect(op, uses);
        })
    }
}
