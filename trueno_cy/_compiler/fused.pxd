from cpython.object cimport PyObject

# Returns the result of a call, or NotImplemented if it must be made as usual, now or always.
ctypedef object (*Inliner)(object function, PyObject** arguments, Py_ssize_t count, bint* always)

cdef void set_inliner(Inliner function) noexcept


cdef class Follower:
    cdef object translate
    cdef dict translations

    cpdef object code_for(self, code)


cdef class FusedFunction:
    cdef object function
    cdef Follower follower
    cdef object copy, copied_code
    cdef void* vectorcall
    cdef bint needs_frame
    cdef dict __dict__
    cdef object __weakref__
