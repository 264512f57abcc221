"""Rows of activations times packed weights: how the work is cut into batches and tasks."""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from libc.string cimport memset

from trueno_cy._array.patches cimport even_share
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cdef enum:
    FEW_ROWS = 2  # of x, which read the packed weights one by one
    OWN_ROWS = 96  # enough for a worker to unpack all the weights, and so share no rows of x or of the result
    ROUNDED_BYTES = 3 << 20
    FETCHED_BEYOND = 4096  # the rounded rows, where no thread should be writing
    CACHED_BYTES = 1 << 20  # of x, which a task reads once for each strip

cdef enum:  # of time
    BYTE_PS = 50
    REAL_TERM_PS = 20
    CODE_TERM_PS = 8
    ROUNDING_PS = 300
    STREAMING_TASK_NS = 100_000


cdef Py_ssize_t plan_product(Product* job, double slowness) noexcept:
    """Return the bytes of scratch that it needs."""
    cdef tc_layer* layer = &job.layer
    cdef Py_ssize_t rows = job.rows_left
    job.rounds = job.rounds and layer.w.format > TC_bf16
    layer.tiled = rows > FEW_ROWS and (job.rounds or rows > job.kernels.real_rows)
    layer.x_row, job.batch_rows, job.rounded_bytes = job.x_row, rows, 0
    if job.rounds:
        layer.x_row = layer.w.columns // TC_STEP * job.kernels.rounded_bytes(layer)
        job.batch_rows = even_part(rows, ROUNDED_BYTES // layer.x_row, TC_ROWS_AT_ONCE) if layer.tiled else rows
        job.rounded_bytes = (job.batch_rows * layer.x_row + FETCHED_BEYOND) & -64
    job.row_ns = slowness / 1000 * layer.w.rows * layer.w.columns * (CODE_TERM_PS if job.rounds else REAL_TERM_PS)
    job.rounding_ns = slowness / 1000 * layer.w.columns * ROUNDING_PS
    job.reading_ns = BYTE_PS / 1000.0 * layer.w.panel_bytes * layer.w.rows / TC_PANEL
    job.workers = workers_for(2, job.reading_ns + rows * job.row_ns)
    return job.rounded_bytes + job.workers * layer.tiled * TC_LAYER_SCRATCH


cdef int run_product(Product* job, char* scratch) except -1:
    job.layer.scratch = scratch + job.rounded_bytes
    while job.rows_left:
        job.layer.x, job.layer.rows = scratch if job.rounds else <char*>job.x, min(job.batch_rows, job.rows_left)
        if job.rounds:
            round_batch(job)
        multiply_batch(job)
        job.x += job.layer.rows * job.x_row
        job.layer.out += job.layer.rows * job.layer.w.rows
        job.rows_left -= job.layer.rows
        PyErr_CheckSignals()
    return 0


cdef inline Py_ssize_t even_part(Py_ssize_t count, Py_ssize_t most, Py_ssize_t grain) noexcept:
    """Return the size of about equal parts, in whole grains, that are at most `most` or one grain."""
    return grain * even_share(ceil_div(count, grain), max(most // grain, 1))


cdef inline int round_batch(Product* job) except -1:
    cdef Py_ssize_t groups = ceil_div(job.layer.rows, TC_ROWS_AT_ONCE)
    cdef double cost_ns = job.layer.rows * job.rounding_ns
    if job.layer.tiled and job.layer.rows % TC_ROWS_AT_ONCE:  # the tiles run on the padding too
        memset(<char*>job.layer.x + (groups - 1) * TC_ROWS_AT_ONCE * job.layer.x_row, 0, TC_ROWS_AT_ONCE * job.layer.x_row)
    cdef int workers = job.workers if workers_for(groups, cost_ns) > 1 else 1
    job.rounded_per_task = TC_ROWS_AT_ONCE * items_per_task(groups, cost_ns, workers)
    return run_tasks(round_rows, job, ceil_div(job.layer.rows, job.rounded_per_task), cost_ns, workers)


cdef inline void round_rows(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Product* job = <Product*>context
    cdef Py_ssize_t row
    for row in range(task * job.rounded_per_task, min((task + 1) * job.rounded_per_task, job.layer.rows)):
        job.kernels.round_row(&job.layer, row, job.x + row * job.x_row)


cdef inline int multiply_batch(Product* job) except -1:
    cdef double cost_ns = job.reading_ns + job.layer.rows * job.row_ns
    cdef int workers = job.workers
    cdef Py_ssize_t rows = job.layer.rows, grain = job.kernels.strip if job.layer.tiled else TC_PANEL
    cdef Py_ssize_t strips = ceil_div(job.layer.w.rows, grain), most_rows, row_tasks = 1
    job.task_rows = rows
    if job.layer.tiled:
        most_rows = min(max(CACHED_BYTES // (job.layer.x_row if job.rounds else 4 * job.layer.w.columns), 96), TC_MOST_ROWS)
        if workers > 1 and strips < 8 * workers:
            most_rows = min(most_rows, max(rows * strips // (8 * workers), 48))
        if rows >= OWN_ROWS * workers:
            most_rows = min(most_rows, ceil_div(rows, workers))
        job.task_rows = even_part(rows, most_rows, TC_ROWS_AT_ONCE if job.rounds else 6)
        row_tasks = ceil_div(rows, job.task_rows)
        job.task_columns = grain * items_per_task(strips, cost_ns / row_tasks, workers)
    else:  # each task begins by waiting for memory, so they are few
        job.task_columns = grain * ceil_div(strips, workers * (1 + <Py_ssize_t>(cost_ns / (workers * STREAMING_TASK_NS))))
    job.column_tasks = ceil_div(job.layer.w.rows, job.task_columns)
    return run_tasks(multiply_part, job, row_tasks * job.column_tasks, cost_ns, workers)


cdef inline void multiply_part(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Product* job = <Product*>context
    cdef tc_layer part = job.layer
    cdef Py_ssize_t row = task // job.column_tasks * job.task_rows
    cdef int64_t began = tiles.begin(), elements
    part.x += row * part.x_row
    part.out += row * part.w.rows
    part.scratch += worker * part.tiled * TC_LAYER_SCRATCH
    part.rows, part.first = min(job.task_rows, part.rows - row), task % job.column_tasks * job.task_columns
    part.end = min(part.first + job.task_columns, part.w.rows)
    if job.rounds:
        job.kernels.times_codes(&part)
    else:
        job.kernels.times_reals(&part)
    if began:
        elements = part.rows * (part.end - part.first)
        tiles.end(tiles.MACRO, began, elements, 2 * elements * part.w.columns)
        tiles.end(tiles.MIDI, began, elements, 2 * elements * part.w.columns)
        tiles.end_many(tiles.MICRO, began, ceil_div(elements, TC_ROWS_AT_ONCE * TC_PANEL), elements, 2 * elements * part.w.columns)
