"""Which kernels a call ran, and a Dask scheduler that refuses to run."""

import contextlib

import dask
import numpy as np

from trueno_cy._dispatch import fallback as dispatch
from trueno_cy._dispatch import interop


class Kernels:
    """The names of the calls on ndarrays of more than a sample's one element, and of fallbacks."""

    def __init__(self):
        self.names, self.fallbacks = [], []

    def call(self, call):
        if not any(interop.library_of(x) for x in call.arguments):
            result = call.run()
            if any(np.size(x) > 1 for x in (*call.arguments, result) if type(x) is np.ndarray):
                self.names.append(call.operation.__name__)
            return result
        return call.run()

    def fallback(self, name, reason):
        self.fallbacks.append(name)


@contextlib.contextmanager
def kernels():
    with dispatch.observing(seen := Kernels()):
        yield seen


def _refuse(*arguments, **keywords):
    raise AssertionError("a Dask graph was computed")


def lazily(function, /, *arguments, **keywords):
    """Call a function that must compute nothing."""
    with dask.config.set(scheduler=_refuse):
        return function(*arguments, **keywords)


def computed(lazy):
    """Return the value of a Dask array, which must be what the array announced."""
    if isinstance(lazy, tuple):
        return tuple(map(computed, lazy))
    assert interop.library_of(lazy) == "dask"
    value = lazy.compute(scheduler="synchronous")
    assert (value.dtype, value.ndim) == (lazy.dtype, lazy.ndim)
    assert all(np.isnan(n) or n == m for n, m in zip(lazy.shape, value.shape, strict=True))
    return value
