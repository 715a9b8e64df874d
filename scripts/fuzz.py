"""Builds the fuzzers in fuzz/ with ASan, UBSan and assertions, and runs them.

Inputs that reach new code are kept in build/fuzz for the next run. So is one that fails: to repeat
the failure, pass that file to the fuzzer's executable, which is in the same directory.
"""

import argparse
from pathlib import Path

import instrumented_builds as builds

DIRECTORY = Path("build/fuzz")
TARGETS = {path.stem.removeprefix("fuzz_"): path for path in sorted(Path("fuzz").glob("fuzz_*.c"))}


def compile_fuzzer_source(source: Path) -> Path:
    """The fuzzers' own code is not instrumented: its branches would only mislead the search."""
    flags = ["-std=gnu11", "-O2", "-g", "-Wall", "-Wextra", "-Werror"]
    flags += ["-Ifuzz", "-Icsrc", "-Icsrc/include"]
    output = DIRECTORY / f"fuzz-{source.stem}.o"
    builds.run_command(builds.CLANG, *flags, "-c", source, "-o", output)
    return output


def build_fuzzers(names: list[str], kernel_pattern: str) -> None:
    choose_compiler = builds.instrument_units(builds.ADDRESS_SANITIZER, kernel_pattern)
    objects = list(builds.compile_core(DIRECTORY, choose_compiler).values())
    objects += map(compile_fuzzer_source, Path("fuzz/support").glob("*.c"))
    for name in names:
        target = compile_fuzzer_source(TARGETS[name])
        runtime = "-fsanitize=fuzzer,address,undefined"
        builds.run_command(builds.CLANG, runtime, target, *objects, "-o", DIRECTORY / name)


def run_fuzzer(name: str, seconds: int) -> None:
    corpus = DIRECTORY / f"{name}-corpus"
    corpus.mkdir(exist_ok=True)
    print(f"Fuzzing {name} for {seconds} s.", flush=True)
    builds.run_command(
        DIRECTORY / name,
        corpus,
        f"-max_total_time={seconds}",
        f"-artifact_prefix={DIRECTORY}/{name}-",
        *("-max_len=512", "-len_control=0", "-entropic_scale_per_exec_time=1"),
        *("-verbosity=0", "-print_funcs=0", "-print_final_stats=1"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("seconds", nargs="?", type=int, default=60, help="in all (default: 60)")
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument(
        "--kernels", default="", help="instrument only the typed kernel units that match this regex"
    )
    parser.add_argument(
        "--quick",
        dest="kernels",
        action="store_const",
        const=builds.SAMPLED_UNITS,
        help="instrument only a sample of them",
    )
    options = parser.parse_args()
    build_fuzzers(options.only, options.kernels)
    for name in options.only:
        run_fuzzer(name, max(options.seconds // len(options.only), 1))


if __name__ == "__main__":
    main()
