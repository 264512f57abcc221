"""The counters and settings of the emulated driver. A real one has none, so their tests skip."""

import contextlib
import ctypes
import os

import pytest

_FIELDS = """launches waits pinned_copies used_bytes total_bytes multiprocessors capability is_idle
    owner_of_pointers"""


class Controls(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_long) for name in _FIELDS.split())


def controls():
    if "EMULATED_CUDA" not in os.environ:
        pytest.skip("this needs the emulated driver")
    return Controls.in_dll(ctypes.CDLL("libcuda.so.1"), "emulated_controls")


@contextlib.contextmanager
def set_to(name, value):
    before = getattr(controls(), name)
    setattr(controls(), name, value)
    try:
        yield
    finally:
        setattr(controls(), name, before)
