"""ONNX's reductions, pooling and TopK, at every opset, for `onnx.reference.ReferenceEvaluator`.

Examples
--------
>>> import numpy as np, onnx.reference, minmax.onnx
>>> node = onnx.helper.make_node("ReduceMin", ["x", "axes"], ["y"], keepdims=0)
>>> evaluator = onnx.reference.ReferenceEvaluator(node, new_ops=minmax.onnx.OPS)
>>> evaluator.run(None, {"x": np.array([[3, 1], [2, 4]]), "axes": np.array([1])})
[array([1, 2])]
"""

from __future__ import annotations

import abc
import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

import minmax as mm

try:
    from onnx.reference.op_run import OpRun
    from onnx.reference.ops import load_op
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError("minmax.onnx needs ONNX: pip install onnx") from _error

__all__ = ["OPS"]

_Outputs = tuple[NDArray[Any], ...]


class _Reduce(OpRun):
    """Base class of the Reduce operators. The evaluator selects a subclass by its class name.

    One signature covers every opset: `axes` is a keyword argument where it is an attribute, and a
    positional argument where it is an input (from opset 18, or 13 for ReduceSum).
    """

    op: ClassVar[str]

    def _run(
        self,
        data: NDArray[Any],
        axes: ArrayLike | None = None,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> tuple[NDArray[Any]]:
        axis_tuple = () if axes is None else tuple(np.ravel(axes).tolist())
        axis = axis_tuple if axis_tuple or noop_with_empty_axes else None
        options = self._get_options(data.dtype)
        return (np.asarray(mm.reduce(data, self.op, axis, keepdims=bool(keepdims), **options)),)

    def _get_options(self, dtype: np.dtype[Any]) -> dict[str, Any]:
        # ONNX's sums have the input's dtype. An integer mean of an empty slice cannot be NaN.
        return {"dtype": dtype, "empty": 0} if dtype.kind in "iu" else {}


def _get_dtype_limits(dtype: np.dtype[Any]) -> tuple[float, float]:
    """Return the minimum and maximum of `dtype`: the identities of ReduceMax and ReduceMin."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)


class ReduceMin(_Reduce):
    op = "min"

    def _get_options(self, dtype: np.dtype[Any]) -> dict[str, Any]:
        return {"empty": _get_dtype_limits(dtype)[1]}


class ReduceMax(_Reduce):
    op = "max"

    def _get_options(self, dtype: np.dtype[Any]) -> dict[str, Any]:
        return {"empty": _get_dtype_limits(dtype)[0]}


class ReduceSum(_Reduce):
    op = "sum"


class ReduceMean(_Reduce):
    op = "mean"


class ReduceSumSquare(_Reduce):
    op = "sum_square"


class _ArgReduce(OpRun):
    """Base class of ArgMin and ArgMax. `select_last_index` searches a reversed view."""

    op: ClassVar[str]

    def _run(
        self, data: NDArray[Any], axis: int = 0, keepdims: int = 1, select_last_index: int = 0
    ) -> tuple[NDArray[np.int64]]:
        view = np.flip(data, axis) if select_last_index else data
        index = np.asarray(mm.reduce(view, self.op, axis, keepdims=bool(keepdims)), np.int64)
        if select_last_index:
            np.subtract(data.shape[axis] - 1, index, out=index)
        return (index,)


class ArgMin(_ArgReduce):
    op = "argmin"


class ArgMax(_ArgReduce):
    op = "argmax"


class _GlobalPool(_Reduce):
    def _run(self, data: NDArray[Any], *args: Any, **kwargs: Any) -> tuple[NDArray[Any]]:
        return super()._run(data, range(2, data.ndim), noop_with_empty_axes=1)


class GlobalMaxPool(_GlobalPool, ReduceMax):
    pass


class GlobalAveragePool(_GlobalPool, ReduceMean):
    pass


class _OpWithFallback(OpRun):
    """Base class of the operators that delegate some cases to ONNX's own implementation."""

    @abc.abstractmethod
    def _try_run(self, *args: Any, **kwargs: Any) -> _Outputs | None:
        """Return the outputs, or None if minmax does not cover the case."""

    def _run(self, *inputs: NDArray[Any], **attributes: Any) -> _Outputs:
        return self._try_run(*inputs, **attributes) or self._run_fallback(inputs, attributes)

    def _run_fallback(self, inputs: tuple[NDArray[Any], ...], attributes: dict[str, Any]) -> Any:
        op_class = load_op(self.domain, self.op_type, self.run_params["opsets"][self.domain])
        # Inside a function, an attribute of the node may refer to an attribute of the function.
        linked_attributes = {
            attribute.ref_attr_name: attributes[attribute.name]
            for attribute in self.onnx_node.attribute
            if attribute.ref_attr_name
        }
        fallback = op_class(self.onnx_node, self.run_params)
        return fallback.run(*inputs, linked_attributes=linked_attributes or None)


def _contains_nan(array: NDArray[Any]) -> bool:
    """ONNX's pooling and TopK order or skip NaN differently from minmax."""
    return array.dtype.kind not in "iub" and math.isnan(mm.max(array, empty=0))


class _WindowAxis(NamedTuple):
    size: int
    step: int
    before: int
    after: int
    overhang: int  # how far `ceil_mode` extends the last window past the padding


def _translate_axis(
    length: int, size: int, step: int, pads: tuple[int, int], auto_pad: str, ceil_mode: int
) -> _WindowAxis | None:
    """Return the windows of one spatial axis, or None if one of them would be empty."""
    before, after = pads
    if auto_pad in ("SAME_UPPER", "SAME_LOWER"):
        total = (length - 1) // step * step + size - length
        before = (total + (auto_pad == "SAME_LOWER")) // 2
        after = total - before
    last_start = length + before + after - size  # in the padded axis, for a step of 1
    if not (0 <= before < size and 0 <= after < size and last_start >= 0 and length > 0):
        return None
    overhang = -last_start % step if ceil_mode else 0
    starts_in_padding = last_start + overhang >= before + length
    return _WindowAxis(size, step, before, after, 0 if starts_in_padding else overhang)


def _translate_windows(
    shape: tuple[int, ...],
    *,
    kernel_shape: list[int],
    strides: list[int] | None = None,
    pads: list[int] | None = None,
    dilations: list[int] | None = None,
    auto_pad: str = "NOTSET",
    ceil_mode: int = 0,
) -> list[_WindowAxis] | None:
    """Return the windows of the spatial axes, or None if `reduce_windows` cannot express them."""
    ndim = len(shape) - 2
    if any(dilation != 1 for dilation in dilations or ()):
        return None
    if auto_pad != "NOTSET" and (ceil_mode or any(pads or ())):
        return None
    strides = strides or [1] * ndim
    pads = pads or [0] * (2 * ndim)
    if not (len(kernel_shape) == len(strides) == len(pads) / 2 == ndim) or min(strides) < 1:
        raise ValueError(
            f"kernel_shape={kernel_shape}, strides={strides} and pads={pads} do not describe "
            f"windows of an input of shape {shape}"
        )
    windows = []
    for index, (length, size, step) in enumerate(
        zip(shape[2:], kernel_shape, strides, strict=True)
    ):
        axis_pads = pads[index], pads[ndim + index]
        window = _translate_axis(length, size, step, axis_pads, auto_pad, ceil_mode)
        if window is None:
            return None
        windows.append(window)
    return windows


def _pool_windows(
    data: NDArray[Any], ops: tuple[str, ...], windows: list[_WindowAxis]
) -> _Outputs | None:
    """Return the result of each of `ops`, or None if a window contains NaN."""
    outputs: _Outputs = mm.reduce_windows(
        data,
        ops,
        tuple(window.size for window in windows),
        tuple(range(2, data.ndim)),
        step=tuple(window.step for window in windows),
        padding=tuple((window.before, window.after + window.overhang) for window in windows),
    )
    return None if _contains_nan(outputs[0]) else outputs


class MaxPool(_OpWithFallback):
    def _try_run(
        self, data: NDArray[Any], storage_order: int = 0, **attributes: Any
    ) -> _Outputs | None:
        windows = _translate_windows(data.shape, **attributes)
        has_indices = len(self.output) > 1
        if windows is None or (has_indices and storage_order):
            return None
        outputs = _pool_windows(data, ("max", "argmax") if has_indices else ("max",), windows)
        if outputs is None or not has_indices:
            return outputs
        # ONNX's indices count over the whole tensor, and minmax's over the spatial axes.
        offsets = np.arange(math.prod(data.shape[:2]), dtype=np.int64) * math.prod(data.shape[2:])
        return outputs[0], outputs[1] + offsets.reshape(data.shape[:2] + (1,) * len(windows))


class AveragePool(_OpWithFallback):
    def _try_run(
        self, data: NDArray[Any], count_include_pad: int = 0, **attributes: Any
    ) -> _Outputs | None:
        windows = _translate_windows(data.shape, **attributes)
        if windows is None or data.dtype.kind in "iub":
            return None
        widths = [(window.before, window.after) for window in windows]
        if count_include_pad and np.any(widths):  # minmax's padding has no values.
            data = np.pad(data, [(0, 0), (0, 0), *widths])
            windows = [window._replace(before=0, after=0) for window in windows]
        return _pool_windows(data, ("mean",), windows)


class TopK(_OpWithFallback):
    """`k` is an attribute at opset 1, and then an input. As in ONNX, results are always sorted."""

    def _try_run(
        self, data: NDArray[Any], k: ArrayLike, axis: int = -1, largest: int = 1, sorted: int = 1
    ) -> _Outputs | None:
        if largest and _contains_nan(data):
            return None
        count = np.asarray(k).item()
        values, indices = mm.top_k(
            data, count, axis=axis, mode="largest" if largest else "smallest"
        )
        return values, indices.astype(np.int64, copy=False)


#: The value for ``ReferenceEvaluator(model, new_ops=...)``.
OPS: list[type[OpRun]] = [
    ReduceMin,
    ReduceMax,
    ReduceSum,
    ReduceMean,
    ReduceSumSquare,
    ArgMin,
    ArgMax,
    GlobalMaxPool,
    GlobalAveragePool,
    MaxPool,
    AveragePool,
    TopK,
]
