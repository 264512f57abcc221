cimport cython
from cpython.object cimport PyObject

from .body cimport Variable, tc_frame
from .values cimport Value


# The running frame, or a helper that is inlined into it.
cdef struct Scope:
    PyObject* body
    PyObject* globals
    PyObject* builtins
    PyObject* closure
    Value* variables
    int depth  # 0 for the frame
    bint is_model  # of a NumPy function; its work counts as its caller's


@cython.final
cdef class Namespace:
    cdef tc_frame* frame
    cdef const Variable* variables
    cdef Value* values
    cdef int* assigned
    cdef int count

    cdef PyObject* in_frame(self, const Variable* variable) noexcept
    cdef bint load(self, const Scope* scope, const Variable* variable, Value* result) noexcept
    cdef bint look_up(self, PyObject* dictionary, PyObject* key, Value* result) noexcept
    cdef bint read_attribute(self, Value* owner, name, Value* result) except -1
    cdef int commit(self) except -1
    cdef void discard(self) noexcept


cdef object unbound_error(const Variable* variable, int first_free_slot)
