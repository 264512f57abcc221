"""Correlation of an image that its boundary rule extends for ever, a tile of outputs at a time."""

cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.string cimport memcpy, memset

from trueno_cy._array.arrays cimport Array, code_of_dtype, from_ndarray, new_array, size_of
from trueno_cy._array.patches cimport (
    Matrix, copy_matrix, even_share, is_usable_in_place, open_matrix, part_of, round_up, spread_stride,
)
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.interrupts cimport Watch, end_watch, is_stopped, start_watch
from trueno_cy._runtime.kernels cimport TC_int64, Target, current_target, tc_convert
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .kernels cimport FULL, LONGEST_CHAIN, SAME, VALID, tc_convolve, tc_convolve_for, tc_window

cnp.import_array()

cdef enum:
    FILL, WRAP, SYMMETRIC

# Under each of SciPy's names.
MODES = {"full": FULL, "valid": VALID, "same": SAME}
BOUNDARIES = {"fill": FILL, "pad": FILL, "wrap": WRAP, "circular": WRAP, "symm": SYMMETRIC, "symmetric": SYMMETRIC}

cdef enum:
    BAND = 24  # rows of a task: a multiple of every register tile's
    WIDEST_TASK = 4096
    WIDEST_COPY = 512  # columns of outputs whose window is copied at once
    MOST_PRODUCTS = 1 << 25  # in a task, which keeps Ctrl-C prompt

cdef double PRODUCT_NS = 0.005, OUTPUT_NS = 0.05  # for each byte of an element


cdef struct Job:
    const tc_convolve* kernels
    Matrix image, weights
    Py_ssize_t top, left  # how far the first output's window starts before the image
    Py_ssize_t piece_height, piece_width
    int boundary, size
    const char* fill
    char* out
    Py_ssize_t rows, columns, out_size
    tc_convert narrow  # to the dtype of `out`, or NULL
    bint one_piece, skips_fill
    bint writes_out  # the kernel's sums are the results
    Py_ssize_t task_rows, task_columns
    # A worker's scratch is the window, a piece of the weights, and three tiles of sums.
    Scratch scratch
    Py_ssize_t window_stride, window_bytes, weight_bytes, tile_bytes
    Watch* watch


cdef struct Tile:
    Py_ssize_t row, column, rows, columns


cpdef (Py_ssize_t, Py_ssize_t) extent_of(Py_ssize_t pixels, Py_ssize_t weights, int mode, bint flips) noexcept:
    """Return the outputs along one axis, and how far the first one's window starts before the image."""
    if mode == VALID:
        return pixels - weights + 1, 0
    if mode == SAME:
        # An even kernel has no middle, and SciPy's choice of one flips with it.
        return pixels, (weights - 1 + flips) // 2
    return pixels + weights - 1, weights - 1


cpdef (Py_ssize_t, Py_ssize_t) piece_of(Py_ssize_t height, Py_ssize_t width) noexcept:
    """Return the shape of the pieces of a kernel whose products form one chain."""
    if height * width <= LONGEST_CHAIN:
        return height, width
    cdef Py_ssize_t columns = even_share(width, LONGEST_CHAIN // min(height, 8))
    return even_share(height, LONGEST_CHAIN // columns), columns


def slide(Py_ssize_t rows, Py_ssize_t columns, cnp.dtype dtype not None, bint flips, cnp.ndarray fill, int boundary,
          Py_ssize_t top, Py_ssize_t left, cnp.ndarray image, cnp.ndarray weights):
    """Return a new matrix of this shape and dtype, as `correlate` fills it."""
    cdef Py_ssize_t[2] shape = [rows, columns]
    out = new_array(code_of_dtype(dtype), 2, shape, NULL)
    correlate(image, weights, out, fill, boundary, top, left, False, flips)
    return out


cpdef void correlate(cnp.ndarray image, cnp.ndarray weights, cnp.ndarray out, cnp.ndarray fill, int boundary,
                     Py_ssize_t top, Py_ssize_t left, bint skips_fill, bint flips=False) except *:
    """Fill `out`, a new matrix. The sums have the dtype of `fill`; `plan.Plan` has the rest.

    `skips_fill` promises that every product beyond the image is 0.
    """
    cdef Array source, taps, result, filler
    if image is None or weights is None or out is None or fill is None:
        raise TypeError("four arrays are needed")
    if not (from_ndarray(&source, image) and from_ndarray(&taps, weights) and from_ndarray(&result, out)
            and from_ndarray(&filler, fill) and tc_convolve_for(current_target().index, filler.dtype) != NULL):
        raise TypeError("there is no kernel for these dtypes")
    if not (source.ndim == taps.ndim == result.ndim == 2 and cnp.PyArray_ISCARRAY(out) and filler.ndim == 0
            and cnp.PyArray_SIZE(out) and cnp.PyArray_SIZE(weights)):
        raise ValueError("two matrices, a contiguous result and a scalar are needed, and only the image may be empty")
    cdef Target target = current_target()
    cdef Job job
    cdef Watch watch
    job.kernels = tc_convolve_for(target.index, filler.dtype)
    open_matrix(&job.image, &source, 0, 1, filler.dtype, target.kernels.copiers)
    open_matrix(&job.weights, &taps, 0, 1, filler.dtype, target.kernels.copiers)
    if flips:
        job.weights.data += (taps.shape[0] - 1) * taps.strides[0] + (taps.shape[1] - 1) * taps.strides[1]
        job.weights.row_stride, job.weights.stride = -taps.strides[0], -taps.strides[1]
    job.top, job.left, job.skips_fill = top, left, skips_fill
    job.piece_height, job.piece_width = piece_of(job.weights.rows, job.weights.columns)
    job.boundary = boundary if job.image.rows and job.image.columns else FILL
    job.fill, job.size = filler.data, size_of(filler.dtype)
    job.out, job.rows, job.columns, job.out_size = result.data, result.shape[0], result.shape[1], size_of(result.dtype)
    job.narrow = target.kernels.copiers.convert[filler.dtype][result.dtype]
    job.one_piece = job.piece_height == job.weights.rows and job.piece_width == job.weights.columns
    job.writes_out = job.one_piece and job.narrow == NULL

    cdef Py_ssize_t products = job.weights.rows * job.weights.columns, step = job.kernels.step
    cdef double slowness = target.slowness * (4 if filler.dtype == TC_int64 else 1)
    cdef Py_ssize_t outputs = <Py_ssize_t>(MOST_PRODUCTS / (slowness * products)) + 1
    job.task_rows = min(job.rows, BAND, ceil_div(outputs, step))
    job.task_columns = round_up(even_share(job.columns, min(WIDEST_TASK, ceil_div(outputs, job.task_rows))), step)
    cdef Py_ssize_t tasks = ceil_div(job.rows, job.task_rows) * ceil_div(job.columns, job.task_columns)
    cdef double cost_ns = (PRODUCT_NS * slowness * products + OUTPUT_NS) * job.size * job.rows * max(job.columns, step)
    cdef int workers = workers_for(tasks, cost_ns)

    cdef Py_ssize_t widest = min(job.task_columns, WIDEST_COPY)
    job.window_stride = spread_stride((widest + job.piece_width - 1) * job.size)
    job.window_bytes = job.window_stride * (job.task_rows + job.piece_height - 1)
    job.weight_bytes = round_up(job.piece_height * job.piece_width * job.size, 64)
    job.tile_bytes = job.task_rows * widest * job.size
    _owner = reserve(&job.scratch, job.window_bytes + job.weight_bytes + 3 * job.tile_bytes, workers)
    raised, job.watch = start_watch(&watch), &watch
    run_tasks(run_task, &job, tasks, cost_ns, workers)
    end_watch(raised)


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    """Cut off the columns whose windows leave the image, so that the rest is read where it lies."""
    cdef const Job* job = <Job*>context
    cdef char* scratch = share_of(&job.scratch, worker)
    cdef Py_ssize_t strips = ceil_div(job.columns, job.task_columns), step = job.kernels.step
    cdef Py_ssize_t row = task // strips * job.task_rows, begin = task % strips * job.task_columns
    cdef Py_ssize_t rows = min(job.task_rows, job.rows - row), end = min(begin + job.task_columns, job.columns)
    cdef Py_ssize_t first = begin + round_up(max(job.left - begin, 0), step)
    cdef Py_ssize_t last = end - round_up(max(end - job.left + job.weights.columns - 1 - job.image.columns, 0), step)
    cdef bint rows_inside = job.top <= row and row + rows - job.top + job.weights.rows - 1 <= job.image.rows
    if job.watch.stopped:
        return
    if job.one_piece:
        copy_matrix(job.weights, scratch + job.window_bytes, job.piece_width * job.size)
    if is_usable_in_place(&job.image) and rows_inside and first + step <= last:
        correlate_strip(job, Tile(row, begin, rows, first - begin), WIDEST_COPY, scratch)
        correlate_strip(job, Tile(row, first, rows, last - first), WIDEST_TASK if job.writes_out else WIDEST_COPY, scratch)
        begin = last
    correlate_strip(job, Tile(row, begin, rows, end - begin), WIDEST_COPY, scratch)


cdef inline char* place_of(const Job* job, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return job.out + (row * job.columns + column) * job.out_size


cdef void correlate_strip(const Job* job, Tile tile, Py_ssize_t widest, char* scratch) noexcept nogil:
    cdef Py_ssize_t end = tile.column + tile.columns
    while tile.column < end:
        tile.columns = min(widest, end - tile.column)
        correlate_tile(job, tile, scratch)
        tile.column += widest


cdef void correlate_tile(const Job* job, Tile tile, char* scratch) noexcept nogil:
    cdef char* sums = scratch + job.window_bytes + job.weight_bytes
    cdef Py_ssize_t row, columns = round_up(tile.columns, job.kernels.step), stride = columns * job.size
    cdef tc_window window = tc_window(scratch, scratch + job.window_bytes, sums, job.window_stride, stride,
                                      tile.rows, columns, job.piece_height, job.piece_width)
    cdef bint direct = job.writes_out and tile.columns >= job.kernels.step
    if direct:
        window.out, window.out_stride = place_of(job, tile.row, tile.column), job.columns * job.size
        window.columns = tile.columns
    if job.one_piece:
        correlate_at(job, window, tile.row - job.top, tile.column - job.left)
    else:
        tally_pieces(job, &window, tile, sums)
    for row in range(0 if direct else tile.rows):
        if job.narrow == NULL:
            memcpy(place_of(job, tile.row + row, tile.column), sums + row * stride, tile.columns * job.size)
        else:
            job.narrow(place_of(job, tile.row + row, tile.column), sums + row * stride, tile.columns)


cdef inline (Py_ssize_t, Py_ssize_t) pieces_that_count(const Job* job, Py_ssize_t start, Py_ssize_t outputs,
                                                       Py_ssize_t pixels, Py_ssize_t weights,
                                                       Py_ssize_t piece) noexcept nogil:
    """Return the first piece along an axis and their number, for windows from `start` on."""
    cdef Py_ssize_t first = max(1 - start - outputs, 0) // piece if job.skips_fill else 0
    cdef Py_ssize_t end = min(weights, pixels - start) if job.skips_fill else weights
    return first, max(ceil_div(end, piece) - first, 0)


cdef void tally_pieces(const Job* job, tc_window* window, Tile tile, char* sums) noexcept nogil:
    cdef Py_ssize_t size = window.rows * window.out_stride, p, q, piece
    cdef Py_ssize_t top = tile.row - job.top, left = tile.column - job.left, highest, down, leftmost, across
    highest, down = pieces_that_count(job, top, tile.rows, job.image.rows, job.weights.rows, job.piece_height)
    leftmost, across = pieces_that_count(job, left, tile.columns, job.image.columns, job.weights.columns, job.piece_width)
    cdef char* losses = sums + size
    window.out = losses + size
    memset(sums, 0, 2 * size)
    for piece in range(down * across):
        if is_stopped(job.watch, piece):
            return
        p, q = (highest + piece // across) * job.piece_height, (leftmost + piece % across) * job.piece_width
        window.height = min(job.piece_height, job.weights.rows - p)
        window.width = min(job.piece_width, job.weights.columns - q)
        copy_matrix(part_of(&job.weights, p, q, window.height, window.width), <char*>window.weights,
                    window.width * job.size)
        correlate_at(job, window[0], top + p, left + q)
        job.kernels.add_piece(sums, losses, window.out, size)
    job.kernels.settle(sums, losses, size)


cdef inline void correlate_at(const Job* job, tc_window window, Py_ssize_t top, Py_ssize_t left) noexcept nogil:
    """Read the image where it lies if that can be done, and else from a copy in `window.image`."""
    if (is_usable_in_place(&job.image) and 0 <= top <= job.image.rows - (window.rows + window.height - 1)
            and 0 <= left <= job.image.columns - (window.columns + window.width - 1)):
        window.image, window.image_stride = part_of(&job.image, top, left, 0, 0).data, job.image.row_stride
    else:
        copy_window(job, &window, top, left)
    job.kernels.correlate(&window)


# Positions along one axis that map to neighbouring pixels. A direction of 0 means the fill value.
cdef struct Run:
    Py_ssize_t start, direction, length


cdef inline Run run_at(Py_ssize_t position, Py_ssize_t length, int boundary) noexcept nogil:
    cdef Py_ssize_t period = length if boundary == WRAP else 2 * length
    if not 0 <= position < length:
        if boundary == FILL:
            return Run(0, 0, -position if position < 0 else PY_SSIZE_T_MAX)
        position = (position % period + period) % period
    if position < length:
        return Run(position, 1, length - position)
    return Run(period - 1 - position, -1, period - position)


cdef void copy_window(const Job* job, const tc_window* window, Py_ssize_t top, Py_ssize_t left) noexcept nogil:
    cdef Py_ssize_t rows = window.rows + window.height - 1, columns = window.columns + window.width - 1
    cdef Py_ssize_t row = 0, column
    cdef Run down, across
    cdef Matrix part
    cdef char* to
    while row < rows:
        down, column = run_at(top + row, job.image.rows, job.boundary), 0
        while column < columns:
            across = run_at(left + column, job.image.columns, job.boundary)
            part = part_of(&job.image, down.start, across.start, min(down.length, rows - row),
                           min(across.length, columns - column))
            part.row_stride *= down.direction
            part.stride *= across.direction
            to = <char*>window.image + row * window.image_stride + column * job.size
            if down.direction and across.direction:
                copy_matrix(part, to, window.image_stride)
            else:
                fill_rows(job, to, part.rows, part.columns)
            column += part.columns
        row += part.rows


cdef void fill_rows(const Job* job, char* to, Py_ssize_t rows, Py_ssize_t columns) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(columns):
        if job.size == 4:
            memcpy(to + 4 * i, job.fill, 4)
        else:
            memcpy(to + 8 * i, job.fill, 8)
    for i in range(1, rows):
        memcpy(to + i * job.window_stride, to, columns * job.size)
