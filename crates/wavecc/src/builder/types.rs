//! The words of the builder. They mirror the IR's own, which are free to change.

use std::fmt;

use wavecc_driver::ir;

/// The type of a value: a scalar, or a vector of scalars. Integers have no sign; operations do.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub(super) ir::Type);

macro_rules! types {
    ($($name:ident $doc:literal,)*) => {$(
        #[doc = $doc]
        pub const $name: Type = Type(ir::Type::$name);
    )*};
}

impl Type {
    types! {
        VOID "No value: the result of an intrinsic that has none.",
        I1 "A boolean.",
        I8 "An integer of 8 bits.",
        I16 "An integer of 16 bits.",
        I32 "An integer of 32 bits.",
        I64 "An integer of 64 bits.",
        F16 "A half-precision float.",
        BF16 "A bfloat16.",
        F32 "A single-precision float.",
        F64 "A double-precision float.",
        FLAT_PTR "A pointer into any memory: address space 0.",
        GLOBAL_PTR "A pointer into device memory: address space 1.",
        LOCAL_PTR "A pointer into the work-group's LDS: address space 3.",
        CONSTANT_PTR "A pointer into device memory that nothing writes during the launch: address space 4.",
        PRIVATE_PTR "A pointer into the work-item's own memory: address space 5.",
    }

    /// A vector of this type's element. One of no lanes is [`VOID`](Self::VOID).
    pub const fn vector(self, lanes: u16) -> Type {
        if lanes == 0 { Type::VOID } else { Type(self.0.vector(lanes as u32)) }
    }

    /// The type of one lane. A scalar is its own element.
    pub const fn element(self) -> Type {
        Type(self.0.element())
    }

    /// One for a scalar.
    pub const fn lanes(self) -> u16 {
        self.0.lanes() as u16
    }

    /// The width of all lanes together.
    pub const fn bits(self) -> u32 {
        self.0.bits()
    }

    /// Whether the element is an integer.
    pub const fn is_int(self) -> bool {
        self.0.is_int()
    }

    /// Whether the element is a float.
    pub const fn is_float(self) -> bool {
        self.0.is_float()
    }
}

/// As LLVM IR writes it.
impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An enum whose variants have namesakes in the IR's enum of the same name.
macro_rules! mirrored {
    ($(#[$attribute:meta])* $name:ident { $($variant:ident $doc:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name { $(#[doc = $doc] $variant,)* }

        impl $name {
            pub(super) fn inner(self) -> ir::$name {
                match self { $(Self::$variant => ir::$name::$variant,)* }
            }
        }
    };
}

/// A dimension of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(clippy::exhaustive_enums, reason = "a dispatch has three")]
pub enum Dim {
    /// The one that varies fastest.
    X,
    /// The second.
    Y,
    /// The third.
    Z,
}

mirrored! {
    /// A comparison of integers or pointers.
    #[non_exhaustive]
    IntCC {
        Eq "`==`", Ne "`!=`",
        Ult "Unsigned `<`", Ule "Unsigned `<=`", Ugt "Unsigned `>`", Uge "Unsigned `>=`",
        Slt "Signed `<`", Sle "Signed `<=`", Sgt "Signed `>`", Sge "Signed `>=`",
    }
}

mirrored! {
    /// A comparison of floats. If an operand is NaN, the ordered ones are false and the unordered ones true.
    #[non_exhaustive]
    FloatCC {
        Oeq "Ordered `==`, as in Rust and C", One "Ordered `!=`",
        Olt "Ordered `<`", Ole "Ordered `<=`", Ogt "Ordered `>`", Oge "Ordered `>=`", Ord "Neither is NaN",
        Ueq "Unordered `==`", Une "Unordered `!=`, as in Rust and C",
        Ult "Unordered `<`", Ule "Unordered `<=`", Ugt "Unordered `>`", Uge "Unordered `>=`", Uno "Either is NaN",
    }
}

mirrored! {
    /// What an atomic operation stores, given the old value and its operand.
    #[non_exhaustive]
    AtomicOp {
        Xchg "The operand", Add "The sum", Sub "The old value less the operand",
        And "Bitwise and", Or "Bitwise or", Xor "Bitwise exclusive or",
        SMin "The signed minimum", SMax "The signed maximum", UMin "The unsigned minimum", UMax "The unsigned maximum",
        FAdd "The sum of floats", FMin "The minimum of floats", FMax "The maximum of floats",
    }
}

mirrored! {
    /// A memory ordering, as in LLVM.
    #[non_exhaustive]
    Ordering {
        Monotonic "Atomic, but orders nothing else: C++'s relaxed",
        Acquire "Later accesses stay after it",
        Release "Earlier accesses stay before it",
        AcqRel "Both acquire and release",
        SeqCst "Both, and in one order that all agree on",
    }
}

mirrored! {
    /// Which work-items an atomic operation or a fence synchronises with.
    #[non_exhaustive]
    Scope {
        Wavefront "Those of the wave",
        Workgroup "Those of the work-group",
        Agent "Those of the GPU",
        System "Those of every GPU, and the host",
    }
}
