"""An elementwise operation with `where`: it gathers, computes and writes only the selected elements."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t
from libc.string cimport memchr, memcpy

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport NPY_MAXDIMS, size_of
from trueno_cy._array.fp_errors cimport atomic_or, narrows, possible_errors
from trueno_cy._array.layout cimport Space
from trueno_cy._dispatch.error_log cimport ErrorLog, current_log
from trueno_cy._runtime.kernels cimport TC_LARGEST_SIZE, TC_MAX_INPUTS, Target, current_target, tc_convert, tc_kernels, tc_patch
from trueno_cy._runtime.threads cimport ceil_div, items_per_task, run_tasks, workers_for

from .kernel_call cimport call_kernel

cdef enum:
    BATCH = 256  # elements for one call of the kernel
    GROUP = 32  # truth values that are tested at once; a run of so many is read where it lies
    OPERANDS = TC_MAX_INPUTS + 2

cdef double PICK_NS = 0.2  # for each element, selected or not


cdef struct Operand:
    char* data
    Py_ssize_t strides[NPY_MAXDIMS]
    int size
    tc_convert convert


cdef struct Job:
    const tc_kernels* kernels
    int row, dtype, arity, wanted, errors
    unsigned uniform
    int ndim  # after merging axes; the fastest is first
    Py_ssize_t shape[NPY_MAXDIMS]
    Py_ssize_t size, task_size
    Operand operands[OPERANDS]  # the inputs, the mask and the output


# One task's place, and the selected elements that wait for a whole batch.
cdef struct Batch:
    Job* job
    ptrdiff_t rows[OPERANDS]  # the offset of the current row
    ptrdiff_t columns[BATCH + GROUP]
    ptrdiff_t offsets[OPERANDS][BATCH + GROUP]
    Py_ssize_t count, located  # those from `located` on are in the current row, and have only a column


cdef bint execute_selected(Loop loop, Array* arrays) except -1:
    """`arrays` holds the inputs, the mask and the output. Return False, with nothing written, to decline."""
    cdef int i, arity = loop.arity
    cdef Array* out = &arrays[arity + 1]
    cdef Space space
    cdef Job job
    if not (layout.broadcast(&space, arrays, arity + 2) and layout.fills(&space, out) and layout.may_write(out, arrays, arity + 1, arity)):
        return False
    if loop.uniform is not None and arrays[arity - 1].ndim == 0:
        loop = loop.uniform
    cdef Target target = current_target()
    job.kernels, job.row, job.dtype, job.arity, job.uniform = target.kernels, loop.row, loop.kernel_dtype, arity, 0
    for i in range(arity + 2):
        job.operands[i].data, job.operands[i].size, job.operands[i].convert = arrays[i].data, size_of(arrays[i].dtype), NULL
        if arrays[i].swapped:
            return False
        if i < arity and arrays[i].dtype != loop.wanted[i]:
            job.operands[i].convert = target.kernels.copiers.convert[arrays[i].dtype][loop.wanted[i]]
            if job.operands[i].convert == NULL or narrows(arrays[i].dtype, loop.wanted[i]):
                return False
        job.uniform |= (i < arity and arrays[i].ndim == 0) << i
    if space.size == 0:
        return True
    merge_axes(&job, &space, arrays)

    cdef ErrorLog* log = current_log()
    job.wanted, job.errors = log.wanted & possible_errors(job.row, job.dtype) if log.is_elementwise else 0, 0
    cdef double cost_ns = space.size * (PICK_NS + loop.cost_ns * target.slowness)
    cdef Py_ssize_t batches = ceil_div(space.size, BATCH)
    cdef int workers = workers_for(batches, cost_ns)
    job.size, job.task_size = space.size, BATCH * items_per_task(batches, cost_ns, workers)
    run_tasks(run_task, &job, ceil_div(job.size, job.task_size), cost_ns, workers)
    log.errors |= job.errors
    return True


cdef void merge_axes(Job* job, const Space* space, const Array* arrays) noexcept:
    cdef int place, axis, i
    cdef bint merges
    job.ndim, job.shape[0] = 0, 1
    for i in range(job.arity + 2):
        job.operands[i].strides[0] = 0
    for place in range(space.ndim):
        axis, merges = space.order[place], job.ndim > 0
        if space.shape[axis] == 1:
            continue
        for i in range(job.arity + 2):
            job.operands[i].strides[job.ndim] = layout.stride_in(space, &arrays[i], axis)
            merges = merges and job.operands[i].strides[job.ndim] == job.operands[i].strides[job.ndim - 1] * job.shape[job.ndim - 1]
        if merges:
            job.shape[job.ndim - 1] *= space.shape[axis]
        else:
            job.shape[job.ndim], job.ndim = space.shape[axis], job.ndim + 1
    job.ndim = max(job.ndim, 1)


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Batch batch
    cdef Py_ssize_t[NPY_MAXDIMS] index
    cdef Py_ssize_t end, position = task * job.task_size, left = min(job.task_size, job.size - position)
    cdef int axis, i
    batch.job, batch.count, batch.located = job, 0, 0
    for axis in range(job.ndim):
        index[axis], position = position % job.shape[axis], position // job.shape[axis]
    while left:
        for i in range(job.arity + 2):
            batch.rows[i] = 0
            for axis in range(1, job.ndim):
                batch.rows[i] += index[axis] * job.operands[i].strides[axis]
        end = min(job.shape[0], index[0] + left)
        select_in_row(&batch, index[0], end)
        locate(&batch)
        left, index[0] = left - (end - index[0]), 0
        for axis in range(1, job.ndim):
            index[axis] += 1
            if index[axis] < job.shape[axis]:
                break
            index[axis] = 0
    flush(&batch)


cdef inline void select_in_row(Batch* batch, Py_ssize_t column, Py_ssize_t end) noexcept nogil:
    cdef const Operand* mask = &batch.job.operands[batch.job.arity]
    cdef const char* truths = mask.data + batch.rows[batch.job.arity]
    cdef const char* zero
    cdef Py_ssize_t i, last, count, stride = mask.strides[0]
    cdef uint64_t[4] words
    if stride == 0 and (not truths[0] or end - column >= GROUP):
        compute_run(batch, column, end if truths[0] else column)
        return
    while column < end:
        last = min(column + GROUP, end)
        if stride == 1 and last - column == GROUP:
            memcpy(words, truths + column, GROUP)
            if not words[0] | words[1] | words[2] | words[3]:
                column = last
                continue
            if words[0] & words[1] & words[2] & words[3] == 0x0101010101010101ULL:
                zero = <const char*>memchr(truths + last, 0, end - last)
                last = end if zero == NULL else zero - truths
                compute_run(batch, column, last)
                column = last
                continue
        count = batch.count
        for i in range(column, last):
            batch.columns[count] = i
            count += truths[i * stride] != 0
        column, batch.count = last, count
        if count >= BATCH:
            locate(batch)
            flush(batch)


cdef inline void locate(Batch* batch) noexcept nogil:
    cdef Py_ssize_t k, row, stride, first = batch.located, count = batch.count
    cdef int i
    for i in range(batch.job.arity + 2 if first < count else 0):
        row, stride = batch.rows[i], batch.job.operands[i].strides[0]
        for k in range(first, first if i == batch.job.arity else count):
            batch.offsets[i][k] = row + batch.columns[k] * stride
    batch.located = count


cdef void flush(Batch* batch) noexcept nogil:
    cdef tc_patch[OPERANDS] patches
    cdef int i
    if batch.count:
        for i in range(batch.job.arity + 2):
            patches[i] = tc_patch(batch.job.operands[i].data, 1, 0, batch.count, 0, &batch.offsets[i][0])
        compute(batch.job, patches)
    batch.count = batch.located = 0


cdef void compute_run(Batch* batch, Py_ssize_t column, Py_ssize_t end) noexcept nogil:
    cdef tc_patch[OPERANDS] patches
    cdef const Operand* operand
    cdef int i
    while column < end:
        for i in range(batch.job.arity + 2):
            operand = &batch.job.operands[i]
            patches[i] = tc_patch(operand.data + batch.rows[i] + column * operand.strides[0], 1, 0,
                                  min(end - column, <Py_ssize_t>BATCH), operand.strides[0], NULL)
        compute(batch.job, patches)
        column += BATCH


cdef void compute(Job* job, const tc_patch* patches) noexcept nogil:
    cdef char[TC_MAX_INPUTS + 1][(BATCH + GROUP) * TC_LARGEST_SIZE] blocks
    cdef char* spare = blocks[TC_MAX_INPUTS]
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef const Operand* operand
    cdef int i, errors
    for i in range(job.arity):
        operand, inputs[i] = &job.operands[i], patches[i].data
        if not job.uniform >> i & 1 and (patches[i].offsets != NULL or patches[i].stride != operand.size):
            inputs[i] = &blocks[i][0] if operand.convert == NULL else spare
            job.kernels.copiers.gather(<char*>inputs[i], &patches[i], operand.size)
        if operand.convert != NULL:
            operand.convert(blocks[i], inputs[i], 1 if job.uniform >> i & 1 else patches.columns)
            inputs[i] = blocks[i]
    errors = call_kernel(job.kernels, job.row, job.dtype, inputs, job.uniform, spare, patches.columns, job.wanted)
    if errors:
        atomic_or(&job.errors, errors)
    job.kernels.copiers.scatter(spare, &patches[job.arity + 1], job.operands[job.arity + 1].size)
