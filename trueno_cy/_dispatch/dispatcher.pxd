from cpython.object cimport PyObject


cdef class Operation:
    cdef void* vectorcall
    cdef dict __dict__
    cdef object __weakref__
    cdef bint warns  # as NumPy does; other functions mind only what `np.errstate` acts on
    cdef bint is_elementwise  # its kernels find its errors; those of others are diagnosed afterwards
    cdef public int possible_errors

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat)


cdef class Call:
    cdef readonly Operation operation
    cdef tuple values, names


cdef class CompiledObserver:
    cdef object watch(self, Operation operation, PyObject** arguments, size_t count, PyObject* keywords)


cdef bint is_watched() noexcept
cdef object run(Operation operation, PyObject** arguments, size_t count, PyObject* keywords)
cdef object run_numpy_func(Operation operation, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat)
cdef Call waiting_call(Operation operation, PyObject** arguments, size_t count, PyObject* keywords)
