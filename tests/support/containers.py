"""Checks that the functions read a container as a given array, or that they all reject it."""

import numpy as np
import pytest

import minmax as mm
from support.assertions import assert_identical

OPTIONAL_LIBRARIES = {
    "astropy",
    "dask",
    "ml_dtypes",
    "onnx",
    "pandas",
    "pint",
    "polars",
    "pyarrow",
    "scipy",
    "threadpoolctl",
    "torch",
    "xarray",
}
OPS = ("min", "max", "argmax", "count")
MAX_EXACT_INTEGER = 2**53  # the next integer is the first that float64 rounds


def accumulate_chunk(chunk):
    accumulator = mm.Accumulator("max")
    accumulator.update(chunk)
    return accumulator.result()


# Each takes the container as its input, and returns a tuple.
INPUT_CALLS = (
    lambda a: mm.reduce(a, ("min", "max", "count"), axis=()),
    lambda a: mm.reduce(a, OPS, axis=0, keepdims=True),
    lambda a: mm.reduce_bins(a, OPS, size=2, axis=0),
    lambda a: (mm.max_mask(a),),
    lambda a: (accumulate_chunk(a),),
)
OTHER_ARGUMENT_CALLS = (
    lambda where: mm.max(np.ones(3), where=where),
    lambda grad: mm.max_backward(grad, np.ones(3), axis=()),
)


def make_masked(values, dtype=None):
    """Returns a masked array that is masked where the nested list `values` has None."""
    items = np.array(values, object)
    is_null = np.equal(items, None)
    data = np.where(is_null, items[~is_null][0], items).tolist()
    return np.ma.array(data, dtype, mask=is_null)


def assert_same_masked(actual, expected):
    """Compares the array type, the mask, and the dtype and bits of the unmasked values."""
    assert np.ma.isMaskedArray(actual) == np.ma.isMaskedArray(expected)
    assert_identical(np.ma.getmaskarray(actual), np.ma.getmaskarray(expected))
    assert_identical(np.ma.compressed(actual), np.ma.compressed(expected))


def check_read_as(container, expected_array):
    for call in INPUT_CALLS:
        for actual, expected in zip(call(container), call(expected_array), strict=True):
            assert_same_masked(actual, expected)


def check_rejected(container, pattern, calls=INPUT_CALLS + OTHER_ARGUMENT_CALLS):
    for call in calls:
        with pytest.raises(TypeError, match=pattern):
            call(container)
