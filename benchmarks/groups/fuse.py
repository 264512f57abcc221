"""Whole expressions, against the compilers after their warm-up."""

import re
from collections.abc import Iterator
from typing import Any

from benchmarks.cases import FUSED, OURS, Case, Group, K, M, Operand, size_label

_FUNCTIONS = re.compile(r"\b(sin|cos|arcsin|sqrt|log|where|sum)\(")


def _cases(
    name: str, formula: str, ranges: dict[str, tuple[float, float]], **checks: Any
) -> Iterator[Case]:
    """One in the cache and one from memory. `formula` is in numexpr's spelling."""

    def spelled(module: str) -> str:
        return _FUNCTIONS.sub(rf"{module}.\1(", formula)

    spellings = {
        OURS: FUSED + spelled("np"),
        "numpy": spelled("np"),
        "torch.compile": spelled("torch"),
        "numba": formula,
        "jax": spelled("jnp"),
        "numexpr": formula,
    }
    for size in (50 * K, 4 * M):
        operands = {key: Operand(size, "float64", *limits) for key, limits in ranges.items()}
        yield Case(f"{name} float64 {size_label(size)}", operands, spellings, **checks)


_ANGLE, _PLACE = (-0.7, 0.7), (0.5, 1.5)
_HAVERSINE = "sin((c - a) / 2) ** 2 + cos(a) * cos(c) * sin((d - b) / 2) ** 2"
_SQUARED = "(x * x + y * y + z * z)"
# Of the form of seawater's density, in its temperature, salinity and pressure.
_NUMERATOR = (
    "999.8 + t * (7.3 + t * (-0.053 + t * 3.6e-4)) + s * (2.6 - 0.007 * t + 0.002 * s)"
    " + p * (0.012 + 1e-7 * t * t + 5e-6 * s - p * (2e-8 + 1e-11 * t * t))"
)
_DENOMINATOR = (
    "1 + t * (7.3e-3 + t * (-4.5e-5 + t * (3.3e-7 + t * 1.4e-10)))"
    " + s * (1.9e-3 - t * (9e-6 + 2e-10 * t * t) + sqrt(s) * (4.7e-6 + 1.4e-9 * t * t))"
    " + p * (6.7e-6 - p * t * (2.4e-16 * t * t + 9e-18 * p))"
)

CASES = (
    *_cases(
        "polynomial",
        "(((((0.1 * x + 0.2) * x + 0.3) * x + 0.4) * x + 0.5) * x + 0.6) * x + 1",
        {"x": (0, 2)},
        tolerance=8,
    ),
    *_cases(
        "rational equation of state",
        f"({_NUMERATOR}) / ({_DENOMINATOR})",
        {"t": (0, 30), "s": (30, 38), "p": (0, 4000)},
        tolerance=8,
    ),
    *_cases(
        "great-circle distance",
        f"12742 * arcsin(sqrt({_HAVERSINE}))",
        dict.fromkeys("abcd", _ANGLE),
        tolerance=8,
    ),
    *_cases(
        "masked pair potential",
        f"where({_SQUARED} < 4, 4 * ((1 / {_SQUARED} ** 3) ** 2 - 1 / {_SQUARED} ** 3), 0.0)",
        dict.fromkeys("xyz", _PLACE),
        tolerance=32,
        magnitude=f"4 * ({_SQUARED} ** -6 + {_SQUARED} ** -3)",
    ),
    *_cases(
        "summed log-likelihood",
        "sum(-0.5 * ((x - mean) / spread) ** 2 - log(spread) - 0.9189385332046727)",
        {"x": (-4, 4), "mean": (-1, 1), "spread": (1, 2)},
        tolerance=32,
    ),
)

GROUP = Group(
    "fuse",
    ("torch.compile", "numba", "jax", "numexpr"),
    CASES,
    goal=1.5,
    floor=0.9,
    rival=("numexpr", 4.0),
)
