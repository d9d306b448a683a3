//! Reads and prints LLVM IR for wavecc.
