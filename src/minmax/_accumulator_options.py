"""An Accumulator's options, validated and normalized so that they can be compared and pickled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from minmax import _minmax, _times
from minmax._validation import parse_shape

MAX_INDEX_COUNT = 2**62  # the core uses this index for a slice that has none

_INDEX_OPS = frozenset(name for name, info in _minmax.OP_TABLE.items() if info.needs_indices)
_INTEGER_INPUT = np.ones(1, np.int8)


class AccumulatorOptions(NamedTuple):
    ops: tuple[str, ...]
    returns_tuple: bool
    axis: tuple[int, ...] | None
    keepdims: bool
    skip: str | None
    nodata: Any
    empty: tuple[Any, ...] | None
    dtype: np.dtype | None
    saturate: bool
    ddof: float
    shape: tuple[int, ...] | None

    @property
    def needs_indices(self) -> bool:
        return not _INDEX_OPS.isdisjoint(self.ops)

    def get_single_axis_length(self) -> int:
        """The limit on indices along one reduced axis, or -1 if `shape` does not describe one."""
        if self.shape is None:
            return MAX_INDEX_COUNT
        return self.shape[0] if len(self.shape) == 1 else -1


def _normalize_value(value: Any, name: str) -> Any:
    """Converts the option `name` to None, a Python number, a NumPy time or a string."""
    value = _times.to_numpy_time(_minmax.unwrap_scalar(value, name))
    if value is None or isinstance(value, str | np.datetime64 | np.timedelta64):
        return value
    return _minmax.to_python_scalar(value, name)


def _normalize_empty(empty: Any, op_count: int) -> tuple[Any, ...] | None:
    values = _minmax.broadcast_option(empty, op_count, "empty") or ()
    values = tuple(_normalize_value(value, "empty") for value in values)
    return values if any(value is not None for value in values) else None


def validate_options(
    ops: str | Sequence[str],
    axis: Any,
    keepdims: bool,
    skip: str | None,
    nodata: Any,
    empty: Any,
    dtype: Any,
    saturate: bool,
    ddof: float,
    shape: int | Sequence[int] | None,
) -> AccumulatorOptions:
    """Validates everything that does not depend on the chunks' dtype and number of dimensions."""
    names = _minmax.parse_op_names(ops)
    for name in names:
        if _minmax.OP_TABLE[name].is_selection:
            raise ValueError(
                f"{name} has no mergeable state, so an Accumulator cannot compute it: add up the "
                "counts of histogram with a fixed range= instead"
            )
    if not isinstance(axis, tuple):
        axis = None if axis is None else (_minmax.parse_axis(axis),)
    elif axis:
        axis = tuple(sorted(map(_minmax.parse_axis, axis)))
        if len(set(axis)) < len(axis):
            raise ValueError(f"axis={axis} repeats an axis")
    if skip is not None or dtype is not None or type(ddof) is not int or ddof:
        # Integers support every op and result dtype, so this rejects only what is always invalid.
        _minmax.infer_outputs(
            _INTEGER_INPUT, names, None, False, None, skip, None, None, None, dtype, False, ddof
        )
    # Keyword arguments would double the time of this constructor.
    options = AccumulatorOptions(
        names,
        not isinstance(ops, str),
        axis,
        bool(keepdims),
        skip and str(skip),
        None if nodata is None else _normalize_value(nodata, "nodata"),
        None if empty is None else _normalize_empty(empty, len(names)),
        None if dtype is None else np.dtype(dtype).newbyteorder("="),
        bool(saturate),
        _minmax.to_python_scalar(ddof, "ddof"),
        None if shape is None else parse_shape(shape),
    )
    if options.shape is None:
        if axis is not None and len(axis) > 1 and options.needs_indices:
            raise ValueError("indices over several axes need shape=, the full length of each")
    elif axis is not None and len(options.shape) != len(axis):
        raise ValueError(
            f"shape={shape} must have one length for each of the {len(axis)} reduced axes"
        )
    elif math.prod(max(length, 1) for length in options.shape) >= MAX_INDEX_COUNT:
        raise ValueError(f"shape={shape} has too many elements to index")
    return options


def _is_equal(a: Any, b: Any) -> bool:
    """Equality in which NaN equals NaN."""
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(_is_equal, a, b))
    return a is b or (a is not None and b is not None and bool(a == b or (a != a and b != b)))


def check_compatible(
    self_options: AccumulatorOptions, other_options: AccumulatorOptions, result_ndim: int | None
) -> None:
    """Raises unless the two can be merged. If `result_ndim` is known, axes are normalized first."""

    def normalize(options: AccumulatorOptions) -> AccumulatorOptions:
        axes = options.axis
        if axes and result_ndim is not None:
            ndim = result_ndim + (0 if options.keepdims else len(axes))
            axes = tuple(sorted(axis + ndim * (axis < 0) for axis in axes))
        return options._replace(axis=axes, returns_tuple=True)

    for name, self_value, other_value in zip(
        AccumulatorOptions._fields, normalize(self_options), normalize(other_options), strict=True
    ):
        if not _is_equal(self_value, other_value):
            raise ValueError(
                f"cannot merge Accumulators whose {name} differ: {self_value!r} and {other_value!r}"
            )
