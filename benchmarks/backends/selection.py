"""Each library's fastest way to compute a median, quantiles, the top k or a median filter."""

from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from timing import Call
from workloads import Axis

import minmax as mm
from backends.common import (
    Binder,
    attach_conversion,
    bind_onnx_node,
    find_function,
    move_axes_last,
    normalize_axes,
)


def get_values(result: Any) -> Any:
    """Drops the indices of a top-k result: libraries order ties differently."""
    return result[0]


def compute_expected(
    op: str, a: np.ndarray, axis: Axis, q: Any = 0.5, k: int = 0, size: int = 0
) -> Any:
    if op == "top_k":
        return np.flip(np.sort(a, axis), axis).take(range(k), axis)
    if op == "window_median":
        axes = normalize_axes(a, axis)
        return np.median(
            sliding_window_view(a, (size,) * len(axes), axes), tuple(range(-len(axes), 0))
        )
    return (np.nanquantile if op.startswith("nan") else np.quantile)(a.astype("f8"), q, axis)


def bind_minmax(op: str, a: np.ndarray, axis: Axis, **options: Any) -> Call:
    if op == "window_median":
        return partial(mm.reduce_windows, a, "median", axis=axis, **options)
    call = partial(getattr(mm, op), a, *options.values(), axis=axis)
    return attach_conversion(call, get_values) if op == "top_k" else call


def bind_numpy(op: str, a: np.ndarray, axis: Axis, **options: Any) -> Call | None:
    if op == "window_median":
        return None
    if op != "top_k":
        return partial(getattr(np, op), a, *options.values(), axis=axis)
    if hasattr(np, "top_k"):  # from NumPy 2.6
        return attach_conversion(partial(np.top_k, a, options["k"], axis=axis), get_values)

    def select_top() -> Any:
        indices = np.argpartition(a, -options["k"], axis).take(range(-options["k"], 0), axis)
        values = np.take_along_axis(a, indices, axis)
        order = np.flip(values.argsort(axis), axis)
        return np.take_along_axis(values, order, axis), np.take_along_axis(indices, order, axis)

    return attach_conversion(select_top, get_values)


def bind_numpy_sort(op: str, a: np.ndarray, axis: Axis, q: Any = 0.5, **_: Any) -> Call | None:
    """NumPy's vectorized sort is often faster than np.median and np.nanquantile."""
    if op in ("top_k", "window_median"):
        return None

    def interpolate_sorted() -> Any:
        rows = np.array(move_axes_last(a, axis), order="C")
        rows.sort()
        count = rows.shape[-1] - (
            np.isnan(rows).sum(-1) if op.startswith("nan") else np.zeros(rows.shape[:-1], int)
        )
        results = []
        for rank in (fraction * (count - 1) for fraction in np.atleast_1d(q)):
            low, high = (
                np.take_along_axis(rows, f(rank).astype(int)[..., None], -1)[..., 0]
                for f in (np.floor, np.ceil)
            )
            results.append(low + (high - low) * (rank % 1))
        return results

    return interpolate_sorted


def bind_numpy_partition(op: str, a: np.ndarray, axis: Axis, q: Any = 0.5, **_: Any) -> Call | None:
    """A partition at one index is vectorized; np.quantile partitions at several, which is not."""
    if op not in ("median", "quantile"):
        return None

    def interpolate_partitioned() -> Any:
        rows, results = np.array(move_axes_last(a, axis), order="C"), []
        for rank in np.atleast_1d(q) * (rows.shape[-1] - 1):
            index = int(rank)
            rows.partition(index)
            low = rows[..., index].astype("f8")
            results.append(
                low + (rows[..., index + 1 :].min(-1) - low) * (rank % 1) if rank % 1 else low
            )
        return results

    return interpolate_partitioned


def bind_opencv(
    op: str, a: np.ndarray, axis: Axis, q: Any = 0.5, size: int = 0, **_: Any
) -> Call | None:
    import cv2

    if op == "window_median" and axis == (0, 1):
        radius = size // 2
        return lambda: cv2.medianBlur(a, size)[radius:-radius, radius:-radius]
    if (
        op not in ("median", "quantile")
        or a.dtype not in ("u1", "u2")
        or axis not in (None, (0, 1))
    ):
        return None
    level_count = 1 << 8 * a.itemsize
    image = a.reshape(len(a), -1) if axis is None else a

    def interpolate_histogram(channel: int) -> Any:
        cumulative = cv2.calcHist([image], [channel], None, [level_count], [0, level_count]).cumsum(
            dtype="f8"
        )
        rank = np.asarray(q) * (cumulative[-1] - 1)
        low, high = (cumulative.searchsorted(f(rank), "right") for f in (np.floor, np.ceil))
        return low + (high - low) * (rank % 1)

    return lambda: np.transpose(
        [interpolate_histogram(c) for c in range(1 if axis is None else a.shape[2])]
    )


def bind_scipy(op: str, a: np.ndarray, axis: Axis, size: int = 0, **_: Any) -> Call | None:
    from scipy import ndimage

    interior = (slice(size // 2, -(size // 2)),) * a.ndim
    return (lambda: ndimage.median_filter(a, size)[interior]) if op == "window_median" else None


def bind_bottleneck(op: str, a: np.ndarray, axis: Axis, size: int = 0, **_: Any) -> Call | None:
    import bottleneck as bn

    if op == "window_median" and axis == 0:
        return lambda: bn.move_median(a, size, axis=0)[size - 1 :]
    return partial(getattr(bn, op), a, axis) if op in ("median", "nanmedian") else None


def make_binder(package: str, *, always_skips_nan: bool) -> Binder:
    """Returns the binder of a library whose functions have NumPy's names and signatures."""

    def bind(op: str, a: np.ndarray, axis: Axis, **options: Any) -> Call | None:
        function = find_function(package, op, always_skips_nan)
        if function and isinstance(axis, tuple) and not always_skips_nan:
            return lambda: function(move_axes_last(a, axis), *options.values(), axis=-1)
        return function and partial(function, a, *options.values(), axis=axis)

    return bind


def bind_fastpercentile(op: str, a: np.ndarray, axis: Axis, q: Any = 0.5, **_: Any) -> Call | None:
    import fastpercentile

    if not op.endswith(("median", "quantile")) or op == "window_median":
        return None
    function = fastpercentile.nanpercentile if op.startswith("nan") else fastpercentile.percentile
    return partial(function, a, np.multiply(q, 100).tolist(), axis)


def bind_polars(
    op: str, a: np.ndarray, axis: Axis, q: Any = 0.5, k: int = 0, size: int = 0
) -> Call | None:
    import polars as pl

    if op.startswith("nan") or (axis is not None and (axis != 0 or a.ndim > 2)):
        return None
    frame = pl.DataFrame(a.reshape(-1, 1) if axis is None else a.reshape(len(a), -1), orient="row")
    if op == "window_median":
        return lambda: frame.select(pl.all().rolling_median(size))[size - 1 :]
    return (
        None if op == "top_k" else lambda: [frame.quantile(f, "linear") for f in np.atleast_1d(q)]
    )


def bind_torch(
    op: str, a: np.ndarray, axis: Axis, q: Any = 0.5, k: int = 0, **_: Any
) -> Call | None:
    import torch

    tensor = torch.from_numpy(a)
    if op == "top_k":
        return attach_conversion(partial(torch.topk, tensor, k, axis), get_values)
    return (
        (lambda: torch.median(tensor, axis).values)
        if op == "median" and isinstance(axis, int)
        else None
    )


def bind_onnxruntime(op: str, a: np.ndarray, axis: Axis, k: int = 0, **_: Any) -> Call | None:
    return (
        attach_conversion(bind_onnx_node("TopK", a, [k], 2, axis=axis), get_values)
        if op == "top_k"
        else None
    )


def bind_jax(op: str, a: np.ndarray, axis: Axis, k: int = 0, **_: Any) -> Call | None:
    import jax

    if op != "top_k" or axis != a.ndim - 1:
        return None
    compiled, x = jax.jit(lambda x: jax.lax.top_k(x, k)), jax.device_put(a)
    return attach_conversion(lambda: jax.block_until_ready(compiled(x)), get_values)


PEERS: dict[str, Binder] = {
    "numpy": bind_numpy,
    "numpy sort": bind_numpy_sort,
    "numpy partition": bind_numpy_partition,
    "opencv": bind_opencv,
    "scipy": bind_scipy,
    "bottleneck": bind_bottleneck,
    "numbagg": make_binder("numbagg", always_skips_nan=True),
    "mojagg": make_binder("mojagg", always_skips_nan=True),
    "reducers": make_binder("reducers", always_skips_nan=False),
    "fastpercentile": bind_fastpercentile,
    "polars": bind_polars,
    "torch": bind_torch,
    "onnxruntime": bind_onnxruntime,
    "jax": bind_jax,
}
