cimport numpy as cnp
from cpython.ref cimport Py_INCREF

from trueno_cy._array.arrays cimport PyArray_NewFromDescr, PyArray_Type


cdef inline cnp.ndarray strided(object dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides, void* data):
    """Like `as_strided`, which takes microseconds. The view keeps no array alive; without `data` it is a new array."""
    Py_INCREF(dtype)
    return PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, ndim, shape, strides, data, cnp.NPY_ARRAY_WRITEABLE if data else 0, NULL)
