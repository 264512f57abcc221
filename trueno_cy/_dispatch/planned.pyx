"""A fast path for a function whose rules are in Python: it repeats the step that they chose before."""

cimport numpy as cnp
from cpython.object cimport PyObject

from .dispatcher cimport Operation

cdef extern from "Python.h":
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* keywords)

cnp.import_array()

cdef enum:
    MOST_PLANS = 256


cdef class PlannedOperation(Operation):
    """Takes the inputs as exact ndarrays by position, and then options that are strings, integers or None.

    Its subclass has a method `_plan`, with the function's arguments, which looks at the arrays' shapes and
    dtypes alone. That returns None, or a step, which takes the arrays and returns the result or None.
    """

    cdef dict steps

    def __cinit__(self):
        self.steps = {}

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef list parts = [keywords]
        cdef Py_ssize_t i, arrays = 0
        cdef int axis
        for i in range(positional + (0 if keywords is None else len(keywords))):
            value = <object>arguments[i]
            if i == arrays < positional and cnp.PyArray_CheckExact(value):
                arrays += 1
                parts.append((<cnp.ndarray>value).descr)
                for axis in range(cnp.PyArray_NDIM(value)):
                    parts.append(cnp.PyArray_DIM(value, axis))
            elif arrays and (value is None or type(value) in (str, int)):
                parts.append((value,))
            else:
                return None
        key = tuple(parts)
        step = self.steps.get(key, False)
        if step is False:
            try:
                step = None if arrays != self._record.inputs else PyObject_Vectorcall(
                    self._plan, arguments, positional, NULL if keywords is None else <PyObject*>keywords)
            except (TypeError, ValueError):
                step = None
            if len(self.steps) >= MOST_PLANS:
                self.steps.clear()
            self.steps[key] = step
        return None if step is None else PyObject_Vectorcall(step, arguments, arrays, NULL)
