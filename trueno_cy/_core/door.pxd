from cpython.object cimport PyObject


cdef class Operation:
    cdef void* vectorcall
    cdef dict __dict__
    cdef object __weakref__

    cdef object run_plain(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint careful)
