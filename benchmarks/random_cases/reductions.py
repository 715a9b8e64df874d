"""Reductions along axes, called directly, with `out=` or through a plan; masks and gradients."""

import numpy as np
from workloads import Axis

from random_cases.case import Case
from random_cases.formulas import (
    COMBINED_OPS,
    INDEX_OPS,
    NAN_FUNCTION_OPS,
    TOLERANCE,
    choose_ops,
    define_mask,
    format_excluding_op,
    format_ops,
    format_reduction,
    get_tolerance,
)
from random_cases.inputs import (
    ALL_DTYPES,
    EXCLUSIONS,
    FLOAT_DTYPES,
    Input,
    choose_item,
    generate_axis,
    generate_input,
    generate_shape,
)

FUSED_FUNCTIONS = {"minmax": ("min", "max"), "argminmax": ("argmin", "argmax")}
MASKED_OPS = ["min", "max", "sum", "mean", "var", "std", "count"]
OPS_WITH_NUMPY_OUT = {"min", "max", "argmin", "argmax", "sum", "mean", "var", "std", "any", "all"}
INTERFACES = ["direct"] * 4 + ["out", "plan"]


def generate_sliced_input(
    rng: np.random.Generator, size: int, dtypes: list[str], exclusions: list[str]
) -> tuple[Input, Axis]:
    """Returns an input and its reduced axes. No slice is empty."""
    shape = generate_shape(rng, size)
    axis = generate_axis(rng, len(shape))
    axes = tuple(range(len(shape))) if axis is None else tuple(np.atleast_1d(axis))
    return generate_input(rng, shape, dtypes, exclusions=exclusions, nonempty_axes=axes), axis


def list_ops(data: Input, axis: Axis) -> list[str]:
    if data.exclusion == "masked":
        return MASKED_OPS
    index_ops = [] if isinstance(axis, tuple) else INDEX_OPS * 3  # NumPy takes only one axis
    return COMBINED_OPS + index_ops + (["count"] * 2 if data.exclusion else ["first", "last"])


def make_case(
    rng: np.random.Generator, data: Input, ops: tuple[str, ...], axis: Axis, call_source: str
) -> Case:
    """Runs `call_source`, or the same reduction through another interface."""
    reference = format_reduction(ops, data, axis)
    case = Case(data, call_source, reference, reference, tolerance=get_tolerance(ops))
    interface = choose_item(rng, INTERFACES)
    if interface == "plan":
        arguments = f"a.shape, a.dtype, {format_ops(ops)}, {axis}{data.option_source}"
        case.setup_source = f"plan = mm.plan({arguments})"
        case.minmax_source = "plan(a)"
    elif interface == "out":
        allocation = "np.array({})" if len(ops) == 1 else "tuple(map(np.array, {}))"
        case.setup_source = f"out = {allocation.format(call_source)}"
        case.minmax_source = f"{call_source[:-1]}, out=out)"
        if len(ops) == 1 and ops[0] in OPS_WITH_NUMPY_OUT and data.exclusion != "masked":
            case.usual_source = f"{reference[:-1]}, out=out)"
    return case


def generate_reduction(rng: np.random.Generator, size: int) -> Case:
    data, axis = generate_sliced_input(rng, size, ALL_DTYPES, [*EXCLUSIONS, "masked"])
    choices = list_ops(data, axis)
    choices = choices + ["minmax"] * 3 + ["argminmax"] * ("argmin" in choices)
    (name,) = choose_ops(rng, choices, data, [1])
    if data.exclusion == "nan" and name in NAN_FUNCTION_OPS | {"minmax"}:
        call_source = f"mm.nan{name}(a, {axis})"
    else:
        call_source = f"mm.{name}(a, {axis}{data.option_source})"
    return make_case(rng, data, FUSED_FUNCTIONS.get(name, (name,)), axis, call_source)


def generate_several_ops(rng: np.random.Generator, size: int) -> Case:
    data, axis = generate_sliced_input(rng, size, ALL_DTYPES, EXCLUSIONS)
    ops = choose_ops(rng, list_ops(data, axis), data, [2, 2, 3, 4])
    return make_case(rng, data, ops, axis, f"mm.reduce(a, {ops}, {axis}{data.option_source})")


def generate_broadcast(rng: np.random.Generator, size: int) -> Case:
    if rng.integers(3) == 0:
        data = generate_input(rng, generate_shape(rng, size, int(rng.integers(3, 6))))
        usual = "np.stack([a.min((-3, -2, -1)), a.max((-3, -2, -1))], -1)"
        return Case(data, "mm.batch_minmax(a)", usual)
    data = generate_input(rng, generate_shape(rng, size))
    ndim = data.a.ndim
    axes = tuple(sorted(rng.permutation(ndim)[: rng.integers(1, max(2, ndim))].tolist()))
    shape = tuple(1 if i in axes else length for i, length in enumerate(data.a.shape))
    op = choose_item(rng, ["sum", "sum", "mean", "min", "max"])
    usual = f"a.{op}({axes}, keepdims=True)"
    return Case(data, f"mm.reduce_to(a, {shape}, {op!r})", usual, tolerance=get_tolerance([op]))


def format_gradient(op: str, ties: str, axis: Axis, extremum: str, data: Input) -> str:
    matches = f"(a == {extremum})" + " & valid" * (data.exclusion == "where")
    if ties == "mask":
        return matches
    if ties == "all":
        return f"({matches}) * grad"
    if ties == "split":
        count = f"matches.sum({axis}, keepdims=True).astype(a.dtype)"
        return f"(matches := {matches}) * (grad / {count})"
    return f"scatter_gradient(a, a.arg{op}({axis}, keepdims=True), grad, {axis})"


def scatter_gradient(a: np.ndarray, indices: np.ndarray, grad: np.ndarray, axis: int) -> np.ndarray:
    result = np.zeros_like(a)
    np.put_along_axis(result, indices, grad, axis)
    return result


def generate_gradient(rng: np.random.Generator, size: int) -> Case:
    ties = choose_item(rng, ["mask", "mask", "split", "split", "all", "first"])
    dtypes = ALL_DTYPES if ties == "mask" else FLOAT_DTYPES
    data, axis = generate_sliced_input(rng, size, dtypes, EXCLUSIONS)
    if ties == "first" and (data.exclusion or not isinstance(axis, int)):
        ties = "split"
    name = choose_item(rng, ["min", "max"] if ties == "mask" else ["min", "max", "minmax"])
    ops = FUSED_FUNCTIONS.get(name, (name,))
    options = f"{axis}{data.option_source}"
    setup = [f"saved_{op} = mm.{op}(a, {options}, keepdims=True)" for op in ops]
    setup.append(f"grad = np.full(saved_{ops[0]}.shape, 3, a.dtype.type)")
    if rng.integers(2):
        extrema = [f"saved_{op}" for op in ops]
        options += f", result=({', '.join(extrema)})"
    elif data.exclusion:
        extrema = [f"{format_excluding_op(op, data, axis)[:-1]}, keepdims=True)" for op in ops]
    else:
        extrema = [f"a.{op}({axis}, keepdims=True)" for op in ops]
    terms = (format_gradient(op, ties, axis, x, data) for op, x in zip(ops, extrema, strict=True))
    if ties == "mask":
        call_source = f"mm.{name}_mask(a, {options})"
    else:
        grad = ", ".join(["grad"] * len(ops))
        call_source = f"mm.{name}_backward(({grad}), a, {options}, ties={ties!r})"
    return Case(
        data,
        call_source,
        define_mask(" + ".join(terms), data),
        setup_source="\n".join(setup),
        variables={"scatter_gradient": scatter_gradient},
        tolerance=TOLERANCE,
    )
