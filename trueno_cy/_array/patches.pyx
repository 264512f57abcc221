"""Rectangles of a matrix of any strides, dtype and byte order, copied into rows that a kernel can use."""

from libc.string cimport memcpy

from trueno_cy._runtime.kernels cimport tc_patch

from .arrays cimport size_of, swapped_parts
from .blocks cimport BLOCK, Block, swap_parts


cdef int open_matrix(Matrix* matrix, const Array* array, int row_axis, int axis, int dtype, const tc_copy_kernels* copiers) except -1:
    matrix.data, matrix.copiers, matrix.swapped = array.data, copiers, swapped_parts(array)
    matrix.rows, matrix.row_stride = array.shape[row_axis], array.strides[row_axis]
    matrix.columns, matrix.stride = array.shape[axis], array.strides[axis]
    matrix.size, matrix.wanted_size = size_of(array.dtype), size_of(dtype)
    matrix.convert = copiers.convert[array.dtype][dtype]
    if matrix.convert == NULL and array.dtype != dtype:
        raise TypeError("there is no such conversion")
    return 0


cdef void copy_as_stored(const Matrix* matrix, char* to, Py_ssize_t to_stride) noexcept nogil:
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


cdef void copy_converted_block(const Matrix* matrix, char* to, Py_ssize_t to_stride) noexcept nogil:
    cdef Block packed, swapped
    cdef const char* elements = matrix.data
    cdef Py_ssize_t row, row_stride = matrix.row_stride
    if matrix.stride != matrix.size or matrix.swapped:
        elements, row_stride = packed.bytes, matrix.columns * matrix.size
        copy_as_stored(matrix, packed.bytes, row_stride)
    if matrix.swapped and matrix.convert != NULL:
        swap_parts(matrix.copiers, swapped.bytes, elements, matrix.rows * matrix.columns, matrix.size, matrix.swapped)
        elements = swapped.bytes
    for row in range(matrix.rows):
        if matrix.convert != NULL:
            matrix.convert(to + row * to_stride, elements + row * row_stride, matrix.columns)
        else:
            swap_parts(matrix.copiers, to + row * to_stride, elements + row * row_stride, matrix.columns, matrix.size, matrix.swapped)


cdef void copy_matrix(Matrix matrix, char* to, Py_ssize_t to_stride) noexcept nogil:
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
