"""What a benchmark found, and the file it is saved in."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks.cases import LIMIT, OURS

RESULTS_FOLDER = Path(__file__).parent / "results"


@dataclass
class FreshRun:
    """A program in a process of its own."""

    first_seconds: float  # with the imports and any compiling
    later_seconds: float
    peak_bytes: int


@dataclass
class CaseResult:
    name: str
    share_goal: float | None = None
    goal: float | None = None
    rounds: dict[str, list[float]] = field(default_factory=dict)  # seconds per call
    spellings: dict[str, str] = field(default_factory=dict)  # each library's fastest
    absent: dict[str, str] = field(default_factory=dict)  # who sat out, and why
    error_eps: float | None = None
    problem: str | None = None  # our call failed, or its result is wrong
    fresh: dict[str, FreshRun] = field(default_factory=dict)  # by loader

    def seconds(self, library: str) -> float:
        return min(self.rounds[library])

    def ratio_to(self, library: str | None) -> float | None:
        """Return the library's time over ours. A wrong result earns no ratio."""
        if self.problem or library is None or library not in self.rounds:
            return None
        return self.seconds(library) / self.seconds(OURS)

    @property
    def fastest_peer(self) -> str | None:
        return min(self.rounds.keys() - {OURS, LIMIT}, key=self.seconds, default=None)

    @property
    def ratio(self) -> float | None:
        return self.ratio_to(self.fastest_peer)


@dataclass
class GroupResult:
    name: str
    goal: float | None
    floor: float | None
    partial: bool  # cases or peers were left out, so the goal is not really judged
    quorum: int | None = None
    rival: tuple[str, float] | None = None
    cases: list[CaseResult] = field(default_factory=list)

    def ratios(self, peer: str | None = None) -> dict[str, float]:
        """Return each case's ratio against `peer`, or else against its fastest peer."""
        ratios = {case.name: case.ratio_to(peer or case.fastest_peer) for case in self.cases}
        return {name: ratio for name, ratio in ratios.items() if ratio is not None}

    @property
    def mean(self) -> float | None:
        return geometric_mean(ratios.values()) if (ratios := self.ratios()) else None


@dataclass
class BenchmarkResult:
    machine: dict[str, str]
    variables: dict[str, str]
    avx2: bool
    libraries: dict[str, dict[str, str]]
    missing: dict[str, str]
    groups: list[GroupResult] = field(default_factory=list)
    date: datetime = field(default_factory=lambda: datetime.now(UTC))

    def save(self) -> Path:
        record: dict[str, Any] = {**asdict(self), "date": self.date.isoformat(timespec="seconds")}
        for group, group_record in zip(self.groups, record["groups"], strict=True):
            group_record["mean"] = group.mean
            group_record["worst"] = min(group.ratios().values(), default=None)
            for case, case_record in zip(group.cases, group_record["cases"], strict=True):
                case_record["fastest_peer"] = case.fastest_peer
                case_record["ratio"] = case.ratio
                case_record["share_of_limit"] = case.ratio_to(LIMIT)
        RESULTS_FOLDER.mkdir(exist_ok=True)
        path = RESULTS_FOLDER / f"{self.date:%Y%m%d-%H%M%S}{'-avx2' if self.avx2 else ''}.json"
        path.write_text(json.dumps(record, indent=1) + "\n")
        return path
