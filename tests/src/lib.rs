//! End-to-end tests of wavecc.
