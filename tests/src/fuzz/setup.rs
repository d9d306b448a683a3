//! A processor and the options to compile for it with.

use std::fmt;
use std::iter::repeat_with;

use wavecc_driver::isa::{Feature, PROCESSORS};
use wavecc_driver::{Compiler, Options, Stress, Target};

use crate::{Random, THE_TWELVE};

#[derive(Clone, PartialEq)]
pub struct Setup {
    pub target: Target,
    pub optimize: bool,
    pub verify: bool,
    pub stress: Stress,
}

impl Setup {
    /// This many seeds in a row share a setup, and so a reused compiler.
    pub const RUN: u64 = 4;

    /// The processor is mostly one of the twelve, unless it is given.
    pub fn of_seed(seed: u64, processor: Option<&Target>) -> Setup {
        let mut random = Random(!(seed / Self::RUN));
        let is_served = |target: &Target| target.is_r600() || target.require_instructions().is_ok();
        let drawn = match random.one_in(2) {
            true => random.pick(&THE_TWELVE).parse().expect("a known processor"),
            false => repeat_with(|| Target::new(&PROCESSORS[random.below(PROCESSORS.len() as u32) as usize]))
                .find(is_served)
                .expect("the draws have no end"),
        };
        Setup::varied(processor.cloned().unwrap_or(drawn), &mut random)
    }

    pub fn plain(target: Target) -> Setup {
        Setup { target, optimize: true, verify: true, stress: Stress::default() }
    }

    pub fn varied(mut target: Target, random: &mut Random) -> Setup {
        if target.has(Feature::Wave32) {
            target.set_wave_size(random.pick(&[32, 64])).expect("it has both sizes");
            target.set_cu_mode(random.one_in(4));
        }
        let mut stress = Stress::default();
        if !target.is_r600() && random.one_in(2) {
            stress.max_sgprs = random.one_in(2).then(|| random.pick(&[24, 24, 28, 40]));
            // A run of loads that may replay holds all its addresses.
            let least = if target.xnack().may_be_on() { 16 } else { 12 };
            stress.max_vgprs = random.one_in(2).then(|| random.pick(&[least, least, 16, 24]));
            stress.force_all_waits = random.one_in(8);
            stress.all_divergent = random.one_in(4);
        }
        Setup { target, optimize: !random.one_in(4), verify: random.one_in(4), stress }
    }

    /// Any limit leaves all the registers that pass arguments and results, and a few more.
    pub fn with_room_for_arguments(&self) -> Setup {
        let [max_sgprs, max_vgprs] = [self.stress.max_sgprs, self.stress.max_vgprs].map(|limit| limit.and(Some(40)));
        Setup { stress: Stress { max_sgprs, max_vgprs, ..self.stress }, ..self.clone() }
    }

    /// Setups that each lack one thing that this has.
    pub fn simpler(&self) -> Vec<Setup> {
        let stresses = [
            Stress { max_sgprs: None, ..self.stress },
            Stress { max_vgprs: None, ..self.stress },
            Stress { force_all_waits: false, ..self.stress },
            Stress { all_divergent: false, ..self.stress },
        ];
        stresses.into_iter().map(|stress| Setup { stress, ..self.clone() }).filter(|setup| setup != self).collect()
    }

    pub fn compiler(&self) -> Compiler {
        let Setup { optimize, verify, stress, .. } = *self;
        Compiler::with_options(&self.target, Options { optimize, verify, stress, ..Options::default() })
    }
}

/// The flags that give the `wavecc` program this setup.
impl fmt::Display for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Setup { target, optimize, verify, stress } = self;
        write!(f, "--target {}", target.name())?;
        let switches = [
            (target.has(Feature::Wave32) && target.wave_size() == 64, "--wave 64"),
            (target.has(Feature::Wave32) && target.cu_mode(), "--cumode"),
            (!optimize, "-O0"),
            (*verify, "--verify"),
            (stress.force_all_waits, "--force-all-waits"),
            (stress.all_divergent, "--all-divergent"),
        ];
        switches.iter().filter(|(is_on, _)| *is_on).try_for_each(|(_, flag)| write!(f, " {flag}"))?;
        stress.max_sgprs.iter().try_for_each(|count| write!(f, " --max-sgprs {count}"))?;
        stress.max_vgprs.iter().try_for_each(|count| write!(f, " --max-vgprs {count}"))
    }
}
