cimport numpy as cnp

from trueno_cy._array.arrays cimport NPY_MAXDIMS

cdef extern from "einsum/einsum.h":
    enum:
        TC_MOST_OPERANDS

cdef enum:
    MOST_FACTORS = 2048  # in one output of `sum_products`


# A contraction as nested loops. Those of the result come first, and then those that are summed.
cdef struct Loops:
    int count, kept, operands
    int dtype  # of all the arrays
    Py_ssize_t lengths[NPY_MAXDIMS]
    int order[NPY_MAXDIMS]  # of the kept loops in the result's memory, the fastest first
    # For each operand, and then the result. A stride is 0 where the array lacks the loop.
    char* data[TC_MOST_OPERANDS + 1]
    Py_ssize_t strides[TC_MOST_OPERANDS + 1][NPY_MAXDIMS]


cdef cnp.ndarray new_view(cnp.ndarray base, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides)
cdef bint has_kernel(int dtype) noexcept
cdef int sum_products(const Loops* loops) except -1
cdef int cross_products(const Loops* loops) except -1
