//! What limits a kernel's occupancy, and what it would take to hold more waves.

use crate::{KernelReport, Target};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource {
    Vgprs,
    Sgprs,
    Lds,
    GroupSize,
}

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub resource: Resource,
    pub used: u32,
    /// The waves per SIMD that it allows. For LDS, that is at the kernel's work-group size.
    pub waves: u32,
    /// If it stands in the way of the next step, the most of it that does not.
    pub at_most: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct Occupancy {
    /// Per SIMD.
    pub waves: u32,
    pub max_waves: u32,
    pub limits: [Limit; 4],
    /// The waves once every limit is down to its `at_most`.
    pub next_waves: Option<u32>,
}

/// The largest amount below `used` that passes a test which all smaller amounts pass too.
fn largest(used: u32, passes: impl Fn(u32) -> bool) -> u32 {
    let (mut low, mut high) = (0, used);
    while high - low > 1 {
        let middle = low + (high - low) / 2;
        *(if passes(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

impl Occupancy {
    pub fn of(target: &Target, kernel: &KernelReport, group_size: u32) -> Self {
        let (vgprs, sgprs, lds) = (target.total_vgprs(kernel.vgprs, kernel.agprs), kernel.sgprs, kernel.lds);
        let (waves, max_waves) = (target.occupancy(vgprs, sgprs, lds, group_size), target.max_waves_per_simd());
        let shrink = |used, allows: &dyn Fn(u32) -> u32| {
            (waves < max_waves && allows(used) <= waves).then(|| largest(used, |amount| allows(amount) > waves))
        };
        let by_group = |size| target.occupancy_with_lds(0, size);
        // Whole groups must fit, so a smaller one is not always better.
        let mut smaller = (1..group_size.div_ceil(target.wave_size())).rev().map(|count| count * target.wave_size());
        let next_group = smaller.find(|&size| by_group(size) > waves).filter(|_| by_group(group_size) <= waves);
        let by_lds = |bytes| target.occupancy_with_lds(bytes, next_group.unwrap_or(group_size));
        let limit = |resource, used, waves, at_most| Limit { resource, used, waves, at_most };
        let by_vgprs = &|count| target.occupancy_with_vgprs(count);
        let by_sgprs = &|count| target.occupancy_with_sgprs(count);
        let limits = [
            limit(Resource::Vgprs, vgprs, by_vgprs(vgprs), shrink(vgprs, by_vgprs)),
            limit(Resource::Sgprs, sgprs, by_sgprs(sgprs), shrink(sgprs, by_sgprs)),
            limit(Resource::Lds, lds, target.occupancy_with_lds(lds, group_size), shrink(lds, &by_lds)),
            limit(Resource::GroupSize, group_size, by_group(group_size), next_group),
        ];
        let [vgprs, sgprs, lds, group_size] = limits.map(|limit| limit.at_most.unwrap_or(limit.used));
        let next_waves = Some(target.occupancy(vgprs, sgprs, lds, group_size)).filter(|&next| next > waves);
        Self { waves, max_waves, limits, next_waves }
    }

    /// What allows no more waves than there are. LDS counts only if it allows fewer than the group size alone.
    pub fn limited_by(&self) -> impl Iterator<Item = &Limit> {
        let by_group = self.limits[Resource::GroupSize as usize].waves;
        let binds = move |limit: &&Limit| limit.resource != Resource::Lds || limit.waves < by_group;
        self.limits.iter().filter(|limit| limit.waves == self.waves && self.waves < self.max_waves).filter(binds)
    }
}
