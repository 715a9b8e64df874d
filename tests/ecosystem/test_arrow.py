"""Arrow arrays and tables keep their values and dtypes, and nulls are masked."""

import decimal

import numpy as np
import pytest

import minmax as mm
from minmax._conversion import convert_array
from support.containers import (
    INPUT_CALLS,
    MAX_EXACT_INTEGER,
    check_read_as,
    check_rejected,
    make_masked,
)

pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")

INEXACT = MAX_EXACT_INTEGER + 1
ENCODINGS = {
    "plain": lambda column: column,
    "chunked": lambda column: pa.chunked_array([column[:1], column[:0], column[1:]]),
    "sliced": lambda column: pa.concat_arrays([column, column])[len(column) :],
    "dictionary": lambda column: column.dictionary_encode(),
    "null in dictionary": lambda column: column.dictionary_encode(null_encoding="encode"),
    "run-end": pc.run_end_encode,
}


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("dtype", ["?", "i1", "i8", "u8", "f4", "M8[s]", "m8[ns]"])
def test_array_is_masked_only_with_nulls(dtype, encoding):
    encode = ENCODINGS[encoding]
    values = np.array([INEXACT, 0, 7]).astype(dtype)
    is_null = np.array([False, False, True])
    check_read_as(encode(pa.array(values)), values)
    check_read_as(encode(pa.array(values, mask=is_null)), np.ma.array(values, mask=is_null))


def test_array_nan_is_not_null():
    check_read_as(pa.array([np.nan, None, 1.0]), make_masked([np.nan, None, 1.0]))


@pytest.mark.parametrize("arrow_type", [pa.null(), pa.bool_(), pa.int8(), pa.date32()])
def test_array_of_only_nulls_is_masked(arrow_type):
    assert mm.max(pa.nulls(2, arrow_type)) is np.ma.masked
    assert mm.count(pa.chunked_array([], arrow_type)) == 0


def test_array_with_time_zone_is_utc_instants():
    column = pa.array([5, None, 3], pa.timestamp("s", "Asia/Tokyo"))
    check_read_as(column, make_masked([5, None, 3], "M8[s]"))


@pytest.mark.parametrize("encoding", ["plain", "chunked", "sliced"])
def test_fixed_size_list_has_two_dimensions(encoding):
    column = pa.array([[INEXACT, None], None, [2, 3]], pa.list_(pa.int64(), 2))
    expected = make_masked([[INEXACT, None], [None, None], [2, 3]], np.int64)
    check_read_as(ENCODINGS[encoding](column), expected)


def test_where_null_excludes_element():
    assert mm.max([3, 9, 20], where=pa.array([True, False, None])) == 3


@pytest.mark.parametrize("make_table", [pa.table, pa.record_batch])
def test_table_is_exact_or_raises(make_table):
    table = make_table({"a": [INEXACT, None], "b": pa.array([1, 2], pa.int8())})
    check_read_as(table, make_masked([[INEXACT, 1], [None, 2]], np.int64))
    check_rejected(make_table({"a": [INEXACT], "b": [0.5]}), "float64 and int64", INPUT_CALLS)


@pytest.mark.parametrize(
    ("container", "pattern"),
    [
        (pa.DictionaryArray.from_arrays([0, 1], [30, 10], ordered=True), "ordered categorical"),
        (pa.array(["x", None]), "string"),
        (pa.array([decimal.Decimal(1)]), "decimal"),
        (pa.array([1], pa.time32("s")), "time32"),
        (pa.table({"a": [[1, 2]]}), "column 'a'.*list"),
    ],
)
def test_unsupported_container_error_names_cause(container, pattern):
    check_rejected(container, pattern)


def test_convert_array_without_nulls_does_not_copy():
    a = np.arange(4.0)
    column = pa.array(a)
    lists = pa.FixedSizeListArray.from_arrays(column, 2)
    for container in column, pa.chunked_array([column]), pa.table({"a": column}), lists:
        assert np.shares_memory(convert_array(container, "a"), a)
