"""Memory, signals, stack and concurrent writes in reductions by labels and by bins.

The helper functions run in a subprocess; see `run_in_subprocess`.
"""

import contextlib
import sys
import threading

import numpy as np
import pytest

import minmax as mm
from support import interrupts, memory
from support.guard_pages import GuardedBuffer
from support.subprocesses import requires_linux, run_in_subprocess


def measure_grouped_calls():
    mm.set_num_threads(2)
    a = np.ones(10_000_000, "f4")
    edges = np.arange(len(a) + 1)
    narrow_edges = edges.astype("i4")
    labels = np.resize(np.arange(100, dtype="i2"), len(a))
    calls = {
        "int64 edges": lambda: mm.reduce_bins(a, "max", edges=edges),
        "strided int32 edges": lambda: mm.reduce_bins(a, "std", edges=narrow_edges[::2]),
        "ragged bins": lambda: mm.reduce_bins(a, "sum", bins=len(a) - 1),
        "median of long bins": lambda: mm.reduce_bins(a, "median", edges=[0, 7, len(a)]),
        "median of short bins": lambda: mm.reduce_bins(a, "median", bins=9999),
        "labels": lambda: mm.reduce_groups(a, ("std", "argmax"), labels),
        "labels of rows": lambda: mm.reduce_groups(a.reshape(200, -1), "std", labels[:200], 0),
    }
    memory.assert_memory_bounded(calls, 2 * memory.MAX_BYTES_PER_THREAD)


@requires_linux
@pytest.mark.slow
@pytest.mark.measures_memory
def test_reduce_bins_and_groups_extra_memory_is_bounded():
    run_in_subprocess(measure_grouped_calls, **memory.ALLOCATOR_VARIABLES)


def interrupt_grouped_calls(thread_count):
    mm.set_num_threads(thread_count)
    a = interrupts.make_huge_array()
    row_labels = np.broadcast_to(np.int8(0), len(a))
    all_labels = np.broadcast_to(np.arange(1000) % 3, a.shape)
    short_rows = a[: 2**22]
    for call in (
        lambda: mm.reduce_groups(a, "max", row_labels, 0, num_groups=1),
        lambda: mm.reduce_groups(a, "std", all_labels, num_groups=3),
        lambda: mm.reduce_groups(short_rows, "median", all_labels[0] * 0, 1),
        lambda: mm.reduce_groups(a[:50_000], "median", all_labels[:50_000], num_groups=3),
        lambda: mm.reduce_bins(a, "mean", bins=(7, 7), axis=(0, 1)),
        lambda: mm.reduce_bins(short_rows, "median", bins=(29_999, 3), axis=(0, 1)),
    ):
        interrupts.assert_interruptible(call, max_cpu_seconds=thread_count)
        assert mm.reduce_groups(a[:300], "sum", row_labels[:300], 0).sum() == 3e5


@pytest.mark.slow
@pytest.mark.parametrize("thread_count", [1, 2])
def test_reduce_groups_and_bins_sigint_stops_call(thread_count):
    run_in_subprocess(interrupt_grouped_calls, thread_count)


def reduce_on_small_stack():
    try:
        threading.stack_size(32768)
    except ValueError:
        sys.exit(77)
    a = np.ones((300, 300))
    ops = ("std", "argmax", "median")
    results = []

    def reduce_all():
        for axis in (0, 1):
            results.append(mm.reduce_groups(a, ops, np.arange(300) // 100, axis, skip="nan"))
            results.append(mm.reduce_bins(a, ops, edges=[0, 5, 300], axis=axis))

    thread = threading.Thread(target=reduce_all)
    thread.start()
    thread.join()
    assert len(results) == 4


@pytest.mark.measures_memory
def test_reduce_groups_and_bins_fit_in_32_kib_stack():
    run_in_subprocess(reduce_on_small_stack)


@contextlib.contextmanager
def alternate_contents(array, other_contents):
    """Another thread alternates `array` between its contents and `other_contents`."""
    contents = array.copy()
    should_stop = threading.Event()

    def write():
        while not should_stop.is_set():
            np.copyto(array, other_contents)
            np.copyto(array, contents)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        should_stop.set()
        writer.join()


# These two race on purpose, so they lack the marker that selects tests for ThreadSanitizer.
@pytest.mark.parametrize("other_label", [0, -(2**31), 2**31 - 1])
@pytest.mark.parametrize("run_length", [1, 40])
def test_reduce_groups_concurrent_label_write_stays_in_bounds(other_label, run_length):
    mm.set_num_threads(1)
    length = 1 << 17
    a = GuardedBuffer().copy_array(np.ones(length, "f4"), at_end=True)
    labels = (np.arange(length) // run_length % 50).astype("i4")
    with alternate_contents(labels, other_label):
        for op in ("count", "sum", "median") * 4:
            try:
                result = mm.reduce_groups(a, op, labels, num_groups=50, empty=1)
            except ValueError as error:
                assert "num_groups=50" in str(error)
            else:
                max_total = length + 49  # each empty group adds `empty`
                assert result.sum() <= max_total if op != "median" else (result == 1).all()


@pytest.mark.parametrize("other_edge", [0, -1, 2**40])
def test_reduce_bins_concurrent_edge_write_stays_in_bounds(other_edge):
    mm.set_num_threads(1)
    length = 1 << 18
    a = GuardedBuffer().copy_array(np.ones(length, "f4"), at_end=True)
    edges = np.arange(0, length + 1, 8)
    with alternate_contents(edges[1:-1], other_edge):
        for _ in range(30):
            with contextlib.suppress(ValueError):
                assert (mm.reduce_bins(a, "max", edges=edges, empty=1) == 1).all()
