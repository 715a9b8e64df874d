"""Histograms with bins of equal width."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from minmax import _minmax, _times
from minmax._dask_dispatch import call_dask
from minmax._validation import parse_integer


def parse_bin_count(bins: Any) -> int:
    bin_count = parse_integer(bins, "bins", 1)
    if bin_count > _minmax.MAX_HISTOGRAM_BINS:
        raise ValueError(f"bins must be at most {_minmax.MAX_HISTOGRAM_BINS}, not {bins}")
    return bin_count


def _parse_range_limit(limit: Any, dtype: np.dtype[Any]) -> float:
    """Converts one entry of `range`. For a time `dtype`, the result counts its ticks."""
    if dtype.kind in "mM" and not isinstance(limit, float):
        ticks = _times.convert_to_ticks(limit, dtype, "range")
        if ticks is None:
            raise ValueError(f"range has {limit!r}, which {dtype} cannot represent exactly")
        return math.nan if ticks == _times.NAT_TICKS else float(ticks)
    try:
        return float(_minmax.to_python_scalar(limit, "each entry of range"))
    except OverflowError:
        return math.inf


def parse_range(range: Any, dtype: np.dtype[Any]) -> tuple[float, float]:
    """Converts `range`, which is not None, for an input of `dtype`."""
    try:
        low, high = range
    except (TypeError, ValueError):
        raise TypeError(f"range must be None or a pair (low, high), not {range!r}") from None
    low, high = _parse_range_limit(low, dtype), _parse_range_limit(high, dtype)
    if not -math.inf < low <= high < math.inf:
        raise ValueError(f"range must be finite, with low <= high, not {range!r}")
    return low, high


def compute_finite_extrema(a: Any, where: Any, nodata: Any) -> Any:
    """The min and max of the finite included elements of `a`; or 1 and 0 if there is none."""
    return _minmax.minmax(a, where=where, skip="nonfinite", nodata=nodata, empty=(1, 0))


def convert_extrema_to_range(minimum: Any, maximum: Any) -> tuple[float, float]:
    """The default `range`, from the NumPy scalars that compute_finite_extrema returns."""
    with _minmax.DefaultFpEnv():
        low, high = float(minimum.astype(np.float64)), float(maximum.astype(np.float64))
        return (low, high) if low <= high else (0.0, 1.0)


def histogram(
    a: Any,
    bins: int = 10,
    range: Any = None,
    *,
    axis: int | tuple[int, ...] | None = None,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
) -> tuple[Any, Any]:
    """Count the elements of each slice in bins of equal width.

    The counts equal those of `numpy.histogram` on the values as float64. Each bin includes its
    lower edge, and the last one also its upper edge. Non-finite values are never counted.

    Parameters
    ----------
    $a
    bins : int, optional
        The number of bins.
    range : (float, float), optional
        The first and the last edge. By default, the min and the max of the finite included
        elements of all slices.
    $axis $filters

    Returns
    -------
    counts : ndarray of intp
        With the axes of `a` that are not reduced, and then an axis of length `bins`.
    edges : ndarray of float64
        The ``bins + 1`` edges, which all slices share.

    Examples
    --------
    >>> mm.histogram([1, 2, 2, 5, 9], bins=3, range=(0, 6))
    (array([1, 2, 1]), array([0., 2., 4., 6.]))
    """
    a, where = _minmax.convert_input(a, where)
    bins = parse_bin_count(bins)
    if range is not None:
        range = parse_range(range, a.dtype)
    if _minmax.is_chunked(a):
        counts, edges = call_dask(
            "histogram", a, bins, range, axis=axis, where=where, skip=skip, nodata=nodata
        )
        return counts, edges
    low, high = range or convert_extrema_to_range(*compute_finite_extrema(a, where, nodata))
    return _minmax.compute_histogram(a, bins, low, high, axis, where, skip, nodata)
