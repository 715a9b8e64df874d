"""States are serialized between processes, and the data need not fit in their memory."""

import numpy as np
import pytest

import minmax as mm

da = pytest.importorskip("dask.array")
distributed = pytest.importorskip("distributed")

pytestmark = pytest.mark.slow

WORKER_COUNT = 2
WORKER_MEMORY_BYTES = 400 * 2**20
CHUNK_SHAPE = (2**20, 4)  # 32 MiB of float64


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=WORKER_COUNT,
        threads_per_worker=1,
        processes=True,
        memory_limit=WORKER_MEMORY_BYTES,
        dashboard_address=None,
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def test_states_merge_across_processes(client, monkeypatch):
    monkeypatch.setattr("minmax._dask.chunking.MAX_SMALL_CHUNK_BYTES", 0)
    a = np.random.default_rng(0).normal(size=(200, 30))
    x = da.from_array(a, chunks=(17, 20))
    minimum, index, std = client.gather(
        client.compute(mm.reduce(x, ("min", "argmax", "std"), 0, where=x > -1))
    )
    masked = np.ma.masked_less_equal(a, -1)
    np.testing.assert_array_equal(minimum, masked.min(0))
    np.testing.assert_array_equal(index, masked.argmax(0))
    np.testing.assert_allclose(std, masked.std(0))
    binned = client.compute(mm.reduce_bins(x, "argmax", edges=[0, 5, 180], axis=0)).result()
    np.testing.assert_array_equal(binned, [a[:5].argmax(0), 5 + a[5:180].argmax(0)])


def test_reduce_data_exceeding_memory_restarts_no_worker(client):
    chunk_bytes = 8 * CHUNK_SHAPE[0] * CHUNK_SHAPE[1]
    chunk_count = 10 * WORKER_COUNT * WORKER_MEMORY_BYTES // chunk_bytes + 1
    peak_chunk, peak_row = chunk_count // 3, 12345

    def make_chunk(block_id):
        chunk = np.full(CHUNK_SHAPE, float(block_id[0]))
        if block_id[0] == peak_chunk:
            chunk[peak_row] = chunk_count
        return chunk

    x = da.map_blocks(
        make_chunk, chunks=((CHUNK_SHAPE[0],) * chunk_count, CHUNK_SHAPE[1:]), meta=np.empty((0, 0))
    )
    workers = set(client.nthreads())
    minimum, maximum, index, total = da.compute(*mm.reduce(x, ("min", "max", "argmax", "sum"), 0))

    assert x.nbytes > 10 * WORKER_COUNT * WORKER_MEMORY_BYTES
    assert minimum.tolist() == [0] * 4
    assert maximum.tolist() == [chunk_count] * 4
    assert index.tolist() == [peak_chunk * CHUNK_SHAPE[0] + peak_row] * 4
    assert (
        total.tolist() == [CHUNK_SHAPE[0] * sum(range(chunk_count)) + chunk_count - peak_chunk] * 4
    )
    assert set(client.nthreads()) == workers, "a worker exceeded its memory limit"


def make_daily_images(day_count, image_shape, chunk_length):
    """Each element is its day plus its column, so that every statistic has a closed form."""

    def make_chunk(block_id):
        days = block_id[0] * chunk_length + np.arange(chunk_length, dtype=np.float32)
        columns = np.arange(image_shape[1], dtype=np.float32)
        return days[:, None, None] + np.broadcast_to(columns, image_shape)

    chunks = ((chunk_length,) * (day_count // chunk_length), *((n,) for n in image_shape))
    return da.map_blocks(make_chunk, chunks=chunks, meta=np.empty((0, 0, 0), np.float32))


@pytest.mark.parametrize("statistic", ["rolling maximum", "monthly mean", "percentile"])
def test_statistic_over_time_of_data_exceeding_memory_restarts_no_worker(client, statistic):
    day_count, image_shape = 1000, (500, 500)
    x = make_daily_images(day_count, image_shape, chunk_length=10)
    days = np.arange(day_count)
    months = days.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12
    if statistic == "rolling maximum":
        result = mm.reduce_windows(x, "max", 15, 0, padding="same")
        expected = np.minimum(days + 7, day_count - 1)
    elif statistic == "monthly mean":
        result = mm.reduce_groups(x, "mean", months, 0)
        expected = np.bincount(months, days) / np.bincount(months)
    else:
        result = mm.percentile(x, [95], 0)
        expected = np.percentile(days, [95])
    workers = set(client.nthreads())
    extrema = da.compute(*mm.minmax(result - np.arange(image_shape[1], dtype=np.float32), (1, 2)))

    assert x.nbytes > WORKER_COUNT * WORKER_MEMORY_BYTES
    np.testing.assert_allclose(extrema, [expected, expected], rtol=1e-6)
    assert set(client.nthreads()) == workers, "a worker exceeded its memory limit"
