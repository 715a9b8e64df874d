"""Random shapes, axes, layouts, values and exclusion options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from workloads import Axis, make_random_array

T = TypeVar("T")

INTEGER_DTYPES = ["int8", "uint8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
WIDE_FLOAT_DTYPES = ["float32"] * 4 + ["float64"] * 4
FLOAT_DTYPES = ["float16", *WIDE_FLOAT_DTYPES]
NUMBER_DTYPES = INTEGER_DTYPES + FLOAT_DTYPES
ALL_DTYPES = ["bool", *NUMBER_DTYPES]
NATIVE_LAYOUTS = ["C"] * 8 + ["Fortran", "permuted", "stepped", "cropped"]
LAYOUTS = [*NATIVE_LAYOUTS, "reversed", "swapped"]
DISTRIBUTIONS = ["random"] * 4 + ["ties", "ascending"]
EXCLUSIONS = [""] * 9 + ["nan", "nan", "nan", "nonfinite", "nodata", "where"]
MAX_SHORT_LENGTH = 40
NODATA = 99


@dataclass
class Input:
    a: np.ndarray
    description: str
    exclusion: str = ""  # one of EXCLUSIONS, or "masked" for a numpy.ma array
    mask: np.ndarray | None = None

    @property
    def is_float(self) -> bool:
        return self.a.dtype.kind == "f"

    @property
    def option_source(self) -> str:
        """The arguments that make minmax exclude the elements."""
        return {
            "nan": ", skip='nan'",
            "nonfinite": ", skip='nonfinite'",
            "nodata": f", nodata={NODATA}",
            "where": ", where=mask",
        }.get(self.exclusion, "")

    @property
    def mask_source(self) -> str:
        """The expression that is True for the included elements."""
        return {
            "nan": "~np.isnan(a)",
            "nonfinite": "np.isfinite(a)",
            "nodata": f"a != {NODATA}",
            "where": "mask",
        }[self.exclusion]

    def format_identity(self, op: str) -> str:
        """The value that no element exceeds for a minimum, or is less than for a maximum."""
        if self.is_float:
            return "np.inf" if "min" in op else "-np.inf"
        if self.a.dtype.kind == "b":
            return str("min" in op)
        limits = np.iinfo(self.a.dtype)
        return str(min(limits.max, 2**62) if "min" in op else limits.min)


def choose_item(rng: np.random.Generator, choices: Sequence[T]) -> T:
    return choices[rng.integers(len(choices))]


def draw_log_uniform(rng: np.random.Generator, low: int, high: int) -> int:
    """Returns an integer in [low, high], or `high` if that is less than `low`."""
    return min(high, int(low * ((high + 1) / low) ** rng.uniform()))


def generate_shape(rng: np.random.Generator, size: int, ndim: int = 0) -> tuple[int, ...]:
    """Returns a shape of about `size` elements. An axis is short, a power of two, or any length."""
    remaining_size = float(size)
    lengths = []
    for _ in range((ndim or choose_item(rng, [1, 1, 2, 2, 2, 3, 3, 4, 5])) - 1):
        any_length = remaining_size ** rng.uniform()
        short_length = min(remaining_size, MAX_SHORT_LENGTH + 1) ** rng.uniform()
        power_of_two = 2 ** int(math.log2(any_length))
        lengths.append(
            int(choose_item(rng, [short_length, short_length, any_length, power_of_two]))
        )
        remaining_size /= lengths[-1]
    lengths.append(math.ceil(remaining_size))
    return tuple(rng.permutation(lengths).tolist())


def generate_axis(rng: np.random.Generator, ndim: int, *, allows_several: bool = True) -> Axis:
    kinds = ["all", "one", "one", "one"] + ["several"] * 3 * (allows_several and ndim > 2)
    kind = choose_item(rng, kinds)
    if kind == "several":
        return tuple(sorted(rng.permutation(ndim)[: rng.integers(2, ndim)].tolist()))
    return None if kind == "all" else int(rng.integers(ndim))


def choose_long_axes(rng: np.random.Generator, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Returns the one or two longest axes, in ascending order."""
    return tuple(sorted(np.argsort(shape)[-choose_item(rng, [1, 1, 2]) :].tolist()))


def generate_values(
    rng: np.random.Generator, dtype: str, shape: tuple[int, ...], distribution: str
) -> np.ndarray:
    if distribution == "ties" or (dtype == "bool" and distribution == "random"):
        return rng.integers(0, 2 if dtype == "bool" else 8, shape, np.uint8).astype(dtype)
    values = make_random_array(rng, "", dtype, shape, has_offset=True)
    if distribution == "ascending":
        values.reshape(-1).sort(kind="stable" if values.itemsize < 2 else None)
    return values


def apply_layout(rng: np.random.Generator, values: np.ndarray, layout: str) -> np.ndarray:
    """Returns `values` as a view into a larger or reordered array."""
    if layout in ("C", "swapped"):
        return values.astype(values.dtype.newbyteorder()) if layout == "swapped" else values
    ndim = values.ndim
    order, steps, margins = np.arange(ndim), np.ones(ndim, int), np.zeros(ndim, int)
    modified_axis = choose_item(rng, [-1, rng.integers(ndim)])
    if layout == "Fortran":
        order = order[::-1]
    elif layout == "permuted":
        order = rng.permutation(ndim)
    elif layout == "reversed":
        steps[modified_axis] = -1
    elif layout == "stepped":
        steps[modified_axis] = choose_item(rng, [2, 2, 3, 4, 7])
    else:
        margins[modified_axis] = rng.integers(1, 8)
    base = np.zeros((values.shape * abs(steps) + margins)[order], values.dtype)
    view_index = tuple(slice(m or None, None, step) for m, step in zip(margins, steps, strict=True))
    view = base.transpose(np.argsort(order))[view_index]
    view[...] = values
    return view


def generate_input(
    rng: np.random.Generator,
    shape: tuple[int, ...],
    dtypes: Sequence[str] = ALL_DTYPES,
    *,
    exclusions: Sequence[str] = ("",),
    nonempty_axes: tuple[int, ...] = (),
    layouts: Sequence[str] = LAYOUTS,
) -> Input:
    """The first element of each slice along `nonempty_axes` is never excluded."""
    exclusion, dtype = choose_item(rng, exclusions), choose_item(rng, dtypes)
    if exclusion in ("nan", "nonfinite"):
        dtype = choose_item(rng, [name for name in dtypes if "float" in name])
    elif exclusion == "nodata" and dtype == "bool":
        exclusion = "where"
    distribution, layout = choose_item(rng, DISTRIBUTIONS), choose_item(rng, layouts)
    values = generate_values(rng, dtype, shape, distribution)
    description = f"{dtype} {'x'.join(map(str, shape))} {distribution}"
    mask = None
    if exclusion:
        excluded_percent = choose_item(rng, [1, 1, 10, 50])
        description += f", {excluded_percent}% {exclusion}"
        mask = rng.integers(0, 100, shape, np.uint8) >= excluded_percent
        if nonempty_axes:
            mask[tuple(0 if i in nonempty_axes else slice(None) for i in range(len(shape)))] = True
        if exclusion == "nodata":
            values[values == NODATA] = NODATA + 1
        if exclusion not in ("where", "masked"):
            values[~mask] = NODATA if exclusion == "nodata" else np.nan
    a = apply_layout(rng, values, layout)
    if layout != "C":
        steps = ",".join(str(stride // a.itemsize) for stride in a.strides)
        description += f", {layout} (steps {steps})"
    return Input(
        np.ma.array(a, mask=~mask) if exclusion == "masked" else a, description, exclusion, mask
    )
