"""An Accumulator, from construction to result, against a loop that updates arrays in place."""

import numpy as np

from random_cases.case import Case
from random_cases.formulas import (
    COMMON_OPS,
    choose_ops,
    format_ops,
    format_reduction,
    get_tolerance,
)
from random_cases.inputs import (
    NUMBER_DTYPES,
    Input,
    choose_item,
    draw_log_uniform,
    generate_input,
    generate_shape,
)

MIN_CHUNK_COUNT = 8
MAX_CHUNK_COUNT = 200
MIN_CHUNK_ELEMENTS = 10
OP_FIELDS = {
    "min": ["low"],
    "max": ["high"],
    "sum": ["total"],
    "mean": ["total", "count"],
    "std": ["total", "squares", "count"],
}
OP_RESULTS = {
    "min": "low",
    "max": "high",
    "sum": "total",
    "mean": "total / count",
    "std": "np.sqrt(squares / count - (total / count) ** 2)",
}


def format_loop(ops: tuple[str, ...], data: Input, axis: int | tuple[()] | None) -> str:
    skips_nan = data.exclusion == "nan"
    values = "np.where(np.isnan(chunk), 0, chunk)" if skips_nan else "chunk"
    sum_dtype = "np.float64" if data.is_float else "np.int64"
    if data.a.dtype.char in "Ll":  # the sum of uint64 and int64 would be a float
        sum_dtype = "None"
    fields = {  # the ufunc, the operand and the dtype
        "low": ("fmin" if skips_nan else "minimum", "chunk", "None"),
        "high": ("fmax" if skips_nan else "maximum", "chunk", "None"),
        "total": ("add", values, sum_dtype),
        "squares": ("add", f"np.square({values}, dtype=np.float64)", "None"),
        "count": ("add", "~np.isnan(chunk)", "np.int64"),
    }
    first_statements, loop_statements = ["chunk = chunks[0]"], []
    for name in dict.fromkeys(name for op in ops for name in OP_FIELDS[op]):
        ufunc, operand, dtype = fields[name]
        if name == "count" and not skips_nan:
            chunk_length = {(): 1, None: data.a[0].size, 0: data.a.shape[1]}[axis]
            first_statements.append(f"count = {len(data.a) * chunk_length}")
            continue
        if axis != ():
            operand = f"np.{ufunc}.reduce({operand}, {axis}, {dtype})"
        first_statements.append(f"{name} = np.array({operand}, {dtype})")
        loop_statements.append(f"    np.{ufunc}({name}, {operand}, out={name})")
    result = ", ".join(OP_RESULTS[op] for op in ops)
    return "\n".join([*first_statements, "for chunk in chunks[1:]:", *loop_statements, result])


def generate_stream(rng: np.random.Generator, size: int) -> Case:
    """The chunks are the items of the input's first axis."""
    max_chunk_count = min(MAX_CHUNK_COUNT, max(MIN_CHUNK_COUNT, size // MIN_CHUNK_ELEMENTS))
    chunk_count = draw_log_uniform(rng, MIN_CHUNK_COUNT, max_chunk_count)
    chunk_size = max(MIN_CHUNK_ELEMENTS, size // chunk_count)
    shape = (chunk_count, *generate_shape(rng, chunk_size, choose_item(rng, [1, 2, 2, 3])))
    data = generate_input(
        rng,
        shape,
        NUMBER_DTYPES,
        exclusions=["", "", "", "nan"],
        nonempty_axes=(0,),
        layouts=["C"] * 6 + ["stepped", "cropped"],
    )
    ops = choose_ops(rng, COMMON_OPS, data)
    axis = choose_item(rng, [(), (), None, 0])
    call_source = f"""
accumulator = mm.Accumulator({format_ops(ops)}, {axis}{data.option_source})
for chunk in chunks:
    accumulator.update(chunk)
accumulator.result()"""
    return Case(
        data,
        call_source,
        format_loop(ops, data, axis),
        format_reduction(ops, data, {(): 0, None: None, 0: (0, 1)}[axis]),
        setup_source="chunks = list(a)",
        tolerance=get_tolerance(ops),
    )
