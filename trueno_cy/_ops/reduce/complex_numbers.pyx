"""Reductions of complex numbers, which are seen as reals with one more axis, of length 2."""

import numpy as np

from .table import REDUCERS, kernel_for

cimport numpy as cnp
from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

from trueno_cy._array cimport blocks, layout
from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, PyArray_PromoteTypes, PyArray_Scalar, code_of_dtype, from_any_ndarray, from_ndarray, scalar_if_0d,
)
from trueno_cy._array.blocks cimport BLOCK, Cursor, Stream
from trueno_cy._array.layout cimport Space
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._runtime.kernels cimport TC_float32, TC_float64, Target, current_target
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .driver cimport ReductionKernel, execute, execute_one_row
from .kernels cimport TC_RUN
from .views cimport strided

cdef extern from "reduce/complex_dot.h" nogil:
    enum:
        TC_PRODUCT_TALLY_BYTES

    struct tc_complex_dot:
        void (*add_products)(char* tally, const char* x, const char* y, ptrdiff_t size) noexcept nogil
        void (*settle)(char* tally, bint conjugates, char* out) noexcept nogil

    const tc_complex_dot* tc_complex_dot_for(int target, int dtype)

cnp.import_array()

cdef enum:
    SECTION = 1 << 14  # elements of an inner product that are summed on their own
    SHORT_ROW = 96

cdef double BYTE_NS = 0.03

# By whether the numbers are of double precision, and then by whether they are byte-swapped.
cdef tuple PARTS = tuple([(np.dtype(code), np.dtype(code).newbyteorder()) for code in "fd"])
cdef tuple WHOLES = (np.dtype("F"), np.dtype("D"))
cdef dict KERNELS = {row.name: [kernel_for(row, part) for part, _ in PARTS] for row in REDUCERS.values() if row.on_complex}


cdef struct Job:
    const tc_complex_dot* kernels
    Stream x, y
    Py_ssize_t length, pair_bytes
    bint conjugates
    char* sums  # of the sections


cdef inline bint is_double(cnp.ndarray array) noexcept:
    return cnp.PyArray_TYPE(array) == cnp.NPY_CDOUBLE


cdef cnp.ndarray parts_of(cnp.ndarray array):
    """Return a view of reals, which does not keep `array` alive."""
    cdef Py_ssize_t[NPY_MAXDIMS] shape, strides
    cdef int ndim = cnp.PyArray_NDIM(array)
    memcpy(shape, cnp.PyArray_DIMS(array), ndim * sizeof(Py_ssize_t))
    memcpy(strides, cnp.PyArray_STRIDES(array), ndim * sizeof(Py_ssize_t))
    shape[ndim], strides[ndim] = 2, cnp.PyArray_ITEMSIZE(array) // 2
    return strided(PARTS[is_double(array)][cnp.PyArray_ISBYTESWAPPED(array)], ndim + 1, shape, strides, cnp.PyArray_DATA(array))


cdef inline bint suits(cnp.ndarray array) noexcept:
    return array is not None and has_complex_kernel(array) and 0 < cnp.PyArray_NDIM(array) < NPY_MAXDIMS and cnp.PyArray_SIZE(array) > 0


cdef cnp.ndarray new_result(cnp.ndarray x, cnp.ndarray parts, Axes axes, bint keepdims):
    """Return a complex array with the axes that stay, in the order that they have in `x`."""
    cdef Py_ssize_t[NPY_MAXDIMS] shape, strides
    cdef Py_ssize_t stride = cnp.PyArray_ITEMSIZE(x)
    cdef Array array
    cdef Space space
    cdef int axis, ndim = 0
    from_ndarray(&array, parts)
    array.ndim -= 1
    layout.broadcast(&space, &array, 1)
    for axis in space.order[:array.ndim]:
        shape[axis], strides[axis] = 1 if axes >> axis & 1 else space.shape[axis], stride
        stride *= shape[axis]
    for axis in range(array.ndim):
        if keepdims or not axes >> axis & 1:
            shape[ndim], strides[ndim] = shape[axis], strides[axis]
            ndim += 1
    return strided(WHOLES[is_double(x)], ndim, shape, strides, NULL)


cdef bint is_fastest(cnp.ndarray x, int axis) noexcept:
    cdef int other
    for other in range(x.ndim):
        if x.shape[other] > 1 and 0 < llabs(x.strides[other]) < llabs(x.strides[axis]):
            return False
    return True


cpdef object reduce_parts(object reducer, cnp.ndarray x, Axes axes, bint keepdims):
    """Run a row that has `on_complex`. Returns None if `x` does not suit."""
    if not suits(x):
        return None
    cdef ReductionKernel kernel = KERNELS[reducer.name][is_double(x)]
    cdef cnp.ndarray parts = parts_of(x)
    cdef Axes last = (<Axes>1) << cnp.PyArray_NDIM(x)
    cdef bint degenerate
    if reducer.on_complex == "together":
        result = execute_one_row(kernel, parts, None, 0, &degenerate) if ~axes & (last - 1) == 0 and not keepdims else None
        if result is None:
            result = execute(kernel, parts, None, axes | last, keepdims, 0, None, &degenerate)
        if keepdims:
            result = result[..., 0].copy("K")
    elif axes & (last - 1) == last >> 1 and TC_RUN < x.shape[x.ndim - 1] <= SHORT_ROW and is_fastest(x, x.ndim - 1):
        # As pairs, each of these rows would be a strip of its own, with more to set up than to add.
        result = new_result(x, parts, axes, keepdims)
        execute(kernel, x.real, None, axes, keepdims, 0, result.real, &degenerate)
        execute(kernel, x.imag, None, axes, keepdims, 0, result.imag, &degenerate)
    else:
        result = new_result(x, parts, axes, keepdims)
        execute(kernel, parts, None, axes & (last - 1), keepdims, 0, parts_of(result), &degenerate)
    note_flags()
    return scalar_if_0d(result) if cnp.PyArray_Check(result) else result


cpdef object inner_product(cnp.ndarray x, cnp.ndarray y, bint conjugates):
    """Sum the products in C order. Returns a scalar, or None unless the arrays have one size, and one is complex."""
    cdef Array first, second
    if x is None or y is None or not (from_any_ndarray(&first, x) and from_any_ndarray(&second, y)):
        return None
    if not ((has_complex_kernel(x) or has_complex_kernel(y)) and cnp.PyArray_SIZE(x) == cnp.PyArray_SIZE(y) > 0):
        return None
    cdef Target target = current_target()
    cdef Job job
    cdef double[2] only
    whole = WHOLES[PyArray_PromoteTypes(x.descr, y.descr).type_num == cnp.NPY_CDOUBLE]
    cdef int dtype = code_of_dtype(whole)
    blocks.open_in_c_order(&job.x, &first, dtype, target.kernels.copiers)
    blocks.open_in_c_order(&job.y, &second, dtype, target.kernels.copiers)
    job.kernels = tc_complex_dot_for(target.index, TC_float32 if whole is WHOLES[0] else TC_float64)
    job.length, job.conjugates = cnp.PyArray_SIZE(x), conjugates
    cdef Py_ssize_t sections = ceil_div(job.length, SECTION)
    sums = np.empty(sections, whole) if sections > 1 else None
    job.sums = <char*>only if sums is None else cnp.PyArray_BYTES(<cnp.ndarray>sums)
    job.pair_bytes = (<cnp.dtype>whole).itemsize
    cdef double cost_ns = BYTE_NS * target.slowness * job.pair_bytes * cnp.PyArray_SIZE(x)
    run_tasks(sum_section, &job, sections, cost_ns, workers_for(sections, cost_ns))
    note_flags()
    return PyArray_Scalar(only, whole, NULL) if sums is None else reduce_parts(REDUCERS["sum"], sums, 1, False)


cdef void sum_section(void* context, Py_ssize_t section, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Py_ssize_t left = min(job.length - section * SECTION, <Py_ssize_t>SECTION), count
    cdef char[TC_PRODUCT_TALLY_BYTES] tally
    cdef Cursor x, y
    blocks.start(&x, &job.x)
    blocks.start(&y, &job.y)
    blocks.seek(&x, job.x.data, section * SECTION)
    blocks.seek(&y, job.y.data, section * SECTION)
    memset(tally, 0, sizeof(tally))
    while left:
        count = left if blocks.is_direct(&x, left) and blocks.is_direct(&y, left) else min(left, <Py_ssize_t>BLOCK)
        job.kernels.add_products(tally, blocks.read(&x, count), blocks.read(&y, count), count * job.pair_bytes)
        left -= count
    job.kernels.settle(tally, job.conjugates, job.sums + section * job.pair_bytes)
