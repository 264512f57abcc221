"""Stacks of small solves, contractions and transforms."""

from benchmarks.cases import Case

CASES: tuple[Case, ...] = ()
