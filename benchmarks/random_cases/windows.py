"""Sliding windows, their gradients, and cumulative extrema."""

from typing import NamedTuple

import numpy as np
from backends.windows import get_pad_widths, iterate_offsets
from numpy.lib.stride_tricks import sliding_window_view

from random_cases.case import Case
from random_cases.formulas import (
    INDEX_OPS,
    TOLERANCE,
    choose_ops,
    define_mask,
    format_combination,
    format_combined_op,
    format_ops,
    format_options,
    get_tolerance,
    list_combined_ops,
)
from random_cases.inputs import (
    EXCLUSIONS,
    FLOAT_DTYPES,
    Input,
    choose_item,
    choose_long_axes,
    draw_log_uniform,
    generate_input,
    generate_shape,
)

MAX_SIZE = 1000
MAX_SHIFTED_SIZE = 8  # up to this size, combining shifted views is faster than reducing windows
MAX_GATHERED_ELEMENTS = 30_000_000  # bounds the time of a call that reads each window separately
RUNNING_SUM_TOLERANCE = 1e-4  # a `std` from differences of cumulative sums loses half its digits


class Geometry(NamedTuple):
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    size: int
    step: int
    padding: str

    def format_arguments(self) -> str:
        axis = self.axes if len(self.axes) > 1 else self.axes[0]
        step = f", step={self.step}" * (self.step > 1)
        return f"{self.size}, {axis}{step}" + f", padding={self.padding!r}" * (
            self.padding != "valid"
        )

    def format_index(self, item: str, axes: tuple[int, ...]) -> str:
        return f"[{', '.join(item if i in axes else ':' for i in range(max(axes) + 1))}]"

    def format_crop(self) -> str:
        """The index that removes the border windows from a centered filter's result."""
        before, after = get_pad_widths(self.size, "same")
        return self.format_index(f"{before}:{-after or ''}", self.axes)

    def format_windows(self, operand: str, axes: tuple[int, ...]) -> str:
        view = f"sliding_window_view({operand}, {(self.size,) * len(axes)}, {axes})"
        return view + self.format_index(f"::{self.step}", axes) * (self.step > 1)


def generate_geometry(rng: np.random.Generator, size: int, *, is_gathered: bool) -> Geometry:
    shape = generate_shape(rng, size, choose_item(rng, [1, 1, 2, 2, 3, 4]))
    axes = choose_long_axes(rng, shape)
    if min(shape[axis] for axis in axes) < 4:
        axes = (int(np.argmax(shape)),)
    max_volume = min(MAX_SIZE, MAX_GATHERED_ELEMENTS // size) if is_gathered else MAX_SIZE
    max_size = min(int(max_volume ** (1 / len(axes))), *(shape[axis] // 2 for axis in axes))
    window_size = draw_log_uniform(rng, 2, max(2, max_size))
    step = choose_item(rng, [1, 1, 1, 1, window_size, max(2, window_size // 2)])
    paddings = ["valid"] if is_gathered or step > 1 else ["valid", "same", "causal"]
    return Geometry(shape, axes, window_size, step, choose_item(rng, paddings))


def filter_extrema(
    values: np.ndarray, ufunc: str, size: int, origin: int, axes: tuple
) -> np.ndarray:
    from scipy import ndimage

    function = ndimage.minimum_filter if "min" in ufunc else ndimage.maximum_filter
    if values.dtype.char == "e":  # SciPy has no float16
        values = values.astype(np.float32)
    if not ufunc.startswith("f"):
        return function(values, size, mode="nearest", origin=origin, axes=axes)
    identity = np.inf if "min" in ufunc else -np.inf
    filled = np.where(np.isnan(values), identity, values)
    result = function(filled, size, mode="nearest", origin=origin, axes=axes)
    result[result == identity] = np.nan
    return result


def sum_windows(values: np.ndarray, size: int, before: int, after: int, axis: int) -> np.ndarray:
    """Subtracts cumulative sums. Each end has `before` or `after` elements of zero padding."""
    values = values.swapaxes(0, axis)
    end = 1 + before + len(values)
    dtype = np.float64 if values.dtype.kind == "f" else np.int64
    totals = np.zeros_like(values, dtype, shape=(end + after, *values.shape[1:]))
    values.cumsum(0, dtype, totals[1 + before : end])
    if after:
        totals[end:] = totals[end - 1]
    return (totals[size:] - totals[:-size]).swapaxes(0, axis)


def combine_shifted(ufunc: np.ufunc, values: np.ndarray, slices: list[tuple]) -> np.ndarray:
    dtype = np.int64 if ufunc is np.add and values.dtype.kind != "f" else None
    result = ufunc(values[slices[0]], values[slices[1]], dtype=dtype, casting="unsafe")
    for index in slices[2:]:
        ufunc(result, values[index], out=result, casting="unsafe")
    return result


def list_shifted_slices(geometry: Geometry, axis: int) -> list[tuple]:
    span = geometry.shape[axis] - geometry.size + 1
    prefix = (slice(None),) * axis
    return [(*prefix, slice(i, i + span, geometry.step)) for i in range(geometry.size)]


def format_filter(ops: tuple[str, ...], data: Input, geometry: Geometry) -> str:
    shape, axes, size, step, padding = geometry
    before, after = get_pad_widths(size, padding)

    def combine(ufunc: str, operand: str) -> str:
        if step == 1 and ufunc != "add":
            origin = (size - 1) // 2 if padding == "causal" else 0
            result = f"filter_extrema({operand}, {ufunc!r}, {size}, {origin}, {axes})"
            return result + geometry.format_crop() * (padding == "valid")
        for axis in axes:
            if padding == "valid" and size <= MAX_SHIFTED_SIZE:
                operand = f"combine_shifted(np.{ufunc}, {operand}, slices[{axis}])"
            elif step == 1:
                operand = f"sum_windows({operand}, {size}, {before}, {after}, {axis})"
            else:
                operand = f"np.{ufunc}.reduce({geometry.format_windows(operand, (axis,))}, -1)"
        return operand

    if padding == "valid":
        return format_combination(ops, data, combine, str(size ** len(axes)))
    ones_shape = tuple(length if i in axes else 1 for i, length in enumerate(shape))
    return format_combination(ops, data, combine, combine("add", f"np.ones({ones_shape})"))


def format_gathered_op(op: str, data: Input, geometry: Geometry) -> str:
    shape, axes, size, step, _ = geometry
    windows = geometry.format_windows("a", axes)
    if op in INDEX_OPS:
        starts = f"np.arange(0, {shape[axes[0]] - size + 1}, {step})"
        return f"{windows}.{op}(-1) + {starts}[:{', None' * (len(shape) - 1 - axes[0])}]"
    if step == 1 and size % 2 and data.a.dtype.char != "e":
        return f"ndimage.median_filter(a, {size}, axes={axes}){geometry.format_crop()}"
    return f"np.median({windows}, {tuple(range(-len(axes), 0))})"


def generate_windows(rng: np.random.Generator, size: int) -> Case:
    from scipy import ndimage

    is_gathered = rng.integers(5) == 0
    geometry = generate_geometry(rng, size, is_gathered=is_gathered)
    data = generate_input(rng, geometry.shape, exclusions=[""] if is_gathered else EXCLUSIONS)
    if is_gathered:
        ops = choose_ops(rng, ["median"] * 2 + INDEX_OPS * (len(geometry.axes) == 1), data, [1])
        usual = format_gathered_op(ops[0], data, geometry)
    else:
        ops = choose_ops(rng, list_combined_ops(data), data)
        usual = format_filter(ops, data, geometry)
    arguments = geometry.format_arguments() + format_options(ops, data)
    functions = filter_extrema, sum_windows, combine_shifted, sliding_window_view
    return Case(
        data,
        f"mm.reduce_windows(a, {format_ops(ops)}, {arguments})",
        usual,
        variables={
            "ndimage": ndimage,
            "slices": {axis: list_shifted_slices(geometry, axis) for axis in geometry.axes},
            **{function.__name__: function for function in functions},
        },
        tolerance=RUNNING_SUM_TOLERANCE if "std" in ops else get_tolerance(ops),
    )


def compute_window_gradient(
    grad: np.ndarray, a: np.ndarray, result: np.ndarray, geometry: Geometry, ties: str
) -> np.ndarray:
    """Adds the gradient through one shifted view for each offset in the window."""
    layout = geometry.axes, geometry.size, geometry.step
    all_matches = [view == result for view in iterate_offsets(a, *layout)]
    if ties == "split":
        grad = grad / np.sum(all_matches, 0, grad.dtype)
    grad_input = np.zeros_like(a)
    for matches, view in zip(all_matches, iterate_offsets(grad_input, *layout), strict=True):
        assigned_grad = grad * matches
        view += assigned_grad
        if ties == "first":
            grad = grad - assigned_grad
    return grad_input


def generate_window_gradient(rng: np.random.Generator, size: int) -> Case:
    geometry = generate_geometry(rng, size, is_gathered=True)
    op, ties = choose_item(rng, ["min", "max"]), choose_item(rng, ["first", "split", "all"])
    arguments = f"a, {op!r}, {geometry.format_arguments()}"
    return Case(
        generate_input(rng, geometry.shape, FLOAT_DTYPES),
        f"mm.reduce_windows_backward(grad, {arguments}, ties={ties!r})",
        f"compute_window_gradient(grad, a, result, geometry, {ties!r})",
        setup_source=f"result = mm.reduce_windows({arguments})\ngrad = np.full_like(result, 3)",
        variables={"compute_window_gradient": compute_window_gradient, "geometry": geometry},
        tolerance=TOLERANCE,
    )


def generate_cumulative(rng: np.random.Generator, size: int) -> Case:
    data = generate_input(rng, generate_shape(rng, size), exclusions=EXCLUSIONS)
    op, axis = choose_item(rng, ["min", "max"]), rng.integers(data.a.ndim)
    usual = format_combined_op(op, data, lambda ufunc, x: f"np.{ufunc}.accumulate({x}, {axis})")
    call_source = f"mm.cum{op}(a, {axis}{format_options([op], data)})"
    return Case(data, call_source, define_mask(usual, data))
