"""Sends SIGINT (Ctrl-C) during a call. Use it in a function passed to `run_in_subprocess`."""

import signal
import sys
import threading
import time

import numpy as np

SIGNAL_DELAY_SECONDS = 0.05


def make_huge_array():
    """Returns a broadcast float32 matrix of ones, with 1000 columns and up to 2^40 rows."""
    row_count = min(2**40, sys.maxsize // 8192)
    return np.broadcast_to(np.ones(1000, "f4"), (row_count, 1000))


def assert_interruptible(call, max_cpu_seconds):
    """Asserts that `call()` raises KeyboardInterrupt within `max_cpu_seconds` of a SIGINT.

    The limit is in CPU time, summed over threads, because wall time depends on the system load.
    """
    signal_times = []

    def send_sigint():
        signal_times.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Timer(SIGNAL_DELAY_SECONDS, send_sigint).start()
        while True:  # with 32-bit sizes, one call may finish before the signal
            call()
    except KeyboardInterrupt:
        assert time.process_time() - signal_times[0] < max_cpu_seconds
