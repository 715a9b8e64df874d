"""Changes the chunks of an input, for the functions that need certain elements in one task."""

import math
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np

from minmax._dask.arguments import convert_to_chunks, require_known_chunks
from minmax._dask.layers import ChunkSizes

# mypy: allow-untyped-calls

# The size of new chunks, unless the input's are larger. A task then outlasts its scheduling.
MIN_TARGET_BYTES = 16 * 2**20

# Copying a chunk of up to this size costs less than a task and a state of its own.
MAX_SMALL_CHUNK_BYTES = 2 * 2**20


def get_target_bytes(a: da.Array) -> float:
    """Returns the size for new chunks: that of the chunks of `a`, which are known to fit."""
    return max(MIN_TARGET_BYTES, _get_max_bytes(a.chunks, a.dtype.itemsize))


def rechunk_axes(a: da.Array, chunks: ChunkSizes) -> da.Array:
    """Gives some axes of `a` the sizes `chunks`, and splits the others to keep the chunks small."""
    new_chunks: list[Any] = [chunks.get(axis, sizes) for axis, sizes in enumerate(a.chunks)]
    if tuple(new_chunks) == a.chunks:
        return a
    if 0 in a.shape:  # Dask's rechunk ignores some empty arrays
        return convert_to_chunks(np.empty(a.shape, a.dtype), tuple(new_chunks))
    target_bytes = get_target_bytes(a)
    if _get_max_bytes(new_chunks, a.dtype.itemsize) > 2 * target_bytes:
        new_chunks = [chunks.get(axis, "auto") for axis in range(a.ndim)]
    return convert_to_chunks(a, tuple(new_chunks), block_size_limit=target_bytes)


def join_axes(a: da.Array, axes: Sequence[int]) -> da.Array:
    """Returns `a` with one chunk along each of `axes`."""
    split_axes = [axis for axis in axes if a.numblocks[axis] > 1]
    require_known_chunks(a, split_axes)
    whole_axes = {axis: a.chunks[axis] for axis in axes}
    return rechunk_axes(a, whole_axes | {axis: (a.shape[axis],) for axis in split_axes})


def merge_small_chunks(a: da.Array, axes: Sequence[int]) -> da.Array:
    """Concatenates small chunks along the one of `axes` that has the most."""
    chunk_bytes = _get_max_bytes(a.chunks, a.dtype.itemsize)
    if not axes or not 0 < chunk_bytes <= MAX_SMALL_CHUNK_BYTES:
        return a
    axis = max(axes, key=a.numblocks.__getitem__)
    sizes, count = a.chunks[axis], int(get_target_bytes(a) // chunk_bytes)
    merged_sizes = tuple(sum(sizes[start : start + count]) for start in range(0, len(sizes), count))
    return rechunk_axes(a, {axis: merged_sizes})


def merge_short_chunks(sizes: Sequence[int], min_length: int) -> tuple[int, ...]:
    """Joins adjacent chunk `sizes` until each is at least `min_length`, or only one is left."""
    length = sum(sizes)
    merged_sizes = []
    start = 0
    for stop in accumulate(sizes):
        if min(stop - start, length - stop) >= max(min_length, 1):
            merged_sizes.append(stop - start)
            start = stop
    return (*merged_sizes, length - start)


def _get_max_bytes(chunks: Iterable[Sequence[float]], itemsize: int) -> float:
    """Is NaN if any chunk size is unknown."""
    return itemsize * math.prod(float(np.max(sizes)) for sizes in chunks)
