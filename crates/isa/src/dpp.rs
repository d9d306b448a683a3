//! The values of `dpp_ctrl`, which says from which lane each lane reads.

use crate::{Feature, Target};

/// A range of control values with one name.
pub(crate) struct Control {
    pub name: &'static str,
    pub first: u32,
    /// The argument of the first value and of the last; absent if the name takes none.
    pub arguments: Option<(u32, u32)>,
    needs: Feature,
}

const fn control(name: &'static str, first: u32, arguments: Option<(u32, u32)>, needs: Feature) -> Control {
    Control { name, first, arguments, needs }
}

pub(crate) const QUAD_PERM: &str = "quad_perm";

static CONTROLS: [Control; 15] = [
    control(QUAD_PERM, 0, Some((0, 255)), Feature::Dpp),
    control("row_shl", 0x101, Some((1, 15)), Feature::Dpp),
    control("row_shr", 0x111, Some((1, 15)), Feature::Dpp),
    control("row_ror", 0x121, Some((1, 15)), Feature::Dpp),
    control("wave_shl", 0x130, Some((1, 1)), Feature::DppBroadcasts),
    control("wave_rol", 0x134, Some((1, 1)), Feature::DppBroadcasts),
    control("wave_shr", 0x138, Some((1, 1)), Feature::DppBroadcasts),
    control("wave_ror", 0x13c, Some((1, 1)), Feature::DppBroadcasts),
    control("row_mirror", 0x140, None, Feature::Dpp),
    control("row_half_mirror", 0x141, None, Feature::Dpp),
    control("row_bcast", 0x142, Some((15, 15)), Feature::DppBroadcasts),
    control("row_bcast", 0x143, Some((31, 31)), Feature::DppBroadcasts),
    control("row_newbcast", 0x150, Some((0, 15)), Feature::Dpp64Bit),
    control("row_share", 0x150, Some((0, 15)), Feature::Dpp8),
    control("row_xmask", 0x160, Some((0, 15)), Feature::Dpp8),
];

pub(crate) fn is_control(name: &str) -> bool {
    CONTROLS.iter().any(|control| control.name == name)
}

pub(crate) fn control_of(target: &Target, value: u32) -> Option<&'static Control> {
    CONTROLS.iter().find(|control| {
        let count = control.arguments.map_or(1, |(first, last)| last - first + 1);
        target.has(control.needs) && (control.first..control.first + count).contains(&value)
    })
}

pub(crate) fn value_of(target: &Target, name: &str, argument: Option<u32>) -> Option<u32> {
    CONTROLS.iter().filter(|control| control.name == name && target.has(control.needs)).find_map(|control| {
        match (control.arguments, argument) {
            (None, None) => Some(control.first),
            (Some((first, last)), Some(argument)) if (first..=last).contains(&argument) => {
                Some(control.first + argument - first)
            }
            _ => None,
        }
    })
}
