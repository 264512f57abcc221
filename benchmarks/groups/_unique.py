"""The distinct values among integers."""

from benchmarks.cases import Case

CASES: tuple[Case, ...] = ()
