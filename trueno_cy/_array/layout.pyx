"""Broadcasting, the order of axes in memory, and overlap."""

cimport numpy as cnp
from libc.stdlib cimport llabs

from trueno_cy._runtime.kernels cimport TC_uint8

from .arrays cimport new_array, size_of

cdef extern from *:
    bint product_overflows "__builtin_mul_overflow"(Py_ssize_t a, Py_ssize_t b, Py_ssize_t* product)

cnp.import_array()

cdef enum:
    MOST_ARRAYS = 4


cdef bint broadcast(Space* space, const Array* arrays, int count) noexcept:
    """Find the common shape and the order of its axes, or return False if there is none."""
    cdef int axis, own, i
    cdef Py_ssize_t length
    space.ndim, space.size = 0, 1
    for i in range(count):
        space.ndim = max(space.ndim, arrays[i].ndim)
    for axis in range(space.ndim):
        length = 1
        for i in range(count):
            own = axis - space.ndim + arrays[i].ndim
            if own >= 0 and arrays[i].shape[own] != 1:
                if length != 1 and length != arrays[i].shape[own]:
                    return False
                length = arrays[i].shape[own]
        space.shape[axis] = length
        if product_overflows(space.size, length, &space.size):
            return False
    order_axes(space, arrays, count)
    return True


cdef void order_axes(Space* space, const Array* arrays, int count) noexcept:
    """Sort the axes as NumPy's order "K" does: by stride, and as in C where the arrays disagree."""
    cdef int placed, position, earlier, axis, i
    cdef Py_ssize_t mine, other
    cdef bint faster, slower
    for placed in range(space.ndim):
        axis, position = space.ndim - 1 - placed, placed
        for earlier in range(placed - 1, -1, -1):
            faster = slower = False
            for i in range(count):
                mine = llabs(stride_in(space, &arrays[i], axis))
                other = llabs(stride_in(space, &arrays[i], space.order[earlier]))
                if mine and other:
                    faster, slower = faster or mine < other, slower or mine >= other
            if slower:
                break
            if faster:
                position = earlier
        for earlier in range(placed, position, -1):
            space.order[earlier] = space.order[earlier - 1]
        space.order[position] = axis


def memory_order(tuple shape, strides):
    """Return the axes of `shape`, the fastest first, for arrays with these strides."""
    cdef Py_ssize_t[MOST_ARRAYS][NPY_MAXDIMS] steps
    cdef Array[MOST_ARRAYS] arrays
    cdef Space space
    if len(shape) > NPY_MAXDIMS or len(strides) > MOST_ARRAYS:
        raise ValueError("too many axes or arrays")
    space.ndim = len(shape)
    for axis in range(space.ndim):
        space.shape[axis] = shape[axis]
        for i, own in enumerate(strides):
            steps[i][axis] = own[axis]
    for i in range(len(strides)):
        arrays[i].ndim, arrays[i].shape, arrays[i].strides = space.ndim, space.shape, steps[i]
    order_axes(&space, arrays, len(strides))
    return tuple([space.order[axis] for axis in range(space.ndim)])


cdef bint fills(const Space* space, const Array* array) noexcept:
    cdef int axis
    for axis in range(array.ndim):
        if array.shape[axis] != space.shape[axis]:
            return False
    return array.ndim == space.ndim


cdef object allocate(const Space* space, int dtype):
    """Return a new array that is contiguous in the order of the space."""
    cdef Py_ssize_t[NPY_MAXDIMS] strides
    cdef Py_ssize_t stride = size_of(dtype)
    cdef int i
    if space.ndim < 2 or space.size == 0:
        return new_array(dtype, space.ndim, space.shape, NULL)
    for i in range(space.ndim):
        strides[space.order[i]] = stride
        stride *= space.shape[space.order[i]]
    return new_array(dtype, space.ndim, space.shape, strides)


cdef bint overlaps_itself(const Array* array) noexcept:
    """Whether some axis steps by less than the extent of the faster ones."""
    cdef int axis, other
    cdef Py_ssize_t extent, stride
    for axis in range(array.ndim):
        if array.shape[axis] < 2:
            continue
        extent, stride = size_of(array.dtype), llabs(array.strides[axis])
        for other in range(array.ndim):
            if array.shape[other] == 0:
                return False
            if other != axis and llabs(array.strides[other]) <= stride:
                extent += llabs(array.strides[other]) * (array.shape[other] - 1)
        if stride < extent:
            return True
    return False


cdef (char*, char*) bounds(const Array* array) noexcept:
    cdef Py_ssize_t below = 0, above = size_of(array.dtype), span
    cdef int axis
    for axis in range(array.ndim):
        span = array.strides[axis] * (array.shape[axis] - 1)
        below, above = below + min(span, 0), above + max(span, 0)
    return array.data + below, array.data + above


cdef char* end_of(const Array* array) noexcept:
    return bounds(array)[1]


cdef bint is_empty(const Array* array) noexcept:
    cdef int axis
    for axis in range(array.ndim):
        if array.shape[axis] == 0:
            return True
    return False


cdef bint overlap(const Array* first, const Array* second) noexcept:
    cdef (char*, char*) one = bounds(first), other = bounds(second)
    return one[0] < other[1] and other[0] < one[1] and not is_empty(first) and not is_empty(second)


cdef bint may_clobber(const Array* out, const Array* source) noexcept:
    """Whether writing an element of `out` might change another element of `source`, as the two broadcast."""
    cdef int back
    cdef Py_ssize_t length
    if not overlap(out, source):
        return False
    for back in range(1, max(out.ndim, source.ndim) + 1):
        length = out.shape[out.ndim - back] if back <= out.ndim else 1
        if length != (source.shape[source.ndim - back] if back <= source.ndim else 1):
            return True
        if length > 1 and out.strides[out.ndim - back] != source.strides[source.ndim - back]:
            return True
    return out.data != source.data or size_of(out.dtype) != size_of(source.dtype)


cdef bint may_write(const Array* out, const Array* inputs, int count, int in_place) noexcept:
    """The overlap rule: whether a kernel that reads `inputs` may write straight into `out`.

    No two elements of `out` may share memory. Each of the first `in_place` inputs may be the very
    elements of `out`, since the kernel reads one before it writes there. All else must lie apart.
    """
    cdef int i
    for i in range(count):
        if may_clobber(out, &inputs[i]) if i < in_place else overlap(out, &inputs[i]):
            return False
    return not overlaps_itself(out)


cdef struct Bytes:  # an array of any dtype, with one more axis for the bytes of an element
    Array array
    Py_ssize_t shape[NPY_MAXDIMS + 1]
    Py_ssize_t strides[NPY_MAXDIMS + 1]


cdef int as_bytes(Bytes* to, object array) except -1:
    cdef tuple shape = array.shape, strides = array.strides
    cdef int axis, ndim = len(shape)
    if ndim > NPY_MAXDIMS or len(strides) != ndim:
        raise ValueError("too many axes, or not one stride for each")
    for axis in range(ndim):
        to.shape[axis], to.strides[axis] = shape[axis], strides[axis]
    to.shape[ndim], to.strides[ndim] = array.dtype.itemsize, 1
    cdef char* data = cnp.PyArray_BYTES(array) if cnp.PyArray_Check(array) else <char*><size_t>array.pointer
    to.array = Array(data, ndim + 1, &to.shape[0], &to.strides[0], TC_uint8, False, 0)
    return 0


def may_write_into(out, over=(), beside=()):
    """Apply the overlap rule to NumPy arrays, or to views of device memory.

    `out` may be exactly an input in `over`, and must lie apart from those `beside`. None is skipped.
    """
    cdef Bytes written, read
    as_bytes(&written, out)
    for in_place, inputs in enumerate((beside, over)):
        for array in inputs:
            if array is not None:
                as_bytes(&read, array)
                if not may_write(&written.array, &read.array, 1, in_place):
                    return False
    return not overlaps_itself(&written.array)
