"""`python -m minmax`: the report, the self-check and the benchmark."""

import subprocess
import sys

import numpy as np
import pytest

import minmax as mm
from minmax.__main__ import main
from minmax._cli import benchmark, selfcheck

requires_vector_isa = pytest.mark.skipif(
    list(mm.available_isas()) == ["scalar"], reason="there is no ISA to compare with scalar"
)


@pytest.fixture
def one_layout(monkeypatch):
    monkeypatch.setattr(selfcheck, "LAYOUTS", [((131,), 1, None)])


def inject_error(monkeypatch, name, perturb):
    """Applies `perturb` to the float32 results of `mm.<name>` on every vector ISA."""
    original_function = getattr(mm, name)

    def faulty_function(a, *args, **options):
        result = original_function(a, *args, **options)
        return perturb(result) if mm.get_isa() != "scalar" and a.dtype == "f4" else result

    monkeypatch.setattr(mm, name, faulty_function)


def get_next_float(x):
    return np.nextafter(x, np.float32(np.inf)) if np.isfinite(x) else x


def test_main_reports_system_and_passes_on_every_isa():
    process = subprocess.run([sys.executable, "-m", "minmax"], capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    report = dict(line.split(None, 1) for line in process.stdout.splitlines() if line)
    assert report["minmax"].startswith(mm.__version__)
    assert report["CPU"]
    assert report["ISAs"].startswith(" ".join(mm.available_isas()))
    assert int(report["threads"]) >= 1
    assert all(report[isa] == "ok" for isa in mm.available_isas() if isa != "scalar")


@requires_vector_isa
@pytest.mark.parametrize(
    ("name", "perturb"),
    [
        ("max", get_next_float),
        ("argmin", lambda index: index + 1),
        ("sum", lambda total: total + np.float32(1e-3)),
        ("mean", lambda mean: np.float32(np.nan)),
        ("var", lambda variance: variance * np.float32(1.00001)),
    ],
)
def test_selfcheck_mismatch_fails_and_names_function(
    monkeypatch, capsys, one_layout, name, perturb
):
    inject_error(monkeypatch, name, perturb)
    assert main([]) == 1
    assert f" {name}(float32[131], axis=None)" in capsys.readouterr().out


@requires_vector_isa
def test_selfcheck_float_sum_within_error_bound_passes(monkeypatch, one_layout):
    inject_error(monkeypatch, "sum", get_next_float)
    assert main([]) == 0


def test_selfcheck_restores_isa(one_layout):
    initial_isa = mm.get_isa()
    main([])
    assert mm.get_isa() == initial_isa


@pytest.mark.slow
def test_bench_prints_one_row_per_workload(monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "BUDGET_SECONDS", 1e-4)
    assert main(["bench"]) == 0
    rows = [line for line in capsys.readouterr().out.splitlines() if "axis=" in line]
    assert [row.split()[0] for row in rows] == [f"{n}/16" for n in range(1, 17)]
    assert all(float(row.split()[-2]) > 0 for row in rows)


def test_main_unknown_command_lists_valid_commands(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["bnech"])
    assert "bench" in capsys.readouterr().err
