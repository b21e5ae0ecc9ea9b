"""The example's module on PyTorch's tensors, on a GPU."""

import importlib.util
import unittest

import fused

if importlib.util.find_spec("torch"):
    import operations
    import torch
else:
    torch = None


def floats(*shape):
    return torch.randn(shape, device="cuda")


def expected(gate, up):
    return torch.nn.functional.silu(gate) * up


@unittest.skipUnless(torch and torch.cuda.is_available(), "needs PyTorch and a GPU")
class Tensors(unittest.TestCase):
    # First, so that the module opens the GPU and loads its kernel within the capture.
    def test_a_graph_captures_the_call(self):
        both, out, graph = floats(64, 256), floats(64, 128), torch.cuda.CUDAGraph()
        gate, up = both.chunk(2, dim=1)
        with torch.cuda.graph(graph):
            fused.swiglu(gate, up, out)
        for _ in range(2):
            both.normal_()
            graph.replay()
            torch.testing.assert_close(out, expected(gate, up))

    def test_a_panic_in_a_replay_is_raised(self):
        table, places = floats(4).bfloat16(), torch.tensor([3, 1], device="cuda")
        out, graph = table.new_empty(2), torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            fused.take(table, places, out)
        graph.replay()
        self.assertTrue(torch.equal(out, table[places]))
        places[1] = 9
        graph.replay()
        torch.cuda.synchronize()
        with self.assertRaisesRegex(RuntimeError, "the len is 4 but the index is 9"):
            fused.synchronize()

    def test_the_call_is_ordered_on_the_current_stream(self):
        for stream in [torch.cuda.default_stream(), torch.cuda.Stream()]:
            with torch.cuda.stream(stream):
                gate, out = torch.zeros(8, 5, 3, device="cuda").permute(2, 1, 0), floats(3, 5, 8)
                torch.cuda._sleep(100_000_000)
                up = floats(5, 1).expand(3, 5, 8)
                fused.swiglu(gate.normal_(), up, out)
                torch.testing.assert_close(out, expected(gate, up))

    def test_it_is_a_custom_operation(self):
        gate, up = floats(16, 64).chunk(2, dim=1)
        torch.library.opcheck(operations.swiglu, (gate, up))
        compiled = torch.compile(
            lambda a, b: operations.swiglu(a, b) + 1, fullgraph=True, backend="aot_eager"
        )
        torch.testing.assert_close(compiled(gate, up), expected(gate, up) + 1)

    def test_tensors_on_the_cpu_run_there_and_may_not_be_mixed_in(self):
        gate, out = torch.randn(7), torch.empty(7)
        fused.swiglu(gate, gate, out)
        torch.testing.assert_close(out, expected(gate, gate))
        with self.assertRaisesRegex(ValueError, "on cuda:0 and the CPU"):
            fused.swiglu(gate.cuda(), gate, out.cuda())

    @unittest.skipUnless(importlib.util.find_spec("cupy"), "needs CuPy")
    def test_another_librarys_tensors_mix_with_them(self):
        import cupy

        gate, up, out = floats(999), cupy.arange(999, dtype=cupy.float32), floats(999)
        fused.swiglu(gate, up, out)
        torch.testing.assert_close(out, expected(gate, torch.arange(999, device="cuda")))
