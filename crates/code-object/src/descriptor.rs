//! The 64-byte kernel descriptor (AMDGPUUsage, "Kernel Descriptor") as a set of named bit fields.

/// A run of bits in a kernel descriptor. None crosses a dword.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    first_bit: u16,
    width: u8,
}

const RSRC3: u16 = 352;
const RSRC1: u16 = 384;
const RSRC2: u16 = 416;
const PROPERTIES: u16 = 448;

const fn bits(first_bit: u16, width: u8) -> Field {
    Field { first_bit, width }
}

impl Field {
    pub const GROUP_SEGMENT_SIZE: Self = bits(0, 32);
    pub const PRIVATE_SEGMENT_SIZE: Self = bits(32, 32);
    pub const KERNARG_SIZE: Self = bits(64, 32);

    pub const RSRC3: Self = bits(RSRC3, 32);
    /// gfx90a to gfx950: the first AGPR's place in the register file, divided by 4, less 1.
    pub const ACCUM_OFFSET: Self = bits(RSRC3, 6);
    pub const TG_SPLIT: Self = bits(RSRC3 + 16, 1);
    /// GFX10 and GFX11.
    pub const SHARED_VGPR_COUNT: Self = bits(RSRC3, 4);
    /// In units of 128 bytes.
    pub const INST_PREF_SIZE_GFX11: Self = bits(RSRC3 + 4, 6);
    pub const INST_PREF_SIZE: Self = bits(RSRC3 + 4, 8);

    pub const RSRC1: Self = bits(RSRC1, 32);
    /// Granules of VGPRs, less 1.
    pub const VGPR_BLOCKS: Self = bits(RSRC1, 6);
    /// Granules of eight SGPRs, less 1. Zero from GFX10.
    pub const SGPR_BLOCKS: Self = bits(RSRC1 + 6, 4);
    pub const ROUND_MODE_32: Self = bits(RSRC1 + 12, 2);
    pub const ROUND_MODE_16_64: Self = bits(RSRC1 + 14, 2);
    /// Bit 0 keeps denormal inputs and bit 1 denormal results.
    pub const DENORM_MODE_32: Self = bits(RSRC1 + 16, 2);
    pub const DENORM_MODE_16_64: Self = bits(RSRC1 + 18, 2);
    /// Before GFX12.
    pub const DX10_CLAMP: Self = bits(RSRC1 + 21, 1);
    /// From GFX12.
    pub const ROUND_ROBIN: Self = bits(RSRC1 + 21, 1);
    /// Before GFX12.
    pub const IEEE_MODE: Self = bits(RSRC1 + 23, 1);
    pub const FP16_OVERFLOW: Self = bits(RSRC1 + 26, 1);
    pub const WGP_MODE: Self = bits(RSRC1 + 29, 1);
    pub const MEMORY_ORDERED: Self = bits(RSRC1 + 30, 1);
    pub const FORWARD_PROGRESS: Self = bits(RSRC1 + 31, 1);

    pub const RSRC2: Self = bits(RSRC2, 32);
    /// Where scratch is not architected, this also asks for the SGPR with the wave's scratch offset.
    pub const PRIVATE_SEGMENT: Self = bits(RSRC2, 1);
    pub const USER_SGPR_COUNT: Self = bits(RSRC2 + 1, 5);
    pub const WORKGROUP_ID_X: Self = bits(RSRC2 + 7, 1);
    pub const WORKGROUP_ID_Y: Self = bits(RSRC2 + 8, 1);
    pub const WORKGROUP_ID_Z: Self = bits(RSRC2 + 9, 1);
    pub const WORKGROUP_INFO: Self = bits(RSRC2 + 10, 1);
    /// 0 gives X, 1 adds Y and 2 adds Z.
    pub const WORKITEM_ID: Self = bits(RSRC2 + 11, 2);
    /// Zero under HSA, where the dispatch packet gives the size.
    pub const LDS_BLOCKS: Self = bits(RSRC2 + 15, 9);
    pub const EXCEPTION_INVALID_OP: Self = bits(RSRC2 + 24, 1);
    pub const EXCEPTION_DENORM_SOURCE: Self = bits(RSRC2 + 25, 1);
    pub const EXCEPTION_DIV_ZERO: Self = bits(RSRC2 + 26, 1);
    pub const EXCEPTION_OVERFLOW: Self = bits(RSRC2 + 27, 1);
    pub const EXCEPTION_UNDERFLOW: Self = bits(RSRC2 + 28, 1);
    pub const EXCEPTION_INEXACT: Self = bits(RSRC2 + 29, 1);
    pub const EXCEPTION_INT_DIV_ZERO: Self = bits(RSRC2 + 30, 1);

    pub const SGPR_PRIVATE_SEGMENT_BUFFER: Self = bits(PROPERTIES, 1);
    pub const SGPR_DISPATCH_PTR: Self = bits(PROPERTIES + 1, 1);
    pub const SGPR_QUEUE_PTR: Self = bits(PROPERTIES + 2, 1);
    pub const SGPR_KERNARG_SEGMENT_PTR: Self = bits(PROPERTIES + 3, 1);
    pub const SGPR_DISPATCH_ID: Self = bits(PROPERTIES + 4, 1);
    pub const SGPR_FLAT_SCRATCH_INIT: Self = bits(PROPERTIES + 5, 1);
    pub const SGPR_PRIVATE_SEGMENT_SIZE: Self = bits(PROPERTIES + 6, 1);
    pub const WAVE32: Self = bits(PROPERTIES + 10, 1);
    pub const USES_DYNAMIC_STACK: Self = bits(PROPERTIES + 11, 1);
    /// In dwords, like the offset.
    pub const KERNARG_PRELOAD_LENGTH: Self = bits(464, 7);
    pub const KERNARG_PRELOAD_OFFSET: Self = bits(471, 9);

    /// The user SGPRs in the order in which a wave receives them, each with its size in registers.
    pub const USER_SGPRS: [(Self, u32); 7] = [
        (Self::SGPR_PRIVATE_SEGMENT_BUFFER, 4),
        (Self::SGPR_DISPATCH_PTR, 2),
        (Self::SGPR_QUEUE_PTR, 2),
        (Self::SGPR_KERNARG_SEGMENT_PTR, 2),
        (Self::SGPR_DISPATCH_ID, 2),
        (Self::SGPR_FLAT_SCRATCH_INIT, 2),
        (Self::SGPR_PRIVATE_SEGMENT_SIZE, 1),
    ];

    /// The largest value that fits.
    pub const fn max(self) -> u32 {
        u32::MAX >> (32 - self.width)
    }

    fn place(self) -> (usize, u16) {
        (usize::from(self.first_bit / 32), self.first_bit % 32)
    }
}

/// What the command processor needs to know to start a kernel's waves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelDescriptor([u32; 16]);

impl KernelDescriptor {
    pub const SIZE: usize = 64;
    /// The byte offset of the distance from the descriptor to the kernel's first instruction.
    pub(crate) const ENTRY_FIELD: u64 = 16;

    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        let (dwords, _) = bytes.as_chunks();
        Self(std::array::from_fn(|i| u32::from_le_bytes(dwords[i])))
    }

    pub fn to_bytes(&self) -> [u8; Self::SIZE] {
        std::array::from_fn(|i| self.0[i / 4].to_le_bytes()[i % 4])
    }

    pub fn get(&self, field: Field) -> u32 {
        let (dword, shift) = field.place();
        self.0[dword] >> shift & field.max()
    }

    pub fn has(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Panics if the value does not fit.
    pub fn set(&mut self, field: Field, value: impl Into<u32>) {
        let value = value.into();
        assert!(value <= field.max(), "{value} does not fit {field:?}");
        let (dword, shift) = field.place();
        self.0[dword] = self.0[dword] & !(field.max() << shift) | value << shift;
    }

    /// The distance in bytes from the descriptor to the kernel's first instruction.
    pub fn entry_offset(&self) -> i64 {
        i64::from(self.0[4]) | i64::from(self.0[5]) << 32
    }

    pub fn set_entry_offset(&mut self, offset: i64) {
        self.0[4] = offset as u32;
        self.0[5] = (offset >> 32) as u32;
    }

    /// How many user SGPRs the enabled inputs and the preloaded arguments fill.
    pub fn enabled_user_sgprs(&self) -> u32 {
        let inputs: u32 = Field::USER_SGPRS.iter().map(|&(field, count)| self.get(field) * count).sum();
        inputs + self.get(Field::KERNARG_PRELOAD_LENGTH)
    }
}
