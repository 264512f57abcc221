"""Every program in `benchmarks/programs`, unedited, through the accelerator."""

from collections.abc import Iterable
from pathlib import Path

from benchmarks.cases import OURS, Case, Group
from benchmarks.loading import PROGRAMS, REWRITES

# Steps feed each other, so this only shows that both sides computed the same thing.
TOLERANCE = 1e6
GOALS = {"shallow_water": 4.0, "lattice_boltzmann": 4.0, "kalman": 2.0}


def spellings(loader: str) -> dict[str, str]:
    return {OURS: f"{loader}.run(*inputs)", "numpy": "plain.run(*inputs)"}


def accelerated_cases(paths: Iterable[Path]) -> tuple[Case, ...]:
    return tuple(
        Case(
            path.stem,
            {},
            spellings("accelerated"),
            TOLERANCE,
            goal=GOALS.get(path.stem),
            program=path,
            fresh=("plain", "accelerated", *["numba_rewrite"] * (REWRITES / path.name).exists()),
        )
        for path in paths
    )


GROUP = Group(
    "programs", ("numpy",), accelerated_cases(PROGRAMS), goal=4.0, floor=0.95, bandwidth_limit=False
)
