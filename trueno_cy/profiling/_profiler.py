"""The profiler: timers for bricks and tiles, checksums, and the block that records every call."""

from __future__ import annotations

import collections
import contextlib
import copy
import enum
import json
import threading
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from numpy.typing import ArrayLike

from trueno_cy._dispatch.listeners import now_ns
from trueno_cy.errors import InvalidInputError
from trueno_cy.profiling import _chrome, _listening, _render, _report, _roofline
from trueno_cy.profiling._checks import amount, integer, member, text
from trueno_cy.profiling._checksums import (
    DivergenceInfo,
    KernelChecksum,
    first_mismatch,
    fnv1a_f32_checksum,
)
from trueno_cy.profiling._chrome import Event
from trueno_cy.profiling._clock import Clock, gpu_mark
from trueno_cy.profiling._files import FilePath, write_text
from trueno_cy.profiling._limits import working_set_of
from trueno_cy.profiling._lock import lock
from trueno_cy.profiling._recording import CallRecorder, Label
from trueno_cy.profiling._stats import (
    BrickCategory,
    BrickId,
    BrickStats,
    TileLevel,
    TileStats,
    merged,
)

_MOST_EVENTS = 1 << 16


class SyncMode(enum.StrEnum):
    """When the time of GPU work is read: by waiting at each stop, or once it is asked for.

    Examples
    --------
    >>> with tc.profile(sync_mode=tc.profiling.SyncMode.IMMEDIATE) as profiler:
    ...     profiler.sync_mode().name
    'IMMEDIATE'
    """

    IMMEDIATE = "immediate"
    DEFERRED = "deferred"


class BrickTimer(NamedTuple):
    name: str
    gpu_mark: Any
    began: int


class TileTimer(NamedTuple):
    level: TileLevel
    row: int
    col: int
    gpu_mark: Any
    began: int


def _check_timer(timer: Any, kind: type, source: str) -> None:
    if not isinstance(timer, kind):
        raise TypeError(f"timer must come from {source}, got {type(timer).__name__}")


class BrickProfiler:
    """Adds up the times of *bricks*: named steps of a computation. Any thread may use it.

    A new one is disabled, and records no bricks or checksums until `enable`. `profile` gives one
    that also records every trueno_cy call. The statistics that it returns are copies.

    Examples
    --------
    >>> profiler = tc.profiling.BrickProfiler.enabled()
    >>> timer = profiler.start("load")
    >>> profiler.stop(timer, 16)
    >>> profiler.stats("load").count, profiler.total_tokens()
    (1, 16)
    """

    def __init__(self) -> None:
        self._clock = Clock()
        self._calls = CallRecorder(self._clock)
        self._calls.enabled = self._tiles_enabled = self._is_listening = False
        self.reset()

    @classmethod
    def enabled(cls) -> Self:
        """Return a new profiler that is enabled."""
        profiler = cls()
        profiler.enable()
        return profiler

    def enable(self) -> None:
        """Record bricks, calls and checksums from now on."""
        self._calls.enabled = True

    def disable(self) -> None:
        """Stop recording bricks, calls and checksums, and keep what there is."""
        self._calls.enabled = False

    def is_enabled(self) -> bool:
        """Return whether bricks, calls and checksums are being recorded."""
        return self._calls.enabled

    def reset(self) -> None:
        """Forget all that was recorded and restart `elapsed_ns`. The switches stay as they are."""
        _listening.deliver_tiles()
        with lock:
            self._clock.clear()
            self._calls.clear()
            self._bricks: dict[Label, BrickStats] = {}
            self._tiles = {level: TileStats(level) for level in TileLevel}
            self._events = collections.deque[Event](maxlen=_MOST_EVENTS)
            self._event_count = 0
            self._pending: list[tuple[int, str, int, int]] = []
            self._checksums: list[KernelChecksum] = []
            self._epoch = now_ns()
            self._closed: int | None = None  # when the block of `profile` ended

    def sync_mode(self) -> SyncMode:
        """Return when the time of GPU work is read; deferred at first."""
        return SyncMode.IMMEDIATE if self._clock.is_immediate else SyncMode.DEFERRED

    def set_sync_mode(self, mode: SyncMode) -> None:
        """Choose when the time of GPU work is read. Either way it comes from CUDA events.

        Parameters
        ----------
        mode : SyncMode
            The new mode.
        """
        self._clock.is_immediate = member("mode", mode, SyncMode) is SyncMode.IMMEDIATE

    def start(self, name: str) -> BrickTimer:
        """Start timing a brick, and return the timer for `stop`.

        Parameters
        ----------
        name : str
            The brick.
        """
        return BrickTimer(text("name", name), gpu_mark(self.is_enabled()), now_ns())

    def stop(self, timer: BrickTimer, elements: int, *, nbytes: int = 0, flops: int = 0) -> None:
        """Record a brick. With its bytes or flops, reports show it against the float32 limits.

        Parameters
        ----------
        timer
            What `start` returned.
        elements : int
            How many elements or tokens the brick handled.
        nbytes, flops : int, optional
            The bytes that it moved, and its floating-point operations.
        """
        ended = now_ns()
        _check_timer(timer, BrickTimer, "start() or start_brick()")
        elements, thread = amount("elements", elements), threading.get_ident()
        work = amount("nbytes", nbytes), amount("flops", flops)

        def add(ns: int, device: str) -> None:
            event = Event(timer.name, "brick", device, timer.began, ns, thread, elements)
            self._add_brick(event, *work)

        if self.is_enabled():
            self._clock.measure(timer.gpu_mark, timer.began, ended, add)

    def start_brick(self, id: BrickId) -> BrickTimer:
        """Start timing a well-known brick, and return the timer for `stop_brick`.

        Parameters
        ----------
        id : BrickId
            The brick.
        """
        return self.start(member("id", id, BrickId))

    def stop_brick(
        self, timer: BrickTimer, elements: int, *, nbytes: int = 0, flops: int = 0
    ) -> None:
        """The same as `stop`.

        Parameters
        ----------
        timer, elements, nbytes, flops
            As for `stop`.
        """
        self.stop(timer, elements, nbytes=nbytes, flops=flops)

    def _add_brick(self, event: Event, nbytes: int = 0, flops: int = 0) -> None:
        label = Label(event.name, "brick", event.device, False, working_set_of(nbytes))
        with lock:
            if label not in self._bricks:
                self._bricks[label] = BrickStats(event.name)
            times = event.ns, event.ns, event.ns
            self._bricks[label]._add_bricks(1, *times, event.elements, nbytes, flops)
            self._add_event(event)

    def _add_event(self, event: Event) -> None:
        self._events.append(event)
        self._event_count += 1

    def elapsed_ns(self) -> int:
        """Return the time since this was made or reset: the clock of `record_deferred`."""
        return now_ns() - self._epoch

    def record_deferred(self, id: BrickId | str, start_ns: int, elements: int) -> None:
        """Note that a brick started at `start_ns`. It has no end until `finalize`.

        Parameters
        ----------
        id : BrickId
            The brick.
        start_ns : int
            A reading of `elapsed_ns`.
        elements : int
            How many elements or tokens it handles.
        """
        entry = amount("start_ns", start_ns), text("id", id), amount("elements", elements)
        with lock:
            if self.is_enabled():
                self._pending.append((*entry, threading.get_ident()))

    def has_pending(self) -> bool:
        """Return whether any entry waits for `finalize`."""
        return bool(self._pending)

    def pending_count(self) -> int:
        """Return how many entries wait for `finalize`."""
        return len(self._pending)

    def finalize(self, end_ns: int) -> None:
        """End each pending entry where the next starts, and the last at `end_ns`.

        If they launched GPU work, call ``gpu.synchronize()`` before reading `end_ns`.

        Parameters
        ----------
        end_ns : int
            A reading of `elapsed_ns`.
        """
        end_ns = amount("end_ns", end_ns)
        with lock:
            entries = sorted(self._pending, key=lambda entry: entry[0])
            if entries and end_ns < entries[-1][0]:
                raise InvalidInputError(
                    f"end_ns is {end_ns}, before the last pending entry's start, {entries[-1][0]}"
                )
            self._pending = []
            ends = [entry[0] for entry in entries[1:]] + [end_ns]
            for (start, name, elements, thread), end in zip(entries, ends, strict=False):
                began = self._epoch + start
                self._add_brick(Event(name, "brick", "cpu", began, end - start, thread, elements))

    def _rows(self) -> list[tuple[Label, BrickStats]]:
        with lock:
            self._clock.settle()
            bricks = [(label, copy.copy(stats)) for label, stats in self._bricks.items()]
            return self._calls.rows() + bricks

    def stats(self, name: str) -> BrickStats | None:
        """Return the totals of a brick or a function, or None if it has no samples.

        Parameters
        ----------
        name : str
            The brick or the function.
        """
        name = text("name", name)
        parts = [stats for label, stats in self._rows() if label.name == name]
        return merged(name, parts) if parts else None

    def brick_stats(self, id: BrickId) -> BrickStats:
        """Return the totals of a well-known brick, which are empty if it has no samples.

        Parameters
        ----------
        id : BrickId
            The brick.
        """
        name = member("id", id, BrickId).value
        return self.stats(name) or BrickStats(name)

    def all_stats(self) -> dict[str, BrickStats]:
        """Return the totals of every brick and function by name, the longest first."""
        parts = collections.defaultdict(list)
        for label, stats in self._rows():
            parts[label.name].append(stats)
        totals = sorted((merged(*pair) for pair in parts.items()), key=lambda s: -s.total_ns)
        return {stats.name: stats for stats in totals}

    def category_stats(self) -> dict[BrickCategory, BrickStats]:
        """Return the totals of each of the four categories."""
        return _report.by_category([stats for _, stats in self._rows()])

    def total_tokens(self) -> int:
        """Return the sum of the elements of all samples."""
        return sum(stats.total_elements for _, stats in self._rows())

    def total_ns(self) -> int:
        """Return the sum of the times of all samples, a brick and the calls in it alike."""
        return sum(stats.total_ns for _, stats in self._rows())

    def enable_tile_profiling(self) -> None:
        """Record tiles, even while disabled. Inside `profile`, the kernels report theirs too."""
        self._switch_tiles(True)

    def disable_tile_profiling(self) -> None:
        """Stop recording tiles, and keep what there is."""
        self._switch_tiles(False)

    def is_tile_profiling_enabled(self) -> bool:
        """Return whether tiles are being recorded."""
        return self._tiles_enabled

    def _switch_tiles(self, on: bool) -> None:
        self._tiles_enabled = on
        _listening.feed_tiles(self._add_kernel_tiles, on and self._is_listening)

    def _add_kernel_tiles(self, totals: _listening.TileTotals) -> None:
        for stats, level_totals in zip(self._tiles.values(), totals, strict=True):
            stats._add(*level_totals)

    def start_tile(self, level: TileLevel, row: int, col: int) -> TileTimer:
        """Start timing a tile, and return the timer for `stop_tile`.

        Parameters
        ----------
        level : TileLevel
            The memory that the tile is sized for.
        row, col : int
            Its place among the tiles.
        """
        place = member("level", level, TileLevel), integer("row", row), integer("col", col)
        return TileTimer(*place, gpu_mark(self._tiles_enabled), now_ns())

    def stop_tile(self, timer: TileTimer, elements: int, flops: int) -> None:
        """Record a tile.

        Parameters
        ----------
        timer
            What `start_tile` returned.
        elements, flops : int
            The tile's elements and floating-point operations.
        """
        ended = now_ns()
        _check_timer(timer, TileTimer, "start_tile()")
        elements, flops = amount("elements", elements), amount("flops", flops)
        thread = threading.get_ident()

        def add(ns: int, device: str) -> None:
            name = f"{timer.level} ({timer.row}, {timer.col})"
            with lock:
                self._tiles[timer.level].add_sample(ns, elements, flops)
                self._add_event(Event(name, "tile", device, timer.began, ns, thread, elements))

        if self._tiles_enabled:
            self._clock.measure(timer.gpu_mark, timer.began, ended, add)

    def tile_stats(self, level: TileLevel) -> TileStats:
        """Return the totals of the tiles of one level.

        Parameters
        ----------
        level : TileLevel
            The level.
        """
        level = member("level", level, TileLevel)
        _listening.deliver_tiles()
        with lock:
            self._clock.settle()
            return copy.copy(self._tiles[level])

    def record_checksum(self, name: str, layer_idx: int, position: int, output: ArrayLike) -> None:
        """Keep the `fnv1a_f32_checksum` of a kernel's output.

        Parameters
        ----------
        name : str
            The kernel.
        layer_idx, position : int
            The layer, and the position in the sequence.
        output : array_like
            The values.
        """
        if self.is_enabled():
            key = text("name", name), integer("layer_idx", layer_idx), integer("position", position)
            self._checksums.append(KernelChecksum(*key, fnv1a_f32_checksum(output)))

    def get_checksums(self) -> list[KernelChecksum]:
        """Return the checksums, in the order they were recorded."""
        return list(self._checksums)

    def find_divergence(self, reference: BrickProfiler) -> DivergenceInfo | None:
        """Return the first checksum for which `reference` has another, or None.

        Records match by name, layer and position; those that share all three match in order.

        Parameters
        ----------
        reference : BrickProfiler
            The profiler with the expected checksums.
        """
        if not isinstance(reference, BrickProfiler):
            raise TypeError(f"reference must be a BrickProfiler, got {type(reference).__name__}")
        return first_mismatch(self.get_checksums(), reference.get_checksums())

    def _report(self) -> _report.Report:
        tiles = [self.tile_stats(level) for level in TileLevel]
        wall_ns = (self._closed or now_ns()) - self._epoch
        return _report.report(self._rows(), tiles, self._calls, self.get_checksums(), wall_ns)

    def summary(self) -> str:
        """Return tables of where the time went, and of fallbacks, conversions and transfers.

        The first report in a process takes a moment to measure the machine's limits.
        """
        return _render.as_text(self._report())

    def to_html(self) -> str:
        """Return the tables of `summary` as HTML, which is how a notebook shows a profiler."""
        return _render.as_html(self._report())

    def to_json(self) -> str:
        """Return all the figures as a JSON object, whose ``version`` is 1."""
        return json.dumps(self._report(), indent=1)

    def write_chrome_trace(self, path: FilePath) -> None:
        """Write a timeline for Perfetto, of the latest 65,536 calls and as many timed steps.

        Parameters
        ----------
        path : str or path
            The file to write.
        """
        with lock:
            self._clock.settle()
            events = [*self._events, *self._calls.timeline()]
            count = self._event_count + self._calls.event_count
        write_text(path, _chrome.timeline(events, self._epoch, max(count - len(events), 0)))

    def plot_roofline(self, path: FilePath | None = None) -> Any:
        """Return a matplotlib figure of speed against flops per byte, and save it to any `path`.

        Parameters
        ----------
        path : str or path, optional
            Where to save the picture. Its suffix chooses the format.
        """
        return _roofline.plot(self._report(), path)

    def __str__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return self.to_html()


@contextlib.contextmanager
def time_brick(
    profiler: BrickProfiler, name: str, elements: int, *, nbytes: int = 0, flops: int = 0
) -> Iterator[None]:
    """Record a ``with`` block as a brick, even if it raises.

    Parameters
    ----------
    profiler : BrickProfiler
        Where to record it.
    name : BrickId or str
        The brick.
    elements : int
        How many elements or tokens the block handles.
    nbytes, flops : int, optional
        The bytes that it moves and its arithmetic, to show it against the machine's limits.

    Examples
    --------
    >>> profiler = tc.profiling.BrickProfiler.enabled()
    >>> with tc.profiling.time_brick(profiler, "load", 16):
    ...     x = np.ones(16)
    >>> profiler.stats("load").total_elements
    16
    """
    if not isinstance(profiler, BrickProfiler):
        raise TypeError(f"profiler must be a BrickProfiler, got {type(profiler).__name__}")
    amount("elements", elements), amount("nbytes", nbytes), amount("flops", flops)
    timer = profiler.start(name)
    try:
        yield
    finally:
        profiler.stop(timer, elements, nbytes=nbytes, flops=flops)


@contextlib.contextmanager
def profile(
    *, tiles: bool = False, sync_mode: SyncMode = SyncMode.DEFERRED
) -> Iterator[BrickProfiler]:
    """Give a ``with`` block a `BrickProfiler` that records every trueno_cy call, on any thread.

    Each call counts under its function's name, once, whatever others it makes.

    Parameters
    ----------
    tiles : bool, optional
        Whether the kernels report the times of their tiles too.
    sync_mode : SyncMode, optional
        When the time of GPU work is read.

    Examples
    --------
    >>> with tc.profile() as profiler:
    ...     y = tc.exp(np.ones(1000))
    >>> profiler.stats("exp").count
    1
    """
    profiler = BrickProfiler.enabled()
    profiler.set_sync_mode(sync_mode)
    profiler._is_listening = True
    try:
        profiler._switch_tiles(bool(tiles))
        with _listening.listening(profiler._calls):
            yield profiler
    finally:
        profiler._is_listening, profiler._closed = False, now_ns()
        profiler._switch_tiles(profiler._tiles_enabled)
