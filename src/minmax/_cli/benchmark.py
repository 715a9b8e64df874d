"""`python -m minmax bench`: times common reductions against NumPy, within 512 MB of memory."""

import math
import time
import timeit
from collections.abc import Callable
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from numpy.typing import NDArray

import minmax as mm

FRAME = (1080, 1920, 3)

# Each has a label, the function, the input's dtype and shape, and the axis.
WORKLOADS = [
    ("tiny array", "min", "float32", (16,), None),
    ("audio block", "minmax", "float32", (4096,), None),
    ("long signal", "minmax", "float32", (1_000_000,), None),
    ("larger than cache", "minmax", "float32", (16_000_000,), None),
    ("half precision", "minmax", "float16", (1024, 1024), None),
    ("stereo peaks", "minmax", "int16", (480_000, 2), 0),
    ("frame channels", "minmax", "uint8", FRAME, (0, 1)),
    ("dark channel", "min", "uint8", FRAME, 2),
    ("columns", "min", "float32", (1000, 1000), 0),
    ("quantizer groups", "minmax", "float32", (32_768, 32), 1),
    ("segmentation", "argmax", "float32", (21, 256, 256), 0),
    ("ten classes", "argmax", "float32", (100_000, 10), 1),
    ("raster stack", "nanmax", "float32", (16, 256, 256), 0),
    ("long sum", "sum", "float32", (1_000_000,), None),
    ("frame mean", "mean", "uint8", FRAME, (0, 1)),
    ("channel std", "std", "float32", (8, 32, 56, 56), (0, 2, 3)),
]
BUDGET_SECONDS = 0.1
BATCH_COUNT = 15


def measure_best_seconds(call: Callable[[], object], budget: float) -> float:
    """The time of one call in the fastest of the batches that fit in `budget` seconds."""
    timer = timeit.Timer(call)
    repeat_count = 1
    best = math.inf
    deadline = time.perf_counter() + budget
    while best == math.inf or time.perf_counter() < deadline:
        elapsed = timer.timeit(repeat_count)
        if elapsed < budget / BATCH_COUNT:
            repeat_count *= 2
        else:
            best = min(best, elapsed / repeat_count)
    return best


def make_numpy_call(function: str, a: NDArray[Any], axis: Any) -> Callable[[], object]:
    """NumPy's fastest equivalent: the method where there is one."""
    if hasattr(a, function):
        return partial(getattr(a, function), axis)
    if hasattr(np, function):
        return partial(getattr(np, function), a, axis)
    return lambda: (a.min(axis), a.max(axis))  # numpy.minmax came with 2.6


def run_benchmark() -> None:
    """Prints each row as soon as it is measured."""
    rng = np.random.default_rng(0)
    speedups = []
    print(f"{'':5} {'workload':18}{'call':44}{'NumPy us':>10}{'minmax us':>11}{'speedup':>8}")
    for row_number, (name, function, dtype, shape, axis) in enumerate(WORKLOADS, 1):
        call = f"{function} {dtype} {'x'.join(map(str, shape))} axis={axis}".replace(", ", ",")
        print(f"{row_number:2}/{len(WORKLOADS)} {name:18}{call:44}", end="", flush=True)
        a = rng.integers(1, 255, shape, np.uint8).astype(dtype)
        numpy_seconds = measure_best_seconds(make_numpy_call(function, a, axis), BUDGET_SECONDS)
        minmax_seconds = measure_best_seconds(
            partial(getattr(mm, function), a, axis), BUDGET_SECONDS
        )
        speedups.append(numpy_seconds / minmax_seconds)
        print(
            f"{numpy_seconds * 1e6:10.2f}{minmax_seconds * 1e6:11.2f}{speedups[-1]:7.1f}x",
            flush=True,
        )
    print(f"\n{geometric_mean(speedups):.1f} times NumPy's speed, as a geometric mean")
