"""Counting what a call costs the host, and what it asks of the emulated driver."""

import sys

from tests.gpu.emulator.controls import controls


def driver_calls(call):
    """Return how many kernels a call launches, and how often it waits for the GPU."""
    before = controls().launches, controls().waits
    call()
    return controls().launches - before[0], controls().waits - before[1]


def python_calls(call):
    """Return the names of the package's Python functions that a call runs."""
    names = []

    def note(frame, event, _):
        if event == "call" and frame.f_globals["__name__"].startswith("trueno_cy"):
            names.append(frame.f_code.co_name)

    sys.setprofile(note)
    try:
        call()
    finally:
        sys.setprofile(None)
    return names
