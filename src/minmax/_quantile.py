"""Exact medians, quantiles and percentiles."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np

from minmax import _minmax
from minmax._dask_dispatch import call_dask

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    _Axis: TypeAlias = SupportsIndex | tuple[SupportsIndex, ...] | None
    _Probabilities: TypeAlias = float | NDArray[np.float64]


def _convert_to_floats(q: Any) -> NDArray[np.float64]:
    """Returns a new array, so that no other thread can change it after its validation."""
    array = np.asarray(q)
    is_real = array.dtype.kind in "biuf" or all(isinstance(value, Real) for value in array.flat)
    if not is_real or (_minmax.is_masked(q) and np.ma.is_masked(q)):
        raise TypeError(f"q must be a real number or a sequence of them, not {q!r}")
    if array.ndim > 1:
        raise ValueError(f"q must be a scalar or 1-D, but has shape {array.shape}")
    return array.astype(np.float64)


def _parse_probabilities(q: Any, maximum: int) -> _Probabilities:
    """Returns `q` / `maximum`, as a float if `q` is a scalar."""
    values: Any = q if isinstance(q, (float, int)) else _convert_to_floats(q)
    is_scalar = not getattr(values, "ndim", 0)
    for value in [values] if is_scalar else values.tolist():
        if not 0 <= value <= maximum:
            raise ValueError(f"q must be in the range [0, {maximum}], not {value}")
    if maximum != 1:
        with _minmax.DefaultFpEnv():
            values = values / maximum
    return float(values) if is_scalar else values


def _compute_quantiles(
    name: bytes,
    a: Any,
    probabilities: _Probabilities,
    method: str,
    axis: _Axis,
    options: tuple[Any, ...],
) -> Any:
    keepdims, out, where, skip, nodata, empty = options
    a, where = _minmax.convert_input(a, where)
    if not _minmax.is_chunked(a):
        return _minmax.compute_quantiles(
            name, a, probabilities, method, axis, keepdims, out, where, skip, nodata, empty
        )
    return call_dask(
        "quantile",
        a,
        probabilities,
        axis,
        method=method,
        keepdims=keepdims,
        out=out,
        where=where,
        skip=skip,
        nodata=nodata,
        empty=empty,
    )


def quantile(
    a: Any,
    q: ArrayLike,
    axis: _Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
    empty: Any = None,
) -> Any:
    """Exact quantiles. The input is neither modified nor copied.

    Floats keep their dtype. Integers give float64, unless `method` returns an element.

    Parameters
    ----------
    $a
    q : float or 1-D array_like of float
        Probabilities in [0, 1]. For a sequence, the result has an additional first axis.
    $axis
    method : str, optional
        Any of the thirteen methods of `numpy.quantile`. "lower", "higher", "nearest",
        "inverted_cdf" and "closest_observation" return an element; times take only those.
    $options

    Examples
    --------
    >>> mm.quantile([[3, 1, 4], [1, 5, 9]], [0.25, 1], axis=1)
    array([[2., 3.],
           [4., 9.]])
    """
    options = keepdims, out, where, skip, nodata, empty
    return _compute_quantiles(b"quantile", a, _parse_probabilities(q, 1), method, axis, options)


def percentile(
    a: Any,
    q: ArrayLike,
    axis: _Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
    empty: Any = None,
) -> Any:
    """`quantile`, with `q` in percent.

    Parameters
    ----------
    $a
    q : float or 1-D array_like of float
        Percentages in [0, 100].
    $axis
    method : str, optional
        See `quantile`.
    $options

    Examples
    --------
    >>> mm.percentile([3, 1, 4, 1, 5], 90, method="lower")
    np.int64(4)
    """
    options = keepdims, out, where, skip, nodata, empty
    return _compute_quantiles(b"percentile", a, _parse_probabilities(q, 100), method, axis, options)


def nanquantile(
    a: Any,
    q: ArrayLike,
    axis: _Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
    empty: Any = None,
) -> Any:
    """`quantile`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $a
    q : float or 1-D array_like of float
        Probabilities in [0, 1].
    $axis
    method : str, optional
        See `quantile`.
    $options

    Examples
    --------
    >>> mm.nanquantile([3.0, np.nan, 1.0], 0.25)
    np.float64(1.5)
    """
    skip = "nan" if skip is None else skip
    options = keepdims, out, where, skip, nodata, empty
    return _compute_quantiles(b"nanquantile", a, _parse_probabilities(q, 1), method, axis, options)


def nanpercentile(
    a: Any,
    q: ArrayLike,
    axis: _Axis = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
    out: Any = None,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
    empty: Any = None,
) -> Any:
    """`percentile`, with ``skip="nan"`` as the default.

    Parameters
    ----------
    $a
    q : float or 1-D array_like of float
        Percentages in [0, 100].
    $axis
    method : str, optional
        See `quantile`.
    $options

    Examples
    --------
    >>> mm.nanpercentile([3.0, np.nan, 1.0], 25)
    np.float64(1.5)
    """
    skip = "nan" if skip is None else skip
    options = keepdims, out, where, skip, nodata, empty
    return _compute_quantiles(
        b"nanpercentile", a, _parse_probabilities(q, 100), method, axis, options
    )
