//! The vocabulary of the tables. The build script includes this file too, so a word that a table may use and the
//! value it stands for are written once.

/// Declares an enum whose variants have a spelling in the tables.
macro_rules! named {
    ($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u8)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];
            pub const COUNT: usize = Self::ALL.len();

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            pub fn from_name(name: &str) -> Option<Self> {
                match name { $($text => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

named! {
    /// In order of age. CDNA counts as GFX9.
    Generation {
        R600 = "r600", R700 = "r700", Evergreen = "evergreen", NorthernIslands = "northern-islands",
        Gfx6 = "gfx6", Gfx7 = "gfx7", Gfx8 = "gfx8", Gfx9 = "gfx9", Gfx10 = "gfx10", Gfx11 = "gfx11", Gfx12 = "gfx12",
    }
}

named! {
    /// Processors that share opcodes and field layouts: a column of the instruction tables.
    Family {
        Gfx6 = "gfx6", Gfx7 = "gfx7", Gfx8 = "gfx8", Gfx9 = "gfx9", Cdna2 = "cdna2", Cdna3 = "cdna3",
        Gfx10 = "gfx10", Gfx10_3 = "gfx10.3", Gfx11 = "gfx11", Gfx12 = "gfx12",
    }
}

named! {
    /// A row of `formats.txt`.
    Format {
        Sop1 = "SOP1", Sop2 = "SOP2", Sopk = "SOPK", Sopc = "SOPC", Sopp = "SOPP", Smem = "SMEM",
        Vop1 = "VOP1", Vop2 = "VOP2", Vopc = "VOPC", Vop3 = "VOP3", Vop3b = "VOP3B", Vop3i = "VOP3I", Vop3p = "VOP3P",
        Mix = "MIX", Wmma = "WMMA", Mfma = "MFMA", MfmaScale = "MFMASCALE", DualX = "DUALX", DualY = "DUALY",
        Ds = "DS", Mubuf = "MUBUF", Mtbuf = "MTBUF", Flat = "FLAT", Global = "GLOBAL", Scratch = "SCRATCH",
        Mimg = "MIMG", Sample = "SAMPLE", Vintrp = "VINTRP", Vinterp = "VINTERP", LdsDir = "LDSDIR", Exp = "EXP",
    }
}

named! {
    /// The dword that may follow a vector format.
    Extension { None = "", Sdwa = "+SDWA", Dpp = "+DPP", Dpp8 = "+DPP8", Dpp8FetchInactive = "+DPP8FI", }
}

named! {
    /// What executes an operation. Unlike the format, this is the same in every generation.
    Unit {
        /// Program control too.
        Salu = "SALU",
        Smem = "SMEM",
        /// Matrix operations and interpolation too.
        Valu = "VALU",
        Ds = "DS", Flat = "FLAT", Global = "GLOBAL", Scratch = "SCRATCH", Mubuf = "MUBUF", Mtbuf = "MTBUF",
        Image = "MIMG", LdsDirect = "LDSDIR", Export = "EXP",
    }
}

impl Unit {
    /// Whether the unit is reached through the vector memory path.
    #[inline]
    pub const fn is_vmem(self) -> bool {
        matches!(self, Self::Flat | Self::Global | Self::Scratch | Self::Mubuf | Self::Mtbuf | Self::Image)
    }
}

impl Format {
    pub const fn unit(self) -> Unit {
        match self {
            Self::Sop1 | Self::Sop2 | Self::Sopk | Self::Sopc | Self::Sopp => Unit::Salu,
            Self::Smem => Unit::Smem,
            Self::Ds => Unit::Ds,
            Self::Mubuf => Unit::Mubuf,
            Self::Mtbuf => Unit::Mtbuf,
            Self::Flat => Unit::Flat,
            Self::Global => Unit::Global,
            Self::Scratch => Unit::Scratch,
            Self::Mimg | Self::Sample => Unit::Image,
            Self::LdsDir => Unit::LdsDirect,
            Self::Exp => Unit::Export,
            _ => Unit::Valu,
        }
    }

    /// Whether this is a four-byte vector format, which may have a promoted form.
    pub const fn is_short(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc | Self::Vintrp)
    }

    /// The layout that an operation of this format has in its long form.
    pub const fn promoted(self, has_second_result: bool) -> Self {
        match self {
            Self::Vintrp => Self::Vop3i,
            Self::Vop1 | Self::Vop2 | Self::Vopc | Self::Vop3 if has_second_result => Self::Vop3b,
            Self::Vop1 | Self::Vop2 | Self::Vopc => Self::Vop3,
            _ => self,
        }
    }
}

named! {
    /// The field of a format that holds an operand.
    Role {
        Dst = "dst", Dst1 = "dst1", Src0 = "src0", Src1 = "src1", Src2 = "src2", Src3 = "src3", Imm = "imm",
        /// The VGPR address.
        Addr = "addr",
        Data = "data", Data1 = "data1",
        /// The SGPR address, or the descriptor of a buffer or an image.
        Base = "base",
        Soffset = "soffset", Sampler = "sampler", Attr = "attr",
        /// Always the dword after the instruction.
        Literal = "literal",
        /// These four hold no operand; `formats.txt` says what they are.
        Immediate = "immediate", Both = "both", Tail = "tail", Addresses = "addresses",
    }
}

named! {
    /// How an operand's bits are read. For a tuple, the type of each element.
    Type {
        B16 = "b16", F16 = "f16", Bf16 = "bf16", B32 = "b32", F32 = "f32", B64 = "b64", F64 = "f64",
        PkB16 = "pkb16", PkF16 = "pkf16", PkBf16 = "pkbf16", PkB32 = "pkb32", PkF32 = "pkf32",
        /// A pair of f16 whose inline constants fill both halves.
        SplatF16 = "splat16",
        /// A bit per lane: as wide as the wave, though the tables say two dwords.
        Mask = "mask",
        /// Formatted 16-bit components: two to a dword, or one with `Feature::UnpackedD16`.
        D16 = "d16",
        /// This and the types below are `Operand::Imm`. They differ in how they are spelled and extended.
        Signed = "signed",
        Hex = "hex", Count = "count", Optional = "optional", Label = "label", Waitcnt = "waitcnt", Depctr = "depctr",
        Delay = "delay", Hwreg = "hwreg", Sendmsg = "sendmsg", GprIdx = "gpr-idx", Version = "version",
        Attr = "attr", Param = "param",
    }
}

impl Type {
    #[inline]
    pub const fn is_float(self) -> bool {
        use Type::*;
        matches!(self, F16 | Bf16 | F32 | F64 | PkF16 | PkBf16 | PkF32 | SplatF16)
    }

    /// Whether the value is half a register.
    #[inline]
    pub const fn is_16_bit(self) -> bool {
        matches!(self, Self::B16 | Self::F16 | Self::Bf16)
    }

    pub const fn is_packed(self) -> bool {
        matches!(self, Self::PkB16 | Self::PkF16 | Self::PkBf16 | Self::PkB32 | Self::PkF32 | Self::SplatF16)
    }

    pub const fn is_immediate(self) -> bool {
        self as u8 >= Self::Signed as u8
    }

    /// The dwords of one element.
    #[inline]
    pub const fn dwords(self) -> u8 {
        if matches!(self, Self::B64 | Self::F64 | Self::PkB32 | Self::PkF32 | Self::Mask) { 2 } else { 1 }
    }
}

named! {
    /// A fact about an operation. Those up to `Suffixed` may differ between families: ask `Target::op_has`.
    Trait {
        /// Takes `neg` and `abs`, on its float sources or, if it has none, on all that are not masks.
        Mods = "mods",
        Clamp = "clamp", Omod = "omod", OpSel = "opsel", ByteSel = "byte-sel", Sdwa = "sdwa", Dpp = "dpp",
        /// Has a short format that cannot be promoted.
        NoE64 = "no-e64",
        /// Prints without `_e32`.
        Bare = "bare",
        /// Prints with `_e64`, though it has no other form.
        Suffixed = "suffixed",
        /// The first two sources may trade places.
        Commutes = "commutes",
        /// Reads `dst[0]` too: an accumulator, or a register that is only partly or sometimes written.
        Tied = "tied",
        /// Writes `src[0]` too.
        Swaps = "swaps",
        /// The destination may not overlap a source.
        EarlyClobber = "early-clobber",
        Transcendental = "trans", Compare = "compare", Dot = "dot", Matrix = "matrix", Sparse = "sparse",
        /// The widths of the multiplicands follow `cbsz` and `blgp`.
        MixedFormats = "mixed-formats",
        /// Writes the byte of its destination that `op_sel` picks.
        PicksByte = "picks-byte",
        /// Its SDWA form writes the whole destination.
        WholeDst = "whole-dst",
        /// Its tuples may start at an odd register on any processor.
        Unaligned = "unaligned",
        /// In assembly, the bits of an inline float are a literal unless they are written as a float.
        IntegerSyntax = "integer-syntax",
        /// In assembly, its 16-bit integer source has the constants of an f16.
        FloatSyntax = "float-syntax",
        TruthTable = "truth-table", CrossLane = "cross-lane", IgnoresExec = "ignores-exec",
        /// May read one scalar value, whatever the constant bus carries.
        OneScalar = "one-scalar",
        /// Its 16-bit operands are halves of VGPRs where the processor has `Feature::True16`.
        True16 = "true16",
        Load = "load", Store = "store", Atomic = "atomic", SignExtends = "sign-extends",
        /// Loads to or stores from bits 16 to 31.
        HighHalf = "high-half",
        /// Moves data between memory and the LDS.
        Lds = "lds",
        TwoOffsets = "two-offsets", GdsOnly = "gds-only", Swizzle = "swizzle", UpdatesAddr = "updates-addr",
        Branch = "branch", Conditional = "conditional", Call = "call",
        /// Ends the wave.
        Ends = "ends",
        High = "high",
        /// This and the traits below say what an image address is made of.
        TexelOffset = "texel-offset",
        Bias = "bias", ZCompare = "z-compare", Gradients = "gradients", G16 = "g16", Lod = "lod",
        NoCoordinates = "no-coordinates", Ray = "ray",
    }
}

named! {
    /// A named scalar register or source.
    Special {
        Vcc = "vcc", VccLo = "vcc_lo", VccHi = "vcc_hi", Exec = "exec", ExecLo = "exec_lo", ExecHi = "exec_hi",
        FlatScratch = "flat_scratch", FlatScratchLo = "flat_scratch_lo", FlatScratchHi = "flat_scratch_hi",
        M0 = "m0", Null = "null", Scc = "src_scc", Vccz = "src_vccz", Execz = "src_execz",
        SharedBase = "src_shared_base", SharedLimit = "src_shared_limit",
        PrivateBase = "src_private_base", PrivateLimit = "src_private_limit",
        XnackMask = "xnack_mask", XnackMaskLo = "xnack_mask_lo", XnackMaskHi = "xnack_mask_hi",
        Tba = "tba", TbaLo = "tba_lo", TbaHi = "tba_hi", Tma = "tma", TmaLo = "tma_lo", TmaHi = "tma_hi",
        PopsExitingWaveId = "src_pops_exiting_wave_id", LdsDirect = "src_lds_direct",
    }
}

named! {
    /// A kind of row in `symbols.txt`.
    SymbolKind {
        Hwreg = "hwreg", Message = "message", GsOp = "gs-op", SystemOp = "system-op", Format = "format",
        DataFormat = "data-format", NumberFormat = "number-format", Delay = "delay", Skip = "skip",
    }
}

named! {
    /// A field that holds no operand, by its name in assembly. Several names share a value: `sc0` is `glc`.
    Modifier {
        Offset = "offset", Offset1 = "offset1", Neg = "neg", NegLo = "neg_lo", NegHi = "neg_hi", Abs = "abs",
        OpSel = "op_sel", OpSelHi = "op_sel_hi", Omod = "omod", Clamp = "clamp",
        Glc = "glc", Slc = "slc", Dlc = "dlc", Scc = "scc", Sc0 = "sc0", Nt = "nt", Sc1 = "sc1",
        Th = "th", Scope = "scope", Offen = "offen", Idxen = "idxen", Addr64 = "addr64",
        Gds = "gds", Lds = "lds", Tfe = "tfe", Format = "format",
        /// Picks between two spellings of a scalar access with no offset: on GFX9 `s0 offset:0x0` rather than `s0`,
        /// and on GFX10 and 11 `null` rather than `0x0`.
        ZeroOffset = "zero_offset",
        DppCtrl = "dpp_ctrl", RowMask = "row_mask", BankMask = "bank_mask", BoundCtrl = "bound_ctrl", Fi = "fi",
        /// Three bits for each of eight lanes.
        Dpp8 = "dpp8",
        Sext = "sext", DstSel = "dst_sel", DstUnused = "dst_unused", Src0Sel = "src0_sel", Src1Sel = "src1_sel",
        Bitop3 = "bitop3", ByteSel = "byte_sel", DstByte = "dst_byte", High = "high",
        Cbsz = "cbsz", Abid = "abid", Blgp = "blgp", MatrixNeg = "matrix_neg", IndexKey = "index_key",
        /// The operand codes of a scaled MFMA's two scale factors.
        Scale0 = "scale0", Scale1 = "scale1",
        Dmask = "dmask", Dim = "dim", Unorm = "unorm", R128 = "r128", A16 = "a16", Lwe = "lwe", Da = "da", D16 = "d16",
        WaitExp = "wait_exp", WaitVdst = "wait_vdst", WaitVaVdst = "wait_va_vdst", WaitVmVsrc = "wait_vm_vsrc",
        Target = "target", Done = "done", Compr = "compr", Vm = "vm", RowEn = "row_en",
    }
}

/// Declares a set of up to eight flags.
macro_rules! flags {
    ($(#[$meta:meta])* $name:ident { $($flag:ident = $bit:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u8);

        impl $name {
            $(pub const $flag: Self = Self(1 << $bit);)*

            /// Whether all of `other` is in the set.
            #[inline]
            pub const fn contains(self, other: Self) -> bool { self.0 & other.0 == other.0 }
            #[inline]
            pub const fn intersects(self, other: Self) -> bool { self.0 & other.0 != 0 }
            pub const fn is_empty(self) -> bool { self.0 == 0 }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;
            #[inline]
            fn bitor(self, other: Self) -> Self { Self(self.0 | other.0) }
        }
    };
}

flags! {
    /// What an operand may be in the most permissive form of any generation. `SGPR` covers the named registers.
    Files { VGPR = 0, AGPR = 1, SGPR = 2, INLINE = 3, LITERAL = 4, }
}

flags! {
    /// Registers that an operation uses without naming them.
    Implicit { SCC = 0, VCC = 1, EXEC = 2, M0 = 3, }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperandInfo {
    pub ty: Type,
    /// The usual width. `Target::operand_dwords` knows what changes it.
    pub dwords: u8,
    pub files: Files,
    pub role: Role,
    /// A matrix that needs half the registers in wave64.
    pub halves_in_wave64: bool,
}

/// Some bits of an instruction, as up to three runs of (position, length) from the value's low end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits(pub [(u8, u8); 3]);

impl Bits {
    #[inline]
    pub const fn width(self) -> u32 {
        (self.0[0].1 + self.0[1].1 + self.0[2].1) as u32
    }

    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0[0].1 == 0
    }

    /// Moves the low bits of `value` into place and drops the rest.
    #[inline]
    pub fn scatter(self, value: u32) -> u128 {
        let place = |value: u64, (at, length): (u8, u8)| u128::from(value & ((1 << length) - 1)) << at;
        let [first, second, third] = self.0;
        let mut word = place(value.into(), first);
        if second.1 != 0 {
            let rest = u64::from(value) >> first.1;
            word |= place(rest, second) | place(rest >> second.1, third);
        }
        word
    }

    #[inline]
    pub fn gather(self, word: u128) -> u32 {
        self.0.iter().rev().fold(0, |value, &(at, length)| value << length | (word >> at) as u64 & ((1 << length) - 1))
            as u32
    }
}

/// Where and how a format stores an operand or the offset. The `Option`s are positions of single bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Field {
    pub bits: Bits,
    /// Low bits of the value that must be zero and are not stored.
    pub dropped: u8,
    /// Holds a VGPR's index rather than an operand code.
    pub vector: bool,
    /// Its vector registers are always AGPRs.
    pub agpr: bool,
    pub signed: bool,
    /// What it holds when the operand is absent.
    pub off: Option<u8>,
    /// Set for an AGPR.
    pub acc: Option<u8>,
    /// Set when a vector field holds an operand code after all.
    pub scalar: Option<u8>,
    /// Clear when the operand is absent or, for a lane mask, VCC.
    pub present: Option<u8>,
    /// What goes into the field by one shift, with no other bit to set. The build script works it out.
    pub simple: Files,
}
