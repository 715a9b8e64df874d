"""The migration of pickled Accumulators from format 1 to format 2 (see _serialization.py).

Format 1 keeps its data under the key "columns", and does not name its fields. They follow from its
options by the rules below, which describe stored files and so must never change.
"""

from __future__ import annotations

from typing import Any

import numpy as np

# In the order of the data. A key has the width of an element, and every other field 8 bytes.
_FIELD_NAMES = (
    *("min_key", "max_key", "argmin_key", "argmax_key", "argmin_index", "argmax_index"),
    *("int_sum", "int_sum_hi", "int_squares", "int_squares_hi"),
    *("float_sum", "float_sum_error", "float_squares", "float_squares_error"),
    *("valid_count", "moment_shift", "shifted_sum", "shifted_squares"),
)
_EXTREMUM_OPS = ("min", "max", "absmax", "argmin", "argmax")


def _list_op_fields(op: str, dtype: np.dtype[Any], result_dtype: np.dtype[Any] | None) -> list[str]:
    """`result_dtype` is the option `dtype`."""
    is_float = dtype.kind in "fV"
    is_narrow_integer = not is_float and dtype.itemsize <= 2
    has_integer_result = result_dtype is not None and result_dtype.kind in "iu"
    has_float64_result = result_dtype is not None and result_dtype == np.float64
    is_compensated = not is_float or dtype.itemsize == 8 or has_float64_result

    def list_sum_fields(name: str, is_integer: bool) -> list[str]:
        if is_integer:
            return [f"int_{name}", f"int_{name}_hi"]
        return [f"float_{name}", f"float_{name}_error"] if is_compensated else [f"float_{name}"]

    sums = list_sum_fields("sum", not is_float)
    squares = list_sum_fields("squares", is_narrow_integer or has_integer_result)
    moments = ["moment_shift", "shifted_sum", "shifted_squares"]
    variance = ["valid_count", *(sums + squares if is_narrow_integer else moments)]
    return {
        "min": ["min_key", "max_key"],
        "max": ["min_key", "max_key"],
        "absmax": ["min_key", "max_key"],
        "argmin": ["argmin_key", "argmin_index"],
        "argmax": ["argmax_key", "argmax_index"],
        "sum": sums,
        "mean": ["valid_count", *sums],
        "sum_square": squares,
        "var": variance,
        "std": variance,
        "count": ["valid_count"],
    }[op]


def _compute_widths(options: dict[str, Any], dtype: np.dtype[Any]) -> dict[str, int]:
    names = {name for op in options["ops"] for name in _list_op_fields(op, dtype, options["dtype"])}
    if not any(op in _EXTREMUM_OPS for op in options["ops"]):
        names.add("valid_count")  # it identifies the empty slices
    return {
        name: dtype.itemsize if name.endswith("_key") else 8
        for name in _FIELD_NAMES
        if name in names
    }


def migrate_header(header: dict[str, Any]) -> dict[str, Any]:
    options, state = dict(header["options"]), header["state"]
    if state is not None:
        state = {
            "dtype": state["dtype"],
            "shape": state["shape"],
            "reduction_length": state["terms"],
            "has_exclusions": True,
            "has_overflowed": False,
            "has_underflowed": False,
            "widths": _compute_widths(options, state["dtype"]),
        }
    if not options.pop("returns_tuple"):
        (options["ops"],) = options["ops"]
    return {"options": options, "unit": None, "state": state}
