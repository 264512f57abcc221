"""The fused loop: a list of the elementwise kernels, run over blocks that stay in the cache.

A kernel holds no pointer to an array, and a loop binds it to the arrays of one call.
"""

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from trueno_cy._core cimport blocks, fp_errors, layout
from trueno_cy._core.arrays cimport size_of
from trueno_cy._core.blocks cimport BLOCK, PACKING_PS, Cursor
from trueno_cy._core.kernels cimport tc_patch
from trueno_cy._core.panels cimport aligned
from trueno_cy._core.threads cimport items_per_task, parts_of, run_tasks, workers_for

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* place)

cdef enum:
    CACHE_BYTES = 28 * 1024  # for the blocks of a loop, in the first-level cache
    LONG_ROW = 48  # elements; shorter rows are packed side by side, and longer ones read where they lie
    PREFETCHED_FROM = 4 << 20  # bytes
    LINE = 64
    SHARED = 0
    PRIVATE = 1


cdef class Workspace:
    """The memory that loops need, kept from one to the next."""

    def __dealloc__(self):
        PyMem_RawFree(self.memory[SHARED])
        PyMem_RawFree(self.memory[PRIVATE])

    cdef char* reserve(self, int which, size_t size) except NULL:
        if size >= self.sizes[which]:
            PyMem_RawFree(self.memory[which])
            self.memory[which], self.sizes[which] = <char*>PyMem_RawMalloc(size + LINE), size
            if self.memory[which] == NULL:
                self.sizes[which] = 0
                raise MemoryError
        return <char*>aligned(<Py_ssize_t>self.memory[which], LINE)

    cdef int bind(self, Loop* loop, const tc_movers* movers) except -1:
        """Choose how each operand is read or written, and the size of a block."""
        cdef const Kernel* kernel = loop.kernel
        cdef int i, count = loop.input_count + loop.output_count, arrays = 0, constants = 0
        cdef Py_ssize_t table_bytes = aligned(kernel.slots * sizeof(char*), LINE), traffic = 0, short_row = 1
        cdef char* spare = self.reserve(SHARED, table_bytes + count * aligned(sizeof(Stream), LINE))
        cdef Operand* operand
        loop.movers, loop.constants, loop.stream_count, loop.element_ns = movers, <char**>spare, 0, kernel.element_ns
        memset(spare, 0, table_bytes)
        spare += table_bytes
        for i in range(count):
            operand = &loop.inputs[i] if i < loop.input_count else &loop.outputs[i - loop.input_count]
            operand.stream = NULL
            if operand.array.ndim == 0:
                memcpy(spare, operand.array.data, size_of(operand.array.dtype))
                pad(spare, 1, TC_MAX_VECTOR_BYTES // size_of(operand.array.dtype), size_of(operand.array.dtype))
                loop.constants[operand.slot] = spare
                spare += TC_MAX_VECTOR_BYTES
                constants += 1
                continue
            arrays += 1
            traffic += size_of(operand.array.dtype)
            loop.element_ns += 0.01 * size_of(operand.array.dtype)
            if operand.shifts == NULL and is_flat(&loop.space, &operand.array):
                operand.end = operand.array.data + loop.space.size * size_of(operand.array.dtype)
                continue
            operand.stream, operand.end = <Stream*>spare, layout.end_of(&operand.array)
            spare += aligned(sizeof(Stream), LINE)
            loop.stream_count += 1
            if operand.shifts == NULL:
                blocks.open_stream(operand.stream, &operand.array, &loop.space, loop.space.order, loop.space.ndim, NULL, movers)
            else:
                open_rolled(operand, &loop.space)
            if operand.stream.shape[0] < LONG_ROW:
                short_row = max(short_row, operand.stream.shape[0])
            if operand.stream.shape[0] < LONG_ROW or not operand.stream.direct:
                loop.element_ns += PACKING_PS * 1e-3

        loop.block = BLOCK if loop.space.size > ONE_BLOCK else ONE_BLOCK
        if loop.space.size > ONE_BLOCK:
            loop.block = CACHE_BYTES // (kernel.widest * (kernel.slots - constants + 1))
            loop.block = max(<Py_ssize_t>ONE_BLOCK, min(loop.block, <Py_ssize_t>BLOCK) & -64)
            if short_row * kernel.grain <= loop.block:  # whole rows, so that a broadcast one is packed only once
                loop.block -= loop.block % (short_row * kernel.grain)
        loop.prefetches = traffic * loop.space.size >= PREFETCHED_FROM
        # The extra line keeps the registers from sharing the low bits of their addresses.
        loop.register_bytes = aligned(aligned(loop.block, 64) * kernel.widest, TC_MAX_VECTOR_BYTES) + LINE
        loop.worker_bytes = aligned(loop.stream_count * sizeof(Cursor) + 2 * table_bytes
                                    + (kernel.slots - constants + 1) * loop.register_bytes, 2 * LINE)
        return 0

    cdef int run(self, Loop* loop) except -1:
        cdef double cost_ns = loop.element_ns * loop.space.size
        cdef Py_ssize_t parts = parts_of(loop.space.size, loop.block)
        cdef int workers = 1 if parts == 1 else workers_for(parts, cost_ns)
        loop.task_size = loop.block if parts == 1 else loop.block * items_per_task(parts, cost_ns, workers)
        loop.workers = self.reserve(PRIVATE, loop.worker_bytes * workers)
        return run_tasks(run_task, loop, parts_of(loop.space.size, loop.task_size), cost_ns, workers)


cdef Producer producer_of(const Loop* loop) noexcept:
    """Let a reduction compute any part of the first output, which is contiguous and has no memory."""
    return Producer(produce, loop, loop.worker_bytes, loop.element_ns)


cdef bint is_flat(const Space* space, const Array* array) noexcept:
    cdef Py_ssize_t stride = size_of(array.dtype)
    cdef int i, axis
    for i in range(space.ndim):
        axis = space.order[i]
        if space.shape[axis] > 1 and layout.stride_in(space, array, axis) != stride:
            return False
        stride *= space.shape[axis]
    return True


cdef void open_rolled(Operand* operand, const Space* space) noexcept:
    """Describe the axes in the loop's order. The stream's `offsets` hold their shifts."""
    cdef Stream* stream = operand.stream
    cdef int i, axis, last = -1
    stream.size = size_of(operand.array.dtype)
    for i in range(space.ndim):
        axis = space.order[i]
        if space.shape[axis] == 1:
            continue
        if last >= 0 and stream.offsets[last] == 0 and operand.array.strides[axis] == stream.strides[last] * stream.shape[last]:
            stream.offsets[last] = operand.shifts[axis] * stream.shape[last]
            stream.shape[last] *= space.shape[axis]
        else:
            last += 1
            stream.shape[last], stream.strides[last] = space.shape[axis], operand.array.strides[axis]
            stream.offsets[last] = operand.shifts[axis]
    stream.ndim, stream.direct = last + 1, stream.strides[0] == stream.size


cdef const char* read_rolled(const Loop* loop, const Operand* operand, Py_ssize_t first, Py_ssize_t count,
                             char* buffer) noexcept nogil:
    cdef const Stream* stream = operand.stream
    cdef Py_ssize_t done = 0, rest, index, source
    cdef tc_patch patch = tc_patch(NULL, 1, 0, 0, stream.strides[0], NULL)
    cdef int axis
    while done < count:
        patch.data, rest = operand.array.data, first + done
        for axis in range(stream.ndim):
            index, rest = rest % stream.shape[axis], rest // stream.shape[axis]
            source = index - stream.offsets[axis] + (stream.shape[axis] if index < stream.offsets[axis] else 0)
            patch.data += source * stream.strides[axis]
            if axis == 0:
                patch.columns = min(count - done, stream.shape[0] - max(index, source))
        if patch.columns == count and stream.direct:
            return patch.data
        loop.movers.gather(buffer + done * stream.size, &patch, stream.size)
        done += patch.columns
    return buffer


cdef void pad(char* elements, Py_ssize_t count, Py_ssize_t padded, int size) noexcept nogil:
    """Repeat the first element, which keeps the kernels to the paths that the data takes anyway."""
    cdef uint64_t pattern
    cdef uint32_t word
    cdef uint16_t half
    if size == 8:
        memcpy(&pattern, elements, 8)
    elif size == 4:
        memcpy(&word, elements, 4)
        pattern = word * 0x100000001ULL
    elif size == 2:
        memcpy(&half, elements, 2)
        pattern = half * 0x1000100010001ULL
    else:
        pattern = <unsigned char>elements[0] * 0x0101010101010101ULL
    cdef uint64_t[4] patterns = [pattern, pattern, pattern, pattern]
    cdef char* start = elements + count * size
    cdef char* place = elements + padded * size
    while place - start >= 32:
        place -= 32
        memcpy(place, patterns, 32)
    while place - start >= 8:
        place -= 8
        memcpy(place, patterns, 8)
    if place != start:
        memcpy(start, patterns, place - start)


# One thread's state.
cdef struct Worker:
    const Loop* loop
    Cursor* cursors
    char** slots
    char** registers  # the memory of each slot, where that is not in an array
    char* spare
    char* produced  # where the output's first element would be, if a reduction takes it
    Py_ssize_t first, count, padded  # the block
    bint pads  # the elements beyond a row's end have set flags, so they are not read any more


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Loop* loop = <Loop*>context
    cdef Py_ssize_t first = task * loop.task_size
    compute(loop, loop.workers + worker * loop.worker_bytes, first, min(first + loop.task_size, loop.space.size), NULL)


cdef void produce(const void* context, char* scratch, Py_ssize_t first, Py_ssize_t count, char* out) noexcept nogil:
    cdef const Loop* loop = <const Loop*>context
    compute(loop, scratch, first, first + count, out - first * size_of(loop.outputs[0].array.dtype))


cdef void start(Worker* worker, const Loop* loop, char* scratch, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t table_bytes = aligned(loop.kernel.slots * sizeof(char*), LINE)
    cdef Cursor* cursor = <Cursor*>scratch
    cdef const Operand* operand
    cdef int i
    worker.loop, worker.cursors, worker.first, worker.pads = loop, cursor, first, False
    scratch += loop.stream_count * sizeof(Cursor)
    worker.slots, worker.registers = <char**>scratch, <char**>(scratch + table_bytes)
    scratch += 2 * table_bytes
    for i in range(loop.kernel.slots):
        worker.slots[i] = worker.registers[i] = loop.constants[i] if loop.constants[i] != NULL else scratch
        scratch += loop.register_bytes if loop.constants[i] == NULL else 0
    worker.spare = scratch
    for i in range(loop.input_count + loop.output_count if loop.stream_count else 0):
        operand = &loop.inputs[i] if i < loop.input_count else &loop.outputs[i - loop.input_count]
        if operand.stream != NULL:
            blocks.start(cursor, operand.stream)
            if operand.shifts == NULL:
                blocks.seek(cursor, operand.array.data, first)
            else:
                cursor.index[0] = first % operand.stream.shape[0]
            cursor += 1


cdef inline void choose_block(Worker* worker, Py_ssize_t end) noexcept nogil:
    cdef const Loop* loop = worker.loop
    cdef Py_ssize_t left, count = min(loop.block, end - worker.first)
    cdef int i
    for i in range(loop.stream_count if loop.space.size > ONE_BLOCK else 0):
        if worker.cursors[i].stream.shape[0] >= LONG_ROW and worker.cursors[i].stream.direct:
            left = blocks.left_in_row(&worker.cursors[i])
            count = min(count, left)
    worker.count, worker.padded = count, aligned(count, loop.kernel.grain)


cdef inline Cursor* load(Worker* worker) noexcept nogil:
    """Point the inputs' slots at whole vectors, and return the cursor of the first output."""
    cdef const Loop* loop = worker.loop
    cdef Cursor* cursor = worker.cursors
    cdef const Operand* operand
    cdef char* elements
    cdef char* own
    cdef int i, size
    for i in range(loop.input_count):
        operand = &loop.inputs[i]
        if operand.array.ndim == 0:
            continue
        size, own = size_of(operand.array.dtype), worker.registers[operand.slot]
        if operand.stream == NULL:
            elements = operand.array.data + worker.first * size
        elif operand.shifts == NULL:
            elements = <char*>blocks.read(cursor, worker.count)
            own = elements if elements == cursor.block.bytes else own
            cursor += 1
        else:
            elements = <char*>read_rolled(loop, operand, worker.first, worker.count, own)
            cursor.index[0] = (worker.first + worker.count) % operand.stream.shape[0]
            cursor += 1
        if elements != own and (worker.pads or operand.end - elements < aligned(worker.padded * size, TC_MAX_VECTOR_BYTES)):
            elements = <char*>memcpy(own, elements, worker.count * size)
        if elements == own and worker.padded != worker.count:
            pad(elements, worker.count, worker.padded, size)
        worker.slots[operand.slot] = elements
    return cursor


cdef inline char* place_of(const Worker* worker, const Operand* output, const Cursor* cursor) noexcept nogil:
    """Return where the block of an output lies, or NULL if that is not in one piece."""
    if output.stream != NULL:
        return blocks.place(cursor) if blocks.is_direct(cursor, worker.count) else NULL
    return (worker.produced if output.array.data == NULL else output.array.data) + worker.first * size_of(output.array.dtype)


cdef inline void aim(Worker* worker, const Cursor* cursor) noexcept nogil:
    """Point the outputs' slots into the arrays, where whole vectors fit there."""
    cdef const Operand* output
    cdef char* place
    cdef int i
    for i in range(worker.loop.output_count):
        output = &worker.loop.outputs[i]
        if output.writing != STAGED:
            place = place_of(worker, output, cursor)
            if worker.padded != worker.count or worker.count * size_of(output.array.dtype) % TC_MAX_VECTOR_BYTES:
                place = place if output.writing == EXACT else NULL
            worker.slots[output.slot] = worker.registers[output.slot] if place == NULL else place
        cursor += output.stream != NULL


cdef inline void store(Worker* worker, Cursor* cursor) noexcept nogil:
    cdef const Operand* output
    cdef char* place
    cdef int i
    for i in range(worker.loop.output_count):
        output = &worker.loop.outputs[i]
        place = place_of(worker, output, cursor)
        if place == NULL:
            blocks.write(cursor, worker.slots[output.slot], worker.count)
        else:
            if place != worker.slots[output.slot]:
                memcpy(place, worker.slots[output.slot], worker.count * size_of(output.array.dtype))
            if output.stream != NULL:
                blocks.skip(cursor, worker.count)
        cursor += output.stream != NULL


cdef inline void run_call(const Call* call, const Worker* worker, char* out) noexcept nogil:
    cdef const char* inputs[TC_MAX_INPUTS]
    inputs[0], inputs[1], inputs[2] = worker.slots[call.sources[0]], worker.slots[call.sources[1]], worker.slots[call.sources[2]]
    tc_map_whole(call.kernel, inputs, call.advances, out, worker.padded + call.kernel.width - 1)


cdef inline void run_step(const Step* step, const Worker* worker, char* out) noexcept nogil:
    cdef const char* source = worker.slots[step.call.sources[0]]
    cdef Py_ssize_t count = worker.count if step.is_final else worker.padded
    if step.call.kernel != NULL:
        run_call(&step.call, worker, out)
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
    cdef int i, size
    for i in range(loop.input_count + loop.output_count):
        operand = &loop.inputs[i] if i < loop.input_count else &loop.outputs[i - loop.input_count]
        if operand.array.ndim and operand.stream == NULL and operand.array.data != NULL:
            size = size_of(operand.array.dtype)
            place, last = operand.array.data + begin * size, operand.array.data + end * size
            while place < last:
                prefetch(place)
                place += LINE


cdef inline void run_steps(const Worker* worker) noexcept nogil:
    cdef const Step* step = worker.loop.kernel.steps
    cdef const Step* end = step + worker.loop.kernel.step_count
    # Each step asks for its share of the next block, so that memory works while the steps do.
    cdef Py_ssize_t ahead = worker.first + worker.count, horizon = ahead, share = 0
    if worker.loop.prefetches and step != end:
        horizon, share = ahead + worker.count, aligned(worker.count // (end - step) + 1, 16)
    while step < end:
        if ahead < horizon:
            fetch_ahead(worker, ahead, min(ahead + share * (1 + (step.paired.kernel != NULL)), horizon))
            ahead += share * (1 + (step.paired.kernel != NULL))
        if step.paired.kernel != NULL:
            run_call(&step.paired, worker, worker.slots[step[1].target])
            step += 2
        else:
            run_step(step, worker, worker.slots[step.target])
            step += 1


cdef void find_errors(Worker* worker) noexcept nogil:
    """Run the steps again, one by one, and ask the values what NumPy would report."""
    cdef const Loop* loop = worker.loop
    cdef const Step* step
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef int i, source, suspected, found
    for i in range(loop.kernel.step_count):
        step = &loop.kernel.steps[i]
        run_step(step, worker, worker.spare)
        suspected = fp_errors.take_flags() & loop.wanted_errors & ~fp_errors.atomic_read(&loop.errors[i])
        if suspected:
            for source in range(TC_MAX_INPUTS):
                inputs[source] = worker.slots[step.call.sources[source]]
            if step.call.kernel != NULL:
                found = fp_errors.errors_of(step.row, step.dtype, inputs, step.uniform, worker.spare, worker.count, suspected)
            else:
                found = fp_errors.errors_of_cast(step.dtype, step.result_dtype, inputs[0], worker.count) & suspected
                fp_errors.take_flags()
            fp_errors.atomic_or(&loop.errors[i], found)
            worker.pads |= found != suspected and worker.padded != worker.count
        memcpy(worker.slots[step.target], worker.spare, (worker.count if step.is_final else worker.padded) * step.size)


cdef void compute(const Loop* loop, char* scratch, Py_ssize_t first, Py_ssize_t end, char* produced) noexcept nogil:
    cdef Worker worker
    cdef Cursor* outputs
    start(&worker, loop, scratch, first)
    worker.produced = produced
    fp_errors.take_flags()
    while worker.first < end:
        choose_block(&worker, end)
        outputs = load(&worker)
        aim(&worker, outputs)
        run_steps(&worker)
        if loop.wanted_errors and fp_errors.take_flags() & loop.wanted_errors:
            find_errors(&worker)
        store(&worker, outputs)
        worker.first += worker.count
