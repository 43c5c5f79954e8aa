"""The search of tune.lua in Kernel Tuner. Takes matmul.cu, the size, and each axis as NAME=VALUE,VALUE.

Prints the seconds of the search alone, the number of variants that it timed, and the winner's parameters.
"""

import math
import sys
import time
from pathlib import Path

import kernel_tuner
import numpy


def main(source: Path, n: int, axes: dict[str, list[int]]) -> None:
    random = numpy.random.default_rng(1)
    a, b = (random.random((n, n), dtype=numpy.float32) for _ in range(2))
    reference = (a.astype(numpy.float64) @ b).astype(numpy.float32)
    blocks = {
        "block_size_x": sorted({tile // work for tile in axes["tile_n"] for work in axes["work_n"]}),
        "block_size_y": sorted({tile // work for tile in axes["tile_m"] for work in axes["work_m"]}),
    }
    restrictions = [
        "block_size_x * work_n == tile_n",
        "block_size_y * work_m == tile_m",
        "64 <= block_size_x * block_size_y <= 1024",
        "4 * tile_k * (tile_m + tile_n + 4) <= 49152",
    ]
    started = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        "tiled<tile_m, tile_n, tile_k, work_m, work_n>",
        source.read_text(),
        (n, n),
        [numpy.zeros_like(a), a, b, numpy.int32(n), numpy.int32(n), numpy.int32(n)],
        axes | blocks,
        grid_div_x=["tile_n"],
        grid_div_y=["tile_m"],
        restrictions=restrictions,
        answer=[reference, None, None, None, None, None],
        atol=math.sqrt(n) * 2**-21 * float(reference.max()),
        lang="NVCUDA",
        compiler_options=["--std=c++17"],
        quiet=True,
    )
    seconds = time.perf_counter() - started
    timed = [result for result in results if isinstance(result.get("time"), float)]
    winner = min(timed, key=lambda result: float(result["time"]))
    print(seconds, len(timed), *(f"{name}={winner[name]}" for name in axes))


main(
    Path(sys.argv[1]),
    int(sys.argv[2]),
    {name: [int(each) for each in values.split(",")] for name, values in (axis.split("=") for axis in sys.argv[3:])},
)
