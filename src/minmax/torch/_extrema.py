"""The operators `amin`, `amax` and `aminmax`, and their backward operators.

In every function, `dims` is an ascending list of non-negative dimensions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

import minmax as mm
from minmax.torch._memory import allocate_gradient, view_input, view_output
from minmax.torch._operator import Operator
from minmax.torch._ties import attach_derivative, distribute_gradient, find_matches

DTYPES = (
    *(torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.bool),
    *(torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.uint8, torch.uint16, torch.uint32, torch.uint64),
)


# Kernels


def _allocate_extremum(input: Tensor, dims: list[int], keepdim: bool, ties: str) -> Tensor:
    shape = list(input.shape)
    for dim in reversed(dims):
        if keepdim:
            shape[dim] = 1
        else:
            del shape[dim]
    return input.new_empty(size=shape)  # A positional list is slower to parse.


def _allocate_extrema(*args: Any) -> tuple[Tensor, Tensor]:
    minimum = _allocate_extremum(*args)
    return minimum, torch.empty_like(minimum)


def _compute_extremum(
    reduce: Callable[..., Any],
    result: Tensor,
    input: Tensor,
    dims: list[int],
    keepdim: bool,
    ties: str,
) -> None:
    reduce(view_input(input), tuple(dims), keepdims=keepdim, out=view_output(result))


def _compute_extrema(
    results: tuple[Tensor, Tensor], input: Tensor, dims: list[int], keepdim: bool, ties: str
) -> None:
    out = view_output(results[0]), view_output(results[1])
    mm.minmax(view_input(input), tuple(dims), keepdims=keepdim, out=out)


def _compute_extremum_gradient(
    backward: Callable[..., Any],
    grad_input: Tensor,
    input: Tensor,
    result: Tensor,
    grad: Tensor,
    dims: list[int],
    ties: str,
) -> None:
    backward(
        view_input(grad),
        view_input(input),
        tuple(dims),
        result=view_input(result),
        ties=ties,
        out=view_output(grad_input),
    )


def _compute_extrema_gradient(
    grad_input: Tensor,
    input: Tensor,
    minimum: Tensor,
    maximum: Tensor,
    grad_min: Tensor,
    grad_max: Tensor,
    dims: list[int],
    ties: Any,
) -> None:
    mm.minmax_backward(
        (view_input(grad_min), view_input(grad_max)),
        view_input(input),
        tuple(dims),
        result=(view_input(minimum), view_input(maximum)),
        ties=ties,
        out=view_output(grad_input),
    )


# Decompositions


def _decompose_extremum(
    reduce: Callable[..., Tensor], input: Tensor, dims: list[int], keepdim: bool, ties: str
) -> Tensor:
    if ties == "split" or not input.is_floating_point():
        return reduce(input, dims, keepdim)
    result = reduce(input.detach(), dims, keepdim)
    return attach_derivative(input, result, find_matches(input, result, dims, ties), dims, ties)


def _decompose_extrema(*args: Any) -> tuple[Tensor, Tensor]:
    return _decompose_extremum(torch.amin, *args), _decompose_extremum(torch.amax, *args)


def _decompose_extremum_gradient(
    input: Tensor, result: Tensor, grad: Tensor, dims: list[int], ties: str
) -> Tensor:
    return distribute_gradient(grad, find_matches(input, result, dims, ties), dims, ties)


def _decompose_extrema_gradient(
    input: Tensor,
    minimum: Tensor,
    maximum: Tensor,
    grad_min: Tensor,
    grad_max: Tensor,
    dims: list[int],
    ties: str,
) -> Tensor:
    min_term = _decompose_extremum_gradient(input, minimum, grad_min, dims, ties)
    max_term = _decompose_extremum_gradient(input, maximum, grad_max, dims, ties)
    return min_term + max_term


# Operators


def _run_backward(
    operators: Sequence[Operator],
    grads: Sequence[Tensor | None],
    results: Sequence[Tensor],
    input: Tensor,
    dims: list[int],
    keepdim: bool,
    ties: str,
) -> Any:
    """Return the gradient of `input`. `operators` has the backward operator of each result."""
    if len(grads) == 2 and grads[0] is not None and grads[1] is not None:
        return _aminmax_backward.dispatch(input, *results, *grads, dims, ties)
    for operator, result, grad in zip(operators, results, grads, strict=True):
        if grad is not None:
            return operator.dispatch(input, result, grad, dims, ties)
    return None


_FORWARD_PARAMETERS = "(Tensor input, int[] dims, bool keepdim, str ties)"
_BACKWARD_SIGNATURE = "(Tensor input, Tensor result, Tensor grad, int[] dims, str ties) -> Tensor"

_amin_backward = Operator(
    "amin_backward",
    _BACKWARD_SIGNATURE,
    allocate=allocate_gradient,
    compute=partial(_compute_extremum_gradient, mm.min_backward),
    decompose=_decompose_extremum_gradient,
)
_amax_backward = Operator(
    "amax_backward",
    _BACKWARD_SIGNATURE,
    allocate=allocate_gradient,
    compute=partial(_compute_extremum_gradient, mm.max_backward),
    decompose=_decompose_extremum_gradient,
)
_aminmax_backward = Operator(
    "aminmax_backward",
    "(Tensor input, Tensor minimum, Tensor maximum, Tensor grad_min, Tensor grad_max, "
    "int[] dims, str ties) -> Tensor",
    allocate=allocate_gradient,
    compute=_compute_extrema_gradient,
    decompose=_decompose_extrema_gradient,
)
amin = Operator(
    "amin",
    f"{_FORWARD_PARAMETERS} -> Tensor",
    allocate=_allocate_extremum,
    compute=partial(_compute_extremum, mm.min),
    decompose=partial(_decompose_extremum, torch.amin),
    backward=partial(_run_backward, [_amin_backward]),
)
amax = Operator(
    "amax",
    f"{_FORWARD_PARAMETERS} -> Tensor",
    allocate=_allocate_extremum,
    compute=partial(_compute_extremum, mm.max),
    decompose=partial(_decompose_extremum, torch.amax),
    backward=partial(_run_backward, [_amax_backward]),
)
aminmax = Operator(
    "aminmax",
    f"{_FORWARD_PARAMETERS} -> (Tensor, Tensor)",
    allocate=_allocate_extrema,
    compute=_compute_extrema,
    decompose=_decompose_extrema,
    backward=partial(_run_backward, [_amin_backward, _amax_backward]),
)
