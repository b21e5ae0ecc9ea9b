"""Times PyTorch's attention, top-k and sum, for src/attention.rs, which has the same sizes.

Each line of output is a peer and its time in seconds.
"""

from collections.abc import Callable
from functools import partial

import torch
from timing import seconds
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

SIZE, HEADS, TOKENS, SHARED_HEADS, CALLS, LIMIT = 128, 32, 8192, 8, 10, 1.732


def random(*shape: int) -> torch.Tensor:
    return torch.empty(shape, device="cuda", dtype=torch.bfloat16).uniform_(-LIMIT, LIMIT)


def report(name: str, work: Callable[[], object]) -> None:
    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(CALLS):
            work()
    print(name, seconds(graph.replay) / CALLS)


def main() -> None:
    inputs = [random(1, HEADS, TOKENS, SIZE) for _ in range(3)]
    causal = partial(scaled_dot_product_attention, *inputs, is_causal=True)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        report("flash", causal)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        report("cuDNN", causal)
        for sequences, tokens in [(32, 4096), (1, 8192)]:
            q = random(sequences, HEADS, 1, SIZE)
            k, v = (random(sequences, SHARED_HEADS, tokens, SIZE) for _ in range(2))
            decode = partial(scaled_dot_product_attention, q, k, v, enable_gqa=True)
            report(f"cuDNN-{sequences}x{tokens}", decode)
    report("topk", partial(torch.topk, torch.rand(32, 128_256, device="cuda") * 2 - 1, 50))
    report("sum", partial(torch.sum, random(1 << 28)))


if __name__ == "__main__":
    main()
