"""The GPU benchmark runs every case, and finds the CPU's results. Its times are not looked at."""

from benchmarks import gpu as benchmark
from benchmarks.cases import LIMIT, OURS


def test_every_case_runs(gpu):
    results = [benchmark.run_case(*case, peers={}, rounds=1) for case in benchmark.cases(10_000)]
    assert len(results) > 30 and [case.name for case in results if case.problem] == []
    assert all({OURS, LIMIT} <= case.rounds.keys() for case in results)


def test_without_a_peer_the_limit_is_a_device_copy(gpu, capsys):
    benchmark.run_size(10_000, peers={}, only="relu", rounds=1)
    assert "10,000 elements: against a device copy, geometric mean" in capsys.readouterr().out
