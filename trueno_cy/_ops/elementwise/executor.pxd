from trueno_cy._array.arrays cimport Array
from trueno_cy._runtime.kernels cimport TC_MAX_INPUTS


cdef class Loop:
    cdef readonly int row
    cdef int arity, kernel_dtype
    cdef int wanted[TC_MAX_INPUTS]
    cdef int produced, result_dtype
    cdef double cost_ns
    cdef readonly Loop uniform
    cdef readonly tuple dtypes
    cdef readonly object result


cdef object execute(Loop loop, Array* arrays, object out, object mask=*)
