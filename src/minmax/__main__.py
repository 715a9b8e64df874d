"""Describes this installation of minmax, then checks it or times it."""

import argparse
import contextlib
import platform
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import minmax as mm
from minmax._cli import benchmark, selfcheck


def get_cpu_name() -> str:
    """Linux names an x86 CPU under "model name", and a Raspberry Pi board under "Model"."""
    with contextlib.suppress(OSError):
        cpuinfo = Path("/proc/cpuinfo").read_text()
        if names := re.findall(r"^(?:model name|Model)\s*: (.+)", cpuinfo, re.MULTILINE):
            return f"{names[-1]} ({platform.machine()})"
    return platform.processor() or platform.machine()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m minmax", description=__doc__)
    parser.add_argument(
        "command",
        nargs="?",
        choices=["check", "bench"],
        default="check",
        help="check (the default) compares every ISA with the scalar one, and exits 1 on a "
        "mismatch; bench times common reductions against NumPy",
    )
    command = parser.parse_args(argv).command
    print(f"minmax   {mm.__version__} (Python {platform.python_version()}, NumPy {np.__version__})")
    print(f"CPU      {get_cpu_name()}")
    print(f"ISAs     {' '.join(mm.available_isas())} (using {mm.get_isa()})")
    print(f"threads  {mm.get_num_threads()}\n", flush=True)
    if command == "bench":
        benchmark.run_benchmark()
        return 0
    return 0 if selfcheck.run_selfcheck() else 1


if __name__ == "__main__":
    sys.exit(main())
