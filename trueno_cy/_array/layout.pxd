from .arrays cimport NPY_MAXDIMS, Array


# The shape that the arrays of a call broadcast to, and the order in which it is walked.
cdef struct Space:
    int ndim
    Py_ssize_t size
    Py_ssize_t shape[NPY_MAXDIMS]
    int order[NPY_MAXDIMS]  # axes, the fastest first


cdef inline Py_ssize_t stride_in(const Space* space, const Array* array, int axis) noexcept nogil:
    axis -= space.ndim - array.ndim
    return 0 if axis < 0 or array.shape[axis] == 1 else array.strides[axis]


cdef bint broadcast(Space* space, const Array* arrays, int count) noexcept
cdef bint fills(const Space* space, const Array* array) noexcept
cdef object allocate(const Space* space, int dtype)
cdef char* end_of(const Array* array) noexcept
cdef bint is_empty(const Array* array) noexcept
cdef bint overlap(const Array* first, const Array* second) noexcept
cdef bint overlaps_itself(const Array* array) noexcept
cdef bint may_clobber(const Array* out, const Array* source) noexcept
cdef bint may_write(const Array* out, const Array* inputs, int count, int in_place) noexcept
