# What a call on plain arrays and Python's own values is like, apart from the arrays' elements.
cimport numpy as cnp
from cpython.object cimport PyObject, PyObject_Hash
from libc.stdint cimport uint64_t

from trueno_cy._array.arrays cimport PyArray_CheckAnyScalarExact

cdef enum:
    LONGEST_TUPLE = 8  # a longer one is data, as a list is


cdef struct Fingerprint:
    uint64_t digest  # of the types, dtypes, shapes, keywords and options
    bint is_whole  # there is no list, whose dtype and shape the digest would not tell
    double elements  # at least as many as the arrays broadcast to; 1 only if each has one
    PyObject* last  # the array that was last counted in


cdef inline void mix(Fingerprint* call, uint64_t word) noexcept:
    call.digest = (call.digest ^ word) * 0x9E3779B97F4A7C15ULL
    call.digest ^= call.digest >> 32


cdef inline bint add_argument(Fingerprint* call, object value, bint is_nested) except -1:
    cdef int axis
    mix(call, <size_t>(<PyObject*>value).ob_type)
    if cnp.PyArray_CheckExact(value):
        mix(call, cnp.PyArray_ITEMSIZE(value) << 16 | cnp.PyArray_TYPE(value))
        mix(call, cnp.PyArray_NDIM(value) << 1 | cnp.PyArray_ISBYTESWAPPED(value))
        for axis in range(cnp.PyArray_NDIM(value)):
            mix(call, cnp.PyArray_DIM(value, axis))
        if call.last == NULL or not cnp.PyArray_SAMESHAPE(value, <cnp.ndarray>call.last):
            call.elements, call.last = call.elements * (cnp.PyArray_SIZE(value) or 2), <PyObject*>value
    elif type(value) is tuple and len(<tuple>value) <= LONGEST_TUPLE and not is_nested:
        call.elements *= max(len(<tuple>value), 2)
        for item in <tuple>value:
            if not add_argument(call, item, True):
                return False
    elif type(value) is list or type(value) is tuple:
        call.elements, call.is_whole = call.elements * max(len(value), 2), False
    elif (value is None or type(value) in (int, float, bool, str, complex, type) or isinstance(value, cnp.dtype)
          or PyArray_CheckAnyScalarExact(value) and isinstance(value, cnp.number)):
        mix(call, PyObject_Hash(value))
    else:
        return False
    return True


cdef inline bint take_fingerprint(Fingerprint* call, PyObject** arguments, Py_ssize_t positional, tuple keywords) except -1:
    """Return False if an argument is of another type."""
    cdef Py_ssize_t i
    call[0] = Fingerprint(positional + 1, True, 1, NULL)
    for i in range(positional + (0 if keywords is None else len(keywords))):
        if i >= positional:
            mix(call, PyObject_Hash(keywords[i - positional]))
        if not add_argument(call, <object>arguments[i], False):
            return False
    return True
