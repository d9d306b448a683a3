//! Where pointers lead: the layout of constants, LDS and private slots, and which memory a pointer came from.
//!
//! Buffers, the module's constants and the kernel's arguments are read through three different resources, though the
//! IR may mix pointers to them. Usually the origin is plain to see. For the other cases the top two bits say it.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavecc_ir::{AddressSpace, Global, GlobalId, Module, Opcode, Symbol, Value};
use wavecc_isa::r600::Op::*;

use super::{Result, Selector};
use crate::builder::build;
use crate::mir::{ARRAY_CHANNEL, MAX_SCRATCH_ELEMENTS, Operand, Reg};
use crate::wide::resized;

pub(super) const CONSTANT_BUFFER_BYTES: u32 = 1 << 16;
/// More private dwords than this go to scratch memory, to leave the channel some registers.
const MAX_ARRAY_GPRS: u64 = 100;
const MAX_CONSTANT_BYTES: u64 = 1 << 28;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    Unknown,
    /// The memory that its address space names.
    Plain,
    Code,
    Arguments,
    /// The dispatch packet of HSA, which exists here only as the sizes that can be read from it.
    Packet,
}

impl Origin {
    pub const TAG_BITS: u32 = 3 << 30;

    pub fn tag(self) -> u32 {
        match self {
            Origin::Code => 2 << 30,
            Origin::Arguments => 1 << 30,
            _ => 0,
        }
    }
}

/// A pointer as `base + offset`, without its tag.
#[derive(Clone, Copy, Debug)]
pub(super) struct Place {
    pub origin: Origin,
    pub base: Operand,
    pub offset: u32,
    /// Whether `base` is an address in its own right, and so has not wrapped around.
    pub is_based: bool,
}

impl Place {
    pub fn fixed(origin: Origin, offset: u32) -> Place {
        Place { origin, base: Operand::ZERO, offset, is_based: true }
    }

    pub fn in_arguments(offset: u32) -> Place {
        Place::fixed(Origin::Arguments, offset)
    }

    pub fn of_argument(base: Operand) -> Place {
        Place { base, ..Place::fixed(Origin::Plain, 0) }
    }

    pub fn plus(self, bytes: u32) -> Place {
        Place { offset: self.offset.wrapping_add(bytes), ..self }
    }

    pub fn as_const(self) -> Option<u32> {
        self.base.as_const().map(|base| base.wrapping_add(self.offset))
    }
}

/// The constant variables that the module's kernels use, which lie at the start of the code section.
pub struct Constants {
    pub bytes: Vec<u8>,
    offsets: Vec<Option<u32>>,
    /// Whether the module has any in the constant address space, and any in the others.
    pub(super) exist: [bool; 2],
}

/// No kernel can write to the constant address space, whether or not a variable there is marked constant.
fn is_read_only(global: &Global) -> bool {
    global.is_constant || global.space.wide() == AddressSpace::CONSTANT
}

impl Constants {
    pub fn new(module: &Module) -> Constants {
        let mut exist = [false; 2];
        for global in module.globals.values().filter(|global| is_read_only(global)) {
            exist[usize::from(global.space.wide() != AddressSpace::CONSTANT)] = true;
        }
        Constants { bytes: Vec::new(), offsets: vec![None; module.globals.len()], exist }
    }
}

/// One kernel's own memories.
#[derive(Default)]
pub(super) struct Frame {
    in_lds: SmallVec<[(GlobalId, u32); 4]>,
    /// The register of the private array's first element.
    pub array: Reg,
    /// Whether a pointer of unknown origin may lead to the arguments, once a load has asked.
    pub has_argument_pointers: Option<bool>,
    /// Whether a global pointer may have been made from another kind, once a load has asked.
    pub casts_to_global: Option<bool>,
}

impl Selector<'_> {
    /// Gives each private slot its address, in the array of GPRs if all fit there.
    pub(super) fn lay_out_slots(&mut self) -> Result<()> {
        let mut end = 0u64;
        for &value in self.flow.nodes.iter().flat_map(|node| &self.func.blocks[node.block].insts) {
            if let Opcode::Alloca { bytes, align_log2 } = self.func.op(value) {
                self.current = Some(value);
                if !self.func.args(value).is_empty() {
                    return Err(self.refuse("an `alloca` whose size is not a constant"));
                }
                let start = end.next_multiple_of(1 << align_log2);
                end = start + u64::from(bytes.max(1));
                if end > 4 * u64::from(MAX_SCRATCH_ELEMENTS) {
                    return Err(self
                        .refuse("more than 16 KiB of private memory")
                        .help("move large arrays to a buffer"));
                }
                self.define_pointer(value, Place::fixed(Origin::Plain, start as u32));
            }
        }
        if end.div_ceil(4) > MAX_ARRAY_GPRS {
            self.b.code.scratch_elements = end.div_ceil(4) as u32;
            return self.require(ReadScratch, "scratch memory, for more than 400 bytes of private arrays");
        }
        let code = &mut *self.b.code;
        (self.frame.array, code.array_gprs) = (code.regs.len() as Reg, end.div_ceil(4) as u32);
        for gpr in 0..code.array_gprs {
            let element = code.new_variable() as usize;
            (code.regs[element].channel, code.regs[element].fixed_gpr) = (ARRAY_CHANNEL, Some(gpr as u8));
        }
        Ok(())
    }

    fn place_global(&mut self, id: GlobalId) -> Result<Place> {
        let global = &self.module.globals[id];
        let refuse = |this: &Self, what: &str| Err(this.refuse(&format!("`@{}`, {what},", global.name)));
        if global.space == AddressSpace::LOCAL {
            self.require(LdsWrite, "LDS")?;
            if let Some(&(_, offset)) = self.frame.in_lds.iter().find(|(known, _)| *known == id) {
                return Ok(Place::fixed(Origin::Plain, offset));
            }
            let start = u64::from(self.b.code.lds_bytes).next_multiple_of(global.align.max(1).into());
            let limit = self.b.chip.target().processor().lds_bytes;
            if !global.is_defined && global.bytes == 0 {
                return refuse(self, "an LDS variable of no fixed size");
            }
            if start.saturating_add(global.bytes) > limit.into() {
                return refuse(self, &format!("which takes the kernel beyond {limit} bytes of LDS"));
            }
            self.b.code.lds_bytes = (start + global.bytes) as u32;
            self.frame.in_lds.push((id, start as u32));
            return Ok(Place::fixed(Origin::Plain, start as u32));
        }
        let Constants { bytes, offsets, .. } = &mut *self.constants;
        let start = bytes.len().next_multiple_of(global.align.clamp(4, 256) as usize);
        match offsets[id.index()] {
            Some(offset) => Ok(Place::fixed(Origin::Code, offset)),
            None if !global.is_defined => refuse(self, "a variable of another module"),
            None if !is_read_only(global) => refuse(self, "a global variable that can be written")
                .map_err(|error| error.help("pass a buffer instead")),
            None if !global.references.is_empty() => refuse(self, "a constant that holds an address"),
            None if global.bytes.saturating_add(start as u64) > MAX_CONSTANT_BYTES => refuse(self, "of over 256 MiB"),
            None => {
                bytes.resize(start, 0);
                bytes.extend(&global.data);
                bytes.resize(start + global.bytes as usize, 0);
                offsets[id.index()] = Some(start as u32);
                Ok(Place::fixed(Origin::Code, start as u32))
            }
        }
    }

    pub(super) fn place(&mut self, pointer: Value) -> Result<Place> {
        match (self.tables.places[pointer.index()], self.func.op(pointer)) {
            (Some(place), _) => Ok(place),
            (None, Opcode::Address(Symbol::Global(id))) => self.place_global(id),
            (None, Opcode::Address(_)) => Err(self.refuse("the address of a function")),
            (None, _) => Ok(Place { origin: Origin::Unknown, base: self.dword(pointer)?, offset: 0, is_based: false }),
        }
    }

    pub(super) fn pointer_bits(&mut self, place: Place) -> Operand {
        build!(self.b, (AddInt {place.base} {place.offset.wrapping_add(place.origin.tag())}))
    }

    pub(super) fn address(&mut self, place: Place) -> Operand {
        build!(self.b, (AddInt {place.base} {place.offset}))
    }

    pub(super) fn define_pointer(&mut self, value: Value, place: Place) {
        let bits = self.pointer_bits(place);
        self.define(value, &resized(&[bits], self.func.ty(value).dwords() as usize));
        self.tables.places[value.index()] = Some(place);
    }

    /// Flat pointers lead to global or constant memory only.
    pub(super) fn move_pointer(&mut self, value: Value) -> Result<()> {
        let inst = &self.func.values[value];
        let mut place = self.place(inst.arg(0))?;
        if inst.op == Opcode::PtrAdd {
            let bytes = self.dword(inst.arg(1))?;
            place = match bytes.as_const() {
                Some(bytes) => place.plus(bytes),
                None => Place { base: build!(self.b, (AddInt {place.base} bytes)), is_based: false, ..place },
            };
        } else {
            let is_apart = |value| {
                matches!(self.space_of(value), AddressSpace::LOCAL | AddressSpace::PRIVATE | AddressSpace::REGION)
            };
            if is_apart(value) || is_apart(inst.arg(0)) {
                return Err(self.refuse("a flat pointer to LDS or private memory").help("keep its address space"));
            }
        }
        self.define_pointer(value, place);
        Ok(())
    }

    pub(super) fn space_of(&self, pointer: Value) -> AddressSpace {
        self.func.ty(pointer).address_space().map_or(AddressSpace::FLAT, AddressSpace::wide)
    }
}
