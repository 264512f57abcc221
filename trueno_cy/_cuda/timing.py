"""CUDA events, by which a profiler times kernels and not their launches."""

from collections.abc import Callable
from typing import Any

from trueno_cy._cuda import driver as _driver
from trueno_cy._cuda.context import last_launch, launch_now
from trueno_cy._dispatch import dispatcher
from trueno_cy._dispatch.listeners import Audience, now_ns

_spare_events: list[Any] = []


class Mark:
    """The moment when the GPU has finished all that was launched before this was made."""

    def __init__(self) -> None:
        with _driver.device() as driver:
            try:
                self.event = _spare_events.pop()
            except IndexError:
                self.event = driver.Event()
                _driver.immortal.append(self.event)
            self.event.record()

    def __del__(self, recycle: Callable[[Any], None] = _spare_events.append) -> None:
        if hasattr(self, "event"):
            recycle(self.event)


class Span:
    """The GPU's time from a mark until now."""

    def __init__(self, start: Mark) -> None:
        self._start, self._end = start, Mark()

    def ns(self) -> int:
        """Wait for its end, and return its length."""
        with _driver.device():
            self._end.event.synchronize()
            return max(round(1e6 * self._end.event.time_since(self._start.event)), 0)


class _Waited:
    """Stands in for a span that began before the GPU was started, and so has no mark."""

    def __init__(self, began: int) -> None:
        wait()
        self._ns = now_ns() - began

    def ns(self) -> int:
        return self._ns


def launch(*arguments: Any) -> None:
    """Launch a compiled kernel, between two events if a profiler is recording the call."""
    observer: object = dispatcher.get_observer()
    if isinstance(observer, Audience) and observer.wants_launches():
        start = Mark()
        launch_now(*arguments)
        observer.launched(Span(start))
    else:
        launch_now(*arguments)


def mark() -> Mark | None:
    return Mark() if _driver.is_started() else None


def span_since(start: Mark | None, began: int) -> Span | _Waited | None:
    """Return the span from a mark that was made at `began`, or None if no kernel has run since."""
    if last_launch() < began or not _driver.is_started():
        return None
    return _Waited(began) if start is None else Span(start)


def wait() -> None:
    if _driver.is_started():
        _driver.synchronize()
