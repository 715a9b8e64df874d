"""Lazy `reduce_groups`: a state for each group in each chunk, merged in trees.

Consecutive groups form a *segment*, which has its own tree and is one chunk of the result. A
*piece* has the states of one segment in one input chunk.
"""

import math
from functools import partial
from itertools import pairwise
from typing import Any

import dask.array as da
import dask.config
import numpy as np
from dask.utils import parse_bytes

import minmax as mm
from minmax import _labels, _minmax
from minmax._conversion import get_dask_array
from minmax._dask import arguments
from minmax._dask.chunking import get_target_bytes, join_axes, merge_small_chunks
from minmax._dask.group_states import GroupReducer
from minmax._dask.layers import Chunk, get_chunk_bounds, map_chunks, pack_operand, split_results
from minmax._dask.trees import FAN_IN, permute_items, reduce_segments
from minmax._validation import parse_min_count

# mypy: allow-untyped-calls

STATE_BYTES_PER_SLICE = 16  # typical, for each op
MAX_SMALL_STATE_COUNT = 256  # beyond it, the Python calls for each state outweigh a rechunk


def reduce_groups(
    a: da.Array,
    ops: Any,
    labels: Any,
    axes: tuple[int, ...],
    *,
    num_groups: int | None,
    min_count: Any,
    out: Any,
    where: Any,
    **options: Any,
) -> Any:
    arguments.require_known_chunks(a, range(a.ndim))
    names, dtypes = arguments.parse_ops(a, ops, out, options)
    labels, num_groups = _parse_labels(labels, tuple(a.shape[i] for i in axes), num_groups)
    options |= {"num_groups": num_groups, "min_count": parse_min_count(min_count)}
    if arguments.has_selection_op(names) or _prefers_whole_slices(a, axes, num_groups):
        a = join_axes(a, axes)
    else:
        a = merge_small_chunks(a, axes)
    mask = arguments.align_where(where, a)
    if all(a.numblocks[axis] == 1 for axis in axes):
        reduce_chunk = partial(_reduce_whole_slices, names, axes, options)
        operands = [_align_labels(labels, a, axes)]
        results = map_chunks(reduce_chunk, a, mask, chunks={}, operands=operands)
        group_counts: tuple[int, ...] = (num_groups,)
    else:
        results, group_counts = _reduce_with_states(a, mask, names, labels, axes, options)
    chunks = {axes[0]: group_counts}
    arrays = split_results(results, a, names, dtypes, chunks=chunks, dropped_axes=axes[1:])
    return arrays[0] if isinstance(ops, str) else arrays


def _parse_labels(labels: Any, shape: tuple[int, ...], num_groups: int | None) -> tuple[Any, int]:
    """Returns a plain ndarray or a Dask array, and the number of groups."""
    lazy_labels = labels if _minmax.is_dask_array(labels) else get_dask_array(labels)
    if lazy_labels is not None:
        _labels.check_label_format(lazy_labels, shape)
        if num_groups is None:
            raise ValueError("labels is a Dask array, so the result's shape needs num_groups=")
        return lazy_labels, num_groups
    labels = _labels.convert_labels(labels, shape)
    if num_groups is None:
        return labels, _labels.infer_num_groups(_labels.find_max_label(labels), labels.size)
    _labels.check_label_range(labels, num_groups)
    return labels, num_groups


def _align_labels(labels: Any, a: da.Array, axes: tuple[int, ...]) -> tuple[da.Array, Any]:
    chunks = tuple(a.chunks[axis] for axis in axes)
    return arguments.convert_to_chunks(labels, chunks), axes


def _count_chunk_slices(a: da.Array, axes: tuple[int, ...]) -> int:
    return max(math.prod(max(sizes) for i, sizes in enumerate(a.chunks) if i not in axes), 1)


def _prefers_whole_slices(a: da.Array, axes: tuple[int, ...], num_groups: int) -> bool:
    """Whether the states would be many and small, and one chunk can hold a whole slice."""
    slice_bytes = a.dtype.itemsize * math.prod(a.shape[axis] for axis in axes)
    has_small_states = num_groups > max(MAX_SMALL_STATE_COUNT, _count_chunk_slices(a, axes))
    return has_small_states and slice_bytes <= parse_bytes(dask.config.get("array.chunk-size"))


def _reduce_whole_slices(
    ops: tuple[str, ...], axes: tuple[int, ...], options: dict[str, Any], chunk: Chunk, labels: Any
) -> Any:
    return mm.reduce_groups(chunk.values, ops, labels, axes, where=chunk.where, **options)


def _reduce_with_states(
    a: da.Array,
    mask: da.Array | None,
    ops: tuple[str, ...],
    labels: Any,
    axes: tuple[int, ...],
    options: dict[str, Any],
) -> tuple[da.Array, tuple[int, ...]]:
    """Returns the intermediate results, and the number of groups in each of their blocks."""
    num_groups = options["num_groups"]
    state_bytes = STATE_BYTES_PER_SLICE * len(ops) * _count_chunk_slices(a, axes)
    segment_length = max(int(get_target_bytes(a)) // (FAN_IN * state_bytes), 1)
    starts = range(0, max(num_groups, 1), segment_length)
    segments = [range(start, min(start + segment_length, num_groups)) for start in starts]
    chunk_segments = _find_chunk_segments(labels, get_chunk_bounds(a, axes[0]), segments)

    piece_chunks = {axis: (1,) * count for axis, count in enumerate(a.numblocks)}
    piece_chunks[axes[0]] = tuple(map(len, chunk_segments))
    reducer = GroupReducer(a, ops, axes, options)
    operands = [
        _align_labels(labels, a, axes),
        pack_operand([[segments[i] for i in indices] for indices in chunk_segments], axes[0]),
    ]
    pieces = map_chunks(
        reducer.reduce_chunk, a, mask, chunks=piece_chunks, offset_axes=axes, operands=operands
    )
    piece_segments = np.concatenate(chunk_segments)
    pieces = permute_items(pieces, axes[0], np.argsort(piece_segments, kind="stable").tolist())
    piece_counts = {axis: [a.numblocks[axis]] for axis in axes}
    piece_counts[axes[0]] = np.bincount(piece_segments).tolist()
    results = reduce_segments(pieces, piece_counts, reducer.merge, reducer.finalize)
    return results, tuple(map(len, segments))


def _find_chunk_segments(labels: Any, bounds: list[int], segments: list[range]) -> list[list[int]]:
    """Returns the indices of the segments that each chunk of the first axis of `labels` may have.

    Every chunk gets a segment, and every segment a chunk.
    """
    all_indices = range(len(segments))
    if len(segments) == 1 or not isinstance(labels, np.ndarray):
        return [list(all_indices)] * (len(bounds) - 1)
    chunk_segments = []
    for start, stop in pairwise(bounds):
        groups = np.unique(labels[start:stop]).astype(np.intp)
        chunk_segments.append(set((groups[groups >= 0] // len(segments[0])).tolist()))
    chunk_segments[0] |= set(all_indices).difference(*chunk_segments)
    return [sorted(indices) or [0] for indices in chunk_segments]
