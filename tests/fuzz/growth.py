"""What many calls leave behind. It needs a process in which nothing else allocates."""

import ctypes
import gc
import sys

import numpy as np

import trueno_cy as tc
from tests.fuzz.drivers import calls

libc = ctypes.CDLL(None)


class _Mallinfo(ctypes.Structure):
    _fields_ = [("fields", ctypes.c_int * 10)]


def _malloced_bytes():
    """Unlike resident pages, these do not move with the system's paging."""
    libc.mallinfo.restype = _Mallinfo
    fields = libc.mallinfo().fields
    return fields[4] + fields[7]  # mapped, and in use in the heaps


def _raises(function, *arguments):
    try:
        function(*arguments)
    except (TypeError, ValueError):
        return
    raise AssertionError(f"{function} accepted its arguments")


def growth(count, *more_work):
    """Return the largest change in a reference count, and the new Python blocks and C bytes."""
    x, number, out = np.ones((4, 8), np.float32), 2.5, np.empty((4, 8), np.float32)
    viewing = tc.fuse(lambda x: np.asarray(x[1:] * number).sum())
    work = [
        *calls(4),
        *more_work,
        lambda: tc.add(x, number, out=out),
        lambda: tc.add(x, np.float32(1)),
        lambda: tc.sum(x),
        lambda: tc.minmax(x, axis=0),
        lambda: tc.multiply(x, 1j),
        lambda: tc.add([1, 2], x[0, :2], out=out[0, :2], where=np.ones(2, bool)),
        lambda: viewing(x),
        lambda: _raises(tc.add, x, x.T),
        lambda: _raises(tc.matmul, x, x),
    ]

    def counts():
        gc.collect()
        return [sys.getrefcount(item) for item in (x, out, x.dtype, number, tc.add, tc.sum)]

    def repeat(times):
        for _ in range(times // len(work)):
            for call in work:
                call()

    repeat(2000)
    before, blocks, malloced = counts(), sys.getallocatedblocks(), _malloced_bytes()
    repeat(count)
    references = max(abs(new - old) for new, old in zip(counts(), before, strict=True))
    return references, sys.getallocatedblocks() - blocks, _malloced_bytes() - malloced
