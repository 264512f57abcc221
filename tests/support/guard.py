"""Arrays next to unreadable pages: touching one byte too many kills the process."""

import ctypes
import mmap

import numpy as np

_PROT_NONE = 0


class GuardedPage:
    """Usable pages, `bytes`, between two that can be neither read nor written."""

    def __init__(self, pages=1):
        size = mmap.PAGESIZE
        whole = np.frombuffer(mmap.mmap(-1, (pages + 2) * size), np.uint8)
        mprotect = ctypes.CDLL(None, use_errno=True).mprotect
        mprotect.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
        for offset in (0, (pages + 1) * size):
            if mprotect(whole.ctypes.data + offset, size, _PROT_NONE):
                raise OSError(ctypes.get_errno(), "mprotect failed")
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
