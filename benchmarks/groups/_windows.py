"""Moving windows, convolutions and pooling."""

from benchmarks.cases import Case

CASES: tuple[Case, ...] = ()
