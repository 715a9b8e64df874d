"""Polars columns and frames keep their values and dtypes, and nulls are masked."""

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

pl = pytest.importorskip("polars")

INEXACT = MAX_EXACT_INTEGER + 1


def test_nansum_int16_with_null_is_exact():
    assert_identical(mm.nansum(pl.Series([30001] * 1001 + [None], dtype=pl.Int16)), 30031001, "i8")


@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "u8", "f4", "M8[D]", "M8[ns]", "m8[us]"])
def test_series_is_masked_only_with_nulls(dtype):
    values = np.array([5, 0, 7]).astype(dtype)
    series = pl.Series(values)
    check_read_as(series, values)
    check_read_as(series.clone().scatter(2, None), np.ma.array(values, mask=[False, False, True]))


def test_series_nan_is_not_null():
    check_read_as(pl.Series([np.nan, None, 1.0]), make_masked([np.nan, None, 1.0]))


def test_series_chunked_and_sliced_keeps_nulls():
    series = pl.concat([pl.Series([1, INEXACT]), pl.Series([None, 3])], rechunk=False)
    check_read_as(series[1:], make_masked([INEXACT, None, 3], np.int64))


def test_series_of_null_dtype_is_masked():
    assert mm.max(pl.Series([None, None])) is np.ma.masked


def test_series_with_time_zone_is_utc_instants():
    instants = np.array(["2024-03-01T23:00", "2023-01-31"], "datetime64[ms]")
    series = pl.Series(instants).dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    check_read_as(series, instants)


def test_series_of_arrays_or_structs_has_two_dimensions():
    expected = make_masked([[INEXACT, None], [None, None], [2, 3]], np.int64)
    arrays = pl.Series([[INEXACT, None], None, [2, 3]], dtype=pl.Array(pl.Int64, 2))
    check_read_as(arrays, expected)
    check_read_as(pl.Series([{"a": INEXACT, "b": None}, None, {"a": 2, "b": 3}]), expected)
    check_read_as(pl.Series(np.arange(12.0).reshape(2, 3, 2)), np.arange(12.0).reshape(2, 3, 2))


def test_where_null_excludes_element():
    assert mm.max([3, 9, 20], where=pl.Series([True, False, None])) == 3


@pytest.mark.parametrize(
    ("rows", "dtype"),
    [([[1, 2], [4, 3]], "i8"), ([[INEXACT, 2], [None, 3]], "i8"), ([[1, 0.5], [2, None]], "f8")],
)
def test_frame_keeps_values_and_nulls(rows, dtype):
    expected = make_masked(rows, dtype)
    frame = pl.DataFrame(rows, orient="row")
    check_read_as(frame, expected if expected.mask.any() else expected.data)


def test_frame_without_exact_common_dtype_raises():
    check_rejected(pl.DataFrame({"a": [INEXACT], "b": [0.5]}), "float64 and int64", INPUT_CALLS)


@pytest.mark.parametrize(
    ("container", "pattern"),
    [
        (pl.Series(["x"]), "String"),
        (pl.Series(["x"], dtype=pl.Enum(["x"])), "Enum"),
        (pl.Series([1]).cast(pl.Decimal(10, 2)), "Decimal"),
        (pl.Series([[1, 2]]), "List"),
        (pl.DataFrame({"a": [1]}, {"a": pl.Int128}), "column 'a'.*Int128"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        ([pl.Series([INEXACT, None])], "masks or nulls"),
    ],
)
def test_unsupported_container_error_names_cause(container, pattern):
    check_rejected(container, pattern)


def test_convert_array_without_nulls_does_not_copy():
    a = np.asfortranarray(np.eye(3))
    for container in pl.Series(a[:, 0]), pl.from_numpy(a):
        assert np.shares_memory(convert_array(container, "a"), a)
