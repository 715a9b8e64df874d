"""How every benchmark times a call."""

import functools
import math
import statistics
import time
import timeit
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Call = Callable[[], Any]

NOISE_THRESHOLD = 0.9  # a speedup between this and 1 is within the noise
COOLDOWN_SECONDS = 0.03  # longer than any library's worker threads spin
COLD_CALL_COUNT = 7
EVICTION_BYTES = 128 << 20


def time_warm(call: Call, budget_seconds: float = 0.05) -> float:
    """Returns the time of one call in the fastest of 2 to 10 batches."""
    timer = timeit.Timer(call)
    seconds = min(timer.repeat(3, 1))
    batch_size = max(1, int(budget_seconds / 25 / seconds))
    batch_count = max(2, min(10, int(budget_seconds / seconds)))
    return min(timer.repeat(batch_count, batch_size)) / batch_size


def time_after_sleep(call: Call, sleep_seconds: float) -> float:
    time.sleep(sleep_seconds)
    return timeit.timeit(call, number=1)


@functools.cache
def get_eviction_buffer() -> np.ndarray:
    return np.ones(EVICTION_BYTES, np.uint8)


def time_cold(call: Call) -> float:
    """Returns the median time of single calls, with evicted caches and sleeping thread pools."""
    times = []
    for _ in range(COLD_CALL_COUNT):
        get_eviction_buffer().max()
        times.append(time_after_sleep(call, COOLDOWN_SECONDS))
    return statistics.median(times)


def time_interleaved(
    calls: Mapping[str, Call],
    *,
    round_count: int = 3,
    budget_seconds: float = 0.05,
    cooldown_seconds: float = 0.0,
) -> dict[str, float]:
    """Returns the best warm time of each call. Alternating exposes all to the same noise."""
    times = dict.fromkeys(calls, math.inf)
    for _ in range(round_count):
        for name, call in calls.items():
            time.sleep(cooldown_seconds)
            times[name] = min(times[name], time_warm(call, budget_seconds))
    return times
