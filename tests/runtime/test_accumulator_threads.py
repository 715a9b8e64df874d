"""An Accumulator shared by several threads."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import minmax as mm
from support.arrays import make_random_array
from support.assertions import Oracle
from support.reference import ALL_OPS
from support.subprocesses import run_in_subprocess


def run_concurrently(*tasks):
    barrier = threading.Barrier(len(tasks))

    def run_after_barrier(task):
        barrier.wait()
        task()

    with ThreadPoolExecutor(len(tasks)) as pool:
        list(pool.map(run_after_barrier, tasks))


@pytest.mark.threads
def test_accumulator_concurrent_updates_and_merges_are_atomic():
    """Merging dominates the run time, so that threads overlap even on one core."""
    round_count = 12
    width = 100_000
    writer_ids = range(1, 7)
    ops = ("count", "sum", "max", "argmax")
    total = mm.Accumulator(ops, axis=0)
    finished = []
    total.update(np.zeros((1, width), "i4"), offset=0)

    def write_chunks(value):
        chunk = np.full((1, width), value, "i4")
        source = mm.Accumulator(ops, axis=0)
        source.update(chunk, offset=value)
        try:
            for iteration in range(round_count):
                if iteration % 4:
                    total.merge(source)
                else:
                    total.update(chunk, offset=value)
        finally:
            finished.append(value)

    def read_results():
        while len(finished) < len(writer_ids):
            count, row_sum, maximum, index = (set(item[::999].tolist()) for item in total.result())
            assert len(count) == len(row_sum) == len(maximum) == 1
            assert maximum == index

    writers = [partial(write_chunks, value) for value in writer_ids]
    run_concurrently(*writers, read_results, read_results)
    expected = (
        1 + round_count * len(writer_ids),
        round_count * sum(writer_ids),
        writer_ids[-1],
        writer_ids[-1],
    )
    assert [np.unique(item).tolist() for item in total.result()] == [[n] for n in expected]


@pytest.mark.threads
@pytest.mark.parametrize("width", [200, 70_000], ids=["small", "large"])
def test_result_and_pickle_during_in_place_updates_see_whole_frames(width):
    """The 301 frames pass the length at which the sums are widened."""
    total = mm.Accumulator(("count", "sum", "sum_square"), axis=())
    frame = np.full(width, 255, "u1")
    finished = []
    total.update(frame)

    def write_frames():
        try:
            for _ in range(100):
                total.update(frame)
        finally:
            finished.append(True)

    def check_snapshots(take_snapshot):
        while len(finished) < 3:
            counts, sums, squares = take_snapshot()
            assert (sums == 255 * counts[0]).all()
            assert (squares == 255**2 * counts[0]).all()

    run_concurrently(
        *[write_frames] * 3,
        partial(check_snapshots, total.result),
        partial(check_snapshots, lambda: pickle.loads(pickle.dumps(total)).result()),
    )
    assert [set(item.tolist()) for item in total.result()] == [{301 * 255**k} for k in range(3)]


@pytest.mark.threads
def test_update_concurrent_float_chunks_meets_error_bound(isa):
    a = make_random_array((64, 2000), "f4") + 100
    total = mm.Accumulator(ALL_OPS, axis=0)
    run_concurrently(*(lambda k=k: total.update(a[k : k + 8], offset=k) for k in range(0, 64, 8)))
    Oracle(a, 0).verify(ALL_OPS, total.result)


@pytest.mark.threads
def test_update_concurrent_first_chunks_accepts_one_dtype():
    for _ in range(10):
        total = mm.Accumulator("count", axis=0)
        accepted_dtypes = []

        def try_update(dtype, total=total, accepted_dtypes=accepted_dtypes):
            try:
                total.update(np.ones((2, 40_000), dtype))
                accepted_dtypes.append(dtype)
            except (TypeError, ValueError):
                pass

        run_concurrently(*(partial(try_update, dtype) for dtype in ("u1", "f8", "u1", "f8")))
        assert accepted_dtypes in (["u1"] * 2, ["f8"] * 2)
        assert set(total.result().tolist()) == {4}


def merge_in_cycle():
    from concurrent.futures import ThreadPoolExecutor

    def make_zero_row_accumulator():
        """Merging these takes time, but repeated doubling cannot overflow a count of 0."""
        accumulator = mm.Accumulator("sum", axis=0)
        accumulator.update(np.ones((0, 20_000)))
        return accumulator

    def merge_repeatedly(target, source):
        for _ in range(200):
            target.merge(source)

    def reset_repeatedly(target, source):
        for _ in range(100):
            target.reset()
            target.merge(source)

    a = make_zero_row_accumulator()
    b = make_zero_row_accumulator()
    c = make_zero_row_accumulator()
    with ThreadPoolExecutor(7) as pool:
        futures = [pool.submit(merge_repeatedly, *pair) for pair in [(a, b), (b, a)] * 2 + [(a, a)]]
        futures += [pool.submit(reset_repeatedly, c, source) for source in (a, b)]
    for future in futures:
        future.result()
    # Among this many accumulators, some share a mutex with `a`.
    for other in [make_zero_row_accumulator() for _ in range(100)]:
        a.merge(other)
    a.update(np.ones((2, 20_000)))
    print(np.unique(a.result()))


@pytest.mark.threads
def test_merge_concurrent_cycle_does_not_deadlock():
    assert run_in_subprocess(merge_in_cycle) == "[2.]"
