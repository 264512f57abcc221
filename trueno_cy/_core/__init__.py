"""The compiled engine."""

from trueno_cy import _machine

# This must be asked before `threads` loads its OpenMP runtime.
_inherited = _machine.openmp_runtimes() if _machine.was_forked() else []
with _machine.unpinned():
    from trueno_cy._core import threads

if any(threads.RUNTIME_ADDRESS in addresses for _, addresses in _inherited):
    threads.avoid_pool()
