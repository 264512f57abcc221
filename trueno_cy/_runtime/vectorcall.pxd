# Calls whose arguments stay where they lie.
from cpython.object cimport PyObject

cdef extern from "common/vectorcall.h":
    void tc_use_vectorcall(object instance, void* slot)
    Py_ssize_t PyVectorcall_NARGS(size_t count)
    object PyVectorcall_Call(object function, tuple arguments, dict keywords)
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* keywords)
    PyObject** PySequence_Fast_ITEMS(object sequence)
