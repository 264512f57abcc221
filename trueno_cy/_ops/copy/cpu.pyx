"""Copies into C order. Where that is a transposition, it goes tile by tile through the cache."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdlib cimport llabs
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport NPY_MAXDIMS, Array, PyArray_NewFromDescr, PyArray_Type, code_of_any, from_any_ndarray
from trueno_cy._array.blocks cimport Stream, copy_elements, open_in_c_order
from trueno_cy._array.patches cimport Matrix, copy_matrix, even_share, part_of, spread_stride
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._runtime.kernels cimport TC_complex128, TC_uint8, TC_uint16, TC_uint32, TC_uint64, current_target, tc_copy_kernels
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cnp.import_array()

cdef enum:
    SMALLEST_MATRIX = 64  # elements that repay the steps to a tile
    TILE_BYTES = 64 << 10
    NARROW_BYTES = 128  # of a tile's rows in the result
    WIDE_BYTES = 512

cdef double BYTE_NS = 0.06
cdef dict CODES_OF_SIZES = {1: TC_uint8, 2: TC_uint16, 4: TC_uint32, 8: TC_uint64, 16: TC_complex128}


cdef struct Job:
    Stream elements  # its axes are the array's, merged, and the fastest of the result comes first
    char* out
    Py_ssize_t size, count, per_task
    # For a transposition:
    int down  # the axis along which the source is densest
    Matrix matrix  # of that axis and the first
    Py_ssize_t[NPY_MAXDIMS] out_strides
    Py_ssize_t tile_rows, tile_columns
    Py_ssize_t staging_stride  # or 0, if tiles go straight to the result
    Scratch scratch


cdef class ContiguousOperation(Operation):
    """The fast path of `ascontiguousarray`: an exact ndarray, and nothing else."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        if positional != 1 or keywords is not None or not cnp.PyArray_CheckExact(<object>arguments[0]):
            return None
        cdef cnp.ndarray a = <cnp.ndarray>arguments[0]
        if cnp.PyArray_IS_C_CONTIGUOUS(a):
            return a if cnp.PyArray_NDIM(a) else None
        return copy_as(a, a.descr)


cpdef object copy_as(cnp.ndarray a, cnp.dtype dtype):
    """Return a copy in C order, or None if there is no kernel for these dtypes."""
    cdef const tc_copy_kernels* copiers = current_target().kernels.copiers
    cdef Array source
    cdef Job job
    cdef int wanted = code_of_any(dtype.type_num, dtype.itemsize)
    cdef bint readable = from_any_ndarray(&source, a)
    if dtype is a.descr or dtype == a.descr:
        # Only bytes move, so what they mean does not matter.
        wanted = CODES_OF_SIZES.get(dtype.itemsize, -1)
        if wanted < 0 or dtype.kind not in b"biufcmMSU":
            return None
        source.dtype, source.swapped = wanted, False
    elif not readable or wanted < 0 or not dtype.isnative:
        return None
    elif wanted != source.dtype and copiers.convert[source.dtype][wanted] == NULL:
        return None

    Py_INCREF(dtype)
    cdef cnp.ndarray out = PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, source.ndim, source.shape, NULL, NULL, 0, NULL)
    job.out, job.size, job.count = cnp.PyArray_BYTES(out), dtype.itemsize, cnp.PyArray_SIZE(out)
    if job.count == 0:
        return out
    open_in_c_order(&job.elements, &source, wanted, copiers)
    cdef double cost_ns = BYTE_NS * job.count * max(job.size, job.elements.size, 4)
    cdef int workers = workers_for(job.count * job.size // TILE_BYTES, cost_ns)
    if not plan_tiles(&job):
        job.per_task = items_per_task(job.count, cost_ns, workers)
        run_tasks(copy_run, &job, ceil_div(job.count, job.per_task), cost_ns, workers)
        return out
    if job.staging_stride:
        _owner = reserve(&job.scratch, job.staging_stride * job.tile_rows, workers)
    job.per_task = items_per_task(job.count, cost_ns, workers)
    run_tasks(copy_tiles, &job, ceil_div(job.count, job.per_task), cost_ns, workers)
    return out


cdef void copy_run(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t first = task * job.per_task
    copy_elements(&job.elements, first, min(job.per_task, job.count - first), job.out + first * job.size, job.size)


cdef bint plan_tiles(Job* job) noexcept:
    """If the copy is a transposition, cut it into tiles and let `count` count those."""
    cdef const Stream* source = &job.elements
    cdef Py_ssize_t stride = job.size
    cdef int axis
    job.down = 0
    for axis in range(source.ndim):
        job.out_strides[axis] = stride
        stride *= source.shape[axis]
        if 0 < llabs(source.strides[axis]) < llabs(source.strides[job.down]):
            job.down = axis
    cdef Py_ssize_t rows = source.shape[job.down], columns = source.shape[0]
    if job.down == 0 or source.has_offsets or rows * columns < SMALLEST_MATRIX:
        return False
    job.matrix = Matrix(source.data, rows, columns, source.strides[job.down], source.strides[0], source.size,
                        job.size, source.swapped, source.convert, source.copiers)
    # Small elements fill a cache line in several visits. Where the rows of the result share a few
    # cache sets, the line is gone by the next one, so such tiles are put together elsewhere first.
    cdef bint staged = job.size < 8 and rows > 8 and job.out_strides[job.down] % 1024 == 0
    cdef Py_ssize_t size = max(job.size, source.size), elements = TILE_BYTES * (1 + staged) // size
    cdef Py_ssize_t width = (WIDE_BYTES if staged or columns * size <= WIDE_BYTES else NARROW_BYTES) // size
    job.tile_rows = even_share(rows, elements // min(columns, width))
    job.tile_columns = min(columns, max(elements // job.tile_rows // width, 1) * width)
    job.staging_stride = spread_stride(job.tile_columns * job.size) if staged else 0
    job.count = job.count // (rows * columns) * ceil_div(rows, job.tile_rows) * ceil_div(columns, job.tile_columns)
    return True


cdef void copy_tiles(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t tile
    for tile in range(task * job.per_task, min((task + 1) * job.per_task, job.count)):
        copy_tile(job, tile, worker)


cdef void copy_tile(const Job* job, Py_ssize_t index, int worker) noexcept nogil:
    cdef Py_ssize_t across = ceil_div(job.matrix.columns, job.tile_columns)
    cdef Py_ssize_t down = ceil_div(job.matrix.rows, job.tile_rows), out_stride = job.out_strides[job.down]
    cdef Py_ssize_t column = index % across * job.tile_columns, row = index // across % down * job.tile_rows
    cdef Matrix tile = part_of(&job.matrix, row, column, min(job.tile_rows, job.matrix.rows - row),
                               min(job.tile_columns, job.matrix.columns - column))
    cdef char* out = job.out + row * out_stride + column * job.size
    cdef int axis
    index //= across * down
    for axis in range(1, job.elements.ndim):
        if axis != job.down:
            tile.data += index % job.elements.shape[axis] * job.elements.strides[axis]
            out += index % job.elements.shape[axis] * job.out_strides[axis]
            index //= job.elements.shape[axis]
    if not job.staging_stride:
        copy_matrix(tile, out, out_stride)
        return
    cdef char* staged = share_of(&job.scratch, worker)
    copy_matrix(tile, staged, job.staging_stride)
    for row in range(tile.rows):
        memcpy(out + row * out_stride, staged + row * job.staging_stride, tile.columns * job.size)
