//! What the code is for.

use std::fmt;
use std::str::FromStr;

use wavecc_driver::isa::{self, TargetError};

use crate::Error;

/// A processor and its modes, parsed from a target ID such as `gfx1100` or `gfx90a:xnack-`.
///
/// A triple may come first, as in `amdgcn-mesa-mesa3d--gfx900`. Where the target names no triple, wave size or CU mode,
/// those of the module hold, and failing that the HSA runtime and the processor's defaults.
///
/// ```
/// let target = "gfx1100".parse::<wavecc::Target>()?.with_features("+wavefrontsize64,+cumode")?;
/// assert_eq!((target.processor(), target.wave_size()), ("gfx1100", 64));
/// # Ok::<(), wavecc::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Target {
    pub(crate) isa: isa::Target,
    names_triple: bool,
    /// Already applied, but kept to win over a module's.
    features: Vec<String>,
}

impl Target {
    /// Turns features on or off, from a list in LLVM's form such as `+wavefrontsize64,-fast-fmaf`.
    pub fn with_features(mut self, list: &str) -> Result<Self, Error> {
        for feature in list.split(',').filter(|feature| !feature.is_empty()) {
            self.isa.override_feature(feature).map_err(Error::new)?;
            self.features.push(feature.into());
        }
        Ok(self)
    }

    /// The processor's canonical name. `Display` gives the whole target ID.
    pub fn processor(&self) -> &str {
        self.isa.name()
    }

    /// The lanes in a wave, unless a module's `target-features` choose otherwise.
    pub fn wave_size(&self) -> u32 {
        wavecc_driver::isa::r600::Chip::new(&self.isa).map_or(self.isa.wave_size(), |chip| chip.lanes())
    }

    /// Whether code for this target loads on a device, whose ID HIP gives as `gcnArchName`.
    pub fn runs_on(&self, device: &Target) -> bool {
        self.isa.runs_on(&device.isa)
    }

    /// Takes from the module what this target leaves open.
    pub(crate) fn for_module(&self, module: &wavecc_driver::Module) -> Result<isa::Target, TargetError> {
        let mut target = self.isa.clone();
        if !self.names_triple {
            module.apply_triple(&mut target)?;
        }
        module.apply_modes(&mut target)?;
        self.features.iter().try_for_each(|feature| target.override_feature(feature))?;
        Ok(target)
    }
}

impl FromStr for Target {
    type Err = Error;

    /// Fails for a processor that is unknown, or that wavecc cannot compile for.
    fn from_str(id: &str) -> Result<Self, Error> {
        let isa: isa::Target = id.parse().map_err(Error::new)?;
        isa.require_back_end().map_err(Error::new)?;
        Ok(Self { isa, names_triple: id.starts_with("amdgcn"), features: Vec::new() })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.isa.fmt(f)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({}--{self}, {:?})", self.isa.triple(), self.features)
    }
}
