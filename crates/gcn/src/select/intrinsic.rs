//! The target's own operations.

use super::emit::Src;
use super::{Place, Selector};
use crate::memory_model::{self, Step};
use crate::mir::{Arg, File, Inst, Kind, Reg};
use smallvec::SmallVec;
use wavecc_ir::{AddressSpace, Intrinsic, Opcode, Type, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Operand};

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
        _ => return None,
    })
}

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
            return (ty == Type::I32 && self.target.supports(op)).then(|| {
                let srcs: SmallVec<[Src; 3]> = args.iter().map(|&arg| self.low(arg)).collect();
                let result = self.valu(op, &srcs);
                self.place_of(result)
            });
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
            ReadFirstLane | ReadLane | WriteLane | DsBpermute | DsPermute | DsSwizzle => {
                return self.cross_lane(value, intrinsic);
            }
            _ => return self.control_intrinsic(args, intrinsic).map(|()| Place::NONE),
        };
        Some(self.place_of(result))
    }

    fn control_intrinsic(&mut self, args: &[Value], intrinsic: Intrinsic) -> Option<()> {
        let (op, immediate) = match intrinsic {
            Intrinsic::Barrier | Intrinsic::WaveBarrier => {
                let is_one_wave = self.func.attributes.max_workgroup_size() <= self.target.wave_size();
                self.steps(&memory_model::barrier(self.target, is_one_wave || intrinsic == Intrinsic::WaveBarrier));
                self.steps(&[Step::Wait(0)]);
                return Some(());
            }
            Intrinsic::EndProgram => {
                self.effect(SEndpgm, &[]);
                return Some(());
            }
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
        self.effect(op, &[Arg::Final(Operand::Imm(immediate as u16 as i32))]);
        Some(())
    }

    fn ballot(&mut self, condition: Value, ty: Type) -> Place {
        let mask = self.mask(condition);
        let active = self.salu(self.by_wave(SAndB32, SAndB64), &[mask, self.exec().into()]);
        let place = self.place_of(active);
        match (place.dwords, ty.dwords()) {
            (1, 2) => self.join(&[active, 0.into()]),
            (_, dwords) => place.slice(0, dwords),
        }
    }

    /// These move one dword at a time, whatever the type.
    fn cross_lane(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Place> {
        let (args, ty) = (self.func.args(value), self.func.ty(value));
        if ty.element() == Type::I1 {
            return None;
        }
        let mut parts: SmallVec<[Src; 2]> = SmallVec::new();
        for index in 0..ty.dwords() {
            let data =
                self.part(args[usize::from(matches!(intrinsic, Intrinsic::DsBpermute | Intrinsic::DsPermute))], index);
            parts.push(match intrinsic {
                Intrinsic::ReadFirstLane | Intrinsic::ReadLane if data.is_scalar() => data,
                Intrinsic::ReadFirstLane => self.in_file(data, File::Scalar, 1).into(),
                Intrinsic::ReadLane => {
                    let uses = [self.vgpr(data), self.lane_select(args[1])];
                    self.with_result(VReadlaneB32, File::Scalar, &uses).into()
                }
                Intrinsic::WriteLane => self.write_lane(data, args[1], (args[2], index)).into(),
                Intrinsic::DsSwizzle => {
                    let (pattern, uses) = (self.func.as_const(args[1])?, [self.vgpr(data)]);
                    let result = self.with_result(DsSwizzleB32, File::Vector, &uses);
                    self.last().mods.offset = pattern as u16 as i32;
                    result.into()
                }
                _ => {
                    let op = if intrinsic == Intrinsic::DsPermute { DsPermuteB32 } else { DsBpermuteB32 };
                    let (lane, offset) = self.split_lane_offset(args[0]);
                    let uses = [self.vgpr(lane), self.vgpr(data)];
                    let result = self.target.supports(op).then(|| self.with_result(op, File::Vector, &uses))?;
                    self.last().mods.offset = offset;
                    result.into()
                }
            });
        }
        Some(self.join(&parts))
    }

    fn split_lane_offset(&mut self, address: Value) -> (Src, i32) {
        let sum = self.peel(address, Opcode::Add).map(|base| (base, self.func.as_const(self.func.args(address)[1])));
        match sum {
            Some((base, Some(offset @ ..256))) => (self.low(base), offset as i32),
            _ => (self.low(address), 0),
        }
    }

    fn lane_select(&mut self, lane: Value) -> Arg {
        let lane = self.low(lane);
        let wrapped = lane.as_const().map(|lane| Src::from(lane as u32 % self.target.wave_size()));
        let inline = wrapped.and_then(|lane| self.inline(lane, wavecc_isa::Type::B32));
        inline.map_or_else(|| self.sgpr(lane), Arg::Final)
    }

    fn write_lane(&mut self, data: Src, lane: Value, (old, index): (Value, u32)) -> Reg {
        let old = self.part(old, index);
        let mut uses = [self.sgpr(data), self.lane_select(lane), self.vgpr(old)];
        // M0 does not take the constant bus.
        if matches!(uses[1], Arg::Reg(_)) && self.target.constant_bus_limit(VWritelaneB32) < 2 {
            let m0 = Arg::Final(Operand::Special(wavecc_isa::Special::M0));
            self.push(Kind::Real(SMovB32), &[m0], &uses[1..2]);
            (uses[1], self.inputs.m0_set_in) = (m0, None);
        }
        let result = self.with_result(VWritelaneB32, File::Vector, &uses);
        self.last().flags |= Inst::TIED;
        result
    }
}
