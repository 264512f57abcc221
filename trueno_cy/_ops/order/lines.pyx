"""Moves lines of an array, along any axes and in any layout, to and from tiles of scratch memory."""

from libc.stdlib cimport llabs
from libc.string cimport memcpy

from trueno_cy._array cimport blocks
from trueno_cy._array.arrays cimport NPY_MAXDIMS, size_of
from trueno_cy._array.blocks cimport BLOCK, Cursor
from trueno_cy._array.layout cimport broadcast
from trueno_cy._runtime.fp_flags cimport atomic_or
from trueno_cy._runtime.kernels cimport tc_convert
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

cdef enum:  # bytes
    CACHE_LINE = 64
    SMALL_TILE = 24 << 10  # stays in the first-level cache
    LARGEST_TILE = 2 << 20
    STAGE = 16 << 10  # for elements between their transposition and their conversion
    SHORTEST_RUN = 256  # of adjacent elements that are worth fetching from memory


cdef void space_of(Space* space, const Array* array, bint in_c_order) noexcept:
    """Otherwise the order is that of ``copy(order="K")``, which unlike a ufunc makes a broadcast axis the fastest."""
    cdef int axis, place
    broadcast(space, array, 1)
    for axis in range(space.ndim - 1, -1, -1):
        place = space.ndim - 1 - axis
        while place and not in_c_order and llabs(array.strides[axis]) < llabs(array.strides[space.order[place - 1]]):
            space.order[place] = space.order[place - 1]
            place -= 1
        space.order[place] = axis


cdef void open_lines(Lines* lines, const Array* array, const Space* space, unsigned long long axes, int dtype,
                     const KeyType* kind, bint writes) noexcept:
    """Walk the array in the order of the space. `axes` has a bit for each axis of a line, and tiles hold `dtype`."""
    cdef int[2][NPY_MAXDIMS] order
    cdef int[2] counts = [0, 0]
    cdef int i, axis, side
    cdef tc_convert convert = kind.copiers.convert[dtype][array.dtype] if writes else kind.copiers.convert[array.dtype][dtype]
    lines.count, lines.length, lines.size = 1, 1, size_of(dtype)
    for i in range(space.ndim):
        axis = space.order[i]
        side = axes >> axis & 1
        order[side][counts[side]] = axis
        counts[side] += 1
        if side:
            lines.length *= space.shape[axis]
        else:
            lines.count *= space.shape[axis]
    blocks.open_stream(&lines.across, array, space, order[0], counts[0], convert, kind.copiers)
    blocks.open_stream(&lines.along, array, space, order[1], counts[1], convert, kind.copiers)


cdef inline bint lie_side_by_side(const Lines* lines) noexcept:
    return lines.count > 1 and llabs(lines.across.strides[0]) < llabs(lines.along.strides[0])


cdef bint suits_network(const Lines* lines, const KeyType* kind, int longest, int longest_transposed) noexcept:
    """Whether to sort the lines as the columns of a tile. That takes more comparisons, but fills every lane.

    The limits are in elements for each lane. The second is for lines that do not lie side by side.
    """
    cdef int lanes = kind.kernels.lanes
    return lines.count >= max(lanes, 4) and lines.length <= (longest if lie_side_by_side(lines) else longest_transposed) * max(lanes, 2)


cdef Py_ssize_t plan_tile(Tile* tile, const Lines* lines, bint has_columns, int workers) noexcept:
    """Choose how many lines a task takes, and return the bytes of its tile."""
    cdef Py_ssize_t bytes = lines.length * lines.size, count = max(SMALL_TILE // bytes, 1), unit = CACHE_LINE // lines.size
    if lie_side_by_side(lines):
        count = max(count, min(SHORTEST_RUN // lines.size, LARGEST_TILE // bytes))
    count = min(count, ceil_div(lines.count, 2 * workers) if workers > 1 else lines.count)
    if not has_columns:
        # Long rows a power of two apart would compete for the same places in the cache.
        tile[0] = Tile(NULL, bytes if bytes < 1024 else (ceil_div(bytes, CACHE_LINE) | 1) * CACHE_LINE, 0, count, 0, lines.length, False)
        return count * tile.stride
    count = min(ceil_div(count, unit) * unit, 256)
    tile[0] = Tile(NULL, (count // unit | 1) * CACHE_LINE, 0, count, 0, lines.length, True)
    return (lines.length + 1) * tile.stride


cdef Tile tile_at(const Tile* plan, const Lines* lines, Py_ssize_t index, char* data) noexcept nogil:
    cdef Tile tile = plan[0]
    tile.data, tile.first, tile.count = data, index * plan.count, min(plan.count, lines.count - index * plan.count)
    return tile


cdef char* start_of(const Lines* lines, Py_ssize_t line) noexcept nogil:
    cdef Cursor cursor
    blocks.start(&cursor, &lines.across)
    blocks.seek(&cursor, lines.across.data, line)
    return blocks.place(&cursor)


cdef void copy_rows(const Stream* stream, char* near, Py_ssize_t stride, int size, char* far, Py_ssize_t far_stride,
                    Py_ssize_t rows, Py_ssize_t columns, bint inward) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(rows):
        if inward:
            stream.convert(near + row * stride, far + row * far_stride, columns)
        elif stream.convert:
            stream.convert(far + row * far_stride, near + row * stride, columns)
        else:
            memcpy(far + row * far_stride, near + row * stride, columns * size)


cdef void transpose_converted(const Stream* outer, const Stream* inner, char* near, Py_ssize_t stride, int size, char* far,
                              Py_ssize_t rows, Py_ssize_t columns, bint inward) noexcept nogil:
    """The rows of the tile are adjacent in the array, and have another dtype there."""
    cdef char[STAGE] stage
    cdef Py_ssize_t row = 0, column, i, height, width
    while row < rows:
        column, height = 0, min(rows - row, 64)
        while column < columns:
            width = min(columns - column, STAGE // (64 * outer.size))
            if inward:
                outer.copiers.transpose(stage, width * outer.size, far + row * outer.size + column * inner.strides[0], inner.strides[0],
                                        width, height, outer.size)
                for i in range(height):
                    outer.convert(near + (row + i) * stride + column * size, &stage[i * width * outer.size], width)
            else:
                for i in range(height):
                    outer.convert(&stage[i * width * outer.size], near + (row + i) * stride + column * size, width)
                outer.copiers.transpose(far + row * outer.size + column * inner.strides[0], inner.strides[0], stage, width * outer.size,
                                        height, width, outer.size)
            column += width
        row += height


cdef inline int move(const Lines* lines, const KeyType* kind, const Tile* tile) noexcept nogil:
    """Encode the elements into the tile, or with no `kind` copy them out of it."""
    cdef const Stream* outer = &lines.along if tile.has_columns else &lines.across
    cdef const Stream* inner = &lines.across if tile.has_columns else &lines.along
    cdef Py_ssize_t rows = tile.length if tile.has_columns else tile.count, columns = tile.count if tile.has_columns else tile.length
    cdef Py_ssize_t column = tile.first if tile.has_columns else tile.start, run, done, taken, size = lines.size
    cdef char* near = tile.data
    cdef char* far
    cdef int flags = 0
    cdef Cursor down, cursor
    blocks.start(&down, outer)
    blocks.seek(&down, outer.data, tile.start if tile.has_columns else tile.first)
    blocks.start(&cursor, inner)
    blocks.seek(&cursor, inner.data, column)
    cdef Py_ssize_t offset = blocks.place(&cursor) - inner.data
    cdef bint is_even = not (inner.has_offsets or inner.swapped) and columns <= blocks.left_in_row(&cursor), is_one_run
    while rows:
        run = 1 if outer.has_offsets else min(rows, blocks.left_in_row(&down))
        far = blocks.place(&down) + offset
        if is_even and inner.direct and kind:
            flags |= kind.kernels.encode(&kind.coding, near, tile.stride, far, outer.strides[0], run, columns)
        elif is_even and (inner.packed or outer.packed and run > 1):
            if inner.packed:
                is_one_run = tile.stride == columns * size and outer.strides[0] == columns * inner.size
                copy_rows(inner, near, tile.stride, size, far, outer.strides[0], 1 if is_one_run else run,
                          run * columns if is_one_run else columns, kind != NULL)
            elif outer.convert:
                transpose_converted(outer, inner, near, tile.stride, size, far, run, columns, kind != NULL)
            elif kind:
                outer.copiers.transpose(near, tile.stride, far, inner.strides[0], columns, run, size)
            else:
                outer.copiers.transpose(far, inner.strides[0], near, tile.stride, run, columns, size)
            if kind:
                flags |= kind.kernels.encode(&kind.coding, near, tile.stride, near, tile.stride, run, columns)
        else:
            run, done = 1, 0
            blocks.seek(&cursor, blocks.place(&down), column)
            while done < columns:
                taken = min(columns - done, <Py_ssize_t>BLOCK)
                if kind:
                    flags |= kind.kernels.encode(&kind.coding, near + done * size, 0, blocks.read(&cursor, taken), 0, 1, taken)
                else:
                    blocks.write(&cursor, near + done * size, taken)
                done += taken
        near, rows = near + run * tile.stride, rows - run
        if rows:
            blocks.skip(&down, run)
    return flags


cdef int load(const Lines* lines, const KeyType* kind, const Tile* tile) noexcept nogil:
    """Fill the tile with keys, and return the TC_HAS_ flags."""
    return move(lines, kind, tile)


cdef void store(const Lines* lines, const Tile* tile) noexcept nogil:
    move(lines, NULL, tile)


cdef int run_chunks(Task task, void* job, Py_ssize_t count, double element_ns) except -1:
    cdef Py_ssize_t tasks = ceil_div(count, CHUNK)
    return run_tasks(task, job, tasks, element_ns * count, workers_for(tasks, element_ns * count))


cdef struct LongLine:
    const Lines* lines
    const KeyType* kind
    Py_ssize_t line
    char* data
    int flags


cdef void load_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef LongLine* job = <LongLine*>context
    cdef Tile tile = chunk_of(job.lines, job.line, chunk, job.data + chunk * CHUNK * job.lines.size)
    atomic_or(&job.flags, load(job.lines, job.kind, &tile))


cdef void store_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef const LongLine* job = <LongLine*>context
    cdef Tile tile = chunk_of(job.lines, job.line, chunk, job.data + chunk * CHUNK * job.lines.size)
    store(job.lines, &tile)


cdef int load_long(const Lines* lines, const KeyType* kind, Py_ssize_t line, char* keys) except -1:
    cdef LongLine job = LongLine(lines, kind, line, keys, 0)
    run_chunks(load_chunk, &job, lines.length, 0.05 * lines.size)
    return job.flags


cdef int store_long(const Lines* lines, Py_ssize_t line, char* elements) except -1:
    cdef LongLine job = LongLine(lines, NULL, line, elements, 0)
    return run_chunks(store_chunk, &job, lines.length, 0.05 * lines.size)
