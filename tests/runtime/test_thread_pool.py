"""The thread pool, concurrent callers and the GIL.

The helper functions run in a subprocess; see `run_in_subprocess`.
"""

import itertools
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minmax as mm
from support.arrays import make_random_array
from support.assertions import Oracle
from support.calls import ISAS
from support.subprocesses import requires_linux, run_in_subprocess


@pytest.mark.threads
def test_concurrent_calls_during_isa_and_thread_count_changes_match_reference():
    a = make_random_array((300, 1000), "f4")
    ops = ("min", "argmax", "sum")
    oracles = {axis: Oracle(a, axis) for axis in (None, 0, 1)}
    plans = {axis: mm.plan(a.shape, a.dtype, ops, axis) for axis in oracles}
    mask = oracles[1].slices.compute_mask("max")
    for axis, oracle in oracles.items():
        oracle.verify(ops, plans[axis], a)

    def call_repeatedly(axis):
        for _ in range(8):
            oracles[axis].verify(ops, mm.reduce, a, ops, axis)
            oracles[axis].verify(ops, plans[axis], a)
            assert np.array_equal(mm.max_mask(a, 1), mask)

    with ThreadPoolExecutor(6) as pool:
        futures = [pool.submit(call_repeatedly, axis) for axis in [*oracles] * 2]
        for isa, thread_count in zip(itertools.cycle(ISAS), itertools.cycle((1, 4, 2, 7, 3))):
            if all(future.done() for future in futures):
                break
            mm.set_isa(isa)
            mm.set_num_threads(thread_count)
            time.sleep(1e-4)
    for future in futures:
        future.result()


@pytest.mark.threads
def test_gil_is_released_for_large_input():
    a = np.broadcast_to(np.ones(1000, "f4"), (2000, 1000))
    heartbeats = []
    accumulator = mm.Accumulator("max")
    stop_event = threading.Event()

    def record_heartbeats():
        while not stop_event.wait(1e-4):
            heartbeats.append(None)

    switch_interval = sys.getswitchinterval()
    heartbeat_thread = threading.Thread(target=record_heartbeats)
    sys.setswitchinterval(1000)  # the heartbeat thread runs only if a call releases the GIL
    heartbeat_thread.start()
    try:
        for call in (mm.max, mm.max_mask, accumulator.update):
            heartbeats.clear()
            for _ in range(2000):
                call(a)
                if heartbeats:
                    break
            assert heartbeats
    finally:
        stop_event.set()
        sys.setswitchinterval(switch_interval)
        heartbeat_thread.join()


def reduce_with_thread_limit_zero():
    import resource

    a = np.ones(3_000_000, "f4")
    mm.set_num_threads(4)
    _, hard_limit = resource.getrlimit(resource.RLIMIT_NPROC)
    if os.getuid() == 0:
        os.setuid(65534)  # root is exempt from the limit
    resource.setrlimit(resource.RLIMIT_NPROC, (0, hard_limit))
    try:
        threading.Thread(target=int).start()
    except RuntimeError:
        before = len(os.listdir("/proc/self/task"))
        assert [mm.sum(a) for _ in range(5)] == [a.size] * 5
        assert len(os.listdir("/proc/self/task")) == before
    else:
        print("this system does not limit threads")
        sys.exit(77)  # SKIP_EXIT_CODE


@requires_linux
def test_pool_thread_creation_failure_falls_back_to_caller():
    run_in_subprocess(reduce_with_thread_limit_zero)


def print_idle_cpu_seconds():
    mm.set_num_threads(4)
    for _ in range(5):
        mm.sum(np.ones(3_000_000, "f4"))
    time.sleep(0.1)
    before = time.process_time()
    time.sleep(0.3)
    print(time.process_time() - before)


def test_pool_idle_uses_no_cpu():
    assert float(run_in_subprocess(print_idle_cpu_seconds)) < 0.02


def print_worker_counts():
    def count_os_threads():
        return len(os.listdir("/proc/self/task"))

    a = np.ones(8_000_000, "f4")
    at_import = count_os_threads()
    mm.set_num_threads(3)
    mm.min(a[:1000])
    after_small_call = count_os_threads()
    mm.set_num_threads(1)
    mm.min(a)
    after_serial_call = count_os_threads()
    mm.set_num_threads(3)
    for _ in range(5):
        mm.min(a)
    for thread_count in (after_small_call, after_serial_call, count_os_threads()):
        print(thread_count - at_import, end=" ")


@requires_linux
def test_pool_starts_workers_lazily_up_to_thread_count():
    assert run_in_subprocess(print_worker_counts) == "0 0 2"


def start_pool_from_restricted_thread(can_raise_priority):
    mm.set_num_threads(2)
    a = np.ones(4_000_000, "f4")
    main_cpus = os.sched_getaffinity(0)
    main_nice = os.getpriority(os.PRIO_PROCESS, 0)
    if not can_raise_priority and os.getuid() == 0:
        os.setuid(65534)

    def list_threads():
        return set(map(int, os.listdir("/proc/self/task")))

    def call_with_restrictions():
        os.sched_setaffinity(0, {min(main_cpus)})
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 19)
        results.append(mm.sum(a))

    results = []
    initial_threads = list_threads()
    caller = threading.Thread(target=call_with_restrictions)
    caller.start()
    caller.join()
    results.append(mm.sum(a))
    assert results == [a.size] * 2
    time.sleep(0.2)  # a thread that has returned is listed until the kernel has removed it
    workers = list_threads() - initial_threads - {caller.native_id}
    assert workers
    for worker in workers:
        assert os.sched_getaffinity(worker) == main_cpus
        assert os.getpriority(os.PRIO_PROCESS, worker) == main_nice


@requires_linux
@pytest.mark.parametrize("can_raise_priority", [True, False])
def test_workers_started_by_restricted_thread_have_main_thread_settings(can_raise_priority):
    run_in_subprocess(start_pool_from_restricted_thread, can_raise_priority)
