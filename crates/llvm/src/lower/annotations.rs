//! What attributes and metadata mean to the IR. All that is not named here is ignored, `amdgpu-no-*` included:
//! front ends put those on functions that contradict them.

use super::{Constant, Lowering, Shape};
use crate::types::Ty;
use crate::{Result, names};
use wavecc_ir::{Access, Attributes, Denormals, Diagnostic, Extension, Flags, Inlining, Span, Type};

/// A metadata node, as far as it can matter.
#[derive(Clone, Debug, PartialEq)]
pub enum Metadata {
    Int(u64),
    Float(f64),
    String(String),
    Tuple(Vec<Metadata>),
    Other,
}

impl Metadata {
    /// Nodes that matter are this shallow. The limit also ends cycles.
    pub const DEPTH: u32 = 2;
    /// They are small too, so a longer list or string is read as [`Metadata::Other`], apart from the list of module flags.
    /// That keeps nodes which share their parts from unfolding into far more than the input.
    pub const ITEMS: usize = 16;
    const STRING_BYTES: usize = 64;

    pub fn string(text: &[u8]) -> Metadata {
        if text.len() > Self::STRING_BYTES {
            Metadata::Other
        } else {
            Metadata::String(String::from_utf8_lossy(text).into())
        }
    }

    pub fn of(constant: &Constant) -> Metadata {
        match (constant.ty, &constant.shape) {
            (Ty::Value(Type::F32), &Shape::Bits(bits)) => Metadata::Float(f32::from_bits(bits as u32).into()),
            (Ty::Value(ty), &Shape::Bits(bits)) if ty.is_int() => Metadata::Int(bits),
            _ => Metadata::Other,
        }
    }

    pub fn items(&self) -> &[Metadata] {
        if let Metadata::Tuple(items) = self { items } else { &[] }
    }

    pub fn is_string(&self, text: &str) -> bool {
        matches!(self, Metadata::String(string) if string == text)
    }
}

/// A kind of metadata on an instruction that changes the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Attachment {
    /// Its presence sets this [`Access`] hint.
    Hint(u8),
    FpMath,
    Mmra,
    Loop,
}

impl Attachment {
    pub const HINTS: [(&str, u8); 5] = [
        ("nontemporal", Access::NONTEMPORAL),
        ("invariant.load", Access::INVARIANT),
        ("amdgpu.noclobber", Access::UNCLOBBERED),
        ("amdgpu.no.fine.grained.memory", Access::COARSE_GRAINED),
        ("amdgpu.ignore.denormal.mode", Access::IGNORE_DENORMALS),
    ];

    #[inline]
    pub fn from_name(name: &str) -> Option<Attachment> {
        match name {
            "dbg" | "tbaa" => None,
            "fpmath" => Some(Attachment::FpMath),
            "mmra" => Some(Attachment::Mmra),
            "llvm.loop" => Some(Attachment::Loop),
            _ => Self::HINTS.iter().find(|hint| hint.0 == name).map(|hint| Attachment::Hint(hint.1)),
        }
    }

    pub fn meaning(self, node: &Metadata) -> Annotations {
        let mut found = Annotations::default();
        match (self, node.items()) {
            (Attachment::Hint(hint), _) => found.hints = hint,
            (Attachment::FpMath, &[Metadata::Float(ulp)]) if ulp >= 2.5 => found.flags = Flags::ULP_1 | Flags::ULP_2_5,
            (Attachment::FpMath, &[Metadata::Float(ulp)]) if ulp >= 1.0 => found.flags = Flags::ULP_1,
            (Attachment::FpMath, _) => {}
            (Attachment::Loop, items) => {
                let copies = items.iter().filter_map(|item| match item.items() {
                    [key] if key.is_string("llvm.loop.unroll.disable") => Some(1),
                    [key] if key.is_string("llvm.loop.unroll.enable") || key.is_string("llvm.loop.unroll.full") => {
                        Some(0)
                    }
                    [key, Metadata::Int(count)] if key.is_string("llvm.loop.unroll.count") => Some(*count),
                    _ => None,
                });
                found.copies = copies.max().map(|copies| copies.try_into().unwrap_or(u16::MAX));
            }
            (Attachment::Mmra, items) => {
                // The node is one tag or a list of them.
                let mut spaces = items.iter().chain([node]).filter_map(|tag| match tag.items() {
                    [key, space] if key.is_string("amdgpu-synchronize-as") || key.is_string("amdgpu-as") => Some(space),
                    _ => None,
                });
                if spaces.clone().next().is_some() && spaces.all(|space| space.is_string("local")) {
                    found.hints = Access::LOCAL_ONLY;
                }
            }
        }
        found
    }
}

/// What an instruction's alignment and metadata say.
#[derive(Clone, Copy, Debug, Default)]
pub struct Annotations {
    pub align: Option<u32>,
    pub flags: Flags,
    pub hints: u8,
    /// On a branch: the operand of an `Intrinsic::Unroll` for its loop.
    pub copies: Option<u16>,
}

impl Annotations {
    pub fn add(&mut self, other: Annotations) {
        self.flags = self.flags | other.flags;
        self.hints |= other.hints;
        self.copies = self.copies.or(other.copies);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ParamAttributes {
    pub extension: Extension,
    pub in_register: bool,
    pub no_alias: bool,
    pub read_only: bool,
    pub write_only: bool,
    pub align: Option<u32>,
    pub by_reference: Option<Ty>,
    pub by_value: Option<Ty>,
}

/// What a function's attributes add to each of its instructions.
#[derive(Clone, Copy, Debug, Default)]
pub struct Defaults {
    pub float_flags: Flags,
    pub float_atomic_hints: u8,
    /// The high half of every address in space 6.
    pub address_high_bits: u32,
}

#[derive(Clone, Debug, Default)]
pub struct FunctionAttributes {
    pub attributes: Attributes,
    pub(super) defaults: Defaults,
    pub(super) processor: Option<String>,
    pub(super) features: Option<String>,
    /// The general denormal mode must not replace the one given for f32.
    has_f32_mode: bool,
}

impl FunctionAttributes {
    pub fn set_keyword(&mut self, keyword: &str) {
        match keyword {
            "alwaysinline" => self.attributes.inlining = Inlining::Always,
            "noinline" => self.attributes.inlining = Inlining::Never,
            _ => {}
        }
    }

    /// Flushing needs leave for both results and operands.
    pub fn set_denormals(&mut self, f32_only: bool, modes: &str) -> Option<()> {
        let mut mode = Some(Denormals::Flush);
        for part in modes.split([',', '|']) {
            match part.trim() {
                "preserve-sign" | "positive-zero" | "preservesign" | "positivezero" => {}
                "ieee" | "" => mode = mode.and(Some(Denormals::Ieee)),
                "dynamic" => mode = None,
                _ => return None,
            }
        }
        if !f32_only {
            self.attributes.other_denormals = mode;
        }
        if f32_only || !self.has_f32_mode {
            self.attributes.f32_denormals = mode;
        }
        self.has_f32_mode |= f32_only;
        Some(())
    }

    pub fn set_string(&mut self, key: &str, value: &str) -> Result<()> {
        let invalid = || Diagnostic::error(Span::NONE, format!("`{value}` is not a supported value for `{key}`"));
        self.apply_string(key, value).ok_or_else(invalid)
    }

    fn apply_string(&mut self, key: &str, value: &str) -> Option<()> {
        let number = |text: &str| text.trim().parse::<u32>().ok();
        let mut promise = |flag| self.defaults.float_flags = self.defaults.float_flags | flag;
        match (key, value) {
            ("denormal-fp-math", _) => self.set_denormals(false, value)?,
            ("denormal-fp-math-f32", _) => self.set_denormals(true, value)?,
            ("amdgpu-flat-work-group-size", _) => {
                let (least, most) = value.split_once(',')?;
                let (least, most) = (number(least)?, number(most)?);
                // As in LLVM, an impossible range stands for the default.
                let possible = (1..=most).contains(&least) && most <= 1024;
                self.attributes.flat_workgroup_size = possible.then_some((least, most));
            }
            ("amdgpu-waves-per-eu", _) => {
                let (least, most) = value.split_once(',').unwrap_or((value, "0"));
                self.attributes.waves_per_eu = Some((number(least)?, number(most)?)).filter(|&range| range != (0, 0));
            }
            ("amdgpu-32bit-address-high-bits", _) => {
                let hex = value.strip_prefix("0x").map(|digits| u32::from_str_radix(digits, 16).ok());
                self.defaults.address_high_bits = hex.unwrap_or_else(|| number(value))?;
            }
            ("uniform-work-group-size", _) => self.attributes.uniform_workgroup_size = value != "false",
            ("target-cpu", _) if !value.is_empty() => self.processor = Some(value.into()),
            ("target-features", _) => self.features = Some(value.into()),
            ("no-nans-fp-math", "true") => promise(Flags::NNAN),
            ("no-infs-fp-math", "true") => promise(Flags::NINF),
            ("no-signed-zeros-fp-math", "true") => promise(Flags::NSZ),
            ("amdgpu-unsafe-fp-atomics", "true") => {
                self.defaults.float_atomic_hints = Access::COARSE_GRAINED | Access::IGNORE_DENORMALS;
            }
            _ => {}
        }
        Some(())
    }

    /// Applies `!reqd_work_group_size`.
    pub fn require_workgroup_size(&mut self, node: &Metadata) -> Result<()> {
        let &[Metadata::Int(x @ 1..=1024), Metadata::Int(y @ 1..=1024), Metadata::Int(z @ 1..=1024)] = node.items()
        else {
            return Err(Diagnostic::error(Span::NONE, "`!reqd_work_group_size` must hold three sizes from 1 to 1024"));
        };
        self.attributes.required_workgroup_size = Some([x, y, z].map(|size| size as u32));
        Ok(())
    }
}

impl Lowering {
    pub fn set_triple(&mut self, triple: &str) -> Result<()> {
        let architecture = triple.split('-').next().unwrap_or_default();
        self.narrow_pointers |= architecture == "r600";
        if !(matches!(architecture, "" | "amdgcn" | "r600") || architecture.starts_with("amdgpu")) {
            return Err(self
                .error(format!("IR for the architecture `{architecture}` is not supported"))
                .help("generate IR for `amdgcn-amd-amdhsa`"));
        }
        self.module.triple = Some(triple.into());
        Ok(())
    }

    pub fn set_module_flag(&mut self, flag: &Metadata) -> Result<()> {
        if let [_, key, Metadata::Int(version)] = flag.items()
            && (key.is_string("amdhsa_code_object_version") || key.is_string("amdgpu_code_object_version"))
        {
            if !matches!(version, 400 | 500 | 600) {
                let message = format!("code object version {version} is not supported");
                return Err(self.error(message).help("use 400, 500 or 600"));
            }
            self.module.code_object_version = Some((version / 100) as u8);
        }
        Ok(())
    }

    pub fn add_printf_format(&mut self, format: String) -> Result<()> {
        self.spend(format.len() / 32)?;
        self.module.printf_formats.push(format);
        Ok(())
    }

    /// Applies the name in `syncscope("...")`.
    pub fn set_scope(&self, access: &mut Access, name: &str) -> Result<()> {
        let plain = name.strip_suffix("-one-as").unwrap_or(if name == "one-as" { "" } else { name });
        access.scope = names::scope(plain).ok_or_else(|| self.error(format!("unknown scope `{name}`")))?;
        access.hints |= if plain == name { 0 } else { Access::ONE_ADDRESS_SPACE };
        Ok(())
    }
}
