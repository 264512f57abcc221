"""Distances between all pairs of two sets of points, a block of pairs at a time."""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.string cimport memset

from trueno_cy._array.arrays cimport Array, from_ndarray, new_array, size_of
from trueno_cy._array.patches cimport Matrix, copy_matrix, even_share, open_matrix, part_of, round_up, spread_stride
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.interrupts cimport Watch, end_watch, is_stopped, start_watch
from trueno_cy._runtime.kernels cimport TC_float32, TC_float64, Target, current_target
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

cdef extern from "distance/distance.h" nogil:
    enum:
        TC_SPAN, TC_EUCLIDEAN, TC_SQEUCLIDEAN, TC_COSINE, TC_CITYBLOCK, TC_UNDERFLOW, TC_OVERFLOW
        TC_FIND_LARGEST, TC_FIND_LENGTH, TC_DIVIDE_BY_LENGTH

    ctypedef struct tc_points:
        char* data
        ptrdiff_t stride, depth, points

    ctypedef struct tc_pairs:
        const char* a
        ptrdiff_t a_stride, a_step, rows
        tc_points b
        char* out
        ptrdiff_t out_stride

    struct tc_distance:
        int (*measure)(const tc_pairs* pairs, int metric) noexcept nogil
        int (*settle)(char* sums, const char* losses, ptrdiff_t size, int metric) noexcept nogil
        void (*add_span)(char* sums, char* losses, const char* terms, ptrdiff_t size) noexcept nogil
        int (*has_tiny)(const tc_points* points) noexcept nogil
        void (*rescale)(const tc_points* points, int hazard) noexcept nogil
        void (*mend)(char* distances, const char* rescaled, ptrdiff_t size, int metric, int hazard) noexcept nogil
        void (*normalize)(const tc_points* points, char* state, int stage) noexcept nogil
        int lanes

    const tc_distance* tc_distance_for(int target, int dtype)

cnp.import_array()

# Under each of SciPy's names.
METRICS = {
    **dict.fromkeys(("euclidean", "euclid", "eu", "e"), TC_EUCLIDEAN),
    **dict.fromkeys(("sqeuclidean", "sqeuclid", "sqe"), TC_SQEUCLIDEAN),
    **dict.fromkeys(("cosine", "cos"), TC_COSINE),
    **dict.fromkeys(("cityblock", "cblock", "cb", "c"), TC_CITYBLOCK),
}

cdef enum:
    A, B  # the set whose points are broadcast, and the one whose points lie across the lanes

cdef enum:
    TILE_ROWS = 6
    PANEL_BYTES = 160 << 10  # of B's packed points, which stay in the second-level cache
    BLOCK_BYTES = 192 << 10  # of distances
    DEEP = 64  # coordinates, and points of B, from which packed points of A are turned back into rows
    MOST_TERMS = 1 << 25  # in a task, which keeps Ctrl-C prompt

cdef enum:  # beside the hazards, the ways to scale points
    UNSCALED = 0
    TO_UNIT_LENGTH = -1

cdef double TERM_NS = 0.006, PAIR_NS = 0.06  # for each byte of an element


cdef struct Job:
    const tc_distance* kernels
    Matrix[2] sets  # a column for each point
    Py_ssize_t[2] per_task, panel_stride, panel_bytes
    Py_ssize_t depth, spans, block_bytes
    Py_ssize_t row_stride  # of A's points once they are rows again, or 0
    int metric, size
    char* out
    bint transposed  # `out` has a row for each point of B
    # A worker's scratch is its `Work`, a panel for each set, four blocks of distances, and those rows.
    Scratch scratch
    Watch* watch


# Points of one set, and the span of them that was packed last.
cdef struct Panel:
    tc_points packed
    Py_ssize_t first, count
    Py_ssize_t span  # or -1
    int scaling
    char* lengths  # the state of `normalize`


cdef struct Work:
    Panel[2] panels
    char* blocks


def distances(bint is_single, int metric, cnp.ndarray a not None, cnp.ndarray b not None):
    cdef Py_ssize_t[2] shape = [len(a), len(b)]
    out = new_array(TC_float32 if is_single else TC_float64, 2, shape, NULL)
    measure_all(a, b, out, metric)
    return out


cpdef void measure_all(cnp.ndarray a, cnp.ndarray b, cnp.ndarray out, int metric) except *:
    """Fill `out`, which is apart from the matrices `a` and `b`. None is empty."""
    cdef Array[2] sets
    cdef Array result
    if a is None or b is None or out is None:
        raise TypeError("three arrays are needed")
    if not (from_ndarray(&sets[A], a) and from_ndarray(&sets[B], b) and from_ndarray(&result, out)):
        raise TypeError("there is no kernel for these dtypes")
    if result.dtype not in (TC_float32, TC_float64) or not cnp.PyArray_ISCARRAY(out):
        raise TypeError("out must be a contiguous array of float32 or float64")
    if not (sets[A].ndim == sets[B].ndim == result.ndim == 2 and sets[A].shape[0] == out.shape[0] > 0
            and sets[B].shape[0] == out.shape[1] > 0 and sets[A].shape[1] == sets[B].shape[1] > 0):
        raise ValueError("the shapes do not fit")
    run(sets, result.data, result.dtype, metric)


cdef int run(const Array* sets, char* out, int dtype, int metric) except -1:
    cdef Target target = current_target()
    cdef Job job
    cdef Watch watch
    job.kernels = tc_distance_for(target.index, dtype)
    job.out, job.size, job.metric = out, size_of(dtype), metric
    job.transposed = sets[B].shape[0] < min(job.kernels.lanes, sets[A].shape[0])
    cdef int side, worker
    for side in range(2):
        open_matrix(&job.sets[side], &sets[side ^ job.transposed], 1, 0, dtype, target.kernels.copiers)
    job.depth = job.sets[A].rows
    job.spans = ceil_div(job.depth, TC_SPAN)

    cdef Py_ssize_t rows = job.sets[A].columns, columns = job.sets[B].columns, span = min(job.depth, TC_SPAN)
    cdef double cost_ns = ((TERM_NS * job.depth + PAIR_NS) * target.slowness * job.size * max(rows, TILE_ROWS)
                           * max(columns, job.kernels.lanes))
    cdef int workers = workers_for(max(rows // TILE_ROWS, columns // job.kernels.lanes), cost_ns)
    cut_into_tasks(&job, workers, target.slowness)
    job.row_stride = spread_stride(span * job.size) if span >= DEEP and job.per_task[B] >= DEEP else 0
    cdef Py_ssize_t size = round_up(sizeof(Work), 64) + 4 * job.block_bytes + job.per_task[A] * job.row_stride
    for side in range(2):
        job.panel_stride[side] = spread_stride(job.per_task[side] * job.size)
        job.panel_bytes[side] = job.panel_stride[side] * (span + 3)
        size += job.panel_bytes[side]
    _owner = reserve(&job.scratch, size, workers)
    for worker in range(workers):
        start_work(&job, share_of(&job.scratch, worker))
    cdef Py_ssize_t tasks = ceil_div(rows, job.per_task[A]) * ceil_div(columns, job.per_task[B])
    raised, job.watch = start_watch(&watch), &watch
    run_tasks(run_task, &job, tasks, cost_ns, workers)
    return end_watch(raised)


cdef void cut_into_tasks(Job* job, int workers, double slowness) noexcept:
    cdef Py_ssize_t rows = job.sets[A].columns, columns = job.sets[B].columns
    cdef Py_ssize_t fitting = PANEL_BYTES // (min(job.depth, TC_SPAN) * job.size)
    cdef Py_ssize_t pairs = min(BLOCK_BYTES // job.size, <Py_ssize_t>(MOST_TERMS / (slowness * job.depth)))
    if workers > 1:
        pairs = min(pairs, rows * columns // (4 * workers))
    # Few rows use each packed point so briefly that it had better stay in the first-level cache.
    cdef Py_ssize_t widest = fitting // (8 if rows <= 2 * TILE_ROWS else 1)
    if job.metric == TC_COSINE and rows > 2 * TILE_ROWS:
        # The rows are made unit vectors anew for each panel, which a wider one repays.
        widest = max(fitting, min(6 * fitting, pairs // (8 * TILE_ROWS)))
    widest = min(widest, pairs // min(rows, 2 * TILE_ROWS))
    cdef Py_ssize_t step = job.kernels.lanes * (4 if widest >= 4 * job.kernels.lanes <= columns else 1)
    job.per_task[B] = round_up(even_share(columns, max(widest, step)), step)
    # Several spans are packed anew for each task, which more rows repay.
    cdef Py_ssize_t tallest = min(pairs // job.per_task[B],
                                  (fitting if job.metric == TC_COSINE else fitting // 2) if job.spans == 1 else 3 * fitting)
    job.per_task[A] = min(rows, round_up(even_share(rows, max(tallest, TILE_ROWS)), TILE_ROWS))
    job.block_bytes = round_up(job.per_task[A] * job.per_task[B] * job.size, 64)


cdef void start_work(const Job* job, char* memory) noexcept:
    cdef Work* work = <Work*>memory
    cdef int side
    memory += round_up(sizeof(Work), 64)
    for side in range(2):
        work.panels[side].lengths, work.panels[side].first = memory, -1
        work.panels[side].packed.data = memory + 3 * job.panel_stride[side]
        work.panels[side].packed.stride = job.panel_stride[side]
        memory += job.panel_bytes[side]
    work.blocks = memory


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Work* work = <Work*>share_of(&job.scratch, worker)
    cdef Py_ssize_t bands = ceil_div(job.sets[A].columns, job.per_task[A])
    cdef Py_ssize_t row = task % bands * job.per_task[A], column = task // bands * job.per_task[B]
    if job.watch.stopped:
        return
    choose_points(job, work, A, row)
    choose_points(job, work, B, column)

    cdef Py_ssize_t rows = work.panels[A].count, columns = work.panels[B].count
    cdef Py_ssize_t out_stride = job.sets[A if job.transposed else B].columns * job.size
    cdef char* out = job.out + (column * out_stride + row * job.size if job.transposed
                                else row * out_stride + column * job.size)
    cdef bint direct = job.spans == 1 and columns >= job.kernels.lanes and (job.sets[A].columns == 1 or not job.transposed)
    cdef int hazards = measure_span(job, work, 0, UNSCALED, out, out_stride) if direct else measure_block(job, work, UNSCALED)
    if hazards & TC_UNDERFLOW and not has_tiny_coordinates(job, work):
        hazards ^= TC_UNDERFLOW
    if direct and not hazards:
        return

    cdef Py_ssize_t stride = block_stride(job, work)
    cdef int hazard
    if direct:
        measure_block(job, work, UNSCALED)
    for hazard in range(TC_UNDERFLOW, TC_OVERFLOW + 1):
        if hazards & hazard:
            measure_block(job, work, hazard)
            job.kernels.mend(work.blocks, work.blocks + job.block_bytes, rows * stride, job.metric, hazard)
    cdef Matrix block = Matrix(work.blocks, rows, columns, stride, job.size, job.size, job.size, False, NULL,
                               job.sets[A].copiers)
    if job.transposed:
        block.rows, block.columns, block.row_stride, block.stride = columns, rows, job.size, stride
    copy_matrix(block, out, out_stride)


cdef void choose_points(const Job* job, Work* work, int side, Py_ssize_t first) noexcept nogil:
    cdef Panel* panel = &work.panels[side]
    cdef Py_ssize_t span
    cdef int stage
    if panel.first == first:
        return
    panel.first, panel.count, panel.span = first, min(job.per_task[side], job.sets[side].columns - first), -1
    if job.metric == TC_COSINE:
        memset(panel.lengths, 0, 3 * panel.packed.stride)
        for stage in range(TC_FIND_LARGEST, TC_DIVIDE_BY_LENGTH):
            for span in range(job.spans):
                if is_stopped(job.watch, span):
                    return
                job.kernels.normalize(pack(job, work, side, span, UNSCALED), panel.lengths, stage)


cdef const tc_points* pack(const Job* job, Work* work, int side, Py_ssize_t span, int scaling) noexcept nogil:
    """Return a span of the chosen points, scaled as after a hazard or to unit length."""
    cdef Panel* panel = &work.panels[side]
    cdef tc_points* packed = &panel.packed
    cdef Py_ssize_t k
    if panel.span != span or panel.scaling not in (UNSCALED, scaling):
        packed.depth, packed.points = min(TC_SPAN, job.depth - span * TC_SPAN), max(panel.count, job.kernels.lanes)
        if panel.span < 0 and panel.count % job.kernels.lanes:
            # What was left in the spare lanes might be subnormal, and so slow.
            for k in range(packed.depth):
                memset(packed.data + k * packed.stride + panel.count * job.size // 64 * 64, 0, 64)
        copy_matrix(part_of(&job.sets[side], span * TC_SPAN, panel.first, packed.depth, panel.count), packed.data,
                    packed.stride)
        panel.span, panel.scaling = span, UNSCALED
    if panel.scaling != scaling:
        panel.scaling = scaling
        if scaling == TO_UNIT_LENGTH:
            job.kernels.normalize(packed, panel.lengths, TC_DIVIDE_BY_LENGTH)
        else:
            job.kernels.rescale(packed, scaling)
    return packed


cdef int measure_span(const Job* job, Work* work, Py_ssize_t span, int scaling, char* out,
                      Py_ssize_t out_stride) noexcept nogil:
    cdef const Matrix* a = &job.sets[A]
    cdef const tc_points* packed
    cdef tc_pairs pairs
    if job.metric == TC_COSINE:
        scaling = TO_UNIT_LENGTH
    if scaling == UNSCALED and a.row_stride == a.size and not a.swapped and a.convert == NULL:
        pairs.a = part_of(a, span * TC_SPAN, work.panels[A].first, 0, 0).data
        pairs.a_stride, pairs.a_step = a.stride, job.size
    else:
        packed = pack(job, work, A, span, scaling)
        pairs.a, pairs.a_stride, pairs.a_step = packed.data, job.size, packed.stride
        if job.row_stride:  # side by side, a tile's points would take a cache line for each coordinate
            pairs.a, pairs.a_stride, pairs.a_step = work.blocks + 4 * job.block_bytes, job.row_stride, job.size
            a.copiers.transpose(<char*>pairs.a, job.row_stride, packed.data, packed.stride, packed.depth,
                               work.panels[A].count, job.size)
    pairs.b = pack(job, work, B, span, scaling)[0]
    pairs.rows, pairs.out, pairs.out_stride = work.panels[A].count, out, out_stride
    return job.kernels.measure(&pairs, job.metric if job.spans == 1 or job.metric == TC_CITYBLOCK else TC_SQEUCLIDEAN)


cdef inline Py_ssize_t block_stride(const Job* job, const Work* work) noexcept nogil:
    return round_up(work.panels[B].count, job.kernels.lanes) * job.size


cdef int measure_block(const Job* job, Work* work, int scaling) noexcept nogil:
    """Leave the distances in the first block, or in the second if they are of scaled points."""
    cdef char* sums = work.blocks + (0 if scaling == UNSCALED else job.block_bytes)
    cdef char* losses = work.blocks + 2 * job.block_bytes
    cdef char* terms = work.blocks + 3 * job.block_bytes
    cdef Py_ssize_t span, stride = block_stride(job, work), size = work.panels[A].count * stride
    if job.spans == 1:
        return measure_span(job, work, 0, scaling, sums, stride)
    memset(sums, 0, size)
    memset(losses, 0, size)
    memset(terms, 0, size)
    for span in range(job.spans):
        if is_stopped(job.watch, span):
            return 0
        measure_span(job, work, span, scaling, terms, stride)
        job.kernels.add_span(sums, losses, terms, size)
    return job.kernels.settle(sums, losses, size, job.metric)


cdef bint has_tiny_coordinates(const Job* job, Work* work) noexcept nogil:
    cdef Py_ssize_t span
    cdef int side
    for span in range(job.spans):
        if is_stopped(job.watch, span):
            break
        for side in range(2):
            if job.kernels.has_tiny(pack(job, work, side, span, UNSCALED)):
                return True
    return False
