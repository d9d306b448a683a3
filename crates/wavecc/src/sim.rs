//! Runs code objects from any compiler without a GPU. It needs the feature `simulator`.
//!
//! The simulator is strict: a bad access, a missing wait or a branch on an undefined value stops the launch.
//!
//! ```
//! use wavecc::sim::{Launch, Simulator};
//! use wavecc::{Compiler, Module};
//!
//! let module = Module::parse(
//!     "define amdgpu_kernel void @set(ptr addrspace(1) %out, float %value) {
//!        store float %value, ptr addrspace(1) %out
//!        ret void
//!      }",
//! )?;
//! let object = Compiler::new(&"gfx1100".parse()?).compile(module)?;
//! let mut out = [0.0f32];
//! Simulator::load(object.bytes())?.run(Launch::new("set", [1, 1, 1], [1, 1, 1]).buffer(&mut out).value(2.5f32))?;
//! assert_eq!(out, [2.5]);
//! # Ok::<(), wavecc::Error>(())
//! ```

use std::fmt;

use wavecc_driver::code_object::r600;
use wavecc_driver::sim::{self, Arg};

use crate::Error;

mod sealed {
    #[expect(unnameable_types, reason = "that is what seals `Scalar`")]
    pub trait Bytes: Copy + Send {
        fn append_to(self, bytes: &mut Vec<u8>);
        fn from_bytes(bytes: &[u8]) -> Self;
    }
}

/// A number of fixed size that a launch can pass. Pass a half-precision float by its bits, as a `u16`.
pub trait Scalar: sealed::Bytes {}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        impl Scalar for $type {}

        impl sealed::Bytes for $type {
            fn append_to(self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }

            fn from_bytes(bytes: &[u8]) -> Self {
                Self::from_le_bytes(bytes.as_chunks().0[0])
            }
        }
    )*};
}

scalars!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

fn bytes_of<T: Scalar>(values: &[T]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(size_of_val(values));
    values.iter().for_each(|value| value.append_to(&mut bytes));
    bytes
}

/// Copies a buffer's last contents to the caller's slice.
type WriteBack<'a> = Box<dyn FnOnce(&[u8]) + Send + 'a>;

/// One dispatch of a kernel. Each method adds the next argument.
#[must_use]
pub struct Launch<'a> {
    inner: sim::Launch,
    /// With the index of the argument.
    outputs: Vec<(usize, WriteBack<'a>)>,
}

impl<'a> Launch<'a> {
    /// `grid` counts work-items, not work-groups; `block` is the size of a work-group.
    pub fn new(kernel: &str, grid: [u32; 3], block: [u32; 3]) -> Self {
        Self { inner: sim::Launch::new(kernel, grid, block, Vec::new()), outputs: Vec::new() }
    }

    fn argument(mut self, argument: Arg) -> Self {
        self.inner.args.push(argument);
        self
    }

    /// A pointer to global memory. The slice gets what the kernel wrote, if the launch succeeds.
    pub fn buffer<T: Scalar>(mut self, data: &'a mut [T]) -> Self {
        let bytes = bytes_of(data);
        let write_back = |bytes: &[u8]| {
            for (element, bytes) in data.iter_mut().zip(bytes.chunks_exact(size_of::<T>())) {
                *element = T::from_bytes(bytes);
            }
        };
        self.outputs.push((self.inner.args.len(), Box::new(write_back)));
        self.argument(Arg::Buffer(bytes))
    }

    /// A pointer to a copy of the slice in global memory.
    pub fn input<T: Scalar>(self, data: &[T]) -> Self {
        self.argument(Arg::Buffer(bytes_of(data)))
    }

    /// A number.
    pub fn value<T: Scalar>(self, value: T) -> Self {
        self.argument(Arg::Value(bytes_of(&[value])))
    }

    /// A vector or struct that is passed by value, as it lies in the argument segment.
    pub fn bytes(self, value: &[u8]) -> Self {
        self.argument(Arg::Value(value.to_vec()))
    }

    /// A pointer to this many bytes of LDS. After the kernel's last argument, the size of its dynamic LDS.
    pub fn local(self, bytes: u32) -> Self {
        self.argument(Arg::Local(bytes))
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

/// What a launch that ran to its end cost.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Wave-instructions executed.
    pub instructions: u64,
    /// According to a simple timing model.
    pub cycles: u64,
    /// What was doubtful but did not stop the launch, such as an undefined value that reached a buffer.
    pub warnings: Vec<String>,
}

/// A loaded code object.
pub struct Simulator(Machine);

enum Machine {
    Gcn(Box<sim::Simulator>),
    R600(Box<sim::r600::Simulator>),
}

impl Simulator {
    /// Loads a linked or relocatable code object.
    pub fn load(object: &[u8]) -> Result<Self, Error> {
        let machine = if r600::Object::is_r600(object) {
            sim::r600::Simulator::load(object).map(Box::new).map(Machine::R600)
        } else {
            sim::Simulator::load(object).map(Box::new).map(Machine::Gcn)
        };
        machine.map(Self).map_err(|error| Error::in_object(error, object))
    }

    /// Runs a kernel. Launches are independent: each starts from the initial values of the object's variables.
    pub fn run(&mut self, launch: Launch<'_>) -> Result<Outcome, Error> {
        let options = &mut sim::Options::default();
        let outcome = match &mut self.0 {
            Machine::Gcn(machine) => machine.run(&launch.inner, options),
            Machine::R600(machine) => machine.run(&launch.inner, options),
        };
        let outcome = outcome.map_err(Error::new)?;
        for (index, write_back) in launch.outputs {
            if let Some(buffer) = &outcome.buffers[index] {
                write_back(&buffer.bytes);
            }
        }
        let undefined = outcome.buffers.iter().flatten().filter_map(|buffer| buffer.undefined_store.as_ref());
        let warnings = outcome.warnings.iter().chain(undefined).map(ToString::to_string).collect();
        Ok(Outcome { instructions: outcome.instructions, cycles: outcome.cycles, warnings })
    }
}

impl fmt::Debug for Simulator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Simulator").finish_non_exhaustive()
    }
}
