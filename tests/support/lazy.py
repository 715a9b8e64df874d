"""Compares calls on Dask arrays with the same calls on arrays in memory."""

import numpy as np
import pytest

da = pytest.importorskip("dask.array")

import dask  # noqa: E402

SHAPE = (7, 9, 5)
UNEVEN_CHUNKS = ((0, 3, 1, 0, 3), (4, 5), (2, 0, 3))


def reject_computation(*args, **kwargs):
    """A scheduler for the time in which graphs are built."""
    raise AssertionError("a result was computed while its graph was built")


@pytest.fixture(autouse=True)
def configure_dask(monkeypatch):
    """Forbids implicit computation. Until `monkeypatch.undo()`, small chunks stay separate."""
    monkeypatch.setattr("minmax._dask.chunking.MAX_SMALL_CHUNK_BYTES", 0)
    with dask.config.set(scheduler=reject_computation):
        yield


def make_data(dtype="float64"):
    """Few distinct values, so that ties cross chunks."""
    return np.random.default_rng(0).integers(0, 9, SHAPE).astype(dtype)


def make_lazy(a, chunks=UNEVEN_CHUNKS):
    return da.from_array(a, chunks=chunks)


def assert_computes_to(lazy_results, expected):
    if not isinstance(expected, tuple):
        lazy_results, expected = (lazy_results,), (expected,)
    assert all(isinstance(result, da.Array) for result in lazy_results)
    results = dask.compute(*lazy_results, scheduler="sync")
    for lazy_result, actual, reference in zip(lazy_results, results, expected, strict=True):
        assert lazy_result.shape == actual.shape == reference.shape
        assert np.ma.isMaskedArray(actual) == np.ma.isMaskedArray(reference)
        np.testing.assert_array_equal(np.ma.getmaskarray(actual), np.ma.getmaskarray(reference))
        if reference is not np.ma.masked:
            assert lazy_result.dtype == actual.dtype == reference.dtype
        actual, reference = np.ma.filled(actual, 0), np.ma.filled(reference, 0)
        if reference.dtype.kind == "f":
            np.testing.assert_allclose(
                actual, reference, rtol=4 * np.finfo(reference.dtype).resolution
            )
        else:
            np.testing.assert_array_equal(actual, reference)


def check_matches_eager(function, a, *args, chunks=UNEVEN_CHUNKS, **options):
    assert_computes_to(
        function(make_lazy(a, chunks), *args, **options), function(a, *args, **options)
    )
