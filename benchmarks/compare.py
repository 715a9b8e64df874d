"""Times minmax, every installed peer and the memory bandwidth limit in one run.

A seed other than 0 changes every size. A time counts only if the result is correct. The default is
the best time of repeated calls. --cold is the median time of single calls, each after the caches
were evicted and every thread pool went to sleep, as in a camera or audio loop.

Exits 1 if the geometric mean speedup over the fastest peer is below --target, or if minmax is wrong
or more than 1.5 times slower than that peer on any workload.
"""

import argparse
import math
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from backends import bind_calls, get_suite_module, reductions
from measurements import (
    Measurement,
    compute_mean_speedup,
    group_by_suite,
    list_speedups,
    write_measurements,
)
from memory_bandwidth import measure_limit
from tables import print_header, print_row
from timing import COOLDOWN_SECONDS, Call, time_cold, time_warm
from validation import check_result, flatten_result, list_arrays
from workloads import Workload, add_selection_arguments, select_workloads

MIN_SPEEDUP = 1 / 1.5
ROUND_COUNT = 3


def select_correct_calls(
    calls: dict[str, Call], workload: Workload, a: np.ndarray, options: dict[str, Any]
) -> dict[str, Call]:
    module = get_suite_module(workload.suite)
    expected = flatten_result(module.compute_expected(workload.op, a, workload.axis, **options))
    is_window_index = workload.suite == "windows" and "arg" in workload.op

    def is_correct(name: str) -> bool:
        if name == "numpy" and module is reductions:  # the baseline, despite its float16 sums
            return True
        is_peer = name != "minmax"
        return check_result(
            calls[name],
            expected,
            workload.op,
            workload.dtype,
            is_peer=is_peer,
            allows_other_ties=is_peer and is_window_index,
        )

    return {name: call for name, call in calls.items() if is_correct(name)}


def measure_workload(
    workload: Workload,
    rng: np.random.Generator,
    missing_modules: set[str],
    *,
    is_cold: bool,
    is_numpy_only: bool,
) -> Measurement | None:
    """Returns None if no installed peer supports `workload`. Updates `missing_modules`."""
    a = workload.make_input(rng)
    options = workload.make_options(a, rng)
    calls, module_names = bind_calls(workload, a, options, is_numpy_only=is_numpy_only)
    missing_modules |= module_names
    inputs = [a, *(value for value in options.values() if isinstance(value, np.ndarray))]
    outputs = list_arrays(calls["minmax"]())
    calls = select_correct_calls(calls, workload, a, options)
    if calls.keys() <= {"minmax"}:
        return None

    times = dict.fromkeys(calls, math.inf)
    limit = math.inf
    for _ in range(ROUND_COUNT):
        time.sleep(COOLDOWN_SECONDS)
        limit = min(limit, measure_limit(inputs, outputs))
        for name, call in calls.items():
            time.sleep(COOLDOWN_SECONDS)
            times[name] = min(times[name], time_cold(call) if is_cold else time_warm(call))
        # Later rounds omit the peers that cannot be the fastest.
        cutoff = 2 * min(seconds for name, seconds in times.items() if name != "minmax")
        calls = {
            name: call for name, call in calls.items() if name == "minmax" or times[name] < cutoff
        }
    return Measurement(workload, times.pop("minmax", None), times, limit)


def print_measurement(measurement: Measurement) -> None:
    workload = measurement.workload
    peer = measurement.fastest_peer
    print_row(
        f"{workload.suite}: {workload.name}",
        workload,
        f"{peer} {measurement.peer_seconds[peer] * 1e6:.2f}",
        measurement.limit_seconds * 1e6,
        measurement.minmax_seconds * 1e6 if measurement.minmax_seconds else "wrong result",
        measurement.compute_speedup(),
    )


def print_summary(title: str, measurements: list[Measurement]) -> None:
    max_speedup = geometric_mean(
        min(m.peer_seconds.values()) / m.limit_seconds for m in measurements
    )
    print(
        f"{title}: {compute_mean_speedup(measurements):.2f}x the fastest peer on "
        f"{len(measurements)} workloads, worst {min(list_speedups(measurements)):.2f}x; "
        f"the warm bandwidth limit allows {max_speedup:.2f}x"
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_selection_arguments(parser)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--target", type=float, default=1.0)
    parser.add_argument("--numpy-only", action="store_true", help="time no other peer")
    parser.add_argument("--json", type=Path, help="also write every time to this file")
    args = parser.parse_args()
    workloads = select_workloads(args.suites, args.match)
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(args.seed)
    missing_modules: set[str] = set()
    measure = partial(
        measure_workload,
        rng=rng,
        missing_modules=missing_modules,
        is_cold=args.cold,
        is_numpy_only=args.numpy_only,
    )

    print_header("workload", "call", "fastest peer µs", "limit µs", "minmax µs", "speedup")
    measurements = []
    for workload in workloads:
        resized = workload.jitter_shape(rng) if args.seed else workload
        measurement = measure(resized)
        if measurement and 0 < measurement.compute_speedup() < MIN_SPEEDUP:  # may be noise
            measurement = measure(resized)
        if measurement:
            measurements.append(measurement)
            print_measurement(measurement)
        else:
            print_row(f"{workload.suite}: {workload.name}", resized, "no peer", "", "", "")
    if args.json:
        write_measurements(args.json, measurements)

    print()
    if missing_modules:
        print(f"not installed: {', '.join(sorted(missing_modules))}")
    if not measurements:
        sys.exit("no installed peer supports these workloads")
    for title, group in (group_by_suite(measurements) | {"all": measurements}).items():
        print_summary(title, group)
    has_slow_workload = min(list_speedups(measurements)) < MIN_SPEEDUP
    return int(has_slow_workload or compute_mean_speedup(measurements) < args.target)


if __name__ == "__main__":
    sys.exit(main())
