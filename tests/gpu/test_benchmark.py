"""The GPU benchmark runs every case, and finds the CPU's results. Its times are not looked at."""

from benchmarks import gpu as benchmark
from benchmarks.cases import LIMIT, OURS


def test_every_case_runs(gpu):
    results = [benchmark.run_case(*case, peers={}, rounds=1) for case in benchmark.cases(8192)]
    assert len(results) > 30 and [case.name for case in results if case.problem] == []
    assert all(OURS in case.rounds for case in results)
    assert all(LIMIT in case.rounds for case in results if case.share_goal)
