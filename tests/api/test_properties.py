"""Property tests: Hypothesis generates the shape, strides, axes, dtype, values and options."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import as_strided

from support.arrays import (
    ALL_DTYPES,
    EDGE_LENGTHS,
    FLOAT_DTYPES,
    INTEGER_DTYPES,
    LAYOUTS,
    choose_random_values,
    insert_random_values,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_tied_array,
)
from support.assertions import TIE_RULES, check_backward, check_reductions
from support.reference import is_float, is_time, to_native_numbers

MAX_ELEMENTS = 6000
SEEDS = st.integers(0, 2**16)


def make_random_bits(shape, dtype, seed):
    raw = np.random.default_rng(seed).bytes(math.prod(shape) * dtype.itemsize)
    return np.frombuffer(raw, dtype).reshape(shape).copy()


def make_array_with_special_values(shape, dtype, seed):
    a = make_random_array(shape, dtype, seed)
    return insert_random_values(a, make_special_values(dtype), probability=0.03, seed=seed)


def make_array_of_special_values(shape, dtype, seed):
    return choose_random_values(make_special_values(dtype), shape, seed)


ARRAY_FACTORIES = (
    make_random_array,
    make_tied_array,
    make_array_with_special_values,
    make_array_of_special_values,
    make_random_bits,
)


@st.composite
def draw_shape(draw):
    shape = []
    for _ in range(draw(st.sampled_from((2, 3, 1, 4, 2, 3, 5, 6, 0)))):
        max_length = MAX_ELEMENTS // math.prod(max(n, 1) for n in shape)  # bounds the results too
        lengths = [n for n in (*EDGE_LENGTHS, 1, 2, 3, 0) if n <= max_length]
        shape.append(draw(st.sampled_from(lengths)))
    return tuple(draw(st.permutations(shape)))


@st.composite
def draw_array(draw, dtypes):
    dtype = draw(st.sampled_from(dtypes))
    shape = draw(draw_shape())
    seed = draw(SEEDS)
    make_values = draw(st.sampled_from(ARRAY_FACTORIES))
    if draw(st.booleans()):
        a = draw(st.sampled_from(LAYOUTS))(make_values(shape, dtype, seed))
        return a.transpose(draw(st.permutations(range(a.ndim))))
    steps = [draw(st.sampled_from((1, 2, 3, 0, -1, -2, 5, 16, 67, -67))) for _ in shape]
    spans = [step * max(n - 1, 0) for step, n in zip(steps, shape, strict=True)]
    buffer = make_values((sum(map(abs, spans)) + 1,), dtype, seed)
    origin = buffer[-sum(span for span in spans if span < 0) :].view(f"u{dtype.itemsize}")
    return as_strided(origin, shape, [step * dtype.itemsize for step in steps]).view(dtype)


@st.composite
def draw_axis(draw, ndim):
    selected = [k - ndim * draw(st.booleans()) for k in range(ndim) if draw(st.booleans())]
    if len(selected) == 1 and draw(st.booleans()):
        return selected[0]
    return tuple(draw(st.permutations(selected))) if selected or draw(st.booleans()) else None


@st.composite
def draw_mask(draw, shape):
    shape = [n if draw(st.integers(0, 3)) else 1 for n in shape[draw(st.integers(0, 1)) :]]
    mask = make_random_mask(shape, draw(st.sampled_from((0.5, 0.05, 0.95))), draw(SEEDS))
    return draw(st.sampled_from(LAYOUTS))(mask)


@st.composite
def draw_case(draw, dtypes=ALL_DTYPES, has_filters=False):
    a = draw(draw_array(dtypes))
    options = {}
    if has_filters:
        if draw(st.booleans()):
            options["where"] = draw(draw_mask(a.shape))
        options["skip"] = draw(st.sampled_from((None, "nan", "nonfinite")))
        if a.size and not is_time(a.dtype) and draw(st.booleans()):
            options["nodata"] = to_native_numbers(a).flat[draw(st.integers(0, a.size - 1))].item()
        if not draw(st.integers(0, 3)):
            mask = np.broadcast_to(draw(draw_mask(a.shape)), a.shape)
            a = np.ma.MaskedArray(a, mask)
    return a, draw(draw_axis(a.ndim)), options


@given(draw_case(), st.booleans())
def test_reductions_random_input_match_reference(case, keepdims):
    a, axis, _ = case
    check_reductions(a, axis, keepdims=keepdims)


@given(draw_case(has_filters=True), st.sampled_from((1, None, 0)), st.booleans())
def test_reductions_random_filters_match_reference(case, empty, keepdims):
    a, axis, options = case
    check_reductions(
        a, axis, empty=None if is_time(a.dtype) else empty, keepdims=keepdims, **options
    )


@given(draw_case(INTEGER_DTYPES + FLOAT_DTYPES, has_filters=True), st.data())
def test_sums_random_dtype_saturate_and_ddof_match_reference(case, data):
    a, axis, options = case
    dtype = data.draw(
        st.sampled_from(FLOAT_DTYPES if is_float(a.dtype) else INTEGER_DTYPES + FLOAT_DTYPES)
    )
    saturate = data.draw(st.booleans())
    ddof = data.draw(st.integers(0, 3))
    calls = ("sum", "mean", "sum_square", "var", "std", ("max", "sum", "mean", "sum_square"))
    check_reductions(a, axis, calls, dtype=dtype, saturate=saturate, ddof=ddof, **options)


@given(draw_case(INTEGER_DTYPES + FLOAT_DTYPES, has_filters=True), SEEDS)
def test_extrema_random_initial_match_reference(case, seed):
    a, axis, options = case
    values = make_array_with_special_values((1,), np.dtype(a.dtype.type), seed)
    initial = to_native_numbers(values)[0].item()
    check_reductions(a, axis, ("min", "max", "minmax"), initial=initial, **options)


@given(
    st.booleans().flatmap(lambda has_filters: draw_case(ALL_DTYPES + FLOAT_DTYPES, has_filters)),
    st.data(),
)
def test_backward_random_input_matches_reference(case, data):
    a, axis, options = case
    if a.size:
        check_backward(a, axis, ties=[data.draw(st.sampled_from(TIE_RULES))], **options)
