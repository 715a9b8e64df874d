"""The memory bound of reduce_windows, and Ctrl-C. The helper functions run in a subprocess."""

import numpy as np
import pytest

import minmax as mm
from support import interrupts, memory
from support.subprocesses import requires_64_bits, requires_linux, run_in_subprocess

pytestmark = pytest.mark.slow


def check_window_memory(thread_count):
    from functools import partial

    mm.set_num_threads(thread_count)
    a = np.ones(4_000_000, "f4")
    image = a.reshape(2000, 2000)
    reduce_windows = partial(mm.reduce_windows, padding="same")
    many_ops = ("min", "argmax", "sum", "std", "first")
    calls = {
        "short": partial(reduce_windows, a, "max", 5),
        "long": partial(reduce_windows, a, "std", 1_000_000),
        "long and strided": partial(reduce_windows, a.reshape(-1, 20), "argmax", 100_000, 0),
        "beyond the axis": partial(reduce_windows, a, "max", 10**12),
        "image": partial(reduce_windows, image[::-1, ::2], many_ops, 31, skip="nan", empty=0),
        "volume": partial(reduce_windows, a.reshape(100, 200, 200), "mean", 15),
        "byte-swapped": partial(reduce_windows, image.astype(">f4"), "min", 101, step=50),
    }
    memory.assert_memory_bounded(calls, thread_count * memory.MAX_BYTES_PER_THREAD)


@requires_linux
@pytest.mark.measures_memory
@pytest.mark.parametrize("thread_count", [1, 2])
def test_reduce_windows_large_input_stays_within_memory_bound(thread_count):
    run_in_subprocess(check_window_memory, thread_count, **memory.ALLOCATOR_VARIABLES)


def interrupt_window_calls(thread_count):
    mm.set_num_threads(thread_count)
    huge_array = interrupts.make_huge_array()
    row_count = len(huge_array)
    for call in (
        lambda: mm.reduce_windows(huge_array, "std", row_count - 100, 0),
        lambda: mm.reduce_windows(huge_array[: 10**8], "max", 3000, 0, step=2000),
        lambda: mm.reduce_windows(huge_array, "sum", row_count // 2, 0, step=row_count // 3),
    ):
        interrupts.assert_interruptible(call, max_cpu_seconds=thread_count)
        assert mm.reduce_windows(huge_array[:3000], "sum", (2999, 1000)).tolist() == [[2999e3]] * 2


@requires_64_bits
@pytest.mark.parametrize("thread_count", [1, 2])
def test_reduce_windows_sigint_stops_call_within_1_second(thread_count):
    run_in_subprocess(interrupt_window_calls, thread_count)
