"""Repairs results of float64 input whose intermediate sums overflowed or underflowed.

The core reports those floating-point exceptions, so ordinary data never reaches this module. The
binding then repeats the call with every element scaled by a power of 2. Scaling an input by c
scales the result by c**degree, which `replace_affected` undoes.

A bfloat16 result is passed as its bits, with dtype uint16.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

# After scaling, the square of the largest float64 is below 2**848, and that of the smallest
# subnormal is 2**-948.
OVERFLOW_EXPONENT = -600
UNDERFLOW_EXPONENT = 600

# Each square that underflows loses under 2**-1074, so even 2**63 of them do not affect a result
# above _UNDERFLOW_THRESHOLD**degree.
_UNDERFLOW_THRESHOLD = 2.0**-450

_BFLOAT16_EXPONENT_MASK = 0x7F80


def find_affected(result: NDArray[Any], degree: int, exponent: int) -> Any:
    """A mask of the entries of `result` that scaling by 2**`exponent` may correct."""
    if exponent == UNDERFLOW_EXPONENT:
        with np.errstate(invalid="ignore"):
            return result < _UNDERFLOW_THRESHOLD**degree
    if result.dtype == np.uint16:
        return result & _BFLOAT16_EXPONENT_MASK == _BFLOAT16_EXPONENT_MASK
    return ~np.isfinite(result)


def _round_to_bfloat16_bits(values: NDArray[np.float64]) -> Any:
    # Rounding to odd keeps the rounding to float32 from creating a tie.
    rounded = values.astype(np.float32)
    is_rounded_away = abs(rounded) > abs(values)
    bits = (rounded.view(np.uint32) - is_rounded_away) | (abs(rounded - values) > 0)
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16


def replace_affected(
    result: NDArray[Any],
    is_affected: Any,
    scaled_result: NDArray[np.float64],
    degree: int,
    exponent: int,
) -> None:
    """Copies `scaled_result`, unscaled in place, to `result` where `is_affected`.

    NaN in `scaled_result` marks an empty slice, or one whose result is NaN at any scale. After
    scaling up, an infinity marks a slice that the scaling itself made overflow.
    """
    with np.errstate(all="ignore"):
        if exponent == UNDERFLOW_EXPONENT:
            is_affected &= np.isfinite(scaled_result)
        else:
            is_affected &= ~np.isnan(scaled_result)
        values = np.ldexp(scaled_result, -exponent * degree, out=scaled_result)
        if result.dtype == np.uint16:
            values = _round_to_bfloat16_bits(values)
        np.copyto(result, values, casting="unsafe", where=is_affected)
