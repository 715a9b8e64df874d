"""The functions inside xarray's `reduce` methods, and xarray objects as arguments."""

import tracemalloc

import numpy as np
import pytest

import minmax as mm
from support.assertions import assert_identical
from support.containers import MAX_EXACT_INTEGER, check_read_as, check_rejected, make_masked

xr = pytest.importorskip("xarray")

GROUPINGS = {
    "plain": (lambda x: x, {"dim": "time"}),
    "two dims": (lambda x: x, {"dim": ("time", "x")}),
    "all dims": (lambda x: x, {}),
    "dataset": (lambda x: x.to_dataset(name="v"), {"dim": "time"}),
    "rolling": (lambda x: x.rolling(time=3, min_periods=1), {}),
    "rolling 2-D": (lambda x: x.rolling(time=3, x=2, center=True, min_periods=1), {}),
    "coarsen": (lambda x: x.coarsen(time=5, x=2, boundary="pad"), {}),
    "groupby": (lambda x: x.groupby("season"), {"dim": "time"}),
}


@pytest.fixture(params=["numpy", "dask"])
def cube(request):
    values = np.random.default_rng(0).normal(size=(12, 3, 4))
    values[4, 1, 2] = np.nan
    cube = xr.DataArray(values, {"season": ("time", np.arange(12) % 4)}, ("time", "y", "x"))
    if request.param == "dask":
        pytest.importorskip("dask.array")
        return cube.copy(data=cube.chunk(time=5, x=2).data)  # the labels stay in memory
    return cube


@pytest.mark.parametrize("grouping", GROUPINGS)
@pytest.mark.parametrize("op", ["min", "max", "sum", "mean", "std"])
def test_reduce_method_matches_xarray(cube, grouping, op):
    group, dims = GROUPINGS[grouping]
    actual = group(cube).reduce(getattr(mm, f"nan{op}"), **dims)
    assert (actual.__dask_graph__() is None) == (cube.chunks is None)
    xr.testing.assert_allclose(actual.compute(), getattr(group(cube.compute()), op)(**dims))


def test_reduce_method_propagates_nan_unless_skipped(cube):
    xr.testing.assert_equal(cube.reduce(mm.max, "time"), cube.max("time", skipna=False))
    xr.testing.assert_equal(cube.reduce(mm.max, "time", skip="nan"), cube.max("time"))
    xr.testing.assert_equal(cube.reduce(mm.nanargmax, "time"), cube.argmax("time"))


def test_data_array_input_returns_ndarray(cube):
    actual = mm.max(cube, 0)
    assert type(actual) is np.ndarray
    np.testing.assert_array_equal(actual, cube.values.max(0))


@pytest.fixture(params=["numpy", "dask"])
def grid(request):
    """A square grid, on which a mask also broadcasts along the wrong axis."""
    grid = xr.DataArray(np.arange(9.0).reshape(3, 3), {"lat": [-1, 1, 2], "lon": [10, 20, 30]})
    if request.param == "dask":
        pytest.importorskip("dask.array")
        return grid.chunk(2)
    return grid


def test_where_with_fewer_dimensions_than_unlabeled_input_raises(grid):
    with pytest.raises(TypeError, match="broadcast_like"):
        grid.reduce(mm.nanmin, where=grid.lat > 0)
    assert grid.reduce(mm.nanmin, where=(grid.lat > 0).broadcast_like(grid)) == 3
    assert grid.reduce(mm.nanmin, where=xr.DataArray(True)) == 0


@pytest.mark.parametrize(
    "make_where",
    [
        lambda grid: grid.lat > 0,
        lambda grid: (grid.lat > 0).variable,
        lambda grid: (grid > 2).T,
        lambda grid: grid.min("lon") > 0,
    ],
    ids=["coordinate", "variable", "transposed", "reduced"],
)
def test_where_is_aligned_by_dimension_name(grid, make_where):
    where = make_where(grid)
    expected = [3.0, 4.0, 5.0]
    assert_identical(mm.min(grid, 0, where=where), expected)
    assert_identical(mm.reduce_to(grid, (3,), "min", where=where), expected)
    assert_identical(mm.reduce_bins(grid, "min", bins=1, axis=0, where=where), [expected])
    assert_identical(mm.plan(grid.shape, float, "min", 0, where=where)(grid), expected)
    assert_identical(mm.min_mask(grid, 0, where=where)[1], [True] * 3)
    accumulator = mm.Accumulator("min", axis=0)
    accumulator.update(grid, where=where)
    assert_identical(accumulator.result(), expected)


def test_where_with_other_dimensions_or_coordinates_raises(grid):
    with pytest.raises(ValueError, match="time"):
        mm.min(grid, where=xr.DataArray([True] * 3, dims="time"))
    with pytest.raises(ValueError, match="reindex_like"):
        mm.min(grid, where=grid.lat[::-1] > 0)


def test_data_array_backed_by_dask_is_reduced_by_chunk():
    da = pytest.importorskip("dask.array")
    dask = pytest.importorskip("dask")
    chunk_length = 2**16
    data_array = xr.DataArray(da.arange(512 * chunk_length, chunks=chunk_length, dtype=float))
    calls = [
        lambda: mm.max(data_array, where=data_array > 0),
        lambda: mm.reduce_bins(data_array, "max", bins=1)[0],
        lambda: mm.reduce_to(data_array, (), "max"),
        lambda: mm.plan(data_array.shape, float, "max")(data_array),
    ]
    for call in calls:
        with dask.config.set(scheduler="sync"):
            tracemalloc.start()
            try:
                actual = call()
                _, peak_bytes = tracemalloc.get_traced_memory()
            finally:
                tracemalloc.stop()
        assert_identical(actual, data_array.size - 1, float)
        assert type(actual) is np.float64
        assert peak_bytes < data_array.nbytes / 4


def test_data_array_input_writes_out(cube):
    out = np.empty(cube.shape[1:])
    assert mm.nanmax(cube, 0, out=out) is out
    assert_identical(out, cube.max("time").values)


def test_data_array_of_pandas_extension_array_keeps_values():
    pd = pytest.importorskip("pandas")
    values = [MAX_EXACT_INTEGER + 1, None, 7]
    check_read_as(xr.DataArray(pd.array(values, "Int64")), make_masked(values, np.int64))
    check_rejected(xr.DataArray(pd.Categorical([1, 2, 3], ordered=True)), "ordered")
    instants = np.array([5, 9], "datetime64[s]")
    times = pd.DatetimeIndex(instants, tz="UTC").tz_convert("Asia/Tokyo")
    check_read_as(xr.DataArray([0, 0], {"time": times}).time, instants)
