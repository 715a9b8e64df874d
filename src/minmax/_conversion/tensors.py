"""Reads PyTorch tensors in place."""

import sys
from typing import Any

import numpy as np

from minmax._conversion.common import Array, make_type_error


def convert_tensor(tensor: Any, name: str) -> Array:
    """Uses DLPack, because `Tensor.numpy` makes the tensor's storage permanently non-resizable."""
    torch = sys.modules["torch"]
    if tensor.layout != torch.strided:
        raise make_type_error(tensor, name, f"has layout {tensor.layout}", ".to_dense()")
    if tensor.device.type != "cpu":
        raise make_type_error(tensor, name, f"is on device {tensor.device}", ".cpu()")
    if tensor.dtype == torch.bool:  # NumPy 1.24 has no bool in DLPack
        return convert_tensor(tensor.view(torch.uint8), name).view(bool)
    try:
        return np.from_dlpack(tensor.detach().resolve_conj().resolve_neg())
    except (BufferError, RuntimeError) as error:
        problem = f"of dtype {tensor.dtype} cannot be read by NumPy"
        raise make_type_error(tensor, name, problem, "minmax.torch, or .float()") from error


def convert_masked_tensor(tensor: Any, name: str) -> Array:
    is_valid = convert_tensor(tensor.get_mask(), name)
    return np.ma.MaskedArray(convert_tensor(tensor.get_data(), name), ~is_valid)
