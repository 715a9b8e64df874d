"""NumPy views of tensors, which let minmax read and write memory that PyTorch owns."""

from __future__ import annotations

import ctypes
import mmap
import sys
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.utils.dlpack import from_dlpack, to_dlpack  # type: ignore[attr-defined]

from minmax._minmax import BFLOAT16

# NumPy requests huge pages for its own arrays from this size.
_MIN_HUGE_PAGE_BYTES = 4 << 20


def allocate_gradient(input: Tensor, *args: Any) -> Tensor:
    return torch.empty_like(input)


def view_input(tensor: Tensor) -> NDArray[Any]:
    """Return an array that shares the memory of `tensor`, and leave its storage resizable."""
    # `Tensor.numpy` permanently marks a storage as not resizable. A DLPack round trip creates a
    # second storage for the same memory, and only that one is marked.
    alias = from_dlpack(to_dlpack(tensor))
    if alias.dtype == torch.bfloat16:
        return alias.view(torch.int16).numpy().view(BFLOAT16)
    return alias.numpy()


def view_output(tensor: Tensor) -> NDArray[Any]:
    """Return an array to pass as `out`, for a dense `tensor` that was just allocated."""
    array = view_input(tensor)
    if array.nbytes >= _MIN_HUGE_PAGE_BYTES:
        _request_huge_pages(tensor.data_ptr(), array.nbytes)
    return array


def _request_huge_pages(address: int, byte_count: int) -> None:
    """Do what NumPy's allocator does and PyTorch's does not by default.

    With 4 KiB pages, the page faults of a large gradient take several times as long as its kernel.
    The request is only a hint, so a failure is ignored.
    """
    if sys.platform == "linux":
        offset = -address % mmap.PAGESIZE
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(address + offset),
            ctypes.c_size_t(byte_count - offset),
            mmap.MADV_HUGEPAGE,
        )
