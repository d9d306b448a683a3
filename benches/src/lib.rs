//! The compile-time and code-quality benchmark of wavecc.
