# A reduction of one contiguous row that is too short for threads: the passes of `stages.pyx`, with nothing to plan.
from libc.string cimport memcpy, memset

from trueno_cy._runtime.kernels cimport (
    TC_DONE, TC_FIELDS, TC_PARAMETERS, TC_RUN, TC_STEP_BYTES, tc_panel, tc_program, tc_reducers, tc_tile,
)
from trueno_cy._runtime.threads cimport run_tasks


cdef struct Row:
    const tc_reducers* reducers
    tc_program program
    const char* x
    char* second  # or NULL
    Py_ssize_t size, body  # bytes of an element, and of the steps that are read in place
    tc_tile tile
    # The rest is copied, since the kernels read on to the end of a vector.
    char x_tail[2 * TC_STEP_BYTES]
    char second_tail[2 * TC_STEP_BYTES]
    char state[TC_FIELDS * TC_STEP_BYTES]
    char parameters[TC_PARAMETERS * TC_STEP_BYTES]


cdef inline void copy_in(char* to, const char* source, Py_ssize_t count) noexcept nogil:
    memset(to + count, 0, TC_STEP_BYTES)
    memcpy(to, source, count)


cdef inline void run_passes(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Row* row = <Row*>context
    cdef tc_tile* tile = &row.tile
    cdef tc_panel panel
    panel.state, panel.parameters, panel.spacing = row.state, row.parameters, TC_STEP_BYTES
    panel.x, panel.second = row.x, row.second
    if not row.body:
        panel.x, panel.second = row.x_tail, row.second_tail
    panel.x_stride, panel.second_stride, panel.second_tail = row.size, row.size, row.second_tail
    panel.first_index, panel.index_step, panel.fresh = 0, 1, True

    cdef int name = row.program(tile)
    while name != TC_DONE:
        if tile.length > TC_RUN:
            panel.rows, panel.count = 1, tile.prefix
            panel.x_tail = &row.x_tail[0] if tile.prefix * row.size >= row.body else NULL
            row.reducers.passes[name].along(&panel)
        else:
            panel.rows, panel.count = tile.prefix, 1
            row.reducers.passes[name].down(&panel)
        tile.stage += 1
        name = row.program(tile)


cdef inline int reduce_row(Row* row, Py_ssize_t length, double ddof, bint writes_second, double cost_ns) except -1:
    """Run the program on a row whose first five fields are set."""
    cdef tc_tile* tile = &row.tile
    tile.stage, tile.count, tile.length, tile.prefix, tile.ddof, tile.degenerate = 0, 1, length, length, ddof, False
    tile.state, tile.parameters, tile.spacing = row.state, row.parameters, TC_STEP_BYTES
    row.body = (length * row.size) & -TC_STEP_BYTES if length > TC_RUN else 0
    cdef Py_ssize_t tail = length * row.size - row.body
    copy_in(row.x_tail, row.x + row.body, tail)
    if row.second != NULL:
        copy_in(row.second_tail, row.second + row.body, 0 if writes_second else tail)
    run_tasks(run_passes, row, 1, cost_ns, 1)
    if writes_second:
        memcpy(row.second + row.body, row.second_tail, tail)
    return 0
