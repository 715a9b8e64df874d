"""Slices with no valid element, and the options `empty` and `initial`."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    INTEGER_DTYPES,
    NUMERIC_DTYPES,
    TIME_DTYPES,
    make_random_array,
    parametrize_dtype,
)
from support.assertions import assert_identical, check_reductions
from support.reference import EXTREMUM_OPS, INDEX_OPS, get_integer_range

ALL_FALSE = np.zeros((), bool)


@parametrize_dtype([np.dtype(bool), *INTEGER_DTYPES])
def test_empty_and_initial_unrepresentable_value_raises(dtype):
    a = np.ones(3, dtype)
    minimum, maximum = get_integer_range(dtype)
    for invalid_value in (minimum - 1, maximum + 1, 0.5, np.nan, np.inf):
        for name in ("empty", "initial"):
            with pytest.raises(ValueError, match=name):
                mm.min(a, **{name: invalid_value})
    for valid_value in (minimum, maximum, 1.0):
        assert_identical(mm.min(a[:0], empty=valid_value), valid_value, dtype)
        assert_identical(mm.max(a[:0], initial=valid_value), valid_value, dtype)
    for function in (mm.argmin, mm.sum):
        with pytest.raises(ValueError, match="empty"):
            function(a, empty=0.5)


@parametrize_dtype(ALL_DTYPES)
def test_reductions_empty_slice_match_reference(dtype):
    a = make_random_array((3, 5), dtype)
    where = np.array([[True], [False], [True]])
    check_reductions(a, 1, where=where)
    check_reductions(a, where=ALL_FALSE)
    for shape, axis in (((0,), None), ((3, 0), 1), ((0, 3), 1), ((0, 0), 0), ((2, 0, 3), (0, 1))):
        check_reductions(np.ones(shape, dtype), axis)
        check_reductions(np.ma.ones(shape, dtype), axis)
        if dtype in NUMERIC_DTYPES:
            check_reductions(np.ones(shape, dtype), axis, empty=1)
            check_reductions(np.ones(shape, dtype), axis, ("min", "max", "minmax"), initial=1)
    if dtype in NUMERIC_DTYPES:
        check_reductions(a, 1, where=where, empty=1)


def test_reductions_empty_slice_give_documented_results(isa):
    floats = np.ones(3, "f4")
    integers = np.ones(3, "i2")
    assert mm.reduce(floats, ("sum", "sum_square", "count"), where=ALL_FALSE) == (0, 0, 0)
    assert np.isnan(mm.reduce(integers, ("mean", "var", "std"), where=ALL_FALSE)).all()
    assert np.isnan(mm.reduce(floats, EXTREMUM_OPS, where=ALL_FALSE)).all()
    assert np.isnat(mm.min(np.ones(3, TIME_DTYPES[0]), where=ALL_FALSE))
    assert mm.minmax(floats, where=ALL_FALSE, initial=(5, -5)) == (5, -5)
    assert mm.min(floats, where=ALL_FALSE, initial=5, empty=6) == 6
    assert mm.minmax(integers, nodata=1) == (1, 1)
    assert mm.count(floats, where=ALL_FALSE, empty=6) == 0
    assert mm.argminmax(floats, where=ALL_FALSE, empty=-1) == (-1, -1)
    for failing_call in (
        lambda: mm.mean(integers, where=ALL_FALSE, dtype=np.int16),
        lambda: mm.min(integers, where=ALL_FALSE),
        lambda: mm.min(integers, where=ALL_FALSE, nodata=0.5),
        lambda: mm.absmax(-integers, nodata=-1),
        lambda: mm.argmin(integers, nodata=1),
        lambda: mm.nanargmax(floats * np.nan),
    ):
        with pytest.raises(ValueError, match="empty="):
            failing_call()
    for op in EXTREMUM_OPS + INDEX_OPS:
        for a in (floats, integers):
            with pytest.raises(ValueError, match=r"zero|empty"):
                getattr(mm, op)(a[:0], nodata=1)


def test_initial_is_treated_as_element(isa):
    a = np.array([[1, 5], [3, 4]], "f4")
    assert_identical(mm.min(a, 1, initial=2), [1, 2], "f4")
    assert_identical(mm.minmax(a, 1, initial=(2, 4.5)), [[1, 2], [5, 4.5]], "f4")
    assert_identical(mm.max(a, initial=np.nan), np.nan, "f4")
    assert_identical(mm.min([0.0], initial=-0.0), -0.0)


def test_empty_and_initial_accept_any_time_unit(isa):
    a = np.array(["2001-02-03T04"], "M8[h]")
    day = np.datetime64("2001-02-03")
    assert_identical(mm.min(a, initial=day), day, a.dtype)
    assert_identical(mm.max(a[:0], empty=day), day, a.dtype)
