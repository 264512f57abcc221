"""Who listens to the dispatcher. Blocks may open and close in any order, on any thread."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from typing import Any

from trueno_cy._dispatch import dispatcher
from trueno_cy._dispatch.listeners import Audience, Listener
from trueno_cy._ops.elementwise import executor
from trueno_cy._ops.elementwise.table import OPS
from trueno_cy._runtime import tiles
from trueno_cy.profiling._lock import lock

TileTotals = list[tuple[int, int, int, int, int, int]]
TileSink = Callable[[TileTotals], None]

_audience = Audience()
_displaced: Any = None
_openers: dict[Listener, int] = {}  # the thread of each open block
_tile_sinks: set[TileSink] = set()

executor.set_flops([op.flops for op in OPS.values()])


def _reseat() -> None:
    global _displaced
    main = threading.main_thread().ident
    for listener, opener in _openers.items():
        rivals = {thread for other, thread in _openers.items() if type(other) is type(listener)}
        listener.ignored_threads = None if opener == main else frozenset(rivals - {opener})
    _audience.listeners = tuple(_openers)
    present: Any = dispatcher.get_observer()
    if _openers and present is not _audience:
        _displaced = present
        dispatcher.set_observer(_audience)  # type: ignore[arg-type]
    elif not _openers and present is _audience:
        dispatcher.set_observer(_displaced)
        _displaced = None


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Tell `listener` of the calls of every thread.

    But if a worker thread opens it, it ignores the threads that have one of its kind open.
    """
    try:
        with lock:
            _openers[listener] = threading.get_ident()
            _reseat()
        yield
    finally:
        with lock:
            _openers.pop(listener, None)
            _reseat()


def deliver_tiles() -> None:
    """Hand the sinks what the kernels have reported since the last time."""
    with lock:
        if _tile_sinks:
            totals = tiles.collect()
            for sink in _tile_sinks:
                sink(totals)


def feed_tiles(sink: TileSink, on: bool) -> None:
    with lock:
        deliver_tiles()
        if on and not _tile_sinks:
            tiles.collect()  # from calls that were running when the last sink left
        (_tile_sinks.add if on else _tile_sinks.discard)(sink)
        tiles.want(bool(_tile_sinks))
