"""Compares results with the reference, on every ISA and with several thread counts."""

from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

import minmax as mm
from support.arrays import layout_original
from support.calls import (
    ISAS,
    as_tuple,
    bind_call,
    get_call_ops,
    get_supported_calls,
    iterate_isas,
    select_options,
)
from support.reference import Slices, cast, is_float, is_time

AxisError = getattr(np, "exceptions", np).AxisError

THREAD_COUNTS = (1, 2, 3, 8)
MIN_PARALLEL_BYTES = 256 * 1024  # a smaller input is never split among threads
TIE_RULES = ("split", "all", "first")
SLICE_OPTIONS = ("keepdims", "where", "skip", "nodata")


def get_result_signature(result):
    """Returns the type, dtype, shape and bytes of `result`, for bitwise comparison with `==`."""
    if isinstance(result, tuple):
        return [get_result_signature(item) for item in result]
    if np.ma.isMaskedArray(result):
        return get_result_signature((np.asarray(result), np.ma.getmaskarray(result)))
    return type(result), result.dtype, result.shape, result.tobytes()


def assert_identical(actual, expected, dtype=None):
    """Asserts that `actual` has the dtype, shape and bits of `np.asarray(expected, dtype)`."""
    actual = np.asarray(actual)
    expected = np.asarray(expected, dtype)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes(), f"actual {actual!r}, expected {expected!r}"


@contextmanager
def annotate_failure(describe_case):
    """Adds `describe_case()` and the current ISA to the message of any failure."""
    try:
        yield
    except (Exception, pytest.fail.Exception) as error:
        raise AssertionError(f"{describe_case()} on {mm.get_isa()}: {error}") from error


class Oracle:
    """Verifies reductions of `a` over `axis`. It computes the reference once per op."""

    def __init__(self, a, axis=None, **options):
        slice_options = {name: options.pop(name) for name in SLICE_OPTIONS if name in options}
        self.slices = Slices(a, axis, **slice_options)
        self.options = options
        self.expected_results = {}
        self.expected_errors = {}
        self.verified_signatures = {}

    def _compute_expected(self, op):
        options = select_options((op,), self.options)
        try:
            self.expected_results[op] = self.slices.compute_expected(op, **options)
        except (ValueError, TypeError, OverflowError) as error:
            self.expected_errors[op] = error

    def verify(self, ops, function, *arguments):
        """Verifies that `function(*arguments)` returns the results of `ops`, or raises if it must.

        Returns the signatures of the results, or None if an error was expected.
        """
        for op in ops:
            if op not in self.expected_results and op not in self.expected_errors:
                self._compute_expected(op)
        if errors := [self.expected_errors[op] for op in ops if op in self.expected_errors]:
            with pytest.raises(tuple(map(type, errors)), match="|".join(map(str, errors))):
                function(*arguments)
            return None
        signatures = []
        for op, result in zip(ops, as_tuple(function(*arguments)), strict=True):
            signature = get_result_signature(result)
            if signature != self.verified_signatures.get(op):
                self.expected_results[op].verify(result)
                self.verified_signatures[op] = signature
            signatures.append(signature)
        return signatures


def check_all_configurations(verify_view, view):
    """Calls `verify_view(view)` on every ISA and, if `view` is large, with several thread counts.

    Its return value, usually result signatures, must not depend on the thread count.
    """
    for isa in iterate_isas():
        if view.nbytes < MIN_PARALLEL_BYTES:
            verify_view(view)
            continue
        signatures = []
        for thread_count in THREAD_COUNTS if isa == ISAS[0] else (3,):
            mm.set_num_threads(thread_count)
            signatures.append(verify_view(view))
        is_deterministic = all(signature == signatures[0] for signature in signatures)
        assert is_deterministic, "the result depends on the thread count"


def _describe_case(call, view, axis, options):
    summary = {name: f"<{x.shape}>" if np.ndim(x) else x for name, x in options.items()}
    return f"{call} of {view.dtype} {view.shape}, strides {view.strides}, axis {axis}, {summary}"


def check_reductions(a, axis=None, calls=None, layouts=(layout_original,), **options):
    """Checks `calls` (by default, all that accept the dtype) on `a` in each of `layouts`."""
    oracle = Oracle(a, axis, **options)
    cases = [
        (get_call_ops(call), bind_call(call, axis, **options))
        for call in calls or get_supported_calls(a.dtype)
    ]
    current_case = None

    def verify_view(view):
        nonlocal current_case
        signatures = []
        for ops, function in cases:
            current_case = ops, view
            signatures.append(oracle.verify(ops, function, view))
        return signatures

    with annotate_failure(lambda: _describe_case(*current_case, axis, options)):
        for layout in layouts:
            check_all_configurations(verify_view, layout(a))


def check_each_row(a, calls=None, **options):
    """Checks each row of matrix `a` as a 1-D input, because axis=None has its own code path."""
    oracle = Oracle(a, 1, **options)
    rows = list(a)

    def reduce_each_row(function):
        results = list(map(function, rows))
        columns = zip(*results, strict=True) if isinstance(results[0], tuple) else [results]
        return tuple(np.array(column, column[0].dtype) for column in columns)

    for call in calls or get_supported_calls(a.dtype):
        with annotate_failure(partial(_describe_case, call, a, "of each row", options)):
            for _ in iterate_isas():
                oracle.verify(get_call_ops(call), reduce_each_row, bind_call(call, **options))


def verify_gradient(result, terms, dtype):
    """Asserts that `result` is the sum of the float64 arrays `terms`, rounded to `dtype`.

    Each term may be rounded before the addition. Where all terms are zero, `result` must be +0.
    """
    assert type(result) is np.ndarray
    assert (result.dtype, result.shape) == (dtype, terms[0].shape)
    with np.errstate(all="ignore"):
        actual = cast(result, np.float64)
        rounded_terms = [cast(cast(term, dtype), np.float64) for term in terms]
        is_correct = np.isnan(actual) & np.isnan(sum(terms))
        for total in (sum(terms), sum(rounded_terms)):
            is_correct |= actual == cast(cast(total, dtype), np.float64)
        is_correct &= (sum(map(abs, terms)) != 0) | ~np.signbit(actual)
    assert is_correct.all(), (
        f"{np.sum(~is_correct)} mismatches, the first at {np.argwhere(~is_correct)[:1]}"
    )


def _make_backward_cases(a, slices, tie_rules):
    """Yields (function, forward result, verifier) for both masks and, for floats, each gradient."""
    zero = np.zeros((), a.dtype)[()] if is_time(a.dtype) else 0
    minimum = slices.compute_expected("min", empty=zero).lower
    maximum = slices.compute_expected("max", empty=zero).lower
    for op, forward_result in (("min", minimum), ("max", maximum)):
        verify_result = partial(assert_identical, expected=slices.compute_mask(op))
        yield partial(getattr(mm, f"{op}_mask")), forward_result, verify_result
    if not is_float(a.dtype):
        return

    rng = np.random.default_rng(0)
    min_grad = cast(rng.integers(1, 64, slices.shape), a.dtype)
    max_grad = cast(rng.integers(1, 64, slices.shape), a.dtype)
    for ties in tie_rules:
        min_term = slices.compute_gradient("min", min_grad, ties)
        max_term = slices.compute_gradient("max", max_grad, ties)
        for function, grad, forward_result, terms in (
            (mm.min_backward, min_grad, minimum, [min_term]),
            (mm.max_backward, max_grad, maximum, [max_term]),
            (mm.minmax_backward, (min_grad, max_grad), (minimum, maximum), [min_term, max_term]),
        ):
            verify_result = partial(verify_gradient, terms=terms, dtype=slices.dtype)
            yield partial(function, grad, ties=ties), forward_result, verify_result


def check_backward(a, axis=None, layouts=(layout_original,), ties=TIE_RULES, **options):
    """Checks the masks and gradients of `a` in each of `layouts`, with and without `result=`."""
    cases = list(_make_backward_cases(a, Slices(a, axis, **options), ties))
    verified_signatures = {}
    current_case = None

    def verify_view(view):
        nonlocal current_case
        for function, forward_result, verify_result in cases:
            for result in (None, forward_result):
                call = function.func.__name__, function.keywords, f"result=: {result is not None}"
                current_case = call, view
                actual = function(view, axis, result=result, **options)
                signature = get_result_signature(actual)
                if signature != verified_signatures.get(function):
                    verify_result(actual)
                    verified_signatures[function] = signature

    with annotate_failure(lambda: _describe_case(*current_case, axis, options)):
        for layout in layouts:
            check_all_configurations(verify_view, layout(a))
