"""Each library's fastest way to run a sliding-window reduction or a cumulative maximum."""

import importlib
import itertools
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

import numpy as np
from timing import Call
from workloads import Axis

import minmax as mm
from backends.common import (
    FUSED_OPS,
    Binder,
    allow_unfused,
    attach_conversion,
    bind_onnx_node,
    normalize_axes,
    parse_op,
)

UFUNCS = {"min": np.minimum, "max": np.maximum, "nanmin": np.fmin, "nanmax": np.fmax}


def get_pad_widths(size: int, padding: str) -> tuple[int, int]:
    return {"valid": (0, 0), "same": (size // 2, (size - 1) // 2), "causal": (size - 1, 0)}[padding]


def pad_axes(
    a: np.ndarray, axes: tuple[int, ...], size: int, padding: str, **options: Any
) -> np.ndarray:
    widths = [get_pad_widths(size, padding) if i in axes else (0, 0) for i in range(a.ndim)]
    return a if padding == "valid" else np.pad(a, widths, **options)


def iterate_offsets(
    a: np.ndarray, axes: tuple[int, ...], size: int, step: int
) -> Iterator[np.ndarray]:
    """Yields, for each offset in the window, the view of that element of every window."""
    for offsets in itertools.product(range(size), repeat=len(axes)):
        index = [slice(None)] * a.ndim
        for axis, offset in zip(axes, offsets, strict=True):
            index[axis] = slice(offset, a.shape[axis] - size + 1 + offset, step)
        yield a[tuple(index)]


def reduce_separably(
    ufunc: np.ufunc, a: np.ndarray, axes: tuple[int, ...], size: int, step: int
) -> np.ndarray:
    for axis in axes:
        a = reduce(ufunc, iterate_offsets(a, (axis,), size, step))
    return a


def make_gradient(shape: tuple[int, ...]) -> np.ndarray:
    return np.linspace(1, 2, np.prod(shape), dtype=np.float32).reshape(shape)


def compute_max_and_gradient(
    a: np.ndarray, axes: tuple[int, ...], size: int, step: int
) -> tuple[np.ndarray, np.ndarray]:
    """Max pooling without padding. The first match of each window receives its gradient."""
    result = reduce_separably(np.maximum, a, axes, size, step)
    unassigned_grad = make_gradient(result.shape)
    grad_input = np.zeros_like(a)
    views = (iterate_offsets(array, axes, size, step) for array in (a, grad_input))
    for values, grad_view in zip(*views, strict=True):
        is_match = values == result
        grad_view += unassigned_grad * is_match
        unassigned_grad[is_match] = 0
    return result, grad_input


def compute_expected(op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str) -> Any:
    axes = normalize_axes(a, axis)
    if op in FUSED_OPS:
        return [
            compute_expected(unfused_op, a, axis, size, step, padding)
            for unfused_op in FUSED_OPS[op]
        ]
    if op == "cummax":
        return np.maximum.accumulate(a, axes[0])
    if op == "max_and_backward":
        return compute_max_and_gradient(a, axes, size, step)
    if op in UFUNCS:
        return reduce_separably(
            UFUNCS[op], pad_axes(a, axes, size, padding, mode="edge"), axes, size, step
        )
    padded = pad_axes(a.astype("f8"), axes, size, padding, constant_values=np.nan)
    if op == "argmax":  # 1-D and causal
        windows = np.lib.stride_tricks.sliding_window_view(np.nan_to_num(padded, nan=-np.inf), size)
        return windows.argmax(1) + np.arange(len(a)) - (size - 1)
    count = reduce_separably(np.add, 1.0 * ~np.isnan(padded), axes, size, step)
    total = reduce_separably(np.add, np.nan_to_num(padded), axes, size, step)
    if op.endswith(("sum", "mean")):
        return total if op.endswith("sum") else total / count
    squares = (
        np.nan_to_num(view - total / count) ** 2
        for view in iterate_offsets(padded, axes, size, step)
    )
    return np.sqrt(sum(squares) / count)


def bind_minmax(op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str) -> Call:
    if op == "cummax":
        return partial(mm.cummax, a, axis)
    options = {"size": size, "axis": axis, "step": step, "padding": padding}
    if op != "max_and_backward":
        ops, skip = parse_op(op)
        return partial(mm.reduce_windows, a, ops, skip=skip, **options)
    grad = make_gradient(mm.reduce_windows(a, "max", **options).shape)

    def run_both_passes() -> Any:
        result = mm.reduce_windows(a, "max", **options)
        return result, mm.reduce_windows_backward(
            grad, a, "max", result=result, ties="first", **options
        )

    return run_both_passes


def accumulate_rows(a: np.ndarray) -> np.ndarray:
    """Much faster than np.maximum.accumulate along a strided axis."""
    result = np.empty_like(a)
    result[0] = a[0]
    for index in range(1, len(a)):
        np.maximum(result[index - 1], a[index], out=result[index])
    return result


@allow_unfused
def bind_numpy(
    op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str
) -> Call | None:
    """Combines shifted views, one axis at a time."""
    axes = normalize_axes(a, axis)
    if op == "cummax":
        return (
            partial(accumulate_rows, a)
            if a.ndim > 1 and axis == 0
            else partial(np.maximum.accumulate, a, axis)
        )
    if op == "mean" and padding == "valid":
        return lambda: reduce_separably(np.add, a, axes, size, step) / size ** len(axes)
    if op not in UFUNCS or size > 64:
        return None
    return lambda: reduce_separably(
        UFUNCS[op], pad_axes(a, axes, size, padding, mode="edge"), axes, size, step
    )


@allow_unfused
def bind_scipy(
    op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str
) -> Call | None:
    from scipy import ndimage

    if op not in ("min", "max") or step != 1 or padding == "valid":
        return None
    function = ndimage.minimum_filter if op == "min" else ndimage.maximum_filter
    origin = (size - 1) // 2 if padding == "causal" else 0
    return partial(function, a, size, mode="nearest", origin=origin, axes=normalize_axes(a, axis))


@allow_unfused
def bind_opencv(
    op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str
) -> Call | None:
    import cv2

    axes = normalize_axes(a, axis)
    if op == "mean" and axes == (0, 1) and padding == "valid" and step == 1:
        return lambda: cv2.blur(a, (size, size), anchor=(0, 0))[: 1 - size, : 1 - size]
    if op == "mean" and axes == (0, 1) and padding == "valid" and step == size:
        height, width = a.shape[0] // size, a.shape[1] // size
        return partial(
            cv2.resize,
            a[: height * size, : width * size],
            (width, height),
            interpolation=cv2.INTER_AREA,
        )
    if op not in ("min", "max") or step != 1 or padding == "valid" or max(axes) > 1:
        return None
    image = a.reshape(1, -1) if a.ndim == 1 else a.reshape(len(a), -1) if axes == (0,) else a
    extents = (1, size) if a.ndim == 1 else tuple(size if i in axes else 1 for i in (0, 1))
    anchor = tuple(get_pad_widths(extent, padding)[0] for extent in reversed(extents))
    kernel = np.ones(extents, np.uint8)
    return partial(cv2.erode if op == "min" else cv2.dilate, image, kernel, anchor=anchor)


@allow_unfused
def bind_bottleneck(
    op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str
) -> Call | None:
    import bottleneck as bn

    function = getattr(bn, "move_" + op.removeprefix("nan"), None)
    if not function or not isinstance(axis, int) or step != 1:
        return None
    call = partial(function, window=size, min_count=1, axis=axis)
    if padding == "causal":
        bound = partial(call, a)
        return (
            attach_conversion(bound, lambda age: np.arange(len(a)) - age)
            if op == "argmax"
            else bound
        )
    if padding == "same" and op in UFUNCS and axis == 0:
        delay = (size - 1) // 2
        padded = np.pad(a, [(0, delay)] + [(0, 0)] * (a.ndim - 1), mode="edge")
        return lambda: call(padded)[delay:]
    return None


def make_numbagg_binder(package: str) -> Binder:
    def bind(op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str) -> Call | None:
        function = getattr(importlib.import_module(package), "move_" + op.removeprefix("nan"), None)
        if not function or padding != "causal" or step != 1:
            return None
        call = partial(function, a, window=size, min_count=1, axis=axis)
        if op != "std":
            return call
        count = np.minimum(np.arange(1, a.shape[axis] + 1), size)  # converts ddof=1 to ddof=0
        scale = np.sqrt((count - 1) / count).reshape(-1, *[1] * (a.ndim - 1 - axis))
        return attach_conversion(call, lambda result: np.nan_to_num(result * scale))

    return allow_unfused(bind)


@allow_unfused
def bind_polars(
    op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str
) -> Call | None:
    import polars as pl

    if axis != 0 or a.ndim > 2 or step != 1 or padding == "valid":
        return None
    frame = pl.DataFrame(a.reshape(len(a), -1), orient="row")
    if op == "cummax":
        return partial(frame.select, pl.all().cum_max())
    if op not in ("min", "max", "sum", "mean"):
        return None
    return partial(
        frame.select,
        getattr(pl.all(), f"rolling_{op}")(size, min_samples=1, center=padding == "same"),
    )


@allow_unfused
def bind_screamer(
    op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str
) -> Call | None:
    import screamer

    if op == "cummax" and axis == 0:
        return partial(screamer.CumMax(), a)
    if axis != 0 or step != 1 or padding != "causal" or op not in ("min", "max", "argmax", "mean"):
        return None
    if op == "mean":
        return partial(screamer.RollingMean(size, "expanding"), a)
    call = partial(getattr(screamer, f"Rolling{op.title()}")(size), a)
    window_starts = np.maximum(np.arange(len(a)) - (size - 1), 0)
    return (
        attach_conversion(call, lambda offsets: offsets + window_starts) if op == "argmax" else call
    )


def bind_torch(op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str) -> Any:
    import torch
    from torch.nn import functional

    tensor, axes = torch.from_numpy(a), normalize_axes(a, axis)
    if op == "cummax":
        return lambda: torch.cummax(tensor, axes[0]).values
    before, after = get_pad_widths(size, padding)
    if before != after or len(axes) < 2 or size > 2 * step + 8:
        return None
    is_channels_last = axes[-1] != a.ndim - 1
    tensor = tensor.movedim(-1, -3) if is_channels_last else tensor
    tensor = tensor[(None,) * (len(axes) + 2 - a.ndim)]
    if op == "max_and_backward":
        arguments = [size] * 2, [step] * 2, [before] * 2, [1, 1], False
        forward = partial(torch.ops.aten.max_pool2d_with_indices, tensor, *arguments)
        grad = torch.from_numpy(make_gradient(tuple(forward()[0].shape)))

        def run_both_passes() -> Any:
            result, indices = forward()
            return result, torch.ops.aten.max_pool2d_with_indices_backward(
                grad, tensor, *arguments, indices
            )

        return run_both_passes
    pool = getattr(functional, f"{'avg' if op == 'mean' else op}_pool{len(axes)}d", None)
    if pool and is_channels_last:
        return lambda: pool(tensor, size, step, before).movedim(-3, -1)
    return pool and partial(pool, tensor, size, step, before)


def bind_onnxruntime(
    op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str
) -> Call | None:
    axes = normalize_axes(a, axis)
    if op not in ("max", "mean") or len(axes) < 2 or axes[-1] != a.ndim - 1:
        return None
    pads = [width for width in get_pad_widths(size, padding) for _ in axes]
    batch = a[(None,) * (len(axes) + 2 - a.ndim)]
    op_type = "MaxPool" if op == "max" else "AveragePool"
    return bind_onnx_node(
        op_type, batch, kernel_shape=[size] * len(axes), strides=[step] * len(axes), pads=pads
    )


def bind_jax(op: str, a: np.ndarray, axis: Axis, size: int, step: int, padding: str) -> Call | None:
    import jax

    jax.config.update("jax_enable_x64", True)
    axes = normalize_axes(a, axis)
    if op not in ("min", "max") or size ** len(axes) > 128:
        return None
    limits = (
        (-np.inf, np.inf) if a.dtype.kind == "f" else (np.iinfo(a.dtype).min, np.iinfo(a.dtype).max)
    )
    compiled = jax.jit(
        lambda x: jax.lax.reduce_window(
            x,
            a.dtype.type(limits[op == "min"]),
            getattr(jax.lax, op),
            [size if i in axes else 1 for i in range(a.ndim)],
            [step if i in axes else 1 for i in range(a.ndim)],
            [get_pad_widths(size, padding) if i in axes else (0, 0) for i in range(a.ndim)],
        )
    )
    x = jax.device_put(a)
    return lambda: compiled(x).block_until_ready()


PEERS: dict[str, Binder] = {
    "numpy": bind_numpy,
    "scipy": bind_scipy,
    "opencv": bind_opencv,
    "bottleneck": bind_bottleneck,
    "numbagg": make_numbagg_binder("numbagg"),
    "mojagg": make_numbagg_binder("mojagg"),
    "polars": bind_polars,
    "screamer": bind_screamer,
    "torch": bind_torch,
    "onnxruntime": bind_onnxruntime,
    "jax": bind_jax,
}
