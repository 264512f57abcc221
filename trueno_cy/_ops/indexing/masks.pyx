"""The true elements of an array: how many there are, and where."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport new_array, size_of
from trueno_cy._array.blocks cimport BLOCK, Cursor, Stream
from trueno_cy._array.layout cimport Space
from trueno_cy._runtime.kernels cimport TC_bool, TC_int64, current_target
from trueno_cy._runtime.threads cimport ceil_div

from .kernels cimport TC_MOST_PICKS, tc_indexing_for

cdef extern from * nogil:
    Py_ssize_t atomic_add "__sync_fetch_and_add"(Py_ssize_t* total, Py_ssize_t term)

cnp.import_array()

cdef enum:
    GROUP = BLOCK  # elements for each entry of `starts`
    TASK_BYTES = 128 << 10


cdef struct Scan:
    const tc_indexing* kernels
    Stream stream
    Py_ssize_t size, task_size, total
    uint64_t* words  # NULL to count only
    Py_ssize_t* counts


cdef struct Listing:
    void* mask
    ptrdiff_t* to
    int ndim
    Py_ssize_t task_size
    ptrdiff_t shape[NPY_MAXDIMS]


cdef const tc_indexing* kernels_of(Target target) noexcept:
    return tc_indexing_for(target.index, TC_int64)


@cython.no_gc
@cython.final
cdef class Mask:
    def __dealloc__(self):
        PyMem_Free(self.words)

    cdef void positions(self, ptrdiff_t* to, Py_ssize_t first, Py_ssize_t count, Py_ssize_t step) noexcept nogil:
        cdef Py_ssize_t group = group_of(self.starts, self.size, first)
        self.kernels.positions(to, group * GROUP * step, step, self.words + group * (GROUP // 64), first - self.starts[group], count)

    cdef void compress(self, char* to, Py_ssize_t first, Py_ssize_t count, const char* elements, int size) noexcept nogil:
        cdef Py_ssize_t group = group_of(self.starts, self.size, first)
        self.kernels.compress(to, elements + group * GROUP * size, size, self.words + group * (GROUP // 64),
                              first - self.starts[group], count)


cdef inline Py_ssize_t group_of(const Py_ssize_t* starts, Py_ssize_t size, Py_ssize_t rank) noexcept nogil:
    cdef Py_ssize_t group = 0, half, left = ceil_div(size, GROUP)
    while left > 1:
        half = left >> 1
        group += half * (starts[group + half] <= rank)
        left -= half
    return group


cdef void scan_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Scan* scan = <Scan*>context
    cdef Py_ssize_t first = task * scan.task_size, end = min(first + scan.task_size, scan.size), length, total = 0
    cdef Cursor cursor
    blocks.start(&cursor, &scan.stream)
    blocks.seek(&cursor, scan.stream.data, first)
    cdef const char* direct = blocks.place(&cursor) if blocks.is_direct(&cursor, end - first) else NULL
    cdef const char* elements
    while first < end:
        length = end - first if direct != NULL and scan.words == NULL else min(end - first, <Py_ssize_t>GROUP)
        elements = blocks.read(&cursor, length) if direct == NULL else direct + first - task * scan.task_size
        if scan.words == NULL:
            total += scan.kernels.pack(NULL, elements, length)
        else:
            scan.counts[first // GROUP] = scan.kernels.pack(scan.words + first // 64, elements, length)
        first += length
    if total:
        atomic_add(&scan.total, total)


cdef int run_scan(Scan* scan, const Array* array, const Space* space) except -1:
    cdef Target target = current_target()
    cdef int size = size_of(array.dtype)
    blocks.open_stream(&scan.stream, array, space, space.order, space.ndim,
                       NULL if size == 1 else target.kernels.copiers.convert[array.dtype][TC_bool], target.kernels.copiers)
    scan.kernels, scan.size, scan.task_size, scan.total = kernels_of(target), space.size, TASK_BYTES // size, 0
    return run(scan_task, scan, ceil_div(space.size, scan.task_size), space.size * (0.015 * size + 0.3 * (not scan.stream.packed)))


cdef Py_ssize_t count_true(const Array* array) except -1:
    cdef Space space
    cdef Scan scan
    layout.broadcast(&space, array, 1)
    if space.size == 0:
        return 0
    scan.words = NULL
    run_scan(&scan, array, &space)
    return scan.total


cdef Mask pack(const Array* array):
    cdef Mask mask = Mask.__new__(Mask)
    cdef Space space
    cdef Scan scan
    cdef int axis
    space.ndim, space.size = array.ndim, 1
    for axis in range(array.ndim):
        space.shape[axis], space.order[axis] = array.shape[axis], array.ndim - 1 - axis
        space.size *= array.shape[axis]
    cdef Py_ssize_t group, words = ceil_div(space.size, 64), groups = ceil_div(space.size, GROUP)
    mask.words = <uint64_t*>PyMem_Malloc(8 * (words + groups + 1))
    if mask.words == NULL:
        raise MemoryError
    mask.starts, mask.size = <Py_ssize_t*>(mask.words + words), space.size
    if space.size == 0:
        return mask
    scan.words, scan.counts, mask.starts[0] = mask.words, mask.starts + 1, 0
    run_scan(&scan, array, &space)
    for group in range(groups):
        mask.starts[group + 1] += mask.starts[group]
    mask.kernels, mask.count = scan.kernels, mask.starts[groups]
    return mask


cdef void list_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Listing* job = <Listing*>context
    cdef Py_ssize_t first = task * job.task_size, end = min(first + job.task_size, (<Mask>job.mask).count), count
    cdef ptrdiff_t[TC_MOST_PICKS] positions
    if job.ndim == 1:
        (<Mask>job.mask).positions(job.to + first, first, end - first, 1)
        return
    while first < end:
        count = min(end - first, <Py_ssize_t>TC_MOST_PICKS)
        (<Mask>job.mask).positions(positions, first, count, 1)
        (<Mask>job.mask).kernels.coordinates(job.to + first * job.ndim, positions, count, job.ndim, job.shape)
        first += count


cdef object indices_of(Mask mask, int ndim, const Py_ssize_t* shape):
    """Return the true elements' indices among these axes: a vector for one axis, and else a row for each element."""
    cdef Py_ssize_t[2] listed = [mask.count, ndim]
    cdef Listing job
    cdef int axis
    result = new_array(TC_int64, min(ndim, 2), listed, NULL)
    if mask.count == 0:
        return result
    job.mask, job.to, job.ndim = <void*>mask, <ptrdiff_t*>cnp.PyArray_BYTES(<cnp.ndarray>result), ndim
    for axis in range(ndim):
        job.shape[axis] = shape[ndim - 1 - axis]
    cdef double cost_ns = 0.2 * ndim * mask.count + 0.02 * mask.size
    job.task_size = ceil_div(mask.count, 1 + <Py_ssize_t>(cost_ns / 4000))
    run(list_task, &job, ceil_div(mask.count, job.task_size), cost_ns)
    return result
