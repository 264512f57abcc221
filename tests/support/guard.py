"""Arrays next to unreadable pages: touching one byte too many kills the process."""

import ctypes
import mmap
import sys

import numpy as np


def _forbid(address, size):
    page = ctypes.c_void_p(address), ctypes.c_size_t(size)
    if sys.platform == "win32":
        no_access, before = 1, ctypes.c_ulong()
        if not ctypes.windll.kernel32.VirtualProtect(*page, no_access, ctypes.byref(before)):
            raise ctypes.WinError()
    elif ctypes.CDLL(None, use_errno=True).mprotect(*page, 0):
        raise OSError(ctypes.get_errno(), "mprotect failed")


class GuardedPage:
    """Usable pages, `bytes`, between two that can be neither read nor written."""

    def __init__(self, pages=1):
        size = mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, (pages + 2) * size), np.uint8)
        for offset in (0, (pages + 1) * size):
            _forbid(whole.ctypes.data + offset, size)
        self.bytes = whole[size:-size]

    def array(self, dtype, length, side):
        """Return an array that touches the guard at its `side`, "start" or "end"."""
        items = self.bytes.view(dtype)
        return {"start": items[:length], "end": items[len(items) - length :]}[side]

    def holding(self, values, side):
        """Return such an array with a copy of `values`."""
        array = self.array(values.dtype, len(values), side)
        array[:] = values
        return array
