"""Helpers that the backend modules share.

A binder takes (op, a, axis, **options) and returns the call to time, or None if the library does
not support the workload. One-time conversions (sessions, tensors, compilation) are not timed.
"""

import importlib
import os
from collections.abc import Callable, Sequence
from functools import partial, wraps
from typing import Any

import numpy as np
from timing import Call
from workloads import Axis

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime otherwise uploads usage events

Binder = Callable[..., Call | None]

FUSED_OPS = {
    "minmax": ("min", "max"),
    "nanminmax": ("nanmin", "nanmax"),
    "nanminmaxmean": ("nanmin", "nanmax", "nanmean"),
    "argminmax": ("argmin", "argmax"),
    "moments": ("min", "max", "sum", "sum_square"),
    "mean_std": ("mean", "std"),
    "max_argmax": ("max", "argmax"),
}


def allow_unfused(bind: Binder) -> Binder:
    """Lets a library without a fused form run the ops one after another."""

    @wraps(bind)
    def bind_all(op: str, *args: Any, **options: Any) -> Call | None:
        if (fused := bind(op, *args, **options)) or op not in FUSED_OPS:
            return fused
        calls = [
            call for unfused_op in FUSED_OPS[op] if (call := bind(unfused_op, *args, **options))
        ]
        return (lambda: [call() for call in calls]) if len(calls) == len(FUSED_OPS[op]) else None

    return bind_all


def attach_conversion(call: Call, convert: Callable[[Any], Any]) -> Call:
    """Marks a call whose result needs `convert`, which is not timed, before it is checked."""
    marked = partial(call)
    marked.convert = convert  # type: ignore[attr-defined]
    return marked


def normalize_axes(a: np.ndarray, axis: Axis) -> tuple[int, ...]:
    return tuple(range(a.ndim)) if axis is None else (axis,) if isinstance(axis, int) else axis


def move_axes_last(a: np.ndarray, axis: Axis) -> np.ndarray:
    """Returns `a` with the reduced axes merged into its last axis."""
    axes = normalize_axes(a, axis)
    moved = np.moveaxis(a, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: a.ndim - len(axes)], -1)


def find_function(package: str, op: str, always_skips_nan: bool) -> Callable[..., Any] | None:
    """Returns the function of `package` that has NumPy's name for `op`, if there is one."""
    name = "nan" + op.removeprefix("nan") if always_skips_nan else op
    return getattr(importlib.import_module(package), name, None)


def parse_op(op: str) -> tuple[tuple[str, ...], str | None]:
    """Returns minmax's `ops` and `skip` for a workload's op."""
    ops = tuple(unfused_op.removeprefix("nan") for unfused_op in FUSED_OPS.get(op, (op,)))
    return ops, "nan" if op.startswith("nan") else None


def bind_onnx_node(
    op_type: str,
    a: np.ndarray,
    constant: Sequence[int] | None = None,
    output_count: int = 1,
    **attributes: Any,
) -> Call:
    """Returns an ONNX Runtime call of one node. `constant` is its int64 second input."""
    import onnxruntime as ort
    from onnx import TensorProto, helper

    outputs = [f"y{i}" for i in range(output_count)]
    constants = (
        []
        if constant is None
        else [helper.make_tensor("c", TensorProto.INT64, [len(constant)], constant)]
    )
    graph = helper.make_graph(
        [helper.make_node(op_type, ["x", *(c.name for c in constants)], outputs, **attributes)],
        op_type,
        [helper.make_tensor_value_info("x", helper.np_dtype_to_tensor_dtype(a.dtype), a.shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        constants,
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=9)
    options = ort.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    options.log_severity_level = 4
    session = ort.InferenceSession(model.SerializeToString(), options)
    return lambda: session.run(None, {"x": a})
