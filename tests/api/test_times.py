"""Sums and means of datetime64 and timedelta64, and time values of options."""

import datetime
import pickle

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.assertions import assert_identical, check_all_configurations

NAT_TICKS = -(2**63)
MAX_TICKS = 2**63 - 1
SHAPE = (3, 5, 37)
AXES = (None, 0, 1, 2, (0, 1), (0, 2), (1, 2), ())
DATES = np.array(["2020-01-01", "2021-01-01"], "M8[ns]")
DURATIONS = np.array([1, 2], "m8[ns]")

parametrize_op_and_dtype = pytest.mark.parametrize(
    ("op", "dtype"), [("sum", "m8[ns]"), ("mean", "m8[3h]"), ("mean", "M8[ns]"), ("mean", "M8[D]")]
)


def make_times(ticks, dtype):
    return np.array(ticks, np.int64).view(dtype)


def make_random_times(op, dtype, shape=SHAPE):
    """Returns times whose sum fits in int64 only if `op` is "sum"."""
    limit = MAX_TICKS // (np.prod(shape) if op == "sum" else 1)
    return make_times(np.random.default_rng(0).integers(-limit // 2, limit, shape), dtype)


def compute_expected(op, a, axis, is_valid=True):
    """Computes `op` of the valid elements of `a` with Python integers."""
    is_valid = np.broadcast_to(is_valid, a.shape)
    ticks = np.where(is_valid, a.view(np.int64), 0).astype(object)
    result = np.array(ticks.sum(axis), object)
    has_nat = (np.isnat(a) & is_valid).any(axis)
    if op == "mean":
        count = np.array(is_valid.sum(axis)).astype(object)
        truncate = np.frompyfunc(lambda x, n: abs(x) // max(n, 1) * (-1 if x < 0 else 1), 2, 1)
        result = np.array(truncate(result, count), object)
        has_nat |= count == 0
    result[has_nat] = NAT_TICKS
    return make_times(result.tolist(), a.dtype)


@parametrize_op_and_dtype
@pytest.mark.parametrize("axis", AXES, ids=str)
@pytest.mark.parametrize("nat_probability", [0, 0.02])
def test_sum_and_mean_of_times_are_exact_in_every_layout(op, dtype, axis, nat_probability):
    a = make_random_times(op, dtype)
    a[arrays.make_random_mask(SHAPE, nat_probability)] = make_times(NAT_TICKS, dtype)
    expected = compute_expected(op, a, axis)
    for layout in arrays.LAYOUTS:
        check_all_configurations(
            lambda view: assert_identical(getattr(mm, op)(view, axis), expected), layout(a)
        )


@parametrize_op_and_dtype
@pytest.mark.parametrize("axis", [None, 0, 2])
def test_sum_and_mean_of_times_apply_filters(op, dtype, axis, isa):
    a = make_random_times(op, dtype)
    is_valid = arrays.make_random_mask(SHAPE, 0.4)
    expected = compute_expected(op, a, axis, is_valid)
    assert_identical(mm.reduce(a, op, axis, where=is_valid), expected)
    a[~is_valid] = make_times(7, dtype)
    assert_identical(mm.reduce(a, op, axis, nodata=make_times(7, dtype)[()]), expected)
    a[~is_valid] = make_times(NAT_TICKS, dtype)
    assert_identical(getattr(mm, f"nan{op}")(a, axis), expected)
    assert_identical(mm.reduce(a, op, axis, where=is_valid), expected)


@parametrize_op_and_dtype
def test_sum_and_mean_of_times_match_across_bins_chunks_and_threads(op, dtype):
    a = make_random_times(op, dtype, (4, 10_000))
    expected = compute_expected(op, a, None)
    check_all_configurations(lambda view: assert_identical(mm.reduce(view, op), expected), a)
    assert_identical(mm.reduce_bins(a.ravel(), op, size=10_000), compute_expected(op, a, 1))
    accumulator = mm.Accumulator(op)
    for chunk in a:
        accumulator.update(chunk)
    assert_identical(pickle.loads(pickle.dumps(accumulator)).result(), expected)


def test_mean_of_times_truncates_toward_zero():
    assert_identical(mm.mean(make_times([[1, 2], [-1, -2]], "m8[s]"), 1), [1, -1], "m8[s]")


def test_sum_and_mean_of_times_empty_slice_follows_options():
    a = make_times([[1, 3], [5, 7]], "m8[s]")
    where = np.array([[True], [False]])
    assert_identical(mm.sum(a, 1, where=where), [4, 0], "m8[s]")
    assert_identical(mm.mean(a, 1, where=where), make_times([2, NAT_TICKS], "m8[s]"))
    assert_identical(mm.mean(a, 1, where=where, empty=np.timedelta64(1, "m")), [2, 60], "m8[s]")
    assert_identical(mm.mean(a[:0]), make_times(NAT_TICKS, "m8[s]"))
    masked_result = mm.sum(np.ma.array(a, mask=np.broadcast_to(~where, a.shape)), 1)
    assert masked_result.tolist() == [datetime.timedelta(seconds=4), None]


@pytest.mark.parametrize("sign", [1, -1])
def test_sum_of_timedeltas_out_of_range_raises_or_saturates(sign):
    # The negative sum is exactly -2**63, which would be read as NaT.
    a = make_times([sign * 2**62] * 2, "m8[ns]")
    out = make_times(5, "m8[ns]")
    with pytest.raises(OverflowError, match="timedelta64"):
        mm.sum(a, out=out)
    assert_identical(out, 5, "m8[ns]")
    assert_identical(mm.sum(a, saturate=True), sign * MAX_TICKS, "m8[ns]")


def test_sum_of_timedeltas_with_nat_does_not_overflow():
    assert np.isnat(mm.sum(make_times([MAX_TICKS, MAX_TICKS, NAT_TICKS, MAX_TICKS], "m8[s]")))


def test_sum_of_times_invalid_op_or_dtype_raises_type_error():
    with pytest.raises(TypeError, match=r"sum does not support dtype datetime64.*mean"):
        mm.sum(DATES)
    with pytest.raises(TypeError, match="dtype="):
        mm.mean(DURATIONS, dtype=np.float64)


UNREPRESENTABLE_VALUES = [
    (DATES, np.datetime64("9999-12-31")),
    (DATES, np.datetime64("1500")),
    (DATES, np.datetime64(2**62, "Y")),
    (DATES, "9999-12-31"),
    (DATES, "9999-12-31T00:00:00.000000000"),
    (DATES, "2262-04-11T23:47:16.854775808"),
    (DATES, datetime.date.max),
    (DATES, datetime.datetime.min),
    (DATES, 2**63),
    (DATES.astype("M8[s]"), "2020-01-01T00:00:00.5"),
    (DATES.astype("M8[M]"), np.datetime64("2020-01-02")),
    (DURATIONS, np.timedelta64(300 * 365, "D")),
    (DURATIONS, datetime.timedelta(days=-300 * 365)),
    (DURATIONS.astype("m8[us]"), datetime.timedelta.max),
    (DURATIONS.astype("m8[us]"), datetime.timedelta.min),
    (DURATIONS.astype("m8[s]"), np.timedelta64(1, "M")),
]


def reduce_with_accumulator(a, op, where=None, **options):
    accumulator = mm.Accumulator(op, **options)
    accumulator.update(a, where=where)
    return pickle.loads(pickle.dumps(accumulator)).result()


@pytest.mark.parametrize(("a", "value"), UNREPRESENTABLE_VALUES, ids=str)
def test_initial_and_empty_unrepresentable_time_raises_value_error(a, value):
    with pytest.raises(ValueError, match="initial"):
        mm.min(a, initial=value)
    with pytest.raises(ValueError, match="empty"):
        mm.max(a, where=False, empty=value)
    with pytest.raises(ValueError, match="empty"):
        reduce_with_accumulator(a, "max", where=False, empty=value)


@pytest.mark.parametrize(
    ("value", "unit", "unbounded_ticks"),
    [
        (np.datetime64("9999-12-31"), "M8[ns]", 2932896 * 86400 * 10**9),
        ("9999-12-31", "M8[ns]", 2932896 * 86400 * 10**9),
        ("9999-12-31T00:00:00.000000001", "M8[ns]", 2932896 * 86400 * 10**9 + 1),
        (datetime.datetime(9999, 12, 31), "M8[ns]", 2932896 * 86400 * 10**9),
        (np.timedelta64(10**6, "D"), "m8[ns]", 10**6 * 86400 * 10**9),
        (datetime.timedelta.max, "m8[us]", 10**9 * 86400 * 10**6 - 1),
    ],
    ids=str,
)
def test_nodata_time_out_of_range_matches_nothing(value, unit, unbounded_ticks):
    wrapped_ticks = (unbounded_ticks + 2**63) % 2**64 - 2**63
    a = make_times([wrapped_ticks, NAT_TICKS, 0], unit)
    assert mm.count(a, nodata=value) == 3
    assert reduce_with_accumulator(a, "count", nodata=value) == 3


def check_time_option(value, expected):
    """Checks that `value` means the NumPy scalar `expected` in every option that takes a time."""
    a = np.array([expected, expected])
    assert_identical(mm.min(a[:0], initial=value), expected)
    assert_identical(mm.max(a, where=False, empty=value), expected)
    assert_identical(reduce_with_accumulator(a, "max", where=False, empty=value), expected)
    assert mm.count(a, nodata=value) == 0
    assert reduce_with_accumulator(a, "count", nodata=value) == 0


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2262-04-11T23:47:16.854775807", np.datetime64(MAX_TICKS, "ns")),
        ("1677-09-21T00:12:43.145224193", np.datetime64(-MAX_TICKS, "ns")),
        ("9999-12-31T00:00:00.000000000", np.datetime64("9999-12-31", "s")),
        ("1969-12-31T23:59:59.25", np.datetime64(-750, "ms")),
        (np.datetime64("1500"), np.datetime64("1500-01-01", "D")),
        (np.datetime64("2400-03-01T00", "h"), np.datetime64("2400-03", "M")),
        (np.datetime64("1970-01-01", "D"), np.datetime64(0, "as")),
        (np.datetime64(90, "m"), np.datetime64(6, "15m")),
        (datetime.date(2020, 2, 29), np.datetime64("2020-02-29", "ns")),
        (
            datetime.datetime(2020, 1, 1, 2, tzinfo=datetime.timezone(datetime.timedelta(hours=2))),
            np.datetime64("2020-01-01", "s"),
        ),
        (datetime.timedelta.min, np.timedelta64(-999999999, "D")),
        (np.timedelta64(2, "Y"), np.timedelta64(24, "M")),
        (5, np.timedelta64(5, "h")),
        ("NaT", np.datetime64("NaT", "ns")),
    ],
    ids=str,
)
def test_time_options_representable_value_converts_exactly(value, expected):
    check_time_option(value, expected)


def test_time_options_pandas_scalars_keep_nanoseconds_and_range():
    pd = pytest.importorskip("pandas")
    instant = np.datetime64("2020-01-01T00:00:00.000000001")
    check_time_option(pd.Timestamp(instant), instant)
    check_time_option(pd.Timestamp(instant, tz="UTC").tz_convert("+02:00"), instant)
    check_time_option(pd.Timedelta(1, "ns"), np.timedelta64(1, "ns"))
    check_time_option(pd.NaT, np.datetime64("NaT", "ns"))
    check_time_option(pd.NaT, np.timedelta64("NaT", "ns"))
    with pytest.raises(ValueError, match="initial"):
        mm.min(DATES, initial=pd.Timestamp("9999-12-31"))


@pytest.mark.parametrize("value", ["yesterday", 1.5, np.timedelta64(1, "s")], ids=str)
def test_time_options_value_of_other_kind_raises_type_error(value):
    with pytest.raises(TypeError, match="initial must be a value of datetime64"):
        mm.min(DATES, initial=value)
