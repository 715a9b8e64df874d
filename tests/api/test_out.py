"""`out` may have any strides and overlap the input. A failing call leaves it unchanged."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    OUTPUT_LAYOUTS,
    layout_byteswapped,
    layout_read_only,
    make_random_array,
    make_random_mask,
    parametrize_dtype,
)
from support.assertions import AxisError, assert_identical
from support.calls import as_tuple, bind_call, get_supported_calls, iterate_isas


def make_out_like(expected, layout):
    outs = tuple(layout(np.ones_like(np.asarray(item))) for item in as_tuple(expected))
    return outs if isinstance(expected, tuple) else outs[0]


@parametrize_dtype(ALL_DTYPES)
def test_out_with_any_strides_is_filled_and_returned(dtype):
    a = make_random_array((3, 4, 70), dtype)
    for call in get_supported_calls(dtype):
        for axis, keepdims in ((0, False), (2, True), (None, False), ((), False)):
            function = bind_call(call, axis, keepdims=keepdims, saturate=True)
            expected = function(a)
            for layout in OUTPUT_LAYOUTS:
                out = make_out_like(expected, layout)
                returned = as_tuple(function(a, out=out))
                for actual, out_array, expected_result in zip(
                    returned, as_tuple(out), as_tuple(expected), strict=True
                ):
                    assert actual is out_array
                    assert_identical(actual, expected_result)


def test_out_gaps_between_elements_are_unchanged(isa):
    a = make_random_array((9, 70), "f4")
    for op in ("min", "sum", "std"):
        buffer = np.full((70, 3), 7, "f4")
        getattr(mm, op)(a, 0, out=buffer[:, 1])
        assert (buffer[:, ::2] == 7).all()


@pytest.mark.parametrize("length", [70, pytest.param(600, marks=pytest.mark.threads)])
def test_out_overlapping_input_gives_same_result(length):
    original = make_random_array((length, length), "f4")
    mm.set_num_threads(3)
    for _ in iterate_isas():
        for axis in (0, 1):
            for out_index in (np.s_[0], np.s_[-1], np.s_[:, 0], np.s_[::-1, -1]):
                for function in (mm.min, mm.sum):
                    a = original.copy()
                    assert_identical(function(a, axis, out=a[out_index]), function(original, axis))
            a = original.copy()
            assert_identical(mm.minmax(a, axis, out=(a[-1], a[0])), mm.minmax(original, axis))
        a = original.copy()
        assert_identical(mm.sum_square(a, (), out=a.T), original * original)


def test_out_overlapping_where_gives_same_result(isa):
    a = make_random_mask((70, 70), 0.05)
    where = make_random_mask((70, 70), seed=1)
    expected = mm.max(a, 0, where=where)
    assert_identical(mm.max(a, 0, where=where, out=where[::-1, -1]), expected)


@pytest.mark.parametrize(
    "invalid_out",
    [
        np.full(4, 7, "f4"),
        np.full((1, 3), 7, "f4"),
        np.full((), 7, "f4"),
        np.full(3, 7, "f8"),
        np.full(3, 7, "i4"),
        layout_byteswapped(np.full(3, 7, "f4")),
        layout_read_only(np.full(3, 7, "f4")),
        [7, 7, 7],
    ],
    ids=["length", "ndim", "scalar", "wider", "kind", "swapped", "read-only", "list"],
)
def test_out_invalid_raises_and_preserves_other_outputs(invalid_out):
    a = np.ones((2, 3), "f4")
    valid_out = np.full(3, 7, "f4")
    for function in (
        lambda: mm.min(a, 0, out=invalid_out),
        lambda: mm.mean(a, 0, out=invalid_out),
        lambda: mm.minmax(a, 0, out=(valid_out, invalid_out)),
        lambda: mm.reduce(a, ("sum", "std"), 0, out=(valid_out, invalid_out)),
    ):
        with pytest.raises((TypeError, ValueError), match="out"):
            function()
        assert np.all(np.equal(invalid_out, 7))
        assert np.all(valid_out == 7)


def test_out_wrong_count_raises():
    out = np.full(3, 7.0)
    for outs in (out, (out,), (out, out.copy(), out.copy())):
        with pytest.raises((TypeError, ValueError), match="out"):
            mm.minmax(np.ones((2, 3)), 0, out=outs)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"axis": 2}, AxisError),
        ({"where": np.ones(4, bool)}, ValueError),
        ({"skip": "zero"}, ValueError),
        ({"empty": 0.5}, ValueError),
        ({"initial": 300}, ValueError),
    ],
)
def test_out_is_unchanged_after_invalid_option(options, error):
    out = np.full(3, 7, "u1")
    with pytest.raises(error):
        mm.min(np.ones((2, 3), "u1"), **{"axis": 0, **options}, out=out)
    assert (out == 7).all()


@pytest.mark.parametrize("row_count", [3, pytest.param(300_000, marks=pytest.mark.threads)])
def test_out_is_unchanged_after_error_in_last_slice(row_count, isa):
    a = np.ones((row_count, 4), "u1")
    out = np.full(row_count, 7, "u1")
    indices = np.full(row_count, 7, np.intp)
    a[-1] = 200
    mm.set_num_threads(3)
    with pytest.raises(OverflowError):
        mm.sum(a, 1, dtype=np.uint8, out=out)
    with pytest.raises(ValueError, match="empty="):
        mm.min(a, 1, where=a == 1, out=out)
    with pytest.raises(ValueError, match="empty="):
        mm.reduce(a, ("max", "argmax"), 1, nodata=200, out=(out, indices))
    assert (out == 7).all()
    assert (indices == 7).all()
