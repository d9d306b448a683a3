//! The SSA IR of wavecc: types, builder, verifier and diagnostics.
