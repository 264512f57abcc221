"""Shows what the machine does to the profiler, the trace, `explain`, the report and the check."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._compiler import interpreter
from trueno_cy._compiler.body import Body
from trueno_cy._dispatch import dispatcher
from trueno_cy._dispatch.operation import PythonOperation

Place = tuple[str, int]  # a file's name and a line


class Value(NamedTuple):
    """Something that a pass reads or computes."""

    name: str | None  # NumPy's for the operation, or "cast" or "copy"; None for an input
    detail: Any  # an input's array or scalar; a loop; an array and its shifts or index
    sources: tuple[int, ...]  # places in the list of values
    dtype: np.dtype[Any]
    filename: str
    line: int


class Pass(NamedTuple):
    shape: tuple[int, ...]
    values: list[Value]
    written: tuple[int, ...]  # places in the list of values; what is reduced comes first
    reduction: Any  # None, or a program, an array of the shape (groups, length, width), and ddof


class Step(NamedTuple):
    """An instruction that Python does, as a call."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    keywords: dict[str, Any]


class Listener:
    """Hears of every thread's work. It must keep no array alive."""

    is_paused = False  # it may still hear what another listener asked for

    def run_pass(self, described: Pass, work: Callable[[], Any]) -> Any:
        """`work` returns the arrays that were written, or the result of the reduction."""
        return work()

    def note_kernel(self, place: Place) -> None:
        """The machine is about to compute a product or a reduction."""

    def note_call(self, place: Place, callee: Any) -> None:
        """The machine is about to call a function that changes nothing, ours or NumPy's."""

    def note_return(self) -> None:
        """That call has returned."""

    def note_break(self, place: Place, step: Step) -> None:
        """Python is about to do an instruction."""

    def note_refusal(self, body: Body, pc: int, is_helper: bool) -> None:
        """An instruction keeps a helper from being inlined, or a loop from being unrolled."""

    def note_deferred_pass(self, place: Place, operations: list[str], inputs: str) -> None:
        """A pass over another library's arrays is being made."""


_listeners: tuple[Listener, ...] = ()
_lock = threading.RLock()


def _tell_machine() -> None:
    interpreter.set_listening(not all(listener.is_paused for listener in _listeners))


def pause(listener: Listener, is_paused: bool) -> None:
    listener.is_paused = is_paused
    _tell_machine()


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    global _listeners
    try:
        with _lock:
            _listeners = (*_listeners, listener)
            _tell_machine()
        yield
    finally:
        with _lock:
            _listeners = tuple(other for other in _listeners if other is not listener)
            _tell_machine()


@functools.lru_cache(maxsize=256)
def _operation(name: str) -> PythonOperation:
    def fused(*inputs: Any, work: Callable[[], Any], operations: str) -> Any:
        return work()

    fused.__name__ = fused.__qualname__ = f"fuse:{name}"
    return PythonOperation(fused, None)


def run_pass(
    name: str, description: tuple[Any, ...], reduction: Any, work: Callable[[], Any]
) -> Any:
    """Run a pass as a call of its own. `description` has the first three fields of a `Pass`."""
    values = [Value(*fields) for fields in description[1]]
    if dispatcher.get_observer() is not None:
        inputs = [x.detail[0] if x.name else x.detail for x in values if not x.sources]
        operations = " ".join(x.name for x in values if x.name)
        work = functools.partial(_operation(name), *inputs, work=work, operations=operations)
    for listener in _listeners:
        described = Pass(description[0], values, description[2], reduction)
        work = functools.partial(listener.run_pass, described, work)
    return work()


def note_kernel(body: Body, pc: int) -> None:
    for listener in _listeners:
        listener.note_kernel((body.filename, body.line_of(pc)))


def note_call(body: Body, pc: int, callee: Any) -> None:
    for listener in _listeners:
        listener.note_call((body.filename, body.line_of(pc)), callee)


def note_return() -> None:
    for listener in _listeners:
        listener.note_return()


def note_break(
    body: Body,
    pc: int,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> None:
    for listener in _listeners:
        listener.note_break((body.filename, body.line_of(pc)), Step(function, arguments, keywords))


def note_refusal(body: Body, pc: int, is_helper: bool) -> None:
    for listener in _listeners:
        listener.note_refusal(body, pc, is_helper)


def note_deferred_pass(
    name: str, operations: list[str], text_for_inputs: str, filename: str, line: int
) -> None:
    """`text_for_inputs` is such as "2 dask arrays"."""
    for listener in _listeners:
        listener.note_deferred_pass((filename, line), operations, text_for_inputs)
