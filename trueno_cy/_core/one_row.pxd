# A reduction of one short, contiguous row: the same passes as `passes.pyx`, with nothing to plan.
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from .kernels cimport (TC_DONE, TC_FIELDS, TC_PARAMETERS, TC_RUN, TC_STEP_BYTES, tc_panel, tc_program,
                       tc_reducers, tc_tile)
from .threads cimport tc_enter_default_mode, tc_restore_mode

cdef enum:
    LONGEST_ROW = 4096  # bytes; at most one run


# The elements are copied in, since the kernels read on to the end of a vector.
cdef struct Row:
    char x[LONGEST_ROW + TC_STEP_BYTES]
    char second[LONGEST_ROW + TC_STEP_BYTES]
    char state[TC_FIELDS * TC_STEP_BYTES]
    char parameters[TC_PARAMETERS * TC_STEP_BYTES]


cdef inline void copy_in(char* to, const char* source, Py_ssize_t count) noexcept nogil:
    memset(to + count, 0, TC_STEP_BYTES)
    memcpy(to, source, count)


cdef inline bint reduce_row(Row* row, const tc_reducers* reducers, tc_program program, Py_ssize_t length,
                            int size, double ddof) noexcept nogil:
    """Run the program, and return whether the result is degenerate."""
    cdef tc_tile tile
    cdef tc_panel panel
    tile.stage, tile.count, tile.length, tile.prefix, tile.ddof, tile.degenerate = 0, 1, length, length, ddof, False
    tile.state, tile.parameters, tile.spacing = row.state, row.parameters, TC_STEP_BYTES
    panel.state, panel.parameters, panel.spacing = row.state, row.parameters, TC_STEP_BYTES
    panel.x, panel.second, panel.x_stride, panel.second_stride = row.x, row.second, size, size
    panel.first_index, panel.index_step, panel.fresh = 0, 1, True

    cdef uint64_t mode = tc_enter_default_mode()
    cdef int name = program(&tile)
    while name != TC_DONE:
        if length > TC_RUN:
            panel.rows, panel.count = 1, tile.prefix
            reducers.passes[name].along(&panel)
        else:
            panel.rows, panel.count = tile.prefix, 1
            reducers.passes[name].down(&panel)
        tile.stage += 1
        name = program(&tile)
    tc_restore_mode(mode)
    return tile.degenerate
