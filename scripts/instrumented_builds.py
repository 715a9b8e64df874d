"""Builds the core with other flags than a release has, for the scripts that check it.

The units and their flags come from setup.py. Nothing is cached here: put ccache on the PATH, as
the Makefile does.
"""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO

ROOT = Path(__file__).resolve().parent.parent
os.chdir(ROOT)  # setup.py names its sources relative to this directory
sys.path.append(str(ROOT))

import setup  # noqa: E402

CLANG = "clang-19"
RELEASE_COMPILER = setup.get_compiler_command()
UNITS = setup.list_units(RELEASE_COMPILER)

# The typed kernel units that a quick run instruments: some of each width and kind of type. An
# AVX-512 unit would take several minutes, and many CPUs cannot run it.
SAMPLED_UNITS = r"-((avx2|neon)-(uint8|float32)|sse4-(float16|float64)|scalar-int64)$"

CompilerChooser = Callable[[str], Sequence[str]]


def make_clang_command(*flags: str) -> list[str]:
    debug_flags = ["-gline-tables-only", f"-fdebug-prefix-map={ROOT}=."]  # the same in every clone
    debug_flags += ["-O1", "-Wno-pass-failed"]  # at this level, some unroll pragmas do not apply
    return [CLANG, *setup.CORE_FLAGS, "-DMM_ENABLE_ASSERTIONS", *debug_flags, *flags]


ADDRESS_SANITIZER = make_clang_command(
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
    # The fuzzers need these counters and the tests ignore them, so one build serves both.
    "-fsanitize-coverage=inline-8bit-counters,pc-table",
)


def instrument_units(compiler: Sequence[str], kernel_pattern: str) -> CompilerChooser:
    """Chooses `compiler` for all but the typed kernel units that do not match `kernel_pattern`."""

    def choose_compiler(unit: str) -> Sequence[str]:
        is_typed_kernel = UNITS[unit][0].endswith("table.c")
        is_instrumented = not is_typed_kernel or re.search(kernel_pattern, unit)
        return compiler if is_instrumented else RELEASE_COMPILER

    return choose_compiler


def run_command(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def compile_core(directory: Path, choose_compiler: CompilerChooser) -> dict[str, Path]:
    """Returns the object file of each unit."""
    directory.mkdir(parents=True, exist_ok=True)
    objects = {unit: directory / f"{unit}.o" for unit in UNITS}

    def compile_unit(unit: str) -> None:
        run_command(*choose_compiler(unit), "-c", *UNITS[unit], "-o", objects[unit])

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        list(pool.map(compile_unit, UNITS))
    return objects


def compile_binding(directory: Path, compiler: Sequence[str]) -> Path:
    (source,) = setup.cythonize(setup.extension, build_dir="build", quiet=True)[0].sources
    include_directories = [*setup.extension.include_dirs, sysconfig.get_path("include")]
    flags = [f"-I{path}" for path in include_directories]
    flags += [f"-D{name}={value}" for name, value in setup.extension.define_macros]
    run_command(*compiler, "-w", "-fwrapv", *flags, "-c", source, "-o", directory / "binding.o")
    return directory / "binding.o"


def link_package(directory: Path, compiler: Sequence[str], objects: Iterable[Path]) -> None:
    """Makes minmax importable from `directory`."""
    package = directory / "minmax"
    shutil.copytree(
        "src/minmax", package, ignore=shutil.ignore_patterns("*.so"), dirs_exist_ok=True
    )
    run_command(*compiler, "-shared", *objects, "-lm", "-o", package / "_minmax.so")


def run_tests(
    directory: Path, arguments: Sequence[str], log: IO[str] | None = None, **variables: str
) -> int:
    """Runs the core's tests on the package in `directory`, and returns pytest's exit status."""
    command = [sys.executable, "-m", "pytest", "-q", "--ignore=tests/ecosystem", *arguments]
    environment = {**os.environ, "PYTHONPATH": str(directory.resolve()), **variables}
    return subprocess.call(command, env=environment, stdout=log, stderr=log)
