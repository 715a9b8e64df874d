"""Seeded random calls of every public function, each beside the call that it replaces.

Both calls are generated as Python source. No dispatch is timed, and a report can show exactly what
ran.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from random_cases import adapters, bins, groups, reductions, selection, streams, windows
from random_cases.case import Case
from random_cases.inputs import choose_item, draw_log_uniform

MIN_ELEMENTS = 10
MIN_ADAPTER_ELEMENTS = 1_000_000
MAX_ELEMENTS = 20_000_000


class Family(NamedTuple):
    generate: Callable[[np.random.Generator, int], Case]
    weight: int
    library: str | None = None  # of an adapter


FAMILIES = {
    "reductions": Family(reductions.generate_reduction, 24),
    "several_ops": Family(reductions.generate_several_ops, 8),
    "broadcast": Family(reductions.generate_broadcast, 4),
    "gradients": Family(reductions.generate_gradient, 6),
    "bins": Family(bins.generate_bins, 8),
    "windows": Family(windows.generate_windows, 10),
    "window_gradients": Family(windows.generate_window_gradient, 3),
    "cumulative": Family(windows.generate_cumulative, 4),
    "groups": Family(groups.generate_groups, 7),
    "quantiles": Family(selection.generate_quantile, 7),
    "top_k": Family(selection.generate_top_k, 4),
    "histogram": Family(selection.generate_histogram, 4),
    "accumulator": Family(streams.generate_stream, 5),
    "torch": Family(adapters.generate_torch, 2, "torch"),
    "onnx": Family(adapters.generate_onnx, 1, "onnx"),
    "dask": Family(adapters.generate_dask, 2, "dask"),
    "xarray": Family(adapters.generate_xarray, 1, "xarray"),
}


def list_installed_families() -> list[str]:
    return [name for name, item in FAMILIES.items() if not item.library or find_spec(item.library)]


def generate_case(
    seed: int, case_index: int, family_names: list[str], max_elements: int
) -> tuple[str, Case]:
    """Returns a family's name and its case, which is independent of all other case indices."""
    rng = np.random.default_rng([seed, case_index])
    name = choose_item(rng, [name for name in family_names for _ in range(FAMILIES[name].weight)])
    min_elements = MIN_ADAPTER_ELEMENTS if FAMILIES[name].library else MIN_ELEMENTS
    size = draw_log_uniform(rng, min_elements, max(min_elements, max_elements))
    return name, FAMILIES[name].generate(rng, size)
