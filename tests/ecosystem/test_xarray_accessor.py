"""The accessor `.minmax` gives xarray's own results, for data in memory and in chunks."""

import numpy as np
import pytest

from support.lazy import reject_computation

xr = pytest.importorskip("xarray")

import dask  # noqa: E402

import minmax.xarray  # noqa: E402, F401

CHUNKS = {"time": (3, 1, 17, 2, 9, 8), "y": (1, 2), "x": (3, 1)}


@pytest.fixture(autouse=True)
def keep_small_chunks(monkeypatch):
    monkeypatch.setattr("minmax._dask.chunking.MAX_SMALL_CHUNK_BYTES", 0)


@pytest.fixture(autouse=True)
def disable_accelerators():
    """xarray's own code is the reference, and numbagg would compile for seconds."""
    with xr.set_options(use_numbagg=False, use_flox=False, use_bottleneck=False):
        yield


@pytest.fixture
def array():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3, 40, 4))
    values[rng.random(values.shape) < 0.2] = np.nan
    coords = {
        "time": np.datetime64("2020-11-01", "ns") + np.arange(40) * np.timedelta64(12, "D"),
        "x": [10, 20, 30, 40],
        "height": 2.0,
        "area": (("y", "x"), rng.random((3, 4))),
    }
    return xr.DataArray(values, coords, ("y", "time", "x"), "rain", {"units": "mm"})


@pytest.fixture(params=["eager", "chunked"])
def check_accessor(request, array):
    def check_result(call, expected):
        is_chunked = request.param == "chunked"
        data = array.copy(data=array.chunk(CHUNKS).data) if is_chunked else array
        with dask.config.set(scheduler=reject_computation):
            result = call(data.minmax)
        assert dask.is_dask_collection(result) == is_chunked
        result = result.compute(scheduler="sync")
        xr.testing.assert_allclose(result, expected)
        xr.testing.assert_identical(xr.zeros_like(result), xr.zeros_like(expected))

    return check_result


@pytest.mark.parametrize("op", ["max", "mean", "std", "count", "median"])
@pytest.mark.parametrize("dim", [None, "time", ["x", "time"]], ids=str)
def test_reduce_matches_xarray(array, check_accessor, op, dim):
    check_accessor(lambda accessor: accessor.reduce(op, dim), getattr(array, op)(dim))


def test_reduce_sequence_of_ops_gives_dataset(array, check_accessor):
    expected = xr.Dataset({"min": array.min("time"), "argmax": array.argmax("time")})
    check_accessor(lambda accessor: accessor.reduce(["min", "argmax"], "time"), expected)


def test_reduce_skip_none_propagates_nan(array, check_accessor):
    expected = array.sum("x", skipna=False)
    check_accessor(lambda accessor: accessor.reduce("sum", "x", skip=None), expected)


def test_reduce_where_is_aligned_by_name(array, check_accessor):
    where = array.area.T > 0.3
    expected = array.where(where).sum("x")
    check_accessor(lambda accessor: accessor.reduce("sum", "x", where=where), expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("op", ["max", "mean", "median"])
@pytest.mark.parametrize("size", [{"time": 4}, {"time": 25}, {"x": 2, "time": 5}], ids=str)
@pytest.mark.parametrize(("options", "center"), [({}, False), ({"padding": "same"}, True)])
def test_reduce_windows_matches_rolling(array, check_accessor, op, size, options, center):
    expected = getattr(array.rolling(size, min_periods=3, center=center), op)()
    check_accessor(
        lambda accessor: accessor.reduce_windows(op, size, min_count=3, **options), expected
    )


@pytest.mark.parametrize(("padding", "start"), [("causal", 0), ("valid", 5)])
def test_reduce_windows_step_selects_coordinates(array, check_accessor, padding, start):
    expected = array.rolling(time=6, x=2, min_periods=1).max().isel(time=slice(start, None, 4))
    options = {"step": {"time": 4}, "padding": {"time": padding}}
    check_accessor(
        lambda accessor: accessor.reduce_windows("max", {"time": 6, "x": 2}, **options), expected
    )


@pytest.mark.parametrize("q", [0.95, [0.9, 0.1]], ids=str)
@pytest.mark.parametrize("dim", [None, "time", ("x", "y")], ids=str)
def test_quantile_matches_xarray(array, check_accessor, q, dim):
    # xarray's quantile drops a scalar coordinate, unlike its other reductions.
    expected = array.quantile(q, dim, method="midpoint").assign_coords(height=array.height)
    check_accessor(lambda accessor: accessor.quantile(q, dim, method="midpoint"), expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("op", ["mean", "first", "median"])
@pytest.mark.parametrize("labels", ["time.month", "time.season"])
def test_reduce_groups_matches_groupby(array, check_accessor, op, labels):
    expected = getattr(array.groupby(labels), op)()
    check_accessor(lambda accessor: accessor.reduce_groups(op, labels), expected)


def test_reduce_groups_transposed_labels_with_nan_match_groupby(array, check_accessor):
    labels = (array.area * 3).round().where(array.x > 10).rename("zone").T
    expected = array.groupby(labels).sum().transpose("zone", "time")
    check_accessor(lambda accessor: accessor.reduce_groups("sum", labels), expected)


def test_accessor_invalid_arguments_raise(array):
    accessor = array.minmax
    with pytest.raises(ValueError, match="depth"):
        accessor.reduce("max", "depth")
    with pytest.raises(TypeError, match="keepdims"):
        accessor.reduce("max", "x", keepdims=True)
    with pytest.raises(TypeError, match="size must map"):
        accessor.reduce_windows("max", 3)
    with pytest.raises(ValueError, match="step has the dimensions"):
        accessor.reduce_windows("max", {"time": 3}, step={"x": 2})
    with pytest.raises(TypeError, match="DataArray"):
        accessor.reduce_groups("max", np.zeros(40))
    with pytest.raises(ValueError, match="different coordinates"):
        accessor.reduce_groups("max", array.area.assign_coords(x=[1, 2, 3, 4]))
    with pytest.raises(ValueError, match="another dimension"):
        accessor.reduce_groups("max", array.area.rename("time"))
    with pytest.raises(ValueError, match="compute"):
        accessor.reduce_groups("max", array.area.chunk())
