//! Loads, stores, atomics and fences. A load of less than a dword leaves the upper bits zero.

use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavecc_ir::{Access, AddressSpace, AtomicOp, Intrinsic, Opcode, Scope, Type, Value};
use wavecc_isa::r600::{Family, Field, Instruction, Op, Op::*, abi};

use super::pointer::{CONSTANT_BUFFER_BYTES, Origin, Place};
use super::{Result, Selector, one};
use crate::builder::build;
use crate::mir::{Datum, Kind, Operand, memory};
use crate::refill;
use crate::wide::Wide;

/// In LLVM's numbering, two address spaces hold the arguments, and the constant buffers follow.
const ARGUMENT_SPACES: [u8; 2] = [6, 7];
const FIRST_CONSTANT_BUFFER: u8 = 8;
/// The fetch type in which the source GPR alone is the index.
const NO_INDEX_OFFSET: u32 = 2;
const INDEXED_WRITE: u32 = 1;

/// For each atomic: the LDS operation, the one that also gives the old value, and the same two for global memory.
fn atomic_ops(op: Opcode) -> Option<[Op; 4]> {
    let Opcode::Atomic(op, _) = op else { return Some([LdsCmpStore, LdsCmpXchgRet, RatCmpxchgInt, RatCmpxchgIntRtn]) };
    Some(match op {
        AtomicOp::Xchg => [LdsWrite, LdsXchgRet, RatStoreRaw, RatXchgIntRtn],
        AtomicOp::Add => [LdsAdd, LdsAddRet, RatAdd, RatAddRtn],
        AtomicOp::Sub => [LdsSub, LdsSubRet, RatSub, RatSubRtn],
        AtomicOp::And => [LdsAnd, LdsAndRet, RatAnd, RatAndRtn],
        AtomicOp::Or => [LdsOr, LdsOrRet, RatOr, RatOrRtn],
        AtomicOp::Xor => [LdsXor, LdsXorRet, RatXor, RatXorRtn],
        AtomicOp::SMax => [LdsMaxInt, LdsMaxIntRet, RatMaxInt, RatMaxIntRtn],
        AtomicOp::SMin => [LdsMinInt, LdsMinIntRet, RatMinInt, RatMinIntRtn],
        AtomicOp::UMax => [LdsMaxUint, LdsMaxUintRet, RatMaxUint, RatMaxUintRtn],
        AtomicOp::UMin => [LdsMinUint, LdsMinUintRet, RatMinUint, RatMinUintRtn],
        AtomicOp::UIncWrap => [LdsInc, LdsIncRet, RatIncUint, RatIncUintRtn],
        AtomicOp::UDecWrap => [LdsDec, LdsDecRet, RatDecUint, RatDecUintRtn],
        _ => return None,
    })
}

fn low_bytes(bytes: u32) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}

impl Selector<'_> {
    /// The upper bits of a part of a dword are undefined.
    pub(super) fn read_cached(&mut self, bank: u8, offset: u32, bytes: u32) -> Wide {
        let cached = |index| Operand::of(Datum::Cached { bank, dword: (offset / 4 + index) as u16 });
        (0..bytes.div_ceil(4)).map(|index| build!(self.b, (Lshr {cached(index)} {offset % 4 * 8}))).collect()
    }

    pub(super) fn load(&mut self, access: Access, ty: Type, pointer: Value) -> Result<Wide> {
        let (mut place, space, bytes) = (self.place(pointer)?, self.space_of(pointer), ty.bytes());
        let is_narrow = self.func.ty(pointer).address_space() != Some(space);
        if is_narrow && ARGUMENT_SPACES.contains(&space.0) && place.origin == Origin::Unknown {
            place = Place {
                origin: Origin::Arguments,
                base: build!(self.b, (AndInt {self.address(place)} {!Origin::TAG_BITS})),
                offset: 0,
                ..place
            };
        }
        let bank = space.0.checked_sub(FIRST_CONSTANT_BUFFER).filter(|_| is_narrow);
        let cached = place.as_const().filter(|&offset| offset < CONSTANT_BUFFER_BYTES - bytes);
        let mut dwords = match (space, place.origin, cached) {
            (AddressSpace::LOCAL, ..) => return self.load_local(place, bytes, access),
            (AddressSpace::PRIVATE, ..) => return Ok(one(self.load_private(place, bytes, access))),
            (AddressSpace::REGION, ..) => return Err(self.refuse("the global data share")),
            (_, Origin::Packet, _) => self.read_packet(place, bytes)?,
            (_, Origin::Arguments, Some(offset)) => self.read_cached(0, offset, bytes),
            (.., Some(offset)) if let Some(bank) = bank => self.read_cached(bank, offset, bytes),
            _ if bank.is_some() => {
                return Err(self.refuse("a constant buffer's element that is not known when compiling"));
            }
            _ => return Ok(self.load_fetched(place, bytes, access, space)),
        };
        if bytes < 4 {
            dwords[0] = build!(self.b, (AndInt {dwords[0]} {low_bytes(bytes)}));
        }
        Ok(dwords)
    }

    /// The packet has the group size as three 16-bit numbers from byte 4, and the global size from byte 12.
    fn read_packet(&mut self, place: Place, bytes: u32) -> Result<Wide> {
        let start = place.as_const().filter(|start| (4..24).contains(start) && start + bytes <= 24);
        let start = start.ok_or_else(|| self.refuse("a part of the dispatch packet other than its sizes"))?;
        let (group, grid) = (self.read_cached(0, abi::GROUP_SIZE, 12), self.read_cached(0, abi::GLOBAL_SIZE, 12));
        if bytes == 2 && start < 10 {
            return Ok(one(group[start as usize / 2 - 2]));
        }
        let packet = [build!(self.b, (OrInt {group[0]} (Lshl {group[1]} 16))), group[2], grid[0], grid[1], grid[2]];
        let wanted = packet.into_iter().skip(start as usize / 4 - 1).take(bytes.div_ceil(4) as usize);
        Ok(wanted.map(|dword| build!(self.b, (Lshr dword {start % 4 * 8}))).collect())
    }

    fn load_fetched(&mut self, place: Place, bytes: u32, access: Access, space: AddressSpace) -> Wide {
        let is_constant = space == AddressSpace::CONSTANT;
        let is_fixed = access.is_plain() && (is_constant || access.has(Access::INVARIANT));
        let order = [if is_fixed { 0 } else { memory::GLOBAL }, if access.is_plain() { 0 } else { memory::GLOBAL }];
        let resource = |origin| match origin {
            Origin::Code => (abi::CODE_RESOURCE, [0; 2]),
            Origin::Arguments => (abi::ARGUMENT_RESOURCE, [0; 2]),
            _ => (abi::GLOBAL_RESOURCE, order),
        };
        let may_be_constant = space != AddressSpace::GLOBAL || self.casts_to_global();
        let others = [
            (Origin::Code, self.constants.exist[1] || may_be_constant && self.constants.exist[0]),
            (Origin::Arguments, may_be_constant && self.has_argument_pointers()),
        ];
        if place.origin != Origin::Unknown || others.iter().all(|(_, is_possible)| !is_possible) {
            return self.fetch(resource(place.origin), place, bytes);
        }
        // Each lane fetches from its own memory alone, since the address may lie outside the others.
        let address = self.address(place);
        let (tag, base) =
            (build!(self.b, (AndInt address {Origin::TAG_BITS})), build!(self.b, (AndInt address {!Origin::TAG_BITS})));
        let results: Wide = (0..bytes.div_ceil(4)).map(|_| Operand::reg(self.b.code.new_variable())).collect();
        for (origin, _) in others.into_iter().filter(|(_, is_possible)| *is_possible).chain([(Origin::Plain, true)]) {
            self.b.code.push(Kind::If(PredSeteInt), 0..0, &[tag, origin.tag().into()]);
            self.b.start_block();
            let fetched = self.fetch(resource(origin), Place { base, offset: 0, ..place }, bytes);
            results
                .iter()
                .filter_map(|result| result.as_reg())
                .zip(fetched)
                .for_each(|(to, from)| _ = self.b.assign(to, from));
            self.b.code.push(Kind::EndIf, 0..0, &[]);
            self.b.start_block();
        }
        results
    }

    fn casts_to_global(&mut self) -> bool {
        let is_global = |ty: Type| ty.address_space().map(AddressSpace::wide) == Some(AddressSpace::GLOBAL);
        let is_cast = |inst: &wavecc_ir::Inst| {
            matches!(inst.op, Opcode::AddrSpaceCast | Opcode::Bitcast)
                && is_global(inst.ty)
                && !is_global(self.func.ty(inst.arg(0)))
        };
        *self.frame.casts_to_global.get_or_insert_with(|| self.func.values.values().any(is_cast))
    }

    fn has_argument_pointers(&mut self) -> bool {
        let is_segment = |inst: &wavecc_ir::Inst| inst.op == Opcode::Intrinsic(Intrinsic::KernargSegmentPtr);
        *self.frame.has_argument_pointers.get_or_insert_with(|| {
            self.func.params.iter().any(|param| param.by_reference.is_some())
                || self.func.values.values().any(is_segment)
        })
    }

    fn fetch(&mut self, (resource, [reads, writes]): (u32, [u8; 2]), place: Place, bytes: u32) -> Wide {
        let mut dwords = Wide::new();
        for start in (0..bytes).step_by(16) {
            let (place, bytes) = (place.plus(start), (bytes - start).min(16));
            let offset = u16::try_from(place.offset).unwrap_or(0);
            let address = self.address(place.plus(u32::from(offset).wrapping_neg()));
            let address = self.b.in_register(address);
            let inst = self.b.raw_fetch(VtxRead, bytes).with(Field::Resource, resource).with(Field::Offset, offset);
            let inst = inst.with(Field::FetchType, NO_INDEX_OFFSET).with(Field::MegaFetch, true);
            let kind = Kind::Fetch(self.b.code.template(inst.with(Field::MegaFetchCount, bytes - 1)));
            if bytes <= 4 {
                dwords.push(self.b.fresh(kind, &[address]));
            } else {
                let first = self.b.with_results(kind, bytes as u8 / 4, &[address]);
                dwords.extend((first..first + bytes / 4).map(Operand::reg));
            }
            (self.b.last().reads, self.b.last().writes) = (reads, writes);
        }
        dwords
    }

    fn lds(&mut self, op: Op, place: Place, data: &[Operand], gives_result: bool) -> Result<Operand> {
        self.require(op, "LDS")?;
        let mut sources: SmallVec<[Operand; 3]> = [self.address(place)].into_iter().collect();
        sources.extend(data.iter().map(|&operand| self.b.plain(operand)));
        self.b.limit_cached(&mut sources);
        let result = match gives_result {
            true => self.b.fresh(Kind::Alu(op), &sources),
            false => Operand::reg(self.b.code.push(Kind::Alu(op), 0..0, &sources).result),
        };
        self.b.last().writes = memory::LOCAL;
        Ok(result)
    }

    fn load_local(&mut self, place: Place, bytes: u32, access: Access) -> Result<Wide> {
        let op = [LdsUbyteReadRet, LdsUshortReadRet, LdsReadRet][bytes.min(3) as usize - 1];
        let mut read = |start| {
            let dword = self.lds(op, place.plus(start), &[], true)?;
            if access.is_plain() {
                (self.b.last().reads, self.b.last().writes) = (memory::LOCAL, 0);
            }
            Ok(dword)
        };
        (0..bytes).step_by(4).map(&mut read).collect()
    }

    /// The dword that holds an address, and the bit within it. Shifts use only the low five bits of that.
    fn dword_around(&mut self, place: Place, access: Access) -> (Operand, Operand) {
        if access.align() < 4 {
            let address = self.address(place);
            return (build!(self.b, (Lshr address 2)), build!(self.b, (Lshl address 3)));
        }
        let index = match place.is_based && place.offset.is_multiple_of(4) && (place.offset as i32) >= 0 {
            true => build!(self.b, (AddInt (Lshr {place.base} 2) {place.offset / 4})),
            false => build!(self.b, (Lshr {self.address(place)} 2)),
        };
        (index, Operand::ZERO)
    }

    /// An access outside the array is undefined, so any element will do for it.
    fn array_element(&self, index: u32) -> u32 {
        self.frame.array + index.min(self.b.code.array_gprs - 1)
    }

    fn read_private(&mut self, index: Operand) -> Operand {
        if self.b.code.scratch_elements > 0 {
            return self.b.read_scratch(index);
        }
        let (kind, source) = match index.as_const() {
            _ if self.b.code.array_gprs == 0 => return Operand::ZERO,
            Some(index) => (Kind::Alu(Mov), Operand::reg(self.array_element(index))),
            None => (Kind::ReadIndexed, index),
        };
        let dword = self.b.fresh(kind, &[source]);
        self.b.last().reads = memory::ARRAY;
        dword
    }

    fn write_private(&mut self, index: Operand, value: Operand) {
        match index.as_const() {
            _ if self.b.code.scratch_elements > 0 => self.b.write_scratch(index, value),
            _ if self.b.code.array_gprs == 0 => {}
            Some(index) => self.b.assign(self.array_element(index), value).reads = memory::ARRAY,
            None => {
                let value = if value.as_const().is_some() { value } else { self.b.in_register(value) };
                self.b.code.push(Kind::WriteIndexed, 0..0, &[index, value]).writes = memory::ARRAY;
            }
        }
    }

    fn load_private(&mut self, place: Place, bytes: u32, access: Access) -> Operand {
        let (index, bit) = self.dword_around(place, access);
        let dword = self.read_private(index);
        if bytes < 4 { build!(self.b, (AndInt (Lshr dword bit) {low_bytes(bytes)})) } else { dword }
    }

    pub(super) fn rat(&self, op: Op, mask: u32) -> Instruction {
        let family = self.b.chip.family();
        let is_plain_store = op == RatStoreRaw;
        let op = if is_plain_store && family == Family::Cayman { RatStoreDword } else { op };
        let inst = Instruction::new(family, op).with(Field::Kind, INDEXED_WRITE).with(Field::Mask, mask);
        inst.with(Field::Rat, abi::GLOBAL_RAT).with(Field::Cacheless, is_plain_store)
    }

    /// The place of a write, unless it is in memory that cannot be written.
    fn writable(&mut self, pointer: Value) -> Result<(Place, AddressSpace)> {
        let (place, space) = (self.place(pointer)?, self.space_of(pointer));
        match (space, place.origin) {
            (AddressSpace::LOCAL | AddressSpace::PRIVATE, _) => {}
            (AddressSpace::GLOBAL | AddressSpace::FLAT, Origin::Plain | Origin::Unknown) => {
                self.require(RatStoreRaw, "writes to global memory")?;
            }
            (AddressSpace::REGION, _) => return Err(self.refuse("the global data share")),
            _ => return Err(self.refuse("a write to constant memory")),
        }
        Ok((place, space))
    }

    pub(super) fn store(&mut self, access: Access, pointer: Value, value: Value) -> Result<()> {
        let ((place, space), dwords, bytes) =
            (self.writable(pointer)?, self.dwords(value)?, self.func.ty(value).bytes());
        self.fence(access, access.ordering.releases());
        if space == AddressSpace::LOCAL {
            let op = [LdsByteWrite, LdsShortWrite, LdsWrite][bytes.min(3) as usize - 1];
            return (0..)
                .step_by(4)
                .zip(dwords)
                .try_for_each(|(start, dword)| self.lds(op, place.plus(start), &[dword], false).map(drop));
        }
        let ((index, bit), x, part) = (self.dword_around(place, access), dwords[0], low_bytes(bytes.min(4)));
        match (space, bytes) {
            (AddressSpace::PRIVATE, 4) => self.write_private(index, x),
            (AddressSpace::PRIVATE, _) => {
                let merged = build!(self.b, (BfiInt (Lshl part bit) (Lshl x bit) {self.read_private(index)}));
                self.write_private(index, merged);
            }
            (_, ..4) => {
                let data = [(0, build!(self.b, (Lshl (AndInt x part) bit))), (3, build!(self.b, (Lshl part bit)))];
                self.b.write(self.rat(RatMskor, 15), &data, Some(index), memory::GLOBAL);
            }
            _ => {
                let data: SmallVec<[_; 4]> = (0..).zip(dwords).collect();
                self.b.write(self.rat(RatStoreRaw, (1 << data.len()) - 1), &data, Some(index), memory::GLOBAL);
            }
        }
        Ok(())
    }

    /// Keeps accesses on their side, and waits for earlier writes unless only this lane is concerned.
    pub(super) fn fence(&mut self, access: Access, is_needed: bool) {
        if is_needed && access.scope != Scope::SingleThread {
            self.b.code.push(Kind::Fence, 0..0, &[]).writes = memory::GLOBAL | memory::LOCAL;
        }
    }

    fn is_used(&mut self, value: Value) -> bool {
        let is_used = &mut self.tables.is_used;
        if is_used.is_empty() {
            refill(is_used, self.func.values.len(), false);
            for block in self.flow.nodes.iter().map(|node| &self.func.blocks[node.block]) {
                block.insts.iter().flat_map(|&inst| self.func.args(inst)).for_each(|arg| is_used[arg.index()] = true);
                block.terminator.for_each_use(|arg| is_used[arg.index()] = true);
            }
        }
        is_used[value.index()]
    }

    pub(super) fn atomic(&mut self, value: Value, access: Access) -> Result<Wide> {
        let (inst, args) = (&self.func.values[value], self.func.args(value));
        if inst.ty.bits() != 32 {
            return Err(self
                .refuse("a 64-bit atomic")
                .help("no processor of this family has them; those from gfx600 on do"));
        }
        let ((place, space), ops) =
            (self.writable(args[0])?, atomic_ops(inst.op).ok_or_else(|| self.unsupported(value))?);
        let data = args[1..].iter().map(|&arg| self.dword(arg)).collect::<Result<Wide>>()?;
        let is_used = self.is_used(value);
        self.fence(access, access.ordering.releases());
        let old = match space {
            AddressSpace::LOCAL => self.lds(ops[usize::from(is_used)], place, &data, is_used)?,
            _ => self.global_atomic(ops[2 + usize::from(is_used)], place, &data, is_used),
        };
        self.fence(access, access.ordering.acquires());
        Ok(one(old))
    }

    /// The old value goes to the lane's own entry of the return buffer, from which a fetch takes it.
    fn global_atomic(&mut self, op: Op, place: Place, data: &[Operand], is_used: bool) -> Operand {
        let (index, _) = self.dword_around(place, Access::aligned(4));
        let mut channels: SmallVec<[_; 3]> = match *data {
            [expected, new] => [(0, new), (self.b.chip.compare_channel() as u8, expected)].into_iter().collect(),
            _ => [(0, data[0])].into_iter().collect(),
        };
        let entry = is_used.then(|| {
            let lane = Operand::reg(self.b.with_results(Kind::Gang(Mbcnt32loAccumPrevInt), 1, &[(-1).into(); 4]));
            let [engine, wave] = [Datum::EngineId, Datum::WaveId].map(Operand::of);
            build!(self.b, (MuladdUint24 (MuladdUint24 engine {abi::WAVES_PER_ENGINE} wave) 64 lane))
        });
        channels.extend(entry.map(|entry| (1, entry)));
        self.b.write(self.rat(op, if op == RatStoreRaw { 1 } else { 15 }), &channels, Some(index), memory::GLOBAL);
        let resource = (abi::RETURN_RESOURCE, [memory::GLOBAL, 0]);
        entry.map_or(Operand::ZERO, |entry| self.fetch(resource, Place::of_argument(entry), 4)[0])
    }
}
