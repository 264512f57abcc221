"""``run --report``: the user's lines by wall time, whether each ran on our kernels, and why not."""

import ast
import collections
import contextlib
import dis
import functools
import inspect
import linecache
import operator
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from types import CodeType
from typing import Any, TextIO

from trueno_cy._compiler import models, observing, reasons
from trueno_cy._compiler.observing import Pass, Place, Step
from trueno_cy._compiler.reasons import Reason
from trueno_cy._compiler.sampling import Sample, Sampler
from trueno_cy._compiler.source import users_frame
from trueno_cy._text import counted, duration, one_line, print_text, source_at

_MOST_LINES = 20
_LEAST_SHARE = 0.005
_NOTABLE_SHARE = 0.1  # of a site's work; a quicker call of NumPy's, such as `reshape`, is no reason
# Hearing of an event takes some microseconds, so the machine tells only of so many.
_MOST_EVENTS, _EVENTS_PER_TICK, _FREE_EVENTS = 200, 1, 4
_FUSED = Reason("", True)
_PYTHON = Reason("Python's own work, with no operation on whole arrays")
# Only NumPy's work on a large array lets the sampler in during one of these.
_OF_INSTRUCTIONS = {
    "BINARY_SUBSCR": reasons.FANCY,
    "STORE_SUBSCR": Reason("NumPy does this write: slices and np.where are fused"),
    "BINARY_OP": Reason("NumPy does this operator: use plain arrays of floats or integers"),
}
_VERDICTS = {frozenset([True]): "yes", frozenset([False]): "no", frozenset([True, False]): "partly"}


class _Notes(observing.Listener):
    def __init__(self) -> None:
        self.reasons: dict[Place, dict[Reason, None]] = collections.defaultdict(dict)
        # For the line at which a site starts, the seconds that it took for each line and reason.
        self.work: dict[Place, dict[tuple[Place, Reason], float]] = collections.defaultdict(
            lambda: collections.defaultdict(float)
        )
        self._calls: dict[int, tuple[Place, Reason, float]] = {}  # by thread
        self._heard, self._allowance = collections.Counter[Place](), _MOST_EVENTS

    def _spend(self, place: Place) -> None:
        self._heard[place] += 1
        self._allowance -= self._heard[place] > _FREE_EVENTS
        if self._allowance <= 0 and not self.is_paused:
            observing.pause(self, True)

    def refill(self) -> None:
        self._allowance = min(max(self._allowance, 0) + _EVENTS_PER_TICK, _MOST_EVENTS)
        if self.is_paused and self._allowance >= _MOST_EVENTS // 8:
            observing.pause(self, False)

    def _note_work(self, places: list[Place], reason: Reason, seconds: float) -> None:
        if (frame := users_frame(sys._getframe())) is not None:
            start = frame.f_code.co_filename, frame.f_lineno
            self._spend(start)
            for place in places:
                place = start if place[0] == models.__file__ else place
                self.work[start][place, reason] += seconds / len(places)
                if reason.on_kernels:
                    self.reasons[place][reason] = None

    def run_pass(self, described: Pass, work: Callable[[], Any]) -> Any:
        began, result = time.thread_time(), work()
        places = [(x.filename, x.line) for x in described.values if x.name]
        self._note_work(places, _FUSED, time.thread_time() - began)
        return result

    def note_kernel(self, place: Place) -> None:
        self._note_work([place], _FUSED, 0)

    def note_call(self, place: Place, callee: Any) -> None:
        reason = reasons.FANCY if callee is operator.getitem else reasons.of_callee(callee)
        if reason is None or reason.is_pythons or callee in reasons.OPERATORS:
            self._spend(place)
        else:
            self._calls[threading.get_ident()] = place, reason, time.thread_time()

    def note_return(self) -> None:
        if call := self._calls.pop(threading.get_ident(), None):
            self._note_work([call[0]], call[1], time.thread_time() - call[2])

    def note_deferred_pass(self, place: Place, operations: list[str], inputs: str) -> None:
        self._note_work([place], _FUSED, 0)

    def note_break(self, place: Place, step: Step) -> None:
        self._spend(place)
        if (reason := reasons.of_step(step)) and reason is not reasons.ATTRIBUTE:
            self.reasons[place][reason] = None

    def note_refusal(self, body: Any, pc: int, is_helper: bool) -> None:
        self._spend((body.filename, body.line_of(pc)))


def _resolved(node: ast.expr, names: dict[str, Any]) -> Any:
    """Return what a dotted global name stands for, with none of the program's code run."""
    if type(node) is ast.Attribute:
        owner = _resolved(node.value, names)
        if type(owner).__module__.startswith("numpy.random"):
            return getattr(owner, node.attr, None)
        return inspect.getattr_static(owner, node.attr, None) if owner is not None else None
    return names.get(node.id) if type(node) is ast.Name else None


def _is_element(node: ast.AST) -> bool:
    if type(node) is not ast.Subscript:
        return False
    parts = list(ast.walk(node.slice))
    return ast.Name in map(type, parts) and ast.Slice not in map(type, parts)


class _Lines:
    """Joins the samples with what the machine told, and with the source where it told nothing."""

    def __init__(self, sampler: Sampler, notes: _Notes) -> None:
        self._sampler, self._notes = sampler, notes
        self.seconds: dict[Place, float] = collections.defaultdict(float)
        self._sampled: dict[Place, dict[Reason, None]] = collections.defaultdict(dict)
        self._in_sites: set[Place] = set()
        self._loops: dict[Place, range] = {}
        self._nodes = functools.cache(self._parse)
        for sample, seconds in list(sampler.seconds.items()):
            self._add(sample, seconds)

    def _parse(self, filename: str) -> list[Any]:
        try:
            with warnings.catch_warnings(action="ignore"):
                return list(ast.walk(ast.parse("".join(linecache.getlines(filename)))))
        except (SyntaxError, ValueError, RecursionError):
            return []

    def _loop_around(self, place: Place) -> Any:
        loops = [x for x in self._nodes(place[0]) if type(x) in (ast.For, ast.While)]
        around = [x for x in loops if x.lineno <= place[1] <= x.end_lineno]
        return max(around, key=lambda loop: loop.lineno, default=None)

    def _add(self, sample: Sample, seconds: float) -> None:
        place = sample.code.co_filename, sample.line or sample.code.co_firstlineno
        library = reasons.of_library(sample.module, sample.function)
        is_librarys = sample.module and not sample.module.startswith("trueno_cy")
        if _is_in_site(sample.code, sample.offset):
            work = self._notes.work.get(place, {})
            if total := sum(work.values()):
                for (line, reason), share in work.items():
                    self.seconds[line] += seconds * share / total
                    if share > _NOTABLE_SHARE * total:
                        self._notes.reasons[line][reason] = None
                return
            self._in_sites.add(place)
        if is_librarys:
            self._sampled[place][library] = None
        elif found := _OF_INSTRUCTIONS.get(dis.opname[sample.code.co_code[sample.offset]]):
            self._sampled[place][found] = None
        elif loop := self._loop_around((place[0], _line_jumped_to(sample.code, sample.offset))):
            # Python lets the sampler in only here, wherever in the body the time went.
            place = place[0], loop.lineno
            self._loops[place] = range(loop.lineno, loop.end_lineno + 1)
        self.seconds[place] += seconds

    def reasons_for(self, place: Place) -> list[Reason]:
        lines = self._loops.get(place, range(place[1], place[1] + 1))
        heard = [x for line in lines for x in self._notes.reasons.get((place[0], line), ())]
        nodes = [x for x in self._nodes(place[0]) if getattr(x, "lineno", 0) in lines]
        names = self._sampler.globals.get(place[0], {})
        callees = [_resolved(x.func, names) for x in nodes if type(x) is ast.Call]
        called = [x for x in map(reasons.of_callee, filter(callable, callees)) if x]
        sampled = list(self._sampled.get(place, ()))
        if not (heard or sampled) and self._loop_around(place) and any(map(_is_element, nodes)):
            return [reasons.ELEMENTS]
        otherwise = _FUSED if place in self._in_sites and place not in self._loops else _PYTHON
        return list(dict.fromkeys(heard or sampled or called or [otherwise]))


@functools.lru_cache(maxsize=1024)
def _line_jumped_to(code: CodeType, offset: int) -> int:
    """Return 0 unless the instruction ends a turn of a loop."""
    if "BACKWARD" not in dis.opname[code.co_code[max(offset, 0)]]:
        return 0
    jump = next(x for x in dis.get_instructions(code) if x.offset == offset)
    return next(
        (line or 0 for start, end, line in code.co_lines() if start <= jump.argval < end), 0
    )


def _is_in_site(code: CodeType, offset: int) -> bool:
    """A guard has no width in the source."""
    for index, (_, _, start, end) in enumerate(code.co_positions()):
        if 2 * index == offset:
            return start == end and dis.opname[code.co_code[offset]] == "UNARY_NEGATIVE"
    return False


def _text(sampler: Sampler, notes: _Notes, folder: str) -> str:
    lines, wall = _Lines(sampler, notes), sampler.wall_seconds
    ranked = sorted(lines.seconds.items(), key=lambda pair: -pair[1])
    shown = [pair for pair in ranked[:_MOST_LINES] if pair[1] >= _LEAST_SHARE * wall]
    rows, ours = [], 0.0
    for place, seconds in shown:
        found = lines.reasons_for(place)
        verdict = _VERDICTS[frozenset(reason.on_kernels for reason in found)]
        ours += seconds * (verdict == "yes")
        where = f"{place[0].removeprefix(folder)}:{place[1]}"
        figures = f"{seconds / wall:7.1%}  {duration(seconds * 1e9):>8}  {verdict:<7}"
        rows.append(f"{figures}  {where}  {source_at(*place)}".rstrip())
        rows += [" " * 30 + x.text for x in found if not x.on_kernels][:3]
    heading = f"trueno_cy report: {duration(wall * 1e9)} of wall time"
    if not shown:
        return f"{heading}, too little of it in your own lines to rank them"
    rest = max(wall - sum(seconds for _, seconds in shown), 0)
    others = f"{counted(len(ranked) - len(shown), 'other line')}, and time outside your code"
    rows = [
        f"{heading}, {ours / wall:.0%} of it in lines that ran wholly on our kernels",
        "  share      time  kernels  line",
        *rows,
        f"{rest / wall:7.1%}  {duration(rest * 1e9):>8}  {'':<7}  {others}",
    ]
    return "\n".join(map(one_line, rows))


@contextlib.contextmanager
def reporting(stream: TextIO | None = None) -> Iterator[None]:
    """Print a report of the block to `stream`, or to stderr, even if it raises."""
    stream, notes, process = stream or sys.stderr, _Notes(), os.getpid()
    sampler, folder = Sampler(notes.refill), ""
    with contextlib.suppress(OSError):  # the working directory may have been removed
        folder = os.path.join(os.getcwd(), "")
    try:
        with observing.listening(notes), sampler.running():
            yield
    finally:
        if os.getpid() == process:
            print_text(_text(sampler, notes, folder), stream)
