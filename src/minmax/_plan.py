"""A reduction that is validated before there is any data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from minmax import _minmax
from minmax._minmax import run_plan
from minmax._validation import parse_shape


class Plan:
    """A validated reduction. `shape` and `dtypes` describe its results; call it to run it."""

    def __init__(
        self, shape: tuple[int, ...], dtype: np.dtype, ops: Any, axis: Any, *options: Any
    ) -> None:
        ops = ops if isinstance(ops, str) else _minmax.parse_op_names(ops)
        self._arguments = shape, dtype, ops, axis, *options
        dummy_input = np.broadcast_to(np.empty((), dtype), shape)
        self.shape: tuple[int, ...]
        self.dtypes: tuple[np.dtype, ...]
        self.shape, self.dtypes = _minmax.infer_outputs(dummy_input, ops, axis, *options)

    def __call__(self, a: Any, out: Any = None) -> Any:
        """Run the reduction on an array of the planned shape and dtype."""
        return run_plan(self._arguments, a, out)

    def __repr__(self) -> str:
        shape, dtype, ops, axis, *_ = self._arguments
        reduction = f"{ops!r} of {dtype} {shape}, axis={axis}"
        return f"<Plan {reduction} -> {', '.join(map(str, self.dtypes))} {self.shape}>"


def plan(
    shape: int | Sequence[int],
    input_dtype: Any,
    ops: str | Sequence[str],
    axis: int | tuple[int, ...] | None = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip: str | None = None,
    nodata: Any = None,
    empty: Any = None,
    initial: Any = None,
    dtype: Any = None,
    saturate: bool = False,
    ddof: float = 0,
) -> Plan:
    """Validate a reduction without data, and return a callable that runs it.

    Parameters
    ----------
    shape : int or tuple of int
        The input's shape.
    input_dtype : dtype
        The input's dtype.
    $ops $axis $keepdims $filters $empty $initial $arithmetic

    Returns
    -------
    Plan
        Its `shape` and `dtypes` describe the results. ``p(a, out=None)`` gives what `reduce` would,
        and raises for another shape or dtype.

    Examples
    --------
    >>> p = mm.plan((2, 3), np.uint8, "sum", axis=1)
    >>> p.shape, p.dtypes
    ((2,), (dtype('uint64'),))
    >>> p(np.ones((2, 3), np.uint8))
    array([3, 3], dtype=uint64)
    """
    options = keepdims, where, skip, nodata, empty, initial, dtype, saturate, ddof
    return Plan(parse_shape(shape), np.dtype(input_dtype), ops, axis, *options)
