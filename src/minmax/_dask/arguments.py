"""Validates arguments while the graph is built, so that only the data can cause a later error."""

import math
import sys
from collections.abc import Iterable
from typing import Any

import dask.array as da
import dask.config
import numpy as np
from numpy.typing import NDArray

import minmax as mm
from minmax import _minmax
from minmax._conversion import convert_where

# mypy: allow-untyped-calls


def reject_out(out: Any) -> None:
    if any(array is not None for array in (out if isinstance(out, tuple) else [out])):
        raise TypeError("out= cannot take a lazy result: use dask.array.store(result, out)")


def require_known_chunks(a: da.Array, axes: Iterable[int]) -> None:
    for axis in axes:
        if math.isnan(a.shape[axis]):
            raise ValueError(
                f"this call needs the chunk sizes along axis {axis}: call a.compute_chunk_sizes()"
            )


def parse_ops(
    a: da.Array, ops: Any, out: Any, options: dict[str, Any]
) -> tuple[tuple[str, ...], tuple[np.dtype[Any], ...]]:
    """Validates a call whose slices may be empty, and returns the name and dtype of each result.

    `options["empty"]` becomes None, or a tuple with an entry for each op.
    """
    reject_out(out)
    names = _minmax.parse_op_names(ops)
    options["empty"] = _minmax.broadcast_option(options["empty"], len(names), "empty")
    return names, mm.plan((), a.dtype, names, **options).dtypes


def has_selection_op(ops: Iterable[str]) -> bool:
    """Such an op, like median, has no mergeable state: each slice must be inside one chunk."""
    return any(_minmax.OP_TABLE[op].is_selection for op in ops)


def make_dummy_input(a: da.Array) -> NDArray[Any]:
    """Returns an input with the axes of `a` and no slice, so only an argument can cause an error.

    Of the shape of `a`, only a length of 0 can be invalid. An additional last axis has length 0.
    """
    return np.empty([*(int(length != 0) for length in a.shape), 0], a.dtype)


def align_where(where: Any, a: da.Array) -> da.Array | None:
    """Returns `where` with the chunks of `a`, and one chunk along each axis that it broadcasts."""
    if where is None:
        return None
    mask = convert_where(where, a)
    if mask.dtype != bool:
        raise TypeError(f"where must be a boolean mask, not {mask.dtype}")
    shape = (1,) * (a.ndim - mask.ndim) + mask.shape
    if mask.ndim > a.ndim or not all(map(_may_broadcast, shape, a.shape)):
        raise ValueError(f"where has shape {mask.shape}, which does not broadcast to {a.shape}")
    if mask.ndim < a.ndim:
        mask = mask[(np.newaxis,) * (a.ndim - mask.ndim)]
    chunks = tuple((1,) if n == 1 else sizes for n, sizes in zip(shape, a.chunks, strict=True))
    return convert_to_chunks(mask, chunks)


def convert_to_chunks(array: Any, chunks: tuple[Any, ...], **rechunk_options: Any) -> da.Array:
    """`array` is a Dask array or is in memory."""
    if dask.config.get("array.query-planning", None):
        # There, Dask's rechunk fails if it chooses P2P, or more than one stage.
        rechunk_options |= {"method": "tasks", "threshold": sys.maxsize}
    is_lazy = isinstance(array, da.Array)
    result: da.Array = (
        array.rechunk(chunks, **rechunk_options) if is_lazy else da.from_array(array, chunks)
    )
    return result


def _may_broadcast(length: float, target_length: float) -> bool:
    """An unknown length is NaN."""
    return length in (1, target_length) or math.isnan(length) or math.isnan(target_length)
