"""The NumPy source that a user would write for each op."""

from collections.abc import Callable, Sequence

import numpy as np
from workloads import Axis

from random_cases.inputs import Input, choose_item

# Takes a ufunc's name and its operand's source, and returns the source that reduces each slice.
Combiner = Callable[[str, str], str]

COMMON_OPS = ["min", "max", "max", "sum", "mean", "mean", "std"]
COMBINED_OPS = [
    *COMMON_OPS * 2,
    "var",
    "absmax",
    "ptp",
    "sum_square",
    "count_nonzero",
    "any",
    "all",
]
INDEX_OPS = ["argmin", "argmax"]
ROUNDED_OPS = {"sum", "mean", "sum_square", "var", "std", "ptp", "median"}
NAN_FUNCTION_OPS = {"min", "max", "argmin", "argmax", "sum", "mean", "var", "std", "median"}
TOLERANCE = 1e-6


def choose_ops(
    rng: np.random.Generator, choices: Sequence[str], data: Input, counts: Sequence[int] = (1, 1, 2)
) -> tuple[str, ...]:
    is_bool = data.a.dtype.kind == "b"
    supported_ops = [op for op in choices if not (is_bool and op == "ptp")]
    ops: dict[str, None] = {}
    op_count = min(choose_item(rng, counts), len(set(supported_ops)))
    while len(ops) < op_count:
        ops[choose_item(rng, supported_ops)] = None
    return tuple(ops)


def format_ops(ops: tuple[str, ...]) -> str:
    return repr(ops if len(ops) > 1 else ops[0])


def get_tolerance(ops: Sequence[str]) -> float:
    return TOLERANCE if ROUNDED_OPS.intersection(ops) else 0.0


def format_square_dtype(data: Input) -> str:
    if data.is_float:
        return "None"
    return "np.int64" if data.a.itemsize < 4 else "np.float64"


def format_plain_op(op: str, data: Input, axis: Axis, operand: str = "a", ndim: int = 0) -> str:
    """The reduction of `operand` with no exclusion. `ndim` is by default that of the input."""
    all_axes = list(range(ndim or data.a.ndim))
    axes = all_axes if axis is None else np.atleast_1d(axis).tolist()
    if op in ("first", "last"):
        position = "0" if op == "first" else "-1"
        return f"{operand}[{', '.join(position if i in axes else ':' for i in all_axes)}].copy()"
    if op == "sum_square":
        kept_axes = [i for i in all_axes if i not in axes]
        operands = f"{operand}, {all_axes}, " * 2
        return f"np.einsum({operands}{kept_axes}, dtype={format_square_dtype(data)})"
    if op == "absmax":
        return f"np.abs({operand}).max({axis})"
    if op in ("ptp", "count_nonzero", "median"):
        return f"np.{op}({operand}, {axis})"
    return f"{operand}.{op}({axis})"


def format_excluding_op(op: str, data: Input, axis: Axis) -> str:
    """The reduction of the elements where `valid` is True."""
    if data.exclusion == "nan" and op in NAN_FUNCTION_OPS:
        return f"np.nan{op}(a, {axis})"
    if op in ("min", "max"):
        return f"a.{op}({axis}, where=valid, initial={data.format_identity(op)})"
    if op == "ptp":
        return " - ".join(format_excluding_op(name, data, axis) for name in ("max", "min"))
    if op == "count":
        return f"np.count_nonzero(valid, {axis})"
    if op in ("sum", "mean", "var", "std", "any", "all"):
        return f"a.{op}({axis}, where=valid)"
    if op == "sum_square":
        return f"np.square(a, dtype={format_square_dtype(data)}).sum({axis}, where=valid)"
    fill_value = data.format_identity(op) if op in INDEX_OPS else 0
    return format_plain_op(op, data, axis, f"np.where(valid, a, {fill_value})")


def define_mask(source: str, data: Input) -> str:
    return f"valid = {data.mask_source}\n{source}" if "valid" in source else source


def format_reduction(ops: Sequence[str], data: Input, axis: Axis) -> str:
    format_op = format_excluding_op if data.option_source else format_plain_op
    return define_mask(", ".join(format_op(op, data, axis) for op in ops), data)


def format_combined_op(op: str, data: Input, combine: Combiner) -> str:
    def fill_excluded(value: object) -> str:
        return f"np.where(valid, a, {value})" if data.exclusion else "a"

    def format_op(name: str) -> str:
        return format_combined_op(name, data, combine)

    if op in ("min", "max"):
        if data.exclusion == "nan":
            return combine(f"f{op}", "a")
        return combine(f"{op}imum", fill_excluded(data.format_identity(op)))
    if op in ("var", "std"):
        squares = combine("add", f"np.square({fill_excluded(0)}, dtype=np.float64)")
        variance = f"np.maximum({squares} / count - ({format_op('mean')}) ** 2, 0)"
        return variance if op == "var" else f"np.sqrt({variance})"
    if op == "ptp":
        return f"{format_op('max')} - {format_op('min')}"
    if op == "mean":
        return f"{format_op('sum')} / count"
    ufunc, operand = {
        "absmax": ("maximum", f"np.abs({fill_excluded(0)})"),
        "sum": ("add", fill_excluded(0)),
        "sum_square": ("add", f"np.square({fill_excluded(0)}, dtype={format_square_dtype(data)})"),
        "count_nonzero": ("add", f"({fill_excluded(0)} != 0)"),
        "any": ("maximum", f"({fill_excluded(0)} != 0)"),
        "all": ("minimum", f"({fill_excluded(1)} != 0)"),
    }[op]
    return combine(ufunc, operand)


def format_combination(
    ops: Sequence[str], data: Input, combine: Combiner, length_source: str
) -> str:
    """Builds `ops` from ufunc reductions of slices that have `length_source` elements."""
    source = ", ".join(format_combined_op(op, data, combine) for op in ops)
    if "/ count" in source:
        source = f"count = {combine('add', 'valid') if data.exclusion else length_source}\n{source}"
    return define_mask(source, data)


def list_combined_ops(data: Input) -> list[str]:
    """Omits the ops for which `format_combination` has no result in an empty slice."""
    return [op for op in COMBINED_OPS if not (data.exclusion and op in ("ptp", "absmax"))]


def format_options(ops: Sequence[str], data: Input) -> str:
    """The options with which minmax matches `format_combination`, in empty slices too."""
    if data.exclusion in ("", "nan") or not {"min", "max"}.intersection(ops):
        return data.option_source
    values = [data.format_identity(op) if op in ("min", "max") else "None" for op in ops]
    return f"{data.option_source}, empty=({', '.join(values)})"
