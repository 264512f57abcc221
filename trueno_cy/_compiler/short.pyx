"""Operations on a few elements, done at once: building a pass would take longer."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from trueno_cy._array cimport fp_errors
from trueno_cy._array.arrays cimport size_of
from trueno_cy._array.loop cimport pad, tc_elementwise, tc_elementwise_whole
from trueno_cy._ops.reduce.iterator cimport aligned
from trueno_cy._runtime.kernels cimport TC_LARGEST_SIZE, TC_MAX_INPUTS, current_target, tc_convert, tc_elementwise_kernel
from trueno_cy._runtime.threads cimport tc_enter_default_mode, tc_restore_mode

from .values cimport MOST_AXES, SHORT_BYTES, allocate


cdef char* move_elements(char* packed, char* place, const Py_ssize_t* shape, const Py_ssize_t* strides, int ndim, int size,
                         bint inward) noexcept:
    """Copy between a strided array and its elements in C order. Return the end of those."""
    cdef Py_ssize_t i, stride = strides[0]
    if ndim == 1 and stride == size:
        memcpy(packed if inward else place, place if inward else packed, shape[0] * size)
        return packed + shape[0] * size
    for i in range(shape[0]):
        if ndim > 1:
            packed = move_elements(packed, place + i * stride, shape + 1, strides + 1, ndim - 1, size, inward)
            continue
        if size == 8:
            memcpy(packed if inward else place + i * stride, place + i * stride if inward else packed, 8)
        else:
            memcpy(packed if inward else place + i * stride, place + i * stride if inward else packed, size)
        packed += size
    return packed


cdef bint load_short(Node source, Node like, int dtype, char* out) noexcept:
    """Pack a stored node, broadcast to the shape of `like`, unless converting it could warn."""
    cdef Py_ssize_t[MOST_AXES] strides
    cdef char[TC_LARGEST_SIZE * SHORT_BYTES] unconverted
    cdef int axis, own
    cdef tc_convert convert = NULL
    cdef Target target
    if source.dtype != dtype:
        target = current_target()
        convert = target.kernels.copiers.convert[source.dtype][dtype]
        if convert == NULL or fp_errors.narrows(source.dtype, dtype):
            return False
    for axis in range(like.ndim):
        own = axis - like.ndim + source.ndim
        strides[axis] = 0 if own < 0 or source.shape[own] == 1 else source.strides[own]
    move_elements(out if convert == NULL else &unconverted[0], source.data, like.shape, strides, like.ndim, size_of(source.dtype), True)
    if convert != NULL:
        convert(out, unconverted, like.size)
    return True


cdef void store_short(const char* elements, Node target) noexcept:
    move_elements(<char*>elements, target.data, target.shape, target.strides, target.ndim, size_of(target.dtype), False)


cdef bint map_short(Target target, MapLoop loop, const Argument* arguments, Node like, char* out, bint is_silent) except -1:
    """Fill whole vectors of `out`, for the shape of `like` or for one element. False if a flag calls for a closer look."""
    cdef const tc_elementwise_kernel* kernel = &target.kernels.elementwise[loop.kernel_dtype][loop.row]
    cdef Py_ssize_t count = 1 if like is None else like.size, padded = aligned(count, kernel.width)
    cdef char[TC_MAX_INPUTS][SHORT_BYTES] buffers
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef ptrdiff_t[TC_MAX_INPUTS] advances = [0, 0, 0]
    cdef int i, size, flags
    inputs[1] = inputs[2] = out
    for i in range(loop.arity):
        size, inputs[i] = size_of(loop.wanted[i]), buffers[i]
        if arguments[i].node == NULL:
            memcpy(buffers[i], arguments[i].number, sizeof(arguments[i].number))
            pad(buffers[i], 1, kernel.width, size)
            continue
        advances[i] = kernel.width * size
        if (<Node>arguments[i].node).padded >= padded and (<Node>arguments[i].node).owner is None and (
                (<Node>arguments[i].node).size == count and (<Node>arguments[i].node).dtype == loop.wanted[i]):
            inputs[i] = (<Node>arguments[i].node).inside
        elif load_short(<Node>arguments[i].node, like, loop.wanted[i], buffers[i]):
            pad(buffers[i], count, padded, size)
        else:
            return False
    cdef uint64_t mode = tc_enter_default_mode()
    fp_errors.take_flags()
    tc_elementwise_whole(kernel, inputs, advances, out, padded)
    flags = fp_errors.take_flags()
    tc_restore_mode(mode)
    if like is not None:
        like.padded = padded
    return not flags or is_silent or not flags & fp_errors.errors_not_ignored()


cdef bint is_flat(Node node) noexcept:
    cdef Py_ssize_t stride = size_of(node.dtype)
    cdef int axis
    for axis in range(node.ndim - 1, -1, -1):
        if node.shape[axis] > 1 and node.strides[axis] != stride:
            return False
        stride *= node.shape[axis]
    return True


cdef bint map_flat(Target target, MapLoop loop, const Argument* arguments, Node result, bint is_silent) except -1:
    """Give the result an array, if the arguments are numbers, or contiguous and of its size and the loop's dtypes."""
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef unsigned uniform = 0
    cdef int i, flags
    for i in range(loop.arity):
        if arguments[i].node == NULL:
            inputs[i], uniform = <const char*>arguments[i].number, uniform | 1 << i
            continue
        inputs[i] = (<Node>arguments[i].node).data
        if (<Node>arguments[i].node).size != result.size or (<Node>arguments[i].node).dtype != loop.wanted[i]:
            return False
        if not is_flat(<Node>arguments[i].node):
            return False
    allocate(result)
    cdef uint64_t mode = tc_enter_default_mode()
    fp_errors.take_flags()
    tc_elementwise(&target.kernels.elementwise[loop.kernel_dtype][loop.row], inputs, uniform, result.data, result.size)
    flags = fp_errors.take_flags()
    tc_restore_mode(mode)
    if not flags or is_silent or not flags & fp_errors.errors_not_ignored():
        return True
    result.data, result.owner, result.array = NULL, None, None
    return False
