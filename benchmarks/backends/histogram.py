"""Each library's fastest way to count values in equal-width bins."""

from functools import partial
from typing import Any

import numpy as np
from timing import Call
from workloads import Axis

import minmax as mm
from backends.common import Binder, attach_conversion, move_axes_last

Range = tuple[float, float]


def compute_expected(op: str, a: np.ndarray, axis: Axis, bins: int, range: Range) -> Any:
    return [
        np.histogram(row.astype("f8"), bins, range)[0]
        for row in np.atleast_2d(move_axes_last(a, axis))
    ]


def bind_minmax(op: str, a: np.ndarray, axis: Axis, bins: int, range: Range) -> Call:
    return attach_conversion(
        partial(mm.histogram, a, bins, range, axis=axis), lambda result: result[0]
    )


def bind_numpy(op: str, a: np.ndarray, axis: Axis, bins: int, range: Range) -> Call:
    rows = np.atleast_2d(move_axes_last(a, axis))
    if a.dtype.kind == "u" and range == (0, bins):
        return lambda: [np.bincount(row, minlength=bins) for row in rows]
    return lambda: [np.histogram(row, bins, range)[0] for row in rows]


def bind_opencv(op: str, a: np.ndarray, axis: Axis, bins: int, range: Range) -> Call:
    import cv2

    image = a.reshape(len(a), -1) if axis is None else a
    channels = [0] if axis is None else np.arange(a.shape[2]).tolist()
    return lambda: [
        cv2.calcHist([image], [channel], None, [bins], list(range)) for channel in channels
    ]


def bind_fast_histogram(op: str, a: np.ndarray, axis: Axis, bins: int, range: Range) -> Call:
    from fast_histogram import histogram1d

    rows = np.atleast_2d(move_axes_last(a, axis))
    return lambda: [histogram1d(row, bins, range) for row in rows]


def bind_torch(op: str, a: np.ndarray, axis: Axis, bins: int, range: Range) -> Call | None:
    import torch

    return partial(torch.histc, torch.from_numpy(a), bins, *range) if axis is None else None


PEERS: dict[str, Binder] = {
    "numpy": bind_numpy,
    "opencv": bind_opencv,
    "fast-histogram": bind_fast_histogram,
    "torch": bind_torch,
}
