//! The limits on instructions that no field's width or kind expresses.

use wavecc_isa_tables::Extension;

use crate::encode::Fault;
use crate::shape::Shape;
use crate::{
    Feature, Files, Form, Format, Generation, Inst, Modifier, Op, Operand, OperandInfo, Place, Problem, Role, Special,
    Target, Trait, Unit, dpp, image,
};

/// Checks a VGPR or AGPR tuple that should span `dwords` registers.
#[inline]
pub(crate) fn vector_index(
    shape: &Shape,
    info: &OperandInfo,
    index: u8,
    width: u8,
    dwords: u8,
) -> Result<u32, Problem> {
    // An image address may be longer than needed, and before GFX10 the instruction does not say what is needed.
    let is_image_address = || shape.info.unit == Unit::Image && info.role == Role::Addr;
    if width != dwords && !(is_image_address() && image::address_fits(shape, width, dwords)) {
        return Err(Problem::WrongWidth(dwords));
    }
    if u32::from(index) + u32::from(width) > 256 {
        return Err(Problem::NoSuchRegister);
    }
    if width > 1 && index & 1 != 0 && shape.target.has(Feature::AlignedVgprTuples) && !shape.has(Trait::Unaligned) {
        return Err(Problem::Misaligned(2));
    }
    Ok(index.into())
}

/// The file that an operand must allow to be this named register.
#[inline]
pub(crate) fn file_of_special(
    shape: &Shape,
    info: &OperandInfo,
    special: Special,
    is_source: bool,
) -> Result<Files, Problem> {
    use Special::*;
    match special {
        LdsDirect
            if info.role == Role::Src0
                && shape.info.unit == Unit::Valu
                && shape.layout.extension == Extension::None =>
        {
            Ok(if info.files.contains(Files::VGPR) { Files::VGPR } else { Files::INLINE })
        }
        LdsDirect => Err(Problem::WrongKind),
        M0 | Exec | ExecLo | ExecHi if shape.info.unit == Unit::Smem && info.role == Role::Data => {
            Err(Problem::WrongKind)
        }
        Null if info.role == Role::Base && info.dwords > 2 => Err(Problem::WrongKind),
        Scc | Vccz | Execz | SharedBase | SharedLimit | PrivateBase | PrivateLimit | PopsExitingWaveId
            if !is_source =>
        {
            Err(Problem::WrongKind)
        }
        _ => Ok(Files::SGPR),
    }
}

/// The fault of an atomic that has a destination but does not ask for the old value.
pub(crate) fn must_return(target: &Target) -> Fault {
    let modifier = match () {
        _ if target.has(Feature::TemporalHints) => Modifier::Th,
        _ if target.has(Feature::ScopeBits) => Modifier::Sc0,
        _ => Modifier::Glc,
    };
    (Place::Modifier(modifier), Problem::Required)
}

/// The destination of an atomic that returns into its data.
pub(crate) fn check_returned(inst: &Inst, dst: Operand) -> Result<(), Problem> {
    let starts_at_data = dst != Operand::None && dst == inst.src[0].with_dwords(dst.dwords());
    if starts_at_data { Ok(()) } else { Err(Problem::ResultMustBeData) }
}

/// Whether a scratch access has a VGPR address, and whether it has an SGPR one.
pub(crate) fn scratch_address(shape: &Shape, inst: &Inst) -> [bool; 2] {
    [inst.src[0], inst.src[shape.info.src.len() - 1]].map(|operand| operand != Operand::None)
}

/// Whether the instruction may have rules to check or bits that its operands and modifiers do not give.
#[inline]
pub(crate) fn apply_to(shape: &Shape) -> bool {
    use Format::*;
    match shape.layout.format {
        _ if shape.layout.extension != Extension::None => true,
        Sop1 | Sop2 | Sopk | Sopc | Sopp | Smem | Vop1 | Vop2 | Vopc | Vop3 | Vop3b | Flat | DualX | DualY => false,
        Ds => shape.has(Trait::GdsOnly),
        Global => shape.info.src.is_empty(),
        _ => true,
    }
}

/// The rules of memory, matrix, DPP and SDWA instructions.
#[inline(never)]
pub(crate) fn check(shape: &Shape, inst: &Inst) -> Result<(), Fault> {
    let (target, mods) = (shape.target, &inst.mods);
    let require = |holds: bool, place, problem| if holds { Ok(()) } else { Err((place, problem)) };
    let at = Place::Modifier;
    match shape.layout.format {
        Format::Scratch => match scratch_address(shape, inst) {
            [true, true] => require(target.has(Feature::ScratchBothAddresses), Place::Src(0), Problem::AddressMode),
            [false, false] => require(target.has(Feature::ScratchNoAddress), Place::Src(0), Problem::AddressMode),
            _ => Ok(()),
        },
        Format::Mubuf | Format::Mtbuf => {
            require(!(mods.addr64 && (mods.offen || mods.idxen)), at(Modifier::Addr64), Problem::AddressMode)
        }
        Format::Mimg | Format::Sample => image::check(shape, inst),
        Format::Mfma if target.has(Feature::MfmaInlineLiteralBug) => {
            require(!matches!(inst.src[2], Operand::Inline(_)), Place::Src(2), Problem::WrongKind)
        }
        Format::Exp if mods.is_set(Modifier::Compr) => {
            require(inst.src[0] == inst.src[1] && inst.src[2] == inst.src[3], at(Modifier::Compr), Problem::NotAllowed)
        }
        _ if shape.layout.extension == Extension::Sdwa => {
            let selectors =
                [(Modifier::DstSel, 6), (Modifier::DstUnused, 2), (Modifier::Src0Sel, 6), (Modifier::Src1Sel, 6)];
            selectors.iter().try_for_each(|&(it, most)| require(mods.get(it) <= most, at(it), Problem::OutOfRange))
        }
        _ if shape.layout.extension != Extension::None => check_dpp(shape, inst),
        _ => Ok(()),
    }
}

fn check_dpp(shape: &Shape, inst: &Inst) -> Result<(), Fault> {
    let scalar_second = !matches!(inst.src[1], Operand::Vgpr { .. } | Operand::None);
    if scalar_second && !shape.target.has(Feature::DppSrc1Sgpr) {
        return Err((Place::Src(1), Problem::WrongKind));
    }
    if shape.layout.extension != Extension::Dpp {
        return Ok(());
    }
    let wide = shape.info.src.first().is_some_and(|source| source.dwords > 1);
    match dpp::control_of(shape.target, inst.mods.get(Modifier::DppCtrl)) {
        Some(control) if !wide || control.name == "row_newbcast" => Ok(()),
        _ => Err((Place::Modifier(Modifier::DppCtrl), Problem::NotAllowed)),
    }
}

/// The halves of a VOPD pair share the register file's ports. Faults are those of `y`.
pub(crate) fn check_pair(target: &Target, x: &Inst, y: &Inst) -> Result<(), Fault> {
    if target.wave_size() != 32 {
        return Err((Place::Whole, Problem::UnsupportedForm(Form::DualY)));
    }
    let same_bank = |a: Operand, b: Operand, banks: u8| match (a, b) {
        (Operand::Vgpr { index: a, .. }, Operand::Vgpr { index: b, .. }) => a % banks == b % banks,
        _ => false,
    };
    if same_bank(x.dst[0], y.dst[0], 2) {
        return Err((Place::Dst(0), Problem::SameBank));
    }
    // The second of two moves reads through another port.
    if x.op == Op::VMovB32 && y.op == Op::VMovB32 && target.generation() >= Generation::Gfx12 {
        return Ok(());
    }
    let sources = |half: &Inst| {
        [half.src[0], half.src[1], if half.op.info().has(Trait::Tied) { half.dst[0] } else { half.src[2] }]
    };
    let clash = (0..3).find(|&index| same_bank(sources(x)[index], sources(y)[index], [4, 4, 2][index]));
    clash.map_or(Ok(()), |index| Err((Place::Src(index as u8), Problem::SameBank)))
}
