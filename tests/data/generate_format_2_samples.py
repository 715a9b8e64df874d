"""Writes accumulator-format-2.json.gz, whose samples are as in generate_format_1_samples.py.

The output represents pickles that users have stored: never regenerate it to make a test pass.
"""

from pathlib import Path

import numpy as np
from generate_format_1_samples import (
    OPS,
    TIME_OPS,
    generate_cases,
    make_input,
    make_sample,
    write_samples,
)

OUTPUT_PATH = Path(__file__).with_name("accumulator-format-2.json.gz")
ADDED_OPS = ("ptp", "count_nonzero", "any", "all", "first", "last")


def generate_samples(dtype):
    old_ops = TIME_OPS if dtype.kind in "mM" else OPS
    added_ops = tuple(op for op in ADDED_OPS if (op, dtype.kind) != ("ptp", "b"))
    for a, options, where, row_count in generate_cases(dtype):
        has_integer_result = options.get("dtype") in ("i2", "i8")
        ops = tuple(op for op in old_ops if not (has_integer_result and op in ("var", "std")))
        yield make_sample(ops, a, options, where, row_count, version=2)

    a = make_input(dtype)
    for op in old_ops + added_ops:  # with no filter, each omits other fields
        yield make_sample(op, a, {}, version=2)
    yield make_sample(added_ops, a, {"empty": 0}, a != a[0, 1], version=2)
    if dtype.kind in "biu":  # enough slices for narrow sums
        yield make_sample(("mean", "std"), np.tile(a, 65), {}, version=2)


if __name__ == "__main__":
    write_samples(generate_samples, OUTPUT_PATH)
