"""If another thread writes to the input during a call, values may be stale, but indices are valid.

These tests race on purpose, so they do not have the marker that selects tests for ThreadSanitizer.
"""

import contextlib
import itertools
import threading

import numpy as np
import pytest

import minmax as mm
from support.arrays import parametrize_dtype
from support.guard_pages import GuardedBuffer

CALL_COUNT = 12
LENGTH = 1 << 19  # long enough that a call releases the GIL
SHAPES_AND_AXES = [((LENGTH,), 0), ((16, LENGTH // 16), 1), ((LENGTH // 64, 64), 0)]


@contextlib.contextmanager
def overwrite_continuously(a, values):
    """Fills `a` with each of `values` in turn, from another thread, until the block exits."""
    should_stop = threading.Event()

    def write():
        for value in itertools.cycle(np.array(values, a.dtype)):
            if should_stop.is_set():
                return
            np.copyto(a, value)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        should_stop.set()
        writer.join()


@parametrize_dtype(["?", "u1", "f2", "f4", "i8"])
@pytest.mark.parametrize("is_masked", [False, True])
def test_argminmax_concurrent_write_index_in_range(isa, dtype, is_masked):
    mm.set_num_threads(1)
    for shape, axis in SHAPES_AND_AXES:
        a = np.zeros(shape, dtype)
        options = {"where": np.ones(shape, bool)} if is_masked else {}
        with overwrite_continuously(a, [1, 0]):
            results = [mm.argminmax(a, axis, **options) for _ in range(CALL_COUNT)]
        assert np.min(results) >= 0
        assert np.max(results) < shape[axis]


def test_nanargmax_concurrent_write_slice_not_empty(isa):
    """Element 0 is always valid. The others alternate between the maximum and NaN."""
    mm.set_num_threads(1)
    a = np.zeros(LENGTH, "f4")
    with overwrite_continuously(a[1:], [1, np.nan]):
        indices = [mm.nanargmax(a) for _ in range(4 * CALL_COUNT)]
    assert min(indices) >= 0
    assert max(indices) < LENGTH


@pytest.mark.parametrize("ties", ["first", "split", "all"])
def test_max_backward_concurrent_write_stays_in_bounds(isa, ties):
    """The forward result may match no element by the time that the gradient is written."""
    mm.set_num_threads(1)
    input_buffer, output_buffer = GuardedBuffer(), GuardedBuffer()
    zeros = np.zeros((4, 1 << 15), "f4")
    a = input_buffer.copy_array(zeros, at_end=True)
    out = output_buffer.copy_array(zeros, at_end=True)
    with overwrite_continuously(a, [1, 0]):
        for _ in range(CALL_COUNT):
            out.fill(-1)
            mm.max_backward(np.ones(4, "f4"), a, 1, ties=ties, out=out)
            assert out.min() >= 0
