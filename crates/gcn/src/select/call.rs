//! Both sides of LLVM's calling convention for functions: where arguments and results go.
//!
//! Arguments take v0-v30 a dword at a time, `inreg` ones first try s16-s29, and the rest lie at the caller's stack
//! pointer, which is where the callee's frame starts. Results take v0-v31. If they need more, the caller passes a
//! pointer to room for them as a hidden first argument.

use super::address::{Address, Family};
use super::emit::{NO_OPERAND, Src};
use super::inputs::WORKITEM_ID_VGPR;
use super::memory::{LOADS, STORES};
use super::{Piece, Place, Selected, Selector};
use crate::memory_model::AccessKind;
use crate::mir::{Arg, File, Frame, Inst, Kind, Reg};
use smallvec::SmallVec;
use std::iter::Chain;
use std::ops::Range;
use wavecc_ir::{Access, AddressSpace, Diagnostic, Extension, Function, Opcode, Param, Symbol, Type, Value};
use wavecc_isa::{Feature, Target};

const RESULT_VGPRS: u32 = 32;
/// The most that may be passed on the stack. It is copied a dword at a time.
const MAX_STACK_ARGUMENTS: u32 = 64 << 10;

#[derive(Clone, Copy)]
enum Location {
    Register(File, u16),
    Stack(u32),
}

/// Hands out the locations of one call's arguments, in order.
struct Convention {
    sgprs: Chain<Range<u16>, Range<u16>>,
    vgprs: Range<u16>,
    stack_bytes: u32,
}

impl Convention {
    fn new(target: &Target) -> Convention {
        let first_sgprs = if target.has(Feature::ArchitectedFlatScratch) { 0..4 } else { 0..0 };
        Convention { sgprs: first_sgprs.chain(16..Frame::RETURN_ADDRESS), vgprs: 0..WORKITEM_ID_VGPR, stack_bytes: 0 }
    }

    fn dword(&mut self, in_register: bool) -> Location {
        let sgpr =
            in_register.then(|| self.sgprs.next()).flatten().map(|index| Location::Register(File::Scalar, index));
        let register = sgpr.or_else(|| self.vgprs.next().map(|index| Location::Register(File::Vector, index)));
        register.unwrap_or_else(|| Location::Stack(self.stack(4, None)))
    }

    fn stack(&mut self, bytes: u32, align: Option<u32>) -> u32 {
        let offset = self.stack_bytes.next_multiple_of(align.unwrap_or(4).clamp(4, MAX_STACK_ARGUMENTS));
        self.stack_bytes = offset.saturating_add(bytes).min(2 * MAX_STACK_ARGUMENTS).next_multiple_of(4);
        offset
    }
}

/// Where each result lies in memory, and then their size; or nothing if they fit in registers.
fn results_in_memory(types: impl Iterator<Item = Type> + Clone) -> Option<(Vec<u32>, u32)> {
    (types.clone().map(Type::dwords).sum::<u32>() > RESULT_VGPRS).then(|| {
        let mut end = 0u32;
        let offsets = types.map(|ty| {
            let offset = end.next_multiple_of(ty.align());
            end = offset + ty.stride();
            offset
        });
        (offsets.collect(), end)
    })
}

impl Selector<'_> {
    pub(super) fn receive_call(&mut self) -> Selected<()> {
        let func = self.func;
        self.inputs.return_address = Some(self.pin(File::Scalar, Frame::RETURN_ADDRESS, 2));
        let mut convention = Convention::new(self.target);
        if results_in_memory(func.results.iter().map(|result| result.ty)).is_some()
            && let Location::Register(file, index) = convention.dword(false)
        {
            self.inputs.result_pointer = Some(self.pin(file, index, 1).into());
        }
        // A register, or a stack offset. Nothing can be loaded until the list of pinned inputs has ended.
        let mut dwords: SmallVec<[Result<Reg, u32>; 16]> = SmallVec::new();
        for param in &func.params {
            if let Some(bytes) = param.by_value {
                dwords.push(Err(convention.stack(bytes, param.align)));
                continue;
            }
            dwords.extend((0..param.ty.dwords()).map(|_| match convention.dword(param.in_register) {
                Location::Register(file, index) => Ok(self.pin(file, index, 1)),
                Location::Stack(offset) => Err(offset),
            }));
        }
        self.frame.stack_bytes = self.stack_argument_bytes(&convention)?.into();
        self.receive_launch_inputs();
        let mut dwords = dwords.into_iter();
        let base = if convention.stack_bytes > 0 { self.frame_base() } else { 0.into() };
        for (&value, param) in func.blocks[Function::ENTRY].params.iter().zip(&func.params) {
            let count = if param.by_value.is_some() { 1 } else { param.ty.dwords() as usize };
            let read = |dword| match dword {
                Ok(reg) => Src::from(reg),
                Err(offset) if param.by_value.is_some() => self.add(base, Src::from(offset)),
                Err(offset) => self.load_from_stack(base, offset, 4).into(),
            };
            let mut parts: SmallVec<[Src; 4]> = dwords.by_ref().take(count).map(read).collect();
            if param.by_value.is_some() {
                self.check_by_value(param)?;
                parts[0] = self.in_file(parts[0], File::Vector, 1).into();
            }
            let place = self.join(&parts);
            let place = self.argument_in(place, 0, param.ty);
            self.values.define(value, place);
        }
        Ok(())
    }

    pub(super) fn leave_function(&mut self, results: &[Value]) -> Selected<()> {
        let mut uses: SmallVec<[Arg; 8]> = SmallVec::new();
        uses.extend(self.inputs.return_address.map(|address| Arg::Pinned(address, Frame::RETURN_ADDRESS)));
        let in_memory =
            self.inputs.result_pointer.zip(results_in_memory(self.func.results.iter().map(|result| result.ty)));
        for (index, (&value, result)) in results.iter().zip(&self.func.results).enumerate() {
            for (at, piece) in (0..).zip(self.passed_pieces(value, result.extension)) {
                match &in_memory {
                    Some((base, (offsets, _))) => {
                        self.store_to_stack(*base, offsets[index] + 4 * at, result.ty.bytes(), piece)
                    }
                    None => uses.push(self.pinned_copy(piece, File::Vector, uses.len() as u16 - 1)),
                }
            }
        }
        self.push(Kind::Return, &[], &uses).flags |= Inst::SIDE_EFFECTS;
        Ok(())
    }

    /// The address of an indirect call is uniform, as `calls::prepare` has seen to.
    pub(super) fn call(&mut self, call: Value) -> Selected {
        let (func, module) = (self.func, self.module);
        let (params, args) = match func.op(call) {
            Opcode::Call(callee) if module.functions[callee].is_kernel() => {
                return Err(self.refuse(call, "a call to a kernel"));
            }
            Opcode::Call(callee) => (&module.functions[callee].params[..], func.args(call)),
            _ => (&[][..], &func.args(call)[1..]),
        };
        let results = crate::calls::results_of(func, self.flow.node(self.position).block, call);
        let mut convention = Convention::new(self.target);
        let mut passed: SmallVec<[(Location, Piece); 16]> = SmallVec::new();
        let mut in_memory = None;
        if let Some((offsets, bytes)) = results_in_memory(results.iter().map(|&result| func.ty(result))) {
            let base = self.reserve_stack(call, bytes, Frame::STACK_ALIGN.into())?;
            passed.push((convention.dword(false), self.piece_of(base)));
            in_memory = Some((base, offsets));
        }
        self.locate_arguments(params, args, &mut convention, &mut passed)?;
        let address = match func.op(call) {
            Opcode::Call(callee) => self.symbol_address(Symbol::Function(callee), 2),
            _ => self.place(func.args(call)[0]),
        };
        let mut uses: SmallVec<[Arg; 24]> = SmallVec::new();
        uses.push(Arg::Reg(self.tuple(address, File::Scalar)));
        if !matches!(func.op(call), Opcode::Call(callee) if module.functions[callee].attributes.ignores_launch) {
            uses.extend_from_slice(&self.inputs.for_calls);
        }
        let top = if convention.stack_bytes > 0 { self.lane_address(Frame::STACK_POINTER) } else { 0.into() };
        for (location, piece) in passed.into_iter().filter(|&(_, piece)| piece != Piece::Undef) {
            match location {
                Location::Register(file, index) => uses.push(self.pinned_copy(piece, file, index)),
                Location::Stack(offset) => self.store_to_stack(top, offset, 4, piece),
            }
        }
        let dwords = if in_memory.is_some() { 0 } else { results.iter().map(|&result| func.ty(result).dwords()).sum() };
        let regs: SmallVec<[Reg; 4]> = (0..dwords).map(|_| self.new_reg(File::Vector, 1)).collect();
        let defs: SmallVec<[Arg; 4]> = regs.iter().zip(0..).map(|(&reg, index)| Arg::Pinned(reg, index)).collect();
        self.push(Kind::Call, &defs, &uses).flags |= Inst::SIDE_EFFECTS;
        self.inputs.m0_set_in = None;
        self.copies.forget();
        self.receive_results(&results, &regs, in_memory)?;
        Ok(Place::NONE)
    }

    fn receive_results(&mut self, results: &[Value], regs: &[Reg], in_memory: Option<(Src, Vec<u32>)>) -> Selected<()> {
        let mut regs = regs.iter().copied();
        for (index, &result) in results.iter().enumerate() {
            let ty = self.func.ty(result);
            let read = |at| match &in_memory {
                Some((base, offsets)) => Some(self.load_from_stack(*base, offsets[index] + 4 * at, ty.bytes())),
                None => regs.next(),
            };
            let pieces: SmallVec<[Piece; 4]> = (0..ty.dwords()).filter_map(read).map(Piece::Reg).collect();
            let place = self.values.of(&pieces);
            let place = self.argument_in(place, 0, ty);
            self.values.define(result, place);
        }
        Ok(())
    }

    /// An indirect call has no `params`.
    fn locate_arguments(
        &mut self,
        params: &[Param],
        args: &[Value],
        convention: &mut Convention,
        passed: &mut SmallVec<[(Location, Piece); 16]>,
    ) -> Selected<()> {
        let plain = Param::default();
        for (&arg, param) in args.iter().zip(params.iter().chain(std::iter::repeat(&plain))) {
            let Some(bytes) = param.by_value else {
                let pieces = self.passed_pieces(arg, param.extension);
                passed.extend(pieces.into_iter().map(|piece| (convention.dword(param.in_register), piece)));
                continue;
            };
            self.check_by_value(param)?;
            let (source, start) = (self.low(arg), convention.stack(bytes, param.align));
            self.stack_argument_bytes(convention)?;
            let top = self.lane_address(Frame::STACK_POINTER);
            let step = param.align.unwrap_or(4).min(4);
            let mut offset = 0;
            while offset < bytes {
                let size = if bytes - offset < step { 1 } else { step };
                let data = self.load_from_stack(source, offset, size);
                self.store_to_stack(top, start + offset, size, Piece::Reg(data));
                offset += size;
            }
        }
        self.stack_argument_bytes(convention).map(drop)
    }

    fn passed_pieces(&mut self, value: Value, extension: Extension) -> SmallVec<[Piece; 4]> {
        let ty = self.func.ty(value);
        let is_narrow = ty.is_int() && !ty.is_vector() && ty.bits() < 32;
        let place = if is_narrow && (extension != Extension::None || ty == Type::I1) {
            let extended = self.extended(value, extension == Extension::Sign);
            self.place_of(extended)
        } else {
            self.place(value)
        };
        SmallVec::from_slice(self.values.pieces(place))
    }

    /// A copy of its own, which can aim for the pin without drawing the value's other uses there.
    fn pinned_copy(&mut self, piece: Piece, file: File, index: u16) -> Arg {
        let source = if file == File::Scalar && !piece.is_scalar() { self.sgpr(piece.into()) } else { piece.arg() };
        Arg::Pinned(self.build(file, 1, &[source]), index)
    }

    fn stack_location(&mut self, base: Src, offset: u32) -> Address {
        const OFFSET_LIMIT: u32 = 2048;
        let base = self.add(base, (offset - offset % OFFSET_LIMIT).into());
        let (family, vector, scalar) = match self.target.has(Feature::ArchitectedFlatScratch) {
            false => (Family::Buffer, self.vgpr(base), Arg::Final(Frame::SCRATCH_BUFFER)),
            true if base.is_scalar() => (Family::Scratch, NO_OPERAND, self.sgpr(base)),
            true => (Family::Scratch, self.vgpr(base), NO_OPERAND),
        };
        Address { family, vector, scalar, offset: (offset % OFFSET_LIMIT) as i32, is_64_bit_buffer: false }
    }

    /// Loads one dword of a value of this many bytes.
    fn load_from_stack(&mut self, base: Src, offset: u32, bytes: u32) -> Reg {
        let (address, result) = (self.stack_location(base, offset), self.new_reg(File::Vector, 1));
        let op = LOADS[if bytes > 2 { 4 } else { bytes as usize - 1 }][address.family as usize];
        self.access(op, (Access::default(), AddressSpace::PRIVATE, AccessKind::Load), address, Some(result), &[]);
        result
    }

    fn store_to_stack(&mut self, base: Src, offset: u32, bytes: u32, piece: Piece) {
        let (address, data) = (self.stack_location(base, offset), self.in_file(piece.into(), File::Vector, 1));
        let op = STORES[bytes.min(3) as usize - 1][address.family as usize];
        self.access(op, (Access::default(), AddressSpace::PRIVATE, AccessKind::Store), address, None, &[data]);
    }

    fn check_by_value(&self, param: &Param) -> Selected<()> {
        let is_private = param.ty.address_space() == Some(AddressSpace::PRIVATE);
        if is_private { Ok(()) } else { Err(self.cannot_pass("a `byval` argument outside addrspace(5)")) }
    }

    fn stack_argument_bytes(&self, convention: &Convention) -> Selected<u32> {
        let fitting = Some(convention.stack_bytes).filter(|&bytes| bytes <= MAX_STACK_ARGUMENTS);
        fitting.ok_or_else(|| self.cannot_pass(&format!("more than {MAX_STACK_ARGUMENTS} bytes of arguments")))
    }

    #[cold]
    fn cannot_pass(&self, what: &str) -> Diagnostic {
        Diagnostic::error(
            self.func.span,
            format!("cannot pass {what} to or from `@{}` for {}", self.func.name, self.target),
        )
        .help("make the callee internal and let it be inlined")
    }
}
