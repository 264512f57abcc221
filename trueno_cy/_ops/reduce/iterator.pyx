"""Chooses the traversal of a reduction, and brings any array's elements to its kernels.

The traversal fixes the order of sums, so only shapes and the order of axes may decide it.
"""

from libc.string cimport memcpy, memset

from trueno_cy._array cimport blocks
from trueno_cy._array.arrays cimport size_of
from trueno_cy._array.blocks cimport BLOCK
from trueno_cy._runtime.threads cimport ceil_div

from .kernels cimport TC_LONGEST_ROW, TC_RUN, TC_STEP_BYTES

cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(unsigned long long bits)

cdef enum:  # bytes
    WIDE_STRIP = 4096  # a page of each row
    TRANSPOSED_STRIP = 16384
    SHORT_SEARCH = 384
    STRIP_OF_ROWS = 32768
    STRIP_OF_LONG_ROWS = 65536  # to spread the cost of setting it up

cdef Py_ssize_t MANY_ROWS = 16  # fewer might not keep the threads busy, unless they share each row


cdef void make_plan(Plan* plan, const Space* space, unsigned long long reduced, bint finds_index,
                    int size, int vector_bytes) noexcept nogil:
    """Plan the reduction of the axes whose bits are set in `reduced`."""
    cdef int i, axis
    plan.outputs = plan.length = plan.width = 1
    plan.kept_count = plan.width_count = plan.walked_count = 0
    plan.size, plan.vector_bytes = size, vector_bytes
    for i in range(space.ndim):
        axis = space.order[i]
        if reduced >> axis & 1:
            plan.length *= space.shape[axis]
            continue
        plan.kept[plan.kept_count] = axis
        plan.kept_count += 1
        plan.outputs *= space.shape[axis]
        if plan.length == 1:
            plan.width, plan.width_count = plan.outputs, plan.kept_count
    cut_into_strips(plan, finds_index)

    if plan.traversal == THIN:
        plan.walked_count = plan.width_count
        memcpy(plan.walked, plan.kept, plan.width_count * sizeof(int))
    for i in range(space.ndim):
        axis = space.ndim - 1 - i if finds_index else space.order[i]  # an index counts in C order
        if reduced >> axis & 1:
            plan.walked[plan.walked_count] = axis
            plan.walked_count += 1


cdef void cut_into_strips(Plan* plan, bint finds_index) noexcept nogil:
    cdef Py_ssize_t step = TC_STEP_BYTES // plan.size, row_bytes = plan.length * plan.size
    # An index does not depend on the order, and transposing short rows costs less than folding their lanes.
    cdef bint transposes = finds_index and plan.width == 1 and plan.outputs >= step and row_bytes <= SHORT_SEARCH
    plan.rows_per_step, plan.span, plan.run_length = 1, plan.outputs, plan.length
    if plan.length > (2 if transposes else 1) * TC_RUN:
        while plan.rows_per_step * plan.width < step:
            plan.rows_per_step *= 2
        if plan.width > 1 or plan.outputs < MANY_ROWS or row_bytes > TC_LONGEST_ROW:
            plan.run_length = TC_RUN * plan.rows_per_step
    plan.runs = ceil_div(plan.length, plan.run_length)

    if plan.rows_per_step == 1:
        plan.traversal = WIDE
        if plan.width >= step:
            plan.span, plan.strip_width = plan.width, min(WIDE_STRIP // plan.size, BLOCK)
        else:
            plan.strip_width = step if plan.outputs <= step else min(TRANSPOSED_STRIP // (plan.length * plan.size), BLOCK)
        # Equal strips of whole vectors.
        plan.strip_width = min(plan.span, aligned(ceil_div(plan.span, ceil_div(plan.span, plan.strip_width & -step)), step))
        plan.lanes = plan.strip_width
        plan.buffer_bytes = min(plan.length, plan.run_length) * aligned(plan.strip_width * plan.size, plan.vector_bytes)
    elif plan.width == 1 and plan.runs == 1:
        plan.traversal = ROWS
        plan.lanes = plan.strip_width = min(
            plan.outputs, max(STRIP_OF_ROWS // row_bytes, min(STRIP_OF_LONG_ROWS // row_bytes, MANY_ROWS), 1))
        plan.buffer_bytes = plan.strip_width * row_bytes
    else:
        plan.traversal, plan.span, plan.strip_width = THIN, plan.width, plan.width
        plan.lanes = plan.rows_per_step * plan.width
        plan.buffer_bytes = min(plan.length * plan.width, TC_RUN * plan.lanes) * plan.size
    plan.buffer_bytes = aligned(plan.buffer_bytes + plan.vector_bytes, 64)
    plan.strips_per_span = ceil_div(plan.span, plan.strip_width)
    plan.strips = plan.strips_per_span * ceil_div(plan.outputs, plan.span)


cdef void open_source(Source* source, const Plan* plan, const Space* space, const Array* array,
                      char* end, tc_convert convert, const tc_copy_kernels* copiers) noexcept nogil:
    blocks.open_stream(&source.kept, array, space, plan.kept, plan.kept_count, convert, copiers)
    blocks.open_stream(&source.walked, array, space, plan.walked, plan.walked_count, convert, copiers)
    source.end, source.producer, source.staging_bytes = end, NULL, 0


cdef inline Py_ssize_t staged_width(const Plan* plan) noexcept nogil:
    return min(plan.width, plan.strip_width) if plan.span == plan.width else plan.width


cdef void open_produced(Source* source, const Plan* plan, const Space* space, int dtype, const Producer* producer,
                        tc_convert convert, const tc_copy_kernels* copiers) noexcept nogil:
    """Open a (groups, length, width) array that is computed a piece at a time, with the strides of a piece."""
    cdef Py_ssize_t size = size_of(dtype), row_bytes = staged_width(plan) * size
    cdef Py_ssize_t[3] strides = [plan.length * row_bytes, row_bytes, size]
    cdef Array array
    array.data, array.ndim, array.shape, array.strides = NULL, 3, <Py_ssize_t*>space.shape, strides
    array.dtype, array.swapped = dtype, False
    open_source(source, plan, space, &array, NULL, convert, copiers)
    cdef Py_ssize_t groups = 1 if plan.span == plan.width else plan.strip_width // plan.width + 2
    cdef Py_ssize_t piece_bytes = groups * min(plan.length, plan.run_length) * row_bytes
    source.producer = producer
    source.staging_bytes = aligned(piece_bytes + plan.vector_bytes, 64) + producer.scratch_bytes


cdef void start(Reader* reader, const Source* source, char* buffer, char* staging) noexcept nogil:
    reader.source, reader.buffer, reader.data, reader.end = source, buffer, source.kept.data, source.end
    reader.staging, reader.staged_count = staging, 0
    blocks.start(&reader.kept, &source.kept)
    blocks.start(&reader.walked, &source.walked)


cdef void stage(const Plan* plan, Reader* reader, const Piece* piece) noexcept nogil:
    """Compute a piece, with the rest of any groups that it touches, and let the reader find it there."""
    cdef const Producer* producer = reader.source.producer
    cdef Py_ssize_t size = reader.source.kept.size, width = staged_width(plan), row
    cdef Py_ssize_t group = piece.first // plan.width, groups = (piece.first + piece.outputs - 1) // plan.width + 1 - group
    cdef Py_ssize_t top = group * plan.length + piece.begin, rows = groups * plan.length if plan.runs == 1 else piece.length
    cdef Py_ssize_t column = 0 if width == plan.width else piece.first - group * plan.width
    cdef Py_ssize_t first = top * plan.width + column
    if reader.staged_count == rows and reader.staged_first == first:
        return
    cdef char* scratch = reader.staging + reader.source.staging_bytes - producer.scratch_bytes
    if width == plan.width:
        producer.produce(producer.context, scratch, first, rows * width, reader.staging)
    else:
        for row in range(rows):
            producer.produce(producer.context, scratch, first + row * plan.width, piece.outputs, reader.staging + row * width * size)
    start(reader, reader.source, reader.buffer, reader.staging)  # the cursors hold blocks of the last piece
    reader.data, reader.end = reader.staging - (top * width + column) * size, scratch
    reader.staged_first, reader.staged_count = first, rows


cdef inline bint is_regular(const Cursor* cursor, Py_ssize_t count) noexcept nogil:
    """Whether one stride leads through the next `count` elements."""
    return not cursor.stream.has_offsets and count <= blocks.left_in_row(cursor)


cdef inline void seek(const Plan* plan, Reader* reader, const Piece* piece) noexcept nogil:
    blocks.seek(&reader.kept, reader.data, piece.first)
    blocks.seek(&reader.walked, blocks.place(&reader.kept),
                piece.begin * plan.width if plan.traversal == THIN else piece.begin)


cdef void locate(const Plan* plan, Reader* reader, Piece* piece) noexcept nogil:
    """Give the piece its shape, and its place: in the array if possible, else in the buffer."""
    cdef bint direct
    cdef Py_ssize_t packed_stride, reach
    if reader.source.producer != NULL:
        stage(plan, reader, piece)
    seek(plan, reader, piece)
    piece.data, piece.tail = blocks.place(&reader.walked), 0
    if plan.traversal == WIDE:
        piece.rows, piece.count, piece.stride = piece.length, piece.outputs, reader.source.walked.strides[0]
        direct = blocks.is_direct(&reader.kept, piece.count) and is_regular(&reader.walked, piece.rows)
        packed_stride = aligned(piece.count * plan.size, plan.vector_bytes)
    elif plan.traversal == ROWS:
        piece.rows, piece.count, piece.stride = piece.outputs, piece.length, reader.source.kept.strides[0]
        direct = blocks.is_direct(&reader.walked, piece.count) and is_regular(&reader.kept, piece.rows)
        packed_stride = piece.count * plan.size
    else:
        piece.rows, piece.count = piece.length >> trailing_zeros(plan.rows_per_step), plan.lanes
        piece.tail = piece.length * plan.width - piece.rows * piece.count
        piece.stride = packed_stride = piece.count * plan.size
        direct = blocks.is_direct(&reader.walked, piece.length * plan.width)

    # The kernels read whole vectors, which must not pass the end of the array.
    reach = max(0, (piece.rows - 1) * piece.stride) + aligned(piece.count * plan.size, plan.vector_bytes)
    if piece.tail:
        reach = max(reach, piece.rows * piece.stride + aligned(piece.tail * plan.size, plan.vector_bytes))
    piece.buffered = not direct or reach > reader.end - piece.data
    if piece.buffered:
        piece.data, piece.stride = reader.buffer, packed_stride


cdef void copy_sequence(Cursor* cursor, char* packed, Py_ssize_t count, int size, bint inward) noexcept nogil:
    cdef Py_ssize_t block
    if inward:
        blocks.read_into(cursor, packed, count, size)
    for block in range(0 if inward else ceil_div(count, BLOCK)):
        blocks.write(cursor, packed + block * BLOCK * size, min(count - block * BLOCK, BLOCK))


cdef void transfer(const Plan* plan, Reader* reader, const Piece* piece, bint inward) noexcept nogil:
    """Copy a buffered piece from its array, or back to it."""
    cdef const Source* source = reader.source
    cdef Py_ssize_t row, row_bytes = piece.count * plan.size
    cdef char* start
    seek(plan, reader, piece)
    if inward:
        # Stray bits in the unused lanes could be subnormal numbers, which are slow.
        memset(piece.data + (piece.rows * piece.stride + piece.tail * plan.size), 0, plan.vector_bytes)
        if row_bytes < piece.stride:
            memset(piece.data, 0, piece.rows * piece.stride)

    if plan.traversal == THIN:
        copy_sequence(&reader.walked, piece.data, piece.length * plan.width, plan.size, inward)
    elif plan.traversal == ROWS:
        for row in range(piece.rows):
            blocks.seek(&reader.walked, blocks.place(&reader.kept), 0)
            copy_sequence(&reader.walked, piece.data + row * piece.stride, piece.count, plan.size, inward)
            blocks.skip(&reader.kept, 1)
    elif inward and blocks.is_direct(&reader.kept, piece.count) and is_regular(&reader.walked, piece.rows):
        start = blocks.place(&reader.walked)
        for row in range(piece.rows):
            memcpy(piece.data + row * piece.stride, start + row * source.walked.strides[0], row_bytes)
    elif blocks.is_direct(&reader.walked, piece.rows) and is_regular(&reader.kept, piece.count):
        start = blocks.place(&reader.walked)
        if inward:
            source.kept.copiers.transpose(piece.data, piece.stride, start, source.kept.strides[0],
                                         piece.count, piece.rows, plan.size)
        else:
            source.kept.copiers.transpose(start, source.kept.strides[0], piece.data, piece.stride,
                                         piece.rows, piece.count, plan.size)
    else:
        blocks.seek(&reader.walked, reader.data, piece.begin)
        for row in range(piece.rows):
            blocks.seek(&reader.kept, blocks.place(&reader.walked), piece.first)
            copy_sequence(&reader.kept, piece.data + row * piece.stride, piece.count, plan.size, inward)
            blocks.skip(&reader.walked, 1)
