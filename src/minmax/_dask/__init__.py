"""Lazy results for Dask arrays. The public functions call this package through `call_dask`.

Graphs are built only from `blockwise`, `map_overlap`, `reduction`, `rechunk`, `concatenate`,
slicing and `from_array`, which Dask provides with and without `array.query-planning`. Every task
leaves the arithmetic to an eager function or an Accumulator.

    arguments.py     validation, and the alignment of `where` with the input's chunks
    chunking.py      rechunking, for the functions that need certain elements in one task
    layers.py        the first and last layers of a graph: reading chunks, and splitting results
    trees.py         the layers between them, which merge partial results
    results.py       global indices, and the concatenation of results
    states.py        the tasks that update, merge and finalize an Accumulator
    group_states.py  the same, for each group

Each other module builds the graphs of the functions that are imported from it below.
"""

from minmax._dask.bins import reduce_bins
from minmax._dask.cumulative import scan_extrema
from minmax._dask.groups import reduce_groups
from minmax._dask.histograms import histogram
from minmax._dask.reductions import reduce
from minmax._dask.selection import quantile, top_k
from minmax._dask.windows import reduce_windows

__all__ = [
    "histogram",
    "quantile",
    "reduce",
    "reduce_bins",
    "reduce_groups",
    "reduce_windows",
    "scan_extrema",
    "top_k",
]
