"""Lazy `reduce_windows`: each chunk, with a halo from its neighbors, gives one chunk of windows.

Window i belongs to the chunk that has index i * step, so that results of the input's shape also
have its chunks.
"""

from functools import partial
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import dask.array as da
from dask.array.utils import meta_from_array

import minmax as mm
from minmax import _minmax
from minmax._dask import arguments
from minmax._dask.chunking import merge_short_chunks, rechunk_axes
from minmax._dask.layers import Chunk, map_chunks, pack_operand, split_results
from minmax._dask.results import reduce_with_global_indices
from minmax._validation import parse_min_count

# mypy: allow-untyped-calls


class WindowAxis(NamedTuple):
    """An entry of `parse_windows`."""

    axis: int
    size: int
    step: int
    before: int
    after: int
    window_count: int


class Span(NamedTuple):
    """The windows of one chunk along one axis. Padding is negative, or beyond the axis."""

    chunk_start: int
    chunk_stop: int
    start: int
    stop: int
    window_count: int


def reduce_windows(
    a: da.Array,
    ops: Any,
    size: Any,
    axis: Any,
    *,
    step: Any,
    padding: Any,
    min_count: Any,
    out: Any,
    where: Any,
    **options: Any,
) -> Any:
    windows = [
        WindowAxis(*item) for item in _minmax.parse_windows(a.shape, size, axis, step, padding)
    ]
    axes = tuple(window.axis for window in windows)
    names, dtypes = arguments.parse_ops(a, ops, out, options)
    options["min_count"] = parse_min_count(min_count)

    # map_overlap takes a halo only from the adjacent chunk.
    halos = {window.axis: _get_halo(window, a.chunks[window.axis]) for window in windows}
    a = rechunk_axes(a, {i: merge_short_chunks(a.chunks[i], max(halos[i])) for i in axes})
    mask = arguments.align_where(where, a)
    spans = {window.axis: _get_spans(window, a.chunks[window.axis]) for window in windows}
    results = map_chunks(
        partial(_reduce_chunk, names, windows, halos, a.shape, options),
        _add_halos(a, halos),
        None if mask is None else _add_halos(mask, halos),
        chunks={},
        operands=[pack_operand(spans[i], i) for i in axes],
    )
    chunks = {i: tuple(span.window_count for span in spans[i]) for i in axes}
    arrays = split_results(results, a, names, dtypes, chunks=chunks)
    return arrays[0] if isinstance(ops, str) else arrays


def _get_spans(window: WindowAxis, sizes: tuple[int, ...]) -> list[Span]:
    bounds = list(accumulate(sizes, initial=0))
    first_windows = [min(-(-bound // window.step), window.window_count) for bound in bounds[:-1]]
    spans = []
    for (chunk_start, chunk_stop), (first, end) in zip(
        pairwise(bounds), pairwise([*first_windows, window.window_count]), strict=True
    ):
        start = stop = chunk_start
        if first < end:
            start = first * window.step - window.before
            stop = (end - 1) * window.step - window.before + window.size
        spans.append(Span(chunk_start, chunk_stop, start, stop, end - first))
    return spans


def _get_halo(window: WindowAxis, sizes: tuple[int, ...]) -> tuple[int, int]:
    """Returns how many elements any chunk needs from before its start, and from after its end."""
    length = sum(sizes)
    spans = _get_spans(window, merge_short_chunks(sizes, 1))
    before = max(span.chunk_start - max(span.start, 0) for span in spans)
    after = max(min(span.stop, length) - span.chunk_stop for span in spans)
    return max(before, 0), max(after, 0)


def _add_halos(a: da.Array, halos: dict[int, tuple[int, int]]) -> da.Array:
    depth = {axis: halo for axis, halo in halos.items() if any(halo) and a.numblocks[axis] > 1}
    if not depth:
        return a
    result: da.Array = da.map_overlap(
        _get_block, a, depth=depth, boundary="none", trim=False, meta=meta_from_array(a)
    )
    return result


def _get_block(block: Any) -> Any:
    return block


def _reduce_chunk(
    ops: tuple[str, ...],
    windows: list[WindowAxis],
    halos: dict[int, tuple[int, int]],
    shape: tuple[int, ...],
    options: dict[str, Any],
    chunk: Chunk,
    *span_blocks: Any,
) -> Any:
    origins, ranges, padding = [], [], []
    for window, span_block in zip(windows, span_blocks, strict=True):
        span: Span = span_block.item()
        origin = max(span.chunk_start - halos[window.axis][0], 0)
        origins.append(origin)
        ranges.append((span.start - origin, span.stop - origin))
        padding.append((max(-span.start, 0), max(span.stop - shape[window.axis], 0)))
    axes = tuple(window.axis for window in windows)
    function = partial(
        mm.reduce_windows,
        size=tuple(window.size for window in windows),
        axis=axes,
        step=tuple(window.step for window in windows),
        padding=tuple(padding),
    )
    chunk = chunk._replace(offset=tuple(origins)).crop(axes, ranges)
    return reduce_with_global_indices(function, chunk, ops, axes, shape, options)
