"""Lazy `reduce_bins`.

Along each axis, the bins are grouped into *segments*, which are the chunks of the result. A segment
is either consecutive bins inside one input chunk, or one bin that spans several. A *box* has one
segment along each axis, and a *piece* is the part of a box inside one input chunk.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import pairwise, product
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

import minmax as mm
from minmax._dask import arguments
from minmax._dask.chunking import merge_small_chunks, rechunk_axes
from minmax._dask.layers import (
    Chunk,
    get_chunk_bounds,
    map_chunks,
    pack_items,
    pack_operand,
    split_results,
)
from minmax._dask.results import concatenate_results, reduce_with_global_indices
from minmax._dask.states import PartialState, StateReducer
from minmax._dask.trees import reduce_segments

# mypy: allow-untyped-calls


class Segment(NamedTuple):
    edges: NDArray[np.int64]
    chunk_indices: range


class EmptyBin(NamedTuple):
    """Has no state, because an Accumulator would take it for a zero-length axis."""

    results: tuple[Any, ...]


class PartialBins(NamedTuple):
    """A piece of a box that spans several chunks."""

    bin_counts: tuple[int, ...]
    parts: Sequence[PartialState | Chunk | EmptyBin]  # one for each bin, in C order


def reduce_bins(
    a: da.Array,
    ops: tuple[str, ...],
    edges: Any,
    axis: Any,
    *,
    out: Any,
    where: Any,
    **options: Any,
) -> tuple[da.Array, ...]:
    """`axis` is an integer, or an ascending tuple for which `edges` has an array each."""
    edges = dict(zip(axis, edges, strict=True)) if isinstance(axis, tuple) else {axis: edges}
    axes = tuple(edges)
    options["keepdims"] = True
    _, dtypes = arguments.parse_ops(a, ops, out, options)
    a = merge_small_chunks(a, axes)
    # Over several axes, a chunk boundary cuts many bins, and each would need a state.
    needs_whole_bins = arguments.has_selection_op(ops)
    if needs_whole_bins or len(axes) > 1:
        a = rechunk_axes(a, {i: _align_chunks(a, i, edges[i], needs_whole_bins) for i in axes})

    segments = {i: _split_into_segments(edges[i], get_chunk_bounds(a, i)) for i in axes}
    chunk_segments = {i: _group_by_chunk(segments[i], a.numblocks[i]) for i in axes}
    piece_chunks = {index: (1,) * count for index, count in enumerate(a.numblocks)}
    piece_chunks |= {i: tuple(map(len, chunk_segments[i])) for i in axes}
    reducer = StateReducer(a, ops, axes, options)
    pieces = map_chunks(
        partial(_reduce_pieces, reducer, a.shape, options),
        a,
        arguments.align_where(where, a),
        chunks=piece_chunks,
        offset_axes=axes,
        operands=[pack_operand(chunk_segments[i], i) for i in axes],
    )
    results = reduce_segments(
        pieces,
        {i: [len(segment.chunk_indices) for segment in segments[i]] for i in axes},
        partial(_merge_pieces, reducer),
        partial(_finalize_box, reducer),
    )
    bin_counts = {i: tuple(len(segment.edges) - 1 for segment in segments[i]) for i in axes}
    return split_results(results, a, ops, dtypes, chunks=bin_counts)


def _align_chunks(
    a: da.Array, axis: int, edges: NDArray[np.int64], includes_wide_bins: bool
) -> tuple[int, ...]:
    """Moves each chunk boundary to the start of its bin. A wide bin is longer than any chunk."""
    max_width = a.shape[axis] if includes_wide_bins else max(a.chunks[axis])
    bounds = set()
    for bound in get_chunk_bounds(a, axis):
        index = bisect_right(edges, bound)
        is_movable = 0 < index < len(edges) and edges[index] - edges[index - 1] <= max_width
        bounds.add(int(edges[index - 1]) if is_movable else bound)
    return tuple(stop - start for start, stop in pairwise(sorted(bounds))) or (0,)


def _split_into_segments(edges: NDArray[np.int64], chunk_bounds: list[int]) -> list[Segment]:
    bin_count = len(edges) - 1
    # The indices of the nearest edges on both sides of each chunk boundary.
    split_points = {
        *np.searchsorted(edges, chunk_bounds, "left").tolist(),
        *(np.searchsorted(edges, chunk_bounds, "right") - 1).tolist(),
    }
    inner_points = sorted(point for point in split_points if 0 < point < bin_count)
    segments = []
    for first_edge, last_edge in pairwise([0, *inner_points, bin_count]):
        # An empty bin at the end of the axis belongs to the chunk that has the last element.
        start = min(int(edges[first_edge]), chunk_bounds[-1] - 1)
        first_chunk = bisect_right(chunk_bounds, start, lo=1) - 1
        end_chunk = max(bisect_left(chunk_bounds, int(edges[last_edge])), first_chunk + 1)
        segments.append(Segment(edges[first_edge : last_edge + 1], range(first_chunk, end_chunk)))
    return segments


def _group_by_chunk(segments: list[Segment], chunk_count: int) -> list[list[Segment]]:
    chunk_segments: list[list[Segment]] = [[] for _ in range(chunk_count)]
    for segment in segments:
        for chunk_index in segment.chunk_indices:
            chunk_segments[chunk_index].append(segment)
    return chunk_segments


def _reduce_pieces(
    reducer: StateReducer,
    shape: tuple[int, ...],
    options: dict[str, Any],
    chunk: Chunk,
    *segment_blocks: NDArray[np.object_],
) -> NDArray[np.object_]:
    """Gives the results of a box that is inside `chunk`, and PartialBins for any other."""
    axes = reducer.axes
    segments = {axis: block.item() for axis, block in zip(axes, segment_blocks, strict=True)}

    def reduce_inner_bins(edges: Sequence[Any]) -> Any:
        function = partial(mm.reduce_bins, edges=tuple(edges), axis=axes)
        return reduce_with_global_indices(function, chunk, reducer.ops, axes, shape, options)

    def reduce_partial_bin(ranges: Sequence[tuple[int, int]]) -> PartialState | Chunk | EmptyBin:
        if any(start == stop for start, stop in ranges):
            return EmptyBin(reduce_inner_bins([(0, 0)] * len(axes)))
        return reducer.reduce_chunk(chunk.crop(axes, ranges))

    pieces = []
    for box in product(*segments.values()):
        edges = [item.edges - start for item, start in zip(box, chunk.offset, strict=True)]
        if all(len(segment.chunk_indices) == 1 for segment in box):
            pieces.append(reduce_inner_bins(edges))
        elif any(len(item) == 1 for item in edges):  # no bins, so only the shape matters
            pieces.append(reduce_inner_bins([np.zeros_like(item) for item in edges]))
        else:
            bins = product(*(pairwise(item.tolist()) for item in edges))
            bin_counts = tuple(len(item) - 1 for item in edges)
            pieces.append(PartialBins(bin_counts, list(map(reduce_partial_bin, bins))))
    return pack_items(pieces, [len(segments[i]) if i in axes else 1 for i in range(len(shape))])


def _merge_pieces(reducer: StateReducer, pieces: list[Any]) -> Any:
    if not isinstance(pieces[0], PartialBins):
        return pieces[0]
    bins = zip(*(piece.parts for piece in pieces), strict=True)
    merged = [
        parts[0] if isinstance(parts[0], EmptyBin) else reducer.merge(parts) for parts in bins
    ]
    return PartialBins(pieces[0].bin_counts, merged)


def _finalize_box(reducer: StateReducer, pieces: list[Any]) -> Any:
    if not isinstance(pieces[0], PartialBins):
        return pieces[0]
    bins = zip(*(piece.parts for piece in pieces), strict=True)
    results = [
        parts[0].results if isinstance(parts[0], EmptyBin) else reducer.finalize(parts)
        for parts in bins
    ]
    for axis, count in reversed(list(zip(reducer.axes, pieces[0].bin_counts, strict=True))):
        starts = range(0, len(results), count)
        results = [concatenate_results(results[i : i + count], axis) for i in starts]
    return results[0]
