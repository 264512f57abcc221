"""A reduction of one contiguous row that is too short for threads: the stages of `stages.pyx`, with nothing to plan."""

from libc.string cimport memcpy, memset

from trueno_cy._runtime.threads cimport run_tasks

from .kernels cimport (
    TC_DONE, TC_RUN, TC_STEP_BYTES, TC_WRITES_SECOND, TC_STAGE_stored_exponentials, TC_STAGE_sum, tc_stage_operands, tc_strip,
)


cdef inline void copy_in(char* to, const char* source, Py_ssize_t count) noexcept nogil:
    memset(to + count, 0, TC_STEP_BYTES)
    memcpy(to, source, count)


cdef inline void fold_in_order(const Row* row, int name, tc_stage_operands operands) noexcept nogil:
    """A single run takes a step for each element, so exponentials are first stored side by side."""
    if name == TC_STAGE_stored_exponentials:
        name, operands.x = TC_STAGE_sum, operands.second
    row.reducers.stages[name].down(&operands)


cdef inline void run_stages(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Row* row = <Row*>context
    cdef tc_strip* strip = &row.strip
    cdef tc_stage_operands operands
    operands.state, operands.parameters, operands.spacing = row.state, row.parameters, TC_STEP_BYTES
    operands.x, operands.second = row.x, row.second
    if not row.body:
        operands.x, operands.second = row.x_tail, row.second_tail
    operands.x_stride, operands.second_stride, operands.second_tail = row.size, row.size, row.second_tail
    operands.first_index, operands.index_step, operands.fresh = 0, 1, True

    cdef int name = row.reduction_kernel(strip)
    while name != TC_DONE:
        if strip.length > TC_RUN or row.reducers.stages[name].second & TC_WRITES_SECOND:
            operands.rows, operands.count = 1, strip.prefix
            operands.x_tail = &row.x_tail[0] if strip.prefix * row.size >= row.body else NULL
            row.reducers.stages[name].along(&operands)
        if strip.length <= TC_RUN and row.reducers.stages[name].fields:
            operands.rows, operands.count = strip.prefix, 1
            fold_in_order(row, name, operands)
        strip.stage += 1
        name = row.reduction_kernel(strip)


cdef int reduce_row(Row* row, Py_ssize_t length, double ddof, bint writes_second, double cost_ns) except -1:
    """Run the kernel on a row whose first five fields are set."""
    cdef tc_strip* strip = &row.strip
    strip.stage, strip.count, strip.length, strip.prefix, strip.ddof, strip.degenerate = 0, 1, length, length, ddof, False
    strip.state, strip.parameters, strip.spacing = row.state, row.parameters, TC_STEP_BYTES
    row.body = (length * row.size) & -TC_STEP_BYTES if length > TC_RUN else 0
    cdef Py_ssize_t tail = length * row.size - row.body
    copy_in(row.x_tail, row.x + row.body, tail)
    if row.second != NULL:
        copy_in(row.second_tail, row.second + row.body, 0 if writes_second else tail)
    run_tasks(run_stages, row, 1, cost_ns, 1)
    if writes_second:
        memcpy(row.second + row.body, row.second_tail, tail)
    return 0
