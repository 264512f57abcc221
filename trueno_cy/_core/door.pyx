"""The door that every public call passes through.

A call on plain host arrays runs at once on the CPU, with no Python frame. Anything else, mistakes
included, goes to the operation's `_run_general`. An observer, when there is one, wraps both.
"""

from numpy import errstate

from .kernels cimport gpu_is_chosen

cdef extern from *:
    """
    static void tc_use_vectorcall(PyObject *instance, void *slot) {
        PyTypeObject *type = Py_TYPE(instance);
        type->tp_vectorcall_offset = (char *)slot - (char *)instance;
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    """
    void tc_use_vectorcall(object instance, void* slot)
    Py_ssize_t PyVectorcall_NARGS(size_t count)
    object PyVectorcall_Call(object function, tuple arguments, dict keywords)
    object PyObject_Vectorcall(object function, PyObject** arguments, size_t count, PyObject* keywords)

cdef object _observer = None


def get_observer():
    return _observer


def set_observer(observer):
    global _observer
    _observer = observer


cdef class Operation:
    """A public function. Subclasses give it `run_plain` in Cython and `_run_general` in Python."""

    def __cinit__(self):
        # Cython has no spelling for the vectorcall slot, which saves a tuple and a dict per call.
        self.vectorcall = <void*>enter
        tc_use_vectorcall(self, &self.vectorcall)

    def __call__(self, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)

    cdef object run_plain(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint careful):
        """Return the result, or None, with nothing written, if the call is not a plain one.

        A `careful` caller also wants None where NumPy would warn, as of the mean of nothing.
        """
        return None


cdef object run(Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
    cdef tuple names = None if keywords == NULL else <tuple>keywords
    result = None if gpu_is_chosen() else operation.run_plain(arguments, PyVectorcall_NARGS(count), names, False)
    if result is None:
        return PyObject_Vectorcall(operation._run_general, arguments, count, keywords)
    return result


cdef object run_twin(Operation operation, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint careful):
    """Let NumPy run a plain call that has no kernel, sparing it the general path.

    Returns None if an observer must hear of the fallback, or that path must word an error.
    """
    cdef PyObject* names = NULL if keywords is None else <PyObject*>keywords
    twin = operation._twin
    if twin is None or _observer is not None:
        return None
    try:
        if careful:
            return PyObject_Vectorcall(twin, arguments, positional, names)
        with errstate(all="ignore"):
            return PyObject_Vectorcall(twin, arguments, positional, names)
    except (TypeError, ValueError, OverflowError):
        return None


cdef class StandIn:
    """An argument that takes the call over, as a placeholder of `fuse` does."""

    cdef object take(self, Operation operation, PyObject** arguments, Py_ssize_t positional, tuple keywords):
        raise NotImplementedError


cdef bint is_watched() noexcept:
    return _observer is not None


cdef object enter(Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
    cdef Py_ssize_t i, positional = PyVectorcall_NARGS(count)
    for i in range(positional + (0 if keywords == NULL else len(<tuple>keywords))):
        if isinstance(<object>arguments[i], StandIn):
            return (<StandIn>arguments[i]).take(operation, arguments, positional, None if keywords == NULL else <tuple>keywords)
    if _observer is None:
        return run(operation, arguments, count, keywords)
    observer = _observer  # another thread may replace it during the call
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


cdef extern from "Python.h":
    PyObject** PySequence_Fast_ITEMS(object sequence)


cdef class Call:
    """A call that is waiting at the door, as an observer sees it."""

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
