"""Counting the copies between the host and the device."""

import contextlib

from trueno_cy._dispatch import fallback as dispatch


class _Counter:
    def __init__(self):
        self.transfers = []

    def call(self, call):
        return call.run()

    def fallback(self, name, reason):
        raise AssertionError(f"{name} fell back to NumPy: {reason}")

    def transfer(self, direction, nbytes):
        self.transfers.append((direction, nbytes))


@contextlib.contextmanager
def transfers():
    """Yield a list that gains (direction, bytes) for each transfer."""
    counter = _Counter()
    with dispatch.observing(counter):
        yield counter.transfers


@contextlib.contextmanager
def no_transfers():
    with transfers() as made:
        yield
    assert made == []
