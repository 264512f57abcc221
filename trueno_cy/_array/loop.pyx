"""The loop engine: a list of the elementwise kernels, run over blocks that stay in the cache.

A kernel holds no pointer to an array, and a loop binds it to the arrays of one call. A single
elementwise operation is a kernel too, whose other steps swap bytes and cast.
"""

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport tc_patch
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

from . cimport blocks, fp_errors, layout
from .arrays cimport is_complex, size_of
from .blocks cimport BLOCK, PACKING_PS, Cursor

cdef extern from * nogil:
    """
    // gcc deletes a function that does nothing but prefetch, unless it has a side effect.
    #define tc_prefetch(place) do { __builtin_prefetch(place); __asm__ volatile(""); } while (0)
    """
    void prefetch "tc_prefetch"(const void* place)

cdef enum:
    CACHE_BYTES = 28 * 1024  # for the blocks of a loop, in the first-level cache
    LONG_ROW = 48  # elements; shorter rows are packed side by side, and longer ones read where they lie
    LONG_EXACT_ROW = 256  # the same for an exact loop, which has fewer steps to share a block's cost
    PREFETCHED_FROM = 16 << 20  # bytes; prefetching slows a pass whose arrays are in the cache
    LINE = 64
    SHARED = 0
    PRIVATE = 1


cdef inline Py_ssize_t aligned(Py_ssize_t count, Py_ssize_t power_of_two) noexcept nogil:
    return (count + power_of_two - 1) & -power_of_two


cdef class Workspace:
    """The memory that loops need, kept from one to the next."""

    def __dealloc__(self):
        PyMem_RawFree(self.memory[SHARED])
        PyMem_RawFree(self.memory[PRIVATE])

    cdef char* reserve(self, int which, size_t size) except NULL:
        if size > self.sizes[which]:
            PyMem_RawFree(self.memory[which])
            self.memory[which], self.sizes[which] = <char*>PyMem_RawMalloc(size + LINE), size
            if self.memory[which] == NULL:
                self.sizes[which] = 0
                raise MemoryError
        return <char*>aligned(<Py_ssize_t>self.memory[which], LINE)

    cdef int bind(self, Loop* loop, const tc_copy_kernels* copiers) except -1:
        """Choose how each operand is read or written, and the size of a block."""
        cdef const Kernel* kernel = loop.kernel
        cdef int i, registers = kernel.slots + 1, strided = 0
        cdef Py_ssize_t table_bytes = aligned(kernel.slots * sizeof(char*), LINE), traffic = 0
        cdef Py_ssize_t axes = loop.space.ndim + 1
        cdef Py_ssize_t axes_bytes = aligned(2 * axes * sizeof(Py_ssize_t), LINE), row = 1
        cdef Py_ssize_t operand_bytes = axes_bytes + (sizeof(Stream) if axes > 2 else TC_MAX_VECTOR_BYTES)
        cdef char* spare = self.reserve(SHARED, table_bytes + (loop.input_count + loop.output_count) * operand_bytes)
        cdef Operand* operand
        loop.copiers, loop.constants = copiers, <char**>spare
        memset(spare, 0, table_bytes)
        spare += table_bytes
        for i in range(loop.input_count + loop.output_count):
            operand = &loop.operands[i]
            operand.size, operand.stream = size_of(operand.array.dtype), NULL
            operand.is_flat = (operand.array.ndim == 0 or loop.space.size == 1
                               or operand.shifts == NULL and is_flat(&loop.space, &operand.array))
            if operand.array.ndim == 0 and i < loop.input_count:
                memcpy(spare, operand.array.data, operand.size)
                if not kernel.is_single:
                    pad(spare, 1, TC_MAX_VECTOR_BYTES // operand.size, operand.size)
                loop.constants[operand.slot], spare, registers = spare, spare + TC_MAX_VECTOR_BYTES, registers - 1
                continue
            if not operand.is_flat:
                operand.strides, operand.lags, spare = <Py_ssize_t*>spare, <Py_ssize_t*>spare + axes, spare + axes_bytes
            traffic, strided = traffic + operand.size, strided + (not operand.is_flat)
            if not kernel.is_single:
                operand.end = operand.array.data + loop.space.size * operand.size if operand.is_flat else layout.end_of(&operand.array)
        loop.element_ns = kernel.element_ns if kernel.is_single else kernel.element_ns + 0.01 * traffic
        loop.ndim = loop.stream_count = 0
        if strided:
            merge_axes(loop)
        choose_access(loop)

        loop.block = ONE_BLOCK
        if loop.space.size > ONE_BLOCK:
            loop.block = BLOCK * max(4 // kernel.widest, 1)  # a cursor's block has room for more small elements
            if not loop.is_exact:
                loop.block = max(<Py_ssize_t>ONE_BLOCK, min(CACHE_BYTES // (kernel.widest * registers), loop.block) & -128)
            if strided and not loop.has_long_rows:
                row = open_streams(loop, <Stream*>spare) if loop.ndim > (1 if kernel.is_single else 2) else loop.shape[0]
                loop.ndim = 0 if loop.stream_count == strided else loop.ndim  # nothing reads the common index
            if row > 1 and row * kernel.grain <= loop.block:
                loop.block -= loop.block % (row * kernel.grain)  # so that a broadcast row is packed only once
        loop.prefetches = traffic * loop.space.size >= PREFETCHED_FROM and not loop.is_exact and kernel.steps.span < kernel.step_count
        # The extra line keeps the registers from sharing the low bits of their addresses.
        loop.register_bytes = aligned(aligned(loop.block, 64) * kernel.widest, TC_MAX_VECTOR_BYTES) + LINE
        loop.worker_bytes = aligned(2 * table_bytes + aligned(loop.input_count * sizeof(Held), LINE)
                                    + loop.stream_count * sizeof(Cursor) + registers * loop.register_bytes, 2 * LINE)
        return 0

    cdef int run(self, Loop* loop) except -1:
        cdef double cost_ns = loop.element_ns * loop.space.size
        cdef Py_ssize_t parts = ceil_div(loop.space.size, loop.block)
        cdef int workers = 1 if parts == 1 else workers_for(parts, cost_ns)
        loop.task_size = loop.block if parts == 1 else loop.block * items_per_task(parts, cost_ns, workers)
        loop.workers = self.reserve(PRIVATE, loop.worker_bytes * workers)
        loop.ranges = tiles.new_ranges(workers) if tiles.wanted and loop.kernel.is_single else NULL
        try:
            return run_tasks(run_task, loop, ceil_div(loop.space.size, loop.task_size), cost_ns, workers)
        finally:
            if loop.ranges:
                tiles.end_ranges(loop.ranges, workers)


cdef bint is_flat(const Space* space, const Array* array) noexcept:
    cdef Py_ssize_t stride = size_of(array.dtype)
    cdef int i, axis
    for i in range(space.ndim):
        axis = space.order[i]
        if space.shape[axis] > 1 and layout.stride_in(space, array, axis) != stride:
            return False
        stride *= space.shape[axis]
    return True


cdef void merge_axes(Loop* loop) noexcept:
    """Describe the operands that are not flat, with as few axes as suit them all."""
    cdef int place, axis, i, last, count = loop.input_count + loop.output_count
    cdef Operand* operand
    cdef bint merges
    for place in range(loop.space.ndim):
        axis, last = loop.space.order[place], loop.ndim - 1
        if loop.space.shape[axis] == 1:
            continue
        merges = last >= 0
        for i in range(count):
            operand = &loop.operands[i]
            if not operand.is_flat:
                operand.strides[last + 1] = layout.stride_in(&loop.space, &operand.array, axis)
                operand.lags[last + 1] = 0 if operand.shifts == NULL else operand.shifts[axis]
                merges = merges and not operand.lags[last] and operand.strides[last + 1] == operand.strides[last] * loop.shape[last]
        if not merges:
            loop.shape[last + 1], loop.ndim = loop.space.shape[axis], last + 2
            continue
        for i in range(count):
            if not loop.operands[i].is_flat:
                loop.operands[i].lags[last] = loop.operands[i].lags[last + 1] * loop.shape[last]
        loop.shape[last] *= loop.space.shape[axis]


cdef Py_ssize_t open_streams(Loop* loop, Stream* streams) noexcept:
    """Where the common rows are short, let each operand merge its own axes. Return the longest row that stays short."""
    cdef Py_ssize_t row = loop.shape[0]
    cdef Operand* operand
    for operand in loop.operands[:loop.input_count + loop.output_count]:
        if not operand.is_flat and operand.shifts == NULL:
            operand.stream, operand.cursor = &streams[loop.stream_count], loop.stream_count
            blocks.open_stream(operand.stream, &operand.array, &loop.space, loop.space.order, loop.space.ndim, NULL, loop.copiers)
            loop.stream_count += 1
            if operand.stream.shape[0] < LONG_EXACT_ROW:
                row = max(row, operand.stream.shape[0])
    return row


cdef void choose_access(Loop* loop) noexcept:
    """Decide whether blocks are padded, and whether rows are used where they lie or packed."""
    cdef const Kernel* kernel = loop.kernel
    cdef bint is_long = loop.ndim and loop.shape[0] >= LONG_EXACT_ROW
    cdef const Operand* operand
    cdef const Step* step
    cdef int i
    loop.is_exact = kernel.is_single or (kernel.step_count == 1 and kernel.steps.call.kernel != NULL
                                         and loop.input_count <= TC_MAX_INPUTS and (is_long or not loop.ndim))
    loop.has_long_rows, loop.is_zero_copy, loop.repeated = loop.is_exact and is_long, loop.is_exact and loop.output_count == 1, 0
    for i in range(loop.input_count + loop.output_count):
        operand = &loop.operands[i]
        loop.is_zero_copy &= operand.shifts == NULL and (i < loop.input_count or operand.writing != STAGED)
        if loop.is_exact and i < loop.input_count and operand != loop.mask and (
                operand.array.ndim == 0 or is_long and not operand.is_flat and operand.shifts == NULL and operand.strides[0] == 0):
            loop.repeated |= 1 << operand.slot
        elif operand.is_flat:
            continue
        elif operand.strides[0] == operand.size and (is_long if loop.is_exact else loop.shape[0] >= LONG_ROW):
            loop.has_long_rows |= loop.space.size > ONE_BLOCK
        else:
            loop.is_zero_copy = False
            if not (kernel.is_single and operand.strides[0] == operand.size):  # mostly a broadcast row, which is packed once
                loop.element_ns += PACKING_PS * 1e-3
    for step in kernel.steps[:kernel.step_count if kernel.is_single else 0]:
        if step.call.kernel == NULL and loop.repeated >> step.call.sources[0] & 1:
            loop.repeated |= 1 << step.target
        elif step.call.kernel == NULL:
            loop.element_ns, loop.is_zero_copy = loop.element_ns + PACKING_PS * 1e-3, False


cdef inline char* address_of(const Loop* loop, const Operand* operand, const Py_ssize_t* index) noexcept nogil:
    cdef char* place = operand.array.data
    cdef int axis
    for axis in range(loop.ndim):
        place += index[axis] * operand.strides[axis]
    for axis in range(loop.ndim if operand.shifts != NULL else 0):
        place += (loop.shape[axis] * (index[axis] < operand.lags[axis]) - operand.lags[axis]) * operand.strides[axis]
    return place


cdef inline Py_ssize_t left_in_row(const Loop* loop, const Operand* operand, const Py_ssize_t* index) noexcept nogil:
    return (operand.lags[0] if index[0] < operand.lags[0] else loop.shape[0]) - index[0]


cdef inline void advance(const Loop* loop, Py_ssize_t* index, Py_ssize_t count) noexcept nogil:
    cdef int axis
    for axis in range(loop.ndim):
        index[axis] += count
        if index[axis] < loop.shape[axis]:
            return
        count = 1 if index[axis] == loop.shape[axis] else index[axis] // loop.shape[axis]
        index[axis] -= count * loop.shape[axis]


cdef bint transfer(const Loop* loop, const Operand* operand, const Py_ssize_t* start, Py_ssize_t count, char* packed,
                   bint inward) noexcept nogil:
    """Gather or scatter elements, a rectangle at a time. Return whether one was enough."""
    cdef Py_ssize_t[NPY_MAXDIMS] moved
    cdef const Py_ssize_t* index = start
    cdef Py_ssize_t done = 0, rectangles = 0
    cdef tc_patch patch = tc_patch(NULL, 1, operand.strides[1], 0, operand.strides[0], NULL)
    while True:
        patch.data, patch.rows = address_of(loop, operand, index), 1
        patch.columns = min(count - done, left_in_row(loop, operand, index))
        if patch.columns == loop.shape[0] and loop.ndim > 1 and not operand.lags[1]:
            patch.rows = min((count - done) // patch.columns, loop.shape[1] - index[1])
        if inward:
            loop.copiers.gather(packed + done * operand.size, &patch, operand.size)
        else:
            loop.copiers.scatter(packed + done * operand.size, &patch, operand.size)
        done, rectangles = done + patch.rows * patch.columns, rectangles + 1
        if done == count:
            return rectangles == 1
        if rectangles == 1:
            index = <Py_ssize_t*>memcpy(moved, start, loop.ndim * sizeof(Py_ssize_t))
        advance(loop, moved, patch.rows * patch.columns)


# What an input's register holds from the last block. A broadcast row comes up again and again.
cdef struct Held:
    const char* place
    Py_ssize_t column, count


# One thread's state.
cdef struct Worker:
    const Loop* loop
    char** slots
    char** registers  # the memory of each slot, where that is not in an array
    Held* held
    Cursor* cursors
    char* spare
    char* produced  # where the first output's first element would be, if a reduction takes it
    Py_ssize_t first, count, padded  # the block
    Py_ssize_t index[NPY_MAXDIMS]  # of its first element
    unsigned unchanged  # in an exact loop, a bit for each slot that holds what it held for the last block
    bint pads  # the elements beyond a row's end have set flags, so they are not read any more


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Loop* loop = <Loop*>context
    cdef Py_ssize_t first = task * loop.task_size, count = min(loop.task_size, loop.space.size - first)
    cdef int64_t began = tiles.tc_now_ns() if loop.ranges else 0
    compute(loop, loop.workers + worker * loop.worker_bytes, first, first + count, NULL)
    if loop.ranges:
        tiles.end_task(&loop.ranges[worker], began, count, count * loop.kernel.element_flops)


cdef void produce(const void* context, char* scratch, Py_ssize_t first, Py_ssize_t count, char* out) noexcept nogil:
    """Compute any part of the first output, which is contiguous and has no memory, for a reduction."""
    cdef const Loop* loop = <const Loop*>context
    compute(loop, scratch, first, first + count, out - first * loop.operands[loop.input_count].size)


cdef inline void start(Worker* worker, const Loop* loop, char* scratch, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t table_bytes = aligned(loop.kernel.slots * sizeof(char*), LINE)
    cdef const Operand* operand
    cdef int i
    worker.loop, worker.first, worker.pads = loop, first, False
    worker.slots, worker.registers, worker.held = <char**>scratch, <char**>(scratch + table_bytes), <Held*>(scratch + 2 * table_bytes)
    scratch += 2 * table_bytes + aligned(loop.input_count * sizeof(Held), LINE)
    worker.cursors, scratch = <Cursor*>scratch, scratch + loop.stream_count * sizeof(Cursor)
    for operand in loop.operands[:loop.input_count + loop.output_count if loop.stream_count else 0]:
        if operand.stream != NULL:
            blocks.start(&worker.cursors[operand.cursor], operand.stream)
            blocks.seek(&worker.cursors[operand.cursor], operand.array.data, first)
    for i in range(loop.kernel.slots):
        worker.slots[i] = worker.registers[i] = loop.constants[i] if loop.constants[i] != NULL else scratch
        scratch += loop.register_bytes if loop.constants[i] == NULL else 0
    worker.spare = scratch
    for i in range(loop.input_count):
        worker.held[i].place = NULL
    for i in range(loop.ndim):
        worker.index[i] = first if first < loop.shape[i] else first % loop.shape[i]
        first = 0 if first < loop.shape[i] else first // loop.shape[i]


cdef inline void choose_block(Worker* worker, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    cdef const Loop* loop = worker.loop
    cdef Py_ssize_t count = end - worker.first if loop.is_zero_copy else min(loop.block, end - worker.first)
    cdef Py_ssize_t grain = 1 if loop.is_exact else loop.kernel.grain
    cdef const Cursor* cursor
    if loop.has_long_rows:
        count = min(count, loop.shape[0] - worker.index[0])
    elif loop.stream_count:
        for cursor in worker.cursors[:loop.stream_count if loop.is_exact else 0]:
            if cursor.stream.direct and cursor.stream.shape[0] >= LONG_EXACT_ROW:
                count = min(count, blocks.left_in_row(cursor))
    elif loop.ndim == 0 and count & grain - 1:  # the end of flat arrays, where padding would take copies
        if not loop.updates and count < grain <= end - begin:
            worker.first, count = end - grain, grain
        elif count > grain and (loop.space.size > ONE_BLOCK or not loop.updates):
            count &= -grain
    worker.count, worker.padded = count, aligned(count, grain)


cdef inline char* place_of(const Worker* worker, const Operand* operand) noexcept nogil:
    """Return where the block of an operand lies, or NULL if that is not in one piece."""
    if operand.is_flat:
        return (worker.produced if operand.array.data == NULL else operand.array.data) + worker.first * operand.size
    if operand.stream != NULL:
        return blocks.place(&worker.cursors[operand.cursor]) if blocks.is_direct(&worker.cursors[operand.cursor], worker.count) else NULL
    if operand.strides[0] != operand.size or worker.count > left_in_row(worker.loop, operand, worker.index):
        return NULL
    return address_of(worker.loop, operand, worker.index)


cdef inline bint pack(Worker* worker, const Operand* operand, Held* held, char* own) noexcept nogil:
    """Gather a block into its register. Return whether it was there already."""
    cdef const Loop* loop = worker.loop
    cdef const char* place = address_of(loop, operand, worker.index)
    cdef Py_ssize_t column = worker.index[0] if operand.strides[0] or not loop.has_long_rows else 0
    if held.place == place and held.column == column and held.count == worker.count and (
            worker.count <= left_in_row(loop, operand, worker.index) or loop.ndim == 2 and operand.strides[1] == 0):
        return True
    held.place, held.column, held.count = place, column, worker.count
    if not transfer(loop, operand, worker.index, worker.count, own, True) and loop.ndim > 2:
        held.place = NULL
    if not loop.is_exact:
        pad(own, worker.count, worker.padded, operand.size)
    return False


cdef inline char* read_stream(Worker* worker, const Operand* operand) noexcept nogil:
    """Pack a block that is not in one piece."""
    cdef Cursor* cursor = &worker.cursors[operand.cursor]
    cdef Held held = Held(cursor.held_row, cursor.held_column, cursor.held_count)
    cdef char* place = <char*>blocks.read(cursor, worker.count)
    if not worker.loop.is_exact:
        pad(place, worker.count, worker.padded, operand.size)
    elif (place == worker.slots[operand.slot] and held.count == cursor.held_count == worker.count
          and held.place == cursor.held_row and held.column == cursor.held_column):
        worker.unchanged |= 1 << operand.slot
    return place


cdef inline void load(Worker* worker) noexcept nogil:
    """Point the inputs' slots at whole vectors, and the outputs' into their arrays where whole vectors fit."""
    cdef const Loop* loop = worker.loop
    cdef const Operand* operand
    cdef char* place
    cdef char* own
    cdef Held* held
    cdef int i
    worker.unchanged = 0
    for i in range(loop.input_count):
        operand, held = &loop.operands[i], &worker.held[i]
        if operand.array.ndim == 0:
            continue
        place, own = place_of(worker, operand), worker.registers[operand.slot]
        if operand.is_flat and loop.is_exact:
            worker.slots[operand.slot] = place
            continue
        if place != NULL and operand.stream != NULL:
            blocks.skip(&worker.cursors[operand.cursor], worker.count)
        if place == NULL and operand.stream != NULL:
            place, held.place = read_stream(worker, operand), NULL
        elif place == NULL and loop.repeated and loop.repeated >> operand.slot & 1:
            place = address_of(loop, operand, worker.index)
        elif place == NULL:
            place = own
            if pack(worker, operand, held, own) and loop.is_exact:
                worker.unchanged |= 1 << operand.slot
        elif loop.is_exact:
            worker.unchanged |= (held.place == place and held.column < 0 and held.count == worker.count) << operand.slot
            held[0] = Held(place, -1, worker.count)
        elif (worker.pads and worker.padded != worker.count or operand.writing == STAGED and <size_t>place % LINE
              or operand.end - place < aligned(worker.padded * operand.size, TC_MAX_VECTOR_BYTES)):
            place, held.place = <char*>memcpy(own, place, worker.count * operand.size), NULL
            pad(own, worker.count, worker.padded, operand.size)
        worker.slots[operand.slot] = place
    for i in range(loop.input_count, loop.input_count + loop.output_count):
        operand = &loop.operands[i]
        if operand.writing != STAGED:
            place = NULL
            if (loop.is_exact or operand.writing in (EXACT, IN_PLACE)
                    or worker.padded == worker.count and not worker.count * operand.size % TC_MAX_VECTOR_BYTES):
                place = place_of(worker, operand)
            worker.slots[operand.slot] = worker.registers[operand.slot] if place == NULL else place


cdef inline void store(Worker* worker) noexcept nogil:
    cdef const Operand* output
    cdef char* place
    cdef int i
    for i in range(worker.loop.output_count):
        output = &worker.loop.operands[worker.loop.input_count + i]
        place = place_of(worker, output)
        if output.stream != NULL and place == worker.slots[output.slot]:
            blocks.skip(&worker.cursors[output.cursor], worker.count)
        elif output.stream != NULL:
            blocks.write(&worker.cursors[output.cursor], worker.slots[output.slot], worker.count)
        elif place == NULL:
            transfer(worker.loop, output, worker.index, worker.count, worker.slots[output.slot], False)
        elif place != worker.slots[output.slot]:
            memcpy(place, worker.slots[output.slot], worker.count * output.size)


cdef inline void run_call(const Call* call, const Worker* worker, char* out, Py_ssize_t count) noexcept nogil:
    cdef const char* inputs[TC_MAX_INPUTS]
    inputs[0], inputs[1], inputs[2] = worker.slots[call.sources[0]], worker.slots[call.sources[1]], worker.slots[call.sources[2]]
    tc_elementwise_whole(call.kernel, inputs, call.advances, out, count + call.kernel.width - 1)


cdef inline void run_step(const Step* step, const Worker* worker, char* out) noexcept nogil:
    cdef const char* source = worker.slots[step.call.sources[0]]
    cdef Py_ssize_t count = worker.count if step.is_final else worker.padded
    if step.call.kernel != NULL:
        run_call(&step.call, worker, out, worker.padded)
    elif step.gather != NULL:
        step.gather(step.context, out, worker.first, worker.count)
        pad(out, worker.count, count, step.size)
    elif step.convert != NULL:
        step.convert(out, source, count)
    elif step.uniform:
        memcpy(out, source, step.size)
        pad(out, 1, count, step.size)
    else:
        memcpy(out, source, count * step.size)


cdef inline void fetch_ahead(const Worker* worker, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    cdef const Loop* loop = worker.loop
    cdef const Operand* operand
    cdef const char* place
    cdef const char* last
    cdef int i
    for i in range(loop.input_count + loop.output_count):
        operand = &loop.operands[i]
        if operand.array.ndim and operand.is_flat and operand.array.data != NULL:
            place, last = operand.array.data + begin * operand.size, operand.array.data + end * operand.size
            while place < last:
                prefetch(place)
                place += LINE


cdef inline void run_steps(const Worker* worker) noexcept nogil:
    cdef const Step* step = worker.loop.kernel.steps
    cdef const Step* end = step + worker.loop.kernel.step_count - worker.loop.kernel.ends_in_place
    # Each step asks for its share of the next block, so that memory works while the steps do.
    cdef Py_ssize_t ahead = worker.first + worker.count, horizon = ahead, share = 0
    if worker.loop.prefetches and step < end:
        horizon, share = ahead + worker.count, aligned(worker.count // (end - step) + 1, 16)
    while step < end:
        if ahead < horizon:
            fetch_ahead(worker, ahead, min(ahead + share * step.span, horizon))
            ahead += share * step.span
        if step.span > 1:
            step.chain.run(step.links, worker.slots, worker.padded)
        else:
            run_step(step, worker, worker.slots[step.target])
        step += step.span


cdef inline void run_last_step(const Worker* worker) noexcept nogil:
    """It writes no element beyond the block."""
    cdef const Loop* loop = worker.loop
    cdef int source, errors, last = loop.kernel.step_count - 1
    cdef const Step* step = &loop.kernel.steps[last]
    cdef const char* inputs[TC_MAX_INPUTS]
    if worker.count & step.call.kernel.width - 1:
        for source in range(TC_MAX_INPUTS):
            inputs[source] = worker.slots[step.call.sources[source]]
        tc_elementwise(step.call.kernel, inputs, step.uniform, worker.slots[step.target], worker.count)
    else:
        run_call(&step.call, worker, worker.slots[step.target], worker.count)
    errors = fp_errors.take_flags() & loop.wanted_errors if loop.wanted_errors else 0
    if errors:
        fp_errors.atomic_or(&loop.errors[last], errors & fp_errors.possible_errors(step.row, step.dtype))


cdef inline void run_exact_steps(Worker* worker) noexcept nogil:
    """No step overwrites a value or computes a stray element, so each is checked as it ends, and none runs again."""
    cdef const Loop* loop = worker.loop
    cdef const Step* step
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef char* out
    cdef unsigned uniform
    cdef int i, source, errors
    cdef int64_t began
    for i in range(loop.kernel.step_count):
        step, uniform = &loop.kernel.steps[i], 0
        out = worker.slots[step.target]
        for source in range(TC_MAX_INPUTS):
            inputs[source] = worker.slots[step.call.sources[source]]
            uniform |= (loop.repeated >> step.call.sources[source] & 1) << source
        if step.call.kernel != NULL:
            began = tiles.begin() if loop.kernel.is_single else 0
            tc_elementwise(step.call.kernel, inputs, uniform, out, worker.count)
            if began:
                tiles.end_many(tiles.MICRO, began, ceil_div(worker.count, step.call.kernel.width), worker.count,
                               worker.count * loop.kernel.element_flops)
        elif worker.unchanged >> step.call.sources[0] & 1:
            worker.unchanged |= 1 << step.target
        elif step.convert != NULL:
            step.convert(out, inputs[0], 1 if uniform else worker.count)
        else:
            blocks.swap_parts(loop.copiers, out, inputs[0], 1 if uniform else worker.count, step.size, 1 + is_complex(step.dtype))
        if not loop.wanted_errors or step.call.kernel == NULL and not fp_errors.narrows(step.dtype, step.result_dtype):
            continue
        errors = fp_errors.take_flags() & loop.wanted_errors
        if errors:
            errors &= ~fp_errors.atomic_read(&loop.errors[i])
        if errors and step.call.kernel != NULL:
            errors = errors_of_call(step.row, step.dtype, inputs, uniform, out, worker.count, errors,
                                    NULL if loop.mask == NULL else worker.slots[loop.mask.slot])
        if errors:
            fp_errors.atomic_or(&loop.errors[i], errors)


cdef int errors_of_call(int row, int dtype, const char** inputs, unsigned uniform, const char* out, Py_ssize_t count, int flags,
                        const char* mask) noexcept nogil:
    """Return the errors behind the flags that a kernel set for just these elements."""
    if mask == NULL and fp_errors.has_exact_flags(row, dtype):
        return flags & fp_errors.possible_errors(row, dtype)
    return fp_errors.errors_of(row, dtype, inputs, uniform, out, count, flags, mask)


cdef inline int errors_of_cast(const Step* step, const char* source, const Worker* worker) noexcept nogil:
    """Convert once more, without the padding."""
    if not fp_errors.narrows(step.dtype, step.result_dtype):
        return 0
    step.convert(worker.spare, source, worker.count)
    return fp_errors.take_flags()


cdef void find_errors(Worker* worker) noexcept nogil:
    """Run the steps again, one by one, and ask the values what NumPy would report."""
    cdef const Loop* loop = worker.loop
    cdef const Step* step
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef int i, source, suspected, found
    for i in range(loop.kernel.step_count - loop.kernel.ends_in_place):
        step = &loop.kernel.steps[i]
        run_step(step, worker, worker.spare)
        suspected = fp_errors.take_flags() & loop.wanted_errors & ~fp_errors.atomic_read(&loop.errors[i])
        if suspected:
            for source in range(TC_MAX_INPUTS):
                inputs[source] = worker.slots[step.call.sources[source]]
            if step.call.kernel != NULL:
                found = fp_errors.errors_of(step.row, step.dtype, inputs, step.uniform, worker.spare, worker.count, suspected)
            else:
                found = errors_of_cast(step, inputs[0], worker) & suspected
            fp_errors.atomic_or(&loop.errors[i], found)
            worker.pads |= found != suspected and worker.padded != worker.count
        memcpy(worker.slots[step.target], worker.spare, (worker.count if step.is_final else worker.padded) * step.size)


cdef void compute(const Loop* loop, char* scratch, Py_ssize_t first, Py_ssize_t end, char* produced) noexcept nogil:
    cdef Worker worker
    start(&worker, loop, scratch, first)
    worker.produced = produced
    if loop.wanted_errors:  # otherwise the flags are the caller's to read
        fp_errors.take_flags()
    while worker.first < end:
        choose_block(&worker, first, end)
        load(&worker)
        if loop.is_exact:
            run_exact_steps(&worker)
        else:
            run_steps(&worker)
            if loop.wanted_errors and fp_errors.take_flags() & loop.wanted_errors:
                find_errors(&worker)
            if loop.kernel.ends_in_place:
                run_last_step(&worker)
        if not loop.is_zero_copy:
            store(&worker)
        worker.first += worker.count
        if worker.first < end:
            advance(loop, worker.index, worker.count)
