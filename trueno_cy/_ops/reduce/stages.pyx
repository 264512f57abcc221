"""Runs a reduction kernel: each stage over each strip, with runs joined by a fixed tree."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from trueno_cy._array cimport blocks
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.threads cimport WORTH_THREADS, items_per_task, ceil_div, run_tasks, workers_for

from . cimport iterator
from .iterator cimport ROWS, THIN, WIDE, Piece, Reader, aligned
from .kernels cimport (
    TC_DONE, TC_FIELDS, TC_PARAMETERS, TC_READS_SECOND, TC_ROW_LEVELS, TC_RUN, TC_STEP_BYTES, TC_WRITES_SECOND,
    tc_stage_operands, tc_stage, tc_strip,
)

cdef extern from * nogil:
    int leading_zeros "__builtin_clzll"(unsigned long long bits)

cdef enum:
    TASK_NS = 5_000
    STRIP_OVERHEAD_NS = 100
    LONGEST_TASK_NS = 2_000_000  # by estimate, which keeps Ctrl-C prompt
    TASKS_PER_WORKER = 8


# One thread's scratch memory.
cdef struct Worker:
    Reader x, second
    char* parameters
    char* states  # the tree's stack
    bint holds_x  # the buffer has the whole strip, from an earlier stage


cdef struct Run:
    Job* job
    char* scratch
    Py_ssize_t worker_bytes, spacing, state_bytes, strips_per_task
    tiles.Range* ranges  # NULL unless the profiler wants them; it counts a flop for each element of a stage
    # For a stage whose runs are shared out:
    const tc_stage* shared_stage
    tc_strip* strip
    Py_ssize_t first, runs, segment  # a segment of runs is one task
    Py_ssize_t joined, batch  # segments that are in the tree, and that are being run
    char* partials  # the states of the batch
    char* top  # of the strip's stack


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


cdef void locate_both(const Run* run, Worker* worker, const tc_stage* step, const tc_strip* strip,
                      Py_ssize_t first, Py_ssize_t begin, Py_ssize_t length,
                      Piece* x, Piece* second, tc_stage_operands* operands) noexcept nogil:
    x.first, x.outputs, x.begin, x.length = first, strip.count, begin, length
    second[0] = x[0]
    second.data, second.stride, second.buffered = NULL, 0, False
    iterator.locate(&run.job.plan, &worker.x, x)
    if step.second:
        iterator.locate(&run.job.plan, &worker.second, second)
    operands.x, operands.x_stride, operands.rows, operands.count = x.data, x.stride, x.rows, x.count
    operands.second, operands.second_stride = second.data, second.stride
    operands.parameters, operands.spacing = strip.parameters, run.spacing
    operands.first_index, operands.index_step, operands.fresh = begin, run.job.plan.rows_per_step, True
    operands.x_tail = NULL


cdef void apply_mask(Job* job, Worker* worker, Piece* x) noexcept nogil:
    """Move a piece into the buffer, with the fill in place of what the mask leaves out."""
    cdef const Plan* plan = &job.plan
    cdef Piece mask = x[0]
    cdef Py_ssize_t row, row_bytes = x.count * plan.size
    cdef Py_ssize_t stride = aligned(row_bytes, plan.vector_bytes) if plan.traversal == WIDE else row_bytes
    cdef tc_masked_rows rows = tc_masked_rows(worker.x.buffer, x.data, NULL, stride, x.stride, 0, x.rows, x.count,
                                              plan.size, job.masking.fill)
    if not worker.holds_x:
        if x.buffered:
            iterator.transfer(plan, &worker.x, x, True)
        else:
            memset(rows.to + x.rows * stride + x.tail * plan.size, 0, plan.vector_bytes)
            for row in range(x.rows if row_bytes < stride else 0):
                memset(rows.to + row * stride + row_bytes, 0, stride - row_bytes)
        iterator.locate(&job.masking.plan, &worker.second, &mask)
        if mask.buffered:
            iterator.transfer(&job.masking.plan, &worker.second, &mask, True)
        rows.mask, rows.mask_stride = mask.data, mask.stride
        if plan.traversal == THIN:  # its rows are adjacent, and so is the tail
            rows.rows, rows.count = 1, x.length * plan.width
        if job.masking.kernels.keep(&rows):
            job.masking.kept_nan = True
    x.data, x.stride = worker.x.buffer, stride


cdef void run_piece(const Run* run, Worker* worker, const tc_stage* step, const tc_strip* strip,
                    Py_ssize_t first, Py_ssize_t begin, char* state) noexcept nogil:
    """Fold one run of the strip that starts at output `first` into `state`."""
    cdef const Plan* plan = &run.job.plan
    cdef bint whole = plan.runs == 1
    cdef Piece x, second
    cdef tc_stage_operands operands
    locate_both(run, worker, step, strip, first, begin, min(strip.prefix - begin, plan.run_length),
                &x, &second, &operands)
    if run.job.masking != NULL:
        apply_mask(run.job, worker, &x)
        operands.x, operands.x_stride = x.data, x.stride
        worker.holds_x = whole and strip.prefix == strip.length
    elif x.buffered and not worker.holds_x:
        iterator.transfer(plan, &worker.x, &x, True)
        worker.holds_x = whole and strip.prefix == strip.length
    # What an earlier stage wrote of a whole strip is still in the buffer.
    if second.buffered and step.second & TC_READS_SECOND and not (whole and step.second & TC_WRITES_SECOND):
        iterator.transfer(plan, &worker.second, &second, True)

    operands.state = state
    if plan.traversal == ROWS:
        step.along(&operands)
    else:
        step.down(&operands)
    if x.tail:
        operands.x += x.rows * x.stride
        operands.second += x.rows * operands.second_stride
        operands.first_index += x.rows * plan.rows_per_step
        operands.rows, operands.count, operands.fresh = 1, x.tail, False
        step.down(&operands)

    # A stage that still has a state is not the last.
    if step.second & TC_WRITES_SECOND and second.buffered and not (whole and step.fields):
        iterator.transfer(plan, &worker.second, &second, False)


cdef inline Py_ssize_t runs_of(const Plan* plan, const tc_strip* strip) noexcept nogil:
    return ceil_div(strip.prefix, plan.run_length)


cdef inline char* join(const Run* run, const tc_stage* step, const tc_strip* strip, char* bottom, char* top,
                       Py_ssize_t done, bint last) noexcept nogil:
    """Join the state on top of a stack to those below, as a binary counter carries.

    It is the last of `done` states so far. Returns the place for the next one.
    """
    cdef Py_ssize_t lanes = run.job.plan.lanes if run.job.plan.traversal == THIN else strip.count
    while top != bottom and (done & 1 == 0 or last):
        top -= run.state_bytes
        step.merge(top, top + run.state_bytes, run.spacing, lanes, 0)
        done >>= 1
    return top + run.state_bytes


cdef Py_ssize_t direct_runs(const Run* run, Worker* worker, const tc_stage* step, const tc_strip* strip,
                            Py_ssize_t first, Py_ssize_t begin, Py_ssize_t end, tc_stage_operands* operands) noexcept nogil:
    """Return how many runs can be read in place one after another, and describe the first.

    The very last is left out, since it may be short or lie at the end of the array.
    """
    cdef Py_ssize_t count = min(end, runs_of(&run.job.plan, strip) - 1) - begin
    cdef Py_ssize_t run_length = run.job.plan.run_length
    cdef Piece x, second
    if count < 2 or run.job.x.producer != NULL or run.job.masking != NULL:
        return 0
    locate_both(run, worker, step, strip, first, begin * run_length, count * run_length, &x, &second, operands)
    return 0 if x.buffered or second.buffered else count


cdef inline bint takes_subtrees(const Run* run, const tc_stage* step, const tc_stage_operands* operands) noexcept nogil:
    return (step.subtree != NULL and operands.count * run.job.plan.size == TC_STEP_BYTES
            and operands.x_stride == TC_STEP_BYTES and (not step.second or operands.second_stride == TC_STEP_BYTES))


cdef void run_runs(const Run* run, Worker* worker, const tc_stage* step, const tc_strip* strip,
                   Py_ssize_t first, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    """Leave the tree of some runs in `worker.states`."""
    cdef Py_ssize_t index = begin, run_length = run.job.plan.run_length
    cdef char* top = worker.states
    cdef tc_stage_operands operands
    cdef Py_ssize_t direct_end = begin + direct_runs(run, worker, step, strip, first, begin, end, &operands)
    # The subtrees only shrink, so each starts at a multiple of its size.
    cdef int height = TC_ROW_LEVELS if direct_end > begin and takes_subtrees(run, step, &operands) else 0
    while index < end:
        while height and index + (1 << height) > direct_end:
            height -= 1
        if index < direct_end:
            operands.state, operands.first_index, operands.rows = top, index * run_length, TC_RUN << height
            (step.subtree if height else step.down)(&operands)
            operands.x += operands.rows * operands.x_stride
            operands.second += operands.rows * operands.second_stride
        else:
            run_piece(run, worker, step, strip, first, index * run_length, top)
        index += 1 << height
        top = join(run, step, strip, worker.states, top, (index - begin) >> height, index == end)


cdef void run_segment(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef const Run* run = <Run*>context
    cdef Worker* worker = worker_of(run, thread)
    cdef Py_ssize_t begin = (run.joined + index) * run.segment
    cdef Py_ssize_t elements, run_length = run.job.plan.run_length
    cdef int64_t began = tiles.tc_now_ns() if run.ranges else 0
    run_runs(run, worker, run.shared_stage, run.strip, run.first, begin, min(begin + run.segment, run.runs))
    memcpy(run.partials + index * run.state_bytes, worker.states, run.shared_stage.fields * run.spacing)
    if run.ranges:
        elements = run.strip.count * min(run.segment * run_length, run.strip.prefix - begin * run_length)
        tiles.end_task(&run.ranges[thread], began, elements, elements)


cdef void join_segments(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef Run* run = <Run*>context
    cdef Py_ssize_t index
    for index in range(run.batch):
        memcpy(run.top, run.partials + index * run.state_bytes, run.shared_stage.fields * run.spacing)
        run.joined += 1
        run.top = join(run, run.shared_stage, run.strip, run.strip.state, run.top, run.joined,
                       run.joined * run.segment >= run.runs)


cdef int share_runs(Run* run, int workers) except -1:
    """Like `run_runs`, on all threads. A segment is a power of two runs, so the tree is the same."""
    run.runs, run.segment, run.joined, run.top = runs_of(&run.job.plan, run.strip), 1, 0, run.strip.state
    cdef double run_ns = run.job.element_ns * run.strip.count * run.strip.prefix / run.runs
    cdef double task_ns = min(max(run_ns * run.runs / (TASKS_PER_WORKER * workers), TASK_NS), LONGEST_TASK_NS)
    while run_ns * run.segment < 0.7 * task_ns and 2 * run.segment * workers <= run.runs:
        run.segment *= 2
    cdef Py_ssize_t segments = ceil_div(run.runs, run.segment)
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


cdef Py_ssize_t open_strip(const Run* run, tc_strip* strip, Py_ssize_t index, char* state, char* parameters) noexcept nogil:
    """Describe a strip, and return its first output."""
    cdef const Plan* plan = &run.job.plan
    cdef Py_ssize_t span = index // plan.strips_per_span if index else 0, within = (index - span * plan.strips_per_span) * plan.strip_width
    strip.stage, strip.count, strip.ddof = 0, min(plan.strip_width, plan.span - within), run.job.ddof
    strip.length = strip.prefix = plan.length
    strip.state, strip.parameters, strip.spacing, strip.degenerate = state, parameters, run.spacing, False
    return span * plan.span + within


cdef const tc_stage* next_stage(const Run* run, tc_strip* strip, const tc_stage* last) noexcept nogil:
    """Finish the last stage and prepare the next, if the kernel wants one."""
    cdef const Plan* plan = &run.job.plan
    cdef Py_ssize_t rows = plan.rows_per_step if plan.traversal == THIN else 1, half = rows // 2
    cdef Py_ssize_t row_bytes = plan.width * plan.size
    cdef char* values
    cdef int i
    while last != NULL and half:
        last.merge(strip.state, strip.state + half * row_bytes, run.spacing, half * plan.width, half)
        half //= 2
    cdef int name = run.job.reduction_kernel(strip)
    strip.stage += 1
    if name == TC_DONE:
        return NULL
    for i in range(run.job.reducers.stages[name].parameters):
        values, half = strip.parameters + i * run.spacing, 1
        while half < rows:
            memcpy(values + half * row_bytes, values, half * row_bytes)
            half *= 2
    return &run.job.reducers.stages[name]


cdef void close_strip(const Run* run, Worker* worker, const tc_strip* strip, Py_ssize_t first) noexcept nogil:
    cdef Job* job = run.job
    cdef blocks.Cursor* cursor = &worker.second.kept
    cdef int i
    if strip.degenerate:
        job.degenerate = True
    for i in range(job.result_count):
        blocks.start(cursor, &job.results[i])
        blocks.seek(cursor, job.results[i].data, first)
        blocks.write(cursor, strip.state + job.result_fields[i] * run.spacing, strip.count)


cdef void run_strips(void* context, Py_ssize_t task, int thread) noexcept nogil:
    cdef const Run* run = <Run*>context
    cdef Worker* worker
    cdef const tc_stage* step
    cdef tc_strip strip
    cdef Py_ssize_t first, index, elements = 0
    cdef int64_t began = tiles.tc_now_ns() if run.ranges else 0
    for index in range(task * run.strips_per_task, min((task + 1) * run.strips_per_task, run.job.plan.strips)):
        worker = worker_of(run, thread)
        first = open_strip(run, &strip, index, worker.states, worker.parameters)
        step = next_stage(run, &strip, NULL)
        while step != NULL:
            run_runs(run, worker, step, &strip, first, 0, runs_of(&run.job.plan, &strip))
            elements += strip.count * strip.prefix
            step = next_stage(run, &strip, step)
        close_strip(run, worker, &strip, first)
    if run.ranges:
        tiles.end_task(&run.ranges[thread], began, elements, elements)


cdef void between_stages(void* context, Py_ssize_t index, int thread) noexcept nogil:
    cdef Run* run = <Run*>context
    run.shared_stage = next_stage(run, run.strip, run.shared_stage)
    if run.shared_stage == NULL:
        close_strip(run, worker_of(run, 0), run.strip, run.first)


cdef int run_strips_in_turn(Run* run, int workers) except -1:
    """Give each stage of each strip to all threads. The strip lives in a spare worker's memory."""
    cdef Worker* spare = worker_of(run, workers)
    cdef tc_strip strip
    cdef Py_ssize_t index
    for index in range(run.job.plan.strips):
        run.first = open_strip(run, &strip, index, spare.states, spare.parameters)
        run.strip, run.shared_stage = &strip, NULL
        # As a task, this arithmetic too runs in the default floating-point mode.
        run_tasks(between_stages, run, 1, 0, 1)
        while run.shared_stage != NULL:
            share_runs(run, workers)
            run_tasks(between_stages, run, 1, 0, 1)
    return 0


cdef int run_job(Job* job) except -1:
    cdef const Plan* plan = &job.plan
    cdef Run run
    run.job, job.degenerate = job, False
    run.spacing = aligned(plan.lanes * plan.size + plan.vector_bytes * (plan.traversal == THIN), plan.vector_bytes)
    run.state_bytes = TC_FIELDS * run.spacing
    run.worker_bytes = aligned(sizeof(Worker) + 128 + job.x.staging_bytes + (1 + job.has_second) * plan.buffer_bytes
                                + TC_PARAMETERS * run.spacing + (64 - leading_zeros(plan.runs)) * run.state_bytes, 64)

    cdef double strip_ns = job.element_ns * plan.strip_width * plan.length + STRIP_OVERHEAD_NS, cost_ns = strip_ns * plan.strips
    cdef int workers = workers_for(plan.strips * plan.runs, cost_ns)
    cdef bint uneven = plan.strips < TASKS_PER_WORKER * workers and plan.strips % workers != 0
    # Sharing a strip also costs a join for each stage.
    cdef bint worth_sharing = strip_ns >= 2 * WORTH_THREADS and workers_for(plan.runs, strip_ns) > 1
    cdef bint in_turn = plan.runs > 1 and (strip_ns > LONGEST_TASK_NS or uneven and worth_sharing)
    cdef Py_ssize_t tasks
    run.scratch = <char*>malloc((workers + in_turn) * run.worker_bytes)
    if run.scratch == NULL:
        raise MemoryError
    run.ranges = NULL
    try:
        if tiles.wanted:
            run.ranges = tiles.new_ranges(workers)
        if in_turn:
            return run_strips_in_turn(&run, workers)
        run.strips_per_task = items_per_task(plan.strips, cost_ns, workers)
        tasks = ceil_div(plan.strips, run.strips_per_task)
        return run_tasks(run_strips, &run, tasks, cost_ns, workers if tasks > 1 else 1)
    finally:
        free(run.scratch)
        if run.ranges:
            tiles.end_ranges(run.ranges, workers)
