"""The whole programs again, with no accelerator and only their import of NumPy changed."""

from benchmarks.cases import Case, Group
from benchmarks.groups.programs import TOLERANCE, spellings
from benchmarks.loading import PROGRAMS

CASES = tuple(Case(x.stem, {}, spellings("drop_in"), TOLERANCE, program=x) for x in PROGRAMS)
GROUP = Group("drop_in_programs", ("numpy",), CASES, goal=1.0, floor=0.9, bandwidth_limit=False)
