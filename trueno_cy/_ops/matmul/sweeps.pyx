"""The loops around the micro-kernel: the order of the tiles of a block, and what they fetch ahead."""

from libc.string cimport memcpy

from .matrices cimport TC_STORE, View, tc_matmul, tc_tiles, tc_tiles_kernel
from .parts cimport Bench, Panels, Plan

cdef enum:
    FEW_PANELS = 3
    WORTH_FETCHING = 128  # terms
    WORTH_COPYING = 8  # panels
    WORTH_PERMUTING = 96  # rows


cdef inline void run_tiles(tc_tiles_kernel kernel, tc_tiles* t) noexcept nogil:
    """Run the kernel, whose fetching goes on from where the last one's ended."""
    t.soon_step = t.soon_term * t.terms
    kernel(t)
    t.soon += t.soon_step * t.count


cdef inline void fetch_meanwhile(const Plan* plan, tc_tiles* t, const char* start, Py_ssize_t count, View c) noexcept nogil:
    """Spread the fetching of some bytes over the tiles of c."""
    cdef const tc_matmul* kernels = plan.tools.kernels
    cdef Py_ssize_t width = kernels.vectors * kernels.lanes
    cdef float steps = <float>c.rows * ((c.columns + width - 1) & -width) * t.terms / (6 * width)
    t.soon, t.soon_term = start, min(<Py_ssize_t>(count / steps * (2 if plan.symmetric else 1)) + 1, max(width * plan.tools.size, 64))


cdef void sweep(const Plan* plan, Bench* bench, View a, Panels panels, View c, int ending,
                Py_ssize_t diagonal) noexcept nogil:
    """Run the tiles of c, but for those left of the column `diagonal` in the first row, and so on down."""
    cdef const tc_matmul* kernels = plan.tools.kernels
    cdef tc_tiles t
    aim(&t, a, panels, c, ending)
    if bench.soon_bytes:
        fetch_meanwhile(plan, &t, bench.soon, bench.soon_bytes, c)
    if c.columns <= FEW_PANELS * kernels.vectors * kernels.lanes:
        sweep_down(plan, &t, a, panels, c, diagonal)
    else:
        sweep_across(plan, &t, a, panels, c, diagonal, bench.strip)


cdef inline bint has_short_rows(const Plan* plan, const tc_tiles* t, View c) noexcept nogil:
    cdef const tc_matmul* kernels = plan.tools.kernels
    cdef int size = plan.tools.size
    if c.rows < WORTH_PERMUTING or kernels.short_rows == NULL or t.ending != TC_STORE or c.row_stride != c.columns * size:
        return False
    if t.a_row <= 0 or t.a_row & (size - 1) or t.a_term != size and t.terms > 1:
        return False
    cdef bint two_fit = 2 * c.columns <= kernels.lanes and t.a_row + t.terms * size <= kernels.lanes * size
    # A lone row gains only by its whole store, which counts beside few terms.
    return two_fit or c.columns < 4 and t.terms <= 4


cdef void sweep_down(const Plan* plan, tc_tiles* t, View a, Panels panels, View c, Py_ssize_t diagonal) noexcept nogil:
    cdef const tc_matmul* kernels = plan.tools.kernels
    cdef Py_ssize_t width = kernels.vectors * kernels.lanes, column = 0, rows, height, done
    cdef int index
    t.b, t.b_step = panels.data, 0
    while column < c.columns:
        index = narrow_to(plan, t, c.columns - column)
        t.a, t.c, rows = a.data, c.data + column * plan.tools.size, min(c.rows, column + width - diagonal)
        if has_short_rows(plan, t, c):
            t.count = rows
            done = kernels.short_rows(t)
            t.a, t.c, rows = t.a + done * a.row_stride, t.c + done * c.row_stride, rows - done
        while rows > 0:
            height = next_height(rows, kernels.most_rows[index])
            t.count = 1 if rows < 3 * height else rows // height - 1
            t.count += (t.count + 1) * height == rows
            t.a_step, t.c_step = height * a.row_stride, height * c.row_stride
            run_tiles(kernels.tiles[index][height - 1], t)
            t.a, t.c, rows = t.a + t.count * t.a_step, t.c + t.count * t.c_step, rows - t.count * height
        column, t.b = column + width, t.b + panels.step


cdef inline void sweep_across(const Plan* plan, tc_tiles* t, View a, Panels panels, View c, Py_ssize_t diagonal,
                              char* strip) noexcept nogil:
    cdef const tc_matmul* kernels = plan.tools.kernels
    cdef Py_ssize_t width = kernels.vectors * kernels.lanes, row = 0, height, first, i
    cdef Py_ssize_t whole = c.columns // width
    cdef bint fetches = a.columns >= WORTH_FETCHING and a.column_stride == plan.tools.size and panels.term_stride == width * plan.tools.size
    # Rows that are whole pages apart would push each other out of the first-level cache.
    cdef bint copies = fetches and a.row_stride % 4096 == 0 and whole >= WORTH_COPYING
    cdef int index
    t.ahead_row = a.row_stride
    t.a_step, t.b_step, t.c_step = 0, panels.step, width * plan.tools.size
    t.ahead_bytes = (a.columns * plan.tools.size // whole + 63) & -64 if fetches else 0
    while row < c.rows:
        height = next_height(c.rows - row, kernels.most_rows[kernels.vectors - 1])
        first = min((diagonal + row) // width, whole) if diagonal + row > 0 else 0
        t.a, t.b = a.data + row * a.row_stride, panels.data + first * panels.step
        t.c = c.data + row * c.row_stride + first * t.c_step
        t.count, t.last_lanes, t.ahead = whole - first, kernels.lanes, t.a + height * a.row_stride if fetches else NULL
        if copies:
            t.a, t.a_row = strip, a.columns * plan.tools.size
            for i in range(height):
                memcpy(strip + i * t.a_row, a.data + (row + i) * a.row_stride, t.a_row)
        if plan.streams:
            run_tiles(kernels.tiles[kernels.vectors - 1][height - 1], t)
        else:
            t.soon, t.soon_term, t.soon_step = t.b + 4 * t.c_step, t.b_term or 1, t.b_step
            kernels.tiles[kernels.vectors - 1][height - 1](t)
        if whole * width < c.columns:
            index = narrow_to(plan, t, c.columns - whole * width)
            t.b, t.c, t.count, t.ahead = t.b + t.count * t.b_step, t.c + t.count * t.c_step, 1, NULL
            run_tiles(kernels.tiles[index][height - 1], t)
        row += height
