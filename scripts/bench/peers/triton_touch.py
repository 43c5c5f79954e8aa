"""touch.cu in Triton, which wants its kernels and their names at the top level of a module."""

import triton
import triton.language as tl


@triton.jit  # type: ignore
def touch(a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.tensor) -> None:
    i = tl.arange(0, 32)
    tl.store(a + i, tl.load(b + i, mask=i < n) + tl.load(c + i, mask=i < n), mask=i < n)
