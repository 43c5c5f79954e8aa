"""A launch-bound PyTorch loop, and then a long kernel. Prints the seconds per launch. With the argument `both`, it
also prints those under torch.profiler, and the time that this gives the long kernel."""

import statistics
import sys
import time

import torch

BATCH, BATCHES, LONG_CALLS = 5000, 9, 50


def per_launch(x: torch.Tensor) -> float:
    samples = []
    for _ in range(BATCHES):
        started = time.perf_counter()
        for _ in range(BATCH):
            x.add_(1)
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - started) / BATCH)
    return statistics.median(samples)


def negate(x: torch.Tensor) -> None:
    for _ in range(LONG_CALLS):
        x.neg_()
    torch.cuda.synchronize()


def main() -> None:
    small, large = torch.zeros(32, device="cuda"), torch.zeros(1 << 27, device="cuda")
    figures = [per_launch(small)]
    negate(large)
    if sys.argv[1:] == ["both"]:
        with torch.profiler.profile() as long_kernel:
            negate(large)
        with torch.profiler.profile():
            figures.append(per_launch(small))
        figures += [event.device_time / 1e6 for event in long_kernel.key_averages() if "neg_kernel" in event.key]
    print("figures:", *figures)


main()
