"""The results as text."""

from collections import defaultdict
from collections.abc import Mapping
from statistics import geometric_mean

from benchmarks import limits
from benchmarks.cases import LIMIT, OURS
from benchmarks.libraries import LIBRARIES
from benchmarks.results import BenchmarkResult, CaseResult, GroupResult

ROW = "{:<50} {:>9}  {:<13}{:>9} {:>7} {:>8}  {}"
SPARE_MEGABYTES = 32  # how far a program's peak memory may exceed NumPy's


def title(library: str) -> str:
    others = {LIMIT: "the limit", "cupy": "CuPy"}
    return others.get(library) or LIBRARIES[library].title


def _duration(seconds: float) -> str:
    for unit, suffix in ((1.0, "s"), (1e-3, "ms"), (1e-6, "us")):
        if seconds >= unit:
            return f"{seconds / unit:.2f} {suffix}"
    return f"{seconds * 1e9:.0f} ns"


def _pairs(facts: Mapping[str, str]) -> str:
    return "; ".join(f"{name} {value}" for name, value in facts.items() if value)


def print_setting(benchmark: BenchmarkResult) -> None:
    print(_pairs(benchmark.machine))
    for name, description in benchmark.libraries.items():
        print(limits.EXPLANATION if name == LIMIT else _pairs(description))
    for name, reason in benchmark.missing.items():
        print(f"MISSING {title(name)}: {reason}")
    if benchmark.variables:
        print(f"not on default settings: {_pairs(benchmark.variables)}")


def print_heading(group: GroupResult) -> None:
    print("\n" + ROW.format(group.name, OURS, "fastest peer", "", "ratio", "limit", "").rstrip())


def print_case(case: CaseResult, floor: float | None) -> None:
    peer, ratio, share = case.fastest_peer, case.ratio, case.ratio_to(LIMIT)
    remark = "under the floor" if ratio and floor and ratio < floor else ""
    row = ROW.format(
        case.name,
        _duration(case.seconds(OURS)) if OURS in case.rounds else "-",
        title(peer) if peer else "-",
        _duration(case.seconds(peer)) if peer else "-",
        f"{ratio:.2f}x" if ratio else "-",
        f"{'FMA ' * (case.spellings[LIMIT] == 'FMA')}{share:.0%}" if share else "-",
        f"FAILED: {case.problem}" if case.problem else remark,
    )
    print(row.rstrip(), flush=True)
    _print_fresh(case)


def _print_fresh(case: CaseResult) -> None:
    for loader, run in case.fresh.items():
        plain = case.fresh["plain"]
        is_over = run.peak_bytes - plain.peak_bytes > SPARE_MEGABYTES * 1e6
        remark = f", over NumPy's plus {SPARE_MEGABYTES} MB" if is_over else ""
        print(
            f"    new process, {loader:<14} first call {_duration(run.first_seconds):>9},",
            f"later {_duration(run.later_seconds):>9}",
            f"({plain.later_seconds / run.later_seconds:.2f}x),",
            f"peak {run.peak_bytes / 1e6:.0f} MB{remark if loader == 'accelerated' else ''}",
        )


def _against(value: float, kind: str, target: float | None) -> str:
    if target is None:
        return f"{value:.2f}x"
    return f"{value:.2f}x ({kind} {target}: {'met' if value >= target else 'MISSED'})"


def _print_absences(group: GroupResult) -> None:
    absences = defaultdict(list)
    for case in group.cases:
        for name, reason in case.absent.items():
            absences[name, reason].append(case.name)
    for (name, reason), cases in absences.items():
        print(f"  without {title(name)} ({reason}): {', '.join(cases)}")


def print_summary(group: GroupResult, against_numpy: bool) -> None:
    _print_absences(group)
    if failures := sum(case.problem is not None for case in group.cases):
        print(f"{group.name}: {failures} of {len(group.cases)} cases FAILED")
    if group.mean is not None:
        worst, case = min((ratio, name) for name, ratio in group.ratios().items())
        print(
            f"{group.name}{' (in part)' if group.partial or failures else ''}:",
            f"geometric mean {_against(group.mean, 'goal', None if group.quorum else group.goal)},",
            f"worst {_against(worst, 'floor', group.floor)} on {case}",
        )
    if runs := [each.fresh for each in group.cases if "accelerated" in each.fresh]:
        gains = [run["plain"].later_seconds / run["accelerated"].later_seconds for run in runs]
        print(
            f"{group.name}: in new processes, on the allocator's default settings,",
            f"geometric mean {geometric_mean(gains):.2f}x, worst {min(gains):.2f}x",
        )
    if group.quorum and group.goal:
        reached = sum(ratio >= group.goal for ratio in group.ratios().values())
        verdict = f"goal {group.quorum}: {'met' if reached >= group.quorum else 'MISSED'}"
        print(f"{group.name}: {reached} of {len(group.cases)} reach {group.goal}x ({verdict})")
    if group.rival and (ratios := group.ratios(group.rival[0])):
        mean = _against(geometric_mean(ratios.values()), "goal", group.rival[1])
        print(f"{group.name}: geometric mean against {title(group.rival[0])} alone {mean}")
    for each in group.cases:
        if each.goal and each.ratio:
            print(f"{group.name}: {each.name} {_against(each.ratio, 'goal', each.goal)}")
        if each.share_goal and (share := each.ratio_to(LIMIT)):
            verdict = (
                f"goal {each.share_goal:.0%}: {'met' if share >= each.share_goal else 'MISSED'}"
            )
            print(f"{group.name}: {each.name} at {share:.1%} of the limit ({verdict})")
    if against_numpy and (ratios := group.ratios("numpy")):
        worst, case = min((ratio, name) for name, ratio in ratios.items())
        print(f"{group.name}: worst against {title('numpy')} alone {worst:.2f}x on {case}")
