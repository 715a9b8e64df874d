"""The contract of median, quantile and percentile: values, dtypes, options and errors."""

from fractions import Fraction

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import parametrize_dtype
from support.assertions import AxisError, assert_identical, get_result_signature
from support.quantiles import (
    ALGORITHMS,
    ELEMENT_METHODS,
    INTERPOLATING_METHODS,
    check_quantiles,
    force_algorithm,
)
from support.reference import cast

METHODS = ELEMENT_METHODS + INTERPOLATING_METHODS
PROBABILITIES = np.concatenate([np.linspace(0, 1, 41), np.random.default_rng(0).random(20)])


@pytest.fixture(params=ALGORITHMS)
def algorithm(request):
    with force_algorithm(request.param):
        yield


def skip_if_numpy_differs(method):
    if method == "closest_observation" and np.lib.NumpyVersion(np.__version__) < "2.1.0":
        pytest.skip("older NumPy rounds this method's ties the other way")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("length", [1, 2, 3, 4, 10, 20, 37, 1000])
def test_quantile_with_each_method_matches_numpy(method, length):
    skip_if_numpy_differs(method)
    a = arrays.make_random_array((5, length), "f8", seed=length)
    expected = np.quantile(a, PROBABILITIES, axis=1, method=method)
    actual = mm.quantile(a, PROBABILITIES, axis=1, method=method)
    tolerance = 0 if method in ELEMENT_METHODS else 1e-15
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("method", METHODS)
def test_nanpercentile_with_each_method_matches_numpy(method, algorithm):
    skip_if_numpy_differs(method)
    a = arrays.make_random_array((30, 12), "f8")
    a = arrays.insert_random_values(a, np.array([np.nan]), 0.3)
    percents = [0, 2.5, 25, 50, 70, 100]
    expected = np.nanpercentile(a, percents, axis=0, method=method)
    actual = mm.nanpercentile(a, percents, axis=0, method=method)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-15)


@pytest.mark.parametrize("dtype", ["u1", "i4", "f4", "f8"])
@pytest.mark.parametrize("shape", [(7, 300), (8, 300), (1000, 5), (20_000, 2)])
def test_median_of_ordinary_input_equals_numpy(dtype, shape):
    a = arrays.make_random_array(shape, dtype)
    assert_identical(mm.median(a, axis=0), np.median(a, axis=0))


@parametrize_dtype(arrays.NUMERIC_DTYPES)
@pytest.mark.parametrize("axis", [None, 0, (0, 2), ()])
def test_median_as_function_or_op_equals_quantile(dtype, axis):
    a = arrays.make_random_array((4, 5, 6), dtype)
    expected = get_result_signature(mm.quantile(a, 0.5, axis))
    minimum, *medians = mm.reduce(a, ("min", "median", "median"), axis)
    medians += [mm.median(a, axis), mm.plan(a.shape, dtype, "median", axis)(a)]
    assert [get_result_signature(median) for median in medians] == [expected] * 4
    assert_identical(minimum, mm.min(a, axis))


def test_reduce_with_median_and_overflowing_mean_returns_both():
    assert mm.reduce(np.array([1.5e308, 1.7e308]), ("median", "mean")) == (1.6e308, 1.6e308)


def test_nan_functions_without_skip_exclude_nan_only():
    a = np.array([1, np.nan, 3, np.inf])
    assert np.isnan([mm.median(a), mm.quantile(a, 0), mm.percentile(a, 0)]).all()
    assert mm.nanmedian(a) == mm.nanquantile(a, 0.5) == mm.nanpercentile(a, 50) == 3
    assert mm.nanmedian(a, skip="nonfinite") == mm.nanquantile(a, 0.5, skip="nonfinite") == 2


@pytest.mark.parametrize(
    ("values", "q", "expected"),
    [
        ([2, 6, np.inf], 0.5, 6),
        ([-np.inf, 2, 6], 0.5, 2),
        ([1, np.inf], 0.01, np.inf),
        ([-np.inf, 1], 0.99, -np.inf),
        ([np.inf, np.inf], 0.3, np.inf),
        ([-np.inf, np.inf], 0.5, np.nan),
        ([-np.inf, np.inf], 0, -np.inf),
        ([-0.0, -0.0], 0.3, -0.0),
        ([0.0, -0.0], 0, -0.0),
        ([0.0, -0.0], 0.5, 0.0),
    ],
)
@parametrize_dtype(arrays.FLOAT_DTYPES)
def test_quantile_near_infinity_or_zero_follows_contract(dtype, values, q, expected, algorithm):
    assert_identical(mm.quantile(cast(values, dtype), q), cast(expected, dtype))


@parametrize_dtype(arrays.FLOAT_DTYPES)
def test_quantile_between_float_limits_does_not_overflow(dtype):
    minimum, maximum = limits = arrays.get_limits(dtype)
    results = mm.quantile(limits, [0.25, 0.5, 0.75]).astype("f8")
    assert results == pytest.approx([float(minimum) / 2, 0, float(maximum) / 2], rel=1e-15)
    assert mm.median(np.array([maximum, maximum])) == maximum


@parametrize_dtype(arrays.INTEGER_DTYPES)
def test_quantile_between_integer_limits_does_not_wrap(dtype, algorithm):
    limits = arrays.get_limits(dtype)
    assert mm.median(limits) == (float(limits[0]) + float(limits[1])) / 2
    assert_identical(mm.quantile(limits, [0, 1], method="nearest"), limits)
    assert mm.quantile(np.array([-100, 100], "i1"), 0.5) == 0


def test_quantile_with_element_method_keeps_int64_exact():
    assert mm.quantile([2**53 + 1, 2**63 - 1, 0], 0.5, method="lower") == 2**53 + 1


@pytest.mark.slow
@pytest.mark.parametrize("q", [1, np.float32(1), np.ones(1, "f2")])
def test_quantile_beyond_float32_precision_computes_rank_in_float64(q):
    a = np.zeros(2**24 + 2, "f4")
    a[12345] = 1
    assert mm.quantile(a, q) == 1


def test_median_of_bool_counts_every_nonzero_byte_as_1(algorithm):
    a = np.array([[0, 2, 255, 0]] * 70, "u1").view(bool)
    assert_identical(mm.median(a, axis=1), [0.5] * 70)
    assert_identical(mm.quantile(a, 1, axis=1, method="lower"), [True] * 70)


@parametrize_dtype(arrays.TIME_DTYPES)
def test_quantile_of_times_requires_element_method(dtype):
    a = np.array([5, 1, "NaT", 9], object).astype(dtype)
    assert np.isnat(mm.quantile(a, 0.5, method="lower"))
    assert_identical(mm.nanquantile(a, 0.5, method="lower"), a[0])
    with pytest.raises(TypeError, match=r"nanpercentile of .* lower, .*, not 'linear'"):
        mm.nanpercentile(a, 50)
    with pytest.raises(TypeError, match="median"):
        mm.median(a)


@pytest.mark.parametrize("q", [0.3, np.array(0.3), [], [0.3], [0.9, 0.1, 0.9]], ids=str)
@pytest.mark.parametrize("axis", [None, 1, -1, (2, 0), ()], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_quantile_with_any_axes_puts_q_axis_first(q, axis, keepdims):
    check_quantiles(arrays.make_random_array((3, 4, 5), "i2"), q, axis, keepdims=keepdims)


def test_quantile_of_0d_input_returns_that_value():
    assert_identical(mm.quantile(7, [0, 0.5]), [7.0, 7.0])
    assert_identical(mm.median(np.float32(7)), 7, "f4")


@pytest.mark.parametrize("q", [Fraction(1, 2), np.float16(0.5), [Fraction(1, 2)], (0.5,)], ids=repr)
def test_quantile_with_other_real_type_of_q_converts_it(q):
    assert mm.quantile([1, 2, 4], q) == 2


def test_quantile_with_more_probabilities_than_one_batch_returns_all():
    a = arrays.make_random_array((50, 9), "f4")
    check_quantiles(a, np.random.default_rng(1).random(600), 0, algorithms=ALGORITHMS)


@pytest.mark.parametrize("layout", arrays.OUTPUT_LAYOUTS)
def test_quantile_with_out_in_any_layout_fills_it(layout, algorithm):
    a = arrays.layout_reversed(arrays.make_random_array((5, 3, 40), "u1"))
    out = layout(np.zeros((2, 3, 40)))
    assert mm.quantile(a, [0.25, 0.5], 0, out=out) is out
    assert np.array_equal(out, np.quantile(a, [0.25, 0.5], 0))


def test_quantile_with_out_overlapping_input_or_q_reads_original_values():
    a = arrays.make_random_array((5, 3000), "f8")
    expected = np.quantile(a, [1, 0], 0)
    assert np.array_equal(mm.quantile(a, [1, 0], 0, out=a[:2]), expected)
    q = np.array([1, 0.5])
    assert mm.quantile([10, 20, 30], q, out=q).tolist() == [30, 20]


def test_quantile_of_empty_slice_follows_mean_or_min(algorithm):
    a = np.array([[1, 2, 9], [9, 9, 9]], "u1")
    assert_identical(mm.median(a, 1, nodata=9), [1.5, np.nan])
    assert_identical(mm.median(a, 1, nodata=9, empty=-1), [1.5, -1])
    assert_identical(mm.quantile(a, 1, 1, method="lower", nodata=9), [2, 9], "u1")
    assert_identical(mm.quantile(a, 1, 1, method="lower", where=a < 9, empty=0), [2, 0], "u1")
    out = np.full(2, 77, "u1")
    with pytest.raises(ValueError, match=r"percentile: .* empty="):
        mm.percentile(a, 50, 1, method="lower", where=a < 9, out=out)
    assert out.tolist() == [77, 77]


def test_quantile_over_zero_length_axis_follows_mean_or_min(algorithm):
    a = np.zeros((0, 3, 2), "i4")
    assert_identical(mm.median(a, (0, 2)), [np.nan] * 3)
    assert_identical(mm.quantile(a.astype("f4"), [0, 1], method="lower"), [np.nan] * 2, "f4")
    assert_identical(mm.quantile(a, 0.5, method="lower", empty=4), 4, "i4")
    assert mm.quantile(a, [0, 1], 1).shape == (2, 0, 2)
    with pytest.raises(ValueError, match=r"quantile over a zero-length axis .* empty="):
        mm.quantile(a, 0.5, method="lower")


def test_median_of_masked_array_masks_empty_slices(algorithm):
    a = np.ma.array([[1, 2, 100], [4, 5, 6]], mask=[[0, 0, 1], [1, 1, 1]])
    assert mm.median(a, 1).tolist() == [1.5, None]
    assert mm.quantile(a, [0, 1], 1, method="lower").tolist() == [[1, None], [2, None]]
    assert mm.median(a[1]) is np.ma.masked


@pytest.mark.parametrize(
    ("function", "q", "error", "message"),
    [
        (mm.quantile, 1.5, ValueError, r"q must be in the range \[0, 1\], not 1.5"),
        (mm.quantile, 10**400, ValueError, r"q must be in the range \[0, 1\]"),
        (mm.nanquantile, [0.5, -0.25], ValueError, r"q must .* not -0.25"),
        (mm.quantile, np.nan, ValueError, r"q must .* not nan"),
        (mm.percentile, [101], ValueError, r"q must be in the range \[0, 100\], not 101"),
        (mm.quantile, [[0.5]], ValueError, r"q must be a scalar or 1-D, but has shape \(1, 1\)"),
        (mm.quantile, "0.5", TypeError, r"q must be a real number .* not '0.5'"),
        (mm.quantile, None, TypeError, r"q must be a real number .* not None"),
        (mm.quantile, 0.5j, TypeError, r"q must be a real number"),
        (mm.quantile, np.ma.array([0.5], mask=True), TypeError, r"q must be a real number"),
    ],
)
def test_quantile_with_invalid_q_raises(function, q, error, message):
    with pytest.raises(error, match=message):
        function([1, 2], q)


@pytest.mark.parametrize("method", ["cubic", None, ["linear"]], ids=repr)
def test_quantile_with_unknown_method_raises(method):
    with pytest.raises(ValueError, match=r"method must be one of linear, .*, not "):
        mm.quantile([1, 2], 0.5, method=method)


def test_quantile_with_sequence_q_describes_original_input_in_errors():
    a = np.ones((2, 3))
    with pytest.raises(AxisError, match=r"axis -3 .* dimension 2"):
        mm.quantile(a, [0.5], axis=-3)
    with pytest.raises(ValueError, match=r"where has shape \(1, 2, 3\).* \(2, 3\)"):
        mm.quantile(a, [0.5], where=np.ones((1, 2, 3), bool))
