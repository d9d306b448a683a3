//! The AMDGPU processor and instruction tables of wavecc.
