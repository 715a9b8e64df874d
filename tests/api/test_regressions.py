"""Bugs that other libraries have had, each generalized over dtypes, layouts and lengths."""

import itertools
import tracemalloc

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    EDGE_LENGTHS,
    FLOAT_DTYPES,
    HALF_FLOAT_DTYPES,
    INTEGER_DTYPES,
    LAYOUTS,
    NUMERIC_DTYPES,
    get_limits,
    layout_channel,
    layout_fortran,
    layout_original,
    layout_reversed,
    make_nans,
    make_random_array,
    parametrize_dtype,
    replace_diagonal,
)
from support.assertions import assert_identical, check_reductions
from support.calls import bind_call, get_supported_calls, iterate_isas
from support.reference import Slices, cast, get_supported_ops

LENGTHS = (2, 4, 7, 8, 17, 33, 70)


def generate_row_reducers(rows):
    """For each ISA and code path, yields a function that applies a reduction to each of `rows`."""
    rows = np.ascontiguousarray(rows)
    views = [
        layout(rows)
        for layout in (layout_original, layout_fortran, layout_reversed, layout_channel)
    ]
    for _ in iterate_isas():
        for view in views:
            yield lambda function, view=view: function(view, 1)
        yield lambda function: np.array([function(row) for row in rows])


def assert_on_every_path(function, rows, expected):
    for reduce_rows in generate_row_reducers(rows):
        assert_identical(reduce_rows(function), np.broadcast_to(expected, len(rows)))


@pytest.mark.slow
def test_mean_float32_long_input_does_not_lose_terms(isa):
    a = np.ones((20_000_000, 2), "f4")
    assert_identical(mm.mean(a, 0), [1, 1], "f4")
    assert_identical(mm.sum(a.reshape(2, -1), 1), [2e7, 2e7], "f4")


@parametrize_dtype(HALF_FLOAT_DTYPES)
def test_sum_half_precision_uses_wide_accumulator(dtype):
    for width in (2, 70):
        for function in (mm.sum, mm.sum_square):
            assert_on_every_path(function, np.ones((width, 5000), dtype), cast(5000, dtype))


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "u4", "i8", "u8"])
def test_std_large_mean_has_no_cancellation(dtype):
    for repeats in (1, 4, 35, 2500):
        pressures = np.tile(np.array([101_320, 101_330], dtype), (9, repeats))
        for reduce_rows in generate_row_reducers(pressures):
            assert reduce_rows(mm.std) == pytest.approx(5, rel=1e-6)


@parametrize_dtype(INTEGER_DTYPES)
def test_sum_square_integer_limits_do_not_wrap(dtype):
    assert mm.sum_square(np.array([200], "i2")) == 40_000
    for value, length in itertools.product(get_limits(dtype), (1, 2, 70)):
        for reduce_rows in generate_row_reducers(np.full((19, length), value)):
            assert reduce_rows(mm.sum_square) == pytest.approx(int(value) ** 2 * length, rel=3e-14)


@parametrize_dtype(INTEGER_DTYPES[::2])
def test_absmax_signed_minimum_does_not_wrap(dtype):
    magnitude = np.array(2 ** (8 * dtype.itemsize - 1), f"u{dtype.itemsize}")
    for length in LENGTHS:
        rows = replace_diagonal(np.full((length, length), 5, dtype), get_limits(dtype)[0])
        assert_on_every_path(mm.absmax, rows, magnitude)


@parametrize_dtype(FLOAT_DTYPES)
def test_min_max_nan_at_any_index_propagates(dtype):
    for length in (*range(4, 20), 33, 70):
        rows = np.ones((length - 2, length), dtype)
        for start, row in enumerate(rows):
            row[start : start + 3] = np.nan
        for function in (mm.min, mm.max):
            assert_on_every_path(function, rows, cast(np.nan, dtype))


@parametrize_dtype(FLOAT_DTYPES)
def test_nanmin_nanmax_signaling_nan_does_not_reset_accumulator(dtype):
    for length, signaling_nan in itertools.product(LENGTHS[1:], make_nans(dtype)[[1, 4]]):
        rows = np.full((length, length), signaling_nan, dtype)
        rows[:, -2:] = 5
        assert_on_every_path(mm.nanmin, replace_diagonal(rows, 1), cast(1, dtype))
        assert_on_every_path(mm.nanmax, replace_diagonal(rows, 9), cast(9, dtype))


@parametrize_dtype(NUMERIC_DTYPES)
def test_extrema_data_equal_to_identity_return_first_element(dtype):
    limits = cast([-np.inf, np.inf], dtype) if dtype in FLOAT_DTYPES else get_limits(dtype)
    for length, limit in itertools.product((1, 7, 70), limits):
        rows = np.full((19, length), limit, dtype)
        for function in (mm.min, mm.max, mm.nanmin, mm.nanmax):
            assert_on_every_path(function, rows, limit)
        for function in (mm.argmin, mm.argmax):
            assert_on_every_path(function, rows, np.intp(0))


@parametrize_dtype(FLOAT_DTYPES)
def test_nanargmin_nanargmax_infinity_among_nans_is_found(dtype):
    for length, limit in itertools.product(LENGTHS, (-np.inf, np.inf)):
        rows = replace_diagonal(cast(np.full((length, length), np.nan), dtype), limit)
        for function in (mm.nanargmin, mm.nanargmax):
            assert_on_every_path(function, rows, np.arange(length, dtype=np.intp))


@parametrize_dtype(FLOAT_DTYPES)
def test_min_max_signed_zeros_in_any_order_are_ordered(dtype):
    for length in (7, 8):
        rows = cast(list(itertools.product((0.0, -0.0), repeat=length))[1:-1], dtype)
        assert_on_every_path(mm.min, rows, cast(-0.0, dtype))
        assert_on_every_path(mm.max, rows, cast(0.0, dtype))


@parametrize_dtype(FLOAT_DTYPES)
def test_min_max_negative_floats_are_ordered(dtype):
    for length, fill_value in itertools.product(LENGTHS, (2, -2)):
        rows = np.full((length, length), fill_value, dtype)
        assert_on_every_path(mm.min, replace_diagonal(rows, -5), cast(-5, dtype))
        assert_on_every_path(mm.max, replace_diagonal(-abs(rows), -1), cast(-1, dtype))


@parametrize_dtype(ALL_DTYPES)
def test_reductions_ignore_stride_of_length_1_axis(dtype):
    assert mm.max(np.moveaxis(np.zeros((1, 500, 2), dtype), 0, -1)) == np.zeros((), dtype)
    a = make_random_array((50, 2), dtype)
    for inserted_axis, stride in itertools.product(range(3), (0, 1, -(2**30))):
        shape = list(a.shape)
        strides = list(a.strides)
        shape.insert(inserted_axis, 1)
        strides.insert(inserted_axis, stride)
        for axis in (None, 0, 1, 2):
            view = np.ndarray(shape, dtype, a.view("u1"), 0, strides)
            check_reductions(view, axis, [get_supported_ops(dtype)])


@parametrize_dtype(NUMERIC_DTYPES)
def test_reductions_empty_axis_tuple_reduce_no_axis(dtype):
    assert mm.sum_square([2, 3], ()).tolist() == [4, 9]
    for length in (1, 2, 70):
        a = make_random_array((3, length), dtype)
        check_reductions(a, (), layouts=(layout_original, layout_fortran, layout_channel))


@parametrize_dtype(NUMERIC_DTYPES[1:])
def test_accumulator_zero_size_chunk_does_not_affect_result(dtype, isa):
    chunks = [np.ones(0, dtype), cast([1, 2, 3], dtype)]
    for order in ((0, 1), (1, 0), (0, 0, 1, 0)):
        accumulator = mm.Accumulator(("min", "max", "argmax", "mean", "count"), axis=0)
        for k in order:
            accumulator.update(chunks[k], offset=0)
        assert accumulator.result() == (1, 3, 2, 2, 3)


@parametrize_dtype(FLOAT_DTYPES)
def test_max_backward_ties_split_gradient(dtype, isa):
    assert_identical(mm.max_backward(None, np.ones(4, dtype)), [0.25] * 4, dtype)
    for length, axis in itertools.product(EDGE_LENGTHS, (0, 1)):
        a = np.ones((length, length), dtype)
        expected_gradient = cast(1 / length, dtype)
        assert_identical(mm.max_backward(None, a, axis), np.full(a.shape, expected_gradient))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reductions_any_layout_do_not_copy_input(layout):
    """tracemalloc sees NumPy's allocations. test_memory.py measures those of the C code."""
    a = layout(np.zeros((300, 500), "f4"))
    functions = [
        bind_call(call, axis) for call in get_supported_calls(a.dtype)[:-1] for axis in (None, 0, 1)
    ]
    tracemalloc.start()
    try:
        for function in functions:
            function(a)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < a.nbytes // 8


@pytest.mark.parametrize("width", [1280, 1281])
def test_argmax_around_size_threshold_matches_reference(width):
    """Checks only the results; the benchmark compares the times of the two widths."""
    a = make_random_array((100, 2, width), "f8")
    expected = Slices(a, 0).compute_expected("argmax")
    for _ in iterate_isas():
        expected.verify(mm.argmax(a, 0))


def test_reduce_ptp_of_times_with_saturate_is_clamped():
    times = np.array([[0, 1], [-(2**62), 2**62]], "M8[ns]")
    out = np.zeros(2, "m8[ns]")
    with pytest.raises(OverflowError, match="ptp"):
        mm.reduce(times, "ptp", 1, out=out)
    assert not out.any()
    mm.reduce(times, "ptp", 1, saturate=True, out=out)
    assert out.view(np.int64).tolist() == [1, 2**63 - 1]


def test_minmax_backward_with_one_saved_result_uses_it():
    gradient = mm.minmax_backward((1.0, 2.0), [1.0, 5.0, 3.0], result=(None, 3.0))
    assert gradient.tolist() == [1, 0, 2]


def test_mean_recovered_to_bfloat16_is_rounded_once():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    # The sum overflows and then cancels. The mean is just above a tie between two bfloat16 values.
    a = np.array([1e308, 1e308, -1e308, -1e308, 0, 0, 0, 0])[:, None].repeat(64, axis=1)
    a[-1] = 8 * (1 + 2**-8 + 2**-40)
    assert (mm.mean(a, 0, dtype=bfloat16) == 1 + 2**-7).all()


def test_max_mask_saved_result_equal_to_nodata_matches_nothing():
    true_as_two = np.array(2, np.uint8).view(bool)
    assert not mm.max_mask(np.ones(70, bool), result=true_as_two, nodata=True).any()
    assert not mm.max_mask(np.zeros(70), result=-0.0, nodata=0).any()
    assert not mm.max_mask(np.full(70, np.inf), result=np.inf, skip="nonfinite").any()
