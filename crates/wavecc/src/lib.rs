//! An AMDGPU back end in pure Rust.

pub use wavecc_driver::*;
