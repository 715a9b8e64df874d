"""Bins: equal ones against a reshaped view, and ragged ones against `ufunc.reduceat`."""

import numpy as np

from random_cases.case import Case
from random_cases.formulas import (
    COMBINED_OPS,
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
    choose_item,
    choose_long_axes,
    draw_log_uniform,
    generate_input,
    generate_shape,
)


def format_per_axis(values: list) -> str:
    return f"({', '.join(map(str, values))})" if len(values) > 1 else str(values[0])


def generate_equal_bins(rng: np.random.Generator, shape: tuple[int, ...]) -> Case:
    axes = choose_long_axes(rng, shape)
    sizes = {axis: draw_log_uniform(rng, 2, shape[axis]) for axis in axes}
    shape = tuple(length - length % sizes.get(i, 1) for i, length in enumerate(shape))
    data = generate_input(rng, shape)
    split_shape: list[int] = []
    split_axes = []
    for i, length in enumerate(shape):
        split_shape += [length // sizes[i], sizes[i]] if i in axes else [length]
        split_axes += [len(split_shape) - 1] * (i in axes)
    choices = [*COMBINED_OPS, "first", "last", "median"] + INDEX_OPS * 2 * (len(axes) == 1)
    ops = choose_ops(rng, choices, data)
    split_axis = tuple(split_axes) if len(axes) > 1 else split_axes[0]
    starts = f"np.arange(0, {shape[axes[0]]}, {sizes[axes[0]]})"
    starts += f"[:{', None' * (len(shape) - 1 - axes[0])}]"
    results = (
        format_plain_op(op, data, split_axis, "view", len(split_shape))
        + f" + {starts}" * (op in INDEX_OPS)
        for op in ops
    )
    arguments = f"size={format_per_axis([*sizes.values()])}, axis={format_per_axis([*axes])}"
    return Case(
        data,
        f"mm.reduce_bins(a, {format_ops(ops)}, {arguments})",
        f"view = a.reshape({tuple(split_shape)})\n{', '.join(results)}",
        tolerance=get_tolerance(ops),
    )


def generate_ragged_bins(rng: np.random.Generator, shape: tuple[int, ...]) -> Case:
    axes = choose_long_axes(rng, shape)
    data = generate_input(rng, shape, exclusions=EXCLUSIONS)
    ops = choose_ops(rng, list_combined_ops(data), data)
    parameter = choose_item(rng, ["bins", "size", "edges"])
    values, statements, lengths, variables = [], [], [], {}
    for axis in axes:
        length, edges = shape[axis], f"edges_{axis}"
        bin_size = draw_log_uniform(rng, 2, length)
        bin_count = length // bin_size
        if parameter == "bins":
            values.append(bin_count)
            starts = f"np.arange({bin_count}) * {length} // {bin_count}"
        elif parameter == "size":
            values.append(bin_size)
            starts = f"np.arange(0, {length}, {bin_size})"
        else:
            variables[edges] = np.unique([0, length, *rng.integers(0, length, bin_count)])
            values.append(edges)
            starts = f"{edges}[:-1]"
        statements.append(f"starts_{axis} = {starts}")
        widths = f"np.diff({edges})" if variables else f"np.diff(starts_{axis}, append={length})"
        lengths.append(f"{widths}[:{', None' * (len(shape) - 1 - axis)}]")

    def combine(ufunc: str, operand: str) -> str:
        for axis in axes:
            operand = f"np.{ufunc}.reduceat({operand}, starts_{axis}, {axis})"
        return operand

    statements.append(format_combination(ops, data, combine, " * ".join(lengths)))
    arguments = f"{parameter}={format_per_axis(values)}, axis={format_per_axis([*axes])}"
    return Case(
        data,
        f"mm.reduce_bins(a, {format_ops(ops)}, {arguments}{format_options(ops, data)})",
        "\n".join(statements),
        variables=variables,
        tolerance=get_tolerance(ops),
    )


def generate_bins(rng: np.random.Generator, size: int) -> Case:
    shape = generate_shape(rng, size, choose_item(rng, [1, 1, 2, 2, 3]))
    return choose_item(rng, [generate_equal_bins, generate_ragged_bins])(rng, shape)
