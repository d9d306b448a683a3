//! What the HSA metadata note says about a kernel (AMDGPUUsage, "Code Object V3 Metadata" and later).
//!
//! The writer goes straight from these types to MessagePack, with keys in LLVM's sorted order.

use crate::Document;
use crate::document::Encoder;
use crate::error::{Error, Result};

/// An enum whose variants the metadata spells as strings.
macro_rules! spelled {
    ($(#[$doc:meta])* $type:ident { $($(#[$attribute:meta])* $variant:ident $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum $type { $($(#[$attribute])* $variant,)* }

        impl $type {
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($name => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

spelled! {
    /// What the runtime must put in an argument. The runtime fills hidden ones without the caller's help.
    ArgumentKind {
        #[default]
        ByValue "by_value",
        GlobalBuffer "global_buffer",
        DynamicSharedPointer "dynamic_shared_pointer",
        Sampler "sampler",
        Image "image",
        Pipe "pipe",
        Queue "queue",
        HiddenGlobalOffsetX "hidden_global_offset_x",
        HiddenGlobalOffsetY "hidden_global_offset_y",
        HiddenGlobalOffsetZ "hidden_global_offset_z",
        HiddenNone "hidden_none",
        HiddenPrintfBuffer "hidden_printf_buffer",
        HiddenHostcallBuffer "hidden_hostcall_buffer",
        HiddenDefaultQueue "hidden_default_queue",
        HiddenCompletionAction "hidden_completion_action",
        HiddenMultigridSyncArg "hidden_multigrid_sync_arg",
        HiddenBlockCountX "hidden_block_count_x",
        HiddenBlockCountY "hidden_block_count_y",
        HiddenBlockCountZ "hidden_block_count_z",
        HiddenGroupSizeX "hidden_group_size_x",
        HiddenGroupSizeY "hidden_group_size_y",
        HiddenGroupSizeZ "hidden_group_size_z",
        HiddenRemainderX "hidden_remainder_x",
        HiddenRemainderY "hidden_remainder_y",
        HiddenRemainderZ "hidden_remainder_z",
        HiddenGridDims "hidden_grid_dims",
        HiddenHeapV1 "hidden_heap_v1",
        HiddenDynamicLdsSize "hidden_dynamic_lds_size",
        HiddenPrivateBase "hidden_private_base",
        HiddenSharedBase "hidden_shared_base",
        HiddenQueuePtr "hidden_queue_ptr",
    }
}

impl ArgumentKind {
    pub fn is_hidden(self) -> bool {
        self as u8 >= Self::HiddenGlobalOffsetX as u8
    }
}

spelled! {
    AddressSpace {
        #[default]
        Generic "generic",
        Global "global",
        Region "region",
        Local "local",
        Constant "constant",
        Private "private",
    }
}

spelled! {
    Access {
        ReadOnly "read_only",
        WriteOnly "write_only",
        #[default]
        ReadWrite "read_write",
    }
}

/// One slot of the kernel argument segment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Argument {
    pub kind: ArgumentKind,
    pub offset: u32,
    pub size: u32,
    pub name: Option<String>,
    pub type_name: Option<String>,
    pub address_space: Option<AddressSpace>,
    /// The alignment of the LDS that a [`ArgumentKind::DynamicSharedPointer`] points at.
    pub pointee_align: Option<u32>,
    /// The qualifier in the source.
    pub access: Option<Access>,
    /// What the code does.
    pub actual_access: Option<Access>,
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
    pub is_pipe: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelMetadata {
    pub name: String,
    /// The name of the descriptor.
    pub symbol: String,
    /// Hidden ones included.
    pub arguments: Vec<Argument>,
    pub kernarg_segment_size: u32,
    pub kernarg_segment_align: u32,
    pub group_segment_fixed_size: u32,
    pub private_segment_fixed_size: u32,
    pub uses_dynamic_stack: bool,
    pub wavefront_size: u32,
    /// With the extra ones: VCC, the XNACK mask and flat scratch.
    pub sgpr_count: u32,
    /// With the AGPRs, where they share the register file.
    pub vgpr_count: u32,
    /// Only for processors that have AGPRs.
    pub agpr_count: Option<u32>,
    pub sgpr_spill_count: u32,
    pub vgpr_spill_count: u32,
    pub max_flat_workgroup_size: u32,
    pub reqd_workgroup_size: Option<[u32; 3]>,
    pub workgroup_size_hint: Option<[u32; 3]>,
    pub uniform_work_group_size: bool,
    /// Only for processors that have work-group processors.
    pub workgroup_processor_mode: Option<bool>,
    /// `init` or `fini`, for a kernel that the runtime launches by itself.
    pub kind: Option<String>,
    pub language: Option<String>,
    pub language_version: Option<[u32; 2]>,
}

/// A map entry's value. Entries that are `Absent` are left out.
#[derive(Clone, Copy)]
enum Entry<'a> {
    Absent,
    Flag(bool),
    Number(u32),
    Text(&'a str),
    Numbers(&'a [u32]),
    Arguments(&'a [Argument]),
}

use Entry::*;

fn only_if(present: bool, entry: Entry<'_>) -> Entry<'_> {
    if present { entry } else { Absent }
}

fn encode_map(out: &mut Encoder, entries: &[(&str, Entry)]) {
    let present = entries.iter().filter(|(_, entry)| !matches!(entry, Absent));
    out.map(present.clone().count());
    for &(key, entry) in present {
        out.string(key);
        match entry {
            Absent => {}
            Flag(flag) => out.boolean(flag),
            Number(number) => out.unsigned(number.into()),
            Text(text) => out.string(text),
            Numbers(numbers) => {
                out.array(numbers.len());
                numbers.iter().for_each(|&number| out.unsigned(number.into()));
            }
            Arguments(arguments) => {
                out.array(arguments.len());
                arguments.iter().for_each(|argument| argument.encode(out));
            }
        }
    }
}

/// Typed access to a map that was read.
struct Map<'a>(&'a Document);

impl<'a> Map<'a> {
    fn text(&self, key: &str) -> Option<&'a str> {
        self.0.get(key)?.as_str()
    }

    fn number(&self, key: &str) -> Option<u32> {
        self.0.get(key)?.as_u32()
    }

    fn flag(&self, key: &str) -> bool {
        self.number(key).is_some_and(|number| number != 0)
    }

    fn numbers<const N: usize>(&self, key: &str) -> Option<[u32; N]> {
        let numbers: Option<Vec<u32>> = self.0.get(key)?.elements().iter().map(Document::as_u32).collect();
        numbers?.try_into().ok()
    }

    fn required<T>(&self, key: &str, read: impl Fn(&Self, &str) -> Option<T>) -> Result<T> {
        read(self, key).ok_or_else(|| Error::new(format!("the kernel metadata has no valid `{key}`")))
    }
}

impl Argument {
    pub fn new(kind: ArgumentKind, offset: u32, size: u32) -> Self {
        Self { kind, offset, size, ..Self::default() }
    }

    fn encode(&self, out: &mut Encoder) {
        encode_map(
            out,
            &[
                (".access", self.access.map_or(Absent, |access| Text(access.name()))),
                (".actual_access", self.actual_access.map_or(Absent, |access| Text(access.name()))),
                (".address_space", self.address_space.map_or(Absent, |space| Text(space.name()))),
                (".is_const", only_if(self.is_const, Flag(true))),
                (".is_pipe", only_if(self.is_pipe, Flag(true))),
                (".is_restrict", only_if(self.is_restrict, Flag(true))),
                (".is_volatile", only_if(self.is_volatile, Flag(true))),
                (".name", self.name.as_deref().map_or(Absent, Text)),
                (".offset", Number(self.offset)),
                (".pointee_align", self.pointee_align.map_or(Absent, Number)),
                (".size", Number(self.size)),
                (".type_name", self.type_name.as_deref().map_or(Absent, Text)),
                (".value_kind", Text(self.kind.name())),
            ],
        );
    }

    fn read(document: &Document) -> Result<Self> {
        let map = Map(document);
        // Runtimes leave alone the hidden arguments that are newer than they are.
        let kind = |name: &str| {
            ArgumentKind::from_name(name).or(name.starts_with("hidden_").then_some(ArgumentKind::HiddenNone))
        };
        Ok(Self {
            kind: map.required(".value_kind", |map, key| kind(map.text(key)?))?,
            offset: map.required(".offset", Map::number)?,
            size: map.required(".size", Map::number)?,
            name: map.text(".name").map(String::from),
            type_name: map.text(".type_name").map(String::from),
            address_space: map.text(".address_space").and_then(AddressSpace::from_name),
            pointee_align: map.number(".pointee_align"),
            access: map.text(".access").and_then(Access::from_name),
            actual_access: map.text(".actual_access").and_then(Access::from_name),
            is_const: map.flag(".is_const"),
            is_restrict: map.flag(".is_restrict"),
            is_volatile: map.flag(".is_volatile"),
            is_pipe: map.flag(".is_pipe"),
        })
    }
}

impl KernelMetadata {
    pub(crate) fn encode(&self, out: &mut Encoder) {
        encode_map(
            out,
            &[
                (".agpr_count", self.agpr_count.map_or(Absent, Number)),
                (".args", Arguments(&self.arguments)),
                (".group_segment_fixed_size", Number(self.group_segment_fixed_size)),
                (".kernarg_segment_align", Number(self.kernarg_segment_align)),
                (".kernarg_segment_size", Number(self.kernarg_segment_size)),
                (".kind", self.kind.as_deref().map_or(Absent, Text)),
                (".language", self.language.as_deref().map_or(Absent, Text)),
                (".language_version", self.language_version.as_ref().map_or(Absent, |version| Numbers(version))),
                (".max_flat_workgroup_size", Number(self.max_flat_workgroup_size)),
                (".name", Text(&self.name)),
                (".private_segment_fixed_size", Number(self.private_segment_fixed_size)),
                (".reqd_workgroup_size", self.reqd_workgroup_size.as_ref().map_or(Absent, |size| Numbers(size))),
                (".sgpr_count", Number(self.sgpr_count)),
                (".sgpr_spill_count", Number(self.sgpr_spill_count)),
                (".symbol", Text(&self.symbol)),
                (".uniform_work_group_size", only_if(self.uniform_work_group_size, Number(1))),
                (".uses_dynamic_stack", Flag(self.uses_dynamic_stack)),
                (".vgpr_count", Number(self.vgpr_count)),
                (".vgpr_spill_count", Number(self.vgpr_spill_count)),
                (".wavefront_size", Number(self.wavefront_size)),
                (".workgroup_processor_mode", self.workgroup_processor_mode.map_or(Absent, |on| Number(on.into()))),
                (".workgroup_size_hint", self.workgroup_size_hint.as_ref().map_or(Absent, |size| Numbers(size))),
            ],
        );
    }

    pub(crate) fn read(document: &Document) -> Result<Self> {
        let map = Map(document);
        let arguments = document.get(".args").map_or(&[][..], Document::elements);
        Ok(Self {
            name: map.required(".name", Map::text)?.into(),
            symbol: map.required(".symbol", Map::text)?.into(),
            arguments: arguments.iter().map(Argument::read).collect::<Result<_>>()?,
            kernarg_segment_size: map.required(".kernarg_segment_size", Map::number)?,
            kernarg_segment_align: map.required(".kernarg_segment_align", Map::number)?,
            group_segment_fixed_size: map.required(".group_segment_fixed_size", Map::number)?,
            private_segment_fixed_size: map.required(".private_segment_fixed_size", Map::number)?,
            uses_dynamic_stack: map.flag(".uses_dynamic_stack"),
            wavefront_size: map.required(".wavefront_size", Map::number)?,
            sgpr_count: map.required(".sgpr_count", Map::number)?,
            vgpr_count: map.required(".vgpr_count", Map::number)?,
            agpr_count: map.number(".agpr_count"),
            sgpr_spill_count: map.number(".sgpr_spill_count").unwrap_or(0),
            vgpr_spill_count: map.number(".vgpr_spill_count").unwrap_or(0),
            max_flat_workgroup_size: map.required(".max_flat_workgroup_size", Map::number)?,
            reqd_workgroup_size: map.numbers(".reqd_workgroup_size"),
            workgroup_size_hint: map.numbers(".workgroup_size_hint"),
            uniform_work_group_size: map.flag(".uniform_work_group_size"),
            workgroup_processor_mode: map.number(".workgroup_processor_mode").map(|mode| mode != 0),
            kind: map.text(".kind").map(String::from),
            language: map.text(".language").map(String::from),
            language_version: map.numbers(".language_version"),
        })
    }
}
