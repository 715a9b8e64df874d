"""Dask never returns a silent infinity or zero for float64 values near the limits of the range."""

import numpy as np
import pytest

import minmax as mm

da = pytest.importorskip("dask.array")


@pytest.mark.parametrize("chunk_length", [1, 40])
@pytest.mark.parametrize(("op", "scale"), [("mean", 1e307), ("std", 1e300), ("std", 1e-200)])
def test_reduce_dask_intermediate_out_of_range_raises_overflow_error(
    op, scale, chunk_length, monkeypatch
):
    monkeypatch.setattr("minmax._dask.chunking.MAX_SMALL_CHUNK_BYTES", 0)
    a = da.from_array(np.linspace(1, 2, 80) * scale, chunks=chunk_length)
    with pytest.raises(OverflowError, match=op):
        mm.reduce(a, op).compute(scheduler="synchronous")
