//! Appends machine instructions, first moving each operand that the instruction's table row forbids into a register.

use super::Selector;
use crate::mir::{Arg, File, Inst, Kind, Reg};
use smallvec::SmallVec;
use wavecc_isa::{Feature, Format, Implicit, Modifiers, Op, Operand, Trait, Type as OperandType};
use wavecc_middle::for_each_operand;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Reg(Reg),
    /// As wide as the operand that it becomes.
    Const(u64),
    /// A special register.
    Final(Operand),
}

/// An operand before it is made legal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Src {
    pub value: Source,
    pub neg: bool,
    pub abs: bool,
}

impl Src {
    pub fn wide(bits: u64) -> Src {
        Source::Const(bits).into()
    }

    pub fn is_scalar(self) -> bool {
        !matches!(self.value, Source::Reg(reg) if reg.file() == File::Vector)
    }

    pub fn as_const(self) -> Option<u64> {
        match self.value {
            Source::Const(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn is(self, bits: u32) -> bool {
        self.as_const() == Some(bits.into())
    }

    pub fn has_modifiers(self) -> bool {
        self.neg || self.abs
    }

    /// One dword of a 64-bit register or constant.
    pub fn half(self, index: u32) -> Src {
        match self.value {
            Source::Reg(reg) => reg.slice(index, 1).into(),
            Source::Const(bits) => ((bits >> (32 * index)) as u32).into(),
            Source::Final(_) => self,
        }
    }
}

impl std::ops::Neg for Src {
    type Output = Src;
    fn neg(self) -> Src {
        Src { neg: !self.neg, ..self }
    }
}

impl From<Source> for Src {
    fn from(value: Source) -> Src {
        Src { value, neg: false, abs: false }
    }
}

impl From<Reg> for Src {
    fn from(reg: Reg) -> Src {
        Source::Reg(reg).into()
    }
}

impl From<u32> for Src {
    fn from(bits: u32) -> Src {
        Source::Const(bits.into()).into()
    }
}

impl From<Operand> for Src {
    fn from(special: Operand) -> Src {
        Source::Final(special).into()
    }
}

pub const NO_OPERAND: Arg = Arg::Final(Operand::None);

fn preserves_scc(kind: Kind) -> bool {
    match kind {
        Kind::Real(op) => !op.info().writes.contains(Implicit::SCC),
        other => other == Kind::Build,
    }
}

/// What the operands of one instruction have claimed so far.
#[derive(Default)]
struct Claims {
    /// Each with its width and its operand: one constant at two widths takes two registers.
    scalars: SmallVec<[(Source, u32, Arg); 3]>,
    literal: Option<u32>,
    scalar_limit: usize,
}

impl Claims {
    fn bus_has_room(&self) -> bool {
        self.scalars.len() + usize::from(self.literal.is_some()) < self.scalar_limit
    }

    fn claim_literal(&mut self, literal: u32) -> bool {
        let fits = self.literal.map_or(self.bus_has_room(), |held| held == literal);
        self.literal = if fits { Some(literal) } else { self.literal };
        fits
    }
}

impl Selector<'_> {
    #[inline]
    pub(super) fn push(&mut self, kind: Kind, defs: &[Arg], uses: &[Arg]) -> &mut Inst {
        if self.scc.is_some() && !preserves_scc(kind) {
            self.scc = None;
        }
        let program = &mut *self.program;
        let first_arg = program.args.len() as u32;
        for_each_operand(defs, |def| program.args.push(def));
        for_each_operand(uses, |arg| program.args.push(arg));
        let (def_count, use_count) = (defs.len() as u8, uses.len() as u16);
        program.insts.push(Inst {
            kind,
            flags: self.flags,
            def_count,
            use_count,
            first_arg,
            form: wavecc_isa::Form::Native,
            mods: Modifiers::default(),
            origin: self.origin.into(),
        });
        self.last()
    }

    pub(super) fn last(&mut self) -> &mut Inst {
        self.program.insts.last_mut().expect("an instruction was just appended")
    }

    /// An instruction with no result that must stay.
    pub(super) fn effect(&mut self, op: Op, uses: &[Arg]) -> &mut Inst {
        let inst = self.push(Kind::Real(op), &[], uses);
        inst.flags |= Inst::SIDE_EFFECTS;
        inst
    }

    /// The one of two things that suits the wave size.
    pub(super) fn by_wave<T>(&self, wave32: T, wave64: T) -> T {
        if self.target.wave_size() == 32 { wave32 } else { wave64 }
    }

    fn dwords_of(&self, ty: OperandType) -> u32 {
        self.sized(ty).dwords().into()
    }

    /// An instruction with legal operands and a one-dword result.
    pub(super) fn with_result(&mut self, op: Op, file: File, uses: &[Arg]) -> Reg {
        let result = self.new_reg(file, 1);
        self.push(Kind::Real(op), &[Arg::Reg(result)], uses);
        result
    }

    fn sized(&self, ty: OperandType) -> OperandType {
        if ty == OperandType::Mask { self.by_wave(OperandType::B32, OperandType::B64) } else { ty }
    }

    pub(super) fn inline(&self, src: Src, ty: OperandType) -> Option<Operand> {
        Operand::inline(src.as_const()?, self.sized(ty), self.target)
    }

    /// A constant as an operand of its own: inline, or a literal if the instruction has room for that.
    fn encoded_constant(&self, bits: u64, ty: OperandType, claims: &mut Claims, allows_literal: bool) -> Option<Arg> {
        let fits = |operand: &Operand| match *operand {
            Operand::Literal(literal) => allows_literal && claims.claim_literal(literal),
            _ => true,
        };
        Operand::constant(bits, ty, self.target).filter(fits).map(Arg::Final)
    }

    /// A scalar instruction with a new register as its result.
    pub(super) fn salu(&mut self, op: Op, srcs: &[Src]) -> Src {
        let reg = self.new_reg(File::Scalar, op.info().dst[0].dwords.into());
        self.salu_into(op, &[Arg::Reg(reg)], srcs);
        reg.into()
    }

    /// Making its operands legal leaves SCC as it was.
    pub(super) fn salu_into(&mut self, op: Op, defs: &[Arg], srcs: &[Src]) {
        let mut claims = Claims { scalar_limit: usize::MAX, ..Claims::default() };
        let mut uses = [NO_OPERAND; 3];
        for ((&src, info), slot) in srcs.iter().zip(op.info().src).zip(&mut uses) {
            let ty = self.sized(info.ty);
            *slot = match src.value {
                Source::Final(special) => Arg::Final(special),
                Source::Const(bits) if let Some(constant) = self.encoded_constant(bits, ty, &mut claims, true) => {
                    constant
                }
                _ => Arg::Reg(self.in_file(src, File::Scalar, self.dwords_of(ty))),
            };
        }
        self.push(Kind::Real(op), defs, &uses[..srcs.len()]);
    }

    /// A vector instruction; gives its first result.
    pub(super) fn valu(&mut self, op: Op, srcs: &[Src]) -> Src {
        let [dst] = op.info().dst else { return self.valu_both(op, srcs)[0] };
        let reg = self.new_result(dst.ty);
        self.valu_into(op, &[Arg::Reg(reg)], srcs);
        reg.into()
    }

    #[inline]
    fn new_result(&mut self, ty: OperandType) -> Reg {
        self.new_reg(if ty == OperandType::Mask { File::Scalar } else { File::Vector }, self.dwords_of(ty))
    }

    /// A vector instruction with a second result, a lane mask.
    pub(super) fn valu_both(&mut self, op: Op, srcs: &[Src]) -> [Src; 2] {
        let dsts = op.info().dst;
        let mut results = [Src::from(0); 2];
        let mut defs = [NO_OPERAND; 2];
        for (index, dst) in dsts.iter().enumerate() {
            let reg = self.new_result(dst.ty);
            (results[index], defs[index]) = (reg.into(), Arg::Reg(reg));
        }
        self.valu_into(op, &defs[..dsts.len()], srcs);
        results
    }

    pub(super) fn valu_into(&mut self, op: Op, defs: &[Arg], srcs: &[Src]) {
        let mut uses = [NO_OPERAND; 3];
        // A plain VGPR is legal anywhere.
        for (src, slot) in srcs.iter().zip(&mut uses) {
            match src.value {
                Source::Reg(reg) if reg.file() == File::Vector && !src.has_modifiers() => *slot = Arg::Reg(reg),
                _ => return self.legalize_valu(op, defs, srcs),
            }
        }
        self.push(Kind::Real(op), defs, &uses[..srcs.len()]);
    }

    #[inline(never)]
    fn legalize_valu(&mut self, op: Op, defs: &[Arg], srcs: &[Src]) {
        if self.target.has(Feature::Vop3Literal) {
            return self.claim_operands(op, defs, srcs, true);
        }
        let mut ordered = [Src::from(0); 3];
        ordered[..srcs.len()].copy_from_slice(srcs);
        let srcs = &mut ordered[..srcs.len()];
        let (op, allows_literal) = self.short_form_for_literal(op, srcs);
        self.claim_operands(op, defs, srcs, allows_literal);
    }

    fn claim_operands(&mut self, op: Op, defs: &[Arg], srcs: &[Src], allows_literal: bool) {
        let info = op.info();
        let mut claims = Claims { scalar_limit: self.target.constant_bus_limit(op) as usize, ..Claims::default() };
        if info.reads.contains(Implicit::VCC) {
            let vcc = self.target.vcc();
            claims.scalars.push((Source::Final(vcc), self.dwords_of(OperandType::Mask), Arg::Final(vcc)));
        }
        let mut uses = [NO_OPERAND; 3];
        let mut mods = Modifiers::default();
        // A mask cannot move to a VGPR, and it is always last, so it gets the first claim.
        for (index, &src) in srcs.iter().enumerate().rev() {
            uses[index] = self.vector_operand(src, info.src[index].ty, &mut claims, allows_literal);
            mods.neg |= u8::from(src.neg) << index;
            mods.abs |= u8::from(src.abs) << index;
        }
        self.push(Kind::Real(op), defs, &uses[..srcs.len()]).mods = mods;
    }

    /// Before GFX10 only the short forms take a literal, and only as their first source.
    fn short_form_for_literal(&self, op: Op, srcs: &mut [Src]) -> (Op, bool) {
        let info = op.info();
        if !srcs.iter().any(|src| src.as_const().is_some()) || srcs.iter().any(|src| src.has_modifiers()) {
            return (op, false);
        }
        let is_short = |op: Op| self.target.format(op) == Some(Format::Vop2);
        let is_literal =
            |index: usize, src: Src| src.as_const().is_some() && self.inline(src, info.src[index].ty).is_none();
        match *srcs {
            [_] => (op, self.target.format(op) == Some(Format::Vop1)),
            [_, b] if info.dst.len() == 1 && !b.is_scalar() => (op, is_short(op)),
            [a, b] if info.dst.len() == 1 && !a.is_scalar() && is_literal(1, b) => {
                match info.swapped.or(info.has(Trait::Commutes).then_some(op)) {
                    Some(swapped) if is_short(swapped) => {
                        srcs.swap(0, 1);
                        (swapped, true)
                    }
                    _ => (op, false),
                }
            }
            _ => (op, false),
        }
    }

    fn vector_operand(&mut self, src: Src, ty: OperandType, claims: &mut Claims, allows_literal: bool) -> Arg {
        match src.value {
            Source::Reg(reg) if reg.file() == File::Vector => return Arg::Reg(reg),
            Source::Const(bits) if ty != OperandType::Mask => {
                if let Some(constant) = self.encoded_constant(bits, ty, claims, allows_literal) {
                    return constant;
                }
            }
            _ => {}
        }
        let dwords = self.dwords_of(ty);
        if let Some(&(.., held)) = claims.scalars.iter().find(|held| (held.0, held.1) == (src.value, dwords)) {
            return held;
        }
        let arg = match src.value {
            _ if !claims.bus_has_room() => return Arg::Reg(self.in_file(src, File::Vector, dwords)),
            Source::Final(special) => Arg::Final(special),
            _ => Arg::Reg(self.in_file(src, File::Scalar, dwords)),
        };
        claims.scalars.push((src.value, dwords, arg));
        arg
    }

    /// The scalar instruction if all the operands are scalar and the target has it, else the vector one.
    pub(super) fn alu(&mut self, scalar: Op, vector: Op, srcs: &[Src]) -> Src {
        if srcs.iter().all(|src| src.is_scalar()) && self.target.supports(scalar) {
            self.salu(scalar, srcs)
        } else {
            self.valu(vector, srcs)
        }
    }
}
