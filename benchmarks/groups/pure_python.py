"""Programs with no arrays, which can only lose by the accelerator."""

from benchmarks.cases import Group
from benchmarks.groups.programs import accelerated_cases
from benchmarks.loading import PURE_PYTHON

CASES = accelerated_cases(PURE_PYTHON)
GROUP = Group("pure_python", ("numpy",), CASES, goal=0.95, floor=0.95, bandwidth_limit=False)
