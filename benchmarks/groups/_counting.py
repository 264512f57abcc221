"""Histograms, gathers and masks."""

from benchmarks.cases import Case

CASES: tuple[Case, ...] = ()
