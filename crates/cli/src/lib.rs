//! The wavecc program.
