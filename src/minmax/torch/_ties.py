"""The `ties` rules in PyTorch's own operators, for the decompositions.

In every function, `dims` is an ascending list of non-negative dimensions of `input`, and `result`
is the extremum over them, with or without those dimensions.
"""

from __future__ import annotations

import torch
from torch import Tensor


def find_matches(input: Tensor, result: Tensor, dims: list[int], ties: str) -> Tensor:
    """Return the mask of the elements of `input` that receive a gradient from `result`."""
    # A slice that contains NaN has a NaN result, so each NaN element is a match.
    matches = (input == _restore_dims(result, dims, input.ndim)) | input.isnan()
    if ties == "first":
        # For the first match in C order, select the lowest index in one dimension at a time.
        for position, dim in enumerate(dims, 1):
            inner_dims = dims[position:]
            has_match = matches.sum(inner_dims, keepdim=True) > 0 if inner_dims else matches
            matches = matches & (has_match.long().cumsum(dim) == 1)
    return matches


def attach_derivative(
    input: Tensor, result: Tensor, matches: Tensor, dims: list[int], ties: str
) -> Tensor:
    """Return the value of `result`, which is detached, as a function of the matches in `input`."""
    # Compute `offset - sum(offset - match)`, whose derivative is 1 for each match. If the extremum
    # is finite, it is the offset and the sum is 0. Otherwise the offset is 0, which avoids
    # inf - inf, and the sum is the negated extremum.
    keepdim = result.ndim == input.ndim
    offset = torch.where(result.isfinite(), result, 0.0)
    slice_offset = _restore_dims(offset, dims, input.ndim)
    difference = (slice_offset - torch.where(matches, input, slice_offset)).sum(dims, keepdim)
    if ties == "split":
        difference = _divide_by_count(difference, matches.sum(dims, keepdim))
    return offset - difference


def distribute_gradient(grad: Tensor, matches: Tensor, dims: list[int], ties: str) -> Tensor:
    """Return the gradient of each element of `input`, given the gradient of `result`."""
    grad = _restore_dims(grad, dims, matches.ndim)
    if ties == "split":
        grad = _divide_by_count(grad, matches.sum(dims, keepdim=True))
    return torch.where(matches, grad, 0.0)


def _divide_by_count(tensor: Tensor, tie_count: Tensor) -> Tensor:
    # A tie count can exceed the range of float16.
    return (tensor.double() / tie_count).to(tensor.dtype)


def _restore_dims(tensor: Tensor, dims: list[int], ndim: int) -> Tensor:
    """Insert the reduced dimensions that `keepdim=False` removed from `tensor`."""
    if tensor.ndim < ndim:
        for dim in dims:
            tensor = tensor.unsqueeze(dim)
    return tensor
