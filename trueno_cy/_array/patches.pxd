# Rectangles of a matrix of any strides, dtype and byte order, copied into rows that a kernel can use.
from libc.stdlib cimport labs
from libc.string cimport memcpy

from trueno_cy._runtime.kernels cimport tc_convert, tc_copy_kernels, tc_patch
from trueno_cy._runtime.threads cimport ceil_div

from .arrays cimport Array, size_of
from .blocks cimport BLOCK, Block


cdef struct Matrix:
    const char* data
    Py_ssize_t rows, columns, row_stride, stride
    int size, wanted_size  # of an element as it is stored, and as it is read
    bint swapped
    tc_convert convert  # or NULL
    const tc_copy_kernels* copiers


cdef inline int open_matrix(Matrix* matrix, const Array* array, int row_axis, int axis, int dtype,
                            const tc_copy_kernels* copiers) except -1:
    matrix.data, matrix.copiers, matrix.swapped = array.data, copiers, array.swapped
    matrix.rows, matrix.row_stride = array.shape[row_axis], array.strides[row_axis]
    matrix.columns, matrix.stride = array.shape[axis], array.strides[axis]
    matrix.size, matrix.wanted_size = size_of(array.dtype), size_of(dtype)
    matrix.convert = copiers.convert[array.dtype][dtype]
    if matrix.convert == NULL and array.dtype != dtype:
        raise TypeError("there is no such conversion")
    return 0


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
    return labs(matrix.row_stride) == matrix.size != labs(matrix.stride) and matrix.rows > 1


cdef inline void copy_as_stored(const Matrix* matrix, char* to, Py_ssize_t to_stride) noexcept nogil:
    cdef const char* source = matrix.data
    cdef Py_ssize_t row, last = matrix.rows - 1
    cdef tc_patch patch = tc_patch(<char*>source, matrix.rows, matrix.row_stride, matrix.columns, matrix.stride, NULL)
    if runs_down(matrix):
        if matrix.row_stride < 0:
            source, to, to_stride = source + last * matrix.row_stride, to + last * to_stride, -to_stride
        matrix.copiers.transpose(to, to_stride, source, matrix.stride, matrix.columns, matrix.rows, matrix.size)
    elif to_stride == matrix.columns * matrix.size:
        matrix.copiers.gather(to, &patch, matrix.size)
    elif matrix.stride == matrix.size:
        for row in range(matrix.rows):
            memcpy(to + row * to_stride, source + row * matrix.row_stride, matrix.columns * matrix.size)
    else:
        patch.rows = 1
        for row in range(matrix.rows):
            matrix.copiers.gather(to + row * to_stride, &patch, matrix.size)
            patch.data += matrix.row_stride


cdef inline void copy_converted_block(const Matrix* matrix, char* to, Py_ssize_t to_stride) noexcept nogil:
    cdef Block packed, swapped
    cdef const char* elements = matrix.data
    cdef Py_ssize_t row, row_stride = matrix.row_stride
    if matrix.stride != matrix.size or matrix.swapped:
        elements, row_stride = packed.bytes, matrix.columns * matrix.size
        copy_as_stored(matrix, packed.bytes, row_stride)
    if matrix.swapped and matrix.convert != NULL:
        matrix.copiers.swap_bytes(swapped.bytes, elements, matrix.rows * matrix.columns, matrix.size)
        elements = swapped.bytes
    for row in range(matrix.rows):
        if matrix.convert != NULL:
            matrix.convert(to + row * to_stride, elements + row * row_stride, matrix.columns)
        else:
            matrix.copiers.swap_bytes(to + row * to_stride, elements + row * row_stride, matrix.columns, matrix.size)


cdef inline void copy_matrix(Matrix matrix, char* to, Py_ssize_t to_stride) noexcept nogil:
    """Write the elements, which must be some, in the wanted dtype and adjacent within each row."""
    if not matrix.swapped and matrix.convert == NULL:
        copy_as_stored(&matrix, to, to_stride)
        return
    cdef Py_ssize_t width = min(matrix.columns, BLOCK // min(matrix.rows, 16) if runs_down(&matrix) else BLOCK)
    cdef Py_ssize_t height = BLOCK // width, row, column = 0
    cdef Matrix block
    while column < matrix.columns:
        row = 0
        while row < matrix.rows:
            block = part_of(&matrix, row, column, min(height, matrix.rows - row), min(width, matrix.columns - column))
            copy_converted_block(&block, to + row * to_stride + column * matrix.wanted_size, to_stride)
            row += height
        column += width


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    return (count + step - 1) // step * step


cdef inline Py_ssize_t even_share(Py_ssize_t count, Py_ssize_t most) noexcept nogil:
    """Return the length of the fewest equal parts of at most `most`."""
    return ceil_div(count, ceil_div(count, most))


cdef inline Py_ssize_t spread_stride(Py_ssize_t row_bytes) noexcept nogil:
    """Return an odd number of cache lines, so that rows do not compete for the same sets."""
    return round_up(row_bytes, 64) | 64
