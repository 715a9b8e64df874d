"""Validation of the `labels` and `num_groups` of `reduce_groups`, for whole arrays and chunks."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from minmax import _minmax
from minmax._validation import parse_integer

# A default num_groups above both limits means that the labels are sparse identifiers.
_MAX_DEFAULT_GROUP_COUNT = 1 << 24
_MAX_DEFAULT_GROUPS_PER_LABEL = 16

_RENUMBERING_HINT = "number the groups with np.unique(return_inverse=True)"


def align_labels(labels: Any, a: Any, axes: tuple[int, ...]) -> Any:
    """If `labels` and `a` are both DataArrays, matches their dimensions by name."""
    xarray = sys.modules.get("xarray")
    if not (xarray and isinstance(labels, xarray.DataArray) and isinstance(a, xarray.DataArray)):
        return labels
    reduced_dims = tuple(a.dims[axis] for axis in axes)
    if set(labels.dims) != set(reduced_dims):
        raise ValueError(
            f"labels has dimensions {labels.dims}, but the reduced dimensions are {reduced_dims}"
        )
    try:
        xarray.align(a, labels, join="exact", copy=False)
    except ValueError as error:
        raise ValueError(
            "labels and a have different coordinates or lengths: "
            "use labels.reindex_like(a, fill_value=-1)"
        ) from error
    return labels.transpose(*reduced_dims)


def check_label_format(labels: Any, expected_shape: tuple[int, ...]) -> None:
    """Checks the dtype and the shape of `labels`, and reads no data."""
    if labels.dtype.kind not in "biu":
        raise TypeError(
            f"labels must be integers or bools, not {labels.dtype}: {_RENUMBERING_HINT}"
        )
    if labels.shape != expected_shape:
        raise ValueError(
            f"labels has shape {labels.shape}, but must have the shape of the reduced axes, "
            f"{expected_shape}"
        )


def convert_labels(labels: Any, expected_shape: tuple[int, ...]) -> np.ndarray:
    """Returns `labels` as a plain array. Only masked labels are copied, with -1 for the mask."""
    array = _minmax.as_array(labels, "labels")
    if array.size == 0:  # np.asarray([]) is float64
        array = np.empty(array.shape, np.intp)
    check_label_format(array, expected_shape)
    if type(array) is np.ndarray:
        return array
    if not np.ma.is_masked(array):
        return np.asarray(array)
    values = np.asarray(array)
    filled: np.ndarray
    if values.dtype.kind == "u" and values.itemsize == 8:
        filled = np.minimum(values, np.uint64(2**63 - 1)).view(np.int64)
    else:
        filled = values.astype(np.promote_types(values.dtype, np.int8))
    np.copyto(filled, -1, where=np.ma.getmask(array))
    return filled


def find_max_label(labels: np.ndarray) -> int:
    """Returns a negative number if `labels` selects no group."""
    return int(_minmax.max(labels)) if labels.size else -1


def infer_num_groups(max_label: int, label_count: int) -> int:
    """Returns the default `num_groups` for `label_count` labels of at most `max_label`."""
    num_groups = max_label + 1 if max_label >= 0 else 0
    if num_groups <= _MAX_DEFAULT_GROUP_COUNT:
        return num_groups
    if num_groups > _MAX_DEFAULT_GROUPS_PER_LABEL * label_count:
        raise ValueError(
            f"the largest of {label_count} labels is {max_label}, so almost every group would be "
            f"empty: {_RENUMBERING_HINT}, or pass num_groups="
        )
    return parse_num_groups(num_groups)


def parse_num_groups(num_groups: Any) -> int:
    count = parse_integer(num_groups, "num_groups", 0)
    if count > _minmax.MAX_GROUP_COUNT:
        raise ValueError(f"num_groups must be at most {_minmax.MAX_GROUP_COUNT}, not {count}")
    return count


def check_label_range(
    labels: np.ndarray, num_groups: int, offset: Sequence[int] | None = None
) -> None:
    """Raises for the largest label if it is out of range. `offset` is the start of a chunk."""
    if find_max_label(labels) < num_groups:
        return
    index = np.unravel_index(_minmax.argmax(labels), labels.shape)
    coordinates = ", ".join(map(str, np.add(index, offset or 0).tolist()))
    raise ValueError(
        f"labels[{coordinates}] is {int(labels[index])}, but must be less than "
        f"num_groups={num_groups}"
    ) from None
