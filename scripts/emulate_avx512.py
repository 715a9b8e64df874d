"""Runs the tests with the AVX-512 kernels on generic vectors, for a CPU that has only AVX2.

Arguments go to pytest.
"""

import sys
from pathlib import Path

import instrumented_builds as builds

DIRECTORY = Path("build", "avx512")
EMULATION_FLAGS = ["-O1", "-Wno-psabi", "-Iscripts/avx512", "-DMM_EMULATES_AVX512"]


def main() -> int:
    emulated_units = {"runtime-cpu", *(unit for unit in builds.UNITS if "avx512" in unit)}
    for unit in emulated_units:
        flags = [flag for flag in builds.UNITS[unit] if not flag.startswith("-mavx512")]
        builds.UNITS[unit] = flags + EMULATION_FLAGS
    objects = builds.compile_core(DIRECTORY, lambda _: builds.RELEASE_COMPILER)
    binding = builds.compile_binding(DIRECTORY, builds.RELEASE_COMPILER)
    builds.link_package(DIRECTORY, builds.RELEASE_COMPILER, [binding, *objects.values()])
    # Emulated vectors do not fit in registers, so stack frames are several times as large.
    arguments = ["-n", "auto", "-m", "not slow and not measures_memory", *sys.argv[1:]]
    return builds.run_tests(DIRECTORY, arguments, MINMAX_EXPECT_ISA="avx512")


if __name__ == "__main__":
    sys.exit(main())
