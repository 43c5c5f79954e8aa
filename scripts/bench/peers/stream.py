"""Prints PyTorch's bytes per second for each STREAM kernel, timed as in bandwidth.lua. Takes an array's bytes."""

import statistics
import sys
from collections.abc import Callable

import torch

SCALAR, BATCH, SAMPLES = 0.4, 10, 6


def seconds_for(kernel: Callable[[], object]) -> float:
    start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    kernel()  # it keeps the GPU busy while the rest are queued
    start.record()
    for _ in range(BATCH):
        kernel()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop)) / 1000 / BATCH


def main(size: int) -> None:
    a, b, c = (torch.rand(size // 8, dtype=torch.float64, device="cuda") for _ in range(3))
    kernels: dict[str, tuple[int, Callable[[], object]]] = {
        "copy": (2, lambda: a.copy_(b)),
        "scale": (2, lambda: torch.mul(b, SCALAR, out=a)),
        "add": (3, lambda: torch.add(b, c, out=a)),
        "triad": (3, lambda: torch.add(b, c, alpha=SCALAR, out=a)),
        "dot": (2, lambda: torch.dot(b, c)),
    }
    for name, (arrays, kernel) in kernels.items():
        print(name, arrays * size / statistics.median(seconds_for(kernel) for _ in range(SAMPLES)))


main(int(sys.argv[1]))
