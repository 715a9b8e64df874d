"""Narrow lanes that accumulate sums, counts and indices must be flushed before they overflow.

A lane accumulates within one tile. Tiles are longest for a single op, and when there are so many
slices that no slice is split into shards.
"""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import minmax as mm
from support.arrays import (
    FLOAT_DTYPES,
    HALF_FLOAT_DTYPES,
    INTEGER_DTYPES,
    get_limits,
    parametrize_dtype,
)
from support.assertions import assert_identical
from support.calls import iterate_isas, repeat_for_each_isa
from support.reference import cast

BOOL_AND_INTEGER_DTYPES = [np.dtype(bool), *INTEGER_DTYPES]
UNSHARDED_SLICE_COUNT = 65


def check_constant_sums(a, axis):
    """Checks count, mean, var and sum_square of the constant array `a`."""
    value = int(a.flat[0])
    length = a.shape[axis]
    for _ in iterate_isas():
        assert set(mm.count(a, axis, nodata=not value).flat) == {length}
        assert set(mm.mean(a, axis, dtype="u8" if value > 0 else "i8").flat) == {value}
        assert not mm.var(a, axis).any()
        squares = mm.sum_square(a, axis, dtype="u8", saturate=True)
        assert set(squares.ravel().tolist()) == {min(value**2 * length, 2**64 - 1)}


@parametrize_dtype(BOOL_AND_INTEGER_DTYPES)
def test_sums_dtype_limits_do_not_overflow(dtype):
    shapes = ((255, 70), (258, 70), (515, 3), (600, 1100), (66_000, 1), (66_000, 3))
    for value, shape in itertools.product(filter(None, get_limits(dtype)), shapes):
        check_constant_sums(np.full(shape, value), 0)


@parametrize_dtype(INTEGER_DTYPES[:2])
def test_sums_8_bit_any_panel_height_do_not_overflow(dtype):
    mm.set_num_threads(1)  # so that no shard is shorter than the longest tile
    for column_count in (70, 300, 1100, 2048):
        check_constant_sums(np.full((1030, column_count), get_limits(dtype)[1]), 0)


@parametrize_dtype([dtype for dtype in BOOL_AND_INTEGER_DTYPES if dtype.itemsize <= 4])
def test_sums_rows_longer_than_65536_do_not_overflow(dtype):
    largest_magnitude = max(get_limits(dtype), key=lambda value: abs(int(value)))
    check_constant_sums(np.full((UNSHARDED_SLICE_COUNT, 65_600), largest_magnitude), 1)


@parametrize_dtype(HALF_FLOAT_DTYPES)
def test_count_and_ties_rows_longer_than_65536_do_not_overflow(dtype):
    a = np.ones((UNSHARDED_SLICE_COUNT, 65_600), dtype)
    for _ in iterate_isas():
        assert set(mm.count(a, 1, skip="nan").flat) == {65_600}
        assert_identical(mm.max_backward(1025, a, 1)[:, -1], np.full(len(a), cast(1 / 64, dtype)))


@parametrize_dtype(BOOL_AND_INTEGER_DTYPES[:3])
def test_argmax_more_than_255_rows_does_not_overflow(dtype):
    for row_count, width in itertools.product((255, 256, 257, 512), (32, 64, 70, 128)):
        a = np.zeros((row_count, width), dtype)
        expected_indices = row_count - 1 - np.arange(width) % 3
        a[expected_indices, np.arange(width)] = 1
        for options in repeat_for_each_isa(({}, {"nodata": 9}, {"nodata": 0})):
            assert_identical(mm.argmax(a, 0, **options), expected_indices, np.intp)


@pytest.mark.slow
@parametrize_dtype([*INTEGER_DTYPES[2:4], FLOAT_DTYPES[0]])
def test_argmax_and_count_more_than_65536_rows_do_not_overflow(dtype):
    item_stride = 4096
    row_count = 65_537
    for width in (2, 8):
        buffer = np.ones(row_count * width + (UNSHARDED_SLICE_COUNT - 1) * item_stride, dtype)
        a = as_strided(
            buffer,
            (UNSHARDED_SLICE_COUNT, row_count, width),
            np.multiply((item_stride, width, 1), 2),
        )
        a[-1, -1, 0] = a[-1, -2, 1] = 2  # only the last item includes these elements
        for _ in iterate_isas():
            assert mm.argmax(a, 1, nodata=9)[-1, :2].tolist() == [row_count - 1, row_count - 2]
            assert set(mm.count(a, 1, nodata=9).flat) == {row_count}
