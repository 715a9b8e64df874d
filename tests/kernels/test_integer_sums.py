"""Integer sums are exact. A result that is out of range raises OverflowError or saturates."""

import itertools

import numpy as np
import pytest

import minmax as mm
from support.arrays import C_AND_FORTRAN, INTEGER_DTYPES, parametrize_dtype
from support.assertions import assert_identical, check_reductions
from support.reference import get_integer_range


@parametrize_dtype(INTEGER_DTYPES[-2:])
def test_sum_64_bit_integer_intermediate_overflow_is_exact(dtype):
    minimum, maximum = get_integer_range(dtype)
    for terms in ([maximum] * 70 + [minimum] * 70, [maximum - 1, 1], [maximum, 1], [minimum] * 2):
        for saturate in (False, True):
            a = np.array([terms] * 9, dtype)
            check_reductions(a, 1, ("sum", "mean"), C_AND_FORTRAN, dtype=dtype, saturate=saturate)


@parametrize_dtype(INTEGER_DTYPES[4:])
def test_sum_square_wide_integers_is_exact_or_raises(dtype):
    minimum, maximum = get_integer_range(dtype)
    for terms in ([2**31 - 1, 3], [2**27 + 1] * 70, [maximum] * 70, [minimum] * 4, [minimum] * 16):
        for result_dtype, saturate in itertools.product(("i8", "u8"), (False, True)):
            a = np.array([terms] * 9, dtype)
            check_reductions(
                a, 1, ["sum_square"], C_AND_FORTRAN, dtype=result_dtype, saturate=saturate
            )


@parametrize_dtype(INTEGER_DTYPES)
def test_sum_integer_just_out_of_range_raises_or_saturates(dtype, isa):
    minimum, maximum = get_integer_range(dtype)
    for limit, step, input_dtype in ((maximum, 1, "u8"), (minimum, -1, "i8")):
        assert_identical(mm.sum(np.array([limit, 0], input_dtype), dtype=dtype), limit, dtype)
        out_of_range = np.array([limit, step], input_dtype)
        assert_identical(mm.sum(out_of_range, dtype=dtype, saturate=True), limit, dtype)
        with pytest.raises(OverflowError, match="saturate"):
            mm.sum(out_of_range, dtype=dtype)


@pytest.mark.parametrize("slice_count", [1, 20, 70_000])
@pytest.mark.parametrize(("dtype", "limit_index"), [("i8", 0), ("i8", 1), ("u8", 1)])
def test_sum_64_bit_integer_short_slice_overflow_raises_or_saturates(
    dtype, limit_index, slice_count, isa
):
    limit = get_integer_range(np.dtype(dtype))[limit_index]
    step = 1 if limit_index else -1
    a = np.ones((3, slice_count), dtype)
    expected = np.array([3] * (slice_count - 1) + [limit], dtype)
    for layout in C_AND_FORTRAN:
        a[:, -1] = limit - 2 * step, step, step
        assert_identical(mm.sum(layout(a), 0), expected)
        for terms in ((limit - step, step, step), (limit, limit, limit)):
            a[:, -1] = terms
            assert_identical(mm.sum(layout(a), 0, saturate=True), expected)
            with pytest.raises(OverflowError, match=r"\bsum\b.*saturate=True"):
                mm.reduce(layout(a), ("min", "sum"), 0)
            out = np.zeros(slice_count, dtype)
            with pytest.raises(OverflowError):
                mm.sum(layout(a), 0, out=out)
            assert not out.any()


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_sum_64_bit_integer_axis_none_overflow_raises_or_saturates(dtype, isa):
    maximum = np.iinfo(dtype).max
    for length in (2, 70):
        a = np.full(length, maximum, dtype)
        with pytest.raises(OverflowError, match="saturate"):
            mm.sum(a)
        assert mm.sum(a, saturate=True) == maximum


def test_mean_integer_dtype_truncates_toward_zero(isa):
    a = np.array([[1, 2], [-1, -2], [-1, 0], [127, 127]], "i1")
    assert_identical(mm.mean(a, 1, dtype=np.int8), [1, -1, 0, 127], "i1")
    assert_identical(mm.mean(a[2], dtype=np.uint8), 0, "u1")
