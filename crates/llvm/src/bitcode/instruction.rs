//! The records of instructions.

use super::body::Reference;
use super::module::{alignment, convention};
use super::stream::{Operands, signed};
use super::{Reader, damaged, lookup, unsupported};
use crate::lower::{Annotations, Argument, Callee, Cast, Constant, Operand, Shape};
use crate::types::Ty;
use crate::{Result, names};
use smallvec::SmallVec;
use wavecc_ir::{Access, AddressSpace, AtomicOp, Flags, FuncId, Opcode, Ordering, Type, Value};

const BINARY: u32 = 2;
const CAST: u32 = 3;
const EXTRACT_ELEMENT: u32 = 6;
const INSERT_ELEMENT: u32 = 7;
const SHUFFLE: u32 = 8;
const RETURN: u32 = 10;
const BRANCH: u32 = 11;
const SWITCH: u32 = 12;
const UNREACHABLE: u32 = 15;
const PHI: u32 = 16;
const ALLOCA: u32 = 19;
const LOAD: u32 = 20;
const EXTRACT_VALUE: u32 = 26;
const INSERT_VALUE: u32 = 27;
const COMPARE: u32 = 28;
const SELECT: u32 = 29;
const CALL: u32 = 34;
const FENCE: u32 = 36;
const ATOMIC_LOAD: u32 = 41;
const ELEMENT_PTR: u32 = 43;
const STORE: u32 = 44;
const ATOMIC_STORE: u32 = 45;
const COMPARE_SWAP: u32 = 46;
const NEGATE: u32 = 56;
const FREEZE: u32 = 58;
const ATOMIC: u32 = 59;

pub fn binary(code: u64, ty: Type) -> Result<Opcode> {
    use Opcode::*;
    match code {
        0 if ty.is_float() => Ok(FAdd),
        1 if ty.is_float() => Ok(FSub),
        2 if ty.is_float() => Ok(FMul),
        4 if ty.is_float() => Ok(FDiv),
        6 if ty.is_float() => Ok(FRem),
        _ => {
            lookup(&[Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor], code, "operation").copied()
        }
    }
}

pub fn cast(code: u64) -> Result<Cast> {
    use Opcode::*;
    Ok(match code {
        9 | 13 => Cast::PtrToInt,
        10 => Cast::IntToPtr,
        11 => Cast::Op(Bitcast),
        12 => Cast::Op(AddrSpaceCast),
        _ => Cast::Op(*lookup(&[Trunc, ZExt, SExt, FpToUi, FpToSi, UiToFp, SiToFp, FpTrunc, FpExt], code, "cast")?),
    })
}

pub fn ordering(code: u64) -> Result<Ordering> {
    use Ordering::*;
    lookup(&[NotAtomic, Unordered, Monotonic, Acquire, Release, AcqRel, SeqCst], code, "ordering").copied()
}

fn atomic_op(code: u64) -> Result<AtomicOp> {
    use AtomicOp::*;
    let all = [
        Xchg, Add, Sub, And, Nand, Or, Xor, SMax, SMin, UMax, UMin, FAdd, FSub, FMax, FMin, UIncWrap, UDecWrap,
        USubCond, USubSat, FMaximum, FMinimum,
    ];
    lookup(&all, code, "atomic operation").copied()
}

/// The flags whose bits are set, given the meaning of each bit from the lowest up.
fn decode_flags(bits: u64, meanings: &[Flags]) -> Flags {
    meanings.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).fold(Flags::NONE, |all, (_, &flag)| all | flag)
}

pub fn element_ptr_flags(bits: u64) -> Flags {
    decode_flags(bits, &[Flags::NSW, Flags::NSW, Flags::NUW])
}

fn float_flags(bits: Option<u64>) -> Flags {
    let meanings =
        [Flags::FAST, Flags::NNAN, Flags::NINF, Flags::NSZ, Flags::ARCP, Flags::CONTRACT, Flags::AFN, Flags::REASSOC];
    bits.map_or(Flags::NONE, |bits| decode_flags(bits, &meanings))
}

fn flags(op: Opcode, bits: Option<u64>) -> Flags {
    use Opcode::*;
    let meanings: &[Flags] = match op {
        Add | Sub | Mul | Shl | Trunc => &[Flags::NUW, Flags::NSW],
        UDiv | SDiv | LShr | AShr => &[Flags::EXACT],
        Or => &[Flags::DISJOINT],
        ZExt | UiToFp => &[Flags::NNEG],
        FAdd | FSub | FMul | FDiv | FRem | FpTrunc | FpExt | FCmp(_) => return float_flags(bits),
        _ => &[],
    };
    decode_flags(bits.unwrap_or(0), meanings)
}

fn access(is_volatile: u64) -> Access {
    Access { hints: if is_volatile != 0 { Access::VOLATILE } else { 0 }, ..Access::default() }
}

/// A lane of a shuffle's mask.
fn mask_entry(constant: &Constant) -> Result<u32> {
    match constant.shape {
        Shape::Zero => Ok(0),
        Shape::Undef => Ok(u32::MAX),
        Shape::Bits(lane) => Ok(lane as u32),
        Shape::Splat(ref lane) => mask_entry(lane),
        _ => Err(damaged("a shuffle's mask is not a list of lanes")),
    }
}

impl Reader<'_> {
    /// Lowers one instruction, and gives its result. A terminator gives `None`.
    pub(super) fn instruction(
        &mut self,
        function: FuncId,
        code: u32,
        mut record: Operands,
        notes: Annotations,
    ) -> Result<Option<Operand>> {
        let record = &mut record;
        Ok(Some(match code {
            RETURN | BRANCH | SWITCH | UNREACHABLE => {
                self.terminator(function, code, record)?;
                self.out.annotate_terminator(notes);
                return Ok(None);
            }
            LOAD | ATOMIC_LOAD | STORE | ATOMIC_STORE => self.load_or_store(code, record, notes)?,
            ATOMIC | COMPARE_SWAP | FENCE => self.atomic(code, record, notes)?,
            CALL => self.call(record, notes)?,
            PHI => self.phi(record)?,
            SELECT => {
                let if_true = self.typed_reference(record)?;
                let if_false = self.relative(record.next()?, if_true.ty);
                let (condition, flags) = (self.typed_value(record)?, float_flags(record.optional()));
                let (if_true, if_false) = (self.resolve(if_true, false)?, self.resolve(if_false, false)?);
                self.out.select(flags, condition, if_true, if_false)?
            }
            FREEZE => self.typed_operand(record).and_then(|operand| self.out.freeze(operand))?,
            EXTRACT_VALUE => {
                self.typed_operand(record).and_then(|aggregate| self.out.extract_value(aggregate, record.0))?
            }
            INSERT_VALUE => {
                let (aggregate, element) = (self.typed_operand(record)?, self.typed_operand(record)?);
                self.out.insert_value(aggregate, element, record.0)?
            }
            _ => self.computation(code, record, notes).map(|value| self.out.operand(value))?,
        }))
    }

    fn computation(&mut self, code: u32, record: &mut Operands, notes: Annotations) -> Result<Value> {
        match code {
            ELEMENT_PTR => return self.element_ptr(record),
            ALLOCA => return self.alloca(record),
            BINARY | COMPARE | NEGATE | CAST | EXTRACT_ELEMENT | INSERT_ELEMENT | SHUFFLE => {}
            _ => {
                return Err(unsupported(&format!("the instruction with code {code}"))
                    .note("wavecc has no exceptions, `va_arg` or computed jumps"));
            }
        }
        let first = self.typed_value(record)?;
        let ty = self.out.func.ty(first);
        Ok(match code {
            BINARY => {
                let (second, op) = (self.value_like(record, ty)?, binary(record.next()?, ty)?);
                self.out.emit(op, ty, flags(op, record.optional()) | notes.flags, &[first, second])
            }
            COMPARE => {
                let second = self.value_like(record, ty)?;
                let op =
                    names::predicate(record.next()?).ok_or_else(|| damaged("a comparison has no valid condition"))?;
                self.out.compare(op, flags(op, record.optional()), first, second)
            }
            NEGATE => self.out.emit(Opcode::FNeg, ty, float_flags(record.0.get(1).copied()), &[first]),
            CAST => {
                let (to, cast) = (self.out.value_type(self.ty(record.next()?)?)?, cast(record.next()?)?);
                let flags = if let Cast::Op(op) = cast { flags(op, record.optional()) } else { Flags::NONE };
                self.out.cast(cast, flags, first, to)?
            }
            EXTRACT_ELEMENT => self.typed_value(record).map(|index| self.out.extract_element(first, index))?,
            INSERT_ELEMENT => {
                let (element, index) = (self.value_like(record, ty.element())?, self.typed_value(record)?);
                self.out.insert_element(first, element, index)
            }
            _ => {
                let (second, mask) = (self.value_like(record, ty)?, self.constant(self.typed_reference(record)?.id)?);
                let mask = match &mask.shape {
                    Shape::Elements(lanes) if matches!(mask.ty, Ty::Value(_)) => {
                        lanes.iter().map(mask_entry).collect::<Result<_>>()?
                    }
                    _ => vec![mask_entry(&mask)?; self.out.value_type(mask.ty)?.lanes() as usize],
                };
                self.out.shuffle(first, second, &mask)?
            }
        })
    }

    fn element_ptr(&mut self, record: &mut Operands) -> Result<Value> {
        let (flags, source) = (element_ptr_flags(record.next()?), self.ty(record.next()?)?);
        let mut operands = SmallVec::<[Value; 8]>::new();
        while !record.0.is_empty() {
            operands.push(self.typed_value(record)?);
        }
        self.out.element_ptr(source, flags, &operands)
    }

    fn alloca(&mut self, record: &mut Operands) -> Result<Value> {
        let [ty, count_type, count, packed] = record.array()?;
        let space = match record.optional() {
            Some(number) => self.out.address_space(number)?,
            None => self.alloca_space.unwrap_or(AddressSpace::FLAT),
        };
        let is_single = self.constant(count).is_ok_and(|count| matches!(count.shape, Shape::Bits(1)));
        let count = if is_single { None } else { Some(self.value(Reference { id: count, ty: self.ty(count_type)? })?) };
        self.out.alloca(self.ty(ty)?, count, alignment(packed & 31 | packed >> 3 & 0xe0), space)
    }

    fn load_or_store(&mut self, code: u32, record: &mut Operands, notes: Annotations) -> Result<Operand> {
        let pointer = self.typed_reference(record)?;
        let is_load = code == LOAD || code == ATOMIC_LOAD;
        let subject = if is_load { Operand::empty(self.ty(record.next()?)?) } else { self.typed_operand(record)? };
        let (notes, mut access) = (Annotations { align: alignment(record.next()?), ..notes }, access(record.next()?));
        if code == ATOMIC_LOAD || code == ATOMIC_STORE {
            self.synchronise(&mut access, record.next()?, record.next()?)?;
        }
        let pointer = self.value(pointer)?;
        match is_load {
            true => self.out.load(subject.ty, pointer, access, notes),
            false => self.out.store(subject, pointer, access, notes).map(|()| Operand::VOID),
        }
    }

    fn atomic(&mut self, code: u32, record: &mut Operands, mut notes: Annotations) -> Result<Operand> {
        if code == FENCE {
            let mut access = Access::default();
            self.synchronise(&mut access, record.next()?, record.next()?)?;
            self.out.fence(access, notes);
            return Ok(Operand::VOID);
        }
        let (pointer, value) = (self.typed_value(record)?, self.typed_value(record)?);
        let third = record.next()?;
        let mut access = access(record.next()?);
        self.synchronise(&mut access, record.next()?, record.next()?)?;
        if code == ATOMIC {
            notes.align = record.optional().and_then(alignment);
            let old = self.out.atomic(atomic_op(third)?, pointer, value, access, notes);
            return Ok(self.out.operand(old));
        }
        let (new, [failure, _weak]) =
            (self.value(self.relative(third, Ty::Value(self.out.func.ty(value))))?, record.array()?);
        notes.align = record.optional().and_then(alignment);
        self.out.compare_swap([pointer, value, new], access, ordering(failure)?, notes)
    }

    fn phi(&mut self, record: &mut Operands) -> Result<Operand> {
        let ty = self.ty(record.next()?)?;
        let (phi, position) = self.out.phi(ty)?;
        // An odd operand at the end holds flags.
        for &[distance, from] in record.0.as_chunks().0 {
            let (value, from) = (self.resolve(self.relative(signed(distance), ty), true)?, self.block(from)?);
            self.out.add_incoming(position, from, value)?;
        }
        Ok(phi)
    }

    fn terminator(&mut self, function: FuncId, code: u32, record: &mut Operands) -> Result<()> {
        match (code, record.0) {
            (RETURN, []) => self.out.ret(function, Operand::VOID),
            (RETURN, _) => self.typed_operand(record).and_then(|result| self.out.ret(function, result)),
            (BRANCH, &[target]) => self.block(target).and_then(|target| self.out.jump(target)),
            (BRANCH, &[if_true, if_false, condition]) => {
                let condition = self.value(self.relative(condition, Ty::Value(Type::I1)))?;
                let (if_true, if_false) = (self.block(if_true)?, self.block(if_false)?);
                self.out.branch(condition, if_true, if_false)
            }
            (SWITCH, &[ty, value, default, ref pairs @ ..]) => {
                let ty = self.ty(ty)?;
                let (value, default) = (self.value(self.relative(value, ty))?, self.block(default)?);
                let case = |&[id, target]: &[u64; 2]| Ok((self.value(Reference { id, ty })?, self.block(target)?));
                let cases = pairs.as_chunks().0.iter().map(case).collect::<Result<Vec<_>>>()?;
                self.out.switch(value, default, &cases)
            }
            (UNREACHABLE, _) => {
                self.out.unreachable();
                Ok(())
            }
            _ => Err(damaged("a branch has the wrong operands")),
        }
    }

    fn call(&mut self, record: &mut Operands, notes: Annotations) -> Result<Operand> {
        const HAS_FLOAT_FLAGS: u64 = 1 << 17;
        let [attributes, properties] = record.array()?;
        convention(properties >> 1 & 0x3ff)?;
        let flags = float_flags((properties & HAS_FLOAT_FLAGS != 0).then(|| record.next()).transpose()?) | notes.flags;
        let signature = self.out.types.signature(self.ty(record.next()?)?).cloned();
        let signature = signature.ok_or_else(|| damaged("a call has the wrong kind of type"))?;
        let target = self.typed_reference(record)?;
        let callee = self.constant_callee(target.id)?.map_or_else(|| self.value(target).map(Callee::Pointer), Ok)?;
        let keeps_metadata = self.out.reads_metadata(&callee);
        let mut arguments = SmallVec::<[Argument; 4]>::new();
        for (&ty, position) in signature.params.iter().zip(1..) {
            let reference = self.relative(record.next()?, ty);
            if ty != Ty::Metadata {
                let attributes = self.param_attributes(attributes, position)?;
                arguments.push(Argument { operand: self.resolve(reference, false)?, attributes });
            } else if keeps_metadata {
                let operand = self.metadata(reference.id, 0)?;
                self.out.metadata_operands.push(operand);
            }
        }
        if signature.variadic {
            let fixed = arguments.len();
            while !record.0.is_empty() {
                let attributes = self.param_attributes(attributes, arguments.len() as u64 + 1)?;
                arguments.push(Argument { operand: self.typed_operand(record)?, attributes });
            }
            arguments = self.out.pack_arguments(&callee, fixed, &arguments)?.into();
        }
        self.out.call(callee, signature.result, flags, &arguments)
    }
}
