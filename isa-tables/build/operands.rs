//! Reads the operand column of an instruction row, such as `v.b32 mask <- b32 b32`.

use crate::schema::{Files, Format, OperandInfo, Role, Type, Unit};
use crate::text::{Result, named, number};

fn files(letters: &str) -> Result<Files> {
    letters.chars().try_fold(Files::default(), |all, letter| match letter {
        'v' => Ok(all | Files::VGPR),
        'a' => Ok(all | Files::AGPR),
        's' => Ok(all | Files::SGPR),
        'c' => Ok(all | Files::INLINE),
        'k' => Ok(all | Files::LITERAL),
        _ => Err(format!("unknown register file `{letter}`").into()),
    })
}

/// Reads `[role:][files.]type[xN][/w]`. An operand that names no role takes the next of `roles`.
fn operand(word: &str, format: Format, roles: &mut dyn Iterator<Item = Role>) -> Result<OperandInfo> {
    let (role, rest) = word.split_once(':').map_or((None, word), |(role, rest)| (Some(role), rest));
    let (letters, rest) = rest.split_once('.').map_or((None, rest), |(letters, rest)| (Some(letters), rest));
    let (rest, halves_in_wave64) = rest.strip_suffix("/w").map_or((rest, false), |rest| (rest, true));
    let (ty, count) = match (Type::from_name(rest), rest.split_once('x')) {
        (None, Some((ty, count))) => (named(Type::from_name, ty)?, number::<u8>(count)?),
        _ => (named(Type::from_name, rest)?, 1),
    };
    let mut files = files(match letters {
        Some(letters) => letters,
        None if ty.is_immediate() => "",
        None if ty == Type::Mask => "s",
        None if format.unit() == Unit::Salu => "sck",
        None => "vsck",
    })?;
    let role = match role {
        Some(role) => named(Role::from_name, role)?,
        None if files == Files::LITERAL => Role::Literal,
        None if ty.is_immediate() => Role::Imm,
        None => roles.next().ok_or("too many operands")?,
    };
    // Whether memory reaches the AGPRs is up to the format, so the rows leave it out.
    if (format.unit().is_vmem() || format == Format::Ds) && matches!(role, Role::Dst | Role::Data | Role::Data1) {
        files = files | Files::AGPR;
    }
    Ok(OperandInfo { ty, dwords: ty.dwords() * count, files, role, halves_in_wave64 })
}

/// The destinations and the sources.
pub fn read(words: &[&str], format: Format) -> Result<[Vec<OperandInfo>; 2]> {
    let mut sides = words.split(|&word| word == "<-");
    let mut side = |roles: &[Role], limit: usize| -> Result<Vec<OperandInfo>> {
        let (words, mut roles) = (sides.next().unwrap_or_default(), roles.iter().copied());
        if words.len() > limit {
            return Err("too many operands".into());
        }
        words.iter().filter(|&&word| word != "-").map(|word| operand(word, format, &mut roles)).collect()
    };
    Ok([side(&[Role::Dst, Role::Dst1], 2)?, side(&[Role::Src0, Role::Src1, Role::Src2], 4)?])
}
