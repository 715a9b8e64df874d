"""Mutation testing: applies one defect at a time to a copy of the core, and runs the tests."""

import argparse
import re
import shutil
import sys
from pathlib import Path

import instrumented_builds as builds
from mutants import MUTANTS, Mutant

DIRECTORY = Path("build/mutate")
LOG = DIRECTORY / "pytest.log"

# The scalar and 16-byte units run on every CPU of their architecture.
VECTOR_ISA = "neon" if "copy-neon" in builds.UNITS else "sse4"


def mutate_source(mutant: Mutant) -> str:
    """Returns the text of the mutant's file, with the defect."""
    pattern = r"\s*".join(map(re.escape, mutant.original.split()))
    text = Path("csrc", mutant.path).read_text()
    text, match_count = re.subn(pattern, lambda _: mutant.replacement, text)
    if match_count != 1:
        sys.exit(f"csrc/{mutant.path} has {mutant.original!r} {match_count} times, not once")
    return text


def compile_mutant(mutant: Mutant) -> dict[str, Path]:
    """Returns the object file that replaces the mutated unit."""
    shutil.copytree("csrc", DIRECTORY / "csrc", dirs_exist_ok=True)
    (DIRECTORY / "csrc" / mutant.path).write_text(mutate_source(mutant))
    unit = mutant.unit.format(vector=VECTOR_ISA) or mutant.path.removesuffix(".c").replace("/", "-")
    source, *flags = builds.UNITS[unit]
    flags += ["-w", "-iquote", str(DIRECTORY / "csrc")]
    output = DIRECTORY / "mutant.o"
    builds.run_command(*builds.RELEASE_COMPILER, "-c", DIRECTORY / source, *flags, "-o", output)
    return {unit: output}


def find_failing_test(test_paths: list[str]) -> str | None:
    with LOG.open("w") as log:
        if not builds.run_tests(DIRECTORY, ["--exitfirst", "-m", "not slow", *test_paths], log):
            return None
    # The name is in pytest's summary, or in the traceback of a crash.
    return re.findall(r"(?:^FAILED \S*::|line \d+ in )(test_\w+)", LOG.read_text(), re.M)[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="apply only mutants whose description has one")
    parser.add_argument("--check", action="store_true", help="only check that each one applies")
    args = parser.parse_args()
    words = args.words or [""]
    mutants = [mutant for mutant in MUTANTS if any(word in mutant.description for word in words)]
    for mutant in mutants:
        mutate_source(mutant)
    if args.check:
        return 0

    objects = builds.compile_core(DIRECTORY, lambda _: builds.RELEASE_COMPILER)
    objects["binding"] = builds.compile_binding(DIRECTORY, builds.RELEASE_COMPILER)
    builds.link_package(DIRECTORY, builds.RELEASE_COMPILER, objects.values())
    if test := find_failing_test([]):
        sys.exit(f"{test} fails with no mutant: see {LOG}")

    caught_count = 0
    for mutant in mutants:
        mutated_objects = objects | compile_mutant(mutant)
        builds.link_package(DIRECTORY, builds.RELEASE_COMPILER, mutated_objects.values())
        (likely_file,) = Path("tests").glob(f"*/{mutant.test_file}.py")
        test = find_failing_test([str(likely_file)]) or find_failing_test([])
        print(f"{mutant.description}: {test or 'NOT CAUGHT'}", flush=True)
        caught_count += test is not None
    print(f"{caught_count} of {len(mutants)} mutants caught")
    return caught_count < len(mutants)


if __name__ == "__main__":
    sys.exit(main())
