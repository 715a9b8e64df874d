"""An Accumulator fed in chunks gives the result of `reduce` on the concatenated input."""

import itertools
from functools import partial

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    FLOAT_DTYPES,
    LAYOUTS,
    NUMERIC_DTYPES,
    insert_random_values,
    make_nans,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import Oracle, assert_identical, get_result_signature
from support.calls import repeat_for_each_isa
from support.reference import SUM_OPS, VARIANCE_OPS, cast, get_supported_ops

SPLIT_POINTS = [0, 0, 1, 4, 4, 37, 70]


def split_into_chunks(a, axis, split_points=SPLIT_POINTS):
    """Returns (chunk, offset) pairs of `a`, in neither ascending nor descending order."""
    spans = list(itertools.pairwise(split_points))
    return [
        (a[(slice(None),) * axis + (slice(*span),)], span[0]) for span in spans[1::2] + spans[::2]
    ]


def reduce_by_updating(a, axis, ops, **options):
    accumulator = mm.Accumulator(ops, axis=axis, **options)
    for (chunk, offset), layout in zip(split_into_chunks(a, axis), LAYOUTS, strict=False):
        accumulator.update(chunk if np.ma.isMaskedArray(chunk) else layout(chunk), offset=offset)
    return accumulator.result()


def reduce_by_merging(a, axis, ops, **options):
    total = mm.Accumulator(ops, axis=axis, **options)
    for chunk, offset in split_into_chunks(a, axis):
        source = mm.Accumulator(ops, axis=axis, **options)
        source.update(chunk, offset=offset)
        total.merge(source)
    return total.result()


def check_accumulator(a, axis, ops=None, **options):
    ops = ops or get_supported_ops(a.dtype)
    oracle = Oracle(a, axis, **options)
    for reduce_chunks in repeat_for_each_isa((reduce_by_updating, reduce_by_merging)):
        oracle.verify(ops, partial(reduce_chunks, a, axis, ops, **options))


@parametrize_dtype(ALL_DTYPES)
def test_accumulator_chunks_in_any_order_match_reference(dtype):
    for a in (make_random_array((70, 70), dtype), make_tied_array((70, 70), dtype)):
        for axis in (0, 1):
            check_accumulator(a, axis, keepdims=bool(axis))
        check_accumulator(a[0], 0)
    for op in get_supported_ops(dtype):
        check_accumulator(make_random_array((70, 3), dtype), 0, (op,))


@parametrize_dtype(NUMERIC_DTYPES)
def test_accumulator_special_values_and_filters_match_reference(dtype):
    a = make_tied_array((70, 70), dtype)
    a = insert_random_values(a, make_special_values(dtype), probability=0.02)
    if dtype == np.float64:  # sums that overflow are in test_accumulator_range.py
        a[np.isfinite(a) & (abs(a) > 1e150)] /= 1e160
    a[:, 5] = 1
    check_accumulator(a, 0, saturate=True)
    check_accumulator(a, 0, skip="nan", nodata=1, empty=0, ddof=1, saturate=True)
    check_accumulator(a, 0, ("min", "sum", "mean"), skip="nonfinite", nodata=1, saturate=True)


@parametrize_dtype(FLOAT_DTYPES)
def test_accumulator_all_nan_chunk_matches_reference(dtype):
    a = make_random_array((70, 9), dtype)
    a[:37] = make_nans(dtype)[1]
    check_accumulator(a, 0)
    check_accumulator(a, 0, skip="nan")


def test_result_overflow_depends_only_on_final_sum(isa):
    accumulator = mm.Accumulator("sum", dtype=np.int8)
    accumulator.update(np.array([100, 100], "i1"))
    with pytest.raises(OverflowError):
        accumulator.result()
    accumulator.update(np.array([-100], "i1"))
    assert_identical(accumulator.result(), 100, "i1")


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_update_many_scalar_chunks_meets_error_bound(dtype, isa):
    half_ulp_terms = np.r_[1, np.full(999, np.finfo(dtype).eps / 2)]
    for terms in (half_ulp_terms, 1e6 + make_random_array(1000, "f8")):
        a = cast(terms, dtype)
        accumulator = mm.Accumulator(SUM_OPS + VARIANCE_OPS)
        for chunk in a:
            accumulator.update(chunk)
        Oracle(a).verify(SUM_OPS + VARIANCE_OPS, accumulator.result)


def test_update_where_and_masked_chunks_gives_unmasked_result(isa):
    a = make_tied_array((70, 9), "f4")
    where = make_random_mask((70, 9))
    mask = make_random_mask((70, 9), seed=1)
    mask[:, 0] = True
    ops = ("min", "sum", "count")
    accumulator = mm.Accumulator(ops, axis=0)
    for rows in (np.s_[:30], np.s_[30:]):
        accumulator.update(np.ma.array(a, mask=mask)[rows], where=where[rows])
    Oracle(a, 0, where=where & ~mask).verify(ops, accumulator.result)


def test_update_offset_per_axis_gives_flat_indices(isa):
    a = make_tied_array((6, 3, 70), "f4")
    ops = ("argmin", "argmax", "max")
    for axis in ((0, 2), (-1, 0)):
        accumulator = mm.Accumulator(ops, axis=axis, shape=(6, 70))
        for row_chunk, row_offset in split_into_chunks(a, 0, [0, 1, 4, 6]):
            for chunk, column_offset in split_into_chunks(row_chunk, 2):
                accumulator.update(chunk, offset=(row_offset, column_offset))
        Oracle(a, axis).verify(ops, accumulator.result)


def test_update_axis_none_gives_flat_indices(isa):
    a = make_tied_array((6, 70), "i2")
    accumulator = mm.Accumulator(("argmin", "argmax"), shape=a.shape)
    for chunk, column_offset in split_into_chunks(a, 1):
        accumulator.update(chunk, offset=(0, column_offset))
    assert accumulator.result() == (a.argmin(), a.argmax())


@pytest.mark.parametrize("offset", [None, -1, 1.5, (0, 0), (), 2**63 - 1, 2**64], ids=str)
def test_update_invalid_offset_raises(offset):
    accumulator = mm.Accumulator("argmax", axis=0)
    accumulator.update([1, 2], offset=10)
    with pytest.raises((TypeError, ValueError, OverflowError), match=r"offset|integer"):
        accumulator.update([5, 6], offset=offset)
    assert accumulator.result() == 11


def test_update_missing_or_exceeded_shape_raises():
    chunk = np.ones((2, 2))
    with pytest.raises((TypeError, ValueError), match="shape"):
        mm.Accumulator("argmax", axis=(0, 1)).update(chunk, offset=(0, 0))
    for offset in ((3, 0), (0, 3), (0,), 0):
        with pytest.raises((TypeError, ValueError), match=r"offset|shape"):
            mm.Accumulator("argmax", axis=(0, 1), shape=(4, 4)).update(chunk, offset=offset)


def make_filled_accumulator(chunk, ops=("min", "sum"), **options):
    accumulator = mm.Accumulator(ops, **{"axis": 0, **options})
    accumulator.update(chunk)
    return accumulator


@pytest.mark.parametrize(
    "chunk",
    [
        np.zeros((2, 3), "f8"),
        np.zeros((2, 3), "i4"),
        np.zeros((2, 4), "f4"),
        np.zeros((2, 3, 1), "f4"),
        np.zeros((0, 4), "f4"),
    ],
    ids=["wider", "kind", "output shape", "ndim", "empty"],
)
def test_update_and_merge_mismatched_chunk_raise_and_preserve_state(chunk):
    accumulator = make_filled_accumulator(np.ones((2, 3), "f4"))
    before = get_result_signature(accumulator.result())
    with pytest.raises((TypeError, ValueError), match=r"dtype|shape"):
        accumulator.update(chunk)
    with pytest.raises((TypeError, ValueError), match=r"dtype|shape"):
        accumulator.merge(make_filled_accumulator(chunk))
    assert get_result_signature(accumulator.result()) == before


def test_update_different_time_unit_raises():
    with pytest.raises((TypeError, ValueError), match="dtype"):
        make_filled_accumulator(np.ones(2, "M8[s]"), "min").update(np.ones(2, "M8[ms]"))


def test_update_different_byte_order_is_accepted():
    accumulator = make_filled_accumulator(np.array([3], ">i4"))
    accumulator.update(np.array([2], "<i4"))
    assert accumulator.result() == (2, 5)


def test_update_rejected_first_chunk_does_not_set_dtype():
    accumulator = mm.Accumulator("sum", axis=0)
    with pytest.raises(ValueError, match="where"):
        accumulator.update(np.ones((2, 3), "f4"), where=np.ones(5, bool))
    accumulator.update(np.ones(4, "i2"))
    assert accumulator.result() == 4


@pytest.mark.parametrize(
    "different_options",
    [
        {"ops": ("min", "max")},
        {"ops": ("sum", "min")},
        {"axis": 1},
        {"keepdims": True},
        {"skip": "nan"},
        {"nodata": 0},
        {"empty": 0},
        {"dtype": "f4"},
        {"saturate": True},
        {"ddof": 1},
    ],
    ids=str,
)
def test_merge_different_options_raises(different_options):
    accumulator = make_filled_accumulator(np.ones((2, 2)))
    with pytest.raises(ValueError, match="|".join(different_options)):
        accumulator.merge(make_filled_accumulator(np.zeros((2, 2)), **different_options))
    assert_identical(accumulator.result(), [[1.0, 1.0], [2.0, 2.0]])


def test_merge_nan_options_compare_equal():
    first, second = (
        make_filled_accumulator([x], nodata=float("nan"), empty=float("nan")) for x in (1.0, 2.0)
    )
    first.merge(second)
    assert first.result() == (1, 3)


def test_merge_non_accumulator_raises_type_error():
    with pytest.raises(TypeError):
        make_filled_accumulator([1]).merge(np.ones(1))


def test_merge_leaves_source_unchanged_and_unshared():
    total = mm.Accumulator(("min", "sum"), axis=0)
    source = make_filled_accumulator([3, 4])
    total.merge(source)
    total.merge(mm.Accumulator(("min", "sum"), axis=0))
    total.update([1])
    assert (total.result(), source.result()) == ((1, 8), (3, 7))


def test_result_between_updates_returns_copy():
    accumulator = make_filled_accumulator(np.ones((1, 2)), "sum")
    first = accumulator.result()
    accumulator.result()[:] = 100
    accumulator.update(np.ones((1, 2)))
    assert (first.tolist(), accumulator.result().tolist()) == ([1, 1], [2, 2])


def test_result_before_update_or_after_reset_raises():
    accumulator = make_filled_accumulator(np.ones((2, 3)))
    accumulator.reset()
    for empty_accumulator in (accumulator, mm.Accumulator("sum")):
        with pytest.raises(ValueError, match="update"):
            empty_accumulator.result()
    accumulator.update(np.array([5, 6], "u1"))
    assert accumulator.result() == (5, 11)


def test_repr_shows_options_and_dtype():
    accumulator = mm.Accumulator(("min", "max"), axis=(0, 2), skip="nan")
    assert all(text in repr(accumulator) for text in ("Accumulator", "'max'", "(0, 2)", "'nan'"))
    accumulator.update(np.ones((1, 2, 3), "f4"))
    assert "float32" in repr(accumulator)


def test_merge_with_itself_counts_elements_twice():
    accumulator = make_filled_accumulator([1, 2])
    accumulator.merge(accumulator)
    assert accumulator.result() == (1, 6)
