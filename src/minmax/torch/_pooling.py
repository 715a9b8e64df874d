"""The operator `max_pool2d` and its backward operator.

In every function, `size`, `stride` and `padding` have an entry for each of the last two dimensions.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import minmax as mm
from minmax.torch._memory import allocate_gradient, view_input, view_output
from minmax.torch._operator import Operator
from minmax.torch._ties import attach_derivative, distribute_gradient, find_matches

# Kernels


def _translate_windows(size: list[int], stride: list[int], padding: list[int]) -> dict[str, Any]:
    """Return the arguments of `reduce_windows` for the same windows."""
    pairs = tuple((width, width) for width in padding)
    return {"size": tuple(size), "axis": (-2, -1), "step": tuple(stride), "padding": pairs}


def _allocate_result(
    input: Tensor, size: list[int], stride: list[int], padding: list[int], ties: str
) -> Tensor:
    shape = list(input.shape)
    for dim in (-2, -1):
        shape[dim] = (shape[dim] + 2 * padding[dim] - size[dim]) // stride[dim] + 1
    if input.is_contiguous() or not input.is_contiguous(memory_format=torch.channels_last):
        return input.new_empty(size=shape)
    return torch.empty(
        shape, dtype=input.dtype, device=input.device, memory_format=torch.channels_last
    )


def _compute_result(
    result: Tensor, input: Tensor, size: list[int], stride: list[int], padding: list[int], ties: str
) -> None:
    windows = _translate_windows(size, stride, padding)
    mm.reduce_windows(view_input(input), "max", out=view_output(result), **windows)


def _compute_gradient(
    grad_input: Tensor,
    input: Tensor,
    result: Tensor,
    grad: Tensor,
    size: list[int],
    stride: list[int],
    padding: list[int],
    ties: str,
) -> None:
    mm.reduce_windows_backward(
        view_input(grad),
        view_input(input),
        "max",
        result=view_input(result),
        ties=ties,
        out=view_output(grad_input),
        **_translate_windows(size, stride, padding),
    )


# Decompositions


def _index_windows(
    input: Tensor, result: Tensor, dim: int, size: list[int], stride: list[int], padding: list[int]
) -> tuple[Tensor, Tensor]:
    """Return the indices along `dim`, with a row for each window, and the mask of non-padding.

    A padding element has the index of the nearest element of `input`.
    """
    starts = torch.arange(result.shape[dim], device=input.device) * stride[dim] - padding[dim]
    indices = starts[:, None] + torch.arange(size[dim], device=input.device)
    clamped_indices = indices.clamp(min=0).clamp(max=input.shape[dim] - 1)
    return clamped_indices, clamped_indices == indices


def _gather_windows(
    input: Tensor, result: Tensor, size: list[int], stride: list[int], padding: list[int], ties: str
) -> tuple[Tensor, Tensor, Tensor]:
    """Return the windows' flat indices, elements and matches. The last dimension is one window."""
    rows, is_valid_row = _index_windows(input, result, -2, size, stride, padding)
    columns, is_valid_column = _index_windows(input, result, -1, size, stride, padding)
    indices = (rows[:, None, :, None] * input.shape[-1] + columns[:, None]).flatten(2)
    windows = input.flatten(input.ndim - 2)[..., indices]
    matches = find_matches(windows, result, [input.ndim], ties)
    if ties != "first":  # The first match is one element, even if the padding repeats it.
        matches = matches & (is_valid_row[:, None, :, None] & is_valid_column[:, None]).flatten(2)
    return indices, windows, matches


def _decompose_result(
    input: Tensor, size: list[int], stride: list[int], padding: list[int], ties: str
) -> Tensor:
    if ties == "first" or not input.is_floating_point():
        return torch.max_pool2d(input, size, stride, padding)
    result = torch.max_pool2d(input.detach(), size, stride, padding)
    _, windows, matches = _gather_windows(input, result, size, stride, padding, ties)
    return attach_derivative(windows, result, matches, [input.ndim], ties)


def _decompose_gradient(
    input: Tensor,
    result: Tensor,
    grad: Tensor,
    size: list[int],
    stride: list[int],
    padding: list[int],
    ties: str,
) -> Tensor:
    indices, _, matches = _gather_windows(input, result, size, stride, padding, ties)
    terms = distribute_gradient(grad.double(), matches, [input.ndim], ties)
    flat_terms = terms.reshape(*input.shape[:-2], indices.numel())
    zeros = torch.zeros_like(input, dtype=torch.float64).flatten(-2)
    return zeros.index_add(-1, indices.flatten(), flat_terms).reshape(input.shape).to(input.dtype)


# Operators


def _run_backward(
    grads: Sequence[Tensor | None], results: Sequence[Tensor], input: Tensor, *options: Any
) -> Any:
    if grads[0] is None:
        return None
    return _max_pool2d_backward.dispatch(input, results[0], grads[0], *options)


_OPTIONS = "int[] size, int[] stride, int[] padding, str ties"

_max_pool2d_backward = Operator(
    "max_pool2d_backward",
    f"(Tensor input, Tensor result, Tensor grad, {_OPTIONS}) -> Tensor",
    allocate=allocate_gradient,
    compute=_compute_gradient,
    decompose=_decompose_gradient,
)
max_pool2d = Operator(
    "max_pool2d",
    f"(Tensor input, {_OPTIONS}) -> Tensor",
    allocate=_allocate_result,
    compute=_compute_result,
    decompose=_decompose_result,
    backward=_run_backward,
)
