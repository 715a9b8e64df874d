"""Times each option relative to `minmax` with no option, on 16 MiB, over dtypes and axes.

Exits 1 if the geometric mean for an option is over its limit.
"""

import argparse
import sys
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np
from tables import print_header, print_row
from timing import Call, time_interleaved
from workloads import format_call, make_random_array

import minmax as mm

MAX_COSTS = {
    "absmax": 1.3,
    "plan": 1.3,
    "Accumulator.update": 1.3,
    "reduce_bins": 1.3,
    "nodata": 2.0,
    "skip": 2.0,
    "swapped bytes": 2.0,
    "where": 2.5,
    "numpy.ma": 3.0,
}
DTYPES = ["uint8", "int16", "int32", "int64", "float16", "float32", "float64"]
WIDTHS_AND_AXES = [(1000, None), (1000, 0), (1000, 1), (3, 0), (32, 1)]
ARRAY_BYTES = 16 << 20
BIN_COUNT = 16
MINMAX_OPS = ("min", "max")


def generate_option_calls(
    a: np.ndarray, axis: int | None, is_excluded: np.ndarray
) -> Iterator[tuple[str, Call, Call]]:
    """Yields each option's name, its call, and the baseline call."""
    baseline = partial(mm.minmax, a, axis)
    yield "absmax", partial(mm.absmax, a, axis), baseline
    yield "plan", partial(mm.plan(a.shape, a.dtype, MINMAX_OPS, axis), a), baseline
    yield "Accumulator.update", partial(mm.Accumulator(MINMAX_OPS, axis=axis).update, a), baseline

    series = a if axis == 0 else a.reshape(-1)
    size = a.shape[1] if axis == 1 else len(series) // BIN_COUNT
    reshaped = partial(mm.minmax, series.reshape(-1, size, *series.shape[1:]), 1)
    yield "reduce_bins", partial(mm.reduce_bins, series, MINMAX_OPS, size=size, axis=0), reshaped

    yield "nodata", partial(mm.minmax, np.where(is_excluded, 99, a), axis, nodata=99), baseline
    if a.dtype.kind == "f":
        yield (
            "skip",
            partial(mm.minmax, np.where(is_excluded, np.nan, a), axis, skip="nan"),
            baseline,
        )
    if a.itemsize > 1:
        yield "swapped bytes", partial(mm.minmax, a.astype(a.dtype.newbyteorder()), axis), baseline
    yield "where", partial(baseline, where=~is_excluded), baseline
    yield "numpy.ma", partial(mm.minmax, np.ma.array(a, mask=is_excluded), axis), baseline


def measure_costs(options: list[str]) -> dict[str, dict[str, float]]:
    """Returns the time relative to the baseline, by option and then by input."""
    costs: dict[str, dict[str, float]] = {option: {} for option in options}
    rng = np.random.default_rng(0)
    for dtype in map(np.dtype, DTYPES):
        for width, axis in WIDTHS_AND_AXES:
            shape = ((ARRAY_BYTES // (dtype.itemsize * width * BIN_COUNT) + 1) * BIN_COUNT, width)
            a = make_random_array(rng, "minmax", dtype, shape)
            is_excluded = rng.integers(10, size=shape, dtype=np.uint8) == 0
            for option, call, baseline in generate_option_calls(a, axis, is_excluded):
                if option in costs:
                    times = time_interleaved(
                        {"option": call, "baseline": baseline}, round_count=2, budget_seconds=0.012
                    )
                    description = format_call("minmax", dtype, shape, axis)
                    costs[option][description] = times["option"] / times["baseline"]
    return costs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=MAX_COSTS, default=list(MAX_COSTS), metavar="OPTION"
    )
    parser.add_argument("--all", action="store_true", help="also print the cost for every input")
    args = parser.parse_args()
    costs = measure_costs(args.only)
    if args.all:
        print_header("option", "input", "cost")
        for option, input_costs in costs.items():
            for description, cost in input_costs.items():
                print_row(option, description, cost)
        print()

    print_header("option", "cost", "limit", "worst input", "its cost", "status")
    means = {option: geometric_mean(input_costs.values()) for option, input_costs in costs.items()}
    failed_options = [option for option in costs if means[option] > MAX_COSTS[option]]
    for option, input_costs in costs.items():
        worst = max(input_costs.items(), key=lambda item: item[1])
        print_row(
            option,
            means[option],
            MAX_COSTS[option],
            *worst,
            "OVER" if option in failed_options else "ok",
        )
    return int(bool(failed_options))


if __name__ == "__main__":
    sys.exit(main())
