//! Loads, stores and fences.

use super::address::{Address, Family};
use super::emit::NO_OPERAND;
use super::{Piece, Place, Selected, Selector};
use crate::memory_model::{self, AccessKind, Step};
use crate::mir::{Arg, File, Inst, Kind, Reg};
use smallvec::SmallVec;
use wavecc_ir::{Access, AddressSpace, Function, Intrinsic, Opcode, Value};
use wavecc_isa::Op::{self, *};
use wavecc_isa::{Feature, Modifiers, Operand, Special};

/// Rows: unsigned 1 and 2 bytes, signed 1 and 2 bytes, then 1 to 4 dwords. Columns: `Family`.
pub const LOADS: [[Op; 5]; 8] = [
    [GlobalLoadU8, FlatLoadU8, BufferLoadU8, DsLoadU8, ScratchLoadU8],
    [GlobalLoadU16, FlatLoadU16, BufferLoadU16, DsLoadU16, ScratchLoadU16],
    [GlobalLoadI8, FlatLoadI8, BufferLoadI8, DsLoadI8, ScratchLoadI8],
    [GlobalLoadI16, FlatLoadI16, BufferLoadI16, DsLoadI16, ScratchLoadI16],
    [GlobalLoadB32, FlatLoadB32, BufferLoadB32, DsLoadB32, ScratchLoadB32],
    [GlobalLoadB64, FlatLoadB64, BufferLoadB64, DsLoadB64, ScratchLoadB64],
    [GlobalLoadB96, FlatLoadB96, BufferLoadB96, DsLoadB96, ScratchLoadB96],
    [GlobalLoadB128, FlatLoadB128, BufferLoadB128, DsLoadB128, ScratchLoadB128],
];

/// Rows: 1 and 2 bytes, then 1 to 4 dwords.
pub const STORES: [[Op; 5]; 6] = [
    [GlobalStoreB8, FlatStoreB8, BufferStoreB8, DsStoreB8, ScratchStoreB8],
    [GlobalStoreB16, FlatStoreB16, BufferStoreB16, DsStoreB16, ScratchStoreB16],
    [GlobalStoreB32, FlatStoreB32, BufferStoreB32, DsStoreB32, ScratchStoreB32],
    [GlobalStoreB64, FlatStoreB64, BufferStoreB64, DsStoreB64, ScratchStoreB64],
    [GlobalStoreB96, FlatStoreB96, BufferStoreB96, DsStoreB96, ScratchStoreB96],
    [GlobalStoreB128, FlatStoreB128, BufferStoreB128, DsStoreB128, ScratchStoreB128],
];

pub fn load_row(bytes: u64, signed: bool) -> Option<[Op; 5]> {
    match bytes {
        1 | 2 => Some(LOADS[bytes as usize - 1 + 2 * usize::from(signed)]),
        4 | 8 | 12 | 16 => Some(LOADS[3 + bytes as usize / 4]),
        _ => None,
    }
}

pub fn store_row(bytes: u64) -> Option<[Op; 5]> {
    match bytes {
        1 | 2 => Some(STORES[bytes as usize - 1]),
        4 | 8 | 12 | 16 => Some(STORES[1 + bytes as usize / 4]),
        _ => None,
    }
}

/// Whether a load through a uniform pointer may use the scalar cache, which sees no stores and reads whole dwords.
pub fn fits_scalar_cache(func: &Function, load: Value, access: Access) -> bool {
    let pointer = func.args(load)[0];
    let is_unchanging = match func.ty(pointer).address_space() {
        Some(AddressSpace::CONSTANT) => true,
        Some(AddressSpace::GLOBAL) => access.has(Access::INVARIANT | Access::UNCLOBBERED),
        _ => false,
    };
    let bytes = func.ty(load).bytes();
    let is_whole =
        if bytes < 4 { launch_field(func, load).is_some() } else { bytes.is_multiple_of(4) && access.align() >= 4 };
    is_unchanging && access.is_plain() && is_whole
}

/// A narrow load within one dword of a structure that the launch provides: its base and byte offset.
fn launch_field(func: &Function, load: Value) -> Option<(Value, u32)> {
    use Intrinsic::*;
    let pointer = func.args(load)[0];
    let (base, offset) = match (func.op(pointer), func.args(pointer)) {
        (Opcode::PtrAdd, &[base, offset]) => (base, func.as_const(offset).filter(|&offset| offset < 1020)? as u32),
        _ => (pointer, 0),
    };
    let is_provided =
        matches!(func.op(base), Opcode::Intrinsic(DispatchPtr | QueuePtr | ImplicitArgPtr | KernargSegmentPtr));
    (is_provided && offset % 4 + func.ty(load).bytes() <= 4).then_some((base, offset))
}

impl Selector<'_> {
    pub(super) fn space_of(&self, pointer: Value) -> AddressSpace {
        self.func.ty(pointer).address_space().unwrap_or(AddressSpace::FLAT)
    }

    fn is_scalar_load(&mut self, load: Value, access: Access) -> bool {
        let pointer = self.func.args(load)[0];
        self.flow.is_uniform(load) && fits_scalar_cache(self.func, load, access) && self.is_scalar(pointer)
    }

    /// Whether a narrow value comes from a load that has extended it this way.
    pub(super) fn is_extended_by_load(&mut self, value: Value, signed: bool) -> bool {
        let Opcode::Load(access) = self.func.op(value) else { return false };
        !self.is_scalar_load(value, access) && self.inputs.needs.sign_extended_loads.contains(value) == signed
    }

    pub(super) fn load(&mut self, value: Value, access: Access) -> Selected {
        let (pointer, ty) = (self.func.args(value)[0], self.func.ty(value));
        if self.is_scalar_load(value, access) {
            let is_constant = self.space_of(pointer) == AddressSpace::CONSTANT || access.has(Access::INVARIANT);
            return Ok(self.load_scalar_value(value, if is_constant { 0 } else { Inst::PRECEDES_STORES }));
        }
        let signed = self.inputs.needs.sign_extended_loads.contains(value);
        let row = match ty.bytes() {
            _ if ty.bits() % 8 != 0 => None,
            32 | 64 => load_row(16, false),
            bytes => load_row(bytes.into(), signed),
        };
        let address = self.address(pointer, i64::from(ty.bytes().saturating_sub(16)));
        let (row, mut address) = row.zip(address).ok_or_else(|| self.unsupported_access(value, pointer))?;
        let space = self.space_of(pointer);
        let mut pieces: SmallVec<[Piece; 4]> = SmallVec::new();
        for part in 0..ty.dwords().div_ceil(4) {
            let result = self.new_reg(File::Vector, ty.dwords().min(4));
            let op = row[address.family as usize];
            self.access(op, (access, space, AccessKind::Load), address, Some(result), &[]);
            if op == GlobalLoadU16 && access.is_plain() {
                self.note_half_load(result);
            }
            pieces.extend((0..result.dwords()).map(|index| Piece::Reg(result.slice(index, 1))));
            if 4 * (part + 1) < ty.dwords() {
                self.advance(&mut address, pointer, 16 * (part + 1));
            }
        }
        Ok(self.values.of(&pieces))
    }

    /// Moves on to the next 16 bytes, which are `total` past the pointer.
    fn advance(&mut self, address: &mut Address, pointer: Value, total: u32) {
        if address.family != Family::Flat {
            address.offset += 16;
            return;
        }
        let halves = self.halves(pointer);
        let sum = self.wide_add(halves, [total.into(), 0.into()]);
        let sum = self.join(&sum);
        (address.vector, address.offset) = (Arg::Reg(self.tuple(sum, File::Vector)), 0);
    }

    fn load_scalar_value(&mut self, value: Value, flags: u8) -> Place {
        let ty = self.func.ty(value);
        if let Some((base, offset)) = launch_field(self.func, value).filter(|_| ty.bytes() < 4) {
            let (address, start) = self.scalar_address(base, (offset & !3).into());
            let dword = self.scalar_load(address, start + (offset & !3) as i32, 1);
            let field = self.shift(Opcode::LShr, dword.into(), (offset % 4 * 8).into());
            return self.place_of(field);
        }
        let spare = if ty.dwords().is_power_of_two() && ty.dwords() <= 16 { 0 } else { ty.bytes() };
        let (address, offset) = self.scalar_address(self.func.args(value)[0], spare.into());
        let mut pieces: SmallVec<[Piece; 16]> = SmallVec::new();
        while pieces.len() < ty.dwords() as usize {
            let dwords = 1 << (ty.dwords() - pieces.len() as u32).min(16).ilog2();
            let part = self.scalar_load(address, offset + 4 * pieces.len() as i32, dwords);
            self.last().flags |= flags;
            pieces.extend((0..dwords).map(|index| Piece::Reg(part.slice(index, 1))));
        }
        self.values.of(&pieces)
    }

    /// Loads a power of two of dwords.
    pub(super) fn scalar_load(&mut self, address: [Arg; 2], offset: i32, dwords: u32) -> Reg {
        let op = [SLoadB32, SLoadB64, SLoadB128, SLoadB256, SLoadB512][dwords.ilog2() as usize];
        let result = self.new_reg(File::Scalar, dwords);
        let replay = self.replay_flag();
        let inst = self.push(Kind::Real(op), &[Arg::Reg(result)], &address);
        inst.mods.offset = offset;
        inst.flags |= Inst::INVARIANT | replay;
        result
    }

    /// With XNACK a load may run again after it has written part of its result, so its address must survive.
    pub(super) fn replay_flag(&self) -> u8 {
        if self.target.xnack().may_be_on() { Inst::EARLY_CLOBBER } else { 0 }
    }

    pub(super) fn store(&mut self, value: Value, access: Access) -> Selected {
        let [pointer, data] = [0, 1].map(|index| self.func.args(value)[index]);
        let ty = self.func.ty(data);
        let row = store_row(ty.bytes().into()).filter(|_| ty.bits().is_multiple_of(8));
        let address = self.address(pointer, 0);
        let (row, address) = row.zip(address).ok_or_else(|| self.unsupported_access(value, pointer))?;
        let data = self.in_vgprs(data);
        let model = (access, self.space_of(pointer), AccessKind::Store);
        self.access(row[address.family as usize], model, address, None, &[data]);
        Ok(Place::NONE)
    }

    #[cold]
    pub(super) fn unsupported_access(&self, value: Value, pointer: Value) -> wavecc_ir::Diagnostic {
        let error = self.unsupported(value);
        match self.space_of(pointer) {
            AddressSpace::FLAT if !self.target.has(Feature::FlatAddressing) => error
                .note("this processor has no flat instructions")
                .help("give the pointer the address space that it points into"),
            _ => error,
        }
    }

    /// One vector memory instruction with all that the memory model puts around it.
    pub(super) fn access(
        &mut self,
        op: Op,
        (access, space, kind): (Access, AddressSpace, AccessKind),
        address: Address,
        result: Option<Reg>,
        data: &[Reg],
    ) {
        let sequence = memory_model::sequence(access, space, kind, self.target);
        self.program.has_flat_access |= space == AddressSpace::FLAT;
        self.steps(&sequence.before);
        let mut uses: SmallVec<[Arg; 5]> = data.iter().map(|&reg| Arg::Reg(reg)).collect();
        let mut mods = Modifiers { offset: address.offset, ..sequence.mods };
        let mut flags = if kind == AccessKind::Load && access.is_plain() { 0 } else { Inst::SIDE_EFFECTS };
        match address.family {
            Family::Buffer => {
                uses.extend([address.vector, address.scalar, self.zero_buffer_offset()]);
                mods.addr64 = address.is_64_bit_buffer;
                mods.offen = !mods.addr64 && address.vector != NO_OPERAND;
            }
            Family::Global | Family::Scratch => {
                uses.insert(0, address.vector);
                uses.push(address.scalar);
            }
            Family::Flat | Family::Lds => uses.insert(0, address.vector),
        }
        match (address.family, result, data) {
            // A buffer atomic returns the old value in its data register.
            (Family::Buffer, Some(_), [_]) => {
                let data = std::mem::replace(&mut uses[0], NO_OPERAND);
                uses.push(data);
                flags |= Inst::TIED;
            }
            (Family::Lds, ..) => self.unbound_lds(),
            _ => flags |= self.replay_flag(),
        }
        if kind == AccessKind::Load && (space == AddressSpace::CONSTANT || access.has(Access::INVARIANT)) {
            flags |= Inst::INVARIANT;
        }
        let inst = self.push(Kind::Real(op), result.map(Arg::Reg).as_slice(), &uses);
        inst.flags |= flags;
        inst.mods = mods;
        self.steps(&sequence.after);
    }

    /// Before GFX9, M0 bounds LDS addresses. Nothing else uses M0, so the first access of a block sets it.
    pub(super) fn unbound_lds(&mut self) {
        if self.target.has(Feature::LdsNeedsM0) && self.inputs.m0_set_in.replace(self.position) != Some(self.position) {
            self.salu_into(SMovB32, &[Arg::Final(Operand::Special(Special::M0))], &[u32::MAX.into()]);
        }
    }

    pub(super) fn fence(&mut self, access: Access) -> Place {
        let sequence = memory_model::sequence(access, AddressSpace::FLAT, AccessKind::Fence, self.target);
        self.steps(&sequence.before);
        // Even a fence that takes no instruction keeps accesses on their side of it.
        self.steps(&[Step::Wait(0)]);
        Place::NONE
    }

    pub(super) fn steps(&mut self, steps: &[Step]) {
        for &step in steps {
            match step {
                Step::Wait(bits) => self.push(Kind::Wait(bits), &[], &[]).flags |= Inst::SIDE_EFFECTS,
                Step::Inst { op, src: Operand::None, mods } => self.effect(op, &[]).mods = mods,
                Step::Inst { op, src, mods } => self.effect(op, &[Arg::Final(src)]).mods = mods,
            }
        }
    }

    /// Two LDS accesses in one instruction. Its offsets count elements, or 64 elements.
    pub(super) fn lds_pair(&mut self, value: Value) -> Option<Place> {
        let (&pointer, rest) = self.func.args(value).split_first()?;
        let (stored, &[first, second]) = rest.split_last_chunk()?;
        let dwords = stored.first().map_or(self.func.ty(value).dwords() / 2, |&data| self.func.ty(data).dwords());
        let offsets = [self.func.as_signed_const(first)?, self.func.as_signed_const(second)?];
        let unit_for = |base: i64| {
            let fits =
                |unit: &i64| offsets.iter().all(|&o| (base + o) % unit == 0 && (0..256).contains(&((base + o) / unit)));
            [4 * i64::from(dwords), 256 * i64::from(dwords)].into_iter().find(fits)
        };
        let mut address = self.lds_address(pointer, |base| unit_for(base).is_some());
        let unit = unit_for(address.offset.into()).filter(|_| dwords <= 2)?;
        let [first, second] = offsets.map(|offset| (i64::from(address.offset) + offset) / unit);
        address.offset = first as i32;
        let ops = match stored {
            [] => [[DsLoad2addrB32, DsLoad2addrB64], [DsLoad2addrStride64B32, DsLoad2addrStride64B64]],
            _ => [[DsStore2addrB32, DsStore2addrB64], [DsStore2addrStride64B32, DsStore2addrStride64B64]],
        };
        let op = ops[usize::from(unit > 8)][dwords as usize - 1];
        let data: SmallVec<[Reg; 2]> = stored.iter().map(|&data| self.in_vgprs(data)).collect();
        let result = stored.is_empty().then(|| self.new_reg(File::Vector, 2 * dwords));
        let kind = if stored.is_empty() { AccessKind::Load } else { AccessKind::Store };
        self.access(op, (Access::default(), AddressSpace::LOCAL, kind), address, result, &data);
        self.last().mods.offset1 = second as u8;
        Some(result.map_or(Place::NONE, |result| self.values.of_reg(result)))
    }
}
