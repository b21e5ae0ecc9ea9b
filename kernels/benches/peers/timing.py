"""Times work on the GPU as src/harness.rs does."""

import statistics
from collections.abc import Callable
from functools import partial

import torch

RUNS, MOST_RUNS, LEAST_SECONDS, SHORT_SECONDS = 15, 201, 0.02, 1e-4


def times(work: Callable[[], object], runs: int, is_short: bool) -> list[float]:
    event = partial(torch.cuda.Event, enable_timing=True)
    events = [(event(), event()) for _ in range(runs)]
    for start, end in events:
        if is_short:
            torch.cuda.synchronize()
        start.record()
        work()
        end.record()
    torch.cuda.synchronize()
    return [float(start.elapsed_time(end)) / 1e3 for start, end in events]


def seconds(work: Callable[[], object]) -> float:
    """The median of the device's times, after four runs to warm up."""
    times(work, 1, is_short=False)
    rough = min(times(work, 3, is_short=True))
    runs = min(max(int(LEAST_SECONDS / rough), RUNS), MOST_RUNS) | 1
    return statistics.median(times(work, runs, is_short=rough < SHORT_SECONDS))
