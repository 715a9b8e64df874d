"""The tasks that reduce a group that spans several chunks."""

from collections import defaultdict
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import normalize_token
from numpy.typing import NDArray

import minmax as mm
from minmax import _labels
from minmax._dask.layers import Chunk, pack_items
from minmax._dask.results import concatenate_results
from minmax._dask.states import PartialState, StateReducer

# mypy: allow-untyped-calls

COUNT_OPS = ("count", "count_nonzero")  # they ignore min_count


class Piece(NamedTuple):
    groups: range
    parts: dict[int, PartialState | Chunk]  # for the groups that have an element
    empty_input: NDArray[Any]  # like a chunk, with length 0 along the reduced axes


class GroupReducer:
    """Reduces the chunks of `a` over `axes`, with the `options` of `reduce_groups`."""

    def __init__(
        self, a: da.Array, ops: tuple[str, ...], axes: tuple[int, ...], options: dict[str, Any]
    ) -> None:
        self.options = dict(options)
        self.num_groups = self.options.pop("num_groups")
        self.min_count = self.options.pop("min_count")
        self.ops, self.axes = ops, axes
        state_options = self.options | {"keepdims": True, "initial": None}
        if self.min_count and "count" not in ops:
            ops += ("count",)
            state_options["empty"] = options["empty"] and (*options["empty"], None)
        self.states = StateReducer(a, ops, axes, state_options)

    def __dask_tokenize__(self) -> Any:
        return normalize_token((type(self), vars(self)))

    def reduce_chunk(self, chunk: Chunk, labels: Any, segments: NDArray[np.object_]) -> Any:
        """Returns a Piece for each of the ranges of groups in `segments`."""
        labels = _labels.convert_labels(labels, tuple(chunk.values.shape[i] for i in self.axes))
        _labels.check_label_range(labels, self.num_groups, chunk.offset)
        group_indices = _find_group_indices(labels)
        empty_input = chunk.crop(self.axes, [(0, 0)] * len(self.axes)).values.copy()
        pieces = []
        for groups in segments.item():
            parts = {
                group: self.states.reduce_chunk(self._select_group(chunk, labels, group, indices))
                for group, indices in group_indices.items()
                if group in groups
            }
            pieces.append(Piece(groups, parts, empty_input))
        shape = [len(pieces) if axis == self.axes[0] else 1 for axis in range(empty_input.ndim)]
        return pack_items(pieces, shape)

    def merge(self, pieces: list[Piece]) -> Piece:
        parts = {
            group: items[0] if len(items) == 1 else self.states.merge(items)
            for group, items in _collect_parts(pieces).items()
        }
        return pieces[0]._replace(parts=parts)

    def finalize(self, pieces: list[Piece]) -> tuple[Any, ...]:
        groups, _, empty_input = pieces[0]
        parts = _collect_parts(pieces)
        results = [
            self._finalize_group(parts[group], empty_input)
            if group in parts
            else self._reduce_empty_groups(empty_input, 1)
            for group in groups
        ]
        return concatenate_results(
            results or [self._reduce_empty_groups(empty_input, 0)], self.axes[0]
        )

    def _select_group(
        self, chunk: Chunk, labels: NDArray[Any], group: int, flat_indices: NDArray[np.intp]
    ) -> Chunk:
        """Returns a Chunk whose included elements are those of `group`."""
        indices = np.unravel_index(flat_indices, labels.shape)
        ranges = [(int(low), int(high) + 1) for low, high in map(mm.minmax, indices)]
        box_labels = labels[tuple(slice(*item) for item in ranges)]
        if box_labels.size == flat_indices.size:
            return chunk.crop(self.axes, ranges)
        if not self.states.needs_offsets:
            where = None if chunk.where is None else self._gather(chunk.where, indices)
            return Chunk(self._gather(chunk.values, indices), where, ())
        # Gathering would change the indices of the elements.
        box = chunk.crop(self.axes, ranges)
        other_axes = tuple(axis for axis in range(box.values.ndim) if axis not in self.axes)
        is_member = np.expand_dims(box_labels == group, other_axes)
        return box._replace(where=is_member if box.where is None else box.where & is_member)

    def _gather(self, array: NDArray[Any], indices: tuple[NDArray[np.intp], ...]) -> NDArray[Any]:
        """Puts the elements along the first reduced axis. An axis of length 1 broadcasts."""
        source = np.moveaxis(array, self.axes, range(len(self.axes)))
        gathered = source[tuple(map(np.minimum, indices, np.subtract(source.shape, 1)))]
        gathered = np.expand_dims(gathered, tuple(range(1, len(self.axes))))
        return np.moveaxis(gathered, range(len(self.axes)), self.axes)

    def _finalize_group(
        self, parts: list[PartialState | Chunk], empty_input: NDArray[Any]
    ) -> tuple[Any, ...]:
        results = [result.squeeze(self.axes[1:]) for result in self.states.finalize(parts)]
        if self.min_count:
            is_short = results[self.states.ops.index("count")] < self.min_count
            if is_short.any():
                empty_results = self._reduce_empty_groups(empty_input, 1)
                for op, result, empty_result in zip(self.ops, results, empty_results, strict=False):
                    if op not in COUNT_OPS:
                        result[is_short] = empty_result[is_short]
        return tuple(results[: len(self.ops)])

    def _reduce_empty_groups(self, empty_input: NDArray[Any], count: int) -> Any:
        """Returns the results of `count` groups that have no element, or raises their error."""
        labels = np.empty((0,) * len(self.axes), np.intp)
        options: dict[str, Any] = dict(self.options, num_groups=count, min_count=self.min_count)
        return mm.reduce_groups(empty_input, self.ops, labels, self.axes, **options)


def _find_group_indices(labels: NDArray[Any]) -> dict[int, NDArray[np.intp]]:
    """Returns the ascending flat indices of each label."""
    order = np.argsort(labels, axis=None, kind="stable")
    sorted_labels = labels.ravel()[order]
    starts = np.flatnonzero(sorted_labels[1:] != sorted_labels[:-1]) + 1
    return {int(labels.flat[item[0]]): item for item in np.split(order, starts) if item.size}


def _collect_parts(pieces: list[Piece]) -> dict[int, list[PartialState | Chunk]]:
    parts = defaultdict(list)
    for piece in pieces:
        for group, part in piece.parts.items():
            parts[group].append(part)
    return parts
