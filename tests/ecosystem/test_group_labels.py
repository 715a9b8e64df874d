"""The `labels` of `reduce_groups` as pandas and xarray objects."""

import numpy as np
import pytest

import minmax as mm


def test_reduce_groups_nullable_labels_match_pandas_groupby():
    pd = pytest.importorskip("pandas")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"key": rng.integers(0, 7, 500), "value": rng.random(500)})
    frame["key"] = frame["key"].astype("UInt8").mask(rng.random(500) < 0.2)
    ops = ("mean", "std", "median", "first", "last", "count")
    actual = mm.reduce_groups(frame["value"], ops, frame["key"], ddof=1)
    expected = frame.groupby("key")["value"].agg(list(ops)).to_numpy(float)
    np.testing.assert_allclose(np.column_stack(actual), expected)


def test_reduce_groups_data_array_labels_are_aligned_by_name():
    xr = pytest.importorskip("xarray")
    coordinates = {"y": [10, 20], "x": [1, 2]}
    a = xr.DataArray([[1, 2], [4, 8]], coordinates)
    labels = xr.DataArray([[0, 0], [1, 1]], coordinates)
    assert mm.reduce_groups(a, "sum", labels.T).tolist() == [3, 12]
    with pytest.raises(ValueError, match="different coordinates"):
        mm.reduce_groups(a, "sum", labels[::-1])
    with pytest.raises(ValueError, match="reduced dimensions"):
        mm.reduce_groups(a, "sum", labels[0], axis=0)
