"""The block executor: runs one elementwise kernel over broadcast arrays, on every thread."""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint64_t

from . cimport blocks, layout, tiles
from .arrays cimport code_of_dtype, describe, size_of
from .blocks cimport BLOCK, PACKING_PS, Cursor, Stream
from .kernels cimport Target, current_target, tc_map_kernel, tc_movers
from .layout cimport Space
from .threads cimport items_per_task, parts_of, run_tasks, tc_enter_default_mode, tc_restore_mode, workers_for

cdef extern from "kernels/map.h" nogil:
    void tc_map(const tc_map_kernel* kernel, const char** inputs, unsigned uniform, char* out, ptrdiff_t count)

cnp.import_array()

cdef enum:
    LONG_ROW = 256  # shorter rows are packed side by side, to fill vectors and save calls
    OPERANDS = TC_MAX_INPUTS + 1

cdef list flops_of_rows = []


def set_flops(list flops not None):
    """Give each row of the operation table its flops per element, in 32 and in 64 bits."""
    global flops_of_rows
    flops_of_rows = flops


cdef class Loop:
    """One kernel of an operation, chosen for some argument dtypes.

    `dtypes` are the kernel's own, and `result` is what a new array gets.
    """

    def __init__(self, int row, tuple dtypes, result, double cost, Loop uniform):
        self.row, self.arity, self.dtypes, self.result = row, len(dtypes) - 1, dtypes, result
        self.uniform = uniform
        for i in range(self.arity):
            self.wanted[i] = code_of_dtype(dtypes[i])
        self.kernel_dtype = self.wanted[self.arity - 1]
        self.produced, self.result_dtype = code_of_dtype(dtypes[self.arity]), code_of_dtype(result)
        self.cost_ns = cost * size_of(self.kernel_dtype) / 4

    def run(self, inputs, cnp.ndarray out):
        """Run on arrays of any class; return the result, or None if that needs NumPy's help."""
        cdef Array[OPERANDS] arrays
        if len(inputs) != self.arity:
            raise TypeError(f"expected {self.arity} inputs, got {len(inputs)}")
        for i, source in enumerate(inputs):
            if source is None or not describe(&arrays[i], source):
                return None
        return execute(self, arrays, out)


cdef struct Job:
    const tc_map_kernel* kernel
    int arity
    Py_ssize_t size, block, task_size
    unsigned uniform  # a bit for each input that is constant along its long rows
    Stream streams[OPERANDS]
    tiles.Range* ranges  # NULL unless tiles are wanted
    int64_t element_flops


cdef object execute(Loop loop, Array* arrays, object out):
    """Return the result array, or None, with nothing written, if the call is not a plain one.

    `arrays` holds the inputs, and has room for the output.
    """
    cdef Target target = current_target()
    cdef const tc_movers* movers = target.kernels.movers
    cdef int i, arity = loop.arity
    cdef Array* result = &arrays[arity]
    cdef Space space
    cdef Job job
    if out is None:
        if not layout.broadcast(&space, arrays, arity):
            return None
        out = layout.allocate(&space, loop.result_dtype)
        describe(result, <cnp.ndarray>out)
    elif not (describe(result, <cnp.ndarray>out) and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out)
              and layout.broadcast(&space, arrays, arity + 1) and is_safe_to_write(&space, arrays, arity)):
        return None
    if space.size == 0:
        return out

    if loop.uniform is not None and arrays[arity - 1].ndim == 0:
        loop = loop.uniform
    if space.ndim == 1 and space.size <= LONG_ROW and not tiles.wanted and run_short(loop, arrays, space.size, target):
        return out
    cdef int source, to
    for i in range(arity + 1):
        source, to = (arrays[i].dtype, loop.wanted[i]) if i < arity else (loop.produced, result.dtype)
        if source != to and movers.convert[source][to] == NULL:
            return None
        blocks.open_stream(&job.streams[i], &arrays[i], &space, space.order, space.ndim,
                           movers.convert[source][to], movers)
    job.kernel, job.arity, job.size = &target.kernels.map[loop.kernel_dtype][loop.row], arity, space.size

    cdef double cost_ns = plan(&job, loop.cost_ns * target.slowness)
    cdef Py_ssize_t count = parts_of(job.size, job.block)
    cdef int workers = workers_for(count, cost_ns)
    job.task_size = job.block * items_per_task(count, cost_ns, workers)
    job.ranges = NULL
    if tiles.wanted:
        job.element_flops = flops_of_rows[loop.row][size_of(loop.kernel_dtype) // 8] if loop.row < len(flops_of_rows) else 0
        job.ranges = tiles.new_ranges(workers)
    try:
        run_tasks(run_task, &job, parts_of(job.size, job.task_size), cost_ns, workers)
    finally:
        if job.ranges:
            tiles.end_ranges(job.ranges, workers)
    return out


cdef bint run_short(Loop loop, const Array* arrays, Py_ssize_t count, Target target) noexcept:
    """Run on scalars and packed vectors of the kernel's dtypes, where planning would take longest."""
    cdef const char* inputs[OPERANDS]
    cdef unsigned uniform = 0
    cdef int i
    for i in range(loop.arity + 1):
        if arrays[i].swapped or arrays[i].dtype != (loop.wanted[i] if i < loop.arity else loop.produced):
            return False
        if arrays[i].ndim == 0:
            uniform |= 1 << i
        elif arrays[i].shape[0] != count or arrays[i].strides[0] != size_of(arrays[i].dtype):
            return False
        inputs[i] = arrays[i].data
    cdef uint64_t mode = tc_enter_default_mode()
    tc_map(&target.kernels.map[loop.kernel_dtype][loop.row], inputs, uniform, arrays[loop.arity].data, count)
    tc_restore_mode(mode)
    return True


cdef bint is_safe_to_write(const Space* space, const Array* arrays, int arity) noexcept:
    cdef int i
    if not layout.fills(space, &arrays[arity]) or layout.overlaps_itself(&arrays[arity]):
        return False
    for i in range(arity):
        if space.size and layout.may_clobber(space, &arrays[arity], &arrays[i]):
            return False
    return True


cdef inline bint has_long_rows(const Stream* stream) noexcept nogil:
    return stream.ndim == 1 or stream.shape[0] >= LONG_ROW


cdef double plan(Job* job, double element_ns) noexcept:
    """Choose the block size, and return its estimated time."""
    cdef Py_ssize_t short_row = 1
    cdef const Stream* stream
    cdef int i
    job.uniform = 0
    for i in range(job.arity + 1):
        stream = &job.streams[i]
        if not has_long_rows(stream):
            short_row = max(short_row, stream.shape[0])
        elif stream.strides[0] == 0:
            job.uniform |= 1 << i
        if not (job.uniform >> i & 1 or stream.direct):
            element_ns += PACKING_PS * 1e-3
    # Whole short rows, so that a broadcast one is packed only once.
    job.block = BLOCK - BLOCK % short_row if short_row > 1 else BLOCK
    return element_ns * job.size


cdef void run_task(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Cursor[OPERANDS] cursors
    cdef Cursor* out = &cursors[job.arity]
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef Py_ssize_t count, first = index * job.task_size, left = min(job.task_size, job.size - first)
    cdef int64_t began = tiles.tc_now_ns() if job.ranges else 0
    cdef int i
    for i in range(job.arity + 1):
        blocks.start(&cursors[i], &job.streams[i])
        blocks.seek(&cursors[i], job.streams[i].data, first)

    while left:
        count = left
        for i in range(job.arity + 1):
            if not has_long_rows(&job.streams[i]):
                count = min(count, job.block)
            elif job.streams[i].direct or job.uniform >> i & 1:
                count = min(count, blocks.left_in_row(&cursors[i]))
            else:
                count = min(count, blocks.left_in_row(&cursors[i]), job.block)
        for i in range(job.arity):
            if job.uniform >> i & 1:
                inputs[i] = blocks.read(&cursors[i], 1)
                blocks.skip(&cursors[i], count - 1)
            else:
                inputs[i] = blocks.read(&cursors[i], count)
        if blocks.is_direct(out, count):
            run_kernel(job, inputs, blocks.place(out), count)
            blocks.skip(out, count)
        else:
            run_kernel(job, inputs, out.block.bytes, count)
            blocks.write(out, out.block.bytes, count)
        left -= count
    if job.ranges:
        count = min(job.task_size, job.size - first)
        tiles.end_task(&job.ranges[worker], began, count, count * job.element_flops)


cdef inline void run_kernel(const Job* job, const char** inputs, char* out, Py_ssize_t count) noexcept nogil:
    cdef int64_t began = tiles.tc_now_ns() if job.ranges else 0
    tc_map(job.kernel, inputs, job.uniform, out, count)
    if began:
        tiles.end_many(tiles.MICRO, began, parts_of(count, job.kernel.width), count, count * job.element_flops)
