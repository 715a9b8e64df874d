"""Converts lists and other sequences as `np.asarray` does, unless that would change the data."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from minmax._conversion.common import Array, ArrayConverter, is_subclass, make_type_error
from minmax._conversion.promotion import MAX_EXACT_INTEGER, allows_rounding, find_exact_dtype
from minmax._conversion.wrappers import get_unit

MAX_NDIM = 64
NESTED_TYPES = (list, tuple, range, deque)
INTEGER_TYPES = frozenset({bool, int, *(np.dtype(code).type for code in "?bBhHiIlLqQ")})
NUMBER_OR_NESTED_TYPES = {*INTEGER_TYPES, float, np.float16, np.float32, np.float64, *NESTED_TYPES}


def convert_sequence(sequence: Any, name: str, convert_item: ArrayConverter) -> Array:
    """Converts the items one by one only if their types require it."""
    items = sequence if isinstance(sequence, (list, tuple)) else list(sequence)
    leaves, leaf_types = _flatten_items(items, name)
    if leaf_types <= NUMBER_OR_NESTED_TYPES:  # NumPy rejects a mix of both as ragged
        array = _read_numbers(items, leaf_types)
        if array.dtype == object:
            raise _make_rounding_error(sequence, name, "has an integer that exceeds 64 bits")
        if allows_rounding(name) or not _has_rounded_integer(array, leaves, leaf_types):
            return array
        return _convert_integers(leaves, leaf_types, sequence, name).reshape(array.shape)
    if _share_numpy_dtype(leaves, leaf_types):
        return np.asarray(items)
    arrays = [_convert_plain_item(item, convert_item, sequence, name) for item in items]
    return np.array(arrays, find_exact_dtype(arrays, sequence, name))


def _flatten_items(items: Sequence[Any], name: str) -> tuple[Sequence[Any], set[type]]:
    """Returns the items of the first level that is not entirely nested, and their types."""
    ndim = 1
    first_item = next(iter(items), None)
    while isinstance(first_item, NESTED_TYPES):
        ndim += 1
        first_item = next(iter(first_item), None)
        if ndim > MAX_NDIM:  # also stops a list that contains itself
            raise ValueError(f"{name} has more than {MAX_NDIM} dimensions")
    item_types = set(map(type, items))
    for _ in range(ndim - 1):
        if not all(issubclass(item_type, NESTED_TYPES) for item_type in item_types):
            break
        items = list(chain.from_iterable(items))
        item_types = set(map(type, items))
    return items, item_types


def _read_numbers(items: Sequence[Any], number_types: set[type]) -> Array:
    """Skips NumPy's dtype discovery for a flat list, which offsets the scan of its types."""
    if number_types <= {int, float} and items and type(items[0]) in number_types:
        with suppress(OverflowError):
            return np.fromiter(items, int if number_types == {int} else float, len(items))
    return np.asarray(items)


def _has_rounded_integer(array: Array, numbers: Sequence[Any], number_types: set[type]) -> bool:
    if number_types.isdisjoint(INTEGER_TYPES) or array.dtype != np.float64:
        return False
    large_indices = np.flatnonzero(np.abs(array) >= MAX_EXACT_INTEGER).tolist()
    return any(
        type(number) in INTEGER_TYPES and int(number) != float(number)
        for number in map(numbers.__getitem__, large_indices)
    )


def _convert_integers(
    numbers: Sequence[Any], number_types: set[type], sequence: Any, name: str
) -> Array:
    """Converts the flattened `sequence`, which NumPy would round to float64."""
    if not number_types <= INTEGER_TYPES:
        raise _make_rounding_error(sequence, name, "mixes floats with an integer above 2**53")
    integers = list(map(int, numbers))
    for limits in np.iinfo(np.int64), np.iinfo(np.uint64):
        if limits.min <= min(integers) and max(integers) <= limits.max:
            return np.array(integers, limits.dtype)
    raise _make_rounding_error(sequence, name, "has integers that fit neither int64 nor uint64")


def _make_rounding_error(sequence: Any, name: str, problem: str) -> TypeError:
    return make_type_error(sequence, name, problem, "np.array(values, float) to accept rounding")


def _share_numpy_dtype(leaves: Sequence[Any], leaf_types: set[type]) -> bool:
    are_numpy_values = all(
        leaf_type is np.ndarray or issubclass(leaf_type, np.generic) for leaf_type in leaf_types
    )
    return are_numpy_values and len({leaf.dtype for leaf in leaves}) == 1


def _convert_plain_item(item: Any, convert_item: ArrayConverter, sequence: Any, name: str) -> Array:
    array = convert_item(item, f"an item of {name}")
    if get_unit(item) is not None or get_unit(array) is not None:
        conversion = "np.stack, or the magnitudes in one unit"
        raise make_type_error(sequence, name, "has items with units", conversion)
    if is_subclass(type(array), "numpy.ma.MaskedArray"):
        conversion = "np.ma.stack, or the concatenation function of the items' library"
        raise make_type_error(sequence, name, "has items with masks or nulls", conversion)
    return np.asarray(array)
