"""Lazy `histogram`: the counts of each chunk, added in a tree."""

from functools import partial
from typing import Any

import dask.array as da
import numpy as np

import minmax as mm
from minmax import _minmax
from minmax._dask import arguments
from minmax._dask.chunking import merge_small_chunks
from minmax._dask.layers import Chunk, map_chunks, split_results
from minmax._dask.trees import reduce_axes
from minmax._histogram import compute_finite_extrema, convert_extrema_to_range
from minmax._minmax import compute_histogram_edges

# mypy: allow-untyped-calls

Range = tuple[float, float]


def histogram(
    a: da.Array, bins: int, range: Range | None, *, axis: Any, where: Any, **filters: Any
) -> tuple[da.Array, da.Array]:
    axes = _minmax.normalize_axes(axis, a.ndim)
    mm.plan((), a.dtype, "count", **filters)
    a = merge_small_chunks(a, axes)
    mask = arguments.align_where(where, a)
    if range is None:
        extrema = [(item, ()) for item in compute_finite_extrema(a, mask, filters["nodata"])]
        edges = da.blockwise(
            partial(_compute_edges, bins),
            (0,),
            *extrema[0],
            *extrema[1],
            new_axes={0: bins + 1},
            token="histogram-edges",
            meta=np.empty(0),
        )
    else:
        extrema = []
        edges = da.from_array(compute_histogram_edges(bins, *range), chunks=-1)
    count_chunk = partial(_count_chunk, bins, range, axes, filters)
    chunk_counts = map_chunks(count_chunk, a, mask, chunks={}, operands=extrema)
    (counts,) = split_results(
        reduce_axes(chunk_counts, axes, _add_counts, _add_counts),
        a,
        ["histogram"],
        [np.dtype(np.intp)],
        chunks={},
        dropped_axes=axes,
        new_axis=(a.ndim - len(axes), bins),
        keeps_mask=False,
    )
    return counts, edges


def _compute_edges(bins: int, *extrema: Any) -> Any:
    return compute_histogram_edges(bins, *convert_extrema_to_range(*extrema))


def _count_chunk(
    bins: int,
    range: Range | None,
    axes: tuple[int, ...],
    filters: dict[str, Any],
    chunk: Chunk,
    *extrema: Any,
) -> tuple[Any]:
    range = range or convert_extrema_to_range(*extrema)
    counts, _ = mm.histogram(chunk.values, bins, range, axis=axes, where=chunk.where, **filters)
    return (counts,)


def _add_counts(parts: list[tuple[Any]]) -> tuple[Any]:
    return (sum(counts for (counts,) in parts),)
