"""`reduce_groups` against the brute-force reference, for each kind of tile and order of labels."""

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    ALL_DTYPES,
    INTEGER_DTYPES,
    LAYOUTS,
    NUMERIC_DTYPES,
    ONE_DTYPE_PER_SIZE,
    WIDE_FLOAT_DTYPES,
    insert_random_values,
    layout_byteswapped,
    make_random_array,
    make_random_mask,
    make_special_values,
    make_tied_array,
    parametrize_dtype,
)
from support.grouped import FEW_OP_SETS, check_bins, check_groups, make_labels
from support.guard_pages import GuardedBuffer
from support.reference import is_float, is_time

parametrize_pattern = pytest.mark.parametrize("pattern", ["random", "runs"])

# (shape, axis): one slice, long rows, many short rows, interleaved channels, and wide rows.
GEOMETRIES = [((2500,), 0), ((3, 700), 1), ((21, 60), 1), ((500, 3), 0), ((150, 59), 0)]


@parametrize_dtype(ALL_DTYPES)
@parametrize_pattern
def test_reduce_groups_every_dtype_matches_reference(dtype, pattern):
    for seed, (shape, axis) in enumerate(GEOMETRIES):
        a = make_random_array(shape, dtype, seed)
        labels = make_labels(pattern, shape[axis], 5, seed)
        if is_time(dtype):  # no value of `empty` suits both a time and an index
            check_groups(np.ma.asarray(a), labels, axis, num_groups=6)
        else:
            check_groups(a, labels, axis, num_groups=6, empty=1)


@parametrize_dtype(NUMERIC_DTYPES)
@parametrize_pattern
def test_reduce_groups_special_values_and_filters_match_reference(dtype, pattern):
    for seed, (shape, axis) in enumerate([((900,), 0), ((60, 43), 0)]):
        a = insert_random_values(make_tied_array(shape, dtype), make_special_values(dtype), 0.02)
        labels = make_labels(pattern, shape[axis], 12, seed)
        options = {"num_groups": 12, "empty": 1, "saturate": True}
        check_groups(a, labels, axis, **options)
        check_groups(a, labels, axis, where=make_random_mask(shape), nodata=2, **options)
        if is_float(dtype):
            check_groups(a, labels, axis, skip=("nan", "nonfinite")[seed], **options)


@parametrize_dtype(["?", "i1", "u2", "i4", "u8", "f2", "f4"])
@parametrize_pattern
def test_reduce_groups_result_dtype_matches_reference(dtype, pattern):
    """These results need the kernels with a high half or an error term."""
    for shape, axis in [((900,), 0), ((60, 43), 0)]:
        a = make_random_array(shape, dtype)
        labels = make_labels(pattern, shape[axis], 4)
        for result_dtype in ("f8", "f4") if is_float(dtype) else ("f8", "i8"):
            ops = [("sum", "mean", "sum_square")]
            check_groups(a, labels, axis, ops, dtype=result_dtype, saturate=True, empty=1)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 1), (2, 0), (1, 2)], ids=str)
@parametrize_pattern
def test_reduce_groups_any_axes_and_layout_matches_reference(axis, pattern):
    a = make_tied_array((9, 17, 20), "f4")
    axes = sorted(range(3) if axis is None else np.atleast_1d(axis) % 3)
    labels = make_labels(pattern, [a.shape[k] for k in axes], 4)
    check_groups(a, labels, axis, FEW_OP_SETS, LAYOUTS, num_groups=4, empty=-1)
    masked = np.ma.array(a, mask=make_random_mask(a.shape, 0.3))
    check_groups(masked, labels, axis, FEW_OP_SETS, num_groups=4, where=make_random_mask(20, 0.8))


@parametrize_dtype(["?", *INTEGER_DTYPES])
@parametrize_pattern
def test_reduce_groups_any_label_dtype_and_layout_matches_reference(dtype, pattern):
    a = make_random_array((12, 150), "i2")
    labels = make_labels(pattern, a.shape, 5)
    labels = (labels if np.dtype(dtype).kind == "i" else abs(labels)).astype(dtype)
    for layout in LAYOUTS:
        check_groups(a, layout(labels), None, [("sum", "argmin")], empty=0)
    masked = np.ma.array(layout_byteswapped(labels), mask=make_random_mask(a.shape))
    check_groups(a, masked, None, [("sum", "argmin")], empty=0)


@parametrize_dtype(ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("at_end", [False, True])
def test_reduce_groups_and_bins_next_to_guard_page_match_reference(dtype, at_end):
    input_buffer, label_buffer, mask_buffer = GuardedBuffer(), GuardedBuffer(), GuardedBuffer()
    for seed, shape in enumerate([(1,), (7,), (33,), (65,), (300,), (20, 5), (20, 37)]):
        a = input_buffer.copy_array(make_random_array(shape, dtype, seed), at_end)
        mask = mask_buffer.copy_array(make_random_mask(shape, 0.8, seed), at_end)
        edges = [i * shape[0] // 3 for i in range(4)]
        for where in (True, mask):
            for pattern in ("random", "runs"):
                labels = make_labels(pattern, shape[0], 3, seed).astype(f"i{dtype.itemsize}")
                labels = label_buffer.copy_array(labels, at_end)
                check_groups(a, labels, 0, FEW_OP_SETS, num_groups=3, where=where, empty=0)
            guarded_edges = label_buffer.copy_array(edges, at_end)
            check_bins(a, 0, edges, FEW_OP_SETS, edges=guarded_edges, where=where, empty=0)


@pytest.mark.threads
@parametrize_pattern
@pytest.mark.parametrize(
    ("shape", "axis", "group_count"),
    [((70_000,), 0, 5), ((40, 1000), 1, 3), ((2, 30_000), 1, 4), ((300, 700), 0, 3)],
    ids=str,
)
def test_reduce_groups_multithreaded_matches_reference(pattern, shape, axis, group_count):
    a = make_random_array(shape, "f8")
    labels = make_labels(pattern, shape[axis], group_count)
    check_groups(a, labels, axis, [*FEW_OP_SETS, ("max",)], num_groups=group_count, empty=0)


@pytest.mark.threads
@pytest.mark.parametrize(
    ("shape", "group_count"), [((200_000,), 150_000), ((300_000,), 20_000), ((9000, 40), 4000)]
)
def test_reduce_groups_many_groups_same_bits_for_any_thread_count(shape, group_count):
    """The threads divide the groups, or the input with few shards."""
    a = make_random_array(shape, "f8")
    labels = make_labels("random", shape[0], group_count).clip(0)
    labels[1000:6000] = make_labels("runs", 5000, group_count).clip(0)
    expected_sums = np.zeros((group_count, *shape[1:]))
    np.add.at(expected_sums, labels, a)
    expected_maxima = np.full_like(expected_sums, -9)
    np.maximum.at(expected_maxima, labels, a)
    signatures = set()
    for thread_count in (1, 2, 3, 8):
        mm.set_num_threads(thread_count)
        sums = mm.reduce_groups(a, "sum", labels, 0, num_groups=group_count)
        maxima = mm.reduce_groups(a, "max", labels, 0, num_groups=group_count, empty=-9)
        np.testing.assert_allclose(sums, expected_sums, rtol=0, atol=1e-10)
        assert np.array_equal(maxima, expected_maxima)
        signatures.add(sums.tobytes())
    assert len(signatures) == 1


@parametrize_dtype(["i1", "u2", "i4", "u4", "f2", "f4", "f8"])
def test_reduce_groups_many_elements_in_each_group_match_reference(dtype):
    """Each replica of a partial fills up, and one label stops the reading of labels in place."""
    a = make_random_array(9000, dtype)
    labels = (make_labels("random", len(a), 5) % 3 > 0).astype("i8")
    labels[3001] = -1
    check_groups(a, labels, 0, [("min", "max", "mean", "var"), ("sum",)], saturate=True)


@pytest.mark.parametrize("group_count", [3, 300])
def test_reduce_groups_any_label_dtype_gives_same_bits(isa, group_count):
    """Labels of 32 and 64 bits are read in place, up to a negative one. Others are converted."""
    a = make_random_array(10_003, "f8")
    labels = make_labels("random", len(a), group_count).clip(0)
    labels[[5, 2051, 4999, 10_001]] = -1
    signatures = {
        np.stack(mm.reduce_groups(a, ("sum", "var", "min"), labels.astype(dtype))).tobytes()
        for dtype in ("i2", "i4", "i8")
    }
    assert len(signatures) == 1


@parametrize_dtype(["u1", "i2", "i4", "i8"])
def test_reduce_groups_run_ends_at_any_index_counts_each_run(isa, dtype):
    for length in (64, 65, 66, 129, 200):
        a = np.ones(length, "f4")
        for run_end in range(1, length):
            labels = (np.arange(length) >= run_end).astype(dtype)
            assert mm.reduce_groups(a, "sum", labels).tolist() == [run_end, length - run_end]


@parametrize_dtype(WIDE_FLOAT_DTYPES)
@pytest.mark.parametrize("shape", [(400_000,), (100_000, 4)])
def test_reduce_groups_outlier_first_keeps_error_bounds(isa, dtype, shape):
    """Every later term is below half an ulp of the sum, and far from the first shift."""
    a = np.full(shape, 0.1, dtype)
    a[:2] = 2.0**53
    labels = np.arange(len(a)) % 2
    sums, variances = mm.reduce_groups(a, ("sum", "var"), labels, 0, dtype="f8")
    count = len(a) // 2
    np.testing.assert_allclose(sums, 2.0**53 + float(a.flat[-1]) * (count - 1), rtol=2.0**-45)
    np.testing.assert_allclose(variances, 2.0**106 * (count - 1) / count**2, rtol=1e-8)


@parametrize_pattern
@pytest.mark.parametrize("shape", [(600,), (100, 9)])
def test_reduce_groups_variance_with_large_offset_is_accurate(isa, pattern, shape):
    deviations = np.random.default_rng(0).integers(0, 3, shape)
    labels = make_labels(pattern, shape[0], 2)
    options = {"axis": 0, "where": make_random_mask(shape, 0.8), "num_groups": 2}
    expected = mm.reduce_groups(deviations.astype("i1"), "var", labels, **options)
    for a in (deviations + (2**62 + 777), deviations + 1e15):
        np.testing.assert_allclose(mm.reduce_groups(a, "var", labels, **options), expected, 1e-6)
