//! One kernel's instructions, each decoded, checked and lowered when a wave first reaches it.

use super::IMAGE_BASE;
use super::access::MemoryInstruction;
use super::arithmetic::Part;
use super::control::Control;
use super::lanes::{Dpp, Shuffle};
use super::lower::lower;
use super::matrix::Product;
use super::timing::Cost;
use super::wave::Wave;
use crate::finding::{Fault, Finding, FindingKind};
use crate::registers::{M0, VCC};
use crate::rules::{Facts, Machine, RegisterUse, Rulebook, Warnings, check_instruction, decode_at};
use rustc_hash::FxHashMap;
use std::sync::Arc;
use wavecc_code_object::Image;
use wavecc_isa::Operand;

pub(super) enum Action {
    Scalar(Vec<Part>),
    Vector(Vec<Part>, Option<Dpp>),
    Shuffle(Shuffle),
    Matrix(Product),
    Memory(MemoryInstruction),
    Control(Control),
    /// Its registers depend on M0: see [`Code::resolve_relative`].
    Relative,
    Refuse(FindingKind, String),
}

pub(super) struct Entry {
    pub action: Action,
    pub size: u64,
    pub cost: Cost,
    pub writes_exec: bool,
}

pub(super) struct Code {
    kernel: String,
    image: Arc<Image>,
    pub book: Rulebook,
    entries: Vec<Entry>,
    /// Per dword of the image up to the end of the code, the instruction that starts there, or `UNSEEN`.
    starts: Vec<u32>,
    /// Copies of instructions with their destination and sources moved by these amounts.
    moved: FxHashMap<(u32, [u32; 4]), u32>,
    registers: RegisterUse,
    /// What is disputed about an instruction in itself, which every launch must hear.
    pub warnings: Vec<Finding>,
}

const UNSEEN: u32 = u32::MAX;

impl Code {
    pub fn new(kernel: &str, image: Arc<Image>) -> Code {
        let code = image.regions.iter().filter(|region| region.executable);
        Code {
            kernel: kernel.to_owned(),
            starts: vec![UNSEEN; code.map(|region| region.range.end.div_ceil(4)).max().unwrap_or(0) as usize],
            image,
            book: Rulebook::default(),
            entries: Vec::new(),
            moved: FxHashMap::default(),
            registers: RegisterUse::default(),
            warnings: Vec::new(),
        }
    }

    #[inline]
    pub fn entry(&self, index: u32) -> &Entry {
        &self.entries[index as usize]
    }

    #[inline]
    pub fn fetch(&mut self, machine: &Machine, pc: u64) -> Result<u32, Fault> {
        let address = pc.wrapping_sub(IMAGE_BASE);
        match self.starts.get((address / 4) as usize) {
            Some(&index) if index != UNSEEN && address.is_multiple_of(4) => Ok(index),
            _ => self.decode(machine, address),
        }
    }

    #[cold]
    fn decode(&mut self, machine: &Machine, address: u64) -> Result<u32, Fault> {
        let (facts, size) = decode_at(machine, &self.image, address)?;
        let is_relative = facts.name.contains("movrel") || facts.has_word("swaprel");
        let index = self.add(machine, facts, size, is_relative);
        self.starts[address as usize / 4] = index;
        Ok(index)
    }

    fn add(&mut self, machine: &Machine, facts: Facts, size: u64, is_relative: bool) -> u32 {
        let mut warnings = Warnings::new();
        let action = match self
            .registers
            .add(machine, &facts)
            .and_then(|()| check_instruction(machine, &facts, &mut warnings))
        {
            Err(fault) => Action::Refuse(fault.0.0, fault.0.1),
            Ok(()) if is_relative => Action::Relative,
            Ok(()) if matches!(facts.name, "s_code_end" | "v_illegal") => {
                Action::Refuse(FindingKind::Illegal, "the wave ran off its code".into())
            }
            Ok(()) => lower(machine, &facts, size).unwrap_or_else(|| {
                Action::Refuse(
                    FindingKind::Unmodelled,
                    format!("the simulator does not model `{}`", machine.target.mnemonic(facts.inst.op)),
                )
            }),
        };
        let bytes = if let Action::Memory(instruction) = &action { instruction.bytes_per_lane() } else { 0 };
        self.entries.push(Entry {
            action,
            size,
            cost: Cost::of(machine, &facts, bytes),
            writes_exec: facts.writes_exec(),
        });
        let index = self.book.add(machine, facts);
        for warning in warnings {
            self.warnings.push(self.place(machine, warning, Ok(index)));
        }
        index
    }

    /// The instruction with the registers that M0 makes it use, so that every rule sees the true ones.
    #[cold]
    pub fn resolve_relative(&mut self, machine: &Machine, index: u32, wave: &Wave) -> Result<u32, Fault> {
        let facts = &self.book.facts[index as usize];
        let is_explicit = matches!(self.entry(index).action, Action::Relative);
        if !is_explicit && !facts.is_valu() {
            return Ok(index);
        }
        let used = if is_explicit { u64::MAX } else { 0xf0ff };
        let m0 = wave.scalar(M0, false).map(|bits| bits & used).deciding("the register index", M0)? as u32;
        let amounts = match &facts.name[2..] {
            _ if !is_explicit => [15, 12, 13, 14].map(|bit| (m0 >> bit & 1) * (m0 & 0xff)),
            "movrelsd_2_b32" | "swaprel_b32" => [m0 >> 16 & 0x3ff, m0 & 0x3ff, 0, 0],
            "movrelsd_b32" => [m0, m0, 0, 0],
            name if name.starts_with("movreld") => [m0, 0, 0, 0],
            _ => [0, m0, 0, 0],
        };
        if let Some(&known) = self.moved.get(&(index, amounts)) {
            return Ok(known);
        }
        let mut inst = facts.inst;
        for (operand, amount) in inst.dst.iter_mut().take(1).chain(&mut inst.src).zip(amounts) {
            let (first, limit) = match operand {
                Operand::Vgpr { index, dwords } => (index, 257 - u32::from(*dwords)),
                Operand::Sgpr { index, dwords } if facts.is_salu() => (index, u32::from(VCC) + 1 - u32::from(*dwords)),
                _ => continue,
            };
            let moved = amount.checked_add((*first).into()).filter(|&moved| moved < limit);
            *first = moved.ok_or_else(|| {
                Fault::new(FindingKind::Descriptor, format!("the register index {amount} is out of range"))
            })? as u8;
        }
        let moved = self.add(machine, Facts::new(machine, facts.address, inst, None), self.entry(index).size, false);
        self.moved.insert((index, amounts), moved);
        Ok(moved)
    }

    /// Puts a fault at an instruction, or else at a program counter that has none.
    pub fn place(&self, machine: &Machine, fault: Fault, index: Result<u32, u64>) -> Finding {
        match index.map(|index| &self.book.facts[index as usize]) {
            Ok(facts) => fault.at(&self.kernel, facts.address, facts.text(machine)),
            Err(pc) => fault.at(&self.kernel, pc.wrapping_sub(IMAGE_BASE), "(no instruction)".into()),
        }
    }
}
