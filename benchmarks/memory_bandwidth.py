"""The bandwidth limit: the time to read a workload's inputs and write its outputs once."""

import ctypes
import functools
import os
import tempfile
from collections.abc import Callable

import numpy as np
from build_helpers import compile_library

CALL_SECONDS = 60e-9  # an empty extension call that returns a NumPy scalar
OUTPUT_SECONDS = 50e-9  # each further output, or one that is an array
MIN_PARALLEL_BYTES = 512 << 10
CACHE_LINE_BYTES = 64


@functools.cache
def load_stream_function() -> Callable[..., float]:
    with tempfile.TemporaryDirectory() as build_directory:
        library = compile_library("memory_bandwidth", build_directory, "-march=native", "-pthread")
        function = ctypes.CDLL(library).measure_stream_seconds
    function.restype = ctypes.c_double
    function.argtypes = [ctypes.c_void_p, ctypes.c_size_t] * 2 + [ctypes.c_int, ctypes.c_long]
    return function


def count_read_bytes(a: np.ndarray) -> int:
    start, end = np.lib.array_utils.byte_bounds(a)
    strides = [abs(stride) for stride, length in zip(a.strides, a.shape, strict=True) if length > 1]
    return min(end - start, a.size * min([*strides, CACHE_LINE_BYTES]))


def measure_limit(
    inputs: list[np.ndarray], outputs: list[np.ndarray], trial_bytes: int = 200 << 20
) -> float:
    """Returns the best time, in seconds, to stream `inputs` and `outputs` with no arithmetic."""
    write_bytes = sum(output.nbytes for output in outputs)
    read_bytes = max(sum(map(count_read_bytes, inputs)), write_bytes)
    source = np.ones(read_bytes, np.uint8)
    destination = np.ones(write_bytes, np.uint8)
    repeat_count = max(2, trial_bytes // max(read_bytes, 4096))
    stream = functools.partial(
        load_stream_function(), source.ctypes.data, read_bytes, destination.ctypes.data, write_bytes
    )
    thread_counts = {1, len(os.sched_getaffinity(0))} if read_bytes >= MIN_PARALLEL_BYTES else {1}
    seconds = min(stream(count, repeat_count) for count in thread_counts for _ in range(2))
    return CALL_SECONDS + OUTPUT_SECONDS * (len(outputs) - (outputs[0].ndim == 0)) + seconds
