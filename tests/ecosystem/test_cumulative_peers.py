"""cummin and cummax agree with other libraries."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import insert_random_values, make_random_array
from support.assertions import assert_identical

pytestmark = [
    pytest.mark.parametrize("op", ["min", "max"]),
    pytest.mark.parametrize("axis", [0, 1]),
]

SERIES = insert_random_values(make_random_array((70, 90), "f8"), np.array([np.nan]), 0.02)


def test_cumulative_with_nan_matches_numpy(op, axis):
    function = getattr(mm, f"cum{op}")
    np.testing.assert_array_equal(
        function(SERIES, axis), getattr(np, f"{op}imum").accumulate(SERIES, axis)
    )
    np.testing.assert_array_equal(
        function(SERIES, axis, skip="nan"), getattr(np, f"f{op}").accumulate(SERIES, axis)
    )


def test_cumulative_with_min_count_matches_pandas_expanding(op, axis):
    pd = pytest.importorskip("pandas")
    expected = getattr(pd.DataFrame(SERIES.swapaxes(0, axis)).expanding(5), op)().to_numpy()
    actual = getattr(mm, f"cum{op}")(SERIES, axis, skip="nan", min_count=5)
    np.testing.assert_array_equal(actual, expected.swapaxes(0, axis))


def test_cumulative_with_nan_matches_torch(op, axis):
    torch = pytest.importorskip("torch")
    expected = getattr(torch, f"cum{op}")(torch.from_numpy(SERIES), axis).values
    assert_identical(getattr(mm, f"cum{op}")(SERIES, axis), expected.numpy())
