"""Fast, exact reductions for NumPy arrays: along axes, and over bins, windows and groups.

The examples in the docstrings assume ``import numpy as np`` and ``import minmax as mm``.
"""

from minmax import _config, _dask_dispatch, _docstrings, _minmax
from minmax._accumulator import Accumulator
from minmax._config import available_isas, get_isa, get_num_threads, set_isa, set_num_threads
from minmax._grouped import reduce_groups
from minmax._histogram import histogram
from minmax._minmax import (
    absmax,
    argmax,
    argmin,
    argminmax,
    batch_minmax,
    count,
    count_nonzero,
    cummax,
    cummin,
    first,
    last,
    max_backward,
    max_mask,
    mean,
    median,
    min_backward,
    min_mask,
    minmax,
    minmax_backward,
    nanargmax,
    nanargmin,
    nanmax,
    nanmean,
    nanmedian,
    nanmin,
    nanminmax,
    nanstd,
    nansum,
    nanvar,
    ptp,
    reduce,
    reduce_bins,
    reduce_to,
    reduce_windows,
    std,
    sum_square,
    top_k,
    var,
)
from minmax._minmax import all as all
from minmax._minmax import any as any
from minmax._minmax import max as max
from minmax._minmax import min as min
from minmax._minmax import sum as sum
from minmax._plan import plan
from minmax._quantile import nanpercentile, nanquantile, percentile, quantile
from minmax._window_backward import reduce_windows_backward

__version__ = "0.2.0"

# Without all, any, min, max and sum, which would shadow the builtins in a star import.
__all__ = [
    "Accumulator",
    "absmax",
    "argmax",
    "argmin",
    "argminmax",
    "available_isas",
    "batch_minmax",
    "count",
    "count_nonzero",
    "cummax",
    "cummin",
    "first",
    "get_isa",
    "get_num_threads",
    "histogram",
    "last",
    "max_backward",
    "max_mask",
    "mean",
    "median",
    "min_backward",
    "min_mask",
    "minmax",
    "minmax_backward",
    "nanargmax",
    "nanargmin",
    "nanmax",
    "nanmean",
    "nanmedian",
    "nanmin",
    "nanminmax",
    "nanpercentile",
    "nanquantile",
    "nanstd",
    "nansum",
    "nanvar",
    "percentile",
    "plan",
    "ptp",
    "quantile",
    "reduce",
    "reduce_bins",
    "reduce_groups",
    "reduce_to",
    "reduce_windows",
    "reduce_windows_backward",
    "set_isa",
    "set_num_threads",
    "std",
    "sum_square",
    "top_k",
    "var",
]

_config.apply_environment()
_minmax.register_dask_handler(_dask_dispatch.call_dask)
_docstrings.expand_docstrings(all, any, min, max, sum, *map(globals().get, __all__))
