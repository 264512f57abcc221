"""The instruction sets, their shared kernels, and the choice among them."""

from contextvars import ContextVar

import numpy as np

cimport cython
from cpython.contextvars cimport get_value

cdef extern from "common/kernels.h":
    const tc_kernels* tc_kernels_for(const char* target)
    bint tc_reciprocal_is_infinite

NUMPY_VERSION = np.lib.NumpyVersion(np.__version__)
RECIPROCAL_IS_INFINITE = tc_reciprocal_is_infinite = NUMPY_VERSION >= "2.6.0"

# Time relative to AVX2, in which costs are given; the best comes last.
_SLOWNESS = {"scalar": 20.0, "sse2": 3.0, "neon": 1.5, "avx2": 1.0, "avx512": 0.6}


cdef class Target:
    """One instruction set's kernels."""

    def __init__(self, str name):
        self.kernels = tc_kernels_for(name.encode())
        if self.kernels == NULL:
            raise LookupError(name)
        self.index, self.name = self.kernels.target, name
        self.slowness = _SLOWNESS[name]


TARGETS = {name: Target(name) for name in _SLOWNESS if tc_kernels_for(name.encode()) != NULL}

cdef object _chosen = ContextVar("trueno_cy.backend")
cdef Target _default = list(TARGETS.values()).pop()
cdef bint was_ever_chosen = False  # Python is slow to find that a context variable has no value
chosen = _chosen

cdef Target _gpu = None


def gpu_target():
    """Return the target of the CUDA backend. What the host still does runs on the best CPU kernels."""
    global _gpu
    if _gpu is None:
        target = Target(list(TARGETS).pop())
        target.name, target.is_gpu = "cuda", True
        with cython.critical_section(_chosen):
            if _gpu is None:
                _gpu = target
    return _gpu


cdef bint gpu_is_chosen() except -1:
    return _gpu is not None and current_target() is _gpu


cdef Target current_target():
    return <Target>get_value(_chosen, _default) if was_ever_chosen else _default


def choose(Target target not None):
    """Set `chosen`, and return the token that resets it."""
    global was_ever_chosen
    was_ever_chosen = True
    return _chosen.set(target)


def current():
    """Return the target of this thread or task."""
    return current_target()


def set_default(Target target not None):
    global _default
    with cython.critical_section(_chosen):
        _default = target  # readers need no lock, since a target is never freed
