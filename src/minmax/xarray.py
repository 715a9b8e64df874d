"""Registers the accessor `.minmax` on `xarray.DataArray`.

Each method translates dimension names to axes, calls the function of the same name, and labels the
results. Dask-backed data stays lazy.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import partial
from types import EllipsisType
from typing import Any, TypeAlias

import numpy as np

import minmax as mm
from minmax import _conversion, _labels, _minmax

try:
    import xarray as xr
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError("minmax.xarray needs xarray: pip install xarray") from _error

import pandas as pd  # type: ignore[import-untyped]  # xarray requires it

# mypy: allow-untyped-calls

__all__ = ["MinmaxAccessor"]

_Dims: TypeAlias = Hashable | Iterable[Hashable] | EllipsisType | None
_Ops: TypeAlias = str | Sequence[str]


@xr.register_dataarray_accessor("minmax")
class MinmaxAccessor:
    """Reductions by dimension name, as `data_array.minmax.reduce(...)` and so on.

    Every method takes the options of its function, except `axis`, `keepdims`, `num_groups` and
    `out`. `skip` is "nan" by default, and a DataArray as `where` is aligned by dimension name. One
    op gives a DataArray, and a sequence gives a Dataset with a variable for each op.
    """

    def __init__(self, array: xr.DataArray) -> None:
        self._array = array

    def reduce(self, ops: _Ops, dim: _Dims = None, **options: Any) -> Any:
        """Reduce the dimensions `dim`, by default all of them. See `minmax.reduce`."""
        dims = self._parse_dims(dim)
        results = self._call(mm.reduce, ops, dims=dims, options=options)
        return self._label(ops, results, self._get_other_dims(dims), self._get_other_coords(dims))

    def reduce_windows(
        self,
        ops: _Ops,
        size: Mapping[Hashable, int],
        *,
        step: int | Mapping[Hashable, int] = 1,
        padding: Any = "causal",
        **options: Any,
    ) -> Any:
        """Reduce a window with a `size` along each named dimension. See `minmax.reduce_windows`.

        `step` and `padding` are each one value, or a mapping from some of those dimensions. Window
        i has the coordinates of index ``i * step``, or with "valid" padding of its last element.
        """
        if not isinstance(size, Mapping):
            raise TypeError(f"size must map dimensions to lengths, as {{'time': 3}}, not {size!r}")
        dims = self._parse_dims(list(size))
        sizes = tuple(size.values())
        steps = _get_dim_options(step, dims, "step", 1)
        paddings = _get_dim_options(padding, dims, "padding", "causal")
        options |= {"step": steps, "padding": paddings}
        results = self._call(mm.reduce_windows, ops, sizes, dims=dims, options=options)

        indexers: dict[Hashable, Any] = {}
        shape = (results if isinstance(ops, str) else results[0]).shape
        for dim, dim_size, dim_step, dim_padding in zip(dims, sizes, steps, paddings, strict=True):
            length, count = self._array.sizes[dim], shape[self._array.get_axis_num(dim)]
            start = dim_size - 1 if dim_padding == "valid" else 0
            if (count, start, dim_step) != (length, 0, 1):
                indices = min(start, length) + min(dim_step, length) * np.arange(count)
                indexers[dim] = np.minimum(indices, length - 1)
        coords = self._array.coords.to_dataset().isel(indexers, missing_dims="ignore").coords
        return self._label(ops, results, self._array.dims, coords)

    def quantile(self, q: Any, dim: _Dims = None, **options: Any) -> Any:
        """Exact quantiles over `dim`, with the coordinate "quantile". See `minmax.quantile`."""
        dims = self._parse_dims(dim)
        result = self._call(mm.quantile, q, dims=dims, options=options)
        new_dims = ("quantile",) * np.ndim(q)
        coords = self._add_coordinate(dims, "quantile", (new_dims, np.array(q, np.float64)))
        return self._label("quantile", result, new_dims + self._get_other_dims(dims), coords)

    def reduce_groups(self, ops: _Ops, labels: xr.DataArray | Hashable, **options: Any) -> Any:
        """Reduce the elements that have the same label. See `minmax.reduce_groups`.

        `labels` is a DataArray of any dtype, or the name of a coordinate, such as "time.month". Its
        dimensions become one, which has its name and its sorted unique values. A null label
        excludes its element.
        """
        labels = self._parse_labels(labels)
        name = "group" if labels.name is None else labels.name
        codes, unique_labels = pd.factorize(labels.to_numpy().ravel(), sort=True)
        coords = self._add_coordinate(labels.dims, name, (name, unique_labels, labels.attrs))
        group_by_codes = partial(mm.reduce_groups, num_groups=len(unique_labels))
        codes = codes.reshape(labels.shape)
        results = self._call(group_by_codes, ops, codes, dims=labels.dims, options=options)
        dims = list(self._get_other_dims(labels.dims))
        dims.insert(self._array.get_axis_num(labels.dims[0]), name)
        return self._label(ops, results, dims, coords)

    def _parse_dims(self, dim: _Dims) -> tuple[Hashable, ...]:
        if dim is None or dim is Ellipsis:
            return self._array.dims
        is_one_name = isinstance(dim, str) or not isinstance(dim, Iterable)
        dims: tuple[Any, ...] = (dim,) if is_one_name else tuple(dim)  # type: ignore[arg-type]
        self._array.get_axis_num(dims)  # raises for an unknown name
        return dims

    def _parse_labels(self, labels: Any) -> Any:
        """Returns a DataArray in memory, whose dimensions are in the order of the input's."""
        if not isinstance(labels, xr.DataArray):
            if not isinstance(labels, Hashable):
                raise TypeError(
                    "labels must be a DataArray or the name of a coordinate, not "
                    f"{type(labels).__name__}"
                )
            labels = self._array[labels] if isinstance(labels, str) else self._array.coords[labels]
        if labels.chunks is not None:
            raise ValueError("labels is chunked, so its groups are unknown: use labels.compute()")
        axes = tuple(sorted(self._array.get_axis_num(labels.dims)))
        return _labels.align_labels(labels, self._array, axes)

    def _call(
        self, function: Any, *arguments: Any, dims: Sequence[Hashable], options: dict[str, Any]
    ) -> Any:
        for name in ("axis", "keepdims", "num_groups", "out"):
            if name in options:
                raise TypeError(f"the accessor .minmax does not take {name}=")
        options = {"skip": "nan", **options}
        if options.get("where") is not None:
            options["where"] = _conversion.convert_where(options["where"], self._array)
        lazy_data = _conversion.get_dask_array(self._array)
        data = self._array if lazy_data is None else lazy_data
        return function(data, *arguments, self._array.get_axis_num(dims), **options)

    def _get_other_dims(self, dims: Sequence[Hashable]) -> tuple[Hashable, ...]:
        return tuple(dim for dim in self._array.dims if dim not in dims)

    def _get_other_coords(self, dims: Sequence[Hashable]) -> Any:
        return self._array.coords.to_dataset().drop_dims(dims, errors="ignore").coords

    def _add_coordinate(self, reduced_dims: Sequence[Hashable], name: Hashable, values: Any) -> Any:
        """Returns the coordinates that remain after a reduction, and the new one."""
        if name in self._get_other_dims(reduced_dims):
            raise ValueError(f"the result needs the name {name!r}, which another dimension has")
        return self._get_other_coords(reduced_dims).assign({name: values})

    def _label(self, ops: _Ops, results: Any, dims: Sequence[Hashable], coords: Any) -> Any:
        attrs = None if xr.get_options()["keep_attrs"] is False else self._array.attrs
        if isinstance(ops, str):
            result = xr.DataArray(results, coords, dims, attrs=attrs)
            result.name = self._array.name  # the constructor would take a Dask array's name
            return result
        names = _minmax.parse_op_names(ops)
        variables = {name: (dims, data, attrs) for name, data in zip(names, results, strict=True)}
        return xr.Dataset(variables, coords)


def _get_dim_options(
    option: Any, dims: tuple[Hashable, ...], name: str, default: Any
) -> tuple[Any, ...]:
    """Returns the value of the option `name` for each of `dims`."""
    if not isinstance(option, Mapping):
        return (option,) * len(dims)
    if not set(option) <= set(dims):
        raise ValueError(f"{name} has the dimensions {tuple(option)}, but size has only {dims}")
    return tuple(option.get(dim, default) for dim in dims)
