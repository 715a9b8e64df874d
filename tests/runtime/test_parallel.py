"""Inputs large enough to be split into blocks, shards and tiles, and reduced by several threads."""

import math

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    LAYOUTS,
    get_limits,
    insert_random_values,
    layout_fortran,
    layout_original,
    layout_reversed,
    make_nans,
    make_random_array,
    make_random_mask,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import THREAD_COUNTS, check_backward, check_reductions, get_result_signature
from support.reference import ALL_OPS

pytestmark = pytest.mark.threads

# (shape, axis). resolve_shape replaces None with the length that gives about 1.1 MB.
CASES = {
    "flat": ((None,), None),
    "few long rows": ((3, None), 1),
    "rows": ((None, 1000), 1),
    "columns": ((None, 1000), 0),
    "few wide columns": ((5, None), 0),
    "groups of 32": ((None, 32), 1),
    "channels": ((None, 3), 0),
    "pixels": ((None, 3), 1),
    "NCHW per channel": ((None, 6, 28, 28), (0, 2, 3)),
    "NHWC per item and channel": ((3, None, 14, 20), (1, 2)),
    "7x7 pools": ((4, None, 7, 7), (2, 3)),
    "sensors of three axes": ((None, 4, 3), (0, 2)),
    "strips of pixels": ((None, 2, 300, 3), (0, 2)),
    "alternate axes": ((5, 7, None, 9, 4), (0, 2, 4)),
}
DTYPE_CYCLE = [np.dtype(name) for name in ("f4", "u1", "f8", "i2", "f2", "i8", "u4")]


def resolve_shape(shape, dtype, nbytes=1_100_000):
    bytes_per_index = math.prod(n for n in shape if n is not None) * dtype.itemsize
    return tuple(nbytes // bytes_per_index + 1 if n is None else n for n in shape)


def select_for_case(choices, case, offset=0):
    """Assigns `choices` to cases round-robin, because all combinations would take minutes."""
    return choices[(list(CASES).index(case) + offset) % len(choices)]


@pytest.mark.parametrize("case", CASES)
def test_reductions_multithreaded_match_reference(case):
    shape, axis = CASES[case]
    dtype = select_for_case(DTYPE_CYCLE, case)
    check_reductions(make_random_array(resolve_shape(shape, dtype), dtype), axis)


@pytest.mark.parametrize("case", CASES)
def test_argmin_argmax_ties_across_shards_return_first(case):
    shape, axis = CASES[case]
    dtype = select_for_case(DTYPE_CYCLE, case, 2)
    a = make_random_array(resolve_shape(shape, dtype), dtype)
    a = insert_random_values(a, get_limits(dtype), probability=1e-4)
    check_reductions(a, axis, [("min", "argmin", "argmax")], LAYOUTS)


@pytest.mark.parametrize("case", CASES)
def test_reductions_multithreaded_with_filters_match_reference(case):
    shape, axis = CASES[case]
    dtype = np.dtype(select_for_case(("f4", "f8"), case))
    a = make_random_array(resolve_shape(shape, dtype), dtype)
    a = insert_random_values(a, make_nans(dtype))
    where = make_random_mask(a.shape)
    where.reshape(-1)[: a.size // 2] = False  # some shards have no valid element
    layout = select_for_case(LAYOUTS, case)
    check_reductions(a, axis, [ALL_OPS], [layout], where=where, skip="nan", empty=1)
    check_reductions(a, axis, ["minmax"], skip="nan")


@pytest.mark.parametrize("case", CASES)
def test_backward_multithreaded_matches_reference(case):
    shape, axis = CASES[case]
    dtype = np.dtype(select_for_case(("f4", "f8"), case))
    ties = select_for_case(("split", "first", "all"), case)
    a = make_tied_array(resolve_shape(shape, dtype, nbytes=600_000), dtype)
    layouts = (layout_original, layout_original, layout_fortran, layout_original, layout_reversed)
    check_backward(a, axis, [select_for_case(layouts, case)], [ties])


@parametrize_dtype([np.dtype("f4"), np.dtype("f8")])
def test_sums_bits_do_not_depend_on_thread_count(dtype, isa):
    """The input is large enough to wake the pool, and its sum depends on the order of additions."""
    a = np.tile(make_random_array(30_011, dtype) ** 15, 10_000_000 // (30_011 * dtype.itemsize))
    a = a[: len(a) // 3000 * 3000]
    for shape, axis in (((-1,), None), ((-1, 3), 0), ((-1, 1000), 0), ((3, -1), 1)):
        results = []
        for thread_count in THREAD_COUNTS:
            mm.set_num_threads(thread_count)
            result = mm.reduce(a.reshape(shape), ("sum", "var"), axis, dtype=np.float64)
            default_dtype_result = mm.reduce(a.reshape(shape), ("sum", "sum_square", "var"), axis)
            results.append(get_result_signature(result + default_dtype_result))
        assert results == results[:1] * len(results)
