"""An Accumulator of float64 values near overflow or underflow is correct or raises."""

import pickle

import numpy as np
import pytest

import minmax as mm
from support.arrays import make_random_array

OPS = ("sum", "mean", "var", "std")
MAX = np.finfo("f8").max


def reduce_by_updating(op, chunks):
    accumulator = mm.Accumulator(op, axis=0)
    for chunk in chunks:
        accumulator.update(chunk)
    return accumulator.result()


def reduce_by_merging_pickles(op, chunks):
    total = mm.Accumulator(op, axis=0)
    for chunk in chunks:
        part = mm.Accumulator(op, axis=0)
        part.update(chunk)
        total.merge(pickle.loads(pickle.dumps(part)))
    return pickle.loads(pickle.dumps(total)).result()


parametrize_reducer = pytest.mark.parametrize(
    "reduce_chunks", [reduce_by_updating, reduce_by_merging_pickles]
)


@parametrize_reducer
@pytest.mark.parametrize("chunk_shape", [(1, 2), (1, 600), (5, 600), (40, 2), (40, 600)], ids=str)
def test_result_at_any_scale_matches_plain_call_or_raises(reduce_chunks, chunk_shape, isa):
    values = np.random.default_rng(0).uniform(0.5, 1, (4, *chunk_shape))
    for scale in (MAX, 1e300, 1e155, 1e150, 1, 1e-140, 1e-157, 1e-200, 1e-310):
        chunks = values * scale
        for op in OPS:
            expected = mm.reduce(np.concatenate(chunks), op, 0)
            try:
                actual = reduce_chunks(op, chunks)
            except OverflowError:
                assert scale == MAX or (op in ("var", "std") and not 1e-140 <= scale <= 1e150)
            else:
                np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=2e-323)


@parametrize_reducer
@pytest.mark.parametrize(
    ("op", "values"),
    [
        ("sum", [MAX, MAX, -MAX]),
        ("mean", [MAX, MAX]),
        ("std", [1e200, -1e200]),
        ("std", [1e-200, -1e-200]),
        ("std", [2.0**-536, 0, 0, 0, 0, 0, 0, 0]),
    ],
)
def test_result_intermediate_out_of_range_raises_overflow_error(reduce_chunks, op, values):
    with pytest.raises(OverflowError, match=f"{op}.*float64"):
        reduce_chunks(op, np.array(values)[:, None])


@parametrize_reducer
@pytest.mark.parametrize("op", OPS)
def test_result_nonfinite_constant_or_zero_input_does_not_raise(reduce_chunks, op):
    a = make_random_array((6, 5), "f8")
    a[2, :2] = np.inf, np.nan
    a[:, 2:4] = 0, 1e-200
    np.testing.assert_allclose(reduce_chunks(op, np.split(a, 3)), mm.reduce(a, op, 0), rtol=1e-9)


def test_reset_after_overflow_clears_error():
    accumulator = mm.Accumulator("sum")
    accumulator.update([MAX, MAX])
    accumulator.reset()
    accumulator.update([np.inf])
    assert accumulator.result() == np.inf
