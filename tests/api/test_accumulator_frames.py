"""Chunks with short slices, which update an Accumulator's narrow state in place."""

import pickle
import sys

import numpy as np
import pytest

import minmax as mm
from support import arrays, memory
from support.arrays import make_random_array, make_random_mask, make_tied_array, parametrize_dtype
from support.assertions import Oracle, assert_identical, get_result_signature
from support.reference import NONZERO_OPS, POSITION_OPS, get_supported_ops, is_time
from support.subprocesses import requires_linux, run_in_subprocess

NARROW_DTYPES = [np.dtype(code) for code in ("?", "u1", "i1", "u2", "i2")]
PIXEL_COUNT = 600  # more than one block, and enough for narrow sums


def accumulate_frames(frames, ops, **options):
    accumulator = mm.Accumulator(ops, axis=(), **options)
    for index, frame in enumerate(frames):
        accumulator.update(frame, offset=index)
    return accumulator


def repeat_frame(frame, ops, frame_count):
    """Reaches `frame_count` by doubling."""
    accumulator = accumulate_frames([frame], ops)
    for bit in f"{frame_count:b}"[1:]:
        accumulator.merge(accumulator)
        if bit == "1":
            accumulator.update(frame)
    return accumulator


@parametrize_dtype(arrays.ALL_DTYPES)
def test_update_frames_matches_reference_for_each_op(dtype, isa):
    frames = make_tied_array((4, PIXEL_COUNT), dtype)
    if dtype.kind in "fVmM":
        frames[1, ::7] = arrays.make_special_values(dtype)[-1]
    oracle = Oracle(frames, 0)
    for op in get_supported_ops(dtype) + POSITION_OPS + (() if is_time(dtype) else NONZERO_OPS):
        oracle.verify((op,), accumulate_frames(frames, op).result)


@pytest.mark.parametrize("layout", arrays.LAYOUTS)
@pytest.mark.parametrize(("shape", "axis"), [((3, 70, 90, 3), 0), ((4, 2, 600, 3), (1, 3))])
def test_update_short_slices_in_any_layout_matches_reduce(shape, axis, layout):
    a = make_tied_array(shape, "i2")
    where = make_random_mask((*shape[:-1], 1))
    lengths = np.take(shape, np.atleast_1d(axis))
    for ops, mask in [(("max", "std"), None), (("argmin", "last", "sum"), where)]:
        accumulator = mm.Accumulator(ops, axis, shape=tuple(lengths), empty=0)
        for _ in range(2):
            accumulator.update(layout(a), where=mask, offset=(0,) * len(lengths))
        expected = mm.reduce(a, ops, axis, where=mask, empty=0)
        for op, actual, once in zip(ops, accumulator.result(), expected, strict=True):
            np.testing.assert_allclose(actual, 2 * once if op == "sum" else once, rtol=1e-12)


@pytest.mark.parametrize("shape", [(1024,), (512, 2), (2, 512), (40, 40), (300, 3, 4)])
@parametrize_dtype(arrays.ONE_DTYPE_PER_SIZE)
def test_update_small_contiguous_chunks_matches_reference(dtype, shape, isa):
    ops = get_supported_ops(dtype)
    chunks = list(make_tied_array((3, *shape), dtype))
    for axis in range(len(shape)):
        accumulator = mm.Accumulator(ops, axis)
        for index in (2, 0, 1):
            accumulator.update(chunks[index], offset=index * shape[axis])
        Oracle(np.concatenate(chunks, axis), axis).verify(ops, accumulator.result)


@parametrize_dtype(NARROW_DTYPES)
@pytest.mark.parametrize("max_length", [2**8, 2**16, 2**30])
def test_update_extreme_frames_across_each_widening_gives_exact_sums(dtype, max_length, isa):
    frame = arrays.choose_random_values(np.array(arrays.get_limits(dtype), dtype), PIXEL_COUNT)
    values = frame.astype("i8")
    accumulator = repeat_frame(frame, ("sum", "sum_square", "mean", "std"), max_length - 1)
    for frame_count in range(max_length, max_length + 4):
        accumulator.update(frame)
        sums, squares, means, deviations = pickle.loads(pickle.dumps(accumulator)).result()
        assert sums.tolist() == (frame_count * values).tolist()
        assert squares.tolist() == (frame_count * values**2).tolist()
        assert_identical(means, values, "f8")
        assert not deviations.any()


@pytest.mark.parametrize("op", ["min", "max", "mean", "std", "count", "any", "all"])
@parametrize_dtype([np.dtype(code) for code in ("u1", "i2", "f4")])
def test_update_and_merge_first_mask_after_plain_frames_match_reference(dtype, op):
    frames = make_tied_array((3, PIXEL_COUNT), dtype)
    frames[:, :2] = arrays.get_limits(dtype) if dtype.kind != "f" else (-1, 1)
    where = make_random_mask(frames.shape)
    where[:2] = True
    where[2, :2] = False
    oracle = Oracle(frames, 0, where=where, empty=1)

    masked = mm.Accumulator(op, axis=(), empty=1)
    masked.update(frames[2], where=where[2])
    masked.merge(accumulate_frames(frames[:2], op, empty=1))
    oracle.verify((op,), masked.result)
    plain = accumulate_frames(frames[:2], op, empty=1)
    plain.update(frames[2], where=where[2])
    oracle.verify((op,), plain.result)


@parametrize_dtype([np.dtype(code) for code in ("f4", "f8", "i4", "i8", "u8")])
def test_update_many_frames_with_outlier_or_offset_gives_accurate_variance(dtype, isa):
    offset = {"f": 10**6, "i": np.iinfo("i4").max - 8, "u": 2**63}[dtype.kind]
    frames = np.random.default_rng(0).integers(0, 8, (600, 40)).astype(dtype) + dtype.type(offset)
    frames[0, :10] = 0
    frames[256, 10:20] = 0
    Oracle(frames, 0).verify(("var",), accumulate_frames(frames, "var").result)


def test_update_plain_frames_after_empty_slice_gives_accurate_variance():
    frames = 1e12 + make_random_array((5, PIXEL_COUNT), "f4").clip(-1, 1).astype("f8")
    where = np.ones(frames.shape, bool)
    where[0, ::2] = False
    accumulator = mm.Accumulator("var", axis=())
    accumulator.update(frames[0], where=where[0])
    for frame in frames[1:]:
        accumulator.update(frame)
    Oracle(frames, 0, where=where).verify(("var",), accumulator.result)


@parametrize_dtype([np.dtype("i8"), np.dtype("u8")])
def test_update_extreme_64_bit_frames_gives_exact_mean(dtype, isa):
    frames = arrays.choose_random_values(np.array(arrays.get_limits(dtype), dtype), (8, 100))
    actual = accumulate_frames(frames, "mean", dtype=dtype).result()
    assert_identical(actual, mm.mean(frames, 0, dtype=dtype))


def test_update_frames_gives_same_bits_for_any_thread_count():
    frames = make_random_array((3, 300_000), "f8")
    signatures = set()
    for thread_count in (1, 3):
        mm.set_num_threads(thread_count)
        results = accumulate_frames(frames, ("sum", "std")).result()
        signatures.add(str(get_result_signature(results)))
    assert len(signatures) == 1


@pytest.mark.parametrize("op", POSITION_OPS)
@pytest.mark.parametrize("axis", [(), 0])
def test_update_first_or_last_without_offset_raises(op, axis):
    with pytest.raises(ValueError, match="offset="):
        mm.Accumulator(op, axis).update(np.ones(3))


def test_accumulator_median_raises_and_names_histogram():
    with pytest.raises(ValueError, match="histogram"):
        mm.Accumulator(("min", "median"))


@pytest.mark.parametrize(
    ("ops", "dtype", "frame_count", "expected_bytes"),
    [
        ("max", "u1", 2**20, 1),
        ("max", "u2", 2**20, 2),
        ("mean", "u1", 256, 2),
        ("mean", "u1", 65536, 4),
        ("mean", "i2", 65536, 4),
        (("mean", "std"), "u1", 256, 6),
        (("mean", "std"), "u1", 65536, 8),
        (("mean", "std"), "u2", 65536, 12),
    ],
)
def test_sizeof_frames_has_documented_bytes_per_pixel(ops, dtype, frame_count, expected_bytes):
    accumulator = repeat_frame(np.ones(10_000, dtype), ops, frame_count)
    assert sys.getsizeof(accumulator) // 10_000 == expected_bytes


def stack_12_megapixel_frames():
    mm.set_num_threads(2)
    frame = np.full((3000, 4000), 65535, "u2")

    def stack_frames():
        accumulator = mm.Accumulator(("mean", "std"), axis=(), dtype="f4")
        for _ in range(3):
            accumulator.update(frame)
        return accumulator.result()

    max_bytes = 12 * frame.size + 2 * memory.MAX_BYTES_PER_THREAD
    memory.assert_memory_bounded({"mean and std": stack_frames}, max_bytes)


@requires_linux
@pytest.mark.measures_memory
def test_update_12_megapixel_frames_peaks_at_12_bytes_per_pixel():
    run_in_subprocess(stack_12_megapixel_frames, **memory.ALLOCATOR_VARIABLES)


@pytest.mark.parametrize("op", ["argmin", "argmax", "first", "last"])
def test_update_frame_without_offset_raises(op):
    with pytest.raises(ValueError, match="frame number"):
        mm.Accumulator(op, axis=()).update([1, 9])
