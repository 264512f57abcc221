cimport numpy as cnp
from libc.stddef cimport ptrdiff_t

from trueno_cy._array.arrays cimport NPY_MAXDIMS, Array
from trueno_cy._array.layout cimport Space

from .kernels cimport tc_move
from .masks cimport Mask, Walk

cdef enum:
    MOST_INDICES = 6

# As `new_array`, for `size` bytes.
ctypedef object (*Allocator)(int dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, size_t size)


# What a mask or index arrays select. Each *pick* is a place on the indexed axes; the other axes are *kept*.
cdef struct Subscript:
    char* data
    Py_ssize_t item_size
    int kept, place  # the axes of the picks come after `place` kept ones
    Py_ssize_t kept_shape[NPY_MAXDIMS]
    Py_ssize_t kept_strides[NPY_MAXDIMS]

    Space picks
    void* mask  # borrowed, or NULL
    int index_count, mode
    Array indices[MOST_INDICES + 1]
    Py_ssize_t lengths[MOST_INDICES]
    Py_ssize_t strides[MOST_INDICES]
    # The axes of a mask, or of an index that `is_flat`. Else the offset that each pick has before it is indexed.
    Walk walk
    bint is_flat

    int ndim  # of what is selected
    Py_ssize_t shape[NPY_MAXDIMS]


cdef bint begin(Subscript* subscript, cnp.ndarray a) noexcept
cdef bint keep(Subscript* subscript, Py_ssize_t length, Py_ssize_t stride) noexcept
cdef bint add_index(Subscript* subscript, cnp.ndarray indices, Py_ssize_t length, Py_ssize_t stride) noexcept
cdef void walk_axes(Subscript* subscript, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides) noexcept
cdef bint finish(Subscript* subscript, Mask mask, bint in_c_order) noexcept

cdef object new_like(cnp.ndarray a, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, Allocator allocator)
cdef bint lies_apart(cnp.ndarray written, cnp.ndarray read) except -1
cdef bint are_within(const Subscript* subscript) except -1
cdef bint gather(const Subscript* subscript, cnp.ndarray result) except -1
cdef bint scatter(const Subscript* subscript, tc_move kernel, cnp.ndarray values, int dtype) except -1
