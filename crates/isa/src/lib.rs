//! AMDGPU targets and instructions: encode, decode, print and parse.
