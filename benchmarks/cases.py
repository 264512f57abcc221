"""What a group file is written in: operands, cases and groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks import loading

Array = NDArray[Any]

K = 1 << 10
M = 1 << 20
REALS = ("float32", "float64")
OURS = "trueno_cy"
FUSED = "fuse: "  # begins a spelling of ours that is the body of a fused function
LIMIT = "limit"  # the probe of the machine, which takes its turn like a library


@dataclass(frozen=True)
class Operand:
    """The recipe for an array of uniform random numbers."""

    shape: int | tuple[int, ...]
    dtype: str
    low: float = -4.0
    high: float = 4.0
    layout: Callable[[Array], Array] | None = None  # applied last, e.g. to take a strided view

    def build(self, seed: int) -> Array:
        values = np.random.default_rng(seed).uniform(self.low, self.high, self.shape)
        array = values > 0 if self.dtype == "bool" else values.astype(self.dtype, copy=False)
        return self.layout(array) if self.layout else array


@dataclass(frozen=True)
class Case:
    """One piece of work, and how each library spells it.

    Spellings are source text, as for `timeit`: no wrapper is timed, the results file shows what
    ran, and a process imports only its own library. Of several spellings the fastest counts.
    Every case needs one for trueno_cy and one for NumPy, which fixes the shape and dtype.
    """

    name: str
    operands: Mapping[str, Operand]
    spellings: Mapping[str, str | tuple[str, ...]]
    tolerance: float = 0.51  # in eps times the magnitude; the default means correctly rounded
    reference: str | None = None  # run on widened operands; by default NumPy's first spelling
    magnitude: str | None = None  # what the error is relative to; by default the reference
    multiply_adds: int = 0  # if given, the machine's limit is its rate of FMAs, not of bytes
    share_goal: float | None = None  # of that limit
    goal: float | None = None  # for this case's own ratio
    # Peers promise other bounds than ours; this only catches a spelling that does different work.
    peer_tolerance: float = 1e-2
    program: Path | None = None  # if given, its `make()` gives the one operand, `inputs`
    fresh: tuple[str, ...] = ()  # the loaders with which it also runs in a new process

    @property
    def itemsize(self) -> int:
        return max(np.dtype(operand.dtype).itemsize for operand in self.operands.values())

    def spellings_of(self, library: str) -> tuple[str, ...]:
        spellings = self.spellings.get(library, ())
        return (spellings,) if isinstance(spellings, str) else spellings

    def programs_in(self, spelling: str) -> dict[str, Any]:
        """Load the program in each of the ways that `spelling` names."""
        if self.program is None:
            return {}
        named = compile(spelling, self.name, "eval").co_names
        return {
            name: loading.LOADERS[name](self.program) for name in loading.LOADERS.keys() & named
        }

    def build_operands(self) -> dict[str, Any]:
        """Return the same arrays in every process."""
        if self.program:
            return {"inputs": loading.plain(self.program).make()}
        recipes = enumerate(self.operands.items())
        return {name: operand.build(seed) for seed, (name, operand) in recipes}


@dataclass(frozen=True)
class Group:
    """Cases that are judged together, by the geometric mean and the worst of their ratios."""

    name: str
    peers: tuple[str, ...]
    cases: tuple[Case, ...]
    goal: float | None = None  # a group without one runs only when named
    floor: float | None = None
    bandwidth_limit: bool = True  # off where moving the bytes says nothing about the time
    quorum: int | None = None  # if given, the goal is for this many cases, not for the mean
    rival: tuple[str, float] | None = None  # a peer with a goal for the mean against it alone


def with_gaps(array: Array) -> Array:
    """A layout that makes one element in twenty NaN, at random but never in the first column."""
    gaps = np.random.default_rng(20).random(array.shape) < 0.05
    gaps[..., 0] = False  # so that no row is all NaN
    return np.where(gaps, np.nan, array)


def size_label(elements: int) -> str:
    """Return 65536 as "64K"."""
    for unit, suffix in ((M, "M"), (K, "K")):
        if elements % unit == 0:
            return f"{elements // unit}{suffix}"
    return str(elements)
