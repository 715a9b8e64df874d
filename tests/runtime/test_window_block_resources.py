"""Memory, stack and Ctrl-C for cumulative extrema, and for medians and gradients of windows.

The helper functions run in a subprocess; see `run_in_subprocess`.
"""

import threading

import numpy as np
import pytest

import minmax as mm
from support import interrupts, memory
from support.subprocesses import requires_64_bits, requires_linux, run_in_subprocess

pytestmark = pytest.mark.slow


def check_memory(thread_count):
    from functools import partial

    mm.set_num_threads(thread_count)
    a = np.arange(1_500_000.0) % 1001
    image = a.reshape(1000, 1500)
    median = partial(mm.reduce_windows, ops="median", padding="same")
    backward = partial(mm.reduce_windows_backward, None, op="max", padding="same")
    calls = {
        "cummax": partial(mm.cummax, a[::-1], nodata=3),
        "cummin of few rows": partial(mm.cummin, a.reshape(2, -1), 0, skip="nan"),
        "cummin of a masked array": partial(mm.cummin, np.ma.masked_equal(image.T, 0), 1),
        "short median": partial(median, image.astype(">f8"), size=3, nodata=0),
        "medium median": partial(median, image, size=41, axis=0),
        "long median": partial(median, a, size=10_001, skip="nan"),
        "short gradient": partial(backward, image[::-1], size=3, step=2, ties="first"),
        "long gradient": partial(backward, a, size=5000, min_count=2),
    }
    memory.assert_memory_bounded(calls, thread_count * memory.MAX_BYTES_PER_THREAD)


@requires_linux
@pytest.mark.measures_memory
@pytest.mark.parametrize("thread_count", [1, 2])
def test_large_input_stays_within_memory_bound(thread_count):
    run_in_subprocess(check_memory, thread_count, **memory.ALLOCATOR_VARIABLES)


def call_on_small_stack():
    a = np.arange(3 * 70 * 80, dtype="f4").reshape(3, 70, 80)
    options = {"axis": (1, 2), "where": a > 0}
    results = []

    def make_deepest_calls():
        results.append(mm.cummax(a[..., ::2], 1, skip="nan"))
        results.append(mm.reduce_windows_backward(1, a, "max", 3, padding="same", **options))
        for size, step in [(3, 1), (20, 1), (20, 20)]:
            results.append(mm.reduce_windows(a, "median", size, step=step, **options))

    try:
        threading.stack_size(32 * 1024)
    except ValueError:  # below the platform's minimum
        threading.stack_size(128 * 1024)
    caller = threading.Thread(target=make_deepest_calls)
    caller.start()
    caller.join()
    print(len(results))


@requires_linux
@pytest.mark.measures_memory
def test_calls_fit_in_32_kib_stack():
    assert run_in_subprocess(call_on_small_stack) == "5"


def interrupt_long_calls(thread_count):
    mm.set_num_threads(thread_count)
    huge_array = interrupts.make_huge_array()

    def make_out(shape):
        return np.ndarray(shape, "f4", np.empty(shape[1], "f4"), strides=(0, 4))

    def call_median(size):
        shape = (len(huge_array) - size + 1, 1000)
        mm.reduce_windows(huge_array, "median", size, 0, out=make_out(shape))

    out = make_out(huge_array.shape)
    for call in (
        lambda: mm.cummax(huge_array, 0, out=out),
        lambda: mm.cummin(huge_array, 1, out=out),
        lambda: mm.reduce_windows_backward(None, huge_array, "max", 30, out=out),
        lambda: call_median(3),
        lambda: call_median(50_000),
    ):
        interrupts.assert_interruptible(call, max_cpu_seconds=thread_count)
        assert mm.cummax(huge_array[:3000], 0).sum() == 3e6


@requires_64_bits
@pytest.mark.parametrize("thread_count", [1, 2])
def test_sigint_stops_call_within_1_second(thread_count):
    run_in_subprocess(interrupt_long_calls, thread_count)
