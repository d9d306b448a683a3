//! The types of generated values, and how LLVM spells them.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Element {
    Int(u32),
    Half,
    BFloat,
    Float,
    Double,
    /// Into this address space.
    Pointer(u32),
    /// A row of [`AGGREGATES`].
    Aggregate(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Type {
    pub element: Element,
    /// Zero for a scalar.
    pub lanes: u32,
}

pub const FLAT: u32 = 0;
pub const GLOBAL: u32 = 1;
pub const LOCAL: u32 = 3;
pub const PRIVATE: u32 = 5;

pub const I1: Type = Type::int(1);
pub const I32: Type = Type::int(32);
pub const I64: Type = Type::int(64);
pub const HALF: Type = Type::of(Element::Half);
pub const BFLOAT: Type = Type::of(Element::BFloat);
pub const FLOAT: Type = Type::of(Element::Float);
pub const DOUBLE: Type = Type::of(Element::Double);

type Fields = &'static [(&'static str, Type)];

/// Each with the indices and the type of its fields. The last is too large to be returned in registers.
pub const AGGREGATES: [(&str, Fields); 7] = [
    ("{ i32, float }", &[("0", I32), ("1", FLOAT)]),
    ("{ i8, i64, i16 }", &[("0", Type::int(8)), ("1", I64), ("2", Type::int(16))]),
    ("[3 x i16]", &[("0", Type::int(16)), ("1", Type::int(16)), ("2", Type::int(16))]),
    ("{ half, [2 x i32], i1 }", &[("0", HALF), ("1, 0", I32), ("1, 1", I32), ("2", I1)]),
    ("<{ i8, i32, double }>", &[("0", Type::int(8)), ("1", I32), ("2", DOUBLE)]),
    ("[2 x { i64, i8 }]", &[("0, 0", I64), ("0, 1", Type::int(8)), ("1, 0", I64), ("1, 1", Type::int(8))]),
    ("{ <16 x i32>, <16 x i32>, i64 }", &[("0", I32.vector(16)), ("1", I32.vector(16)), ("2", I64)]),
];

impl Type {
    pub const fn of(element: Element) -> Type {
        Type { element, lanes: 0 }
    }

    pub const fn int(bits: u32) -> Type {
        Type::of(Element::Int(bits))
    }

    pub const fn pointer(space: u32) -> Type {
        Type::of(Element::Pointer(space))
    }

    pub const fn vector(self, lanes: u32) -> Type {
        Type { element: self.element, lanes }
    }

    pub fn scalar(self) -> Type {
        self.vector(0)
    }

    /// What comparing two of these gives.
    pub fn flags(self) -> Type {
        I1.vector(self.lanes)
    }

    /// The bits of one lane.
    pub fn width(self) -> u32 {
        match self.element {
            Element::Int(bits) => bits,
            Element::Half | Element::BFloat => 16,
            Element::Float => 32,
            Element::Double => 64,
            Element::Pointer(_) | Element::Aggregate(_) => 0,
        }
    }

    pub fn bits(self) -> u32 {
        self.width() * self.lanes.max(1)
    }

    /// The bits of a float's fraction.
    pub fn fraction(self) -> Option<u32> {
        match self.element {
            Element::Half => Some(10),
            Element::BFloat => Some(7),
            Element::Float => Some(23),
            Element::Double => Some(52),
            _ => None,
        }
    }

    pub fn is_int(self) -> bool {
        matches!(self.element, Element::Int(_))
    }

    pub fn is_float(self) -> bool {
        self.fraction().is_some()
    }

    pub fn is_pointer(self) -> bool {
        matches!(self.element, Element::Pointer(_))
    }

    pub fn fields(self) -> Fields {
        if let Element::Aggregate(row) = self.element { AGGREGATES[row].1 } else { &[] }
    }

    /// Whether a store of it gives every bit of its bytes a value.
    pub fn fills_its_bytes(self) -> bool {
        self.width() > 0 && self.width().is_multiple_of(8)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            _ if self.lanes > 0 => write!(f, "<{} x {}>", self.lanes, self.scalar()),
            Element::Int(bits) => write!(f, "i{bits}"),
            Element::Half => f.write_str("half"),
            Element::BFloat => f.write_str("bfloat"),
            Element::Float => f.write_str("float"),
            Element::Double => f.write_str("double"),
            Element::Pointer(FLAT) => f.write_str("ptr"),
            Element::Pointer(space) => write!(f, "ptr addrspace({space})"),
            Element::Aggregate(row) => f.write_str(AGGREGATES[row].0),
        }
    }
}

/// A constant with these bits in every lane. Integers beyond 64 bits extend the sign.
pub fn literal(ty: Type, bits: u64) -> String {
    let unused = 64u32.saturating_sub(ty.width());
    match ty.element {
        Element::Pointer(_) | Element::Aggregate(_) => "zeroinitializer".into(),
        _ if ty.lanes > 0 => format!("splat ({} {})", ty.scalar(), literal(ty.scalar(), bits)),
        Element::Int(1) => (bits & 1 == 1).to_string(),
        Element::Int(_) => ((bits << unused) as i64 >> unused).to_string(),
        Element::Half => format!("0xH{:04X}", bits as u16),
        Element::BFloat => format!("0xR{:04X}", bits as u16),
        Element::Float => format!("0x{:016X}", f64::from(f32::from_bits(bits as u32)).to_bits()),
        Element::Double => format!("0x{bits:016X}"),
    }
}

/// The bits of two to this power, as a float of this type.
pub fn power_of_two(ty: Type, exponent: i32) -> u64 {
    let fraction = ty.fraction().expect("a float");
    let bias = (1 << (ty.width() - 2 - fraction)) - 1;
    ((bias + exponent) as u64) << fraction
}
