"""GGUF's blocks, and their rearrangement into the panels of csrc/quant/quant.h."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueno_cy.errors import InvalidInputError, ShapeError

Bytes = NDArray[np.uint8]

PANEL = 16  # rows
_CHUNK_BYTES = 2 << 20


class Format(NamedTuple):
    name: str
    terms: int  # in a block
    halves: int  # its float16 fields
    words: int  # its other bytes, in fours
    halves_last: bool = False  # in GGUF; a panel has them first

    @property
    def code(self) -> int:
        return FORMATS.index(self.name)

    @property
    def block_bytes(self) -> int:
        return 2 * self.halves + 4 * self.words

    def row_bytes(self, columns: int) -> int:
        return columns // self.terms * self.block_bytes

    def check_width(self, function: str, name: str, columns: int) -> None:
        if columns % self.terms:
            fitting = ", ".join(each.name for each in _TABLE if columns % each.terms == 0)
            raise ShapeError(
                f"{function}: {name} has rows of {columns} values, but {self.name} needs a "
                f"multiple of its block size, {self.terms}; this width fits {fitting}"
            )


# In the order of the kernels' `tc_format`.
_TABLE = (
    Format("f32", 1, 0, 1),
    Format("f16", 1, 1, 0),
    Format("bf16", 1, 1, 0),
    Format("q8_0", 32, 1, 8),
    Format("q4_0", 32, 1, 4),
    Format("q4_1", 32, 2, 4),
    Format("q5_0", 32, 1, 5),
    Format("q5_1", 32, 2, 5),
    Format("q4_k", 256, 2, 35),
    Format("q5_k", 256, 2, 43),
    Format("q6_k", 256, 1, 52, halves_last=True),
)
FORMATS = tuple(each.name for each in _TABLE)
"""The names of the formats."""


def format_named(function: str, name: Any) -> Format:
    """Capitals are allowed, since GGUF's tools print them."""
    expected = f"one of {', '.join(FORMATS)}"
    if not isinstance(name, str):
        raise TypeError(f"{function}: format must be a str, {expected}; got {name!r}")
    if name.lower() not in FORMATS:
        raise InvalidInputError(f"{function}: unknown format {name!r}; expected {expected}")
    return _TABLE[FORMATS.index(name.lower())]


def new_panels(format: Format, rows: int, columns: int) -> Bytes:
    """Return zeros, a row for each panel, that start at a cache line."""
    shape = -(-rows // PANEL), PANEL * format.row_bytes(columns)
    memory = np.zeros(shape[0] * shape[1] + 63, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + shape[0] * shape[1]].reshape(shape)


def row_chunks(rows: int, row_bytes: int) -> Iterator[slice]:
    """Cut rows into whole panels, so few at a time that a copy of them is small."""
    step = PANEL * max(_CHUNK_BYTES // (PANEL * max(row_bytes, 1)), 1)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def _paired_views(format: Format, panels: Bytes, rows: Bytes) -> Iterator[tuple[Any, Any]]:
    """Yield views of the same fields in panels and in rows, as [panel, lane, block, field]."""
    stored = panels.reshape(len(panels), -1, PANEL * format.block_bytes)
    blocks = rows.reshape(len(panels), -1, stored.shape[1], format.block_bytes)
    halves, words = 2 * format.halves, 4 * format.words
    places = (words, 0) if format.halves_last else (0, halves)
    for dtype, size, ours, theirs in (
        ("u2", halves, 0, places[0]),
        ("u4", words, halves, places[1]),
    ):
        if size:
            fields = stored[..., PANEL * ours : PANEL * (ours + size)].view(dtype)
            by_lane = fields.reshape(*stored.shape[:2], -1, PANEL).transpose(0, 3, 1, 2)
            yield (
                by_lane[:, : blocks.shape[1]],
                blocks[..., theirs : theirs + size].view(f"<{dtype}"),
            )


def paired_fields(format: Format, panels: Bytes, rows: Bytes) -> Iterator[tuple[Any, Any]]:
    """Yield pairs of views that cover the panels and the compact rows, a few rows at a time."""
    if rows.size:
        whole = len(rows) // PANEL
        for chunk in row_chunks(whole * PANEL, rows.shape[1]):
            yield from _paired_views(
                format, panels[chunk.start // PANEL : chunk.stop // PANEL], rows[chunk]
            )
        if whole < len(panels):
            yield from _paired_views(format, panels[whole:], rows[whole * PANEL :])
