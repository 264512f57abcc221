"""Finds where the wall time goes, by looking at the threads' stacks from another thread."""

import _thread
import collections
import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from types import CodeType, FrameType
from typing import Any, NamedTuple

from trueno_cy._compiler.source import users_frame

_INTERVAL = 0.002  # seconds; a thread that holds the GIL makes it longer
_WAITING = ("threading", "queue", "selectors", "concurrent.futures.thread")


class Sample(NamedTuple):
    code: CodeType
    offset: int  # of the instruction
    line: int
    module: str  # of the library's function that the line has called, if that is in Python
    function: str


def _module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", ""))


class Sampler:
    def __init__(self, on_tick: Callable[[], None]) -> None:
        self.seconds: dict[Sample, float] = collections.defaultdict(float)
        self.globals: dict[str, dict[str, Any]] = {}  # by file
        self.wall_seconds = 0.0
        self._on_tick, self._opener = on_tick, _thread.get_ident()

    def _sample(self, innermost: FrameType) -> Sample | None:
        frame = users_frame(innermost)
        if frame is None:
            return None
        called, inner = ("", ""), innermost
        while inner is not frame and inner.f_back is not None:
            if called[0] != "importlib._bootstrap" and inner.f_code.co_filename != "<string>":
                called = _module_of(inner), inner.f_code.co_name
            inner = inner.f_back
        self.globals[frame.f_code.co_filename] = frame.f_globals
        return Sample(frame.f_code, frame.f_lasti, frame.f_lineno or 0, *called)

    def _tick(self, seconds: float) -> None:
        """The threads that are at work share the time."""
        frames = sys._current_frames()
        del frames[_thread.get_ident()]
        busy = [self._sample(x) for x in frames.values() if _module_of(x) not in _WAITING]
        samples = list(filter(None, busy))
        if not samples and self._opener in frames:
            samples = list(filter(None, [self._sample(frames[self._opener])]))
        for sample in samples:
            self.seconds[sample] += seconds / len(samples)
        self._on_tick()

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """The thread is not one of `threading`, where the program could find it and wait for it."""
        going, stopped = _thread.allocate_lock(), _thread.allocate_lock()
        began = time.perf_counter()

        def watch() -> None:
            last = began
            try:
                while not going.acquire(timeout=_INTERVAL):
                    previous, last = last, time.perf_counter()
                    self._tick(last - previous)
            finally:
                stopped.release()

        going.acquire(), stopped.acquire()
        _thread.start_new_thread(watch, ())
        try:
            yield
        finally:
            self.wall_seconds = time.perf_counter() - began
            going.release()
            stopped.acquire(timeout=1)  # a forked child has no such thread
