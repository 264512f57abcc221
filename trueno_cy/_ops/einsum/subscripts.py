"""Turns each way of writing a contraction into an `Equation`, and words its errors."""

import itertools
import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._dispatch.validation import Shape, cached_plan
from trueno_cy._ops.einsum.contraction import Equation
from trueno_cy.errors import InvalidInputError, ShapeError

LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
_TERM = r"[A-Za-z ]*(?:\.\.\.)?[A-Za-z ]*"

equation = cached_plan(Equation)


def _spare_letters(count: int, used: str = "") -> str:
    spare = "".join(letter for letter in LETTERS if letter not in used)
    if count > len(spare):
        raise Unsupported("more axes than there are letters")
    return spare[:count]


@cached_plan
def parse(subscripts: str, ranks: tuple[int, ...]) -> Equation:
    """Return the equation for operands with these numbers of axes."""
    left, arrow, right = subscripts.partition("->")
    for term in (*left.split(","), right):
        if not re.fullmatch(_TERM, term):
            raise InvalidInputError(
                f"einsum: subscripts has {term!r}, but a term takes letters and at most one '...'"
            )
    terms, output = left.replace(" ", "").split(","), right.replace(" ", "")
    if len(terms) != len(ranks):
        raise InvalidInputError(
            f"einsum: subscripts has {len(terms)} terms, but there are {len(ranks)} operands"
        )
    unnamed = [rank - len(term.replace("...", "")) for term, rank in zip(terms, ranks, strict=True)]
    for place, (term, count) in enumerate(zip(terms, unnamed, strict=True)):
        if count < 0 or (count and "..." not in term):
            raise ShapeError(
                f"einsum: operand {place} has {ranks[place]} axes, but {term!r} is its term"
            )

    letters = "".join(terms).replace("...", "")
    if not arrow:
        output = "..." + "".join(sorted(x for x in letters if letters.count(x) == 1))
    for letter in output.replace("...", ""):
        if letter not in letters or output.count(letter) > 1:
            raise InvalidInputError(
                f"einsum: {letter!r} in the output of {subscripts!r} must be there once, "
                "and in an input too"
            )
    broadcast = _spare_letters(max(unnamed), letters)
    if broadcast and "..." not in output:
        raise InvalidInputError(
            f"einsum: the output of {subscripts!r} needs '...' for these operands"
        )
    inputs = (
        term.replace("...", broadcast[len(broadcast) - count :])
        for term, count in zip(terms, unnamed, strict=True)
    )
    return Equation(tuple(inputs), output.replace("...", broadcast))


def _letter(entry: Any) -> str:
    if entry is ...:
        return "..."
    if isinstance(entry, bool) or not hasattr(entry, "__index__"):
        raise TypeError(f"einsum: a sublist takes integers and Ellipsis, got {entry!r}")
    if not 0 <= operator.index(entry) < len(LETTERS):
        raise InvalidInputError(f"einsum: a sublist takes integers from 0 to 51, got {entry}")
    return LETTERS[entry]


def from_sublists(sublists: Iterable[Iterable[Any]], operands: int) -> str:
    """Return the subscripts for a sublist of each operand, and perhaps one of the output."""
    terms = ["".join(map(_letter, sublist)) for sublist in sublists]
    return "->".join([",".join(terms[:operands]), *terms[operands:]])


of_sublists = cached_plan(from_sublists)


def _summed_axes(name: str, given: Any, rank: int) -> list[int]:
    listed = itertools.islice(given, rank + 1) if np.iterable(given) else [given]
    axes = [
        np.lib.array_utils.normalize_axis_index(axis, rank, f"tensordot: {name}") for axis in listed
    ]
    if len(set(axes)) < len(axes):
        raise InvalidInputError(f"tensordot: axes has a duplicate for {name}: {given!r}")
    return axes


def from_axes(axes: Any, a_rank: int, b_rank: int) -> Equation:
    """Return the equation of `tensordot`."""
    pair = list(axes) if np.iterable(axes) else [range(-axes, 0), range(axes)]
    if len(pair) != 2:
        raise InvalidInputError(f"tensordot: axes must be an integer or a pair, got {axes!r}")
    of_a, of_b = _summed_axes("a", pair[0], a_rank), _summed_axes("b", pair[1], b_rank)
    if len(of_a) != len(of_b):
        raise ShapeError(f"tensordot: axes must name as many of a's axes as of b's, got {axes!r}")
    letters = _spare_letters(a_rank + b_rank)
    a = letters[:a_rank]
    b = "".join(a[of_a[of_b.index(i)]] if i in of_b else letters[a_rank + i] for i in range(b_rank))
    return Equation((a, b), "".join(x for x in a + b if (x in a) != (x in b)))


of_axes = cached_plan(from_axes)


def lengths_of(equation: Equation, shapes: Sequence[Shape]) -> dict[str, int]:
    """Return the length for each label. An axis of length 1 broadcasts against other operands."""
    lengths: dict[str, int] = {}
    for place, (term, shape) in enumerate(zip(equation.inputs, shapes, strict=True)):
        for axis, (label, length) in enumerate(zip(term, shape, strict=True)):
            known = lengths.get(label, 1)
            if length != shape[term.index(label)] or (length != known and 1 not in (length, known)):
                expected = known if axis == term.index(label) else shape[term.index(label)]
                raise ShapeError(
                    f"einsum: axis {axis} of operand {place}, of shape {shape}, "
                    f"must have length {expected}"
                )
            lengths[label] = known if length == 1 else length
    return lengths
