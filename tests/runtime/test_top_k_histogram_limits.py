"""Ctrl-C, memory, stack size and large counts, for top_k and histogram.

The helper functions run in a subprocess; see `run_in_subprocess`.
"""

import threading

import numpy as np
import pytest

import minmax as mm
from support import interrupts, memory
from support.subprocesses import requires_64_bits, requires_linux, run_in_subprocess


def interrupt_long_calls(thread_count):
    mm.set_num_threads(thread_count)
    huge_array = interrupts.make_huge_array()
    for call in (
        lambda: mm.top_k(huge_array, 3, axis=None),
        lambda: mm.top_k(huge_array, 200, axis=0),
        lambda: mm.histogram(huge_array, 10, (0, 2)),
        lambda: mm.histogram(huge_array, 10, (0, 2), axis=0),
    ):
        interrupts.assert_interruptible(call, max_cpu_seconds=thread_count)
        assert mm.histogram(huge_array[:300], 1)[0] == 300_000


@pytest.mark.slow
@pytest.mark.parametrize("thread_count", [1, 2])
def test_top_k_and_histogram_sigint_stops_call(thread_count):
    run_in_subprocess(interrupt_long_calls, thread_count)


def check_memory_bound():
    mm.set_num_threads(2)
    a = np.arange(6_000_000, dtype="f4").reshape(2000, 3000)
    byteswapped = a.view(">i4")
    where = a > 5
    calls = {
        "top_k flat": lambda: mm.top_k(a, 1000, axis=None),
        "top_k transposed": lambda: mm.top_k(a.T, 100, axis=None, where=where.T),
        "top_k columns": lambda: mm.top_k(byteswapped, 50, axis=0),
        "top_k short rows": lambda: mm.top_k(a.reshape(-1, 30), 2),
        "histogram default range": lambda: mm.histogram(a.T, 100, where=where.T),
        "histogram channels": lambda: mm.histogram(a.reshape(-1, 30), 16_000, axis=0),
        "histogram many bins": lambda: mm.histogram(a, 3_000_000),
    }
    memory.assert_memory_bounded(calls, 2 * memory.MAX_BYTES_PER_THREAD)


@pytest.mark.slow
@pytest.mark.measures_memory
@requires_linux
def test_top_k_and_histogram_memory_is_bounded():
    run_in_subprocess(check_memory_bound, **memory.ALLOCATOR_VARIABLES)


def call_on_small_stack():
    a = np.arange(300_000, dtype=">f8").reshape(600, 500).T
    results = []

    def make_deepest_calls():
        results.append(mm.top_k(a, 200, axis=None, where=a >= 0)[0][0])
        results.append(mm.histogram(a, where=a >= 0)[0].sum())

    try:
        threading.stack_size(32 * 1024)
    except ValueError:  # the platform's minimum is higher
        threading.stack_size(128 * 1024)
    caller = threading.Thread(target=make_deepest_calls)
    caller.start()
    caller.join()
    print(*map(int, results))


@pytest.mark.slow
@pytest.mark.measures_memory
def test_top_k_and_histogram_fit_in_minimum_stack():
    assert run_in_subprocess(call_on_small_stack) == "299999 300000"


@pytest.mark.slow
@requires_64_bits
def test_histogram_count_above_32_bits_is_exact():
    mm.set_num_threads(1)
    a = np.broadcast_to(np.ones(2**14, "u1"), (2**18 + 1, 2**14))
    assert mm.histogram(a, 2, (0, 2))[0].tolist() == [0, a.size]
