"""tinygrad from PyPI, on wavecc and the simulator, against NumPy."""

import unittest

import numpy as np
from tinygrad import Context, Tensor, TinyJit, Variable, dtypes, nn
from tinygrad.runtime.support.elf import elf_loader

import wavecc.tinygrad

R_AMDGPU_REL64 = 5
RANDOM = np.random.default_rng(0)


def floats(*shape, low=-2.0, dtype=np.float32):
    return RANDOM.uniform(low, 2.0, shape).astype(dtype)


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def windows(x, size, stride):
    return np.lib.stride_tricks.sliding_window_view(x, (size, size), (2, 3))[:, :, ::stride, ::stride]


def convolve(x, weights, stride=1, padding=0):
    padded = np.pad(x, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
    return np.einsum("nchwij,ocij->nohw", windows(padded, weights.shape[-1], stride), weights)


def attention(q, k, v, mask=0):
    return softmax(q @ k.swapaxes(-1, -2) / np.sqrt(q.shape[-1]) + mask) @ v


def operations():
    """Yields a name, the operation for tinygrad, the same for NumPy (None if it reads the same), and the inputs."""
    a, b, positive = floats(5, 13), floats(5, 13), floats(5, 13, low=0.1)
    for name in ["exp", "exp2", "sin", "cos", "tan", "tanh", "sinh", "floor", "ceil", "trunc", "abs", "sign", "square"]:
        yield name, getattr(Tensor, name), getattr(np, name), [a]
    for name in ["log", "log2", "sqrt", "reciprocal"]:
        yield name, getattr(Tensor, name), getattr(np, name), [positive]
    yield "sigmoid", Tensor.sigmoid, lambda x: 1 / (1 + np.exp(-x)), [a]
    yield "relu", Tensor.relu, lambda x: x.clip(0), [a]
    yield "softplus", Tensor.softplus, lambda x: np.log1p(np.exp(x)), [a]
    yield "silu", Tensor.silu, lambda x: x / (1 + np.exp(-x)), [a]
    yield "clip", lambda x: x.clip(-0.5, 1), None, [a]
    yield "bfloat16", lambda x: x.cast(dtypes.bfloat16).contiguous().float(), lambda x: x, [np.round(a * 8)]
    yield "power", lambda x, y: x**y, None, [positive, b]
    yield "where", lambda x, y: (x > y).where(x * 2, y), lambda x, y: np.where(x > y, x * 2, y), [a, b]
    for dtype in (np.float16, np.float32, np.float64):
        x, y = a.astype(dtype), positive.astype(dtype)
        yield f"multiply-add {dtype.__name__}", lambda x, y: x * y + x, None, [x, y]
        yield f"divide {dtype.__name__}", lambda x, y: x / y, None, [x, y]
        yield f"maximum {dtype.__name__}", Tensor.maximum, np.maximum, [x, y]
        yield f"matmul {dtype.__name__}", lambda x, y: x @ y.T, None, [x, y]
        yield f"{dtype.__name__} to int", lambda x: (x * 8).cast(dtypes.int), lambda x: (x * 8).astype(np.int32), [x]
    for dtype in (np.int8, np.uint8, np.int16, np.int32, np.uint32, np.int64):
        x = RANDOM.integers(max(np.iinfo(dtype).min, -10**12), min(np.iinfo(dtype).max, 10**12), (3, 11), dtype)
        y = RANDOM.integers(1, 100, (3, 11), dtype)
        yield f"arithmetic {dtype.__name__}", lambda x, y: x * y - y, None, [x, y]
        yield f"quotient {dtype.__name__}", lambda x, y: x // y + x % y, None, [x, y]
        yield f"bits {dtype.__name__}", lambda x, y: (x ^ y) & (x | y) >> 2, None, [x, y]
        yield f"max {dtype.__name__}", lambda x: x.max(axis=1), None, [x]
        yield f"{dtype.__name__} to float", Tensor.float, lambda x: x.astype(np.float32), [x]
    for name in ["sum", "max", "min", "mean", "argmax"]:
        for axis in (None, 0, 1):
            yield f"{name} over {axis}", lambda x, name=name, axis=axis: getattr(x, name)(axis=axis), None, [floats(32, 48)]
    yield "variance", lambda x: x.var(1), lambda x: x.var(1, ddof=1), [a]
    yield "cumsum", lambda x: x.cumsum(1), None, [a]
    yield "softmax", Tensor.softmax, softmax, [floats(4, 64)]
    yield "layernorm", Tensor.layernorm, lambda x: (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5), [a]
    yield "transpose", lambda x: x.T + 1, None, [a]
    yield "pad", lambda x: x.pad(((1, 2), (3, 0))), lambda x: np.pad(x, ((1, 2), (3, 0))), [a]
    yield "concatenate", Tensor.cat, lambda x, y: np.concatenate([x, y]), [a, b]
    yield "gather", lambda x, rows: x[rows], None, [a, np.array([4, 0, 2, 2], np.int32)]
    yield "triu", Tensor.triu, np.triu, [a]
    image, weights = floats(1, 2, 8, 8), floats(4, 2, 3, 3)
    for options in ({}, {"stride": 2}, {"padding": 1}):
        yield f"conv {options}", lambda x, w, o=options: x.conv2d(w, **o), lambda x, w, o=options: convolve(x, w, **o), [image, weights]
    yield "max pool", Tensor.max_pool2d, lambda x: windows(x, 2, 2).max((4, 5)), [image]
    yield "average pool", Tensor.avg_pool2d, lambda x: windows(x, 2, 2).mean((4, 5)), [image]
    halves = [floats(32, 32, dtype=np.float16), floats(32, 32, dtype=np.float16)]
    yield "tensor cores", lambda x, y: x.matmul(y, dtype=dtypes.float), lambda x, y: x.astype(np.float32) @ y, halves
    heads, causal = [floats(1, 2, 8, 16) for _ in range(3)], np.triu(np.full((8, 8), -np.inf), 1)
    yield "attention", Tensor.scaled_dot_product_attention, attention, heads
    yield "causal attention", lambda *x: Tensor.scaled_dot_product_attention(*x, is_causal=True), lambda *x: attention(*x, causal), heads


class Gfx1100(unittest.TestCase):
    processor, matrix_instruction = "gfx1100", "v_wmma"

    def setUp(self):
        self.enterContext(Context(DEV=f"WAVECC::{self.processor}"))
        self.objects = objects = []
        original = wavecc.tinygrad.WaveccProgram.__call__

        def record(program, *buffers, **options):
            self.check_loads(program.lib)
            objects.append(program.lib)
            return original(program, *buffers, **options)

        wavecc.tinygrad.WaveccProgram.__call__ = record
        self.addCleanup(setattr, wavecc.tinygrad.WaveccProgram, "__call__", original)

    def test_operations(self):
        cases = list(operations())
        self.assertGreaterEqual(len(cases), 100)
        for name, ours, reference, inputs in cases:
            with self.subTest(name):
                self.objects.clear()
                found, expected = ours(*map(Tensor, inputs)).numpy(), (reference or ours)(*inputs)
                if found.dtype.kind == "f":
                    tolerance = 1e-2 if found.dtype == np.float16 else 1e-4
                    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)
                else:
                    np.testing.assert_array_equal(found, expected)
                self.assertTrue(self.objects)
                if name == "tensor cores":
                    self.assertIn(self.matrix_instruction, wavecc.disassemble(self.objects[-1]))

    def check_loads(self, code):
        """tinygrad's AMD runtime takes the descriptor from the start of .rodata, and knows one kind of relocation."""
        _, sections, relocations = elf_loader(code)
        starts = {section.name: section.header.sh_addr for section in sections}
        self.assertEqual(relocations, [(starts[".rodata"] + 16, starts[".text"], R_AMDGPU_REL64, 16)])
        self.assertNotIn(".note.GNU-stack", starts, "LLVM made this object")
        self.assertIn(self.processor.encode(), code)

    def test_scalar_arguments(self):
        data = floats(10)
        for length in (3, 7):
            found = Tensor(data)[: Variable("length", 1, 10).bind(length)].sum().item()
            self.assertAlmostEqual(found, data[:length].sum(), places=4)

    def test_a_network_learns(self):
        Tensor.manual_seed(0)
        x = Tensor(floats(16, 4))
        y = (x[:, :1] * x[:, 1:2]).realize()
        first, second = nn.Linear(4, 8), nn.Linear(8, 1)
        optimizer = nn.optim.SGD(nn.state.get_parameters([first, second]), lr=0.1)

        @TinyJit
        def step():
            optimizer.zero_grad()
            loss = (second(first(x).tanh()) - y).square().mean().backward()
            return loss.realize(*optimizer.schedule_step())

        with Context(TRAINING=1):
            losses = [step().item() for _ in range(40)]
        self.assertLess(losses[-1], 0.7 * losses[0])


class Gfx942(Gfx1100):
    processor, matrix_instruction = "gfx942", "v_mfma"
