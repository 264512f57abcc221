"""Shows the machine's passes to the profiler and the trace."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from trueno_cy._compiler.body import Body
from trueno_cy._operation import PythonOperation


class Value(NamedTuple):
    """Something that a pass reads or computes."""

    name: str | None  # NumPy's for the operation, or "cast", "copy" or "roll"; None for an input
    detail: Any  # the input's array or scalar; the operation's loop; a roll's array and shifts
    sources: tuple[int, ...]  # places in the list of values
    dtype: np.dtype[Any]
    filename: str
    line: int


@functools.lru_cache(maxsize=256)
def _operation(name: str) -> PythonOperation:
    def fused(*inputs: Any, work: Callable[[], Any], operations: str) -> Any:
        return work()

    fused.__name__ = fused.__qualname__ = f"fuse:{name}"
    return PythonOperation(fused, None)


def run_pass(
    name: str, description: tuple[Any, ...], reduction: Any, work: Callable[[], Any]
) -> Any:
    """Run a pass as a call of its own.

    `description` has its shape, its values, and the places of those that it writes. `reduction`
    is None, or a program, an array of the shape (groups, length, width), and ``ddof``. `work`
    returns the arrays that were written, or the result of the reduction.
    """
    values = [Value(*fields) for fields in description[1]]
    inputs = [x.detail[0] if x.name else x.detail for x in values if not x.sources]
    operations = " ".join(x.name for x in values if x.name)
    return _operation(name)(*inputs, work=work, operations=operations)


def note_break(
    body: Body,
    pc: int,
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
) -> None:
    """Python is about to do an instruction, as this call."""


def note_refusal(body: Body, pc: int, is_helper: bool) -> None:
    """An instruction keeps a helper from being inlined, or a loop from being unrolled."""
