"""cummin and cummax."""

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import parametrize_dtype
from support.assertions import (
    AxisError,
    annotate_failure,
    assert_identical,
    check_all_configurations,
)
from support.guard_pages import GuardedBuffer
from support.reference import Slices, cast, is_float, is_time

FUNCTIONS = {"min": mm.cummin, "max": mm.cummax}


def compute_expected(op, a, axis, *, empty, min_count=1, **filters):
    """Accumulates the rank of each element among the distinct ones, in which NaN is extreme."""
    data = np.asarray(a)
    elements = Slices(a, (), **filters)
    is_valid = elements.is_valid.reshape(a.shape)
    keys = data
    if is_float(a.dtype):  # sign and magnitude, so that the zeros differ
        bits = data.view(f"i{a.itemsize}")
        keys = np.where(bits < 0, bits ^ np.iinfo(bits.dtype).max, bits)
    _, first_indices, ranks = np.unique(keys, return_index=True, return_inverse=True)
    values = data.reshape(-1)[first_indices]
    ranks = ranks.reshape(a.shape)
    if op == "min":
        values, ranks = values[::-1], len(values) - 1 - ranks
    expected = values[np.maximum.accumulate(np.where(is_valid, ranks, 0), axis)]
    has_nan = np.logical_or.accumulate(elements.is_nan.reshape(a.shape), axis)
    if has_nan.any():
        expected[has_nan] = arrays.make_nans(a.dtype)[0]
    expected[is_valid.cumsum(axis) < min_count] = empty
    return expected


def check_cumulative(a, axis, layouts=(arrays.layout_original,), **options):
    options["empty"] = cast(1, a.dtype)[()]
    for op, function in FUNCTIONS.items():
        expected = compute_expected(op, a, axis, **options)

        def verify_view(view, op=op, function=function, expected=expected):
            with annotate_failure(lambda: f"cum{op} of {a.shape}, {view.strides}, axis {axis}"):
                assert_identical(function(view, axis, **options), expected)

        for layout in layouts:
            check_all_configurations(verify_view, layout(a))


def make_random_walk(shape, dtype, axis, seed=0):
    """New extrema keep occurring, unlike in independent values."""
    walk = np.random.default_rng(seed).integers(-2, 3, shape).cumsum(axis)
    return cast(walk if is_float(np.dtype(dtype)) else abs(walk) % 128, dtype)


@parametrize_dtype(arrays.ALL_DTYPES)
def test_cumulative_at_edge_lengths_matches_reference(dtype):
    special_values = arrays.make_special_values(dtype)
    for seed, length in enumerate(arrays.EDGE_LENGTHS):
        a = arrays.make_random_array((length, 3 + seed), dtype, seed)
        a = arrays.insert_random_values(a, special_values, 0.02 * (seed % 3), seed)
        for axis in (0, 1):
            check_cumulative(a, axis, arrays.C_AND_FORTRAN)


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
def test_cumulative_in_every_layout_matches_reference(dtype):
    for axis in range(3):
        a = make_random_walk((5, 37, 41), dtype, axis)
        check_cumulative(a, axis, arrays.LAYOUTS)
        where = arrays.make_random_mask(a.shape[1:], 0.3)
        check_cumulative(a, axis, arrays.LAYOUTS, where=where, min_count=2)


@parametrize_dtype(arrays.ALL_DTYPES)
def test_cumulative_with_filters_matches_reference(dtype):
    special_values = arrays.make_special_values(dtype)
    a = arrays.insert_random_values(arrays.make_tied_array((45, 70), dtype), special_values, 0.3)
    masked = np.ma.array(a, mask=arrays.make_random_mask(a.shape, 0.5, seed=1))
    where = arrays.make_random_mask(a.shape, 0.2)
    nodata = cast(0, dtype)[()] if is_time(dtype) else 0
    for axis in (0, 1):
        check_cumulative(a, axis, skip="nan")
        check_cumulative(a, axis, skip="nonfinite", nodata=nodata, min_count=9)
        check_cumulative(a, axis, min_count=50)
        check_cumulative(masked, axis, where=where)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [((70_001,), 0), ((24_000, 3), 0), ((2000, 40), 0), ((9, 8200), 0), ((24_000, 3), 1)],
)
def test_cumulative_on_threads_matches_reference(shape, axis):
    a = make_random_walk(shape, "f4", axis)
    check_cumulative(a, axis)
    where = arrays.make_random_mask(shape, 0.01)
    check_cumulative(a, axis, where=where, min_count=1 + shape[axis] // 200)


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
def test_cumulative_next_to_guard_pages_stays_in_bounds(dtype, isa):
    input_buffer, mask_buffer, out_buffer = (GuardedBuffer() for _ in range(3))
    for length in arrays.EDGE_LENGTHS:
        a = arrays.make_random_array((3, length), dtype)
        where = arrays.make_random_mask(a.shape)
        for axis, at_end, step in [(0, True, 1), (1, True, 1), (1, False, -1), (0, False, 2)]:
            out = out_buffer.copy_array(a, at_end, step)
            view = input_buffer.copy_array(a, at_end, step)
            mm.cummax(view, axis, out=out)
            assert_identical(out, np.maximum.accumulate(a, axis))
            mm.cummax(view, axis, out=out, where=mask_buffer.copy_array(where, at_end), empty=0)
            assert_identical(out, compute_expected("max", a, axis, where=where, empty=0))


def test_cumulative_of_infinities_keeps_them(isa):
    assert_identical(mm.cummax([-np.inf, -np.inf, 2]), [-np.inf, -np.inf, 2])
    assert_identical(mm.cummin([np.inf, np.inf, 2], skip="nan"), [np.inf, np.inf, 2])


def test_cummax_of_bool_bytes_above_1_returns_0_or_1(isa):
    a = np.repeat(np.array([0, 200, 3], "u1"), 50).view(bool)
    assert_identical(mm.cummax(a).view("u1"), np.arange(150) >= 50, "u1")


@pytest.mark.parametrize("layout", arrays.LAYOUTS)
def test_cummax_of_masked_array_masks_results_before_first_element(layout):
    data = arrays.make_random_array((3, 40, 50), "i2")
    mask = arrays.make_random_mask(data.shape, 0.9)
    a = np.ma.array(layout(data), mask=layout(mask))
    for axis in range(3):
        result = mm.cummax(a, axis)
        assert_identical(result.mask, np.logical_and.accumulate(mask, axis))
        expected = compute_expected("max", np.ma.array(data, mask=mask), axis, empty=0)
        assert_identical(result.filled(0), expected)


def test_cummax_with_empty_results_follows_empty_policy():
    assert_identical(mm.cummax([np.nan, 1.0], skip="nan"), [np.nan, 1.0])
    assert_identical(mm.cummax([-9, 1, -9], nodata=-9), [-9, 1, 1])
    assert_identical(mm.cummax([1.0, 2.0], min_count=2), [np.nan, 2.0])


@pytest.mark.parametrize("length", [3, 300_000])
def test_cummax_with_empty_integer_result_raises_and_keeps_out(length):
    out = np.full(length, 7)
    with pytest.raises(ValueError, match="empty="):
        mm.cummax(np.arange(length), min_count=2, out=out)
    assert (out == 7).all()


@pytest.mark.parametrize("layout", arrays.OUTPUT_LAYOUTS)
def test_cummin_with_out_writes_any_layout(layout):
    a = arrays.make_random_array((35, 50), "f4")
    for axis in (0, 1):
        out = layout(np.zeros_like(a))
        assert mm.cummin(a, axis, out=out) is out
        assert_identical(out, np.minimum.accumulate(a, axis))


def test_cummax_with_out_that_overlaps_input_reads_original_values():
    a = arrays.make_random_array(1000, "f8")
    expected = np.maximum.accumulate(a)
    assert_identical(mm.cummax(a, out=a[::-1]), expected)


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (1, 1)])
def test_cummax_of_degenerate_shape_keeps_shape(shape):
    assert_identical(mm.cummax(np.ones(shape, "i4"), 0), np.ones(shape, "i4"))


def test_cummax_of_broadcast_input_matches_numpy():
    a = np.broadcast_to(arrays.make_random_array((40, 1), "f4"), (2, 40, 50))
    for axis in range(-3, 0):
        assert_identical(mm.cummax(a, axis), np.maximum.accumulate(a, axis))


@pytest.mark.parametrize(
    ("a", "options", "error", "message"),
    [
        (np.ones((2, 2)), {}, ValueError, "axis is None"),
        (np.ones(()), {}, ValueError, "axis is None"),
        (np.ones((2, 2)), {"axis": (0, 1)}, ValueError, r"axis is \(0, 1\)"),
        (np.ones(2), {"axis": 1}, AxisError, "axis 1"),
        (np.ones(2), {"min_count": -1}, ValueError, "min_count"),
        (np.ones(2), {"out": np.ones(3)}, ValueError, "out has shape"),
        (np.ones(2, complex), {}, TypeError, "complex"),
    ],
)
def test_cummax_with_invalid_argument_raises(a, options, error, message):
    with pytest.raises(error, match=message):
        mm.cummax(a, **options)
