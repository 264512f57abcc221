"""``run --check``: has NumPy redo what the kernels do, and names the first line that differs.

Both get the same inputs at each operation. So neither cancellation, nor a comparison that rounding
flips, can make a difference grow.
"""

import contextlib
import importlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any, TextIO

import numpy as np

from trueno_cy._compiler import observing
from trueno_cy._compiler.agreement import Call, difference, difference_of_call
from trueno_cy._compiler.observing import Pass, Place, Step, Value
from trueno_cy._compiler.source import users_frame
from trueno_cy._compiler.warning_filters import current_filters
from trueno_cy._dispatch import dispatcher
from trueno_cy._ops.elementwise.table import ROWS
from trueno_cy._text import counted, one_line, print_text, source_at

_ULPS = 16  # our bound and NumPy's, together
_ULPS_OF_SCIPY = 8192  # in the tails
_OTHER_PROGRAMS: dict[str, Callable[..., Any]] = {
    "norm_2": np.linalg.norm,
    "first_true": np.argmax,
    "first_false": np.argmin,
}
_NOT_UNIQUE = ("eigh", "svd", "qr")  # signs


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """`warnings.catch_warnings` would make the program repeat the warnings that it has given."""
    rule: Any = ("ignore", None, Warning, None, 0)
    filters = current_filters()
    filters.insert(0, rule)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        filters.remove(rule)


def _copied(value: Any) -> Any:
    if type(value) in (tuple, list):
        return type(value)(map(_copied, value))
    return value.copy("K") if type(value) is np.ndarray else value


def _is_plain(value: Any) -> bool:
    if type(value) in (tuple, list):
        return all(map(_is_plain, value))
    kinds = (np.generic, np.dtype, int, float, str, type, type(None))
    return type(value) is np.ndarray or isinstance(value, kinds)


def _operate(value: Value, operands: list[Any]) -> tuple[Any, str | None]:
    """Return our result of one operation, and how NumPy's differs."""
    if value.name == "roll":
        array, shifts = value.detail
        return np.roll(array, shifts, tuple(range(array.ndim))), None
    if value.name == "take":
        return value.detail[0][value.detail[1]], None
    if value.detail is None:
        return operands[0].astype(value.dtype), None
    ours, op = value.detail.run(operands, None), ROWS[value.detail.row]
    numpy_func, ulps = getattr(np, str(value.name), None), _ULPS * (op.ulp > 0)
    if op.promotion == "scipy" and "scipy.special" in sys.modules:
        numpy_func = getattr(importlib.import_module("scipy.special"), op.name, None)
        ulps = _ULPS_OF_SCIPY
    if numpy_func is None:
        return ours, None
    ulps = _ULPS if value.name == "power" else ulps  # NumPy's need not be exact where ours is
    theirs = np.asarray(numpy_func(*operands)).astype(value.dtype, copy=False)
    return (theirs, None) if ours is None else (ours, difference(ours, theirs, ulps))


class Check(observing.Listener):
    """`found` says whether any result has differed."""

    def __init__(self, stream: TextIO) -> None:
        self.found, self.count, self._stream = False, 0, stream
        self._thread = threading.local()

    def _note(self, place: Place | None, name: str | None, how: str | None) -> None:
        if how is None or self.found:
            return
        self.found = True
        if place is None:
            frame = users_frame(sys._getframe())
            place = (frame.f_code.co_filename, frame.f_lineno) if frame else ("<unknown>", 0)
        lines = [f"{place[0]}:{place[1]}: {name} differs from NumPy's by more than rounding"]
        lines += [f"    {text}" for text in (source_at(*place), how) if text]
        print_text("trueno_cy check: " + "\n".join(map(one_line, lines)), self._stream)

    @contextlib.contextmanager
    def _inside(self) -> Iterator[None]:
        """The calls that a checked one makes are not checked again."""
        self._thread.is_inside = True
        try:
            yield
        finally:
            self._thread.is_inside = False

    def _is_idle(self) -> bool:
        return self.found or getattr(self._thread, "is_inside", False)

    def note_kernel(self, place: Place) -> None:
        self._thread.place = place

    def note_call(self, place: Place, callee: Any) -> None:
        self._thread.place = place

    def note_return(self) -> None:
        self._thread.place = None

    def note_break(self, place: Place, step: Step) -> None:
        self._thread.place = None

    def _evaluate(self, described: Pass) -> list[Any]:
        """Return what the pass should write, before it changes any input."""
        last_uses = {x: i for i, value in enumerate(described.values) for x in value.sources}
        results: dict[int, Any] = {}
        for i, value in enumerate(described.values):
            if value.name is None:
                results[i] = np.asarray(value.detail)
                continue
            results[i], how = _operate(value, [results[x] for x in value.sources])
            self._note((value.filename, value.line), value.name, how)
            for source in set(value.sources).difference(described.written):
                if last_uses[source] == i:
                    del results[source]
        return [np.broadcast_to(results[i], described.shape) for i in described.written]

    def run_pass(self, described: Pass, work: Callable[[], Any]) -> Any:
        if self._is_idle():
            return work()
        self.count += 1
        with self._inside():
            with _quietly():
                expected = self._evaluate(described)
            result = work()
            with _quietly():
                self._compare(described, expected, result)
        return result

    def _compare(self, described: Pass, expected: list[Any], result: Any) -> None:
        values = [described.values[i] for i in described.written]
        if described.reduction is None:
            for value, ours, theirs in zip(values, result, expected, strict=True):
                self._note((value.filename, value.line), value.name, difference(ours, theirs, 0))
            return
        program, outline, ddof = described.reduction
        numpy_func = _OTHER_PROGRAMS.get(program.name) or getattr(np, program.name)
        keywords = {"axis": 1} | ({"ddof": ddof} if ddof else {})
        call = Call(numpy_func, (expected[0].reshape(outline.shape),), keywords)
        place = vars(self._thread).pop("place", None) or (values[0].filename, values[0].line)
        self._note(place, program.name, difference_of_call(result, call))

    # What follows is for the dispatcher, which products and all other calls pass through.
    def call(self, call: dispatcher.Call) -> Any:
        numpy_func, name = getattr(call.operation, "_numpy_func", None), call.operation.__name__
        given = call.arguments, list(call.keywords.values())
        if self._is_idle() or numpy_func is None or name in _NOT_UNIQUE or not _is_plain(given):
            return call.run()
        place = vars(self._thread).pop("place", None)
        keywords = {key: _copied(x) for key, x in call.keywords.items()}
        again = Call(numpy_func, _copied(call.arguments), keywords)
        with self._inside():
            result = call.run()
            with _quietly():
                self._note(place, name, difference_of_call(result, again))
        self.count += 1
        return result

    def fallback(self, name: str, reason: str) -> None:
        pass

    def transfer(self, direction: str, nbytes: int) -> None:
        pass

    def wants_launches(self) -> bool:
        return False


@contextlib.contextmanager
def checking(stream: TextIO | None = None) -> Iterator[Check]:
    """Check the block's work. The first difference goes to `stream`, or to stderr, at once."""
    check, displaced = Check(stream := stream or sys.stderr), dispatcher.get_observer()
    dispatcher.set_observer(check)
    try:
        with observing.listening(check):
            yield check
    finally:
        dispatcher.set_observer(displaced)
        if not check.found:
            verdict = f"no difference beyond rounding in {counted(check.count, 'result')}"
            nothing = "nothing ran on our kernels, so nothing was compared"
            print_text(f"trueno_cy check: {verdict if check.count else nothing}", stream)
