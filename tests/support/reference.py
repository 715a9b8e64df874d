"""The expected result of every reduction and gradient, computed without minmax.

Each slice becomes one row of a matrix, with a boolean matrix that marks the valid elements.
Integer sums are exact and float64 sums are correctly rounded. Narrower floats are summed in
float64, whose error is 2^-24 of their tolerance. test_reference.py tests this module.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

EXTREMUM_OPS = ("min", "max", "absmax")
INDEX_OPS = ("argmin", "argmax")
SUM_OPS = ("sum", "mean", "sum_square")
VARIANCE_OPS = ("var", "std")
ALL_OPS = (*EXTREMUM_OPS, *INDEX_OPS, *SUM_OPS, *VARIANCE_OPS, "count")
POSITION_OPS = ("first", "last")
NONZERO_OPS = ("count_nonzero", "any", "all")
COUNT_OPS = ("count", "count_nonzero")
ELEMENT_OPS = (*EXTREMUM_OPS, "ptp", *POSITION_OPS)  # they treat an empty slice as min does
TIME_OPS = ("min", "max", *INDEX_OPS, "count")

NAT_TICKS = np.iinfo(np.int64).min


def is_float(dtype):
    return np.dtype(dtype).kind in "fV"  # bfloat16 has kind V


def is_time(dtype):
    return np.dtype(dtype).kind in "mM"


def get_supported_ops(dtype):
    return TIME_OPS if is_time(dtype) else ALL_OPS


def get_integer_range(dtype):
    if np.dtype(dtype).kind == "b":
        return 0, 1
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def is_representable(dtype, value):
    """Returns whether the integer or bool `dtype` represents `value` exactly."""
    value = value.item() if isinstance(value, np.generic) else value
    minimum, maximum = get_integer_range(dtype)
    return minimum <= value <= maximum and Fraction(value).denominator == 1


def cast(values, dtype):
    """Converts `values` to `dtype` without floating-point warnings."""
    with np.errstate(all="ignore"):
        return np.asarray(values).astype(dtype)


def to_native_numbers(a):
    """Converts `a` to native byte order: floats to float64, times to int64, bools to 0 or 1."""
    if is_float(a.dtype):
        return cast(a, np.float64)
    if is_time(a.dtype):
        return a.astype(np.int64)
    if a.dtype.kind == "b":
        return np.minimum(a.view(np.uint8), np.uint8(1))
    return a.astype(a.dtype.newbyteorder("="))


def get_result_dtype(op, dtype, requested=None):
    if op in INDEX_OPS + COUNT_OPS:
        return np.dtype(np.intp)
    if op in ("any", "all"):
        return np.dtype(bool)
    if op == "ptp" and dtype.kind == "b":
        raise TypeError("ptp")
    if op == "ptp" and is_time(dtype):
        return np.dtype(dtype.str.replace("M8", "m8"))
    if op in ("absmax", "ptp") and dtype.kind == "i":
        return np.dtype(f"u{dtype.itemsize}")
    if op in ELEMENT_OPS:
        return dtype
    if requested is not None:
        if not is_float(requested) and (is_float(dtype) or op in VARIANCE_OPS):
            raise TypeError("dtype")
        return np.dtype(requested)
    if is_float(dtype):
        return dtype
    if op == "sum" or (op == "sum_square" and dtype.itemsize <= 2):
        return np.dtype(np.uint64 if dtype.kind == "u" else np.int64)
    return np.dtype(np.float64)


@dataclass
class Expected:
    """The closed interval [`lower`, `upper`], or exactly the bits of `lower` if `upper` is None.

    Results are not compared where `ignored_mask` is True. If `expected_mask` is not None, the
    result must be a masked array with that mask.
    """

    lower: np.ndarray
    upper: np.ndarray | None = None
    ignored_mask: np.ndarray | None = None
    expected_mask: np.ndarray | None = None

    def verify(self, result):
        if self.expected_mask is None:
            assert type(result) is np.ndarray if self.lower.ndim else isinstance(result, np.generic)
        else:
            assert np.array_equal(np.ma.getmaskarray(result), self.expected_mask)
            if result is np.ma.masked:
                return
        result = np.asarray(result)
        assert (result.dtype, result.shape) == (self.lower.dtype, self.lower.shape)
        if self.upper is None and result.tobytes() == self.lower.tobytes():
            return
        mismatches = self._find_mismatches(result)
        for ignored in (self.ignored_mask, self.expected_mask):
            if ignored is not None:
                mismatches = mismatches & ~ignored
        if mismatches.any():
            index = tuple(np.argwhere(mismatches)[0].tolist()) if mismatches.ndim else ()
            expected = self.lower[index]
            if self.upper is not None:
                expected = (expected, self.upper[index])
            raise AssertionError(
                f"{mismatches.sum()} mismatches; at {index}: "
                f"{result[index]!r}, expected {expected!r}"
            )

    def _find_mismatches(self, result):
        if self.upper is None:
            bits = f"u{result.itemsize}"
            return result.view(bits) != self.lower.view(bits)
        result, lower, upper = (cast(x, np.float64) for x in (result, self.lower, self.upper))
        return ~((lower <= result) & (result <= upper) | np.isnan(lower) & np.isnan(result))


class Slices:
    """An array as a matrix with one row per slice. Rows and columns are each in C order."""

    def __init__(self, a, axis=None, *, keepdims=False, where=None, skip=None, nodata=None):
        data = np.asarray(a)
        self.is_masked_input = np.ma.isMaskedArray(a)
        self.dtype = data.dtype if data.dtype.isnative else data.dtype.newbyteorder("=")
        self.nodata = nodata
        self.skips_nan = skip is not None or nodata != nodata

        axes = range(data.ndim) if axis is None else axis if isinstance(axis, tuple) else (axis,)
        reduced_axes = sorted(k % data.ndim for k in axes)
        output_axes = [k for k in range(data.ndim) if k not in reduced_axes]
        self.input_shape = data.shape
        self.order = output_axes + reduced_axes
        self.keepdims_shape = tuple(1 if k in reduced_axes else n for k, n in enumerate(data.shape))
        self.shape = self.keepdims_shape if keepdims else tuple(data.shape[k] for k in output_axes)
        self.length = math.prod(data.shape[k] for k in reduced_axes)

        self.values = self._to_rows(to_native_numbers(data))
        self.is_nan = self._find_nans(self.values)
        self.is_valid = self._compute_valid_mask(a, where, skip)
        self.is_nan &= self.is_valid
        self.count = self.is_valid.sum(axis=1)
        self.is_empty = self.count == 0

    def _find_nans(self, values):
        return values == NAT_TICKS if is_time(self.dtype) else values != values

    def _to_rows(self, a):
        rows = np.ascontiguousarray(np.transpose(a, self.order))
        return rows.reshape(math.prod(self.shape), self.length)

    def _from_rows(self, rows):
        transposed = rows.reshape([self.input_shape[k] for k in self.order])
        return transposed.transpose(np.argsort(self.order))

    def _compute_valid_mask(self, a, where, skip):
        is_valid = np.ones(self.values.shape, bool)
        if self.is_masked_input:
            is_valid &= self._to_rows(~np.ma.getmaskarray(a))
        if where is not None:
            is_valid &= self._to_rows(np.broadcast_to(np.ma.filled(where, False), self.input_shape))
        if self.skips_nan:
            is_valid &= ~self.is_nan
        if skip == "nonfinite":
            is_valid &= ~np.isinf(self.values)
        if (nodata := self._convert_nodata()) is not None:
            is_valid &= self.values != nodata
        return is_valid

    def _convert_nodata(self):
        """Returns `nodata` in the type of `self.values`, or None if no element can equal it."""
        if self.nodata is None:
            return None
        if is_time(self.dtype):
            return to_native_numbers(cast(self.nodata, self.dtype))
        if not is_float(self.dtype):
            is_exact = is_representable(self.dtype, self.nodata)
            return self.values.dtype.type(self.nodata) if is_exact else None
        rounded = float(cast(float(self.nodata), self.dtype))
        is_out_of_range = rounded != self.nodata and (rounded == 0 or math.isinf(rounded))
        return None if is_out_of_range else rounded

    def compute_expected(self, op, *, empty=None, initial=None, dtype=None, saturate=False, ddof=0):
        """Returns the `Expected` of `op`.

        If minmax must raise, raises that exception type, with a regex for the message.
        """
        dtype = get_result_dtype(op, self.dtype, dtype)
        for value in (empty, initial):
            is_integer_result = op not in COUNT_OPS and dtype.kind in "biu"
            if is_integer_result and value is not None and not is_representable(dtype, value):
                raise ValueError("empty|initial")

        # The leading fields of Expected: `lower` and, for inexact ops, `upper` and `ignored_mask`.
        if op in EXTREMUM_OPS:
            fields = [self._compute_extremum(op, dtype, initial)]
        elif op == "ptp":
            fields = [self._compute_ptp(dtype)]
        elif op in POSITION_OPS:
            fields = [self._compute_element_at_end(op, dtype)]
        elif op in NONZERO_OPS:
            nonzero_count = (self.is_valid & (self.values != 0)).sum(axis=1)
            fields = [nonzero_count == self.count if op == "all" else nonzero_count.astype(dtype)]
        elif op in INDEX_OPS:
            fields = [self._compute_index(op)]
        elif op in VARIANCE_OPS:
            fields = self._compute_variance(op, dtype, ddof)
        elif op == "count":
            fields = [self.count.astype(dtype)]
        elif is_float(dtype):
            fields = self._compute_float_sum(op, dtype)
        else:
            fields = [self._compute_integer_sum(op, dtype, saturate)]

        has_no_default = empty is None and initial is None
        masks_empty_slices = self.is_masked_input and has_no_default and op not in COUNT_OPS
        if not self.length and op in ELEMENT_OPS + INDEX_OPS and has_no_default:
            raise ValueError("zero|empty")
        if op not in COUNT_OPS and not masks_empty_slices and self.is_empty.any():
            empty_result = self._get_empty_result(op, dtype, initial if empty is None else empty)
            for bound in fields[:2]:
                bound[self.is_empty] = empty_result
        expected_mask = self.is_empty.reshape(self.shape) if masks_empty_slices else None
        fields = [field.reshape(self.shape) for field in fields]
        return Expected(*fields, expected_mask=expected_mask)

    def _get_empty_result(self, op, dtype, requested):
        if requested is not None:
            return cast(requested, dtype)
        if op in ("sum", "sum_square", "any", "all"):
            return op == "all"
        if is_float(dtype) or is_time(dtype):
            return cast("NaT" if is_time(dtype) else np.nan, dtype)
        if op in ELEMENT_OPS and self.nodata is not None and is_representable(dtype, self.nodata):
            return int(self.nodata)
        raise ValueError("empty=")

    def _reduce_candidates(self, values, candidates, is_min):
        bounds = (-np.inf, np.inf) if is_float(values.dtype) else get_integer_range(values.dtype)
        identity = values.dtype.type(bounds[is_min])
        reduce = np.min if is_min else np.max
        return reduce(np.where(candidates, values, identity), axis=1, initial=identity)

    def _compute_extremum(self, op, dtype, initial):
        values = self.values
        has_nan = self.is_nan.any(axis=1)
        if op == "absmax":
            values = np.abs(values).view(dtype if dtype.kind == "u" else values.dtype)
        candidates = self.is_valid & ~self.is_nan
        if initial is not None:
            initial_value = to_native_numbers(cast([initial], dtype))
            initial_is_nan = self._find_nans(initial_value[0])
            has_nan |= initial_is_nan and not self.skips_nan  # as in np.nanmin
            values = np.column_stack([values, initial_value.repeat(len(values))])
            candidates = np.column_stack([candidates, np.full(len(values), not initial_is_nan)])
        extremum = self._reduce_candidates(values, candidates, is_min=op == "min")
        if is_float(dtype):
            zero = -0.0 if op == "min" else 0.0
            is_zero = (values == 0) & (np.signbit(values) == np.signbit(zero))
            has_zero = (candidates & is_zero).any(axis=1)
            extremum = np.where(extremum == 0, np.where(has_zero, zero, -zero), extremum)
        if has_nan.any():
            extremum[has_nan] = NAT_TICKS if is_time(dtype) else np.nan
        return cast(extremum, dtype)

    @np.errstate(all="ignore")
    def _compute_ptp(self, dtype):
        low, high = (
            to_native_numbers(self._compute_extremum(op, self.dtype, None)) for op in ("min", "max")
        )
        if is_float(dtype):
            return cast(np.where(np.isnan(high - low), np.nan, high - low), dtype)
        difference = high.astype(np.uint64) - low.astype(np.uint64)
        if not is_time(dtype):
            return difference.astype(dtype)
        has_nat = self.is_nan.any(axis=1)
        if (difference >= 2**63)[~has_nat & ~self.is_empty].any():
            raise OverflowError("ptp")
        return cast(np.where(has_nat, NAT_TICKS, difference.astype(np.int64)), dtype)

    def _compute_element_at_end(self, op, dtype):
        if not self.length:
            return np.zeros(len(self.values), dtype)
        step = 1 if op == "first" else -1
        columns = self.is_valid[:, ::step].argmax(axis=1)
        elements = self.values[:, ::step][np.arange(len(columns)), columns]
        if is_float(dtype):
            elements[np.isnan(elements)] = np.nan
        return cast(elements, dtype)

    def _find_matches(self, is_min):
        """Marks the elements that equal the extremum of their slice, or its NaNs if any."""
        candidates = self.is_valid & ~self.is_nan
        extremum = self._reduce_candidates(self.values, candidates, is_min)
        ties = candidates & (self.values == extremum[:, None])
        return np.where(self.is_nan.any(axis=1, keepdims=True), self.is_nan, ties)

    def _compute_index(self, op):
        if not self.length:
            return np.zeros(len(self.values), np.intp)
        return self._find_matches(is_min=op == "argmin").argmax(axis=1)

    @cached_property
    def _terms(self):
        return np.where(self.is_valid, self.values, self.values.dtype.type(0))

    def _compute_integer_sum(self, op, dtype, saturate):
        is_squared = op == "sum_square"
        fits_in_int64 = self.dtype.itemsize <= (2 if is_squared else 4)
        terms = self._terms.astype(np.int64 if fits_in_int64 else object)
        total = (terms * terms if is_squared else terms).sum(axis=1)
        if op == "mean":
            total = np.where(total < 0, -1, 1) * (abs(total) // np.maximum(self.count, 1))
        minimum, maximum = get_integer_range(dtype)
        if total.size and not minimum <= int(total.min()) <= int(total.max()) <= maximum:
            if not saturate:
                raise OverflowError("saturate")
            total = np.array([min(max(n, minimum), maximum) for n in total.tolist()], object)
        return total.astype(dtype)

    @np.errstate(all="ignore")
    def _compute_float_sum(self, op, dtype):
        is_narrow = is_float(self.dtype) and self.dtype.itemsize <= 4
        terms = self._terms.astype(np.float64) ** (2 if op == "sum_square" else 1)
        finite = np.isfinite(terms)
        magnitude = np.abs(terms).sum(axis=1, where=finite)
        may_overflow = magnitude > 1.7e308
        total = terms.sum(axis=1)
        if not is_narrow and magnitude.any() and (is_float(self.dtype) or magnitude.max() >= 2**53):
            rows = finite.all(axis=1) & ~may_overflow
            total[rows] = list(map(math.fsum, terms[rows].tolist()))
        error = magnitude * (4 * 2.0**-24 if is_narrow else 256 * 2.0**-53)
        if op == "sum_square" and not is_narrow:
            error += self.count * 5e-324  # a square may underflow
        divisor = self.count if op == "mean" else 1
        lower = (total - error) / divisor
        upper = (total + error) / divisor
        return [cast(lower, dtype), cast(upper, dtype), may_overflow]

    @cached_property
    def _m2_and_max_magnitude(self):
        """The sum of squared deviations (two-pass algorithm) and max(abs(x)) of each slice."""
        terms = self._terms.astype(np.float64)
        deviations = terms - terms.sum(axis=1, keepdims=True) / self.count[:, None]
        m2 = np.where(self.is_valid, deviations * deviations, 0).sum(axis=1)
        return m2, np.abs(terms).max(axis=1, initial=0)

    @np.errstate(all="ignore")
    def _compute_variance(self, op, dtype, ddof):
        m2, max_magnitude = self._m2_and_max_magnitude
        degrees_of_freedom = np.where(self.count > ddof, self.count - ddof, np.nan)
        std = np.sqrt(m2 / degrees_of_freedom)
        # Allows for the float64 rounding error of the mean, and for squares that underflow.
        tolerance = (3e-14 * max_magnitude + 1e-161) * np.sqrt(self.count / degrees_of_freedom)
        power = 2 if op == "var" else 1
        lower = np.maximum(std - tolerance, 0) ** power * (1 - 1e-6)
        upper = (std + tolerance) ** power * (1 + 1e-6)
        may_overflow = np.isfinite(max_magnitude) & (max_magnitude > 1e150)
        return [cast(lower, dtype), cast(upper, dtype), may_overflow]

    def compute_mask(self, op):
        """Returns the mask of the elements that equal the result of `op`, "min" or "max"."""
        return self._from_rows(self._find_matches(is_min=op == "min"))

    @np.errstate(all="ignore")
    def compute_gradient(self, op, grad, ties):
        """Returns the float64 gradient of `op` with respect to the input."""
        matches = self._find_matches(is_min=op == "min")
        scaled_grad = cast(np.ma.filled(grad, 0), np.float64).reshape(-1, 1)
        if ties == "first":
            matches &= matches.cumsum(axis=1) == 1
        elif ties == "split":
            scaled_grad = scaled_grad / matches.sum(axis=1, keepdims=True)
        return self._from_rows(np.where(matches, scaled_grad, 0.0))
