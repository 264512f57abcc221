# The arguments of a fast path, which declines whatever these do not accept.
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject

from trueno_cy._array.arrays cimport Array, from_ndarray


cdef inline bint bind(PyObject** slots, tuple parameters, Py_ssize_t most_positional, PyObject** arguments,
                      Py_ssize_t positional, tuple keywords) except -1:
    """Give each parameter's slot its argument, or NULL."""
    cdef Py_ssize_t i, slot, count = len(parameters)
    if positional > most_positional:
        return False
    for slot in range(count):
        slots[slot] = arguments[slot] if slot < positional else NULL
    for i in range(0 if keywords is None else len(keywords)):
        slot = positional
        while slot < count and <str>parameters[slot] != <str>keywords[i]:
            slot += 1
        if slot == count:
            return False
        slots[slot] = arguments[positional + i]
    return True


cdef inline bint is_absent(PyObject* argument) noexcept:
    return argument == NULL or argument == <PyObject*>None


cdef inline bint from_exact_ndarray(Array* array, PyObject* argument) noexcept:
    return argument != NULL and cnp.PyArray_CheckExact(<object>argument) and from_ndarray(array, <cnp.ndarray>argument)


cdef inline bint read_number(double* number, PyObject* argument) except -1:
    """Read a Python int or float. With no argument, `number` keeps its default."""
    cdef int overflow = 0
    if argument == NULL:
        return True
    if PyFloat_CheckExact(<object>argument):
        number[0] = PyFloat_AS_DOUBLE(<object>argument)
    elif PyLong_CheckExact(<object>argument):
        number[0] = <double>PyLong_AsLongLongAndOverflow(<object>argument, &overflow)
    else:
        return False
    return not overflow


cdef inline bint has_shape(const Array* array, int ndim, const Py_ssize_t* shape) noexcept:
    cdef int axis
    if array.ndim != ndim:
        return False
    for axis in range(ndim):
        if array.shape[axis] != shape[axis]:
            return False
    return True


cdef inline bint takes_result(Array* out, PyObject* argument, int dtype, int ndim, const Py_ssize_t* shape) noexcept:
    """Describe an `out`, and say whether it is writeable and has this dtype and shape."""
    return (from_exact_ndarray(out, argument) and out.dtype == dtype and not out.swapped
            and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>argument) and has_shape(out, ndim, shape))
