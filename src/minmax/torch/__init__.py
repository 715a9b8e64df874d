"""Extrema and max pooling for PyTorch's CPU tensors, with no copy and with autograd."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

try:
    import torch
    from torch import Tensor
except ModuleNotFoundError as _error:
    raise ModuleNotFoundError("minmax.torch needs PyTorch: pip install torch") from _error

from minmax.torch import _extrema, _pooling

__all__ = ["amax", "amin", "aminmax", "max_pool2d"]

_Dim = int | Sequence[int] | None
_Ties = Literal["split", "all", "first"]
_AxisError = getattr(np, "exceptions", np).AxisError  # NumPy 1.25 added `np.exceptions`.


def amin(
    input: Tensor, dim: _Dim = None, keepdim: bool = False, *, ties: _Ties = "split"
) -> Tensor:
    """Compute the minimum of a CPU tensor, like `torch.amin`.

    Parameters
    ----------
    input : Tensor
        A dense CPU or meta tensor of a real dtype, with any strides.
    dim : int or sequence of int, optional
        The dimensions to reduce. None and ``()`` mean all dimensions, as in PyTorch.
    keepdim : bool, optional
        Keep the reduced dimensions, with length 1.
    ties : {"split", "all", "first"}, optional
        The gradient of the elements that equal the result. "split" divides the gradient evenly,
        as PyTorch does, "all" copies it to each element, and "first" assigns it to the element
        with the lowest index.

    Returns
    -------
    Tensor

    Examples
    --------
    >>> import torch, minmax.torch
    >>> x = torch.tensor([1.0, 1.0, 3.0], requires_grad=True)
    >>> minmax.torch.amin(x).backward()
    >>> x.grad
    tensor([0.5000, 0.5000, 0.0000])
    """
    _check_arguments(input, ties)
    result: Tensor = _extrema.amin(input, _normalize_dims(dim, input.ndim), bool(keepdim), ties)
    return result


def amax(
    input: Tensor, dim: _Dim = None, keepdim: bool = False, *, ties: _Ties = "split"
) -> Tensor:
    """Compute the maximum of a CPU tensor, like `torch.amax`.

    Parameters
    ----------
    input, dim, keepdim, ties
        As for `amin`.

    Returns
    -------
    Tensor

    Examples
    --------
    >>> import torch, minmax.torch
    >>> minmax.torch.amax(torch.tensor([[1, 5], [4, 2]]), dim=1)
    tensor([5, 4])
    """
    _check_arguments(input, ties)
    result: Tensor = _extrema.amax(input, _normalize_dims(dim, input.ndim), bool(keepdim), ties)
    return result


def aminmax(
    input: Tensor, dim: _Dim = None, keepdim: bool = False, *, ties: _Ties = "split"
) -> torch.return_types.aminmax:
    """Compute both extrema in one pass, like `torch.aminmax` but over any set of dimensions.

    Parameters
    ----------
    input, dim, keepdim, ties
        As for `amin`.

    Returns
    -------
    min, max : Tensor
        As a named tuple.

    Examples
    --------
    >>> import torch, minmax.torch
    >>> minimum, maximum = minmax.torch.aminmax(torch.arange(8).reshape(2, 2, 2), dim=(0, 2))
    >>> minimum, maximum
    (tensor([0, 2]), tensor([5, 7]))
    """
    _check_arguments(input, ties)
    results = _extrema.aminmax(input, _normalize_dims(dim, input.ndim), bool(keepdim), ties)
    return torch.return_types.aminmax(results)


def max_pool2d(
    input: Tensor,
    kernel_size: int | Sequence[int],
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int] = 0,
    *,
    ties: _Ties = "first",
) -> Tensor:
    """Compute the maximum of each window of an image, like `torch.nn.functional.max_pool2d`.

    Parameters
    ----------
    input : Tensor
        As for `amin`, of shape (N, C, H, W) or (C, H, W).
    kernel_size : int or pair of int
        The height and width of a window.
    stride : int or pair of int, optional
        The distance between windows: `kernel_size` by default.
    padding : int or pair of int, optional
        How far windows extend past each border: at most half of `kernel_size`.
    ties : {"first", "split", "all"}, optional
        As for `amin`, within each window. PyTorch's pooling uses "first".

    Returns
    -------
    Tensor
        In channels-last format if `input` is, and otherwise contiguous.

    Examples
    --------
    >>> import torch, minmax.torch
    >>> minmax.torch.max_pool2d(torch.arange(8.0).reshape(1, 2, 4), 2)
    tensor([[[5., 7.]]])
    """
    _check_arguments(input, ties)
    size = _parse_pair(kernel_size, "kernel_size", 1)
    # An empty sequence is the default of `stride` in PyTorch's schema.
    has_stride = len(stride) > 0 if isinstance(stride, Sequence) else stride is not None
    step = _parse_pair(stride, "stride", 1) if has_stride else size
    widths = _parse_pair(padding, "padding", 0)
    if not torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        _check_windows(input.shape, size, widths)  # The JIT tracer warns if a size is compared.
    result: Tensor = _pooling.max_pool2d(input, size, step, widths, ties)
    return result


def _parse_pair(value: Any, name: str, minimum: int) -> list[int]:
    """Convert the argument `name` to one integer for the height and one for the width."""
    items = list(value) if isinstance(value, Sequence) else [value]
    if len(items) not in (1, 2):
        raise ValueError(f"{name} must be one or two integers, not {value!r}")
    for item in items:
        if isinstance(item, bool) or not hasattr(item, "__index__"):
            raise TypeError(f"{name} must be one or two integers, not {value!r}")
        if item < minimum:
            raise ValueError(f"{name} must be at least {minimum}, not {value!r}")
    return [operator.index(items[0]), operator.index(items[-1])]


def _check_windows(shape: torch.Size, size: list[int], padding: list[int]) -> None:
    """Reject what PyTorch's `max_pool2d`, and therefore the decomposition, rejects."""
    if len(shape) not in (3, 4) or any(length == 0 for length in shape[-3:]):
        raise ValueError(
            "input must have the shape (N, C, H, W) or (C, H, W), with nonzero C, H and W, "
            f"not {tuple(shape)}"
        )
    for dim in (-2, -1):
        if 2 * padding[dim] > size[dim]:
            raise ValueError(f"padding={padding} exceeds half of kernel_size={size}")
        if size[dim] > shape[dim] + 2 * padding[dim]:
            raise ValueError(
                f"kernel_size={size} exceeds input of shape {tuple(shape)} with padding={padding}"
            )


def _check_arguments(input: Tensor, ties: str) -> None:
    """Validate before dispatch, so that the kernel and the decomposition raise the same errors."""
    if not isinstance(input, Tensor):
        raise TypeError(f"input must be a Tensor, not {type(input).__name__}")
    if not (input.is_cpu or input.is_meta):
        raise TypeError(
            f"minmax.torch takes CPU tensors, but input is on {input.device}: "
            "use PyTorch's own function, or input.cpu()"
        )
    if input.layout != torch.strided:
        raise TypeError(f"input must be dense, not {input.layout}: use input.to_dense()")
    if input.dtype not in _extrema.DTYPES:
        raise TypeError(
            f"input has the unsupported dtype {input.dtype}: "
            "use bool, an integer, float16, bfloat16, float32 or float64"
        )
    if ties not in ("split", "all", "first"):
        raise ValueError(f'ties must be "split", "all" or "first", not {ties!r}')


def _normalize_dims(dim: _Dim, ndim: int) -> list[int]:
    """Convert `dim` to an ascending list of non-negative dimensions, empty only if `ndim` is 0."""
    if dim is None:
        return list(range(ndim))
    if type(dim) is int and -ndim <= dim < ndim:
        return [dim % ndim]
    limit = ndim or 1  # PyTorch accepts the dimensions 0 and -1 for a scalar.
    dims = []
    for item in dim if isinstance(dim, Sequence) else (dim,):
        if isinstance(item, bool):
            raise TypeError(f"dim must contain integers, not {item}")
        index = operator.index(item)
        if not -limit <= index < limit:
            raise _AxisError(index, ndim, "dim")
        if index % limit in dims:
            raise ValueError(f"dim={dim} contains the dimension {index % limit} more than once")
        dims.append(index % limit)
    return sorted(dims) if dims and ndim else list(range(ndim))
