"""Converts array arguments without changing a value, dropping a mask or mixing units.

The binding calls this package for every array argument that is not an exact ndarray. Other
libraries are found in `sys.modules` and read through their public methods.
"""

from minmax._conversion.dispatch import convert_array
from minmax._conversion.where import convert_where
from minmax._conversion.wrappers import check_out_type, check_same_unit, get_dask_array, get_unit

__all__ = [
    "check_out_type",
    "check_same_unit",
    "convert_array",
    "convert_where",
    "get_dask_array",
    "get_unit",
]
