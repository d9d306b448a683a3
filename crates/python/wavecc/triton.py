"""Importing this, before the first kernel is compiled, makes Triton 3.9 generate its AMD code with wavecc."""

import os

from . import _native

os.environ["TRITON_AMD_CODEGEN_PATH"] = _native.__file__
