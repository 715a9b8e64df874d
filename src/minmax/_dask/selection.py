"""Lazy quantiles, which need whole slices, and `top_k`, which merges each chunk's candidates."""

import math
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

import minmax as mm
from minmax import _minmax
from minmax._dask import arguments
from minmax._dask.chunking import join_axes, merge_small_chunks
from minmax._dask.layers import Chunk, map_chunks, split_results
from minmax._dask.results import NO_INDEX, translate_indices
from minmax._dask.trees import reduce_axes
from minmax._minmax import select_top_k_candidates

# mypy: allow-untyped-calls


class Candidates(NamedTuple):
    values: NDArray[Any]
    indices: NDArray[np.intp]  # NO_INDEX pads a slice that has too few included elements


def quantile(a: da.Array, q: Any, axis: Any, *, out: Any, where: Any, **options: Any) -> da.Array:
    arguments.reject_out(out)
    axes = _minmax.normalize_axes(axis, a.ndim)
    dtype = mm.quantile(arguments.make_dummy_input(a), q, axes, **options).dtype
    a = join_axes(a, axes)
    mask = arguments.align_where(where, a)
    results = map_chunks(partial(_compute_quantiles, q, axes, options), a, mask, chunks={})
    return split_results(
        results,
        a,
        ["quantile"],
        [dtype],
        chunks=dict.fromkeys(axes, (1,)),
        dropped_axes=() if options["keepdims"] else axes,
        new_axis=(0, len(q)) if np.ndim(q) else None,
    )[0]


def _compute_quantiles(
    q: Any, axes: tuple[int, ...], options: dict[str, Any], chunk: Chunk
) -> tuple[Any]:
    return (mm.quantile(chunk.values, q, axes, where=chunk.where, **options),)


def top_k(
    a: da.Array, k: int, *, axis: int | None, mode: Any, sorted: bool, where: Any, **filters: Any
) -> tuple[da.Array, ...]:
    """The results are always sorted, which `sorted=False` allows."""
    dtypes = [result.dtype for result in mm.top_k(np.empty(0, a.dtype), 0, **filters)]
    if a.ndim == 0:
        a = a[np.newaxis]
    axes = _minmax.normalize_axes(axis, a.ndim)
    arguments.require_known_chunks(a, axes)
    a = merge_small_chunks(a, axes)
    mask = arguments.align_where(where, a)
    select_chunk = partial(_select_chunk, k, axis, mode, a.shape, filters)
    candidates = map_chunks(select_chunk, a, mask, chunks={}, offset_axes=axes)
    merge = partial(_merge_candidates, k, axis, mode)
    results = reduce_axes(candidates, axes, partial(merge, False), partial(merge, True))
    names = ["top_k-values", "top_k-indices"]
    return split_results(
        results, a, names, dtypes, chunks={axes[0]: (k,)}, dropped_axes=axes[1:], keeps_mask=False
    )


def _select_chunk(
    k: int,
    axis: int | None,
    mode: str,
    shape: tuple[int, ...],
    filters: dict[str, Any],
    chunk: Chunk,
) -> Candidates:
    axes = range(len(shape)) if axis is None else [axis]
    k = min(k, math.prod(chunk.values.shape[i] for i in axes))
    values, indices = select_top_k_candidates(chunk.values, k, axis, mode, chunk.where, **filters)
    translate_indices(indices, chunk, axes, shape)
    return Candidates(values, indices)


def _merge_candidates(
    k: int, axis: int | None, mode: Any, is_final: bool, parts: list[Candidates]
) -> Candidates:
    """Ties go to the earlier candidate, which along one axis has the lower index."""
    rank_axis = axis or 0
    values, indices = (np.concatenate(arrays, rank_axis) for arrays in zip(*parts, strict=True))
    if axis is None:
        order = np.argsort(indices)
        values, indices = values[order], indices[order]
    where = indices != NO_INDEX
    if is_final:
        values, ranks = mm.top_k(values, k, axis=rank_axis, mode=mode, where=where)
    else:
        k = min(k, values.shape[rank_axis])
        values, ranks = select_top_k_candidates(values, k, rank_axis, mode, where, None, None)
    indices = np.take_along_axis(indices, ranks, rank_axis)
    return Candidates(values, np.where(ranks == NO_INDEX, NO_INDEX, indices))
