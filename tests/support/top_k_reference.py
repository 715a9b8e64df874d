"""The expected results of top_k, from a stable sort, and of histogram, from np.histogram."""

import numpy as np

from support.reference import Slices, cast, is_float


def compute_top_k(a, k, axis=-1, mode="largest", **options):
    """Returns (values, indices), or None if a slice has fewer than `k` included elements."""
    slices = Slices(a, axis, **options)
    if (slices.count < k).any():
        return None
    keys = np.where(slices.is_nan | ~slices.is_valid, slices.values.dtype.type(0), slices.values)
    if mode == "largest":
        keys = -keys if is_float(slices.dtype) else ~keys
    indices = np.lexsort((keys, slices.is_nan, ~slices.is_valid))[:, :k]
    values = np.take_along_axis(slices.values, indices, 1)
    if is_float(slices.dtype):
        values[np.isnan(values)] = np.nan
    return tuple(
        np.moveaxis(rows.reshape(*slices.shape, k), -1, axis or 0)
        for rows in (cast(values, slices.dtype), indices)
    )


def compute_histogram(a, bins=10, range=None, axis=None, **options):
    """Returns (counts, edges)."""
    slices = Slices(a, axis, **options)
    values = slices.values.astype(np.float64)
    is_counted = slices.is_valid & ~slices.is_nan & np.isfinite(values)
    edges = np.histogram_bin_edges(values[is_counted], bins, range)
    counts = [
        np.histogram(row[row_mask], bins, (edges[0], edges[-1]))[0]
        for row, row_mask in zip(values, is_counted, strict=True)
    ]
    return np.array(counts, np.intp).reshape(*slices.shape, bins), edges
