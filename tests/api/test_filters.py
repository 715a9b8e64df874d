"""The filters: `where`, `skip`, `nodata` and `numpy.ma` masks."""

import itertools

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    C_AND_FORTRAN,
    FLOAT_DTYPES,
    INTEGER_DTYPES,
    LAYOUTS,
    NARROW_FLOAT_DTYPES,
    NUMERIC_DTYPES,
    get_limits,
    insert_random_values,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import assert_identical, check_reductions
from support.calls import bind_call, get_supported_calls
from support.reference import ALL_OPS, cast, get_integer_range


@parametrize_dtype(NUMERIC_DTYPES)
def test_filters_in_any_combination_match_reference(dtype):
    data = make_tied_array((20, 70), dtype)
    data = insert_random_values(data, make_special_values(dtype), probability=0.2)
    for a, where, skip, nodata in itertools.product(
        (data, np.ma.array(data, mask=make_random_mask(data.shape, 0.3, seed=1))),
        (None, make_random_mask(data.shape)),
        (None, "nan", "nonfinite") if dtype in FLOAT_DTYPES else ("nonfinite",),
        (None, 0),
    ):
        for axis in (0, 1):
            check_reductions(
                a, axis, [ALL_OPS], where=where, skip=skip, nodata=nodata, empty=1, saturate=True
            )


def test_where_broadcasts_from_any_layout():
    a = make_random_array((4, 9, 70), "f4")
    for shape in ((), (70,), (9, 1), (4, 1, 1), (4, 1, 70), (4, 9, 70)):
        for axis in (None, 0, 2, (0, 1)):
            check_reductions(
                a, axis, [ALL_OPS], C_AND_FORTRAN, where=make_random_mask(shape, 0.6), empty=1
            )
    for layout in LAYOUTS:
        check_reductions(a, 1, [ALL_OPS], where=layout(make_random_mask(a.shape)), empty=1)
    assert mm.max([1, 2, 3], where=[True, True, False]) == 2
    assert mm.count(a, where=True) == a.size
    assert mm.count(a, where=False) == 0


def test_where_masked_element_is_false():
    where = np.ma.array([True, True, False, True], mask=[0, 1, 0, 0])
    assert mm.reduce([1, 20, 30, 4], ("sum", "count"), where=where) == (5, 2)


@pytest.mark.parametrize("shape", [(2,), (3, 3), (1, 2, 3), (0,)])
def test_where_not_broadcastable_raises_value_error(shape):
    for call in get_supported_calls("f8"):
        with pytest.raises(ValueError, match="where"):
            bind_call(call, where=np.ones(shape, bool))(np.ones((2, 3)))


@pytest.mark.parametrize("dtype", ["u1", "i8", "f4"])
def test_where_not_boolean_raises_type_error(dtype):
    with pytest.raises(TypeError, match="where"):
        mm.min(np.ones(3), where=np.ones(3, dtype))


@pytest.mark.parametrize("skip", ["NaN", "inf", "", True, 1])
def test_skip_unknown_value_lists_valid_values(skip):
    with pytest.raises((ValueError, TypeError), match="nonfinite"):
        mm.min(np.ones(3), skip=skip)


@parametrize_dtype(ALL_DTYPES)
def test_argmin_argmax_never_return_excluded_index(dtype):
    """The data equals the identity that a kernel substitutes for excluded elements."""
    values = cast([np.inf, -np.inf], dtype) if dtype in FLOAT_DTYPES else get_limits(dtype)
    for length, value in itertools.product((2, 9, 70, 300), values):
        a = np.full((length, length), value, dtype)
        upper_triangle = np.triu(np.ones(a.shape, bool))
        check_reductions(a, 1, ("argmin", "argmax"), C_AND_FORTRAN, where=upper_triangle)


@parametrize_dtype(FLOAT_DTYPES)
def test_nodata_float_is_rounded_to_input_dtype(dtype, isa):
    a = cast([0.1, 1, 0.1, -9999.9], dtype)
    assert mm.count(a, nodata=0.1) == 2
    assert mm.count(a, nodata=np.float64(-9999.9)) == 3
    assert mm.count(a, nodata=1) == 3


@parametrize_dtype(FLOAT_DTYPES)
def test_nodata_nan_zero_or_infinity_matches_equal_elements(dtype, isa):
    a = cast([np.nan, -np.nan, 0.0, -0.0, 0.0, np.inf, -np.inf, 5], dtype)
    counts = [mm.count(a, nodata=x) for x in (np.nan, 0.0, -0.0, np.inf, -np.inf)]
    assert counts == [6, 5, 5, 7, 7]


@parametrize_dtype(NARROW_FLOAT_DTYPES)
def test_nodata_rounding_to_zero_or_infinity_matches_no_element(dtype, isa):
    a = cast([0.0, -0.0, np.inf, -np.inf], dtype)
    for nodata in (1e-300, -1e-300, 1e300, -1e300, 10**400):
        assert mm.count(a, nodata=nodata) == 4


@parametrize_dtype([np.dtype(bool), *INTEGER_DTYPES])
def test_nodata_unrepresentable_in_integer_dtype_matches_no_element(dtype, isa):
    minimum, maximum = get_integer_range(dtype)
    a = np.array([minimum, maximum, 0, 1], dtype)
    for nodata in (minimum - 1, maximum + 1, 0.5, 2**64, -(2**64), 1e30, np.inf, np.nan):
        assert mm.count(a, nodata=nodata) == 4
    for nodata in (minimum, maximum, 1.0, np.float32(0), np.uint8(1)):
        assert mm.count(a, nodata=nodata) == 4 - a.tolist().count(int(nodata))


def test_nodata_64_bit_integer_is_not_rounded(isa):
    for dtype, nodata in (("i8", 2**63 - 2), ("u8", 2**64 - 2)):
        a = np.array([nodata - 1, nodata, nodata + 1], dtype)
        assert mm.count(a, nodata=nodata) == 2


@parametrize_dtype(ALL_DTYPES)
def test_reductions_masked_input_mask_empty_slices(dtype):
    mask = make_random_mask((6, 70))
    mask[2] = True
    mask[:, 5] = True
    a = np.ma.array(make_random_array(mask.shape, dtype), mask=mask)
    for axis in (None, 0, 1, ()):
        check_reductions(a, axis)
        check_reductions(a.T, axis, keepdims=True)
    check_reductions(np.ma.array(a.data), 0)
    assert np.ma.isMaskedArray(mm.min(a, 1))
    assert mm.min(a[2]) is np.ma.masked
    assert mm.count(a, 1)[2] == 0


def test_reductions_masked_input_with_empty_initial_or_out_return_ndarray(isa):
    a = np.ma.array([[1.0, 2.0], [3.0, 4.0]], mask=[[0, 1], [1, 1]])
    for result, expected in (
        (mm.max(a, 1, empty=9), [1, 9]),
        (mm.max(a, 1, initial=0), [1, 0]),
        (mm.max(a, 1, out=np.empty(2)), [1, np.nan]),
        (mm.sum(a, 1, out=np.empty(2)), [1, 0]),
    ):
        assert type(result) is np.ndarray
        assert_identical(result, expected, "f8")
    with pytest.raises(ValueError, match="empty="):
        mm.argmax(a, 1, out=np.empty(2, np.intp))


def test_minmax_masked_results_share_no_mask():
    a = np.ma.array(np.ones((2, 2)), mask=[[0, 1], [0, 1]])
    minimum, maximum = mm.minmax(a, 0)
    minimum[0] = np.ma.masked
    assert maximum.mask.tolist() == [False, True]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["m8[s]", "M8[s]"])
def test_nodata_and_empty_accept_tick_counts_and_nat_without_warning(dtype):
    a = np.array([5, 7, -(2**63)]).view(dtype)
    assert_identical(mm.min(a[:2], nodata=5), a[1])
    assert_identical(mm.min(a[:0], empty=7), a[1])
    for nat in (np.nan, "NaT"):
        assert_identical(mm.max(a, nodata=nat), a[1])
