//! 16-bit values as the halves of a dword: where one comes from, and the cheapest way to put two together.

use super::Selector;
use super::emit::{Source, Src};
use crate::mir::{Arg, Inst, Kind, Reg};
use wavecc_ir::{Opcode, Type, Value};
use wavecc_isa::{Feature, Op};

impl Selector<'_> {
    /// The dword that a 16-bit value comes from, and whether it is the high half of that.
    pub(super) fn half_of(&mut self, value: Value) -> (Src, bool) {
        let inst = self.func.values[value];
        match inst.op {
            Opcode::Bitcast if !self.func.ty(inst.arg(0)).is_vector() => return self.half_of(inst.arg(0)),
            Opcode::ExtractLane => {
                let lanes = u64::from(self.func.ty(inst.arg(0)).lanes());
                if let Some(lane) = self.func.as_const(inst.arg(1)).filter(|&lane| lane < lanes) {
                    let dword = self.part(inst.arg(0), lane as u32 / 2);
                    if dword.as_const().is_none() {
                        return (dword, lane % 2 == 1);
                    }
                }
            }
            Opcode::Trunc => {
                if let Some((whole, 16)) = self.constant_shift(inst.arg(0), Opcode::LShr) {
                    return (self.low(whole), true);
                }
            }
            _ => {}
        }
        (self.low(value), false)
    }

    pub(super) fn pack(&mut self, low: Value, high: Option<Value>) -> Src {
        let x = self.low(low);
        let Some(high) = high.filter(|&high| self.func.op(high) != Opcode::Undef) else { return x };
        let y = self.low(high);
        let [(first, first_is_high), (second, second_is_high)] = [low, high].map(|half| self.half_of(half));
        if second_is_high && (first == second && !first_is_high || self.func.op(low) == Opcode::Undef) {
            return second;
        }
        if let Some(pair) = self.narrow_pair([low, high]).or_else(|| self.load_pair([low, high])) {
            return pair;
        }
        match (x.as_const(), y.as_const()) {
            (Some(x), Some(y)) => (x as u32 & 0xffff | (y as u32) << 16).into(),
            _ if x.is_scalar() && y.is_scalar() && self.target.supports(Op::SPackLlB32B16) => {
                self.salu(Op::SPackLlB32B16, &[x, y])
            }
            (None, None) if self.target.supports(Op::VPermB32) => {
                // Each byte of the selector numbers a byte of the two sources, the second source's first.
                let selector =
                    0x0504_0100 + 0x0202 * u32::from(first_is_high) + 0x0202_0000 * u32::from(second_is_high);
                self.valu(Op::VPermB32, &[second, first, selector.into()])
            }
            _ => {
                let x = self.extract(x, 0, 16, false);
                let y =
                    y.as_const().map_or_else(|| self.shift(Opcode::Shl, y, 16.into()), |y| ((y as u32) << 16).into());
                self.or(x, y)
            }
        }
    }

    /// Two f32 that are rounded only to be packed.
    fn narrow_pair(&mut self, halves: [Value; 2]) -> Option<Src> {
        let wide = |half: Value| {
            let inst = self.foldable(half, Opcode::FpTrunc).filter(|inst| inst.ty == Type::F16)?;
            self.target.supports(Op::VCvtPkF16F32).then(|| inst.arg(0))
        };
        let srcs = [wide(halves[0])?, wide(halves[1])?].map(|wide| self.float_src(wide));
        Some(self.valu(Op::VCvtPkF16F32, &srcs))
    }

    /// Remembers the last instruction, a 16-bit global load, if another may come to share its register.
    pub(super) fn note_half_load(&mut self, result: Reg) {
        // Error correction rewrites whole registers, and loads that land out of order would need a wait between them.
        if self.target.has(Feature::VmemWritesInOrder) && !self.target.sramecc().may_be_on() {
            self.values.half_loads.insert(result, self.program.insts.len() - 1);
        }
    }

    /// Has two loads that are only packed write the halves of one register.
    fn load_pair(&mut self, halves: [Value; 2]) -> Option<Src> {
        let mut load_of = |half: Value| {
            let load = self.foldable(half, Opcode::Bitcast).map_or(half, |inst| inst.arg(0));
            self.foldable(load, self.func.op(load)).filter(|inst| matches!(inst.op, Opcode::Load(_)))?;
            let Source::Reg(result) = self.low(load).value else { return None };
            Some((*self.values.half_loads.get(&result)?, result, load))
        };
        let (low, high) = (load_of(halves[0])?, load_of(halves[1])?);
        let ((_, earlier, _), (at, both, _)) = if low.0 < high.0 { (low, high) } else { (high, low) };
        let program = &mut *self.program;
        program.insts[high.0].kind = Kind::Real(Op::GlobalLoadD16HiB16);
        let inst = &mut program.insts[at];
        if at == low.0 {
            inst.kind = Kind::Real(Op::GlobalLoadD16B16);
        }
        let old_args = inst.defs().start..inst.uses().end;
        (inst.first_arg, inst.use_count) = (program.args.len() as u32, inst.use_count + 1);
        inst.flags |= Inst::TIED;
        program.args.extend_from_within(old_args);
        program.args.push(Arg::Reg(earlier));
        // For any rule that looks through the pair.
        let lowered = self.shift(Opcode::LShr, both.into(), 16.into());
        let place = self.place_of(lowered);
        [halves[1], high.2].into_iter().for_each(|value| self.values.define(value, place));
        Some(both.into())
    }
}
