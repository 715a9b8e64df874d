"""A Dask-backed DataArray is reduced chunk by chunk, and gives the result of its NumPy values."""

from functools import partial

import numpy as np
import pytest

import minmax as mm
from support.assertions import assert_identical, get_result_signature

da = pytest.importorskip("dask.array")
xr = pytest.importorskip("xarray")

VALUES = np.arange(48.0).reshape(2, 2, 3, 4)
DATA_ARRAY = xr.DataArray(da.from_array(VALUES, chunks=2))

CALLS = {
    "scalar": mm.max,
    "pair": partial(mm.minmax, axis=0),
    "where": lambda a: mm.min(a, where=a > 5),
    "batch_minmax": mm.batch_minmax,
    "reduce_to": partial(mm.reduce_to, shape=(3, 1), op="sum"),
    "reduce_bins": partial(mm.reduce_bins, ops=("sum", "argmax"), size=3, axis=3),
    "plan": mm.plan(VALUES.shape, VALUES.dtype, "mean", 1),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_functions_dask_backed_data_array_gives_numpy_result(call):
    assert get_result_signature(call(DATA_ARRAY)) == get_result_signature(call(VALUES))


def test_minmax_dask_backed_data_array_writes_out():
    out = np.zeros((2, 3, 4))
    minimum, maximum = mm.minmax(DATA_ARRAY, 0, out=(None, out))
    assert maximum is out
    assert_identical([minimum, maximum], VALUES)


def test_minmax_dask_backed_data_array_with_invalid_out_changes_nothing():
    valid_out = np.zeros((2, 3, 4))
    with pytest.raises(ValueError, match="out has shape"):
        mm.minmax(DATA_ARRAY, 0, out=(valid_out, np.zeros(3)))
    assert not valid_out.any()
