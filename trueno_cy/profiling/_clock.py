"""The time of a step: the host's, or the GPU's once it can tell."""

import collections
import sys
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from trueno_cy.profiling._lock import lock

_MOST_WAITING = 1024


class Span(Protocol):
    """A stretch of the GPU's time, between two events."""

    def ns(self) -> int:
        """Wait for its end, and return its length."""


def _gpu_timing() -> Any:
    """Return the module of CUDA events, which is loaded by the time anything is launched."""
    return sys.modules.get("trueno_cy._cuda.timing")


def gpu_mark(wanted: bool) -> Any:
    timing = _gpu_timing()
    return timing.mark() if wanted and timing else None


class Clock:
    """Holds samples back until the GPU has timed them."""

    def __init__(self) -> None:
        self.is_immediate = False
        self._waiting = collections.deque[tuple[Sequence[Span], Callable[[int], None]]]()

    def measure(self, mark: Any, began: int, ended: int, add: Callable[[int, str], None]) -> None:
        """Pass on the GPU's time if kernels were launched since the start, else the host's."""
        timing = _gpu_timing()
        if span := timing and timing.span_since(mark, began):
            self.when_timed([span], lambda ns: add(ns, "gpu"))
            return
        add(ended - began, "cpu")
        if timing and self.is_immediate:
            timing.wait()

    def when_timed(self, spans: Sequence[Span], deliver: Callable[[int], None]) -> None:
        self._waiting.append((spans, deliver))
        # The oldest is long finished, since a driver queues about this many launches.
        self.settle(0 if self.is_immediate else _MOST_WAITING)

    def settle(self, leave: int = 0) -> None:
        with lock:
            while len(self._waiting) > leave:
                spans, deliver = self._waiting.popleft()
                deliver(sum(span.ns() for span in spans))

    def clear(self) -> None:
        self._waiting.clear()
