//! Files as people save them: turns bytes into text, and recognises a file of the wrong kind.

use std::borrow::Cow;

use crate::{Diagnostic, Span};

/// The most IR or assembly that one call reads.
const MAX_SOURCE_BYTES: usize = 256 << 20;

pub fn check_size(source: &[u8]) -> Result<(), Diagnostic> {
    if source.len() <= MAX_SOURCE_BYTES {
        return Ok(());
    }
    Err(Diagnostic::error(Span::NONE, "the input is larger than 256 MiB").help("split it into several files"))
}

/// The text of a file in UTF-8, or in UTF-16 with a byte-order mark. A [`Span`] is an offset into this text.
///
/// What is not valid becomes U+FFFD. That does no harm in a comment, and the readers refuse it in names and data.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        // The strict check is the faster one.
        _ => return str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed),
    };
    let units = bytes[2..].as_chunks().0.iter().map(|&pair| unit(pair));
    char::decode_utf16(units).map(|unit| unit.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

/// A place in a text, as an editor shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// From 1.
    pub line_number: usize,
    /// Without its ending.
    pub line: &'a str,
    /// In bytes from the start of the line.
    pub offset: usize,
}

impl<'a> Place<'a> {
    /// A line ends at a line feed, a carriage return, or both.
    pub fn find(text: &'a str, offset: usize) -> Self {
        let offset = text.floor_char_boundary(offset);
        let mark = if offset > 0 && text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
        let start = text[..offset].rfind(['\n', '\r']).map_or(mark, |end| end + 1);
        let line = text[start..].split(['\n', '\r']).next().unwrap_or_default();
        let endings = text[..start].matches(['\n', '\r']).count() - text[..start].matches("\r\n").count();
        Place { line_number: endings + 1, line, offset: offset - start }
    }

    /// In characters, from 1.
    pub fn column(&self) -> usize {
        self.line[..self.offset].chars().count() + 1
    }
}

/// What a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Ir,
    Assembly,
    CodeObject,
    Json,
    Npy,
    C,
    Python,
    Mlir,
    Ptx,
    Spirv,
    HostElf,
    Archive,
    Binary,
}

const MAGIC_NUMBERS: &[(&[u8], Kind)] = &[
    (b"BC\xc0\xde", Kind::Ir),
    (b"\xde\xc0\x17\x0b", Kind::Ir),
    (b"__CLANG_OFFLOAD_BUNDLE__", Kind::CodeObject),
    (b"CCOB", Kind::CodeObject),
    (b"\x93NUMPY", Kind::Npy),
    (b"\x03\x02\x23\x07", Kind::Spirv),
    (b"\x07\x23\x02\x03", Kind::Spirv),
    (b"ML\xefR", Kind::Mlir),
    (b"!<arch>\n", Kind::Archive),
    (b"PK\x03\x04", Kind::Archive),
    (b"\x1f\x8b", Kind::Archive),
    (b"\xfd7zXZ", Kind::Archive),
    (b"\x28\xb5\x2f\xfd", Kind::Archive),
];

/// How lines begin that belong to one language alone.
#[rustfmt::skip]
const LINE_STARTS: &[(Kind, &[&str])] = &[
    (Kind::Ir, &["define ", "declare ", "target triple", "target datalayout", "source_filename", "; ModuleID"]),
    (Kind::Assembly, &[".amdgcn_", ".amdhsa_", ".amdgpu_", "s_endpgm", "s_setpc_b64", "s_waitcnt", "s_mov_b", "v_mov_b"]),
    (Kind::Json, &["{\"", "\"cases\""]),
    (Kind::Ptx, &[".version ", ".target sm_", ".address_size", ".visible ", ".entry "]),
    (Kind::Spirv, &["OpCapability", "OpMemoryModel"]),
    (Kind::Mlir, &["module {", "module attributes", "func.func", "gpu.func", "llvm.func", "tt.func"]),
    (Kind::Python, &["import ", "def ", "@triton."]),
    (Kind::C, &[
        "#include", "#pragma", "#define", "__kernel", "kernel ", "__global__", "__device__", "__attribute__",
        "extern \"C\"", "template", "typedef ", "static ", "void ", "int ", "float ",
    ]),
];

impl Kind {
    /// Replaces a reader's complaint by a better one if the file is not of this kind at all.
    #[cold]
    pub fn explain(self, bytes: &[u8], complaint: Diagnostic) -> Diagnostic {
        let Some(found) = self.guess(bytes).filter(|&found| found != self) else { return complaint };
        let ((name, advice), (wanted, _)) = (found.description(), self.description());
        Diagnostic::error(Span::NONE, format!("this is {name}, not {wanted}")).help(advice)
    }

    /// This kind has the benefit of any doubt.
    fn guess(self, bytes: &[u8]) -> Option<Kind> {
        const EM_AMDGPU: [u8; 2] = [224, 0];
        const EXAMINED_BYTES: usize = 1 << 16;
        if bytes.starts_with(b"\x7fELF") {
            let is_for_host = bytes.get(18..20).is_some_and(|machine| machine != EM_AMDGPU);
            return Some(if is_for_host { Kind::HostElf } else { Kind::CodeObject });
        }
        if let Some(&(_, kind)) = MAGIC_NUMBERS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
            return Some(kind);
        }
        let text = decode(&bytes[..bytes.len().min(EXAMINED_BYTES)]);
        let kind_of = |line: &str| {
            let line = line.trim_start_matches([' ', '\t', '\u{feff}']);
            LINE_STARTS.iter().find(|(_, starts)| starts.iter().any(|start| line.starts_with(start))).map(|row| row.0)
        };
        let kinds = text.split(['\n', '\r']).filter_map(kind_of);
        kinds.min_by_key(|&kind| kind != self).or(text.contains('\0').then_some(Kind::Binary))
    }

    /// Its name, and what to do with such a file.
    fn description(self) -> (&'static str, &'static str) {
        match self {
            Kind::Ir => ("LLVM IR", "`wavecc compile` turns it into a code object"),
            Kind::Assembly => ("AMDGPU assembly", "`wavecc asm` turns it into a code object"),
            Kind::CodeObject => {
                ("a code object", "it is compiled already: use `wavecc run`, `wavecc inspect` or `wavecc disasm`")
            }
            Kind::Json => ("a JSON file", "a file of cases goes after `wavecc run PROGRAM --cases`"),
            Kind::Npy => ("a NumPy file", "it goes after `wavecc run PROGRAM --arg`"),
            Kind::C => (
                "C, OpenCL or HIP source",
                "make LLVM IR of it first: `clang --target=amdgcn-amd-amdhsa -nogpulib -O2 -S -emit-llvm FILE`, \
                 or for HIP `clang --cuda-device-only --offload-arch=ID -O2 -S -emit-llvm FILE`",
            ),
            Kind::Python => ("Python source", "run it with Python; the `wavecc` package serves Triton and tinygrad"),
            Kind::Mlir => ("MLIR", "lower it to the ROCDL dialect, then run `mlir-translate --mlir-to-llvmir`"),
            Kind::Ptx => ("PTX for NVIDIA GPUs", "generate LLVM IR for `amdgcn-amd-amdhsa` from its source"),
            Kind::Spirv => ("SPIR-V", "generate LLVM IR for `amdgcn-amd-amdhsa` from its source"),
            Kind::HostElf => (
                "an ELF file for another processor",
                "a HIP program keeps its GPU code in `.hip_fatbin`: extract that with `llvm-objcopy --dump-section`",
            ),
            Kind::Archive => ("an archive or a compressed file", "unpack it first"),
            Kind::Binary => ("binary data", "if it is text, save it as UTF-8"),
        }
    }
}
