"""Reductions by label."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from minmax import _labels, _minmax
from minmax._dask_dispatch import call_dask
from minmax._validation import parse_min_count


def _parse_group_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    """Returns the reduced axes in ascending order."""
    axes = _minmax.normalize_axes(axis, ndim)
    if not axes:
        raise ValueError(f"axis={axis} names no axis to group, for an input with {ndim} dimensions")
    return axes


def reduce_groups(
    a: Any,
    ops: str | Sequence[str],
    labels: Any,
    axis: int | tuple[int, ...] | None = None,
    *,
    num_groups: int | None = None,
    min_count: int | None = None,
    out: Any = None,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
    empty: Any = None,
    dtype: Any = None,
    saturate: bool = False,
    ddof: float = 0,
) -> Any:
    """Reduce the elements that have the same label, for each label.

    Parameters
    ----------
    $a $ops
    labels : array_like of int or bool
        The group of each element, in any order. It has the shape of the reduced axes, in ascending
        axis order. A negative or masked label excludes its element.
    axis : int or tuple of int, optional
        The axes to reduce: all of them by default.
    num_groups : int, optional
        The number of groups, by default the largest label plus 1. A label of `num_groups` or more
        raises ValueError.
    $min_count $out $filters $empty $arithmetic

    Returns
    -------
    ndarray or tuple of ndarray
        With one axis of length `num_groups` where the first reduced axis was. Indices count over
        the reduced axes, as in `argmax`.

    Examples
    --------
    >>> mm.reduce_groups([3, 1, 4, 1, 5], ("sum", "argmax"), [0, 1, 0, 1, 1])
    (array([7, 7]), array([2, 4]))
    """
    if not _minmax.can_skip_group_conversion(a, labels, axis, num_groups):
        unconverted_input = a
        a, where = _minmax.convert_input(a, where)
        axes = _parse_group_axes(axis, a.ndim)
        labels = _labels.align_labels(labels, unconverted_input, axes)
        if num_groups is not None:
            num_groups = _labels.parse_num_groups(num_groups)
        if _minmax.is_chunked(a):
            return call_dask(
                "reduce_groups",
                a,
                ops,
                labels,
                axes,
                num_groups=num_groups,
                min_count=min_count,
                out=out,
                where=where,
                skip=skip,
                nodata=nodata,
                empty=empty,
                dtype=dtype,
                saturate=saturate,
                ddof=ddof,
            )
        shape = tuple([a.shape[index] for index in axes])
        labels = _labels.convert_labels(labels, shape)
        if num_groups is not None and 0 in (num_groups, a.size):  # the core would read no label
            _labels.check_label_range(labels, num_groups)
        axis = axes
    if num_groups is None:
        num_groups = _labels.infer_num_groups(_labels.find_max_label(labels), labels.size)
    min_count = 0 if min_count is None else parse_min_count(min_count)
    try:
        return _minmax.reduce_groups(
            a, ops, labels, axis, num_groups, min_count, out, where, skip, nodata, empty, dtype,
            saturate, ddof,
        )  # fmt: skip
    except _minmax.LabelRangeError:
        _labels.check_label_range(labels, num_groups)
        raise ValueError(
            f"a label was num_groups={num_groups} or more, and changed during the call"
        ) from None
