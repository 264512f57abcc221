from trueno_cy._array.arrays cimport Array
from trueno_cy._runtime.kernels cimport Target


cdef bint suits(const Array* x, Py_ssize_t length) noexcept
cdef int search_rows(Target target, const Array* x, Py_ssize_t rows, Py_ssize_t length, bint seeks_greatest,
                     Py_ssize_t* indices) except -1
