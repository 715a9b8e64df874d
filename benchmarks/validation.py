"""Comparison of a call's result with the reference. A time counts only if they match."""

from typing import Any

import numpy as np
from timing import Call

EXACT_OP_SUFFIXES = ("min", "max", "mask", "top_k", "histogram")
TOLERANCES = {"float16": 1e-3, "float32": 1e-6}
PEER_TOLERANCE = 5e-3


def list_arrays(result: Any) -> list[np.ndarray]:
    if isinstance(result, tuple | list):
        return [array for item in result for array in list_arrays(item)]
    return [np.asarray(result)]


def flatten_result(result: Any) -> np.ndarray:
    return np.concatenate([array.astype(np.float64).ravel() for array in list_arrays(result)])


def check_result(
    call: Call,
    expected: np.ndarray,
    op: str,
    dtype: str,
    *,
    is_peer: bool = False,
    allows_other_ties: bool = False,
) -> bool:
    """Extrema, indices and counts must be exact. A peer's arithmetic has a wider tolerance."""
    try:
        actual = flatten_result(getattr(call, "convert", lambda result: result)(call()))
    except (TypeError, ValueError):  # the result is not numeric, or has an unexpected structure
        return False
    if actual.shape != expected.shape:
        return False
    if allows_other_ties:
        return bool(np.mean(actual == expected) > 0.99)
    if is_peer and op == "histogram":  # may round differently at the bin edges
        return np.allclose(actual, expected, rtol=PEER_TOLERANCE, atol=3)
    if op.endswith(EXACT_OP_SUFFIXES):
        return np.array_equal(actual, expected, equal_nan=True)
    if dtype == "float16":  # the float64 reference does not overflow where the result does
        expected = np.where(np.isinf(expected.astype(dtype)), expected.astype(dtype), expected)
    tolerance = TOLERANCES.get(dtype, 1e-6 if op.endswith(("std", "var")) else 1e-12)
    if is_peer:
        return np.allclose(actual, expected, PEER_TOLERANCE, max(tolerance, 1e-4), equal_nan=True)
    return np.allclose(actual, expected, tolerance, tolerance, equal_nan=True)
