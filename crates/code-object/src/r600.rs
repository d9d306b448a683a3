//! Objects for the R600 family, as llc writes them and Mesa reads them.
//!
//! The file is a relocatable ELF32 whose `.text` is loaded whole, constants included. Its global symbols are the
//! kernels. `.AMDGPU.config` has an equal share of register settings for each, in the order of their addresses.

use std::fmt::{self, Write};
use std::ops::Range;

use object::elf::{self, FileHeader32};
use object::read::elf::{FileHeader, Rel, SectionHeader, Sym};
use object::write::elf as write;
use object::{Endianness, LittleEndian as LE};
use wavecc_isa::Target;
use wavecc_isa::r600::{Chip, Family, Malformed, Program};

use crate::error::{Error, Result, bail};

const CONFIG: &[u8] = b".AMDGPU.config";
const ABS32: u32 = 6;

/// `SQ_PGM_RESOURCES`: for kernels before and from Evergreen, then for graphics stages.
const RESOURCES: [u32; 6] = [0x2_8868, 0x2_88d4, 0x2_8850, 0x2_8844, 0x2_8860, 0x2_8878];
const DB_SHADER_CONTROL: u32 = 0x2_880c;
const KILL_ENABLE: u32 = 1 << 6;
const SQ_LDS_ALLOC: u32 = 0x2_88e8;
/// `SQ_VSTMP_RING_ITEMSIZE` and `SQ_LSTMP_RING_ITEMSIZE`, in dwords.
const SCRATCH_ITEM_SIZE: [u32; 2] = [0x2_88b8, 0x2_8830];

#[derive(Clone, Debug)]
pub struct Object {
    pub chip: Chip,
    pub text: Vec<u8>,
    pub kernels: Vec<Kernel>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    pub name: String,
    /// Its place in [`Object::text`].
    pub code: Range<usize>,
    pub gprs: u32,
    /// Entries of the branch stack, of four elements each.
    pub stack: u32,
    pub lds_bytes: u32,
    /// Per work-item.
    pub scratch_bytes: u32,
    pub kills: bool,
}

impl Kernel {
    pub const ALIGN: usize = 256;

    fn apply(&mut self, register: u32, value: u32) {
        match register {
            _ if RESOURCES.contains(&register) => (self.gprs, self.stack) = (value & 0xff, value >> 8 & 0xff),
            _ if SCRATCH_ITEM_SIZE.contains(&register) => self.scratch_bytes = 4 * (value & 0x7fff),
            DB_SHADER_CONTROL => self.kills = value & KILL_ENABLE != 0,
            SQ_LDS_ALLOC => self.lds_bytes = value.saturating_mul(4),
            _ => {}
        }
    }
}

impl Object {
    /// Whether a file is of this family rather than a GCN one, which has 64 bits.
    pub fn is_r600(bytes: &[u8]) -> bool {
        FileHeader32::<LE>::parse(bytes).is_ok_and(|header| header.e_machine(LE) == elf::EM_AMDGPU)
    }

    pub fn parse(bytes: &[u8]) -> Result<Object> {
        let header = FileHeader32::<LE>::parse(bytes)?;
        let target =
            Target::from_e_flags(header.e_flags(header.endian()?)).map_err(|why| Error::new(why.to_string()))?;
        let Some(chip) = Chip::new(&target) else { bail!("a code object for {target} must be an ELF64 file") };
        let sections = header.sections(LE, bytes)?;
        let Some((text_index, text)) = sections.section_by_name(LE, b".text") else { bail!("`.text` is missing") };
        let mut text = text.data(LE, bytes)?.to_vec();
        let symbols = sections.symbols(LE, bytes, elf::SHT_SYMTAB)?;
        let in_text = |symbol: &elf::Sym32<LE>| usize::from(symbol.st_shndx(LE)) == text_index.0;

        for section in sections.iter().filter(|section| section.info_link(LE) == text_index) {
            for relocation in section.rel(LE, bytes)?.map_or(&[][..], |(entries, _)| entries) {
                let symbol = symbols.symbol(object::SymbolIndex(relocation.r_sym(LE) as usize))?;
                let place = text.get_mut(relocation.r_offset(LE) as usize..).and_then(<[u8]>::first_chunk_mut);
                let Some(place) = place.filter(|_| in_text(symbol) && relocation.r_type(LE) == ABS32) else {
                    bail!("a relocation refers to something outside `.text`, which no R600 driver loads");
                };
                *place = u32::from_le_bytes(*place).wrapping_add(symbol.st_value(LE)).to_le_bytes();
            }
        }

        let (mut kernels, mut allowance) = (Vec::new(), crate::read::Allowance::new(bytes));
        for symbol in symbols.iter().filter(|symbol| in_text(symbol) && symbol.st_type() == elf::STT_FUNC) {
            let name = String::from_utf8_lossy(allowance.take(symbols.symbol_name(LE, symbol)?)?).into_owned();
            let start = symbol.st_value(LE) as usize;
            let code = start..start.saturating_add(symbol.st_size(LE) as usize);
            if code.end > text.len() {
                bail!("`{name}` reaches beyond `.text`");
            }
            kernels.push(Kernel { name, code, ..Kernel::default() });
        }
        kernels.sort_by_key(|kernel| kernel.code.start);
        kernels.dedup_by_key(|kernel| kernel.code.start);
        let config = sections.section_by_name(LE, CONFIG).map(|(_, section)| section.data(LE, bytes)).transpose()?;
        read_config(config.unwrap_or_default(), &mut kernels)?;
        Ok(Object { chip, text, kernels })
    }

    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }

    pub fn decode(&self, kernel: &Kernel) -> std::result::Result<Program, Malformed> {
        Program::decode(self.chip.family(), &self.text[kernel.code.clone()])
    }

    /// A kernel's share of `.AMDGPU.config`.
    fn settings(&self, kernel: &Kernel, with_scratch: bool) -> impl Iterator<Item = u32> {
        let stage = usize::from(self.chip.family() >= Family::Evergreen);
        let settings = [
            [RESOURCES[stage], kernel.gprs | kernel.stack << 8],
            [DB_SHADER_CONTROL, if kernel.kills { KILL_ENABLE } else { 0 }],
            [SQ_LDS_ALLOC, kernel.lds_bytes.div_ceil(4)],
            [SCRATCH_ITEM_SIZE[stage], kernel.scratch_bytes / 4],
        ];
        settings.into_iter().take(3 + usize::from(with_scratch)).flatten()
    }

    fn uses_scratch(&self) -> bool {
        self.kernels.iter().any(|kernel| kernel.scratch_bytes > 0)
    }

    pub fn write(&self) -> Vec<u8> {
        let with_scratch = self.uses_scratch();
        let settings = self.kernels.iter().flat_map(|kernel| self.settings(kernel, with_scratch));
        let config: Vec<u8> = settings.flat_map(u32::to_le_bytes).collect();
        let mut bytes = Vec::with_capacity(self.text.len() + 1024);
        let mut writer = write::Writer::new(Endianness::Little, false, &mut bytes);
        writer.reserve_file_header();
        let code_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
        let contents = [(&b".text"[..], &self.text, Kernel::ALIGN, code_flags), (CONFIG, &config, 1, 0)];
        let sections = contents.map(|(name, data, align, flags)| {
            let header = write::SectionHeader {
                name: Some(writer.add_section_name(name)),
                sh_type: elf::SHT_PROGBITS,
                sh_flags: flags.into(),
                sh_addr: 0,
                sh_offset: writer.reserve(data.len(), align) as u64,
                sh_size: data.len() as u64,
                sh_link: 0,
                sh_info: 0,
                sh_addralign: align as u64,
                sh_entsize: 0,
            };
            (writer.reserve_section_index(), header)
        });
        writer.reserve_null_symbol_index();
        let symbols: Vec<_> = self.kernels.iter().map(|kernel| symbol(&mut writer, kernel, sections[0].0)).collect();
        writer.reserve_symtab_section_index();
        writer.reserve_symtab();
        writer.reserve_strtab_section_index();
        writer.reserve_strtab();
        writer.reserve_shstrtab_section_index();
        writer.reserve_shstrtab();
        writer.reserve_section_headers();

        let (e_type, e_machine, e_flags) = (elf::ET_REL, elf::EM_AMDGPU, self.chip.target().e_flags());
        let header = write::FileHeader { os_abi: 0, abi_version: 0, e_type, e_machine, e_entry: 0, e_flags };
        writer.write_file_header(&header).expect("a vector grows as needed");
        for (_, data, align, _) in contents {
            writer.write_align(align);
            writer.write(data);
        }
        writer.write_null_symbol();
        symbols.iter().for_each(|symbol| writer.write_symbol(symbol));
        writer.write_strtab();
        writer.write_shstrtab();
        writer.write_null_section_header();
        sections.iter().for_each(|(_, header)| writer.write_section_header(header));
        writer.write_symtab_section_header(1);
        writer.write_strtab_section_header();
        writer.write_shstrtab_section_header();
        bytes
    }

    /// Every kernel with its settings, and the constants between them.
    pub fn listing(&self) -> Result<String> {
        let (mut out, mut done, with_scratch) = (String::new(), 0, self.uses_scratch());
        for kernel in &self.kernels {
            let program = self.decode(kernel).map_err(|Malformed { address, message }| {
                Error::new(format!("in `{}` at {address}: {message}", kernel.name))
            })?;
            _ = list_data(&mut out, self.text.get(done..kernel.code.start).unwrap_or_default());
            out.push_str("\t.section\t.AMDGPU.config,\"\",@progbits\n");
            self.settings(kernel, with_scratch).for_each(|dword| _ = writeln!(out, "\t.long\t{dword}"));
            _ = write!(
                out,
                "\t.text\n\t.globl\t{0}\n\t.p2align\t8\n\t.type\t{0},@function\n{0}:\n{program}",
                crate::print::spell(&kernel.name)
            );
            done = kernel.code.end;
        }
        _ = list_data(&mut out, &self.text[done..]);
        Ok(out)
    }
}

fn symbol<'a>(writer: &mut write::Writer<'a>, kernel: &'a Kernel, text: write::SectionIndex) -> write::Sym {
    writer.reserve_symbol_index(Some(text));
    write::Sym {
        name: Some(writer.add_string(kernel.name.split('\0').next().unwrap_or_default().as_bytes())),
        section: Some(text),
        st_info: elf::STB_GLOBAL << 4 | elf::STT_FUNC,
        st_other: 0,
        st_shndx: 0,
        st_value: kernel.code.start as u64,
        st_size: kernel.code.len() as u64,
    }
}

/// A kernel's settings start with its resources.
fn read_config(config: &[u8], kernels: &mut [Kernel]) -> Result<()> {
    let mut started = 0;
    for &pair in config.as_chunks().0 {
        let (register, value) = (u64::from_le_bytes(pair) as u32, (u64::from_le_bytes(pair) >> 32) as u32);
        started += usize::from(RESOURCES.contains(&register));
        if let Some(kernel) = started.checked_sub(1).and_then(|index| kernels.get_mut(index)) {
            kernel.apply(register, value);
        }
    }
    if started != kernels.len() {
        bail!("`.AMDGPU.config` describes {started} kernels, but there are {}", kernels.len());
    }
    Ok(())
}

/// Leaves out the zeros at the end, which alignment supplies.
fn list_data(out: &mut String, bytes: &[u8]) -> fmt::Result {
    let used = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
    for row in bytes[..used].chunks(16) {
        writeln!(out, "\t.byte\t{}", row.iter().map(u8::to_string).collect::<Vec<_>>().join(", "))?;
    }
    Ok(())
}
