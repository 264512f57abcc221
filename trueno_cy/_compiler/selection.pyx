"""`a[mask]`, `a[mask] = b` and `a[indices]`, along the first axes of contiguous arrays."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport Array, size_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_int64
from trueno_cy._runtime.threads cimport Task, ceil_div, run_tasks, workers_for

from .short cimport is_flat
from .values cimport CONSTANT, MOST_AXES, STORED, allocate, describe_node, has_shape, new_node, set_c_strides

cdef extern from * nogil:
    int trailing_zeros "__builtin_ctzll"(unsigned long long bits)

cdef enum:
    TASK_BYTES = 64 << 10  # of the array's rows
    WORD = 64  # elements of a mask, which become the bits of one word


cdef struct Job:
    char* rows  # of the array
    char* packed  # the selected ones
    const char* index
    Py_ssize_t count, length, row_bytes, task_size  # `count` indices or truth values, for `length` rows
    Py_ssize_t* starts  # the packed row with which each task begins
    bint inward, repeats, is_out_of_range


cdef inline uint64_t ones_of(const char* mask) noexcept nogil:
    """Return eight truth values, as a 0 or a 1 in each byte."""
    cdef uint64_t word
    memcpy(&word, mask, 8)
    return (((word & 0x7F7F7F7F7F7F7F7FULL) + 0x7F7F7F7F7F7F7F7FULL | word) & 0x8080808080808080ULL) >> 7


cdef inline uint64_t bits_of(const char* mask, Py_ssize_t count) noexcept nogil:
    cdef uint64_t bits = 0
    cdef Py_ssize_t i
    for i in range(0, count & -8, 8):
        bits |= (ones_of(mask + i) * 0x0102040810204080ULL >> 56) << i
    for i in range(count & -8, count):
        bits |= <uint64_t>(mask[i] != 0) << i
    return bits


cdef inline void copy_row(char* to, const char* source, Py_ssize_t size) noexcept nogil:
    if size == 8:
        memcpy(to, source, 8)
    elif size == 4:
        memcpy(to, source, 4)
    elif 16 <= size <= 32:
        memcpy(to, source, 16)
        memcpy(to + size - 16, source + size - 16, 16)
    else:
        memcpy(to, source, size)


cdef void count_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t i, first = task * job.task_size, end = min(first + job.task_size, job.count), count = 0
    for i in range(first, end & -8, 8):
        count += ones_of(job.index + i) * 0x0101010101010101ULL >> 56
    for i in range(max(first, end & -8), end):
        count += job.index[i] != 0
    job.starts[task + 1] = count


cdef void mask_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Py_ssize_t word, first, size = job.row_bytes, step = 0 if job.repeats else size
    cdef Py_ssize_t left = job.starts[task + 1] - job.starts[task]  # another thread may change the mask meanwhile
    cdef char* packed = job.packed + job.starts[task] * step
    cdef char* row
    cdef uint64_t bits
    for word in range(task * job.task_size // WORD, ceil_div(min((task + 1) * job.task_size, job.count), WORD)):
        first = word * WORD
        bits, row = bits_of(job.index + first, min(<Py_ssize_t>WORD, job.count - first)), job.rows + first * size
        if not ~bits and step and left >= WORD:
            memcpy(packed if job.inward else row, row if job.inward else packed, WORD * size)
            bits, packed, left = 0, packed + WORD * size, left - WORD
        while bits and left:
            if job.inward:
                copy_row(packed, row + trailing_zeros(bits) * size, size)
            else:
                copy_row(row + trailing_zeros(bits) * size, packed, size)
            bits, packed, left = bits & bits - 1, packed + step, left - 1


cdef void index_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job job = (<Job*>context)[0]
    cdef Py_ssize_t i
    cdef int64_t index
    for i in range(task * job.task_size, min((task + 1) * job.task_size, job.count)):
        memcpy(&index, job.index + 8 * i, 8)
        if not -job.length <= index < job.length:
            (<Job*>context).is_out_of_range = True
            return
        copy_row(job.packed + i * job.row_bytes, job.rows + (index + job.length * (index < 0)) * job.row_bytes, job.row_bytes)


cdef int run(Task task, Job* job, double row_ns) except -1:
    cdef Py_ssize_t tasks = ceil_div(job.count, job.task_size)
    return run_tasks(task, job, tasks, row_ns * job.count, workers_for(tasks, row_ns * job.count))


cdef bint selects_rows(Node array, Node index) noexcept:
    if array is None or index is None or not array.size or not index.size or not is_flat(array) or not is_flat(index):
        return False
    if index.dtype == TC_bool:
        return index.ndim <= array.ndim and has_shape(index, index.ndim, array.shape)
    return index.dtype == TC_int64 and index.ndim + array.ndim - 1 <= MOST_AXES


cdef Py_ssize_t begin(Graph graph, Job* job, Node array, Node index) except -1:
    """Return the number of selected rows. The caller frees `starts`."""
    cdef Py_ssize_t task
    job.starts = NULL
    graph.store(array)
    graph.store(index)
    job.rows, job.index, job.count, job.repeats, job.is_out_of_range = array.data, index.data, index.size, False, False
    job.length = index.size if index.dtype == TC_bool else array.shape[0]
    job.row_bytes = array.size // job.length * size_of(array.dtype)
    job.task_size = max(1, TASK_BYTES // (WORD * job.row_bytes)) * WORD
    graph.gain_ns += 300 + job.count
    if index.dtype != TC_bool:
        return job.count
    job.starts = <Py_ssize_t*>PyMem_Malloc((ceil_div(job.count, job.task_size) + 1) * sizeof(Py_ssize_t))
    if job.starts == NULL:
        raise MemoryError
    job.starts[0] = 0
    run(count_task, job, 0.05)
    for task in range(ceil_div(job.count, job.task_size)):
        job.starts[task + 1] += job.starts[task]
    return job.starts[ceil_div(job.count, job.task_size)]


cdef Node selected_like(Node array, Node index, Py_ssize_t count):
    cdef Node node = new_node(STORED, array.dtype)
    cdef int axis
    node.ndim, node.shape[0] = 1, count
    if index.dtype != TC_bool:
        node.ndim = index.ndim
        memcpy(node.shape, index.shape, sizeof(node.shape))
    for axis in range(index.ndim if index.dtype == TC_bool else 1, array.ndim):
        node.shape[node.ndim], node.ndim = array.shape[axis], node.ndim + 1
    set_c_strides(node)
    return node


cdef Node take_rows(Graph graph, Node array, Node index):
    """Return None if an index is out of range, or if nothing is selected."""
    cdef Job job
    cdef Node node
    try:
        node = selected_like(array, index, begin(graph, &job, array, index))
        if node.size == 0:
            return None
        allocate(node)
        job.packed, job.inward, node.epoch = node.data, True, graph.epoch
        run(mask_task if index.dtype == TC_bool else index_task, &job, 0.3 + 0.05 * job.row_bytes)
    finally:
        PyMem_Free(job.starts)
    return None if job.is_out_of_range else node


cdef bint put_rows(Graph graph, Node array, Node mask, Node source) except -1:
    """Return False, with nothing written, unless the source is a constant or has just the selected shape."""
    cdef Job job
    cdef Node selected
    cdef Array target, other
    try:
        selected = selected_like(array, mask, begin(graph, &job, array, mask))
        target, other = describe_node(array), describe_node(mask)
        if source.dtype != array.dtype or layout.overlap(&target, &other):
            return False
        job.packed, job.inward, job.repeats, other = source.data, False, source.kind == CONSTANT, describe_node(source)
        if job.repeats and selected.ndim > 1:
            return False
        if not job.repeats and not (has_shape(source, selected.ndim, selected.shape) and is_flat(source)):
            return False
        if layout.overlap(&target, &other):
            return False
        run(mask_task, &job, 0.3 + 0.05 * job.row_bytes)
    finally:
        PyMem_Free(job.starts)
    return True
