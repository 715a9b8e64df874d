"""Writes accumulator-format-1.json.gz: pickled Accumulators for every op, dtype and option.

Run it only with a build that writes format 1, such as commit 68bf8b1, and with ml_dtypes installed.
The output represents pickles that users have stored: never regenerate it to make a test pass.

The JSON maps a dtype name to a list of samples. Every sample that needs ml_dtypes is listed under
"bfloat16". A sample has these keys:

    ops, options   the arguments of Accumulator
    input          a 9x4 array, of which the Accumulator has seen the first `row_count` rows
    where          the mask for all of `input`, or null
    row_count      null if update() was never called
    pickle         the pickle, decoded as Latin-1
    results        the results of result(), or null if it raises

A list represents a tuple, and {"dtype", "shape", "hex"} a little-endian array or scalar.
"""

import gzip
import itertools
import json
import pickle
from pathlib import Path

import numpy as np
from ml_dtypes import bfloat16

import minmax as mm

OUTPUT_PATH = Path(__file__).with_name("accumulator-format-1.json.gz")
DTYPES = ("?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", bfloat16, "f4", "f8")
TIME_DTYPES = ("M8[s]", "m8[ns]")
TIME_OPS = ("min", "max", "argmin", "argmax", "count")
OPS = (*TIME_OPS, "absmax", "sum", "mean", "sum_square", "var", "std")
SHAPE = (9, 4)


def make_input(dtype):
    """Column 1 starts with ones, the `nodata` value. Columns 2 and 3 have special values."""
    values = np.arange(36).reshape(SHAPE) ** 2 * 37 % 101 - 40
    values_by_kind = {"b": values % 2, "u": abs(values), "f": values / 7, "V": values / 7}
    a = values_by_kind.get(dtype.kind, values).astype(dtype)
    a[:5, 1] = np.array(1).astype(dtype)
    if dtype.kind in "fV":
        a[1, 2:] = np.nan, -np.inf
        a[2, 2:] = -0.0, np.inf
    elif dtype.kind in "mM":
        a[1, 2] = "NaT"
    return a


def generate_cases(dtype):
    """Yields (input, options, where, row_count)."""
    a = make_input(dtype)
    one = a[0, 1] if dtype.kind in "mM" else 1
    for row_count in (None, 0, 5):
        yield a, {}, None, row_count
    yield a, {"empty": 0}, None, 0
    yield a, {"empty": 0}, np.arange(36).reshape(SHAPE) % 6 % 4 > 0, 5
    yield a, {"axis": -2, "keepdims": True}, None, 5
    yield a, {"axis": None, "shape": SHAPE, "skip": "nonfinite"}, None, 5
    yield a, {"axis": (0, 1), "shape": SHAPE, "keepdims": True}, None, 5
    yield a, {"skip": "nan"}, None, 5
    yield a, {"nodata": one}, None, 5
    for row_count in (None, 5):
        yield a, {"nodata": one, "skip": "nonfinite", "empty": 0}, None, row_count
    if dtype.kind in "mM":
        return
    yield a, {"dtype": "f8", "ddof": 1}, None, 5
    yield a, {"dtype": "f2", "ddof": 0.5, "nodata": np.nan}, None, 5
    if dtype.kind in "iu":
        limits = a.copy()  # sums that need more than 64 bits
        limits[:, 2:] = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
        yield limits, {"saturate": True}, None, 5
        yield limits, {"dtype": "i8", "saturate": True}, None, 5
        yield a, {"dtype": "i2"}, None, 5


def make_sample(ops, a, options, where=None, row_count=5, version=1):
    options = {"axis": 0} | options
    accumulator = mm.Accumulator(ops, **options)
    assert accumulator.__getstate__()["version"] == version
    if row_count is not None:
        offset = (0, 0) if "shape" in options else 0
        chunk_mask = None if where is None else where[:row_count]
        accumulator.update(a[:row_count], where=chunk_mask, offset=offset)
    try:
        results = accumulator.result()
        # As arrays, because json would encode a float64 scalar as a Python float.
        results = np.asarray(results) if isinstance(ops, str) else tuple(map(np.asarray, results))
    except ValueError:
        results = None
    return {
        "ops": ops,
        "options": options,
        "input": a,
        "where": where,
        "row_count": row_count,
        "pickle": pickle.dumps(accumulator, protocol=4).decode("latin-1"),
        "results": results,
    }


def generate_samples(dtype):
    all_ops = TIME_OPS if dtype.kind in "mM" else OPS
    for a, options, where, row_count in generate_cases(dtype):
        has_integer_result = options.get("dtype") in ("i2", "i8")
        ops = tuple(op for op in all_ops if not (has_integer_result and op in ("var", "std")))
        for selected_ops in (*ops, ops):
            yield make_sample(selected_ops, a, options, where, row_count)

    a = make_input(dtype)
    if dtype.name in ("int16", "uint64", "float32"):  # two ops may share state fields
        for ops in itertools.combinations(OPS, 2):
            yield make_sample(ops, a, {})
    if dtype.kind in "mM":
        yield make_sample(("min", "argmax"), a, {"nodata": a[0, 1], "empty": (a[0, 0], -1)})
    else:
        yield make_sample(("max", "argmin", "sum"), a, {"nodata": 1, "empty": (0, -1, None)})
    if dtype == bfloat16:
        yield make_sample(("sum", "std"), make_input(np.dtype("f4")), {"dtype": "bfloat16"})


def encode_array(a):
    return {"dtype": a.dtype.name, "shape": a.shape, "hex": np.asarray(a).tobytes().hex()}


def write_samples(generate_samples, output_path):
    dtypes = map(np.dtype, DTYPES + TIME_DTYPES)
    samples = {dtype.name: list(generate_samples(dtype)) for dtype in dtypes}
    text = json.dumps(samples, default=encode_array)
    output_path.write_bytes(gzip.compress(text.encode(), mtime=0))


if __name__ == "__main__":
    write_samples(generate_samples, OUTPUT_PATH)
