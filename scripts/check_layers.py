"""Checks that includes in csrc/ go down the layers, and that each header compiles alone."""

import graphlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import instrumented_builds as builds

# From the bottom. A directory may include from itself and from the layers below its own.
LAYERS = [["include"], ["base"], ["runtime"], ["state", "simd"], ["kernels"], ["dispatch", "iter"]]
LAYERS += [["ops"], ["library.c"]]
LEVELS = {name: level for level, names in enumerate(LAYERS) for name in names}

SOURCE_ROOT = Path("csrc")
# Each kernel header is compiled for these, which take both sides of most conditions.
KERNEL_CONFIGURATIONS = [("scalar", "uint8"), ("sse4", "float32")]


def read_includes(path: Path) -> list[Path]:
    """The files of the project that `path` includes, relative to csrc/."""
    names = re.findall(r'^#\s*include "(.+)"', (SOURCE_ROOT / path).read_text(), re.MULTILINE)
    return [Path("include", name) if name.startswith("minmax/") else Path(name) for name in names]


def find_layer_violations(includes: dict[Path, list[Path]]) -> list[str]:
    violations = [
        f"csrc/{path} includes {included}, which is not in a lower layer"
        for path in includes
        for included in includes[path]
        if included.parts[0] != path.parts[0] and LEVELS[included.parts[0]] >= LEVELS[path.parts[0]]
    ]
    # Within a layer, neither files nor the directories of two families may form a cycle.
    directory_includes: dict[Path, set[Path]] = {}
    for path in includes:
        if path.parts[0] in ("kernels", "ops"):
            others = {included.parent for included in includes[path]} - {path.parent}
            directory_includes.setdefault(path.parent, set()).update(others)
    for graph in (includes, directory_includes):
        try:
            graphlib.TopologicalSorter(graph).prepare()
        except graphlib.CycleError as error:
            violations.append(f"include cycle: {' -> '.join(map(str, error.args[1]))}")
    return violations


def compile_header(header: Path) -> str:
    """Returns the compiler's errors."""
    flag_sets: list[list[str]] = [[]]
    if header.parts[0] in ("kernels", "simd"):
        tiers = builds.setup.list_tiers(builds.RELEASE_COMPILER)
        flag_sets = [
            [f"-DISA={isa}", f"-DISA_{isa}", f"-DELEMENT={element}", *tiers[isa].flags]
            for isa, element in KERNEL_CONFIGURATIONS
            if isa in tiers
        ]
    command = [*builds.RELEASE_COMPILER, "-fsyntax-only", "-Werror", "-xc", "-"]
    source = f'#include "{header}"\n' * 2  # twice, to test the guard
    return "".join(
        subprocess.run([*command, *flags], input=source, text=True, capture_output=True).stderr
        for flags in flag_sets
    )


def main() -> int:
    paths = [path.relative_to(SOURCE_ROOT) for path in SOURCE_ROOT.rglob("*.*")]
    errors = find_layer_violations({path: read_includes(path) for path in paths})
    # simd/simd.h includes the header of one architecture, so those compile as parts of it.
    headers = [
        path
        for path in paths
        if path.suffix == ".h" and not (path.parts[0] == "simd" and len(path.parts) > 2)
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        errors += filter(None, pool.map(compile_header, headers))
    print(*errors, f"{len(paths)} files, {len(headers)} headers, {len(errors)} errors", sep="\n")
    return bool(errors)


if __name__ == "__main__":
    sys.exit(main())
