"""Exact conversion of time options, such as `initial` and `nodata`, to the unit of a dtype.

NumPy's own conversions wrap around silently when a time is outside the range of a unit, so these
use Python's unbounded integers.
"""

from __future__ import annotations

import datetime
import re
from typing import Any

import numpy as np

NAT_TICKS = -(2**63)

_MONTHS_PER_UNIT = {"Y": 12, "M": 1}
_SECOND = 10**18
_DAY = 86400 * _SECOND
_ATTOSECONDS_PER_UNIT = {
    "W": 7 * _DAY,
    "D": _DAY,
    "h": 3600 * _SECOND,
    "m": 60 * _SECOND,
    "s": _SECOND,
    "ms": 10**15,
    "us": 10**12,
    "ns": 10**9,
    "ps": 10**6,
    "fs": 10**3,
    "as": 1,
}

# The Gregorian calendar repeats every 400 years.
_MONTHS_PER_CYCLE = 4800
_DAYS_PER_CYCLE = 146097


def to_numpy_time(value: Any) -> Any:
    """Converts a date, datetime or timedelta, including those of pandas, with no loss.

    Returns a NumPy scalar, "NaT", or, for a timedelta that no NumPy unit represents, an integer
    that is outside the range of every dtype. Any other value is returned unchanged.
    """
    if not isinstance(value, datetime.date | datetime.timedelta):
        return value
    if value != value:
        return "NaT"
    if isinstance(value, datetime.timedelta):
        if hasattr(value, "to_timedelta64"):
            return value.to_timedelta64()
        microseconds = value // datetime.timedelta(microseconds=1)
        if abs(microseconds) < 2**63:
            return np.timedelta64(microseconds, "us")
        return microseconds if microseconds % 1000 else np.timedelta64(microseconds // 1000, "ms")
    if hasattr(value, "to_datetime64"):
        return value.to_datetime64()
    if isinstance(value, datetime.datetime) and (utc_offset := value.utcoffset()) is not None:
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(utc_offset)
    return np.datetime64(value)


def _convert_months_to_attoseconds(months: int) -> int:
    """Both count from the epoch."""
    cycles, months = divmod(months, _MONTHS_PER_CYCLE)
    days = int(np.datetime64(months, "M").astype("M8[D]").astype(np.int64))
    return (cycles * _DAYS_PER_CYCLE + days) * _DAY


def _convert_attoseconds_to_months(attoseconds: int) -> int | None:
    """Both count from the epoch. Returns None unless the time is the start of a month."""
    cycles, days = divmod(attoseconds // _DAY, _DAYS_PER_CYCLE)
    months = int(np.datetime64(days, "D").astype("M8[M]").astype(np.int64))
    months += cycles * _MONTHS_PER_CYCLE
    return months if _convert_months_to_attoseconds(months) == attoseconds else None


def _get_tick_length(dtype: np.dtype[Any]) -> tuple[int, bool]:
    """The length of one tick of `dtype`, and whether that is in months, not in attoseconds."""
    unit, count = np.datetime_data(dtype)
    if unit in _MONTHS_PER_UNIT:
        return count * _MONTHS_PER_UNIT[unit], True
    return count * _ATTOSECONDS_PER_UNIT[unit], False


def _convert_unit(time: Any, extra_attoseconds: int, dtype: np.dtype[Any]) -> int | None:
    """The NumPy scalar `time` plus `extra_attoseconds`, in ticks of `dtype`; None if inexact."""
    ticks = int(time.astype(np.int64))
    if np.datetime_data(time.dtype)[0] == "generic":
        return ticks
    if np.datetime_data(dtype)[0] == "generic":
        return None
    source_length, is_source_in_months = _get_tick_length(time.dtype)
    target_length, is_target_in_months = _get_tick_length(dtype)
    amount = ticks * source_length + extra_attoseconds
    if is_source_in_months != is_target_in_months:
        if dtype.kind == "m":  # a month has no fixed duration
            return None if amount else 0
        if is_source_in_months:
            amount = _convert_months_to_attoseconds(amount)
        elif (months := _convert_attoseconds_to_months(amount)) is None:
            return None
        else:
            amount = months
    return None if amount % target_length else amount // target_length


def _split_fraction(text: str) -> tuple[str, int]:
    """Removes the fractional seconds from an ISO 8601 time, and returns them in attoseconds.

    NumPy would choose the unit from the number of digits, whether or not the date fits in it.
    """
    match = re.fullmatch(r"(.*:\d\d:\d\d)\.(\d{1,18})(\D.*)?", text)
    if not match:
        return text, 0
    return match[1] + (match[3] or ""), int(match[2].ljust(18, "0"))


def convert_to_ticks(value: Any, dtype: np.dtype[Any], name: str) -> int | None:
    """The int64 that represents `value`, the option `name`, in a datetime64 or timedelta64 `dtype`.

    An integer `value` counts ticks. Returns None if `dtype` cannot represent `value` exactly.
    """
    time = to_numpy_time(value)
    # NumPy would give these its generic unit, which is deprecated.
    if (isinstance(time, str) and time.lower() == "nat") or (
        isinstance(time, float) and time != time
    ):
        return NAT_TICKS
    if isinstance(time, int | np.integer) and not isinstance(time, np.timedelta64):
        return int(time) if NAT_TICKS <= int(time) < 2**63 else None
    extra_attoseconds = 0
    if isinstance(time, str):
        time, extra_attoseconds = _split_fraction(time)
    try:
        time = dtype.type(time)
    except (TypeError, ValueError, OverflowError):
        raise TypeError(f"{name} must be a value of {dtype}, not {value!r}") from None
    if np.isnat(time):
        return NAT_TICKS
    ticks = _convert_unit(time, extra_attoseconds, dtype)
    return ticks if ticks is not None and NAT_TICKS < ticks < 2**63 else None
