"""A brute-force reference for the medians and gradients of windows."""

import math

import numpy as np

from support.arrays import make_random_mask
from support.reference import Slices, cast, is_float
from support.windows import get_window_starts


def list_window_indices(shape, size, axis, step, padding):
    """Returns the flat index of each element of each window, in C order on a new last axis.

    The padding has index -1. The last four arguments are tuples of one length.
    """
    geometry = dict(zip(axis, zip(size, step, padding, strict=True), strict=True))
    ndim = len(shape)
    indices = np.zeros((1,) * 2 * ndim, np.intp)
    is_inside = indices == 0
    for k, length in enumerate(shape):
        windows = geometry.get(k, (1, 1, "valid"))
        coordinates = get_window_starts(length, *windows)[:, None] + np.arange(windows[0])
        coordinates = np.expand_dims(coordinates, [d for d in range(2 * ndim) if d % ndim != k])
        indices = indices * length + coordinates
        is_inside = is_inside & (coordinates >= 0) & (coordinates < length)
    result_shape = (*indices.shape[:ndim], math.prod(indices.shape[ndim:]))
    return np.where(is_inside, indices, -1).reshape(result_shape)


class WindowSlices:
    """Each window of `a` as a slice, without its padding and its excluded elements."""

    def __init__(self, a, size, axis, step, padding, *, min_count=None, **filters):
        self.input_shape = a.shape
        self.indices = list_window_indices(a.shape, size, axis, step, padding)
        is_valid = Slices(a, (), **filters).is_valid.reshape(-1)[self.indices] & (self.indices >= 0)
        self.count = is_valid.sum(axis=-1)
        self.is_empty = self.count < (min_count or 1)
        self.is_valid = is_valid & ~self.is_empty[..., None]
        self.values = np.asarray(a).reshape(-1)[self.indices]
        self.slices = Slices(self.values, -1, where=self.is_valid)

    def compute_gradient(self, op, grad, ties):
        """Returns the float64 gradient of `op` with respect to the input."""
        with np.errstate(all="ignore"):
            terms = self.slices.compute_gradient(op, grad, ties)
        sums = np.bincount(
            self.indices[self.is_valid], terms[self.is_valid], math.prod(self.input_shape)
        )
        return sums.reshape(self.input_shape)

    def compute_median(self):
        """Returns the median of each window, which is NaN for an empty one. Zeros have any sign."""
        with np.errstate(all="ignore"):
            values = np.where(self.is_valid, cast(self.values, np.float64), np.inf)
            has_nan = np.isnan(values).any(axis=-1)
            values.sort(axis=-1)
            count = np.maximum(self.count, 1)[..., None]
            lower, upper = (
                np.take_along_axis(values, rank, -1)[..., 0]
                for rank in ((count - 1) // 2, count // 2)
            )
            total = lower + upper
            median = np.where(np.isinf(total), lower / 2 + upper / 2, total / 2)
            dtype = self.values.dtype if is_float(self.values.dtype) else np.float64
            return cast(np.where(has_nan | self.is_empty, np.nan, median), dtype)


def choose_random_windows(rng, shape, max_size):
    """Returns `size`, `axis`, `step` and `padding` for some axes of `shape`, as keywords."""
    axis = rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist()
    size = rng.integers(1, max_size + 1, len(axis)).tolist()
    step = [int(rng.choice([1, 1, 1, 2, n, n + 2])) for n in size]
    padding = [
        ("valid", "same", "causal", tuple(rng.integers(n, size=2).tolist()))[rng.integers(4)]
        for n in size
    ]
    return {"size": (*size,), "axis": (*axis,), "step": (*step,), "padding": (*padding,)}


def make_windows(size, axis, step=1, padding="valid"):
    """Returns those keywords for a tuple `size`, with one `step` and `padding` for every axis."""
    count = len(size)
    return {"size": size, "axis": axis, "step": (step,) * count, "padding": (padding,) * count}


def make_filtered_case(a, seed):
    """Returns `a`, which some seeds mask, and exclusion options that cycle with `seed`."""
    filters = [
        {},
        {"skip": "nan"},
        {"where": make_random_mask(a.shape, 0.6, seed), "min_count": 2},
        {"skip": "nonfinite", "nodata": 3},
        {"min_count": 4},
    ][seed % 5]
    if seed % 7 == 0:
        a = np.ma.array(a, mask=make_random_mask(a.shape, 0.3, seed + 1))
    return a, filters
