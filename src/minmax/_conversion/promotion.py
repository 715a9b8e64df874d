"""Finds a common dtype that changes no value, and stacks columns in it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from minmax._conversion.common import Array, make_type_error

MAX_EXACT_INTEGER = 2**53  # float64 represents every integer up to this magnitude


def allows_rounding(name: str) -> bool:
    """A gradient is rounded to the dtype of the input in any case."""
    return name == "grad"


def find_exact_dtype(arrays: Sequence[Array], container: object, name: str) -> np.dtype[Any]:
    """Returns NumPy's common dtype, or else a 64-bit integer dtype, if it represents every value.

    `arrays` are the items or columns of `container`, which is the argument `name`.
    """
    dtypes = {array.dtype for array in arrays}
    for dtype in _list_candidate_dtypes(dtypes):
        if allows_rounding(name) or all(_is_cast_exact(array, dtype) for array in arrays):
            return dtype
    raise make_type_error(
        container,
        name,
        f"mixes {' and '.join(sorted(map(str, dtypes)))}, and no dtype represents all its values",
        "one call for each dtype, or an explicit cast to one dtype",
    )


def stack_columns(columns: Sequence[Array], frame: Any, name: str) -> Array:
    """Returns the columns of `frame` along axis 1, masked if any column is."""
    if not columns:
        return np.empty((len(frame), 0))
    if len({column.shape for column in columns}) > 1:
        raise make_type_error(frame, name, "has columns of different shapes", "one call for each")
    data = [np.asarray(column) for column in columns]
    stacked = _stack_on_axis_1(data, find_exact_dtype(columns, frame, name))
    if not any(map(np.ma.isMaskedArray, columns)):
        return stacked
    masks = [np.ma.getmaskarray(column) for column in columns]
    return np.ma.MaskedArray(stacked, _stack_on_axis_1(masks, np.dtype(bool)))


def _stack_on_axis_1(columns: Sequence[Array], dtype: np.dtype[Any]) -> Array:
    """Keeps each column contiguous, which is faster than interleaving them."""
    if len(columns) == 1:
        return columns[0][:, np.newaxis]
    return np.array(columns, dtype).swapaxes(0, 1)


def _list_candidate_dtypes(dtypes: set[np.dtype[Any]]) -> list[np.dtype[Any]]:
    kinds = {dtype.kind for dtype in dtypes}
    if len(kinds) > 1 and not kinds.isdisjoint("mM"):
        return []  # NumPy would read a number as a duration, and a duration as a date
    try:
        common_dtype = np.result_type(*dtypes)
    except (TypeError, OverflowError):
        return []
    if kinds <= set("biu"):  # NumPy promotes int64 with uint64 to float64
        return [common_dtype, np.dtype(np.int64), np.dtype(np.uint64)]
    return [common_dtype]


def _is_cast_exact(array: Array, dtype: np.dtype[Any]) -> bool:
    """Only integers and times can change in a cast to a candidate dtype."""
    if array.dtype == dtype or array.dtype.kind not in "iumM":
        return True
    values = np.asarray(np.ma.compressed(array))
    if values.size == 0:
        return True
    if dtype.kind in "iu":
        return np.iinfo(dtype).min <= int(values.min()) and int(values.max()) <= np.iinfo(dtype).max
    cast_values = values.astype(dtype)
    if dtype.kind == "f" and float(cast_values.max()) > np.iinfo(values.dtype).max:
        return False  # the inverse cast would be undefined
    return np.array_equal(cast_values.astype(values.dtype), values, equal_nan=dtype.kind in "mM")
