"""Lazy `cummin` and `cummax`: each chunk is scanned after a *carry*, the extremum before it."""

from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from numpy.typing import NDArray

import minmax as mm
from minmax._dask import arguments
from minmax._dask.chunking import merge_short_chunks, rechunk_axes
from minmax._dask.layers import Chunk, map_chunks, pack_items, split_results
from minmax._dask.results import concatenate_arrays
from minmax._dask.states import MIN_REDUCTION_LENGTH
from minmax._dask.trees import scan_items
from minmax._validation import parse_min_count

# mypy: allow-untyped-calls


class Carry(NamedTuple):
    extremum: NDArray[Any]  # arbitrary where included_count is 0
    included_count: NDArray[np.intp]


def scan_extrema(
    a: da.Array, op: str, axis: int, *, min_count: Any, out: Any, where: Any, **options: Any
) -> da.Array:
    arguments.require_known_chunks(a, [axis])
    ops, dtypes = arguments.parse_ops(a, op, out, options)
    options["min_count"] = parse_min_count(min_count)
    # Carries must be small beside the chunks, even when repeated min_count times.
    min_length = max(MIN_REDUCTION_LENGTH, options["min_count"])
    a = rechunk_axes(a, {axis: merge_short_chunks(a.chunks[axis], min_length)})
    mask = arguments.align_where(where, a)

    operands = []
    if a.numblocks[axis] > 1:
        item_chunks = {index: (1,) * count for index, count in enumerate(a.numblocks)}
        totals = map_chunks(partial(_reduce_chunk, op, axis, options), a, mask, chunks=item_chunks)
        carries = scan_items(totals, axis, partial(_merge_carries, op))
        operands.append((carries, tuple(range(a.ndim))))
    scan_chunk = partial(_scan_chunk, op, axis, options)
    results = map_chunks(scan_chunk, a, mask, chunks={}, operands=operands)
    return split_results(results, a, ops, dtypes, chunks={})[0]


def _reduce_chunk(op: str, axis: int, options: dict[str, Any], chunk: Chunk) -> Any:
    results = mm.reduce(
        chunk.values,
        (op, "count"),
        axis,
        keepdims=True,
        where=chunk.where,
        skip=options["skip"],
        nodata=options["nodata"],
        empty=(np.zeros((), chunk.values.dtype), None),
    )
    return pack_items([Carry(*results)], (1,) * chunk.values.ndim)


def _merge_carries(op: str, carries: list[Carry]) -> Carry:
    extrema, counts = map(np.stack, zip(*carries, strict=True))
    extremum = mm.reduce(extrema, op, 0, where=counts > 0, empty=np.zeros((), extrema.dtype))
    return Carry(extremum, mm.sum(counts, 0))


def _scan_chunk(
    op: str, axis: int, options: dict[str, Any], chunk: Chunk, carry_block: Any = None
) -> tuple[Any]:
    carry = None if carry_block is None else carry_block.item()
    carry_length = 0 if carry is None else max(options["min_count"], 1)
    if carry is not None:
        chunk = _prepend_carry(chunk, carry, carry_length, axis)
    scan = mm.cummin if op == "min" else mm.cummax
    result = scan(chunk.values, axis, where=chunk.where, **options)
    return (result[(slice(None),) * axis + (slice(carry_length, None),)],)


def _prepend_carry(chunk: Chunk, carry: Carry, length: int, axis: int) -> Chunk:
    """Includes up to `length` copies of the extremum, one for each element that it represents."""
    values = concatenate_arrays([carry.extremum.repeat(length, axis), chunk.values], axis)
    copy_indices = np.arange(length).reshape(-1, *(1,) * (values.ndim - axis - 1))
    is_included = copy_indices < carry.included_count
    if chunk.where is None and is_included.all():
        return Chunk(values, None, ())
    where = True if chunk.where is None else np.ma.filled(chunk.where, False)
    where = np.concatenate([is_included, np.broadcast_to(where, chunk.values.shape)], axis)
    return Chunk(values, where, ())
