"""Converts pandas, Arrow and Polars data. A null becomes a masked element, in the column's dtype.

NumPy's protocols would instead give float64 with NaN, which rounds large integers.
"""

import importlib
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from minmax._conversion.common import Array, ArrayConverter, make_type_error
from minmax._conversion.promotion import stack_columns


def convert_pandas_frame(frame: Any, name: str) -> Array:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        array: Array = frame.to_numpy()  # no copy if the columns are one block
        if array.dtype != object:
            return array
    return _convert_frame(frame, name, frame.items(), convert_pandas_column)


def convert_pandas_column(column: Any, name: str) -> Array:
    """Takes a Series, an Index or an ExtensionArray."""
    pandas = sys.modules["pandas"]
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _reject_objects(np.asarray(column), column, name, dtype)
    values = getattr(column, "array", column)
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return np.asarray(values, f"datetime64[{dtype.unit}]")
    if isinstance(dtype, pandas.ArrowDtype):
        return convert_arrow_column(sys.modules["pyarrow"].array(values), name)
    if isinstance(dtype, pandas.CategoricalDtype):
        if dtype.ordered:
            raise _make_ordered_error(column, name, "the codes, or .as_unordered()")
        is_null = values.codes < 0
        categories = convert_pandas_column(dtype.categories, name)
        return _insert_nulls(categories[values.codes[~is_null]], is_null)
    arrays = pandas.arrays
    if isinstance(values, (arrays.IntegerArray, arrays.FloatingArray, arrays.BooleanArray)):
        filled = values.to_numpy(dtype.numpy_dtype, na_value=dtype.type(0))
        return _mask_nulls(filled, values.isna())
    if isinstance(dtype, pandas.SparseDtype) and dtype.subtype.kind in "biu":
        is_null = np.asarray(values.isna())
        return _insert_nulls(np.asarray(values[~is_null], dtype.subtype), is_null)
    return _reject_objects(np.asarray(values), column, name, dtype)


def convert_arrow_table(table: Any, name: str) -> Array:
    columns = zip(table.schema.names, table.columns, strict=True)
    return _convert_frame(table, name, columns, convert_arrow_column)


def convert_arrow_column(column: Any, name: str) -> Array:
    """Takes an Array or a ChunkedArray."""
    types = sys.modules["pyarrow"].types
    arrow_type = column.type
    if types.is_dictionary(arrow_type):
        if arrow_type.ordered:
            raise _make_ordered_error(column, name, "the indices, or .cast(type.value_type)")
        return convert_arrow_column(column.cast(arrow_type.value_type), name)
    if types.is_run_end_encoded(arrow_type):
        decoded = importlib.import_module("pyarrow.compute").run_end_decode(column)
        return convert_arrow_column(decoded, name)
    if types.is_null(arrow_type):
        return convert_arrow_column(column.cast("float64"), name)
    if types.is_fixed_size_list(arrow_type):
        # list_flatten omits the null lists.
        items = importlib.import_module("pyarrow.compute").list_flatten(column)
        values = convert_arrow_column(items, name)
        shape = (len(column) - column.null_count, arrow_type.list_size, *values.shape[1:])
        return _insert_nulls(values.reshape(shape), np.asarray(column.is_null()))
    if column.null_count == 0:
        return _reject_objects(np.asarray(column), column, name, arrow_type)
    is_null = np.asarray(column.is_null())
    if types.is_integer(arrow_type):
        return _mask_nulls(np.asarray(column.fill_null(0)), is_null)
    if types.is_floating(arrow_type):
        return _mask_nulls(np.asarray(column), is_null)
    return _insert_nulls(convert_arrow_column(column.drop_null(), name), is_null)


def convert_polars_frame(frame: Any, name: str) -> Array:
    dtypes = set(frame.dtypes)
    if len(dtypes) == 1 and _is_numpy_number(dtypes.pop()) and not any(frame.null_count().row(0)):
        array: Array = frame.to_numpy()  # no copy if the columns are adjacent in memory
        return array
    columns = ((column.name, column) for column in frame.get_columns())
    return _convert_frame(frame, name, columns, convert_polars_column)


def convert_polars_column(column: Any, name: str) -> Array:
    polars = sys.modules["polars"]
    dtype = column.dtype
    if dtype == polars.Struct:
        return convert_polars_frame(column.struct.unnest(), name)
    if dtype == polars.Array:
        values = convert_polars_column(column.reshape((-1,)), name)
        return values.reshape(len(column), *dtype.shape)
    if dtype == polars.Null:
        return convert_polars_column(column.cast(polars.Float64), name)
    if _is_numpy_number(dtype) or dtype == polars.Boolean:
        filled = column.fill_null(strategy="zero") if column.null_count() else column
    elif dtype in (polars.Date, polars.Datetime, polars.Duration):
        filled = column  # to_numpy gives UTC, and NaT for a null
    else:
        raise _make_dtype_error(column, name, dtype)
    array: Array = filled.to_numpy()
    return _mask_nulls(array, column.is_null().to_numpy()) if column.null_count() else array


def _is_numpy_number(polars_dtype: Any) -> bool:
    """Polars names its numeric dtypes as NumPy does, and also has 128-bit integers."""
    is_number = polars_dtype.is_integer() or polars_dtype.is_float()
    return bool(is_number) and hasattr(np, str(polars_dtype).lower())


def _convert_frame(
    frame: Any, name: str, columns: Iterable[tuple[Any, Any]], convert_column: ArrayConverter
) -> Array:
    arrays = [convert_column(column, f"column {key!r} of {name}") for key, column in columns]
    return stack_columns(arrays, frame, name)


def _mask_nulls(values: Array, is_null: Array) -> Array:
    return np.ma.MaskedArray(values, is_null) if is_null.any() else values


def _insert_nulls(valid_rows: Array, is_null: Array) -> Array:
    """Returns `valid_rows` with a masked row inserted at each index where `is_null` is True."""
    if not is_null.any():
        return valid_rows
    shape = (len(is_null), *valid_rows.shape[1:])
    rows: Array = np.ma.MaskedArray(np.zeros(shape, valid_rows.dtype), True)
    rows[~is_null] = valid_rows
    return rows


def _reject_objects(array: Array, column: Any, name: str, dtype: Any) -> Array:
    if array.dtype == object:
        raise _make_dtype_error(column, name, dtype)
    return array


def _make_dtype_error(column: Any, name: str, dtype: Any) -> TypeError:
    conversion = "a cast to bool, an integer, a float, a timestamp or a duration"
    return make_type_error(column, name, f"has the unsupported dtype {dtype}", conversion)


def _make_ordered_error(column: Any, name: str, conversion: str) -> TypeError:
    problem = "is an ordered categorical, whose order may differ from that of its values"
    return make_type_error(column, name, problem, conversion)
