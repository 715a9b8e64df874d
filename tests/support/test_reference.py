"""Tests the reference against exact arithmetic, and the assertions against incorrect results."""

import statistics
from fractions import Fraction

import numpy as np
import pytest

from support.arrays import (
    FLOAT_DTYPES,
    INTEGER_DTYPES,
    LAYOUTS,
    get_limits,
    insert_random_values,
    make_random_array,
    make_random_mask,
    parametrize_dtype,
)
from support.assertions import assert_identical, verify_gradient
from support.reference import ALL_OPS, Slices, cast, is_float


def compute_with_fractions(indexed_values):
    indices, numbers = zip(*indexed_values, strict=True)
    return {
        "min": min(numbers),
        "max": max(numbers),
        "absmax": max(map(abs, numbers)),
        "argmin": indices[numbers.index(min(numbers))],
        "argmax": indices[numbers.index(max(numbers))],
        "sum": sum(numbers),
        "mean": statistics.mean(numbers),
        "sum_square": sum(x * x for x in numbers),
        "var": statistics.pvariance(numbers),
        "std": statistics.pstdev(numbers),
        "count": len(numbers),
    }


@parametrize_dtype(INTEGER_DTYPES + FLOAT_DTYPES)
def test_compute_expected_matches_fractions(dtype):
    a = make_random_array((5, 3, 4), dtype)
    where = make_random_mask((5, 3, 4), 0.7)
    numbers = cast(a, np.float64) if is_float(dtype) else a
    rows = [
        compute_with_fractions(
            (i, Fraction(x))
            for i, x in enumerate(numbers[:, k].ravel().tolist())
            if is_valid.flat[i]
        )
        for k, is_valid in enumerate(where.transpose(1, 0, 2))
    ]
    for op in ALL_OPS:
        expected = Slices(a, (2, 0), where=where).compute_expected(op)
        convert = float if is_float(expected.lower.dtype) else int
        expected.verify(cast([convert(row[op]) for row in rows], expected.lower.dtype))


@pytest.mark.parametrize("op", ALL_OPS)
def test_verify_result_one_ulp_out_of_bounds_fails(op):
    expected = Slices(np.abs(make_random_array((3, 50), "f4")), 1).compute_expected(op)
    incorrect = expected.lower.copy()
    incorrect.view(f"u{incorrect.itemsize}")[1] -= np.uint8(1)
    for result in (incorrect, expected.lower[:, None], expected.lower.astype("f2")):
        with pytest.raises(AssertionError):
            expected.verify(result)


def test_verify_incorrect_zero_sign_or_nan_fails():
    zeros = Slices(np.array([0.0, -0.0]))
    for op, incorrect in (("min", 0.0), ("max", -0.0), ("sum", np.nan)):
        with pytest.raises(AssertionError):
            zeros.compute_expected(op).verify(np.float64(incorrect))
    for incorrect in ([1.0, -0.0], [1.0, np.nan], [0.5, 0.0]):
        with pytest.raises(AssertionError):
            verify_gradient(np.array(incorrect), [np.array([1.0, 0.0])], np.float64)


@parametrize_dtype(INTEGER_DTYPES + FLOAT_DTYPES)
def test_layouts_preserve_values(dtype):
    a = insert_random_values(make_random_array((2, 3, 5), dtype), get_limits(dtype))
    for layout in LAYOUTS:
        assert_identical(layout(a).astype(dtype), a)
