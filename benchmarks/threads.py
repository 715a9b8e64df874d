"""Checks that the thread pool never slows a call, and that time is linear in the input size.

`sleeping` times calls that find the pool asleep against the same calls on one thread.
`scaling` times ten times the data, out of cache; it needs 3 GB. Exits 1 if a limit is exceeded.
"""

import argparse
import sys
from functools import partial
from statistics import median

import numpy as np
from tables import print_header, print_row
from timing import Call, time_after_sleep, time_interleaved
from workloads import make_random_array

import minmax as mm

# The op, dtype, row length and axis of each case.
CASES = [
    ("minmax", "float32", 1024, None),
    ("minmax", "uint8", 3, 0),
    ("min", "float32", 1024, 0),
    ("argmax", "float32", 32, 1),
    ("sum", "float64", 1024, 1),
]
TITLES = [f"{op} {dtype} Nx{width} axis={axis}" for op, dtype, width, axis in CASES]
SIZES = [16 << (10 + doubling) for doubling in range(12)]  # 16 KiB to 32 MiB
SLEEP_SECONDS = 0.003
MAX_SLEEPING_RATIO = 1.15
OUT_OF_CACHE_BYTES = 256 << 20  # a 32 MiB L3 still holds a significant fraction of 128 MiB
MAX_SCALING_RATIO = 13.0
TILE_BYTES = 1 << 20


def make_call(op: str, dtype: str, width: int, axis: int | None, size: int) -> Call:
    """Returns the call on about `size` bytes. Repeating one random tile saves setup time."""
    itemsize = np.dtype(dtype).itemsize
    tile = make_random_array(
        np.random.default_rng(0), op, np.dtype(dtype), (TILE_BYTES // itemsize,)
    )
    return partial(getattr(mm, op), np.resize(tile, (size // itemsize // width, width)), axis)


def preallocate_output(call: Call) -> Call:
    """Excludes page faults: malloc reuses a small result's memory, but remaps a large one."""
    result = call()
    return partial(call, out=result) if isinstance(result, np.ndarray) else call


def measure_sleeping_ratio(call: Call, thread_count: int, sample_count: int) -> float:
    """Returns the ratio of the median times with a sleeping pool and with one thread."""
    times: dict[int, list[float]] = {1: [], thread_count: []}
    for _ in range(sample_count):
        for count, seconds in times.items():
            mm.set_num_threads(count)
            seconds.append(time_after_sleep(call, SLEEP_SECONDS))
    return median(times[thread_count]) / median(times[1])


def check_sleeping_pool() -> bool:
    thread_count = mm.get_num_threads()
    print(
        f"A sleeping pool of {thread_count} threads, over one thread (limit {MAX_SLEEPING_RATIO})\n"
    )
    print_header("KiB", *TITLES)
    max_cost = 0.0
    for size in SIZES:
        costs = []
        for case in CASES:
            call = make_call(*case, size)
            cost = measure_sleeping_ratio(call, thread_count, sample_count=30)
            if cost > MAX_SLEEPING_RATIO:  # single calls are noisy: take a larger sample
                cost = measure_sleeping_ratio(call, thread_count, sample_count=500)
            costs.append(cost)
        print_row(size >> 10, *costs)
        max_cost = max(max_cost, *costs)
    print(f"\nworst ratio {max_cost:.2f}x\n")
    return max_cost <= MAX_SLEEPING_RATIO


def check_linear_scaling() -> bool:
    print(f"Ten times {OUT_OF_CACHE_BYTES >> 20} MiB (limit {MAX_SCALING_RATIO})\n")
    print_header("case", "ms", "ms on ten times the data", "ratio")
    ratios = []
    for title, case in zip(TITLES, CASES, strict=True):
        sizes = {"small": OUT_OF_CACHE_BYTES, "large": 10 * OUT_OF_CACHE_BYTES}
        times = time_interleaved(
            {name: preallocate_output(make_call(*case, size)) for name, size in sizes.items()}
        )
        ratios.append(times["large"] / times["small"])
        print_row(title, times["small"] * 1e3, times["large"] * 1e3, ratios[-1])
    print(f"\nworst ratio {max(ratios):.2f}x\n")
    return max(ratios) <= MAX_SCALING_RATIO


def main() -> int:
    checks = {"sleeping": check_sleeping_pool, "scaling": check_linear_scaling}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=checks)
    only = parser.parse_args().only
    passed = [check() for name, check in checks.items() if only in (None, name)]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
