"""Converting a Python container changes no value, drops no mask and mixes no units."""

import array
import collections
import datetime
import decimal
import enum

import numpy as np
import pytest

import minmax as mm
from minmax._conversion import convert_array
from support.assertions import assert_identical
from support.containers import (
    INPUT_CALLS,
    MAX_EXACT_INTEGER,
    check_read_as,
    check_rejected,
    make_masked,
)

INEXACT = MAX_EXACT_INTEGER + 1
MASKED = make_masked([4.0, None, 6.0])
Point = collections.namedtuple("Point", "x y")


class ArrayWrapper:
    def __init__(self, wrapped):
        self.wrapped = wrapped

    def __array__(self, dtype=None, copy=None):
        return self.wrapped

    # NumPy 1.24 reads an item of a list as an array only if it is also a sequence.
    def __len__(self):
        return len(self.wrapped)

    def __getitem__(self, index):
        raise AssertionError("an object with __array__ was read item by item")


class UnregisteredSequence:
    def __init__(self, items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


class ArrayWithUnits(np.ndarray):
    units = "m"


SEQUENCE_TYPES = [list, tuple, collections.deque, collections.UserList, UnregisteredSequence]


@pytest.mark.parametrize(
    "values",
    [
        [1, 2.5, True],
        [MAX_EXACT_INTEGER, 0.5],
        [2**60, 1e300, float("inf")],
        [INEXACT, -1],
        [2**63, -1],
        [np.float32(0.1), 2**24 + 1],
        [np.int8(-3), np.uint8(200)],
        [[1, 2], (3, 4.5), range(2)],
        [enum.IntEnum("Level", "LOW HIGH").HIGH, 1.5],
        [Point(1, 2), Point(4, 3)],
        [np.arange(2), [0.5, 1]],
        [[np.arange(2)], [np.ones(2, int)]],
        [ArrayWrapper(np.arange(2)), array.array("h", [5, -1])],
        [np.datetime64("2020-01-01"), np.datetime64(1, "ns"), np.datetime64("NaT", "s")],
        [np.timedelta64(2, "s"), np.timedelta64(1, "s")],
    ],
)
@pytest.mark.parametrize("sequence_type", SEQUENCE_TYPES)
def test_sequence_exact_in_common_dtype_matches_asarray(values, sequence_type):
    check_read_as(sequence_type(values), np.asarray(values))


@pytest.mark.parametrize("values", [[], [[], []], range(0)])
def test_sequence_empty_matches_asarray(values):
    assert_identical(mm.sum(values, axis=()), np.asarray(values))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([2**63 + 1, 1], np.array([2**63 + 1, 1], np.uint64)),
        ([[np.uint64(INEXACT)], [-1]], np.array([[INEXACT], [-1]], np.int64)),
        (range(2**63 - 1, 2**63 + 1), np.array([2**63 - 1, 2**63], np.uint64)),
        ([np.array([2**64 - 1], "u8"), [1]], np.array([[2**64 - 1], [1]], np.uint64)),
        ([np.array([INEXACT], "u8"), [-1]], np.array([[INEXACT], [-1]], np.int64)),
    ],
)
def test_sequence_mixed_signedness_stays_exact(values, expected):
    check_read_as(values, expected)


@pytest.mark.parametrize(
    "values",
    [
        [INEXACT, 0.5],
        [-INEXACT, float("nan")],
        [[0.5], [np.int64(INEXACT)]],
        [2**63 + 1, -1],
        [np.array([2**63 - 1]), np.array([0.5])],
        [np.array([2**64 - 1], np.uint64), np.array([-1])],
        [ArrayWrapper(np.array([INEXACT])), [0.5]],
        [np.datetime64("9999-12-31"), np.datetime64(1, "ns")],
        [np.timedelta64(2**62, "s"), np.timedelta64(1, "ms")],
        [np.timedelta64(1, "s"), np.datetime64(1, "s")],
        [np.timedelta64(1, "Y"), np.timedelta64(1, "D")],
    ],
)
@pytest.mark.parametrize("sequence_type", SEQUENCE_TYPES)
def test_sequence_without_exact_dtype_raises(values, sequence_type):
    check_rejected(sequence_type(values), sequence_type.__name__, INPUT_CALLS)


def test_backward_inexact_grad_list_is_rounded():
    for grad in [INEXACT, 0.5], [np.array(INEXACT), np.array(0.5)]:
        actual = mm.max_backward(grad, np.ones(2), axis=())
        assert_identical(actual, [float(INEXACT), 0.5])


def test_array_method_returning_masked_array_keeps_mask():
    check_read_as(ArrayWrapper(MASKED), MASKED)


@pytest.mark.parametrize(
    "items", [[ArrayWrapper(MASKED)] * 2, [[1, 2, 3], MASKED], [1.0, np.ma.masked], [[MASKED]]]
)
@pytest.mark.parametrize("sequence_type", SEQUENCE_TYPES)
def test_sequence_of_masked_items_raises(items, sequence_type):
    check_rejected(sequence_type(items), r"np\.ma\.stack")


def test_sequence_of_items_with_units_raises():
    item = np.ones(3).view(ArrayWithUnits)
    check_rejected([item, item], "items with units")
    check_rejected([ArrayWrapper(item)], "items with units")


def test_out_with_units_raises_and_is_unchanged():
    out = np.zeros(2).view(ArrayWithUnits)
    with pytest.raises(TypeError, match="has a unit"):
        mm.max(np.ones((2, 2)), axis=0, out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("value", "pattern"),
    [
        ([2**64, 1], "exceeds 64 bits"),
        (2**64, r"\(int\)"),
        ([1, None], "NoneType"),
        ([decimal.Decimal(1)], "Decimal"),
        ([datetime.date(2020, 1, 1)], "date"),
        ({1, 2}, "set"),
        ({1: 2}, "dict"),
        (iter([1, 2]), "list_iterator"),
    ],
)
def test_python_objects_error_names_cause(value, pattern):
    check_rejected(value, pattern, INPUT_CALLS)


def test_sequence_ragged_or_recursive_raises():
    recursive = []
    recursive += recursive, recursive
    recursive_tail = [1]
    recursive_tail.append(recursive_tail)
    for values in [[1, 2], [3]], [1, [2]], [np.ones(2), np.ones(3)], recursive, recursive_tail:
        with pytest.raises(ValueError, match=r"inhomogeneous|dimensions"):
            mm.max(values)


@pytest.mark.parametrize("wrap", [memoryview, ArrayWrapper, lambda a: a.view(ArrayWithUnits)])
def test_convert_array_shares_memory(wrap):
    a = np.arange(6.0).reshape(2, 3)[:, ::2]
    assert np.shares_memory(convert_array(wrap(a), "a"), a)
