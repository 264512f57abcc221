"""Other people's text, and numbers, made fit to show."""

import contextlib
import linecache
from typing import TextIO

_LONGEST_SOURCE = 200


def one_line(text: str) -> str:
    """Spell out newlines, a terminal's control codes and whatever else would not print."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def print_text(text: str, stream: TextIO | None) -> None:
    """Print in whatever encoding the stream has, unless the script closed it."""
    if stream is not None and not stream.closed:
        encoding = stream.encoding or "utf-8"
        with contextlib.suppress(BrokenPipeError):
            print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream)


def source_at(filename: str, lineno: int) -> str:
    return linecache.getline(filename, lineno).strip()[:_LONGEST_SOURCE]


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:.{1 if value >= 9.995 else 2}f}"


def _scaled(value: float, step: int, units: tuple[str, ...]) -> str:
    power = max((i for i in range(len(units)) if value >= step**i), default=0)
    return f"{figure(value / step**power) if power else round(value)} {units[power]}"


def duration(ns: float) -> str:
    return _scaled(ns, 1000, ("ns", "us", "ms", "s"))


def size(nbytes: float) -> str:
    return _scaled(nbytes, 1024, ("B", "KiB", "MiB", "GiB", "TiB"))


def counted(count: int, noun: str, ending: str = "s") -> str:
    return f"{count:,} {noun}{ending * (count != 1)}"
