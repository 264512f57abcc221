"""A report's tables, as text and as HTML."""

import contextlib
import html
import os
from collections.abc import Iterator
from typing import NamedTuple

from trueno_cy._text import counted, duration, figure, one_line, size
from trueno_cy.profiling._report import Report
from trueno_cy.profiling._stats import ratio

_SUFFIXES = {"cpu": "", "gpu": " (GPU)", "numpy": " (NumPy)"}


class Table(NamedTuple):
    title: str
    alignments: str  # "<" or ">" for each column
    rows: list[list[str]]  # the headings first


def display_name(brick: Report) -> str:
    return one_line(brick["name"]) + _SUFFIXES[brick["device"]]


def _percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}%"


def _rate(value: float) -> str:
    return figure(value) if value else "-"


def _times(totals: Report) -> list[str]:
    return [f"{totals['count']:,}", duration(totals["total_ns"]), duration(totals["avg_us"] * 1000)]


def _calls_ns(report: Report) -> int:
    return sum(brick["total_ns"] for brick in report["bricks"] if brick["kind"] == "call")


def _speeds(report: Report, kind: str, title: str, heading: str) -> Table:
    """A call's share is of the wall time, unless several threads' calls add up to more."""
    chosen = [brick for brick in report["bricks"] if brick["kind"] == kind]
    scale = min(ratio(_calls_ns(report), report["wall_ns"]), 1) if kind == "call" else 1
    rows = [[heading, "share", "count", "total", "each", "GB/s", "GFLOP/s", "of limit", "bound"]]
    for brick in chosen:
        rates = [_rate(brick["gb_per_s"]), _rate(brick["gflops"])]
        verdict = [_percent(brick["share_of_limit"]), brick["bound"]] if brick["bound"] else "--"
        share = _percent(scale * brick["share"])
        rows.append([display_name(brick), share, *_times(brick), *rates, *verdict])
    if not any(brick["bound"] for brick in chosen):
        rows = [row[:5] for row in rows]
    total = duration(sum(brick["total_ns"] for brick in chosen))
    count = counted(sum(brick["count"] for brick in chosen), "call" if kind == "call" else "sample")
    title = f"{title}: {total} in {count}"
    if kind == "call":
        share = _percent(ratio(_calls_ns(report), report["wall_ns"]))
        title += f", {share} of {duration(report['wall_ns'])} of wall time"
    return Table(title, "<>>>>>>><", rows)


def _categories(categories: list[Report]) -> Table:
    total = sum(category["total_ns"] for category in categories)
    rows = [
        [category["name"], _percent(ratio(category["total_ns"], total)), *_times(category)]
        for category in categories
        if category["count"]
    ]
    says_nothing = [row[0] for row in rows] == ["Other"]
    headings = ["category", "share", "count", "total", "each"]
    return Table("Categories", "<>>>>", [headings, *([] if says_nothing else rows)])


def _tiles(tiles: list[Report]) -> Table:
    rows = [
        [tile["level"], *_times(tile), _rate(tile["gflops"]), _rate(tile["arithmetic_intensity"])]
        for tile in tiles
        if tile["count"]
    ]
    headings = ["level", "count", "total", "each", "GFLOP/s", "flops/byte"]
    return Table("Tiles (per thread)", "<>>>>>", [headings, *rows])


def _place(note: Report) -> str:
    filename = note["filename"]
    with contextlib.suppress(OSError):  # the working directory may have been removed
        filename = filename.removeprefix(os.path.join(os.getcwd(), ""))
    return f"{filename}:{note['lineno']}"


def _notes(notes: list[Report], title: str, subject: str, detail: str, sized: bool) -> Table:
    rows = [[subject, detail, "count", "size", "where", "source"]]
    for note in notes:
        amounts = [f"{note['count']:,}", size(note["total_bytes"])]
        rows.append([note["name"], note["detail"], *amounts, _place(note), note["source"]])
    kept = [0, *[1] * bool(detail), 2, *[3] * sized, 4, 5]
    return Table(title, "".join("<<>><<"[i] for i in kept), [[r[i] for i in kept] for r in rows])


def _tables(report: Report) -> list[Table]:
    tables = [
        _speeds(report, "call", "Functions", "function"),
        _speeds(report, "brick", "Bricks", "brick"),
        _categories(report["categories"]),
        _tiles(report["tiles"]),
        _notes(report["fallbacks"], "Fallbacks to NumPy", "function", "reason", False),
        _notes(report["conversions"], "Dtype conversions", "function", "conversion", True),
        _notes(report["transfers"], "Host-device transfers", "direction", "", True),
    ]
    return [
        table._replace(rows=[[one_line(cell) for cell in row] for row in table.rows])
        for table in tables
        if len(table.rows) > 1
    ]


def _footnotes(report: Report) -> Iterator[str]:
    if 0 < 2 * _calls_ns(report) < report["wall_ns"]:
        yield "Most time went elsewhere: python -m trueno_cy run --report ranks a script's lines."
    if report["unlisted_notes"]:
        yield f"{report['unlisted_notes']:,} more fallbacks, conversions or transfers occurred."
    for device, limits in report["limits"].items():
        peaks = (
            f"{figure(peak)} GFLOP/s {name}" for name, peak in sorted(limits["gflops"].items())
        )
        speeds = sorted((int(nbytes), peak) for nbytes, peak in limits["gb_per_s"].items())
        ends = dict((speeds[0], speeds[-1]))
        ranges = (f"{figure(peak)} GB/s over {size(nbytes)}" for nbytes, peak in ends.items())
        yield f"{device.upper()} limits: compute {', '.join(peaks)}; memory {' to '.join(ranges)}"
    machine = report["machine"]
    yield one_line(f"{machine['cpu']}, {counted(machine['threads'], 'thread')}")


def _text_table(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table.rows, strict=True)]
    formats = [f"{side}{width}" for side, width in zip(table.alignments, widths, strict=False)]
    lines = ("  " + "  ".join(map(format, row, formats)).rstrip() for row in table.rows)
    return "\n".join([table.title, *lines])


def as_text(report: Report) -> str:
    if not (tables := _tables(report)):
        return "Nothing was recorded."
    return "\n\n".join([*map(_text_table, tables), "\n".join(_footnotes(report))])


def _html_cell(tag: str, cell: str, side: str, heading: str) -> str:
    style = f"padding:2px 10px;text-align:{'left' if side == '<' else 'right'}"
    if heading not in ("reason", "where", "source"):
        style += ";white-space:nowrap"
    if tag == "th":
        style += ";border-bottom:1px solid #888"
    elif heading == "source":
        style += ";font-family:monospace"
    elif heading in ("share", "of limit") and cell != "-":
        style += f";min-width:5em;background:linear-gradient(90deg,#4c8bd555 {cell},transparent 0)"
    # A notebook would typeset what lies between two dollar signs, but never inside <code>.
    content = f"<code>{html.escape(cell)}</code>" if "$" in cell else html.escape(cell)
    return f'<{tag} style="{style}">{content}</{tag}>'


def _html_table(table: Table) -> Iterator[str]:
    yield f'<p style="margin:1em 0 .3em"><b>{html.escape(table.title)}</b></p>'
    yield '<table style="border-collapse:collapse;font-variant-numeric:tabular-nums">'
    for number, row in enumerate(table.rows):
        columns = zip(row, table.alignments, table.rows[0], strict=False)
        yield f"<tr>{''.join(_html_cell('td' if number else 'th', *c) for c in columns)}</tr>"
    yield "</table>"


def as_html(report: Report) -> str:
    tables = _tables(report)
    notes = _footnotes(report) if tables else ["Nothing was recorded."]
    lines = [
        '<div style="font-family:sans-serif;font-size:14px">',
        *(line for table in tables for line in _html_table(table)),
        f'<p style="opacity:.7">{"<br>".join(map(html.escape, notes))}</p>',
        "</div>",
    ]
    # As ASCII, it reads the same in a file that declares no encoding.
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode()
