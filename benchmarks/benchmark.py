"""Run a case: check every result, then let the libraries take turns."""

from collections.abc import Iterable

from benchmarks import accuracy, fresh
from benchmarks.cases import LIMIT, OURS, Array, Case, Group
from benchmarks.process import WorkerError, WorkerProcess
from benchmarks.results import CaseResult

TURN_SECONDS = 0.12  # for each spelling in each round


class Benchmark:
    """One process for each library, of which only one runs at any time."""

    def __init__(self, rounds: int, avx2: bool) -> None:
        self.rounds = rounds
        self.avx2 = avx2
        self.workers: dict[str, WorkerProcess] = {}
        self.descriptions: dict[str, dict[str, str]] = {}
        self.missing: dict[str, str] = {}

    def start(self, names: Iterable[str]) -> None:
        for name in names:
            self.workers[name] = WorkerProcess(self.avx2)
            try:
                self.descriptions[name] = self.workers[name].ask("start", name, self.avx2)
            except WorkerError as error:
                self.missing[name] = str(error)
                self.workers.pop(name).close()

    def close(self) -> None:
        for worker in self.workers.values():
            worker.close()

    def run(self, group: Group, case: Case) -> CaseResult:
        result = CaseResult(case.name, case.share_goal, case.goal)
        try:
            entrants = self._enter(group, case, result)
            for _ in range(self.rounds):
                for name in entrants:
                    self._take_turn(name, result)
            self._run_fresh(case, result)
        except WorkerError as error:
            result.problem = str(error)
        return result

    def _run_fresh(self, case: Case, result: CaseResult) -> None:
        for loader in case.fresh:
            assert case.program
            try:
                result.fresh[loader] = fresh.measure(loader, case.program, self.avx2)
            except WorkerError as error:
                if loader != "numba_rewrite":
                    raise
                result.absent["numba"] = str(error)

    def _enter(self, group: Group, case: Case, result: CaseResult) -> list[str]:
        """Load the case everywhere, and return those who can run it."""
        self.workers[OURS].ask("load", group.name, case.name)
        verdict, input_bytes, output_bytes = self.workers[OURS].ask("verify")
        result.error_eps, result.problem = verdict.error, verdict.problem
        entrants = [OURS]
        for name in (*group.peers, LIMIT) if group.bandwidth_limit else group.peers:
            if name not in self.workers:
                continue
            try:
                if name == LIMIT and case.multiply_adds:
                    self.workers[name].ask("load_arithmetic", case.multiply_adds, case.itemsize)
                elif name == LIMIT:
                    self.workers[name].ask("load", input_bytes, output_bytes)
                else:
                    self._load_peer(name, group, case, verdict.reference_sample)
                entrants.append(name)
            except WorkerError as error:
                result.absent[name] = str(error)
        return entrants

    def _load_peer(self, name: str, group: Group, case: Case, reference: Array) -> None:
        for spelling, sample in self.workers[name].ask("load", group.name, case.name).items():
            if not accuracy.agrees(sample, reference, case.peer_tolerance):
                raise WorkerError(f"{spelling} gives a different result")

    def _take_turn(self, name: str, result: CaseResult) -> None:
        seconds, spelling = self.workers[name].ask("time", TURN_SECONDS)
        result.rounds.setdefault(name, []).append(seconds)
        if seconds == result.seconds(name):
            result.spellings[name] = spelling
