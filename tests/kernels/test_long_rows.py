"""Code paths for long rows: fused sum and sum of squares, two load streams and aligned loads."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import minmax as mm
from support.arrays import INTEGER_DTYPES, NARROW_FLOAT_DTYPES, make_random_array, parametrize_dtype
from support.assertions import assert_identical, check_each_row, check_reductions
from support.reference import SUM_OPS, VARIANCE_OPS, cast

SUM_AND_SQUARES_CALLS = (
    *VARIANCE_OPS,
    SUM_OPS,
    ("sum", "sum_square"),
    ("min", "std", "mean", "sum_square"),
)


def generate_edge_case_rows(length):
    """Yields rows that cause cancellation, underflow, overflow or NaN in float32 arithmetic."""
    noise = make_random_array(length, "f8")
    index = np.arange(length)
    yield 1000 + noise
    yield index / 8 + noise
    yield np.where(index == length // 3, 900, noise / 100)
    yield np.full(length, 0.1)
    yield np.zeros(length)
    yield noise * 2.0**-70
    yield noise * 2.0**70
    for special in (np.nan, np.inf):
        yield np.where(index == length - 2, special, noise)


@parametrize_dtype(NARROW_FLOAT_DTYPES)
@pytest.mark.parametrize("length", [255, 256, 300, 1031])
def test_sums_edge_case_row_among_ordinary_rows_match_reference(dtype, length):
    ordinary_rows = make_random_array((4, length), "f8")
    for row in generate_edge_case_rows(length):
        a = cast(np.vstack([ordinary_rows[:2], row, ordinary_rows[2:]]), dtype)
        check_reductions(a, 1, SUM_AND_SQUARES_CALLS)
        check_reductions(np.stack([a, a[::-1]]), (0, 2), SUM_AND_SQUARES_CALLS)
    check_each_row(cast(np.array([*generate_edge_case_rows(length)]), dtype), SUM_AND_SQUARES_CALLS)


@parametrize_dtype(NARROW_FLOAT_DTYPES)
def test_var_biased_mean_estimate_meets_error_bound(dtype):
    """The elements sampled to estimate the mean differ from the rest, which round one way."""
    half_period = 2001
    is_sampled = abs(np.arange(8 * half_period) % (2 * half_period) - half_period) < 16
    levels = make_random_array((20, 2, 1), "f8")
    check_reductions(cast(np.where(is_sampled, levels[:, 0], levels[:, 1]), dtype), 1, VARIANCE_OPS)


@parametrize_dtype(NARROW_FLOAT_DTYPES)
def test_var_float64_result_is_computed_in_float64(dtype, isa):
    a = cast(make_random_array((3, 2000), "f8") / 3 + 0.1, dtype)
    expected = cast(a, np.float64).var(1)
    np.testing.assert_allclose(mm.var(a, 1, dtype=np.float64), expected, rtol=1e-13)


@parametrize_dtype([np.dtype(name) for name in ("u1", "i2", "f4", "f8")])
def test_minmax_extremum_at_ends_of_load_streams_is_found(dtype, isa):
    """The input exceeds the cache size. Rows overlap, so each has the minimum at another index."""
    length = 270_001 // dtype.itemsize
    row_count = 300
    mm.set_num_threads(1)
    for index in (0, (length - row_count) // 2, length - row_count):
        buffer = np.full(length + row_count - 1, 5, dtype)
        buffer[index + row_count - 1] = 3
        a = sliding_window_view(buffer, length)
        assert_identical(mm.minmax(a, 1), np.repeat([[3], [5]], row_count, 1), dtype)
        assert_identical(mm.min(a, 1), np.full(row_count, 3), dtype)
        assert (mm.sum(a, 1) == 5 * length - 2).all()


@parametrize_dtype(INTEGER_DTYPES)
def test_sum_integer_any_alignment_is_exact(dtype, isa):
    a = make_random_array(1100, dtype)
    for start, stop in itertools.product(range(64 // dtype.itemsize), (1024, 1037, 1100)):
        assert mm.sum(a[start:stop]) == sum(a[start:stop].tolist())
