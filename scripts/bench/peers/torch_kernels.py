"""Runs some of PyTorch's kernels back to back. The first launch of each lies in the NVTX range "first"."""
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch.nn.attention import SDPBackend, sdpa_kernel

LAUNCHES = 100


def repeat(step: Callable[[], object]) -> None:
    with torch.cuda.nvtx.range("first"):
        step()
    for _ in range(LAUNCHES):
        step()
    torch.cuda.synchronize()


a = torch.randn(2048, 2048, device="cuda", dtype=torch.bfloat16)
q = torch.randn(4, 16, 1024, 64, device="cuda", dtype=torch.half)
x = torch.randn(16384, 2048, device="cuda")
repeat(lambda: a @ a)
with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
    repeat(lambda: F.scaled_dot_product_attention(q, q, q))
repeat(lambda: F.layer_norm(x, (2048,)))
