"""The first and last layers of a graph.

The arrays between them are *intermediate*: they have the axes of the input, but a block may be any
object, such as a state or a tuple of results. Only their block grid is meaningful.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.array.utils import meta_from_array
from numpy.typing import NDArray

from minmax._conversion import convert_array

# mypy: allow-untyped-calls

ChunkSizes = Mapping[int, tuple[int, ...]]  # for some of the axes


class Chunk(NamedTuple):
    values: NDArray[Any]
    where: NDArray[np.bool_] | None  # has the ndim of `values`
    offset: tuple[int, ...]  # the start along each of the axes that `map_chunks` was given

    def crop(self, axes: Sequence[int], ranges: Sequence[tuple[int, int]]) -> "Chunk":
        """Returns a view. Each of the `axes` of `offset` has a (start, stop), which is clipped."""
        index: list[Any] = [slice(None)] * self.values.ndim
        where_index = index.copy()
        offset = []
        for axis, origin, (start, stop) in zip(axes, self.offset, ranges, strict=True):
            index[axis] = slice(max(start, 0), stop)
            if self.where is not None and self.where.shape[axis] != 1:
                where_index[axis] = index[axis]
            offset.append(origin + max(start, 0))
        where = None if self.where is None else self.where[(*where_index, ...)]
        return Chunk(self.values[(*index, ...)], where, tuple(offset))


def get_chunk_bounds(a: da.Array, axis: int) -> list[int]:
    """Returns the start of each chunk along `axis`, followed by the length of the axis."""
    return list(accumulate(a.chunks[axis], initial=0))


def map_chunks(
    function: Callable[..., Any],
    a: da.Array,
    where: da.Array | None,
    *,
    chunks: ChunkSizes,
    offset_axes: Sequence[int] = (),
    operands: Sequence[tuple[da.Array, tuple[int, ...]]] = (),
) -> da.Array:
    """Returns the intermediate array of `function(chunk, *operand_blocks)`, for each Chunk of `a`.

    Each of `operands` is an array and the axes of `a` to whose block grid it corresponds. `chunks`
    replaces the chunk sizes of `a` in the result.
    """
    all_axes = tuple(range(a.ndim))
    arguments: list[Any] = [a, all_axes, where, None if where is None else all_axes]
    for axis in offset_axes:
        starts = np.array(get_chunk_bounds(a, axis)[:-1], np.int64)
        arguments += da.from_array(starts, chunks=1), (axis,)
    for operand, operand_axes in operands:
        arguments += operand, operand_axes
    task = partial(_call_with_chunk, function, len(offset_axes))
    meta = _make_intermediate_meta(a.ndim)
    return _add_layer(task, all_axes, arguments, chunks, meta, "minmax-chunk")


def map_intermediate(
    function: Callable[..., Any], inputs: Sequence[da.Array], chunks: ChunkSizes, label: str
) -> da.Array:
    """Returns the intermediate array of `function(*blocks)`. `label` is the prefix of its keys."""
    all_axes = tuple(range(inputs[0].ndim))
    arguments = [item for blocks in inputs for item in (blocks, all_axes)]
    meta = _make_intermediate_meta(len(all_axes))
    return _add_layer(function, all_axes, arguments, chunks, meta, label)


def gather_axes(
    function: Callable[[Any], Any], blocks: da.Array, axes: Sequence[int], label: str
) -> da.Array:
    """Like `map_intermediate`, but one task takes all blocks along `axes`, as nested lists."""
    all_axes = tuple(range(blocks.ndim))
    output_axes = tuple(axis + blocks.ndim if axis in axes else axis for axis in all_axes)
    new_axes = {axis + blocks.ndim: 1 for axis in axes}
    meta = _make_intermediate_meta(blocks.ndim)
    return _add_layer(function, output_axes, [blocks, all_axes], {}, meta, label, new_axes=new_axes)


def split_results(
    results: da.Array,
    a: da.Array,
    ops: Sequence[str],
    dtypes: Sequence[np.dtype[Any]],
    *,
    chunks: ChunkSizes,
    dropped_axes: Sequence[int] = (),
    new_axis: tuple[int, int] | None = None,
    keeps_mask: bool = True,
) -> tuple[da.Array, ...]:
    """Returns an array for each op, from an intermediate array whose blocks are tuples of results.

    The arrays have the chunk sizes of the input `a`, except as `chunks` specifies. `results` has
    one block along each of `dropped_axes`. `new_axis` is the index and the length of an axis that
    only the results have.
    """
    all_axes = tuple(range(a.ndim))
    output_axes = [axis for axis in all_axes if axis not in dropped_axes]
    new_axes = {}
    if new_axis:
        output_axes.insert(new_axis[0], a.ndim)
        new_axes[a.ndim] = new_axis[1]
    is_masked = keeps_mask and np.ma.isMaskedArray(
        convert_array(meta_from_array(a), "a chunk of a")
    )
    output_chunks = {**dict(enumerate(a.chunks)), **chunks}
    return tuple(
        _add_layer(
            partial(_get_result, index),
            tuple(output_axes),
            [results, all_axes],
            output_chunks,
            (np.ma if is_masked else np).zeros((0,) * len(output_axes), dtype),
            op,
            new_axes=new_axes,
        )
        for index, (op, dtype) in enumerate(zip(ops, dtypes, strict=True))
    )


def pack_items(items: Sequence[Any], shape: Sequence[int]) -> NDArray[np.object_]:
    """Returns a block whose `items` Dask's slicing and rechunking can move to other blocks."""
    return np.fromiter(items, object, len(items)).reshape(shape)


def pack_operand(items: Sequence[Any], axis: int) -> tuple[da.Array, tuple[int]]:
    """Returns an operand of `map_chunks` that has one of `items` for each chunk along `axis`."""
    return da.from_array(pack_items(items, [len(items)]), chunks=1), (axis,)


def _make_intermediate_meta(ndim: int) -> NDArray[np.object_]:
    return np.empty((0,) * ndim, object)


def _add_layer(
    task: Callable[..., Any],
    output_axes: tuple[int, ...],
    arguments: list[Any],
    chunks: ChunkSizes,
    meta: NDArray[Any],
    label: str,
    **options: Any,
) -> da.Array:
    layer: da.Array = da.blockwise(
        task,
        output_axes,
        *arguments,
        token=label,
        adjust_chunks=dict(chunks),
        align_arrays=False,
        dtype=meta.dtype,
        meta=meta,
        **options,
    )
    return layer


def _call_with_chunk(
    function: Callable[..., Any], offset_count: int, values: Any, where: Any, *blocks: Any
) -> Any:
    offset = tuple(start.item() for start in blocks[:offset_count])
    chunk = Chunk(convert_array(values, "a chunk of a"), where, offset)
    return function(chunk, *blocks[offset_count:])


def _get_result(index: int, results: Any) -> Any:
    while isinstance(results, list):  # blockwise adds a list for each dropped axis
        (results,) = results
    return results[index]
