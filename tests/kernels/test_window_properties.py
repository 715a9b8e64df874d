"""reduce_windows against brute force, for random geometries, dtypes, layouts and filters."""

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import ALL_DTYPES, LAYOUTS, ONE_DTYPE_PER_SIZE, parametrize_dtype
from support.assertions import get_result_signature
from support.calls import iterate_isas
from support.guard_pages import GuardedBuffer
from support.reference import is_float
from support.windows import check_windows

CASES_PER_DTYPE = 12
MAX_LENGTHS_BY_NDIM = {1: 700, 2: 70, 3: 17, 4: 8}
COMMON_OPS = [("max",), ("min", "argmax", "mean", "std")]


def choose_item(rng, items):
    return items[rng.integers(len(items))]


def make_geometry(rng, length):
    """Returns the size, the step and the padding of one axis."""
    size = int(rng.integers(1, choose_item(rng, [4, 12, length + 4])))
    step = choose_item(rng, [1, 1, 1, 2, 3, size, size + 2, max(size // 3, 1)])
    pair = tuple(rng.integers(0, size, 2).tolist())
    return size, step, choose_item(rng, ["valid", "same", "causal", pair])


def make_axes_and_geometry(rng, shape):
    axes = tuple(rng.permutation(len(shape))[: rng.integers(1, len(shape) + 1)].tolist())
    geometry = [make_geometry(rng, shape[axis]) for axis in axes]
    return axes, *map(list, zip(*geometry, strict=True))


def make_values(rng, shape, dtype):
    seed = rng.integers(2**32)
    a = choose_item(rng, [arrays.make_random_array, arrays.make_tied_array])(shape, dtype, seed)
    probability = choose_item(rng, [0, 0.02, 0.3])
    return arrays.insert_random_values(a, arrays.make_special_values(dtype), probability, seed)


def make_options(rng, a):
    options = {}
    if rng.random() < 0.4:
        shape = a.shape[rng.integers(a.ndim) :]
        options["where"] = arrays.make_random_mask(shape, rng.random(), rng.integers(2**32))
    if rng.random() < 0.3:
        options["skip"] = choose_item(rng, ["nan", "nonfinite"])
    if rng.random() < 0.2:
        options["nodata"] = a.flat[0]
    return options | {"empty": 1, "saturate": True, "ddof": int(rng.integers(2))}


@parametrize_dtype(ALL_DTYPES)
def test_reduce_windows_random_case_matches_reference(dtype):
    rng = np.random.default_rng(ALL_DTYPES.index(dtype))
    for _ in range(CASES_PER_DTYPE):
        ndim = int(rng.integers(1, 5))
        shape = tuple(rng.integers(1, MAX_LENGTHS_BY_NDIM[ndim], ndim).tolist())
        axes, size, step, padding = make_axes_and_geometry(rng, shape)
        a = make_values(rng, shape, dtype)
        layouts = [choose_item(rng, LAYOUTS)]
        check_windows(a, size, axes, step, padding, layouts=layouts, **make_options(rng, a))


@parametrize_dtype([np.dtype("u1"), np.dtype("f8")])
def test_reduce_windows_every_size_matches_reference(dtype):
    a = arrays.make_random_array((75, 33), dtype)
    for size in range(1, 70):
        op_groups = [("max", "argmin", "sum")]
        check_windows(a[:, 0], size, 0, op_groups=op_groups)
        check_windows(a[: size + 5], size, 0, op_groups=op_groups)


@parametrize_dtype(ALL_DTYPES[1:])
def test_reduce_windows_extrema_alone_match_reference(dtype):
    """They need no order keys, except in a tile that has a NaN or a -0.0."""
    rng = np.random.default_rng(ALL_DTYPES.index(dtype))
    for _ in range(2 * CASES_PER_DTYPE):
        shape = choose_item(
            rng, [(9000,), (3000, 2), (90, 150), (40, 70, 3), (5, 30, 40), (9, 4, 5)]
        )
        axes, size, step, padding = make_axes_and_geometry(rng, shape)
        a = arrays.make_random_array(shape, dtype)
        probability = choose_item(rng, [0, 2 / a.size])
        a = arrays.insert_random_values(
            a, arrays.make_special_values(dtype), probability, rng.integers(2**32)
        )
        layouts = [choose_item(rng, [arrays.layout_original, choose_item(rng, LAYOUTS)])]
        options = choose_item(rng, [{}, make_options(rng, a)])
        check_windows(a, size, axes, step, padding, [("max", "min")], layouts, **options)


@parametrize_dtype(arrays.WIDE_FLOAT_DTYPES)
@pytest.mark.parametrize("value", [-0.0, np.nan])
def test_reduce_windows_extrema_with_one_zero_or_nan_at_any_index_match_reference(dtype, value):
    for index in range(0, 45 * 41, 23):
        a = np.zeros((45, 41), dtype)
        a.flat[index] = value
        check_windows(a, 2, (0, 1), op_groups=[("min", "max")])


@parametrize_dtype(arrays.WIDE_FLOAT_DTYPES)
@pytest.mark.parametrize("value", [np.inf, -np.inf, np.nan])
def test_reduce_windows_filtered_extrema_distinguish_infinity_from_empty_window(dtype, value):
    a = arrays.make_random_array(20_000, dtype)
    a[15_000:15_004] = value
    check_windows(a, 3, 0, op_groups=[("min",), ("max",), ("max", "min")], skip="nan", empty=7)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_reduce_windows_masked_image_in_any_layout_matches_reference(layout):
    a = arrays.make_tied_array((11, 50, 3), "f4")
    mask = arrays.make_random_mask(a.shape, 0.8)

    def layout_masked(masked):
        return np.ma.array(layout(masked.data), mask=layout(masked.mask))

    where = arrays.make_random_mask((50, 1), 0.8)
    check_windows(
        np.ma.array(a, mask=mask), 3, (0, 1), 1, "same", None, [layout_masked], where=where
    )


@pytest.mark.threads
@pytest.mark.parametrize(
    ("shape", "dtype", "axes", "size", "step", "padding"),
    [
        ((70_000,), "f4", (0,), [481], 1, "same"),
        ((70_000,), "f4", (0,), [2048], 512, "same"),
        ((70_000,), "f4", (0,), [3], 1000, "causal"),
        ((140_000,), "i2", (0,), [34_001], 1, "causal"),
        ((40_000,), "f8", (0,), [9001], 7, (5000, 9000)),
        ((40_000,), "f8", (0,), [50_000], 1, "causal"),
        ((12_000, 3), "i8", (0,), [4099], 1, "same"),
        ((2, 900, 70), "f4", (1,), [300], 1, "causal"),
        ((1500, 90), "u2", (0,), [700], 100, "same"),
        ((19, 4000), "f8", (1,), [30], 1, "causal"),
        ((9, 9000), "f4", (1,), [2500], 3, "same"),
        ((40_000,), "f8", (0,), [20_000], 9000, "same"),
        ((100, 700), "f4", (0,), [30], 2, "causal"),
        ((520, 260), "u2", (0, 1), [301, 9], 1, "same"),
        ((150, 600, 3), "u1", (0, 1), [15, 15], 1, "same"),
        ((30, 50, 50), "f4", (0, 1, 2), [5, 8, 3], 1, "valid"),
        ((3, 9, 51, 51), "f4", (2, 3), [3, 3], 2, (1, 1)),
        ((2, 61, 61, 40), "i1", (1, 2), [2, 2], 2, "valid"),
        ((300, 250), "f4", (0, 1), [4, 7], [4, 7], (0, 3)),
    ],
)
def test_reduce_windows_many_tiles_match_reference(shape, dtype, axes, size, step, padding):
    a = arrays.make_random_array(shape, dtype)
    check_windows(a, size, axes, step, padding, COMMON_OPS)
    where = arrays.make_random_mask(shape, 0.7)
    layouts = [arrays.layout_reversed]
    check_windows(a, size, axes, step, padding, [("argmin", "sum")], layouts, where=where, empty=1)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_reduce_windows_result_dtype_matches_reference(dtype):
    a = arrays.make_random_array((40, 21), dtype)
    for result_dtype in ["f2", "f8"] if is_float(dtype) else ["f4", "i1"]:
        op_groups = [("sum", "mean", "sum_square")]
        check_windows(a, 7, (0, 1), op_groups=op_groups, dtype=result_dtype, saturate=True)


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
def test_reduce_windows_beside_guard_pages_stays_in_bounds(dtype):
    input_buffer, mask_buffer, out_buffer = GuardedBuffer(), GuardedBuffer(), GuardedBuffer()
    rng = np.random.default_rng(0)
    shapes = [(n,) for n in arrays.EDGE_LENGTHS] + [(9, n) for n in arrays.EDGE_LENGTHS]
    for _ in iterate_isas():
        for shape in [*shapes, (7, 40, 3), (300, 200)]:
            a = arrays.make_random_array(shape, dtype)
            where = arrays.make_random_mask(shape, 0.9)
            size, step, padding = make_geometry(rng, shape[0])
            axis = choose_item(rng, [0, -1, None])
            options = {"size": size, "axis": axis, "step": step, "padding": padding, "empty": 0}
            for at_end, stride, has_mask in np.ndindex(2, 3, 2):
                stride = (1, -1, 2)[stride]
                expected = mm.reduce_windows(a, "max", where=where if has_mask else None, **options)
                if not expected.size:
                    continue
                result = mm.reduce_windows(
                    input_buffer.copy_array(a, at_end, stride),
                    "max",
                    where=mask_buffer.copy_array(where, at_end, stride) if has_mask else None,
                    out=out_buffer.copy_array(np.zeros_like(expected), at_end, stride),
                    **options,
                )
                assert get_result_signature(result) == get_result_signature(expected)
