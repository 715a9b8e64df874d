"""Expected quantiles from a full sort, and a check of minmax against them."""

from contextlib import contextmanager

import numpy as np

import minmax as mm
from minmax import _minmax
from support.arrays import layout_original
from support.assertions import annotate_failure, check_all_configurations, get_result_signature
from support.reference import NAT_TICKS, Expected, Slices, cast, is_float, is_time

ELEMENT_METHODS = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")
INTERPOLATING_METHODS = (
    "linear",
    "midpoint",
    "averaged_inverted_cdf",
    "interpolated_inverted_cdf",
    "hazen",
    "weibull",
    "median_unbiased",
    "normal_unbiased",
)
ALGORITHMS = ("network", "quickselect", "sampling", "failed_sampling")


@contextmanager
def force_algorithm(name):
    _minmax.force_selection_algorithm(name)
    try:
        yield
    finally:
        _minmax.force_selection_algorithm(None)


def _sort_rows(slices):
    """Sorts the valid elements of each row to its front, with -0 below +0."""
    values = slices.values
    keys = (~np.signbit(values), values) if is_float(slices.dtype) else (values,)
    return np.take_along_axis(values, np.lexsort((*keys, ~slices.is_valid), axis=1), axis=1)


def _compute_ranks(counts, probabilities, method):
    """Returns fractional ranks with a row for each probability: NumPy's quantiles of 0, 1, 2..."""
    unique_counts, inverse = np.unique(counts, return_inverse=True)
    ranks = np.zeros((len(probabilities), len(unique_counts)))
    for index, count in enumerate(unique_counts):
        ranks[:, index] = np.quantile(np.arange(max(count, 1.0)), probabilities, method=method)
    return ranks[:, inverse]


def _interpolate(lower, upper, weights):
    with np.errstate(all="ignore"):
        difference = upper - lower
        values = np.select(
            [weights < 0.5, weights > 0.5],
            [lower + difference * weights, upper - difference * (1 - weights)],
            (lower + upper) / 2,
        )
        values = np.where(np.isfinite(values), values, lower * (1 - weights) + upper * weights)
    return np.where(lower.view("u8") == upper.view("u8"), lower, values)


def _round_once(values, dtype):
    """ml_dtypes converts through float32, so that step rounds to odd, which makes it harmless."""
    if dtype.kind != "V":
        return cast(values, dtype)
    rounded = cast(values, np.float32)
    bits = rounded.view("u4") - (abs(rounded) > abs(values))
    return cast((bits | (abs(rounded - values) > 0)).view("f4"), dtype)


def compute_expected_quantiles(a, q, axis=None, method="linear", empty=None, **options):
    """An integer result needs `empty`, or masked input, if it has an empty slice."""
    slices = Slices(a, axis, **options)
    ranks = _compute_ranks(slices.count, np.atleast_1d(q), method)
    rows = np.pad(_sort_rows(slices), [(0, 0), (0, 1)])
    lower, upper = (rows[np.arange(len(rows)), f(ranks).astype(int)] for f in (np.floor, np.ceil))

    dtype, values = slices.dtype, lower
    if method in INTERPOLATING_METHODS or is_float(dtype):
        dtype = dtype if is_float(dtype) else np.dtype(np.float64)
        values = _interpolate(lower.astype(np.float64), upper.astype(np.float64), ranks % 1)
        values[np.isnan(values) | slices.is_nan.any(axis=1) | slices.is_empty] = np.nan
        with np.errstate(invalid="ignore"):
            values = _round_once(values, dtype)
    elif is_time(dtype):
        values[:, slices.is_nan.any(axis=1) | slices.is_empty] = NAT_TICKS
    values = values.astype(dtype)

    shape = np.shape(q) + slices.shape
    expected_mask = None
    if empty is not None:
        values[:, slices.is_empty] = empty
    elif slices.is_masked_input:
        expected_mask = np.broadcast_to(slices.is_empty, values.shape).reshape(shape)
    return Expected(values.reshape(shape), expected_mask=expected_mask)


def check_quantiles(a, q, axis=None, layouts=(layout_original,), algorithms=(None,), **options):
    """Checks mm.quantile in each layout, with each algorithm, on every ISA and thread count."""
    expected = compute_expected_quantiles(a, q, axis, **options)

    def verify_view(view):
        result = mm.quantile(view, q, axis, **options)
        expected.verify(result)
        return get_result_signature(result)

    def describe_case():
        names = sorted(options)
        return f"{algorithm} of {view.dtype} {view.shape} {view.strides}, q={q}, {axis=}, {names}"

    with annotate_failure(describe_case):
        for layout in layouts:
            view = layout(a)
            for algorithm in algorithms:
                with force_algorithm(algorithm):
                    check_all_configurations(verify_view, view)
