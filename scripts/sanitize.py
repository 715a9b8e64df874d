"""Runs the tests under ASan with UBSan, and the threaded tests under TSan, all with assertions.

Arguments that are not known here go to pytest.
"""

import argparse
import platform
import subprocess
import sys
from pathlib import Path

import instrumented_builds as builds

THREAD_SANITIZER = builds.make_clang_command("-fsanitize=thread")

# TSan does not see an access of over 16 bytes, so wider kernels would gain nothing from it.
TSAN_UNITS = r"-(sse4|neon)-"
SAMPLED_TSAN_UNITS = r"-(sse4|neon)-(uint16|int32|float32)$"


def run_sanitizer(
    name: str, compiler: list[str], kernel_pattern: str, arguments: list[str], **variables: str
) -> int:
    print(f"Building and testing under {name}.", flush=True)
    directory = Path("build", name)
    objects = builds.compile_core(directory, builds.instrument_units(compiler, kernel_pattern))
    binding = builds.compile_binding(directory, compiler)
    builds.link_package(directory, [builds.CLANG], [binding, *objects.values()])
    library = f"libclang_rt.{name}-{platform.machine()}.so"
    runtime = subprocess.check_output([builds.CLANG, f"-print-file-name={library}"], text=True)
    # A report goes straight to the file descriptor, where pytest would capture and then lose it.
    arguments = ["--capture=sys", *arguments]
    return builds.run_tests(directory, arguments, LD_PRELOAD=runtime.strip(), **variables)


def check_addresses(is_quick: bool, arguments: list[str]) -> int:
    markers = "not measures_memory" + (" and not slow" if is_quick else "")
    return run_sanitizer(
        "asan",
        builds.ADDRESS_SANITIZER,
        builds.SAMPLED_UNITS if is_quick else "",
        ["-m", markers, *arguments],
        # CPython keeps memory at exit. tests/runtime/test_memory.py and the fuzzers look for leaks.
        ASAN_OPTIONS="detect_leaks=0:allocator_may_return_null=1",
        PYTHONMALLOC="malloc",
    )


def check_threads(is_quick: bool, arguments: list[str]) -> int:
    return run_sanitizer(
        "tsan",
        THREAD_SANITIZER,
        SAMPLED_TSAN_UNITS if is_quick else TSAN_UNITS,
        ["-m", "threads", *arguments],
        TSAN_OPTIONS="halt_on_error=1",
    )


def main() -> int:
    checks = {"asan": check_addresses, "tsan": check_threads}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="instrument only some kernel units")
    parser.add_argument("--only", choices=checks)
    options, arguments = parser.parse_known_args()
    selected = [checks[options.only]] if options.only else checks.values()
    return max(check(options.quick, arguments) for check in selected)


if __name__ == "__main__":
    sys.exit(main())
