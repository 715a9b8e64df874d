"""`plan`."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import ALL_DTYPES, LAYOUTS, make_random_array, parametrize_dtype
from support.assertions import AxisError, Oracle
from support.calls import repeat_for_each_isa
from support.reference import get_supported_ops


@parametrize_dtype(ALL_DTYPES)
def test_plan_describes_outputs_and_runs_on_any_layout(dtype):
    a = make_random_array((3, 4, 70), dtype)
    ops = get_supported_ops(dtype)
    for axis, keepdims in ((None, False), (-1, True), ((0, 1), False)):
        plan = mm.plan(a.shape, dtype, ops, axis, keepdims=keepdims)
        oracle = Oracle(a, axis, keepdims=keepdims)
        assert plan.shape == oracle.slices.shape
        assert plan.dtypes == tuple(oracle.slices.compute_expected(op).lower.dtype for op in ops)
        for layout in repeat_for_each_isa(LAYOUTS[:4]):
            oracle.verify(ops, plan, layout(a))


def test_plan_keeps_options_but_no_state_between_calls():
    plan = mm.plan((2, 2), np.uint8, "sum", 1, nodata=9, empty=7, dtype=np.uint8, saturate=True)
    first = plan(np.array([[200, 200], [9, 9]], "u1"))
    out = np.zeros(2, "u1")
    assert plan(np.array([[1, 2], [9, 4]], "u1"), out=out) is out
    assert (first.tolist(), out.tolist()) == ([255, 7], [3, 4])


def test_plan_masked_input_excludes_masked_elements():
    a = np.ma.array([[1.0, 9.0], [9.0, 9.0]], mask=[[0, 1], [1, 1]])
    assert mm.plan(a.shape, a.dtype, "max", 1)(a).tolist() == [1, None]


def test_plan_different_shape_or_dtype_raises_and_preserves_out():
    plan = mm.plan((2, 3), "f4", "min", 0)
    out = np.full(3, 7, "f4")
    for shape in ((3, 3), (2, 3, 1), (6,)):
        with pytest.raises(ValueError, match="shape"):
            plan(np.ones(shape, "f4"), out=out)
    for dtype in ("f8", "i4"):
        with pytest.raises((TypeError, ValueError), match=r"dtype|float32"):
            plan(np.ones((2, 3), dtype), out=out)
    assert (out == 7).all()


@pytest.mark.parametrize(
    ("arguments", "options", "error"),
    [
        (((2, 3), "f4", "min", 2), {}, AxisError),
        (((2, 3), "f4", "min", (0, 0)), {}, ValueError),
        (((2, -3), "f4", "min"), {}, ValueError),
        (((2, 0), "f4", "min", 1), {}, ValueError),
        (((2, 3), "c8", "min"), {}, TypeError),
        (((2, 3), "M8[s]", "sum"), {}, TypeError),
        (((2, 3), "f4", "sum"), {"dtype": "i4"}, TypeError),
        (((2, 3), "u1", "min"), {"empty": -1}, ValueError),
        (((2, 3), "f4", "min"), {"skip": "zero"}, ValueError),
        (((2, 3), "f4", "min"), {"where": np.ones(4, bool)}, ValueError),
    ],
)
def test_plan_invalid_arguments_raise_at_construction(arguments, options, error):
    with pytest.raises(error):
        mm.plan(*arguments, **options)


def test_plan_huge_shape_does_not_allocate():
    assert mm.plan((2**14, 2**14, 2), "i2", ("min", "sum"), 2).shape == (2**14, 2**14)
