"""Moving windows: packs series into the lanes of a tile, runs the kernel on it, and unpacks the results.

The lanes are neighbouring series, or consecutive segments of one. A result depends only on its own
series and on the window, so that choice changes no bit. `csrc/windows/moving.h` explains the method.
"""

cimport numpy as cnp
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from cython cimport floating
from libc.math cimport floor, isfinite, sqrt
from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport Array, from_ndarray, index_of_axis, size_of
from trueno_cy._array.layout cimport Space
from trueno_cy._array.patches cimport Matrix, copy_matrix, even_share, open_matrix, part_of, round_up, spread_stride
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind, from_exact_ndarray, is_absent, read_number
from trueno_cy._runtime.fp_flags cimport OVERFLOW, UNDERFLOW, take_flags
from trueno_cy._runtime.interrupts cimport STEPS_BETWEEN_LOOKS, Watch, end_watch, is_stopped, start_watch
from trueno_cy._runtime.kernels cimport TC_float16, TC_float32, TC_float64, Target, current_target, tc_convert, tc_patch
from trueno_cy._runtime.threads cimport ceil_div, items_per_task, run_tasks, workers_for

from .stacks cimport Axis, Stack, offsets_of, push_axis

cdef extern from "windows/moving.h" nogil:
    enum:
        TC_MOVING_SUM, TC_MOVING_MEAN, TC_MOVING_VAR, TC_MOVING_STD, TC_MOVING_MIN, TC_MOVING_MAX
        TC_LONGEST_CHUNK, TC_SUMMARY_FIELDS

    ctypedef struct tc_moving_tile:
        int statistic
        double min_count, ddof
        ptrdiff_t chunk, extra, chunks, bytes, stride
        const char* body
        char* head
        const char* cores
        ptrdiff_t spacing

    struct tc_moving:
        void (*slide)(const tc_moving_tile* tile) noexcept nogil
        void (*summarise)(const tc_moving_tile* tile, char* summaries) noexcept nogil
        void (*merge)(int statistic, char* into, const char* later, ptrdiff_t spacing, ptrdiff_t size) noexcept nogil
        void (*transpose)(char* to, ptrdiff_t to_stride, const char* source, ptrdiff_t source_stride, ptrdiff_t rows,
                          ptrdiff_t columns) noexcept nogil
        void (*scale)(char* elements, ptrdiff_t size, double factor) noexcept nogil

    const tc_moving* tc_moving_for(int target, int dtype)

cnp.import_array()

STATISTICS = {
    "move_sum": TC_MOVING_SUM, "move_mean": TC_MOVING_MEAN, "move_var": TC_MOVING_VAR,
    "move_std": TC_MOVING_STD, "move_min": TC_MOVING_MIN, "move_max": TC_MOVING_MAX,
}

cdef enum:
    LINE = 64  # bytes, and the narrowest tile
    WIDEST_TILE = 2048  # bytes, for series that are adjacent in memory
    THIN_TABLE = 128  # bytes of a row
    TILE_ROWS = 192  # of results, if the window is short
    SPAN_ELEMENTS = 1 << 14  # the fewest that one worker takes at a time
    SUMMARY_BYTES = 4 << 20
    MISSING = 0xFF  # in every byte, it makes a NaN
    COUNTABLE = 1 << 24  # in float32

cdef double BYTE_NS = 0.06, SPREAD_BYTE_NS = 0.15


cdef struct Job:
    const tc_moving* kernels
    tc_moving_tile tile  # with what all tiles share
    Matrix x  # a row for each step of time, and a column for each series
    char* out
    Py_ssize_t out_row_stride, out_stride, out_size
    tc_convert narrow  # to the dtype of `out`, which is half as wide; or NULL
    Stack stack
    Py_ssize_t window, core_chunks, size
    Py_ssize_t interleaved  # series of a thin table, or 1; all times and rows here count the elements of them all
    Py_ssize_t lanes, rows, stride  # of a tile's results
    Py_ssize_t segment  # the time from a lane to the next; 0 if they are series
    # A panel is the series that share tiles. Its time is cut into spans, which are the items of work.
    Py_ssize_t panels, tile_time, span_time, spans, items, per_task
    # A worker's scratch is the narrowed results, the head, the body, and two arrays of summaries.
    Scratch scratch
    Py_ssize_t narrow_bytes, head_rows, body_bytes
    Py_ssize_t series_bytes  # of a field of those, for each interleaved series
    Watch* watch


cdef struct Span:
    tc_moving_tile tile
    Matrix x
    char* out
    Py_ssize_t begin, end, steps
    double scale  # of the elements; unless it is 1, only results that went out of range are written


cdef class MovingOperation(Operation):
    """The fast path: an exact ndarray and Python's numbers."""

    cdef public int _statistic

    def __cinit__(self):
        self.possible_errors = 0  # NaN marks a window with too few elements, and is no error

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[5]
        cdef Array x
        cdef double ddof = 0
        if not (bind(given, ("a", "window", "min_count", "axis", "ddof"), 5, arguments, positional, keywords)
                and from_exact_ndarray(&x, given[0]) and given[1] != NULL):
            return None
        if given[4] != NULL and not (is_spread(self._statistic) and read_number(&ddof, given[4]) and isfinite(ddof)):
            return None
        cdef int axis = x.ndim - 1 if given[3] == NULL else index_of_axis(<object>given[3], x.ndim)
        window, min_count = <object>given[1], <object>given[1 if is_absent(given[2]) else 2]
        if axis < 0 or not (PyLong_CheckExact(window) and PyLong_CheckExact(min_count) and 1 <= min_count <= window <= x.shape[axis]):
            return None
        return move(<cnp.ndarray>given[0], self._statistic, window, min_count, axis, ddof)


cdef inline bint is_spread(int statistic) noexcept nogil:
    return statistic == TC_MOVING_VAR or statistic == TC_MOVING_STD


cdef Py_ssize_t chunk_of(Py_ssize_t window) noexcept:
    """A long window is cut into the chunks that leave the least over."""
    cdef Py_ssize_t chunk, best = 96
    if window <= TC_LONGEST_CHUNK:
        return window
    for chunk in range(95, 63, -1):
        if window % chunk < window % best:
            best = chunk
    return best


cpdef object move(cnp.ndarray a, int statistic, Py_ssize_t window, Py_ssize_t min_count, int axis, double ddof):
    """Return the results, with the axes in the same order in memory as those of `a`."""
    cdef Array x, y
    if a is None or not (from_ndarray(&x, a) and 0 <= axis < x.ndim and 1 <= min_count <= window <= x.shape[axis]):
        raise ValueError("an array of numbers, and a window that fits along one of its axes, are needed")
    cdef int result = x.dtype if x.dtype in (TC_float16, TC_float32) else TC_float64
    cdef int dtype = TC_float64 if result == TC_float64 or window > COUNTABLE and result == TC_float32 else TC_float32
    cdef Space space
    layout.broadcast(&space, &x, 1)
    out = layout.allocate(&space, result)
    if space.size == 0:
        return out
    from_ndarray(&y, out)

    cdef Target target = current_target()
    cdef Job job
    cdef Watch watch
    cdef int i
    job.kernels, job.size, job.window = tc_moving_for(target.index, dtype), size_of(dtype), window
    job.tile.statistic, job.tile.ddof, job.tile.chunk = statistic, ddof, chunk_of(window)
    job.tile.min_count = max(min_count, floor(ddof) + 1)
    job.tile.extra, job.core_chunks = window % job.tile.chunk, window // job.tile.chunk - 1
    job.out, job.out_size, job.narrow = y.data, size_of(result), target.kernels.copiers.convert[dtype][result]
    job.stack.ndim = 0
    for i in space.order[:x.ndim]:
        if i != axis:
            push_axis(&job.stack, Axis(x.shape[i], x.strides[i], y.strides[i]))
    open_matrix(&job.x, &x, axis, axis, dtype, target.kernels.copiers)
    cdef Axis series = take_axis_of_lanes(&job.stack, LINE // job.size)
    job.x.columns, job.x.stride = series.length, series.stride
    job.out_row_stride, job.out_stride = y.strides[axis], series.out_stride

    cdef double cost_ns = (SPREAD_BYTE_NS if is_spread(statistic) else BYTE_NS) * target.slowness * job.size * space.size
    interleave_if_thin(&job)
    plan_tiles(&job)
    cdef Py_ssize_t panels = job.panels * (space.size // (job.x.rows * job.x.columns))
    cdef int workers = workers_for(panels * ceil_div(job.x.rows, job.tile_time), cost_ns)
    plan_spans(&job, ceil_div(workers, panels))
    job.items = panels * job.spans
    job.per_task = items_per_task(job.items, cost_ns, workers)
    cdef Py_ssize_t tile_bytes = job.narrow_bytes + job.head_rows * job.stride + job.body_bytes
    _owner = reserve(&job.scratch, tile_bytes + 2 * TC_SUMMARY_FIELDS * job.tile.spacing, workers)
    raised, job.watch = start_watch(&watch), &watch
    run_tasks(run_task, &job, ceil_div(job.items, job.per_task), cost_ns, workers)
    end_watch(raised)
    return out


cdef Axis take_axis_of_lanes(Stack* stack, Py_ssize_t lanes) noexcept:
    """Remove the fastest axis that fills the lanes, or else the longest."""
    cdef int i, best = 0
    if stack.ndim == 0:
        return Axis(1, 0, 0)
    for i in range(stack.ndim):
        if stack.axes[best].length < min(lanes, stack.axes[i].length):
            best = i
    cdef Axis axis = stack.axes[best]
    stack.ndim -= 1
    for i in range(best, stack.ndim):
        stack.axes[i] = stack.axes[i + 1]
    return axis


cdef void interleave_if_thin(Job* job) noexcept:
    """Take a thin table as one series, in which its own take turns. Each then has every so many rows of a tile."""
    cdef Py_ssize_t series = job.x.columns
    cdef bint is_flat = job.x.row_stride == series * job.x.stride and job.out_row_stride == series * job.out_stride
    job.interleaved = 1
    if is_flat and 1 < series < THIN_TABLE // job.size and job.x.rows * job.size >= LINE * job.tile.chunk:
        job.interleaved, job.window, job.out_row_stride = series, job.window * series, job.out_stride
        job.x.rows, job.x.row_stride, job.x.columns = job.x.rows * series, job.x.stride, 1


cdef void plan_tiles(Job* job) noexcept:
    cdef Py_ssize_t chunk = job.tile.chunk * job.interleaved, chunks = ceil_div(job.x.rows, chunk), series = job.x.columns, widest
    cdef bint is_across = llabs(job.x.stride) < llabs(job.x.row_stride) and series > 1
    job.lanes = LINE // job.size
    cdef bint few = series < (job.lanes // 2 + 1 if is_across else job.lanes)
    cdef bint segments = chunks > series if few else not is_across and series < 4 * job.lanes and job.x.rows >= SPAN_ELEMENTS
    if segments:
        chunks = ceil_div(chunks, job.lanes)
    elif is_across:
        widest = min(<Py_ssize_t>WIDEST_TILE, SUMMARY_BYTES // (10 * TC_SUMMARY_FIELDS * (job.core_chunks + 1))) // LINE
        job.lanes *= even_share(ceil_div(series, job.lanes), max(widest, 1))
    else:
        job.lanes *= even_share(ceil_div(series, job.lanes), min(ceil_div(TILE_ROWS, job.x.rows), 8))
    job.tile.chunks = 1 if job.core_chunks else even_share(chunks, ceil_div(TILE_ROWS // (1 + is_across), chunk))
    job.rows, job.stride = job.tile.chunks * chunk, spread_stride(job.lanes * job.size)
    job.tile.stride, job.segment = job.stride * job.interleaved, job.rows if segments else 0
    job.tile_time = job.rows * (job.lanes if segments else 1)
    job.panels = series if segments else ceil_div(series, job.lanes)
    job.head_rows = job.tile.extra * job.interleaved + chunk
    job.body_bytes = job.rows * job.stride
    job.narrow_bytes = 0 if job.narrow == NULL else job.body_bytes


cdef void plan_spans(Job* job, Py_ssize_t fewest) noexcept:
    """A span summarises one window before its start again, so it should be several windows long."""
    cdef Py_ssize_t tiles = ceil_div(job.x.rows, job.tile_time)
    cdef Py_ssize_t wanted = max(ceil_div(4 * job.window, job.tile_time), ceil_div(SPAN_ELEMENTS, job.rows * job.lanes))
    cdef Py_ssize_t span_tiles = ceil_div(tiles, round_up(ceil_div(tiles, wanted), fewest))
    job.span_time, job.spans = span_tiles * job.tile_time, ceil_div(tiles, span_tiles)
    job.series_bytes = (span_tiles + tiles_of_core(job)) * job.lanes * job.size if job.core_chunks else 0
    job.tile.spacing = spread_stride(job.interleaved * job.series_bytes + LINE)


cdef inline Py_ssize_t tiles_of_core(const Job* job) noexcept nogil:
    return ceil_div(job.core_chunks * job.rows, job.tile_time)


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t item, panel, offset, out_offset, first, count
    cdef Span span
    cdef int flags
    span.tile, span.steps = job.tile, 0
    span.tile.head = share_of(&job.scratch, worker) + job.narrow_bytes
    span.tile.body = span.tile.head + job.head_rows * job.stride
    for item in range(task * job.per_task, min((task + 1) * job.per_task, job.items)):
        panel, span.begin = item // job.spans, item % job.spans * job.span_time
        span.end, span.scale = min(span.begin + job.span_time, job.x.rows), 1
        offset, out_offset = offsets_of(&job.stack, panel // job.panels)
        first = panel % job.panels * (1 if job.segment else job.lanes)
        count = 1 if job.segment else min(job.lanes, job.x.columns - first)
        span.x, span.out = part_of(&job.x, 0, first, job.x.rows, count), job.out + out_offset + first * job.out_stride
        span.x.data += offset
        span.tile.bytes = (job.lanes if job.segment else count) * job.size
        if span.tile.bytes % LINE:  # the idle lanes then stay NaN
            memset(span.tile.head, MISSING, job.head_rows * job.stride + job.body_bytes)
        take_flags()
        run_span(job, &span)
        flags = take_flags() if job.narrow == NULL else 0
        # A power of two changes no result that was in range, so none depends on its neighbours' flags.
        if flags & OVERFLOW:
            span.scale = 2.0 ** (-88 if job.size == 4 else -600)
            run_span(job, &span)
        if flags & UNDERFLOW and is_spread(job.tile.statistic):
            span.scale = 2.0 ** (100 if job.size == 4 else 700)
            run_span(job, &span)


cdef inline bint goes_on(const Job* job, Span* span) noexcept nogil:
    span.steps += 1
    return not is_stopped(job.watch, span.steps)


cdef void run_span(const Job* job, Span* span) noexcept nogil:
    cdef Py_ssize_t series, time = span.begin
    cdef const char* cores = find_cores(job, span) if job.core_chunks else NULL
    cdef tc_moving_tile tile = span.tile
    while time < span.end and goes_on(job, span):
        if job.core_chunks:
            pack(job, span, time - job.window, job.head_rows, span.tile.head)
            pack(job, span, time, job.rows, <char*>span.tile.body)
        else:
            pack(job, span, time - job.window, job.head_rows + job.rows, span.tile.head)
        for series in range(job.interleaved):
            tile.head, tile.body = span.tile.head + series * job.stride, span.tile.body + series * job.stride
            tile.cores = cores + series * job.series_bytes if job.core_chunks else NULL
            job.kernels.slide(&tile)
        unpack(job, span, time)
        if job.core_chunks:
            cores += job.lanes * job.size
        time += job.tile_time


cdef const char* find_cores(const Job* job, Span* span) noexcept nogil:
    """Summarise each chunk, and merge runs of 1, 2, 4 and so on as the bits of the core's length say."""
    cdef Py_ssize_t row_bytes = job.lanes * job.size, spacing = job.tile.spacing, index, series, field
    cdef Py_ssize_t tiles = ceil_div(span.end - span.begin, job.tile_time), size = job.interleaved * job.series_bytes
    cdef Py_ssize_t cores_size = size - job.series_bytes + tiles * row_bytes
    cdef Py_ssize_t chunk_bytes = job.size if job.segment else row_bytes, run = 1, merged = 0
    cdef char* runs = <char*>span.tile.body + job.body_bytes
    cdef char* cores = runs + TC_SUMMARY_FIELDS * spacing
    cdef int fields = TC_SUMMARY_FIELDS if is_spread(job.tile.statistic) else 2
    cdef tc_moving_tile tile = span.tile
    for field in range(fields):  # for the idle lanes, and those beyond the end
        memset(runs + field * spacing, 0, size + LINE)
    for index in range(tiles + tiles_of_core(job)):
        if not goes_on(job, span):
            return cores
        pack(job, span, span.begin - job.core_chunks * job.rows + index * job.tile_time, job.rows, <char*>span.tile.body)
        for series in range(job.interleaved):
            tile.body = span.tile.body + series * job.stride
            job.kernels.summarise(&tile, runs + series * job.series_bytes + index * row_bytes)
    while run <= job.core_chunks and not (size > SUMMARY_BYTES and is_stopped(job.watch, STEPS_BETWEEN_LOOKS - 1)):
        if job.core_chunks & run:
            if merged:
                job.kernels.merge(job.tile.statistic, cores, runs + merged * chunk_bytes, spacing, cores_size)
            for field in range(0 if merged else fields):
                memcpy(cores + field * spacing, runs + field * spacing, cores_size)
            merged += run
        if 2 * run <= job.core_chunks:
            size -= run * chunk_bytes
            job.kernels.merge(job.tile.statistic, runs, runs + run * chunk_bytes, spacing, size)
        run *= 2
    return cores


cdef inline void copy_in(const Job* job, Matrix part, char* to) noexcept nogil:
    if part.row_stride == job.size and part.convert == NULL and not part.swapped and min(part.rows, part.columns) * job.size >= LINE:
        job.kernels.transpose(to, job.stride, part.data, part.stride, part.columns, part.rows)
    else:
        copy_matrix(part, to, job.stride)


cdef inline void pack_part(const Job* job, const Span* span, Py_ssize_t time, Py_ssize_t rows, char* to) noexcept nogil:
    """Copy those of the rows that the series have."""
    cdef Py_ssize_t first = max(time, 0), end = min(time + rows, job.x.rows)
    if first < end:
        copy_in(job, part_of(&span.x, first, 0, end - first, span.x.columns), to + (first - time) * job.stride)


cdef void pack(const Job* job, const Span* span, Py_ssize_t time, Py_ssize_t rows, char* to) noexcept nogil:
    """Fill some rows of a tile, whose first lane starts at `time`. All before and after a series is missing."""
    cdef Py_ssize_t lane = 0, whole, start
    cdef Matrix segments
    cdef Py_ssize_t before = min(max(-time, 0), rows), after = min(max(time + (job.lanes - 1) * job.segment + rows - job.x.rows, 0), rows)
    if before or after:
        memset(to, MISSING, before * job.stride)
        memset(to + (rows - after) * job.stride, MISSING, after * job.stride)
    if not job.segment:
        pack_part(job, span, time, rows, to)
    while job.segment and lane < job.lanes and time + lane * job.segment < job.x.rows:
        start = time + lane * job.segment
        if start < 0 or start + rows > job.x.rows:
            pack_part(job, span, start, rows, to + lane * job.size)
            lane += 1
            continue
        whole = min(job.lanes - lane, (job.x.rows - start - rows) // job.segment + 1)
        segments = part_of(&span.x, start, 0, rows, whole)
        segments.stride = job.segment * job.x.row_stride
        copy_in(job, segments, to + lane * job.size)
        lane += whole
    if span.scale != 1:
        job.kernels.scale(to, rows * job.stride, span.scale)


cdef void unpack(const Job* job, const Span* span, Py_ssize_t time) noexcept nogil:
    cdef Py_ssize_t left = job.x.rows - time, whole, stride = job.stride
    cdef char* results = span.tile.head
    cdef tc_patch to = tc_patch(span.out + time * job.out_row_stride, min(left, job.rows), job.out_row_stride,
                                span.x.columns, job.out_stride, NULL)
    if span.scale != 1:
        for _ in range(2 if job.tile.statistic == TC_MOVING_VAR else 1):
            job.kernels.scale(results, job.rows * stride, 1 / span.scale)
    if job.narrow != NULL:
        results, stride = span.tile.head - job.narrow_bytes, stride // 2
        job.narrow(results, span.tile.head, job.rows * job.stride // job.size)
    if not job.segment:
        write_patch(job, span, results, stride, &to)
        return
    whole = min(left // job.rows, job.lanes)
    to.columns, to.stride = whole, job.segment * job.out_row_stride
    if whole:
        write_patch(job, span, results, stride, &to)
    if whole < job.lanes and left > whole * job.rows:
        to.data, to.rows, to.columns = to.data + whole * to.stride, left - whole * job.rows, 1
        write_patch(job, span, results + whole * job.out_size, stride, &to)


cdef void write_patch(const Job* job, const Span* span, const char* results, Py_ssize_t stride, const tc_patch* to) noexcept nogil:
    cdef tc_patch one_row = to[0]
    cdef Py_ssize_t row
    if span.scale != 1 and job.size == 4:
        mend(<const float*>results, stride // 4, to, span.scale < 1, 2.0 ** -90, job.tile.statistic)
    elif span.scale != 1:
        mend(<const double*>results, stride // 8, to, span.scale < 1, 2.0 ** -900, job.tile.statistic)
    elif to.row_stride == job.size == job.out_size and min(to.rows, to.columns) * job.size >= LINE:
        job.kernels.transpose(to.data, to.stride, results, stride, to.rows, to.columns)
    elif to.row_stride == job.out_size:
        job.x.copiers.transpose(to.data, to.stride, results, stride, to.rows, to.columns, job.out_size)
    elif to.columns * job.out_size == stride:
        job.x.copiers.scatter(results, to, job.out_size)
    else:
        one_row.rows = 1
        for row in range(to.rows):
            job.x.copiers.scatter(results + row * stride, &one_row, job.out_size)
            one_row.data += to.row_stride


cdef void mend(const floating* results, Py_ssize_t stride, const tc_patch* to, bint overflowed, double small,
               int statistic) noexcept nogil:
    """Replace the results that are not finite, or else those whose variance is `small`."""
    cdef Py_ssize_t row, column
    cdef floating* old
    if statistic == TC_MOVING_STD:
        small = sqrt(small)
    for column in range(to.columns):
        for row in range(to.rows):
            old = <floating*>(to.data + row * to.row_stride + column * to.stride)
            if not isfinite(old[0]) if overflowed else old[0] < small and isfinite(results[row * stride + column]):
                old[0] = results[row * stride + column]
