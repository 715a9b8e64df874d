"""The caller's flush-to-zero and rounding modes do not affect results, and are preserved."""

import ctypes
import platform
import struct
import sys
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import pytest

import minmax as mm
from support.arrays import (
    FLOAT_DTYPES,
    choose_random_values,
    layout_fortran,
    layout_original,
    make_nans,
    make_random_array,
    make_special_values,
    make_subnormals,
    parametrize_dtype,
)
from support.assertions import get_result_signature
from support.calls import iterate_isas
from support.reference import ALL_OPS
from support.subprocesses import run_python


class ControlRegister(NamedTuple):
    """The byte offset of the vector unit's control register in `fenv_t`, and its bit masks."""

    offset: int
    flush_to_zero: int
    round_toward_zero: int
    control: int


X86_BITS = {"flush_to_zero": 0x8040, "round_toward_zero": 0x6000, "control": 0xFFC0}
ARM_BITS = {"flush_to_zero": 1 << 24, "round_toward_zero": 3 << 22, "control": 0x07C09F00}
REGISTER = {
    ("linux", "x86_64"): ControlRegister(28, **X86_BITS),
    ("darwin", "x86_64"): ControlRegister(4, **X86_BITS),
    ("linux", "aarch64"): ControlRegister(0, **ARM_BITS),
    ("linux", "armv6l"): ControlRegister(0, **ARM_BITS),
    ("linux", "armv7l"): ControlRegister(0, **ARM_BITS),
    ("linux", "armv8l"): ControlRegister(0, **ARM_BITS),  # a 32-bit process on a 64-bit kernel
    ("darwin", "arm64"): ControlRegister(8, **ARM_BITS),
}.get((sys.platform, platform.machine()))

pytestmark = pytest.mark.skipif(
    REGISTER is None, reason="the layout of fenv_t is unknown on this platform"
)


def get_fp_environment():
    state = ctypes.create_string_buffer(64)
    assert ctypes.CDLL(None).fegetenv(state) == 0
    return state


def get_control_bits():
    return struct.unpack_from("I", get_fp_environment(), REGISTER.offset)[0] & REGISTER.control


@contextmanager
def set_control_bits(bits):
    before = get_fp_environment()
    changed = get_fp_environment()
    (register,) = struct.unpack_from("I", changed, REGISTER.offset)
    struct.pack_into("I", changed, REGISTER.offset, register | bits)
    ctypes.CDLL(None).fesetenv(changed)
    try:
        yield
    finally:
        ctypes.CDLL(None).fesetenv(before)


# The std of subnormal float64 values is an OverflowError in an Accumulator.
ACCUMULATED_OPS = tuple(op for op in ALL_OPS if op != "std")


def compute_all_results(a):
    results = [getattr(mm, op)(a) for op in (*ALL_OPS, "minmax", "argminmax")]
    for view, axis in ((a[0], 0), (layout_original(a), 1), (layout_fortran(a), 1)):
        accumulator = mm.Accumulator(ACCUMULATED_OPS, axis=axis)
        accumulator.update(view, offset=0)
        accumulator.merge(accumulator)
        results += [getattr(mm, op)(view, axis) for op in ALL_OPS]
        results += [
            accumulator.result(),
            mm.minmax(view, axis),
            mm.nanminmax(view, axis),
            mm.count(view, axis, nodata=0),
            mm.count(view, axis, nodata=a[0, 0]),
            mm.min(view, axis, initial=a[0, 0]),
            mm.reduce_bins(view, ALL_OPS, size=9, axis=axis),
            mm.max_mask(view, axis),
            mm.min_backward(a[0, 0], view, axis),
        ]
    return get_result_signature(tuple(results))


def test_set_control_bits_enables_flush_to_zero():
    tiny = sys.float_info.min
    with set_control_bits(REGISTER.flush_to_zero):
        half = tiny / 2
    assert half == 0 < tiny / 2


@parametrize_dtype(FLOAT_DTYPES)
@pytest.mark.parametrize("mode", ["flush_to_zero", "round_toward_zero"])
def test_functions_ignore_and_preserve_fp_mode(mode, dtype):
    for a in (
        choose_random_values(make_subnormals(dtype), (19, 70)),
        make_random_array((19, 70), dtype),
    ):
        for _ in iterate_isas():
            expected = compute_all_results(a)
            with set_control_bits(getattr(REGISTER, mode)):
                before = get_control_bits()
                results = compute_all_results(a)
                assert get_control_bits() == before
            assert results == expected


def test_nanargmin_error_preserves_fp_mode(isa):
    with set_control_bits(REGISTER.flush_to_zero):
        before = get_control_bits()
        with pytest.raises(ValueError, match="empty="):
            mm.nanargmin(make_nans(np.dtype("f4")))
        assert get_control_bits() == before


@parametrize_dtype(FLOAT_DTYPES)
def test_reductions_set_no_fp_exception_flag(dtype, isa):
    libm = ctypes.CDLL(None)
    a = choose_random_values(make_special_values(dtype), (19, 70))
    invalid_divide_or_overflow = 0x0D if platform.machine() == "x86_64" else 0x07
    for op in ALL_OPS:
        for axis in (None, 0, 1):
            libm.feclearexcept(invalid_divide_or_overflow)
            getattr(mm, op)(a, axis)
            assert libm.fetestexcept(invalid_divide_or_overflow) == 0, (op, axis)


def test_worker_threads_do_not_inherit_flush_to_zero():
    process = run_python(
        f"import sys\nsys.path[:0] = {sys.path!r}\n"
        "import numpy as np, minmax as mm, test_fp_environment as module\n"
        "a = np.ones((3000, 1000), 'u4').view('f4')\n"
        "mm.set_num_threads(4)\n"
        "with module.set_control_bits(module.REGISTER.flush_to_zero):\n"
        "    sums = [mm.sum(a, 1) for _ in range(2)]\n"
        "sums += [mm.sum(a, 1) for _ in range(2)]\n"
        "print(np.unique(np.array(sums).view('u4')))"
    )
    assert process.stdout.strip() == "[1000]", process.stderr
