# Scratch memory for the workers of one call.
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize

from trueno_cy._runtime.kernels cimport TC_uint8

from .arrays cimport new_array


cdef struct Scratch:
    char* data
    Py_ssize_t each  # bytes


cdef inline object reserve(Scratch* scratch, Py_ssize_t size, int workers):
    """Return the owner of the memory, which the caller must keep."""
    scratch.each = (size + 127) // 128 * 128
    cdef Py_ssize_t total = scratch.each * workers + 64
    owner = PyBytes_FromStringAndSize(NULL, total) if total < 1 << 20 else new_array(TC_uint8, 1, &total, NULL)  # for huge pages
    scratch.data = PyBytes_AS_STRING(owner) if type(owner) is bytes else cnp.PyArray_BYTES(<cnp.ndarray>owner)
    scratch.data += -<size_t>scratch.data % 64
    return owner


cdef inline char* share_of(const Scratch* scratch, int worker) noexcept nogil:
    """Return a worker's memory, which starts at a cache line."""
    return scratch.data + worker * scratch.each
