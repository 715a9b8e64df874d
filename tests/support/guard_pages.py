"""Places arrays next to inaccessible pages, so that an out-of-bounds access is a segfault."""

import ctypes
import mmap
import sys

import numpy as np

GUARD_BYTES = 2**16  # a multiple of the page size on every platform
CAPACITY_BYTES = 2**22


def _make_inaccessible(region):
    address = ctypes.c_void_p(region.ctypes.data)
    size = ctypes.c_size_t(region.nbytes)
    if sys.platform == "win32":
        page_noaccess = 1
        old_protection = ctypes.byref(ctypes.c_ulong())
        assert ctypes.windll.kernel32.VirtualProtect(address, size, page_noaccess, old_protection)
    else:
        prot_none = 0
        assert ctypes.CDLL(None).mprotect(address, size, prot_none) == 0


class GuardedBuffer:
    """CAPACITY_BYTES of memory between two guard regions. It holds one array at a time."""

    def __init__(self):
        mapping = np.frombuffer(mmap.mmap(-1, CAPACITY_BYTES + 2 * GUARD_BYTES), np.uint8)
        self.data = mapping[GUARD_BYTES:-GUARD_BYTES]
        _make_inaccessible(mapping[:GUARD_BYTES])
        _make_inaccessible(mapping[-GUARD_BYTES:])

    def copy_array(self, a, at_end, step=1, order="C"):
        """Returns a copy of `a` adjacent to the upper guard if `at_end`, else to the lower one.

        Its strides are `step` times those of a contiguous array in `order`; `step` may be negative.
        """
        a = np.asarray(a)
        strides = [step * stride for stride in np.empty(a.shape, a.dtype, order).strides]
        last_offset = abs(step) * (a.size - 1) * a.itemsize
        offset = CAPACITY_BYTES - last_offset - a.itemsize if at_end else 0
        if step < 0:
            offset += last_offset
        copy = np.ndarray(a.shape, a.dtype, self.data, offset, strides)
        copy[...] = a
        return copy
