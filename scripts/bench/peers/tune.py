"""The search of tune.lua in Kernel Tuner. Takes matmul.cu, the size, the seconds to search for or 0 to try every
variant, and each axis as NAME=VALUE,VALUE.

Prints the seconds of the search alone, the number of variants that it timed, and the winner's parameters.
"""

import math
import sys
import time
from pathlib import Path
from typing import Any

import kernel_tuner
import numpy

# Of its strategies, this one does best on brute-forced spaces once it has some hundreds of points.
STRATEGY = "adaptive_tabu_greywolf"
VARIANT = ("tiled<block_size_y * work_m, block_size_x * work_n, tile_k, work_m, work_n, float, unroll_k, min_blocks, "
           "prefetch>")


def space_of(axes: dict[str, list[int]]) -> tuple[dict[str, list[int]], list[str]]:
    """Returns the same variants as parameters and restrictions, with the block's size in place of the tile's."""
    tiles_m, tiles_n = axes.pop("tile_m"), axes.pop("tile_n")
    axes["block_size_x"] = sorted({tile // work for tile in tiles_n for work in axes["work_n"] if tile % work == 0})
    axes["block_size_y"] = sorted({tile // work for tile in tiles_m for work in axes["work_m"] if tile % work == 0})
    threads = "block_size_x * block_size_y"
    return axes, [
        " or ".join(f"block_size_x * work_n == {tile}" for tile in tiles_n),
        " or ".join(f"block_size_y * work_m == {tile}" for tile in tiles_m),
        f"64 <= {threads} <= 1024",
        "4 * tile_k * (block_size_y * work_m + block_size_x * work_n + 4) <= 49152",
        "work_m * work_n <= 128",
        f"(work_m * work_n + 24) * {threads} <= 65536",
        f"(work_m * work_n + 24) * {threads} * min_blocks <= 65536",
        f"{threads} * min_blocks <= 1024",
    ]


def main(source: Path, n: int, limit: int, axes: dict[str, list[int]]) -> None:
    random = numpy.random.default_rng(1)
    a, b = (random.random((n, n), dtype=numpy.float32) for _ in range(2))
    reference = (a.astype(numpy.float64) @ b).astype(numpy.float32)
    parameters, restrictions = space_of(axes)
    search: dict[str, Any] = {"strategy": STRATEGY, "strategy_options": {"time_limit": limit}} if limit else {}
    started = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        VARIANT,
        source.read_text(),
        (n, n),
        [numpy.zeros_like(a), a, b, numpy.int32(n), numpy.int32(n), numpy.int32(n)],
        parameters,
        grid_div_x=["block_size_x", "work_n"],
        grid_div_y=["block_size_y", "work_m"],
        restrictions=restrictions,
        answer=[reference, None, None, None, None, None],
        atol=math.sqrt(n) * 2**-21 * float(reference.max()),
        lang="NVCUDA",
        compiler_options=["--std=c++17"],
        quiet=True,
        **search,
    )
    seconds = time.perf_counter() - started
    timed = [result for result in results if isinstance(result.get("time"), float)]
    winner = min(timed, key=lambda result: float(result["time"]))
    tiles = {"tile_m": winner["block_size_y"] * winner["work_m"], "tile_n": winner["block_size_x"] * winner["work_n"]}
    print(seconds, len(timed), *(f"{name}={(winner | tiles)[name]}" for name in parameters | tiles))


if __name__ == "__main__":
    lists = (axis.split("=") for axis in sys.argv[4:])
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]),
         {name: [int(each) for each in values.split(",")] for name, values in lists})
