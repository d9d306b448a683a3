"""Triton from PyPI, with wavecc as its code generator, against NumPy. Skipped unless Triton is installed."""

import os
import tempfile
import unittest

import numpy as np

import wavecc.triton

try:
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget
except ImportError:
    raise unittest.SkipTest("Triton is not installed") from None


@triton.jit
def add(x, y, out, count, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + index, tl.load(x + index, index < count) + tl.load(y + index, index < count), index < count)


@triton.jit
def softmax(x, out, width, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    index = tl.program_id(0) * width + column
    row = tl.load(x + index, column < width, -float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(out + index, powers / tl.sum(powers, 0), column < width)


@triton.jit
def matmul(a, b, out, depth, BLOCK: tl.constexpr):
    span = tl.arange(0, BLOCK)
    rows = tl.program_id(0) * BLOCK + span[:, None]
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for k in range(0, depth, BLOCK):
        left = tl.load(a + rows * depth + k + span[None, :])
        total = tl.dot(left, tl.load(b + (k + span[:, None]) * BLOCK + span[None, :]), total)
    tl.store(out + rows * BLOCK + span[None, :], total)


@triton.jit
def flash_attention(q, k, v, out, length, BLOCK: tl.constexpr):
    span = tl.arange(0, BLOCK)
    tile = span[:, None] * BLOCK + span[None, :]
    queries = tl.load(q + tl.program_id(0) * BLOCK * BLOCK + tile)
    peak, weight = tl.full((BLOCK,), -float("inf"), tl.float32), tl.zeros((BLOCK,), tl.float32)
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, length, BLOCK):
        scores = tl.dot(queries, tl.trans(tl.load(k + start * BLOCK + tile)))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        powers, decay = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
        total = tl.dot(powers.to(tl.float16), tl.load(v + start * BLOCK + tile), total * decay[:, None])
        peak, weight = new_peak, weight * decay + tl.sum(powers, 1)
    tl.store(out + tl.program_id(0) * BLOCK * BLOCK + tile, total / weight[:, None])


def source(kernel, block, input_bytes):
    """The kernel takes arrays of floats of these sizes, an output, a size and BLOCK."""
    types = [f"*fp{8 * size}" for size in input_bytes] + ["*fp32", "i32", "constexpr"]
    return triton.compiler.ASTSource(kernel, dict(zip(kernel.arg_names, types)), {"BLOCK": block})


def reference_softmax(x):
    powers = np.exp(x - x.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


class Gfx1100(unittest.TestCase):
    target = GPUTarget("hip", "gfx1100", 32)

    def setUp(self):
        os.environ["TRITON_CACHE_DIR"] = self.enterContext(tempfile.TemporaryDirectory())
        self.random = np.random.default_rng(0)

    def floats(self, *shape, dtype=np.float32):
        return self.random.uniform(-1, 1, shape).astype(dtype)

    def check(self, kernel, groups, block, inputs, size, expected):
        out = np.zeros(expected.shape, np.float32)
        compiled = triton.compile(source(kernel, block, [array.itemsize for array in inputs]), target=self.target)
        self.assertNotIn("NumVgprs", compiled.asm["amdgcn"], "this is LLVM's assembly")
        code, threads = compiled.asm["hsaco"], compiled.metadata.num_warps * self.target.warp_size
        # Triton adds two pointers, to scratch buffers that these kernels do not use.
        arguments = [*inputs, out, np.int32(size), np.uint64(0), np.uint64(0), wavecc.Local(compiled.metadata.shared)]
        wavecc.simulate(code, compiled.metadata.name, groups * threads, threads, *arguments)
        np.testing.assert_allclose(out, expected, rtol=2e-3, atol=2e-3)

    def test_add(self):
        x, y = self.floats(700), self.floats(700)
        self.check(add, 3, 256, [x, y], 700, x + y)

    def test_a_fault_names_its_line(self):
        x = self.floats(700)
        with self.assertRaisesRegex(wavecc.Error, r"test_triton.py:\d+:\d+ in `add`"):
            self.check(add, 3, 256, [x, x], 701, x + x)

    def test_softmax(self):
        x = 4 * self.floats(3, 300)
        self.check(softmax, 3, 512, [x], 300, reference_softmax(x))

    def test_matmul(self):
        a, b = self.floats(64, 96, dtype=np.float16), self.floats(96, 32, dtype=np.float16)
        self.check(matmul, 2, 32, [a, b], 96, a.astype(np.float32) @ b)

    def test_flash_attention(self):
        q, k, v = (self.floats(64, 32, dtype=np.float16) for _ in range(3))
        self.check(flash_attention, 2, 32, [q, k, v], 64, reference_softmax(q.astype(np.float32) @ k.T) @ v)


class Gfx942(Gfx1100):
    target = GPUTarget("hip", "gfx942", 64)
