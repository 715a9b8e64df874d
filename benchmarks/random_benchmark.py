"""Times seeded random calls of every function against the usual NumPy, SciPy or library call.

Lists the worst first. Exits 1 if a result is wrong, or if a call takes more than 1.25 times as long
as the usual one. A case depends on --seed, --family, --max-elements and its index.
"""

import argparse
import sys
import timeit
import warnings
from dataclasses import dataclass
from statistics import geometric_mean

from random_cases import FAMILIES, MAX_ELEMENTS, generate_case, list_installed_families
from tables import print_header, print_row
from timing import COOLDOWN_SECONDS, time_interleaved

MAX_TIME_RATIO = 1.25
SCREENING_SECONDS = 0.005


@dataclass
class CaseResult:
    case_index: int
    family: str
    description: str
    minmax_source: str
    usual_source: str
    is_correct: bool
    usual_seconds: float
    minmax_seconds: float

    @property
    def time_ratio(self) -> float:
        return self.minmax_seconds / self.usual_seconds

    @property
    def status(self) -> str:
        if not self.is_correct:
            return "WRONG"
        return "SLOW" if self.time_ratio > MAX_TIME_RATIO else "ok"


def measure_case(args: argparse.Namespace, case_index: int) -> CaseResult:
    family, case = generate_case(args.seed, case_index, args.family, args.max_elements)
    sources = case.minmax_source, case.usual_source
    try:
        minmax_call, usual_call = case.compile_calls(case.data.a, *sources)
        is_correct = case.verify_result(minmax_call())
        calls = {"usual": usual_call, "minmax": minmax_call}
        times = {name: timeit.timeit(call, number=1) for name, call in calls.items()}
    except Exception as error:
        raise RuntimeError(
            f"case {case_index} failed: {case.data.description}: {sources}"
        ) from error
    # Only a case that might exceed the limit is worth many calls.
    if times["usual"] < SCREENING_SECONDS:
        times = time_interleaved(calls, round_count=2, budget_seconds=SCREENING_SECONDS)
    if times["minmax"] > times["usual"]:
        cooldown_seconds = COOLDOWN_SECONDS if FAMILIES[family].library else 0
        times = time_interleaved(calls, cooldown_seconds=cooldown_seconds)
    description = case.data.description
    return CaseResult(
        case_index, family, description, *sources, is_correct, times["usual"], times["minmax"]
    )


def format_source(source: str) -> str:
    return f"`{'; '.join(map(str.strip, source.strip().splitlines()))}`"


def print_cases(results: list[CaseResult]) -> None:
    print_header("case", "status", "time ratio", "minmax µs", "usual µs", "a", "minmax", "usual")
    for result in results:
        times = result.time_ratio, result.minmax_seconds * 1e6, result.usual_seconds * 1e6
        sources = map(format_source, (result.minmax_source, result.usual_source))
        print_row(result.case_index, result.status, *times, result.description, *sources)


def print_summary(results: list[CaseResult]) -> None:
    print_header("family", "cases", "wrong", "slow", "worst time ratio", "geometric mean speedup")
    for name in [*FAMILIES, "all"]:
        if members := [result for result in results if name in (result.family, "all")]:
            statuses = [result.status for result in members]
            counts = len(members), statuses.count("WRONG"), statuses.count("SLOW")
            ratios = [result.time_ratio for result in members]
            print_row(name, *counts, max(ratios), 1 / geometric_mean(ratios))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cases", type=int, default=400, help="the number of cases to run")
    parser.add_argument("--start", type=int, default=0, help="the index of the first case")
    parser.add_argument("--only", type=int, nargs="+", metavar="CASE", help="rerun these cases")
    parser.add_argument("--family", nargs="+", choices=FAMILIES, default=list_installed_families())
    parser.add_argument(
        "--max-elements", type=int, default=MAX_ELEMENTS, help="default: %(default)s"
    )
    parser.add_argument("--show", type=int, default=30, help="the number of cases to print")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    case_indices = args.only or range(args.start, args.start + args.cases)
    results = [measure_case(args, case_index) for case_index in case_indices]
    results.sort(key=lambda result: (result.is_correct, -result.time_ratio))
    print_cases(results[: args.show])
    print()
    print_summary(results)
    return int(any(result.status != "ok" for result in results))


if __name__ == "__main__":
    sys.exit(main())
