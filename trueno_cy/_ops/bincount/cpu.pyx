"""Counts equal parts of a vector into bins of their own, and adds those up in order.

With weights, the parts depend only on the lengths of the vector and of the result.
"""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, uint64_t
from libc.string cimport memset

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport Array, array_if_listed, from_ndarray
from trueno_cy._array.blocks cimport BLOCK, Block
from trueno_cy._array.layout cimport Space
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._array.seeking cimport read_at
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent
from trueno_cy._runtime.fp_flags cimport atomic_or, atomic_read
from trueno_cy._runtime.kernels cimport TC_float64, TC_int64, Target, current_target
from trueno_cy._runtime.threads cimport Task, ceil_div, run_tasks, workers_for

cdef extern from "bincount/bincount.h" nogil:
    enum:
        TC_COPIES

    struct tc_bincount:
        uint64_t (*largest)(const char* indices, ptrdiff_t count) noexcept nogil
        void (*count)(const char* indices, const char* weights, ptrdiff_t count, char* bins, uint64_t length,
                      ptrdiff_t apart) noexcept nogil
        void (*merge)(char* bins, const char* later, ptrdiff_t count, bint is_weighted) noexcept nogil

    const tc_bincount* tc_bincount_for(int target, int dtype)

cnp.import_array()

cdef enum:
    MOST_PARTS = 64
    SHORTEST_PART = 1 << 15  # elements
    PER_BIN = 8  # the fewest elements of a part for each of its bins, which bounds the memory
    SPARE_BINS = 1 << 19  # that a thread may have however few elements there are for each
    MOST_COPIED = 1024  # bins; their copies still fit in the first-level cache
    ROUND = 1 << 20  # elements of each part between two looks for Ctrl-C
    MERGED = 4096  # bins in one task


cdef struct Job:
    const tc_bincount* kernels
    Reader read
    const void* source
    const Stream* weights
    Py_ssize_t size, parts, part_size, done  # the last is of each part, in earlier rounds
    double read_ns
    bint seeks_largest
    uint64_t largest[MOST_PARTS]
    Py_ssize_t length  # of the bins; 0 to count nothing
    int overflowed  # an index lay beyond them
    char* result
    Py_ssize_t copies  # of the bins, in each part
    Scratch spare  # those of the parts, unless there is only one copy in all


cdef class BincountOperation(Operation):
    """The fast path: arrays or lists."""

    def __cinit__(self):
        self.possible_errors = 0  # NumPy's reports none

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        if positional == 0 or not bind(given, ("x", "weights", "minlength"), 3, arguments, positional, keywords):
            return None
        x, weights = array_if_listed(<object>given[0]), None if is_absent(given[1]) else array_if_listed(<object>given[1])
        minlength = 0 if given[2] == NULL else <object>given[2]
        if not (cnp.PyArray_CheckExact(x) and (weights is None or cnp.PyArray_CheckExact(weights))
                and PyLong_CheckExact(minlength) and 0 <= minlength <= PY_SSIZE_T_MAX):
            return None
        return count(x, weights, minlength)


cdef const char* read_indices(const void* source, Cursor* cursor, char* room, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    return read_at(cursor, <Stream*>source, first, count)


cpdef object count(cnp.ndarray x, cnp.ndarray weights, Py_ssize_t minlength):
    """Return the bins, or None unless the arguments are vectors of one length, of numbers and indices from 0."""
    cdef Target target = current_target()
    cdef Stream indices, terms
    cdef Array array
    cdef Job job
    if x is None or not from_ndarray(&array, x) or array.ndim != 1 or cnp.PyArray_ISFLOAT(x):
        return None
    cdef Py_ssize_t size = array.shape[0]
    blocks.open_in_c_order(&indices, &array, TC_int64, target.kernels.copiers)
    if weights is not None:
        if not from_ndarray(&array, weights) or array.ndim != 1 or array.shape[0] != size:
            return None
        blocks.open_in_c_order(&terms, &array, TC_float64, target.kernels.copiers)
    # NumPy's bins for nothing are integers.
    begin(&job, read_indices, &indices, &terms if weights is not None and size else NULL, size, 0.1)

    job.seeks_largest, job.length = True, guess_length(&job, minlength) if size >= SHORTEST_PART else 0
    if job.length:
        bins = fill_bins(&job)
        if not job.overflowed:
            length = max(<Py_ssize_t>largest_of(&job) + 1, minlength)
            return bins if length == job.length else bins[:length].copy()
    job.length, job.overflowed, job.parts = 0, False, min(ceil_div(size, SHORTEST_PART), <Py_ssize_t>MOST_PARTS)
    run_rounds(&job, 0.2)
    if largest_of(&job) >= <uint64_t>INT64_MAX:
        return None
    job.seeks_largest, job.length = False, max(<Py_ssize_t>largest_of(&job) + 1 if size else 0, minlength)
    return fill_bins(&job)


def count_all(cnp.ndarray x not None, Py_ssize_t length):
    """Count integers of any shape, leaving out those beyond the bins."""
    cdef Target target = current_target()
    cdef Stream indices
    cdef Array array
    cdef Space space
    if not from_ndarray(&array, x) or not cnp.PyArray_ISINTEGER(x):
        raise TypeError(f"only integers can be counted, got {x.dtype}")
    layout.broadcast(&space, &array, 1)
    blocks.open_stream(&indices, &array, &space, space.order, space.ndim, target.kernels.copiers.convert[array.dtype][TC_int64],
                       target.kernels.copiers)
    return tally(read_indices, &indices, NULL, space.size, length, 0.1)


cdef object tally(Reader read, const void* source, const Stream* weights, Py_ssize_t size, Py_ssize_t length, double read_ns):
    cdef Job job
    begin(&job, read, source, weights, size, read_ns)
    job.seeks_largest, job.length = False, length
    return fill_bins(&job)


cdef void begin(Job* job, Reader read, const void* source, const Stream* weights, Py_ssize_t size, double read_ns) noexcept:
    cdef Target target = current_target()
    job.kernels, job.read, job.source, job.weights = tc_bincount_for(target.index, TC_int64), read, source, weights
    job.size, job.read_ns, job.overflowed = size, read_ns, False


cdef inline uint64_t largest_of(const Job* job) noexcept:
    cdef uint64_t largest = 0
    cdef Py_ssize_t part
    for part in range(job.parts if job.size else 0):
        largest = max(largest, job.largest[part])
    return largest


cdef Py_ssize_t weighted_parts(Py_ssize_t size, Py_ssize_t length) noexcept:
    cdef Py_ssize_t parts = 1
    while parts < MOST_PARTS and size // (2 * parts) >= SHORTEST_PART and size // (2 * parts * PER_BIN) >= length:
        parts *= 2
    return parts


cdef Py_ssize_t guess_length(const Job* job, Py_ssize_t minlength) noexcept:
    """Judge by both ends how many bins will do, which spares a pass for the largest index. 0 if a wrong guess would cost much."""
    cdef Cursor cursor
    cdef uint64_t largest = job.kernels.largest(job.read(job.source, &cursor, NULL, 0, BLOCK), BLOCK)
    largest = max(largest, job.kernels.largest(job.read(job.source, &cursor, NULL, job.size - BLOCK, BLOCK), BLOCK))
    if largest < <uint64_t>minlength:
        return minlength
    if largest >= <uint64_t>(job.size // PER_BIN):
        return 0
    # The parts must be those of the true length.
    cdef Py_ssize_t parts = 1 if job.weights == NULL else weighted_parts(job.size, largest + 1)
    return min(2 * <Py_ssize_t>largest + 256, job.size // (parts * PER_BIN))


cdef object fill_bins(Job* job):
    result = cnp.PyArray_ZEROS(1, <cnp.npy_intp*>&job.length, cnp.NPY_INT64 if job.weights == NULL else cnp.NPY_FLOAT64, False)
    cdef Py_ssize_t most
    cdef double element_ns = job.read_ns + 0.5
    job.result, job.parts, job.copies, job.spare.data = cnp.PyArray_BYTES(<cnp.ndarray>result), 1, 1, NULL
    if job.weights != NULL:
        job.parts = weighted_parts(job.size, job.length)
    elif job.size >= 4 * BLOCK:  # counts are exact in any order
        most = job.size // max((2 if job.length <= SPARE_BINS else PER_BIN) * job.length, <Py_ssize_t>4 * BLOCK)
        job.parts = max(min(most, <Py_ssize_t>MOST_PARTS, workers_for(most, element_ns * job.size)), 1)
        job.copies = TC_COPIES if job.length <= min(job.size // 64, <Py_ssize_t>MOST_COPIED) else 1
    if job.parts * job.copies > 1:
        _owner = reserve(&job.spare, 8 * job.length + 64, job.parts * job.copies - (job.copies == 1))
    run_rounds(job, element_ns)
    if job.spare.data != NULL and not job.overflowed:
        run(merge_bins, job, ceil_div(job.length, MERGED), 0.3 * job.parts * job.copies * job.length)
    return result


cdef inline int run(Task task, Job* job, Py_ssize_t tasks, double cost_ns) except -1:
    return run_tasks(task, job, tasks, cost_ns, workers_for(tasks, cost_ns))


cdef int run_rounds(Job* job, double element_ns) except -1:
    job.part_size, job.done = ceil_div(job.size, job.parts), 0
    while job.done < min(job.part_size, job.size) and not job.overflowed:
        PyErr_CheckSignals()
        run(read_part, job, job.parts, element_ns * job.parts * min(job.part_size - job.done, <Py_ssize_t>ROUND))
        job.done += ROUND
    return 0


cdef void read_part(void* context, Py_ssize_t part, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t first = part * job.part_size + job.done, count
    cdef Py_ssize_t end = first + min(<Py_ssize_t>ROUND, job.part_size - job.done, job.size - first)
    cdef uint64_t largest = job.largest[part] if job.done else 0
    cdef char* bins = job.result
    cdef const char* indices
    cdef const char* terms = NULL
    cdef Cursor x, weights
    cdef Block room
    if job.length and (part or job.copies > 1):
        bins = share_of(&job.spare, part * job.copies - (job.copies == 1))
        if not job.done:
            memset(bins, 0, job.copies * job.spare.each)
    while first < end and not atomic_read(&job.overflowed):
        count = min(end - first, <Py_ssize_t>BLOCK)
        indices = job.read(job.source, &x, room.bytes, first, count)
        if job.seeks_largest:
            largest = max(largest, job.kernels.largest(indices, count))
        if job.length and largest >= <uint64_t>job.length:
            atomic_or(&job.overflowed, True)
        elif job.length:
            if job.weights != NULL:
                terms = read_at(&weights, job.weights, first, count)
            job.kernels.count(indices, terms, count, bins, job.length, job.spare.each // 8 if job.copies > 1 else 0)
        first += count
    job.largest[part] = largest


cdef void merge_bins(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t first = task * MERGED, count = min(job.length - first, <Py_ssize_t>MERGED)
    cdef int spare
    for spare in range(job.parts * job.copies - (job.copies == 1)):
        job.kernels.merge(job.result + 8 * first, share_of(&job.spare, spare) + 8 * first, count, job.weights != NULL)
