"""Importing this makes tinygrad's AMD LLVM path (`DEV=AMD:LLVM`) compile with wavecc, and adds the device `WAVECC`.

That device runs the same kernels in the simulator: `DEV=WAVECC` for gfx1100, or `DEV=WAVECC::gfx942`.
"""

from __future__ import annotations

import sys
import time
from typing import Any

from tinygrad.device import Compiled, CompileError, Compiler, Program, TinyELF
from tinygrad.renderer.llvmir import AMDLLVMRenderer
from tinygrad.runtime.ops_python import PythonAllocator
from tinygrad.runtime.support import compiler_llvm

import wavecc

Size = tuple[int, int, int]


class WaveccCompiler(Compiler):
    """Gives what tinygrad's loader takes: a relocatable object in CU mode."""

    def __init__(self, arch: str) -> None:
        self.arch = arch
        self._compiler = wavecc.Compiler(arch, features="+cumode")
        # No key for tinygrad's disk cache: compiling is quick, and an upgrade then leaves nothing stale.
        super().__init__(None)

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return WaveccCompiler, (self.arch,)

    def compile(self, src: str) -> bytes:
        try:
            return self._compiler.compile(src, emit="obj").data
        except wavecc.Error as error:
            raise CompileError(error) from error

    def disassemble(self, lib: bytes) -> None:
        print(wavecc.disassemble(lib))


class WaveccProgram(Program["WaveccDevice"]):
    def __init__(self, dev: WaveccDevice, obj: TinyELF) -> None:
        self.lib = obj.lib
        (self.kernel,) = wavecc.inspect(obj.lib)

    def __call__(
        self,
        *bufs: memoryview,
        global_size: Size = (1, 1, 1),
        local_size: Size | None = None,
        vals: tuple[int, ...] = (),
        wait: bool = False,
        **_: Any,
    ) -> float:
        block = local_size or (1, 1, 1)
        grid = [groups * size for groups, size in zip(global_size, block)]
        slots = self.kernel.parameters[len(bufs):]
        values = [(value % 256**slot.size).to_bytes(slot.size, "little") for value, slot in zip(vals, slots)]
        start = time.perf_counter()
        wavecc.simulate(self.lib, self.kernel.name, grid, block, *bufs, *values)
        return time.perf_counter() - start


class WaveccDevice(Compiled):
    def __init__(self, device: str) -> None:
        super().__init__(device, PythonAllocator(self), [AMDLLVMRenderer], WaveccProgram, arch="gfx1100")


def _rebuild(renderer: type[AMDLLVMRenderer], target: Any) -> AMDLLVMRenderer:
    return renderer(target)


compiler_llvm.AMDLLVMCompiler = WaveccCompiler
# tinygrad also compiles in fresh processes. Naming a function of this module in the pickle makes them import it too.
AMDLLVMRenderer.__reduce__ = lambda self: (_rebuild, (type(self), self.target))
# tinygrad finds a device by importing a module of this name.
sys.modules["tinygrad.runtime.ops_wavecc"] = sys.modules[__name__]
