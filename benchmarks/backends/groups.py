"""Each library's fastest way to reduce by integer label."""

import importlib
from functools import partial
from typing import Any

import numpy as np
from timing import Call
from workloads import Axis

import minmax as mm
from backends.common import FUSED_OPS, Binder, allow_unfused, attach_conversion, parse_op


def compute_expected(
    op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int
) -> Any:
    if op in FUSED_OPS:
        return [
            compute_expected(unfused_op, a, axis, labels, num_groups)
            for unfused_op in FUSED_OPS[op]
        ]
    rows = (a if axis is None else np.moveaxis(a, axis, 0)).reshape(labels.size, -1)
    order = np.argsort(labels, None, kind="stable")
    group_indices = np.split(order, np.bincount(labels.ravel()).cumsum()[:-1])
    results = [getattr(np, op)(rows[indices].astype("f8"), 0) for indices in group_indices]
    if "arg" in op:
        results = [
            indices[offsets] for indices, offsets in zip(group_indices, results, strict=True)
        ]
    result = np.array(results)
    return (
        result
        if axis is None
        else np.moveaxis(result.reshape(-1, *np.delete(a.shape, axis)), 0, axis)
    )


def bind_minmax(op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int) -> Call:
    ops, skip = parse_op(op)
    return partial(mm.reduce_groups, a, ops, labels, axis, num_groups=num_groups, skip=skip)


@allow_unfused
def bind_numpy(
    op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int
) -> Call | None:
    values, keys = a.ravel(), labels.ravel()
    if axis is None and op == "sum":
        return partial(np.bincount, keys, values, num_groups)
    if axis is None and op == "mean":
        return lambda: np.bincount(keys, values, num_groups) / np.bincount(keys, None, num_groups)
    ufunc = {"min": np.minimum, "max": np.maximum, "nanmin": np.fmin, "nanmax": np.fmax}.get(op)
    if axis is not None or not ufunc:
        return None

    def scatter_values() -> np.ndarray:
        result = np.full(num_groups, np.inf if "min" in op else -np.inf, a.dtype)
        ufunc.at(result, keys, values)
        return result

    return scatter_values


def make_numbagg_binder(package: str) -> Binder:
    def bind(
        op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int
    ) -> Call | None:
        function = getattr(
            importlib.import_module(package), "group_nan" + op.removeprefix("nan"), None
        )
        if not function:
            return None
        call = partial(
            function,
            a,
            labels,
            axis=axis,
            num_labels=num_groups,
            **({"ddof": 0} if op == "std" else {}),
        )
        return call if axis is None else lambda: np.moveaxis(call(), -1, axis)

    return allow_unfused(bind)


@allow_unfused
def bind_numpy_groupies(
    op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int
) -> Call | None:
    from numpy_groupies import aggregate_nb

    if op in FUSED_OPS:
        return None
    if axis is None:
        return partial(aggregate_nb, labels.ravel(), a.ravel(), op, num_groups)
    return partial(aggregate_nb, labels, a, op, num_groups, axis=axis)


def bind_polars(
    op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int
) -> Call | None:
    import polars as pl

    if axis is not None or "arg" in op:
        return None
    frame = pl.DataFrame({"key": labels.ravel(), "value": a.ravel()}, nan_to_null=True)
    value = pl.col("value")
    columns = [
        (value.std(0) if name == "std" else getattr(value, name)()).alias(name)
        for name in parse_op(op)[0]
    ]
    return attach_conversion(
        lambda: frame.group_by("key").agg(columns),
        lambda result: result.sort("key").drop("key").to_numpy().T,
    )


@allow_unfused
def bind_torch(
    op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int
) -> Call | None:
    import torch

    if op not in ("min", "max", "sum", "mean") or a.dtype.kind != "f" or axis not in (None, 0):
        return None
    values = torch.from_numpy(a.ravel() if axis is None else a)
    index = torch.from_numpy(labels.ravel()).reshape(-1, *[1] * (values.ndim - 1)).expand_as(values)
    zeros = values.new_zeros(num_groups, *values.shape[1:])
    name = op if op in ("sum", "mean") else "a" + op
    return partial(zeros.scatter_reduce, 0, index, values, name, include_self=False)


def bind_scipy_sparse(
    op: str, a: np.ndarray, axis: Axis, labels: np.ndarray, num_groups: int
) -> Call | None:
    """Multiplies by a sparse indicator matrix, whose construction is timed."""
    from scipy import sparse

    if op != "mean" or axis != 0 or a.ndim != 2:
        return None

    def multiply_indicator() -> np.ndarray:
        entries = np.ones(len(a), a.dtype), labels, np.arange(len(a) + 1)
        return sparse.csc_array(entries, (num_groups, len(a))) @ a / np.bincount(labels)[:, None]

    return multiply_indicator


PEERS: dict[str, Binder] = {
    "numpy": bind_numpy,
    "numbagg": make_numbagg_binder("numbagg"),
    "mojagg": make_numbagg_binder("mojagg"),
    "numpy-groupies": bind_numpy_groupies,
    "polars": bind_polars,
    "torch": bind_torch,
    "scipy sparse": bind_scipy_sparse,
}
