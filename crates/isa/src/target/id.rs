//! The names of targets: target IDs, triples, feature strings and `e_flags`.

use std::fmt;
use std::str::FromStr;

use target_lexicon::{Architecture, OperatingSystem, Triple};

use super::Target;
use crate::spelling::nearest;
use crate::{Feature, PROCESSORS, Processor};

/// The state of xnack or sramecc, numbered as in `e_flags`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Unsupported,
    /// The code must be right in either state.
    Any,
    Off,
    On,
}

impl Setting {
    /// Whether code has to allow for the feature being on.
    pub fn may_be_on(self) -> bool {
        matches!(self, Self::Any | Self::On)
    }

    /// Whether a target ID names the feature.
    pub fn is_named(self) -> bool {
        matches!(self, Self::Off | Self::On)
    }

    fn named(on: bool) -> Self {
        if on { Self::On } else { Self::Off }
    }
}

/// The runtime that loads the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Os {
    AmdHsa,
    AmdPal,
    Mesa3d,
    None,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TargetError {
    pub message: String,
    /// What to write instead.
    pub help: Option<String>,
}

impl TargetError {
    pub(super) fn new(message: String) -> Self {
        Self { message, help: None }
    }

    fn help(self, help: String) -> Self {
        Self { help: Some(help), ..self }
    }

    fn suggest<'a>(self, wrong: &str, known: impl IntoIterator<Item = &'a str>, otherwise: &str) -> Self {
        self.help(nearest(wrong, known).map_or_else(|| otherwise.to_owned(), |name| format!("did you mean `{name}`?")))
    }
}

impl fmt::Display for TargetError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

impl std::error::Error for TargetError {}

const ID_FEATURES: [&str; 2] = ["sramecc", "xnack"];
const XNACK_SHIFT: u32 = 8;
const SRAMECC_SHIFT: u32 = 10;
const GENERIC_VERSION_1: u32 = 1 << 24;

fn names(processor: &'static Processor) -> impl Iterator<Item = &'static str> {
    [processor.name].into_iter().chain(processor.aliases.iter().chain(processor.retired_names).copied())
}

fn refuse_nvptx(name: &str) -> TargetError {
    TargetError::new(format!("`{name}` is an NVPTX target, and wavecc compiles only for AMD GPUs"))
        .help("`wavecc targets` lists the processors".to_owned())
}

fn unknown_processor(name: &str) -> TargetError {
    if name.starts_with("nvptx") || name.starts_with("sm_") {
        return refuse_nvptx(name);
    }
    let error = TargetError::new(format!("unknown processor `{name}`"));
    // `gfx908+sramecc` and `gfx908xnack` are a processor and a feature, joined wrongly.
    for known in PROCESSORS.iter().flat_map(names) {
        let Some(rest) = name.strip_prefix(known) else { continue };
        if let Some(feature) = nearest(rest.trim_matches(['+', '-']), ID_FEATURES) {
            let sign = if rest.starts_with('-') || rest.ends_with('-') { '-' } else { '+' };
            return error.help(format!("did you mean `{known}:{feature}{sign}`?"));
        }
    }
    error.suggest(name, PROCESSORS.iter().flat_map(names), "`wavecc targets` lists the processors")
}

impl FromStr for Target {
    type Err = TargetError;

    /// Reads a target ID such as `gfx90a:sramecc+:xnack-`, with or without a triple before it.
    /// Letter case does not matter, here or in features and triples.
    fn from_str(text: &str) -> Result<Self, TargetError> {
        let text = &text.trim().to_ascii_lowercase();
        if let Some((triple, id)) = split_triple(text) {
            let mut target = Self::from_id(id)?;
            target.set_triple(triple)?;
            return Ok(target);
        }
        Self::from_id(text)
    }
}

/// Splits `amdgcn-amd-amdhsa--gfx900`. Older tools leave out the empty environment.
fn split_triple(text: &str) -> Option<(&str, &str)> {
    let (end, _) =
        text.match_indices('-').nth(2).filter(|_| text.starts_with("amdgcn-") || text.starts_with("r600-"))?;
    let id = &text[end + 1..];
    Some((&text[..end], id.strip_prefix("unknown-").unwrap_or(id).trim_start_matches('-')))
}

impl fmt::Display for Target {
    /// Writes the canonical target ID.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.named_features().try_for_each(|(name, on)| write!(f, ":{name}{}", if on { '+' } else { '-' }))
    }
}

impl Target {
    fn from_id(id: &str) -> Result<Self, TargetError> {
        let mut parts = id.split(':');
        let name = parts.next().unwrap_or_default();
        let processor = PROCESSORS.iter().find(|processor| names(processor).any(|known| known == name));
        let processor = processor.ok_or_else(|| unknown_processor(name))?;
        let retired_name = processor.retired_names.iter().copied().find(|&retired| retired == name);
        let mut target = Self { retired_name, ..Self::new(processor) };
        parts.try_for_each(|part| target.name_feature(part, id))?;
        Ok(target)
    }

    fn name_feature(&mut self, part: &str, id: &str) -> Result<(), TargetError> {
        let name = part.strip_suffix(['+', '-']).unwrap_or(part);
        let processor = self.name();
        let setting = match name {
            "xnack" => &mut self.xnack,
            "sramecc" => &mut self.sramecc,
            _ => {
                let error = TargetError::new(format!("unknown feature `{name}` in the target ID `{id}`"));
                return Err(error.suggest(name, ID_FEATURES, "a target ID may name `sramecc` and `xnack`"));
            }
        };
        let (message, help) = match *setting {
            Setting::Unsupported => (format!("{processor} has no `{name}`"), format!("remove `:{part}`")),
            Setting::On | Setting::Off => (format!("`{id}` names `{name}` twice"), "keep one of them".to_owned()),
            Setting::Any if name == part => {
                (format!("`{name}` has no sign in `{id}`"), format!("write `{name}+` or `{name}-`"))
            }
            Setting::Any => {
                *setting = Setting::named(part.ends_with('+'));
                return Ok(());
            }
        };
        Err(TargetError::new(message).help(help))
    }

    /// The features that the target ID names, in canonical order, and whether each is on.
    pub fn named_features(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        let all = ID_FEATURES.into_iter().zip([self.sramecc, self.xnack]);
        all.filter(|(_, setting)| setting.is_named()).map(|(name, setting)| (name, setting == Setting::On))
    }

    /// Something to tell the user about the name they gave.
    pub fn note(&self) -> Option<String> {
        self.retired_name.map(|retired| format!("`{retired}` is a retired name; today it is `{}`", self.name()))
    }

    #[inline]
    pub fn xnack(&self) -> Setting {
        self.xnack
    }

    #[inline]
    pub fn sramecc(&self) -> Setting {
        self.sramecc
    }

    /// Applies `+NAME` or `-NAME`: a row of the feature table by either of its names, or one of LLVM's modes.
    pub fn override_feature(&mut self, text: &str) -> Result<(), TargetError> {
        let text = &text.trim().to_ascii_lowercase();
        let Some(name) = text.strip_prefix(['+', '-']) else {
            let error = TargetError::new(format!("the feature `{text}` has no sign"));
            return Err(error.help(format!("write `+{text}` or `-{text}`")));
        };
        let on = text.starts_with('+');
        let switch = |setting: Setting| if setting == Setting::Unsupported { setting } else { Setting::named(on) };
        match (name, Feature::from_name(name)) {
            ("xnack", _) => self.xnack = switch(self.xnack),
            ("sramecc", _) => self.sramecc = switch(self.sramecc),
            ("wavefrontsize32", _) => self.set_wave_size(if on { 32 } else { 64 })?,
            ("wavefrontsize64", _) => self.set_wave_size(if on || !self.has(Feature::Wave32) { 64 } else { 32 })?,
            ("cumode", _) => self.set_cu_mode(on),
            ("tgsplit", _) => self.tg_split = on && self.has(Feature::TgSplit),
            (_, Some(feature)) => self.set_feature(feature, on),
            (_, None) => {
                let modes = ["xnack", "sramecc", "wavefrontsize32", "wavefrontsize64", "cumode", "tgsplit"];
                let known = crate::FEATURES.iter().flat_map(|info| [Some(info.name), info.llvm_name]).flatten();
                let error = TargetError::new(format!("unknown feature `{name}`"));
                return Err(error.suggest(
                    name,
                    known.chain(modes),
                    "`wavecc targets ID` lists a processor's features",
                ));
            }
        }
        Ok(())
    }

    pub fn os(&self) -> Os {
        self.os
    }

    pub fn set_os(&mut self, os: Os) {
        self.os = os;
    }

    /// The triple in its three-part form.
    pub fn triple(&self) -> &'static str {
        match (self.is_r600(), self.os) {
            (true, Os::Mesa3d) => "r600-unknown-mesa3d",
            (true, _) => "r600-unknown-unknown",
            (false, Os::AmdHsa) => "amdgcn-amd-amdhsa",
            (false, Os::AmdPal) => "amdgcn-amd-amdpal",
            (false, Os::Mesa3d) => "amdgcn-mesa-mesa3d",
            (false, Os::None) => "amdgcn-unknown-unknown",
        }
    }

    /// The processor in a triple of newer LLVM's, such as `amdgpu9.0a-amd-amdhsa`. A version without a stepping, such
    /// as `amdgpu10.3`, names a generic processor.
    pub fn named_by_triple(triple: &str) -> Option<Self> {
        let version = triple.split('-').next()?.strip_prefix("amdgpu")?;
        let name = match version.split_once('.') {
            Some((major, rest)) if rest.len() == 2 => format!("gfx{major}{rest}"),
            _ => format!("gfx{}-generic", version.replace('.', "-")),
        };
        PROCESSORS.iter().find(|processor| processor.name == name).map(Self::new)
    }

    /// Takes the runtime from a triple, which must be of the processor's architecture. A processor that the triple
    /// names does not replace this one.
    pub fn set_triple(&mut self, triple: &str) -> Result<(), TargetError> {
        let (is_r600, os) = parse_triple(&triple.to_ascii_lowercase())?;
        if is_r600 != self.is_r600() {
            let error = TargetError::new(format!("the triple `{triple}` does not fit {}", self.name()));
            return Err(error.help(format!("use `{}`", self.triple())));
        }
        self.os = os;
        Ok(())
    }

    /// The major, minor and stepping numbers. A generic processor has those of the first that it covers.
    pub fn isa_version(&self) -> [u32; 3] {
        let name = self.processor.covers.first().unwrap_or(&self.processor.name);
        let Some(digits) = name.strip_prefix("gfx") else { return [0; 3] };
        let (major, rest) = digits.split_at(digits.len() - 2);
        [(major, 10), (&rest[..1], 16), (&rest[1..], 16)]
            .map(|(text, radix)| u32::from_str_radix(text, radix).unwrap_or(0))
    }

    /// The ELF header's flags, from code object version 4 on.
    pub fn e_flags(&self) -> u32 {
        let generic = if self.has(Feature::Generic) { GENERIC_VERSION_1 } else { 0 };
        generic
            | (self.sramecc as u32) << SRAMECC_SHIFT
            | (self.xnack as u32) << XNACK_SHIFT
            | u32::from(self.processor.mach)
    }

    pub fn from_e_flags(flags: u32) -> Result<Self, TargetError> {
        let mach = flags as u8;
        let processor = PROCESSORS.iter().find(|processor| processor.mach == mach);
        let mut target = Self::new(processor.ok_or_else(|| TargetError::new(format!("unknown processor {mach:#x}")))?);
        for (setting, shift) in [(&mut target.xnack, XNACK_SHIFT), (&mut target.sramecc, SRAMECC_SHIFT)] {
            if *setting == Setting::Any && flags >> shift & 2 != 0 {
                *setting = Setting::named(flags >> shift & 1 != 0);
            }
        }
        Ok(target)
    }

    /// Whether code for this target loads on `device`. A feature that the code names must be in that state there.
    pub fn runs_on(&self, device: &Target) -> bool {
        let fits = |code: Setting, device: Setting| match code {
            Setting::On => device == Setting::On,
            Setting::Off => matches!(device, Setting::Off | Setting::Unsupported),
            Setting::Any | Setting::Unsupported => true,
        };
        (self.name() == device.name() || self.processor.covers.contains(&device.name()))
            && fits(self.xnack, device.xnack)
            && fits(self.sramecc, device.sramecc)
    }
}

/// Whether the architecture is `r600`, and the runtime.
fn parse_triple(text: &str) -> Result<(bool, Os), TargetError> {
    let invalid = |what: &str| {
        TargetError::new(format!("the triple `{text}` has {what}"))
            .help("use amdgcn-amd-amdhsa, amdgcn-amd-amdpal, amdgcn-mesa-mesa3d, amdgcn-- or r600--".to_owned())
    };
    // target-lexicon knows neither r600 nor the graphics runtimes, and takes no empty part.
    let mut parts = text.split('-').filter(|part| !part.is_empty());
    let architecture = parts.next().unwrap_or_default();
    let mut os = None;
    let is_amd = ["r600", "amdgpu"].contains(&architecture) || Target::named_by_triple(architecture).is_some();
    let mut known = String::from(if is_amd { "amdgcn" } else { architecture });
    for part in parts {
        match part {
            "amdpal" => os = Some(Os::AmdPal),
            "mesa3d" => os = Some(Os::Mesa3d),
            "mesa" | "unknown" | "none" | "opencl" | "amdgiz" | "amdgizcl" => {}
            _ => known.extend(["-", part]),
        }
    }
    let triple = Triple::from_str(&known).map_err(|_| invalid("a part that wavecc does not know"))?;
    match (triple.architecture, triple.operating_system) {
        (Architecture::Nvptx64, _) => Err(refuse_nvptx(text)),
        (Architecture::AmdGcn, OperatingSystem::AmdHsa) if architecture != "r600" => Ok((false, Os::AmdHsa)),
        (Architecture::AmdGcn, OperatingSystem::Unknown) => Ok((architecture == "r600", os.unwrap_or(Os::None))),
        (Architecture::AmdGcn, _) => Err(invalid("an operating system that does not load this code")),
        _ => Err(invalid("an architecture that is not an AMD GPU")),
    }
}
