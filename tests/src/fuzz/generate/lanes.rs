//! What passes values between work-items: barriers, and operations across the lanes of a wave.

use super::*;
use crate::fuzz::program::SHARE;

pub const BARRIER: &str = "fence syncscope(\"workgroup\") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope(\"workgroup\") acquire";

const LANE: &str = "$.h = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  $.l = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 $.h)";

impl Generator {
    /// Each work-item posts a value and, after a barrier, reads that of another.
    pub(super) fn exchange(&mut self) {
        if !self.has_barriers || !self.context.is_convergent {
            return self.expression();
        }
        let (ty, spread) = (self.storable_type(), self.random_spread());
        let (value, any) = (self.operand(ty), self.within(spread, |it| it.variable(I32)));
        let (value, id) = (self.exact(value, ty), self.body.id.clone());
        let (pointer, boxes) = match self.random.one_in(3) {
            true => (Type::pointer(GLOBAL), "%mail"),
            false => (Type::pointer(LOCAL), "@mail"),
        };
        let first =
            if boxes == "%mail" { format!("sub i32 {}, {id}", self.body.global_id) } else { "add i32 0, 0".into() };
        let place = |index: &str| format!("getelementptr [{SHARE} x i8], {pointer} $.g, i32 {index}");
        let text = format!(
            "$.f = {first}\n  $.g = getelementptr [{SHARE} x i8], {pointer} {boxes}, i32 $.f\n  $.p = {}
  store {ty} {value}, {pointer} $.p, align 16\n  {BARRIER}\n  $.i = urem i32 {any}, #items\n  $.q = {}
  $ = load {ty}, {pointer} $.q, align 16\n  {BARRIER}",
            place(&id),
            place("$.i"),
        );
        let received = self.line(Role::Free, ty, text);
        let received = self.with_spread(received, spread);
        self.publish(&received);
    }

    pub(super) fn across_lanes(&mut self) {
        if !self.abilities.is_gcn || !self.context.has_fixed_lanes {
            return self.expression();
        }
        let any = self.random.pick(&[I32, I32, I32, I64, FLOAT, DOUBLE, Type::int(16), HALF.vector(2)]);
        let (value, word) = (self.operand(any), self.variable(I32));
        let (ty, spread, text) = match self.random.below(10) {
            0 | 1 => (I64, Spread::Scalar, format!("$ = call i64 @llvm.amdgcn.ballot(i1 {})", self.condition())),
            2 => (any, Spread::Scalar, format!("$ = call {any} @llvm.amdgcn.readfirstlane({any} {value})")),
            3 => {
                let text =
                    format!("{}\n  $ = call {any} @llvm.amdgcn.readlane({any} {value}, i32 $.i)", self.active_lane());
                (any, Spread::Scalar, text)
            }
            4 => {
                let (lane, new) = (self.active_lane(), self.within(Spread::Uniform, |it| it.operand(any)));
                let text =
                    format!("{lane}\n  $ = call {any} @llvm.amdgcn.writelane({any} {new}, i32 $.i, {any} {value})");
                (any, Spread::Divergent, text)
            }
            5 => {
                let op = self.random.pick(&["add", "min", "umin", "max", "umax", "and", "or", "xor"]);
                (I32, Spread::Scalar, format!("$ = call i32 @llvm.amdgcn.wave.reduce.{op}(i32 {word}, i32 0)"))
            }
            // From GFX10 on, a permute stays within its half of the wave.
            6 if self.abilities.permutes => {
                let text = format!(
                    "{LANE}\n  $.u = and i32 $.l, 32\n  $.w = and i32 {}, 31\n  $.i = or i32 $.u, $.w\n  $.b = shl i32 $.i, 2
  $ = call i32 @llvm.amdgcn.ds.bpermute(i32 $.b, i32 {word})",
                    self.operand(I32)
                );
                (I32, Spread::Divergent, text)
            }
            7 | 8 if self.abilities.permutes => {
                let shift = self.random.pick(&[0x100, 0x110, 0x120]) + 1 + self.random.below(15);
                let controls = [self.random.below(0x100), shift, shift, 0x140, 0x141];
                let [rows, banks] = [(); 2].map(|()| self.random.pick(&[15, 15, 15, 5, 10, 3]));
                let (control, old, bound) = (self.random.pick(&controls), self.operand(any), self.random.one_in(2));
                let operands =
                    format!("{any} {old}, {any} {value}, i32 {control}, i32 {rows}, i32 {banks}, i1 {bound}");
                (any, Spread::Divergent, format!("$ = call {any} @llvm.amdgcn.update.dpp({operands})"))
            }
            _ => {
                let pattern = self.random.below(0x8100);
                (I32, Spread::Divergent, format!("$ = call i32 @llvm.amdgcn.ds.swizzle(i32 {word}, i32 {pattern})"))
            }
        };
        let result = self.line(Role::Free, ty, text);
        let result = self.with_spread(result, spread);
        self.publish(&result);
    }

    /// Defines `$.i` as the number of a lane that is active, the same in all.
    fn active_lane(&mut self) -> String {
        if self.context.is_convergent && !self.context.may_return {
            return format!("$.i = urem i32 {}, #lanes", self.within(Spread::Uniform, |it| it.operand(I32)));
        }
        format!("{LANE}\n  $.i = call i32 @llvm.amdgcn.readfirstlane(i32 $.l)")
    }
}
