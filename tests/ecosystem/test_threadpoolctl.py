"""threadpoolctl lists minmax's thread pool and limits its thread count."""

import pytest

import minmax as mm

threadpoolctl = pytest.importorskip("threadpoolctl")

import minmax.threadpoolctl  # noqa: E402


@pytest.fixture(autouse=True)
def set_three_threads():
    original_count = mm.get_num_threads()
    mm.set_num_threads(3)
    yield
    mm.set_num_threads(original_count)


def test_threadpool_info_after_import_lists_pool_once():
    (info,) = (pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "minmax")
    assert (info["num_threads"], info["version"]) == (3, mm.__version__)


@pytest.mark.parametrize(("user_api", "expected"), [(None, 1), ("minmax", 1), ("blas", 3)])
def test_threadpool_limits_by_user_api_sets_and_restores_count(user_api, expected):
    with threadpoolctl.threadpool_limits(1, user_api=user_api):
        assert mm.get_num_threads() == expected
    assert mm.get_num_threads() == 3
