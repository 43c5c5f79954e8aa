"""Prints the seconds that a launch of touch.cu costs the host. Takes the library, the batch and the number of turns."""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = (Path(__file__).parent.parent / "touch.cu").read_text()

# A function that launches a batch, and one that waits for it and gives the last element written.
Side = tuple[Callable[[range], None], Callable[[], float]]


def with_cuda_core() -> Side:
    import numpy
    from cuda.core import Device, LaunchConfig, LegacyPinnedMemoryResource, Program, ProgramOptions, launch

    device = Device(0)
    device.set_current()
    stream = device.create_stream()
    kernel = Program(SOURCE, "c++", ProgramOptions(arch=f"sm_{device.arch}")).compile("cubin").get_kernel("touch")
    pinned = LegacyPinnedMemoryResource().allocate(256)
    seen = numpy.from_dlpack(pinned).view(numpy.float64)
    a, b, c = (device.allocate(256, stream=stream) for _ in range(3))
    for value, buffer in enumerate((a, b, c)):
        seen[:] = value
        buffer.copy_from(pinned, stream=stream)
        stream.sync()
    configuration, count = LaunchConfig(grid=1, block=32), numpy.int32(32)

    def run(batch: range) -> None:
        for _ in batch:
            launch(stream, configuration, kernel, a, b, c, count)

    def finish() -> float:
        pinned.copy_from(a, stream=stream)
        stream.sync()
        return float(seen[31])

    return run, finish


def with_cupy() -> Side:
    import cupy

    kernel, stream = cupy.RawKernel(SOURCE, "touch"), cupy.cuda.Stream(non_blocking=True)
    stream.use()
    a, b, c = (cupy.full(32, value, cupy.float64) for value in range(3))
    arguments = (a, b, c, cupy.int32(32))

    def run(batch: range) -> None:
        for _ in batch:
            kernel((1,), (32,), arguments)

    return run, lambda: float(a.get(stream)[31])


def with_triton() -> Side:
    import torch
    from triton_touch import touch

    a, b, c = (torch.full((32,), value, dtype=torch.float64, device="cuda") for value in range(3))
    launch = touch[(1,)]

    def run(batch: range) -> None:
        for _ in batch:
            launch(a, b, c, 32, num_warps=1)

    return run, lambda: float(a[31])


def main(library: str, batch: int, turns: int) -> None:
    run, finish = {"cuda.core": with_cuda_core, "cupy": with_cupy, "triton": with_triton}[library]()
    samples = []
    for _ in range(turns + 1):
        started = time.perf_counter()
        run(range(batch))
        samples.append((time.perf_counter() - started) / batch)
        assert finish() == 3, "the kernel did not run"
    print(statistics.median(samples[1:]))


main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
