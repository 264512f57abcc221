"""CPU targets, threads, the allocator and interrupts. Nothing here knows an operation."""

from trueno_cy._runtime import machine

# This must be asked before `threads` loads its OpenMP runtime.
_inherited = machine.openmp_runtimes() if machine.was_forked() else []
machine.load_openmp()
with machine.unpinned():
    from trueno_cy._runtime import threads

if any(threads.RUNTIME_ADDRESS in addresses for _, addresses in _inherited):
    threads.avoid_pool()
