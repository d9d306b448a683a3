"""An AMDGPU back end and simulator: LLVM IR in, code objects out.

Compiling, assembling, disassembling and simulating release the GIL. Bad input raises `Error`.
The names in `__all__` are stable. Results may gain fields, and calls may gain keyword arguments.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from . import _native

__version__ = _native.VERSION
__all__ = [
    "Compiler", "Error", "Kernel", "Local", "Outcome", "Output", "Parameter",
    "assemble", "disassemble", "inspect", "simulate",
]


class Error(Exception):
    """The input is at fault. `line` and `column` count from 1, and are `None` if the fault has no place in text."""

    def __init__(self, message: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.column = column


@dataclass(frozen=True, kw_only=True)
class Parameter:
    """One slot of a kernel's argument segment. The runtime fills in those whose kind starts with `hidden_`."""

    name: str | None
    kind: str
    offset: int
    size: int


@dataclass(frozen=True, kw_only=True)
class Kernel:
    """What a kernel takes and what it costs. `scratch` is bytes per work-item, and `occupancy` waves per SIMD."""

    name: str
    parameters: tuple[Parameter, ...]
    argument_bytes: int
    vgprs: int
    agprs: int
    sgprs: int
    spills: int
    scratch: int
    lds: int
    occupancy: int
    code_bytes: int


@dataclass(frozen=True, kw_only=True)
class Output:
    """An object file, or UTF-8 text, and its kernels."""

    data: bytes
    kernels: tuple[Kernel, ...]


@dataclass(frozen=True)
class Local:
    """A pointer to this many bytes of LDS. After the kernel's last argument, the size of its dynamic LDS."""

    size: int


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Wave-instructions executed, modelled cycles, and what was doubtful but did not stop the launch."""

    instructions: int
    cycles: int
    warnings: tuple[str, ...]


def _encode(source: str | bytes) -> bytes:
    return source.encode() if isinstance(source, str) else source


def _kernel(*, parameters: Iterable[dict[str, Any]], **figures: Any) -> Kernel:
    return Kernel(parameters=tuple(Parameter(**slot) for slot in parameters), **figures)


def _kernels(records: Iterable[dict[str, Any]]) -> tuple[Kernel, ...]:
    return tuple(_kernel(**record) for record in records)


class Compiler:
    """Compiles for one target, and keeps its buffers. Threads that share one take turns, so give each its own.

    `target` is an ID such as `gfx90a:xnack-`, and `features` a list such as `+wavefrontsize64,+cumode`.
    `contract` lets any multiply and add fuse, `debug_info` adds DWARF lines, and `jobs` is the most threads for one module.
    """

    def __init__(
        self,
        target: str,
        *,
        features: str = "",
        optimize: bool = True,
        flush_denormals: bool = False,
        contract: bool = False,
        code_object_version: Literal[4, 5, 6] | None = None,
        debug_info: bool = False,
        jobs: int = 1,
    ) -> None:
        options = {
            "optimize": optimize,
            "flush_denormals": flush_denormals,
            "contract": contract,
            "code_object_version": code_object_version,
            "debug_info": debug_info,
            "jobs": jobs,
        }
        self._native = _native.Compiler(target, features, options)

    def compile(
        self,
        source: str | bytes,
        *,
        libraries: Iterable[str | bytes] = (),
        emit: Literal["hsaco", "obj", "asm", "ir"] = "hsaco",
        name: str = "module.ll",
    ) -> Output:
        """Compiles LLVM IR, as text or bitcode, with what it uses of the libraries.

        `name` is what debug information calls text that has no metadata of its own.
        """
        if isinstance(libraries, (str, bytes)):
            raise TypeError("`libraries` is a list of sources, not one source")
        data, kernels = self._native.compile(name, _encode(source), [_encode(library) for library in libraries], emit)
        return Output(data=data, kernels=_kernels(kernels))


def assemble(source: str | bytes, target: str, *, features: str = "", emit: Literal["hsaco", "obj"] = "hsaco") -> bytes:
    """Assembles LLVM's syntax."""
    return _native.assemble(_encode(source), target, features, emit)


def disassemble(code_object: bytes) -> str:
    """Assembly that assembles back to the same code."""
    return _native.disassemble(code_object)


def inspect(code_object: bytes) -> tuple[Kernel, ...]:
    """The kernels of a code object from any compiler."""
    return _kernels(_native.inspect(code_object))


def _three(size: int | Sequence[int]) -> list[int]:
    extents = list(size) if isinstance(size, Sequence) else [size]
    if not 1 <= len(extents) <= 3:
        raise ValueError(f"a size has one to three dimensions, not {len(extents)}")
    return extents + [1] * (3 - len(extents))


def _argument(index: int, argument: Any) -> int | tuple[bytes, bool]:
    if isinstance(argument, Local):
        return argument.size
    if isinstance(argument, bytes):
        return argument, False
    try:
        view = memoryview(argument)
    except TypeError:
        raise TypeError(
            f"argument {index} is of type {type(argument).__name__}, which does not say its size: "
            "pass an array, a NumPy scalar such as numpy.int32(1), bytes or Local"
        ) from None
    if not view.c_contiguous:
        raise ValueError(f"argument {index} is not contiguous: pass numpy.ascontiguousarray of it")
    return view.tobytes(), view.ndim > 0


def simulate(
    code_object: bytes, kernel: str, grid: int | Sequence[int], block: int | Sequence[int], *arguments: Any
) -> Outcome:
    """Runs a kernel from any compiler. `grid` counts work-items, not work-groups.

    An array, or anything else with the buffer protocol, is passed as a pointer and changed in place. The kernel works
    on copies, so it does not see overlap between arrays. A NumPy scalar, or `bytes`, is passed by value.
    """
    values = [_argument(index, argument) for index, argument in enumerate(arguments)]
    buffers, instructions, cycles, warnings = _native.simulate(code_object, kernel, _three(grid), _three(block), values)
    changed = [
        (index, memoryview(arguments[index]), after)
        for index, (before, after) in enumerate(zip(values, buffers))
        if after is not None and (after, True) != before
    ]
    for index, view, _ in changed:
        if view.readonly:
            raise Error(f"the kernel wrote to argument {index}, which is read-only")
    for _, view, after in changed:
        view.cast("B")[:] = after
    return Outcome(instructions=instructions, cycles=cycles, warnings=tuple(warnings))
