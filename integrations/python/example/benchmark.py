"""Times the host's part of a call from Python, beside that of a Triton kernel."""

import statistics
import time
from collections.abc import Callable

import fused
import torch
import triton
import triton.language as tl

LEN, BATCH, BATCHES = 256, 200, 100


@triton.jit
def by_triton(
    gate: tl.tensor, up: tl.tensor, out: tl.tensor, length: int, block: tl.constexpr
) -> None:
    at = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(gate + at, mask=at < length)
    tl.store(out + at, x * tl.sigmoid(x) * tl.load(up + at, mask=at < length), mask=at < length)


def microseconds(call: Callable[[], object]) -> float:
    torch.cuda.synchronize()
    began = time.perf_counter()
    for _ in range(BATCH):
        call()
    return (time.perf_counter() - began) / BATCH * 1e6


def main() -> None:
    gate, up, ours, theirs = (torch.randn(LEN, device="cuda") for _ in range(4))
    calls = [
        lambda: fused.swiglu(gate, up, ours),
        lambda: by_triton[(1,)](gate, up, theirs, LEN, LEN),
    ]
    rounds = [[microseconds(call) for call in calls] for _ in range(BATCHES)]
    torch.testing.assert_close(ours, theirs)
    our_time, their_time = (statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"On {torch.cuda.get_device_name()}, a call takes {our_time:.2f} µs.")
    print(f"Triton's takes {their_time:.2f} µs: {our_time / their_time:.3f}x.")


if __name__ == "__main__":
    main()
