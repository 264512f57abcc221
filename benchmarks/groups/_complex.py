"""Complex arithmetic."""

from benchmarks.cases import Case

CASES: tuple[Case, ...] = ()
