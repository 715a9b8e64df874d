"""Sends calls on chunked arrays to `minmax._dask`, which is imported on first use."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from minmax import _conversion, _minmax

# mypy: allow-untyped-calls


def _store_result(result: Any, out: Any) -> Any:
    if out is None:
        return result[()] if isinstance(result, np.ndarray) and result.ndim == 0 else result
    np.copyto(out, result)
    return out


def call_dask(function: str | Callable[..., Any], a: Any, *arguments: Any, **options: Any) -> Any:
    """Calls `function`, or the function of that name in `minmax._dask`, on the chunked array `a`.

    `function` returns a Dask array or a tuple of them. If `a` is not itself a Dask array but holds
    one, as a DataArray does, the results are computed, and copied to the option `out` if it is set.
    """
    from minmax import _dask

    call: Callable[..., Any] = getattr(_dask, function) if isinstance(function, str) else function
    if _minmax.is_dask_array(a):
        return call(a, *arguments, **options)

    import dask.base

    out = options.get("out")
    if out is not None:
        options["out"] = None
    lazy_result = call(_conversion.get_dask_array(a), *arguments, **options)
    is_tuple = isinstance(lazy_result, tuple)
    results = dask.base.compute(*(lazy_result if is_tuple else [lazy_result]))
    outs = _minmax.broadcast_option(out, len(results), "out") or (None,) * len(results)
    for result, result_out in zip(results, outs, strict=True):
        if result_out is not None:
            _minmax.check_out_like(result_out, np.asarray(result))
    results = tuple(map(_store_result, results, outs))
    return results if is_tuple else results[0]
