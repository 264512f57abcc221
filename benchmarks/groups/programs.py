"""Every program in `benchmarks/programs`, with only its import of NumPy changed."""

from benchmarks.cases import OURS, Case, Group
from benchmarks.loading import PROGRAMS

# Steps feed each other, so this only shows that both sides computed the same thing.
TOLERANCE = 1e6


def group(name: str, run: str) -> Group:
    """Time the function that `run` spells, such as ``drop_in.run``, against plain NumPy."""
    spellings = {OURS: f"{run}(*inputs)", "numpy": "plain.run(*inputs)"}
    cases = tuple(Case(path.stem, {}, spellings, TOLERANCE, program=path) for path in PROGRAMS)
    return Group(name, ("numpy",), cases, goal=1.0, floor=0.9, bandwidth_limit=False)


GROUP = group("programs", "drop_in.run")
