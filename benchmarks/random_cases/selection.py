"""Medians, quantiles, the top k and histograms."""

import math

import numpy as np
from backends.common import move_axes_last

from random_cases.case import Case
from random_cases.formulas import TOLERANCE
from random_cases.inputs import (
    EXCLUSIONS,
    NUMBER_DTYPES,
    choose_item,
    draw_log_uniform,
    generate_axis,
    generate_input,
    generate_shape,
)

MAX_NAN_SLICES = 2000  # np.nanquantile is a Python loop over the slices
MAX_LOOP_SLICES = 4
MAX_HISTOGRAM_COUNTS = 20_000_000
METHODS = ["linear"] * 4 + ["lower", "nearest", "midpoint", "hazen"]


def generate_quantile(rng: np.random.Generator, size: int) -> Case:
    shape = generate_shape(rng, size)
    axis = generate_axis(rng, len(shape))
    axes = tuple(range(len(shape))) if axis is None else tuple(np.atleast_1d(axis))
    exclusions = EXCLUSIONS if np.delete(shape, axes).prod() <= MAX_NAN_SLICES else [""]
    data = generate_input(rng, shape, NUMBER_DTYPES, exclusions=exclusions, nonempty_axes=axes)
    name = choose_item(rng, ["median", "median", "quantile", "percentile"])
    arguments = f"axis={axis}"
    if name != "median":
        fractions = np.sort(rng.integers(0, 129, choose_item(rng, [1, 1, 2, 5]))) / 128
        q = (fractions * (100 if name == "percentile" else 1)).tolist()
        arguments = (
            f"{q if len(q) > 1 else q[0]}, {arguments}, method={choose_item(rng, METHODS)!r}"
        )
    if data.exclusion in ("", "nan"):
        name = data.exclusion + name
        call_source, usual = f"mm.{name}(a, {arguments})", f"np.{name}(a, {arguments})"
    else:
        call_source = f"mm.{name}(a, {arguments}{data.option_source})"
        if axis is None:
            usual = f"np.{name}(a[{data.mask_source}], {arguments})"
        else:
            usual = f"np.nan{name}(np.where({data.mask_source}, a, np.nan), {arguments})"
    return Case(data, call_source, usual, tolerance=TOLERANCE)


def generate_top_k(rng: np.random.Generator, size: int) -> Case:
    shape = generate_shape(rng, size, choose_item(rng, [1, 1, 2, 2, 3]))
    axis = choose_item(rng, [i for i, length in enumerate(shape) if length > 2])
    data = generate_input(rng, shape, NUMBER_DTYPES)
    length = shape[axis]
    k = draw_log_uniform(rng, 1, min(length, choose_item(rng, [10, 100, length])))
    mode = choose_item(rng, ["largest", "smallest"])
    prefix = ":, " * axis

    def format_gather(values: str, indices: str) -> str:
        if len(shape) == 1:
            return f"{values}[{indices}]"
        return f"np.take_along_axis({values}, {indices}, {axis})"

    order = f"[{prefix}::-1]" * (mode == "largest")
    if k == 1:
        selection = f"a.arg{'max' if mode == 'largest' else 'min'}({axis}, keepdims=True)"
    elif 2 * k > length:
        selection = f"a.argsort({axis}){order}[{prefix}:{k}]"
    else:
        kth, part = (-k, f"-{k}:") if mode == "largest" else (k - 1, f":{k}")
        candidates = f"(part := a.argpartition({kth}, {axis})[{prefix}{part}])"
        selection = format_gather(
            candidates, f"{format_gather('a', 'part')}.argsort({axis}){order}"
        )
    stable_selection = f"({'-' * (mode == 'largest')}a).argsort({axis}, 'stable')[{prefix}:{k}]"
    result = f"{format_gather('a', 'indices')}, indices"
    return Case(
        data,
        f"mm.top_k(a, {k}, axis={axis}, mode={mode!r})",
        f"indices = {selection}\n{result}",
        f"indices = {stable_selection}\n{result}",
    )


def count_rows(indices: np.ndarray, bin_count: int) -> np.ndarray:
    """Counts the bin indices of all rows with one `np.bincount`."""
    shape = indices.shape[:-1]
    offsets = np.arange(0, math.prod(shape) * bin_count, bin_count).reshape(*shape, 1)
    counts = np.bincount((indices + offsets).ravel(), minlength=offsets.size * bin_count)
    return counts.reshape(*shape, bin_count)


def generate_histogram(rng: np.random.Generator, size: int) -> Case:
    shape = generate_shape(rng, size)
    axis = choose_item(rng, [None, generate_axis(rng, len(shape))]) if len(shape) > 1 else None
    slice_count = 1 if axis is None else int(np.delete(shape, axis).prod())
    data = generate_input(
        rng, shape, NUMBER_DTYPES, exclusions=EXCLUSIONS if axis is None else [""]
    )
    max_bin_count = min(4096, size // slice_count, MAX_HISTOGRAM_COUNTS // slice_count)
    bin_count = draw_log_uniform(rng, 2, max(2, max_bin_count))
    limits = (math.floor(np.nanmin(data.a)), math.floor(np.nanmax(data.a)) + 1)
    if axis is None:
        values = f"a[{data.mask_source}]" if data.exclusion else "a"
        if data.a.dtype == np.uint8 and rng.integers(2):
            arguments = "256, (0, 256)"
            usual = f"np.bincount({values}.ravel(), minlength=256)"
        else:
            arguments = f"{bin_count}, {choose_item(rng, [None, limits])}"
            usual = f"np.histogram({values}, {arguments})[0]"
        return Case(data, f"mm.histogram(a, {arguments}{data.option_source})[0]", usual)

    rows, arguments = f"move_axes_last(a, {axis})", f"{bin_count}, {limits}"
    if slice_count <= MAX_LOOP_SLICES:
        counts = f"np.histogram(row, {arguments})[0] for row in {rows}.reshape({slice_count}, -1)"
        usual = f"np.array([{counts}])"
    else:
        scaled = f"({rows} - {float(limits[0])}) * {bin_count / (limits[1] - limits[0])}"
        indices = f"np.minimum(({scaled}).astype(np.intp), {bin_count - 1})"
        usual = f"count_rows({indices}, {bin_count})"
    edges = f"np.linspace(*{limits}, {bin_count + 1})"
    return Case(
        data,
        f"mm.histogram(a, {arguments}, axis={axis})[0]",
        usual,
        f"count_rows({edges}.searchsorted({rows}, 'right') - 1, {bin_count})",
        variables={"move_axes_last": move_axes_last, "count_rows": count_rows},
    )
