"""Markers, sampling, the Hypothesis profile, and fixtures for the ISA and the thread count."""

import hashlib
import math
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import minmax as mm

pytest.register_assert_rewrite("support")

ISA_AT_IMPORT = mm.get_isa()


def pytest_addoption(parser):
    parser.addoption(
        "--sample",
        type=int,
        default=1,
        metavar="N",
        help="run one in N cases of each test, for emulators and sanitizers",
    )


@pytest.hookimpl(trylast=True)  # after the selection by markers
def pytest_collection_modifyitems(config, items):
    """The sample is the cases with the lowest hashes, so it is the same in every process."""
    cases_by_test = defaultdict(list)
    for item in items:
        cases_by_test[item.nodeid.partition("[")[0]].append(item)
    sampled = set()
    for cases in cases_by_test.values():
        cases.sort(key=lambda item: hashlib.sha256(item.nodeid.encode()).digest())
        sampled.update(cases[: math.ceil(len(cases) / config.getoption("sample"))])
    config.hook.pytest_deselected(items=[item for item in items if item not in sampled])
    items[:] = [item for item in items if item in sampled]


def pytest_configure(config):
    settings.register_profile(
        "seeded",
        max_examples=math.ceil(300 / config.getoption("sample")),
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    settings.load_profile("seeded")
    config.addinivalue_line("markers", "slow: too slow or large for an emulator or a small board")
    config.addinivalue_line("markers", "measures_memory: not valid in an instrumented build")
    config.addinivalue_line("markers", "threads: multithreaded; selected for ThreadSanitizer runs")


def pytest_report_header():
    return f"minmax: {' '.join(mm.available_isas())}; NumPy {np.__version__}"


@pytest.fixture(autouse=True)
def restore_config():
    isa = mm.get_isa()
    thread_count = mm.get_num_threads()
    yield
    mm.set_isa(isa)
    mm.set_num_threads(thread_count)


@pytest.fixture(params=mm.available_isas())
def isa(request):
    mm.set_isa(request.param)
    return request.param


@pytest.fixture
def isa_at_import():
    return ISA_AT_IMPORT
