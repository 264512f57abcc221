"""The `outer` method of a binary function."""

cimport numpy as cnp

from trueno_cy._array.arrays cimport NPY_MAXDIMS, array_if_listed

cnp.import_array()


cdef class Outer:
    """Calls `function` with new axes on the first of two plain arrays, and `otherwise` for all else."""

    cdef object function, otherwise
    cdef dict __dict__

    def __init__(self, function, otherwise):
        self.function, self.otherwise = function, otherwise

    def __call__(self, /, *arguments, **keywords):
        if len(arguments) == 2 and not keywords:
            a, b = array_if_listed(arguments[0]), array_if_listed(arguments[1])
            if cnp.PyArray_CheckExact(a) and cnp.PyArray_CheckExact(b) and cnp.PyArray_NDIM(a) + cnp.PyArray_NDIM(b) <= NPY_MAXDIMS:
                return self.function(a[(...,) + (None,) * cnp.PyArray_NDIM(b)], b)
        return self.otherwise(*arguments, **keywords)
