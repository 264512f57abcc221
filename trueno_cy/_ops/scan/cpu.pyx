"""Cumulative sums and products down the middle axis of a contiguous (groups, length, width) array."""

import numpy as np

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport Array, array_if_listed, from_ndarray, index_of_axis, new_array, size_of
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent
from trueno_cy._runtime.kernels cimport TC_float16, TC_float32, TC_float64, TC_int64, TC_uint64, current_target
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

cdef extern from "scan/scan.h" nogil:
    enum:
        TC_SCAN_BLOCK, TC_SCAN_COLUMNS

    struct tc_scan:
        void (*start)(char* carry, ptrdiff_t count) noexcept nogil
        void (*advance)(char* carry, const char* totals, ptrdiff_t count) noexcept nogil
        void (*total)(const char* x, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride,
                      char* totals) noexcept nogil
        void (*scan)(const char* x, char* out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                     ptrdiff_t stride, char* carry) noexcept nogil
        void (*multiply)(const char* x, char* out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                         ptrdiff_t stride, bint continues) noexcept nogil

    const tc_scan* tc_scan_for(int target, int dtype)

cnp.import_array()

ctypedef fused number:
    float
    double
    int64_t

cdef enum:  # elements
    TASK = 16384
    SLAB = 1 << 21  # stays in the cache between two passes, and keeps Ctrl-C prompt

cdef double ELEMENT_NS = 0.5


cdef struct Job:
    const tc_scan* scanner
    const char* x
    char* out
    bint multiplies
    Py_ssize_t first_row, rows  # of a slab of products
    Py_ssize_t groups, length, width, size
    Py_ssize_t per_task  # groups, or blocks of a slab
    # For a slab of one strip of columns:
    Py_ssize_t columns
    char* totals  # of each block
    char* carries  # into each block, and out of the last


cdef class ScanOperation(Operation):
    """The fast path: a C-ordered array or a list, and an axis."""

    cdef bint multiplies

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[2]
        cdef Array x
        if not bind(given, ("a", "axis"), 2, arguments, positional, keywords) or given[0] == NULL:
            return None
        a = array_if_listed(<object>given[0])
        if not (cnp.PyArray_CheckExact(a) and from_ndarray(&x, a) and cnp.PyArray_ISCARRAY_RO(a)) or x.dtype == TC_float16:
            return None
        cdef Job job
        cdef int i, axis = 0 if is_absent(given[1]) else index_of_axis(<object>given[1], x.ndim)
        if axis < 0:
            return None
        cdef bint is_real = cnp.PyArray_ISFLOAT(a)
        cdef int total = x.dtype if is_real else TC_uint64 if cnp.PyArray_ISUNSIGNED(a) else TC_int64
        job.groups, job.length, job.width = 1, cnp.PyArray_SIZE(a), 1
        if is_absent(given[1]):
            out = new_array(total, 1, &job.length, NULL)
        else:
            out, job.length = new_array(total, x.ndim, x.shape, NULL), x.shape[axis]
            for i in range(x.ndim):
                job.groups *= x.shape[i] if i < axis else 1
                job.width *= x.shape[i] if i > axis else 1
        job.x, job.out, job.multiplies = x.data, cnp.PyArray_BYTES(out), self.multiplies
        if x.dtype != total:
            cnp.PyArray_CopyAnyInto(out, a)
            job.x = job.out
        scan(job, total if is_real else TC_int64)  # integers wrap, so unsigned ones share that kernel
        return out


cdef class CumprodOperation(ScanOperation):
    def __cinit__(self):
        self.multiplies = True


def accumulate(const number[:, :, ::1] x, number[:, :, ::1] out, bint multiplies):
    """Fill `out`, which has the shape of `x` and is either `x` itself or apart from it."""
    cdef Job job
    job.groups, job.length, job.width = x.shape[0], x.shape[1], x.shape[2]
    if (out.shape[0], out.shape[1], out.shape[2]) != (job.groups, job.length, job.width):
        raise ValueError("out must have the shape of x")
    job.x, job.out, job.multiplies = <const char*>&x[0, 0, 0], <char*>&out[0, 0, 0], multiplies
    scan(job, TC_float32 if number is float else TC_float64 if number is double else TC_int64)
    note_flags()


cdef int scan(Job job, int dtype) except -1:
    job.scanner, job.size = tc_scan_for(current_target().index, dtype), size_of(dtype)
    cdef Py_ssize_t strips = ceil_div(job.width, TC_SCAN_COLUMNS), group, column, at, tasks
    cdef Py_ssize_t strip_elements = job.length * min(job.width, TC_SCAN_COLUMNS)
    cdef double cost_ns = ELEMENT_NS * job.groups * job.length * job.width
    if cost_ns == 0:
        return 0
    if job.multiplies:
        return multiply_in_slabs(job)
    cdef int workers = workers_for(job.groups * strips * ceil_div(strip_elements, 8 * TASK), cost_ns)
    if strip_elements <= SLAB and job.groups * strips >= workers:
        job.per_task = ceil_div(TASK, strip_elements)
        tasks = ceil_div(job.groups, job.per_task) * strips
        return run_tasks(scan_groups, &job, tasks, cost_ns, workers if tasks > 1 else 1)
    cdef Job strip = job
    for group in range(job.groups):
        for column in range(0, job.width, TC_SCAN_COLUMNS):
            at = (group * job.length * job.width + column) * job.size
            strip.x, strip.out, strip.columns = job.x + at, job.out + at, min(job.width - column, TC_SCAN_COLUMNS)
            scan_in_slabs(strip)
    return 0


cdef void scan_groups(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t strips = ceil_div(job.width, TC_SCAN_COLUMNS)
    cdef Py_ssize_t group = task // strips * job.per_task, column = task % strips * TC_SCAN_COLUMNS
    cdef Py_ssize_t at = (group * job.length * job.width + column) * job.size
    cdef Py_ssize_t groups = min(job.per_task, job.groups - group), columns = min(job.width - column, TC_SCAN_COLUMNS)
    if job.multiplies:
        at += job.first_row * job.width * job.size
        job.scanner.multiply(job.x + at, job.out + at, groups, job.rows, columns, job.width, job.first_row > 0)
    else:
        job.scanner.scan(job.x + at, job.out + at, groups, job.length, columns, job.width, NULL)


cdef int multiply_in_slabs(Job job) except -1:
    """Threads share the groups and the strips, but never one column."""
    cdef Py_ssize_t columns = min(job.width, TC_SCAN_COLUMNS)
    job.per_task, job.first_row = ceil_div(TASK, job.length * columns), 0
    cdef Py_ssize_t tasks = ceil_div(job.groups, job.per_task) * ceil_div(job.width, TC_SCAN_COLUMNS)
    cdef double cost_ns
    while job.first_row < job.length:
        PyErr_CheckSignals()
        job.rows = min(job.length - job.first_row, SLAB // columns)
        cost_ns = ELEMENT_NS * job.groups * job.rows * job.width
        run_tasks(scan_groups, &job, tasks, cost_ns, workers_for(tasks, cost_ns))
        job.first_row += job.rows
    return 0


cdef int scan_in_slabs(Job job) except -1:
    """Share one long strip out: total its blocks, chain the totals, then scan each block."""
    cdef Py_ssize_t blocks = SLAB // (TC_SCAN_BLOCK * job.columns), left = job.length, tasks
    cdef Py_ssize_t row_bytes = job.columns * job.size
    cdef char[:, ::1] totals = np.empty((blocks, row_bytes), np.int8)
    cdef char[:, ::1] carries = np.empty((blocks + 1, 2 * row_bytes), np.int8)
    cdef double cost_ns
    cdef int workers
    job.totals, job.carries = &totals[0, 0], &carries[0, 0]
    job.per_task = ceil_div(TASK, TC_SCAN_BLOCK * job.columns)
    job.scanner.start(job.carries, job.columns)
    while left:
        job.length = min(left, blocks * TC_SCAN_BLOCK)
        tasks, cost_ns = ceil_div(job.length, job.per_task * TC_SCAN_BLOCK), ELEMENT_NS * job.length * job.columns
        workers = workers_for(tasks, cost_ns)
        if workers == 1:
            run_tasks(scan_slab, &job, 1, cost_ns, 1)
        else:
            run_tasks(total_blocks, &job, tasks, cost_ns, workers)
            run_tasks(chain_totals, &job, 1, 0, 1)
            run_tasks(scan_blocks, &job, tasks, cost_ns, workers)
            memcpy(job.carries, &carries[blocks, 0], 2 * row_bytes)
        job.x += job.length * job.width * job.size
        job.out += job.length * job.width * job.size
        left -= job.length
        PyErr_CheckSignals()
    return 0


cdef void scan_slab(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>context
    job.scanner.scan(job.x, job.out, 1, job.length, job.columns, job.width, job.carries)


cdef void total_blocks(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t block, row
    for block in range(task * job.per_task, min((task + 1) * job.per_task, ceil_div(job.length, TC_SCAN_BLOCK))):
        row = block * TC_SCAN_BLOCK
        job.scanner.total(job.x + row * job.width * job.size, min(job.length - row, TC_SCAN_BLOCK), job.columns,
                          job.width, job.totals + block * job.columns * job.size)


cdef void chain_totals(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t block, row_bytes = job.columns * job.size
    cdef char* carry = job.carries
    for block in range(ceil_div(job.length, TC_SCAN_BLOCK)):
        carry = <char*>memcpy(carry + 2 * row_bytes, carry, 2 * row_bytes)
        job.scanner.advance(carry, job.totals + block * row_bytes, job.columns)


cdef void scan_blocks(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t block = task * job.per_task, row = block * TC_SCAN_BLOCK, at = row * job.width * job.size
    job.scanner.scan(job.x + at, job.out + at, 1, min(job.length - row, job.per_task * TC_SCAN_BLOCK), job.columns,
                     job.width, job.carries + 2 * block * job.columns * job.size)
