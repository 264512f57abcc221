cimport numpy as cnp

from trueno_cy._runtime.kernels cimport Target

from .iterator cimport Producer

ctypedef unsigned long long Axes  # a bit for each

cpdef enum Form:
    VALUE  # one value for each output
    PAIR  # two
    INDEX  # the place of a value, counted in C order
    INNER  # one value, from two arrays of one shape
    MAPPED  # an array of the input's shape


cdef class ReductionKernel:
    cdef int index, kernel_dtype, result_dtype
    cdef readonly Form form
    cdef bint seeks_greatest
    cdef double cost_ns
    cdef readonly str name
    cdef readonly object kernel, result


cdef object execute(ReductionKernel reduction_kernel, cnp.ndarray x, cnp.ndarray y, Axes axes, bint keepdims, double ddof,
                    cnp.ndarray out, bint* degenerate, const Producer* producer=*)
cdef object execute_one_row(ReductionKernel reduction_kernel, cnp.ndarray x, object y, double ddof, bint* degenerate)
cdef int reduce_at_once(Target target, ReductionKernel reduction_kernel, const char* elements, Py_ssize_t length, char* out) except -1
