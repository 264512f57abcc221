# The axes of an array and of its result that a driver only loops over.
from trueno_cy._array.arrays cimport NPY_MAXDIMS


cdef struct Axis:
    Py_ssize_t length, stride, out_stride


cdef struct Stack:
    int ndim
    Axis axes[NPY_MAXDIMS]  # the fastest first


cdef inline void push_axis(Stack* stack, Axis axis) noexcept:
    """Add a slower axis, or lengthen the last one if this continues it in both arrays."""
    cdef Axis* last = &stack.axes[max(stack.ndim - 1, 0)]
    if stack.ndim and axis.stride == last.stride * last.length and axis.out_stride == last.out_stride * last.length:
        last.length *= axis.length
    elif axis.length > 1:
        stack.axes[stack.ndim] = axis
        stack.ndim += 1


cdef inline (Py_ssize_t, Py_ssize_t) offsets_of(const Stack* stack, Py_ssize_t index) noexcept nogil:
    """Return where an entry is in the array and in the result."""
    cdef Py_ssize_t offset = 0, out_offset = 0, place
    cdef int i
    for i in range(stack.ndim):
        place = index
        if i + 1 < stack.ndim:
            place, index = index % stack.axes[i].length, index // stack.axes[i].length
        offset += place * stack.axes[i].stride
        out_offset += place * stack.axes[i].out_stride
    return offset, out_offset
