"""Builds the extension: the C core, its kernels once for each ISA and element type, and Cython."""

import os
import shlex
import subprocess
import sys
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

NARROW_ELEMENTS = [
    "boolean",
    *(f"{sign}int{bits}" for bits in (8, 16, 32) for sign in ("", "u")),
    *("float16", "bfloat16", "float32"),
]
ELEMENTS = [*NARROW_ELEMENTS, "int64", "uint64", "float64", "time"]


class Tier(NamedTuple):
    flags: list[str]  # for kernel units only, so that a binary runs on any CPU of its architecture
    elements: list[str] = ELEMENTS


AVX2 = ["-mavx2", "-mfma", "-mf16c"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mavx512vbmi"]
# The same tiers as in csrc/dispatch/tiers.h, by the macro that names the compiler's target.
TIERS_BY_TARGET = {
    "__x86_64__": {"avx512": Tier(AVX512), "avx2": Tier(AVX2), "sse4": Tier(["-msse4.2"])},
    "__aarch64__": {"neon": Tier([])},
    "__ARM_PCS_VFP": {"neon": Tier(["-mfpu=neon"], NARROW_ELEMENTS)},  # 32-bit Arm, hard float
}
NO_CONTRACTION = "-ffp-contract=off"  # compensated sums need each rounding where it is written
CORE_FLAGS = [
    *("-std=gnu11", "-O2", "-g0", "-fPIC", "-fvisibility=hidden", "-pthread"),
    *("-Icsrc", "-Icsrc/include"),
    *("-Wall", "-Wextra", "-Wno-type-limits"),  # element traits make some comparisons constant
    # The short loops over slices are left to the compiler; these let it use vectors for them.
    *("-ftree-vectorize", "-fno-math-errno", "-fno-trapping-math"),
    NO_CONTRACTION,
]
COMPILER_BYTES = 256 << 20  # the largest unit's peak, with room for the system on a small board

if os.name == "nt":
    # Microsoft's compiler has no vector types, so Windows builds with the Clang in the ziglang
    # package. Without a target, zig would tune for this CPU.
    python = shlex.quote(Path(sys.executable).as_posix())
    os.environ.setdefault("CC", f"{python} -m ziglang cc -target x86_64-windows-gnu")


def count_parallel_compilers() -> int:
    """One for each core, as far as memory allows: a Pi Zero 2 has four cores and 512 MB."""
    cores = os.cpu_count() or 1
    if os.name == "nt":
        return cores
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return max(1, min(cores, memory // COMPILER_BYTES))


def get_predefined_macros(compiler: list[str]) -> list[str]:
    return subprocess.check_output(
        [*compiler, "-dM", "-E", "csrc/include/minmax/types.h"], text=True
    ).split()


def get_tuning_flags(compiler: list[str]) -> list[str]:
    """The kernels unroll and specialize their own loops, so the compiler should not."""
    macros = get_predefined_macros(compiler)
    if "__clang__" in macros:
        return ["-fno-unroll-loops"]
    x86_flags = [
        "-fno-schedule-insns2",  # its cores execute out of order
        "-fira-region=all",  # or accumulators spill in one loop because of the loops around it
        "-fno-asynchronous-unwind-tables",  # nothing throws through the core
    ]
    return ["-fno-thread-jumps", *(x86_flags if "__x86_64__" in macros else [])]


def get_memory_flags(compiler: list[str]) -> list[str]:
    """On a host with 1 GB or more, GCC collects its garbage too late to fit COMPILER_BYTES."""
    if "__clang__" in get_predefined_macros(compiler):
        return []
    return ["--param=ggc-min-expand=65", "--param=ggc-min-heapsize=65536"]


def get_compiler_command() -> list[str]:
    """The compiler and the flags that every unit of the core shares."""
    compiler = [*shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC")), *CORE_FLAGS]
    for variable in ("CFLAGS", "ARCHFLAGS"):  # the second picks the target on macOS
        compiler += shlex.split(os.environ.get(variable, ""))
    compiler += [*get_tuning_flags(compiler), *get_memory_flags(compiler)]
    return [*compiler, NO_CONTRACTION]  # whatever CFLAGS says


def list_tiers(compiler: list[str]) -> dict[str, Tier]:
    """The ISA tiers of the compiler's target, not of this host, that MINMAX_BUILD_ISAS allows."""
    macros = get_predefined_macros(compiler)
    tiers = next((tiers for target, tiers in TIERS_BY_TARGET.items() if target in macros), {})
    allowed = os.environ.get("MINMAX_BUILD_ISAS", ",".join(tiers)).split(",")
    return {isa: tiers[isa] for isa in tiers if isa in allowed} | {"scalar": Tier([])}


def list_units(compiler: list[str]) -> dict[str, list[str]]:
    """Maps the name of each object file to its source and flags: see kernels/common/table.h."""
    tiers = list_tiers(compiler)
    units = {}
    for path in sorted(Path("csrc").rglob("*.c")):
        source, family = path.as_posix(), path.parent.name
        if path.name not in ("table.c", "untyped.c"):
            name = "-".join(path.with_suffix("").parts[1:])
            units[name] = [source, *(f"-DMM_BUILDS_{isa}" for isa in tiers)]
            continue
        for isa, tier in tiers.items():
            arguments = [source, f"-DISA={isa}", f"-DISA_{isa}", *tier.flags]
            if path.name == "untyped.c":
                units[f"{family}-{isa}"] = arguments
                continue
            for element in tier.elements:
                units[f"{family}-{isa}-{element}"] = [*arguments, f"-DELEMENT={element}"]
    return units


class BuildCore(build_ext):
    """Compiles the core in parallel, without Python's flags, and links it into the extension."""

    def build_extension(self, extension: Extension) -> None:
        compiler = get_compiler_command()
        object_directory = Path(self.build_temp, "core")
        object_directory.mkdir(parents=True, exist_ok=True)

        def compile_unit(name: str, arguments: list[str]) -> str:
            target = str(object_directory / f"{name}.o")
            subprocess.run([*compiler, "-c", *arguments, "-o", target], check=True)
            return target

        units = list_units(compiler)
        with ThreadPoolExecutor(int(self.parallel or count_parallel_compilers())) as pool:
            extension.extra_objects = list(pool.map(compile_unit, units, units.values()))
        extension.extra_compile_args += get_memory_flags(compiler)
        super().build_extension(extension)


extension = Extension(
    "minmax._minmax",
    ["src/minmax/_minmax.pyx"],
    depends=sorted(path.as_posix() for path in Path("csrc").rglob("*.*")),
    include_dirs=["csrc/include", numpy.get_include()],
    # NumPy 1.23's API is the oldest in use, so one wheel serves NumPy 1.24 and 2.
    define_macros=[
        ("NPY_TARGET_VERSION", "NPY_1_23_API_VERSION"),
        ("NPY_NO_DEPRECATED_API", "NPY_1_23_API_VERSION"),
        *([("MS_WIN64", "")] if os.name == "nt" else []),  # older Pythons set it only for MSVC
    ],
    extra_compile_args=["-O2", "-g0", "-fvisibility=hidden"],
    extra_link_args=["-pthread"],
    libraries=["m"],
)

if __name__ == "__main__":
    setup(
        ext_modules=cythonize(extension, build_dir="build"),
        cmdclass={"build_ext": BuildCore},
        options={"build_ext": {"compiler": "mingw32"}} if os.name == "nt" else {},
    )
