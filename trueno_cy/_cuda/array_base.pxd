cimport cython
cimport numpy as cnp


@cython.final
cdef class Layout:
    cdef bytes words
    cdef const Py_ssize_t* lengths
    cdef const Py_ssize_t* steps
    cdef Py_ssize_t ndim, below, above  # the extent around the first element, in bytes
    cdef readonly tuple shape, strides
    cdef readonly cnp.dtype dtype
    cdef readonly object size
    cdef readonly bint is_writeable, is_empty


cdef class ArrayBase:
    cdef size_t address
    cdef readonly Layout _layout
    cdef readonly object _owner


cdef ArrayBase new_array(type kind, size_t address, Layout layout, object owner)
cdef ArrayBase indexed(ArrayBase array, object key)
cpdef Layout layout_of(tuple shape, tuple strides, cnp.dtype dtype, bint is_writeable)
