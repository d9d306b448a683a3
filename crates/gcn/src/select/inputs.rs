//! What a function receives and returns: a kernel's launch registers and arguments, or LLVM's calling convention.

use super::emit::{NO_OPERAND, Src};
use super::{Piece, Place, Selected, Selector};
use crate::KernelInputs;
use crate::mir::{Arg, File, Inst, Kind, Reg};
use cranelift_entity::EntitySet;
use smallvec::SmallVec;
use wavecc_ir::{AddressSpace, Diagnostic, Extension, Function, Intrinsic, Opcode, Type, Value};
use wavecc_isa::{Feature, Operand, Os};
use wavecc_middle::flow::Position;

/// In a function, v31 holds the work-item ids, so arguments and results take the registers below it.
const WORKITEM_ID_VGPR: u16 = 31;
const RETURN_ADDRESS_SGPR: u16 = 30;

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
    pub flat_reaches_stack: bool,
    pub sign_extended_loads: EntitySet<Value>,
}

impl Needs {
    #[inline]
    pub fn note(&mut self, func: &Function, value: Value) {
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
                IsShared | IsPrivate | Trap => self.apertures = true,
                _ => {}
            },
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
    return_address: Option<Reg>,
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
        let needs = &mut self.inputs.needs;
        needs.queue_ptr |= needs.apertures && !self.target.has(Feature::ApertureRegs);
        if self.func.is_kernel() {
            self.receive_launch();
            Ok(())
        } else {
            self.receive_call()
        }
    }

    fn pin(&mut self, file: File, index: u16, dwords: u32) -> Reg {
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
        [self.inputs.dispatch_ptr, self.inputs.queue_ptr, self.inputs.kernarg_ptr, self.inputs.dispatch_id] =
            pairs.map(|enabled| claim(enabled, 2).map(|index| self.pin(File::Scalar, index, 2)));
        self.inputs.implicit_args = self.inputs.kernarg_ptr.zip(kernel.hidden_offset);
        self.program.frame.flat_scratch_init = claim(kernel.flat_scratch_init, 2).map(|index| index as u8);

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
        self.load_arguments(&kernel);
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
        self.push_entry();
        for dim in 0..3 {
            if groups[dim] && in_trap_registers {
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
        for param in &self.func.params {
            let (bytes, align) = match param.by_reference {
                Some(bytes) => (bytes, param.align.unwrap_or(4)),
                None => (param.ty.stride(), param.ty.align()),
            };
            let offset = start + (kernel.explicit_bytes - start).next_multiple_of(align);
            kernel.arguments.push((offset, bytes));
            kernel.explicit_bytes = offset.saturating_add(bytes).min(1 << 30);
            kernel.kernarg_align = kernel.kernarg_align.max(align);
        }
        kernel
    }

    /// Loads the used arguments, several with each instruction.
    fn load_arguments(&mut self, kernel: &KernelInputs) {
        let Some(segment) = self.inputs.kernarg_ptr else { return };
        let params = self.func.blocks[Function::ENTRY].params.iter().zip(&self.func.params).zip(&kernel.arguments);
        let used = params.filter(|((value, _), _)| self.uses(**value) > 0);
        let used: SmallVec<[_; 16]> = used.map(|((&value, param), &(offset, _))| (value, param, offset)).collect();
        let mut wanted: SmallVec<[u32; 32]> = SmallVec::new();
        for &(_, param, offset) in used.iter().filter(|(_, param, _)| param.by_reference.is_none()) {
            wanted.extend(offset / 4..(offset + param.ty.bytes()).div_ceil(4));
        }
        wanted.dedup();
        let loaded = self.load_dwords(segment, &wanted, kernel.explicit_bytes.div_ceil(4));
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

    fn load_dwords(&mut self, segment: Reg, wanted: &[u32], end: u32) -> Place {
        let mut pieces: SmallVec<[Piece; 32]> = SmallVec::new();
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
    fn argument_in(&mut self, place: Place, bit: u32, ty: Type) -> Place {
        if ty.bits() >= 32 {
            return place;
        }
        let dword = self.whole_place(place);
        let field = self.shift(Opcode::LShr, dword, bit.into());
        let field = if ty == Type::I1 { self.low_bit(field, false) } else { field };
        self.place_of(field)
    }

    fn receive_call(&mut self) -> Selected<()> {
        self.inputs.return_address = Some(self.pin(File::Scalar, RETURN_ADDRESS_SGPR, 2));
        let needs = &self.inputs.needs;
        let pairs = [(needs.dispatch_ptr, 4), (needs.queue_ptr, 6), (needs.implicit_args, 8), (needs.dispatch_id, 10)];
        let [dispatch_ptr, queue_ptr, implicit_args, dispatch_id] =
            pairs.map(|(needed, index)| needed.then(|| self.pin(File::Scalar, index, 2)));
        (self.inputs.dispatch_ptr, self.inputs.queue_ptr, self.inputs.dispatch_id) =
            (dispatch_ptr, queue_ptr, dispatch_id);
        self.inputs.implicit_args = implicit_args.map(|pointer| (pointer, 0));

        let first_sgprs = if self.target.has(Feature::ArchitectedFlatScratch) { 0..4 } else { 0..0 };
        let (mut sgprs, mut vgprs) = (first_sgprs.chain(16..RETURN_ADDRESS_SGPR), 0..WORKITEM_ID_VGPR);
        let mut received: SmallVec<[(Value, Place); 8]> = SmallVec::new();
        for (&value, param) in self.func.blocks[Function::ENTRY].params.iter().zip(&self.func.params) {
            self.check_register_type(param.ty, param.by_value.is_some())?;
            let mut pieces: SmallVec<[Piece; 4]> = SmallVec::new();
            for _ in 0..param.ty.dwords() {
                let (file, index) =
                    if param.in_register { (File::Scalar, sgprs.next()) } else { (File::Vector, vgprs.next()) };
                let index = index.ok_or_else(|| self.beyond_registers("arguments"))?;
                pieces.push(Piece::Reg(self.pin(file, index, 1)));
            }
            received.push((value, self.values.of(&pieces)));
        }
        self.receive_ids([12, 13, 14], [WORKITEM_ID_VGPR; 3], true);
        for (value, place) in received {
            let place = self.argument_in(place, 0, self.func.ty(value));
            self.values.define(value, place);
        }
        Ok(())
    }

    /// Refuses what the convention does not pass as plain dwords.
    fn check_register_type(&self, ty: Type, is_by_value: bool) -> Selected<()> {
        let is_packed = ty.element_bits() == 16 && self.target.has(Feature::Insts16Bit);
        if is_by_value || ty.is_vector() && ty.element_bits() % 32 != 0 && !is_packed {
            let what = if is_by_value { "`byval` argument".to_owned() } else { format!("`{ty}`") };
            let message = format!("cannot pass a {what} to or from `@{}` for {}", self.func.name, self.target);
            return Err(Diagnostic::error(self.func.span, message)
                .help("make the function internal, so that it is only inlined"));
        }
        Ok(())
    }

    #[cold]
    fn beyond_registers(&self, what: &str) -> Diagnostic {
        Diagnostic::error(self.func.span, format!("the {what} of `@{}` do not fit in registers", self.func.name))
            .note("passing values on the stack is not supported")
    }

    pub(super) fn leave_function(&mut self, results: &[Value]) -> Selected<()> {
        let mut uses: SmallVec<[Arg; 8]> = SmallVec::new();
        uses.extend(self.inputs.return_address.map(|address| Arg::Pinned(address, RETURN_ADDRESS_SGPR)));
        let mut vgprs = 0..=WORKITEM_ID_VGPR;
        for (&value, result) in results.iter().zip(&self.func.results) {
            self.check_register_type(result.ty, false)?;
            let is_narrow = result.ty.is_int() && !result.ty.is_vector() && result.ty.bits() < 32;
            let place = if is_narrow && (result.extension != Extension::None || result.ty == Type::I1) {
                let extended = self.extended(value, result.extension == Extension::Sign);
                self.place_of(extended)
            } else {
                self.place(value)
            };
            for index in 0..place.dwords as usize {
                // A copy of its own, since one value may be returned twice.
                let piece = self.values.pieces(place)[index];
                let copy = self.build(File::Vector, 1, &[piece.arg()]);
                uses.push(Arg::Pinned(copy, vgprs.next().ok_or_else(|| self.beyond_registers("results"))?));
            }
        }
        self.push(Kind::Return, &[], &uses).flags |= Inst::SIDE_EFFECTS;
        Ok(())
    }
}
