"""Float sums and means against exact arithmetic, on long and ill-conditioned input."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import minmax as mm
from support.arrays import (
    C_AND_FORTRAN,
    FLOAT_DTYPES,
    HALF_FLOAT_DTYPES,
    NARROW_FLOAT_DTYPES,
    NUMERIC_DTYPES,
    WIDE_FLOAT_DTYPES,
    get_bits,
    get_limits,
    make_from_bits,
    make_random_array,
    parametrize_dtype,
)
from support.assertions import assert_identical, check_reductions
from support.calls import iterate_isas, repeat_for_each_isa
from support.reference import SUM_OPS, VARIANCE_OPS, cast


def compute_exact_sum(values, power=1):
    unique, counts = np.unique(cast(values, np.float64), return_counts=True)
    return sum(
        Fraction(x) ** power * n for x, n in zip(unique.tolist(), counts.tolist(), strict=True)
    )


def generate_ill_conditioned_terms(length):
    """Yields terms for which naive summation is inaccurate: absorbed, or rounded one way."""
    yield np.full(length, 0.1)
    for tiny in (2.0**-25, 2.0**-54):
        yield np.concatenate([np.ones(64), np.full(length - 64, tiny)])
    yield np.resize([1e8, 1.1, -1e8, 3e-3, 0.7], length)


@parametrize_dtype(WIDE_FLOAT_DTYPES)
def test_sums_ill_conditioned_column_meet_error_bound(dtype):
    relative_bound = Fraction(256, 2**53) if dtype.itemsize == 8 else Fraction(4, 2**24)
    for terms in generate_ill_conditioned_terms(100_003):
        column = cast(terms, dtype)[:, None]
        total = compute_exact_sum(column)
        squares = compute_exact_sum(column, 2)
        magnitude = compute_exact_sum(abs(column))
        views = (column, column.repeat(3, 1), np.broadcast_to(column, (len(column), 2)))
        for view, result_dtype in repeat_for_each_isa(itertools.product(views, WIDE_FLOAT_DTYPES)):
            results = mm.reduce(view, SUM_OPS, 0, dtype=result_dtype)
            actual = [Fraction(float(result[-1])) for result in results]
            rounding = Fraction(float(np.finfo(result_dtype).eps)) / 2
            max_error = relative_bound * magnitude + rounding * total
            assert abs(actual[0] - total) <= max_error
            assert abs(actual[1] * len(column) - total) <= max_error
            assert abs(actual[2] - squares) <= (relative_bound + rounding) * squares


@parametrize_dtype(WIDE_FLOAT_DTYPES)
def test_sums_many_wide_rows_meet_error_bound(dtype):
    for terms in generate_ill_conditioned_terms(5003):
        check_reductions(cast(terms, dtype)[:, None].repeat(17, 1), 0, SUM_OPS)


def test_sum_many_tiles_in_one_shard_meets_error_bound(isa):
    """With this many slices, none is split into shards. They overlap to save memory."""
    slice_count = 65
    slice_offset = 1024
    length = 300_000
    tiny = 2.0**-62
    buffer = np.full((slice_count - 1) * slice_offset + length, tiny)
    buffer[-length] = 1
    total = mm.sum(as_strided(buffer, (slice_count, length), (8 * slice_offset, 8)), 1)[-1]
    assert abs(total - (1 + (length - 1) * tiny)) <= 256 * 2.0**-53


@pytest.mark.parametrize("batch_size", [1, 8])
def test_sum_float64_longest_tile_meets_error_bound(batch_size, isa):
    """Each lane starts at 1, which absorbs every later term or batch of terms."""
    slice_count = 65
    length = 30_000
    tiny = 0.99 * 2.0**-53 / batch_size
    for lane_count in (1, 2, 4, 8):
        row = np.concatenate([np.ones(lane_count), np.full(length, tiny)])
        total = mm.sum(np.tile(row, (slice_count, 1)), 1)[-1]
        expected = compute_exact_sum(row)
        assert abs(Fraction(total) - expected) <= Fraction(257, 2**53) * expected


@pytest.mark.slow
@parametrize_dtype(WIDE_FLOAT_DTYPES)
def test_mean_error_does_not_grow_with_length(dtype, isa):
    tenth = dtype.type(0.1)
    length = 20_000_000
    bound = 257 * 2.0**-53 if dtype.itemsize == 8 else 5 * 2.0**-24  # with the final rounding
    for width in (1, 3, 70):
        rows = np.broadcast_to(np.full(width, tenth), (length // width, width))
        means = mm.mean(rows, 0).astype(np.float64)
        assert np.abs(means / float(tenth) - 1).max() <= bound


@parametrize_dtype(NARROW_FLOAT_DTYPES)
def test_sums_intermediate_overflow_does_not_affect_result(dtype):
    minimum, maximum = get_limits(dtype)
    for length in (2, 70, 1100):
        a = np.full((length, 19), maximum, dtype)
        check_reductions(a, 0, (*SUM_OPS, *VARIANCE_OPS), C_AND_FORTRAN)
        check_reductions(a, 0, (*SUM_OPS, *VARIANCE_OPS), C_AND_FORTRAN, dtype=np.float64)
        a[length // 2 :] = minimum
        check_reductions(a, 0, (*SUM_OPS, *VARIANCE_OPS), C_AND_FORTRAN)
    for _ in iterate_isas():
        assert mm.mean(np.full(1000, 3e38, "f4")) == pytest.approx(3e38, rel=3e-7)


@parametrize_dtype(NARROW_FLOAT_DTYPES)
def test_sum_square_small_values_do_not_underflow(dtype):
    for tiny in (2.0**-14,) if dtype == np.float16 else (2.0**-50, 2.0**-70, 2.0**-76, 2.0**-100):
        a = cast(make_random_array((300, 70), "f8") * tiny, dtype)
        for result_dtype in (np.float32, np.float64):
            check_reductions(a, 0, ("sum_square", *VARIANCE_OPS), C_AND_FORTRAN, dtype=result_dtype)


@parametrize_dtype(NUMERIC_DTYPES)
def test_sums_default_result_dtypes_match_numpy(dtype):
    a = np.ones(3, dtype)
    total = dtype if dtype in FLOAT_DTYPES else np.dtype("u8" if dtype.kind == "u" else "i8")
    mean = dtype if dtype in FLOAT_DTYPES else np.dtype("f8")
    squares = total if dtype.itemsize <= 2 else mean
    results = mm.reduce(a, (*SUM_OPS, *VARIANCE_OPS))
    assert [result.dtype for result in results] == [total, mean, squares, mean, mean]


def test_sum_dtype_does_not_limit_accumulator(isa):
    assert_identical(mm.sum(np.array([300, -299]), dtype=np.int8), 1, "i1")
    assert_identical(mm.sum(np.array([1e5 + 1, -1e5]), dtype=np.float16), 1, "f2")
    assert_identical(mm.sum(np.full(3, 60_000, "f2"), dtype=float), 180_000, "f8")
    assert_identical(mm.sum(np.full(3, 60_000, "f2")), np.inf, "f2")


@parametrize_dtype(HALF_FLOAT_DTYPES)
def test_sum_half_precision_rounds_once_to_nearest_even(dtype, isa):
    bits = np.arange(get_bits(np.inf, dtype))
    steps = cast(make_from_bits(bits, dtype), np.float64)
    halfway = steps + np.diff(steps, append=2 * steps[-1] - steps[-2]) / 2
    for values, expected in (
        (np.nextafter(halfway, 0), bits),
        (halfway, bits + bits % 2),
        (np.nextafter(halfway, np.inf), bits + 1),
    ):
        assert_identical(mm.sum(values, (), dtype=dtype), make_from_bits(expected, dtype))
        assert_identical(mm.sum(-values, (), dtype=dtype), make_from_bits(expected | 0x8000, dtype))


def test_mean_halfway_case_rounds_to_even(isa):
    """For some lengths, multiplying by the reciprocal would round up."""
    for half in range(1, 130):
        row = np.repeat(np.array([7, 7 + 2**-8], "f2"), half)
        assert_identical(mm.mean(np.stack([row, row]), 1), [7, 7], "f2")


@pytest.mark.parametrize("dtype", [bool, complex, object, "M8[s]", "U3", "no such type"])
def test_sums_non_numeric_dtype_raises_type_error(dtype):
    for op in (*SUM_OPS, *VARIANCE_OPS):
        with pytest.raises(TypeError):
            getattr(mm, op)(np.ones(3, "i4"), dtype=dtype)


def test_sums_int_dtype_for_float_input_or_var_raises_type_error():
    for op, dtype in (
        *itertools.product(SUM_OPS, FLOAT_DTYPES),
        *itertools.product(VARIANCE_OPS, NUMERIC_DTYPES),
    ):
        with pytest.raises(TypeError, match="dtype"):
            getattr(mm, op)(np.ones(3, dtype), dtype=np.int64)


def test_merge_many_small_sums_keeps_rounding_errors(isa):
    total, term = mm.Accumulator("sum"), mm.Accumulator("sum")
    total.update([2.0**53])
    term.update([1.0])
    for _ in range(1000):
        total.merge(term)
    assert total.result() == 2.0**53 + 1000


@pytest.mark.parametrize("row_count", [1, 40])
def test_sum_float16_tie_rounds_to_even(row_count, isa):
    a = np.zeros((2, row_count, 64), np.float16)
    a[..., 0] = [[2048], [2050]]
    a[..., 1] = 1
    assert (mm.sum(a, -1) == [[2048], [2052]]).all()
