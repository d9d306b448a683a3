//! The `llvm.r600` intrinsics, and those of `llvm.amdgcn` that this family can do.

use std::f32::consts::TAU;

use smallvec::SmallVec;
use wavecc_ir::{Access, Intrinsic, Intrinsic as I, Opcode, Type, Value};
use wavecc_isa::r600::{Family, Field, Instruction, Op, Op::*, Swizzle, abi};

use super::float::format_of;
use super::pointer::{Origin, Place};
use super::{Result, Selector, low_dwords, one};
use crate::builder::build;
use crate::mir::{Kind, Operand, memory};
use crate::soft_float::F64;
use crate::wide::Wide;

const IDS: [Intrinsic; 6] =
    [I::WorkitemIdX, I::WorkitemIdY, I::WorkitemIdZ, I::WorkgroupIdX, I::WorkgroupIdY, I::WorkgroupIdZ];

/// In the order of constant buffer 0.
const SIZES: [Intrinsic; 9] = [
    I::R600GroupCountX,
    I::R600GroupCountY,
    I::R600GroupCountZ,
    I::R600GlobalSizeX,
    I::R600GlobalSizeY,
    I::R600GlobalSizeZ,
    I::R600GroupSizeX,
    I::R600GroupSizeY,
    I::R600GroupSizeZ,
];

const TEXTURE_OPS: [(Intrinsic, Op); 10] = [
    (I::R600Tex, TexSample),
    (I::R600Texc, TexSampleC),
    (I::R600Txl, TexSampleL),
    (I::R600Txlc, TexSampleCL),
    (I::R600Txb, TexSampleLb),
    (I::R600Txbc, TexSampleCLb),
    (I::R600Txf, TexLd),
    (I::R600Txq, TexGetTextureResinfo),
    (I::R600Ddx, TexGetGradientsH),
    (I::R600Ddy, TexGetGradientsV),
];

const STREAM_OPS: [Op; 4] = [MemStream0Buf0, MemStream0Buf1, MemStream0Buf2, MemStream0Buf3];

fn by_channel(dwords: &[Operand]) -> SmallVec<[(u8, Operand); 4]> {
    (0..).zip(dwords.iter().copied()).collect()
}

fn four_from(first: u32) -> Wide {
    (first..first + 4).map(Operand::reg).collect()
}

impl Selector<'_> {
    pub(super) fn intrinsic(&mut self, value: Value, intrinsic: Intrinsic) -> Result<()> {
        let place = match intrinsic {
            I::KernargSegmentPtr => Place::in_arguments(abi::ARGUMENTS),
            I::R600ImplicitArgPtr => Place::in_arguments(self.implicit_arguments),
            I::DispatchPtr => Place::fixed(Origin::Packet, 0),
            _ if self.func.ty(value) == Type::VOID => return self.statement(value, intrinsic),
            _ => return self.computation(value, intrinsic).map(|dwords| self.define(value, &dwords)),
        };
        if place.origin == Origin::Packet && !self.is_only_loaded(value) {
            return Err(self.refuse("a pointer to the dispatch packet that is not just read at fixed offsets"));
        }
        self.define_pointer(value, place);
        Ok(())
    }

    /// Whether a pointer goes nowhere but to loads, at most one offset away.
    fn is_only_loaded(&self, pointer: Value) -> bool {
        let is_derived =
            |value| value == pointer || self.func.op(value) == Opcode::PtrAdd && self.func.args(value)[0] == pointer;
        self.flow.nodes.iter().map(|node| &self.func.blocks[node.block]).all(|block| {
            let mut is_passed = false;
            block.terminator.for_each_use(|arg| is_passed |= is_derived(arg));
            let is_harmless = |&inst: &Value| {
                is_derived(inst)
                    || matches!(self.func.op(inst), Opcode::Load(_))
                    || !self.func.args(inst).iter().any(|&arg| is_derived(arg))
            };
            !is_passed && block.insts.iter().all(is_harmless)
        })
    }

    fn unknown(&self, intrinsic: Intrinsic) -> wavecc_ir::Diagnostic {
        self.refuse(&format!("`llvm.{}`", intrinsic.name())).help("the processors from gfx600 on have it")
    }

    /// An operand that goes into a field of the instruction.
    fn immediate(&self, value: Value, index: usize, limit: u32) -> Result<u32> {
        let bits = self.func.as_const(self.func.args(value)[index]).filter(|&bits| bits < limit.into());
        bits.map(|bits| bits as u32)
            .ok_or_else(|| self.refuse(&format!("an operand {index} that is not a constant under {limit}")))
    }

    fn computation(&mut self, value: Value, intrinsic: Intrinsic) -> Result<Wide> {
        if let Some(input) = IDS.iter().position(|&id| id == intrinsic) {
            return Ok(one(Operand::reg(input as u32)));
        }
        if let Some(dword) = SIZES.iter().position(|&size| size == intrinsic) {
            return Ok(self.read_cached(0, abi::GROUP_COUNT + 4 * dword as u32, 4));
        }
        if let Some(&(_, op)) = TEXTURE_OPS.iter().find(|row| row.0 == intrinsic) {
            return self.texture(value, op);
        }
        let operands = self.operands(value)?;
        let ty = self.func.args(value).first().map_or(Type::VOID, |&arg| self.func.ty(arg));
        let ([a, b, _], builder) = (&operands, &mut self.b);
        Ok(match (intrinsic, ty) {
            (I::Rcp, Type::F64) => builder.soft_div(F64, &[0.into(), 0x3ff0_0000.into()], a),
            (I::Rsq, Type::F64) => builder.soft_rough_rsq(a),
            (I::FrexpMant, _) => builder.soft_frexp(format_of(ty), a).0,
            (I::FrexpExp, _) => one(builder.soft_frexp(format_of(ty), a).1),
            (I::Class, _) if let Some(mask) = b[0].as_const() => one(builder.classify(format_of(ty), mask, a)),
            (I::R600Dot4, _) => {
                let [a, b] = [a, b].map(|vector| builder.gather(&by_channel(vector)));
                let pairs: SmallVec<[Operand; 8]> = a.into_iter().zip(b).flat_map(<[_; 2]>::from).collect();
                one(Operand::reg(builder.with_results(Kind::Gang(Dot4), 1, &pairs)))
            }
            (I::R600Cube, _) => {
                let point = builder.gather(&by_channel(&a[..3]));
                four_from(builder.with_results(Kind::Gang(Cube), 4, &[2, 1, 2, 0, 0, 2, 1, 2].map(|axis| point[axis])))
            }
            (_, Type::F32 | Type::I32) if self.func.ty(value).bits() == 32 => {
                one(self.on_dwords(intrinsic, low_dwords(&operands)).ok_or_else(|| self.unknown(intrinsic))?)
            }
            _ => return Err(self.unknown(intrinsic)),
        })
    }

    fn on_dwords(&mut self, intrinsic: Intrinsic, [x, y, z]: [Operand; 3]) -> Option<Operand> {
        let b = &mut self.b;
        Some(match intrinsic {
            I::Rcp => build!(b, (RecipIeee x)),
            I::Rsq | I::R600Rsq => build!(b, (RecipsqrtIeee x)),
            I::R600RsqClamped => build!(b, (RecipsqrtClamped x)),
            I::Sqrt => build!(b, (SqrtIeee x)),
            I::Exp2 => build!(b, (ExpIeee x)),
            I::Log2 => build!(b, (LogIeee x)),
            I::Fract => build!(b, (Fract x)),
            I::Sin | I::Cos => {
                // The hardware takes half a turn either way, and the first family takes it in radians.
                let turns = build!(b, (Add x {build!(b, (Rndne x)).negated()}));
                let angle = if b.chip.family() == Family::R600 { build!(b, (MulIeee turns TAU)) } else { turns };
                b.alu(if intrinsic == I::Sin { Sin } else { Cos }, &[angle])
            }
            I::FMed3 => build!(b, (MaxDx10 (MinDx10 x y) (MinDx10 (MaxDx10 x y) z))),
            I::MulU24 => build!(b, (MulUint24 x y)),
            I::MulI24 => build!(b, (MulloInt (BfeInt x 0 24) (BfeInt y 0 24))),
            I::UBfe => build!(b, (BfeUint x y z)),
            I::SBfe => build!(b, (BfeInt x y z)),
            I::AlignByte => build!(b, (BitAlignInt x y (Lshl z 3))),
            _ => return None,
        })
    }

    /// `(coordinates, three offsets, resource, sampler, whether each coordinate is normalised)`.
    fn texture(&mut self, value: Value, op: Op) -> Result<Wide> {
        let (args, mut inst) = (self.func.args(value), Instruction::new(self.b.chip.family(), op));
        let mut offsets = 0;
        for &offset in args[1..4].iter().rev() {
            let offset =
                self.func.as_const(offset).ok_or_else(|| self.refuse("a texel offset that is not a constant"))?;
            offsets = offsets << 5 | offset as u32 & 31;
        }
        let normalized =
            (6..10).rev().try_fold(0, |bits, index| self.immediate(value, index, 2).map(|bit| bits << 1 | bit))?;
        inst.set(Field::TexelOffsets, offsets);
        inst.set(Field::Resource, self.immediate(value, 4, 256)?);
        inst.set(Field::Sampler, self.immediate(value, 5, 32)?);
        inst.set(Field::Normalized, normalized);
        inst.set(Field::FromSwizzle, Swizzle([0, 1, 2, 3]).to_field());
        let coordinates = by_channel(&self.dwords(args[0])?);
        let (sources, template) = (self.b.gather(&coordinates), self.b.code.template(inst));
        Ok(four_from(self.b.with_results(Kind::Fetch(template), 4, &sources)))
    }

    fn statement(&mut self, value: Value, intrinsic: Intrinsic) -> Result<()> {
        let ([a, b, _], family) = (self.operands(value)?, self.b.chip.family());
        match intrinsic {
            I::Barrier => {
                self.require(GroupBarrier, "a barrier")?;
                self.fence(Access::default(), true);
                self.b.code.push(Kind::Alu(GroupBarrier), 0..0, &[]).writes = memory::GLOBAL | memory::LOCAL;
            }
            I::WaveBarrier => self.fence(Access::default(), true),
            I::Sleep | I::SetPriority | I::SchedulingBarrier => {}
            I::R600Kill => {
                self.b.code.push(Kind::Alu(Killgt), 0..0, &[Operand::ZERO, a[0]]).writes = memory::GLOBAL;
                self.b.code.kills = true;
            }
            I::R600Export => {
                let inst = Instruction::new(family, Export).with(Field::ArrayBase, self.immediate(value, 1, 1 << 13)?);
                let inst = inst.with(Field::Kind, self.immediate(value, 2, 3)?).with(Field::ElementSize, 3u32);
                self.export(inst, &a);
            }
            I::R600StreamOutput => {
                let inst = Instruction::new(family, STREAM_OPS[self.immediate(value, 2, 4)? as usize]);
                let inst =
                    inst.with(Field::ArrayBase, self.immediate(value, 1, 1 << 13)?).with(Field::ArraySize, 4095u32);
                self.b.write(
                    inst.with(Field::Mask, self.immediate(value, 3, 16)?),
                    &by_channel(&a),
                    None,
                    memory::GLOBAL,
                );
            }
            I::R600StoreTyped => {
                self.require(RatStoreTyped, "writes to images")?;
                let inst = self.rat(RatStoreTyped, 15).with(Field::Rat, self.immediate(value, 2, 16)?);
                let mut sources = self.b.gather(&by_channel(&a));
                sources.extend(self.b.gather(&by_channel(&b)));
                let template = self.b.code.template(inst.with(Field::Barrier, true));
                self.b.code.push(Kind::Write(template), 0..0, &sources).writes = memory::GLOBAL;
            }
            _ => return Err(self.unknown(intrinsic)),
        }
        Ok(())
    }

    /// The swizzle supplies zeros and ones.
    fn export(&mut self, inst: Instruction, vector: &[Operand]) {
        let swizzle = Swizzle(std::array::from_fn(|channel| match vector[channel] {
            Operand::ZERO if channel > 0 => Swizzle::ZERO,
            operand if channel > 0 && operand == 1f32.into() => Swizzle::ONE,
            _ => channel as u8,
        }));
        let mut data = by_channel(vector);
        data.retain(|(channel, _)| swizzle.0[usize::from(*channel)] == *channel);
        self.b.write(inst.with(Field::ExportSwizzle, swizzle.to_field()), &data, None, memory::GLOBAL);
    }
}
