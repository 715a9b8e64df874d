"""No leaks, and a call uses at most its output plus 4 MiB per thread.

The helper functions run in a subprocess, so that other tests do not affect the measurements.
"""

import math
import os
import platform
import sys

import numpy as np
import pytest

import minmax as mm
from support import memory
from support.subprocesses import requires_64_bits, requires_linux, run_in_subprocess

pytestmark = [pytest.mark.slow, pytest.mark.measures_memory, requires_linux]


def check_for_leaks():
    import gc
    import pickle

    a = np.ones((4, 6), "f4")
    uint8_array = np.full((4, 6), 200, "u1")
    mask = np.ones(6, bool)
    out = np.empty(6, "f4")
    large_array = np.ones(200_000, "f4")
    masked = np.ma.array(a, mask=a < 0)
    byteswapped = a.astype(">f4")
    times = a.astype("M8[s]")
    ops = ("min", "argmax", "std")
    axes = (0, -1)
    nodata = 12345.5
    plan = mm.plan(a.shape, a.dtype, ops, 0)
    accumulator = mm.Accumulator(ops, axis=0)

    def merge_and_reset():
        source = mm.Accumulator(ops, axis=0)
        source.update(a, offset=0)
        accumulator.merge(source)
        accumulator.result()
        accumulator.reset()

    def pickle_and_unpickle():
        accumulator.update(a, offset=0)
        pickle.loads(pickle.dumps(accumulator))

    def expect_error(call):
        def call_and_catch():
            try:
                call()
            except (TypeError, ValueError, OverflowError):
                return
            raise AssertionError("the call did not raise")

        return call_and_catch

    frequent_calls = [
        lambda: mm.min(a),
        lambda: mm.max(times),
        lambda: mm.minmax(byteswapped, axes, initial=(nodata, nodata)),
        lambda: mm.argminmax(a, 1, keepdims=True),
        lambda: mm.sum(a, 0, out=out, where=mask, nodata=nodata),
        lambda: mm.min(a, 0, out=a[0]),
        lambda: mm.mean([1, 2, 3], dtype=a.dtype),
        lambda: mm.reduce(a, ops, 0, skip="nan", empty=(nodata, -1, None)),
        lambda: mm.min_mask(a, 0),
        lambda: mm.minmax_backward((out, None), a, 0),
        lambda: plan(a),
        expect_error(lambda: mm.min(a, 5)),
        expect_error(lambda: mm.min(a, 1, out=out)),
        expect_error(lambda: mm.sum(times)),
        expect_error(lambda: mm.sum(uint8_array, 0, dtype=uint8_array.dtype)),
        expect_error(lambda: mm.argmin(a, 0, nodata=1)),
        expect_error(lambda: mm.reduce(a, ("min", "unknown"))),
        expect_error(lambda: mm.min_backward(out, a, 1)),
    ]
    infrequent_calls = [
        merge_and_reset,
        pickle_and_unpickle,
        lambda: mm.reduce(large_array, ops),
        lambda: mm.min(masked, 0),
        lambda: mm.reduce_bins(a, ops, bins=3, axis=1),
        lambda: mm.batch_minmax(a[None]),
        expect_error(lambda: accumulator.update(uint8_array, offset=0)),
        expect_error(lambda: mm.min(a, 1, where=out)),
    ]
    arrays = [a, uint8_array, mask, out, masked, byteswapped, times]
    tracked_objects = [*arrays, ops, axes, nodata, plan, accumulator]
    tracked_objects += [
        x.dtype for x in (a, uint8_array, mask, byteswapped, times, np.intp(0), np.float64(0))
    ]

    def run_and_measure(round_count):
        for _ in range(round_count):
            for call in frequent_calls * 10 + infrequent_calls:
                call()
        gc.collect()
        # CPython's attribute cache keeps references to some of the strings that pickle creates.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        with open("/proc/self/statm") as statm:
            resident_bytes = int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        reference_counts = [sys.getrefcount(x) for x in tracked_objects]
        return reference_counts, sys.getallocatedblocks(), resident_bytes

    # An allocator grows occasionally, but a leak grows in every measurement interval.
    round_count = 200_000 // (10 * len(frequent_calls) + len(infrequent_calls)) + 1
    reference_counts, block_counts, resident_bytes = zip(
        run_and_measure(10), *(run_and_measure(round_count) for _ in range(5)), strict=True
    )
    assert reference_counts[-1] == reference_counts[1]
    # Each call runs at least `round_count` times: one leaked block per call exceeds both limits.
    assert np.diff(block_counts).min() < round_count // 10
    assert np.diff(resident_bytes).min() < round_count * 16


def test_functions_million_calls_leak_no_memory_or_references():
    run_in_subprocess(check_for_leaks)


def check_peak_memory(shape, axis):
    thread_count = 2
    mm.set_num_threads(thread_count)
    # Pages that are only read map to the shared zero page, and do not count as resident.
    a = np.zeros(shape, "f4")
    mask = np.zeros(shape, bool)
    masked = np.ma.array(a, mask=mask)
    ops = ("min", "max", "absmax", "argmin", "argmax", "sum", "mean", "sum_square", "var", "count")
    forward_result = mm.min(a, axis)

    def bind_with_out(function, out_dtype, *arguments, **options):
        out = np.ones(np.shape(forward_result), out_dtype)
        return lambda: function(*arguments, out=out, **options).flat[0]

    calls = {
        "every op": lambda: mm.reduce(a, ops, axis),
        "swapped": lambda: mm.minmax(a.view(">f4"), axis),
        "transposed": lambda: mm.argmax(a.T, None if axis is None else -1 - np.min(axis)),
        "strided": lambda: mm.std(a[..., ::-2], axis),
        "where": lambda: mm.reduce(a, ("argmin", "mean"), axis, where=mask, empty=0),
        "skip and nodata": lambda: mm.max(a, axis, skip="nonfinite", nodata=1),
        "numpy.ma": lambda: mm.minmax(masked, axis),
        "numpy.ma and where": lambda: mm.sum(masked, axis, where=mask),
        "masked where": lambda: mm.sum(a, axis, where=np.ma.array(mask, mask=mask)),
        "integers": lambda: mm.sum(a.view("i4"), axis, dtype="u1", saturate=True),
        "out": bind_with_out(mm.min, "f4", a, axis),
        "out that may overflow": bind_with_out(mm.sum, "i8", a.view("i4"), axis, dtype="i8"),
        "bins": lambda: mm.reduce_bins(a, ("min", "max"), bins=min(len(a), 1000), axis=0),
        "short bins": lambda: mm.reduce_bins(a.reshape(-1), "max", size=30),
    }
    backward_calls = {
        "mask": lambda: mm.min_mask(a, axis),
        "gradient": lambda: mm.min_backward(forward_result, a, axis, result=forward_result),
        "gradients": lambda: mm.minmax_backward((1, 2), masked, axis, ties="first"),
    }
    if a.nbytes < 2**28:
        calls |= backward_calls
    memory.assert_memory_bounded(calls, thread_count * memory.MAX_BYTES_PER_THREAD)


@requires_64_bits
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((20_000, 1000), 0),
        ((10_000_000, 2), 1),
        ((160, 64, 56, 56), (0, 2, 3)),
        ((3, 5_000_000), 0),
        ((500_000_000,), None),
    ],
)
def test_functions_peak_memory_is_output_plus_4_mib_per_thread(shape, axis):
    if 8 * math.prod(shape) > os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"):
        pytest.skip("the input exceeds the overcommit limit")
    run_in_subprocess(check_peak_memory, shape, axis, **memory.ALLOCATOR_VARIABLES)


def count_page_faults_of_repeated_calls():
    import resource

    stack = np.ones((21, 256, 256), "f4")
    for call_count in (10, 100):  # the first round warms up the heap
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(call_count):
            mm.min(stack, 0)
    print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)


@pytest.mark.skipif(
    platform.libc_ver()[0] != "glibc", reason="musl calls mmap for each large result"
)
def test_min_repeated_calls_cause_few_page_faults():
    assert int(run_in_subprocess(count_page_faults_of_repeated_calls, MINMAX_NUM_THREADS="2")) < 200
