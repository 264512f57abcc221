"""A profile as plain data: what the JSON holds, and what every other report is drawn from."""

import collections
import dataclasses
from typing import Any

from trueno_cy import backends
from trueno_cy._dispatch.listeners import Recorder
from trueno_cy._runtime import machine as _machine
from trueno_cy._text import source_at
from trueno_cy._version import __version__
from trueno_cy.profiling import _limits
from trueno_cy.profiling._checksums import KernelChecksum
from trueno_cy.profiling._recording import Label
from trueno_cy.profiling._stats import (
    BrickCategory,
    BrickStats,
    TileStats,
    category_of,
    merged,
    ratio,
)

Report = dict[str, Any]

VERSION = 1
# Work that the limits would allow in less time than this is mostly the cost of starting it.
_OVERHEAD_NS = {"cpu": 100, "gpu": 1000}


def by_category(rows: list[BrickStats]) -> dict[BrickCategory, BrickStats]:
    return {
        kind: merged(kind.value, [stats for stats in rows if category_of(stats.name) is kind])
        for kind in BrickCategory
    }


def _totals(stats: BrickStats | TileStats) -> Report:
    fields = dataclasses.asdict(stats)
    first = {key: fields.pop(key) for key in ("name", "level") if key in fields}
    rates = {"avg_us": stats.avg_us(), "throughput": stats.throughput(), "gflops": stats.gflops()}
    return first | fields | {"min_ns": stats.min_ns if stats.count else 0} | rates


def _device_of(label: Label) -> str:
    return "gpu" if label.device == "gpu" else "cpu"


class _Limits:
    """Asks for the machine's limits, and remembers which were needed."""

    def __init__(self) -> None:
        self.used: dict[str, Report] = collections.defaultdict(
            lambda: {"gflops": {}, "gb_per_s": {}}
        )

    def least_ns(self, label: Label, stats: BrickStats) -> dict[str, float]:
        """Return the least time for some samples that each limit allows."""
        if not (stats.total_bytes or stats.total_flops):
            return {"memory": 0.0}
        device = _device_of(label)
        working_set = _limits.measured_set(device, label.working_set)
        gb_per_s = _limits.peak_gb_per_s(
            device, working_set, ratio(stats.total_bytes, stats.total_ns)
        )
        gflops = _limits.peak_gflops(device, label.is_wide, stats.gflops())
        self.used[device]["gb_per_s"][str(working_set)] = gb_per_s
        self.used[device]["gflops"]["float64" if label.is_wide else "float32"] = gflops
        return {"memory": stats.total_bytes / gb_per_s, "compute": stats.total_flops / gflops}

    def verdict(self, parts: list[tuple[Label, BrickStats]]) -> Report:
        """Say what bounds some samples, and the least time that allows over the time they took."""
        least = {"memory": 0.0, "compute": 0.0}
        for part in parts:
            bound, ns = max(self.least_ns(*part).items(), key=lambda pair: pair[1])
            least[bound] += ns
        total = merged("", [stats for _, stats in parts])
        if not (least_ns := sum(least.values())):
            return {"bound": None, "share_of_limit": None}
        is_tiny = least_ns < _OVERHEAD_NS[_device_of(parts[0][0])] * total.count
        return {
            "bound": "overhead" if is_tiny else max(least, key=least.__getitem__),
            "share_of_limit": ratio(least_ns, total.total_ns),
        }


def _bricks(rows: list[tuple[Label, BrickStats]], limits: _Limits) -> list[Report]:
    groups = collections.defaultdict(list)
    time_of_kind = collections.Counter[str]()
    for label, stats in rows:
        groups[label.name, label.kind, label.device].append((label, stats))
        time_of_kind[label.kind] += stats.total_ns
        limits.least_ns(label, stats)  # so that the limits are settled before the first verdict
    bricks = []
    for (name, kind, device), parts in groups.items():
        total = merged(name, [stats for _, stats in parts])
        bricks.append(
            _totals(total)
            | {"kind": kind, "device": device, "category": category_of(name)}
            | {"share": ratio(total.total_ns, time_of_kind[kind])}
            | {"gb_per_s": ratio(total.total_bytes, total.total_ns)}
            | limits.verdict(parts)
        )
    return sorted(bricks, key=lambda brick: -brick["total_ns"])


def _notes(calls: Recorder, wanted: str) -> list[Report]:
    notes = [
        {"name": name, "detail": detail, "count": count, "total_bytes": nbytes}
        | {"filename": place[0], "lineno": place[1], "source": source_at(*place)}
        for ((kind, name, detail), place), (count, nbytes) in calls.notes.copy().items()
        if kind == wanted
    ]
    return sorted(notes, key=lambda note: (note["total_bytes"], note["count"]), reverse=True)


def machine() -> Report:
    return {
        "trueno_cy": __version__,
        "cpu": _machine.cpu_name(),
        "backend": backends.get_backend().value,
        "threads": backends.get_num_threads(),
    }


def report(
    rows: list[tuple[Label, BrickStats]],
    tiles: list[TileStats],
    calls: Recorder,
    checksums: list[KernelChecksum],
    wall_ns: int,
) -> Report:
    limits = _Limits()
    totals = merged("", [stats for _, stats in rows])
    timed = [stats for label, stats in rows if label.kind == "brick"]
    return {
        "format": "trueno_cy profile",
        "version": VERSION,
        "machine": machine(),
        "total_ns": totals.total_ns,
        "wall_ns": wall_ns,
        "total_tokens": totals.total_elements,
        "bricks": _bricks(rows, limits),
        "limits": dict(limits.used),
        "categories": [_totals(stats) for stats in by_category(timed).values()],
        "tiles": [
            _totals(stats) | {"arithmetic_intensity": stats.arithmetic_intensity()}
            for stats in tiles
        ],
        "fallbacks": _notes(calls, "fallback"),
        "conversions": _notes(calls, "conversion"),
        "transfers": _notes(calls, "transfer"),
        "unlisted_notes": calls.dropped_notes,
        "checksums": [
            dataclasses.asdict(record) | {"checksum": f"0x{record.checksum:016X}"}
            for record in checksums
        ],
    }
