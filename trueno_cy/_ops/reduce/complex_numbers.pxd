cimport numpy as cnp

from .driver cimport Axes


cdef inline bint has_complex_kernel(cnp.ndarray array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_CFLOAT or cnp.PyArray_TYPE(array) == cnp.NPY_CDOUBLE


cpdef object reduce_parts(object reducer, cnp.ndarray x, Axes axes, bint keepdims)
cpdef object inner_product(cnp.ndarray x, cnp.ndarray y, bint conjugates)
