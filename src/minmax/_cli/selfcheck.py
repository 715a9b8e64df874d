"""`python -m minmax`: every ISA that this CPU has must give the scalar kernels' results."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import minmax as mm

INTEGER_DTYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOAT_DTYPES = ["float16", "float32", "float64"]

# A shape, a step along its last axis, and the reduced axis: one for each kind of loop. The odd
# lengths leave a tail after the last whole vector.
LAYOUTS = [
    ((13,), 1, None),
    ((4099,), 1, None),
    ((4099,), 3, None),
    ((37, 261), 1, 0),
    ((37, 261), 1, 1),
    ((1031, 3), 1, 0),
    ((1031, 3), 1, 1),
    ((131, 8), 1, 1),
    ((131, 32), 1, 1),
    ((131, 49), 1, 1),
    ((5, 7, 67), 1, (0, 2)),
]
EXACT_FUNCTIONS = ["min", "max", "minmax", "absmax", "argmin", "argmax", "argminmax", "min_mask"]
SUM_FUNCTIONS = ["sum", "mean", "sum_square"]
VARIANCE_FUNCTIONS = ["var"]
# One exact call of each other kernel family, along each axis of one shape.
FAMILY_SHAPE = (37, 261)
FAMILY_CALLS: dict[str, Callable[..., Any]] = {
    "reduce_windows": lambda a, axis, **options: mm.reduce_windows(a, "max", 5, axis, **options),
    "window_median": lambda a, axis, **options: mm.reduce_windows(a, "median", 3, axis, **options),
    "reduce_groups": lambda a, axis, **options: mm.reduce_groups(
        a, "min", np.arange(a.shape[axis]) % 3, axis, **options
    ),
    "cummax": mm.cummax,
    "median": mm.median,
    "top_k": lambda a, axis, **_: mm.top_k(a, 2, axis=axis)[1],
    "histogram": lambda a, axis, **_: mm.histogram(a, 7, (-2, 100), axis=axis)[0],
}
SPECIAL_VALUES = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]
MAX_MISMATCHES_SHOWN = 5


@dataclass(frozen=True)
class Check:
    function: str
    a: NDArray[Any]
    axis: int | tuple[int, ...] | None
    options: dict[str, Any]

    def __str__(self) -> str:
        options = "".join(f", {name}=..." for name in self.options)
        return f"{self.function}({self.a.dtype}{list(self.a.shape)}, axis={self.axis}{options})"

    def compute_result(self) -> NDArray[Any]:
        operands = (None, self.a) if self.function.endswith("backward") else (self.a,)
        function = FAMILY_CALLS.get(self.function) or getattr(mm, self.function)
        return np.asarray(function(*operands, self.axis, **self.options))

    def is_correct(self, actual: NDArray[Any], expected: NDArray[Any]) -> bool:
        """The same bits, except that float sums may each be anywhere within their error bound."""
        if actual.shape != expected.shape or actual.dtype != expected.dtype:
            return False
        if actual.tobytes() == expected.tobytes():
            return True
        if self.function not in SUM_FUNCTIONS + VARIANCE_FUNCTIONS or actual.dtype.kind != "f":
            return False
        bound = 2 * self.compute_error_bound(expected) + abs(np.spacing(expected))
        is_equal = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
        return bool(np.all(is_equal | (abs(actual.astype(float) - expected) <= bound)))

    def compute_error_bound(self, result: NDArray[Any]) -> Any:
        """The documented error of `result` before its final rounding."""
        if self.function in VARIANCE_FUNCTIONS:
            return 1e-6 * result.astype(float)
        terms = abs(self.a.astype(float)) ** (2 if self.function == "sum_square" else 1)
        is_included = np.isfinite(terms) & self.options.get("where", True)
        magnitude = np.sum(terms, self.axis, where=is_included)
        if self.function == "mean":
            magnitude = magnitude / np.sum(is_included, self.axis)
        return magnitude * (256 * 2.0**-53 if result.itemsize == 8 else 4 * 2.0**-24)


def make_random_array(rng: np.random.Generator, dtype: str, shape: tuple[int, ...]) -> NDArray[Any]:
    if dtype in FLOAT_DTYPES:
        return rng.standard_normal(shape).astype(dtype)
    limits = np.iinfo(dtype)
    a: NDArray[Any] = rng.integers(limits.min, limits.max, shape, np.dtype(dtype), endpoint=True)
    return a


def generate_checks() -> Iterator[Check]:
    rng = np.random.default_rng(0)
    for dtype, (shape, step, axis) in itertools.product(INTEGER_DTYPES + FLOAT_DTYPES, LAYOUTS):
        a = make_random_array(rng, dtype, shape)[..., ::step]
        variants: list[tuple[NDArray[Any], dict[str, Any]]] = [
            (a, {}),
            (a, {"where": rng.random(a.shape) < 0.7, "empty": 0}),
        ]
        if dtype in FLOAT_DTYPES:
            special = np.where(rng.random(a.shape) < 0.02, rng.choice(SPECIAL_VALUES, a.shape), a)
            special = special.astype(dtype)
            variants += [(special, {}), (special, {"skip": "nan", "empty": 0})]
            yield Check("max_backward", special, axis, {})
        functions = EXACT_FUNCTIONS + SUM_FUNCTIONS + VARIANCE_FUNCTIONS
        if shape == FAMILY_SHAPE:
            functions += FAMILY_CALLS
        for (data, options), function in itertools.product(variants, functions):
            yield Check(function, data, axis, adapt_options(options, function, dtype))


def adapt_options(options: dict[str, Any], function: str, dtype: str) -> dict[str, Any]:
    """A mask has no `empty`, and a sum of random 64-bit integers overflows."""
    if function == "min_mask":
        return {name: value for name, value in options.items() if name != "empty"}
    return (
        {**options, "saturate": True} if function == "sum" and dtype in INTEGER_DTYPES else options
    )


def run_selfcheck() -> bool:
    """Prints a line for each ISA, and returns whether all of them agree with the scalar one."""
    all_checks = list(generate_checks())
    isa_in_use = mm.get_isa()
    has_passed = True
    try:
        mm.set_isa("scalar")
        references = [(check, check.compute_result()) for check in all_checks]
        print(f"scalar   {len(references)} reference results", flush=True)
        for isa in mm.available_isas():
            if isa != "scalar":
                has_passed &= check_isa(isa, references)
    finally:
        mm.set_isa(isa_in_use)
    return has_passed


def check_isa(isa: str, references: list[tuple[Check, NDArray[Any]]]) -> bool:
    mm.set_isa(isa)
    with np.errstate(all="ignore"):  # infinities and NaNs are among the results
        failed_checks = [
            check
            for check, expected in references
            if not check.is_correct(check.compute_result(), expected)
        ]
    print(
        f"{isa:8} {f'FAILED: {len(failed_checks)} results differ' if failed_checks else 'ok'}",
        flush=True,
    )
    for check in failed_checks[:MAX_MISMATCHES_SHOWN]:
        print(f"         {check}")
    return not failed_checks
