"""`reduce_bins`."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    INTEGER_DTYPES,
    LAYOUTS,
    insert_random_values,
    make_nans,
    make_random_array,
    make_random_mask,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import AxisError, assert_identical
from support.grouped import FEW_OP_SETS, check_bins
from support.subprocesses import requires_64_bits


def compute_even_edges(length, bin_count):
    return [i * length // bin_count for i in range(bin_count + 1)]


@parametrize_dtype(ALL_DTYPES)
def test_reduce_bins_by_count_size_or_edges_matches_reference(dtype):
    a = make_random_array(1000, dtype)
    for bins in (1, 7, 250, 333, 1000):
        check_bins(a, 0, compute_even_edges(1000, bins), bins=bins)
    for size in (1, 3, 64, 250, 999, 1000, 5000):
        check_bins(a, 0, [*range(0, 1000, size), 1000], size=size)
    for edges in ([0, 1000], [5, 6, 100, 101, 900], np.arange(10, 900, 70, dtype="u2")):
        check_bins(a, 0, list(map(int, edges)), edges=edges)


@pytest.mark.parametrize("axis", [0, 1, 2, -1])
def test_reduce_bins_any_axis_and_layout_matches_reference(axis):
    a = make_tied_array((23, 23, 23), "f4")
    check_bins(a, axis, [0, 4, 9, 13, 18, 23], FEW_OP_SETS, LAYOUTS, bins=5)
    check_bins(a, axis, [0, 10, 20, 23], size=10)
    check_bins(a, axis, [2, 3, 17], edges=[2, 3, 17], where=make_random_mask(a.shape[1:]), empty=1)


def test_reduce_bins_with_filters_matches_reference():
    a = insert_random_values(make_tied_array(500, "f4"), make_nans(np.dtype("f4")), probability=0.3)
    edges = compute_even_edges(500, 120)
    check_bins(
        a, 0, edges, bins=120, skip="nan", nodata=2, where=make_random_mask(500), empty=1, ddof=1
    )
    check_bins(np.ma.array(a, mask=make_random_mask(500, 0.7)), 0, edges, bins=120)


@pytest.mark.threads
def test_reduce_bins_multithreaded_matches_reference():
    a = make_random_array(80_021, "f4")
    for bins in (2, 30, 1920):
        check_bins(a, 0, compute_even_edges(len(a), bins), FEW_OP_SETS, bins=bins)


@pytest.mark.threads
@pytest.mark.parametrize("shape", [(20_011, 2), (1003, 40), (33, 1500)])
@pytest.mark.parametrize("axis", [0, 1])
def test_reduce_bins_large_matrix_matches_reference(shape, axis):
    a = make_random_array(shape, "f8")
    edges = [0, shape[axis] // 20, shape[axis]]
    check_bins(a, axis, edges, FEW_OP_SETS, edges=edges, empty=0)


@pytest.mark.parametrize(("dtype", "channel_count"), [("u1", 3), ("i2", 2), ("f4", 2), ("f8", 5)])
def test_reduce_bins_long_bins_of_interleaved_channels_match_reference(dtype, channel_count):
    length = 45_001 // (np.dtype(dtype).itemsize * channel_count)
    a = make_tied_array((length, channel_count), dtype)
    a[[length // 2, length - 2], [0, 1]] = 9
    edges = [0, length // 9, length]
    check_bins(a, 0, edges, edges=edges)
    check_bins(a, 0, edges, edges=edges, nodata=3)


@pytest.mark.parametrize("axis", [(0, 1), (2, 0), (1, -1), (0, 1, 2), (1,)], ids=str)
def test_reduce_bins_several_axes_match_reference(axis):
    a = make_tied_array((12, 10, 42), "f4")
    lengths = [a.shape[k] for k in axis]
    for bins in (2, (5, 3, 7)[: len(axis)], 11):
        edges = list(map(compute_even_edges, lengths, np.broadcast_to(bins, len(axis))))
        check_bins(a, axis, edges, FEW_OP_SETS, bins=bins, empty=1)
    sizes = (4, 5, 3)[: len(axis)]
    edges = [[*range(0, length, size), length] for length, size in zip(lengths, sizes, strict=True)]
    check_bins(a, axis, edges, FEW_OP_SETS, size=sizes, where=make_random_mask(42), empty=1)
    edges = [[1, 3, 3, length - 1] for length in lengths]
    check_bins(a, axis, edges, FEW_OP_SETS, LAYOUTS, edges=edges, empty=1)


def test_reduce_bins_median_of_small_and_large_bins_matches_reference():
    a = np.ma.array(make_random_array((250, 300), "i2"), mask=make_random_mask((250, 300), 0.1))
    edges = ([0, 3, 3, 250], [0, 280, 300])
    check_bins(a, (0, 1), edges, [("median",)], edges=edges)


@parametrize_dtype(INTEGER_DTYPES)
def test_reduce_bins_edges_of_any_integer_dtype_are_read(dtype):
    edges = np.array([1, 3, 4, min(np.iinfo(dtype).max, 300)], dtype)
    assert mm.reduce_bins(np.ones(300), "count", edges=edges).tolist() == np.diff(edges).tolist()


def test_reduce_bins_initial_takes_part_in_each_ragged_bin():
    actual = mm.reduce_bins([1, 9, 2], "max", edges=[0, 1, 1, 3], initial=5)
    assert actual.tolist() == [5, 5, 9]


@requires_64_bits
def test_reduce_bins_axis_longer_than_32_bits_gives_exact_indices():
    length = 2**33 + 5
    edges = [length - 9, length - 4, length]
    indices = mm.reduce_bins(np.broadcast_to(np.int8(1), length), "argmax", edges=edges)
    assert indices.tolist() == edges[:-1]


def test_reduce_bins_zero_width_bin_is_empty(isa):
    a = np.array([1.0, 2.0, 3.0])
    edges = [0, 0, 2, 2, 3, 3]
    assert_identical(mm.reduce_bins(a, "max", edges=edges), [np.nan, 2, np.nan, 3, np.nan])
    assert_identical(mm.reduce_bins(a, "sum", edges=edges), [0.0, 3, 0, 3, 0])
    actual = mm.reduce_bins(a, "argmax", edges=edges, empty=-1)
    assert_identical(actual, [-1, 1, -1, 2, -1], np.intp)
    assert_identical(mm.reduce_bins(a, "count", bins=5), [0, 1, 0, 1, 1], np.intp)
    assert_identical(mm.reduce_bins(a[:0], "sum", bins=2), [0.0, 0.0])
    assert mm.reduce_bins(a[:0], "sum", size=2).shape == (0,)
    for values, op in ((a, "argmax"), (a.astype(int), "max")):
        with pytest.raises(ValueError, match="empty="):
            mm.reduce_bins(values, op, edges=edges)


def test_reduce_bins_out_is_filled_and_returned():
    out = np.zeros(6)[::-2]
    assert mm.reduce_bins(np.arange(7.0), "max", size=3, out=out) is out
    assert out.tolist() == [2, 5, 6]


@pytest.mark.parametrize(
    "edges", [[3, 2], [0, 5, 4, 9], [-1, 3], [0, 11], [], [[0, 5]], np.array([0, 2**63], "u8")]
)
def test_reduce_bins_descending_or_out_of_range_edges_raises(edges):
    with pytest.raises(ValueError, match="edges"):
        mm.reduce_bins(np.ones(10), "sum", edges=edges)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bins": 2, "size": 5},
        {"size": 5, "edges": [0, 5]},
        {"bins": 0},
        {"bins": -1},
        {"size": 0},
        {"size": -3},
        {"bins": 2.5},
        {"size": 2.5},
        {"edges": [0, 2.5]},
    ],
    ids=str,
)
def test_reduce_bins_invalid_bin_specification_raises(options):
    with pytest.raises((TypeError, ValueError), match=r"bins|size|edges|integer"):
        mm.reduce_bins(np.ones(10), "sum", **options)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"bins": 2}, ValueError, "axis="),
        ({"bins": 2, "axis": ()}, ValueError, "axis="),
        ({"bins": 2, "axis": 2}, AxisError, "axis 2"),
        ({"bins": 2, "axis": (0, -2)}, ValueError, "repeats"),
        ({"bins": (2, 2), "axis": 0}, TypeError, "bins"),
        ({"bins": (2, 2, 2), "axis": (0, 1)}, ValueError, "bins must have an integer for each"),
        ({"size": (2, 0), "axis": (0, 1)}, ValueError, "size"),
        ({"edges": [0, 4], "axis": (0, 1)}, ValueError, "edges must have a sequence"),
        ({"edges": ([0, 4], [0, 5]), "axis": (0, 1)}, ValueError, "edges must ascend"),
    ],
    ids=str,
)
def test_reduce_bins_invalid_axes_raises(options, error, message):
    with pytest.raises(error, match=message):
        mm.reduce_bins(np.ones((4, 4)), "sum", **options)
