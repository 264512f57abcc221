"""Runs a fused pass: a list of the elementwise kernels, over blocks that stay in the cache."""

import numpy as np

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from . cimport blocks, layout
from .arrays cimport Array, code_of_dtype, describe, size_of
from .blocks cimport BLOCK, PACKING_PS, Cursor, Stream
from .executor cimport Loop
from .kernels cimport TC_MAX_INPUTS, Target, current_target, tc_convert, tc_map_kernel
from .layout cimport Space
from .panels cimport Producer, aligned
from .programs cimport INDEX, VALUE, Program, execute
from .scratch cimport Scratch, reserve, share_of
from .threads cimport items_per_task, parts_of, run_tasks, workers_for

cdef extern from "kernels/map.h" nogil:
    enum:
        TC_MAX_VECTOR_BYTES
    ctypedef struct tc_vector_buffer:
        pass
    void tc_fill_vector(tc_vector_buffer* buffer, const char* element, int size)
    void tc_map(const tc_map_kernel* kernel, const char** inputs, unsigned uniform, char* out, ptrdiff_t count)
    void tc_map_whole(const tc_map_kernel* kernel, const char** inputs, const ptrdiff_t* advances, char* out,
                      ptrdiff_t count)
    void prefetch "__builtin_prefetch"(const void* place)

cnp.import_array()

cdef enum:
    CACHE_BYTES = 24 * 1024  # for the blocks of a pass, in the first-level cache
    GRAIN = 64  # elements; a multiple of most kernels' width
    SHORTEST_BLOCK = 128
    LINE = 64


# Slots are numbered through the leaves, the results and the registers.
cdef struct Step:
    const tc_map_kernel* kernel  # or NULL, to convert or copy
    tc_convert convert
    int sources[TC_MAX_INPUTS]
    ptrdiff_t advances[TC_MAX_INPUTS]
    unsigned uniform
    int target, size


cdef struct Job:
    Step* steps
    Stream* streams
    int* stream_slots
    char** slots  # as each task starts: constants, and the starts of the results
    int* result_sizes
    int step_count, stream_count, leaves, results, registers
    Py_ssize_t register_bytes, block, count, task_size
    Scratch scratch


def converts(cnp.dtype source not None, cnp.dtype target not None):
    """Whether a pass can turn the one numeric dtype into the other."""
    cdef int a = code_of_dtype(source), b = code_of_dtype(target)
    return a == b or current_target().kernels.movers.convert[a][b] != NULL


cdef void* zeroed(Py_ssize_t count, size_t size) except NULL:
    cdef void* memory = calloc(count + 1, size)
    if memory == NULL:
        raise MemoryError
    return memory


cdef class Interpreter:
    """A pass over `shape`, in `order`, that reads `leaves`; a 0-d one is a constant.

    A step is (loop, sources, target), or ((from dtype, to dtype), sources, target).
    """

    cdef Job job
    cdef list leaves
    cdef tuple dtypes
    cdef object constants
    cdef double element_ns

    def __cinit__(self, tuple shape, tuple order, list leaves, list steps, tuple dtypes, int registers):
        cdef Target target = current_target()
        cdef Job* job = &self.job
        self.leaves, self.dtypes = leaves, dtypes
        job.leaves, job.results, job.registers, job.step_count = len(leaves), len(dtypes), registers, len(steps)
        job.slots = <char**>zeroed(job.leaves + job.results + registers, sizeof(char*))
        job.result_sizes = <int*>zeroed(job.results, sizeof(int))
        cdef int i, widest = 1
        for i in range(job.results):
            job.result_sizes[i] = dtypes[i].itemsize
        self.open_leaves(shape, order, target)
        job.steps = <Step*>zeroed(job.step_count, sizeof(Step))
        for i in range(job.step_count):
            self.make_step(&job.steps[i], steps[i], target)
            widest = max(widest, job.steps[i].size)

        cdef Py_ssize_t block = CACHE_BYTES // (widest * (registers + 2 * (job.stream_count + job.results)))
        job.block = max(<Py_ssize_t>SHORTEST_BLOCK, min(block, <Py_ssize_t>BLOCK) // GRAIN * GRAIN)
        # The extra line keeps the registers from sharing the low bits of their addresses.
        job.register_bytes = job.block * widest + LINE

    def __dealloc__(self):
        free(self.job.steps)
        free(self.job.streams)
        free(self.job.stream_slots)
        free(self.job.slots)
        free(self.job.result_sizes)

    cdef int open_leaves(self, tuple shape, tuple order, Target target) except -1:
        cdef Job* job = &self.job
        cdef Space space
        cdef Array array
        cdef Scratch constants
        cdef int i
        space.ndim, space.size = len(shape), 1
        for i in range(space.ndim):
            space.shape[i], space.order[i] = shape[i], order[i]
            space.size *= space.shape[i]
        job.count = space.size
        self.constants = reserve(&constants, TC_MAX_VECTOR_BYTES, job.leaves)
        job.streams = <Stream*>zeroed(sum([leaf.ndim > 0 for leaf in self.leaves]), sizeof(Stream))
        job.stream_slots = <int*>zeroed(job.leaves, sizeof(int))
        for i in range(job.leaves):
            if not describe(&array, <cnp.ndarray?>self.leaves[i]):
                raise TypeError("the kernels cannot read a leaf")
            if array.ndim == 0:
                job.slots[i] = share_of(&constants, i)
                tc_fill_vector(<tc_vector_buffer*>job.slots[i], array.data, size_of(array.dtype))
                continue
            blocks.open_stream(&job.streams[job.stream_count], &array, &space, space.order, space.ndim, NULL,
                               target.kernels.movers)
            self.element_ns += 0.05 if job.streams[job.stream_count].direct else PACKING_PS * 1e-3
            job.stream_slots[job.stream_count] = i
            job.stream_count += 1
        return 0

    cdef int make_step(self, Step* step, tuple given, Target target) except -1:
        action, sources, step.target = given
        cdef int i
        for i in range(TC_MAX_INPUTS):
            step.sources[i] = sources[min(i, len(sources) - 1)]
        if type(action) is tuple:
            step.convert = target.kernels.movers.convert[code_of_dtype(action[0])][code_of_dtype(action[1])]
            step.size = action[1].itemsize
            self.element_ns += 0.1
            return 0
        cdef Loop loop = <Loop?>action
        step.kernel, step.size = &target.kernels.map[loop.kernel_dtype][loop.row], size_of(loop.produced)
        for i in range(loop.arity):
            if self.job.slots[step.sources[i]] != NULL:
                step.uniform |= 1 << i
            else:
                step.advances[i] = step.kernel.width * size_of(loop.wanted[i])
        self.element_ns += loop.cost_ns * target.slowness
        return 0

    def run(self, results):
        """Fill compact arrays of the pass's shape, order and dtypes."""
        cdef Job* job = &self.job
        cdef cnp.ndarray result
        cdef int i
        if len(results) != job.results:
            raise ValueError("the results do not fit the pass")
        for i, result in enumerate(results):
            if result.dtype != self.dtypes[i] or cnp.PyArray_SIZE(result) != job.count:
                raise ValueError("a result does not fit the pass")
            job.slots[job.leaves + i] = cnp.PyArray_BYTES(result)
        cdef double cost_ns = self.element_ns * job.count
        cdef Py_ssize_t parts = parts_of(job.count, job.block)
        cdef int workers = workers_for(parts, cost_ns)
        job.task_size = job.block * items_per_task(parts, cost_ns, workers)
        owner = reserve(&job.scratch, scratch_bytes(job), workers)
        run_tasks(run_task, job, parts_of(job.count, job.task_size), cost_ns, workers)

    def reduce(self, Program program not None, Py_ssize_t groups, Py_ssize_t length, Py_ssize_t width, double ddof):
        """Take the one result as (groups, length, width), and reduce its middle axis without storing it."""
        if self.job.results != 1 or groups * length * width != self.job.count or program.form not in (VALUE, INDEX):
            raise ValueError("the reduction does not fit the pass")
        cdef Producer producer = Producer(produce, &self.job, scratch_bytes(&self.job), self.element_ns)
        cdef bint degenerate
        outline = np.ndarray((groups, length, width), self.dtypes[0], bytes(8), 0, (0, 0, 0))
        return execute(program, outline, None, 1 << 1, False, ddof, None, &degenerate, &producer)


cdef Py_ssize_t scratch_bytes(const Job* job) noexcept:
    cdef Py_ssize_t slots = job.leaves + job.results + job.registers
    return aligned(job.stream_count * sizeof(Cursor) + job.registers * job.register_bytes + slots * sizeof(char*), LINE)


cdef inline void run_step(const Step* step, char** slots, Py_ssize_t count) noexcept nogil:
    cdef const char* inputs[TC_MAX_INPUTS]
    inputs[0], inputs[1], inputs[2] = slots[step.sources[0]], slots[step.sources[1]], slots[step.sources[2]]
    if step.kernel == NULL:
        if step.convert != NULL:
            step.convert(slots[step.target], inputs[0], count)
        else:
            memcpy(slots[step.target], inputs[0], count * step.size)
    elif count & (step.kernel.width - 1) == 0:
        tc_map_whole(step.kernel, inputs, step.advances, slots[step.target], count)
    else:
        tc_map(step.kernel, inputs, step.uniform, slots[step.target], count)


cdef inline void fetch(const char* start, Py_ssize_t begin, Py_ssize_t end) noexcept nogil:
    while begin < end:
        prefetch(start + begin)
        begin += LINE


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t first = task * job.task_size
    compute(job, share_of(&job.scratch, worker), first, min(first + job.task_size, job.count), job.slots + job.leaves, 0)


cdef void produce(const void* context, char* scratch, Py_ssize_t first, Py_ssize_t count, char* out) noexcept nogil:
    compute(<const Job*>context, scratch, first, first + count, &out, first)


cdef void compute(const Job* job, char* scratch, Py_ssize_t done, Py_ssize_t end, char** results,
                  Py_ssize_t origin) noexcept nogil:
    """Write the elements from number `done` to `end`, to results that start with number `origin`."""
    cdef Cursor* cursors = <Cursor*>scratch
    cdef char* registers = <char*>(cursors + job.stream_count)
    cdef char** slots = <char**>(registers + job.registers * job.register_bytes)
    cdef Py_ssize_t count, ahead, stride
    cdef int i, index
    cdef const Stream* stream
    memcpy(slots, job.slots, job.leaves * sizeof(char*))
    for i in range(job.registers):
        slots[job.leaves + job.results + i] = registers + i * job.register_bytes
    for i in range(job.stream_count):
        blocks.start(&cursors[i], &job.streams[i])
        blocks.seek(&cursors[i], job.streams[i].data, done)

    while done < end:
        count = min(job.block, end - done)
        for i in range(job.stream_count):
            if job.streams[i].shape[0] >= job.block:  # a long row is read where it lies
                count = min(count, blocks.left_in_row(&cursors[i]))
        for i in range(job.stream_count):
            slots[job.stream_slots[i]] = <char*>blocks.read(&cursors[i], count)
        for i in range(job.results):
            slots[job.leaves + i] = results[i] + (done - origin) * job.result_sizes[i]

        # Each step asks for its share of the next block, so that memory works while the steps do.
        ahead, stride = count, (count // job.step_count + 15) & -16
        for index in range(job.step_count):
            if ahead < 2 * count:
                for i in range(job.stream_count):
                    stream = &job.streams[i]
                    if stream.direct:
                        fetch(slots[job.stream_slots[i]], ahead * stream.size, (ahead + stride) * stream.size)
                for i in range(job.results):
                    fetch(slots[job.leaves + i], ahead * job.result_sizes[i], (ahead + stride) * job.result_sizes[i])
                ahead += stride
            run_step(&job.steps[index], slots, count)
        done += count
