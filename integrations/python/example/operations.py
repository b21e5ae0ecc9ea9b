"""The module's SwiGLU as a PyTorch operation, which `torch.compile` can trace."""

import fused
import torch


@torch.library.custom_op("fused::swiglu", mutates_args=())
def swiglu(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    out = gate.new_empty(gate.shape)
    fused.swiglu(gate, up, out)
    return out


@swiglu.register_fake
def _(gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return gate.new_empty(gate.shape)
