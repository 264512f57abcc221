"""The compiled engine."""

from trueno_cy import _machine

# This must be asked before our own modules load the OpenMP runtime.
INHERITED_OPENMP = _machine.inherited_openmp_by_fork()
