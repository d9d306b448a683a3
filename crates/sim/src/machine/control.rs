//! Branches, hardware registers and the other instructions that steer a wave.

use super::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use super::operand::{Dest, Source};
use super::wave::{Value, Wave};
use crate::alu::{Mode, low_bits};
use crate::finding::{Fault, FindingKind};
use crate::registers::{FLAT_SCRATCH, M0};

#[derive(Clone, Copy, Debug)]
pub(super) enum Control {
    Nothing,
    /// Taken if the one-bit condition is 1.
    Branch {
        condition: Source,
        target: u64,
    },
    /// Saves the address of the next instruction, or jumps, or both.
    Jump {
        link: Option<Dest>,
        target: Option<Source>,
    },
    End,
    Barrier {
        signals: bool,
        waits: bool,
    },
    Trap(u16),
    /// Frees the VGPRs, and the scratch with them.
    Deallocate,
    /// `field` is a `hwreg` operand.
    GetRegister {
        field: u16,
        to: Dest,
    },
    SetRegister {
        field: u16,
        from: Source,
    },
    ReadClock(Dest),
    /// Sets some bits of M0, and may turn VGPR indexing on or off.
    SetIndexing {
        enable: Option<bool>,
        index: Option<Source>,
        operands: Option<u16>,
    },
}

/// What the scheduler must do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Jumped,
    End,
    Barrier { signals: bool, waits: bool },
    Deallocate,
}

const MODE: u16 = 1;
pub(super) const ROUNDING_FIELD: u16 = 3 << 11 | MODE;
pub(super) const DENORMAL_FIELD: u16 = 3 << 11 | 4 << 6 | MODE;

/// The register, the lowest bit and the mask of a `hwreg` operand.
fn split(field: u16) -> (u16, u16, u64) {
    (field & 63, field >> 6 & 31, low_bits(u32::from(field >> 11) + 1))
}

fn unknown_register(id: u16) -> Fault {
    Fault::new(FindingKind::Unmodelled, format!("hardware register {id} is not modelled"))
}

impl Control {
    /// The wave's `pc` is already past this instruction.
    #[inline]
    pub fn run(&self, wave: &mut Wave, now: u64) -> Result<Flow, Fault> {
        match *self {
            Control::Nothing => {}
            Control::Branch { condition, target } => {
                if condition.read(wave, 0).deciding("the branch", condition.register())? != 0 {
                    wave.pc = target;
                    return Ok(Flow::Jumped);
                }
            }
            Control::Jump { link, target } => {
                let target =
                    target.map(|target| target.read(wave, 0).deciding("the jump", target.register())).transpose()?;
                link.inspect(|link| link.write(wave, 0, wave.pc.into()));
                if let Some(target) = target {
                    wave.pc = target;
                    return Ok(Flow::Jumped);
                }
            }
            Control::End => return Ok(Flow::End),
            Control::Barrier { signals, waits } => return Ok(Flow::Barrier { signals, waits }),
            Control::Deallocate => return Ok(Flow::Deallocate),
            Control::Trap(code) => return Err(Fault::new(FindingKind::Trap, format!("the kernel raised trap {code}"))),
            Control::GetRegister { field, to } => {
                let (id, at, mask) = split(field);
                to.write(wave, 0, hardware_register(wave, id, now)?.map(|bits| bits >> at & mask));
            }
            Control::SetRegister { field, from } => set_register(wave, field, from, now)?,
            Control::ReadClock(to) => to.write(wave, 0, now.into()),
            Control::SetIndexing { enable, index, operands } => {
                let mut m0 = wave.scalar(M0, false);
                index.inspect(|index| m0 = m0.merge(index.read(wave, 0), |old, index| old & !0xff | index & 0xff));
                operands.inspect(|&operands| {
                    m0 = m0.merge(u64::from(operands).into(), |old, new| old & !0xf000 | (new & 15) << 12)
                });
                wave.set_scalar(M0, false, m0);
                wave.indexes_vgprs = enable.unwrap_or(wave.indexes_vgprs);
            }
        }
        Ok(Flow::Next)
    }
}

fn hardware_register(wave: &Wave, id: u16, now: u64) -> Result<Value, Fault> {
    Ok(match id {
        MODE => u64::from(wave.mode.register).into(),
        // Exception flags, which are never raised, and the place of the wave on the chip.
        3 | 4 | 23 | 24 => 0.into(),
        15 => (SHARED_APERTURE >> 32 | PRIVATE_APERTURE >> 48).into(),
        20 | 21 if wave.mode.generation >= 10 => wave.scalar(FLAT_SCRATCH + id - 20, false),
        20 => 0.into(),
        29 => (now & if wave.mode.generation >= 12 { 0xffff_ffff } else { 0xf_ffff }).into(),
        30 => (now >> 32).into(),
        _ => return Err(unknown_register(id)),
    })
}

fn set_register(wave: &mut Wave, field: u16, from: Source, now: u64) -> Result<(), Fault> {
    let (id, at, mask) = split(field);
    let merged = hardware_register(wave, id, now)?
        .merge(from.read(wave, 0), |old, new| old & !(mask << at) | (new & mask) << at);
    match id {
        MODE => {
            let bits = merged.deciding("the mode", from.register())? as u32;
            // GFX12 has no switch for either.
            wave.mode.register = if wave.mode.generation >= 12 { bits & !Mode::IEEE | Mode::DX10_CLAMP } else { bits };
        }
        3 => {}
        20 | 21 => wave.set_scalar(FLAT_SCRATCH + id - 20, false, merged),
        _ => return Err(unknown_register(id)),
    }
    Ok(())
}
