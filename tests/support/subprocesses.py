"""Runs part of a test in a new interpreter, if it changes process state or may crash."""

import inspect
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PRELUDE = """\
import os, signal, sys, threading, time
import numpy as np
import minmax as mm
from support import interrupts, memory
"""
SKIP_EXIT_CODE = 77
TIMEOUT_SECONDS = 300
TESTS_DIRECTORY = Path(__file__).parents[1]

requires_linux = pytest.mark.skipif(sys.platform != "linux", reason="requires Linux")
requires_64_bits = pytest.mark.skipif(sys.maxsize < 2**32, reason="requires 64-bit pointers")


def run_python(code, **variables):
    """Runs `code`, which can import `support`, and returns the CompletedProcess.

    `variables` are added to the environment. MINMAX_* and OMP_* variables are not inherited.
    """
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("MINMAX_", "OMP_"))
    }
    search_path = [str(TESTS_DIRECTORY), environment.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, search_path))
    environment["OPENBLAS_NUM_THREADS"] = "1"
    return subprocess.run(
        [sys.executable, "-c", code],
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )


def run_in_subprocess(function, *arguments, **variables):
    """Calls `function(*arguments)` in a new interpreter and returns its standard output.

    The only globals of `function` are the names in PRELUDE, and `arguments` are passed by repr.
    Exiting with SKIP_EXIT_CODE skips the test; any other nonzero exit code fails it.
    """
    source = textwrap.dedent(inspect.getsource(function))
    process = run_python(f"{PRELUDE}{source}\n{function.__name__}(*{arguments!r})", **variables)
    if process.returncode == SKIP_EXIT_CODE:
        pytest.skip(process.stdout)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout.strip()
