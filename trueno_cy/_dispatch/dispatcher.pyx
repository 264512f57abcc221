"""The dispatcher that every public call passes through.

A call on plain host arrays runs at once on the CPU, with no Python frame. Anything else, mistakes
included, goes to the operation's `_run_slow`. An observer, when there is one, wraps both.
Floating-point errors are reported from here too, where the innermost Python frame is the caller's.
"""

from numpy import errstate, floating

from .error_log import for_fallback

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_Check
from libc.math cimport isfinite, isinf, isnan

from trueno_cy._array.fp_errors cimport (
    ALL_ERRORS, INVALID, UNDERFLOW, errors_acted_on, errors_not_ignored, report, take_flags,
)
from trueno_cy._runtime.kernels cimport gpu_is_chosen
from trueno_cy._runtime.vectorcall cimport (
    PyObject_Vectorcall, PySequence_Fast_ITEMS, PyVectorcall_Call, PyVectorcall_NARGS, tc_use_vectorcall,
)

from .error_log cimport ErrorLog, current_log, note_fallback

cnp.import_array()

cdef Py_ssize_t SHORT = 8192  # elements that take less time to look at than a diagnosis in Python

NO_RESULT = object()  # from a fast path, for a call that is done and returns None
cdef object _NO_RESULT = NO_RESULT
cdef object _observer = None
cdef object observer_guard = object()
cdef CompiledObserver _planner = None


cpdef object get_observer():
    with cython.critical_section(observer_guard):
        return _observer


def set_observer(observer):
    global _observer
    with cython.critical_section(observer_guard):
        _observer = observer


def set_planner(CompiledObserver planner):
    """Let it take each call for a slow path, which on device arrays it may repeat from a launch plan."""
    global _planner
    _planner = planner


cdef class Operation:
    """A public function. Subclasses give it `run_fast` in Cython and `_run_slow` in Python."""

    def __cinit__(self):
        self.vectorcall = <void*>enter
        tc_use_vectorcall(self, &self.vectorcall)
        self.possible_errors = ALL_ERRORS

    def __call__(self, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        """Return the result, or None, with nothing written, if the call is not for the fast path.

        A `numpy_compat` caller stands in for NumPy, so a fallback keeps its warnings.
        """
        return None

    def _diagnose(self, *evidence):
        return None


cdef object run(Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
    cdef ErrorLog* log = current_log()
    if log.is_open and not operation.warns:
        return run_nested(log, operation, arguments, count, keywords)
    cdef int wanted = errors_not_ignored() if operation.warns else errors_acted_on()
    if not (wanted or operation.warns):
        return compute(operation, arguments, count, keywords)

    cdef ErrorLog seen, outer = log[0]
    log[0] = ErrorLog(True, operation.is_elementwise, wanted, 0, 0, 0, False)
    if not operation.is_elementwise:
        take_flags()
    try:
        result = compute(operation, arguments, count, keywords)
    finally:
        seen = log[0]
        log[0] = outer
    if not operation.is_elementwise:
        seen.flags |= take_flags()
        if is_doubtful(operation, &seen, arguments, PyVectorcall_NARGS(count) + (0 if keywords == NULL else len(<tuple>keywords)), result):
            return diagnose(operation, &seen, waiting_call(operation, arguments, count, keywords), result)
    elif (seen.errors | seen.cast_errors) & seen.wanted:
        report("cast", seen.cast_errors & seen.wanted)
        report(operation.__name__, seen.errors & seen.wanted)
    return result


cdef object run_nested(ErrorLog* log, Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
    """Run a step of another call. Its errors count only if both are elementwise."""
    cdef ErrorLog outer = log[0]
    log.is_elementwise &= operation.is_elementwise
    log.wanted &= errors_not_ignored() if log.is_elementwise else 0
    try:
        return compute(operation, arguments, count, keywords)
    finally:
        log.is_elementwise, log.wanted, log.degenerate = outer.is_elementwise, outer.wanted, outer.degenerate
        log.flags |= take_flags()


cdef bint is_doubtful(Operation operation, const ErrorLog* log, PyObject** arguments, Py_ssize_t count,
                      object result) except -1:
    # Only the functions that stand in for NumPy must be quick here, and theirs set a flag for each error.
    cdef int suspected = log.wanted & operation.possible_errors & (log.flags if operation.warns else ALL_ERRORS)
    if suspected and not suspected & log.flags & UNDERFLOW and isinstance(result, floating) and isfinite(result):
        suspected = 0
    # A NaN in the data often sets this flag, but a real "invalid" takes an infinity, and leaves a NaN.
    if suspected == INVALID and operation.warns and (is_short_without(result, True) or are_short_without_infinity(arguments, count)):
        suspected = 0
    return suspected or operation.warns and log.degenerate


cdef bint is_short_without(object value, bint nan) except -1:
    """Look for NaN, or else for an infinity. Return False also where that is not quick to tell."""
    cdef Py_ssize_t i
    cdef double x
    if isinstance(value, floating):
        return not (isnan(<double>value) if nan else isinf(<double>value))
    if not cnp.PyArray_CheckExact(value) or cnp.PyArray_TYPE(value) not in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT64):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>value
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    if not (cnp.PyArray_ISCARRAY_RO(array) or cnp.PyArray_ISFARRAY_RO(array)) or size > SHORT:
        return False
    for i in range(size):
        x = (<float*>array.data)[i] if cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32 else (<double*>array.data)[i]
        if isnan(x) if nan else isinf(x):
            return False
    return True


cdef bint are_short_without_infinity(PyObject** arguments, Py_ssize_t count) except -1:
    cdef Py_ssize_t i
    for i in range(count):
        if not (PyLong_Check(<object>arguments[i]) or <object>arguments[i] is None or is_short_without(<object>arguments[i], False)):
            return False
    return True


cdef object diagnose(Operation operation, const ErrorLog* log, Call call, object result):
    flags = log.flags & operation.possible_errors
    with errstate(all="ignore"):
        diagnosis = operation._diagnose(call, result, flags, log.wanted, log.degenerate, operation.warns)
    if diagnosis is None:
        return result
    if diagnosis.repeat is not None:
        with errstate(all="log", call=diagnosis):
            repeated = diagnosis.repeat()
        result = result if diagnosis.result_from is None else diagnosis.result_from(repeated)
    for name, errors in diagnosis.errors:
        report(name, errors & log.wanted)
    return result


cdef inline object compute(Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
    cdef tuple names = None if keywords == NULL else <tuple>keywords
    result = None if gpu_is_chosen() else operation.run_fast(arguments, PyVectorcall_NARGS(count), names, False)
    if result is None and _planner is not None:
        return _planner.watch(operation, arguments, count, keywords)
    if result is None:
        return PyObject_Vectorcall(operation._run_slow, arguments, count, keywords)
    return None if result is _NO_RESULT else result


cdef object run_numpy_func(Operation operation, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
    """Let NumPy run a call that the fast path has no kernel for, sparing it the slow path.

    Returns None if an observer must hear of the fallback, or that path must word an error.
    """
    cdef PyObject* names = NULL if keywords is None else <PyObject*>keywords
    numpy_func = operation._numpy_func
    if numpy_func is None or _observer is not None:
        return None
    try:
        if not numpy_compat:
            with for_fallback():
                return PyObject_Vectorcall(numpy_func, arguments, positional, names)
        result = PyObject_Vectorcall(numpy_func, arguments, positional, names)
    except (TypeError, ValueError, OverflowError):
        return None
    note_fallback()
    return result


cdef bint is_watched() noexcept:
    return _observer is not None


cdef object enter(Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
    if _observer is None or (observer := get_observer()) is None:  # another thread may replace it
        return run(operation, arguments, count, keywords)
    if isinstance(observer, CompiledObserver):
        return (<CompiledObserver>observer).watch(operation, arguments, count, keywords)
    return observer.call(waiting_call(operation, arguments, count, keywords))


cdef class CompiledObserver:
    """An observer that takes a call's arguments where they lie, with `watch` in place of `call`."""

    cdef object watch(self, Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
        return run(operation, arguments, count, keywords)


cdef Call waiting_call(Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
    cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count)
    names = () if keywords == NULL else <tuple>keywords
    values = tuple([<object>arguments[i] for i in range(positional + len(names))])
    return Call(operation, values, names)


cdef class Call:
    """A call that is waiting in the dispatcher, as an observer sees it."""

    def __init__(self, Operation operation not None, tuple values not None, tuple names not None):
        self.operation, self.values, self.names = operation, values, names

    @property
    def arguments(self):
        return self.values[:len(self.values) - len(self.names)]

    @property
    def keywords(self):
        return dict(zip(self.names, self.values[len(self.values) - len(self.names):]))

    def run(self):
        return run(self.operation, PySequence_Fast_ITEMS(self.values), len(self.values) - len(self.names),
                   <PyObject*>self.names if self.names else NULL)
