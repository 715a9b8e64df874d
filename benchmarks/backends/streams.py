"""Each library's fastest way to reduce data that arrives one item of the first axis at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from timing import Call
from workloads import Axis

import minmax as mm
from backends.common import Binder, normalize_axes, parse_op


def compute_expected(op: str, a: np.ndarray, axis: Axis) -> Any:
    return [getattr(a.astype("f8"), name)(axis) for name in parse_op(op)[0]]


def bind_minmax(op: str, a: np.ndarray, axis: Axis) -> Call:
    chunks = list(a[:, None])

    def accumulate_chunks() -> Any:
        accumulator = mm.Accumulator(parse_op(op)[0], axis)
        for chunk in chunks:
            accumulator.update(chunk)
        return accumulator.result()

    return accumulate_chunks


def accumulate_moments(
    op: str, items: list[np.ndarray], dtype: str, add: Callable, add_square: Callable
) -> Any:
    total, squares = np.zeros(items[0].shape, dtype), np.zeros(items[0].shape)
    for item in items:
        add(item, total)
        if op == "mean_std":
            add_square(item, squares)
    mean = total / len(items)
    return (mean, np.sqrt(squares / len(items) - mean**2)) if op == "mean_std" else mean


def bind_numpy(op: str, a: np.ndarray, axis: Axis) -> Call:
    items, item_axes = list(a), tuple(i - 1 for i in normalize_axes(a, axis)[1:])
    if op in ("mean", "mean_std"):
        return partial(
            accumulate_moments, op, items, "u4",
            lambda item, total: np.add(total, item, out=total),
            lambda item, total: np.add(total, np.square(item, dtype="f8"), out=total),
        )  # fmt: skip
    ufuncs = [{"min": np.minimum, "max": np.maximum}[name] for name in parse_op(op)[0]]

    def accumulate_extrema() -> Any:
        results = [ufunc.reduce(items[0], item_axes) for ufunc in ufuncs]
        for item in items[1:]:
            for ufunc, result in zip(ufuncs, results, strict=True):
                ufunc(result, ufunc.reduce(item, item_axes) if item_axes else item, out=result)
        return results

    return accumulate_extrema


def bind_opencv(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import cv2

    if op not in ("mean", "mean_std"):
        return None
    return partial(accumulate_moments, op, list(a), "f4", cv2.accumulate, cv2.accumulateSquare)


PEERS: dict[str, Binder] = {"numpy": bind_numpy, "opencv": bind_opencv}
