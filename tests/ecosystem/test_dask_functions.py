"""Windows, scans, selection, histograms, groups and boxes of bins are lazy for a Dask array."""

from functools import partial

import numpy as np
import pytest

import minmax as mm
from support.calls import as_tuple
from support.lazy import (
    SHAPE,
    assert_computes_to,
    check_matches_eager,
    configure_dask,  # noqa: F401
    make_data,
    make_lazy,
)

da = pytest.importorskip("dask.array")

import dask.callbacks  # noqa: E402

OPS = ("max", "argmin", "mean", "last", "count")
EMPTY_VALUES = (0, 2, 0, 0, None)  # 2 is also a valid index
WHERE = np.random.default_rng(1).random(SHAPE[1:]) < 0.7
LABELS = np.array([2, 0, 2, -1, 0, 2, 3])  # group 1 is empty


@pytest.fixture
def use_small_targets(monkeypatch):
    """Makes small arrays take the paths of large ones."""
    monkeypatch.setattr("minmax._dask.chunking.MIN_TARGET_BYTES", 1)


def make_masked_data(dtype="float64"):
    return np.ma.masked_greater(make_data(dtype), 4)


def measure_max_block_size(lazy_result):
    sizes = []

    class SizeRecorder(dask.callbacks.Callback):
        def _posttask(self, key, result, *_):
            sizes.append(result.size if isinstance(result, np.ndarray) else 0)

    with SizeRecorder():
        dask.compute(lazy_result, scheduler="sync", optimize_graph=False)
    return max(sizes)


@pytest.mark.parametrize("padding", ["valid", "same", "causal", "full"])
@pytest.mark.parametrize(("size", "step"), [(1, 1), (3, 1), (4, 4), (2, 9), (12, 5), (50, 1)])
def test_reduce_windows_any_chunk_size_matches_eager(size, step, padding):
    a = np.random.default_rng(0).integers(0, 9, (1, 40))
    padding = (size - 1, size - 1) if padding == "full" else padding
    chunks = (1, (7, 0, 1, 1, 11, 4, 4, 12, 0))
    check_matches_eager(
        mm.reduce_windows, a, OPS, size, 1, step=step, padding=padding, chunks=chunks
    )


@pytest.mark.parametrize("axis", [None, (2, 0), -2, ()], ids=str)
def test_reduce_windows_several_axes_with_filters_matches_eager(axis):
    options = {"padding": "same", "where": WHERE, "nodata": 8, "empty": EMPTY_VALUES}
    check_matches_eager(mm.reduce_windows, make_data(), OPS, 3, axis, min_count=2, **options)


def test_reduce_windows_option_for_each_axis_matches_eager():
    options = {"step": (2, 1), "padding": ("causal", (0, 1))}
    check_matches_eager(mm.reduce_windows, make_masked_data(), OPS, (3, 2), (1, 0), **options)


def test_reduce_windows_median_matches_eager():
    check_matches_eager(mm.reduce_windows, make_data("uint8"), "median", 3, (0, 1), padding="same")


def test_reduce_windows_same_shape_keeps_chunks():
    x = da.ones((20, 30), chunks=((8, 12), 10))
    assert mm.reduce_windows(x, "max", 5, padding="same").chunks == x.chunks


@pytest.mark.parametrize("function", [mm.cummin, mm.cummax])
@pytest.mark.parametrize(
    "options",
    [{}, {"skip": "nan"}, {"min_count": 40, "skip": "nan"}, {"nodata": 0, "empty": -1}],
    ids=str,
)
def test_cumulative_many_chunks_matches_eager(function, options):
    a = np.random.default_rng(0).normal(size=(3, 400)).cumsum(1).round()
    a[0, :150] = 0
    a[1, 20:210] = np.nan
    chunks = ((1, 2), (5, 0, 40, 35, 32, 64, 33, 33, 33, 40, 40, 44, 1))
    check_matches_eager(function, a, 1, chunks=chunks, **options)


def test_cummax_long_axis_releases_early_chunks():
    chunk_counts = []

    class ChunkCounter(dask.callbacks.Callback):
        def _posttask(self, key, result, graph, state, _):
            sizes = (getattr(block, "size", 0) for block in state["cache"].values())
            chunk_counts.append(sum(size >= 32 for size in sizes))

    x = da.arange(3200, chunks=32)
    with ChunkCounter():
        assert mm.sum(mm.cummax(x % 2000)).compute(scheduler="sync") == 1999 * (1000 + 1200)
    assert max(chunk_counts) < 30


@pytest.mark.parametrize("dtype", ["int16", "bool", "datetime64[s]"])
def test_cummax_masked_chunks_with_where_matches_eager(dtype):
    rng = np.random.default_rng(0)
    a = np.ma.array(rng.integers(0, 900, (100, 2)).astype(dtype), mask=rng.random((100, 2)) < 0.5)
    a[:70, 0] = np.ma.masked
    check_matches_eager(mm.cummax, a, 0, where=np.arange(100)[:, None] % 3 > 0, chunks=32)


@pytest.mark.parametrize("axis", [None, 0, (2, 0), ()], ids=str)
@pytest.mark.parametrize(("q", "keepdims"), [(0.3, False), ([0.9, 0.1], False), ([0.5], True)])
def test_quantile_matches_eager(q, keepdims, axis):
    check_matches_eager(mm.quantile, make_data("int16"), q, axis, keepdims=keepdims)


@pytest.mark.usefixtures("use_small_targets")
def test_selection_options_match_eager():
    a = make_data("float32")
    a[2] = np.nan
    check_matches_eager(mm.nanpercentile, a, [5, 95], 0, where=WHERE, empty=-1)
    check_matches_eager(mm.quantile, make_masked_data("int8"), 0.5, 2, method="lower")
    check_matches_eager(mm.nanmedian, a, 0)
    check_matches_eager(mm.reduce, a, ("median", "argmax"), (1, 2), where=WHERE)


@pytest.mark.parametrize("mode", ["largest", "smallest"])
@pytest.mark.parametrize(("k", "axis"), [(0, 0), (4, 0), (5, -1), (1, None), (60, None)])
def test_top_k_ties_across_chunks_match_eager(k, axis, mode):
    a = make_data()
    a[1, 2] = np.nan
    check_matches_eager(mm.top_k, a, k, axis=axis, mode=mode)


def test_top_k_chunks_with_few_included_elements_match_eager():
    a = np.random.default_rng(0).integers(0, 20, (2, 100))
    check_matches_eager(mm.top_k, np.ma.masked_greater(a, 8), 9, nodata=3, chunks=4)
    check_matches_eager(mm.top_k, a, 9, axis=None, where=a < 5, chunks=4)
    check_matches_eager(mm.top_k, np.array(3), 1, axis=None, chunks=())
    with pytest.raises(ValueError, match="fewer than k=50"):
        mm.top_k(make_lazy(a, 4), 50, where=a < 5)[0].compute(scheduler="sync")


@pytest.mark.parametrize("value_range", [None, (1, 6)], ids=str)
@pytest.mark.parametrize("axis", [None, 1, (0, 2)], ids=str)
def test_histogram_matches_eager(axis, value_range):
    a = make_masked_data()
    a[0, 0, :2] = np.inf, np.nan
    check_matches_eager(mm.histogram, a, 4, value_range, axis=axis, where=WHERE, nodata=0)


def test_histogram_times_match_eager():
    check_matches_eager(mm.histogram, make_data("int64").astype("datetime64[s]"), 3, axis=0)


@pytest.mark.parametrize("ops", [OPS, ("sum", "std", "ptp", "any"), "median"], ids=str)
@pytest.mark.parametrize("min_count", [None, 2])
@pytest.mark.parametrize("has_small_targets", [False, True])
def test_reduce_groups_masked_chunks_match_eager(ops, min_count, has_small_targets, request):
    if has_small_targets:
        request.getfixturevalue("use_small_targets")
    a = make_masked_data("int16")
    check_matches_eager(mm.reduce_groups, a, ops, LABELS, 0, where=WHERE, min_count=min_count)


@pytest.mark.usefixtures("use_small_targets")
@pytest.mark.parametrize("ops", [OPS, ("min", "var")], ids=str)
@pytest.mark.parametrize("axis", [(0, 1, 2), (0, 2), (1, 2)], ids=str)
@pytest.mark.parametrize("convert_labels", [np.asarray, partial(da.from_array, chunks=4)])
def test_reduce_groups_several_axes_matches_eager(ops, axis, convert_labels):
    a = make_data()
    labels = np.random.default_rng(2).integers(0, 4, [SHAPE[i] for i in axis])
    labels = np.ma.masked_equal(labels, 1)
    options = {"num_groups": 5, "where": WHERE, "empty": 2}
    lazy_labels = labels if convert_labels is np.asarray else convert_labels(labels)
    assert_computes_to(
        mm.reduce_groups(make_lazy(a), ops, lazy_labels, axis, **options),
        mm.reduce_groups(a, ops, labels, axis, **options),
    )


@pytest.mark.parametrize("group_count", [0, 2, 300])
def test_reduce_groups_many_chunks_matches_eager(group_count):
    rng = np.random.default_rng(0)
    a, labels = rng.normal(size=2000), rng.integers(-1, group_count, 2000)
    check_matches_eager(mm.reduce_groups, a, OPS, labels, empty=EMPTY_VALUES, chunks=90)


def test_reduce_groups_data_errors_raise_at_computation():
    x = make_lazy(make_data("int16"))
    with pytest.raises(ValueError, match="empty="):
        mm.reduce_groups(x, "max", LABELS, 0).compute(scheduler="sync")
    result = mm.reduce_groups(x, "sum", da.from_array(LABELS), 0, num_groups=3)
    with pytest.raises(ValueError, match=r"labels\[6\] is 3"):
        result.compute(scheduler="sync")


@pytest.mark.parametrize("ops", [OPS, "median"], ids=str)
@pytest.mark.parametrize(
    "bins",
    [{"size": 2}, {"bins": 1}, {"size": (9, 2)}, {"edges": ([1, 1, 8, 9], [0, 5, 5, 6])}],
    ids=str,
)
def test_reduce_bins_several_axes_matches_eager(ops, bins):
    options = {"axis": (1, 0), "where": WHERE, **bins}
    check_matches_eager(mm.reduce_bins, make_masked_data(), ops, **options)
    check_matches_eager(mm.reduce_bins, make_data(), ops, empty=2, chunks=(2, 2, 5), **options)


@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 40)])
def test_reduce_bins_several_axes_one_of_length_zero_gives_no_bins(shape, monkeypatch):
    monkeypatch.setattr("minmax._dask.chunking.MAX_SMALL_CHUNK_BYTES", -1)
    result = mm.reduce_bins(da.zeros(shape, chunks=1), "sum", size=30, axis=(0, 1))
    expected = mm.reduce_bins(np.zeros(shape), "sum", size=30, axis=(0, 1))
    assert result.compute(scheduler="sync").shape == expected.shape


CALLS = {
    "reduce_windows": partial(mm.reduce_windows, ops="max", size=3, axis=0, padding="same"),
    "cummax": partial(mm.cummax, axis=0),
    "quantile": partial(mm.quantile, q=[0.5], axis=0, empty=0),
    "histogram": partial(mm.histogram, axis=0),
    "top_k": lambda a, **options: mm.top_k(a, min(a.shape[0], 1), axis=0, **options),
    "reduce_groups": lambda a, **options: mm.reduce_groups(
        a, "sum", np.arange(a.shape[0]) % 2, 0, **options
    ),
    "reduce_bins": partial(mm.reduce_bins, ops="sum", bins=2, axis=(0, 1)),
    "binned median": partial(mm.reduce_bins, ops="median", bins=2, axis=0),
}
parametrize_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@parametrize_call
@pytest.mark.parametrize("chunks", [((0, 0), (1, 2)), ((1, 2), (0,)), ((0, 0), (0,))], ids=str)
def test_functions_empty_input_matches_eager(call, chunks):
    check_matches_eager(call, np.ones(tuple(map(sum, chunks))), chunks=chunks)


@parametrize_call
@pytest.mark.usefixtures("use_small_targets")
def test_functions_no_task_holds_whole_input(call):
    x = da.ones((256, 64), chunks=(32, 32))
    assert measure_max_block_size(mm.max(as_tuple(call(x))[0], initial=0)) <= 2 * 32 * 32


@parametrize_call
def test_functions_merged_small_chunks_match_eager(call, monkeypatch):
    monkeypatch.undo()
    check_matches_eager(call, np.ma.masked_equal(make_data(), 0), where=LABELS[:, None, None] > 0)


@parametrize_call
def test_functions_invalid_arguments_raise_before_computation(call):
    x = make_lazy(make_data())
    with pytest.raises(ValueError, match="skip"):
        call(x, skip="zero")
    with pytest.raises(ValueError, match="broadcast"):
        call(x, where=np.ones(4, bool))
    with pytest.raises(TypeError, match="complex128"):
        call(x.astype(complex))
    with pytest.raises(TypeError, match="out"):
        call(x, out=np.empty(3))


@parametrize_call
def test_functions_keys_depend_only_on_arguments(call):
    x = make_lazy(make_data())
    results = call(x), call(x), call(x, nodata=1)
    names = [as_tuple(result)[0].name for result in results]
    assert names[0] == names[1] != names[2]


def test_function_specific_arguments_raise_before_computation():
    x = make_lazy(make_data())
    with pytest.raises(TypeError, match="compute"):
        mm.reduce_windows_backward(None, x, "max", 2)
    with pytest.raises(ValueError, match="size"):
        mm.reduce_windows(x, "max", 0)
    with pytest.raises(ValueError, match="min_count"):
        mm.reduce_windows(x, "max", 2, min_count=-1)
    with pytest.raises(ValueError, match="method"):
        mm.quantile(x, 0.5, method="mean")
    with pytest.raises(IndexError, match="dimension 3"):
        mm.quantile(x, 0.5, 3)
    with pytest.raises(ValueError, match="too many"):
        mm.histogram(x, 10, (1, 1 + 2e-16))
    with pytest.raises(ValueError, match="num_groups=3"):
        mm.reduce_groups(x, "sum", LABELS, 0, num_groups=3)
    with pytest.raises(ValueError, match="needs num_groups="):
        mm.reduce_groups(x, "sum", da.from_array(LABELS), 0)
