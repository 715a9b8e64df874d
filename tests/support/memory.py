"""Measures the peak resident memory of a call, on Linux.

Use it in a function passed to `run_in_subprocess(function, **memory.ALLOCATOR_VARIABLES)`.
"""

import numpy as np

MAX_BYTES_PER_THREAD = 4 * 2**20

# With a fixed threshold, glibc unmaps each large block when it is freed, so that no call can reuse
# the memory of an earlier one.
ALLOCATOR_VARIABLES = {"MALLOC_MMAP_THRESHOLD_": "65536"}


def _read_status_bytes(field):
    with open("/proc/self/status") as lines:
        return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field))


def _reset_peak_rss():
    with open("/proc/self/clear_refs", "w") as file:
        file.write("5")


def _count_result_bytes(result):
    if isinstance(result, tuple):
        return sum(map(_count_result_bytes, result))
    return result.nbytes + np.ma.getmask(result).nbytes


def measure_extra_bytes(call):
    """Returns the peak growth of the resident set during `call()`, minus the size of its result."""
    _reset_peak_rss()
    initial_bytes = _read_status_bytes("VmRSS")
    result_bytes = _count_result_bytes(call())
    return _read_status_bytes("VmHWM") - initial_bytes - result_bytes


def assert_memory_bounded(calls, max_extra_bytes):
    """Asserts `measure_extra_bytes(call) <= max_extra_bytes` for each call in {name: call}."""
    extra_bytes = {name: measure_extra_bytes(call) for name, call in calls.items()}
    failures = {name: size for name, size in extra_bytes.items() if size > max_extra_bytes}
    assert not failures, f"bytes used in addition to the result: {failures}"
