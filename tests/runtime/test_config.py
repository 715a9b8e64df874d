"""Selecting the ISA and the thread count, by function call and by environment variable."""

import os
import platform
import sys
from functools import partial

import pytest

import minmax as mm
from minmax._cpu_quota import get_default_thread_count
from support.calls import ISAS
from support.subprocesses import requires_linux, run_in_subprocess, run_python

ISAS_FASTEST_FIRST = ["avx512", "avx2", "sse4", "neon", "scalar"]
UNAVAILABLE_ISAS = [isa for isa in ISAS_FASTEST_FIRST if isa not in ISAS]


def test_get_isa_at_import_is_expected_isa(isa_at_import):
    """Detects a missing compiler flag, with which all other tests pass on the scalar kernels."""
    assert isa_at_import == (os.environ.get("MINMAX_ISA") or ISAS[0])
    if expected := os.environ.get("MINMAX_EXPECT_ISA"):
        assert isa_at_import == expected
    if platform.machine().lower() in ("aarch64", "arm64") and sys.maxsize > 2**32:
        assert list(ISAS) == ["neon", "scalar"]


def test_available_isas_are_ordered_fastest_first():
    assert list(ISAS) == [isa for isa in ISAS_FASTEST_FIRST if isa in ISAS]
    assert ISAS[-1] == "scalar"


def test_set_isa_accepts_each_available_isa(isa):
    assert mm.get_isa() == isa
    assert mm.available_isas() == ISAS


@pytest.mark.parametrize("name", [*UNAVAILABLE_ISAS, "mmx", "", "scalar\0"])
def test_set_isa_unavailable_name_raises_and_keeps_isa(name, isa_at_import):
    with pytest.raises(ValueError, match="scalar"):
        mm.set_isa(name)
    assert mm.get_isa() == isa_at_import


@pytest.mark.parametrize("thread_count", [1, 2, 7, 64])
def test_set_num_threads_changes_thread_count(thread_count):
    mm.set_num_threads(thread_count)
    assert mm.get_num_threads() == thread_count


@pytest.mark.parametrize("thread_count", [0, -1, 1.5, "2", None])
def test_set_num_threads_invalid_value_raises_and_keeps_count(thread_count):
    mm.set_num_threads(3)
    with pytest.raises((TypeError, ValueError)):
        mm.set_num_threads(thread_count)
    assert mm.get_num_threads() == 3


def print_config():
    print(mm.get_isa(), mm.get_num_threads())


def test_environment_variables_set_isa_and_thread_count():
    variables = {"MINMAX_ISA": "scalar", "MINMAX_NUM_THREADS": "5", "OMP_NUM_THREADS": "1"}
    assert run_in_subprocess(print_config, **variables) == "scalar 5"


@pytest.mark.parametrize(
    ("name", "value"),
    [("MINMAX_ISA", "sse4" if "neon" in ISAS else "neon"), ("MINMAX_NUM_THREADS", "many")],
)
def test_environment_variable_invalid_value_raises_with_its_name(name, value):
    process = run_python("import minmax\nminmax.min([1])", **{name: value})
    assert process.returncode == 1
    assert name in process.stderr.splitlines()[-1]


def test_default_thread_count_respects_omp_num_threads():
    assert run_in_subprocess(print_config, OMP_NUM_THREADS="1").split()[1] == "1"


@requires_linux
def test_default_thread_count_respects_affinity():
    process = run_python(
        "import os\n"
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])\n"
        "import minmax\n"
        "print(minmax.get_num_threads())"
    )
    assert process.stdout.strip() == "1", process.stderr


def make_cgroup_v1_files(group, microseconds, mount="cpu"):
    directory = f"sys/fs/cgroup/{mount}{group}"
    return {
        f"{directory}/cpu.cfs_quota_us": microseconds,
        f"{directory}/cpu.cfs_period_us": "100000",
    }


def make_cgroup_v2_files(group, microseconds):
    return {f"sys/fs/cgroup{group}/cpu.max": f"{microseconds} 100000"}


@pytest.fixture
def sixteen_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.usefixtures("sixteen_cores")
@pytest.mark.parametrize(
    ("membership", "make_quota_files", "unlimited_value"),
    [
        ("0::/pod/job", make_cgroup_v2_files, "max"),
        ("4:memory:/other\n3:cpuset:/other\n1:cpu,cpuacct:/pod/job", make_cgroup_v1_files, "-1"),
        ("1:cpu,cpuacct:/pod/job", partial(make_cgroup_v1_files, mount="cpu,cpuacct"), "-1"),
    ],
    ids=["version 2", "version 1", "version 1, comounted"],
)
@pytest.mark.parametrize(
    ("quotas", "thread_count"),
    [
        ({}, 16),
        ({"/pod/job": None}, 16),
        ({"/pod/job": 300_000}, 3),
        ({"/pod/job": 150_000}, 2),
        ({"/pod/job": 1000}, 1),
        ({"/pod/job": 9_900_000}, 16),
        ({"/pod/job": 800_000, "/pod": 400_000}, 4),
        ({"": 200_000}, 2),  # in a container, its own cgroup is the root
        ({"/other": 100_000}, 16),
    ],
    ids=str,
)
def test_default_thread_count_respects_cgroup_quota(
    tmp_path, membership, make_quota_files, unlimited_value, quotas, thread_count
):
    files = {"proc/self/cgroup": membership}
    for group, microseconds in quotas.items():
        files |= make_quota_files(group, microseconds or unlimited_value)
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert get_default_thread_count(str(tmp_path)) == thread_count


@pytest.mark.usefixtures("sixteen_cores")
@pytest.mark.parametrize(
    ("value", "thread_count"), [("3", 3), ("4,2", 4), ("99", 16), ("0", 16), ("x", 16)]
)
def test_default_thread_count_is_never_raised_by_omp_num_threads(
    tmp_path, monkeypatch, value, thread_count
):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert get_default_thread_count(str(tmp_path)) == thread_count
