"""The adapters, each against its library's own call."""

import numpy as np

from random_cases.case import Case
from random_cases.formulas import COMMON_OPS, INDEX_OPS, TOLERANCE, choose_ops, get_tolerance
from random_cases.inputs import (
    NATIVE_LAYOUTS,
    WIDE_FLOAT_DTYPES,
    choose_item,
    draw_log_uniform,
    generate_axis,
    generate_input,
    generate_shape,
)

DTYPES = [*WIDE_FLOAT_DTYPES, "uint8", "int16", "int32", "int64"]
ONNX_REDUCTIONS = ["ReduceMin", "ReduceMax", "ReduceSum", "ReduceMean", "ReduceSumSquare"]

TORCH_SETUP = """
import torch, minmax.torch
torch.set_num_threads(mm.get_num_threads())
x = torch.from_numpy(a)
"""
ONNX_SETUP = """
import minmax.onnx, onnx.helper, onnx.reference
inputs = dict(x=a, {constant})
node = onnx.helper.make_node({op_type!r}, list(inputs), {outputs}, {attributes})
with_minmax = onnx.reference.ReferenceEvaluator(node, new_ops=minmax.onnx.OPS)
without_minmax = onnx.reference.ReferenceEvaluator(node)
"""
XARRAY_SETUP = """
import xarray as xr, minmax.xarray
x = xr.DataArray(a, dict(month=('time', np.arange(len(a)) % 12)), ('time', 'y', 'x'))
"""


def generate_image_shape(rng: np.random.Generator, size: int) -> tuple[int, int, int]:
    height = draw_log_uniform(rng, 8, 256)
    width = draw_log_uniform(rng, height, 2 * height)
    return -(-size // (height * width)), height, width


def generate_torch(rng: np.random.Generator, size: int) -> Case:
    name = choose_item(rng, ["amin", "amax", "aminmax", "max_pool2d"])
    if name == "max_pool2d":
        shape, module = generate_image_shape(rng, size), "torch.nn.functional"
        arguments = choose_item(rng, ["2", "3, 2, 1", "3, 1, 1", "5, 1, 2"])
    else:
        shape, module = generate_shape(rng, size), "torch"
        axis = generate_axis(rng, len(shape), allows_several=name != "aminmax")
        arguments = "" if axis is None else f"dim={axis}"
    is_training = rng.integers(2)
    dtypes = WIDE_FLOAT_DTYPES if is_training or name == "max_pool2d" else DTYPES
    source = f"{{}}.{name}(x, {arguments})"
    if is_training:
        source = f"y = {source}\ntorch.autograd.grad(y, x, grad)"
    setup = TORCH_SETUP
    if is_training:
        setup += f"y = {module}.{name}(x, {arguments})\nx.requires_grad_()\n"
        setup += "grad = [torch.ones_like(item) for item in (y if isinstance(y, tuple) else [y])]"
    return Case(
        generate_input(rng, shape, dtypes, layouts=NATIVE_LAYOUTS),
        source.format("minmax.torch"),
        source.format(module),
        setup_source=setup,
        tolerance=TOLERANCE * is_training,
    )


def generate_onnx(rng: np.random.Generator, size: int) -> Case:
    """Omits MaxPool and AveragePool, whose reference implementations take minutes."""
    op_type = choose_item(rng, [*ONNX_REDUCTIONS, "ArgMin", "ArgMax", "TopK", "GlobalAveragePool"])
    shape = generate_shape(rng, size)
    axis = int(rng.integers(len(shape)))
    constant, attributes, outputs = "", f"axis={axis}", ["y"]
    if op_type in ONNX_REDUCTIONS:
        constant, attributes = f"axes=np.array([{axis}])", ""
    elif op_type == "TopK":
        constant, outputs = f"k=np.array([{min(5, shape[axis])}])", ["values", "indices"]
    elif op_type == "GlobalAveragePool":
        shape, attributes = (1, *generate_image_shape(rng, size)), ""
    data = generate_input(rng, shape, WIDE_FLOAT_DTYPES, layouts=["C"])
    data.description += f"; {op_type} {constant} {attributes}"
    return Case(
        data,
        "with_minmax.run(None, inputs)",
        "without_minmax.run(None, inputs)",
        setup_source=ONNX_SETUP.format(
            op_type=op_type, constant=constant, outputs=outputs, attributes=attributes
        ),
        tolerance=TOLERANCE,
    )


def generate_dask(rng: np.random.Generator, size: int) -> Case:
    """The times include building the graph."""
    shape = generate_shape(rng, size)
    axis = generate_axis(rng, len(shape))
    data = generate_input(rng, shape, DTYPES, layouts=["C"])
    ops = choose_ops(rng, COMMON_OPS + INDEX_OPS * isinstance(axis, int), data)
    chunked_axis = int(np.argmax(shape))
    chunks = {chunked_axis: -(-shape[chunked_axis] // draw_log_uniform(rng, 2, 32))}
    return Case(
        data,
        f"da.compute(*mm.reduce(x, {ops}, {axis}))",
        f"da.compute({', '.join(f'x.{op}({axis})' for op in ops)})",
        setup_source=f"import dask.array as da\nx = da.from_array(a, {chunks}).persist()",
        tolerance=get_tolerance(ops),
    )


def generate_xarray(rng: np.random.Generator, size: int) -> Case:
    shape = generate_image_shape(rng, size)
    data = generate_input(rng, shape, WIDE_FLOAT_DTYPES, exclusions=["", "nan"], layouts=["C"])
    op = choose_item(rng, COMMON_OPS)
    dim = choose_item(rng, ["time", "x", ("y", "x")])
    window = draw_log_uniform(rng, 2, min(30, shape[0]))
    call_source, usual = choose_item(
        rng,
        [
            (f"x.minmax.reduce({op!r}, {dim!r})", f"x.{op}({dim!r})"),
            (f"x.reduce(mm.nan{op}, {dim!r})", f"x.{op}({dim!r})"),
            ("x.minmax.quantile(0.9, ('y', 'x'))", "x.quantile(0.9, ('y', 'x'))"),
            (f"x.minmax.reduce_groups({op!r}, 'month')", f"x.groupby('month').{op}()"),
            (
                f"x.minmax.reduce_windows({op!r}, dict(time={window}))",
                f"x.rolling(time={window}, min_periods=1).{op}()",
            ),
        ],
    )
    return Case(data, call_source, usual, setup_source=XARRAY_SETUP, tolerance=TOLERANCE)
