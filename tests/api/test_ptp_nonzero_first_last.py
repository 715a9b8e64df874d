"""The ops ptp, count_nonzero, any, all, first and last."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    C_AND_FORTRAN,
    LAYOUTS,
    ONE_DTYPE_PER_SIZE,
    choose_random_values,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_tied_array,
    parametrize_dtype,
)
from support.assertions import assert_identical, check_reductions
from support.reference import NONZERO_OPS, POSITION_OPS

OPS = ("ptp", *NONZERO_OPS, *POSITION_OPS)
CALLS = (*OPS, (*NONZERO_OPS, *POSITION_OPS, "min", "argmax"))


@parametrize_dtype(ALL_DTYPES)
def test_ops_every_dtype_match_reference(dtype):
    special_values = make_special_values(np.dtype(dtype))
    for shape in ((1, 1), (3, 70), (130, 5), (37, 67)):
        for a in (make_tied_array(shape, dtype), choose_random_values(special_values, shape)):
            for axis in (None, 0, 1):
                check_reductions(a, axis, CALLS)
                check_reductions(a, axis, CALLS, skip="nan", where=make_random_mask(shape, 0.3))


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_ops_every_layout_match_reference(dtype):
    a = make_random_array((9, 40, 11), dtype)
    for axis in (None, 1, (0, 2), (1, 2), ()):
        check_reductions(a, axis, [OPS], LAYOUTS)
        check_reductions(a, axis, [OPS], LAYOUTS, where=make_random_mask(a.shape, 0.1), empty=1)


@pytest.mark.threads
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_ops_large_input_match_reference(axis):
    a = make_tied_array((700, 500), "f4")
    check_reductions(a, axis, [OPS], C_AND_FORTRAN)
    check_reductions(a, axis, [OPS], C_AND_FORTRAN, where=make_random_mask(a.shape, 0.001))


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "M8[s]"])
def test_ops_empty_slices_follow_their_rule(dtype):
    a = make_random_array((4, 6), dtype)
    where = np.arange(4)[:, None] % 2 == 0
    check_reductions(a, 1, OPS, where=where)
    check_reductions(np.ma.MaskedArray(a, np.broadcast_to(where, a.shape)), 1, OPS)
    check_reductions(a[:, :0], 1, OPS)


def test_ptp_signed_extremes_does_not_wrap():
    assert_identical(mm.ptp(np.array([-128, 127], "i1")), 255, "u1")
    assert_identical(mm.ptp(np.array([-(2**63), 2**63 - 1])), 2**64 - 1, "u8")


def test_ptp_datetimes_returns_timedelta():
    dates = np.array(["2020-01-01", "2020-03-01"], "M8[D]")
    assert_identical(mm.ptp(dates), 60, "m8[D]")
    with pytest.raises(OverflowError, match="ptp"):
        mm.ptp(np.array([-(2**62), 2**62], "M8[ns]"))


def test_all_zero_between_extrema_returns_false():
    assert not mm.all([-1, 0, 1])
    assert mm.all([-1.0, np.nan, 1.0])


def test_count_nonzero_negative_zero_is_zero():
    assert mm.count_nonzero([-0.0, 0.0, np.nan, 5e-324]) == 2


def test_first_nan_elsewhere_is_ignored():
    assert mm.reduce([1.0, np.nan, 3.0], ("first", "last")) == (1, 3)
    assert np.isnan(mm.first([np.nan, 1.0]))
