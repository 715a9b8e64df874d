"""A PyTorch tensor as an argument of the NumPy functions."""

import numpy as np
import pytest

import minmax as mm
from minmax._conversion import convert_array
from support.containers import check_read_as, check_rejected

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", "f2", "f4"])
def test_tensor_is_read_in_place(dtype):
    a = np.arange(12).reshape(3, 4).astype(dtype)
    tensor = torch.from_numpy(a).T[1:]
    check_read_as(tensor, a.T[1:])
    assert np.shares_memory(convert_array(tensor, "a"), a)


def test_tensor_requiring_grad_is_read():
    parameter = torch.nn.Parameter(torch.tensor([1.0, 3.0]))
    check_read_as(parameter, np.array([1, 3], np.float32))
    check_read_as([parameter * 2, parameter], np.array([[2, 6], [1, 3]], np.float32))


def test_tensor_with_negative_bit_is_resolved():
    check_read_as(torch.tensor([1j, 2j]).conj().imag, np.array([-1, -2], np.float32))


def test_tensor_storage_stays_resizable():
    tensor = torch.ones(3)
    assert mm.max(tensor) == 1
    assert tensor.untyped_storage().resize_(0).size() == 0


@pytest.mark.filterwarnings("ignore:.*prototype")
def test_masked_tensor_keeps_mask():
    values = np.array([4.0, 900.0, 6.0])
    tensor = torch.masked.masked_tensor(torch.tensor(values), torch.tensor(values < 10))
    check_read_as(tensor, np.ma.masked_greater(values, 10))


@pytest.mark.parametrize(
    ("tensor", "pattern"),
    [
        (torch.ones(3, dtype=torch.bfloat16), r"minmax\.torch"),
        (torch.ones(3).to_sparse(), "to_dense"),
        (torch.ones(3, device="meta"), "cpu"),
    ],
    ids=["bfloat16", "sparse", "meta"],
)
def test_unreadable_tensor_error_names_conversion(tensor, pattern):
    check_rejected(tensor, pattern)
