"""Converts `where`, aligning an xarray mask with the input by dimension name."""

import sys
from typing import Any

import numpy as np

from minmax._conversion.common import is_subclass, make_type_error
from minmax._conversion.dispatch import convert_array
from minmax._conversion.wrappers import XARRAY_CLASSES, get_dask_array


def convert_where(where: Any, a: Any) -> Any:
    """Returns a mask that broadcasts against the unconverted input `a` by position.

    The mask is a Dask array only if both `where` and `a` are backed by Dask.
    """
    if is_subclass(type(where), *XARRAY_CLASSES) and where.ndim > 0:
        if is_subclass(type(a), *XARRAY_CLASSES):
            return _align_dimensions(where, a)
        ndim = a.ndim if hasattr(a, "ndim") else convert_array(a, "a").ndim
        if where.ndim < ndim:
            raise make_type_error(
                where,
                "where",
                f"has only the dimensions {where.dims}, and the {ndim} axes of a have no names",
                "where.broadcast_like(data_array), or pass the DataArray itself as a",
            )
    return _convert_mask(where, a)


def _align_dimensions(where: Any, a: Any) -> Any:
    if not set(where.dims) <= set(a.dims):
        raise ValueError(f"where has dimensions {where.dims}, but a has only {a.dims}")
    if all(is_subclass(type(operand), "xarray.DataArray") for operand in (where, a)):
        try:
            sys.modules["xarray"].align(a, where, join="exact", copy=False)
        except ValueError as error:
            raise ValueError(
                "where and a have different coordinates or lengths: "
                "use where.reindex_like(a, fill_value=False)"
            ) from error
    mask = _convert_mask(where.transpose(*a.dims, missing_dims="ignore"), a)
    return mask[tuple(slice(None) if dim in where.dims else np.newaxis for dim in a.dims)]


def _convert_mask(where: Any, a: Any) -> Any:
    lazy_mask = _find_dask_array(where)
    if lazy_mask is not None and _find_dask_array(a) is not None:
        return lazy_mask
    return convert_array(where, "where")


def _find_dask_array(value: Any) -> Any:
    return value if is_subclass(type(value), "dask.array.Array") else get_dask_array(value)
