"""An assignment to `shape` during a call, as from another thread, causes no invalid access."""

import numpy as np
import pytest

import minmax as mm
from support.assertions import assert_identical

pytestmark = pytest.mark.filterwarnings("ignore:.*shape:DeprecationWarning")


class ReshapingZero:
    """The number 0, whose conversion assigns `shape` to `array`."""

    def __init__(self, array, shape):
        self.array = array
        self.shape_to_assign = shape

    def __index__(self):
        self.array.shape = self.shape_to_assign
        return 0

    def __float__(self):
        return float(self.__index__())


@pytest.mark.parametrize("mask", [None, False])
@pytest.mark.parametrize("option", [{"size": 2}, {"bins": 2}, {"edges": [0, 2, 4]}], ids=str)
def test_reduce_bins_input_reshaped_after_validation_uses_original_shape(option, mask):
    a = np.arange(400.0).reshape(4, 100)
    expected = a.reshape(2, 2, 100).var(1)
    if mask is not None:
        a = np.ma.array(a, mask=np.full(a.shape, mask))
    actual = mm.reduce_bins(a, "var", axis=0, ddof=ReshapingZero(a, (400, 1)), **option)
    assert a.shape == (400, 1)
    assert_identical(np.asarray(actual), expected)


@pytest.mark.parametrize("name", ["a", "labels"])
def test_reduce_groups_operand_reshaped_after_validation_uses_original_shape(name):
    operands = {"a": np.arange(400.0).reshape(4, 100), "labels": np.array([0, 0, 1, 1])}
    expected = operands["a"].reshape(2, 2, 100).var(1)
    ddof = ReshapingZero(operands[name], (-1, 1))
    actual = mm.reduce_groups(ops="var", axis=0, ddof=ddof, **operands)
    assert operands[name].shape[1] == 1
    assert_identical(actual, expected)


@pytest.mark.parametrize("name", ["a", "labels"])
def test_reduce_groups_operand_reshaped_during_validation_raises_value_error(name):
    operands = {"a": np.arange(400.0).reshape(4, 100), "labels": np.array([0, 0, 1, 1])}
    min_count = ReshapingZero(operands[name], (-1, 1))
    with pytest.raises(ValueError, match="changed during the call"):
        mm.reduce_groups(ops="sum", axis=0, min_count=min_count, **operands)
