"""`reduce`, `reduce_to` and `batch_minmax`."""

import itertools

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    C_AND_FORTRAN,
    ONE_DTYPE_PER_SIZE,
    make_random_array,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import assert_identical, check_reductions, get_result_signature
from support.calls import repeat_for_each_isa
from support.reference import ALL_OPS, Slices


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_reduce_any_two_ops_returns_results_in_order(dtype):
    for axis in (0, 1):
        a = make_tied_array((19, 70), dtype)
        check_reductions(a, axis, list(itertools.product(ALL_OPS, repeat=2)))


def test_reduce_returns_tuple_for_sequence_and_array_for_string():
    a = np.array([[3, 1], [2, 5]])
    assert_identical(mm.reduce(a, "max", 0), [3, 5])
    assert mm.reduce(a, ("max",)) == (5,)
    assert mm.reduce(a, ["argmax", "min"]) == (3, 1)
    first, second = mm.reduce(a, ("max", "max"), 0)
    assert not np.shares_memory(first, second)


def test_reduce_passes_options_only_to_ops_that_accept_them(isa):
    a = np.array([200, 100], "u1")
    results = mm.reduce(a, ("max", "sum", "count"), dtype=np.int8, saturate=True)
    assert get_result_signature(results) == get_result_signature(
        (np.uint8(200), np.int8(127), np.intp(2))
    )
    results = mm.reduce(a, ("mean", "var", "min"), dtype=np.float32, ddof=1)
    assert get_result_signature(results) == get_result_signature(
        (np.float32(150), np.float32(5000), np.uint8(100))
    )


def test_reduce_accepts_one_empty_value_per_op(isa):
    a = np.full(3, np.nan)
    results = mm.reduce(a, ("max", "argmax", "sum", "mean"), skip="nan", empty=(0.5, -1, None, 2))
    assert results == (0.5, -1, 0, 2)
    with pytest.raises(ValueError, match="empty="):
        mm.reduce(a, ("max", "argmax"), skip="nan", empty=(0.5, None))
    with pytest.raises(ValueError, match="empty"):
        mm.reduce(a, ("max", "argmax"), empty=(1, 2, 3))


@pytest.mark.parametrize("ops", ["mode", "minmax", "nanmin", "", ("min", "Max")])
def test_ops_unknown_name_lists_valid_names(ops):
    for failing_call in (
        lambda: mm.reduce([1.0], ops),
        lambda: mm.reduce_bins([1.0], ops, bins=1),
        lambda: mm.plan((1,), "f8", ops),
        lambda: mm.Accumulator(ops),
    ):
        with pytest.raises(ValueError, match="sum_square"):
            failing_call()


@pytest.mark.parametrize("ops", [(), None, 3, (min,)])
def test_reduce_non_string_ops_raises(ops):
    with pytest.raises((TypeError, ValueError)):
        mm.reduce([1.0], ops)


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((2, 3, 4), ()),
        ((2, 1, 4), 1),
        ((1, 3, 1), (0, 2)),
        ((3, 4), 0),
        ((3, 1), (0, 2)),
        ((4,), (0, 1)),
        ((1,), None),
        ((), None),
    ],
)
def test_reduce_to_reduces_broadcast_axes(shape, axis, isa):
    a = make_random_array((2, 3, 4), "f4")
    for op in ALL_OPS:
        assert_identical(mm.reduce_to(a, shape, op), np.reshape(mm.reduce(a, op, axis), shape))


@pytest.mark.parametrize("shape", [(2, 3), (2, 2, 4), (1, 2, 3, 4), (0,), (-1,)])
def test_reduce_to_non_broadcastable_shape_raises(shape):
    with pytest.raises(ValueError, match=r"shape|broadcast"):
        mm.reduce_to(np.ones((2, 3, 4)), shape, "sum")


@parametrize_dtype(ALL_DTYPES)
def test_batch_minmax_stacks_min_and_max_per_item(dtype):
    for batch in ((), (1,), (5,), (2, 3), (0,)):
        a = make_random_array((*batch, 3, 5, 7), dtype)
        items = Slices(a, (-3, -2, -1))
        expected = np.stack([items.compute_expected(op).lower for op in ("min", "max")], -1)
        for layout in repeat_for_each_isa(C_AND_FORTRAN):
            assert_identical(mm.batch_minmax(layout(a)), expected)


def test_batch_minmax_masked_input_excludes_masked_elements():
    a = np.ma.masked_greater(np.arange(6).reshape(2, 3, 1, 1), 1)
    assert mm.batch_minmax(a).tolist() == [[0, 1], [None, None]]


@pytest.mark.parametrize("shape", [(), (4,), (4, 4)])
def test_batch_minmax_fewer_than_3_dimensions_raises(shape):
    with pytest.raises(ValueError, match=r"3|three"):
        mm.batch_minmax(np.ones(shape))
