"""The gradient of the minima or maxima of sliding windows."""

from __future__ import annotations

from typing import Any

from minmax import _minmax
from minmax._validation import parse_min_count


def reduce_windows_backward(
    grad: Any,
    a: Any,
    op: str,
    size: int | tuple[int, ...],
    axis: int | tuple[int, ...] | None = None,
    *,
    step: int | tuple[int, ...] = 1,
    padding: Any = "valid",
    min_count: int | None = None,
    result: Any = None,
    ties: str = "split",
    out: Any = None,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
) -> Any:
    """The gradient of `reduce_windows` with respect to its input, for the op "min" or "max".

    Parameters
    ----------
    grad : array_like or None
        The gradient of the result, with an entry for each window, or a scalar. None is 1.
    $a
    op : {"min", "max"}
        The op of the forward call.
    size, axis, step, padding
        The windows, as in the forward call.
    min_count : int, optional
        A window with fewer included elements contributes no gradient.
    result : array_like, optional
        The saved forward value. The elements that equal it receive the gradient.
    $ties $out $filters

    Returns
    -------
    ndarray
        Of the shape and the float dtype of `a`. The gradients of overlapping windows are added in
        float64, and rounded once.

    Examples
    --------
    >>> mm.reduce_windows_backward([1.0, 10.0, 100.0], [1.0, 5.0, 2.0, 2.0], "max", 2)
    array([ 0., 11., 50., 50.])
    """
    if not isinstance(op, str) or op not in ("min", "max"):
        raise ValueError(f'op must be "min" or "max", not {op!r}')
    if _minmax.is_chunked(a):
        raise TypeError("reduce_windows_backward has no lazy result: pass a.compute() as a")
    a, where = _minmax.convert_eager_input(a, where)
    windows = size, axis, step, padding, parse_min_count(min_count)
    options = result, ties, out, where, skip, nodata
    return _minmax.reduce_windows_backward(grad, a, op, *windows, *options)
