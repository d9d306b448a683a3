//! Operations that move data between the lanes of a wave.

use super::emit::Src;
use super::{Place, Selector};
use crate::mir::{Arg, File, Inst, Kind};
use smallvec::SmallVec;
use wavecc_ir::{Intrinsic, Opcode, Type, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Form, Modifier, Operand};

/// The instruction of an intrinsic whose operands say which lane gets which.
fn permutation(intrinsic: Intrinsic) -> Option<Op> {
    Some(match intrinsic {
        Intrinsic::Permlane16 => VPermlane16B32,
        Intrinsic::Permlanex16 => VPermlanex16B32,
        Intrinsic::Permlane16Var => VPermlane16VarB32,
        Intrinsic::Permlanex16Var => VPermlanex16VarB32,
        Intrinsic::DsPermute => DsPermuteB32,
        Intrinsic::DsBpermute => DsBpermuteB32,
        Intrinsic::DsBpermuteFi => DsBpermuteFiB32,
        _ => return None,
    })
}

impl Selector<'_> {
    pub(super) fn ballot(&mut self, condition: Value, ty: Type) -> Place {
        let mask = self.mask(condition);
        let active = self.salu(self.by_wave(SAndB32, SAndB64), &[mask, self.target.exec().into()]);
        let place = self.place_of(active);
        match (place.dwords, ty.dwords()) {
            (1, 2) => self.join(&[active, 0.into()]),
            (_, dwords) => place.slice(0, dwords),
        }
    }

    /// The bits are a lane mask as they stand.
    pub(super) fn inverse_ballot(&mut self, bits: Value) -> Option<Place> {
        let (place, dwords) = (self.place(bits), self.target.mask_dwords().into());
        let mask = (place.dwords >= dwords).then(|| self.tuple(place.slice(0, dwords), File::Scalar))?;
        Some(self.values.of_reg(mask))
    }

    /// These move one dword at a time, whatever the type.
    pub(super) fn cross_lane(&mut self, value: Value, intrinsic: Intrinsic) -> Option<Place> {
        let (args, ty) = (self.func.args(value), self.func.ty(value));
        let permutation = permutation(intrinsic);
        // Before the data comes an old value or an address.
        let data_at = usize::from(intrinsic == Intrinsic::UpdateDpp || permutation.is_some());
        if ty.element() == Type::I1 || args[..=data_at].iter().any(|&arg| self.func.ty(arg) != ty) {
            return None;
        }
        let mut parts: SmallVec<[Src; 2]> = SmallVec::new();
        for index in 0..ty.dwords() {
            let data = self.part(args[data_at], index);
            parts.push(match intrinsic {
                Intrinsic::ReadFirstLane | Intrinsic::ReadLane if data.is_scalar() => data,
                Intrinsic::ReadFirstLane => self.in_file(data, File::Scalar, 1).into(),
                Intrinsic::ReadLane => {
                    let uses = [self.vgpr(data), self.lane_select(args[1])];
                    self.with_result(VReadlaneB32, File::Scalar, &uses).into()
                }
                Intrinsic::WriteLane => self.write_lane(data, args[1], (args[2], index)),
                Intrinsic::MovDpp | Intrinsic::MovDpp8 => self.move_dpp(Some(data), data, &args[1..])?,
                Intrinsic::UpdateDpp => {
                    // With every row and bank enabled and zero for a missing source, no lane keeps its old value.
                    let writes_all =
                        [(3, 15), (4, 15), (5, 1)].iter().all(|&(at, all)| self.func.as_const(args[at]) == Some(all));
                    let old =
                        (!writes_all && self.func.op(args[0]) != Opcode::Undef).then(|| self.part(args[0], index));
                    self.move_dpp(old, data, &args[2..])?
                }
                Intrinsic::Permlane16
                | Intrinsic::Permlanex16
                | Intrinsic::Permlane16Var
                | Intrinsic::Permlanex16Var => {
                    let old = self.part(args[0], index);
                    self.permute_rows(permutation?, old, data, &args[2..])?
                }
                Intrinsic::Permlane64 => {
                    let uses = [self.vgpr(data)];
                    self.target
                        .supports(VPermlane64B32)
                        .then(|| self.with_result(VPermlane64B32, File::Vector, &uses))?
                        .into()
                }
                Intrinsic::DsSwizzle => {
                    let (pattern, uses) = (self.func.as_const(args[1])?, [self.vgpr(data)]);
                    let result = self.with_result(DsSwizzleB32, File::Vector, &uses);
                    self.last().mods.offset = pattern as u16 as i32;
                    result.into()
                }
                _ => {
                    let op = permutation?;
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

    fn write_lane(&mut self, data: Src, lane: Value, (old, index): (Value, u32)) -> Src {
        let old = self.part(old, index);
        // `v_writelane` ignores EXEC, and a lane that waits elsewhere may keep another value in the same register.
        if !self.func.is_kernel() || !self.flow.node(self.position).waiting.is_empty() {
            let lane = self.low(lane);
            let mask = self.salu(self.by_wave(SLshlB32, SLshlB64), &[1.into(), lane]);
            let data = self.in_file(data, File::Scalar, 1);
            return self.valu(VCndmaskB32, &[old, data.into(), mask]);
        }
        let mut uses = [self.sgpr(data), self.lane_select(lane), self.vgpr(old)];
        // M0 does not take the constant bus.
        if matches!(uses[1], Arg::Reg(_)) && self.target.constant_bus_limit(VWritelaneB32) < 2 {
            let m0 = Arg::Final(Operand::Special(wavecc_isa::Special::M0));
            self.push(Kind::Real(SMovB32), &[m0], &uses[1..2]);
            (uses[1], self.inputs.m0_set_in) = (m0, None);
        }
        let result = self.with_result(VWritelaneB32, File::Vector, &uses);
        self.last().flags |= Inst::TIED;
        result.into()
    }

    /// A move between lanes by a DPP pattern. Lanes that it leaves out keep `old`.
    fn move_dpp(&mut self, old: Option<Src>, data: Src, controls: &[Value]) -> Option<Src> {
        let controls: SmallVec<[u32; 4]> =
            controls.iter().map(|&arg| Some(self.func.as_const(arg)? as u32)).collect::<Option<_>>()?;
        let (form, fields): (Form, &[Modifier]) = match controls.len() {
            1 => (Form::Dpp8, &[Modifier::Dpp8]),
            _ => (Form::Dpp, &[Modifier::DppCtrl, Modifier::RowMask, Modifier::BankMask, Modifier::BoundCtrl]),
        };
        // Generations differ in the patterns that they have.
        let any = [Operand::Vgpr { index: 0, dwords: 1 }];
        let mut trial = wavecc_isa::Inst { form, ..wavecc_isa::Inst::new(VMovB32, &any, &any) };
        fields.iter().zip(controls).for_each(|(&field, control)| trial.mods.set(field, control));
        wavecc_isa::check(self.target, &trial).ok()?;
        let uses: SmallVec<[Arg; 2]> = [Some(data), old].into_iter().flatten().map(|src| self.vgpr(src)).collect();
        let result = self.with_result(VMovB32, File::Vector, &uses);
        let inst = self.last();
        (inst.form, inst.mods) = (form, trial.mods);
        inst.flags |= if old.is_some() { Inst::TIED } else { 0 };
        Some(result.into())
    }

    /// Gathers within or across rows of 16 lanes. `rest` is two selectors for the wave or one for each lane, then
    /// fetch-inactive and bound control.
    fn permute_rows(&mut self, op: Op, old: Src, data: Src, rest: &[Value]) -> Option<Src> {
        let (selectors, &[fetch, bound]) = rest.split_last_chunk().filter(|_| self.target.supports(op))?;
        let flags = self.func.as_const(fetch)? | self.func.as_const(bound)? << 1;
        let uses: &[Arg] = match self.dwords(selectors)?[..] {
            [low, high] => &[self.vgpr(data), self.sgpr(low), self.sgpr(high), self.vgpr(old)],
            [own] => &[self.vgpr(data), self.vgpr(own), self.vgpr(old)],
            _ => return None,
        };
        let result = self.with_result(op, File::Vector, uses);
        let inst = self.last();
        (inst.flags, inst.mods.op_sel) = (Inst::TIED, flags as u8);
        Some(result.into())
    }

    /// The instruction rewrites both its operands, which therefore travel as one pair.
    pub(super) fn swap_rows(&mut self, value: Value, op: Op) -> Option<Place> {
        let args = self.func.args(value);
        let flags = [self.func.as_const(args[2])?, self.func.as_const(args[3])?];
        self.dwords(&args[..2]).filter(|_| self.target.supports(op))?;
        let (before, after) = (self.joined_in_vgprs(&args[..2]), self.new_reg(File::Vector, 2));
        let inst = self.push(Kind::Real(op), &[Arg::Reg(after)], &[Arg::Reg(before)]);
        inst.flags |= Inst::TIED;
        inst.mods.set(Modifier::Fi, flags[0] as u32);
        inst.mods.set(Modifier::BoundCtrl, flags[1] as u32);
        Some(self.values.of_reg(after))
    }
}
