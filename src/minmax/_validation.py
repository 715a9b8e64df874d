"""Validation of the integer arguments that several public functions share."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np


def parse_shape(shape: int | Sequence[int], name: str = "shape") -> tuple[int, ...]:
    """Converts the argument `name` to a tuple of non-negative Python integers."""
    try:
        lengths = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
    except TypeError:
        raise TypeError(
            f"{name} must be an integer or a tuple of integers, not {shape!r}"
        ) from None
    if lengths and min(lengths) < 0:
        raise ValueError(f"{name} must not be negative, but is {shape}")
    return lengths


def parse_integer(value: Any, name: str, minimum: int) -> int:
    if type(value) is not int and (not hasattr(value, "__index__") or np.ndim(value)):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    integer = operator.index(value)
    if integer < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}")
    return integer


def parse_min_count(min_count: Any) -> int:
    """Returns an int64, which is 0 if every slice has enough elements."""
    return 0 if min_count is None else min(parse_integer(min_count, "min_count", 0), 2**63 - 1)
