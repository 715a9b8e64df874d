"""reduce_windows_backward agrees with PyTorch's automatic differentiation."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import make_random_array, make_tied_array

torch = pytest.importorskip("torch")


def differentiate(function, a):
    """Returns a random gradient of `function(a)`, and the gradient of `a` that it gives."""
    tensor = torch.from_numpy(a).requires_grad_()
    result = function(tensor)
    grad = make_random_array(tuple(result.shape), a.dtype)
    result.backward(torch.from_numpy(grad))
    return grad, tensor.grad.numpy()


@pytest.mark.parametrize(("size", "step", "pad"), [(2, 2, 0), (3, 2, 1), (5, 1, 2), (2, 3, 1)])
@pytest.mark.parametrize("ndim", [1, 2, 3])
def test_backward_with_first_tie_matches_max_pool(ndim, size, step, pad):
    pool = getattr(torch.nn.functional, f"max_pool{ndim}d")
    a = make_tied_array((2, 3, 12, 11, 10)[: 2 + ndim], "f8")
    grad, expected = differentiate(lambda tensor: pool(tensor, size, step, pad), a)
    axis = tuple(range(2, a.ndim))
    options = {"step": step, "padding": (pad, pad), "ties": "first"}
    actual = mm.reduce_windows_backward(grad, a, "max", size, axis, **options)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(("size", "step"), [(2, 2), (7, 1), (4, 3)])
def test_backward_with_split_ties_matches_amin_of_unfolded_tensor(size, step):
    a = make_tied_array((30, 40), "f8")
    grad, expected = differentiate(
        lambda tensor: tensor.unfold(0, size, step).unfold(1, size, step).amin((2, 3)), a
    )
    actual = mm.reduce_windows_backward(grad, a, "min", size, step=step)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)
