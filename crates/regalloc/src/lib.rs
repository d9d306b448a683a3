//! Spilling, register assignment and parallel copies for wavecc.
