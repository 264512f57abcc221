"""The plain path of `trueno_cy.numpy`: one of our operations, unless NumPy must report errors."""

import numpy as np

from cpython.contextvars cimport get_value
from cpython.object cimport PyObject

from .door cimport Operation

# NumPy replaces this variable's value whenever the error state changes. It is private, so
# without it every call asks `np.geterr`.
cdef object _error_state = getattr(np._core.umath, "_extobj_contextvar", None)
cdef object _last_quiet_state = object()


cpdef bint numpy_acts_on_errors() except -1:
    """Whether `np.errstate` asks for more than a warning."""
    global _last_quiet_state
    state = object() if _error_state is None else get_value(_error_state, None)
    if state is _last_quiet_state:
        return False
    if not {"ignore", "warn"}.issuperset(np.geterr().values()):
        return True
    _last_quiet_state = state
    return False


cdef class MirrorOperation(Operation):
    cdef Operation ours

    def __init__(self, Operation ours not None):
        self.ours = ours

    cdef object run_plain(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint careful):
        if self.ours is None or numpy_acts_on_errors():
            return None
        return self.ours.run_plain(arguments, positional, keywords, True)
