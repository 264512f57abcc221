"""The observer behind `profile` and `trace`: it times each outermost call, and tells its listeners.

A call's figures are worked out in Python once for each signature, and only added up here.
"""

import os
import sys

cimport cython
cimport numpy as cnp
from cpython.buffer cimport PyObject_CheckBuffer
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.mem cimport PyMem_Free, PyMem_Realloc
from cpython.object cimport PyObject, Py_TYPE
from cpython.pythread cimport PyThread_get_thread_ident
from libc.math cimport fabs
from libc.stdint cimport INT64_MAX, int64_t, uint64_t

from trueno_cy._array.arrays cimport PyArray_CheckAnyScalarExact
from trueno_cy._runtime.tiles cimport tc_now_ns
from trueno_cy._runtime.vectorcall cimport PyVectorcall_NARGS

from .dispatcher cimport Call, CompiledObserver, Operation, run, waiting_call

cdef extern from *:
    """
    static __thread int tc_inside_call, tc_muted;
    static __thread PyObject *tc_launches;
    static __thread int64_t tc_fallbacks;
    """
    # Of this thread:
    bint inside_call "tc_inside_call"
    bint muted "tc_muted"  # while a listener works
    PyObject* launches "tc_launches"  # the list of the current call's GPU kernels, once it has one
    int64_t fallbacks "tc_fallbacks"

    void* PyEval_GetGlobals()
    void Py_XINCREF(PyObject* object)
    void Py_XDECREF(PyObject* object)

cnp.import_array()

cdef enum:
    MOST_SIGNATURES = 4096
    MOST_NOTES = 1000
    EVENTS = 1 << 16

cdef str PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep
cdef object innermost_frame = sys._getframe
cdef str last_callers_file = None  # which need not be examined again


def now_ns():
    return tc_now_ns()


cdef bint is_in_array_library(frame) except -1:
    """They call us back, as xarray's `apply_ufunc` does, on behalf of the line that called them."""
    module = frame.f_globals.get("__name__")
    return type(module) is str and (<str>module).startswith(("dask.", "numpy.", "pandas.", "xarray."))


cpdef tuple source_line():
    """Return the file and line of the innermost frame outside the package and the array libraries."""
    global last_callers_file
    frame = innermost_frame() if PyEval_GetGlobals() != NULL else None
    while frame is not None:
        filename = <str>frame.f_code.co_filename
        if filename is last_callers_file or not (filename.startswith(PACKAGE) or is_in_array_library(frame)):
            with cython.critical_section(innermost_frame):
                last_callers_file = filename
            return filename, frame.f_lineno or 0
        frame = frame.f_back
    return "<unknown>", 0


def unobserved(function, *arguments):
    """Call a function whose calls are a rehearsal, and so no part of a profile or a trace."""
    global inside_call, muted
    cdef bint was_inside = inside_call, was_muted = muted
    inside_call = muted = True
    try:
        return function(*arguments)
    finally:
        inside_call, muted = was_inside, was_muted


# A call that has just returned.
cdef struct Heard:
    PyObject* operation
    PyObject** arguments
    size_t count
    PyObject* keywords
    PyObject* result
    PyObject* launches
    int64_t began, ns
    bint fell_back


cdef class Listener:
    """Hears of each call, through a `called` that its subclass in Python gives it."""

    cdef public bint enabled
    cdef public frozenset ignored_threads

    def __cinit__(self):
        self.enabled = True

    cdef inline bint hears(self) except -1:
        with cython.critical_section(self):
            return self.enabled and not (self.ignored_threads and <unsigned long>PyThread_get_thread_ident() in self.ignored_threads)

    cdef int hear(self, const Heard* call) except -1:
        self.called(<object>call.operation, <object>call.result)
        return 0


cdef class Audience(CompiledObserver):
    cdef public tuple listeners

    def __cinit__(self):
        self.listeners = ()

    cdef tuple present(self):
        with cython.critical_section(self):
            return self.listeners

    cdef object watch(self, Operation operation, PyObject** arguments, size_t count, PyObject* keywords):
        global inside_call, muted, launches
        if inside_call:
            return run(operation, arguments, count, keywords)
        cdef tuple listeners = self.present()
        cdef int64_t earlier_fallbacks = fallbacks
        cdef Heard call
        call.operation, call.arguments, call.count, call.keywords = <PyObject*>operation, arguments, count, keywords
        inside_call = True
        try:
            call.began = tc_now_ns()
            result = run(operation, arguments, count, keywords)
            call.ns = tc_now_ns() - call.began
            call.result, call.launches, call.fell_back = <PyObject*>result, launches, fallbacks != earlier_fallbacks
            muted = True
            for listener in listeners:
                if (<Listener>listener).hears():
                    (<Listener>listener).hear(&call)
            return result
        finally:
            inside_call = muted = False
            call.launches, launches = launches, NULL
            Py_XDECREF(call.launches)

    cdef int note(self, str kind, name, detail, nbytes) except -1:
        for listener in () if muted else self.present():
            if isinstance(listener, Recorder) and (<Listener>listener).hears():
                (<Recorder>listener).note((kind, name, detail), nbytes)
        return 0

    def fallback(self, name, reason):
        global fallbacks
        fallbacks += 1
        self.note("fallback", name, reason, 0)

    def transfer(self, direction, nbytes):
        self.note("transfer", direction, "", nbytes)

    def wants_launches(self):
        """Whether the time of a GPU kernel that is launched now would count for a call."""
        for listener in self.present() if inside_call and not muted else ():
            if isinstance(listener, Recorder) and (<Listener>listener).hears():
                return True
        return False

    def launched(self, span):
        global launches
        if launches == NULL:
            spans = []
            launches = <PyObject*>spans
            Py_XINCREF(launches)
        (<list>launches).append(span)


cdef class Tally:
    """Totals of samples that share a label."""

    cdef readonly object label
    cdef readonly int index
    cdef int64_t count, ns, min_ns, max_ns, elements, nbytes, flops

    def __init__(self, label, int index):
        self.label, self.index = label, index
        self.clear()

    @cython.critical_section
    def clear(self):
        self.count = self.ns = self.max_ns = self.elements = self.nbytes = self.flops = 0
        self.min_ns = INT64_MAX

    @cython.critical_section
    def totals(self):
        return self.count, self.ns, self.min_ns, self.max_ns, self.elements, self.nbytes, self.flops


cdef class Entry:
    """What each call of one signature adds to its tally, and the conversions that it makes."""

    cdef Tally tally
    cdef int64_t elements, nbytes, flops
    cdef tuple conversions
    cdef object operation  # kept alive, since its address is in the signature

    def __init__(self, Tally tally not None, elements, nbytes, flops, tuple conversions not None):
        self.tally, self.conversions = tally, conversions
        # A lazy array can be larger than any count.
        self.elements, self.nbytes, self.flops = [min(n, INT64_MAX) for n in (elements, nbytes, flops)]


cdef struct Event:
    int64_t began, ns, elements
    unsigned long thread
    int tally


cdef inline int64_t saturating_sum(int64_t a, int64_t b) noexcept:
    return INT64_MAX if a > INT64_MAX - b else a + b


cdef class Recorder(Listener):
    """Adds calls to tallies, and keeps the latest as events.

    Its subclass in Python gives it `describe` and `launched`.
    """

    cdef dict entries
    cdef readonly dict notes  # ((kind, name, detail), (filename, lineno)): [count, bytes]
    cdef readonly int64_t dropped_notes
    cdef Event* ring
    cdef Py_ssize_t room
    cdef readonly int64_t event_count

    def __cinit__(self):
        self.entries, self.notes = {}, {}

    def __dealloc__(self):
        PyMem_Free(self.ring)

    @cython.critical_section
    def forget(self):
        self.notes, self.dropped_notes, self.event_count = {}, 0, 0

    cdef int note(self, tuple what, nbytes) except -1:
        key = (what, source_line())
        cdef list totals
        with cython.critical_section(self):
            totals = self.notes.get(key)
            if totals is not None:
                totals[0] += 1
                totals[1] += nbytes
            elif len(self.notes) < MOST_NOTES:
                self.notes[key] = [1, nbytes]
            else:
                self.dropped_notes += 1
        return 0

    cdef int hear(self, const Heard* call) except -1:
        cdef dict entries = self.entries
        cdef object signature = signature_of(call)
        cdef Entry entry = <Entry>entries.get(signature)
        cdef Call waiting
        if entry is None:
            waiting = waiting_call(<Operation>call.operation, call.arguments, call.count, call.keywords)
            entry = <Entry?>self.describe(waiting, <object>call.result, call.launches != NULL, call.fell_back)
            entry.operation = <object>call.operation
            if len(entries) >= MOST_SIGNATURES:
                entries.clear()
            entries[signature] = entry
        for what, nbytes in entry.conversions:
            self.note(what, nbytes)
        if call.launches != NULL:
            self.launched(entry, call.began, <list>call.launches)
        else:
            self.add(entry, call.began, call.ns, <unsigned long>PyThread_get_thread_ident())
        return 0

    def add_late(self, Entry entry not None, int64_t began, int64_t ns, unsigned long thread):
        self.add(entry, began, ns, thread)

    cdef int add(self, Entry entry, int64_t began, int64_t ns, unsigned long thread) except -1:
        cdef Tally tally = entry.tally
        cdef Py_ssize_t place
        cdef void* larger
        with cython.critical_section(self, tally):
            place = self.event_count % EVENTS
            if place == self.room:
                larger = PyMem_Realloc(self.ring, max(2 * self.room, 64) * sizeof(Event))
                if larger == NULL:
                    raise MemoryError
                self.ring, self.room = <Event*>larger, max(2 * self.room, 64)
            self.ring[place] = Event(began, ns, entry.elements, thread, tally.index)
            self.event_count += 1
            tally.count += 1
            tally.ns = saturating_sum(tally.ns, ns)
            tally.min_ns, tally.max_ns = min(tally.min_ns, ns), max(tally.max_ns, ns)
            tally.elements = saturating_sum(tally.elements, entry.elements)
            tally.nbytes = saturating_sum(tally.nbytes, entry.nbytes)
            tally.flops = saturating_sum(tally.flops, entry.flops)
        return 0

    @cython.critical_section
    def events(self):
        """Return the kept events, in no order: (tally's index, began, ns, thread, elements)."""
        cdef Event event
        cdef Py_ssize_t place
        kept = []
        for place in range(min(self.event_count, <int64_t>EVENTS)):
            event = self.ring[place]
            kept.append((event.tally, event.began, event.ns, event.thread, event.elements))
        return kept


cdef inline uint64_t stir(uint64_t state, uint64_t value) noexcept:
    state = (state ^ value) * 0x9E3779B97F4A7C15ULL
    return state ^ state >> 32


cdef uint64_t stir_object(uint64_t state, object value, int depth) except? 0:
    """Stir in all that the figures of a call can depend on."""
    cdef int axis, overflow = 0
    cdef double number
    cdef cnp.ndarray array
    state = stir(state, <size_t>Py_TYPE(value))
    if cnp.PyArray_Check(value):
        array = <cnp.ndarray>value
        state = stir(state, cnp.PyArray_ITEMSIZE(array) << 16 | cnp.PyArray_TYPE(array) << 1 | cnp.PyArray_ISBYTESWAPPED(array))
        state = stir(state, cnp.PyArray_IS_C_CONTIGUOUS(array))
        for axis in range(cnp.PyArray_NDIM(array)):
            state = stir(state, 2 * <uint64_t>cnp.PyArray_DIM(array, axis) + (cnp.PyArray_STRIDE(array, axis) == 0))
        return state
    if PyFloat_CheckExact(value) or PyLong_CheckExact(value):
        # Only small whole and half numbers can choose a kernel, as an exponent does.
        number = PyFloat_AS_DOUBLE(value) if PyFloat_CheckExact(value) else PyLong_AsLongAndOverflow(value, &overflow)
        return stir(state, <int>(2 * number) if fabs(number) <= 32 and <int>(2 * number) == 2 * number else 99)
    if value is None or PyArray_CheckAnyScalarExact(value):
        return state
    if isinstance(value, (list, tuple)):
        # The first rows tell a nested list's shape, and a short tuple may be several results.
        state = stir(state, len(value))
        for item in value[:4 if depth == 0 and type(value) is tuple else depth < 64]:
            state = stir_object(state, item, depth + 1)
        return state
    if isinstance(value, (str, bool, type, cnp.dtype)):
        return stir(state, hash(value))
    try:
        if PyObject_CheckBuffer(value):
            with memoryview(value) as view:
                return stir(state, hash((view.shape, view.format)))
        if type(value) is range:
            return stir(state, len(value))
        if hasattr(type(value), "columns"):
            return stir(state, hash((value.shape, *value.dtypes)))
        return stir(state, hash((getattr(value, "shape", None), getattr(value, "dtype", None))))
    except Exception:  # a stranger's attributes must not fail a call that worked
        return state


cdef uint64_t signature_of(const Heard* call) except? 0:
    cdef uint64_t state = stir(<size_t>call.operation, 2 * call.fell_back + (call.launches != NULL))
    cdef Py_ssize_t i, count = PyVectorcall_NARGS(call.count)
    if call.keywords != NULL:
        for name in <tuple>call.keywords:
            state = stir(state, hash(name))
            count += 1
    for i in range(count):
        state = stir_object(state, <object>call.arguments[i], 0)
    return stir_object(state, <object>call.result, 0)
