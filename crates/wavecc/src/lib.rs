//! An AMDGPU back end in pure Rust: LLVM IR in, code objects out.
