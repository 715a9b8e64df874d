"""The calls to time. Each module serves one suite, and defines these names:

compute_expected    returns the reference result, using only NumPy
bind_minmax         minmax's binder (see `backends.common`)
PEERS               the other libraries' binders, by name
"""

import contextlib
from types import ModuleType
from typing import Any

import numpy as np
from timing import Call
from workloads import Workload

from backends import groups, histogram, reductions, selection, streams, windows

SUITE_MODULES = {
    "windows": windows,
    "selection": selection,
    "histogram": histogram,
    "groups": groups,
    "streams": streams,
}


def get_suite_module(suite: str) -> ModuleType:
    return SUITE_MODULES.get(suite, reductions)


def bind_calls(
    workload: Workload, a: np.ndarray, options: dict[str, Any], *, is_numpy_only: bool = False
) -> tuple[dict[str, Call], set[str]]:
    """Returns the calls by library, and the names of the modules that are not installed.

    A peer that raises an error, as for an unsupported dtype or layout, is excluded.
    """
    module = get_suite_module(workload.suite)
    calls = {"minmax": module.bind_minmax(workload.op, a, workload.axis, **options)}
    missing_modules = set()
    for name, bind in module.PEERS.items():
        if is_numpy_only and name != "numpy":
            continue
        with contextlib.suppress(Exception):
            try:
                if call := bind(workload.op, a, workload.axis, **options):
                    call()
                    calls[name] = call
            except ImportError as error:
                missing_modules.add(error.name or name)
    return calls, missing_modules
