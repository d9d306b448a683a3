//! The widths of an image instruction's operands, which follow from its modifiers.

use smallvec::{SmallVec, smallvec};

use crate::encode::Fault;
use crate::shape::Shape;
use crate::{Feature, Generation, Inst, Modifier, Modifiers, OperandInfo, Place, Problem, Role, Trait};

/// The dwords of each separately named part of an address.
pub(crate) type Parts = SmallVec<[u8; 16]>;

/// By `dim`: the name, the coordinates and the gradients.
pub(crate) const DIMENSIONS: [(&str, u8, u8); 8] = [
    ("1D", 1, 2),
    ("2D", 2, 4),
    ("3D", 3, 6),
    ("CUBE", 3, 4),
    ("1D_ARRAY", 2, 2),
    ("2D_ARRAY", 3, 4),
    ("2D_MSAA", 3, 4),
    ("2D_MSAA_ARRAY", 4, 4),
];

/// Whether the instruction says how many coordinates it has. Before GFX10 only the descriptor knows.
pub(crate) fn has_dim(shape: &Shape) -> bool {
    shape.target.generation() >= Generation::Gfx10
}

/// The parts of a ray: the node, the extent, the origin, the direction and its inverse or the child offsets.
fn ray_parts(shape: &Shape, mods: &Modifiers) -> Parts {
    let node = shape.info.src[0].dwords - 10;
    match shape.info.src[0].dwords {
        _ if shape.info.dst[0].dwords > 4 => smallvec![2, 2, 3, 3, node],
        _ if mods.is_set(Modifier::A16) => smallvec![node, 1, 3, 3],
        _ => smallvec![node, 1, 3, 3, 3],
    }
}

pub(crate) fn address_dwords(shape: &Shape, mods: &Modifiers) -> u8 {
    let has = |wanted| shape.info.has(wanted);
    if has(Trait::Ray) {
        return ray_parts(shape, mods).iter().sum();
    }
    let (_, coordinates, gradients) = DIMENSIONS[mods.get(Modifier::Dim) as usize];
    let components = if has(Trait::NoCoordinates) { 0 } else { coordinates } + u8::from(has(Trait::Lod));
    let components = if mods.is_set(Modifier::A16) { components.div_ceil(2) } else { components };
    let gradients = match (has(Trait::Gradients), has(Trait::G16)) {
        (false, _) => 0,
        (true, true) => (gradients / 2).next_multiple_of(2),
        (true, false) => gradients,
    };
    let arguments = [Trait::TexelOffset, Trait::Bias, Trait::ZCompare].into_iter().filter(|&it| has(it)).count();
    arguments as u8 + gradients + components
}

/// How an address is split when its parts are named separately. The last part takes what does not fit.
pub(crate) fn address_parts(shape: &Shape, mods: &Modifiers) -> Parts {
    if shape.info.has(Trait::Ray) && shape.target.generation() >= Generation::Gfx11 {
        return ray_parts(shape, mods);
    }
    let tail_dwords = (1 << shape.layout.field(Role::Tail).bits.width()) - 1;
    let limit = 1 + tail_dwords * 4 + shape.layout.field(Role::Addresses).bits.width() as u8 / 8;
    let dwords = address_dwords(shape, mods);
    let count = dwords.min(limit);
    (1..=count).map(|part| if part == count { dwords - count + 1 } else { 1 }).collect()
}

fn data_dwords(shape: &Shape, mods: &Modifiers, operand: &OperandInfo) -> u8 {
    let components =
        if operand.dwords > 1 { operand.dwords } else { mods.get(Modifier::Dmask).count_ones().max(1) as u8 };
    let packed = mods.is_set(Modifier::D16) && !shape.target.has(Feature::UnpackedD16);
    (if packed { components.div_ceil(2) } else { components }) + mods.get(Modifier::Tfe) as u8
}

pub(crate) fn dwords(shape: &Shape, inst: &Inst, operand: &OperandInfo) -> u8 {
    let mods = &inst.mods;
    match operand.role {
        Role::Data => data_dwords(shape, mods, operand),
        Role::Addr if !has_dim(shape) => operand.dwords,
        Role::Addr if mods.further_addresses().len() > 0 => address_parts(shape, mods)[0],
        // There are no tuples of 13 to 15 registers.
        Role::Addr => Some(address_dwords(shape, mods)).filter(|&dwords| dwords <= 12).unwrap_or(16),
        _ => operand.dwords,
    }
}

/// Whether an address tuple of `width` registers will do where `dwords` are needed.
pub(crate) fn address_fits(shape: &Shape, width: u8, dwords: u8) -> bool {
    if has_dim(shape) {
        width == 8 && (5..8).contains(&dwords) || width == 16 && dwords > 8
    } else {
        (1..=16).contains(&width)
    }
}

pub(crate) fn check(shape: &Shape, inst: &Inst) -> Result<(), Fault> {
    let further = inst.mods.further_addresses();
    let parts = address_parts(shape, &inst.mods);
    let address = Place::Src(shape.info.src.iter().position(|it| it.role == Role::Addr).unwrap_or(0) as u8);
    // GFX12 has no other way to give an address than part by part.
    let in_parts = further.len() > 0 || !shape.layout.field(Role::Addresses).bits.is_empty();
    let last_may_be_wide = shape.target.generation() >= Generation::Gfx11;
    if in_parts && (further.len() + 1 != parts.len() || !last_may_be_wide && parts.iter().any(|&dwords| dwords > 1)) {
        return Err((address, Problem::AddressParts(parts.len() as u8)));
    }
    if further.zip(&parts[1..]).any(|(index, &dwords)| u32::from(index) + u32::from(dwords) > 256) {
        return Err((address, Problem::NoSuchRegister));
    }
    Ok(())
}

/// The value that a ray intersection must give a modifier.
pub(crate) fn ray_modifier(modifier: Modifier) -> u32 {
    match modifier {
        Modifier::Dmask => 0xf,
        Modifier::Unorm | Modifier::R128 => 1,
        _ => 0,
    }
}
