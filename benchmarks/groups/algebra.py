"""Small solves, contractions, transforms and complex arithmetic."""

from benchmarks.cases import Group
from benchmarks.groups import _algebra, _complex

CASES = (*_algebra.CASES, *_complex.CASES)
GROUP = Group("algebra", ("numpy", "torch"), CASES, goal=3.0, floor=0.9, bandwidth_limit=False)
