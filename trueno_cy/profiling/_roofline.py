"""The roofline picture: each function's speed, under the lines that the machine allows."""

import math
import os
import warnings
from typing import Any, NamedTuple

from trueno_cy._text import figure, size
from trueno_cy.errors import InvalidInputError
from trueno_cy.profiling import _limits
from trueno_cy.profiling._files import FilePath, replacing
from trueno_cy.profiling._render import display_name
from trueno_cy.profiling._report import Report

_MOST_POINTS = 20
_LONGEST_LABEL = 30
_COLOURS = {"memory": "#1f77b4", "compute": "#d9541e", "overhead": "#777777", "tiles": "#2a9d55"}
_MAIN_MEMORY = 1 << 27


class Point(NamedTuple):
    label: str
    intensity: float
    gflops: float
    share: float
    group: str


def _points(report: Report) -> list[Point]:
    points = [
        Point(
            display_name(b),
            b["total_flops"] / b["total_bytes"],
            b["gflops"],
            b["share"],
            b["bound"],
        )
        for b in report["bricks"]
        if b["total_bytes"] and b["gflops"]
    ]
    tiles = [
        Point(f"{tile['level']} tiles", tile["arithmetic_intensity"], tile["gflops"], 0, "tiles")
        for tile in report["tiles"]
        if tile["arithmetic_intensity"] and tile["gflops"]
    ]
    return points[:_MOST_POINTS] + tiles


def _draw_roofs(axes: Any, device: str, limits: Report, left: float, right: float) -> None:
    colour, top = "#222222" if device == "cpu" else "#6a3d9a", max(limits["gflops"].values())
    speeds = sorted((int(nbytes), peak) for nbytes, peak in limits["gb_per_s"].items())
    ends = dict((speeds[-1], speeds[0]))
    for (nbytes, peak), style in zip(ends.items(), ("-", "--"), strict=False):
        label = f"{device.upper()} memory over {size(nbytes)}: {figure(peak)} GB/s"
        axes.plot([left, top / peak], [left * peak, top], style, color=colour, lw=1.2, label=label)
    for dtype, peak in limits["gflops"].items():
        axes.plot([peak / max(ends.values()), right], [peak, peak], color=colour, lw=1.2)
        label = f"{device.upper()} {dtype}: {figure(peak)} GFLOP/s"
        place = {"xy": (right, peak), "xytext": (-4, 3), "textcoords": "offset points"}
        axes.annotate(label, **place, ha="right", fontsize=9, color=colour)


def _draw_labels(axes: Any, points: list[Point]) -> None:
    """Put each label beside its point, or as near as leaves the other labels and points clear."""
    axes.figure.draw_without_rendering()
    scale = 72 / axes.figure.dpi
    places = [axes.transData.transform((p.intensity, p.gflops)) * scale for p in points]
    taken = [(x - 5, x + 5, y) for x, y in places]
    for point, (x, y) in zip(points, places, strict=True):
        label = point.label[:_LONGEST_LABEL] + "..." * (len(point.label) > _LONGEST_LABEL)
        start = x + 6 + math.sqrt(_area(point)) / 2
        end = start + 5.5 * len(label)
        for shift in sorted(range(-132, 133, 11), key=abs):
            if not any(a < end and start < b and abs(y + shift - at) < 10 for a, b, at in taken):
                break
        taken.append((start, end, y + shift))
        axes.annotate(
            label,
            (point.intensity, point.gflops),
            (start - x, shift),
            textcoords="offset points",
            va="center",
            fontsize=9,
            parse_math=False,
            usetex=False,
            arrowprops={"arrowstyle": "-", "lw": 0.5, "relpos": (0, 0.5)} if shift else None,
        )


def _area(point: Point) -> float:
    return 25 + 400 * point.share


def _draw(axes: Any, report: Report) -> None:
    points = _points(report)
    all_limits = report["limits"] or {
        "cpu": {
            "gflops": {"float32": _limits.peak_gflops("cpu", False)},
            "gb_per_s": {_MAIN_MEMORY: _limits.peak_gb_per_s("cpu", _MAIN_MEMORY)},
        }
    }
    tops = [max(limits["gflops"].values()) for limits in all_limits.values()]
    slopes = [min(limits["gb_per_s"].values()) for limits in all_limits.values()]
    across = [p.intensity for p in points] + [t / s for t, s in zip(tops, slopes, strict=True)]
    left, right = min(*across, 0.1) / 2, max(across) * 10
    heights = [p.gflops for p in points] + tops + [left * min(slopes)]
    axes.set(xscale="log", yscale="log", xlim=(left, right))
    axes.set(ylim=(min(heights) / 2, max(heights) * 2), xlabel="flops per byte", ylabel="GFLOP/s")
    axes.set_title(f"Roofline: {report['machine']['cpu']}", parse_math=False)
    axes.grid(alpha=0.25)
    for device, limits in all_limits.items():
        _draw_roofs(axes, device, limits, left, right)
    for group, colour in _COLOURS.items():
        if members := [point for point in points if point.group == group]:
            x, y = [p.intensity for p in members], [p.gflops for p in members]
            axes.scatter(x, y, list(map(_area, members)), colour, alpha=0.8, lw=0, zorder=3)
            label = "tiles, on one thread" if group == "tiles" else f"bound by {group}"
            axes.plot([], [], "o", color=colour, label=label)
    axes.legend(loc="lower right", fontsize=9, title="area: share of the time", title_fontsize=9)
    _draw_labels(axes, points)


def picture_format(path: FilePath | None) -> str:
    """Return the format that `path` asks for, if it can be drawn here."""
    try:
        from matplotlib.backend_bases import FigureCanvasBase
    except ImportError as error:
        message = "a roofline picture needs matplotlib: pip install 'trueno_cy[plot]'"
        raise ImportError(message) from error
    known = FigureCanvasBase.get_supported_filetypes()
    if (suffix := os.path.splitext(path or "")[1][1:].lower() or "png") not in known:
        raise InvalidInputError(f"a picture's path must end in one of {', '.join(known)}: {path}")
    return suffix


def plot(report: Report, path: FilePath | None) -> Any:
    suffix = picture_format(path)
    from matplotlib.figure import Figure

    picture = Figure(figsize=(9, 6), dpi=110, layout="constrained")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a box in a name is no harm
        _draw(picture.add_subplot(), report)
        if path is not None:
            with replacing(path) as file:
                picture.savefig(file, format=suffix)
    return picture
