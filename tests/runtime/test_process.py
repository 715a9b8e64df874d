"""Process events and limits: fork, a small thread stack and interpreter exit.

The helper functions run in a subprocess; see `run_in_subprocess`.
"""

import os
import signal
import threading
import time

import numpy as np
import pytest

import minmax as mm
from support import interrupts
from support.subprocesses import run_in_subprocess

requires_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")


def fork_before_during_and_after():
    mm.set_num_threads(3)
    a = np.ones((100, 30_000), "f4")
    accumulator = mm.Accumulator("max", axis=0)
    accumulator.update(a[:1])

    def is_result_correct():
        accumulator.update(a[:2])
        return mm.sum(a) == a.size and (accumulator.result() == 1).all()

    def fork_and_check(depth=0):
        if not (child_pid := os.fork()):
            signal.alarm(120)
            try:
                assert is_result_correct()
                if depth:
                    fork_and_check(depth - 1)
                os._exit(0)
            finally:
                os._exit(1)
        assert os.waitpid(child_pid, 0)[1] == 0

    def reduce_until_stopped():
        while not stop_event.is_set():
            outcomes.add(is_result_correct())

    fork_and_check()
    assert is_result_correct()
    fork_and_check(depth=1)
    stop_event = threading.Event()
    outcomes = set()
    busy_thread = threading.Thread(target=reduce_until_stopped, daemon=True)
    busy_thread.start()
    for _ in range(60):
        fork_and_check()
    stop_event.set()
    busy_thread.join()
    assert is_result_correct()
    assert outcomes <= {True}


@requires_fork
@pytest.mark.slow  # QEMU also aborts when a forked child starts a thread
def test_fork_before_during_or_after_threaded_call_child_succeeds():
    run_in_subprocess(fork_before_during_and_after)


def call_functions_on_smallest_stack():
    a = np.ones((300, 1000), "f4")
    a[0, 0] = np.nan
    labels = np.arange(300) % 7
    calls = [
        lambda: mm.nanvar(a, 0),
        lambda: mm.nanvar(a[:20, :40:2], 0),
        lambda: mm.reduce(a, ("argmin", "std", "median"), 1, where=a > 0),
        lambda: mm.var(np.full((300, 50), 1e300) * labels[:, None], 0),
        lambda: mm.reduce_bins(a, ("sum", "median"), size=7, axis=0),
        lambda: mm.reduce_bins(a, ("var", "median"), bins=(7, 9), axis=(0, 1)),
        lambda: mm.min_backward(1, a, 0, ties="first"),
        lambda: mm.reduce_windows(a, ("std", "argmax", "median"), 3, skip="nan"),
        lambda: mm.reduce_windows(a, ("std", "max"), 2, step=2),
        lambda: mm.reduce_windows_backward(1, a, "max", 3),
        lambda: mm.cummax(a, 1),
        lambda: mm.nanquantile(a, [0.1, 0.5]),
        lambda: mm.nanquantile(a, [0.1, 0.5], 0),
        lambda: mm.top_k(a, 5),
        lambda: mm.histogram(a),
        lambda: mm.reduce_groups(a, ("var", "median"), labels, 0),
    ]
    for axis in (0, ()):
        accumulator = mm.Accumulator(("max", "std"), axis)
        calls += [lambda update=accumulator.update: update(a)] * 2 + [accumulator.result]
    # Imports and the first use of NumPy's functions need more stack than minmax's own frames.
    for call in calls:
        call()
    try:
        threading.stack_size(32 * 1024)
    except ValueError:
        threading.stack_size(128 * 1024)  # the minimum on AArch64
    results = []
    caller = threading.Thread(target=lambda: results.extend(call() for call in calls))
    caller.start()
    caller.join()
    assert len(results) == len(calls)
    assert not results[0].any()


@pytest.mark.slow
@pytest.mark.measures_memory
def test_functions_fit_in_smallest_thread_stack():
    run_in_subprocess(call_functions_on_smallest_stack)


def exit_with_busy_daemon_threads():
    mm.set_num_threads(3)
    huge_array = interrupts.make_huge_array()
    accumulator = mm.Accumulator("sum", axis=0)
    started = threading.Barrier(5)

    def call_forever(call, a):
        started.wait()
        while True:
            call(a)

    for arguments in (
        (mm.max, huge_array),
        (mm.std, huge_array[:3000]),
        (mm.max_mask, huge_array[:300]),
        (accumulator.update, huge_array[:300]),
    ):
        threading.Thread(target=call_forever, args=arguments, daemon=True).start()
    started.wait()
    time.sleep(0.05)
    print("exiting")


@pytest.mark.slow
def test_interpreter_exits_with_busy_daemon_threads():
    for _ in range(5):
        assert run_in_subprocess(exit_with_busy_daemon_threads) == "exiting"
