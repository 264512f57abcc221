"""Eigenproblems of a stack of symmetric matrices."""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t

from trueno_cy._array.arrays cimport Array, from_ndarray, new_array, size_of
from trueno_cy._array.blocks cimport Stream, copy_elements, open_in_c_order
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.kernels cimport TC_float16, TC_float32, TC_float64, Target, current_target, tc_convert
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cdef extern from "eigen/eigen.h" nogil:
    enum:
        TC_JACOBI_ORDER, TC_QL_ORDER, TC_JACOBI_SCRATCH
    Py_ssize_t TC_QL_SCRATCH(Py_ssize_t order)

    ctypedef struct tc_stack:
        const char* matrices
        char* values
        char* vectors
        ptrdiff_t count
        int order, upper

    struct tc_eigen:
        int (*jacobi)(const tc_stack* stack, void* scratch) noexcept nogil
        int (*ql)(const tc_stack* stack, void* scratch) noexcept nogil

    const tc_eigen* tc_eigen_for(int target, int dtype)

cnp.import_array()

JACOBI_ORDER, QL_ORDER = TC_JACOBI_ORDER, TC_QL_ORDER

cdef enum:
    JACOBI_BATCH = 16  # matrices that fill the widest register

cdef double JACOBI_NS = 0.2  # for the cube of the order, and each byte of an element
cdef double QL_NS = 30  # for its square


cdef struct Job:
    int (*method)(const tc_stack* stack, void* scratch) noexcept nogil
    Stream entries
    tc_stack stack
    Py_ssize_t size, out_size  # of an element as it is computed, and in the results
    tc_convert narrow  # or NULL
    Py_ssize_t per_task
    # A worker's scratch is the method's, and room for a task's matrices, vectors and values.
    Scratch scratch
    Py_ssize_t method_bytes, matrix_bytes
    bint solved


def diagonalize(cnp.ndarray a not None, bint upper, bint with_vectors):
    """Return the values, and the vectors or None.

    Return None if there is no kernel for `a`, or it holds NaN or inf, or the iteration fails.
    """
    cdef Target target = current_target()
    cdef Array source
    cdef Job job
    if not from_ndarray(&source, a) or source.dtype == TC_float16 or source.ndim < 2:
        return None
    cdef Py_ssize_t order = source.shape[source.ndim - 1], entries = cnp.PyArray_SIZE(a)
    if order != source.shape[source.ndim - 2] or order > TC_QL_ORDER:
        return None
    cdef int result = TC_float32 if source.dtype == TC_float32 else TC_float64
    cdef cnp.ndarray values = new_array(result, source.ndim - 1, source.shape, NULL)
    cdef cnp.ndarray vectors = new_array(result, source.ndim, source.shape, NULL) if with_vectors else None
    if entries == 0:
        return values, vectors

    cdef bint by_jacobi = order <= TC_JACOBI_ORDER
    cdef int computed = result if by_jacobi else TC_float64
    cdef const tc_eigen* kernels = tc_eigen_for(target.index, computed)
    job.method = kernels.jacobi if by_jacobi else kernels.ql
    job.size, job.out_size = size_of(computed), size_of(result)
    job.narrow = target.kernels.copiers.convert[computed][result]
    job.stack = tc_stack(NULL, cnp.PyArray_BYTES(values), NULL, entries // (order * order), order, upper)
    if with_vectors:
        job.stack.vectors = cnp.PyArray_BYTES(vectors)
    open_in_c_order(&job.entries, &source, computed, target.kernels.copiers)

    cdef Py_ssize_t batch = JACOBI_BATCH if by_jacobi else 1, batches = ceil_div(job.stack.count, batch)
    cdef double cost_ns = target.slowness * (JACOBI_NS * job.size * order * max(entries, 4 * order * order)
                                             if by_jacobi else QL_NS * entries)
    cdef int workers = workers_for(batches, cost_ns)
    job.per_task, job.solved = batch * items_per_task(batches, cost_ns, workers), True
    job.method_bytes = TC_JACOBI_SCRATCH if by_jacobi else TC_QL_SCRATCH(order)
    job.matrix_bytes = min(job.per_task, job.stack.count) * order * order * job.size
    _owner = reserve(&job.scratch, job.method_bytes + job.matrix_bytes * (1 if job.narrow == NULL else 3), workers)
    run_tasks(run_task, &job, ceil_div(job.stack.count, job.per_task), cost_ns, workers)
    return (values, vectors) if job.solved else None


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef char* scratch = share_of(&job.scratch, worker)
    cdef char* staged = scratch + job.method_bytes
    cdef tc_stack stack = job.stack, wide
    cdef Py_ssize_t first = task * job.per_task, entries = stack.order * stack.order
    stack.count = min(job.per_task, stack.count - first)
    stack.values += first * stack.order * job.out_size
    if stack.vectors != NULL:
        stack.vectors += first * entries * job.out_size
    if job.entries.direct and job.entries.ndim == 1:
        stack.matrices = job.entries.data + first * entries * job.size
    else:
        stack.matrices = staged
        copy_elements(&job.entries, first * entries, stack.count * entries, staged, job.size)
    wide = stack
    if job.narrow != NULL:
        wide.values = staged + job.matrix_bytes
        wide.vectors = NULL if stack.vectors == NULL else wide.values + job.matrix_bytes
    if not job.method(&wide, scratch):
        job.solved = False
    elif job.narrow != NULL:
        job.narrow(stack.values, wide.values, stack.count * stack.order)
        if stack.vectors != NULL:
            job.narrow(stack.vectors, wide.vectors, stack.count * entries)
