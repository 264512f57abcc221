"""The benchmark's chart shows wins, losses and failures as they were measured."""

from benchmarks import chart
from benchmarks.cases import OURS
from benchmarks.results import BenchmarkResult, CaseResult, GroupResult


def test_each_case_gets_its_ratio_to_the_fastest_peer(tmp_path):
    cases = [
        CaseResult("win", rounds={OURS: [3, 1], "numpy": [9], "torch": [8]}),
        CaseResult("loss", rounds={OURS: [2], "numpy": [1]}),
        CaseResult("wrong", rounds={OURS: [1], "numpy": [99]}, problem="off by 9 eps"),
    ]
    groups = [GroupResult("some", 2, 1, False, cases=cases), GroupResult("none", 2, 1, True)]
    machine, libraries = {"cpu": "a CPU", "cores": "2"}, {OURS: {"backend": "avx2"}}
    chart.draw(BenchmarkResult(machine, {}, False, libraries, {}, groups), tmp_path / "chart.svg")
    drawn = (tmp_path / "chart.svg").read_text()
    for text in ("8.00x  PyTorch", "0.50x  NumPy", "failed", "mean 2.00x", "none (in part)"):
        assert text in drawn
    assert drawn.count(f"fill: {chart.WIN}") == drawn.count(f"fill: {chart.LOSS}") == 1
    assert "99.00x" not in drawn
