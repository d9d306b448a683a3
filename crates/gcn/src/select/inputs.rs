//! What a function receives: a kernel's launch registers and arguments, and the inputs that every
//! function can ask for.

use super::emit::{NO_OPERAND, Src};
use super::{Piece, Place, Selected, Selector};
use crate::KernelInputs;
use crate::mir::{Arg, File, Inst, Kind, Preload, Reg};
use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use wavecc_ir::{AddressSpace, Function, Intrinsic, Module, Opcode, Type, Value};
use wavecc_isa::{Feature, Operand, Os};
use wavecc_middle::flow::Position;
use wavecc_middle::{KernelArgument, kernel_arguments};

/// Where a call passes the dispatch, queue and hidden-argument pointers, the dispatch id, and the other ids.
const POINTER_SGPRS: [u16; 4] = [4, 6, 8, 10];
const WORKGROUP_ID_SGPRS: [u16; 3] = [12, 13, 14];
pub const WORKITEM_ID_VGPR: u16 = 31;
const MAX_USER_SGPRS: u16 = 16;

/// What a function asks for anywhere in its body.
#[derive(Default)]
pub struct Needs {
    workitem_ids: [bool; 3],
    workgroup_ids: [bool; 3],
    dispatch_ptr: bool,
    dispatch_id: bool,
    queue_ptr: bool,
    kernarg_ptr: bool,
    implicit_args: bool,
    apertures: bool,
    makes_calls: bool,
    passes_launch: bool,
    has_dynamic_stack: bool,
    flat_reaches_stack: bool,
    pub sign_extended_loads: EntitySet<Value>,
}

impl Needs {
    #[inline]
    pub fn note(&mut self, module: &Module, func: &Function, value: Value) {
        use Intrinsic::*;
        let inst = &func.values[value];
        match inst.op {
            Opcode::Intrinsic(intrinsic) => match intrinsic {
                WorkitemIdX | WorkitemIdY | WorkitemIdZ => {
                    self.workitem_ids[intrinsic as usize - WorkitemIdX as usize] = true
                }
                WorkgroupIdX | WorkgroupIdY | WorkgroupIdZ => {
                    self.workgroup_ids[intrinsic as usize - WorkgroupIdX as usize] = true
                }
                DispatchPtr => self.dispatch_ptr = true,
                DispatchId => self.dispatch_id = true,
                QueuePtr => self.queue_ptr = true,
                KernargSegmentPtr => self.kernarg_ptr = true,
                ImplicitArgPtr => self.implicit_args = true,
                StackReach => self.has_dynamic_stack = true,
                IsShared | IsPrivate | Trap => self.apertures = true,
                _ => {}
            },
            Opcode::Call(callee) if module.functions[callee].attributes.ignores_launch => self.makes_calls = true,
            // Any other callee may ask for anything.
            Opcode::Call(_) | Opcode::CallIndirect => {
                (self.workitem_ids, self.workgroup_ids) = ([true; 3], [true; 3]);
                [self.dispatch_ptr, self.dispatch_id, self.queue_ptr, self.implicit_args] = [true; 4];
                [self.flat_reaches_stack, self.makes_calls, self.passes_launch] = [true; 3];
            }
            Opcode::Alloca { .. } => self.has_dynamic_stack |= !func.args(value).is_empty(),
            Opcode::AddrSpaceCast => {
                let from = func.ty(inst.arg(0)).address_space();
                self.flat_reaches_stack |= from == Some(AddressSpace::PRIVATE);
                self.apertures |= matches!(from, Some(AddressSpace::PRIVATE | AddressSpace::LOCAL));
            }
            Opcode::SExt if matches!(func.op(inst.arg(0)), Opcode::Load(_)) => {
                self.sign_extended_loads.insert(inst.arg(0));
            }
            _ => {}
        }
    }
}

#[derive(Default)]
pub struct Inputs {
    pub needs: Needs,
    pub workitem_ids: [Option<Src>; 3],
    pub workgroup_ids: [Option<Src>; 3],
    pub dispatch_ptr: Option<Reg>,
    pub dispatch_id: Option<Reg>,
    pub queue_ptr: Option<Reg>,
    pub kernarg_ptr: Option<Reg>,
    /// A pointer, and the offset of the hidden arguments from it.
    pub implicit_args: Option<(Reg, u32)>,
    pub m0_set_in: Option<Position>,
    pub return_address: Option<Reg>,
    /// Where to store results that do not fit in registers.
    pub result_pointer: Option<Src>,
    /// The launch's inputs as every call passes them on.
    pub for_calls: SmallVec<[Arg; 8]>,
    /// The work-item ids, ten bits each.
    packed_ids: Option<Reg>,
    pinned: SmallVec<[Arg; 16]>,
    kernel: Option<KernelInputs>,
}

impl Inputs {
    pub fn new(needs: Needs) -> Inputs {
        Inputs { needs, ..Inputs::default() }
    }

    pub fn into_kernel(self) -> Option<KernelInputs> {
        self.kernel
    }
}

impl Selector<'_> {
    pub(super) fn receive_inputs(&mut self) -> Selected<()> {
        let (needs, frame) = (&mut self.inputs.needs, &mut self.program.frame);
        needs.queue_ptr |= needs.apertures && !self.target.has(Feature::ApertureRegs);
        frame.is_kernel = self.func.is_kernel();
        (frame.makes_calls, frame.has_dynamic_stack) = (needs.makes_calls, needs.has_dynamic_stack);
        if self.func.is_kernel() {
            self.receive_launch()
        } else {
            self.receive_call()?
        }
        if self.inputs.needs.passes_launch {
            self.prepare_for_calls();
        }
        Ok(())
    }

    fn prepare_for_calls(&mut self) {
        let implicit_args = self.inputs.implicit_args.map(|(base, offset)| {
            let pointer = if offset == 0 { self.values.of_reg(base) } else { self.offset_pointer(base, offset) };
            self.tuple(pointer, File::Scalar)
        });
        let pointers = [self.inputs.dispatch_ptr, self.inputs.queue_ptr, implicit_args, self.inputs.dispatch_id];
        self.inputs
            .for_calls
            .extend(pointers.into_iter().flatten().zip(POINTER_SGPRS).map(|(reg, at)| Arg::Pinned(reg, at)));
        if !self.target.has(Feature::ArchitectedSgprs) {
            for (id, at) in self.inputs.workgroup_ids.into_iter().flatten().zip(WORKGROUP_ID_SGPRS) {
                let id = self.in_file(id, File::Scalar, 1);
                self.inputs.for_calls.push(Arg::Pinned(id, at));
            }
        }
        let packed = self.inputs.packed_ids.unwrap_or_else(|| {
            let packed = self.inputs.workitem_ids.into_iter().flatten().rev().reduce(|high, low| {
                let high = self.shift(Opcode::Shl, high, 10.into());
                self.or(high, low)
            });
            self.in_file(packed.unwrap_or(0.into()), File::Vector, 1)
        });
        self.inputs.for_calls.push(Arg::Pinned(packed, WORKITEM_ID_VGPR));
    }

    pub(super) fn pin(&mut self, file: File, index: u16, dwords: u32) -> Reg {
        let reg = self.new_reg(file, dwords);
        self.inputs.pinned.push(Arg::Pinned(reg, index));
        reg
    }

    fn push_entry(&mut self) {
        let pinned = std::mem::take(&mut self.inputs.pinned);
        self.push(Kind::Entry, &pinned, &[]).flags |= Inst::SIDE_EFFECTS;
    }

    /// The hardware packs the enabled registers from s0 up, in this order.
    fn receive_launch(&mut self) {
        let mut kernel = self.lay_out_arguments();
        let needs = &self.inputs.needs;
        let gets_buffer = !matches!(self.target.os(), Os::None | Os::AmdPal);
        let has_buffer = gets_buffer && !self.target.has(Feature::ArchitectedFlatScratch);
        let uses_arguments = self.func.blocks[Function::ENTRY].params.iter().any(|&param| self.uses(param) > 0);
        kernel.private_segment_buffer = has_buffer;
        kernel.dispatch_ptr = needs.dispatch_ptr;
        kernel.queue_ptr = needs.queue_ptr;
        kernel.kernarg_segment_ptr = uses_arguments || needs.kernarg_ptr || needs.implicit_args;
        kernel.dispatch_id = needs.dispatch_id;
        kernel.flat_scratch_init = needs.flat_reaches_stack && has_buffer && self.target.has(Feature::FlatAddressing);
        kernel.workgroup_ids = [true, needs.workgroup_ids[1], needs.workgroup_ids[2]];
        kernel.workitem_id_dims = needs.workitem_ids.iter().rposition(|&needed| needed).unwrap_or(0) as u8;
        kernel.hidden_offset = needs.implicit_args.then_some(kernel.explicit_bytes.next_multiple_of(8));
        kernel.uses_dynamic_lds = self.frame.has_dynamic_lds;

        let mut next = if has_buffer { 4 } else { 0 };
        let mut claim = |enabled: bool, dwords: u16| {
            next += if enabled { dwords } else { 0 };
            enabled.then(|| next - dwords)
        };
        let pairs = [kernel.dispatch_ptr, kernel.queue_ptr, kernel.kernarg_segment_ptr, kernel.dispatch_id];
        let places = pairs.map(|enabled| claim(enabled, 2));
        [self.inputs.dispatch_ptr, self.inputs.queue_ptr, self.inputs.kernarg_ptr, self.inputs.dispatch_id] =
            places.map(|place| place.map(|index| self.pin(File::Scalar, index, 2)));
        self.inputs.implicit_args = self.inputs.kernarg_ptr.zip(kernel.hidden_offset);
        self.program.frame.flat_scratch_init = claim(kernel.flat_scratch_init, 2).map(|index| index as u8);

        let dwords = self.dwords_to_preload(&kernel, MAX_USER_SGPRS - next);
        let mut preloaded: SmallVec<[Piece; 16]> = SmallVec::new();
        for first in (0..dwords).step_by(2) {
            let reg = self.pin(File::Scalar, next + first, (dwords - first).min(2).into());
            preloaded.extend((0..reg.dwords()).map(|dword| Piece::Reg(reg.slice(dword, 1))));
        }
        kernel.preloaded_dwords = dwords as u8;
        self.program.frame.preload = places[2].filter(|_| dwords > 0).map(|segment| Preload {
            segment_sgpr: segment as u8,
            first_sgpr: next as u8,
            dwords: dwords as u8,
        });
        next += dwords;

        if self.target.has(Feature::UserSgprInit16Bug) && self.target.wave_size() == 32 {
            next = next.max(16 - kernel.workgroup_ids.iter().filter(|&&enabled| enabled).count() as u16);
        }
        kernel.user_sgprs = next as u8;
        let mut id_sgprs = [0; 3];
        for (dim, sgpr) in id_sgprs.iter_mut().enumerate() {
            *sgpr = next;
            next += u16::from(kernel.workgroup_ids[dim]);
        }
        self.program.frame.wave_offset = next as u8;
        let is_packed = self.target.has(Feature::PackedWorkitemIds);
        let id_vgprs = if is_packed { [0; 3] } else { [0, 1, 2] };
        self.receive_ids(id_sgprs, id_vgprs, is_packed && kernel.workitem_id_dims > 0);
        self.load_arguments(&kernel, &preloaded);
        self.inputs.kernel = Some(kernel);
    }

    /// Pins the ids that are needed, ends the list of inputs, and unpacks the ids.
    fn receive_ids(&mut self, sgprs: [u16; 3], vgprs: [u16; 3], is_packed: bool) {
        let (groups, items) = (self.inputs.needs.workgroup_ids, self.inputs.needs.workitem_ids);
        let in_trap_registers = self.target.has(Feature::ArchitectedSgprs);
        let mut packed = None;
        for dim in 0..3 {
            if groups[dim] && !in_trap_registers {
                self.inputs.workgroup_ids[dim] = Some(self.pin(File::Scalar, sgprs[dim], 1).into());
            }
            if items[dim] {
                let reg = packed.filter(|_| is_packed).unwrap_or_else(|| self.pin(File::Vector, vgprs[dim], 1));
                (packed, self.inputs.workitem_ids[dim]) = (Some(reg), Some(reg.into()));
            }
        }
        self.inputs.packed_ids = packed.filter(|_| is_packed);
        self.push_entry();
        for (dim, is_needed) in groups.into_iter().enumerate() {
            if is_needed && in_trap_registers {
                let id = self.read_final(Operand::Ttmp { index: if dim == 0 { 9 } else { 7 }, dwords: 1 });
                let id = if dim == 0 { id } else { self.extract(id, 16 * (dim as u32 - 1), 16, false) };
                self.inputs.workgroup_ids[dim] = Some(id);
            }
            if let Some(all) = self.inputs.workitem_ids[dim].filter(|_| is_packed) {
                self.inputs.workitem_ids[dim] = Some(self.extract(all, 10 * dim as u32, 10, false));
            }
        }
    }

    fn lay_out_arguments(&self) -> KernelInputs {
        let start = crate::capabilities::first_argument_offset(self.target);
        let mut kernel = KernelInputs { kernarg_align: 4, explicit_bytes: start, ..KernelInputs::default() };
        for KernelArgument { offset, bytes, align } in kernel_arguments(&self.func.params, start) {
            kernel.arguments.push((offset, bytes));
            kernel.explicit_bytes = offset.saturating_add(bytes).min(1 << 30);
            kernel.kernarg_align = kernel.kernarg_align.max(align);
        }
        kernel
    }

    /// Up to the last used one of the leading `inreg` arguments that fit.
    fn dwords_to_preload(&self, kernel: &KernelInputs, free_sgprs: u16) -> u16 {
        if !self.target.has(Feature::KernargPreload) || self.target.os() != Os::AmdHsa {
            return 0;
        }
        let params = self.func.blocks[Function::ENTRY].params.iter().zip(&self.func.params).zip(&kernel.arguments);
        let leading = params.take_while(|((_, param), _)| param.in_register && param.by_reference.is_none());
        let ends =
            leading.filter(|((value, _), _)| self.uses(**value) > 0).map(|(_, (at, bytes))| (at + bytes).div_ceil(4));
        ends.filter(|&end| end <= free_sgprs.into()).max().unwrap_or(0) as u16
    }

    /// Loads the used arguments that are not there yet, several with each instruction.
    fn load_arguments(&mut self, kernel: &KernelInputs, preloaded: &[Piece]) {
        let Some(segment) = self.inputs.kernarg_ptr else { return };
        let params = self.func.blocks[Function::ENTRY].params.iter().zip(&self.func.params).zip(&kernel.arguments);
        let used = params.filter(|((value, _), _)| self.uses(**value) > 0);
        let used: SmallVec<[_; 16]> = used.map(|((&value, param), &(offset, _))| (value, param, offset)).collect();
        let mut wanted: SmallVec<[u32; 32]> = SmallVec::new();
        for &(_, param, offset) in used.iter().filter(|(_, param, _)| param.by_reference.is_none()) {
            wanted.extend(offset / 4..(offset + param.ty.bytes()).div_ceil(4));
        }
        wanted.dedup();
        let loaded = self.load_dwords(segment, &wanted, preloaded, kernel.explicit_bytes.div_ceil(4));
        for (value, param, offset) in used {
            let place = if param.by_reference.is_some() {
                self.offset_pointer(segment, offset)
            } else {
                let place = loaded.slice(wanted.partition_point(|&dword| dword < offset / 4) as u32, param.ty.dwords());
                self.argument_in(place, offset % 4 * 8, param.ty)
            };
            self.values.define(value, place);
        }
    }

    fn load_dwords(&mut self, segment: Reg, wanted: &[u32], preloaded: &[Piece], end: u32) -> Place {
        let mut pieces: SmallVec<[Piece; 32]> =
            wanted.iter().map_while(|&at| preloaded.get(at as usize).copied()).collect();
        while let Some(&first) = wanted.get(pieces.len()) {
            let rest = &wanted[pieces.len()..];
            // An even start keeps 64-bit arguments in aligned pairs.
            let start = if rest.get(1).is_some_and(|&second| second < (first & !1) + 4) { first & !1 } else { first };
            let covered = |dwords: u32| rest.iter().take_while(|&&dword| dword < start + dwords).count();
            let is_worthwhile =
                |&dwords: &u32| start % 2 == 0 && start + dwords <= end && covered(dwords) > covered(dwords / 2);
            let (start, dwords) = [4, 2].into_iter().find(is_worthwhile).map_or((first, 1), |dwords| (start, dwords));
            let count = rest.iter().take_while(|&&dword| dword < start + dwords).count();
            let address = self.far_scalar_address(segment, 4 * start);
            let reg = self.scalar_load(address.0, address.1, dwords);
            pieces.extend(rest[..count].iter().map(|dword| Piece::Reg(reg.slice(dword - start, 1))));
        }
        self.values.of(&pieces)
    }

    fn far_scalar_address(&mut self, base: Reg, offset: u32) -> ([Arg; 2], i32) {
        match self.target.offset_range(wavecc_isa::Op::SLoadB32).contains(&(offset as i32)) {
            true => ([Arg::Reg(base), NO_OPERAND], offset as i32),
            false => ([Arg::Reg(base), self.sgpr(offset.into())], 0),
        }
    }

    pub(super) fn offset_pointer(&mut self, base: Reg, offset: u32) -> Place {
        let halves = [0, 1].map(|index| base.slice(index, 1).into());
        let sum = self.wide_add(halves, [offset.into(), 0.into()]);
        self.join(&sum)
    }

    /// An argument that starts at some bit of its first dword.
    pub(super) fn argument_in(&mut self, place: Place, bit: u32, ty: Type) -> Place {
        if ty.bits() >= 32 {
            return place;
        }
        let dword = self.whole_place(place);
        let field = self.shift(Opcode::LShr, dword, bit.into());
        let field = if ty == Type::I1 { self.low_bit(field, false) } else { field };
        self.place_of(field)
    }

    /// Ends the list of a function's inputs with those of the launch that it needs.
    pub(super) fn receive_launch_inputs(&mut self) {
        let needs = &self.inputs.needs;
        let needed = [needs.dispatch_ptr, needs.queue_ptr, needs.implicit_args, needs.dispatch_id];
        let asks = [&needed[..], &needs.workitem_ids, &needs.workgroup_ids].iter().any(|list| list.contains(&true));
        assert!(!(asks && self.func.attributes.ignores_launch), "`{}` needs what no call passes", self.func.name);
        let implicit_args;
        [self.inputs.dispatch_ptr, self.inputs.queue_ptr, implicit_args, self.inputs.dispatch_id] =
            std::array::from_fn(|index| needed[index].then(|| self.pin(File::Scalar, POINTER_SGPRS[index], 2)));
        self.inputs.implicit_args = implicit_args.map(|pointer| (pointer, 0));
        self.receive_ids(WORKGROUP_ID_SGPRS, [WORKITEM_ID_VGPR; 3], true);
    }
}
