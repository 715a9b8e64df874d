"""Merges the blocks of an intermediate array in a tree, so that no task holds many of them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import dask.array as da
import numpy as np
from dask.core import flatten
from numpy.typing import NDArray

from minmax._dask.layers import gather_axes, map_intermediate, pack_items

# mypy: allow-untyped-calls

FAN_IN = 8  # blocks that one task merges
MAX_CHAIN_LENGTH = 32  # each link is a layer, and Dask traverses layers recursively

# Takes a list of blocks, and must not modify them: Dask may use them again.
Merge = Callable[[list[Any]], Any]


def reduce_axes(blocks: da.Array, axes: tuple[int, ...], merge: Merge, finalize: Merge) -> da.Array:
    """Returns an intermediate array that has one block, from `finalize`, along each of `axes`."""
    finalize_nested = partial(_merge_nested_blocks, finalize)
    if math.prod(blocks.numblocks[axis] for axis in axes) <= FAN_IN:  # saves a task for each block
        return gather_axes(finalize_nested, blocks, axes, "minmax-aggregate")
    fan_in = _get_fan_in(blocks.numblocks[axis] for axis in axes)
    result: da.Array = da.reduction(
        blocks,
        chunk=_get_block,
        combine=partial(_merge_nested_blocks, merge),
        aggregate=finalize_nested,
        axis=axes,
        keepdims=True,
        dtype=blocks.dtype,
        split_every=dict.fromkeys(axes, fan_in),
        name="minmax",
        concatenate=False,
    )
    return result


def reduce_segments(
    items: da.Array, segment_lengths: Mapping[int, Sequence[int]], merge: Merge, finalize: Merge
) -> da.Array:
    """Returns an intermediate array that has a block, from `finalize`, for each box of `items`.

    `segment_lengths` divides some of the axes into segments, and a box has one segment along each.
    The blocks of `items` come from `pack_items`.
    """
    lengths = {axis: tuple(segment_lengths[axis]) for axis in segment_lengths}
    while math.prod(map(max, lengths.values())) > FAN_IN:
        fan_in = _get_fan_in(map(max, lengths.values()))
        batch_lengths = {
            axis: tuple(min(fan_in, n - start) for n in sizes for start in range(0, n, fan_in))
            for axis, sizes in lengths.items()
        }
        chunks = {axis: (1,) * len(sizes) for axis, sizes in batch_lengths.items()}
        batches = items.rechunk(batch_lengths, method="tasks")
        items = map_intermediate(partial(_merge_items, merge), [batches], chunks, "minmax-partial")
        lengths = {axis: tuple(-(-n // fan_in) for n in sizes) for axis, sizes in lengths.items()}
    boxes = items.rechunk(lengths, method="tasks")
    return map_intermediate(partial(_finalize_items, finalize), [boxes], {}, "minmax-aggregate")


def permute_items(items: da.Array, axis: int, order: Sequence[int]) -> da.Array:
    """Indexes `axis` with `order`, by slices: under query planning, Dask fails on an index list."""
    runs: list[range] = []
    for index in order:
        run = runs[-1] if runs else range(0)
        if len(run) == 1 and index > run[0]:
            runs[-1] = range(run[0], index + 1, index - run[0])
        elif run and index == run[-1] + run.step:
            runs[-1] = range(run[0], index + 1, run.step)
        else:
            runs.append(range(index, index + 1))
    leading_index = (slice(None),) * axis
    parts = [items[(*leading_index, slice(run.start, run.stop, run.step))] for run in runs]
    result: da.Array = da.concatenate(parts, axis)
    return result


def scan_items(items: da.Array, axis: int, merge: Merge) -> da.Array:
    """Replaces each item by the merge of those before it along `axis`, and the first one by None.

    Each block of `items` has one item. Batches are scanned in a chain, which makes Dask finish the
    first chunks before it reads the last. A tree would keep every chunk in memory.
    """
    leading_index = (slice(None),) * axis
    length = items.shape[axis] - 1
    batch_length = -(-length // MAX_CHAIN_LENGTH)
    scan_batch = partial(_scan_batch, merge)
    chain: list[da.Array] = []
    for start in range(0, length, batch_length):
        stop = min(start + batch_length, length)
        chunks = {axis: (stop - start,)}
        batch = items[(*leading_index, slice(start, stop))].rechunk(chunks, method="tasks")
        chain.append(map_intermediate(scan_batch, [batch, *chain[-1:]], chunks, "minmax-scan"))
    first_shape = [1 if index == axis else count for index, count in enumerate(items.shape)]
    first_items = da.from_array(np.full(first_shape, None), chunks=1)
    result: da.Array = da.concatenate([first_items, *chain], axis).rechunk(1, method="tasks")
    return result


def _get_fan_in(lengths: Iterable[int]) -> int:
    """Returns the blocks to merge along each axis of a grid, for about FAN_IN blocks in all."""
    split_axis_count = sum(length > 1 for length in lengths)
    return max(2, int(FAN_IN ** (1 / max(split_axis_count, 1))))


def _get_block(block: Any, **reduction_options: Any) -> Any:
    return block


def _merge_nested_blocks(
    merge: Merge, blocks: Any, computing_meta: bool = False, **reduction_options: Any
) -> Any:
    return blocks if computing_meta else merge(list(flatten(blocks)))


def _merge_items(merge: Merge, block: NDArray[np.object_]) -> NDArray[np.object_]:
    return block if block.size == 1 else pack_items([merge(list(block.flat))], (1,) * block.ndim)


def _scan_batch(merge: Merge, batch: NDArray[np.object_], previous_batch: Any = None) -> Any:
    initial = None if previous_batch is None else previous_batch.flat[-1]
    prefixes = list(accumulate(batch.flat, lambda *pair: merge(list(pair)), initial=initial))
    return pack_items(prefixes[-batch.size :], batch.shape)


def _finalize_items(finalize: Merge, block: NDArray[np.object_]) -> Any:
    return finalize(list(block.flat))
