"""Counts equal parts of a vector into bins of their own, and adds those up in order.

With weights, the parts depend only on the lengths of the vector and of the result.
"""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, uint64_t

from trueno_cy._array cimport blocks
from trueno_cy._array.arrays cimport Array, array_if_listed, from_ndarray
from trueno_cy._array.blocks cimport BLOCK, Cursor, Stream
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent
from trueno_cy._runtime.kernels cimport TC_float64, TC_int64, Target, current_target
from trueno_cy._runtime.threads cimport Task, ceil_div, run_tasks, workers_for

cdef extern from "bincount/bincount.h" nogil:
    struct tc_bincount:
        uint64_t (*largest)(const char* indices, ptrdiff_t count) noexcept nogil
        void (*count)(const char* indices, const char* weights, ptrdiff_t count, char* bins, uint64_t length) noexcept nogil
        void (*merge)(char* bins, const char* later, ptrdiff_t count, bint is_weighted) noexcept nogil

    const tc_bincount* tc_bincount_for(int target, int dtype)

cnp.import_array()

cdef enum:
    MOST_PARTS = 64
    SHORTEST_PART = 1 << 15  # elements
    PER_BIN = 8  # the fewest elements of a part for each of its bins, which bounds the memory
    ROUND = 1 << 20  # elements of each part between two looks for Ctrl-C
    MERGED = 4096  # bins in one task


cdef struct Job:
    const tc_bincount* kernels
    Stream x, weights
    bint is_weighted
    Py_ssize_t size, parts, part_size, done  # the last is of each part, in earlier rounds
    uint64_t largest[MOST_PARTS]
    Py_ssize_t length  # of the bins
    char* bins[MOST_PARTS]  # NULL while the largest index is sought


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


cpdef object count(cnp.ndarray x, cnp.ndarray weights, Py_ssize_t minlength):
    """Return the bins, or None unless the arguments are vectors of one length, of numbers and indices from 0."""
    cdef Target target = current_target()
    cdef Array array
    cdef Job job
    cdef uint64_t largest = 0
    cdef Py_ssize_t part
    if x is None or not from_ndarray(&array, x) or array.ndim != 1 or cnp.PyArray_ISFLOAT(x):
        return None
    job.kernels, job.size = tc_bincount_for(target.index, TC_int64), array.shape[0]
    blocks.open_in_c_order(&job.x, &array, TC_int64, target.kernels.copiers)
    if weights is not None:
        if not from_ndarray(&array, weights) or array.ndim != 1 or array.shape[0] != job.size:
            return None
        blocks.open_in_c_order(&job.weights, &array, TC_float64, target.kernels.copiers)

    job.is_weighted, job.parts = False, min(ceil_div(job.size, SHORTEST_PART), <Py_ssize_t>MOST_PARTS)
    for part in range(job.parts):
        job.largest[part], job.bins[part] = 0, NULL
    run_rounds(&job, 0.2)
    for part in range(job.parts):
        largest = max(largest, job.largest[part])
    if largest >= <uint64_t>INT64_MAX:
        return None

    job.length = max(<Py_ssize_t>largest + 1 if job.size else 0, minlength)
    job.is_weighted = weights is not None and job.size  # NumPy's bins for nothing are integers
    result = cnp.PyArray_ZEROS(1, <cnp.npy_intp*>&job.length, cnp.NPY_FLOAT64 if job.is_weighted else cnp.NPY_INT64, False)
    cdef Py_ssize_t most = min(job.size // max(PER_BIN * job.length, <Py_ssize_t>SHORTEST_PART), <Py_ssize_t>MOST_PARTS)
    job.parts, job.bins[0] = 1, cnp.PyArray_BYTES(<cnp.ndarray>result)
    while 2 * job.parts <= most:
        job.parts *= 2
    if not job.is_weighted and most > 1:  # counts are exact in any order
        job.parts = min(most, workers_for(most, job.size))
    if job.parts == 1:
        run_rounds(&job, 1)
        return result

    spare = np.zeros((job.parts - 1, job.length + 16), np.int64)  # no two parts share a cache line
    for part in range(1, job.parts):
        job.bins[part] = <char*>cnp.PyArray_GETPTR1(<cnp.ndarray>spare, part - 1)
    run_rounds(&job, 1)
    run(merge_bins, &job, ceil_div(job.length, MERGED), 0.5 * job.parts * job.length)
    return result


cdef inline int run(Task task, Job* job, Py_ssize_t tasks, double cost_ns) except -1:
    return run_tasks(task, job, tasks, cost_ns, workers_for(tasks, cost_ns))


cdef int run_rounds(Job* job, double element_ns) except -1:
    job.part_size, job.done = ceil_div(job.size, job.parts), 0
    while job.done < min(job.part_size, job.size):
        PyErr_CheckSignals()
        run(read_part, job, job.parts, element_ns * job.parts * min(job.part_size - job.done, <Py_ssize_t>ROUND))
        job.done += ROUND
    return 0


cdef void read_part(void* context, Py_ssize_t part, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t first = part * job.part_size + job.done, length
    cdef Py_ssize_t left = min(<Py_ssize_t>ROUND, job.part_size - job.done, job.size - first)
    cdef uint64_t largest = job.largest[part]
    cdef Cursor x, weights
    blocks.start(&x, &job.x)
    blocks.seek(&x, job.x.data, first)
    if job.is_weighted:
        blocks.start(&weights, &job.weights)
        blocks.seek(&weights, job.weights.data, first)
    while left > 0:
        length = min(left, <Py_ssize_t>BLOCK)
        if job.bins[part] == NULL:
            largest = max(largest, job.kernels.largest(blocks.read(&x, length), length))
        else:
            job.kernels.count(blocks.read(&x, length), blocks.read(&weights, length) if job.is_weighted else NULL, length,
                              job.bins[part], job.length)
        left -= length
    job.largest[part] = largest


cdef void merge_bins(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t part, first = task * MERGED
    for part in range(1, job.parts):
        job.kernels.merge(job.bins[0] + 8 * first, job.bins[part] + 8 * first, min(job.length - first, <Py_ssize_t>MERGED), job.is_weighted)
