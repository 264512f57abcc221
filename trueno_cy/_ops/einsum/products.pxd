from trueno_cy._array.arrays cimport NPY_MAXDIMS

from .loops cimport Loops

cdef enum:
    FEW_TERMS = 16
    SHORT_ROW = 48  # terms; a reduction is quicker on longer ones

cdef enum:
    BY_LOOPS, BY_MATMUL, BY_REDUCTION
    BY_COPIES  # a matrix product of rearranged copies
    IN_STEPS  # one operand must be summed first


# Loops that follow each other in memory, and so act as one axis of a matrix.
cdef struct Side:
    unsigned long long members  # a bit for each loop
    int fastest  # or -1
    Py_ssize_t length
    Py_ssize_t total  # of all the loops that the same arrays have


cdef struct Product:
    Py_ssize_t compact[3][NPY_MAXDIMS]  # the strides, in elements, that compact copies would have
    int owners[NPY_MAXDIMS]
    Side rows, columns, terms
    bint has_own_sums  # over a loop of one operand alone


# `arrays` has both operands and the result. `own` has the loop of each axis of each operand in turn.
cdef int find_matrices(Product* p, const Loops* loops, const unsigned char* own, list arrays) except -1
cdef int choose_method(const Product* p, Py_ssize_t terms, bint are_few, bint is_complex) noexcept
cdef int first_with_gaps(const Product* p, const Loops* loops) noexcept
cdef bint multiply_views(const Product* p, const Loops* loops, list arrays) except -1
cdef bint multiply_copies(const Product* p, const Loops* loops, list arrays) except -1
