"""Builds the small C libraries that the benchmarks load."""

import subprocess
from pathlib import Path


def compile_library(name: str, output_directory: str, *flags: str) -> str:
    """Compiles `name`.c of this directory, and returns the path of the shared library."""
    source = Path(__file__).with_name(f"{name}.c")
    library = f"{output_directory}/{name}.so"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", *flags, source, "-o", library], check=True)
    return library
