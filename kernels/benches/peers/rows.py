"""Times row norms and softmax in PyTorch and Triton, for src/matrices.rs.

Each argument is a shape, WIDTHxHEIGHT. Each line of output is an algorithm, a shape, a peer and
its time in seconds.
"""

import sys
from functools import partial

import torch
import triton
import triton.language as tl
from timing import seconds

# Triton gets the best of these: the elements that a program takes at least, and a thread.
TILINGS = [(1024, 8), (2048, 16), (4096, 32)]


@triton.jit
def norms(x: tl.tensor, out: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    values = tl.load(x + rows[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :])
    tl.store(out + rows, tl.sqrt(tl.sum(values * values, axis=1)))


@triton.jit
def softmax(x: tl.tensor, out: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    places = rows[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
    values = tl.load(x + places)
    powers = tl.exp(values - tl.max(values, axis=1)[:, None])
    tl.store(out + places, powers / tl.sum(powers, axis=1)[:, None])


def measure(shape: str) -> None:
    width, height = map(int, shape.split("x"))
    x = torch.rand(height, width, device="cuda") * 2 - 1
    for name, kernel, in_torch in [
        ("norms", norms, partial(torch.linalg.vector_norm, x, dim=1)),
        ("softmax", softmax, partial(torch.softmax, x, dim=1)),
    ]:
        expected = in_torch()
        print(name, shape, "PyTorch", seconds(partial(in_torch, out=torch.empty_like(expected))))
        for elements, each in TILINGS:
            rows = min(max(elements // width, 1), height)
            warps = min(max(rows * width // (32 * each), 1), 32)
            out = torch.zeros_like(expected)
            launch = partial(kernel[(height // rows,)], x, out, width, rows, num_warps=warps)
            print(name, shape, "Triton", seconds(launch))
            if not torch.allclose(out, expected, rtol=1e-4):
                sys.exit(f"Triton's {name} of {shape} is wrong")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(argument)
