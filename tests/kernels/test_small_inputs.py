"""Small inputs bypass the planner, short slices the state, and simple calls the parser."""

import itertools

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    C_AND_FORTRAN,
    FLOAT_DTYPES,
    LAYOUTS,
    ONE_DTYPE_PER_SIZE,
    choose_random_values,
    layout_byteswapped,
    layout_fortran,
    layout_original,
    layout_reversed,
    layout_unaligned,
    make_random_array,
    make_special_values,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import (
    assert_identical,
    check_backward,
    check_reductions,
    get_result_signature,
)
from support.calls import get_supported_calls, iterate_isas
from support.reference import SUM_OPS, VARIANCE_OPS

SMALL_SHAPES = [(2, 1, 3), (17, 2), (3, 18), (4, 1, 5, 3), (2, 2, 2, 2, 2)]


def get_axis_subsets(ndim):
    return [axes for n in range(ndim + 1) for axes in itertools.combinations(range(ndim), n)]


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_reductions_small_input_in_any_layout_match_reference(dtype):
    for shape in SMALL_SHAPES:
        a = make_tied_array(shape, dtype)
        for axes in get_axis_subsets(len(shape))[:: 1 + len(shape) // 2]:
            check_reductions(a, axes, ("min", "argminmax", "sum"), LAYOUTS)
            check_backward(a, axes, LAYOUTS[:7], ties=("split",))


@parametrize_dtype(ALL_DTYPES)
def test_reductions_few_rows_along_last_axis_match_reference(dtype):
    for shape in ((1, 1), (1, 70), (2, 3, 5), (16, 2), (16, 33), (17, 33), (2, 1, 4, 600)):
        for a in (
            make_random_array(shape, dtype),
            choose_random_values(make_special_values(dtype), shape),
        ):
            check_reductions(a, -1, layouts=(layout_original, layout_unaligned, layout_byteswapped))


@parametrize_dtype([np.dtype("i8"), np.dtype("u8")])
def test_mean_and_var_64_bit_integers_round_to_nearest_float64(dtype):
    """Values around each power of 2, and halfway between adjacent float64 values."""
    magnitudes = [2**k + d for k in range(64) for d in (-1, 0, 1, 2**k >> 53, (2**k >> 53) + 1)]
    integers = magnitudes + [-x for x in magnitudes]
    values = np.array([x % 2**64 for x in integers], "u8").view(dtype)
    for _ in iterate_isas():
        assert not mm.var(np.stack([values, values]), 0).any()
        assert_identical(mm.mean(values.view("i8")[None], 0), values.view("i8").astype("f8"))
    check_reductions(np.stack([values, np.roll(values, 7)]), 0, ["mean", "var"])


@parametrize_dtype(ALL_DTYPES)
def test_reductions_up_to_4_special_values_per_slice_match_reference(dtype):
    for reduction_length, slice_count in itertools.product((1, 2, 3, 4), (70, 300)):
        a = choose_random_values(
            make_special_values(dtype), (reduction_length, slice_count), seed=reduction_length
        )
        check_reductions(a, 0, layouts=(layout_original, layout_fortran, layout_reversed))
        check_reductions(a, 0, ("min", "minmax"), C_AND_FORTRAN, skip="nan")


@parametrize_dtype([dtype for dtype in ALL_DTYPES if dtype.itemsize >= 4])
def test_reductions_rows_transposed_in_registers_match_reference(dtype):
    """Lengths around 16 bytes and each vector width. The last rows have special values."""
    calls = [call for call in get_supported_calls(dtype) if call not in VARIANCE_OPS]
    for length in (4, 5, 7, 8, 10, 15, 16, 19, 31):
        a = make_random_array((1003, length + 2), dtype)
        check_reductions(a[:, 1:-1], 1, calls)
        a = make_tied_array((1003, length), dtype)
        a[-40:] = choose_random_values(make_special_values(dtype), (40, length))
        check_reductions(a, 1, ("min", "max", "minmax", "argminmax"))


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_reduce_short_slices_fills_any_out_layout(dtype):
    for slice_count, layout in itertools.product((40, 3000), (layout_reversed, layout_unaligned)):
        a = make_random_array((2, slice_count), dtype)
        for ops in (("min", "argmax"), ("absmax", "max"), ("max", "max")):
            expected = mm.reduce(a, (*ops, "count"), 0)[:2]  # count disables direct output
            for _ in iterate_isas():
                out = tuple(layout(np.zeros_like(result)) for result in expected)
                mm.reduce(a, ops, 0, out=out)
                for result, expected_result in zip(out, expected, strict=True):
                    assert_identical(result, expected_result)


@parametrize_dtype(FLOAT_DTYPES)
def test_sums_short_slices_with_dtype_match_reference(dtype):
    for slice_count, result_dtype in itertools.product((5, 300), ("f2", "f4", "f8")):
        check_reductions(make_random_array((3, slice_count), dtype), 0, SUM_OPS, dtype=result_dtype)


@pytest.mark.parametrize("name", ["min", "max", "minmax", "argmin", "argmax", "sum", "mean"])
def test_reductions_positional_and_keyword_calls_are_identical(name):
    function = getattr(mm, name)
    a = make_random_array((4, 6), "f4")
    for array_like in (a, a.T, a.tolist(), np.ma.masked_less(a, 0)):
        expected = get_result_signature(function(a=array_like, keepdims=0))
        assert get_result_signature(function(array_like)) == expected
        for axis in (None, 0, -1, (), (0, 1)):
            expected = get_result_signature(function(array_like, axis=axis, keepdims=0))
            assert get_result_signature(function(array_like, axis)) == expected
    for arguments in ((), (a, 0, False), (a, "rows")):
        with pytest.raises(TypeError):
            function(*arguments)
