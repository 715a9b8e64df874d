"""Containers that add a mask, a unit or labels to an array: astropy, pint and xarray."""

from typing import Any

import numpy as np

from minmax._conversion.common import Array, ArrayConverter, is_subclass, make_type_error
from minmax._conversion.promotion import stack_columns

XARRAY_CLASSES = ("xarray.DataArray", "xarray.Variable")
WRAPPER_CLASSES = (*XARRAY_CLASSES, "pint.Quantity")


def unwrap_array(wrapper: Any) -> Any:
    """Returns the wrapped array as it is. The wrapper's `__array__` would drop a mask."""
    return wrapper.data if is_subclass(type(wrapper), *XARRAY_CLASSES) else wrapper.magnitude


def get_dask_array(value: Any) -> Any:
    """Returns the Dask array inside a DataArray or another wrapper, or None."""
    if not is_subclass(type(value), *WRAPPER_CLASSES) or getattr(value, "chunks", None) is None:
        return None
    wrapped = unwrap_array(value)
    return wrapped if is_subclass(type(wrapped), "dask.array.Array") else get_dask_array(wrapped)


def get_unit(value: Any) -> Any:
    """Returns the physical unit of `value`, or None."""
    if is_subclass(type(value), *XARRAY_CLASSES):
        return get_unit(value.data)
    if is_subclass(type(value), "astropy.table.Table"):
        return get_unit(next(value.itercols(), None))
    # Other types use these attribute names for a time resolution or a column.
    if is_subclass(type(value), "numpy.ndarray", "pint.Quantity", "astropy.nddata.NDData"):
        return getattr(value, "units", getattr(value, "unit", None))
    return None


def check_same_unit(unit: Any, expected_unit: Any, name: str) -> None:
    """A value with no unit is taken to be in the unit of the other."""
    if unit is not None and expected_unit is not None and unit != expected_unit:
        raise TypeError(
            f"{name} is a quantity in {unit}, but the other values are in {expected_unit}: "
            f"use .to('{expected_unit}')"
        )


def check_out_type(out: Any) -> None:
    """Rejects an `out` whose mask or unit would misdescribe the stored result."""
    is_masked = is_subclass(type(out), "numpy.ma.MaskedArray", "astropy.utils.masked.Masked")
    if get_unit(out) is not None:
        raise make_type_error(out, "out", "has a unit, but results have none", "a plain ndarray")
    if is_masked or not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a plain ndarray, not {type(out).__name__}")


def convert_astropy_masked(masked: Any, name: str) -> Array:
    return np.ma.MaskedArray(np.asarray(masked.unmasked), masked.mask)


def convert_astropy_table(table: Any, name: str, convert_column: ArrayConverter) -> Array:
    if len({get_unit(column) for column in table.itercols()}) > 1:
        raise make_type_error(table, name, "has columns in different units", "one call for each")
    columns = [convert_column(table[key], f"column {key!r} of {name}") for key in table.colnames]
    return stack_columns(columns, table, name)
