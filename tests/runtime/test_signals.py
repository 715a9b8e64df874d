"""Signals during a long call.

The helper functions run in a subprocess; see `run_in_subprocess`.
"""

import signal
import sys

import numpy as np
import pytest

import minmax as mm
from support import interrupts
from support.subprocesses import requires_64_bits, run_in_subprocess, run_python

requires_setitimer = pytest.mark.skipif(sys.platform == "win32", reason="requires setitimer")


def interrupt_long_calls(thread_count):
    mm.set_num_threads(thread_count)
    huge_array = interrupts.make_huge_array()
    accumulator = mm.Accumulator("std")
    accumulator.update(np.array([1, 3], "f4"))
    for call in (
        lambda: mm.minmax(huge_array),
        lambda: mm.argmax(huge_array, 0),
        lambda: mm.var(huge_array[:, ::3], where=np.ones(334, bool)),
        lambda: mm.sum(np.broadcast_to(np.uint8(1), sys.maxsize)),
        lambda: mm.reduce_bins(huge_array, "max", bins=1000, axis=0),
        lambda: accumulator.update(huge_array),
    ):
        interrupts.assert_interruptible(call, max_cpu_seconds=thread_count)
        assert mm.sum(huge_array[:3000]) == 3e6
    assert sys.maxsize < 2**32 or accumulator.result() == 1


@pytest.mark.slow
@pytest.mark.parametrize("thread_count", [1, 2])
def test_sigint_stops_call_within_1_second_and_next_call_succeeds(thread_count):
    run_in_subprocess(interrupt_long_calls, thread_count)


IMPORT_ON_THREAD_SCRIPT = """
import _thread, signal, time
imported = _thread.allocate_lock()
imported.acquire()
def import_minmax():
    import threading
    threading.main_thread = threading.current_thread  # as after gevent or a late import
    import minmax
    imported.release()
_thread.start_new_thread(import_minmax, ())
imported.acquire()
import minmax as mm, numpy as np
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.05)
try:
    mm.max(np.broadcast_to(np.ones(1000, "f4"), (2**40, 1000)))
except KeyboardInterrupt:
    print("stopped")
"""


@pytest.mark.slow
@requires_64_bits
@requires_setitimer
def test_sigint_stops_call_after_import_on_non_main_thread():
    process = run_python(IMPORT_ON_THREAD_SCRIPT)
    assert process.stdout.strip() == "stopped", process.stderr


def call_minmax_from_signal_handler():
    mm.set_num_threads(2)
    huge_array = interrupts.make_huge_array()
    results = []

    def handle_alarm(*_):
        results.append(int(mm.sum(huge_array[:3000])))
        if len(results) == 3:
            raise TimeoutError
        signal.setitimer(signal.ITIMER_REAL, 0.02)

    signal.signal(signal.SIGALRM, handle_alarm)
    signal.setitimer(signal.ITIMER_REAL, 0.02)
    try:
        mm.max(huge_array)
    except TimeoutError:
        print(*results)


@pytest.mark.slow
@requires_64_bits
@requires_setitimer
def test_signal_handler_can_return_raise_or_call_minmax():
    assert run_in_subprocess(call_minmax_from_signal_handler) == "3000000 3000000 3000000"
