"""The hash of an array's elements in C order: the same for any layout, backend and thread count.

The bytes are cut into chunks of a fixed size, whose salted hashes are added up in any order.
"""

cimport numpy as cnp
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from trueno_cy._array cimport blocks
from trueno_cy._array.arrays cimport Array, from_ndarray
from trueno_cy._array.blocks cimport BLOCK, PACKING_PS, Cursor, Stream, open_in_c_order
from trueno_cy._runtime.kernels cimport TC_float16, TC_uint64, Target, current_target
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cdef extern from * nogil:
    void add_atomically "__atomic_fetch_add"(uint64_t* place, uint64_t value, int order)
    const int RELAXED "__ATOMIC_RELAXED"

cnp.import_array()

cdef enum:
    CHUNK_BYTES = 1 << 16
    BAND_BYTES = 512  # that are read from each column at a time, if the band can hold that many rows
    BAND_COLUMNS = 256
    BAND_CHUNKS = 64
    CACHE_LINE = 64

cdef double BYTE_NS = 0.05


# If the first axis is the packed one, as in Fortran's order, a task first transposes its elements
# into a band of rows. A row is then all that shares a first index.
cdef struct Bands:
    char* memory  # NULL if there are none
    Py_ssize_t room  # for each worker, in bytes
    Py_ssize_t length  # of a row
    Py_ssize_t gap  # bytes between rows, which would otherwise share a set of the cache


cdef struct Job:
    const tc_hash* kernel
    Stream stream
    Bands bands
    int float_bits
    Py_ssize_t size, chunk, task_size
    uint64_t total


cdef inline char* in_band(const Job* job, char* band, Py_ssize_t first, Py_ssize_t at) noexcept nogil:
    """Return the place of an element, in a band that begins with element `first`."""
    return band + (at - first) * job.stream.size + (at // job.bands.length - first // job.bands.length) * job.bands.gap


cdef void fill_band(const Job* job, char* band, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Its first and last rows may be partial."""
    cdef const Stream* stream = &job.stream
    cdef Py_ssize_t length = job.bands.length, opens = first % length, closes = end % length
    cdef Py_ssize_t column = 0, stop, top, bottom, rest
    cdef const char* source
    cdef int axis
    while column < length:
        stop = column + min(<Py_ssize_t>BAND_COLUMNS, stream.shape[0] - column % stream.shape[0])
        stop = min(stop, opens if column < opens else length, closes if column < closes else length)
        top, bottom = first // length + (column < opens), end // length + (column < closes)
        source, rest = stream.data + top * stream.size, column
        for axis in range(stream.ndim - 1):
            source += rest % stream.shape[axis] * stream.strides[axis]
            rest //= stream.shape[axis]
        stream.copiers.transpose(in_band(job, band, first, top * length + column), length * stream.size + job.bands.gap,
                                source, stream.strides[0], stop - column, bottom - top, stream.size)
        column = stop


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t first = task * job.task_size, end = min(first + job.task_size, job.size), at = first, stop, count
    cdef char* band = job.bands.memory + worker * job.bands.room if job.bands.memory else NULL
    cdef const char* elements
    cdef Cursor cursor
    cdef tc_hash_state state
    cdef uint64_t total = 0
    if band:
        fill_band(job, band, first, end)
    blocks.start(&cursor, &job.stream)
    blocks.seek(&cursor, job.stream.data, first)
    while at < end:
        stop = min(at + job.chunk, end)
        memset(&state, 0, sizeof(state))
        while at < stop:
            count = stop - at
            if band:
                count = min(count, job.bands.length - at % job.bands.length) if job.bands.gap else count
                elements = in_band(job, band, first, at)
            else:
                count = count if blocks.is_direct(&cursor, count) else min(count, <Py_ssize_t>BLOCK)
                elements = blocks.read(&cursor, count)
            job.kernel.absorb(&state, elements, count * job.stream.size, job.float_bits)
            at += count
        total += job.kernel.finish(&state, stop * job.stream.size)
    add_atomically(&job.total, total, RELAXED)


cdef void plan_bands(Job* job, int workers) noexcept:
    cdef const Stream* stream = &job.stream
    cdef int last = stream.ndim - 1
    if last == 0 or stream.strides[last] != stream.size or stream.swapped or stream.has_offsets or stream.packed:
        return
    cdef Py_ssize_t length = job.size // stream.shape[last]
    cdef Py_ssize_t chunks = min(ceil_div(BAND_BYTES * length, CHUNK_BYTES), ceil_div(job.size, job.chunk), <Py_ssize_t>BAND_CHUNKS)
    job.task_size, job.bands.length = chunks * job.chunk, length
    # The hash cannot pause within a step.
    job.bands.gap = CACHE_LINE if length * stream.size % TC_HASH_STEP == 0 else 0
    job.bands.room = chunks * CHUNK_BYTES + (job.task_size // length + 1) * job.bands.gap
    job.bands.memory = <char*>malloc(workers * job.bands.room)  # if it fails, the cursor reads


def hash_of(cnp.ndarray values not None):
    """Return the 64-bit hash of an array of bools, integers or floats. All NaNs count alike."""
    cdef Target target = current_target()
    cdef Array array
    cdef Job job
    if not from_ndarray(&array, values):
        raise TypeError(f"values has dtype {values.dtype}, which cannot be hashed")
    if cnp.PyArray_SIZE(values) == 0:
        return 0
    open_in_c_order(&job.stream, &array, array.dtype, target.kernels.copiers)
    job.kernel, job.size, job.total = tc_hash_for(target.index, TC_uint64), cnp.PyArray_SIZE(values), 0
    job.float_bits = 8 * job.stream.size if array.dtype >= TC_float16 else 0
    job.chunk = CHUNK_BYTES // job.stream.size

    cdef Py_ssize_t chunks = ceil_div(job.size, job.chunk)
    cdef double cost_ns = job.size * (BYTE_NS * job.stream.size * target.slowness + (0 if job.stream.direct else PACKING_PS * 1e-3))
    cdef int workers = workers_for(chunks, cost_ns)
    job.task_size, job.bands.memory = job.chunk * items_per_task(chunks, cost_ns, workers), NULL
    plan_bands(&job, workers)
    try:
        run_tasks(run_task, &job, ceil_div(job.size, job.task_size), cost_ns, workers)
    finally:
        free(job.bands.memory)
    return job.total
