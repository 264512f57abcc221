"""The block executor: runs one elementwise kernel over broadcast arrays, on every thread."""

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport code_of_dtype, from_ndarray, size_of
from trueno_cy._array.blocks cimport BLOCK, PACKING_PS, Cursor, Stream
from trueno_cy._array.fp_errors cimport (
    atomic_or, atomic_read, errors_of, has_exact_flags, narrows, possible_errors, take_flags,
)
from trueno_cy._array.layout cimport Space
from trueno_cy._dispatch.error_log cimport ErrorLog, current_log
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport Target, current_target, tc_elementwise_kernel, tc_copy_kernels
from trueno_cy._runtime.threads cimport (
    items_per_task, ceil_div, run_tasks, tc_enter_default_mode, tc_restore_mode, workers_for,
)

cdef extern from "elementwise/elementwise.h" nogil:
    void tc_elementwise(const tc_elementwise_kernel* kernel, const char** inputs, unsigned uniform, char* out, ptrdiff_t count)

cnp.import_array()

cdef enum:
    LONG_ROW = 256  # shorter rows are packed side by side, to fill vectors and save calls
    OPERANDS = TC_MAX_INPUTS + 1
    CAST_IN_ADVANCE = 8192  # NumPy casts vectors up to this length before the call, and says so in a warning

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

    def run(self, inputs, cnp.ndarray out, cnp.ndarray mask=None):
        """Run on arrays of any class; return the result, or None if that needs NumPy's help."""
        cdef Array[OPERANDS] arrays
        if len(inputs) != self.arity:
            raise TypeError(f"expected {self.arity} inputs, got {len(inputs)}")
        for i, source in enumerate(inputs):
            if source is None or not from_ndarray(&arrays[i], source):
                return None
        return execute(self, arrays, out, mask)


# The search for floating-point errors.
cdef struct Check:
    int row, dtype
    int wanted, of_kernel  # the latter are those of the former that the kernel can give
    bint by_value  # the flags are not enough
    bint spares_input  # `out` is an input, which must outlast the check of its block
    bint narrows_input, narrows_output, is_masked
    Stream mask
    int errors, input_errors  # found so far, by any thread


cdef struct Job:
    const tc_elementwise_kernel* kernel
    int arity
    Py_ssize_t size, block, task_size
    unsigned uniform  # a bit for each input that is constant along its long rows
    Stream streams[OPERANDS]
    tiles.Range* ranges  # NULL unless tiles are wanted
    int64_t element_flops
    Check check


cdef object execute(Loop loop, Array* arrays, object out, object mask=None):
    """Return the result array, or None, with nothing written, if the call is not for the fast path.

    `arrays` holds the inputs, and has room for the output. Every element is computed, but only those
    that a `mask` selects can have floating-point errors. It has the result's shape, unless either is 0-d.
    """
    cdef Target target = current_target()
    cdef const tc_copy_kernels* copiers = target.kernels.copiers
    cdef int i, arity = loop.arity
    cdef Array* result = &arrays[arity]
    cdef Space space
    cdef Job job
    if out is None:
        if not layout.broadcast(&space, arrays, arity):
            return None
        out = layout.allocate(&space, loop.result_dtype)
        from_ndarray(result, <cnp.ndarray>out)
    elif not (from_ndarray(result, <cnp.ndarray>out) and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>out)
              and layout.broadcast(&space, arrays, arity + 1) and is_safe_to_write(&space, arrays, arity)):
        return None
    if space.size == 0:
        return out

    if loop.uniform is not None and arrays[arity - 1].ndim == 0:
        loop = loop.uniform
    cdef ErrorLog* log = current_log()
    plan_check(&job.check, loop, arrays, log.wanted if log.is_elementwise else 0)
    if mask is not None and job.check.wanted:
        mask_check(&job.check, mask, &space, copiers)
    if (space.ndim == 1 and space.size <= LONG_ROW and not tiles.wanted and not job.check.is_masked
            and run_short(loop, arrays, space.size, target, &job.check)):
        log.errors |= job.check.errors
        return out
    cdef int source, to
    for i in range(arity + 1):
        source, to = (arrays[i].dtype, loop.wanted[i]) if i < arity else (loop.produced, result.dtype)
        if source != to and copiers.convert[source][to] == NULL:
            return None
        blocks.open_stream(&job.streams[i], &arrays[i], &space, space.order, space.ndim,
                           copiers.convert[source][to], copiers)
    job.kernel, job.arity, job.size = &target.kernels.elementwise[loop.kernel_dtype][loop.row], arity, space.size

    cdef double cost_ns = plan(&job, loop.cost_ns * target.slowness)
    cdef Py_ssize_t count = ceil_div(job.size, job.block)
    cdef int workers = workers_for(count, cost_ns)
    job.task_size = job.block * items_per_task(count, cost_ns, workers)
    job.ranges = NULL
    if tiles.wanted:
        job.element_flops = flops_of_rows[loop.row][size_of(loop.kernel_dtype) // 8] if loop.row < len(flops_of_rows) else 0
        job.ranges = tiles.new_ranges(workers)
    try:
        run_tasks(run_task, &job, ceil_div(job.size, job.task_size), cost_ns, workers)
    finally:
        if job.ranges:
            tiles.end_ranges(job.ranges, workers)
    log.errors |= job.check.errors
    if job.check.input_errors and mask is None and is_cast_in_advance(loop, arrays):
        log.cast_errors |= job.check.input_errors
    elif possible_errors(loop.row, loop.kernel_dtype):  # NumPy's other loops clear the flags of a cast
        log.errors |= job.check.input_errors
    return out


cdef inline void plan_check(Check* check, Loop loop, const Array* arrays, int wanted) noexcept:
    cdef int i
    check.wanted, check.of_kernel, check.errors, check.input_errors = wanted, 0, 0, 0
    check.spares_input = check.narrows_input = check.narrows_output = check.is_masked = False
    if not wanted:
        return
    check.row, check.dtype = loop.row, loop.kernel_dtype
    check.of_kernel = wanted & possible_errors(check.row, check.dtype)
    check.by_value = check.of_kernel and not has_exact_flags(check.row, check.dtype)
    for i in range(loop.arity):
        check.spares_input |= check.by_value and arrays[i].data == arrays[loop.arity].data
        check.narrows_input |= arrays[i].dtype != loop.wanted[i] and narrows(arrays[i].dtype, loop.wanted[i])
    check.narrows_output = loop.produced != arrays[loop.arity].dtype and narrows(loop.produced, arrays[loop.arity].dtype)


cdef int mask_check(Check* check, cnp.ndarray mask, const Space* space, const tc_copy_kernels* copiers) except -1:
    cdef Array selector
    if space.ndim == 0 or cnp.PyArray_NDIM(mask) == 0:
        check.of_kernel = check.of_kernel if mask.any() else 0
        return 0
    from_ndarray(&selector, mask)
    if mask.dtype != bool or not layout.fills(space, &selector):
        raise ValueError("mask must be a bool array of the result's shape")
    blocks.open_stream(&check.mask, &selector, space, space.order, space.ndim, NULL, copiers)
    check.is_masked = check.by_value = True
    return 0


cdef bint is_cast_in_advance(Loop loop, const Array* arrays) noexcept:
    cdef int i
    for i in range(loop.arity):
        if arrays[i].dtype != loop.wanted[i] and arrays[i].ndim and (arrays[i].ndim > 1 or arrays[i].shape[0] > CAST_IN_ADVANCE):
            return False
    return True


cdef inline void check_block(Check* check, const char** inputs, unsigned uniform, const char* out, Py_ssize_t first,
                             Py_ssize_t count) noexcept nogil:
    cdef int errors = take_flags() & check.of_kernel
    if errors:
        errors &= ~atomic_read(&check.errors)
    if errors and check.is_masked:
        errors = masked_errors(check, inputs, uniform, out, first, count, errors)
    elif errors and check.by_value:
        errors = errors_of(check.row, check.dtype, inputs, uniform, out, count, errors)
    if errors:
        atomic_or(&check.errors, errors)


cdef int masked_errors(const Check* check, const char** inputs, unsigned uniform, const char* out, Py_ssize_t first,
                       Py_ssize_t count, int suspected) noexcept nogil:
    cdef Cursor mask
    blocks.start(&mask, &check.mask)
    blocks.seek(&mask, check.mask.data, first)
    return errors_of(check.row, check.dtype, inputs, uniform, out, count, suspected, blocks.read(&mask, count))


cdef inline void check_cast(int* found, int wanted) noexcept nogil:
    cdef int errors = take_flags() & wanted
    if errors:
        atomic_or(found, errors)


cdef bint run_short(Loop loop, const Array* arrays, Py_ssize_t count, Target target, Check* check) noexcept:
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
    cdef double[LONG_ROW] spare
    cdef char* out = <char*>spare if check.spares_input else arrays[loop.arity].data
    if check.of_kernel:
        take_flags()
    tc_elementwise(&target.kernels.elementwise[loop.kernel_dtype][loop.row], inputs, uniform, out, count)
    if check.of_kernel:
        check_block(check, inputs, uniform, out, 0, count)
    if check.spares_input:
        memcpy(arrays[loop.arity].data, out, count * size_of(loop.produced))
    tc_restore_mode(mode)
    return True


cdef bint is_safe_to_write(const Space* space, const Array* arrays, int arity) noexcept:
    return layout.fills(space, &arrays[arity]) and layout.may_write(&arrays[arity], arrays, arity, arity)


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
    cdef Job* job = <Job*>context
    cdef Check* check = &job.check
    cdef char* target
    cdef bint is_direct
    cdef Cursor[OPERANDS] cursors
    cdef Cursor* out = &cursors[job.arity]
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef Py_ssize_t count, first = index * job.task_size, left = min(job.task_size, job.size - first)
    cdef int64_t began = tiles.tc_now_ns() if job.ranges else 0
    cdef int i
    for i in range(job.arity + 1):
        blocks.start(&cursors[i], &job.streams[i])
        blocks.seek(&cursors[i], job.streams[i].data, first)

    cdef Py_ssize_t end = first + left
    if check.wanted:
        take_flags()
    while left:
        count = min(left, job.block) if check.spares_input or check.is_masked else left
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
        if check.narrows_input:
            check_cast(&check.input_errors, check.wanted)
        is_direct = blocks.is_direct(out, count) and not check.spares_input
        target = blocks.place(out) if is_direct else out.block.bytes
        run_kernel(job, inputs, target, count)
        if check.wanted:
            check_block(check, inputs, job.uniform, target, end - left, count)
        if is_direct:
            blocks.skip(out, count)
        else:
            blocks.write(out, target, count)
        if check.narrows_output:
            check_cast(&check.errors, check.wanted)
        left -= count
    if job.ranges:
        count = min(job.task_size, job.size - first)
        tiles.end_task(&job.ranges[worker], began, count, count * job.element_flops)


cdef inline void run_kernel(const Job* job, const char** inputs, char* out, Py_ssize_t count) noexcept nogil:
    cdef int64_t began = tiles.tc_now_ns() if job.ranges else 0
    tc_elementwise(job.kernel, inputs, job.uniform, out, count)
    if began:
        tiles.end_many(tiles.MICRO, began, ceil_div(count, job.kernel.width), count, count * job.element_flops)
