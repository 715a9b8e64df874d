"""The methods of reduce_windows that only certain ops, shapes and sizes select."""

from itertools import product

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import make_random_array, parametrize_dtype
from support.assertions import assert_identical
from support.guard_pages import GuardedBuffer
from support.windows import check_windows

SERIES_OPS = [("sum",), ("mean",), ("var", "std"), ("min",), ("max",)]
SUM_OPS = [("sum",), ("mean",), ("mean", "sum")]
parametrize_wide_floats = parametrize_dtype(arrays.WIDE_FLOAT_DTYPES)


def make_special_array(shape, dtype):
    a = make_random_array(shape, dtype)
    return arrays.insert_random_values(a, np.array([np.nan, np.inf, -0.0, 0.0], dtype), 0.02)


@parametrize_wide_floats
@pytest.mark.parametrize("skip", [None, "nan"])
@pytest.mark.parametrize(
    ("shape", "size", "padding"),
    [
        ((50, 8), 2, "causal"),
        ((50, 37), 7, (6, 6)),
        ((5, 70), 8, "same"),
        ((300, 17), 30, "valid"),
        ((40, 1600), 33, "same"),
    ],
)
def test_reduce_windows_of_many_series_matches_reference(shape, size, padding, skip, dtype):
    a = make_special_array(shape, dtype)
    a[:, 3] = np.nan
    check_windows(a, size, 0, 1, padding, SERIES_OPS, arrays.C_AND_FORTRAN, skip=skip)


@parametrize_wide_floats
@pytest.mark.parametrize(
    ("length", "padding"), [(2900, "valid"), (1400, "same"), (700, (1029, 1029))]
)
def test_reduce_windows_of_many_series_with_long_windows_matches_reference(length, padding, dtype):
    a = make_random_array((length, 9), dtype)
    a[length // 3, 2] = np.inf
    check_windows(a, 1030, 0, 1, padding, [("std",), ("mean", "sum")], arrays.C_AND_FORTRAN)


def test_reduce_windows_var_of_many_series_with_outlier_as_shift_meets_error_bound():
    size = 2**18
    a = np.full((size + 300, 8), 1e9 + 0.1)
    a[size - 1] = 0
    expected = a[0, 0] ** 2 * (size - 1) / size**2
    np.testing.assert_allclose(mm.reduce_windows(a, "var", size, 0), expected, 1e-7)


def test_reduce_windows_of_many_series_in_every_layout_matches_reference():
    a = make_special_array((3, 20, 11), np.dtype("f8"))
    check_windows(a, 5, 1, 1, "same", [("std",), ("mean",)], arrays.LAYOUTS)


@pytest.mark.parametrize("op", ["sum", "mean", "var"])
@pytest.mark.parametrize("skip", [None, "nan"])
def test_reduce_windows_of_many_series_below_min_count_gives_nan(op, skip, isa):
    a = make_special_array((40, 35), np.dtype("f8"))
    options = {"size": 5, "axis": 0, "padding": "same", "skip": skip}
    counts = mm.reduce_windows(a, "count", **options)
    expected = np.where(counts < 5, np.nan, mm.reduce_windows(a, op, **options))
    np.testing.assert_array_equal(mm.reduce_windows(a, op, min_count=5, **options), expected)


@pytest.mark.parametrize("ddof", [-1, 1, 2.5])
def test_reduce_windows_var_of_many_series_applies_ddof(ddof, isa):
    a = make_random_array((9, 16), "f8")
    expected = [
        np.var(a[:end][-4:], 0, ddof=ddof) if end > ddof else np.full(16, np.nan)
        for end in range(1, 10)
    ]
    actual = mm.reduce_windows(a, "var", 4, 0, padding="causal", ddof=ddof)
    np.testing.assert_allclose(actual, expected, 1e-12)


@pytest.mark.parametrize("op", ["sum", "mean", "std"])
@pytest.mark.parametrize("outlier", [1e17, 1e300, np.inf, np.nan])
@pytest.mark.parametrize("shape", [(900,), (200, 40)])
def test_reduce_windows_one_op_with_outlier_changes_no_other_window(shape, outlier, op, isa):
    a = make_random_array(shape, "f8")
    affected = slice(100 - 36, 101)
    expected = np.delete(mm.reduce_windows(a, op, 37, 0), affected, 0)
    a[100] = outlier
    assert_identical(np.delete(mm.reduce_windows(a, op, 37, 0), affected, 0), expected)


@pytest.mark.parametrize(("scale", "offset"), [(1e-170, 0), (1e160, 0), (1, 2**40)])
def test_reduce_windows_std_of_many_series_with_extreme_values_is_accurate(scale, offset, isa):
    a = np.random.default_rng(0).integers(0, 200, (60, 16)).astype("f8")
    expected = np.lib.stride_tricks.sliding_window_view(a, 20, 0).std(-1) * scale
    np.testing.assert_allclose(mm.reduce_windows(a * scale + offset, "std", 20, 0), expected, 1e-9)


@parametrize_wide_floats
@pytest.mark.parametrize(
    ("shape", "size", "step", "padding"),
    [
        ((9001,), 50, 1, "causal"),
        ((2000,), 333, 2, "same"),
        ((60, 70), 3, 1, "same"),
        ((60, 70), 11, 1, "valid"),
        ((61, 270), 4, 4, "valid"),
        ((60, 70), 9, 2, "same"),
    ],
)
def test_reduce_windows_float_sums_alone_match_reference(shape, size, step, padding, dtype):
    a = make_random_array(shape, dtype)
    check_windows(a, size, tuple(range(a.ndim)), step, padding, SUM_OPS, arrays.C_AND_FORTRAN)


@parametrize_wide_floats
@pytest.mark.parametrize("op", ["sum", "mean"])
@pytest.mark.parametrize(("axis", "step"), [(0, 1), (1, 1), (0, 2), (1, 2), (None, 1), (None, 2)])
def test_reduce_windows_sum_of_negative_zeros_is_positive_zero(axis, step, op, dtype, isa):
    result = mm.reduce_windows(np.full((20, 40), -0.0, dtype), op, 3, axis, step=step)
    assert_identical(result, np.zeros_like(result))


@parametrize_wide_floats
@pytest.mark.parametrize("value", [-0.0, np.nan, -np.inf])
def test_reduce_windows_min_with_special_value_in_some_tiles_is_exact(value, dtype, isa):
    a = np.zeros(200_000, dtype)
    a[::2] = np.inf
    expected = np.zeros(a.size - 2, dtype)
    for index in (70_001, 190_003):
        a[index] = expected[index - 2 : index + 1] = value
    assert_identical(mm.reduce_windows(a, "min", 3), expected)


@parametrize_dtype([*arrays.ONE_DTYPE_PER_SIZE, np.dtype("i8")])
def test_reduce_windows_long_contiguous_windows_select_first_tie(dtype):
    a = arrays.make_tied_array(3001, dtype)
    for size in (35, 301):
        check_windows(a, size, 0, 1, "same", [("min", "max"), ("argmin", "argmax")])


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize(("size", "step"), [(2, 2), (3, 2), (8, 8), (12, 4), (6, 6)])
def test_reduce_windows_with_even_step_matches_reference(size, step, dtype):
    a = make_random_array((17, 301), dtype)
    check_windows(a, size, (0, 1), step, "same", [("max",), ("argmin", "sum")])


@parametrize_wide_floats
@pytest.mark.parametrize("op", ["max", "mean", "std"])
def test_reduce_windows_one_op_next_to_guard_pages_stays_in_bounds(op, dtype, isa):
    input_buffer, output_buffer = GuardedBuffer(), GuardedBuffer()
    for shape, size, step in [((401,), 37, 1), ((401,), 3, 2), ((19, 33), 7, 1), ((9, 33), 3, 2)]:
        a = make_random_array(shape, dtype)
        for axis, padding, at_end in product([0, None], ["valid", "same"], [False, True]):
            options = {"step": step, "padding": padding}
            expected = mm.reduce_windows(a, op, size, axis, **options)
            out = output_buffer.copy_array(np.zeros_like(expected), at_end)
            mm.reduce_windows(
                input_buffer.copy_array(a, at_end), op, size, axis, out=out, **options
            )
            assert_identical(out, expected)


def test_reduce_windows_along_many_axes_matches_reference():
    a = arrays.make_tied_array((2, 3, 2, 4, 2, 3), np.dtype("f4"))
    op_groups = [("max",), ("mean",), ("argmin", "std")]
    for size, step, padding in [(2, 1, "same"), (3, 2, (2, 2)), ([1, 1, 2, 7, 1, 5], 1, "same")]:
        check_windows(a, size, tuple(range(6)), step, padding, op_groups)


def test_reduce_windows_along_18_axes_gives_cumulative_sums():
    a = np.ones((2,) * 18, np.int8)
    expected = a.astype(np.int64)
    for axis in range(a.ndim):
        expected = expected.cumsum(axis)
    assert_identical(mm.reduce_windows(a, "sum", 2, padding="same"), expected)


@parametrize_wide_floats
@pytest.mark.parametrize("unaligned_operand", ["input", "out"])
@pytest.mark.parametrize(
    ("shape", "size"), [((300,), 3), ((300,), 40), ((60, 20), 3), ((60, 20), 9), ((1100, 9), 1030)]
)
def test_reduce_windows_of_unaligned_floats_matches_aligned(
    shape, size, unaligned_operand, dtype, isa
):
    """Kernels that assume alignment fault on Armv7, and fail under UBSan, if it is missing."""
    a = make_random_array(shape, dtype)
    source = arrays.layout_unaligned(a) if unaligned_operand == "input" else a
    for op, skip in product(["min", "max", "sum", "mean", "std"], [None, "nan"]):
        expected = mm.reduce_windows(a, op, size, 0, skip=skip)
        out = np.zeros_like(expected)
        out = arrays.layout_unaligned(out) if unaligned_operand == "out" else out
        mm.reduce_windows(source, op, size, 0, skip=skip, out=out)
        tolerance = 0 if op in ("min", "max") else 100 * np.finfo(dtype).eps
        np.testing.assert_allclose(out, expected, 0, tolerance * np.abs(expected).max())
