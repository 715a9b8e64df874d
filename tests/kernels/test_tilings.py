"""Shapes and strides that select each tiling: deferred axes, subrows, transposed runs and gaps."""

import itertools
from functools import partial

import numpy as np
import pytest

import minmax as mm
from minmax import _minmax
from support.arrays import (
    ALL_DTYPES,
    FLOAT_DTYPES,
    ONE_DTYPE_PER_SIZE,
    insert_random_values,
    layout_byteswapped,
    layout_channel,
    layout_cropped,
    layout_original,
    layout_reversed,
    make_nans,
    make_random_array,
    make_random_mask,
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
from support.calls import iterate_isas
from support.reference import ALL_OPS


def layout_row_gaps(a):
    """A region of a wider image: each row is contiguous, and is followed by a gap."""
    wider = np.concatenate([a, np.flip(a)], axis=1)
    return wider[:, : a.shape[1]]


def layout_padded_records(a, padding=1):
    """Like RGB within RGBA. Reading the `padding` channels as data would change the maximum."""
    return np.concatenate([a, np.full((*a.shape[:-1], padding), 100, a.dtype)], -1)[..., :-padding]


CASES = {
    "deferred axis, narrow": ((700, 4, 2), (0, 2), layout_original),
    "deferred axis, odd": ((300, 5, 7), (0, 2), layout_original),
    "deferred axis, with gaps": ((1300, 2, 3), (0, 2), layout_row_gaps),
    "deferred axis, in several blocks": ((40, 700, 3), (0, 2), layout_original),
    "deferred axis, with outer axes": ((2, 150, 3, 5), (1, 3), layout_original),
    "subrows": ((90, 37, 3), (0, 1), layout_row_gaps),
    "subrows, several per run": ((120, 1101, 3), (0, 1), layout_row_gaps),
    "subrows, per item": ((70, 2, 45, 2), (0, 2), layout_original),
    "transposed runs": ((40, 2, 35, 2), (1, 3), layout_original),
    "transposed runs of 5": ((30, 3, 20, 5), (1, 3), layout_original),
    "transposed runs of pixels": ((6, 2, 200, 2, 3), (1, 3), layout_original),
    "3 of 4 channels, per channel": ((1500, 3), 0, layout_padded_records),
    "3 of 4 channels, per record": ((1500, 3), 1, layout_padded_records),
    "3 of 6 channels": ((1500, 3), 0, lambda a: layout_padded_records(a, 3)),
}


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("case", CASES)
def test_reductions_each_tiling_match_reference(case, dtype):
    shape, axis, layout = CASES[case]
    check_reductions(make_random_array(shape, dtype), axis, layouts=[layout])
    a = make_tied_array(shape, dtype)
    check_reductions(
        a, axis, ["argminmax"], [layout, layout_byteswapped, layout_reversed, layout_cropped]
    )


@pytest.mark.parametrize("case", CASES)
def test_reductions_each_tiling_with_filters_match_reference(case):
    shape, axis, layout = CASES[case]
    a = insert_random_values(make_random_array(shape, "f4"), make_nans(np.dtype("f4")))
    check_reductions(a, axis, ["minmax", "sum", "var"], [layout], skip="nan")
    for where in (
        make_random_mask(shape),
        layout(make_random_mask(shape)),
        make_random_mask(shape[-1:], probability=0.8),
    ):
        check_reductions(a, axis, [ALL_OPS], [layout], where=where, skip="nan", empty=1)


@pytest.mark.parametrize("case", CASES)
def test_backward_each_tiling_matches_reference(case):
    shape, axis, layout = CASES[case]
    for a in (make_tied_array(shape, "f4"), make_random_array(shape, "f2")):
        check_backward(a, axis, [layout])


# For each tiling, a shape, axes and layout for which it is legal.
LEGAL_CASES = {
    "basic": ((1500, 3), 0, layout_original),
    "register_transposed": ((700, 5), 1, layout_original),
    "replicated_rows": ((90, 37), None, layout_row_gaps),
    "fused_rows": ((1500, 3), 0, layout_original),
    "gapped_rows": ((1500, 3), 0, layout_padded_records),
    "subrows": ((90, 37, 3), (0, 1), layout_row_gaps),
    "deferred": ((300, 5, 7), (0, 2), layout_original),
    "concatenated_runs": ((60, 5, 9), 1, layout_original),
    "transposed_runs": ((40, 2, 35, 2), (1, 3), layout_original),
    "record_mask": ((1500, 3), 1, layout_original),
}


@pytest.fixture(params=_minmax.get_tiling_names())
def forced_tiling(request):
    _minmax.force_tiling(request.param)
    yield request.param
    _minmax.force_tiling(None)


def test_force_tiling_legal_case_uses_that_tiling(forced_tiling):
    if forced_tiling == "register_transposed" and mm.get_isa() not in ("avx2", "avx512"):
        pytest.skip("requires vectors of at least 32 bytes")
    shape, axis, layout = LEGAL_CASES[forced_tiling]
    a = layout(make_random_array(shape, "f4"))
    result = mm.max(a, axis)
    if forced_tiling == "record_mask":
        mm.max_mask(a, axis, result=result)
    assert _minmax.get_last_tiling() == forced_tiling


def test_reductions_forced_tiling_match_reference(forced_tiling):
    shape, axis, layout = LEGAL_CASES[forced_tiling]
    for dtype in ("u1", "f4", "i8"):
        a = make_tied_array(shape, dtype)
        check_reductions(a, axis, [ALL_OPS, ("first", "last", "all")], [layout], saturate=True)
    check_backward(make_tied_array(shape, "f4"), axis, [layout])


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_minmax_any_small_step_matches_reference(dtype):
    for step, length in itertools.product(range(2, 34), (128, 171)):
        a = make_random_array((2, length), dtype, seed=step)
        check_reductions(
            a, 0, ["minmax"], [lambda a, step=step: np.repeat(a, step, axis=1)[:, ::step]]
        )


@parametrize_dtype(ALL_DTYPES)
def test_reductions_ignore_gaps_read_as_columns(dtype):
    """The gaps are poisoned. After row fusion, the lengths leave 0, 1 and many rows."""
    for channels, length in itertools.product((2, 3, 5, 8), (4096, 4097, 5003)):
        a = make_random_array(length, dtype, seed=channels)
        layouts = [partial(layout_channel, channels=channels)]
        check_reductions(a, None, layouts=layouts)
        check_reductions(make_tied_array(length, dtype), None, ["argminmax"], layouts)
    for axis in (None, 1):
        a = make_random_array((3, 30_001), dtype)
        a = insert_random_values(a, make_special_values(dtype)[-1:], probability=0.01)
        check_reductions(
            a, axis, ["minmax", "argminmax", "count"], [layout_channel], skip="nan", nodata=a[0, 0]
        )


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_accumulator_ignores_gaps_between_records(dtype):
    a = make_tied_array((9000, 3), dtype)
    ops = ("min", "argmax", "count")
    for _ in iterate_isas():
        accumulator = mm.Accumulator(ops, axis=0)
        for start in (4500, 0):
            accumulator.update(layout_padded_records(a[start : start + 4500]), offset=start)
        expected = mm.reduce(a, ops, 0)
        assert get_result_signature(accumulator.result()) == get_result_signature(expected)


@parametrize_dtype(FLOAT_DTYPES)
def test_sum_bits_do_not_depend_on_gap_contents(dtype):
    records = np.repeat(make_random_array((30_000, 1), dtype), 2, 1)
    for _ in iterate_isas():
        sums = []
        for gap_value in (1, np.nan):
            records[:, 1] = gap_value
            sums.append(mm.sum(records[:, 0].reshape(6, -1), 1))
        assert_identical(*sums)


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_argminmax_and_backward_short_reversed_rows_match_reference(dtype):
    for length in (2, 3, 5, 8, 9, 16, 17, 31, 63, 130, 255):
        a = make_tied_array((70, length), dtype, seed=length)
        check_reductions(a, 1, ["argminmax"], [layout_reversed])
        check_backward(a, 0, [layout_reversed], ties=["split"])


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_reductions_any_panel_height_match_reference(dtype):
    """A row stride of 2 KiB halves the panel height; one under 768 bytes doubles it for argmax."""
    for row_count, row_stride in itertools.product(
        (11, 12, 13, 23, 24, 25, 49, 67), (712, 1608, 2048)
    ):
        shape = (row_count, row_stride // dtype.itemsize)
        check_reductions(make_random_array(shape, dtype), 0, ["minmax", "sum", "var"])
        a = make_tied_array(shape, dtype)
        check_reductions(a, 0, [("argmax", "sum", "count")], where=make_random_mask(shape), empty=1)
    check_backward(make_tied_array((49, 1608 // dtype.itemsize), dtype), 0)


@parametrize_dtype(
    [dtype for dtype in ALL_DTYPES if dtype.itemsize > 1 and dtype.name != "bfloat16"]
)
def test_extrema_byteswapped_input_match_reference(dtype):
    for shape, axis in itertools.product(((40, 150), (900, 5), (5, 700)), (0, 1, None)):
        finite_values = make_random_array(shape, dtype)
        for a in (
            finite_values,
            insert_random_values(finite_values, make_special_values(dtype), probability=0.004),
        ):
            calls = ["min", "max", "minmax", *(["absmax"] if dtype.kind not in "mM" else [])]
            check_reductions(a, axis, calls, [layout_byteswapped])
            check_reductions(a, axis, ["max"], [layout_byteswapped], initial=finite_values[0, 0])


@parametrize_dtype(FLOAT_DTYPES)
def test_reductions_direct_output_with_empty_slices_match_reference(dtype):
    for shape, axis in itertools.product(((5, 70), (70, 40)), (0, 1)):
        a = insert_random_values(make_random_array(shape, dtype), make_nans(dtype), probability=0.3)
        a[1] = make_nans(dtype)[1]
        a[:, 3] = make_nans(dtype)[3]
        check_reductions(
            a, axis, ["min", "max", "minmax", "sum", ("var", "std")], skip="nan", ddof=2
        )
        check_reductions(
            a, axis, ["sum", "sum_square", "std"], skip="nan", where=make_random_mask(shape)
        )
