"""The compiled part of `trueno_cy.numpy`, which puts no Python frame between NumPy and its caller."""

cimport numpy as cnp
from cpython.object cimport PyObject

from trueno_cy._dispatch.dispatcher cimport Operation

cdef extern from "numpy/arrayobject.h":
    PyObject* PyDataType_METADATA(cnp.dtype dtype)
    char PyIntArrType_Type, PyUIntArrType_Type, PyLongLongArrType_Type, PyULongLongArrType_Type

cnp.import_array()


cpdef bint has_rare_dtype(object value) except -1:
    """Whether it is or has a dtype that equals one of ours, but that our result would not keep."""
    cdef cnp.dtype dtype
    if cnp.PyArray_Check(value):
        dtype = (<cnp.ndarray>value).descr
    elif isinstance(value, cnp.dtype):
        dtype = value
    else:
        return is_twin_of_long(<void*>value) or is_twin_of_long(<void*>(<PyObject*>value).ob_type)
    return is_twin_of_long(<void*>dtype.typeobj) or PyDataType_METADATA(dtype) != NULL


cdef inline bint is_twin_of_long(void* kind) noexcept:
    """Whether it is the C integer that has the size of a long, such as `np.longlong`."""
    if cnp.NPY_INT32 == cnp.NPY_LONG:
        return kind == &PyIntArrType_Type or kind == &PyUIntArrType_Type
    return kind == &PyLongLongArrType_Type or kind == &PyULongLongArrType_Type


cdef class Fallback:
    """A call of NumPy that is still to be made. Made from here, it warns at the caller's line."""

    cdef object call

    def __init__(self, call):
        self.call = call


cdef object finish(object result):
    return (<Fallback>result).call() if type(result) is Fallback else result


cdef class WrapperOperation(Operation):
    """Its subclass has a method `_try`, which returns the result or a `Fallback`."""

    cdef Operation ours
    cdef readonly Py_ssize_t _most_positional

    def __init__(self, Operation ours not None, Py_ssize_t most_positional):
        self.ours, self.warns, self._most_positional = ours, True, most_positional
        self.is_elementwise, self.possible_errors = ours.is_elementwise, ours.possible_errors

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef Py_ssize_t i
        if self.ours is None or positional > self._most_positional:
            return None
        for i in range(positional + (0 if keywords is None else len(keywords))):
            if has_rare_dtype(<object>arguments[i]):
                return None
        return self.ours.run_fast(arguments, positional, keywords, True)

    def _run_slow(self, /, *arguments, **keywords):
        return finish(self._try(*arguments, **keywords))


def call_prepared(prepare, /, *arguments, **keywords):
    """Make the call that `prepare` returns for these arguments."""
    return prepare(*arguments, **keywords)()
