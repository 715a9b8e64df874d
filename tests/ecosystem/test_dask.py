"""A call on a Dask array is lazy, and computes to the result for the array in memory."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import minmax as mm
from support.calls import NAN_ALIASES, PAIR_FUNCTIONS
from support.containers import accumulate_chunk, make_masked
from support.lazy import (
    SHAPE,
    assert_computes_to,
    check_matches_eager,
    configure_dask,  # noqa: F401
    make_data,
    make_lazy,
)
from support.reference import ALL_OPS
from support.subprocesses import TIMEOUT_SECONDS

da = pytest.importorskip("dask.array")

import dask.callbacks  # noqa: E402

FUNCTIONS = [*ALL_OPS, *PAIR_FUNCTIONS, *(f"nan{name}" for name in NAN_ALIASES)]
USES_QUERY_PLANNING = bool(dask.config.get("array.query-planning", None))
AXES = [None, 0, -1, (2, 0), (0, 1), ()]
EMPTY_VALUES = tuple(-1 if op.startswith("arg") else 0 for op in ALL_OPS)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function_matches_eager(name):
    a = make_data()
    a[3, 4, 2] = a[5, 4, 2] = np.nan
    check_matches_eager(getattr(mm, name), a, 0)


@pytest.mark.parametrize("op", ["ptp", "count_nonzero", "any", "all", "first", "last"])
def test_op_across_chunks_matches_eager(op):
    a = make_data("int16")
    check_matches_eager(mm.reduce, a, op, (0, 2), nodata=8)
    check_matches_eager(mm.reduce_bins, a, op, size=2, axis=0, nodata=8, empty=0)


def test_reduce_matches_numpy():
    a = make_data()
    expected = (a.min(1), a.argmax(1), a.sum(1), a.std(1))
    assert_computes_to(mm.reduce(make_lazy(a), ("min", "argmax", "sum", "std"), 1), expected)


@pytest.mark.parametrize("axis", AXES, ids=str)
@pytest.mark.parametrize(("dtype", "keepdims"), [("float32", False), ("int16", True)])
def test_reduce_uneven_and_empty_chunks_matches_eager(axis, dtype, keepdims):
    check_matches_eager(mm.reduce, make_data(dtype), ALL_OPS, axis, keepdims=keepdims)


@pytest.mark.parametrize("shape", [SHAPE, (9, 1), (5,), ()], ids=str)
@pytest.mark.parametrize("convert_mask", [np.asarray, lambda m: da.from_array(m, chunks=2)])
def test_reduce_broadcast_where_matches_eager(shape, convert_mask):
    a, where = make_data(), np.asarray(np.random.default_rng(1).random(shape) < 0.6)
    assert_computes_to(
        mm.reduce(make_lazy(a), ALL_OPS, 1, where=convert_mask(where), empty=EMPTY_VALUES),
        mm.reduce(a, ALL_OPS, 1, where=where, empty=EMPTY_VALUES),
    )


def test_count_masked_where_excludes_element():
    check_matches_eager(
        mm.count, make_data(), 0, where=np.ma.array([True] * 5, mask=[0, 1, 0, 0, 1])
    )


def test_options_match_eager():
    a = make_data("uint8")
    a[:, 0] = 8
    check_matches_eager(mm.minmax, a, 0, nodata=8)
    check_matches_eager(mm.minmax, a, 0, initial=(3, 5))
    check_matches_eager(mm.reduce, a, ("max", "sum"), 0, initial=9)
    check_matches_eager(mm.reduce_bins, a, ("max", "sum"), size=2, axis=0, initial=9)
    check_matches_eager(mm.argmax, a, 0, nodata=8, empty=-1)
    check_matches_eager(mm.sum, a, (0, 1), dtype=np.uint8, saturate=True)
    check_matches_eager(mm.var, a, 1, ddof=1, dtype=np.float32)
    check_matches_eager(mm.max, a[:0], 0, initial=4, chunks=2)


def test_masked_chunks_match_eager():
    a = np.ma.masked_greater(make_data(), 2)
    a[:, 0] = np.ma.masked
    check_matches_eager(mm.reduce, a, ALL_OPS, 0)
    check_matches_eager(mm.reduce, a, ALL_OPS, 0, empty=EMPTY_VALUES)
    check_matches_eager(mm.reduce_bins, a, ALL_OPS, size=2, axis=1)
    check_matches_eager(mm.min, a[:, 0], chunks=2)


def test_reduce_times_matches_eager():
    a = make_data("int64").astype("datetime64[s]")
    a[2, 3] = np.datetime64("NaT")
    check_matches_eager(mm.reduce, a, ("min", "argmax", "count"), 0, skip="nan")


def test_reduce_zero_dimensions_matches_eager():
    check_matches_eager(mm.reduce, np.array(3.0), ALL_OPS, chunks=())


def test_reduce_to_and_batch_minmax_match_eager():
    check_matches_eager(mm.reduce_to, make_data(), (9, 1), "sum")
    check_matches_eager(mm.batch_minmax, make_data()[None], chunks=2)


@pytest.mark.parametrize(
    "bins",
    [
        {"bins": 1},
        {"bins": 7},
        {"bins": 70},
        {"size": 4},
        {"edges": [2, 2, 3, 30, 31, 31, 33, 58]},
        {"edges": [5, 5]},
    ],
    ids=str,
)
def test_reduce_bins_across_chunks_matches_eager(bins):
    a = np.random.default_rng(0).integers(0, 5, (3, 60)).astype("int32")
    chunks = ((2, 1), (7, 0, 13, 1, 9, 10, 20))
    check_matches_eager(
        mm.reduce_bins, a, ALL_OPS, axis=1, empty=EMPTY_VALUES, chunks=chunks, **bins
    )
    check_matches_eager(
        mm.reduce_bins,
        a,
        ALL_OPS,
        axis=-1,
        empty=EMPTY_VALUES,
        where=a > 1,
        nodata=4,
        chunks=chunks,
        **bins,
    )


def test_reduce_bins_empty_bin_after_empty_chunk_matches_eager():
    check_matches_eager(mm.reduce_bins, np.ones(4), "min", edges=[0, 4, 4], chunks=((2, 2, 0),))
    check_matches_eager(mm.reduce_bins, np.ones(0), "min", size=2, chunks=((0, 0),))


def test_reduce_bins_wide_bin_is_not_concatenated():
    sizes = []

    class ResultSizeRecorder(dask.callbacks.Callback):
        def _posttask(self, key, result, *_):
            sizes.append(result.size if isinstance(result, np.ndarray) else 0)

    x = da.arange(1000, chunks=10)
    with ResultSizeRecorder():
        actual = mm.reduce_bins(x, "max", bins=2).compute(scheduler="sync", optimize_graph=False)
    assert actual.tolist() == [499, 999]
    assert max(sizes) == 10


@pytest.mark.parametrize("chunk_length", [3, 32])
def test_multilevel_tree_matches_eager(chunk_length):
    a = np.random.default_rng(0).integers(0, 500, (2200, 2))
    check_matches_eager(mm.reduce, a, ALL_OPS, 0, chunks=(chunk_length, 2))
    check_matches_eager(
        mm.reduce_bins, a, ALL_OPS, edges=[40, 45, 900, 2100], axis=0, chunks=(chunk_length, 2)
    )


def test_reduce_small_chunks_are_merged_in_one_task(monkeypatch):
    monkeypatch.undo()
    a = make_data()
    assert mm.reduce_bins(make_lazy(a), "max", size=2, axis=0).numblocks[0] == 1
    check_matches_eager(mm.reduce, a, ALL_OPS, (0, 2), where=a > 0)


def test_reduce_several_ops_reads_each_chunk_once():
    reads = []
    x = da.ones(40, chunks=10).map_blocks(lambda c: reads.append(c) or c, meta=np.empty(0))
    dask.compute(*mm.reduce(x, ALL_OPS), scheduler="sync")
    assert len(reads) == 4


@pytest.mark.skipif(USES_QUERY_PLANNING, reason="Dask does not implement boolean indexing")
def test_unknown_chunk_sizes_raise_only_for_indices(monkeypatch):
    monkeypatch.undo()
    x = da.arange(20, chunks=6)
    x = x[x % 3 == 1]
    assert dask.compute(*mm.minmax(x), mm.sum(x, where=x > 15), scheduler="sync") == (1, 19, 35)
    assert mm.sum(da.concatenate([da.ones(2), x])).compute(scheduler="sync") == 72
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        mm.argmax(x)


def test_keys_depend_only_on_arguments():
    x = make_lazy(make_data())
    results = [mm.min(x), mm.max(x), mm.min(x, 0), mm.min(x, nodata=0), mm.min(x, initial=-1)]
    assert len({result.name for result in results}) == len(results)
    assert mm.min(x).name == results[0].name


def test_invalid_arguments_raise_before_computation():
    x = make_lazy(make_data())
    with pytest.raises(IndexError):
        mm.min(x, 3)
    with pytest.raises(TypeError, match="complex128"):
        mm.min(x.astype(complex))
    with pytest.raises(TypeError, match="store"):
        mm.min(x, 0, out=np.empty(SHAPE[1:]))
    with pytest.raises(ValueError, match="broadcast"):
        mm.min(x, where=np.ones(4, bool))
    with pytest.raises(TypeError, match="bool"):
        mm.min(x, where=np.ones(5))
    with pytest.raises(ValueError):
        mm.min(x[:0])


def test_eager_functions_keep_mask_of_chunks():
    x = make_lazy(make_masked([4.0, None, -6.0]), chunks=2)
    with dask.config.set(scheduler="sync"):
        assert accumulate_chunk(x) == 4
        assert mm.max_mask(x).tolist() == [True, False, False]
        assert mm.max_mask(x, where=x < 0).tolist() == [False, False, True]
        assert mm.count(np.ones(3), where=x > 0) == 1


def test_astropy_masked_chunks_keep_mask():
    masked_module = pytest.importorskip("astropy.utils.masked")
    a = np.ma.masked_greater(make_data(), 0)
    x = make_lazy(a).map_blocks(masked_module.Masked, meta=np.empty((0, 0, 0)))
    assert_computes_to(mm.max(x, 0), mm.max(a, 0))


@pytest.mark.slow
@pytest.mark.skipif(USES_QUERY_PLANNING, reason="this process is the subprocess")
@pytest.mark.parametrize("file_name", ["test_dask.py", "test_dask_functions.py"])
def test_module_passes_with_query_planning(file_name):
    """Dask reads this setting once, at import."""
    path = Path(__file__).with_name(file_name)
    process = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", path],
        env=os.environ | {"DASK_ARRAY__QUERY_PLANNING": "True"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert process.returncode == 0, process.stdout + process.stderr
