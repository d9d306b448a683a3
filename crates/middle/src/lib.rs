//! The analyses and passes of wavecc that know no encoding.

mod capabilities;
mod known;
mod pass;
mod pipeline;

pub use capabilities::{Capabilities, NativeAtomic};
pub use known::{Known, KnownBits};
pub use pass::{Pass, Timings};
pub use pipeline::{AfterPass, Optimizer, Options};
pub mod cfg;
pub mod flow;
