"""`reduce_bins` reads `edges` in place."""

import tracemalloc

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.assertions import assert_identical


def test_reduce_bins_int64_edges_are_not_copied():
    a = np.ones(1_000_000, np.uint8)
    edges = np.arange(len(a) + 1, dtype=np.int64)
    out = np.zeros_like(a)
    tracemalloc.start()
    try:
        mm.reduce_bins(a, "max", edges=edges, out=out, empty=0)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < len(edges) // 2
    assert_identical(out, a)


@pytest.mark.parametrize("index", [1, 2**16 - 1, 2**16, 2**16 + 1, 2**17])
def test_reduce_bins_descending_edge_at_any_index_raises_value_error(index):
    edges = np.ones(2**17 + 1, np.int64)
    edges[index] = 0
    with pytest.raises(ValueError, match="edges must ascend"):
        mm.reduce_bins([1, 2], "sum", edges=edges)


@pytest.mark.parametrize("layout", arrays.LAYOUTS)
@pytest.mark.parametrize("dtype", ["i8", "u8", "u1"])
def test_reduce_bins_accepts_edges_of_any_layout(layout, dtype):
    edges = layout(np.array([0, 2, 2, 5], dtype))
    assert mm.reduce_bins([1, 2, 3, 4, 5], "sum", edges=edges).tolist() == [3, 0, 12]


def test_reduce_bins_out_overlapping_edges_uses_original_edges():
    edges = np.arange(0, 30_003, 3, dtype=np.int64)
    mm.reduce_bins(np.ones(30_000, np.int8), "sum", edges=edges, out=edges[1:])
    assert_identical(edges[1:], np.full(10_000, 3, np.int64))
