//! Turns LLVM's constructs into the IR as a reader meets them. Text and bitcode share all of it.
//!
//! A method checks only the types that it must know to do its work. The verifier checks the rest when a function ends.

mod aggregate;
mod annotations;
mod assembly;
mod budget;
mod builtin;
mod call;
mod constant;
mod control;
mod expand;
mod memory;
mod mode;
mod stack;
mod symbols;
mod variadic;

pub use annotations::{Annotations, Attachment, FunctionAttributes, Metadata, ParamAttributes};
pub use call::{Argument, Callee};
pub use constant::{Cast, Constant, Shape};
pub use symbols::{FunctionHeader, GlobalHeader, SymbolId};

use crate::Result;
use crate::types::{Layout, MAX_VALUE_BYTES, Ty, Types};
use cranelift_entity::EntityRef;
use smallvec::SmallVec;
use wavecc_ir::{AddressSpace, Block, Diagnostic, Flags, Function, Module, Opcode, Span, Type, Value};

/// An LLVM value: one IR value, a run of them for an aggregate, or a block.
#[derive(Clone, Copy, Debug)]
pub struct Operand {
    pub ty: Ty,
    index: u32,
}

impl Operand {
    pub const VOID: Operand = Operand::empty(Ty::VOID);

    /// An operand of a type that holds no values.
    pub const fn empty(ty: Ty) -> Operand {
        Operand { ty, index: 0 }
    }

    #[inline]
    pub fn new(ty: Type, value: Value) -> Operand {
        Operand { ty: Ty::Value(ty), index: value.as_u32() }
    }

    pub fn label(block: Block) -> Operand {
        Operand { ty: Ty::Label, index: block.as_u32() }
    }

    /// Meaningful for a scalar or vector.
    #[inline]
    pub fn value(self) -> Value {
        Value::from_u32(self.index)
    }

    /// Meaningful for a label.
    pub fn block(self) -> Block {
        Block::new(self.index as usize)
    }
}

type Values = SmallVec<[Value; 16]>;

/// A module under construction, and the function within it that is being read.
#[derive(Default)]
pub struct Lowering {
    pub types: Types,
    pub module: Module,
    pub func: Function,
    /// Where the construct being read starts.
    pub span: Span,
    /// Whether to use the data layout of the R600 family, in which every pointer has 32 bits.
    pub narrow_pointers: bool,
    budget: budget::Budget,
    symbols: symbols::Symbols,
    /// The current block's instructions so far.
    insts: Vec<Value>,
    /// The leaves of aggregate operands.
    parts: Vec<Value>,
    flow: control::Flow,
    defaults: annotations::Defaults,
    /// Those of the call being read, if [`Lowering::reads_metadata`] asks for them.
    pub metadata_operands: Vec<Metadata>,
    mode: mode::Uses,
    /// Whether the current function's last parameter points at further arguments.
    is_variadic: bool,
}

impl Lowering {
    pub fn new(narrow_pointers: bool, input_bytes: usize) -> Lowering {
        Lowering { narrow_pointers, budget: budget::Budget::new(input_bytes), ..Lowering::default() }
    }

    #[cold]
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(self.span, message)
    }

    #[inline]
    pub fn emit(&mut self, op: Opcode, ty: Type, flags: Flags, args: &[Value]) -> Value {
        let flags = if ty.is_float() { flags | self.defaults.float_flags } else { flags };
        let value = self.func.create(op, ty, flags, args, self.span);
        self.insts.push(value);
        value
    }

    fn plain(&mut self, op: Opcode, ty: Type, args: &[Value]) -> Value {
        self.emit(op, ty, Flags::NONE, args)
    }

    /// An instruction whose result has the type of its first operand.
    fn like(&mut self, op: Opcode, args: &[Value]) -> Value {
        self.plain(op, self.func.ty(args[0]), args)
    }

    #[inline]
    pub fn compare(&mut self, op: Opcode, flags: Flags, left: Value, right: Value) -> Value {
        let flags = if matches!(op, Opcode::FCmp(_)) { flags | self.defaults.float_flags } else { flags };
        self.emit(op, self.func.ty(left).with_element(Type::I1), flags, &[left, right])
    }

    #[inline]
    pub fn operand(&self, value: Value) -> Operand {
        Operand::new(self.func.ty(value), value)
    }

    /// Requires a scalar or vector type.
    #[inline]
    pub fn value_type(&self, ty: Ty) -> Result<Type> {
        match ty {
            Ty::Value(ty) if ty != Type::VOID => Ok(ty),
            _ => Err(self.error(format!("expected a scalar or vector, found `{}`", self.types.name(ty)))),
        }
    }

    #[inline]
    pub fn layout(&self, ty: Ty) -> Result<Layout> {
        self.types.layout(ty).ok_or_else(|| self.error(format!("`{}` has no size", self.types.name(ty))))
    }

    #[cold]
    pub fn mismatch(&self, expected: Ty, found: Ty) -> Diagnostic {
        self.error(format!("expected `{}`, found `{}`", self.types.name(expected), self.types.name(found)))
    }

    #[inline]
    pub fn integer_type(&self, bits: u64) -> Result<Type> {
        if !(1..=Type::MAX_INT_BITS.into()).contains(&bits) {
            return Err(self.error(format!("an integer must have 1 to {} bits", Type::MAX_INT_BITS)));
        }
        Ok(Type::int(bits as u32))
    }

    #[inline]
    pub fn vector_type(&self, lanes: u64, element: Ty) -> Result<Type> {
        let element = self.value_type(element)?;
        if element.is_vector() || !(1..=Type::MAX_LANES.into()).contains(&lanes) {
            return Err(self.error(format!("a vector must hold 1 to {} scalars", Type::MAX_LANES)));
        }
        if lanes * u64::from(element.bits()) >= 8 * MAX_VALUE_BYTES {
            return Err(self.error("a vector must be smaller than 256 KiB"));
        }
        Ok(element.vector(lanes as u32))
    }

    #[inline]
    pub fn in_layout(&self, space: AddressSpace) -> AddressSpace {
        if self.narrow_pointers { space.narrow() } else { space }
    }

    pub fn address_space(&self, number: u64) -> Result<AddressSpace> {
        match number {
            // Those from 8 on are the sixteen constant buffers.
            0..24 if self.narrow_pointers => Ok(AddressSpace(number as u8).narrow()),
            0..=8 => Ok(AddressSpace(number as u8)),
            // As in LLVM, the numbers that the architecture leaves free are global memory.
            10.. => Ok(AddressSpace::GLOBAL),
            _ => Err(self.error(format!("address space {number} is not supported"))),
        }
    }

    /// Widens or narrows an integer.
    fn resize(&mut self, value: Value, to: Type, extend: Opcode) -> Value {
        match self.func.ty(value).element_bits().cmp(&to.element_bits()) {
            std::cmp::Ordering::Less => self.plain(extend, to, &[value]),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.plain(Opcode::Trunc, to, &[value]),
        }
    }

    fn bitcast(&mut self, value: Value, to: Type) -> Value {
        if self.func.ty(value) == to { value } else { self.plain(Opcode::Bitcast, to, &[value]) }
    }

    pub fn cast(&mut self, cast: Cast, flags: Flags, value: Value, to: Type) -> Result<Value> {
        let from = self.func.ty(value);
        let as_int = |pointer: Type| pointer.with_element(Type::int(pointer.element_bits()));
        let same_shape = from.with_element(to) == to;
        match cast {
            Cast::Op(Opcode::Bitcast) if from.address_space() == to.address_space() => Ok(self.bitcast(value, to)),
            Cast::Op(Opcode::AddrSpaceCast) if from == Type::ptr(AddressSpace::CONSTANT_32) && to.bits() == 64 => {
                let whole = self.widen_short_pointer(value);
                Ok(if to == Type::CONSTANT_PTR { whole } else { self.plain(Opcode::AddrSpaceCast, to, &[whole]) })
            }
            Cast::Op(op) if op != Opcode::Bitcast => Ok(self.emit(op, to, flags, &[value])),
            Cast::PtrToInt if same_shape && from.is_ptr() && to.is_int() => {
                let bits = self.bitcast(value, as_int(from));
                Ok(self.resize(bits, to, Opcode::ZExt))
            }
            Cast::IntToPtr if same_shape && from.is_int() && to.is_ptr() => {
                let bits = self.resize(value, as_int(to), Opcode::ZExt);
                Ok(self.bitcast(bits, to))
            }
            _ => Err(self.error(format!("this cast cannot turn `{from}` into `{to}`"))),
        }
    }
}
