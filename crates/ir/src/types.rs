//! Value types: a scalar, or a vector of scalars.

use std::fmt;

/// An address space, numbered as in LLVM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddressSpace(pub u8);

impl AddressSpace {
    pub const FLAT: Self = Self(0);
    pub const GLOBAL: Self = Self(1);
    pub const REGION: Self = Self(2);
    pub const LOCAL: Self = Self(3);
    pub const CONSTANT: Self = Self(4);
    pub const PRIVATE: Self = Self(5);
    pub const CONSTANT_32: Self = Self(6);
    pub const BUFFER_FAT: Self = Self(7);
    pub const BUFFER_RESOURCE: Self = Self(8);

    const NARROW: u8 = 0x80;

    /// The space of this number on the R600 family, where every pointer has 32 bits.
    pub const fn narrow(self) -> Self {
        match self {
            Self::REGION | Self::LOCAL | Self::PRIVATE => self,
            _ => Self(self.0 | Self::NARROW),
        }
    }

    /// The space of the same number on GCN.
    #[inline]
    pub const fn wide(self) -> Self {
        Self(self.0 & !Self::NARROW)
    }

    #[inline]
    pub const fn pointer_bits(self) -> u32 {
        match self {
            Self(Self::NARROW..) => 32,
            Self::REGION | Self::LOCAL | Self::PRIVATE | Self::CONSTANT_32 => 32,
            Self::BUFFER_FAT => 160,
            Self::BUFFER_RESOURCE => 128,
            _ => 64,
        }
    }

    /// The type of a byte offset from a pointer into this space.
    #[inline]
    pub const fn index_type(self) -> Type {
        if self.pointer_bits() == 64 { Type::I64 } else { Type::I32 }
    }

    /// Address 0 is a real location in the on-chip and per-lane spaces, so their null is all ones.
    pub const fn null(self) -> u64 {
        match self {
            Self::REGION | Self::LOCAL | Self::PRIVATE => u32::MAX as u64,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Void,
    Int(u16),
    F16,
    BF16,
    F32,
    F64,
    Ptr(AddressSpace),
}

/// A scalar or vector type in 32 bits: kind (3), width or address space (13), lanes (16, zero for a scalar).
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Type(u32);

impl Type {
    /// The last multiple of 64 that fits, so that any width can be rounded up to whole words.
    pub const MAX_INT_BITS: u32 = (1 << 13) - 64;
    pub const MAX_LANES: u32 = u16::MAX as u32;

    pub const VOID: Type = Type::of(Scalar::Void);
    pub const I1: Type = Type::int(1);
    pub const I8: Type = Type::int(8);
    pub const I16: Type = Type::int(16);
    pub const I32: Type = Type::int(32);
    pub const I64: Type = Type::int(64);
    pub const F16: Type = Type::of(Scalar::F16);
    pub const BF16: Type = Type::of(Scalar::BF16);
    pub const F32: Type = Type::of(Scalar::F32);
    pub const F64: Type = Type::of(Scalar::F64);
    pub const FLAT_PTR: Type = Type::ptr(AddressSpace::FLAT);
    pub const GLOBAL_PTR: Type = Type::ptr(AddressSpace::GLOBAL);
    pub const LOCAL_PTR: Type = Type::ptr(AddressSpace::LOCAL);
    pub const CONSTANT_PTR: Type = Type::ptr(AddressSpace::CONSTANT);
    pub const PRIVATE_PTR: Type = Type::ptr(AddressSpace::PRIVATE);

    #[inline]
    pub const fn of(scalar: Scalar) -> Type {
        let (kind, detail) = match scalar {
            Scalar::Void => (0, 0),
            Scalar::Int(bits) => (1, bits as u32),
            Scalar::F16 => (2, 16),
            Scalar::BF16 => (3, 16),
            Scalar::F32 => (4, 32),
            Scalar::F64 => (5, 64),
            Scalar::Ptr(space) => (6, space.0 as u32),
        };
        Type(kind | detail << 3)
    }

    #[inline]
    pub const fn int(bits: u32) -> Type {
        Type::of(Scalar::Int(bits as u16))
    }

    #[inline]
    pub const fn ptr(space: AddressSpace) -> Type {
        Type::of(Scalar::Ptr(space))
    }

    /// A vector of this type's element.
    #[inline]
    pub const fn vector(self, lanes: u32) -> Type {
        Type(self.element().0 | lanes << 16)
    }

    /// The same shape with another element.
    #[inline]
    pub const fn with_element(self, element: Type) -> Type {
        Type(self.0 & !0xffff | element.element().0)
    }

    #[inline]
    pub const fn element(self) -> Type {
        Type(self.0 & 0xffff)
    }

    #[inline]
    pub const fn scalar(self) -> Scalar {
        match self.0 & 7 {
            0 => Scalar::Void,
            1 => Scalar::Int(self.detail() as u16),
            2 => Scalar::F16,
            3 => Scalar::BF16,
            4 => Scalar::F32,
            5 => Scalar::F64,
            _ => Scalar::Ptr(AddressSpace(self.detail() as u8)),
        }
    }

    #[inline]
    const fn detail(self) -> u32 {
        (self.0 & 0xffff) >> 3
    }

    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 >> 16 != 0
    }

    /// One for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> 16 } else { 1 }
    }

    /// Whether the element is an integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.0 & 7 == 1
    }

    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.0 & 7, 2..=5)
    }

    #[inline]
    pub const fn is_ptr(self) -> bool {
        self.0 & 7 == 6
    }

    #[inline]
    pub const fn address_space(self) -> Option<AddressSpace> {
        if self.is_ptr() { Some(AddressSpace(self.detail() as u8)) } else { None }
    }

    #[inline]
    pub const fn element_bits(self) -> u32 {
        match self.address_space() {
            Some(space) => space.pointer_bits(),
            None => self.detail(),
        }
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        if self.is_vector() { self.element_bits() * self.lanes() } else { self.element_bits() }
    }

    /// The bytes that a store writes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    #[inline]
    pub const fn dwords(self) -> u32 {
        self.bits().div_ceil(32)
    }

    /// The ABI alignment in bytes, as in LLVM's data layout for amdgcn.
    #[inline]
    pub const fn align(self) -> u32 {
        let natural = self.bytes().next_power_of_two();
        if self.is_int() && !self.is_vector() && natural > 8 { 8 } else { natural }
    }

    /// The distance between elements of an array.
    #[inline]
    pub const fn stride(self) -> u32 {
        (self.bytes() + self.align() - 1) & !(self.align() - 1)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            return write!(f, "<{} x {}>", self.lanes(), self.element());
        }
        match self.scalar() {
            Scalar::Void => f.write_str("void"),
            Scalar::Int(bits) => write!(f, "i{bits}"),
            Scalar::F16 => f.write_str("half"),
            Scalar::BF16 => f.write_str("bfloat"),
            Scalar::F32 => f.write_str("float"),
            Scalar::F64 => f.write_str("double"),
            Scalar::Ptr(AddressSpace::FLAT) => f.write_str("ptr"),
            Scalar::Ptr(space) => write!(f, "ptr addrspace({})", space.wide().0),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
