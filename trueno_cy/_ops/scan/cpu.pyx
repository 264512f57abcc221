"""Cumulative sums, products and extremes down the middle axis of a contiguous (groups, length, width) array."""

import numpy as np

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stdlib cimport llabs
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport (
    Array, array_if_listed, code_of, code_of_dtype, code_of_real_type, from_ndarray, index_of_axis, new_array, size_of,
)
from trueno_cy._array.layout cimport overlap
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent, takes_result
from trueno_cy._ops.reduce.complex_numbers cimport has_complex_kernel
from trueno_cy._runtime.kernels cimport TC_bool, TC_float16, TC_float32, TC_float64, TC_int64, TC_uint64, current_target, tc_copy_kernels
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

cdef extern from "scan/scan.h" nogil:
    enum:
        TC_SCAN_BLOCK, TC_SCAN_COLUMNS

    ctypedef void (*tc_chain)(const char* x, char* out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                              ptrdiff_t stride, bint continues) noexcept nogil

    struct tc_scan:
        void (*start)(char* carry, ptrdiff_t count) noexcept nogil
        void (*advance)(char* carry, const char* totals, ptrdiff_t count) noexcept nogil
        void (*total)(const char* x, ptrdiff_t rows, ptrdiff_t count, ptrdiff_t stride,
                      char* totals) noexcept nogil
        void (*scan)(const char* x, char* out, ptrdiff_t groups, ptrdiff_t rows, ptrdiff_t count,
                     ptrdiff_t stride, char* carry) noexcept nogil
        tc_chain multiply

    const tc_scan* tc_scan_for(int target, int dtype)

cdef extern from "scan/extremes.h" nogil:
    struct tc_extremes:
        tc_chain run[1][2]  # for each dtype

    const tc_extremes* tc_extremes_for(int target, int dtype)

cnp.import_array()

cdef enum:
    MINIMUM, MAXIMUM, SUM, PRODUCT

cdef dict KINDS = {"min": MINIMUM, "max": MAXIMUM, "sum": SUM, "prod": PRODUCT}
cdef tuple OF_FUNCTION = ("a", "axis", "dtype", "out"), OF_METHOD = ("array", "axis", "dtype", "out")

cdef enum:  # elements
    TASK = 16384
    CONVERTED = 1 << 17  # by one thread
    COPIED = 1 << 20  # into the result, if they are strided, with no pause for Ctrl-C
    SLAB = 1 << 21  # stays in the cache between two passes, and keeps Ctrl-C prompt

cdef double ELEMENT_NS = 0.5


cdef struct Job:
    const tc_scan* scanner
    const char* x
    char* out
    tc_chain chain  # NULL for sums, whose columns threads can share
    Py_ssize_t first_row, rows  # of a slab of a chain
    Py_ssize_t groups, length, width, size
    Py_ssize_t per_task  # groups, or blocks of a slab
    # For a slab of one strip of columns:
    Py_ssize_t columns
    char* totals  # of each block
    char* carries  # into each block, and out of the last


cdef class ScanOperation(Operation):
    """The fast path: a C-ordered or short array or a list, an axis, a real dtype and an `out`."""

    cdef int kind
    cdef bint is_method

    def _configure(self, str row, bint is_method=False):
        """Scan as this row of the reductions does. The axis of a ufunc's method is 0 by default."""
        self.kind, self.is_method = KINDS[row], is_method
        if self.kind <= MAXIMUM:
            self.possible_errors = 0

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[4]
        if not bind(given, OF_METHOD if self.is_method else OF_FUNCTION, 4, arguments, positional, keywords):
            return None
        a = None if given[0] == NULL else array_if_listed(<object>given[0])
        cdef int asked = -1 if is_absent(given[2]) else code_of_real_type(<object>given[2])
        if not cnp.PyArray_CheckExact(a) or not (is_absent(given[2]) or asked in (TC_float32, TC_float64)):
            return None
        cdef cnp.ndarray x = <cnp.ndarray>a
        cdef bint flattens = is_absent(given[1]) and not self.is_method
        cdef int axis = 0 if flattens else index_of_axis(0 if given[1] == NULL else <object>given[1], x.ndim)
        if axis < 0 or not (cnp.PyArray_ISCARRAY_RO(x) or cnp.PyArray_SIZE(x) <= COPIED):
            return None
        if flattens or has_descending_strides(x):
            return self.compute(x, axis, flattens, asked, None if is_absent(given[3]) else <object>given[3])
        if cnp.PyArray_IS_F_CONTIGUOUS(x) and is_absent(given[3]):
            result = self.compute(x.T, x.ndim - 1 - axis, False, asked, None)
            return None if result is None else result.T
        return None

    cdef object compute(self, cnp.ndarray x, int axis, bint flattens, int asked, out):
        """The result is in C order, and has the dtype `asked` unless that is -1."""
        cdef bint is_complex = self.kind == SUM and has_complex_kernel(x)
        cdef int i, ndim = x.ndim, stored = code_of_parts(x) if is_complex else code_of(cnp.PyArray_TYPE(x), cnp.PyArray_ITEMSIZE(x))
        cdef Array source, place
        cdef bint converts = asked >= 0 and asked != stored or stored == TC_float16
        if stored < 0 or is_complex and asked >= 0:
            return None
        if converts and not (cnp.PyArray_ISCARRAY_RO(x) and cnp.PyArray_SIZE(x) <= CONVERTED):
            return None
        cdef bint widens = self.kind > MAXIMUM and stored not in (TC_float32, TC_float64)
        cdef int total = stored if not widens else TC_uint64 if cnp.PyArray_ISUNSIGNED(x) else TC_int64
        cdef bint rounds = stored == TC_float16 and asked < 0
        total = asked if asked >= 0 else TC_float32 if rounds else total
        cdef const tc_copy_kernels* copiers = current_target().kernels.copiers
        if rounds and out is not None or converts and copiers.convert[stored][total] == NULL:
            return None
        cdef Job job
        job.groups, job.length, job.width = 1, cnp.PyArray_SIZE(x) if flattens else x.shape[axis], 1 + is_complex
        for i in range(0 if flattens else ndim):
            job.groups *= x.shape[i] if i < axis else 1
            job.width *= x.shape[i] if i > axis else 1
        cdef const Py_ssize_t* shape = &job.length if flattens else <Py_ssize_t*>x.shape
        if out is not None:
            if is_complex or not takes_result(&place, <PyObject*>out, total, 1 if flattens else ndim, shape):
                return None
            if not (cnp.PyArray_ISCARRAY(out) and from_ndarray(&source, x)) or overlap(&source, &place):
                return None
        elif is_complex:
            out = cnp.PyArray_EMPTY(1 if flattens else ndim, <cnp.npy_intp*>shape, cnp.PyArray_TYPE(x), False)
        else:
            out = new_array(total, 1 if flattens else ndim, shape, NULL)
        job.x, job.out = cnp.PyArray_BYTES(x), cnp.PyArray_BYTES(out)
        if converts:
            copiers.convert[stored][total](job.out, job.x, cnp.PyArray_SIZE(x))
            job.x = job.out
        elif stored != total or not cnp.PyArray_ISCARRAY_RO(x):
            cnp.PyArray_CopyAnyInto(out, x)
            job.x = job.out
        scan(job, self.kind, total)
        if rounds:
            _wide, out = out, new_array(stored, 1 if flattens else ndim, shape, NULL)
            copiers.convert[total][stored](cnp.PyArray_BYTES(out), job.out, cnp.PyArray_SIZE(x))
        return out


cdef bint has_descending_strides(cnp.ndarray x) noexcept:
    """Whether NumPy's result is in C order. A broadcast axis has no say in that."""
    cdef Py_ssize_t stride, last = PY_SSIZE_T_MAX
    cdef int axis
    for axis in range(x.ndim):
        stride = llabs(x.strides[axis])
        if stride and x.shape[axis] > 1:
            if stride > last:
                return False
            last = stride
    return True


cdef inline int code_of_parts(cnp.ndarray array) noexcept:
    return TC_float32 if cnp.PyArray_TYPE(array) == cnp.NPY_CFLOAT else TC_float64


def accumulate(cnp.ndarray x not None, cnp.ndarray out not None, str row):
    """Fill `out`, which is like `x`, and is either `x` itself or apart from it."""
    cdef Job job
    cdef bint is_complex = KINDS[row] == SUM and has_complex_kernel(x)
    if not (x.ndim == 3 and cnp.PyArray_SAMESHAPE(x, out) and cnp.PyArray_ISCARRAY_RO(x) and cnp.PyArray_ISCARRAY(out)
            and x.descr == out.descr):
        raise ValueError("two contiguous arrays of three axes, one shape and one dtype are needed")
    job.groups, job.length, job.width = x.shape[0], x.shape[1], x.shape[2] * (1 + is_complex)
    job.x, job.out = cnp.PyArray_BYTES(x), cnp.PyArray_BYTES(out)
    scan(job, KINDS[row], code_of_parts(x) if is_complex else code_of_dtype(x.descr))
    note_flags()


cdef int scan(Job job, int kind, int dtype) except -1:
    cdef int target = current_target().index
    job.scanner, job.size = tc_scan_for(target, TC_int64 if dtype == TC_uint64 else dtype), size_of(dtype)  # integers wrap
    job.chain = tc_extremes_for(target, TC_bool).run[dtype][kind] if kind <= MAXIMUM else NULL
    if job.chain == NULL and (kind <= MAXIMUM or job.scanner == NULL):
        raise TypeError("there is no kernel for this dtype")
    if kind == PRODUCT:
        job.chain = job.scanner.multiply
    cdef Py_ssize_t strips = ceil_div(job.width, TC_SCAN_COLUMNS), group, column, at, tasks
    cdef Py_ssize_t strip_elements = job.length * min(job.width, TC_SCAN_COLUMNS)
    cdef double cost_ns = ELEMENT_NS * job.groups * job.length * job.width
    if cost_ns == 0:
        return 0
    if job.chain != NULL:
        return chain_in_slabs(job)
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
    if job.chain != NULL:
        at += job.first_row * job.width * job.size
        job.chain(job.x + at, job.out + at, groups, job.rows, columns, job.width, job.first_row > 0)
    else:
        job.scanner.scan(job.x + at, job.out + at, groups, job.length, columns, job.width, NULL)


cdef int chain_in_slabs(Job job) except -1:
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
