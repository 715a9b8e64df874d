"""Medians of windows agree with other libraries, where their rules for the border are the same."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import insert_random_values, make_random_array
from support.assertions import assert_identical


@pytest.mark.parametrize("size", [(3, 3), (1, 31), (7, 5), (17, 19), (3, 3, 3)])
@pytest.mark.parametrize("dtype", ["u1", "i4", "f4"])
def test_median_of_whole_windows_matches_scipy_median_filter(size, dtype):
    ndimage = pytest.importorskip("scipy.ndimage")
    a = make_random_array((40, 50, 6)[: len(size)], dtype)
    interior = tuple(slice(k // 2, n - k // 2) for k, n in zip(size, a.shape, strict=True))
    actual = mm.reduce_windows(a, "median", size)
    assert_identical(actual, ndimage.median_filter(a, size)[interior], actual.dtype)


@pytest.mark.parametrize("padding", ["causal", "same"])
@pytest.mark.parametrize(("size", "min_count", "step"), [(5, 5, 1), (50, 3, 1), (600, 1, 3)])
def test_median_with_min_count_matches_pandas_rolling(padding, size, min_count, step):
    pd = pytest.importorskip("pandas")
    a = insert_random_values(make_random_array((1500, 3), "f8"), np.array([np.nan]))
    rolling = pd.DataFrame(a).rolling(size, min_count, center=padding == "same", step=step)
    options = {"step": step, "padding": padding, "min_count": min_count, "skip": "nan"}
    np.testing.assert_array_equal(
        mm.reduce_windows(a, "median", size, 0, **options), rolling.median()
    )
