//! Writes and reads AMDGPU code objects.
