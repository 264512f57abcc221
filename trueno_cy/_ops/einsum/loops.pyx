"""Runs the kernels of `einsum.h` over all the outputs of a contraction."""

cimport numpy as cnp
from cpython.ref cimport Py_INCREF
from libc.stddef cimport ptrdiff_t

from trueno_cy._array.arrays cimport PyArray_NewFromDescr, PyArray_Type, size_of
from trueno_cy._runtime.kernels cimport TC_uint32, TC_uint64, Target, current_target
from trueno_cy._runtime.threads cimport ceil_div, items_per_task, run_tasks, workers_for

cdef extern from "einsum/einsum.h" nogil:
    ctypedef struct tc_products:
        char* data[TC_MOST_OPERANDS + 1]
        ptrdiff_t steps[TC_MOST_OPERANDS + 1]
        ptrdiff_t count
        const ptrdiff_t* offsets
        int terms, operands, are_adjacent
        ptrdiff_t following

    struct tc_einsum:
        void (*sum)(const tc_products* products) noexcept nogil
        void (*cross)(const tc_products* products) noexcept nogil

    const tc_einsum* tc_einsum_for(int target, int dtype)

cnp.import_array()

cdef enum:
    LANES = 16  # of the widest register
    FACTORS_IN_CACHE = 4096


# The lanes run along one axis, a block at a time. An item of work is one call of the kernel.
cdef struct Job:
    void (*kernel)(const tc_products* products) noexcept nogil
    tc_products first
    int ndim, along
    Py_ssize_t length, block  # of that axis, whose entries below count blocks
    Py_ssize_t shape[NPY_MAXDIMS]
    Py_ssize_t strides[NPY_MAXDIMS][TC_MOST_OPERANDS + 1]
    Py_ssize_t items, per_task


cdef cnp.ndarray new_view(cnp.ndarray base, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    cdef cnp.dtype dtype = base.descr
    Py_INCREF(dtype)
    cdef cnp.ndarray view = PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, ndim, shape, strides, cnp.PyArray_DATA(base),
                                                 cnp.PyArray_FLAGS(base) & cnp.NPY_ARRAY_WRITEABLE, NULL)
    cnp.set_array_base(view, base)
    return view


cdef inline const tc_einsum* kernels_for(int target, int dtype) noexcept:
    """Wrapping takes no notice of signs."""
    return tc_einsum_for(target, dtype - 1 if dtype == TC_uint32 or dtype == TC_uint64 else dtype)


cdef bint has_kernel(int dtype) noexcept:
    return kernels_for(0, dtype) != NULL


cdef int sum_products(const Loops* loops) except -1:
    """The terms are taken in C order of the summed loops."""
    cdef Target target = current_target()
    cdef ptrdiff_t[MOST_FACTORS] offsets
    cdef Job job
    cdef int loop, i, operands = loops.operands
    cdef Py_ssize_t filled = operands, at, size = size_of(loops.dtype)
    job.first.are_adjacent = True
    for i in range(operands):
        offsets[i] = 0
    for loop in range(loops.count - 1, loops.kept - 1, -1):
        for i in range(operands if loops.lengths[loop] > 1 else 0):
            job.first.are_adjacent &= loops.strides[i][loop] * operands == filled * size
            at = filled + i
            while at < filled * loops.lengths[loop]:
                offsets[at] = offsets[at - filled] + loops.strides[i][loop]
                at += operands
        filled *= loops.lengths[loop]
    job.kernel, job.first.offsets, job.first.terms = kernels_for(target.index, loops.dtype).sum, offsets, filled // operands
    return run(&job, loops, filled, target.slowness)


cdef int cross_products(const Loops* loops) except -1:
    """The last loop, which is not kept, runs over the components of both operands and of the result."""
    cdef Target target = current_target()
    cdef ptrdiff_t[3] offsets
    cdef Job job
    cdef int i
    for i in range(3):
        offsets[i] = loops.strides[i][loops.kept]
    job.kernel, job.first.offsets = kernels_for(target.index, loops.dtype).cross, offsets
    return run(&job, loops, 9, target.slowness)


cdef void merge_axes(Job* job, const Loops* loops) noexcept:
    cdef int place, loop, i, last
    cdef bint continues
    job.ndim = 0
    for place in range(loops.kept):
        loop, last = loops.order[place], job.ndim - 1
        if loops.lengths[loop] == 1:
            continue
        continues = last >= 0
        for i in range(loops.operands + 1):
            job.strides[job.ndim][i] = loops.strides[i][loop]
            continues = continues and loops.strides[i][loop] == job.strides[last][i] * job.shape[last]
        if continues:
            job.shape[last] *= loops.lengths[loop]
        else:
            job.shape[job.ndim], job.ndim = loops.lengths[loop], job.ndim + 1
    if job.ndim == 0:
        job.shape[0], job.ndim = 1, 1
        for i in range(loops.operands + 1):
            job.strides[0][i] = 0


cdef int run(Job* job, const Loops* loops, Py_ssize_t factors, double slowness) except -1:
    cdef int axis, i
    cdef Py_ssize_t inside = 1, outputs = 1
    merge_axes(job, loops)
    # The fastest axis that fills the lanes, or else the longest.
    job.along = 0
    for axis in range(job.ndim):
        if job.shape[job.along] < LANES and job.shape[axis] > job.shape[job.along]:
            job.along, inside = axis, outputs
        outputs *= job.shape[axis]
    # The calls for the faster axes share the cache lines of a block.
    job.length = job.shape[job.along]
    job.block = max(FACTORS_IN_CACHE // (inside * factors) & -LANES, 4 * LANES)
    job.shape[job.along] = ceil_div(job.length, job.block)
    job.first.operands, job.items = loops.operands, outputs // job.length * job.shape[job.along]
    for i in range(loops.operands + 1):
        job.first.data[i], job.first.steps[i] = loops.data[i], job.strides[job.along][i]
        job.strides[job.along][i] *= job.block
    cdef double cost_ns = slowness * (20.0 * job.items + 0.2 * outputs * (factors + 1))
    cdef int workers = workers_for(job.items, cost_ns)
    job.per_task = items_per_task(job.items, cost_ns, workers)
    return run_tasks(run_items, job, ceil_div(job.items, job.per_task), cost_ns, workers)


cdef void run_items(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef tc_products some = job.first
    cdef Py_ssize_t[NPY_MAXDIMS] index
    cdef Py_ssize_t rest = task * job.per_task, move
    cdef int axis, i
    for axis in range(job.ndim):
        index[axis], rest = rest % job.shape[axis], rest // job.shape[axis]
        for i in range(some.operands + 1):
            some.data[i] += index[axis] * job.strides[axis][i]
    for _ in range(min(job.per_task, job.items - task * job.per_task)):
        some.count = min(job.block, job.length - index[job.along] * job.block)
        some.following = job.length - index[job.along] * job.block - some.count
        job.kernel(&some)
        for axis in range(job.ndim):
            move = 1 if index[axis] + 1 < job.shape[axis] else -index[axis]
            index[axis] += move
            for i in range(some.operands + 1):
                some.data[i] += move * job.strides[axis][i]
            if move == 1:
                break
