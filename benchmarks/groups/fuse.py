"""Whole expressions, against the compilers after their warm-up."""

import re

from benchmarks.cases import FUSED, OURS, Case, Group, M, Operand

_FUNCTIONS = re.compile(r"\b(sin|cos|arcsin|sqrt|log|where|sum)\(")


def _case(
    name: str, formula: str, ranges: dict[str, tuple[float, float]], **checks: object
) -> Case:
    """`formula` is in numexpr's spelling, from which the others are made."""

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
    operands = {key: Operand(4 * M, "float64", *limits) for key, limits in ranges.items()}
    return Case(f"{name} float64 4M", operands, spellings, **checks)  # type: ignore[arg-type]


_ANGLE, _PLACE = (-0.7, 0.7), (0.5, 1.5)
_HAVERSINE = "sin((c - a) / 2) ** 2 + cos(a) * cos(c) * sin((d - b) / 2) ** 2"
_SQUARED = "(x * x + y * y + z * z)"

CASES = (
    _case(
        "polynomial",
        "(((((0.1 * x + 0.2) * x + 0.3) * x + 0.4) * x + 0.5) * x + 0.6) * x + 1",
        {"x": (0, 2)},
        tolerance=8,
    ),
    _case(
        "great-circle distance",
        f"12742 * arcsin(sqrt({_HAVERSINE}))",
        dict.fromkeys("abcd", _ANGLE),
        tolerance=8,
    ),
    _case(
        "masked pair potential",
        f"where({_SQUARED} < 4, 4 * ((1 / {_SQUARED} ** 3) ** 2 - 1 / {_SQUARED} ** 3), 0.0)",
        dict.fromkeys("xyz", _PLACE),
        tolerance=32,
        magnitude=f"4 * ({_SQUARED} ** -6 + {_SQUARED} ** -3)",
    ),
    _case(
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
    goal=1.0,
    floor=0.6,
    rival=("numexpr", 4.0),
)
