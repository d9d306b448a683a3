"""Prints the CPU time that tinygrad and Triton take to compile the tests' kernels, with wavecc and their own back ends."""

import ctypes
import os
import tempfile
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

PROCESSORS = {"gfx1100": 32, "gfx942": 64}
RUNS = 3


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def row(client: str, processor: str, kernels: int, own: float, ours: float, rest: float) -> None:
    own, ours, rest = (1000 * total / kernels for total in (own, ours, rest))
    figures = f"{own:.1f} | {ours:.2f} | {own / ours:.0f} | {own + rest:.0f} | {ours + rest:.0f}"
    print(f"| {client}, {processor} | {kernels} | {figures} |", flush=True)


def time_tinygrad() -> None:
    # Work in other processes, or found in the disk cache, would not be counted.
    os.environ.update(PARALLEL="0", CACHELEVEL="0")
    from tinygrad.runtime.autogen import llvm
    from tinygrad.runtime.support.compiler_llvm import AMDLLVMCompiler

    # Importing this replaces the class above.
    import test_tinygrad  # isort: skip
    from tinygrad import Context, Tensor

    from wavecc.tinygrad import WaveccCompiler, WaveccProgram

    major = ctypes.c_uint()
    llvm.LLVMGetVersion(major, None, None)
    for processor in PROCESSORS:
        spy = mock.patch.object(WaveccCompiler, "compile", autospec=True, side_effect=WaveccCompiler.compile)
        no_launch = mock.patch.object(WaveccProgram, "__call__", return_value=0.0)
        with spy as calls, no_launch, Context(DEV=f"WAVECC::{processor}"):
            cases = list(test_tinygrad.operations())
            whole = sum(seconds(operation(*map(Tensor, inputs)).realize) for _, operation, _, inputs in cases)
        sources = [call.args[1] for call in calls.call_args_list]
        own, ours = (
            sum(min(seconds(compiler.compile, source) for _ in range(RUNS)) for source in sources)
            for compiler in (AMDLLVMCompiler(processor), WaveccCompiler(processor))
        )
        row(f"tinygrad with LLVM {major.value}", processor, len(sources), own, ours, whole - ours)


def time_triton() -> None:
    import test_triton as kernels
    import triton
    from triton.backends.amd import compiler as amd
    from triton.backends.compiler import GPUTarget

    spent: list[float] = []

    def timed(function: Callable[..., object]) -> Callable[..., object]:
        def call(*arguments: Any, **options: Any) -> object:
            start = time.process_time()
            result = function(*arguments, **options)
            spent.append(time.process_time() - start)
            return result

        return call

    def compile_once(source: Any, target: GPUTarget, library: str) -> tuple[float, float]:
        """The time in the back end, and in the rest of Triton."""
        spent.clear()
        with tempfile.TemporaryDirectory() as cache:
            os.environ.update(TRITON_CACHE_DIR=cache, TRITON_AMD_CODEGEN_PATH=library)
            whole = seconds(triton.compile, source, target)
        return sum(spent), whole - sum(spent)

    amd.compile_amdgpu, amd.assemble_amdgcn = timed(amd.compile_amdgpu), timed(amd.assemble_amdgcn)
    libraries = [os.environ.pop("TRITON_AMD_CODEGEN_PATH"), amd.get_amd_codegen_path()]
    sources = [
        kernels.source(kernels.add, 256, [4, 4]),
        kernels.source(kernels.softmax, 512, [4]),
        kernels.source(kernels.matmul, 32, [2, 2]),
        kernels.source(kernels.flash_attention, 32, [2, 2, 2]),
    ]
    for processor, lanes in PROCESSORS.items():
        target = GPUTarget("hip", processor, lanes)
        ours, own = (
            [min(compile_once(source, target, library) for _ in range(RUNS)) for source in sources] for library in libraries
        )
        rest = sum(min(a[1], b[1]) for a, b in zip(ours, own))
        row("Triton", processor, len(sources), sum(run[0] for run in own), sum(run[0] for run in ours), rest)


if __name__ == "__main__":
    print("| Client | Kernels | Own back end | wavecc | Times faster | Whole client, own | Whole client, wavecc |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    time_tinygrad()
    time_triton()
