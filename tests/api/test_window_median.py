"""The op "median" of reduce_windows. The window sizes here reach each of its methods."""

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import parametrize_dtype
from support.assertions import (
    annotate_failure,
    assert_identical,
    check_all_configurations,
    get_result_signature,
)
from support.guard_pages import GuardedBuffer
from support.reference import cast
from support.window_slices import (
    WindowSlices,
    choose_random_windows,
    make_filtered_case,
    make_windows,
)

# (shape, windows): in registers, by a network, by insertion, by ranks, and as a plain reduction.
METHOD_CASES = [
    ((14, 75), make_windows((3, 3), (0, 1))),
    ((14, 75), make_windows((4, 3), (0, 1))),
    ((2, 700), make_windows((51,), (1,))),
    ((400, 3), make_windows((70,), (0,), 1, "causal")),
    ((25, 30), make_windows((17, 18), (0, 1), 1, "same")),
    ((1300,), make_windows((1201,), (0,))),
    ((50, 60), make_windows((8, 9), (0, 1), 8)),
    ((50, 60), make_windows((17, 20), (0, 1), 19, "same")),
]


def check_median(a, layouts=(arrays.layout_original,), **options):
    reference = WindowSlices(a, **options)
    expected = reference.compute_median()

    def verify_view(view):
        with annotate_failure(lambda: f"{a.dtype} {a.shape}, {view.strides}, {options}"):
            actual = mm.reduce_windows(view, "median", **options)
            if np.ma.isMaskedArray(a):
                assert_identical(np.ma.getmaskarray(actual), reference.is_empty)
                actual = actual.filled(np.nan)
            assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            assert np.array_equal(cast(actual, "f8"), cast(expected, "f8"), equal_nan=True)
        return get_result_signature(actual)

    for layout in layouts:
        check_all_configurations(verify_view, layout(a))


def make_input(shape, dtype, seed, special_probability):
    make_array = arrays.make_tied_array if seed % 3 == 0 else arrays.make_random_array
    special_values = arrays.make_special_values(dtype)
    a = make_array(shape, dtype, seed)
    return arrays.insert_random_values(a, special_values, special_probability, seed)


@parametrize_dtype(arrays.NUMERIC_DTYPES)
def test_median_with_random_windows_matches_reference(dtype):
    rng = np.random.default_rng(2)
    for seed in range(45):
        ndim = 1 + seed % 3
        shape = tuple(rng.integers(1, (300, 30, 10)[ndim - 1], ndim))
        a = make_input(shape, dtype, seed // 3, seed % 4 / 30)
        a, filters = make_filtered_case(a, seed)
        check_median(a, **choose_random_windows(rng, shape, (80, 9, 4)[ndim - 1]), **filters)


@parametrize_dtype(arrays.NUMERIC_DTYPES)
def test_median_by_each_method_matches_reference(dtype):
    for seed, (shape, windows) in enumerate(METHOD_CASES):
        check_median(make_input(shape, dtype, seed, 0), **windows)
        check_median(make_input(shape, dtype, seed + 1, 0.003), **windows)
        where = arrays.make_random_mask(shape, 0.7)
        a = make_input(shape, dtype, seed + 2, 0.6)
        check_median(a, **windows, where=where, skip="nan", min_count=5)


@pytest.mark.parametrize(("shape", "windows"), METHOD_CASES)
def test_median_in_every_layout_matches_reference(shape, windows):
    check_median(arrays.make_random_array(shape, "f4"), arrays.LAYOUTS, **windows)


@pytest.mark.parametrize(
    ("shape", "windows"),
    [
        ((33_000,), make_windows((31,), (0,), 1, "causal")),
        ((33_000,), make_windows((1500,), (0,), 40, "same")),
        ((1100, 30), make_windows((28,), (0,))),
        ((2, 130, 128), make_windows((3, 3), (1, 2), 1, "same")),
        ((363, 92), make_windows((4, 4), (0, 1), 3, (2, 3))),
    ],
)
def test_median_in_several_blocks_matches_reference(shape, windows):
    a = arrays.make_random_array(shape, "f8")
    check_median(arrays.insert_random_values(a, np.array([np.nan]), 1e-4), **windows)


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize(
    ("shape", "windows"),
    [
        ((20_011,), make_windows((41,), (0,))),
        ((9000,), make_windows((36,), (0,), 2)),
        ((7001, 3), make_windows((20,), (0,))),
        ((45, 300), make_windows((7, 7), (0, 1))),
        ((61, 277), make_windows((6, 5), (0, 1), 1, "same")),
        ((2, 19, 70, 3), make_windows((5, 8), (1, 2))),
        ((9, 8, 140), make_windows((4, 3, 4), (0, 1, 2))),
    ],
)
def test_median_by_panels_matches_reference(shape, windows, dtype):
    """Enough windows to repay a panel's network: along rows or in segments, odd and even."""
    check_median(arrays.make_random_array(shape, dtype), **windows)


@pytest.mark.parametrize("size", [3, 5, 7, 9, 11, 15])
def test_median_of_all_binary_windows_is_majority(size, isa):
    """By the zero-one principle, this verifies the network. A 3x3 window has its own."""
    bits = (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype("i2")
    expected = np.convolve(bits.reshape(-1), np.ones(size), "valid") > size // 2
    assert_identical(mm.reduce_windows(bits.reshape(-1), "median", size), expected, "f8")
    if size == 9:
        image = np.tile(np.hstack(bits.reshape(-1, 3, 3)), (3, 1))
        check_median(image, **make_windows((3, 3), (0, 1)))


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("size", [(3, 3, 1), (1, 3, 3), (1, 9, 1), (5, 5, 1), (3, 3, 3)])
def test_median_of_compiled_lengths_in_wide_image_matches_reference(size, dtype):
    a = arrays.make_random_array((9, 100, 4), dtype)
    check_median(a, arrays.C_AND_FORTRAN, **make_windows(size, (0, 1, 2)))


def test_median_of_alternating_values_in_long_window_alternates():
    a = np.arange(60_000, dtype="i4") % 2  # the two middle ranks of a window lie far apart
    assert_identical(mm.reduce_windows(a, "median", 20_001), a[:40_000], "f8")


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
def test_median_next_to_guard_pages_stays_in_bounds(dtype, isa):
    input_buffer, mask_buffer, out_buffer = (GuardedBuffer() for _ in range(3))
    for shape, windows in METHOD_CASES:
        a = arrays.make_random_array(shape, dtype)
        where = arrays.make_random_mask(shape, 0.9)
        expected = mm.reduce_windows(a, "median", where=where, **windows)
        for at_end, step in [(True, 1), (False, -1), (True, 2)]:
            out = out_buffer.copy_array(np.zeros_like(expected), at_end, step)
            mask = mask_buffer.copy_array(where, at_end, step)
            view = input_buffer.copy_array(a, at_end, step)
            mm.reduce_windows(view, "median", where=mask, out=out, **windows)
            assert_identical(out, expected)


def test_median_with_skipped_nan_keeps_order_of_other_elements(isa):
    actual = mm.reduce_windows([9, np.nan, 1, 5, 3, 7, 2], "median", 3, skip="nan")
    assert_identical(actual, [5.0, 3.0, 3.0, 5.0, 3.0])


def test_median_of_extreme_values_neither_overflows_nor_wraps(isa):
    assert_identical(mm.reduce_windows([2, 6, np.inf], "median", 3), [6.0])
    assert_identical(mm.reduce_windows([1.5e308, 1.7e308], "median", 2), [1.6e308])
    assert_identical(mm.reduce_windows(np.array([-100, 100], "i1"), "median", 2), [0.0])


def test_median_of_zeros_orders_them_by_sign(isa):
    actual = mm.reduce_windows(np.tile([-0.0, 0.0], 50), "median", 3)
    assert_identical(actual, np.tile([-0.0, 0.0], 49))


def test_median_with_other_ops_gives_each_its_empty_value():
    ops = ("median", "max", "median")
    actual = mm.reduce_windows([1, 4, 2], ops, 2, padding="causal", min_count=2, empty=(-1, -2, -3))
    assert [result.tolist() for result in actual] == [[-1, 2.5, 3], [-2, 4, 4], [-3, 2.5, 3]]


def test_median_of_windows_longer_than_axis_is_median_of_axis():
    a = arrays.make_random_array((4, 9), "f8")
    actual = mm.reduce_windows(a, "median", 10**9, 1, padding="same")
    assert_identical(actual, np.repeat(np.median(a, 1, keepdims=True), 9, 1))
