"""Greenlets share one stack, and a signal handler can switch between them during a call."""

import signal
import time

import numpy as np
import pytest

import minmax as mm
from support.subprocesses import run_in_subprocess

pytest.importorskip("gevent")


def switch_greenlets_during_threaded_call(function_name):
    import gevent

    mm.set_num_threads(4)
    small = np.arange(40_000.0).reshape(200, 200)
    switch_times = []

    def overwrite_stack():
        while True:
            assert mm.var(small, 0)[0] == small[:, 0].var()
            gevent.sleep(0.001)

    def sleep_in_handler(*_):
        if gevent.getcurrent() is caller:
            switch_times.append(time.monotonic())
            gevent.sleep(0.02)

    def call_until_switched():
        row_count = 200_000
        while True:
            a = np.broadcast_to(np.ones(1000), (row_count, 1000))
            switch_times.clear()
            if function_name == "sum":
                assert mm.sum(a) == a.size
            else:
                assert (getattr(mm, function_name)(a, 0) == 1).all()
            if len(switch_times) > 3:  # so that some switches were inside the call
                return
            row_count *= 2

    caller = gevent.spawn(call_until_switched)
    other = gevent.spawn(overwrite_stack)
    signal.signal(signal.SIGALRM, sleep_in_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
    caller.get()
    signal.setitimer(signal.ITIMER_REAL, 0)
    assert not other.dead


@pytest.mark.parametrize("function_name", ["sum", "max", "median"])
def test_threaded_call_handler_switches_greenlet_returns_result(function_name):
    run_in_subprocess(switch_greenlets_during_threaded_call, function_name)
