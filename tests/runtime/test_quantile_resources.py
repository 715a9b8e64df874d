"""Memory, stack and Ctrl-C for quantiles. The helper functions run in a subprocess."""

import threading

import numpy as np
import pytest

import minmax as mm
from support import interrupts, memory
from support.subprocesses import requires_linux, run_in_subprocess

pytestmark = pytest.mark.slow


def check_memory_map(path, thread_count):
    mm.set_num_threads(thread_count)
    a = np.memmap(path, "f4", "r")
    mm.max(a)  # maps every page, and starts the threads
    frames = a.reshape(16, -1)
    calls = {
        "whole": lambda: mm.median(a),
        "filtered": lambda: mm.nanmedian(frames, where=np.arange(16)[:, None] > 0, nodata=0),
        "many probabilities": lambda: mm.quantile(a[: 2**21], np.linspace(0, 1, 300)),
        "long columns": lambda: mm.quantile(a.reshape(-1, 16), [0.1, 0.9], axis=0),
        "medium columns": lambda: mm.quantile(a.reshape(2**17, -1)[:, :16], np.arange(9) / 8, 0),
        "short columns": lambda: mm.median(frames, axis=0),
    }
    memory.assert_memory_bounded(calls, thread_count * memory.MAX_BYTES_PER_THREAD)
    assert mm.median(a) == np.median(a)


@requires_linux
@pytest.mark.measures_memory
@pytest.mark.parametrize("thread_count", [1, 2])
def test_quantile_of_read_only_memory_map_stays_within_memory_bound(tmp_path, thread_count):
    path = tmp_path / "values.f32"
    np.random.default_rng(0).random(2**24, "f4").tofile(path)
    run_in_subprocess(check_memory_map, str(path), thread_count, **memory.ALLOCATOR_VARIABLES)


def interrupt_quantiles(thread_count):
    mm.set_num_threads(thread_count)
    huge_array = interrupts.make_huge_array()
    rows = huge_array[: 2**22]
    for call in (
        lambda: mm.median(huge_array),
        lambda: mm.quantile(huge_array, [0.1, 0.9], axis=0),
        lambda: mm.median(rows, axis=1),
        lambda: mm.quantile(rows[:2], np.linspace(0, 1, 10**6)),
        lambda: mm.median(rows[:, :100].T.view("u4"), axis=0),
    ):
        interrupts.assert_interruptible(call, max_cpu_seconds=thread_count)
        assert mm.median(huge_array[:3000]) == 1


@pytest.mark.parametrize("thread_count", [1, 2])
def test_sigint_stops_quantile_and_next_call_succeeds(thread_count):
    run_in_subprocess(interrupt_quantiles, thread_count)


def compute_quantiles_on_small_stack():
    a = np.random.default_rng(0).random(400_000)
    q = np.linspace(0, 1, 256)
    results = []
    try:
        threading.stack_size(32 * 1024)
    except ValueError:  # the platform's minimum is larger
        threading.stack_size(128 * 1024)
    thread = threading.Thread(
        target=lambda: results.extend(mm.quantile(x, q, method="lower") for x in (a, a[:50_000]))
    )
    thread.start()
    thread.join()
    assert np.array_equal(results, [np.quantile(x, q, method="lower") for x in (a, a[:50_000])])


@pytest.mark.measures_memory
def test_quantile_with_deepest_recursion_fits_small_thread_stack():
    run_in_subprocess(compute_quantiles_on_small_stack)
