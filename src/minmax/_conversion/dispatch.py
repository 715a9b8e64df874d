"""Selects the converter for a type."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NoReturn

import numpy as np

from minmax._conversion import columnar, sequences, tensors, wrappers
from minmax._conversion.common import Array, is_subclass, make_type_error

# Returns an array, or a wrapped value that needs another conversion.
Converter = Callable[[Any, str], Any]

ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


def convert_array(value: Any, name: str) -> Array:
    """Returns an ndarray or a masked array, which shares the memory of `value` if possible.

    `name` is the argument's name, for error messages.
    """
    while converter := _get_converter(type(value)):  # type: ignore[arg-type]
        value = converter(value, name)
    array: Array = value
    return array


def _convert_by_protocol(value: Any, name: str) -> Any:
    """NumPy's own protocols take precedence over DLPack, which has fewer dtypes."""
    if hasattr(value, "__dlpack__") and not _has_numpy_protocol(value):
        return np.from_dlpack(value)
    if _is_sequence(value) and not _has_numpy_protocol(value):
        return sequences.convert_sequence(value, name, convert_array)
    array = np.asanyarray(value)  # __array__ may return a subclass that has a mask
    if array.dtype == object:
        raise make_type_error(
            value, name, "converts to Python objects, not numbers", "an array of numbers or times"
        )
    return array


def _has_numpy_protocol(value: Any) -> bool:
    if any(hasattr(value, protocol) for protocol in ARRAY_PROTOCOLS):
        return True
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True


def _is_sequence(value: Any) -> bool:
    """NumPy iterates over any such object, whether or not it is a registered Sequence."""
    has_methods = hasattr(value, "__len__") and hasattr(value, "__getitem__")
    return has_methods and not isinstance(value, (str, Mapping))


def _reject(problem: str, conversion: str, value: Any, name: str) -> NoReturn:
    raise make_type_error(value, name, problem, conversion)


_convert_sequence = partial(sequences.convert_sequence, convert_item=convert_array)

# The first match applies, so a subclass precedes its base class.
CONVERTERS: dict[tuple[str, ...], Converter | None] = {
    ("builtins.list", "builtins.tuple"): _convert_sequence,
    ("astropy.utils.masked.Masked",): wrappers.convert_astropy_masked,
    ("numpy.matrix",): partial(_reject, "has its own rules for axes", "np.asarray(matrix)"),
    ("numpy.ndarray",): None,  # includes masked arrays
    ("numpy.generic", "builtins.float"): lambda value, name: np.asarray(value),
    ("builtins.bytes",): partial(_reject, "has no dtype", "np.frombuffer(data, dtype)"),
    wrappers.WRAPPER_CLASSES: lambda value, name: wrappers.unwrap_array(value),
    ("dask.array.Array", "dask.dataframe.DataFrame", "dask.dataframe.Series"): (
        lambda value, name: value.compute()  # their __array__ drops masks
    ),
    ("pandas.DataFrame",): columnar.convert_pandas_frame,
    ("pandas.Series", "pandas.Index", "pandas.api.extensions.ExtensionArray"): (
        columnar.convert_pandas_column
    ),
    ("polars.DataFrame",): columnar.convert_polars_frame,
    ("polars.Series",): columnar.convert_polars_column,
    ("polars.LazyFrame",): partial(_reject, "is a query", ".collect()"),
    ("pyarrow.Table", "pyarrow.RecordBatch"): columnar.convert_arrow_table,
    ("pyarrow.Array", "pyarrow.ChunkedArray"): columnar.convert_arrow_column,
    ("astropy.table.Table",): partial(wrappers.convert_astropy_table, convert_column=convert_array),
    ("astropy.time.Time",): partial(_reject, "has a time scale", ".utc.datetime64"),
    ("torch.masked.MaskedTensor",): tensors.convert_masked_tensor,
    ("torch.Tensor",): tensors.convert_tensor,
    ("scipy.sparse.sparray", "scipy.sparse.spmatrix"): partial(_reject, "is sparse", ".toarray()"),
    ("sparse.SparseArray",): partial(_reject, "is sparse", ".todense()"),
}


@lru_cache(maxsize=256)
def _get_converter(value_type: type) -> Converter | None:
    for class_paths, converter in CONVERTERS.items():
        if is_subclass(value_type, *class_paths):
            return converter
    return _convert_by_protocol
