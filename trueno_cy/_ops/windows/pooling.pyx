"""Pooling over the last two axes, a rectangle of results at a time."""

cimport numpy as cnp
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy, memset

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport NPY_MAXDIMS, Array, from_ndarray, new_array, size_of
from trueno_cy._array.patches cimport Matrix, copy_matrix, even_share, is_usable_in_place, open_matrix, part_of, round_up
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind, from_exact_ndarray, is_absent
from trueno_cy._runtime.kernels cimport (
    TC_float16, TC_float32, TC_float64, TC_int32, TC_int64, TC_uint32, Target, current_target, tc_convert,
)
from trueno_cy._runtime.threads cimport ceil_div, items_per_task, run_tasks, workers_for

from .stacks cimport Axis, Stack, offsets_of, push_axis

cdef extern from "windows/pooling.h" nogil:
    ctypedef struct tc_pool_axis:
        ptrdiff_t size, stride

    ctypedef struct tc_pool:
        bint averages
        tc_pool_axis down, across
        const char* x
        ptrdiff_t x_stride, rows, columns, top, left
        char* out
        ptrdiff_t out_stride, out_rows, out_columns
        char* buffer
        ptrdiff_t pitch

    struct tc_pooling:
        void (*pool)(const tc_pool* part) noexcept nogil

    const tc_pooling* tc_pooling_for(int target, int dtype)

cnp.import_array()

cdef enum:  # bytes
    LINE = 64
    WIDEST_PART = 8192  # of the image
    BUFFERED = 16384  # stays in the first-level cache

cdef double BYTE_NS = 0.03


cdef struct Job:
    const tc_pooling* kernels
    tc_pool part  # with what all parts share, and the padding before the first
    Matrix image
    const char* end  # of the array
    Stack stack
    char* out
    Py_ssize_t rows, columns, size, out_size  # of an image's results
    tc_convert narrow  # to the dtype of `out`, or NULL
    Py_ssize_t bands, strips, items, per_task
    # A worker's scratch is the kernel's buffer, results to be narrowed, and a copy of part of the image.
    Scratch scratch
    Py_ssize_t buffer_bytes


cdef bint read_pair(Py_ssize_t* pair, object value) except -1:
    first, second = value if type(value) is tuple and len(<tuple>value) == 2 else (value, value)
    if not (PyLong_CheckExact(first) and PyLong_CheckExact(second) and 0 <= first < 1 << 30 and 0 <= second < 1 << 30):
        return False
    pair[0], pair[1] = first, second
    return True


cdef class PoolOperation(Operation):
    """The fast path: an exact ndarray, and Python's integers."""

    cdef bint averages

    def __cinit__(self):
        self.possible_errors = 0

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[4]
        cdef Py_ssize_t[2] size, stride, padding
        cdef Array x
        if not (bind(given, ("x", "kernel_size", "stride", "padding"), 4, arguments, positional, keywords)
                and from_exact_ndarray(&x, given[0]) and given[1] != NULL and read_pair(size, <object>given[1])
                and read_pair(stride, <object>given[1 if is_absent(given[2]) else 2])
                and read_pair(padding, 0 if given[3] == NULL else <object>given[3])):
            return None
        return pool_array(&x, self.averages, size, stride, padding)


cdef class AveragePoolOperation(PoolOperation):
    def __cinit__(self):
        self.averages = True


def pool(cnp.ndarray x not None, bint averages, size, stride, padding):
    """The last three are pairs."""
    cdef Py_ssize_t[2] sizes = size, strides = stride, paddings = padding
    cdef Array array
    result = pool_array(&array, averages, sizes, strides, paddings) if from_ndarray(&array, x) else None
    if result is None:
        raise ValueError("an array of real numbers, and windows that fit into its last two axes, are needed")
    return result


cdef object pool_array(const Array* x, bint averages, const Py_ssize_t* size, const Py_ssize_t* stride, const Py_ssize_t* padding):
    cdef Py_ssize_t[NPY_MAXDIMS] shape
    cdef int i, first = x.ndim - 2
    if first < 0:
        return None
    memcpy(shape, x.shape, x.ndim * sizeof(Py_ssize_t))
    for i in range(2):
        if not (shape[first + i] and stride[i] > 0 and 0 <= 2 * padding[i] <= size[i] and 0 < size[i] <= shape[first + i] + 2 * padding[i]):
            return None
        shape[first + i] = (shape[first + i] + 2 * padding[i] - size[i]) // stride[i] + 1
    cdef int result = TC_float64 if averages and x.dtype not in (TC_float16, TC_float32) else x.dtype
    cdef int dtype = TC_float32 if result == TC_float16 else TC_int64 if result == TC_uint32 else result
    if size_of(dtype) < 4:
        dtype = TC_int32
    out = new_array(result, x.ndim, shape, NULL)
    if cnp.PyArray_SIZE(<cnp.ndarray>out) == 0:
        return out

    cdef Target target = current_target()
    cdef Job job
    job.kernels, job.narrow = tc_pooling_for(target.index, dtype), target.kernels.copiers.convert[dtype][result]
    job.out, job.rows, job.columns = cnp.PyArray_BYTES(<cnp.ndarray>out), shape[first], shape[first + 1]
    job.size, job.out_size, job.end, job.stack.ndim = size_of(dtype), size_of(result), layout.end_of(x), 0
    open_matrix(&job.image, x, first, first + 1, dtype, target.kernels.copiers)
    for i in range(first - 1, -1, -1):
        push_axis(&job.stack, Axis(shape[i], x.strides[i], cnp.PyArray_STRIDE(<cnp.ndarray>out, i)))

    cdef tc_pool* part = &job.part
    part.averages, part.top, part.left = averages, padding[0], padding[1]
    part.down, part.across = tc_pool_axis(size[0], stride[0]), tc_pool_axis(size[1], stride[1])
    part.out_columns = even_share(job.columns, ceil_div(WIDEST_PART // job.size, stride[1]))
    part.pitch = round_up(covered(part.across, part.out_columns) * job.size + 3 * LINE, LINE)
    part.out_rows = even_share(job.rows, min(ceil_div(BUFFERED, part.pitch), ceil_div(16 * BUFFERED // part.pitch, stride[0])))
    job.bands, job.strips = ceil_div(job.rows, part.out_rows), ceil_div(job.columns, part.out_columns)
    cdef Py_ssize_t images = cnp.PyArray_SIZE(<cnp.ndarray>out) // (job.rows * job.columns)
    job.items, job.buffer_bytes = images * job.bands * job.strips, part.out_rows * part.pitch
    cdef double cost_ns = BYTE_NS * target.slowness * images * job.rows * job.strips * (size[0] + size[1]) * (part.pitch - 2 * LINE) / 2
    cdef int workers = workers_for(job.items, cost_ns)
    job.per_task = items_per_task(job.items, cost_ns, workers)
    cdef Py_ssize_t copied_rows = min(covered(part.down, part.out_rows), job.image.rows)
    cdef Py_ssize_t copied_bytes = LINE if is_usable_in_place(&job.image) else part.pitch
    _owner = reserve(&job.scratch, 2 * job.buffer_bytes + (copied_rows + 1) * copied_bytes, workers)
    run_tasks(run_task, &job, ceil_div(job.items, job.per_task), cost_ns, workers)
    return out


cdef inline Py_ssize_t covered(tc_pool_axis axis, Py_ssize_t windows) noexcept nogil:
    return (windows - 1) * axis.stride + axis.size


cdef void run_task(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef tc_pool part = job.part
    cdef Py_ssize_t item, image, within, offset, out_offset, parts = job.bands * job.strips
    part.buffer = share_of(&job.scratch, worker)
    memset(part.buffer, 0, job.buffer_bytes)  # stray bits in idle lanes could be subnormal numbers, which are slow
    for item in range(task * job.per_task, min((task + 1) * job.per_task, job.items)):
        image, within = item // parts, item % parts
        offset, out_offset = offsets_of(&job.stack, image)
        pool_part(job, &part, offset, job.out + out_offset, within // job.strips * job.part.out_rows,
                  within % job.strips * job.part.out_columns)


cdef inline void pool_part(const Job* job, tc_pool* part, Py_ssize_t offset, char* out, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef Py_ssize_t top = row * part.down.stride - job.part.top, left = column * part.across.stride - job.part.left, i
    part.out_rows, part.out_columns = min(job.part.out_rows, job.rows - row), min(job.part.out_columns, job.columns - column)
    part.top, part.left = max(-top, 0), max(-left, 0)
    part.rows = min(top + covered(part.down, part.out_rows), job.image.rows) - max(top, 0)
    part.columns = min(left + covered(part.across, part.out_columns), job.image.columns) - max(left, 0)
    cdef Matrix pixels = part_of(&job.image, max(top, 0), max(left, 0), part.rows, part.columns)
    pixels.data += offset
    part.x, part.x_stride = pixels.data, pixels.row_stride
    cdef bint reads_beyond = part.columns * job.size < LINE and max((part.rows - 1) * part.x_stride, 0) + LINE > job.end - part.x
    if reads_beyond or not is_usable_in_place(&pixels):
        part.x, part.x_stride = part.buffer + 2 * job.buffer_bytes, part.columns * job.size
        copy_matrix(pixels, <char*>part.x, part.x_stride)

    out += (row * job.columns + column) * job.out_size
    if job.narrow == NULL:
        part.out, part.out_stride = out, job.columns * job.size
    else:
        part.out, part.out_stride = part.buffer + job.buffer_bytes, part.pitch
    job.kernels.pool(part)
    for i in range(0 if job.narrow == NULL else part.out_rows):
        job.narrow(out + i * job.columns * job.out_size, part.out + i * part.pitch, part.out_columns)
