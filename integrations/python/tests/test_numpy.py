"""The example's module on NumPy's arrays, which are on the CPU."""

import unittest

import fused
import numpy as np


def floats(*shape):
    return np.random.default_rng(1).standard_normal(shape, dtype=np.float32)


class Arrays(unittest.TestCase):
    def test_strided_arrays_are_read_and_written_in_place(self):
        both, wide = floats(3, 5, 64), np.zeros((32, 10, 3), np.float32)
        gate, up, out = both[..., :32], np.broadcast_to(both[0, :, :1], (3, 5, 32)), wide.T[:, ::2]
        fused.swiglu(gate, up, out)
        np.testing.assert_allclose(out, gate / (1 + np.exp(-gate)) * up, rtol=1e-5)
        self.assertFalse(wide[:, 1::2].any())

    def test_a_window_is_written_beside_those_that_are_read(self):
        table = floats(4, 24)
        gate, up, out = np.split(table, 3, axis=1)
        fused.swiglu(gate, up, out)
        np.testing.assert_allclose(table[:, 16:], gate / (1 + np.exp(-gate)) * up, rtol=1e-5)

    def test_mistakes_are_exceptions(self):
        x, out = floats(2, 3), floats(2, 3)
        for arguments, kind, words in [
            ((x, x.T, out), ValueError, "which is 3 x 2, and it has 2 x 3"),
            ((x, x.astype(np.float64), out), ValueError, "holds float64"),
            ((x, x[::-1], out), ValueError, "negative strides"),
            ((x, x, x), ValueError, "overlaps view 1"),
            ((x, x, np.broadcast_to(out, (2, 3))), ValueError, "read-only"),
            ((x, [1.0], out), TypeError, "list"),
        ]:
            with self.subTest(words), self.assertRaisesRegex(kind, words):
                fused.swiglu(*arguments)

    def test_a_panic_is_an_exception_and_the_module_goes_on(self):
        table, out = floats(4), floats(2)
        with self.assertRaisesRegex(RuntimeError, "the len is 4 but the index is 9"):
            fused.take(table, np.array([0, 9]), out)
        fused.take(table, np.array([3, 1]), out)
        fused.synchronize()
        np.testing.assert_array_equal(out, table[[3, 1]])
