from .arrays cimport Array
from .kernels cimport TC_MAX_INPUTS


cdef class Loop:
    cdef int row, arity, kernel_dtype
    cdef int wanted[TC_MAX_INPUTS]
    cdef int produced, result_dtype
    cdef double cost_ns
    cdef Loop uniform
    cdef readonly tuple dtypes
    cdef readonly object result
    cdef readonly bint plain


cdef object execute(Loop loop, Array* arrays, object out)
