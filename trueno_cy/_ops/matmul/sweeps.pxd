from .matrices cimport View, tc_tiles
from .parts cimport Bench, Panels, Plan


cdef void sweep(const Plan* plan, Bench* bench, View a, Panels panels, View c, int ending,
                Py_ssize_t diagonal) noexcept nogil
cdef void sweep_down(const Plan* plan, tc_tiles* t, View a, Panels panels, View c, Py_ssize_t diagonal) noexcept nogil


cdef inline Py_ssize_t next_height(Py_ssize_t rows, Py_ssize_t most) noexcept nogil:
    """The last two strips share their rows evenly, since a low tile waits for its own results."""
    return rows if rows <= most else (rows + 1) // 2 if rows < 2 * most else most


cdef inline int narrow_to(const Plan* plan, tc_tiles* t, Py_ssize_t columns) noexcept nogil:
    """Take as many of the columns as fit in a panel, and return the index of their kernels."""
    cdef int lanes = plan.tools.kernels.lanes, index = 0
    while columns > lanes and index + 1 < plan.tools.kernels.vectors:
        columns, index = columns - lanes, index + 1
    t.last_lanes = min(columns, lanes)
    return index


cdef inline void aim(tc_tiles* t, View a, Panels panels, View c, int ending) noexcept nogil:
    t.a_row, t.a_term, t.terms, t.b_term, t.c_row = a.row_stride, a.column_stride, a.columns, panels.term_stride, c.row_stride
    t.ending, t.ahead, t.soon, t.soon_term, t.soon_step = ending, NULL, panels.data, 1, 0
