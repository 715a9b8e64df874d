"""The arrays and axes that a reduction accepts or rejects."""

import array
import ctypes

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    LAYOUTS,
    NUMERIC_DTYPES,
    TIME_DTYPES,
    insert_random_values,
    make_nans,
    make_random_array,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import AxisError, assert_identical, check_reductions
from support.calls import NAN_ALIASES, as_tuple, bind_call, get_supported_calls

CALLS = get_supported_calls(np.float32)
MAX_NDIM = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32


def get_array_functions():
    """Returns each function that takes an array, as a function of (a, axis)."""
    return [
        *(lambda a, axis=None, call=call: bind_call(call, axis)(a) for call in CALLS),
        *(getattr(mm, f"nan{name}") for name in NAN_ALIASES),
        mm.min_mask,
        mm.max_mask,
        lambda a, axis=None: mm.min_backward(None, a, axis),
        lambda a, axis=None: mm.max_backward(None, a, axis),
        lambda a, axis=None: mm.minmax_backward((1.0, 1.0), a, axis),
        lambda a, axis=None: mm.Accumulator("min", axis=axis).update(a),
    ]


@parametrize_dtype(ALL_DTYPES)
def test_reduce_any_layout_matches_reference(dtype):
    a = make_random_array((3, 10, 21), dtype)
    for axis in (None, 0, 1, 2, (0, 1), (0, 2), (1, 2), ()):
        check_reductions(a, axis, [get_supported_calls(dtype)[-1]], LAYOUTS)


@parametrize_dtype(ALL_DTYPES)
def test_reductions_zero_or_overlapping_strides_match_reference(dtype):
    row = make_tied_array(70, dtype)
    for a in (np.broadcast_to(row, (9, 70)), np.broadcast_to(row[:1], (9, 70))):
        for axis in (None, 0, 1):
            check_reductions(a, axis)
    windows = sliding_window_view(row.view(f"u{dtype.itemsize}"), 9).view(dtype)
    for axis in (None, 0, 1):
        check_reductions(windows, axis)


@parametrize_dtype(ALL_DTYPES)
def test_reductions_zero_dimensional_input_match_reference(dtype):
    scalar = make_random_array((), dtype)
    for axis in (None, ()):
        check_reductions(scalar, axis)
        check_reductions(scalar, axis, keepdims=True)
    assert_identical(mm.max(scalar[()]), scalar)


def test_reductions_max_ndim_match_reference():
    padded = make_random_array((2,) * 10, "f4").reshape((2, 1, 1) * 10 + (1,) * (MAX_NDIM - 30))
    for axis in (None, tuple(range(0, MAX_NDIM, 2)), -1):
        check_reductions(padded.T, axis, keepdims=True)


def test_reductions_read_only_memmap_match_reference(tmp_path):
    a = make_random_array((50, 70), "i2")
    np.save(tmp_path / "a.npy", a)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    for axis in (None, 0, 1):
        check_reductions(mapped, axis)


@pytest.mark.parametrize("code", "bBhHiIlLqQpP")
def test_reductions_accept_every_integer_type_code(code):
    check_reductions(make_random_array((5, 70), code), 1)


@pytest.mark.parametrize("dtype", [*TIME_DTYPES, "M8[D]", "m8[25ms]"], ids=str)
def test_reductions_time_input_keep_unit_and_treat_nat_as_nan(dtype):
    a = make_random_array((30, 70), dtype)
    a = insert_random_values(a, make_nans(np.dtype(dtype)), probability=0.02)
    for axis in (None, 0, 1):
        for skip in (None, "nan", "nonfinite"):
            check_reductions(a, axis, layouts=LAYOUTS[:2] + LAYOUTS[-2:], skip=skip)
        check_reductions(a, axis, nodata=a[0, 0])
    for op in ("absmax", "sum_square", "var", "std"):
        with pytest.raises(TypeError, match=r"datetime64|timedelta64"):
            getattr(mm, op)(a)


class ArrayMethodWrapper:
    def __init__(self, a):
        self.a = a

    def __array__(self, dtype=None, copy=None):
        return self.a


class DLPackWrapper:
    def __init__(self, a):
        self.a = a

    def __dlpack__(self, **options):
        return self.a.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.a.__dlpack_device__()


class ArraySubclass(np.ndarray):
    pass


@pytest.mark.parametrize(
    "source",
    [
        [[3, 1, 2], [4, 6, 5]],
        (1.5, float("nan"), -2),
        [True, False],
        [np.arange(3), np.arange(3.0)],
        range(3, 9),
        7,
        2.5,
        array.array("h", [3, -1, 2]),
        memoryview(array.array("f", [3, -1, 2])),
        bytearray(b"\x03\xff\x01"),
        (ctypes.c_double * 3)(3, -1, 2),
        ArrayMethodWrapper(np.array([3, np.nan, 2], "f4")),
        np.arange(6).reshape(2, 3).view(ArraySubclass),
    ],
    ids=lambda source: type(source).__name__,
)
def test_reductions_array_like_input_match_asarray(source):
    for call in CALLS:
        function = bind_call(call, keepdims=True)
        results = as_tuple(function(source))
        expected = as_tuple(function(np.asarray(source)))
        for result, expected_result in zip(results, expected, strict=True):
            assert type(result) is type(expected_result)
            assert_identical(result, expected_result)


@parametrize_dtype([dtype for dtype in NUMERIC_DTYPES if dtype.kind in "iuf"])
def test_minmax_accepts_dlpack_object(dtype):
    a = make_random_array((5, 7), dtype).T
    assert_identical(mm.minmax(DLPackWrapper(a), 0), (a.min(0), a.max(0)))


def test_min_prefers_array_interface_to_dlpack():
    wrapper = DLPackWrapper(np.array([3, 1, 2], "m8[s]"))
    wrapper.__array_interface__ = wrapper.a.__array_interface__
    assert_identical(mm.min(wrapper), 1, "m8[s]")


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize(
    ("make_input", "suggestion"),
    [
        (lambda: b"\x01\x02", "np.frombuffer"),
        (lambda: np.matrix([[1.0, 2.0]]), "np.asarray"),
        (lambda: [np.ma.array([1.0, 2.0], mask=[1, 0])] * 2, "np.ma.stack"),
        (lambda: (np.ones(2), np.ma.array([1.0, 2.0], mask=[1, 0])), "np.ma.stack"),
        (lambda: [[np.ma.array([1.0, 2.0], mask=[1, 0])]], "np.ma.stack"),
    ],
)
def test_functions_ambiguous_input_raise_with_suggested_conversion(make_input, suggestion):
    for function in get_array_functions():
        with pytest.raises(TypeError, match=suggestion):
            function(make_input())


@pytest.mark.parametrize("dtype", ["c8", "c16", "g", "O", "U3", "S2", "V2", "i2,i2"])
def test_functions_unsupported_dtype_raise_with_dtype_name(dtype):
    a = np.zeros(4, dtype)
    if dtype == "g" and a.itemsize == 8:
        pytest.skip("longdouble is float64 on this platform")
    for function in get_array_functions():
        with pytest.raises(TypeError) as exception_info:
            function(a)
        message = str(exception_info.value)
        assert str(a.dtype) in message or a.dtype.name in message


def test_max_unsupported_ml_dtypes_raises_with_dtype_name():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    for name in ("float8_e4m3fn", "float8_e5m2", "int4"):
        with pytest.raises(TypeError, match=name):
            mm.max(np.zeros(4, getattr(ml_dtypes, name)))


def test_axis_accepts_any_integer_type():
    a = make_random_array((2, 3, 4), "f4")
    for axis in (np.int8(-1), np.uint64(2), np.array(2), (np.int64(2),)):
        assert_identical(mm.max(a, axis), a.max(2))


@pytest.mark.parametrize(
    ("shape", "axis", "error"),
    [
        ((2, 3), 2, AxisError),
        ((2, 3), -3, AxisError),
        ((2, 3), (0, 2), AxisError),
        ((2, 3), 64, AxisError),
        ((2, 3), -(2**31), (AxisError, OverflowError)),
        ((2, 3), 2**32, (AxisError, OverflowError)),
        ((2, 3), 2**64, (AxisError, OverflowError)),
        ((), 0, AxisError),
        ((), -1, AxisError),
        ((), (0,), AxisError),
        ((2, 3), 1.0, TypeError),
        ((2, 3), True, TypeError),
        ((2, 3), "0", TypeError),
        ((2, 3), (0, None), TypeError),
    ],
)
def test_axis_invalid_value_raises(shape, axis, error):
    for function in get_array_functions():
        with pytest.raises(error):
            function(np.ones(shape), axis)


@pytest.mark.parametrize("axis", [(0, 0), (1, -1), (0, 1, 0), (0,) * 100])
def test_axis_duplicate_raises_value_error(axis):
    for function in get_array_functions():
        with pytest.raises(ValueError, match="axis") as exception_info:
            function(np.ones((2, 3)), axis)
        assert not isinstance(exception_info.value, AxisError)
