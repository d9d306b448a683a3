//! Compute kernels for PAL, Mesa and the bare triple, whose drivers take register settings and not descriptors.

use wavecc_isa::{Generation, Target};

use crate::builder::KERNEL_ALIGN;
use crate::unit::isa_name;
use crate::*;

/// Byte addresses of the dispatch registers. PAL numbers them in dwords.
const COMPUTE_PGM_RSRC1: u32 = 0xb848;
const COMPUTE_PGM_RSRC2: u32 = 0xb84c;
const COMPUTE_TMPRING_SIZE: u32 = 0xb860;
/// Not registers: statistics for the driver to show.
const SPILLED_SGPRS: u32 = 4;
const SPILLED_VGPRS: u32 = 8;

/// The size of `amd_kernel_code_t`.
pub(crate) const KERNEL_HEADER_SIZE: usize = 256;

impl UnitBuilder {
    pub(crate) fn define_graphics_driver_kernel(&mut self, id: SymbolId, code: Code, kernel: &KernelDescription) {
        let target = &self.unit.target;
        let settings = [
            [COMPUTE_PGM_RSRC1, kernel.descriptor.get(Field::RSRC1)],
            [COMPUTE_PGM_RSRC2, rsrc2_with_lds(target, kernel)],
            [COMPUTE_TMPRING_SIZE, scratch_blocks(target, kernel) << 12],
            [SPILLED_SGPRS, kernel.metadata.sgpr_spill_count],
            [SPILLED_VGPRS, kernel.metadata.vgpr_spill_count],
        ];
        if self.unit.container == Container::Mesa3d {
            let bytes = [&kernel_header(target, kernel)[..], code.bytes].concat();
            let moved = |relocation: &Relocation| Relocation {
                offset: relocation.offset + KERNEL_HEADER_SIZE as u64,
                ..*relocation
            };
            let relocations: Vec<_> = code.relocations.iter().map(moved).collect();
            self.define_code(id, Code { bytes: &bytes, relocations: &relocations }, KERNEL_ALIGN);
            self.unit.symbols[id.index()].kind = SymbolKind::LegacyKernel;
        } else {
            self.define_code(id, code, KERNEL_ALIGN);
        }
        if self.unit.container != Container::Pal {
            let section = self.section(".AMDGPU.config", SectionKind::Unloaded, 1);
            self.unit.sections[section.index()]
                .bytes
                .extend(settings.as_flattened().iter().flat_map(|word| word.to_le_bytes()));
        }
    }

    pub(crate) fn add_graphics_driver_notes(&mut self) {
        let Unit { target, container, notes, .. } = &mut self.unit;
        notes.push(Note { kind: NoteKind::IsaName, contents: isa_name(target).into_bytes() });
        if *container == Container::Pal {
            let pipelines = self.kernels.iter().map(|kernel| pal_pipeline(target, kernel)).collect();
            notes.push(Note {
                kind: NoteKind::Metadata,
                contents: map([("amdpal.pipelines", Document::Array(pipelines))]).to_msgpack(),
            });
        }
    }
}

/// With no dispatch packet, the size of the LDS goes in the register.
fn rsrc2_with_lds(target: &Target, kernel: &KernelDescription) -> u32 {
    let granule = match target.lds_bytes() {
        ..=0x8000 => 256,
        0x8001..=0x10000 => 512,
        _ => 1280,
    };
    let mut descriptor = kernel.descriptor;
    descriptor.set(Field::LDS_BLOCKS, descriptor.get(Field::GROUP_SEGMENT_SIZE).div_ceil(granule));
    descriptor.get(Field::RSRC2)
}

fn scratch_blocks(target: &Target, kernel: &KernelDescription) -> u32 {
    let granule = if target.generation() >= Generation::Gfx11 { 256 } else { 1024 };
    kernel.descriptor.get(Field::PRIVATE_SEGMENT_SIZE).saturating_mul(kernel.metadata.wavefront_size).div_ceil(granule)
}

fn map<const N: usize>(entries: [(&str, Document); N]) -> Document {
    Document::Map(entries.into_iter().map(|(key, value)| (Document::String(key.into()), value)).collect())
}

fn pal_pipeline(target: &Target, kernel: &KernelDescription) -> Document {
    let number = |value: u32| Document::Int(value.into());
    let metadata = &kernel.metadata;
    let mut stage = map([
        (".entry_point", Document::String("_amdgpu_cs_main".into())),
        (".entry_point_symbol", Document::String(metadata.name.clone())),
        (".scratch_memory_size", number(metadata.private_segment_fixed_size.next_multiple_of(16))),
        (".sgpr_count", number(metadata.sgpr_count.max(1))),
        (".vgpr_count", number(metadata.vgpr_count.max(1))),
    ]);
    if let (Document::Map(entries), Some(count)) = (&mut stage, metadata.agpr_count) {
        entries.insert(0, (Document::String(".agpr_count".into()), number(count)));
    }
    let program =
        [(COMPUTE_PGM_RSRC1, kernel.descriptor.get(Field::RSRC1)), (COMPUTE_PGM_RSRC2, rsrc2_with_lds(target, kernel))];
    let registers = program.map(|(address, value)| (number(address / 4), number(value)));
    map([(".hardware_stages", map([(".cs", stage)])), (".registers", Document::Map(registers.into()))])
}

/// The fields of `amd_kernel_code_t` as assembly names them: name, first bit, width.
#[rustfmt::skip]
pub(crate) const HEADER_FIELDS: &[(&str, usize, usize)] = &[
    ("amd_code_version_major", 0, 32), ("amd_code_version_minor", 32, 32), ("amd_machine_kind", 64, 16),
    ("amd_machine_version_major", 80, 16), ("amd_machine_version_minor", 96, 16),
    ("amd_machine_version_stepping", 112, 16), ("kernel_code_entry_byte_offset", 128, 64),
    ("kernel_code_prefetch_byte_size", 256, 64),
    ("granulated_workitem_vgpr_count", 384, 6), ("granulated_wavefront_sgpr_count", 390, 4), ("priority", 394, 2),
    ("float_mode", 396, 8), ("priv", 404, 1), ("enable_dx10_clamp", 405, 1), ("debug_mode", 406, 1),
    ("enable_ieee_mode", 407, 1), ("enable_wgp_mode", 413, 1), ("enable_mem_ordered", 414, 1),
    ("enable_fwd_progress", 415, 1),
    ("enable_sgpr_private_segment_wave_byte_offset", 416, 1), ("user_sgpr_count", 417, 5),
    ("enable_trap_handler", 422, 1), ("enable_sgpr_workgroup_id_x", 423, 1), ("enable_sgpr_workgroup_id_y", 424, 1),
    ("enable_sgpr_workgroup_id_z", 425, 1), ("enable_sgpr_workgroup_info", 426, 1),
    ("enable_vgpr_workitem_id", 427, 2), ("enable_exception_msb", 429, 2), ("granulated_lds_size", 431, 9),
    ("enable_exception", 440, 7),
    ("enable_sgpr_private_segment_buffer", 448, 1), ("enable_sgpr_dispatch_ptr", 449, 1),
    ("enable_sgpr_queue_ptr", 450, 1), ("enable_sgpr_kernarg_segment_ptr", 451, 1), ("enable_sgpr_dispatch_id", 452, 1),
    ("enable_sgpr_flat_scratch_init", 453, 1), ("enable_sgpr_private_segment_size", 454, 1),
    ("enable_sgpr_grid_workgroup_count_x", 455, 1), ("enable_sgpr_grid_workgroup_count_y", 456, 1),
    ("enable_sgpr_grid_workgroup_count_z", 457, 1), ("enable_wavefront_size32", 458, 1),
    ("enable_ordered_append_gds", 464, 1), ("private_element_size", 465, 2), ("is_ptr64", 467, 1),
    ("is_dynamic_callstack", 468, 1), ("is_debug_enabled", 469, 1), ("is_xnack_enabled", 470, 1),
    ("workitem_private_segment_byte_size", 480, 32), ("workgroup_group_segment_byte_size", 512, 32),
    ("gds_segment_byte_size", 544, 32), ("kernarg_segment_byte_size", 576, 64), ("workgroup_fbarrier_count", 640, 32),
    ("wavefront_sgpr_count", 672, 16), ("workitem_vgpr_count", 688, 16), ("reserved_vgpr_first", 704, 16),
    ("reserved_vgpr_count", 720, 16), ("reserved_sgpr_first", 736, 16), ("reserved_sgpr_count", 752, 16),
    ("debug_wavefront_private_segment_offset_sgpr", 768, 16), ("debug_private_segment_buffer_sgpr", 784, 16),
    ("kernarg_segment_alignment", 800, 8), ("group_segment_alignment", 808, 8), ("private_segment_alignment", 816, 8),
    ("wavefront_size", 824, 8), ("call_convention", 832, 32), ("runtime_loader_kernel_symbol", 960, 64),
];

/// An `amd_kernel_code_t`.
pub(crate) struct KernelHeader(pub [u8; KERNEL_HEADER_SIZE]);

impl KernelHeader {
    /// What an empty `.amd_kernel_code_t` block gives.
    pub fn new(target: &Target) -> Self {
        let mut header = Self([0; KERNEL_HEADER_SIZE]);
        let [major, minor, stepping] = target.isa_version().map(u64::from);
        header.set_all(&[
            ("amd_code_version_major", 1),
            ("amd_code_version_minor", 2),
            ("amd_machine_kind", 1),
            ("amd_machine_version_major", major),
            ("amd_machine_version_minor", minor),
            ("amd_machine_version_stepping", stepping),
            ("kernel_code_entry_byte_offset", KERNEL_HEADER_SIZE as u64),
            ("kernarg_segment_alignment", 4),
            ("group_segment_alignment", 4),
            ("private_segment_alignment", 4),
            ("wavefront_size", target.wave_size().ilog2().into()),
            ("enable_wavefront_size32", (target.wave_size() == 32).into()),
            ("enable_wgp_mode", (!target.cu_mode()).into()),
            ("enable_mem_ordered", (target.generation() >= Generation::Gfx10).into()),
            ("enable_fwd_progress", (target.generation() >= Generation::Gfx10).into()),
            ("call_convention", u64::MAX),
        ]);
        header
    }

    pub fn get(&self, first_bit: usize, width: usize) -> u64 {
        (0..width).map(|i| u64::from(self.0[(first_bit + i) / 8] >> ((first_bit + i) % 8) & 1) << i).sum()
    }

    /// `None` if no field has that name.
    pub fn set(&mut self, name: &str, value: u64) -> Option<()> {
        let &(_, first_bit, width) = HEADER_FIELDS.iter().find(|field| field.0 == name)?;
        for (i, bit) in (first_bit..first_bit + width).enumerate() {
            self.0[bit / 8] = self.0[bit / 8] & !(1 << (bit % 8)) | ((value >> i) as u8 & 1) << (bit % 8);
        }
        Some(())
    }

    fn set_all(&mut self, fields: &[(&str, u64)]) {
        fields.iter().for_each(|&(name, value)| self.set(name, value).expect("the field is in the table"));
    }
}

fn kernel_header(target: &Target, kernel: &KernelDescription) -> [u8; KERNEL_HEADER_SIZE] {
    let (mut header, metadata) = (KernelHeader::new(target), &kernel.metadata);
    // The descriptor descends from this header, and keeps the two resource words and the enable bits in place.
    header.0[48..57].copy_from_slice(&kernel.descriptor.to_bytes()[48..57]);
    header.0[52..56].copy_from_slice(&rsrc2_with_lds(target, kernel).to_le_bytes());
    header.set_all(&[
        ("private_element_size", 1),
        ("is_ptr64", 1),
        ("is_dynamic_callstack", metadata.uses_dynamic_stack.into()),
        ("is_xnack_enabled", target.xnack().may_be_on().into()),
        ("workitem_private_segment_byte_size", metadata.private_segment_fixed_size.into()),
        ("workgroup_group_segment_byte_size", metadata.group_segment_fixed_size.into()),
        ("kernarg_segment_byte_size", metadata.kernarg_segment_size.into()),
        ("wavefront_sgpr_count", metadata.sgpr_count.into()),
        ("workitem_vgpr_count", metadata.vgpr_count.into()),
        ("kernarg_segment_alignment", metadata.kernarg_segment_align.max(16).ilog2().into()),
    ]);
    header.0
}
