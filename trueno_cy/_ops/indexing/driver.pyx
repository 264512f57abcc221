"""Moves elements between the places that a subscript selects and an array of the selected shape.

The picks become offsets a block at a time. Kept axes that are contiguous on both sides form a *row*, and each
position on the other kept axes is a *line*. A task takes some picks, some lines and a piece of each row.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport Py_INCREF
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport PyArray_NewFromDescr, PyArray_Type, from_any_ndarray, size_of, type_number_of
from trueno_cy._array.blocks cimport BLOCK, Cursor, Stream
from trueno_cy._array.seeking cimport read_at
from trueno_cy._runtime.allocator cimport CACHED_FROM, begin_caching, end_caching
from trueno_cy._runtime.fp_flags cimport atomic_or
from trueno_cy._runtime.kernels cimport TC_int64, Target, current_target, tc_convert
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .kernels cimport TC_MOST_PICKS, TC_RAISE, tc_indexing, tc_rows
from .masks cimport add_slower_axis, kernels_of, run

from trueno_cy._array.layout import may_write_into

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_NTYPES_LEGACY
    bint PyDataType_REFCHK(cnp.dtype dtype)
    void* PyDataType_METADATA(cnp.dtype dtype)

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* place)

cnp.import_array()

cdef enum:
    TASK_BYTES = 128 << 10
    CHECKED = TASK_BYTES // 8  # indices in one task
    ROUND_BYTES = 64 << 20  # that a task of a scatter moves between two looks for Ctrl-C
    LONG_LINE = 32  # from here on, neighbouring lines of one pick are done together
    OWNED_FROM = 256  # bytes of a pick, for which threads that share out the array pay
    CACHED_BYTES = 1 << 20
    PICKS_AHEAD = 4
    MOST_FETCHED = 512  # bytes of a row
    FEW_PICKS = 8


cdef struct Job:
    const Subscript* subscript
    const tc_indexing* kernels
    tc_move kernel
    char* values
    Py_ssize_t step, value_size  # from one pick's values to the next's, and of one element
    bint is_streamed, compresses, is_one_by_one
    bint takes_indices  # the kernel may read them itself
    Py_ssize_t row, piece, pieces  # in elements
    int ndim  # of the lines, the fastest first
    Py_ssize_t shape[NPY_MAXDIMS]
    Py_ssize_t strides[NPY_MAXDIMS]
    Py_ssize_t value_strides[NPY_MAXDIMS]
    Py_ssize_t lines, task_lines, line_tasks
    Py_ssize_t first, end, task_picks
    int owners  # that each go through all the picks, and do those in their own pages of the array
    int failed
    Stream streams[MOST_INDICES]
    Stream value_stream


cdef bint begin(Subscript* subscript, cnp.ndarray a) noexcept:
    """Return False if the array is empty, or if its elements are more than their bytes."""
    subscript.data, subscript.item_size, subscript.mode = cnp.PyArray_BYTES(a), cnp.PyArray_ITEMSIZE(a), TC_RAISE
    subscript.kept = subscript.place = subscript.index_count = subscript.walk.ndim = subscript.is_flat = 0
    return (cnp.PyArray_TYPE(a) < NPY_NTYPES_LEGACY and not PyDataType_REFCHK(a.descr) and subscript.item_size > 0
            and 0 < cnp.PyArray_SIZE(a) < 1LL << 50)


cdef bint keep(Subscript* subscript, Py_ssize_t length, Py_ssize_t stride) noexcept:
    if subscript.kept == NPY_MAXDIMS or length == 0:
        return False
    subscript.kept_shape[subscript.kept], subscript.kept_strides[subscript.kept] = length, stride
    subscript.kept += 1
    return True


cdef bint add_index(Subscript* subscript, cnp.ndarray indices, Py_ssize_t length, Py_ssize_t stride) noexcept:
    cdef int i = subscript.index_count
    if i == MOST_INDICES or not cnp.PyArray_ISINTEGER(indices) or not from_any_ndarray(&subscript.indices[i], indices):
        return False
    subscript.lengths[i], subscript.strides[i], subscript.index_count = length, stride, i + 1
    return True


cdef void walk_axes(Subscript* subscript, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides) noexcept:
    cdef int axis
    for axis in range(ndim - 1, -1, -1):
        add_slower_axis(&subscript.walk, shape[axis], strides[axis])
    if subscript.walk.ndim == 0:
        subscript.walk.ndim, subscript.walk.shape[0], subscript.walk.strides[0] = 1, 1, subscript.item_size


cdef bint finish(Subscript* subscript, Mask mask, bint in_c_order) noexcept:
    """Find the selected shape. Without a mask, the picks follow the indices' order in memory, or C's."""
    cdef Space* picks = &subscript.picks
    cdef int axis
    subscript.mask = NULL if mask is None else <void*>mask
    if mask is not None:
        picks.ndim, picks.size, picks.shape[0], picks.order[0] = 1, mask.count, mask.count, 0
    elif not layout.broadcast(picks, subscript.indices, subscript.index_count) or picks.size >= 1LL << 50:
        return False
    subscript.ndim = subscript.kept + picks.ndim
    if subscript.ndim > NPY_MAXDIMS:
        return False
    for axis in range(picks.ndim):
        subscript.shape[subscript.place + axis] = picks.shape[axis]
        if in_c_order:
            picks.order[axis] = picks.ndim - 1 - axis
    for axis in range(subscript.kept):
        subscript.shape[axis + picks.ndim * (axis >= subscript.place)] = subscript.kept_shape[axis]
    return True


cdef object new_like(cnp.ndarray a, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, Allocator allocator):
    """Return a new array with the very dtype of `a`. The allocator may be NULL."""
    cdef Array array
    cdef double size = cnp.PyArray_ITEMSIZE(a)
    cdef int axis
    for axis in range(ndim):
        size *= shape[axis]
    dtype = a.descr
    if allocator != NULL and size < CACHED_FROM and from_any_ndarray(&array, a) and not array.swapped:
        if type_number_of(array.dtype) == cnp.PyArray_TYPE(a) and PyDataType_METADATA(dtype) == NULL:
            return allocator(array.dtype, ndim, shape, strides, <size_t>size)
    earlier = begin_caching() if size >= CACHED_FROM else None
    try:
        Py_INCREF(dtype)
        return PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, ndim, shape, strides, NULL, 0, NULL)
    finally:
        if earlier is not None:
            end_caching(earlier)


cdef bint lies_apart(cnp.ndarray written, cnp.ndarray read) except -1:
    """The overlap rule, for any dtypes."""
    cdef Array out, source
    if from_any_ndarray(&out, written) and from_any_ndarray(&source, read):
        return layout.may_write(&out, &source, 1, 0)
    return may_write_into(written, (), (read,))


cdef void open_picks(Job* job, const Subscript* subscript, Target target) noexcept:
    cdef int i
    job.subscript, job.kernels, job.failed = subscript, kernels_of(target), False
    for i in range(subscript.index_count):
        blocks.open_stream(&job.streams[i], &subscript.indices[i], &subscript.picks, subscript.picks.order, subscript.picks.ndim,
                           target.kernels.copiers.convert[subscript.indices[i].dtype][TC_int64], target.kernels.copiers)


cdef bint locate(const Job* job, ptrdiff_t* offsets, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    """Return False if an index is out of range. Even one that was checked may have been changed by another thread."""
    cdef const Subscript* subscript = job.subscript
    cdef const Walk* walk = &subscript.walk
    cdef bint starts_from_walk = walk.ndim and not subscript.is_flat
    cdef Cursor cursor
    cdef Py_ssize_t i
    if subscript.mask != NULL:
        (<Mask>subscript.mask).positions(offsets, first, count, walk.strides[0] if walk.ndim == 1 else 1)
    elif starts_from_walk:
        for i in range(count):
            offsets[i] = first + i
        job.kernels.unravel(offsets, count, walk.ndim, walk.shape, walk.strides)
    for i in range(subscript.index_count):
        if not job.kernels.locate(offsets, i or starts_from_walk, read_at(&cursor, &job.streams[i], first, count), count,
                                  subscript.lengths[i], subscript.strides[i], subscript.mode):
            return False
    if walk.ndim > 1 and (subscript.is_flat or subscript.mask != NULL):
        job.kernels.unravel(offsets, count, walk.ndim, walk.shape, walk.strides)
    return True


cdef void check_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t first = task * CHECKED, end = min(first + CHECKED, job.subscript.picks.size), count
    cdef Cursor cursor
    cdef int i
    while first < end:
        count = min(end - first, <Py_ssize_t>BLOCK)
        for i in range(job.subscript.index_count):
            if not job.kernels.are_within(read_at(&cursor, &job.streams[i], first, count), count, job.subscript.lengths[i]):
                atomic_or(&job.failed, True)
        first += count


cdef bint check(Job* job) except -1:
    cdef const Subscript* subscript = job.subscript
    if subscript.index_count and subscript.mode == TC_RAISE:
        run(check_task, job, ceil_div(subscript.picks.size, CHECKED), 0.1 * subscript.index_count * subscript.picks.size)
    return not job.failed


cdef bint are_within(const Subscript* subscript) except -1:
    cdef Job job
    open_picks(&job, subscript, current_target())
    return check(&job)


cdef void move_lines(const Job* job, tc_rows rows, Py_ssize_t line, Py_ssize_t end) noexcept nogil:
    cdef char* array = rows.array
    cdef char* values = rows.values
    cdef Py_ssize_t rest, index
    cdef int axis
    while line < end:
        rows.array, rows.values, rows.lines, rest = array, values, end - line, line
        for axis in range(job.ndim):
            index = rest
            if axis < job.ndim - 1:
                index, rest = rest % job.shape[axis], rest // job.shape[axis]
            if axis == 0:
                rows.lines = min(rows.lines, job.shape[0] - index)
            rows.array += index * job.strides[axis]
            rows.values += index * job.value_strides[axis]
        job.kernel.rows(&rows)
        line += rows.lines


cdef inline int owner_of(ptrdiff_t offset, int owners) noexcept nogil:
    return (<uint64_t>(offset >> 12) * 0x9E3779B97F4A7C15ULL >> 32) * owners >> 32


cdef void move_one_by_one(const Job* job, tc_rows rows, int owner, Py_ssize_t line, Py_ssize_t end) noexcept nogil:
    cdef tc_rows one = rows
    cdef int[TC_MOST_PICKS] owned
    cdef Py_ssize_t i, column, count = 0
    for i in range(rows.count):
        owned[count] = i
        count += owner_of(rows.offsets[i], job.owners) == owner
    for i in range(count):
        if i + PICKS_AHEAD < count and job.lines == 1:
            for column in range(0, min(rows.bytes, <Py_ssize_t>MOST_FETCHED), 64):
                prefetch(rows.array + rows.offsets[owned[i + PICKS_AHEAD]] + column)
                prefetch(rows.values + rows.step * owned[i + PICKS_AHEAD] + column)
        one.offsets, one.count, one.values = rows.offsets + owned[i], 1, rows.values + rows.step * owned[i]
        move_lines(job, one, line, end)


cdef void move_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef const Subscript* subscript = job.subscript
    cdef Py_ssize_t owner = 0, line = 0, column = 0, count, i, block = TC_MOST_PICKS
    if task:
        owner, task = task % job.owners, task // job.owners
        column, task = task % job.pieces * job.piece, task // job.pieces
        line, task = task % job.line_tasks * job.task_lines, task // job.line_tasks
    cdef Py_ssize_t first = job.first + task * job.task_picks, end = min(first + job.task_picks, job.end)
    cdef Py_ssize_t last_line = min(line + job.task_lines, job.lines)
    cdef ptrdiff_t[TC_MOST_PICKS] offsets
    cdef Cursor cursor, indices
    cdef tc_rows rows
    cdef char* values
    if job.compresses:
        (<Mask>subscript.mask).compress(job.values + first * job.step, first, end - first, subscript.data, job.step)
        return
    rows.array, rows.bytes = subscript.data + column * subscript.item_size, min(job.piece, job.row - column) * subscript.item_size
    rows.step, rows.stride, rows.value_stride = job.step, job.strides[0], job.value_strides[0]
    if job.is_streamed:
        block = BLOCK // job.row
    while first < end:
        count = min(end - first, block)
        if job.is_streamed:
            values = <char*>read_at(&cursor, &job.value_stream, first * job.row, count * job.row)
        else:
            values = job.values + first * job.step + column * job.value_size
        if job.takes_indices:
            rows.count, rows.values = count, values
            i = job.kernel.elements(&rows, read_at(&indices, &job.streams[0], first, count), subscript.lengths[0])
            first, count, values = first + i, count - i, values + i * job.step
        if count == 0:
            continue
        if not locate(job, offsets, first, count):
            atomic_or(&job.failed, True)
            return
        rows.offsets, rows.count, rows.values = offsets, count, values
        if job.is_one_by_one or job.owners > 1:
            move_one_by_one(job, rows, owner, line, last_line)
        else:
            move_lines(job, rows, line, last_line)
        first += count


cdef bint fold(Job* job, const Py_ssize_t* value_strides) noexcept:
    """Find the rows and the lines, for values with a stride on each selected axis. False unless their picks are evenly spaced."""
    cdef const Subscript* subscript = job.subscript
    cdef const Space* picks = &subscript.picks
    cdef int[NPY_MAXDIMS] order
    cdef int i, axis, count = 0
    cdef Py_ssize_t length, stride, value_stride
    cdef Walk walk
    walk.ndim = 0
    for i in range(picks.ndim):
        add_slower_axis(&walk, picks.shape[picks.order[i]], value_strides[subscript.place + picks.order[i]])
    if walk.ndim > 1:
        return False
    job.step = walk.strides[0] if walk.ndim else 0
    for axis in range(subscript.kept):
        if subscript.kept_shape[axis] > 1:
            i, count = count, count + 1
            while i and abs(subscript.kept_strides[order[i - 1]]) >= abs(subscript.kept_strides[axis]):
                order[i], i = order[i - 1], i - 1
            order[i] = axis
    job.row, job.lines, job.ndim, job.strides[0], job.value_strides[0] = 1, 1, 0, 0, 0
    for axis in order[:count]:
        length, stride, i = subscript.kept_shape[axis], subscript.kept_strides[axis], job.ndim - 1
        value_stride = value_strides[axis + picks.ndim * (axis >= subscript.place)]
        if stride == job.row * subscript.item_size and value_stride == job.row * job.value_size:
            job.row *= length
            continue
        if job.ndim and stride == job.strides[i] * job.shape[i] and value_stride == job.value_strides[i] * job.shape[i]:
            job.shape[i] *= length
        else:
            job.shape[i + 1], job.strides[i + 1], job.value_strides[i + 1], job.ndim = length, stride, value_stride, i + 2
        job.lines *= length
    return True


cdef double plan(Job* job) noexcept:
    """Cut the work into tasks, and return its estimated time."""
    cdef const Subscript* subscript = job.subscript
    cdef Py_ssize_t size = subscript.item_size, count = subscript.picks.size, apart = 0, extent = 0, near = 1, piece_bytes
    cdef int i
    for i in range(subscript.index_count):
        apart, extent = max(apart, abs(subscript.strides[i])), extent + abs(subscript.strides[i]) * subscript.lengths[i]
    if subscript.mask != NULL:
        apart = abs(subscript.walk.strides[0])
    job.first, job.end, job.owners, job.compresses = 0, count, 1, False
    job.takes_indices = (subscript.index_count == 1 == job.lines and (subscript.walk.ndim == 0 or subscript.walk.ndim == subscript.is_flat)
                         and subscript.strides[0] == job.row * size <= 8)
    job.is_one_by_one = job.ndim and job.shape[0] >= LONG_LINE and (abs(job.strides[0]) < apart or count < FEW_PICKS)
    cdef double cost_ns = <double>count * job.lines * (0.35 + 0.03 * job.row * size + (extent > CACHED_BYTES))
    if cost_ns < 2000:
        job.piece, job.pieces, job.task_lines, job.line_tasks, job.task_picks = job.row, 1, job.lines, 1, count
        return cost_ns
    job.piece = min(job.row, ceil_div(TASK_BYTES, size))
    job.pieces, piece_bytes = ceil_div(job.row, job.piece), max(job.piece * size, 8)
    for i in range(job.ndim):
        near *= job.shape[i] if abs(job.strides[i]) < apart else 1
    job.task_picks = min(max(TASK_BYTES // piece_bytes // near, 1), count)
    if near < job.lines:  # then many lines share the work of locating a block
        job.task_picks = min(job.task_picks, <Py_ssize_t>TC_MOST_PICKS)
    job.task_lines = min(max(TASK_BYTES // piece_bytes // job.task_picks, 1), job.lines)
    if job.is_one_by_one and near == 1:  # each pick goes through the lines, which must stay in the cache
        job.task_lines = min(job.task_lines, <Py_ssize_t>BLOCK)
    job.line_tasks = ceil_div(job.lines, job.task_lines)
    return cost_ns


cdef inline int run_all(Job* job, double cost_ns) except -1:
    return run(move_task, job, ceil_div(job.end, job.task_picks) * job.line_tasks * job.pieces, cost_ns)


cdef bint gather(const Subscript* subscript, cnp.ndarray result) except -1:
    """Fill an array whose picks are evenly spaced. If an index is out of range, return False; part may then be written."""
    cdef Job job
    cdef Py_ssize_t size
    if subscript.picks.size == 0:
        return subscript.mask != NULL
    open_picks(&job, subscript, current_target())
    job.kernel, job.values, job.value_size, job.is_streamed = job.kernels.gather, cnp.PyArray_BYTES(result), subscript.item_size, False
    if not fold(&job, <Py_ssize_t*>cnp.PyArray_STRIDES(result)):
        return False
    cdef double cost_ns = plan(&job)
    if subscript.mask != NULL:
        size = job.row * subscript.item_size
        job.compresses = job.lines == 1 == subscript.walk.ndim and size in (1, 2, 4, 8) and job.step == size == subscript.walk.strides[0]
        if job.compresses:
            cost_ns = min(0.015 * size * (<Mask>subscript.mask).size, 2.0 * job.end) + 0.02 * (<Mask>subscript.mask).size
            job.task_picks = ceil_div(job.end, 1 + <Py_ssize_t>(cost_ns / 4000))
    run_all(&job, cost_ns)
    return not job.failed


cdef bint stream_values(Job* job, const Array* values, int dtype, Target target) noexcept:
    """Have values converted and broadcast a block at a time. That takes short, contiguous rows."""
    cdef const Subscript* subscript = job.subscript
    cdef tc_convert convert = target.kernels.copiers.convert[values.dtype][dtype]
    cdef Py_ssize_t[NPY_MAXDIMS] strides
    cdef Py_ssize_t stride = job.value_size
    cdef Space space
    cdef int axis
    space.ndim = subscript.ndim
    for axis in range(space.ndim - 1, -1, -1):
        space.shape[axis], space.order[axis], strides[axis] = subscript.shape[axis], space.ndim - 1 - axis, stride
        stride *= subscript.shape[axis]
    if convert == NULL and values.dtype != dtype or not fold(job, strides) or job.lines > 1 or job.row > BLOCK:
        return False
    blocks.open_stream(&job.value_stream, values, &space, space.order, space.ndim, convert, target.kernels.copiers)
    return True


cdef bint scatter(const Subscript* subscript, tc_move kernel, cnp.ndarray values, int dtype) except -1:
    """Run a kernel on picks in C order. It takes values in `dtype`, or as they are if that is -1.

    Returns False, with nothing written, if an index is out of range or the values do not fit.
    """
    cdef Target target = current_target()
    cdef Py_ssize_t[NPY_MAXDIMS] strides
    cdef Array given
    cdef Job job
    cdef bint is_readable = from_any_ndarray(&given, values)
    cdef int axis, own
    if given.ndim > subscript.ndim:
        return False
    for axis in range(subscript.ndim):
        own = axis - subscript.ndim + given.ndim
        strides[axis] = 0 if own < 0 or given.shape[own] == 1 else given.strides[own]
        if own >= 0 and given.shape[own] != 1 and given.shape[own] != subscript.shape[axis]:
            return False
    if subscript.picks.size == 0:
        return subscript.mask != NULL
    open_picks(&job, subscript, target)
    job.kernel, job.values = kernel, given.data
    job.value_size = cnp.PyArray_ITEMSIZE(values) if dtype < 0 else size_of(dtype)
    job.is_streamed = dtype >= 0 and (dtype != given.dtype or given.swapped) or not fold(&job, strides)
    if job.is_streamed and not (is_readable and (dtype >= 0 or not given.swapped)
                                and stream_values(&job, &given, given.dtype if dtype < 0 else dtype, target)):
        return False
    cdef double cost_ns = plan(&job)
    # Saving a short vector, to put it back after a bad index, takes less time than checking many indices first.
    cdef Py_ssize_t size = subscript.lengths[0] * subscript.strides[0] if job.takes_indices else 0
    cdef bytes saved = subscript.data[:size] if 0 < size <= min(2 * job.end, <Py_ssize_t>CACHED_BYTES) else None
    if saved is None and not check(&job):
        return False
    if subscript.mask != NULL or job.task_picks == job.end:
        run_all(&job, cost_ns)
    else:
        run_in_order(&job, cost_ns)
    if saved is not None and job.failed:
        memcpy(subscript.data, <const char*>saved, size)
        return False
    return True


cdef int run_in_order(Job* job, double cost_ns) except -1:
    """Indices may repeat, so each element of the array is left to one task, which takes its picks in order."""
    cdef Py_ssize_t count = job.end, tasks = job.line_tasks * job.pieces
    cdef Py_ssize_t pick_bytes = job.task_lines * max(job.piece * job.subscript.item_size, 8)
    cdef int workers = workers_for(count * tasks, cost_ns)
    if tasks < workers and pick_bytes >= OWNED_FROM and (job.is_one_by_one or job.lines == 1) and not job.is_streamed:
        job.owners = workers
    tasks *= job.owners
    job.task_picks = max(ROUND_BYTES // pick_bytes, 1)
    while job.first < count and not job.failed:
        PyErr_CheckSignals()
        job.end = min(job.first + job.task_picks, count)
        run_tasks(move_task, job, tasks, cost_ns * (job.end - job.first) / count, workers if tasks > 1 else 1)
        job.first = job.end
    return 0
