# Ctrl-C within a task that cannot be cut short, because it is one long sum.
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject

cdef extern from "pythread.h" nogil:
    unsigned long PyThread_get_thread_ident()

cdef enum:
    STEPS_BETWEEN_LOOKS = 4096


cdef struct Watch:
    unsigned long caller  # the thread
    PyObject* raised  # a list
    bint stopped


cdef inline list start_watch(Watch* watch):
    """Return the list that receives what a signal's handler raises. The caller must keep it."""
    cdef list raised = []
    watch[0] = Watch(PyThread_get_thread_ident(), <PyObject*>raised, False)
    return raised


cdef inline void look_for_signals(Watch* watch) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        (<list>watch.raised).append(error)
        watch.stopped = True


cdef inline bint is_stopped(Watch* watch, Py_ssize_t step) noexcept nogil:
    """Call this at each step of the sum. Once it is true, the results are of no use."""
    if (step + 1) % STEPS_BETWEEN_LOOKS == 0 and not watch.stopped and PyThread_get_thread_ident() == watch.caller:
        look_for_signals(watch)
    return watch.stopped


cdef inline int end_watch(list raised) except -1:
    if raised:
        raise raised.pop()
    return 0
