"""Adds up the calls that the dispatcher reports."""

import functools
import threading
from typing import Any, NamedTuple

from trueno_cy._dispatch.dispatcher import Call
from trueno_cy._dispatch.listeners import Entry, Recorder, Tally
from trueno_cy.profiling._chrome import Event
from trueno_cy.profiling._clock import Clock, Span
from trueno_cy.profiling._limits import working_set_of
from trueno_cy.profiling._lock import lock
from trueno_cy.profiling._stats import BrickStats
from trueno_cy.profiling._work import Figures


class Label(NamedTuple):
    """What samples have in common that are added up together and share the machine's limits."""

    name: str
    kind: str  # "call" or "brick"
    device: str  # "cpu", "gpu", or "numpy" for a fallback
    is_wide: bool
    working_set: int


class CallRecorder(Recorder):
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._tallies: dict[Label, Tally] = {}

    def describe(self, call: Call, result: Any, on_gpu: bool, fell_back: bool) -> Entry:
        name, figures = call.operation.__name__, Figures(call, result)
        work = figures.work()
        device = "gpu" if on_gpu else "numpy" if fell_back else "cpu"
        label = Label(name, "call", device, work.is_wide, working_set_of(work.nbytes))
        with lock:
            tally = self._tallies.setdefault(label, Tally(label, len(self._tallies)))
        conversions = () if fell_back else figures.conversions()
        notes = tuple((("conversion", name, detail), nbytes) for detail, nbytes in conversions)
        return Entry(tally, work.elements, work.nbytes, work.flops, notes)

    def launched(self, entry: Entry, began: int, spans: list[Span]) -> None:
        add = functools.partial(self.add_late, entry, began, thread=threading.get_ident())
        self._clock.when_timed(spans, add)

    def timeline(self) -> list[Event]:
        events, labels = self.events(), list(self._tallies)  # in the order of their indices
        return [Event(*labels[index][:3], *rest) for index, *rest in events]

    def rows(self) -> list[tuple[Label, BrickStats]]:
        rows = [(label, BrickStats(label.name)) for label in self._tallies]
        for label, stats in rows:
            stats._add_bricks(*self._tallies[label].totals())
        return [row for row in rows if row[1].count]

    def clear(self) -> None:
        self.forget()
        for tally in self._tallies.values():
            tally.clear()
