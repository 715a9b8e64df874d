"""reduce_windows_backward."""

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import parametrize_dtype
from support.assertions import (
    TIE_RULES,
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

parametrize_ties = pytest.mark.parametrize("ties", TIE_RULES)


def check_gradient(a, op, ties, layouts=(arrays.layout_original,), **options):
    """The gradients are positive, so a float64 sum in any order has a small relative error."""
    reference = WindowSlices(a, **options)
    grad = cast(np.random.default_rng(0).integers(1, 64, reference.count.shape), a.dtype)
    exact = reference.compute_gradient(op, grad, ties)
    tolerance = 1e-12 if ties == "split" else 0
    lower, upper = (cast(exact * (1 + sign * tolerance), a.dtype) for sign in (-1, 1))
    saved_result = reference.slices.compute_expected(op, empty=0).lower

    for layout in layouts:

        def verify_view(view, layout=layout):
            with annotate_failure(lambda: f"{op}, {ties}, {a.shape}, {view.strides}, {options}"):
                actual, with_result = (
                    mm.reduce_windows_backward(
                        layout(grad), view, op, result=result, ties=ties, **options
                    )
                    for result in (None, layout(saved_result))
                )
                assert (type(actual), actual.dtype, actual.shape) == (np.ndarray, a.dtype, a.shape)
                assert ((lower <= actual) & (actual <= upper)).all()
                assert_identical(with_result, actual)
            return get_result_signature(actual)

        check_all_configurations(verify_view, layout(a))


@parametrize_ties
@parametrize_dtype(arrays.FLOAT_DTYPES)
def test_backward_with_random_windows_matches_reference(dtype, ties):
    rng = np.random.default_rng(1)
    for seed in range(40):
        ndim = 1 + seed % 3
        shape = tuple(rng.integers(1, (90, 24, 9)[ndim - 1], ndim))
        a = arrays.make_tied_array(shape, dtype, seed)
        a = arrays.insert_random_values(a, arrays.make_special_values(dtype), seed % 4 / 20, seed)
        a, filters = make_filtered_case(a, seed)
        windows = choose_random_windows(rng, shape, (40, 8, 4)[ndim - 1])
        check_gradient(a, ("min", "max")[seed % 2], ties, **windows, **filters)


@parametrize_ties
def test_backward_in_every_layout_matches_reference(ties):
    a = arrays.make_tied_array((3, 13, 18), "f4")
    check_gradient(a, "max", ties, arrays.LAYOUTS, **make_windows((3, 2), (1, 2), 2, "same"))
    check_gradient(a, "min", ties, arrays.LAYOUTS, **make_windows((2, 4), (1, 0), 1, "causal"))


@parametrize_ties
@pytest.mark.parametrize(
    ("shape", "windows"),
    [
        ((33_000,), make_windows((7,), (0,), 1, "same")),
        ((33_000,), make_windows((5000,), (0,), 1300, "causal")),
        ((33_000,), make_windows((2,), (0,), 9000)),
        ((181, 183), make_windows((3, 3), (0, 1), 2, (1, 1))),
        ((4, 91, 93), make_windows((2, 2), (1, 2), 2)),
    ],
)
def test_backward_in_several_blocks_matches_reference(shape, windows, ties):
    check_gradient(arrays.make_tied_array(shape, "f8"), "max", ties, **windows)


@parametrize_ties
@parametrize_dtype(arrays.FLOAT_DTYPES)
def test_backward_of_disjoint_windows_matches_reference(dtype, ties):
    for seed, (sizes, padding) in enumerate(
        [((2, 2), "valid"), ((3, 4), (1, 1)), ((5, 1), "same")]
    ):
        a = arrays.make_tied_array((3, 17, 23), dtype, seed)
        a = arrays.insert_random_values(a, arrays.make_special_values(dtype), 0.05, seed)
        a, filters = make_filtered_case(a, seed)
        windows = {"size": sizes, "axis": (2, 1), "step": sizes, "padding": (padding,) * 2}
        check_gradient(a, "max", ties, arrays.C_AND_FORTRAN, **windows, **filters)


@parametrize_ties
@parametrize_dtype([np.dtype(name) for name in ("f2", "f4", "f8")])
def test_backward_next_to_guard_pages_stays_in_bounds(dtype, ties, isa):
    buffers = [GuardedBuffer() for _ in range(4)]
    for length in arrays.EDGE_LENGTHS:
        a = arrays.make_tied_array((3, length), dtype)
        where = arrays.make_random_mask(a.shape, 0.8)
        options = {"padding": "same", "ties": ties}
        expected = mm.reduce_windows_backward(a, a, "max", 3, where=where, **options)
        for at_end, step in [(True, 1), (False, -1), (True, 2)]:
            grad, view, mask, out = (
                buffer.copy_array(x, at_end, step)
                for buffer, x in zip(buffers, (a, a, where, a), strict=True)
            )
            mm.reduce_windows_backward(grad, view, "max", 3, where=mask, out=out, **options)
            assert_identical(out, expected)


def test_backward_of_negative_infinities_never_selects_padding(isa):
    a = np.full(4, -np.inf)
    actual = mm.reduce_windows_backward(None, a, "max", 3, step=2, padding=(1, 1), ties="first")
    assert_identical(actual, [1.0, 1.0, 0.0, 0.0])


@parametrize_ties
def test_backward_of_overlapping_windows_rounds_once(ties, isa):
    grad = np.array([2048, 1, 1], "f2")  # in float16, 2048 + 1 is 2048
    a = np.array([0, 0, 1, 0, 0], "f2")
    actual = mm.reduce_windows_backward(grad, a, "max", 3, ties=ties)
    assert_identical(actual, [0, 0, 2050, 0, 0], "f2")


@parametrize_ties
@pytest.mark.parametrize("outlier", [1e17, np.inf, np.nan])
def test_backward_with_outlier_in_grad_affects_only_its_extremum(outlier, ties, isa):
    actual = mm.reduce_windows_backward([1, outlier, 1, 1], np.arange(6.0), "max", 3, ties=ties)
    assert_identical(actual, [0, 0, 1, outlier, 1, 1])


@parametrize_ties
@pytest.mark.parametrize("layout", arrays.C_AND_FORTRAN)
def test_backward_with_result_of_nan_skipping_forward_pass_follows_result(layout, ties):
    a = arrays.insert_random_values(arrays.make_tied_array((20, 30), "f8"), np.array([np.nan]))
    windows = make_windows((3, 4), (0, 1), 1, "same")
    reference = WindowSlices(a, skip="nan", **windows)
    result = reference.slices.compute_expected("max").lower
    actual = mm.reduce_windows_backward(None, layout(a), "max", result=result, ties=ties, **windows)
    expected = reference.compute_gradient("max", np.ones(a.shape), ties)
    np.testing.assert_allclose(actual, expected, rtol=1e-14)


@parametrize_ties
def test_backward_with_result_that_matches_no_element_returns_zeros(ties):
    result = [9.0, np.nan, 0.5]
    actual = mm.reduce_windows_backward(np.inf, np.arange(4.0), "max", 2, result=result, ties=ties)
    assert_identical(actual, np.zeros(4))


def test_backward_of_long_constant_windows_splits_evenly():
    actual = mm.reduce_windows_backward(2**17, np.ones(2**18), "min", 2**17)
    indices = np.arange(2**18)
    assert_identical(actual, np.minimum(indices, indices[::-1]) + 1, "f8")


@pytest.mark.parametrize(("shape", "size"), [((0,), 2), ((3, 0), 2), ((3, 5), 4)])
def test_backward_without_windows_returns_zeros(shape, size):
    out = np.ones(shape)
    assert mm.reduce_windows_backward(1.0, np.ones(shape), "max", size, out=out) is out
    assert_identical(out, np.zeros(shape))


@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_backward_over_no_axis_returns_grad(shape):
    grad = arrays.make_random_array(shape, "f4")
    assert_identical(mm.reduce_windows_backward(grad, np.ones(shape, "f4"), "max", (), ()), grad)


@pytest.mark.parametrize("overlapping", ["grad", "a"])
def test_backward_with_out_that_overlaps_operand_reads_original_values(overlapping):
    operands = {"grad": np.arange(20_000.0), "a": arrays.make_random_array(20_000, "f8")}
    options = {"op": "max", "size": 5, "padding": "same"}
    expected = mm.reduce_windows_backward(**operands, **options)
    mm.reduce_windows_backward(**operands, **options, out=operands[overlapping])
    assert_identical(operands[overlapping], expected)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"op": "sum"}, ValueError, "op must be .* not 'sum'"),
        ({"op": ("min", "max")}, ValueError, "op must be"),
        ({"ties": "last"}, ValueError, "ties must be"),
        ({"size": 0}, ValueError, "size"),
        ({"step": 0}, ValueError, "step"),
        ({"padding": (2, 0)}, ValueError, "padding"),
        ({"grad": np.ones(4)}, ValueError, r"grad has shape \(4,\), but .* \(3,\)"),
        ({"result": 1.0}, ValueError, r"result has shape \(\)"),
        ({"result": np.ones(3, "f4")}, TypeError, "result has dtype float32"),
        ({"a": np.arange(4)}, TypeError, "float input"),
    ],
)
def test_backward_with_invalid_argument_raises_and_keeps_out(options, error, message):
    out = np.full(4, 7.0)
    arguments = {"grad": 1.0, "a": np.ones(4), "op": "max", "size": 2, "out": out}
    with pytest.raises(error, match=message):
        mm.reduce_windows_backward(**arguments | options)
    assert (out == 7).all()
