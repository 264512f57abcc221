"""A fast path for a function whose rules are in Python: it repeats the step that they chose before."""

cimport numpy as cnp
from cpython.object cimport PyObject

from trueno_cy._runtime.vectorcall cimport PyObject_Vectorcall

from .dispatcher cimport Operation

cnp.import_array()

cdef enum:
    MOST_PLANS = 256
    MOST_WORDS = 32  # of the dtypes and shapes in a key


cdef class PlannedOperation(Operation):
    """Takes the inputs as exact ndarrays by position, and then options that are strings, integers or None.

    Its subclass has a method `_plan`, with the function's arguments, which looks at the arrays' shapes and
    dtypes alone. That returns None, or a step, which takes the arrays and returns the result or None.
    """

    cdef dict steps

    def __cinit__(self):
        self.steps = {}

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef Py_ssize_t[MOST_WORDS] words
        cdef Py_ssize_t i, arrays = 0, count = 0
        cdef cnp.ndarray array
        while arrays < positional and cnp.PyArray_CheckExact(<object>arguments[arrays]):
            array, arrays = <cnp.ndarray>arguments[arrays], arrays + 1
            if not cnp.PyArray_ISNUMBER(array) or count + array.ndim >= MOST_WORDS:
                return None
            words[count] = cnp.PyArray_TYPE(array) << 16 | cnp.PyArray_ISBYTESWAPPED(array) << 8 | array.ndim
            for i in range(array.ndim):
                words[count + 1 + i] = array.shape[i]
            count += 1 + array.ndim
        key = (<char*>words)[:count * sizeof(Py_ssize_t)]
        for i in range(arrays, positional + (0 if keywords is None else len(keywords))):
            value = <object>arguments[i]
            if not arrays or not (value is None or type(value) in (str, int)):
                return None
            key = key, value, keywords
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
