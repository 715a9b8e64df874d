"""A reduction over chunks, from any number of threads."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from minmax import _conversion, _minmax
from minmax._accumulator_options import MAX_INDEX_COUNT, check_compatible, validate_options
from minmax._minmax import try_update_state
from minmax._validation import parse_shape


class Accumulator:
    """A reduction over chunks, which any number of threads may add at once.

    Its pickle does not depend on the CPU, so partial results can be sent between machines.

    Parameters
    ----------
    ops : str or sequence of str
        As for `reduce`.
    $axis $keepdims $skip $nodata $empty $arithmetic
    shape : tuple of int, optional
        The full length of each reduced axis, which indices over several axes need.

    Examples
    --------
    >>> acc = mm.Accumulator(("min", "max"), axis=0)
    >>> acc.update([[3, 1], [2, 4]])
    >>> acc.update([[0, 2]])
    >>> acc.result()
    (array([0, 1]), array([3, 4]))
    """

    __module__ = "minmax"  # pickles name the class, so it must not depend on this file

    def __init__(
        self,
        ops: str | Sequence[str],
        axis: int | tuple[int, ...] | None = None,
        *,
        keepdims: bool = False,
        skip: str | None = None,
        nodata: Any = None,
        empty: Any = None,
        dtype: Any = None,
        saturate: bool = False,
        ddof: float = 0,
        shape: int | Sequence[int] | None = None,
    ) -> None:
        self._options = validate_options(
            ops, axis, keepdims, skip, nodata, empty, dtype, saturate, ddof, shape
        )
        # A dict with the single key None, because its setdefault is an atomic compare-and-set for
        # concurrent first updates. Every later change is made under the state's mutex.
        self._state_slot: dict[None, _minmax.AccumulatorState] = {}
        self._unit: Any = None  # the astropy or pint unit of the chunks; its name after unpickling

    def update(
        self, chunk: Any, *, where: Any = None, offset: int | Sequence[int] | None = None
    ) -> None:
        """Add a chunk. A chunk that raises changes nothing.

        Parameters
        ----------
        chunk : array_like
            The first fixes the dtype and the result shape. The reduced axes may have any length.
        where : array_like of bool, optional
            Exclude the elements where this mask, which broadcasts, is False.
        offset : int or tuple of int, optional
            The chunk's start along each reduced axis, in ascending axis order. The index ops,
            `first` and `last` need it. With ``axis=()`` it is the frame number.

        Examples
        --------
        >>> acc = mm.Accumulator("argmax", axis=0)
        >>> acc.update([4, 9], offset=100)
        >>> acc.result()
        np.int64(101)
        """
        if where is not None or not try_update_state(self._state_slot, chunk, offset):
            self._convert_and_update(chunk, where, offset)

    def merge(self, other: Accumulator) -> None:
        """Add the state of another Accumulator.

        Parameters
        ----------
        other : Accumulator
            Not modified. Its ops, axes and options must match, or this is a ValueError.

        Examples
        --------
        >>> total, part = mm.Accumulator("sum"), mm.Accumulator("sum")
        >>> total.update([1, 2])
        >>> part.update([4])
        >>> total.merge(part)
        >>> total.result()
        np.int64(7)
        """
        if not isinstance(other, Accumulator):
            raise TypeError(f"can merge only an Accumulator, not {type(other).__name__}")
        self_state, other_state = self._state_slot.get(None), other._state_slot.get(None)
        any_state = other_state or self_state
        check_compatible(self._options, other._options, len(any_state.shape) if any_state else None)
        self._check_unit(other._unit, "other")
        if other_state and self_state:
            self_state.merge_from(other_state)
        elif other_state:
            self._add_state(other_state.copy())
        if other._unit is not None:
            self._unit = other._unit

    def result(self) -> Any:
        """The results so far. Before any update this is a ValueError.

        Returns
        -------
        ndarray, scalar or tuple
            Plain copies of what `reduce` would give for all the chunks. An update is atomic.

        Raises
        ------
        OverflowError
            If an intermediate value of a float64 sum, mean, var or std was out of range.

        Examples
        --------
        >>> acc = mm.Accumulator("mean")
        >>> acc.update([1, 2])
        >>> acc.result()
        np.float64(1.5)
        """
        results = self._compute_results()
        return results if self._options.returns_tuple else results[0]

    def reset(self) -> None:
        """Discard every chunk, and the dtype and result shape that the first one fixed.

        Examples
        --------
        >>> acc = mm.Accumulator("max")
        >>> acc.update([9])
        >>> acc.reset()
        >>> acc.update([0.5])
        >>> acc.result()
        np.float64(0.5)
        """
        self._state_slot.clear()
        self._unit = None

    def _convert_and_update(
        self, chunk: Any, where: Any, offset: int | Sequence[int] | None
    ) -> None:
        unit = None if type(chunk) is np.ndarray else _conversion.get_unit(chunk)
        self._check_unit(unit, "chunk")
        array = _minmax.as_array(chunk, "chunk")
        where = _minmax.convert_where(where, chunk)
        options = self._options
        first_index, global_shape = 0, None
        if options.needs_indices:
            first_index = self._compute_first_index(array.shape, offset)
            global_shape = options.shape
        if state := self._state_slot.get(None):
            state.update(array, where, first_index, global_shape)
        else:
            # A first chunk that raises must not fix the dtype, so its state is private until then.
            state = _minmax.AccumulatorState.create_for_chunk(options, array)
            state.update(array, where, first_index, global_shape)
            self._add_state(state)
        if unit is not None:
            self._unit = unit

    def _compute_first_index(
        self, chunk_shape: tuple[int, ...], offset: int | Sequence[int] | None
    ) -> int:
        axes = _minmax.normalize_axes(self._options.axis, len(chunk_shape))
        lengths = [chunk_shape[axis] for axis in axes]
        if offset is None:
            raise ValueError(
                f"ops {self._options.ops} depend on indices, so they need update(chunk, offset=k), "
                "the chunk's start along the reduced axis, or its frame number if axis=()"
            )
        starts = parse_shape(offset, "offset")
        global_shape = self._options.shape
        if not lengths and len(starts) == 1:  # a frame, which has one index
            lengths, global_shape = [1], None
        if global_shape is None and len(lengths) > 1:
            raise ValueError(
                "indices over several axes need Accumulator(shape=), the full length of each"
            )
        global_shape = (MAX_INDEX_COUNT,) * len(lengths) if global_shape is None else global_shape
        if not len(starts) == len(global_shape) == len(lengths):
            raise ValueError(
                f"offset={offset} and shape={self._options.shape} must have one entry for each "
                f"of the {len(lengths)} reduced axes"
            )
        index = 0
        for start, length, limit in zip(starts, lengths, global_shape, strict=True):
            if start + length > limit:
                raise ValueError(
                    f"a chunk of shape {chunk_shape} at offset={offset} ends beyond "
                    f"shape={global_shape}"
                )
            index = index * limit + start
        return 0 if 0 in lengths else index

    def _check_unit(self, unit: Any, name: str) -> None:
        if unit is not None and str(unit) != str(self._unit):
            _conversion.check_same_unit(unit, self._unit, name)

    def _add_state(self, state: _minmax.AccumulatorState) -> None:
        current_state = self._state_slot.setdefault(None, state)
        if current_state is not state:
            current_state.merge_from(state)

    def _compute_results(
        self, is_masked_input: bool = False, initial: Any = None
    ) -> tuple[Any, ...]:
        state = self._state_slot.get(None)
        if not state:
            raise ValueError("the Accumulator has no result before its first update")
        return state.compute_results(is_masked_input, initial)

    def __getstate__(self) -> dict[str, Any]:
        from minmax import _serialization  # json would add to the time of import

        return _serialization.encode(self._options, self._state_slot.get(None), self._unit)

    def __setstate__(self, serialized: Any) -> None:
        from minmax import _serialization

        self._options, state, self._unit = _serialization.decode(serialized)
        self._state_slot = {None: state} if state else {}

    def __sizeof__(self) -> int:
        return super().__sizeof__() + sys.getsizeof(self._state_slot.get(None))

    def __repr__(self) -> str:
        options = self._options._asdict()
        ops = options.pop("ops")
        arguments = [repr(ops if options.pop("returns_tuple") else ops[0])]
        for name, value in options.items():
            if value is not None and (value or name not in ("keepdims", "saturate", "ddof")):
                arguments.append(f"{name}={value!r}")
        state = self._state_slot.get(None)
        summary = (
            f"{state.dtype}, result shape {state.shape}, "
            f"{state.reduction_length} elements per slice"
            if state
            else "no updates"
        )
        return f"<Accumulator({', '.join(arguments)}): {summary}>"
