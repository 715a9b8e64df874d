"""`min_mask`, `max_mask` and the backward functions."""

import itertools

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    C_AND_FORTRAN,
    FLOAT_DTYPES,
    LAYOUTS,
    NUMERIC_DTYPES,
    ONE_DTYPE_PER_SIZE,
    OUTPUT_LAYOUTS,
    get_limits,
    insert_random_values,
    layout_original,
    layout_read_only,
    make_nans,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import TIE_RULES, assert_identical, check_backward
from support.calls import iterate_isas
from support.reference import Slices, cast

ROWS = np.array([[1, 3, 1], [5, 2, 5]], "f4")


@parametrize_dtype([*ONE_DTYPE_PER_SIZE, FLOAT_DTYPES[0]])
def test_backward_any_axes_and_layout_matches_reference(dtype):
    a = make_tied_array((3, 5, 21), dtype)
    for axis in (None, 0, 1, -1, (0, 2), (1, 2), ()):
        check_backward(a, axis, LAYOUTS, ties=("split", "first"))


@parametrize_dtype(ALL_DTYPES)
def test_backward_excluded_element_never_matches(dtype):
    a = insert_random_values(make_tied_array((20, 70), dtype), make_special_values(dtype))
    where = make_random_mask(a.shape)
    where[3] = False
    where[:, 5] = False
    for axis in (0, 1):
        check_backward(a, axis, where=where)
        check_backward(a, axis, skip="nonfinite", nodata=a[0, 0])
        check_backward(np.ma.array(a, mask=where), axis, skip="nan")


@parametrize_dtype(ALL_DTYPES)
def test_backward_excluded_element_does_not_tie_at_dtype_limit(dtype):
    for value in cast([np.inf, -np.inf], dtype) if dtype in FLOAT_DTYPES else get_limits(dtype):
        for axis in (0, 1):
            check_backward(np.full((9, 70), value, dtype), axis, where=make_random_mask((9, 70)))


def test_backward_each_tie_rule_gives_documented_gradient(isa):
    grad = np.array([4, 6], "f4")
    assert_identical(mm.min_backward(grad, ROWS, 1), [[2, 0, 2], [0, 6, 0]], "f4")
    assert_identical(mm.min_backward(grad, ROWS, 1, ties="all"), [[4, 0, 4], [0, 6, 0]], "f4")
    assert_identical(mm.max_backward(grad, ROWS, 1, ties="first"), [[0, 4, 0], [6, 0, 0]], "f4")
    assert_identical(mm.minmax_backward((grad, -grad), ROWS, 1), [[2, -4, 2], [-3, 6, -3]], "f4")


@parametrize_dtype(FLOAT_DTYPES)
def test_max_backward_many_ties_do_not_overflow_counter(dtype, isa):
    for shape, axis in (((300, 70), 0), ((2**16 + 2**15,), 0), ((2**16 + 2**15, 2), 0)):
        grad = cast(shape[0] / 16, dtype)
        expected_gradient = cast(float(grad) / shape[0], dtype)
        actual = mm.max_backward(grad, np.ones(shape, dtype), axis)
        assert_identical(actual, np.full(shape, expected_gradient))


@parametrize_dtype(FLOAT_DTYPES)
@pytest.mark.parametrize("length", [256, 301])
def test_backward_tie_at_any_index_of_long_row_matches_reference(dtype, length):
    """Each row has its minimum at a different index. In two of three planes it is tied."""
    a = make_random_array((3, length, length), dtype)
    index = np.arange(length)
    a[:, index, index] = -9
    a[1, :, 0] = a[2, :, -1] = -9
    check_backward(a, 2, ties=["split"])


@pytest.mark.threads
@parametrize_dtype(FLOAT_DTYPES)
@pytest.mark.parametrize(("shape", "axis"), [((21, 4, 700), (0, 2)), ((2, 150_000), 1)])
def test_backward_ties_in_different_tiles_match_reference(dtype, shape, axis):
    a = make_random_array(shape, dtype)
    slices = np.moveaxis(a, -2, 0)
    slices[0].flat[[5, 8000, -1]] = -9
    slices[1].flat[900] = -9
    check_backward(a, axis, ties=["split"])
    slices[-1].flat[[0, 9000]] = np.nan
    check_backward(a, axis, ties=["split"])


@parametrize_dtype(FLOAT_DTYPES)
def test_backward_nan_extremum_matches_nan_elements(dtype):
    a = insert_random_values(make_random_array((20, 70), dtype), make_nans(dtype), probability=0.03)
    for axis in (None, 0, 1):
        check_backward(a, axis)
    row = cast([1, np.nan, -5, np.nan], dtype)
    assert_identical(mm.min_backward(1.0, row), [0, 0.5, 0, 0.5], dtype)


@parametrize_dtype(FLOAT_DTYPES)
def test_max_backward_any_grad_gives_positive_zero_for_non_matches(dtype, isa):
    a = make_tied_array((9, 70), dtype)
    for grad, ties, axis in itertools.product((np.inf, -np.inf, np.nan, -1.0), TIE_RULES, (0, 1)):
        is_match = Slices(a, axis).compute_gradient("max", 1.0, ties) != 0
        result = cast(mm.max_backward(grad, a, axis, ties=ties), np.float64)
        assert_identical(result[~is_match], np.zeros((~is_match).sum()))
        assert (np.isnan(result[is_match]) if np.isnan(grad) else result[is_match] * grad > 0).all()


@pytest.mark.parametrize("axis", [None, 0, 1, (0, 2)])
def test_backward_matches_finite_differences(axis, isa):
    a = make_random_array((3, 4, 5), "f8")
    step = 1e-7
    grads = [make_random_array(np.shape(mm.min(a, axis)), "f8", seed) for seed in (1, 2)]
    derivatives = np.zeros((2, *a.shape))
    for index in np.ndindex(a.shape):
        perturbation = np.zeros(a.shape)
        perturbation[index] = step
        change = np.subtract(mm.minmax(a + perturbation, axis), mm.minmax(a - perturbation, axis))
        derivatives[(..., *index)] = (change * grads).reshape(2, -1).sum(1) / (2 * step)
    np.testing.assert_allclose(mm.min_backward(grads[0], a, axis), derivatives[0], atol=1e-6)
    np.testing.assert_allclose(mm.max_backward(grads[1], a, axis), derivatives[1], atol=1e-6)
    np.testing.assert_allclose(
        mm.minmax_backward(tuple(grads), a, axis), derivatives.sum(0), atol=1e-6
    )


def test_min_backward_accepts_grad_and_result_with_or_without_keepdims(isa):
    a = make_tied_array((4, 5, 70), "f4")
    grad = make_random_array((4, 70), "f4")
    result = a.min(1)
    expected = cast(Slices(a, 1).compute_gradient("min", grad, "all"), "f4")
    for layout, grad_view, result_view in itertools.product(
        LAYOUTS, (grad, grad[:, None]), (result, result[:, None])
    ):
        actual = mm.min_backward(layout(grad_view), a, 1, result=layout(result_view), ties="all")
        assert_identical(actual, expected)


def test_min_backward_scalar_or_none_grad_broadcasts(isa):
    ones = mm.min_backward(np.ones(2, "f4"), ROWS, 1)
    for grad in (None, 1, 1.0, np.float64(1), np.array(1), np.ones(2), [1, 1]):
        assert_identical(mm.min_backward(grad, ROWS, 1), ones)


def test_minmax_backward_none_in_pair_contributes_zero(isa):
    assert_identical(mm.minmax_backward((2, None), ROWS, 1), mm.min_backward(2, ROWS, 1))
    assert_identical(mm.minmax_backward((None, 2), ROWS, 1), mm.max_backward(2, ROWS, 1))
    assert_identical(mm.minmax_backward((None, None), ROWS, 1), np.zeros_like(ROWS))


def test_min_backward_masked_grad_element_is_zero(isa):
    grad = np.ma.array([np.nan, 6], "f4", mask=[1, 0])
    result = mm.min_backward(grad, ROWS, 1)
    assert type(result) is np.ndarray
    assert_identical(result, [[0, 0, 0], [0, 6, 0]], "f4")


def test_min_mask_accepts_masked_result(isa):
    a = np.ma.array(ROWS, mask=[[1, 0, 0], [1, 1, 1]])
    assert_identical(mm.min_mask(a, 1, result=mm.min(a, 1)), [[0, 0, 1], [0, 0, 0]], bool)
    assert_identical(mm.min_mask(a[1], result=mm.min(a[1])), [0, 0, 0], bool)


def test_backward_result_argument_is_not_recomputed(isa):
    forward_result = np.array([3, 7], "f4")
    assert_identical(mm.min_mask(ROWS, 1, result=forward_result), [[0, 1, 0], [0, 0, 0]], bool)
    for ties in ("split", "all"):
        gradient = mm.min_backward(None, ROWS, 1, result=forward_result, ties=ties)
        assert_identical(gradient, [[0, 1, 0], [0, 0, 0]], "f4")


@pytest.mark.parametrize("axis", [0, 1, (0, 2), (0, 1, 2), ()])
def test_backward_without_axis_infers_axes_from_result(axis, isa):
    a = make_tied_array((3, 4, 5), "f4")
    minimum, maximum = mm.minmax(a, axis, keepdims=True)
    assert_identical(mm.min_mask(a, result=minimum), Slices(a, axis).compute_mask("min"))
    assert_identical(mm.max_backward(minimum, a, result=maximum), mm.max_backward(minimum, a, axis))
    expected = mm.minmax_backward((1, 2), a, axis)
    assert_identical(mm.minmax_backward((1, 2), a, result=(minimum, maximum)), expected)


@parametrize_dtype(NUMERIC_DTYPES)
def test_max_mask_supports_every_numeric_dtype(dtype):
    for source, axis in itertools.product(ONE_DTYPE_PER_SIZE, (0, 1)):
        a = make_tied_array((9, 70), source)
        expected = cast(Slices(a, axis).compute_mask("max"), dtype)
        for _ in iterate_isas():
            assert_identical(mm.max_mask(a, axis, dtype=dtype), expected)


def test_backward_zero_size_input_gives_zero_size_result():
    for shape, axis in (((0, 3), 1), ((3, 0), 1), ((0,), None)):
        assert_identical(mm.min_mask(np.ones(shape), axis), np.zeros(shape, bool))
        assert_identical(mm.max_backward(None, np.ones(shape), axis), np.zeros(shape))


def test_backward_strided_out_is_fully_overwritten(isa):
    a = make_tied_array((3, 4, 70), "f4")
    for layout, source, axis in itertools.product(OUTPUT_LAYOUTS, C_AND_FORTRAN, (0, 2)):
        gradient = layout(np.full(a.shape, np.nan, "f4"))
        mask = layout(np.ones(a.shape, bool))
        assert mm.max_backward(None, source(a), axis, out=gradient) is gradient
        assert mm.min_mask(source(a), axis, out=mask) is mask
        assert_identical(gradient, mm.max_backward(None, a, axis))
        assert_identical(mask, Slices(a, axis).compute_mask("min"))


@pytest.mark.parametrize("length", [70, pytest.param(400, marks=pytest.mark.threads)])
def test_backward_out_overlapping_input_gives_same_result(length, isa):
    original = make_tied_array((length, length), "f4")
    grad = make_random_array(length, "f4")
    mm.set_num_threads(3)
    for axis, ties in itertools.product((0, 1), TIE_RULES):
        expected = mm.min_backward(grad, original, axis, ties=ties)
        for view in (layout_original, np.transpose, np.flip):
            a = original.copy()
            assert_identical(mm.min_backward(grad, a, axis, ties=ties, out=view(a)), expected)
        out = np.empty_like(original)
        out[0] = grad
        out[1] = original.min(axis)
        mm.min_backward(out[0], original, axis, result=out[1], ties=ties, out=out)
        assert_identical(out, expected)
    where = make_random_mask(original.shape)
    expected = mm.min_mask(original, 0, where=where)
    assert_identical(mm.min_mask(original, 0, where=where, out=where.T), expected)


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "M8[s]"])
def test_backward_non_float_input_raises_type_error(dtype):
    for function, grad in (
        (mm.min_backward, 1),
        (mm.max_backward, 1),
        (mm.minmax_backward, (1, 1)),
    ):
        with pytest.raises(TypeError, match="float"):
            function(grad, np.ones(3, dtype))


@pytest.mark.parametrize(
    ("invalid_arguments", "pattern"),
    [
        ({"grad": np.ones(3, "f4")}, "grad"),
        ({"grad": np.ones((1, 2), "f4")}, "grad"),
        ({"grad": np.ones((2, 3), "f4")}, "grad"),
        ({"grad": np.ones(2, "c8")}, "grad|complex"),
        ({"result": np.ones(3, "f4")}, "result"),
        ({"result": np.ones((1, 2), "f4")}, "result"),
        ({"result": np.ones((2, 2), "f4"), "axis": None}, "result|shape"),
        ({"ties": "last"}, "split"),
        ({"where": np.ones(2, bool)}, "where"),
        ({"out": np.full((3, 2), 7, "f4")}, "out"),
        ({"out": np.full((2, 3), 7, "f8")}, "out"),
        ({"out": layout_read_only(np.full((2, 3), 7, "f4"))}, "out"),
    ],
)
def test_min_backward_invalid_argument_raises_and_preserves_out(invalid_arguments, pattern):
    arguments = {
        "grad": 1.0,
        "a": ROWS,
        "axis": 1,
        "out": np.full((2, 3), 7, "f4"),
        **invalid_arguments,
    }
    with pytest.raises((TypeError, ValueError), match=pattern):
        mm.min_backward(**arguments)
    assert (arguments["out"] == 7).all()


@pytest.mark.parametrize("grads", [1.0, (1.0,), (1.0, 1.0, 1.0), (1.0, np.ones(3, "f4"))], ids=str)
def test_minmax_backward_invalid_grad_pair_raises_and_preserves_out(grads):
    out = np.full((2, 3), 7, "f4")
    with pytest.raises((TypeError, ValueError), match="grad"):
        mm.minmax_backward(grads, ROWS, 1, out=out)
    assert (out == 7).all()
