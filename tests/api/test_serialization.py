"""Pickling an Accumulator: stored pickles load, and a corrupt or newer one raises ValueError."""

import copy
import gzip
import json
import pickle
import zlib
from functools import cache, partial
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    BFLOAT16_DTYPES,
    NUMERIC_DTYPES,
    TIME_DTYPES,
    get_bits,
    insert_random_values,
    make_from_bits,
    make_random_array,
    make_special_values,
    parametrize_dtype,
)
from support.assertions import Oracle, annotate_failure, assert_identical, get_result_signature
from support.calls import as_tuple, iterate_isas, repeat_for_each_isa
from support.reference import (
    ALL_OPS,
    COUNT_OPS,
    INDEX_OPS,
    SUM_OPS,
    VARIANCE_OPS,
    cast,
    get_supported_ops,
    is_float,
    is_time,
)

DATA_DIRECTORY = Path(__file__).parents[1] / "data"

# The ops of the Accumulators in accumulator-format-1.pickle.
FORMAT_1_OPS = ("min", "max", "absmax", "argmin", "argmax")
FORMAT_1_OPS += ("sum", "mean", "sum_square", "var", "std", "count")
FORMAT_1_TIME_OPS = ("min", "max", "argmin", "argmax", "count")


def decode_json_value(value):
    """Restores the tuples and arrays of a sample; see data/generate_format_1_samples.py."""
    if isinstance(value, list):
        return tuple(map(decode_json_value, value))
    if not isinstance(value, dict):
        return value
    if "hex" in value:
        elements = np.frombuffer(bytes.fromhex(value["hex"]), value["dtype"])
        return elements.reshape(value["shape"])[()]
    return {name: decode_json_value(item) for name, item in value.items()}


@cache
def load_samples(version):
    compressed = (DATA_DIRECTORY / f"accumulator-format-{version}.json.gz").read_bytes()
    return json.loads(gzip.decompress(compressed))


def assert_matches_stored_results(accumulator, sample):
    results = accumulator.result()
    assert isinstance(results, tuple) == isinstance(sample["ops"], tuple)
    stored_results = as_tuple(sample["results"])
    ops = as_tuple(sample["ops"])
    for op, actual, expected in zip(ops, as_tuple(results), stored_results, strict=True):
        if op in INDEX_OPS + COUNT_OPS:
            assert_identical(actual, expected, np.intp)  # stored as int64
        elif op in SUM_OPS + VARIANCE_OPS and is_float(expected.dtype):
            # The rounding of the finalization may depend on the CPU.
            dtype = expected.dtype
            epsilon = float(make_from_bits(get_bits(1, dtype) + 1, dtype)) - 1
            assert (actual.dtype, actual.shape) == (dtype, expected.shape)
            np.testing.assert_allclose(cast(actual, "f8"), cast(expected, "f8"), 2 * epsilon)
        else:
            assert_identical(actual, expected)


def assert_matches_reference(accumulator, sample, row_count):
    """Verifies the result for the first `row_count` rows of the sample's input."""
    ops = as_tuple(sample["ops"])
    a = sample["input"][:row_count]
    options = {name: value for name, value in sample["options"].items() if name != "shape"}
    if sample["where"] is not None:
        options["where"] = sample["where"][:row_count]
    if isinstance(options.get("empty"), tuple):  # the reference takes one `empty` value
        for op, empty, result in zip(ops, options.pop("empty"), accumulator.result(), strict=True):
            Oracle(a, empty=empty, **options).verify((op,), lambda result=result: result)
    else:
        Oracle(a, **options).verify(ops, accumulator.result)


def update_with_rows(accumulator, sample, start, stop):
    where = None if sample["where"] is None else sample["where"][start:stop]
    offset = (start, 0) if "shape" in sample["options"] else start
    accumulator.update(sample["input"][start:stop], where=where, offset=offset)


def describe_sample(sample):
    return f"{sample['ops']}, {sample['options']}, row_count={sample['row_count']}"


def check_stored_sample(sample):
    pickled = sample["pickle"].encode("latin-1")
    restored = pickle.loads(pickled)
    if sample["row_count"] is None:
        with pytest.raises(ValueError, match="update"):
            restored.result()
    else:
        assert_matches_reference(restored, sample, sample["row_count"])
    if sample["results"] is not None:
        assert_matches_stored_results(restored, sample)
        assert_matches_stored_results(pickle.loads(pickle.dumps(restored)), sample)

    start = sample["row_count"] or 0
    update_with_rows(restored, sample, start, 7)
    assert_matches_reference(restored, sample, 7)

    other = mm.Accumulator(sample["ops"], **sample["options"])
    update_with_rows(other, sample, 7, 9)
    restored.merge(other)
    assert_matches_reference(restored, sample, 9)

    update_with_rows(other, sample, start, 7)
    other.merge(pickle.loads(pickled))
    assert_matches_reference(other, sample, 9)


@pytest.mark.parametrize("version", [1, 2])
@parametrize_dtype(NUMERIC_DTYPES + TIME_DTYPES)
def test_unpickle_stored_samples_support_result_update_and_merge(dtype, version):
    samples = decode_json_value(load_samples(version)[dtype.name])
    assert samples
    for sample in samples:
        with annotate_failure(partial(describe_sample, sample)):
            check_stored_sample(sample)


def make_input_halves(dtype):
    """Uses arithmetic, because NumPy's random streams may change between releases."""
    a = np.arange(60).reshape(20, 3) ** 2 * 37 % 101 - 40
    a = cast({"f": a / 8, "u": abs(a), "b": a % 2}.get(dtype.kind, a), dtype)
    if dtype.kind in "fM":
        a[3, 2] = make_special_values(dtype)[-1]
    return a[:10], a[10:]


def make_accumulator(chunk, offset=0, ops=None):
    accumulator = mm.Accumulator(ops or get_supported_ops(chunk.dtype), axis=0, ddof=1)
    accumulator.update(chunk, offset=offset)
    return accumulator


@parametrize_dtype([dtype for dtype in ALL_DTYPES if dtype not in BFLOAT16_DTYPES])
def test_unpickle_format_1_merges_on_every_isa(dtype, isa):
    """The file maps a dtype name to `make_accumulator(first_half)`. Never regenerate it."""
    pickled = (DATA_DIRECTORY / "accumulator-format-1.pickle").read_bytes()
    restored = pickle.loads(pickled)[dtype.name]
    ops = FORMAT_1_TIME_OPS if is_time(dtype) else FORMAT_1_OPS
    first_half, second_half = make_input_halves(dtype)
    Oracle(first_half, 0, ddof=1).verify(ops, restored.result)
    restored.merge(make_accumulator(second_half, offset=10, ops=ops))
    Oracle(np.concatenate([first_half, second_half]), 0, ddof=1).verify(ops, restored.result)


@parametrize_dtype(ALL_DTYPES)
def test_unpickle_on_another_isa_continues_accumulating(dtype):
    a = make_random_array((140, 70), dtype)
    a = insert_random_values(a, make_special_values(dtype)[-1:], probability=0.005)
    oracle = Oracle(a, 0, ddof=1)
    pickles = [pickle.dumps(make_accumulator(a[:70])) for _ in iterate_isas()]
    for pickled in repeat_for_each_isa(pickles):
        accumulator = pickle.loads(pickled)
        accumulator.update(a[70:], offset=70)
        oracle.verify(get_supported_ops(dtype), accumulator.result)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle_any_protocol_preserves_options(protocol):
    options = {"keepdims": True, "skip": "nan", "nodata": 0, "dtype": "f2", "saturate": True}
    options |= {"ddof": 0.5, "empty": (np.nan, -1, None), "shape": (4, 9)}
    original = mm.Accumulator(("max", "argmax", "std"), axis=(0, -1), **options)
    restored_empty = pickle.loads(pickle.dumps(original, protocol))
    with pytest.raises(ValueError, match="update"):
        restored_empty.result()
    original.update(np.array([[[1, 5], [0, 0]]], "f4"), offset=(2, 7))
    restored = pickle.loads(pickle.dumps(original, protocol))
    restored_empty.merge(restored)
    assert repr(restored) == repr(original)
    assert get_result_signature(restored_empty.result()) == get_result_signature(original.result())


def test_pickle_single_op_with_datetime_options_returns_datetime_scalar():
    day = np.datetime64("2001-02-03")
    accumulator = mm.Accumulator("min", nodata=day, empty=day + np.timedelta64(1, "D"))
    accumulator.update(np.array([day]))
    assert pickle.loads(pickle.dumps(accumulator)).result() == np.datetime64("2001-02-04")


@pytest.mark.parametrize("copy_function", [copy.copy, copy.deepcopy])
def test_copy_shares_no_state(copy_function):
    original = mm.Accumulator("sum")
    original.update([1])
    duplicate = copy_function(original)
    duplicate.update([2])
    assert (original.result(), duplicate.result()) == (1, 3)


def test_pickle_equal_states_gives_equal_bytes():
    """A pickle contains no address, padding or uninitialized memory."""
    a = make_random_array((70, 5), "i2")
    assert len({pickle.dumps(make_accumulator(a.copy())) for _ in iterate_isas()}) == 1


def make_valid_state(dtype="f4"):
    return make_accumulator(make_random_array((9, 3), dtype)).__getstate__()


def restore_accumulator(state):
    accumulator = mm.Accumulator.__new__(mm.Accumulator)
    accumulator.__setstate__(state)
    return accumulator


def test_setstate_newer_version_raises_with_upgrade_hint():
    newer_version = make_valid_state()["version"] + 1
    with pytest.raises(ValueError, match=rf"version {newer_version}.*upgrade"):
        restore_accumulator({"version": newer_version})


def test_setstate_flipped_bit_or_missing_item_raises_value_error():
    state = make_valid_state()
    header = state["header"]
    data = state["data"]
    corrupt_states = [None, b"", (1,), {}]
    corrupt_states += [state | {"version": 0}, state | {"data": data[:-1]}]
    corrupt_states += [state | {name: None} for name in ("version", "header", "data", "crc32")]
    for i, byte in enumerate(data):
        flipped = bytes([byte ^ 1 << i % 8])
        corrupt_states.append(state | {"data": data[:i] + flipped + data[i + 1 :]})
    for i, character in enumerate(header):
        flipped = chr(ord(character) ^ 1)
        corrupt_states.append(state | {"header": header[:i] + flipped + header[i + 1 :]})
    for corrupt_state in corrupt_states:
        with pytest.raises(ValueError, match="Accumulator"):
            restore_accumulator(corrupt_state)


def make_state_with_widths(chunk, ops, widths, data):
    accumulator = mm.Accumulator(ops, axis=0)
    accumulator.update(chunk)
    state = accumulator.__getstate__()
    header = json.loads(state["header"])
    header["state"]["widths"] = widths
    state |= {"header": json.dumps(header), "data": data}
    return state | {"crc32": zlib.crc32(state["header"].encode() + data)}


@pytest.mark.parametrize("slice_count", [3, 700])
@pytest.mark.parametrize("width", [2, 4, 8, 16])
def test_setstate_sum_of_any_width_updates_and_merges(width, slice_count, isa):
    chunk = make_random_array((2, slice_count), "i1")
    sums = chunk.sum(0, "i8")
    widths = {"int_sum": min(width, 8)}
    data = sums.astype(f"<i{min(width, 8)}").tobytes()
    if width == 16:
        widths = {"int_sum_hi": 8} | widths
        data = (sums >> 63).tobytes() + data
    restored = restore_accumulator(make_state_with_widths(chunk, "sum", widths, data))
    restored.update(chunk)
    total = mm.Accumulator("sum", axis=0)
    total.update(chunk)
    total.merge(restored)
    assert_identical(total.result(), 3 * sums)


@pytest.mark.parametrize(
    "widths",
    [
        {},
        {"int_sum": 4},
        {"int_sum": 3},
        {"int_sum": 8, "int_sum_hi": 4},
        {"int_sum": 8, "float_sum": 8},
        {"int_sum": 8, "unknown": 8},
    ],
    ids=str,
)
def test_setstate_fields_that_do_not_match_options_raise(widths):
    data = bytes(3 * sum(widths.values()))
    with pytest.raises(ValueError, match="corrupt: its fields"):
        restore_accumulator(make_state_with_widths(np.ones((2, 3), "i4"), "sum", widths, data))


HEADER_NUMBERS = st.sampled_from(
    (0, 1, 3, -1, 64, 2**31, 2**53, 2**53 + 1, 2**62, 2**63, 2**64, 1.5)
)
HEADER_VALUES = st.one_of(
    HEADER_NUMBERS,
    st.lists(HEADER_NUMBERS | st.sampled_from(ALL_OPS), max_size=3),
    st.sampled_from((None, True, "nan", [1] * 70, ["min"] * 40, {"time": "<M8[s]", "ticks": 1})),
    st.sampled_from(("<i4", ">f4", "|O", "<c8", "bfloat16", "<M8")).map(
        lambda code: {"dtype_code": code}
    ),
)


@given(st.sampled_from(("u1", "i8", "f4", "f8")), st.data())
def test_setstate_invalid_state_with_valid_checksum_does_not_crash(dtype, data):
    state = make_valid_state(dtype)
    header = json.loads(state["header"])
    if data.draw(st.integers(0, 3)):
        section = header[data.draw(st.sampled_from(("state", "options")))]
        section[data.draw(st.sampled_from(sorted(section)))] = data.draw(HEADER_VALUES)
    else:
        rng = np.random.default_rng(data.draw(st.integers(0, 999)))
        state["data"] = rng.bytes(len(state["data"]))
    state["header"] = json.dumps(header)
    state["crc32"] = zlib.crc32(state["header"].encode() + state["data"])
    try:
        accumulator = restore_accumulator(state)
        accumulator.merge(accumulator)
        accumulator.update(make_random_array((9, 3), dtype), offset=9)
        results = accumulator.result()
    except (ValueError, TypeError, OverflowError):
        return
    assert all(result.size == 3 for result in results)
