"""Compiler flags that would give wrong results must stop the build."""

import subprocess
from pathlib import Path

import pytest

SOURCE_ROOT = Path(__file__).parents[2] / "csrc"


def check_syntax(*flags):
    command = ["gcc", "-fsyntax-only", *flags, "-I.", "-Iinclude", "ops/op_info.c"]
    return subprocess.run(command, cwd=SOURCE_ROOT, capture_output=True, text=True, check=False)


def test_core_default_flags_compiles():
    assert check_syntax("-O2").returncode == 0


@pytest.mark.parametrize(
    "flag",
    [
        "-ffast-math",
        "-Ofast",
        "-ffinite-math-only",
        "-funsafe-math-optimizations",
        "-fno-signed-zeros",
        "-freciprocal-math",
    ],
)
def test_core_unsafe_math_flag_fails_to_compile(flag):
    assert "needs IEEE 754 arithmetic" in check_syntax(flag).stderr
