"""Each library's fastest way to run a reduction along axes, or its backward pass."""

import math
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
    bind_onnx_node,
    find_function,
    normalize_axes,
)


def view_as_matrix(a: np.ndarray, axis: Axis) -> tuple[np.ndarray, int] | None:
    """A 2-D view and its reduced axis, where the reduced axes all lead or all trail."""
    axes = normalize_axes(a, axis)
    length = math.prod(a.shape[i] for i in axes)
    if a.flags.c_contiguous and axes == tuple(range(a.ndim - len(axes), a.ndim)):
        return a.reshape(-1, length), 1
    if a.flags.c_contiguous and axes == tuple(range(len(axes))):
        return a.reshape(length, -1), 0
    return None


def compute_forward(a: np.ndarray, axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    """The saved minimum and an upstream gradient, both with keepdims=True."""
    minimum = a.min(axis, keepdims=True)
    return minimum, np.linspace(1, 2, minimum.size, dtype=minimum.dtype).reshape(minimum.shape)


def bind_minmax(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    if op in ("moments", "max_argmax"):
        return partial(mm.reduce, a, FUSED_OPS[op], axis)
    if op == "min_mask":
        return partial(mm.min_mask, a, axis, result=compute_forward(a, axis)[0])
    if op == "min_backward":
        minimum, grad = compute_forward(a, axis)
        return partial(mm.min_backward, grad, a, axis, result=minimum)
    return partial(getattr(mm, op), a, axis)


@allow_unfused
def bind_numpy(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    if op == "min_mask":
        return partial(np.equal, a, compute_forward(a, axis)[0])
    if op == "min_backward":
        minimum, grad = compute_forward(a, axis)
        return lambda: (
            (matches := a == minimum) * (grad / matches.sum(axis, a.dtype.type, keepdims=True))
        )
    if op == "sum_square":
        output_axes = [i for i in range(a.ndim) if i not in normalize_axes(a, axis)]
        integer_sum_dtype = np.int64 if a.itemsize < 4 else np.float64
        accumulator_dtype = a.dtype.type if a.dtype.kind == "f" else integer_sum_dtype
        return partial(
            np.einsum, a, range(a.ndim), a, range(a.ndim), output_axes, dtype=accumulator_dtype
        )
    if op == "absmax":
        return lambda: np.abs(a).max(axis)
    if op in FUSED_OPS and not hasattr(np, op):  # numpy.minmax came with 2.6
        return None
    return partial(getattr(a, op), axis) if hasattr(a, op) else partial(getattr(np, op), a, axis)


@allow_unfused
def bind_numpy_staged(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    """For a short output axis: reduces long rows first, then the partial results."""
    view = view_as_matrix(a, axis)
    if op not in ("min", "max", "nanmin", "nanmax") or not view or view[1] != 0:
        return None
    length, width = view[0].shape
    fused_row_count = next(
        k for k in range(min(length, max(1, 4096 // width)), 0, -1) if length % k == 0
    )
    ufunc = {"min": np.minimum, "max": np.maximum, "nanmin": np.fmin, "nanmax": np.fmax}[op]
    rows = a.reshape(-1, fused_row_count * width)
    return lambda: ufunc.reduce(ufunc.reduce(rows).reshape(fused_row_count, width))


def bind_numpy_weighted(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    """An index along a short first axis, without the transposing copy that argmax makes."""
    if op not in ("argmax", "max_argmax") or axis != 0 or len(a) > 255:
        return None
    descending_weights = np.arange(len(a), 0, -1, np.uint8).reshape(-1, *[1] * (a.ndim - 1))

    def find_argmax() -> Any:
        maximum = a.max(0)
        index = len(a) - ((a == maximum) * descending_weights).max(0)
        return (maximum, index) if op == "max_argmax" else index

    return find_argmax


@allow_unfused
def bind_torch(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import torch

    tensor, dims = torch.from_numpy(a), normalize_axes(a, axis)
    if op == "min_mask":
        return partial(torch.eq, tensor, torch.from_numpy(compute_forward(a, axis)[0]))
    if op == "min_backward":
        minimum, grad = map(torch.from_numpy, compute_forward(a, axis))
        return lambda: (matches := tensor == minimum) * (grad / matches.sum(dims, keepdim=True))
    if op == "minmax" and not isinstance(axis, tuple):
        return partial(torch.aminmax, tensor, dim=axis)
    return {
        "min": partial(tensor.amin, dims),
        "max": partial(tensor.amax, dims),
        "argmin": partial(tensor.argmin, axis),
        "argmax": partial(tensor.argmax, axis),
        "sum": partial(tensor.sum, dims),
        "mean": partial(tensor.mean, dims, dtype=None if a.dtype.kind == "f" else torch.float64),
        "nanmean": partial(tensor.nanmean, dims),
        "std": partial(tensor.std, dims, correction=0),
        "sum_square": lambda: torch.linalg.vector_norm(tensor, dim=dims).square(),
    }.get(op)


@allow_unfused
def bind_torch_unfused(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    """Two calls are faster than torch.aminmax on many shapes."""
    return bind_torch(op, a, axis) if op in ("min", "max") else None


@allow_unfused
def bind_opencv(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import cv2

    if axis is None and a.ndim <= 2 and op in ("min", "max", "minmax", "argminmax"):
        a = a[::-1] if a.strides[0] < 0 and op != "argminmax" else a
        image = a.reshape(1, -1) if a.ndim == 1 else a
        if op == "argminmax":
            return lambda: [y * image.shape[1] + x for x, y in cv2.minMaxLoc(image)[2:]]
        field = {"min": 0, "max": 1, "minmax": slice(2)}[op]
        return lambda: cv2.minMaxLoc(image)[field]
    if not (view := view_as_matrix(a, axis)):
        return None
    matrix, dim = view
    if op in ("sum", "mean") and (axis is None or (dim == 0 and matrix.shape[1] <= 4)):
        channel_count = 1 if axis is None else matrix.shape[1]
        pixels, total = a.reshape(1, -1, channel_count), cv2.sumElems if op == "sum" else cv2.mean
        return lambda: total(pixels)[:channel_count]
    if op == "std" and dim == 0 and matrix.shape[1] <= 4:
        return lambda: cv2.meanStdDev(a)[1]
    if op in ("argmin", "argmax"):
        return partial(cv2.reduceArgMin if op == "argmin" else cv2.reduceArgMax, matrix, dim)
    reduce_type = {
        "min": "MIN",
        "max": "MAX",
        "sum": "SUM",
        "mean": "AVG",
        "sum_square": "SUM2",
    }.get(op)
    depth = -1 if a.dtype.kind == "f" or op in ("min", "max") else cv2.CV_64F
    return (
        partial(cv2.reduce, matrix, dim, getattr(cv2, f"REDUCE_{reduce_type}"), dtype=depth)
        if reduce_type
        else None
    )


def bind_opencv_planes(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import cv2

    if op not in ("min", "max") or a.ndim != 3 or axis != 2 or a.shape[2] > 4:
        return None
    return lambda: reduce(getattr(cv2, op), cv2.split(a))


@allow_unfused
def bind_onnxruntime(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    if op in ("argmin", "argmax"):
        return bind_onnx_node(
            f"Arg{op[3:].title()}", a.reshape(-1) if axis is None else a, axis=axis or 0, keepdims=0
        )
    if op in ("min", "max", "sum", "mean", "sum_square"):
        return bind_onnx_node(
            "Reduce" + op.title().replace("_", ""), a, normalize_axes(a, axis), keepdims=0
        )
    return None


def bind_jax(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    if not a.flags.c_contiguous:  # it would be timed on a packed copy
        return None
    minimum, grad = compute_forward(a, axis) if op.startswith("min_") else (None, None)

    def compute_op(unfused_op: str, x: Any, minimum: Any, grad: Any) -> Any:
        if unfused_op == "min_mask":
            return x == minimum
        if unfused_op == "min_backward":
            return (x == minimum) * (grad / (x == minimum).sum(axis, x.dtype, keepdims=True))
        if unfused_op == "sum_square":
            return jnp.square(x if a.dtype.kind == "f" else x.astype("int64")).sum(axis)
        return getattr(jnp, unfused_op)(x, axis)

    compiled = jax.jit(
        lambda *args: [compute_op(unfused_op, *args) for unfused_op in FUSED_OPS.get(op, (op,))]
    )
    args = jax.device_put((a, minimum, grad))
    return lambda: jax.block_until_ready(compiled(*args))


@allow_unfused
def bind_bottleneck(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import bottleneck as bn

    if isinstance(axis, tuple):
        if not (view := view_as_matrix(a, axis)):
            return None
        a, axis = view
    function = bn.ss if op == "sum_square" else getattr(bn, "nan" + op.removeprefix("nan"), None)
    return function and partial(function, a, axis)


def make_binder(package: str, *, always_skips_nan: bool) -> Binder:
    """A library whose functions are named and called as NumPy's are."""

    def bind(op: str, a: np.ndarray, axis: Axis) -> Call | None:
        function = find_function(package, op, always_skips_nan)
        return function and partial(function, a, axis=axis)

    return allow_unfused(bind)


@allow_unfused
def bind_numkong(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import numkong as nk

    op = op.removeprefix("nan")  # it always skips NaN
    if op in ("minmax", "argminmax") and axis is None:
        field = slice(op == "argminmax", None, 2)
        return lambda: nk.minmax(a)[field]
    if op == "sum_square":
        return lambda: np.square(nk.norm(a, axis))
    if op == "mean":
        length = math.prod(a.shape[i] for i in normalize_axes(a, axis))
        return lambda: np.divide(nk.sum(a, axis), length)
    is_supported = op in ("min", "max", "argmin", "argmax", "sum")
    return partial(getattr(nk, op), a, axis) if is_supported else None


def bind_numpy_minmax(op: str, a: np.ndarray, axis: Axis) -> Call | None:
    import numpy_minmax

    if not a.flags.c_contiguous:  # 0.6.0 raises SIGILL on strided input without AVX-512
        return None
    return partial(numpy_minmax.minmax, a) if op == "minmax" and axis is None else None


def compute_expected(op: str, a: np.ndarray, axis: Axis) -> Any:
    call = bind_numpy(op, a.astype("f8") if a.dtype.kind == "f" else a, axis)
    assert call is not None
    return call()


PEERS: dict[str, Binder] = {
    "numpy": bind_numpy,
    "numpy staged": bind_numpy_staged,
    "numpy weighted": bind_numpy_weighted,
    "torch": bind_torch,
    "torch unfused": bind_torch_unfused,
    "opencv": bind_opencv,
    "opencv planes": bind_opencv_planes,
    "onnxruntime": bind_onnxruntime,
    "jax": bind_jax,
    "bottleneck": bind_bottleneck,
    "numkong": bind_numkong,
    "numpy-minmax": bind_numpy_minmax,
    "numbagg": make_binder("numbagg", always_skips_nan=True),
    "mojagg": make_binder("mojagg", always_skips_nan=True),
    "reducers": make_binder("reducers", always_skips_nan=False),
}
