"""NaNs, zeros, subnormals, limits and ties, at every index of a row and of a column."""

import itertools

import numpy as np

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    C_AND_FORTRAN,
    FLOAT_DTYPES,
    HALF_FLOAT_DTYPES,
    INTEGER_DTYPES,
    LAYOUTS,
    TIME_DTYPES,
    choose_random_values,
    get_bits,
    get_limits,
    layout_fortran,
    make_from_bits,
    make_nans,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_subnormals,
    make_tied_array,
    parametrize_dtype,
    replace_diagonal,
)
from support.assertions import assert_identical, check_backward, check_each_row, check_reductions
from support.calls import iterate_isas
from support.reference import EXTREMUM_OPS, cast, is_time

COMPARISON_CALLS = ("min", "max", "minmax", "argmin", "argmax", "argminmax")


def get_comparison_calls(dtype):
    return COMPARISON_CALLS if is_time(dtype) else (*COMPARISON_CALLS, "absmax")


@parametrize_dtype(ALL_DTYPES)
def test_reductions_special_value_at_any_index_match_reference(dtype):
    for length in (3, 13, 1 + 130 // dtype.itemsize):
        background = make_random_array((length, length), dtype)
        for value in make_special_values(dtype):
            a = replace_diagonal(background, value)
            check_reductions(a, 1, layouts=C_AND_FORTRAN)


@parametrize_dtype(ALL_DTYPES)
def test_extrema_axis_none_extremum_at_any_index_is_found(dtype):
    length = 45 + 256 // dtype.itemsize
    background = make_random_array((length, length), dtype)
    for value in (*get_limits(dtype), make_special_values(dtype)[-1]):
        check_each_row(replace_diagonal(background, value), get_comparison_calls(dtype))


@parametrize_dtype(ALL_DTYPES)
def test_argmin_argmax_ties_in_long_row_return_first(dtype):
    starts = [0, 1, 255, 256, 257, 1023, 1024, 2047, 4095, 4096, 8191, 8999]
    for value in (*get_limits(dtype), make_special_values(dtype)[-1]):
        a = make_random_array((len(starts), 9000), dtype)
        for row, start in zip(a, starts, strict=True):
            row[start::777] = value
        check_reductions(a, 1, get_comparison_calls(dtype), layouts=C_AND_FORTRAN)


@parametrize_dtype(ALL_DTYPES)
def test_reductions_constant_special_value_match_reference(dtype):
    for length in (1, 5, 70):
        a = np.tile(make_special_values(dtype), (length, 5))
        check_reductions(a, 0, layouts=C_AND_FORTRAN)
        check_reductions(a, 0, ["minmax"], C_AND_FORTRAN, where=np.ones(a.shape, bool), empty=1)
        check_each_row(a.T[: len(make_special_values(dtype))].copy(), get_comparison_calls(dtype))


@parametrize_dtype(ALL_DTYPES)
def test_reductions_pairs_of_special_values_match_reference(dtype):
    indices = np.arange(len(make_special_values(dtype)))
    first, second = (grid.ravel() for grid in np.meshgrid(indices, indices))
    for repeats in (1, 35):
        a = make_special_values(dtype)[np.repeat(np.stack([first, second], 1), repeats, 1)]
        check_reductions(a, 1, layouts=C_AND_FORTRAN, saturate=True)
        check_reductions(a, 1, get_comparison_calls(dtype)[:3], C_AND_FORTRAN, skip="nan")
        check_backward(a, 1, layouts=C_AND_FORTRAN, ties=("split",))


@parametrize_dtype(ALL_DTYPES)
def test_extrema_filtered_pairs_of_special_values_match_reference(dtype):
    """Each filter has its own kernel, and min and max may have separate kernels."""
    values = make_special_values(dtype)
    pairs = np.stack([grid.ravel() for grid in np.meshgrid(values, values)], 1)
    calls = ("min", "max", "minmax", "argmin", "argmax")
    layouts = C_AND_FORTRAN
    for length in (9, 520):
        a = np.repeat(pairs, (length - 4, 4), 1)
        check_reductions(a, 1, calls, layouts, skip="nan", empty=1)
        check_reductions(a, 1, calls[:2], layouts, skip="nan")
    a = a[:, -70:]
    is_first_or_last = np.arange(70) % 69 == 0
    for options in (
        {"where": is_first_or_last},
        {"nodata": values[0]},
        {"where": is_first_or_last, "nodata": values[1]},
    ):
        check_reductions(a, 1, ["minmax"], layouts, empty=1, **options)


@parametrize_dtype(ALL_DTYPES)
def test_reduce_extremum_with_index_matches_reference(dtype):
    """One pass computes both, but the first zero or NaN may differ in bits from the extremum."""
    calls = [("min", "argmin"), ("argmax", "max"), ("max", "argmax", "count")]
    values = make_special_values(dtype)
    for shape in ((70, 3), (300, 6), (70, 21), (9, 1700)):
        finite_values = make_random_array(shape, dtype)
        for a in (
            finite_values,
            make_tied_array(shape, dtype),
            choose_random_values(values, shape),
        ):
            check_reductions(a, 1, calls, C_AND_FORTRAN)
        check_reductions(finite_values, 1, calls[:2], initial=finite_values[0, 0])
        for extremum, fill_value in (
            itertools.product((np.inf, 0.0), (-1, 1)) if dtype in FLOAT_DTYPES else ()
        ):
            a = np.full(shape, fill_value, float)
            a[1, :2] = (extremum, -extremum)
            a[2, 1:3] = (-extremum, extremum)
            check_reductions(cast(a, dtype), 1, calls, C_AND_FORTRAN)


@parametrize_dtype(FLOAT_DTYPES)
def test_extrema_opposite_signed_zero_at_any_index_is_found(dtype):
    for length in (2, 7, 8, 33, 70):
        for zero in (0.0, -0.0):
            a = replace_diagonal(cast(np.full((length, length), zero), dtype), cast(-zero, dtype))
            check_reductions(a, 1, get_comparison_calls(dtype), layouts=C_AND_FORTRAN)
            check_each_row(a, get_comparison_calls(dtype))
            assert_identical(mm.minmax(a), cast([-0.0, 0.0], dtype))
            assert mm.argminmax(a) == (0, 0)


@parametrize_dtype(FLOAT_DTYPES)
def test_reductions_subnormals_are_not_flushed(dtype):
    values = np.concatenate([make_subnormals(dtype), cast([0.0, -0.0], dtype)])
    for length in (2, 5, 70):
        a = choose_random_values(values, (70, length))
        check_reductions(a, 1, layouts=C_AND_FORTRAN)
    assert_identical(mm.minmax(values), make_subnormals(dtype)[[3, 1]])


@parametrize_dtype(FLOAT_DTYPES)
def test_extrema_nan_result_is_canonical_quiet_nan(dtype, isa):
    canonical_nan_bits = {"float16": 0x7E00, "bfloat16": 0x7FC0, "float32": 0x7FC00000}
    for nan in make_nans(dtype)[:, None]:
        for op in EXTREMUM_OPS:
            for result in (getattr(mm, op)(nan), getattr(mm, op)(nan, axis=())[0]):
                assert get_bits(result, dtype) == canonical_nan_bits.get(dtype.name, 0x7FF8 << 48)


@parametrize_dtype(FLOAT_DTYPES + TIME_DTYPES)
def test_argminmax_any_nan_payload_returns_first_nan(dtype):
    a = make_random_array((70, 70), dtype)
    upper_triangle = np.triu(np.ones(a.shape, bool))
    a[upper_triangle] = choose_random_values(make_nans(dtype), upper_triangle.sum())
    for _ in iterate_isas():
        for view in (a, layout_fortran(a)):
            assert_identical(mm.argminmax(view, 1), [np.arange(70)] * 2, np.intp)


@parametrize_dtype(HALF_FLOAT_DTYPES)
def test_reductions_all_16_bit_floats_match_reference(dtype):
    values = make_from_bits(np.arange(65536), dtype)
    check_reductions(np.stack([values, np.roll(values, 1)]), 0)
    check_reductions(values, (), ("sum", "absmax"), skip="nonfinite", dtype=np.float64)


@parametrize_dtype(INTEGER_DTYPES)
def test_extrema_integers_differing_in_one_bit_match_reference(dtype):
    """Detects a comparison with the wrong signedness, or of only half of each lane."""
    one_bit = make_from_bits([1 << k for k in range(8 * dtype.itemsize)], dtype)
    values = np.concatenate([one_bit, ~one_bit, one_bit | one_bit[-1]])
    for length in (2, 9, 70):
        a = choose_random_values(values, (200, length))
        check_reductions(a, 1, get_comparison_calls(dtype), C_AND_FORTRAN)


def test_extrema_bool_early_exit_matches_reference():
    for background in (False, True):
        a = replace_diagonal(np.full((601, 601), background), not background)
        a[-1] = background
        check_reductions(a, 1, COMPARISON_CALLS)
        for probability in (0, 1e-4, 1e-2):
            a = make_random_mask((3, 4, 2100), probability) ^ background
            for axis in (None, 2, (0, 2), (1, 2)):
                check_reductions(a, axis, COMPARISON_CALLS, LAYOUTS[:6])


def test_reductions_nonzero_bool_byte_is_true():
    for length in (1, 3, 70, 300):
        byte_values = np.array([0, 1, 2, 127, 128, 255], np.uint8)
        a = choose_random_values(byte_values, (70, length)).view(bool)
        for axis in (0, 1, None):
            check_reductions(a, axis)
            check_reductions(a, axis, nodata=True, empty=0)
            check_reductions(make_random_array(a.shape, "f4"), axis, where=a, empty=0)
            check_backward(a, axis)


@parametrize_dtype(ALL_DTYPES)
def test_argmin_argmax_several_axes_return_flat_c_order_index(dtype):
    a = make_tied_array((4, 5, 3, 6), dtype)
    for axis in (None, (0, 1), (3, 0), (1, 3), (2, 1, 0), (0, 2, 3)):
        check_reductions(a, axis, ("argmin", "argmax", "argminmax"), LAYOUTS)


@parametrize_dtype(FLOAT_DTYPES)
def test_argminmax_long_slice_returns_first_nan(dtype):
    """A prefix of 4 KiB is probed first, and the search of each row stops at its first NaN."""
    prefix_length = 4096 // dtype.itemsize
    for index in (0, prefix_length - 1, prefix_length, 300_000):
        a = np.ones((600, 1000), dtype)
        a.flat[[5, 6]] = -np.inf, np.inf
        a.flat[[index, index + 1, a.size - 1]] = make_nans(dtype)[-1]
        for _ in iterate_isas():
            assert mm.argminmax(a) == (index, index)
            assert mm.argmax(a, keepdims=True).tolist() == [[index]]
            assert mm.argmin(a.ravel()[::-1]) == 0
            assert mm.argminmax(a, skip="nan") == (5, 6)


@parametrize_dtype(INTEGER_DTYPES)
def test_argminmax_one_limit_of_dtype_early_still_finds_other_extremum(dtype):
    for limit, is_maximum in zip(get_limits(dtype), (False, True), strict=True):
        a = np.full(50_000, 5, dtype)
        a[[3, 30_000]] = limit
        a[40_000] = 4 if is_maximum else 6
        for _ in iterate_isas():
            assert mm.argminmax(a) == ((40_000, 3) if is_maximum else (3, 40_000))
