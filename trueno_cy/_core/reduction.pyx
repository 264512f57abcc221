"""The plain path of a reduction: an exact ndarray, one axis or all, and the usual keywords."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject

from .arrays cimport code_of, scalar_if_0d, type_number_of
from .door cimport Operation
from .kernels cimport TC_DTYPES
from .programs cimport INNER, PAIR, Axes, Program, execute, execute_one_row, is_one_row

cnp.import_array()

cdef Axes ALL_AXES = ~(<Axes>0)

cdef enum:
    A, AXIS, OUT, KEEPDIMS, DDOF, B, DTYPE, OTHER

cdef dict _ROLES = {"a": A, "x": A, "axis": AXIS, "out": OUT, "keepdims": KEEPDIMS, "ddof": DDOF, "b": B, "dtype": DTYPE}


cdef class ReductionOperation(Operation):
    """Runs calls that have only the usual arguments, with the programs that `_resolve` gives.

    `positional` and `named` list the arguments that may come by position and by name.
    """

    cdef bytes roles
    cdef dict named
    cdef object default_axis
    cdef list programs
    cdef bint minds_degenerate

    def __init__(self, positional, named, default_axis, bint minds_degenerate):
        self.roles = bytes([_ROLES.get(name, OTHER) for name in positional])
        self.named = {name: _ROLES[name] for name in named if name in _ROLES}
        self.default_axis, self.minds_degenerate = default_axis, minds_degenerate
        self.programs = [False] * TC_DTYPES

    cdef object run_plain(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint careful):
        cdef PyObject* given[OTHER + 1]
        cdef Py_ssize_t i
        cdef int role
        if self.programs is None or positional > len(self.roles):
            return None
        for i in range(OTHER + 1):
            given[i] = NULL
        for i in range(positional + (0 if keywords is None else len(keywords))):
            role = self.roles[i] if i < positional else self.named.get(keywords[i - positional], OTHER)
            if given[role] != NULL:
                return None
            given[role] = arguments[i]
        if given[OTHER] != NULL or given[A] == NULL or value_of(given[DTYPE], None) is not None:
            return None

        x, y, out = <object>given[A], value_of(given[B], None), value_of(given[OUT], None)
        keepdims, ddof = value_of(given[KEEPDIMS], False), value_of(given[DDOF], 0)
        if not cnp.PyArray_CheckExact(x) or not (out is None or cnp.PyArray_CheckExact(out)):
            return None
        if type(keepdims) is not bool or not PyLong_CheckExact(ddof):
            return None
        cdef cnp.ndarray array = <cnp.ndarray>x
        cdef int ndim = cnp.PyArray_NDIM(array), overflow = 0
        cdef int code = code_of(cnp.PyArray_TYPE(array), cnp.PyArray_ITEMSIZE(array))
        if code < 0 or ndim == 0:
            return None
        if self.programs[code] is False:
            self.programs[code] = self._resolve(cnp.PyArray_DescrFromType(type_number_of(code)))
        cdef Program program = self.programs[code]
        if program is None:
            return None
        if program.form == INNER:
            if not (ndim == 1 and cnp.PyArray_CheckExact(y) and cnp.PyArray_TYPE(<cnp.ndarray>y) == cnp.PyArray_TYPE(array)):
                return None
        elif y is not None:
            return None

        cdef Axes axes = axes_of(value_of(given[AXIS], self.default_axis), ndim)
        cdef long correction = PyLong_AsLongAndOverflow(ddof, &overflow)
        cdef bint degenerate = False
        careful = careful or self.minds_degenerate
        if axes == 0 or overflow or careful and out is not None:
            return None
        if out is None and keepdims is False and (ndim == 1 or axes == ALL_AXES) and is_one_row(program, array, y):
            result = execute_one_row(program, array, y, correction, &degenerate)
            return None if careful and degenerate else result
        result = execute(program, array, <cnp.ndarray>y, axes, keepdims is True, correction, <cnp.ndarray>out, &degenerate)
        if result is None or careful and degenerate:
            return None
        if out is not None:
            return out
        if program.form == PAIR:
            return scalar_if_0d(result[0]), scalar_if_0d(result[1])
        return scalar_if_0d(<cnp.ndarray>result)


cdef inline object value_of(PyObject* given, object default):
    return default if given == NULL else <object>given


cdef Axes axes_of(object axis, int ndim) except? 0:
    """Return the bits of None or of one valid axis, else 0."""
    cdef int overflow = 0
    if axis is None:
        return ALL_AXES
    cdef long index = PyLong_AsLongAndOverflow(axis, &overflow) if PyLong_CheckExact(axis) else ndim
    if overflow or not -ndim <= index < ndim:
        return 0
    return (<Axes>1) << (index + ndim if index < 0 else index)
