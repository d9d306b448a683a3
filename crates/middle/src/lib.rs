//! The analyses and passes of wavecc that know no encoding.
//!
//! [`Optimizer::run`] leaves each function in **legal form**, on which instruction selection relies:
//!
//! - A call remains only if it is recursive, indirect, to a declaration, or to a function that is too large to
//!   copy or must stay apart.
//!   No instruction or block parameter is dead,
//!   apart from a call's results. `f32_denormals` is set, and so is `CONTRACT` wherever the options allow it.
//! - Integer arithmetic, comparisons and conversions to and from floats are on i32 and i64. `And`, `Or`, `Xor` and
//!   `Select` also take i1, and `ICmp` pointers. i8 and i16 appear only in `Load`, `Store`, `Trunc` from i32,
//!   `ZExt` and `SExt` to i32, `Bitcast`, `Select`, a function's parameters and the lanes of vectors.
//! - i32 has `Add Sub Mul UMulHigh SMulHigh And Or Xor Shl LShr AShr FShr UMin UMax SMin SMax Abs Ctlz Cttz Ctpop
//!   BitReverse ByteSwap`, and the saturating operations that [`Capabilities`] allows. i64 has
//!   `Add Sub Mul And Or Xor Shl LShr AShr Ctlz Cttz Ctpop`.
//! - f32, f64 and, if allowed, f16 have `FAdd FSub FMul Fma FMulAdd FNeg FAbs CopySign FMin FMax Floor Ceil FTrunc
//!   RoundEven Ldexp Canonicalize FCmp IsFpClass`. `FDiv` on f32 and f64 is correctly rounded. Floats convert between
//!   f16 and f32, f32 and f64, and i32 and f32 or f64. `Freeze` of a scalar is a copy.
//! - Vectors appear only in `Load`, `Store`, `Bitcast`, `BuildVector`, `ExtractLane` with a constant index, atomics,
//!   intrinsics, the packed operations that [`Capabilities`] allows,
//!   and a function's parameters and results. Their lanes have 16, 32 or 64 bits and fill at most 32 whole
//!   dwords. A kernel's parameters keep their types, but those of other types are unused.
//! - Each load, store and atomic is one that [`Capabilities`] allows; loads from constant memory may also take 32 or
//!   64 bytes. There is no `MemCopy`, `MemSet` or fat pointer.
//!   Addresses end in `PtrAdd(base, constant)` where they can.

mod blocks;
mod branches;
mod capabilities;
pub mod cfg;
mod combine;
mod dead;
mod expand;
pub mod flow;
mod fold;
mod growth;
mod inline;
mod known;
mod lanewise;
mod launch;
mod legalize;
mod loops;
mod memory;
mod pairs;
mod pass;
mod pipeline;
mod promote;
mod raw;
mod rewrite;
mod signature;

pub use capabilities::{Capabilities, NativeAtomic};
pub use growth::Growth;
pub use known::{Known, KnownBits};
pub use lanewise::make_descriptors_uniform;
pub use pass::{Pass, Timings};
pub use pipeline::{AfterPass, Optimizer, Options};
pub use signature::{KernelArgument, kernel_arguments};

use cfg::Cfg;
use wavecc_ir::{AddressSpace, Function, Value};

/// Sets a reused buffer to `length` copies of a value.
fn refill<T: Clone>(buffer: &mut Vec<T>, length: usize, value: T) {
    buffer.clear();
    buffer.resize(length, value);
}

/// Visits a list of operands. Most have at most three, for which setting up a loop costs more than the visits.
#[inline(always)]
pub fn for_each_operand<T: Copy>(operands: &[T], mut visit: impl FnMut(T)) {
    match *operands {
        [a, b] => {
            visit(a);
            visit(b);
        }
        [a] => visit(a),
        [a, b, c] => {
            visit(a);
            visit(b);
            visit(c);
        }
        _ => operands.iter().for_each(|&operand| visit(operand)),
    }
}

fn space_of(func: &Function, pointer: Value) -> AddressSpace {
    func.ty(pointer).address_space().unwrap_or(AddressSpace::FLAT)
}
