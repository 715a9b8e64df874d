"""pandas columns and frames keep their values and dtypes, and nulls are masked."""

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

pd = pytest.importorskip("pandas")

INEXACT = MAX_EXACT_INTEGER + 1
COLUMN_TYPES = [pd.Series, pd.Index, pd.array]


def test_argminmax_series_returns_positions():
    assert mm.argminmax(pd.Series([3, 9, 1], index=[10, 20, 30])) == (2, 1)


def test_frame_nan_propagates_unless_skipped():
    frame = pd.DataFrame({"a": [1.0, np.nan, 3.0], "b": [4, 6, 5]})
    np.testing.assert_array_equal(mm.max(frame, 0), [np.nan, 6])
    np.testing.assert_array_equal(mm.nanmax(frame, 0), frame.max())
    np.testing.assert_allclose(mm.nanstd(frame, 0, ddof=1), frame.std())


def test_groupby_agg_matches_pandas():
    frame = pd.DataFrame({"key": [0, 1, 0, 1], "value": [4.0, 2.0, 7.0, -1.0]})
    groups = frame.groupby("key")["value"]
    pd.testing.assert_series_equal(groups.agg(mm.max), groups.max())


def test_nanmax_nullable_integers_is_exact():
    assert_identical(mm.nanmax(pd.Series([INEXACT, pd.NA, 7], dtype="Int64")), INEXACT, np.int64)


@pytest.mark.parametrize("column_type", COLUMN_TYPES)
@pytest.mark.parametrize("backend", ["numpy_nullable", "pyarrow"])
@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "uint64", "float32"])
def test_nullable_column_is_masked_only_with_nulls(column_type, backend, dtype):
    values = np.array([INEXACT, 0, 7]).astype(dtype)
    column_dtype = pd.array(values).dtype
    if backend == "pyarrow":
        column_dtype = pd.ArrowDtype(pytest.importorskip("pyarrow").from_numpy_dtype(dtype))
    column = pd.array(values, column_dtype, copy=True)
    check_read_as(column_type(column), values)
    column[0] = None
    check_read_as(column_type(column), np.ma.array(values, mask=[True, False, False]))


def test_where_null_excludes_element():
    series = pd.Series([3, 9, None, 1], dtype="Int64")
    assert mm.max([3, 9, 20, 1], where=series < 5) == 3
    assert mm.max(series, where=pd.Series([True, False, True, True])) == 3


def test_backward_null_grad_is_zero():
    grad = pd.Series([2, None], dtype="Float64")
    assert_identical(mm.max_backward(grad, np.eye(2), axis=1), [[2.0, 0], [0, 0]])


def test_reduce_bins_null_edge_raises():
    assert_identical(mm.reduce_bins([1.0, 2, 3], "max", edges=pd.array([0, 2, 3])), [2.0, 3])
    with pytest.raises(ValueError, match="edges"):
        mm.reduce_bins([1, 2, 3], "max", edges=pd.array([None, 2, 3], "Int64"))


@pytest.mark.parametrize("column_type", COLUMN_TYPES)
@pytest.mark.parametrize("time_zone", [None, "Asia/Tokyo"])
def test_times_are_utc_instants(column_type, time_zone):
    instants = np.array(["2024-03-01T23:00", "NaT", "2023-01-31"], "datetime64[ms]")
    times = pd.DatetimeIndex(instants, tz="UTC").tz_convert(time_zone)
    check_read_as(column_type(times), instants)
    assert_identical(mm.nanmin(column_type(times)), instants[2])


@pytest.mark.parametrize("column_type", COLUMN_TYPES)
def test_categorical_unordered_reads_values(column_type):
    check_read_as(column_type(pd.Categorical([10, 30, 20])), np.array([10, 30, 20], np.int64))
    values = [INEXACT, None, 7]
    column = pd.Categorical.from_codes([0, -1, 1], [INEXACT, 7])
    check_read_as(column_type(column), make_masked(values, np.int64))


@pytest.mark.parametrize("container_type", [*COLUMN_TYPES, pd.DataFrame])
def test_categorical_ordered_raises(container_type):
    column = pd.Categorical([10, 30, 20], categories=[30, 20, 10], ordered=True)
    check_rejected(container_type(column), "ordered categorical")


def test_sparse_column_reads_dense_values():
    for values in np.array([0, INEXACT, 0]), np.array([np.nan, 2, 1]):
        check_read_as(pd.Series(pd.arrays.SparseArray(values)), values)
    values = [INEXACT, np.nan, 7]
    column = pd.arrays.SparseArray(np.array(values, object), dtype=pd.SparseDtype("int64", np.nan))
    check_read_as(column, make_masked([INEXACT, None, 7], np.int64))


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([pd.array([1.5, 2]), pd.array([4.0, 3])], np.array([[1.5, 4], [2, 3]])),
        ([pd.array([INEXACT, None]), [1, 2]], make_masked([[INEXACT, 1], [None, 2]], np.int64)),
        ([[True, False], np.array([4, -3], "i1")], np.array([[1, 4], [0, -3]], "i1")),
        ([[2**60, 1], [0.5, 1]], np.array([[2**60, 0.5], [1, 1]])),
        ([np.array([2**64 - 1], "u8"), [1]], np.array([[2**64 - 1, 1]], "u8")),
        ([np.array([1], "M8[s]"), np.array([1], "M8[ms]")], np.array([[1000, 1]], "M8[ms]")),
    ],
)
def test_frame_with_exact_common_dtype_keeps_values(columns, expected):
    check_read_as(pd.DataFrame(dict(enumerate(columns))), expected)


@pytest.mark.parametrize(
    "columns",
    [
        [[MAX_EXACT_INTEGER, INEXACT], [0.5, 1]],
        [pd.array([None, INEXACT]), [0.5, 1]],
        [np.array(["9999-12-31"], "M8[s]"), np.array([1], "M8[ns]")],
        [np.array([1], "m8[s]"), [1]],
    ],
)
def test_frame_without_exact_common_dtype_raises(columns):
    check_rejected(pd.DataFrame(dict(enumerate(columns))), r"DataFrame\) mixes", INPUT_CALLS)


def test_frame_without_columns_or_rows_is_empty():
    assert_identical(mm.count(pd.DataFrame(index=range(2)), axis=1), [0, 0], np.intp)
    frame = pd.DataFrame({"a": pd.array([], "Int64"), "b": np.array([], float)})
    assert_identical(mm.sum(frame, axis=0), [0.0, 0.0])


@pytest.mark.parametrize(
    ("column", "pattern"),
    [
        (pd.array(["x", "y"], "string"), "string"),
        (pd.Series([1, "y"], dtype=object), "object"),
        (pd.period_range("2020", periods=2, freq="D"), r"period\[D\]"),
        (pd.interval_range(0, 2), "interval"),
    ],
)
def test_unsupported_column_error_names_column_and_dtype(column, pattern):
    check_rejected(pd.DataFrame({"a": [1, 2], "b": column}), f"column 'b'.*{pattern}")


def test_list_of_columns_with_nulls_raises():
    check_rejected([pd.Series([1, None], dtype="Int64")] * 2, "masks or nulls")


@pytest.mark.parametrize(
    "container",
    [
        pd.Series([1.0, 2.0]),
        pd.Series([1, 2], dtype="Int64"),
        pd.DataFrame(np.eye(2)),
        pd.date_range("2020", periods=2, tz="Asia/Tokyo"),
    ],
)
def test_convert_array_without_nulls_does_not_copy(container):
    assert np.shares_memory(convert_array(container, "a"), convert_array(container, "a"))
