"""The package's own calls."""

import pickle
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

import wavecc

ROOT = Path(__file__).parents[3]
SAXPY = (ROOT / "crates/cli/src/run/saxpy.ll").read_text()


class Api(unittest.TestCase):
    def setUp(self):
        self.output = wavecc.Compiler("gfx900").compile(SAXPY)
        self.x, self.y = np.arange(8, dtype=np.float32), np.ones((2, 4), np.float32)

    def launch(self, *arguments, count=8):
        return wavecc.simulate(self.output.data, "saxpy", 64, 64, np.uint32(count), np.float32(2), *arguments)

    def test_arrays_change_in_place(self):
        self.x.flags.writeable = False
        outcome = self.launch(self.x, self.y)
        np.testing.assert_array_equal(self.y.ravel(), 2 * self.x + 1)
        self.assertGreater(outcome.instructions, 0)
        self.assertEqual(outcome.warnings, ())

    def test_kernels_are_described(self):
        self.assertEqual(self.output.kernels[0].parameters[2], wavecc.Parameter(name="x", kind="global_buffer", offset=8, size=8))
        self.assertEqual(self.output.kernels[0].argument_bytes, 24)
        reassembled = wavecc.assemble(wavecc.disassemble(self.output.data), "gfx900")
        self.assertEqual(wavecc.inspect(reassembled), self.output.kernels)

    def test_mistakes_are_explained(self):
        frozen = np.zeros(8, np.float32)
        frozen.flags.writeable = False
        for kind, phrase, mistake in [
            (wavecc.Error, "did you mean", lambda: wavecc.Compiler("gfx110")),
            (wavecc.Error, "^2:1: ", lambda: wavecc.Compiler("gfx900").compile("\nnonsense")),
            (wavecc.Error, "not a code object", lambda: wavecc.inspect(b"text")),
            (wavecc.Error, "bad access", lambda: self.launch(self.x, self.y, count=64)),
            (wavecc.Error, "read-only", lambda: self.launch(self.x, frozen)),
            (TypeError, "argument 3", lambda: self.launch(self.x, 1.5)),
            (ValueError, "contiguous", lambda: self.launch(self.x, self.y.T)),
        ]:
            with self.subTest(phrase), self.assertRaisesRegex(kind, phrase):
                mistake()

    def test_errors_have_a_place(self):
        with self.assertRaises(wavecc.Error) as caught:
            wavecc.assemble("s_nop 0\n  s_bogus", "gfx900")
        error = pickle.loads(pickle.dumps(caught.exception))
        self.assertEqual((error.line, error.column), (2, 3))

    def test_findings_name_their_line(self):
        self.output = wavecc.Compiler("gfx900", debug_info=True, jobs=2).compile(SAXPY, name="saxpy.ll")
        with self.assertRaisesRegex(wavecc.Error, "saxpy.ll:20"):
            self.launch(self.x, self.y, count=64)

    def test_threads_agree(self):
        shared = wavecc.Compiler("gfx900")
        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(set(pool.map(lambda _: shared.compile(SAXPY), range(32))), {self.output})
