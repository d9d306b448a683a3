//! A strict AMDGPU simulator and an IR interpreter.
