"""Test data: dtypes, seeded arrays and memory layouts.

A `layout_*` function returns an array equal to its argument, with another memory layout.
"""

import numpy as np
import pytest

from support.reference import NAT_TICKS, cast, get_integer_range, is_float, is_time

try:
    from ml_dtypes import bfloat16

    BFLOAT16_DTYPES = [np.dtype(bfloat16)]
except ImportError:
    BFLOAT16_DTYPES = []

INTEGER_DTYPES = [np.dtype(f"{kind}{size}") for size in (1, 2, 4, 8) for kind in "iu"]
FLOAT_DTYPES = [np.dtype("f2"), *BFLOAT16_DTYPES, np.dtype("f4"), np.dtype("f8")]
HALF_FLOAT_DTYPES = FLOAT_DTYPES[:-2]  # 16 bits
NARROW_FLOAT_DTYPES = FLOAT_DTYPES[:-1]  # narrower than float64
WIDE_FLOAT_DTYPES = FLOAT_DTYPES[-2:]  # float32 and float64
NUMERIC_DTYPES = [np.dtype(bool), *INTEGER_DTYPES, *FLOAT_DTYPES]
TIME_DTYPES = [np.dtype("M8[s]"), np.dtype("m8[ns]")]
ALL_DTYPES = [*NUMERIC_DTYPES, TIME_DTYPES[0]]
ONE_DTYPE_PER_SIZE = [np.dtype(name) for name in ("u1", "i2", "f4", "f8")]

# On both sides of every vector width, and of its unrolled multiples.
EDGE_LENGTHS = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 129, 257)


def parametrize_dtype(dtypes):
    return pytest.mark.parametrize("dtype", dtypes, ids=str)


def make_from_bits(bits, dtype):
    return np.array(bits, f"u{dtype.itemsize}").view(dtype)


def get_bits(value, dtype):
    return int(cast(value, dtype).view(f"u{dtype.itemsize}"))


def make_nans(dtype):
    """Returns quiet and signaling NaNs of both signs, with extreme payloads; for times, NaT."""
    if is_time(dtype):
        return np.array([NAT_TICKS]).view(dtype)
    sign, infinity, quiet = (get_bits(x, dtype) for x in (-0.0, np.inf, np.nan))
    positive = [quiet, infinity + 1, sign - 1]
    return make_from_bits(positive + [sign | bits for bits in positive], dtype)


def get_limits(dtype):
    """Returns the minimum and the maximum finite value of `dtype`."""
    if is_float(dtype):
        largest = get_bits(np.inf, dtype) - 1
        return make_from_bits([largest | get_bits(-0.0, dtype), largest], dtype)
    if is_time(dtype):
        return np.array([NAT_TICKS + 1, -(NAT_TICKS + 1)]).view(dtype)
    return np.array(get_integer_range(dtype), dtype)


def make_subnormals(dtype):
    sign = get_bits(-0.0, dtype)
    return make_from_bits([1, 2, sign | 1, sign | 2], dtype)


def make_special_values(dtype):
    """Returns the edge cases of `dtype`, starting with its limits and ending with any NaNs."""
    if is_float(dtype):
        others = cast([np.inf, -np.inf, 0.0, -0.0], dtype)
        return np.concatenate([get_limits(dtype), others, make_subnormals(dtype), make_nans(dtype)])
    if is_time(dtype):
        return np.concatenate([get_limits(dtype), make_nans(dtype)])
    minimum, maximum = get_integer_range(dtype)
    return np.array([minimum, maximum, minimum + 1, maximum // 2, maximum // 2 + 1, 0], dtype)


def make_random_array(shape, dtype, seed=0):
    """Returns finite random values, excluding the limits of `dtype`, whose sum fits 64 bits."""
    rng = np.random.default_rng(seed)
    dtype = np.dtype(dtype)
    if is_float(dtype):
        return cast(rng.uniform(-4, 4, shape), dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < rng.choice([0.02, 0.5, 0.98]))
    if dtype.itemsize == 8:
        return cast(rng.integers(0 if dtype.kind == "u" else -(2**40), 2**40, shape), dtype)
    minimum, maximum = get_integer_range(dtype)
    return np.asarray(rng.integers(minimum + 1, maximum, shape, dtype))


def choose_random_values(values, shape, seed=0):
    return np.asarray(values[np.random.default_rng(seed).integers(len(values), size=shape)])


def make_tied_array(shape, dtype, seed=0):
    """Returns an array of at most 5 distinct values, so that most extrema are tied."""
    dtype = np.dtype(dtype)
    values = [-1.0, -0.0, 0.0, 2.0, 3.0] if is_float(dtype) else [0, 1, 2, 3]
    return choose_random_values(cast(values, dtype), shape, seed)


def make_random_mask(shape, probability=0.5, seed=0):
    return np.asarray(np.random.default_rng([seed, 1]).random(shape) < probability)


def insert_random_values(a, values, probability=0.1, seed=0):
    """Returns a copy of `a` in which elements are replaced by `values` with `probability`."""
    a = a.copy()
    mask = make_random_mask(a.shape, probability, seed)
    a[mask] = choose_random_values(values, int(mask.sum()), seed)
    return a


def replace_diagonal(a, value):
    """Returns a copy of square `a` with `value` on the diagonal: once at each index of a slice."""
    a = a.copy()
    a[np.diag_indices(len(a))] = value
    return a


def _make_poison(shape, dtype):
    """Returns padding for the gaps of a view. Reading it as data changes the result."""
    values = make_nans(dtype)[:2] if is_float(dtype) else get_limits(dtype)
    count = int(np.prod(shape))
    return np.tile(values[[0, 1, 1, 0, 1, 0, 0]], count // 7 + 1)[:count].reshape(shape)


def _copy_into(view, a):
    view[...] = a
    return view


def layout_original(a):
    return a


def layout_fortran(a):
    return a.copy(order="F")


def layout_planar(a):
    """The last axis has the largest stride, as in a planar image indexed by (y, x, channel)."""
    return np.moveaxis(np.moveaxis(a, -1, 0).copy(), 0, -1) if a.ndim else a


def layout_reversed(a):
    """Every stride is negative."""
    return np.flip(np.flip(a).copy()) if a.ndim else a


def layout_flipped_rows(a):
    return a[::-1].copy()[::-1] if a.ndim else a


def layout_cropped(a):
    """Contiguous rows, with poisoned padding on both sides of every axis."""
    interior = tuple(slice(1, n + 1) for n in a.shape)
    return _copy_into(_make_poison([n + 2 for n in a.shape], a.dtype)[(*interior, ...)], a)


def layout_channel(a, channels=3):
    """One channel of an interleaved image, whose other channels are poisoned."""
    return _copy_into(_make_poison((*a.shape, channels), a.dtype)[..., 1], a)


def layout_step2(a):
    return layout_channel(a, channels=2)


def layout_unaligned(a):
    return _copy_into(np.ndarray(a.shape, a.dtype, np.zeros(a.nbytes + 1, np.uint8), offset=1), a)


def layout_record_field(a):
    """A field of packed records, whose stride is not a multiple of the item size."""
    return _copy_into(np.zeros(a.shape, [("tag", "u1"), ("value", a.dtype)])["value"], a)


def layout_byteswapped(a):
    """Non-native byte order, except for bfloat16, which does not support it."""
    return a if a.dtype in BFLOAT16_DTYPES else a.byteswap().view(a.dtype.newbyteorder())


def layout_read_only(a):
    a = a.view()
    a.flags.writeable = False
    return a


LAYOUTS = (
    layout_original,
    layout_fortran,
    layout_planar,
    layout_reversed,
    layout_flipped_rows,
    layout_cropped,
    layout_channel,
    layout_step2,
    layout_unaligned,
    layout_record_field,
    layout_byteswapped,
    layout_read_only,
)

# The layouts that are valid for `out`.
OUTPUT_LAYOUTS = tuple(
    layout for layout in LAYOUTS if layout not in (layout_byteswapped, layout_read_only)
)

# In one of these the last axis of a C-order matrix is contiguous, and in the other it is strided.
C_AND_FORTRAN = (layout_original, layout_fortran)
