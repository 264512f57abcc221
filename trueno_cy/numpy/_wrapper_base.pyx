"""The compiled part of `trueno_cy.numpy`, which puts no Python frame between NumPy and its caller."""

import numpy as np

from trueno_cy._dispatch import dispatcher

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from trueno_cy._array.arrays cimport code_of
from trueno_cy._dispatch.dispatcher cimport Operation, is_watched
from trueno_cy._dispatch.error_log cimport ErrorLog, current_log, note_fallback
from trueno_cy._dispatch.fingerprint cimport Fingerprint, take_fingerprint
from trueno_cy._runtime.kernels cimport gpu_is_chosen
from trueno_cy._runtime.vectorcall cimport PyObject_Vectorcall, PySequence_Fast_ITEMS, PyVectorcall_NARGS

cdef extern from "numpy/arrayobject.h":
    PyObject* PyDataType_METADATA(cnp.dtype dtype)
    char PyIntArrType_Type, PyUIntArrType_Type, PyLongLongArrType_Type, PyULongLongArrType_Type

cnp.import_array()

cdef enum:
    SHORT = 2048  # elements, on which NumPy spends less than the slow path does on the arguments
    SHORTCUTS = 64

ctypedef object (*Vectorcall)(Operation operation, PyObject** arguments, size_t count, PyObject* keywords)

cdef object NO_RESULT = dispatcher.NO_RESULT, BOOL = np.bool_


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
    """Its subclass has a method `_try`, which returns the result or a `Fallback`, and a method `_is_safe`.

    A call that is NumPy's for good is remembered by its fingerprint, and the next like it goes straight there.
    """

    cdef Operation ours
    cdef readonly Py_ssize_t _most_positional
    cdef object theirs
    cdef Vectorcall dispatch
    cdef bint is_exact, may_crash, has_shortcuts
    cdef bint lists[2]  # whether its record has kernels for complex numbers, and for float16
    cdef Py_ssize_t inputs
    cdef uint64_t shortcuts[SHORTCUTS]  # threads that race for a place only make each other miss

    def __init__(self, Operation ours not None, theirs, Py_ssize_t most_positional, bint may_crash):
        self.ours, self.warns, self._most_positional = ours, True, most_positional
        self.is_elementwise, self.possible_errors = ours.is_elementwise, ours.possible_errors
        self.theirs, self.may_crash, self.inputs = theirs, may_crash, ours._record.inputs
        self.is_exact, self.lists = ours._record.exact, [name in ours._record.dtypes for name in ("complex128", "float16")]
        if self.dispatch == NULL:
            self.dispatch, self.vectorcall = <Vectorcall>self.vectorcall, <void*>enter

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef Py_ssize_t i
        cdef Fingerprint call
        if self.ours is None or positional > self._most_positional:
            return None
        for i in range(positional + (0 if keywords is None else len(keywords))):
            if has_rare_dtype(<object>arguments[i]):
                return None
        cdef ErrorLog* log = current_log()
        cdef int wanted = log.wanted
        result = self.ours.run_fast(arguments, positional, keywords, True)
        if result is not None and log.wanted == wanted or is_watched() or not take_fingerprint(&call, arguments, positional, keywords):
            return result

        # The fast path declined or fell back. A short call is then NumPy's, unless that would change its bits.
        cdef bint has_numpys_bits = self.is_exact or not self.is_elementwise and (call.elements == 1 or is_few_integers(result))
        for i in range(positional):
            if cnp.PyArray_CheckExact(<object>arguments[i]) and (i < self.inputs or result is not None):
                has_numpys_bits |= self.has_no_kernel(<cnp.ndarray>arguments[i], result is not None)
        if result is not None and self.is_elementwise:
            self.remember(&call, arguments, positional, keywords)
        elif has_numpys_bits and call.elements <= SHORT and self.remember(&call, arguments, positional, keywords) and result is None:
            note_fallback()
            result = PyObject_Vectorcall(self.theirs, arguments, positional, NULL if keywords is None else <PyObject*>keywords)
            return NO_RESULT if result is None else result
        return result

    cdef bint has_no_kernel(self, cnp.ndarray array, bint fell_back) noexcept:
        if cnp.PyArray_TYPE(array) in (cnp.NPY_FLOAT16, cnp.NPY_CFLOAT, cnp.NPY_CDOUBLE):
            return fell_back and not self.lists[cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT16]
        return code_of(cnp.PyArray_TYPE(array), cnp.PyArray_ITEMSIZE(array)) < 0

    cdef bint remember(self, const Fingerprint* call, PyObject** arguments, Py_ssize_t positional, tuple keywords) except -1:
        """Return whether NumPy may have the call as it is."""
        if self.may_crash and (keywords is not None or positional > 2):
            if not PyObject_Vectorcall(self._is_safe, arguments, positional, NULL if keywords is None else <PyObject*>keywords):
                return False
        if call.is_whole:
            self.shortcuts[call.digest % SHORTCUTS], self.has_shortcuts = call.digest, True
        return True

    def _leave_to_numpy(self, /, *arguments, **keywords):
        """Note that our kernels can run no call with these dtypes, shapes and options."""
        self.leave_to_numpy(arguments, keywords, INFINITY)

    cdef int leave_to_numpy(self, tuple arguments, dict keywords, double most_elements) except -1:
        cdef Fingerprint call
        cdef tuple values = (*arguments, *keywords.values()), names = tuple(keywords) if keywords else None
        if gpu_is_chosen() or is_watched() or not take_fingerprint(&call, PySequence_Fast_ITEMS(values), len(arguments), names):
            return 0
        return call.elements <= most_elements and self.remember(&call, PySequence_Fast_ITEMS(values), len(arguments), names)

    def _run_slow(self, /, *arguments, **keywords):
        result = finish(self._try(*arguments, **keywords))
        if not self.is_elementwise and is_few_integers(result):
            self.leave_to_numpy(arguments, keywords, SHORT)
        return result


cdef bint is_few_integers(object result) noexcept:
    """Whether it is short, and has the same bits whoever computes it."""
    if cnp.PyArray_CheckExact(result):
        return (cnp.PyArray_ISINTEGER(result) or cnp.PyArray_ISBOOL(result)) and cnp.PyArray_SIZE(result) <= SHORT
    return isinstance(result, cnp.integer) or type(result) is BOOL


cdef object enter(WrapperOperation wrapper, PyObject** arguments, size_t count, PyObject* keywords):
    cdef Fingerprint call
    cdef tuple names = None if keywords == NULL else <tuple>keywords
    if (wrapper.has_shortcuts and take_fingerprint(&call, arguments, PyVectorcall_NARGS(count), names)
            and wrapper.shortcuts[call.digest % SHORTCUTS] == call.digest and not is_watched() and not gpu_is_chosen()):
        return PyObject_Vectorcall(wrapper.theirs, arguments, count, keywords)
    return wrapper.dispatch(wrapper, arguments, count, keywords)


def call_prepared(prepare, /, *arguments, **keywords):
    """Make the call that `prepare` returns for these arguments."""
    return prepare(*arguments, **keywords)()
