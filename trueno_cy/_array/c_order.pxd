# Any run of an array's elements in C order, packed and converted.
from libc.string cimport memcpy

from trueno_cy._runtime.kernels cimport tc_copy_kernels

from .arrays cimport Array
from .blocks cimport BLOCK, Cursor, Stream, left_in_row, open_stream, read, seek, start
from .layout cimport Space


cdef inline void open_in_c_order(Stream* stream, const Array* array, int dtype, const tc_copy_kernels* copiers) noexcept:
    """The copy kernels must have the conversion to `dtype`, if one is needed."""
    cdef Space space
    cdef int axis
    space.ndim = array.ndim
    for axis in range(array.ndim):
        space.shape[axis], space.order[axis] = array.shape[axis], array.ndim - 1 - axis
    open_stream(stream, array, &space, space.order, array.ndim, copiers.convert[array.dtype][dtype], copiers)


cdef inline void copy_elements(const Stream* stream, Py_ssize_t first, Py_ssize_t count, char* to,
                               Py_ssize_t size) noexcept nogil:
    """`size` is that of a converted element."""
    cdef Cursor cursor
    cdef Py_ssize_t taken
    start(&cursor, stream)
    seek(&cursor, stream.data, first)
    while count:
        # Long rows go from where they lie.
        taken = min(count, left_in_row(&cursor) if stream.direct and stream.shape[0] >= 64 else BLOCK)
        memcpy(to, read(&cursor, taken), taken * size)
        to += taken * size
        count -= taken
