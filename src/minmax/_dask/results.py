"""Translates the results of one chunk to those of the whole array."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import minmax as mm
from minmax._dask.layers import Chunk
from minmax._minmax import OP_TABLE

# mypy: allow-untyped-calls

NO_INDEX = -1


def concatenate_arrays(arrays: Sequence[NDArray[Any]], axis: int) -> NDArray[Any]:
    """Keeps masks, which np.concatenate drops."""
    is_masked = any(map(np.ma.isMaskedArray, arrays))
    result: NDArray[Any] = (np.ma if is_masked else np).concatenate(arrays, axis)
    return result


def concatenate_results(results: Sequence[tuple[Any, ...]], axis: int) -> tuple[Any, ...]:
    """Each of `results` has an array for each op."""
    if len(results) == 1:
        return results[0]
    return tuple(concatenate_arrays(arrays, axis) for arrays in zip(*results, strict=True))


def translate_indices(
    indices: NDArray[np.intp], chunk: Chunk, axes: Sequence[int], shape: Sequence[int]
) -> None:
    """Converts flat `indices` over `axes` of `chunk`, in place, to those of an array of `shape`.

    NO_INDEX is kept.
    """
    is_index = indices != NO_INDEX
    if len(axes) == 1:
        np.add(indices, chunk.offset[0], out=indices, where=is_index)
    elif axes and is_index.any():
        local_index = np.unravel_index(indices[is_index], [chunk.values.shape[i] for i in axes])
        global_index = tuple(map(np.add, local_index, chunk.offset))
        indices[is_index] = np.ravel_multi_index(global_index, [shape[i] for i in axes])


def reduce_with_global_indices(
    function: Callable[..., Any],
    chunk: Chunk,
    ops: tuple[str, ...],
    axes: Sequence[int],
    shape: Sequence[int],
    options: dict[str, Any],
) -> Any:
    """Calls `function`, such as reduce_windows, on a `chunk` of an array of `shape`."""
    empty = options["empty"] or (None,) * len(ops)
    # The caller's `empty` could be mistaken for an index.
    local_empty = tuple(
        NO_INDEX if OP_TABLE[op].returns_index and value is not None else value
        for op, value in zip(ops, empty, strict=True)
    )
    results = function(chunk.values, ops, where=chunk.where, **options | {"empty": local_empty})
    for op, value, result in zip(ops, empty, results, strict=True):
        if OP_TABLE[op].returns_index:
            indices = np.ma.getdata(result)
            translate_indices(indices, chunk, axes, shape)
            if value is not None:
                indices[indices == NO_INDEX] = mm.argmax([], empty=value)
    return results
