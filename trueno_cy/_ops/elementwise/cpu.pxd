from trueno_cy._dispatch.dispatcher cimport Operation


cdef class ElementwiseOperation(Operation):
    cdef int arity
    cdef bint has_exponent  # of integers, it refuses a negative exponent
    cdef list loops
    cdef bytearray choices

    cdef int resolve(self, int key) except -1
