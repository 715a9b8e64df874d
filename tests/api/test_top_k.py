"""top_k against a stable sort."""

import numpy as np
import pytest

import minmax as mm
from minmax._minmax import select_top_k_candidates
from support import arrays
from support.arrays import make_random_array, make_random_mask, make_tied_array, parametrize_dtype
from support.assertions import (
    AxisError,
    annotate_failure,
    assert_identical,
    check_all_configurations,
)
from support.distributions import DISTRIBUTIONS
from support.guard_pages import GuardedBuffer
from support.top_k_reference import compute_top_k

MODES = ("largest", "smallest")


def check_top_k(a, k, axis=-1, layouts=(arrays.layout_original,), modes=MODES, **options):
    for mode in modes:
        expected = compute_top_k(a, k, axis, mode, **options)

        def verify_view(view, mode=mode, expected=expected):
            with annotate_failure(lambda: f"{mode} {k} of {view.shape}, {view.strides}, {axis=}"):
                if expected is None:
                    with pytest.raises(ValueError, match=f"k={k}"):
                        mm.top_k(view, k, axis=axis, mode=mode, **options)
                    return
                result = mm.top_k(view, k, axis=axis, mode=mode, **options)
                assert type(result[0]) is type(result[1]) is np.ndarray
                assert_identical(result[1], expected[1])
                assert_identical(result[0], expected[0])

        for layout in layouts:
            check_all_configurations(verify_view, layout(a))


def make_special_array(shape, dtype, probability, seed):
    a = make_random_array(shape, dtype, seed)
    return arrays.insert_random_values(a, arrays.make_special_values(dtype), probability, seed)


@pytest.mark.parametrize("k", range(5))
def test_top_k_ties_go_to_lower_index_for_every_k(k):
    assert mm.top_k([4, 4, 1, 4, 4], k)[1].tolist() == [0, 1, 3, 4][:k]


def test_top_k_nan_comes_last_and_zeros_tie_with_their_signs():
    a = np.array([np.nan, 0.0, -np.inf, -0.0, np.inf])
    assert_identical(mm.top_k(a, 5)[0], [np.inf, 0.0, -0.0, -np.inf, np.nan])
    assert_identical(mm.top_k(a, 5, mode="smallest")[0], [-np.inf, 0.0, -0.0, np.inf, np.nan])


@parametrize_dtype([*arrays.NUMERIC_DTYPES, *arrays.TIME_DTYPES])
def test_top_k_random_shapes_and_filters_match_stable_sort(dtype):
    rng = np.random.default_rng(dtype.num)
    for seed in range(60):
        length = int(2 ** rng.uniform(0, 13))
        shape = (int(rng.integers(1, min(80, 20_000 // length))), length)
        k = int((length + 1) ** rng.random() ** 2)
        a = make_special_array(shape, dtype, rng.choice([0, 0.02, 1]), seed)
        options = [
            {},
            {"skip": "nan"},
            {"skip": "nonfinite", "nodata": a[0, 0]},
            {"where": make_random_mask(shape, rng.choice([0.1, 0.95]), seed)},
        ][seed % 4]
        check_top_k(a, k, layouts=arrays.C_AND_FORTRAN, **options)


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_top_k_every_layout_matches_stable_sort(dtype, axis):
    a = make_tied_array((5, 150, 37), dtype)
    check_top_k(a, 3, axis, arrays.LAYOUTS)
    check_top_k(a, 2, axis, arrays.LAYOUTS, where=make_random_mask(a.shape, 0.99))


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_top_k_sharded_slice_matches_stable_sort(dtype, distribution):
    a = DISTRIBUTIONS[distribution](make_random_array(270_001, dtype))
    check_top_k(a, 20, modes=["largest"])
    check_top_k(a, 150, modes=["smallest"])


@pytest.mark.parametrize("dtype", ["i8", "u8", "f8"])
@pytest.mark.parametrize("cluster_count", [2, 300, 3000])
def test_top_k_large_k_with_values_differing_in_low_bits_is_sorted_stably(dtype, cluster_count):
    rng = np.random.default_rng(0)
    high_bits = rng.choice(rng.integers(0, 2**62, cluster_count) & -(2**20), 3000)
    a = (high_bits + rng.integers(0, 4, 3000)).view(dtype)
    check_top_k(a, 2000)


@pytest.mark.parametrize(
    ("shape", "k", "axis"),
    [((9000, 30), 2, 1), ((30, 9000), 3, 0), ((70_000, 3), 9, 0), ((600, 500), 40, None)],
)
def test_top_k_threaded_layouts_match_stable_sort(shape, k, axis):
    a = make_random_array(shape, "f4").round(2)
    check_top_k(a, k, axis, arrays.C_AND_FORTRAN, ["largest"])
    check_top_k(a, k, axis, modes=["smallest"], where=make_random_mask(shape, 0.9))


@parametrize_dtype(arrays.FLOAT_DTYPES)
@pytest.mark.parametrize("fill", [np.nan, np.inf, -np.inf])
def test_top_k_fewer_than_k_finite_elements_matches_stable_sort(dtype, fill):
    a = np.full((4, 3000), fill, dtype)
    a = arrays.insert_random_values(a, arrays.make_special_values(dtype), 0.002)
    check_top_k(a, 10)


def test_top_k_included_elements_in_different_shards_are_counted_together():
    a = make_random_array(400_000, "f4")
    where = np.arange(a.size) % 100_000 == 7
    check_top_k(a, 4, where=where)
    check_top_k(a, 5, where=where)


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("at_end", [False, True])
def test_top_k_next_to_guard_page_stays_in_bounds(dtype, at_end):
    buffer, mask_buffer = GuardedBuffer(), GuardedBuffer()
    for length in (*arrays.EDGE_LENGTHS, 1025):
        for shape, axis in (((length,), 0), ((3, length), 0), ((35, length), 1)):
            a = buffer.copy_array(make_random_array(shape, dtype), at_end)
            where = mask_buffer.copy_array(np.ones(shape, bool), at_end)
            check_top_k(a, min(2, length), axis, modes=["largest"])
            check_top_k(a, min(2, length), axis, modes=["smallest"], where=where)


@pytest.mark.parametrize("k", [5, 127, 128, 1000])
def test_top_k_unsorted_selects_same_elements_for_any_thread_count(k):
    a = make_random_array(300_000, "i2")
    expected_indices = np.sort(compute_top_k(a, k)[1])

    def verify_view(view):
        values, indices = mm.top_k(view, k, sorted=False)
        assert_identical(np.sort(indices), expected_indices)
        assert_identical(values, a[indices])
        return indices.tobytes()

    check_all_configurations(verify_view, a)


def test_top_k_masked_array_excludes_masked_elements():
    a = np.ma.array(make_random_array((20, 300), "f4"), mask=make_random_mask((20, 300), 0.3))
    check_top_k(a, 4, where=np.ma.array(make_random_mask(300, 0.9), mask=np.arange(300) < 9))


def test_top_k_noncanonical_bools_tie():
    a = np.tile(np.array([0, 1, 255, 2], "u1"), 100).view(bool)
    check_top_k(a, 5)
    check_top_k(a.reshape(100, 4), 3)


@pytest.mark.parametrize(
    ("shape", "k", "axis", "expected_shape"),
    [
        ((3, 4), 0, 1, (3, 0)),
        ((3, 0), 0, 1, (3, 0)),
        ((0, 4), 2, 1, (0, 2)),
        ((3, 4), 0, None, (0,)),
        ((), 1, None, (1,)),
    ],
)
def test_top_k_degenerate_shape_has_length_k(shape, k, axis, expected_shape):
    values, indices = mm.top_k(np.ones(shape, "f4"), k, axis=axis)
    assert_identical(values, np.ones(expected_shape, "f4"))
    assert_identical(indices, np.zeros(expected_shape, np.intp))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": -1}, ValueError, "k .*-1"),
        ({"k": 4}, ValueError, "k=4"),
        ({"k": 2**70}, ValueError, f"k={2**70}"),
        ({"k": 1.5}, TypeError, "k .*1.5"),
        ({"k": 1, "mode": "top"}, ValueError, "mode .*'top'"),
        ({"k": 1, "axis": (0, 1)}, TypeError, r"axis .*\(0, 1\)"),
        ({"k": 1, "axis": 2}, AxisError, "axis 2"),
        ({"k": 1, "nodata": 1}, ValueError, "k=1"),
    ],
)
def test_top_k_invalid_argument_names_parameter_and_value(arguments, error, message):
    with pytest.raises(error, match=message):
        mm.top_k(np.ones((2, 3)), **arguments)


def test_select_top_k_candidates_short_slice_is_padded_with_negative_index():
    a = np.array([[5, 7, 6], [0, 3, 0], [0, 0, 0]])
    values, indices = select_top_k_candidates(a, 2, 1, "largest", None, None, 0)
    assert values.tolist() == [[7, 6], [3, 0], [0, 0]]
    assert indices.tolist() == [[1, 2], [1, -1], [-1, -1]]
