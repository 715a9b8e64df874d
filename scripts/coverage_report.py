"""Reports which lines of csrc/ the suite runs, and fails below 95%. Arguments go to pytest.

A line of a kernel counts as run if it ran for any ISA and element type. Lines that are not compiled
for this architecture are not counted.
"""

import json
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import instrumented_builds as builds

DIRECTORY = Path("build/coverage")
MIN_COVERED_FRACTION = 0.95
COMPILER = ["gcc", *builds.setup.CORE_FLAGS, "-O1", "--coverage", "-w"]  # -O1 warns falsely


def read_line_coverage(objects: list[Path]) -> dict[Path, dict[int, bool]]:
    reports = subprocess.check_output(["gcov", "--json-format", "--stdout", *objects], text=True)
    files: dict[Path, dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for report in reports.splitlines():
        for file in json.loads(report)["files"]:
            path = Path(file["file"]).resolve()
            for line in file["lines"] if path.is_relative_to(builds.ROOT / "csrc") else ():
                files[path.relative_to(builds.ROOT)][line["line_number"]] |= line["count"] != 0
    return files


def main() -> int:
    shutil.rmtree(DIRECTORY, ignore_errors=True)
    objects = list(builds.compile_core(DIRECTORY, lambda _: COMPILER).values())
    binding = builds.compile_binding(DIRECTORY, builds.RELEASE_COMPILER)
    builds.link_package(DIRECTORY, COMPILER, [binding, *objects])
    # Counting each line would make the largest inputs take many minutes.
    selection = ["-m", "not measures_memory", "-k", "not (large_indices and slow)"]
    status = builds.run_tests(DIRECTORY, [*selection, *sys.argv[1:]])

    files = read_line_coverage(objects)
    for path, lines in sorted(files.items()):
        missed = [str(number) for number, ran in sorted(lines.items()) if not ran]
        print(f"{path!s:32}{len(lines) - len(missed):4} of {len(lines):3}  {' '.join(missed)}")
    ran = [has_run for lines in files.values() for has_run in lines.values()]
    print(f"{sum(ran)} of {len(ran)} lines run: {sum(ran) / len(ran):.1%}")
    return status or sum(ran) < MIN_COVERED_FRACTION * len(ran)


if __name__ == "__main__":
    sys.exit(main())
