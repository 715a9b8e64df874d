"""Sums and variances of finite input are correct whenever the result is representable."""

import math
from decimal import Context, Decimal
from fractions import Fraction

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.assertions import assert_identical, check_all_configurations, get_result_signature
from support.subprocesses import requires_64_bits

OPS = ("sum", "mean", "sum_square", "var", "std")
AXES = (None, 0, 1, 2, (0, 1), (0, 2), (1, 2))
SHAPE = (3, 5, 37)
SCALES = {"sum_overflows": 1.7e308, "squares_overflow": 1e154, "squares_underflow": 1e-160}
SMALLEST_SUBNORMAL = 5e-324


def to_decimal(fraction):
    return Context(prec=40).divide(Decimal(fraction.numerator), Decimal(fraction.denominator))


def compute_bounds(values, op, ddof):
    """Returns the float64 interval that the documented error bound allows for one slice."""
    terms = [Fraction(value) for value in values]
    if op in ("var", "std"):
        mean = sum(terms) / len(terms)
        exact = to_decimal(sum((term - mean) ** 2 for term in terms) / (len(terms) - ddof))
        exact = exact.sqrt() if op == "std" else exact
        error = exact / 10**6
    else:
        terms = [term**2 if op == "sum_square" else term for term in terms]
        divisor = len(terms) if op == "mean" else 1
        exact = to_decimal(sum(terms) / divisor)
        error = to_decimal(sum(map(abs, terms)) / divisor * 256 / 2**53)
    return float(exact - error) - SMALLEST_SUBNORMAL, float(exact + error) + SMALLEST_SUBNORMAL


def make_verifier(a, axis, ops, is_valid=True, ddof=0):
    """Returns a function that verifies the results of `ops` over the valid elements of `a`."""
    axes = tuple(range(a.ndim)) if axis is None else tuple(np.atleast_1d(axis))
    length = math.prod(a.shape[i] for i in axes)
    rows, valid_rows = (
        np.moveaxis(array, axes, range(-len(axes), 0)).reshape(-1, length)
        for array in (a, np.broadcast_to(is_valid, a.shape))
    )
    slices = [row[valid].tolist() for row, valid in zip(rows, valid_rows, strict=True)]
    bounds = [np.array([compute_bounds(values, op, ddof) for values in slices]).T for op in ops]

    def verify_results(results):
        for op, result, (lower, upper) in zip(ops, results, bounds, strict=True):
            actual = np.ravel(result)
            is_correct = (lower <= actual) & (actual <= upper)
            assert is_correct.all(), f"{op}: {actual[~is_correct]} is not {lower[~is_correct]}"
        return get_result_signature(tuple(results))

    return verify_results


def make_scaled_array(scale, shape=SHAPE):
    """Returns values of magnitude `scale`, except that index 1 of axis 0 has ordinary ones."""
    a = np.random.default_rng(0).uniform(-0.5, 1, shape)
    a[::2] *= scale
    return a


def make_offset_array(dtype, offset, shape=SHAPE):
    return np.random.default_rng(0).integers(0, 200, shape).astype(dtype) + np.array(offset, dtype)


parametrize_scale = pytest.mark.parametrize("scale", SCALES.values(), ids=SCALES)
parametrize_offset = pytest.mark.parametrize(
    ("dtype", "offset"),
    [("i8", 17 * 10**17), ("i8", -(2**63)), ("i8", 2**63 - 200), ("u8", 2**64 - 200)],
)


@pytest.mark.parametrize(
    ("op", "values", "expected"),
    [
        ("std", [1e153] + [0] * 999, 3.1607e151),
        ("mean", [1.5e308] * 2, 1.5e308),
        ("sum", [1.5e308] * 40 + [-1.5e308] * 39, 1.5e308),
        ("var", [1.5e308] * 3, 0),
        ("std", [-1.5e308, 1.5e308], 1.5e308),
        ("std", [1e-200, 3e-200], 1e-200),
        ("std", [0, 2 * SMALLEST_SUBNORMAL], SMALLEST_SUBNORMAL),
        ("sum_square", [1e-162] * 1000, 1e-321),
        ("sum", [1.5e308] * 40 + [-np.inf], -np.inf),
        ("std", 17 * 10**17 + np.array([0, 100, 200]), 81.65),
    ],
)
def test_functions_intermediate_out_of_range_gives_known_value(op, values, expected, isa):
    a = np.array(values)
    function = getattr(mm, op)
    for result in (function(a), function(a[::-1]), function(a, skip="nan"), *function(a[None], 1)):
        assert result == pytest.approx(expected, rel=1e-4, abs=0)


@parametrize_scale
@pytest.mark.parametrize("axis", AXES, ids=str)
def test_reduce_extreme_float64_is_accurate_in_every_layout(scale, axis):
    a = make_scaled_array(scale)
    verify_results = make_verifier(a, axis, OPS)

    def verify_view(view):
        verify_results([getattr(mm, op)(view, axis) for op in OPS])
        verify_results(mm.reduce(view, OPS, axis))

    for layout in arrays.LAYOUTS:
        check_all_configurations(verify_view, layout(a))


@parametrize_scale
@pytest.mark.parametrize("axis", [None, 0, 2])
@pytest.mark.parametrize("option", ["where", "skip", "nodata", "masked"])
def test_reduce_extreme_float64_with_filter_is_accurate(scale, axis, option, isa):
    a = make_scaled_array(scale)
    is_valid = arrays.make_random_mask(SHAPE, 0.7)
    is_valid[:2] = True
    is_valid[..., :2] = True
    excluded_value = np.inf if option == "skip" else 0.75 * scale
    a[~is_valid] = excluded_value
    verify_results = make_verifier(a, axis, OPS, is_valid, ddof=1)
    if option == "masked":
        verify_results(mm.reduce(np.ma.array(a, mask=~is_valid), OPS, axis, ddof=1))
    else:
        value = {"where": is_valid, "skip": "nonfinite", "nodata": excluded_value}[option]
        verify_results(mm.reduce(a, OPS, axis, ddof=1, keepdims=True, **{option: value}))


@pytest.mark.threads
@parametrize_scale
def test_reduce_extreme_float64_is_independent_of_thread_count(scale):
    column = make_scaled_array(scale, (3, 1000))[0]
    a = np.tile(column, 64)
    verify_results = make_verifier(column, None, ("mean", "std"))
    check_all_configurations(lambda view: verify_results(mm.reduce(view, ("mean", "std"))), a)


@parametrize_scale
def test_reduce_bins_extreme_float64_is_accurate(scale, isa):
    a = make_scaled_array(scale, (3, 36))
    verify_results = make_verifier(a.reshape(3, 4, 9), 2, OPS)
    verify_results(mm.reduce_bins(a, OPS, size=9, axis=1))
    verify_results(mm.reduce_bins(a, OPS, edges=range(0, 37, 9), axis=1))


@parametrize_scale
@pytest.mark.parametrize("layout", arrays.OUTPUT_LAYOUTS)
def test_reduce_extreme_float64_with_out_is_accurate(scale, layout):
    a = make_scaled_array(scale)
    outs = tuple(layout(np.zeros(SHAPE[:2])) for _ in OPS)
    mm.reduce(a, OPS, 2, out=outs)
    make_verifier(a, 2, OPS)(outs)


@parametrize_scale
def test_std_extreme_float64_with_overlapping_out_reads_original_input(scale):
    a = make_scaled_array(scale)
    verify_results = make_verifier(a, 0, ("std",))
    verify_results([mm.std(a, 0, out=a[0])])


@parametrize_scale
@pytest.mark.parametrize("empty", [None, 0, 1e-300, np.inf, -np.inf, np.nan])
def test_reduce_extreme_float64_keeps_result_of_empty_slice(scale, empty):
    a = make_scaled_array(scale, (3, 37))
    results = mm.reduce(a, OPS, 1, where=[[True], [True], [False]], empty=empty)
    make_verifier(a[:2], 1, OPS)([result[:2] for result in results])
    expected = [0, np.nan, 0, np.nan, np.nan] if empty is None else [empty] * len(OPS)
    np.testing.assert_array_equal([result[2] for result in results], expected)


@parametrize_scale
def test_reduce_extreme_float64_keeps_bits_of_other_slices(scale, isa):
    a = make_scaled_array(scale)
    ops = (*OPS, "max", "argmin")
    ordinary_results = mm.reduce(make_scaled_array(1), ops, 2)
    for result, expected in zip(mm.reduce(a, ops, 2), ordinary_results, strict=True):
        assert_identical(result[1], expected[1])


def test_reduce_nonfinite_slice_beside_overflow_stays_nonfinite():
    a = np.array([[1.5e308, 1.5e308], [np.nan, 1], [np.inf, 1], [np.inf, -np.inf]])
    mean, variance = mm.reduce(a, ("mean", "var"), 1)
    np.testing.assert_array_equal(mean, [1.5e308, np.nan, np.inf, np.nan])
    np.testing.assert_array_equal(variance, [0, np.nan, np.nan, np.nan])


def test_var_large_constant_slice_beside_underflow_is_zero():
    a = np.array([[1e-200, 3e-200], [1e200, 1e200]])
    np.testing.assert_allclose(mm.std(a, 1), [1e-200, 0], rtol=1e-6)


@arrays.parametrize_dtype(arrays.NARROW_FLOAT_DTYPES)
def test_reduce_overflow_with_narrow_result_dtype_is_recovered(dtype):
    a = np.array([[2.0**1023] * 64, [2.0**1023] * 32 + [-(2.0**1023)] * 32, [1, 3] * 32])
    total, variance = mm.reduce(a, ("sum", "var"), 1, dtype=dtype)
    assert_identical(total, [np.inf, 0, 128], dtype)
    assert_identical(variance, [0, np.inf, 1], dtype)


def test_reduce_recovery_under_numpy_errstate_raise_does_not_raise():
    with np.errstate(all="raise"):
        assert mm.sum([1.5e308, 1.5e308]) == np.inf
        assert mm.var([1e-200, 3e-200]) == 0


@parametrize_offset
@pytest.mark.parametrize("axis", AXES, ids=str)
def test_var_64_bit_integers_with_large_offset_is_accurate(dtype, offset, axis):
    a = make_offset_array(dtype, offset)
    verify_results = make_verifier(a, axis, ("var", "std", "mean"))

    def verify_view(view):
        verify_results([mm.var(view, axis), mm.std(view, axis), mm.mean(view, axis)])
        verify_results(mm.reduce(view, ("var", "std", "mean"), axis))

    for layout in arrays.LAYOUTS:
        check_all_configurations(verify_view, layout(a))


@parametrize_offset
@pytest.mark.parametrize("axis", [None, 0, 2])
def test_var_64_bit_integers_with_large_offset_and_filter_is_accurate(dtype, offset, axis, isa):
    a = make_offset_array(dtype, offset)
    is_valid = arrays.make_random_mask(SHAPE, 0.7)
    is_valid[1:] = True
    is_valid[..., -2:] = True
    a[~is_valid] = 7
    verify_results = make_verifier(a, axis, ("var", "std"), is_valid, ddof=1)
    verify_results(mm.reduce(a, ("var", "std"), axis, where=is_valid, ddof=1))
    verify_results(mm.reduce(a, ("var", "std"), axis, nodata=7, ddof=1))


@parametrize_offset
def test_var_64_bit_integers_with_large_offset_merges_accurately(dtype, offset):
    a = make_offset_array(dtype, offset, (4, 250))
    verify_results = make_verifier(a, None, ("var", "std"))
    accumulator = mm.Accumulator(("var", "std"))
    for chunk in a:
        accumulator.update(chunk)
    verify_results(accumulator.result())
    large_array = np.tile(a, (64, 1))
    check_all_configurations(
        lambda view: verify_results(mm.reduce(view, ("var", "std"))), large_array
    )


@pytest.mark.parametrize("dtype", ["i8", "u8"])
def test_var_64_bit_integers_spanning_full_range_is_accurate(dtype, isa):
    a = arrays.choose_random_values(np.array(arrays.get_limits(np.dtype(dtype)), dtype), SHAPE)
    for axis in (None, 0, 2):
        make_verifier(a, axis, ("var", "std"))(mm.reduce(a, ("var", "std"), axis))


@requires_64_bits
def test_accumulator_first_chunk_over_count_limit_raises_overflow_error():
    accumulator = mm.Accumulator("count")
    with pytest.raises(OverflowError, match=r"2\*\*53"):
        accumulator.update(np.broadcast_to(np.uint8(1), 2**53 + 1))
    accumulator.update([1.0, 2.0])
    assert accumulator.result() == 2
