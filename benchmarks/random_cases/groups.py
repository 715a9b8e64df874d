"""Groups, against `np.bincount`, `ufunc.at`, a sort and `reduceat`, or a loop over few groups."""

import math

import numpy as np
from workloads import make_labels

from random_cases.case import Case
from random_cases.formulas import (
    COMMON_OPS,
    INDEX_OPS,
    choose_ops,
    format_combination,
    format_ops,
    format_options,
    format_plain_op,
    get_tolerance,
    list_combined_ops,
)
from random_cases.inputs import (
    EXCLUSIONS,
    Input,
    choose_item,
    draw_log_uniform,
    generate_input,
    generate_shape,
)

MAX_LOOP_GROUPS = 32
MIN_LOOP_ELEMENTS = 1000  # for each group; below this, Python's overhead dominates a loop
LABEL_DTYPES = ["int64", "int64", "int32", "uint16", "uint8"]


def scatter_extrema(
    ufunc: np.ufunc, values: np.ndarray, labels: np.ndarray, group_count: int, initial: float
) -> np.ndarray:
    result = np.full(group_count, initial, values.dtype.type)
    ufunc.at(result, labels, values)
    return result


def format_scatter(ops: tuple[str, ...], data: Input, group_count: int) -> str:
    keys, suffix = ("labels", "") if data.a.ndim == 1 else ("labels.ravel()", ".ravel()")

    def combine(ufunc: str, operand: str) -> str:
        if ufunc == "add":
            return f"np.bincount({keys}, {operand}{suffix}, {group_count})"
        initial = "np.nan" if ufunc.startswith("f") else data.format_identity(ufunc)
        if operand.endswith("!= 0)"):
            initial = str(ufunc == "minimum")
        return f"scatter_extrema(np.{ufunc}, {operand}{suffix}, {keys}, {group_count}, {initial})"

    return format_combination(ops, data, combine, f"np.bincount({keys})")


def format_sort(ops: tuple[str, ...], data: Input, axis: int) -> str:
    def combine(ufunc: str, operand: str) -> str:
        return f"np.{ufunc}.reduceat(({operand}).take(order, {axis}), starts, {axis})"

    lengths = f"lengths[:{', None' * (data.a.ndim - 1 - axis)}]"
    return f"""
order = labels.argsort(kind='stable')
lengths = np.bincount(labels)
starts = lengths.cumsum() - lengths
{format_combination(ops, data, combine, lengths)}"""


def format_loop(op: str, data: Input, axis: int | None, group_count: int) -> str:
    ndim = 1 if axis is None else data.a.ndim
    result = format_plain_op(op, data, axis or 0, f"a.take(indices, {axis})", ndim)
    if op in INDEX_OPS:
        result = f"indices[{result}]"
    return f"""
groups = [np.flatnonzero(labels == label) for label in range({group_count})]
np.stack([{result} for indices in groups], {axis or 0})"""


def generate_groups(rng: np.random.Generator, size: int) -> Case:
    shape = generate_shape(rng, size, choose_item(rng, [1, 1, 2, 2, 3]))
    axis = None if len(shape) == 1 or rng.integers(3) == 0 else int(np.argmax(shape))
    label_shape = shape if axis is None else (shape[axis],)
    group_count = draw_log_uniform(rng, 2, math.prod(label_shape) // 2)
    pattern = choose_item(rng, ["random", "random", "sorted"])
    label_dtype = np.promote_types(choose_item(rng, LABEL_DTYPES), np.min_scalar_type(group_count))
    labels = make_labels(pattern, label_shape, group_count, rng).astype(label_dtype)
    data = generate_input(rng, shape, exclusions=EXCLUSIONS)
    data.description += f"; {group_count} {pattern} {label_dtype} labels"

    can_loop = group_count <= MAX_LOOP_GROUPS and not data.exclusion
    if can_loop and rng.integers(3) == 0:
        ops = choose_ops(rng, [*INDEX_OPS, "first", "last", "median", "median"], data, [1])
        usual = format_loop(ops[0], data, axis, group_count)
    elif can_loop and axis is not None and size >= group_count * MIN_LOOP_ELEMENTS:
        ops = choose_ops(rng, COMMON_OPS, data, [1])
        usual = format_loop(ops[0], data, axis, group_count)
    else:
        ops = choose_ops(rng, list_combined_ops(data), data)
        usual = (
            format_scatter(ops, data, group_count) if axis is None else format_sort(ops, data, axis)
        )
    options = choose_item(rng, ["", f", num_groups={group_count}"]) + format_options(ops, data)
    return Case(
        data,
        f"mm.reduce_groups(a, {format_ops(ops)}, labels, {axis}{options})",
        usual,
        variables={"labels": labels, "scatter_extrema": scatter_extrema},
        tolerance=get_tolerance(ops),
    )
