"""Each selection algorithm against a full sort, on every ISA and with several thread counts."""

import threading

import numpy as np
import pytest

import minmax as mm
from support import arrays
from support.arrays import parametrize_dtype
from support.calls import iterate_isas
from support.guard_pages import GuardedBuffer
from support.quantiles import ALGORITHMS, check_quantiles, force_algorithm
from support.reference import cast, is_float, is_time

MAX_NETWORK_LENGTH = 255

DISTRIBUTIONS = {
    "random": lambda a, index: a,
    "ascending": lambda a, index: np.sort(a),
    "descending": lambda a, index: np.sort(a)[::-1].copy(),
    "constant": lambda a, index: a[index * 0],
    "periodic": lambda a, index: a[index % 64],
    "two_valued": lambda a, index: a[np.argsort(a) % 2],
    "organ_pipe": lambda a, index: np.sort(a)[np.minimum(index, index[::-1]) * 2],
    "half_tied": lambda a, index: np.maximum(a, np.sort(a)[len(a) // 2]),
}


def get_method(dtype):
    return "nearest" if is_time(dtype) else "linear"


def draw_shape(rng):
    lengths = [int(rng.choice([1, 2, 3, 5, 9])) for _ in range(rng.integers(1, 5))]
    lengths[rng.integers(len(lengths))] = int(rng.choice([*arrays.EDGE_LENGTHS, 700]))
    return tuple(lengths)


def draw_array(rng, shape, dtype):
    seed = rng.integers(2**32)
    make_array = arrays.make_tied_array if rng.random() < 0.3 else arrays.make_random_array
    special_values = arrays.make_special_values(dtype)
    probability = rng.choice([0, 0, 0.01, 0.5])
    return arrays.insert_random_values(make_array(shape, dtype, seed), special_values, probability)


def draw_filter(rng, a):
    options = {}
    if rng.random() < 0.4:
        shape = [length if rng.random() < 0.8 else 1 for length in a.shape]
        options["where"] = rng.random(shape) < rng.choice([0.05, 0.5, 0.95])
    if rng.random() < 0.4:
        options["skip"] = str(rng.choice(["nan", "nonfinite"]))
    if rng.random() < 0.3:
        options["nodata"] = cast(2, a.dtype)[()]
    return options


@parametrize_dtype(arrays.ALL_DTYPES)
def test_quantile_of_random_case_matches_full_sort(dtype):
    rng = np.random.default_rng(arrays.ALL_DTYPES.index(dtype))
    for _ in range(40):
        a = draw_array(rng, draw_shape(rng), dtype)
        axis = tuple(np.flatnonzero(rng.random(a.ndim) < 0.6).tolist())
        q = rng.choice([0, 0.5, 1, *rng.random(5)], rng.choice([1, 2, 12]))
        options = draw_filter(rng, a)
        options["method"] = get_method(dtype) if rng.random() < 0.7 else "higher"
        if options["method"] == "higher" and not is_float(dtype):
            options["empty"] = cast(1, dtype)[()]
        layouts = [arrays.LAYOUTS[i] for i in rng.choice(len(arrays.LAYOUTS), 2)]
        check_quantiles(a, q, axis, layouts, ALGORITHMS, **options)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_quantile_with_three_masks_intersects_them(axis):
    shape = (40, 70)
    masks = [arrays.make_random_mask(shape, 0.2, seed) for seed in range(3)]
    a = np.ma.array(arrays.make_random_array(shape, "i2"), mask=masks[0])
    where = np.ma.array(~masks[1].copy(order="F"), mask=masks[2])
    check_quantiles(a, [0.1, 0.5], axis, algorithms=ALGORITHMS, where=where)


@pytest.mark.parametrize("length", range(1, 15))
def test_network_on_every_binary_input_selects_each_rank(length):
    """By the zero-one principle, this proves each pruned network of this length."""
    a = (np.arange(2**length) >> np.arange(length)[:, None] & 1).astype("u1")
    expected = np.sort(a, axis=0)
    with force_algorithm("network"):
        for rank in range(length):
            q = (rank + 0.5) / length
            assert np.array_equal(mm.quantile(a, q, 0, method="inverted_cdf"), expected[rank])


def test_network_of_every_length_sorts_random_permutations():
    rng = np.random.default_rng(0)
    with force_algorithm("network"):
        for length in range(1, MAX_NETWORK_LENGTH + 1):
            ranks = np.tile(np.arange(length, dtype="u1"), (256, 1)).T
            a = rng.permuted(ranks, axis=0)
            q = (np.arange(length) + 0.5) / length
            assert np.array_equal(mm.quantile(a, q, 0, method="inverted_cdf"), ranks)
            assert (mm.median(a, 0) == (length - 1) / 2).all()


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
def test_quickselect_of_every_short_length_selects_each_rank(dtype, isa):
    with force_algorithm("quickselect"):
        for length in range(1, 270):
            a = arrays.make_random_array(length, dtype, length)
            q = (np.arange(length) + 0.5) / length
            assert np.array_equal(mm.quantile(a, q, method="inverted_cdf"), np.sort(a))


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_quantile_of_patterned_input_matches_full_sort(dtype, distribution):
    length = 20_001
    a = DISTRIBUTIONS[distribution](arrays.make_random_array(length, dtype), np.arange(length))
    for q in (0.5, [0, 0.001, 0.3, 0.7, 0.9, 0.999, 1]):
        check_quantiles(a, q, algorithms=ALGORITHMS[1:])


@pytest.mark.threads
@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((-1,), None),
        ((-1, 3), 0),
        ((5, -1), 1),
        ((-1, 11, 3), (0, 2)),
        ((9, -1), 0),
        ((300, -1), 0),
        ((-1, 300), 1),
    ],
    ids=str,
)
def test_quantile_with_any_thread_count_matches_full_sort(dtype, shape, axis):
    a = arrays.make_random_array(9900 * (32 // dtype.itemsize), dtype).reshape(shape)
    check_quantiles(a, [0.5, 0.99], axis)
    check_quantiles(a, 0.25, axis, where=arrays.make_random_mask(a.shape, 0.9))


@pytest.mark.parametrize("dtype", ["u1", "i1", "u2", "i2", "f2"])
@pytest.mark.parametrize("value_count", [2, 20, 60])
def test_sampling_with_few_values_at_dtype_limits_matches_full_sort(dtype, value_count):
    offsets = np.random.default_rng(value_count).integers(value_count, size=(2, 30_011))
    minimum, maximum = arrays.get_limits(np.dtype(dtype))
    a = np.stack([minimum + cast(offsets[0], dtype), maximum - cast(offsets[1], dtype)])
    for q in (0.5, [0, 0.3, 1]):
        check_quantiles(a, q, 1, algorithms=["sampling"])


@parametrize_dtype(arrays.WIDE_FLOAT_DTYPES)
def test_sampling_with_both_zeros_sorts_negative_zero_first(dtype):
    a = arrays.choose_random_values(np.array([-1, -0.0, 0.0, 1], dtype), 5000)
    for q in np.linspace(0, 1, 21):
        check_quantiles(a, q, algorithms=["sampling"], method="lower")


@pytest.mark.threads
@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
def test_quantile_after_failed_sampling_matches_full_sort(dtype):
    a = arrays.make_random_array((2**17 // dtype.itemsize, 2), dtype)
    a[:2, 0] = arrays.get_limits(dtype)
    check_quantiles(a, np.linspace(0, 1, 9), 0, algorithms=["failed_sampling"])


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_quantile_of_slice_larger_than_buffers_matches_numpy(dtype):
    a = arrays.make_random_array(1_500_000, dtype)
    q = np.linspace(0, 1, 301)
    expected = np.sort(a)[np.floor(q * (len(a) - 1)).astype(int)]
    for _ in iterate_isas():
        assert np.array_equal(mm.quantile(a, q, method="lower"), expected)
        assert np.array_equal(mm.quantile(a, q[::50], method="lower"), expected[::50])


@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
@pytest.mark.parametrize("at_end", [False, True])
def test_quantile_next_to_guard_pages_stays_in_bounds(dtype, at_end):
    data_buffer, mask_buffer = GuardedBuffer(), GuardedBuffer()
    for length in arrays.EDGE_LENGTHS:
        a = arrays.make_random_array((3, length), dtype)
        where = mask_buffer.copy_array(arrays.make_random_mask(a.shape, 0.8), at_end)
        for step in (1, -2):
            guarded = data_buffer.copy_array(a, at_end, step)
            for axis in (0, 1):
                check_quantiles(guarded, 0.5, axis, algorithms=ALGORITHMS[:3])
                check_quantiles(guarded, 0.5, axis, algorithms=ALGORITHMS[:3], where=where)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_quantile_during_concurrent_writes_terminates_in_bounds(algorithm):
    a = GuardedBuffer().copy_array(np.zeros((200, 500), "i4"), at_end=True)
    patterns = [arrays.make_random_array(a.shape, "i4") >> shift for shift in (0, 31, 20)]
    is_finished = threading.Event()

    def overwrite_input():
        while not is_finished.is_set():
            for pattern in patterns:
                np.copyto(a, pattern)

    writer = threading.Thread(target=overwrite_input)
    writer.start()
    try:
        with force_algorithm(algorithm):
            for axis in [None, 0] * 10:
                assert np.isfinite(mm.quantile(a, [0.1, 0.5, 1], axis, nodata=-1, empty=0)).all()
    finally:
        is_finished.set()
        writer.join()
