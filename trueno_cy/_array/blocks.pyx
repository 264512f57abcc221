"""Reads and writes any array block by block, whatever its strides, dtype and byte order."""

from libc.string cimport memcpy

from trueno_cy._runtime.kernels cimport tc_patch

from .arrays cimport size_of, swapped_parts
from .layout cimport stride_in


cdef void open_stream(Stream* stream, const Array* array, const Space* space, const int* axes,
                      int count, tc_convert convert, const tc_copy_kernels* copiers) noexcept nogil:
    """Describe the walk of `array` along `axes` of the space, the fastest first."""
    cdef int i, ndim = 0
    cdef Py_ssize_t length, stride
    stream.data, stream.size, stream.swapped = array.data, size_of(array.dtype), swapped_parts(array)
    stream.convert, stream.copiers, stream.has_offsets = convert, copiers, False
    stream.shape[0], stream.strides[0] = 1, stream.size
    for i in range(count):
        length, stride = space.shape[axes[i]], stride_in(space, array, axes[i])
        if length == 1:
            continue
        if ndim and stride == stream.strides[ndim - 1] * stream.shape[ndim - 1]:
            stream.shape[ndim - 1] *= length
        else:
            stream.shape[ndim], stream.strides[ndim] = length, stride
            ndim += 1
    stream.ndim = max(ndim, 1)
    while stream.ndim > 2 and 0 < stream.shape[0] * stream.shape[1] <= LONGEST_TILE:
        absorb_second_axis(stream)
    stream.packed = not stream.has_offsets and stream.strides[0] == stream.size
    stream.direct = stream.packed and not stream.swapped and convert == NULL


cdef void absorb_second_axis(Stream* stream) noexcept nogil:
    cdef Py_ssize_t i, length = stream.shape[0]
    if not stream.has_offsets:
        for i in range(length):
            stream.offsets[i] = i * stream.strides[0]
    stream.has_offsets = True
    stream.shape[0] *= stream.shape[1]
    for i in range(length, stream.shape[0]):
        stream.offsets[i] = stream.offsets[i - length] + stream.strides[1]
    stream.ndim -= 1
    for i in range(1, stream.ndim):
        stream.shape[i], stream.strides[i] = stream.shape[i + 1], stream.strides[i + 1]


cdef void start(Cursor* cursor, const Stream* stream) noexcept nogil:
    cursor.stream, cursor.held_count = stream, 0


cdef void seek(Cursor* cursor, char* data, Py_ssize_t position) noexcept nogil:
    """Go to an element of the stream, as if its first one were at `data`."""
    cdef const Stream* stream = cursor.stream
    cdef int axis, last = stream.ndim - 1
    cursor.row = data
    for axis in range(stream.ndim):
        if axis == last or position == 0:
            cursor.index[axis] = position
        else:
            cursor.index[axis] = position % stream.shape[axis]
            position //= stream.shape[axis]
        if axis:
            cursor.row += cursor.index[axis] * stream.strides[axis]


cdef inline void next_rows(Cursor* cursor, Py_ssize_t rows) noexcept nogil:
    """Move on by rows that do not pass the end of the second axis."""
    cdef const Stream* stream = cursor.stream
    cdef int axis
    for axis in range(1, stream.ndim):
        cursor.index[axis] += rows
        cursor.row += rows * stream.strides[axis]
        if cursor.index[axis] < stream.shape[axis]:
            return
        cursor.row -= stream.shape[axis] * stream.strides[axis]
        cursor.index[axis], rows = 0, 1


cdef inline Py_ssize_t take_patch(Cursor* cursor, tc_patch* patch, Py_ssize_t count) noexcept nogil:
    """Describe and pass the longest rectangle of at most `count` elements; return its size."""
    cdef const Stream* stream = cursor.stream
    cdef Py_ssize_t column = cursor.index[0]
    patch.data = cursor.row if stream.has_offsets else place(cursor)
    patch.offsets = <ptrdiff_t*>&stream.offsets[column] if stream.has_offsets else NULL
    patch.columns, patch.stride = min(count, left_in_row(cursor)), stream.strides[0]
    patch.rows, patch.row_stride = 1, 0
    if column == 0 and count >= 2 * stream.shape[0]:
        patch.rows = min(count // stream.shape[0], stream.shape[1] - cursor.index[1])
        patch.row_stride = stream.strides[1]
    cursor.index[0] += patch.columns
    if cursor.index[0] == stream.shape[0]:
        cursor.index[0] = 0
        next_rows(cursor, patch.rows)
    return patch.rows * patch.columns


cdef void skip(Cursor* cursor, Py_ssize_t count) noexcept nogil:
    cdef tc_patch patch
    while count:
        count -= take_patch(cursor, &patch, count)


cdef const char* read(Cursor* cursor, Py_ssize_t count) noexcept nogil:
    """Return the next elements, packed and converted; at most BLOCK unless `is_direct`."""
    cdef const Stream* stream = cursor.stream
    cdef const char* row = cursor.row
    cdef Py_ssize_t column = cursor.index[0]
    cdef tc_patch patch
    cdef Py_ssize_t done = take_patch(cursor, &patch, count)
    cdef bint in_place = stream.packed and patch.columns == count
    if in_place and stream.direct:
        return patch.data

    # A broadcast row comes up again and again.
    if done == count == cursor.held_count and row == cursor.held_row and column == cursor.held_column:
        return cursor.block.bytes
    cursor.held_row, cursor.held_column, cursor.held_count = row, column, count if done == count else 0

    # Each stage writes to the block that makes the last one end in the cursor's.
    cdef Block spare
    cdef bint converts = stream.convert != NULL
    cdef char* elements = patch.data
    cdef char* target
    if not in_place:
        elements = spare.bytes if (stream.swapped != 0) != converts else cursor.block.bytes
        stream.copiers.gather(elements, &patch, stream.size)
        while done < count:
            target = elements + done * stream.size
            done += take_patch(cursor, &patch, count - done)
            stream.copiers.gather(target, &patch, stream.size)
    if stream.swapped:
        target = spare.bytes if converts else cursor.block.bytes
        swap_parts(stream.copiers, target, elements, count, stream.size, stream.swapped)
        elements = target
    if converts:
        stream.convert(cursor.block.bytes, elements, count)
    return cursor.block.bytes


cdef void read_into(Cursor* cursor, char* to, Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """Pack and convert any number of elements. `size` is that of a converted one."""
    cdef const Stream* stream = cursor.stream
    cdef tc_patch patch
    cdef Py_ssize_t taken
    while count:
        # Long rows go from where they lie.
        if stream.packed and not stream.swapped and (stream.shape[0] >= 64 or count <= left_in_row(cursor)):
            taken = take_patch(cursor, &patch, min(count, left_in_row(cursor)))
            if stream.convert != NULL:
                stream.convert(to, patch.data, taken)
            else:
                memcpy(to, patch.data, taken * size)
        else:
            taken = min(count, BLOCK)
            memcpy(to, read(cursor, taken), taken * size)
        to, count = to + taken * size, count - taken


cdef void write(Cursor* cursor, const char* elements, Py_ssize_t count) noexcept nogil:
    """Convert and store up to BLOCK elements, which may lie in the cursor's own block."""
    cdef const Stream* stream = cursor.stream
    cdef Block spare
    cdef tc_patch patch
    cdef Py_ssize_t done
    cdef char* target
    if stream.convert != NULL:
        stream.convert(spare.bytes, elements, count)
        elements = spare.bytes
    if stream.swapped:
        target = cursor.block.bytes if elements == spare.bytes else spare.bytes
        swap_parts(stream.copiers, target, elements, count, stream.size, stream.swapped)
        elements = target
    while count:
        done = take_patch(cursor, &patch, count)
        stream.copiers.scatter(elements, &patch, stream.size)
        elements += done * stream.size
        count -= done


cdef void open_in_c_order(Stream* stream, const Array* array, int dtype, const tc_copy_kernels* copiers) noexcept:
    """The copy kernels must have the conversion to `dtype`, if one is needed."""
    cdef Space space
    cdef int axis
    space.ndim = array.ndim
    for axis in range(array.ndim):
        space.shape[axis], space.order[axis] = array.shape[axis], array.ndim - 1 - axis
    open_stream(stream, array, &space, space.order, array.ndim, copiers.convert[array.dtype][dtype], copiers)


cdef void copy_elements(const Stream* stream, Py_ssize_t first, Py_ssize_t count, char* to, Py_ssize_t size) noexcept nogil:
    """`size` is that of a converted element."""
    cdef Cursor cursor
    start(&cursor, stream)
    seek(&cursor, stream.data, first)
    read_into(&cursor, to, count, size)
