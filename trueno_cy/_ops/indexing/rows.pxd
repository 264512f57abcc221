cimport cython

from trueno_cy._array.arrays cimport Array

from .kernels cimport tc_indexing
from .masks cimport Mask


# Some rows of any C-contiguous table, for a loop that gathers them block by block.
@cython.no_gc
@cython.final
cdef class Rows:
    cdef const tc_indexing* kernels
    cdef Py_ssize_t count, length  # of the selected rows, and of a table's
    cdef Mask mask
    cdef const char* indices  # if there is no mask

    # Write elements `first` to `first + count` of the C-ordered result, and nothing else. A row has `width` elements.
    cdef void gather(self, char* to, const char* table, Py_ssize_t width, int size, Py_ssize_t first, Py_ssize_t count) noexcept nogil


# The mask may have any layout and any dtype that the kernels read, and is not needed afterwards.
cdef Rows rows_of_mask(const Array* mask)
# Contiguous int64 indices, which the caller keeps alive. Returns None if one is out of range.
cdef Rows rows_of_indices(const char* indices, Py_ssize_t count, Py_ssize_t length)
