from libc.stdlib cimport llabs

from trueno_cy._runtime.kernels cimport tc_convert, tc_copy_kernels
from trueno_cy._runtime.threads cimport ceil_div

from .arrays cimport Array


cdef struct Matrix:
    const char* data
    Py_ssize_t rows, columns, row_stride, stride
    int size, wanted_size  # of an element as it is stored, and as it is read
    int swapped  # as `swapped_parts` counts
    tc_convert convert  # or NULL
    const tc_copy_kernels* copiers


cdef int open_matrix(Matrix* matrix, const Array* array, int row_axis, int axis, int dtype, const tc_copy_kernels* copiers) except -1
cdef void copy_matrix(Matrix matrix, char* to, Py_ssize_t to_stride) noexcept nogil


cdef inline bint is_usable_in_place(const Matrix* matrix) noexcept nogil:
    return matrix.stride == matrix.size and not matrix.swapped and matrix.convert == NULL


cdef inline Matrix part_of(const Matrix* matrix, Py_ssize_t row, Py_ssize_t column, Py_ssize_t rows,
                           Py_ssize_t columns) noexcept nogil:
    cdef Matrix part = matrix[0]
    part.data += row * matrix.row_stride + column * matrix.stride
    part.rows, part.columns = rows, columns
    return part


cdef inline bint runs_down(const Matrix* matrix) noexcept nogil:
    """Whether the elements of a column are adjacent, and those of a row are not."""
    return llabs(matrix.row_stride) == matrix.size != llabs(matrix.stride) and matrix.rows > 1


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    return (count + step - 1) // step * step


cdef inline Py_ssize_t even_share(Py_ssize_t count, Py_ssize_t most) noexcept nogil:
    """Return the length of the fewest equal parts of at most `most`."""
    return ceil_div(count, ceil_div(count, most))


cdef inline Py_ssize_t spread_stride(Py_ssize_t row_bytes) noexcept nogil:
    """Return an odd number of cache lines, so that rows do not compete for the same sets."""
    return round_up(row_bytes, 64) | 64
