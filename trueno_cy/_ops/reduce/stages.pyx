"""Runs a reduction's program: each pass over each tile, with runs joined by a fixed tree."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from trueno_cy._array cimport blocks
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport (
    TC_DONE, TC_FIELDS, TC_PARAMETERS, TC_READS_SECOND, TC_RUN, TC_WRITES_SECOND, tc_panel, tc_pass, tc_tile,
)
from trueno_cy._runtime.threads cimport items_per_task, parts_of, run_tasks, workers_for

from . cimport iterator
from .iterator cimport ROWS, THIN, Piece, Reader, aligned

cdef extern from * nogil:
    int leading_zeros "__builtin_clzll"(unsigned long long bits)

cdef enum:
    TASK_NS = 5_000
    TILE_OVERHEAD_NS = 100
    LONGEST_TASK_NS = 2_000_000  # by estimate, which keeps Ctrl-C prompt
    TASKS_PER_WORKER = 8


# One thread's scratch memory.
cdef struct Worker:
    Reader x, second
    char* parameters
    char* states  # the tree's stack
    bint holds_x  # the buffer has the whole tile, from an earlier pass


cdef struct Run:
    Job* job
    char* scratch
    Py_ssize_t worker_bytes, spacing, state_bytes, tiles_per_task
    tiles.Range* ranges  # NULL unless the profiler wants them; it counts a flop for each element of a pass
    # For a pass whose runs are shared out:
    const tc_pass* shared_pass
    tc_tile* tile
    Py_ssize_t first, runs, segment  # a segment of runs is one task
    Py_ssize_t joined, batch  # segments that are in the tree, and that are being run
    char* partials  # the states of the batch
    char* top  # of the tile's stack


cdef Worker* worker_of(const Run* run, int index) noexcept nogil:
    cdef const Job* job = run.job
    cdef Worker* worker = <Worker*>aligned(<Py_ssize_t>(run.scratch + index * run.worker_bytes), 64)
    cdef char* staging = <char*>worker + aligned(sizeof(Worker), 64)
    cdef char* buffers = staging + job.x.staging_bytes
    iterator.start(&worker.x, &job.x, buffers, staging)
    iterator.start(&worker.second, &job.second, buffers + job.plan.buffer_bytes, NULL)
    worker.parameters = buffers + (1 + job.has_second) * job.plan.buffer_bytes
    worker.states, worker.holds_x = worker.parameters + TC_PARAMETERS * run.spacing, False
    return worker


cdef void locate_both(const Run* run, Worker* worker, const tc_pass* step, const tc_tile* tile,
                      Py_ssize_t first, Py_ssize_t begin, Py_ssize_t length,
                      Piece* x, Piece* second, tc_panel* panel) noexcept nogil:
    x.first, x.outputs, x.begin, x.length = first, tile.count, begin, length
    second[0] = x[0]
    second.data, second.stride, second.buffered = NULL, 0, False
    iterator.locate(&run.job.plan, &worker.x, x)
    if step.second:
        iterator.locate(&run.job.plan, &worker.second, second)
    panel.x, panel.x_stride, panel.rows, panel.count = x.data, x.stride, x.rows, x.count
    panel.second, panel.second_stride = second.data, second.stride
    panel.parameters, panel.spacing = tile.parameters, run.spacing
    panel.first_index, panel.index_step, panel.fresh = begin, run.job.plan.rows_per_step, True
    panel.x_tail = NULL


cdef void run_piece(const Run* run, Worker* worker, const tc_pass* step, const tc_tile* tile,
                    Py_ssize_t first, Py_ssize_t begin, char* state) noexcept nogil:
    """Fold one run of the tile that starts at output `first` into `state`."""
    cdef const Plan* plan = &run.job.plan
    cdef bint whole = plan.runs == 1
    cdef Piece x, second
    cdef tc_panel panel
    locate_both(run, worker, step, tile, first, begin, min(tile.prefix - begin, plan.run_length),
                &x, &second, &panel)
    if x.buffered and not worker.holds_x:
        iterator.transfer(plan, &worker.x, &x, True)
        worker.holds_x = whole and tile.prefix == tile.length
    # What an earlier pass wrote of a whole tile is still in the buffer.
    if second.buffered and step.second & TC_READS_SECOND and not (whole and step.second & TC_WRITES_SECOND):
        iterator.transfer(plan, &worker.second, &second, True)

    panel.state = state
    if plan.traversal == ROWS:
        step.along(&panel)
    else:
        step.down(&panel)
    if x.tail:
        panel.x += x.rows * x.stride
        panel.second += x.rows * panel.second_stride
        panel.first_index += x.rows * plan.rows_per_step
        panel.rows, panel.count, panel.fresh = 1, x.tail, False
        step.down(&panel)

    # A pass that still has a state is not the last.
    if step.second & TC_WRITES_SECOND and second.buffered and not (whole and step.fields):
        iterator.transfer(plan, &worker.second, &second, False)


cdef inline Py_ssize_t runs_of(const Plan* plan, const tc_tile* tile) noexcept nogil:
    return parts_of(tile.prefix, plan.run_length)


cdef inline char* join(const Run* run, const tc_pass* step, const tc_tile* tile, char* bottom, char* top,
                       Py_ssize_t done, bint last) noexcept nogil:
    """Join the state on top of a stack to those below, as a binary counter carries.

    It is the last of `done` states so far. Returns the place for the next one.
    """
    cdef Py_ssize_t lanes = run.job.plan.lanes if run.job.plan.traversal == THIN else tile.count
    while top != bottom and (done & 1 == 0 or last):
        top -= run.state_bytes
        step.merge(top, top + run.state_bytes, run.spacing, lanes, 0)
        done >>= 1
    return top + run.state_bytes


cdef Py_ssize_t direct_runs(const Run* run, Worker* worker, const tc_pass* step, const tc_tile* tile,
                            Py_ssize_t first, Py_ssize_t begin, Py_ssize_t end, tc_panel* panel) noexcept nogil:
    """Return how many runs can be read in place one after another, and describe the first.

    The very last is left out, since it may be short or lie at the end of the array.
    """
    cdef Py_ssize_t count = min(end, runs_of(&run.job.plan, tile) - 1) - begin
    cdef Py_ssize_t run_length = run.job.plan.run_length
    cdef Piece x, second
    if count < 2 or run.job.x.producer != NULL:
        return 0
    locate_both(run, worker, step, tile, first, begin * run_length, count * run_length, &x, &second, panel)
    panel.rows = TC_RUN
    return 0 if x.buffered or second.buffered else count


cdef void run_runs(const Run* run, Worker* worker, const tc_pass* step, const tc_tile* tile,
                   Py_ssize_t first, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Leave the tree of some runs in `worker.states`."""
    cdef Py_ssize_t index, run_length = run.job.plan.run_length
    cdef char* top = worker.states
    cdef tc_panel panel
    cdef Py_ssize_t direct_end = begin + direct_runs(run, worker, step, tile, first, begin, end, &panel)
    for index in range(begin, end):
        if index < direct_end:
            panel.state, panel.first_index = top, index * run_length
            step.down(&panel)
            panel.x += TC_RUN * panel.x_stride
            panel.second += TC_RUN * panel.second_stride
        else:
            run_piece(run, worker, step, tile, first, index * run_length, top)
        top = join(run, step, tile, worker.states, top, index + 1 - begin, index + 1 == end)


cdef void run_segment(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Run* run = <Run*>context
    cdef Worker* worker = worker_of(run, thread)
    cdef Py_ssize_t begin = (run.joined + index) * run.segment
    cdef Py_ssize_t elements, run_length = run.job.plan.run_length
    cdef int64_t began = tiles.tc_now_ns() if run.ranges else 0
    run_runs(run, worker, run.shared_pass, run.tile, run.first, begin, min(begin + run.segment, run.runs))
    memcpy(run.partials + index * run.state_bytes, worker.states, run.shared_pass.fields * run.spacing)
    if run.ranges:
        elements = run.tile.count * min(run.segment * run_length, run.tile.prefix - begin * run_length)
        tiles.end_task(&run.ranges[thread], began, elements, elements)


cdef void join_segments(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Run* run = <Run*>context
    cdef Py_ssize_t index
    for index in range(run.batch):
        memcpy(run.top, run.partials + index * run.state_bytes, run.shared_pass.fields * run.spacing)
        run.joined += 1
        run.top = join(run, run.shared_pass, run.tile, run.tile.state, run.top, run.joined,
                       run.joined * run.segment >= run.runs)


cdef int share_runs(Run* run, int workers) except -1:
    """Like `run_runs`, on all threads. A segment is a power of two runs, so the tree is the same."""
    run.runs, run.segment, run.joined, run.top = runs_of(&run.job.plan, run.tile), 1, 0, run.tile.state
    cdef double run_ns = run.job.element_ns * run.tile.count * run.tile.prefix / run.runs
    cdef double task_ns = min(max(run_ns * run.runs / (TASKS_PER_WORKER * workers), TASK_NS), LONGEST_TASK_NS)
    while run_ns * run.segment < 0.7 * task_ns and 2 * run.segment * workers <= run.runs:
        run.segment *= 2
    cdef Py_ssize_t segments = parts_of(run.runs, run.segment)
    run.batch = min(segments, 2 * TASKS_PER_WORKER * workers)
    run.partials = <char*>malloc(run.batch * run.state_bytes)
    if run.partials == NULL:
        raise MemoryError
    try:
        while run.joined < segments:
            run.batch = min(run.batch, segments - run.joined)
            task_ns = run_ns * min(run.batch * run.segment, run.runs)
            run_tasks(run_segment, run, run.batch, task_ns, min(workers, workers_for(run.batch, task_ns)))
            run_tasks(join_segments, run, 1, 0, 1)
            PyErr_CheckSignals()
    finally:
        free(run.partials)
    return 0


cdef Py_ssize_t open_tile(const Run* run, tc_tile* tile, Py_ssize_t index, char* state, char* parameters) noexcept nogil:
    """Describe a tile, and return its first output."""
    cdef const Plan* plan = &run.job.plan
    cdef Py_ssize_t span = index // plan.strips if index else 0, within = (index - span * plan.strips) * plan.strip
    tile.stage, tile.count, tile.ddof = 0, min(plan.strip, plan.span - within), run.job.ddof
    tile.length = tile.prefix = plan.length
    tile.state, tile.parameters, tile.spacing, tile.degenerate = state, parameters, run.spacing, False
    return span * plan.span + within


cdef const tc_pass* next_pass(const Run* run, tc_tile* tile, const tc_pass* last) noexcept nogil:
    """Finish the last pass and prepare the next, if the program wants one."""
    cdef const Plan* plan = &run.job.plan
    cdef Py_ssize_t rows = plan.rows_per_step if plan.traversal == THIN else 1, half = rows // 2
    cdef Py_ssize_t row_bytes = plan.width * plan.size
    cdef char* values
    cdef int i
    while last != NULL and half:
        last.merge(tile.state, tile.state + half * row_bytes, run.spacing, half * plan.width, half)
        half //= 2
    cdef int name = run.job.program(tile)
    tile.stage += 1
    if name == TC_DONE:
        return NULL
    for i in range(run.job.reducers.passes[name].parameters):
        values, half = tile.parameters + i * run.spacing, 1
        while half < rows:
            memcpy(values + half * row_bytes, values, half * row_bytes)
            half *= 2
    return &run.job.reducers.passes[name]


cdef void close_tile(const Run* run, Worker* worker, const tc_tile* tile, Py_ssize_t first) noexcept nogil:
    cdef Job* job = run.job
    cdef blocks.Cursor* cursor = &worker.second.kept
    cdef int i
    if tile.degenerate:
        job.degenerate = True
    for i in range(job.result_count):
        blocks.start(cursor, &job.results[i])
        blocks.seek(cursor, job.results[i].data, first)
        blocks.write(cursor, tile.state + job.result_fields[i] * run.spacing, tile.count)


cdef void run_tiles(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Run* run = <Run*>context
    cdef Worker* worker
    cdef const tc_pass* step
    cdef tc_tile tile
    cdef Py_ssize_t first, index, elements = 0
    cdef int64_t began = tiles.tc_now_ns() if run.ranges else 0
    for index in range(task * run.tiles_per_task, min((task + 1) * run.tiles_per_task, run.job.plan.tiles)):
        worker = worker_of(run, thread)
        first = open_tile(run, &tile, index, worker.states, worker.parameters)
        step = next_pass(run, &tile, NULL)
        while step != NULL:
            run_runs(run, worker, step, &tile, first, 0, runs_of(&run.job.plan, &tile))
            elements += tile.count * tile.prefix
            step = next_pass(run, &tile, step)
        close_tile(run, worker, &tile, first)
    if run.ranges:
        tiles.end_task(&run.ranges[thread], began, elements, elements)


cdef void between_passes(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Run* run = <Run*>context
    run.shared_pass = next_pass(run, run.tile, run.shared_pass)
    if run.shared_pass == NULL:
        close_tile(run, worker_of(run, 0), run.tile, run.first)


cdef int run_tiles_in_turn(Run* run, int workers) except -1:
    """Give each pass of each tile to all threads. The tile lives in a spare worker's memory."""
    cdef Worker* spare = worker_of(run, workers)
    cdef tc_tile tile
    cdef Py_ssize_t index
    for index in range(run.job.plan.tiles):
        run.first = open_tile(run, &tile, index, spare.states, spare.parameters)
        run.tile, run.shared_pass = &tile, NULL
        # As a task, this arithmetic too runs in the default floating-point mode.
        run_tasks(between_passes, run, 1, 0, 1)
        while run.shared_pass != NULL:
            share_runs(run, workers)
            run_tasks(between_passes, run, 1, 0, 1)
    return 0


cdef int run_job(Job* job) except -1:
    cdef const Plan* plan = &job.plan
    cdef Run run
    run.job, job.degenerate = job, False
    run.spacing = aligned(plan.lanes * plan.size + plan.vector_bytes * (plan.traversal == THIN), plan.vector_bytes)
    run.state_bytes = TC_FIELDS * run.spacing
    run.worker_bytes = aligned(sizeof(Worker) + 128 + job.x.staging_bytes + (1 + job.has_second) * plan.buffer_bytes
                                + TC_PARAMETERS * run.spacing + (64 - leading_zeros(plan.runs)) * run.state_bytes, 64)

    cdef double tile_ns = job.element_ns * plan.strip * plan.length + TILE_OVERHEAD_NS, cost_ns = tile_ns * plan.tiles
    cdef int workers = workers_for(plan.tiles * plan.runs, cost_ns)
    cdef bint uneven = plan.tiles < TASKS_PER_WORKER * workers and plan.tiles % workers != 0
    cdef bint in_turn = plan.runs > 1 and (tile_ns > LONGEST_TASK_NS or uneven and workers_for(plan.runs, tile_ns) > 1)
    cdef Py_ssize_t tasks
    run.scratch = <char*>malloc((workers + in_turn) * run.worker_bytes)
    if run.scratch == NULL:
        raise MemoryError
    run.ranges = NULL
    try:
        if tiles.wanted:
            run.ranges = tiles.new_ranges(workers)
        if in_turn:
            return run_tiles_in_turn(&run, workers)
        run.tiles_per_task = items_per_task(plan.tiles, cost_ns, workers)
        tasks = parts_of(plan.tiles, run.tiles_per_task)
        return run_tasks(run_tiles, &run, tasks, cost_ns, workers if tasks > 1 else 1)
    finally:
        free(run.scratch)
        if run.ranges:
            tiles.end_ranges(run.ranges, workers)
