"""Times PyTorch's sum of a transposed and a broadcast operand, for src/strides.rs."""

from functools import partial

import torch
from attention import random, report

TOKENS, HEADS, SIZE = 8192, 32, 128


def main() -> None:
    x, bias, out = random(HEADS, TOKENS, SIZE), random(HEADS, SIZE), random(TOKENS, HEADS, SIZE)
    report("add", partial(torch.add, x.transpose(0, 1), bias, out=out))


if __name__ == "__main__":
    main()
