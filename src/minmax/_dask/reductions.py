"""Lazy `reduce`: a state for each chunk, merged in a tree."""

from functools import partial
from typing import Any

import dask.array as da

import minmax as mm
from minmax import _minmax
from minmax._dask import arguments
from minmax._dask.chunking import join_axes, merge_small_chunks
from minmax._dask.layers import Chunk, map_chunks, split_results
from minmax._dask.states import StateReducer
from minmax._dask.trees import reduce_axes


def reduce(
    a: da.Array, ops: tuple[str, ...], axis: Any, *, out: Any, where: Any, **options: Any
) -> tuple[da.Array, ...]:
    arguments.reject_out(out)
    axes = _minmax.normalize_axes(axis, a.ndim)
    dtypes = mm.plan(arguments.make_dummy_input(a).shape, a.dtype, ops, axes, **options).dtypes
    a = join_axes(a, axes) if arguments.has_selection_op(ops) else merge_small_chunks(a, axes)
    mask = arguments.align_where(where, a)
    if all(a.numblocks[axis] == 1 for axis in axes):
        results = map_chunks(partial(_reduce_whole_slices, ops, axes, options), a, mask, chunks={})
    else:
        reducer = StateReducer(a, ops, axes, options)
        offset_axes = axes if reducer.needs_offsets else ()
        arguments.require_known_chunks(a, offset_axes)
        states = map_chunks(reducer.reduce_chunk, a, mask, chunks={}, offset_axes=offset_axes)
        results = reduce_axes(states, axes, reducer.merge, reducer.finalize)
    chunks = dict.fromkeys(axes, (1,))
    dropped_axes = () if options["keepdims"] else axes
    return split_results(results, a, ops, dtypes, chunks=chunks, dropped_axes=dropped_axes)


def _reduce_whole_slices(
    ops: tuple[str, ...], axes: tuple[int, ...], options: dict[str, Any], chunk: Chunk
) -> Any:
    return mm.reduce(chunk.values, ops, axes, where=chunk.where, **options)
