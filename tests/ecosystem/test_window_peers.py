"""reduce_windows agrees with other libraries, on inputs for which they are correct."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import insert_random_values, make_random_array, make_tied_array
from support.assertions import assert_identical


def make_series_with_nans(shape):
    return insert_random_values(make_random_array(shape, "f8"), np.array([np.nan]))


@pytest.mark.parametrize("size", [(1, 4), (3, 3), (6, 11), (80, 2)])
@pytest.mark.parametrize("dtype", ["u1", "i4", "f4"])
def test_reduce_windows_same_padding_matches_scipy_filters(size, dtype):
    ndimage = pytest.importorskip("scipy.ndimage")
    a = make_random_array((60, 70), dtype)
    minimum, maximum, total = mm.reduce_windows(a, ("min", "max", "sum"), size, padding="same")
    assert_identical(minimum, ndimage.minimum_filter(a, size, mode="nearest"))
    assert_identical(maximum, ndimage.maximum_filter(a, size, mode="nearest"))
    expected_total = ndimage.correlate(a.astype("f8"), np.ones(size), mode="constant")
    np.testing.assert_allclose(total, expected_total, rtol=1e-6)


@pytest.mark.parametrize("size", [(3, 3), (4, 15)])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_reduce_windows_same_padding_matches_opencv_morphology(size, dtype):
    cv2 = pytest.importorskip("cv2")
    a = make_random_array((60, 70, 3), dtype)
    minimum, maximum = mm.reduce_windows(a, ("min", "max"), size, (0, 1), padding="same")
    assert_identical(minimum, cv2.erode(a, np.ones(size, np.uint8)))
    assert_identical(maximum, cv2.dilate(a, np.ones(size, np.uint8)))


@pytest.mark.parametrize("op", ["min", "max", "sum", "mean", "var", "std"])
@pytest.mark.parametrize("padding", ["causal", "same"])
@pytest.mark.parametrize(("size", "min_count", "step"), [(5, 5, 1), (20, 3, 1), (8, 2, 3)])
def test_reduce_windows_min_count_matches_pandas_rolling(op, padding, size, min_count, step):
    pd = pytest.importorskip("pandas")
    a = make_series_with_nans((200, 5))
    rolling = pd.DataFrame(a).rolling(size, min_count, center=padding == "same", step=step)
    options = {"step": step, "padding": padding, "min_count": min_count, "skip": "nan", "ddof": 1}
    result = mm.reduce_windows(a, op, size, 0, **options)
    np.testing.assert_allclose(result, getattr(rolling, op)(), atol=1e-9)


@pytest.mark.parametrize("op", ["min", "max", "sum", "mean", "var", "std"])
@pytest.mark.parametrize("axis", [0, 1])
def test_reduce_windows_causal_padding_matches_bottleneck(op, axis):
    bottleneck = pytest.importorskip("bottleneck")
    a = make_series_with_nans((50, 120))
    result = mm.reduce_windows(a, op, 12, axis, padding="causal", min_count=10, skip="nan")
    expected = getattr(bottleneck, f"move_{op}")(a, 12, min_count=10, axis=axis)
    np.testing.assert_allclose(result, expected, atol=1e-9)


@pytest.mark.parametrize(("size", "step", "pad"), [(2, 2, 0), (3, 2, 1), (5, 1, 2), (2, 3, 1)])
def test_reduce_windows_explicit_padding_matches_torch_pooling(size, step, pad):
    torch = pytest.importorskip("torch")
    functional = torch.nn.functional
    a = make_tied_array((2, 3, 21, 34), "f4")
    maximum, index, mean = mm.reduce_windows(
        a, ("max", "argmax", "mean"), size, (2, 3), step=step, padding=(pad, pad)
    )
    arguments = torch.from_numpy(a), size, step, pad
    expected_maximum, expected_index = functional.max_pool2d(*arguments, return_indices=True)
    np.testing.assert_array_equal(maximum, expected_maximum.numpy())
    np.testing.assert_array_equal(index, expected_index.numpy())
    expected_mean = functional.avg_pool2d(*arguments, count_include_pad=False)
    np.testing.assert_allclose(mean, expected_mean.numpy(), atol=1e-6)
