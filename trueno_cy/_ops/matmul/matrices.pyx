"""Moves blocks of matrices between arrays of any strides and dtype and the kernels' buffers."""

from libc.string cimport memcpy

from trueno_cy._array.patches cimport Matrix, copy_matrix
from trueno_cy._runtime.kernels cimport tc_patch

cdef enum:
    MIRROR_SIDE = 16


cdef inline tc_patch patch_of(View view) noexcept nogil:
    return tc_patch(view.data, view.rows, view.row_stride, view.columns, view.column_stride, NULL)


cdef View copy_rows(const Tools* tools, View block, const Form* form, char* buffer) noexcept nogil:
    cdef View copy = packed_view(buffer, block.rows, block.columns, tools.size)
    if block.row_stride == block.columns * block.column_stride:
        block.rows, block.columns = 1, block.rows * block.columns
    copy_matrix(Matrix(block.data, block.rows, block.columns, block.row_stride, block.column_stride, form.size,
                       tools.size, form.swapped, form.convert, tools.copiers), buffer, block.columns * tools.size)
    return copy


cdef View compact(const Tools* tools, View block, char* buffer) noexcept nogil:
    """Copy native elements into adjacent rows."""
    cdef Form native = Form(tools.size, False, NULL, NULL, 0, True, REALS)
    return copy_rows(tools, block, &native, buffer)


cdef View stage_complex(const Tools* tools, View block, const Form* form, char* buffer) noexcept nogil:
    """Copy into adjacent complex numbers, along the terms of a or the lines of b."""
    cdef bint is_b = form.parts == SQUARES
    if is_b:
        block = transposed(block)
    cdef View copy = packed_view(buffer, block.rows, block.columns, tools.size)
    copy_matrix(Matrix(block.data, block.rows >> is_b, block.columns // 2, block.row_stride * (1 + is_b), 2 * block.column_stride,
                       form.size, 2 * tools.size, form.swapped, form.convert, tools.copiers), buffer, copy.row_stride)
    copy.row_stride >>= is_b
    return transposed(copy) if is_b else copy


cdef View stage(const Tools* tools, View block, const Form* form, Py_ssize_t first_row, char* buffer) noexcept nogil:
    """Copy a block, whose rows start at the array's `first_row`, as native elements in their own order."""
    cdef bint flipped = not is_in_row_order(block)
    cdef tc_centring centring
    if form.parts != REALS:
        return stage_complex(tools, block, form, buffer)
    if flipped:
        block = transposed(block)
    cdef View copy = packed_view(buffer, block.rows, block.columns, tools.size)
    if form.swapped or form.convert != NULL or form.centring == NULL or not has_adjacent_columns(block, tools.size):
        block = copy_rows(tools, block, form, buffer)
    if form.centring != NULL:
        centring.scale = form.centring + first_row * tools.size
        centring.centre = centring.scale + form.variables * tools.size
        centring.residue = centring.centre + form.variables * tools.size
        tools.kernels.centre(buffer, block.data, block.row_stride, block.rows, block.columns, &centring, flipped)
    return transposed(copy) if flipped else copy


cdef void write_out(const Tools* tools, char* sums, View target, const Form* form, char* spare) noexcept nogil:
    """Store adjacent rows of sums in the result."""
    if form.parts == PAIRS:
        target.columns, target.column_stride = target.columns // 2, 2 * target.column_stride
    cdef tc_patch patch = patch_of(target)
    cdef Py_ssize_t first = 0, count, rows
    cdef char* elements
    if form.convert == NULL and not form.swapped:
        if target.row_stride == form.size and target.column_stride != form.size:
            tools.copiers.transpose(target.data, target.column_stride, sums, target.columns * form.size, target.rows,
                                   target.columns, form.size)
        else:
            tools.copiers.scatter(sums, &patch, form.size)
        return
    rows = LONGEST_SIDE // target.columns
    while first < target.rows:
        patch = patch_of(some_rows(target, first, rows))
        elements, count = sums + first * target.columns * tools.size, patch.rows * patch.columns
        if form.convert != NULL:
            form.convert(spare, elements, count)
            elements = spare
        if form.swapped:
            tools.copiers.swap_bytes(spare + SPARE_BYTES // 2, elements, count, form.size)
            elements = spare + SPARE_BYTES // 2
        tools.copiers.scatter(elements, &patch, form.size)
        first += rows


cdef void mirror_triangle(const Tools* tools, View square, Py_ssize_t first_row, Py_ssize_t rows) noexcept nogil:
    """Fill these rows left of the diagonal from the columns above it. The columns are adjacent."""
    cdef Py_ssize_t top = first_row, end = min(first_row + rows, square.rows), height, row, column
    cdef Py_ssize_t stride = square.row_stride
    cdef int size = tools.size
    while top < end:
        height = min(<Py_ssize_t>MIRROR_SIDE, end - top)
        if top:
            tools.copiers.transpose(square.data + top * stride, stride, square.data + top * size, stride, top, height, size)
        for row in range(top + 1, top + height):
            for column in range(top, row):
                if size == 4:
                    memcpy(square.data + row * stride + column * 4, square.data + column * stride + row * 4, 4)
                else:
                    memcpy(square.data + row * stride + column * 8, square.data + column * stride + row * 8, 8)
        top += height
