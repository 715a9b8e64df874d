"""histogram against np.histogram on float64 values."""

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import make_random_array, make_random_mask, parametrize_dtype
from support.assertions import annotate_failure, assert_identical, check_all_configurations
from support.distributions import DISTRIBUTIONS
from support.guard_pages import GuardedBuffer
from support.reference import to_native_numbers
from support.top_k_reference import compute_histogram


def check_histogram(a, bins, range, axis=None, layouts=(arrays.layout_original,), **options):
    expected_counts, expected_edges = compute_histogram(a, bins, range, axis, **options)

    def verify_view(view):
        with annotate_failure(lambda: f"{bins=}, {range=}, {view.shape}, {view.strides}, {axis=}"):
            counts, edges = mm.histogram(view, bins, range, axis=axis, **options)
            assert type(counts) is type(edges) is np.ndarray
            assert_identical(edges + 0, expected_edges + 0)  # either zero may be the extremum
            assert_identical(counts, expected_counts)

    for layout in layouts:
        check_all_configurations(verify_view, layout(a))


@parametrize_dtype([*arrays.NUMERIC_DTYPES, *arrays.TIME_DTYPES])
def test_histogram_random_shapes_and_filters_match_numpy(dtype):
    rng = np.random.default_rng(dtype.num)
    for seed in range(40):
        shape = (int(rng.integers(1, 6)), int(2 ** rng.uniform(0, 13)))
        make_array = arrays.make_tied_array if seed % 3 == 0 else make_random_array
        a = make_array(shape, dtype, seed)
        limits = np.sort(to_native_numbers(rng.choice(a.ravel(), 2)).astype("f8"))
        limits += rng.choice([0, 0.3, 200]) * np.array([-1, 1])
        a = arrays.insert_random_values(a, arrays.make_special_values(dtype), 0.05, seed)
        options = [{}, {"skip": "nan"}, {"nodata": a[0, 0]}, {"where": make_random_mask(shape)}]
        bins = int(2 ** rng.uniform(0, 9))
        check_histogram(a, bins, tuple(limits), (None, 1)[seed % 2], **options[seed // 2 % 4])


@parametrize_dtype([*arrays.WIDE_FLOAT_DTYPES, np.dtype("i8")])
def test_histogram_values_at_and_beside_edges_match_numpy(dtype):
    rng = np.random.default_rng(1)
    for _ in range(150):
        bins = int(2 ** rng.uniform(0, 10))
        low = rng.normal() * 2 ** rng.uniform(-20, 58)
        high = low + abs(low) * bins * 2 ** rng.uniform(-51, -7) + rng.choice([0, 1])
        edges = np.linspace(low, high, bins + 1).astype(dtype)
        if dtype.kind == "f":
            adjacent = [np.nextafter(edges, dtype.type(limit)) for limit in (-np.inf, np.inf)]
        else:
            adjacent = [edges - 1, edges + 1]
        check_histogram(np.concatenate([edges, *adjacent] * 4), bins, (low, high))


@parametrize_dtype(arrays.INTEGER_DTYPES)
def test_histogram_range_beyond_integer_limits_matches_numpy(dtype):
    a = arrays.choose_random_values(arrays.make_special_values(dtype), 5000)
    for limit in (0.0, *arrays.get_limits(dtype).astype("f8")):
        margin = max(100, abs(limit) * 2.0**-48)
        check_histogram(a, 7, (limit - margin, limit + margin))
        check_histogram(a, 3, (limit + margin, limit + 2 * margin))


@parametrize_dtype([*arrays.NUMERIC_DTYPES, *arrays.TIME_DTYPES])
def test_histogram_default_range_spans_finite_included_elements(dtype):
    a = make_random_array((4, 300), dtype)
    if dtype.kind not in "biu":
        a = arrays.insert_random_values(a, arrays.make_nans(dtype))
    if dtype.kind == "f":
        a[0, :2] = np.inf, -np.inf
    check_histogram(a, 10, None, 1)
    check_histogram(np.ma.array(a, mask=make_random_mask(a.shape)), 10, None, nodata=a[1, 1])
    check_histogram(a, 4, None, 0, where=False)
    check_histogram(a[:0], 4, None, 0)
    check_histogram(a[:0], 4, None, 1)


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 1), (0, 2), ()])
def test_histogram_every_layout_matches_numpy(dtype, axis):
    shape = (3, 4, 5) if axis == () else (40, 9, 11)
    a = arrays.make_tied_array(shape, dtype)
    check_histogram(a, 3, (0, 2), axis, arrays.LAYOUTS)
    check_histogram(a, 3, (0, 2), axis, arrays.LAYOUTS, where=make_random_mask(shape[1:]))


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_histogram_sharded_slices_match_numpy(dtype, distribution):
    a = DISTRIBUTIONS[distribution](make_random_array(300_003, dtype))
    check_histogram(a, 256, (0, 256))
    check_histogram(a.reshape(-1, 3), 100, (-3, 90), 0)


@pytest.mark.parametrize(("dtype", "bins"), [("u2", 1000), ("f4", 20_000), ("f4", 300_000)])
def test_histogram_many_counters_match_numpy(dtype, bins):
    check_histogram(make_random_array(600_000, dtype), bins, None)


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("at_end", [False, True])
def test_histogram_next_to_guard_page_stays_in_bounds(dtype, at_end):
    buffer, mask_buffer = GuardedBuffer(), GuardedBuffer()
    for length in (*arrays.EDGE_LENGTHS, 1025):
        a = buffer.copy_array(arrays.make_tied_array((3, length), dtype), at_end)
        where = mask_buffer.copy_array(make_random_mask(a.shape), at_end)
        check_histogram(a, 4, (0, 3), 1, where=where)
        check_histogram(a.T, 4, (0, 3))


def test_histogram_equal_limits_are_widened_by_half():
    check_histogram(np.full(5, 3.0), 4, None)
    check_histogram(np.array(3.0), 4, (3, 3))


def test_histogram_subnormal_bins_are_exact():
    step = 5e-324
    counts, _ = mm.histogram(np.arange(-1, 10) * step, 4, (0, 8 * step))
    assert counts.tolist() == [2, 2, 2, 3]


def test_histogram_range_wider_than_float64_has_finite_edges():
    counts, edges = mm.histogram([-1.5e308, -1.0, 0.0, 1e308, 1.5e308], 2)
    assert counts.tolist() == [2, 3]
    assert edges.tolist() == [-1.5e308, 0, 1.5e308]


def test_histogram_time_range_is_converted_to_input_unit():
    a = np.array([0, 59, 60, "NaT", 121], "m8[s]")
    counts, edges = mm.histogram(a, 2, (np.timedelta64(0, "m"), np.timedelta64(2, "m")))
    assert counts.tolist() == [2, 1]
    assert edges.tolist() == [0, 60, 120]


def test_histogram_noncanonical_bools_count_as_one():
    a = np.tile(np.array([0, 1, 255, 2], "u1"), 200).view(bool)
    assert mm.histogram(a, 2)[0].tolist() == [200, 600]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"bins": 0}, ValueError, "bins .*0"),
        ({"bins": 2**31}, ValueError, f"bins .*{2**31}"),
        ({"bins": 2.5}, TypeError, "bins .*2.5"),
        ({"bins": [0, 1]}, TypeError, r"bins .*\[0, 1\]"),
        ({"bins": "auto"}, TypeError, "bins .*auto"),
        ({"range": (2, 1)}, ValueError, r"range .*\(2, 1\)"),
        ({"range": (0, np.inf)}, ValueError, r"range .*\(0, inf\)"),
        ({"range": (np.nan, 1)}, ValueError, r"range .*\(nan, 1\)"),
        ({"range": (0, 10**400)}, ValueError, r"range .*\(0, 1000"),
        ({"range": 5}, TypeError, "range .*5"),
        ({"range": (0, 1, 2)}, TypeError, r"range .*\(0, 1, 2\)"),
        ({"range": (0, "x")}, TypeError, "range .*'x'"),
        ({"bins": 9, "range": (1, 1 + 2**-52)}, ValueError, r"bins=9 .*range=\(1.0, 1.0+2\)"),
        ({"skip": "inf"}, ValueError, "skip .*'inf'"),
    ],
)
def test_histogram_invalid_argument_names_parameter_and_value(arguments, error, message):
    with pytest.raises(error, match=message):
        mm.histogram(np.ones(3), **arguments)
