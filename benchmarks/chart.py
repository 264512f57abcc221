"""The results as a picture: a bar for each case, right of 1x for a win and left for a loss."""

import math
from pathlib import Path
from typing import Any

from benchmarks.cases import OURS
from benchmarks.report import title
from benchmarks.results import BenchmarkResult, GroupResult

WIN, LOSS, INK, FAINT = "#2b7bba", "#d9622b", "#222222", "#6b6b6b"
ROW_INCHES = 0.2
HEADING_ROWS = 2
MOST_TICKS = 6


def _rows(groups: list[GroupResult]) -> int:
    return sum(HEADING_ROWS + len(group.cases) for group in groups)


def _columns(groups: list[GroupResult]) -> list[list[GroupResult]]:
    """Split the groups, in order, into two columns of about the same height."""
    if len(groups) == 1:
        return [groups]
    splits = ([groups[:cut], groups[cut:]] for cut in range(1, len(groups)))
    return min(splits, key=lambda columns: max(map(_rows, columns)))


def _draw_group(axes: Any, group: GroupResult, top: int) -> None:
    margin = {"transform": axes.get_yaxis_transform(), "va": "center"}
    mean = f": geometric mean {group.mean:.2f}x" if group.mean else ""
    heading = f"{group.name}{' (in part)' if group.partial else ''}{mean}"
    axes.text(0, top + 0.8, heading, weight="bold", size=10, backgroundcolor="white", **margin)
    for row, case in enumerate(group.cases, top + HEADING_ROWS):
        axes.text(-0.02, row, case.name, ha="right", **margin)
        ratio, peer = case.ratio, case.fastest_peer
        if ratio is None or peer is None:
            end, label = 0.0, "failed" if case.problem else "no peer"
        else:
            end, label = math.log2(ratio), f"{ratio:.2f}x  {title(peer)}"
            axes.barh(row, end, height=0.72, color=WIN if ratio >= 1 else LOSS)
        axes.annotate(label, (max(end, 0), row), (4, 0), textcoords="offset points", va="center")


def _draw_column(axes: Any, groups: list[GroupResult], rows: int, doublings: range) -> None:
    for index, group in enumerate(groups):
        _draw_group(axes, group, _rows(groups[:index]))
    room_for_labels = 0.5 * len(doublings)
    axes.set(xlim=(doublings[0], doublings[-1] + room_for_labels), ylim=(rows, 0), yticks=[])
    ticks = [n for n in doublings if n % math.ceil(len(doublings) / MOST_TICKS) == 0]
    axes.set_xticks(ticks, [f"{2**n}x" if n >= 0 else f"1/{2**-n}" for n in ticks])
    axes.tick_params(length=0, colors=FAINT)
    axes.grid(axis="x", color="#e6e6e6")
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.set_axisbelow(True)
    axes.spines[:].set_visible(False)


def draw(benchmark: BenchmarkResult, path: Path) -> None:
    """Write the chart, in the format that the suffix of `path` names."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    columns = _columns(benchmark.groups)
    rows = max(map(_rows, columns))
    powers = [math.log2(ratio) for group in benchmark.groups for ratio in group.ratios().values()]
    doublings = range(math.floor(min([-1, *powers])), math.ceil(max([1, *powers])) + 1)
    machine, backend = benchmark.machine, benchmark.libraries[OURS]["backend"]
    # The fixed salt and the missing date keep an SVG's diff down to the figures that changed.
    with rc_context(
        {"font.size": 8.5, "text.color": INK, "svg.hashsalt": OURS, "svg.fonttype": "none"}
    ):
        size = (1 + 5.2 * len(columns), 1.1 + ROW_INCHES * rows)
        figure = Figure(figsize=size, layout="constrained")
        figure.suptitle("trueno_cy against the fastest peer of each case", size=13, weight="bold")
        figure.supxlabel(
            "The peer's time over ours; above 1x we are faster. "
            f"{machine['cpu']}, {machine['cores']} cores, {backend}.",
            size=8.5,
            color=FAINT,
        )
        panels = figure.subplots(1, len(columns), squeeze=False)[0]
        for axes, groups in zip(panels, columns, strict=True):
            _draw_column(axes, groups, rows, doublings)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=130, metadata={"Date": None})
