# NumPy's scalars, read and made without its general conversions.
cimport numpy as cnp
from libc.string cimport memcpy

from .arrays cimport PyArray_Scalar

cdef extern from "numpy/arrayscalars.h":
    """
    // The value of each of our dtypes lies where a double's does.
    #define tc_scalar_value(scalar) ((char *)&PyArrayScalar_VAL(scalar, Double))
    #define tc_allocate_scalar(dtype) ((dtype)->typeobj->tp_alloc((dtype)->typeobj, 0))
    """
    char* tc_scalar_value(object scalar)
    object tc_allocate_scalar(cnp.dtype dtype)


cdef inline object new_scalar(const void* value, cnp.dtype dtype):
    if dtype.type_num == cnp.NPY_BOOL:  # there are only two
        return PyArray_Scalar(<void*>value, dtype, NULL)
    scalar = tc_allocate_scalar(dtype)
    memcpy(tc_scalar_value(scalar), value, dtype.itemsize)
    return scalar
