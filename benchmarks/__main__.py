"""Benchmark trueno_cy against the fastest peer of each case.

A ratio is that peer's time over ours, with the result allocated inside the call. The exit status
is 1 if one of our results is wrong. A missed goal is only printed, since timings are noisy.
In place of the groups, `survey` times every function of the drop-in against NumPy's.
"""

import argparse
import importlib.util
import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchmarks import chart, report
from benchmarks.benchmark import Benchmark
from benchmarks.cases import LIMIT, OURS, Group
from benchmarks.groups import load_groups
from benchmarks.libraries import LIBRARIES
from benchmarks.machine import describe_machine, tuning_variables
from benchmarks.results import BenchmarkResult, GroupResult

PEERS = [name for name in LIBRARIES if name != OURS]
MIN_ROUNDS = 3


def parse_options(groups: dict[str, Group]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    option = parser.add_argument
    judged = [name for name, group in groups.items() if group.goal is not None]
    judged.sort(key=lambda name: name != "programs")  # they matter most
    listing = f"any of {', '.join(groups)} (default: {', '.join(judged)})"
    option("groups", nargs="*", metavar="GROUP", default=judged, help=listing)
    option("--only", default="", metavar="SUBSTRING", help="run the cases with this in their name")
    option("--rounds", type=int, default=MIN_ROUNDS, metavar="N", help="default: %(default)s")
    option("--avx2", action="store_true", help="limit every library to AVX2")
    option("--peers", default=",".join(PEERS), metavar="A,B", help="default: %(default)s")
    option("--chart", type=Path, metavar="PATH", help="draw the results in this .svg or .png file")
    options = parser.parse_args()
    options.peers = options.peers.split(",")

    for kind, names, known in (("group", options.groups, groups), ("peer", options.peers, PEERS)):
        for name in names:
            if name not in known:
                parser.error(f"unknown {kind} {name!r}; expected one of {', '.join(known)}")
    if options.rounds < 1:
        parser.error(f"--rounds must be at least 1, got {options.rounds}")
    if options.chart and options.chart.suffix not in (".svg", ".png"):
        parser.error(f"--chart must end in .svg or .png, got {options.chart}")
    if options.chart and importlib.util.find_spec("matplotlib") is None:
        parser.error("--chart needs matplotlib, from the 'bench' extra")
    return options


def narrow(group: Group, only: str, peers: list[str]) -> Group:
    return replace(
        group,
        cases=tuple(case for case in group.cases if only in case.name),
        peers=tuple(peer for peer in group.peers if peer in peers),
    )


def libraries_of(groups: list[Group]) -> list[str]:
    peers = [peer for peer in PEERS if any(peer in group.peers for group in groups)]
    return [OURS, *peers, *([LIMIT] if any(group.bandwidth_limit for group in groups) else [])]


def run_group(benchmark: Benchmark, group: Group, whole: Group) -> GroupResult:
    peer_missing = any(peer in benchmark.missing for peer in group.peers)
    partial = group != whole or peer_missing or benchmark.rounds < MIN_ROUNDS
    result = GroupResult(group.name, group.goal, group.floor, partial, group.quorum, group.rival)
    report.print_heading(result)
    for case in group.cases:
        result.cases.append(benchmark.run(group, case))
        report.print_case(result.cases[-1], group.floor)
    report.print_summary(result, against_numpy=benchmark.avx2)
    return result


def main() -> int:
    if sys.argv[1:2] == ["survey"]:
        # It runs the library in this process, which a comparison of workers must not.
        return int(importlib.import_module("benchmarks.survey.run").main(sys.argv[2:]))
    groups = load_groups()
    options = parse_options(groups)
    narrowed = (narrow(groups[name], options.only, options.peers) for name in options.groups)
    chosen = [group for group in narrowed if group.cases]
    if not chosen:
        sys.exit(f"no case of {', '.join(options.groups)} has {options.only!r} in its name")

    # A frozen worker cannot notice that we are gone, so being terminated must clean up too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with closing(Benchmark(options.rounds, options.avx2)) as benchmark:
        benchmark.start(libraries_of(chosen))
        if OURS in benchmark.missing:
            sys.exit(f"cannot load {OURS}: {benchmark.missing[OURS]}")
        variables = tuning_variables(benchmark.avx2)
        result = BenchmarkResult(
            describe_machine(), variables, benchmark.avx2, benchmark.descriptions, benchmark.missing
        )
        report.print_setting(result)
        for group in chosen:
            result.groups.append(run_group(benchmark, group, groups[group.name]))
            path = result.save()  # a whole run is long, and may be interrupted

    print(f"\nsaved {path}")
    if options.chart:
        chart.draw(result, options.chart)
        print(f"drew {options.chart}")
    return int(any(case.problem for group in result.groups for case in group.cases))


if __name__ == "__main__":
    sys.exit(main())
