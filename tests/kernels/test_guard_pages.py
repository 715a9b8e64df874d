"""No out-of-bounds read or write: each array is adjacent to an inaccessible page."""

import itertools

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    EDGE_LENGTHS,
    FLOAT_DTYPES,
    make_random_mask,
    make_tied_array,
    parametrize_dtype,
)
from support.calls import (
    as_tuple,
    bind_call,
    get_supported_calls,
    iterate_isas,
    repeat_for_each_isa,
)
from support.guard_pages import GuardedBuffer
from support.reference import get_supported_ops
from support.subprocesses import run_python


@pytest.fixture(scope="module")
def buffers():
    """One buffer for each of up to 4 inputs, and one for each output."""
    return [GuardedBuffer() for _ in range(4 + len(get_supported_ops("f4")))]


def assert_close(results, expected):
    """Asserts equality, with a tolerance for float sums, whose rounding depends on the layout."""
    for result, expected_result in zip(as_tuple(results), as_tuple(expected), strict=True):
        if result.tobytes() != expected_result.tobytes():
            assert result.dtype in FLOAT_DTYPES
            actual = result.astype("f8")
            np.testing.assert_allclose(actual, expected_result.astype("f8"), rtol=1e-2, atol=1e-6)


def check_guarded(buffers, a, axis, calls, steps, where=None, **options):
    cases = []
    for call in calls:
        function = bind_call(call, axis, **options)
        cases.append((function, function(a, where=where)))
    for at_end, step in itertools.product((False, True), steps):
        guarded = buffers[0].copy_array(a, at_end, step)
        mask = None if where is None else buffers[1].copy_array(where, at_end, step)
        for function, expected in cases:
            outs = tuple(
                buffer.copy_array(np.zeros_like(item), at_end, step)
                for buffer, item in zip(buffers[4:], as_tuple(expected), strict=False)
            )
            out = outs if isinstance(expected, tuple) else outs[0]
            for _ in iterate_isas():
                function(guarded, where=mask, out=out)
            assert_close(out, expected)


def test_guarded_buffer_read_past_end_crashes():
    process = run_python(
        "import ctypes, support.guard_pages\n"
        "data = support.guard_pages.GuardedBuffer().data\n"
        "print(ctypes.string_at(data.ctypes.data + data.size - 1, 1), flush=True)\n"
        "print(ctypes.string_at(data.ctypes.data + data.size, 1))"
    )
    assert process.returncode != 0
    assert process.stdout.split() == [r"b'\x00'"]


@parametrize_dtype(ALL_DTYPES)
def test_reductions_axis_none_any_length_stay_in_bounds(dtype, buffers):
    values = make_tied_array(300, dtype)
    functions = [bind_call(call) for call in get_supported_calls(dtype)]
    for length, at_end in itertools.product(range(1, 300 // dtype.itemsize), (False, True)):
        guarded = buffers[0].copy_array(values[:length], at_end)
        for _ in iterate_isas():
            results = [function(guarded) for function in functions]
        assert_close(results[-1], functions[-1](values[:length]))


@parametrize_dtype(ALL_DTYPES)
def test_reductions_edge_lengths_stay_in_bounds(dtype, buffers):
    calls = ("minmax", "argmax", get_supported_ops(dtype))
    for length, axis in itertools.product((*EDGE_LENGTHS, 6, 10, 21, 49), (0, 1)):
        check_guarded(buffers, make_tied_array((67, length), dtype), axis, calls, steps=(1,))


@parametrize_dtype(ALL_DTYPES)
def test_reductions_strided_or_byteswapped_input_stay_in_bounds(dtype, buffers):
    calls = ("minmax", ("min", "argmax", "count"))
    for shape, axis in (((67,), 0), ((1024,), 0), ((64, 3), 0), ((64, 3), 1), ((9, 33), 0)):
        a = make_tied_array(shape, dtype)
        check_guarded(buffers, a, axis, calls, steps=(-1, 2, 3, -3, 4))
        where = make_random_mask(shape) | (np.indices(shape)[axis] == 0)
        check_guarded(buffers, a, axis, calls[1:], (1, -1, 2), where, skip="nan")
        if dtype.kind != "V":
            check_guarded(buffers, a.astype(dtype.newbyteorder()), axis, calls[:1], steps=(1, 3))


@parametrize_dtype(ALL_DTYPES)
def test_backward_stays_in_bounds(dtype, buffers):
    cases = [(mm.min_mask, {}), (mm.min_mask, {"dtype": "f8"})]
    if dtype in FLOAT_DTYPES:
        cases += [(mm.min_backward, {"ties": ties}) for ties in ("split", "first")]
    for length, axis in itertools.product((1, 2, 3, 4, 7, 17, 33, 65), (0, 1)):
        a = make_tied_array((67, length), dtype)
        where = make_random_mask((67, length))
        forward_result = mm.min(a, axis)
        combinations = itertools.product(cases, (False, True), (False, True))
        for (function, options), has_where, at_end in combinations:
            inputs = {"a": a, "result": forward_result, **({"where": where} if has_where else {})}
            if function is mm.min_backward:
                inputs["grad"] = forward_result
            expected = function(axis=axis, **inputs, **options)
            inputs["out"] = np.zeros_like(expected)
            guarded = {
                name: buffer.copy_array(value, at_end)
                for buffer, (name, value) in zip(buffers, inputs.items(), strict=False)
            }
            for _ in iterate_isas():
                function(axis=axis, **guarded, **options)
            assert_close(guarded["out"], expected)


@parametrize_dtype(ALL_DTYPES)
def test_reduce_bins_and_accumulator_stay_in_bounds(dtype, buffers):
    a = make_tied_array(211, dtype)
    ops = get_supported_ops(dtype)
    for at_end in repeat_for_each_isa((False, True)):
        guarded = buffers[0].copy_array(a, at_end)
        edges = buffers[1].copy_array(np.array([0, 3, 200, 211], np.intp), at_end)
        for options in ({"bins": 9}, {"size": 32}, {"size": 3}, {"edges": edges}):
            assert_close(mm.reduce_bins(guarded, ops, **options), mm.reduce_bins(a, ops, **options))
        accumulator = mm.Accumulator(ops, axis=0)
        accumulator.update(guarded, offset=0)
        assert_close(accumulator.result(), mm.reduce(a, ops))


@pytest.mark.threads
@pytest.mark.parametrize(("shape", "axis"), [((200_003,), 0), ((66_667, 3), 0), ((6007, 33), 1)])
def test_reduce_multithreaded_stays_in_bounds(shape, axis, buffers):
    mm.set_num_threads(3)
    check_guarded(
        buffers, make_tied_array(shape, "f4"), axis, [("min", "argmax", "sum")], steps=(1, 3)
    )


@parametrize_dtype(ALL_DTYPES[1::2])
def test_minmax_does_not_read_gap_after_last_record(dtype, buffers):
    cases = itertools.product((128, 200, 257, 4096), ((3, 4), (3, 6), (1, 5)))
    for row_count, (channel_count, record_length) in cases:
        size = (row_count - 1) * record_length + channel_count
        flat = buffers[0].copy_array(make_tied_array(size, dtype), at_end=True)
        strides = (record_length * dtype.itemsize, dtype.itemsize)
        a = as_strided(flat, (row_count, channel_count), strides)
        for axis in repeat_for_each_isa((0, 1, None)):
            assert_close(mm.minmax(a, axis), mm.minmax(a.copy(), axis))
