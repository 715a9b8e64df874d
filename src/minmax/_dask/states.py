"""The tasks that reduce a slice that spans several chunks."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import normalize_token

import minmax as mm
from minmax._dask.layers import Chunk
from minmax._minmax import OP_TABLE

# With fewer elements per slice, creating and merging a state costs as much as reading the chunk.
MIN_REDUCTION_LENGTH = 32


class PartialState(NamedTuple):
    accumulator: mm.Accumulator
    is_masked: bool  # Dask's meta does not reliably tell whether the chunks are masked


class StateReducer:
    """Reduces the chunks of `a` over `axes`, with the `options` of `reduce`."""

    def __init__(
        self, a: da.Array, ops: tuple[str, ...], axes: tuple[int, ...], options: dict[str, Any]
    ) -> None:
        self.ops = ops
        self.axes = axes
        self.options = dict(options)
        self.initial = self.options.pop("initial")
        self.needs_offsets = any(OP_TABLE[op].needs_indices for op in ops)
        if self.needs_offsets:
            self.options["shape"] = tuple(a.shape[axis] for axis in axes)

    def __dask_tokenize__(self) -> Any:
        return normalize_token((type(self), vars(self)))

    def reduce_chunk(self, chunk: Chunk) -> PartialState | Chunk:
        """Defers a short chunk, such as one image of a stack, to the state of the next merge."""
        reduction_length = math.prod(chunk.values.shape[axis] for axis in self.axes)
        return chunk if reduction_length < MIN_REDUCTION_LENGTH else self.merge([chunk])

    def merge(self, parts: Sequence[PartialState | Chunk]) -> PartialState:
        accumulator = mm.Accumulator(self.ops, self.axes, **self.options)
        is_masked = False
        for part in parts:
            if isinstance(part, Chunk):
                offset = part.offset if self.needs_offsets else None
                accumulator.update(part.values, where=part.where, offset=offset)
                is_masked |= np.ma.isMaskedArray(part.values)
            else:
                accumulator.merge(part.accumulator)
                is_masked |= part.is_masked
        return PartialState(accumulator, is_masked)

    def finalize(self, parts: Sequence[PartialState | Chunk]) -> tuple[Any, ...]:
        accumulator, is_masked = self.merge(parts)
        return accumulator._compute_results(is_masked, self.initial)
