"""The behavior of the libraries that minmax replaces, without their bugs."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    C_AND_FORTRAN,
    layout_channel,
    layout_cropped,
    make_random_array,
    make_tied_array,
    replace_diagonal,
)
from support.assertions import AxisError, assert_identical, check_reductions
from support.reference import SUM_OPS

SHAPE = (2, 3, 5, 19)
AXES_LISTS = [axes for n in range(1, 5) for axes in itertools.combinations(range(4), n)]


def test_plan_and_min_match_mivisionx_reduce_min_layer(isa):
    a = make_random_array(SHAPE, "f4")
    axis_arguments = [None, *AXES_LISTS, *(tuple(k - 4 for k in axes) for axes in AXES_LISTS)]
    settings = list(itertools.product(axis_arguments, (False, True)))
    nodes = [
        mm.plan(SHAPE, np.float32, "min", axes, keepdims=keepdims) for axes, keepdims in settings
    ]
    for node, (axes, keepdims) in zip(nodes, settings, strict=True):
        expected = a.min(axes, keepdims=keepdims)
        assert node.shape == expected.shape
        assert_identical(node(a), expected)
        assert_identical(mm.min(a, axes, keepdims=keepdims), expected)
    with pytest.raises(AxisError):
        mm.plan(SHAPE, np.float32, "min", (1, 4))


def test_reduce_to_matches_ccv_reduce_min_forward(isa):
    a = make_random_array(SHAPE, "f4")
    for axes, layout in itertools.product(AXES_LISTS, (layout_cropped, layout_channel)):
        expected = a.min(axes, keepdims=True)
        assert_identical(mm.reduce_to(layout(a), expected.shape, "min"), expected)
        out = layout(np.zeros_like(expected))
        mm.min(layout(a), axes, keepdims=True, out=out)
        assert_identical(out, expected)
    a = np.array([[np.inf, np.inf], [1, np.nan]], "f4")
    assert_identical(mm.reduce_to(a, (2, 1), "min"), [[np.inf], [np.nan]], "f4")


def test_backward_matches_ccv_reduce_min_backward(isa):
    a = make_tied_array(SHAPE, "f4")
    function_sets = ((np.min, mm.min_backward, mm.min_mask), (np.max, mm.max_backward, mm.max_mask))
    for axes, (forward, backward, mask) in itertools.product(AXES_LISTS, function_sets):
        forward_result = forward(a, axes, keepdims=True)
        grad = make_random_array(forward_result.shape, "f4")
        is_match = a == forward_result
        actual = backward(grad, a, result=forward_result, ties="all")
        assert_identical(actual, np.where(is_match, grad, 0), "f4")
        assert_identical(backward(None, a, result=forward_result, ties="all"), is_match, "f4")
        assert_identical(mask(a, result=forward_result, dtype=np.float32), is_match, "f4")


@pytest.mark.threads
def test_batch_minmax_matches_arm_compute_library_min_max_layer(isa):
    a = make_random_array(SHAPE, "f4")
    expected = np.stack([a.min((1, 2, 3)), a.max((1, 2, 3))], -1)
    assert_identical(mm.batch_minmax(a), expected)
    assert_identical(mm.plan(SHAPE, np.float32, ("min", "max"), (1, 2, 3))(a), expected.T)

    accumulator = mm.Accumulator(("min", "max"), axis=(1, 2, 3))
    accumulator.update(a * 2)
    accumulator.reset()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(accumulator.update, np.array_split(a, 4, axis=2)))
    assert_identical(accumulator.result(), expected.T)

    for infinity in (np.inf, -np.inf):
        assert_identical(mm.batch_minmax(np.full((1, 1, 7), infinity)), [infinity] * 2)
    nan_at_each_index = replace_diagonal(np.ones((19, 19), "f4"), np.nan).reshape(19, 1, 1, 19)
    assert np.isnan(mm.batch_minmax(nan_at_each_index)).all()


@pytest.mark.parametrize("dtype", ["f4", "f2", "u1"])
def test_sums_match_arm_compute_library_reduction_operation(dtype):
    a = make_random_array(SHAPE, dtype)
    options = {"dtype": np.uint8, "saturate": True} if dtype == "u1" else {}
    for acl_axis in range(4):
        check_reductions(a, -1 - acl_axis, SUM_OPS, C_AND_FORTRAN, keepdims=True, **options)
    assert mm.mean(np.array([255, 254], "u1"), dtype=np.uint8) == 254
    assert mm.sum_square(np.full(70_000, 255, "u1")) == 70_000 * 255**2 > 2**32
    assert mm.sum(np.ones(5000, "f2")) == 5000
    assert np.isnan(mm.mean(a[:0]))
