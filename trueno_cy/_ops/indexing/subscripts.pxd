cimport numpy as cnp

from .driver cimport Allocator, Subscript

# `a[key]` and `a[key] = values`, for a key with a mask or index arrays. They return None or False, with
# nothing written, for whatever else and for any mistake. The allocator may be NULL.
cdef object get_item(cnp.ndarray a, object key, Allocator allocator)
cdef bint set_item(cnp.ndarray a, object key, cnp.ndarray values) except -1

cpdef object at(object ufunc, object a, object indices, object b)

cdef object gather_as_subscript(cnp.ndarray a, const Subscript* subscript, Allocator allocator)
cdef tuple nonzero(cnp.ndarray a)


cdef inline bint takes_writes(cnp.ndarray a) noexcept:
    """The sign bit asks for a warning on writing, as in a result of `np.broadcast_arrays`."""
    return cnp.PyArray_ISWRITEABLE(a) and cnp.PyArray_FLAGS(a) >= 0
