"""Times each adapter against the library's own call, for the libraries that are installed.

`accessor` always uses a (730, 180, 360) array: two years of a daily 1-degree grid. Install numbagg
and flox for it, which accelerate xarray's own methods.

Exits 1 if a result differs or, from 4 million elements up, if an adapter is slower than the library
or misses its performance target.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np
from tables import print_header, print_row
from timing import COOLDOWN_SECONDS, NOISE_THRESHOLD, Call, time_interleaved
from validation import flatten_result

import minmax as mm

MIN_TARGET_ELEMENTS = 4_000_000
CLIMATE_SHAPE = (730, 180, 360)
TRAINING_SUFFIX = " forward+backward"
MIN_SPEEDUPS = {"accessor": 3.0}  # of each case
MIN_MEAN_SPEEDUPS = {f"torch{TRAINING_SUFFIX}": 2.0}


class Case(NamedTuple):
    name: str
    minmax_call: Call
    library_call: Call


def generate_torch_cases(a: np.ndarray) -> Iterator[Case]:
    import torch

    import minmax.torch

    def compute_gradient(function: Callable[..., Any], x: torch.Tensor) -> torch.Tensor:
        results = function(x)
        results = tuple(results) if isinstance(results, tuple) else (results,)
        return torch.autograd.grad(results, x, [torch.ones_like(r) for r in results])[0]

    for name, options, dtype in [
        ("amin", {"dim": (0, 1, 2)}, torch.float32),
        ("amax", {"dim": 0}, torch.float32),
        ("amax", {"dim": 2}, torch.float32),
        ("amin", {"dim": (0, 2)}, torch.float32),
        ("aminmax", {"dim": 1}, torch.float32),
        ("amax", {"dim": 2}, torch.bfloat16),
        ("max_pool2d", {"kernel_size": 2}, torch.float32),
        ("max_pool2d", {"kernel_size": 3, "stride": 2, "padding": 1}, torch.float32),
    ]:
        x = torch.from_numpy(a).to(dtype)
        namespace = torch.nn.functional if name == "max_pool2d" else torch
        functions = [
            partial(getattr(module, name), **options) for module in (minmax.torch, namespace)
        ]
        label = f"{name} {str(dtype).removeprefix('torch.')} {format_options(options)}"
        yield Case(label, *(partial(function, x) for function in functions))
        leaf = x.detach().requires_grad_()
        yield Case(
            label + TRAINING_SUFFIX, *(partial(compute_gradient, f, leaf) for f in functions)
        )


def make_onnx_case(label: str, op_type: str, inputs: list[np.ndarray], **attributes: Any) -> Case:
    from onnx.helper import make_node
    from onnx.reference import ReferenceEvaluator

    from minmax.onnx import OPS

    feeds = {f"x{index}": value for index, value in enumerate(inputs)}
    outputs = ["values", "indices"] if op_type == "TopK" else ["y"]
    node = make_node(op_type, list(feeds), outputs, **attributes)
    evaluators = ReferenceEvaluator(node, new_ops=OPS), ReferenceEvaluator(node)
    name = " ".join(filter(None, [op_type, label, format_options(attributes)]))
    return Case(name, *(partial(evaluator.run, None, feeds) for evaluator in evaluators))


def generate_onnx_cases(a: np.ndarray) -> Iterator[Case]:
    for axis in (0, 2):
        for op_type in ("ReduceMin", "ReduceMax", "ReduceSum", "ReduceMean", "ReduceSumSquare"):
            yield make_onnx_case(f"axes=[{axis}]", op_type, [a, np.array([axis])])
        yield make_onnx_case("", "ArgMin", [a], axis=axis)
        yield make_onnx_case("", "ArgMax", [a], axis=axis, select_last_index=1)
        yield make_onnx_case("k=5", "TopK", [a, np.array([5])], axis=axis)
    batch = a[None]
    window = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}
    # ONNX's own MaxPool is a Python loop over every window.
    yield make_onnx_case("of one channel", "MaxPool", [batch[:, :1]], **window)
    yield make_onnx_case("", "AveragePool", [batch], **window)
    yield make_onnx_case("", "GlobalMaxPool", [batch])
    yield make_onnx_case("", "GlobalAveragePool", [batch])


def generate_dask_cases(a: np.ndarray) -> Iterator[Case]:
    """The times include building the graph."""
    import dask.array as da

    def reduce_with_minmax(x: da.Array, ops: tuple[str, ...], axis: Any) -> Any:
        return da.compute(*mm.reduce(x, ops, axis))

    def reduce_with_dask(x: da.Array, ops: tuple[str, ...], axis: Any) -> Any:
        return da.compute(*(getattr(x, op)(axis) for op in ops))

    for ops, axis, chunk_count in [
        (("min",), None, 4),
        (("min", "max"), 0, 4),
        (("max",), 2, 4),
        (("argmax",), 0, 4),
        (("sum",), 0, 4),
        (("mean", "std"), (0, 2), 4),
        (("max",), 0, 64),
        (("mean",), 0, 64),
    ]:
        x = da.from_array(a, chunks=(len(a) // chunk_count, -1, -1)).persist()
        label = f"{'+'.join(ops)} axis={axis}, {chunk_count} chunks"
        yield Case(
            label, *(partial(f, x, ops, axis) for f in (reduce_with_minmax, reduce_with_dask))
        )


def generate_xarray_cases(a: np.ndarray) -> Iterator[Case]:
    """minmax as the argument of `reduce`. It skips NaN, as xarray's own methods do."""
    import xarray as xr

    array = xr.DataArray(a, {"season": ("time", np.arange(len(a)) % 4)}, ("time", "y", "x"))
    for name, reducible, op, dims in [
        ("DataArray", array, "max", {"dim": "time"}),
        ("DataArray", array, "std", {"dim": ("y", "x")}),
        ("rolling", array.rolling(time=4), "max", {}),
        ("coarsen", array.coarsen(y=4, x=4), "mean", {}),
        ("groupby", array.groupby("season"), "min", {"dim": "time"}),
    ]:
        minmax_call = partial(reducible.reduce, getattr(mm, f"nan{op}"), **dims)
        yield Case(f"{name} {op}", minmax_call, partial(getattr(reducible, op), **dims))


def generate_accessor_cases(_: np.ndarray) -> Iterator[Case]:
    import xarray as xr

    import minmax.xarray  # noqa: F401

    values = np.random.default_rng(0).standard_normal(CLIMATE_SHAPE, np.float32)
    days = np.datetime64("2021-01-01", "ns") + np.arange(len(values)) * np.timedelta64(1, "D")
    array = xr.DataArray(values, {"time": days}, ("time", "lat", "lon"))
    yield Case(
        "rolling maximum of 7 days",
        lambda: array.minmax.reduce_windows("max", {"time": 7}),
        lambda: array.rolling(time=7, min_periods=1).max(),
    )
    yield Case(
        "monthly mean",
        lambda: array.minmax.reduce_groups("mean", array.time.dt.month),
        lambda: array.groupby("time.month").mean(),
    )
    yield Case(
        "95th percentile over time",
        lambda: array.minmax.quantile(0.95, "time"),
        lambda: array.quantile(0.95, "time"),
    )


def generate_pandas_cases(a: np.ndarray) -> Iterator[Case]:
    import pandas as pd

    series = pd.Series(a.ravel())
    frame = pd.DataFrame(a.reshape(-1, 16))
    yield Case("Series max", partial(mm.nanmax, series), series.max)
    yield Case("DataFrame min", partial(mm.nanmin, frame, 0), frame.min)
    yield Case("DataFrame mean", partial(mm.nanmean, frame, 0), frame.mean)


# Each adapter's required module and its cases.
ADAPTERS = {
    "torch": ("torch", generate_torch_cases),
    "onnx": ("onnx", generate_onnx_cases),
    "dask": ("dask", generate_dask_cases),
    "xarray": ("xarray", generate_xarray_cases),
    "accessor": ("xarray", generate_accessor_cases),
    "pandas": ("pandas", generate_pandas_cases),
}


def format_options(options: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in options.items())


def measure_case(case: Case) -> tuple[float, float]:
    """Checks that the results match, and returns the times of the library and of minmax."""
    calls = {"library": case.library_call, "minmax": case.minmax_call}
    results = (call() for call in calls.values())
    # NumPy cannot read a bfloat16 tensor.
    expected, actual = (flatten_result(r.double() if hasattr(r, "double") else r) for r in results)
    np.testing.assert_allclose(actual, expected, rtol=1e-2, atol=1e-3, err_msg=case.name)
    times = time_interleaved(calls, budget_seconds=0.1, cooldown_seconds=COOLDOWN_SECONDS)
    return times["library"], times["minmax"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=ADAPTERS, default=list(ADAPTERS))
    parser.add_argument("--match", default="", help="only cases whose name contains this")
    parser.add_argument("--elements", type=int, default=2**22, help="default: %(default)s")
    args = parser.parse_args()
    shape = (64, max(4, args.elements // (64 * 256 * 4) * 4), 256)
    a = np.random.default_rng(0).standard_normal(shape, np.float32)

    print(f"shape {shape}, {mm.get_isa()}, {mm.get_num_threads()} threads\n")
    print_header("adapter", "case", "library µs", "minmax µs", "speedup")
    group_speedups: dict[str, list[float]] = {}
    for adapter in args.only:
        module_name, generate_cases = ADAPTERS[adapter]
        if not find_spec(module_name):
            print_row(adapter, f"{module_name} is not installed", "", "", "")
            continue
        for case in generate_cases(a):
            if args.match in case.name:
                library_seconds, minmax_seconds = measure_case(case)
                speedup = library_seconds / minmax_seconds
                group = adapter + TRAINING_SUFFIX * case.name.endswith(TRAINING_SUFFIX)
                group_speedups.setdefault(group, []).append(speedup)
                print_row(
                    adapter,
                    case.name,
                    round(library_seconds * 1e6),
                    round(minmax_seconds * 1e6),
                    speedup,
                )

    print()
    misses_target = False
    for group, speedups in group_speedups.items():
        mean_speedup = geometric_mean(speedups)
        print(f"{group}: mean speedup {mean_speedup:.2f}, worst {min(speedups):.2f}")
        misses_target |= min(speedups) < MIN_SPEEDUPS.get(group, NOISE_THRESHOLD)
        misses_target |= mean_speedup < MIN_MEAN_SPEEDUPS.get(group, 0)
    return int(misses_target and a.size >= MIN_TARGET_ELEMENTS)


if __name__ == "__main__":
    sys.exit(main())
