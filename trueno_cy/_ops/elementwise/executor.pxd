from trueno_cy._array.arrays cimport Array
from trueno_cy._runtime.kernels cimport TC_DTYPES, TC_MAX_INPUTS

# Python's numbers adapt to the arrays beside them, so they have codes of their own.
# The codes of a call's arguments are the digits of its key, with the first as the highest.
cdef enum:
    PYTHON_INT = TC_DTYPES
    PYTHON_FLOAT
    PYTHON_COMPLEX
    CODES


cdef class Loop:
    cdef readonly int row
    cdef int arity, kernel_dtype
    cdef int wanted[TC_MAX_INPUTS]
    cdef int produced, result_dtype
    cdef double cost_ns
    cdef readonly Loop uniform
    cdef readonly tuple dtypes
    cdef readonly object result


cdef tuple kinds_of(int key, int arity)
cdef object execute(Loop loop, Array* arrays, object out, object mask=*)
