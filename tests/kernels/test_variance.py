"""`var` and `std` on ill-conditioned input, and `ddof`."""

import itertools

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    C_AND_FORTRAN,
    FLOAT_DTYPES,
    WIDE_FLOAT_DTYPES,
    layout_fortran,
    make_random_array,
    make_random_mask,
    parametrize_dtype,
)
from support.assertions import check_reductions
from support.reference import VARIANCE_OPS, cast


@pytest.mark.parametrize(
    ("dtype", "mean"),
    [
        ("f2", 2000),
        ("f4", 101_325),
        ("f4", 1.6e7),
        ("f8", 1e12),
        ("u2", 65_000),
        ("i4", -2e9),
        ("i8", 1e13),
    ],
)
def test_var_large_mean_meets_error_bound(dtype, mean):
    for shape in ((5, 70), (70, 9), (5000, 3)):
        a = cast(mean + make_random_array(shape, "f8"), dtype)
        check_reductions(a, 0, VARIANCE_OPS, C_AND_FORTRAN, dtype=np.float64)
        check_reductions(
            a, 0, VARIANCE_OPS, C_AND_FORTRAN, dtype=np.float64, where=make_random_mask(shape)
        )


@parametrize_dtype(WIDE_FLOAT_DTYPES)
def test_var_outlier_or_drift_meets_error_bound(dtype):
    """Each input makes the first element, or the mean of the first tile, a poor shift."""
    stationary = 1e6 + make_random_array((20_000, 2), "f8")
    outlier = stationary.copy()
    ramp = stationary + np.arange(20_000)[:, None] * 50
    outlier[0] = 0
    for a in (outlier, ramp):
        check_reductions(cast(a, dtype), 0, VARIANCE_OPS, C_AND_FORTRAN, dtype=np.float64)
    outlier[0] = 1e30
    check_reductions(
        cast(outlier, dtype), 0, VARIANCE_OPS, C_AND_FORTRAN, dtype=np.float64, nodata=1e30
    )


@parametrize_dtype(FLOAT_DTYPES)
def test_std_constant_input_is_near_zero(dtype, isa):
    for value, length in itertools.product((0.1, -1 / 3, 1234.567), (3, 70, 5001)):
        a = cast(np.full((length, 9), value), dtype)
        for view in (a, layout_fortran(a)):
            assert mm.std(view, 0, dtype=np.float64).max() <= 3e-14 * abs(value)


@pytest.mark.parametrize("ddof", [0, 1, 2, 1.5, -1, 70])
def test_var_count_at_most_ddof_is_nan(ddof):
    lower_triangle = np.tril(np.ones((6, 6), bool), -1)
    a = make_random_array((6, 6), "f4")
    check_reductions(a, 1, VARIANCE_OPS, where=lower_triangle, ddof=ddof)
    a = make_random_array((6, 6), "i2")
    check_reductions(a, 1, VARIANCE_OPS, where=lower_triangle, ddof=ddof, empty=-1)


@parametrize_dtype([dtype for dtype in FLOAT_DTYPES if dtype.name in ("bfloat16", "float32")])
def test_std_long_rows_with_subnormal_squares_meets_error_bound(dtype, isa):
    a = (np.random.default_rng(0).standard_normal((3, 4096)) * 4e-23).astype(dtype)
    expected = a.astype("f8").std(1)
    np.testing.assert_allclose(mm.std(a, 1, dtype="f4"), expected, rtol=1e-6)


def test_var_float64_result_of_long_float32_rows_has_float64_accuracy(isa):
    a = np.random.default_rng(0).standard_normal((3, 4096), np.float32)
    np.testing.assert_allclose(mm.var(a, 1, dtype="f8"), a.astype("f8").var(1), rtol=1e-12)
