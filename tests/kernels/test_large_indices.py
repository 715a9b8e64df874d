"""More than 2^32 elements. Overlapping strides and untouched pages keep the memory use small."""

import mmap

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import minmax as mm
from support.subprocesses import requires_64_bits, requires_linux

LENGTH = 2**32 + 1000


@pytest.mark.slow
@requires_64_bits
@requires_linux
def test_reduce_axis_longer_than_32_bits_gives_exact_results():
    map_noreserve = 0x4000
    buffer = mmap.mmap(-1, LENGTH, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | map_noreserve)
    a = np.frombuffer(buffer, np.int8)
    a[2**31 + 5] = -3
    a[2**32 + 7] = 9
    a[-1] = 9
    results = mm.reduce(a, ("argmin", "argmax", "sum", "count"))
    assert results == (2**31 + 5, 2**32 + 7, 15, LENGTH)
    indices = mm.reduce_bins(a, "argmax", edges=[2**32, 2**32 + 8, LENGTH])
    assert indices.tolist() == [2**32 + 7, LENGTH - 1]
    assert mm.reduce_bins(a, "sum", bins=3).tolist() == [0, -3, 18]


@pytest.mark.slow
@requires_64_bits
def test_count_and_sums_axis_longer_than_32_bits_are_exact():
    a = np.broadcast_to(np.uint8(255), LENGTH)
    results = mm.reduce(a, ("count", "sum", "sum_square", "mean"), nodata=0)
    assert results == (LENGTH, 255 * LENGTH, 255**2 * LENGTH, 255)


@pytest.mark.slow
@requires_64_bits
def test_mean_uint32_sum_beyond_64_bits_is_exact():
    assert mm.mean(np.broadcast_to(np.uint32(2**32 - 1), LENGTH), dtype="u4") == 2**32 - 1


@pytest.mark.slow
@requires_64_bits
def test_argmax_flat_index_beyond_32_bits_is_exact():
    row_count = 2**16 + 3
    column_count = 2**16
    buffer = np.ones(row_count + column_count - 1, np.uint8)
    buffer[-1] = 2  # only the last row includes this element
    windows = as_strided(buffer, (row_count, column_count), (1, 1))
    size = row_count * column_count
    assert mm.reduce(windows, ("argmax", "sum", "count")) == (size - 1, size + 1, size)


@pytest.mark.slow
@requires_64_bits
def test_sum_total_size_beyond_32_bits_is_exact():
    row = np.arange(2**16).astype(np.uint8)
    sums = mm.sum(np.broadcast_to(row, (2**16 + 3, 2**16)), 0)
    assert np.array_equal(sums, row * np.array([2**16 + 3], np.uint64))


@requires_64_bits
def test_accumulator_offset_beyond_32_bits_gives_exact_indices(isa):
    accumulator = mm.Accumulator(("argmin", "argmax"), axis=(0, 1), shape=(2**20, 2**40))
    accumulator.update(np.array([[5, 9], [1, 5]]), offset=(2**19, 2**39))
    assert accumulator.result() == ((2**19 + 1) * 2**40 + 2**39, 2**19 * 2**40 + 2**39 + 1)


@requires_64_bits
def test_functions_unallocatable_result_raise_memory_error():
    """Each call must fail before it reads its input, which would take days."""
    a = np.broadcast_to(np.float32(1), (2, 2**56))
    for failing_call in (
        lambda: mm.min(a, 0),
        lambda: mm.reduce(a, ("argmax", "std"), 0),
        lambda: mm.min_mask(a),
        lambda: mm.sum(np.broadcast_to(np.uint8(1), 2**62), ()),
        lambda: mm.max_backward(None, a, 1),
        lambda: mm.reduce_bins(a[0], "min", size=2),
        lambda: mm.plan(a.shape, a.dtype, "sum", 0)(a),
        lambda: mm.Accumulator("var", axis=0).update(a),
        lambda: mm.Accumulator("var", axis=()).update(np.broadcast_to(np.uint8(1), 2**62)),
    ):
        with pytest.raises(MemoryError):
            failing_call()
    assert mm.min(a[:, :9], 0).tolist() == [1] * 9
