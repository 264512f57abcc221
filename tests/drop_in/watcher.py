"""An observer that tells the calls our kernels ran from those handed to NumPy."""

import contextlib
from collections import Counter

from trueno_cy._dispatch import fallback as dispatch
from trueno_cy.numpy._wrappers import NumpyWrapper


class Watcher:
    def __init__(self):
        self.kernels = Counter()  # calls of swapped functions that ended with no fallback
        self.fallbacks = []  # (name, reason)

    def call(self, call):
        before = len(self.fallbacks)
        result = call.run()
        if isinstance(call.operation, NumpyWrapper) and len(self.fallbacks) == before:
            self.kernels[call.operation.__name__] += 1
        return result

    def fallback(self, name, reason):
        self.fallbacks.append((name, reason))


@contextlib.contextmanager
def watching():
    with dispatch.observing(watcher := Watcher()):
        yield watcher
