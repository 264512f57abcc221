"""Sites: the objects in a function's constants through which its regions reach the machine.

This module needs no NumPy, so a program that never imports it does not pay for that.
"""

import sys
import weakref
from _thread import get_ident
from importlib import import_module

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.exc cimport PyErr_Fetch, PyErr_Restore
from cpython.ref cimport Py_XDECREF, Py_XINCREF

from trueno_cy._runtime.sharing cimport publish

from .body cimport tc_current_frame, tc_frame_code, tc_has_plain_namespaces, tc_lines_are_traced

cdef extern from "common/frames.h":
    Py_ssize_t tc_bytecode_copies(object code)
    unsigned char* tc_bytecode(object code, Py_ssize_t copy)
    void tc_write_instructions(unsigned char* to, const char* source, Py_ssize_t size)

cdef extern from *:
    """
    static _Thread_local struct { void *site, *frame; int regions, depth; PyObject *value; } tc_handover;
    enum { TC_FIRST_INSTRUMENTED = PY_VERSION_HEX < 0x030C0000 ? 256 : 233 };
    #define tc_constants_of(code) (((PyCodeObject *)(code))->co_consts)
    #define tc_set_negation(type, function) (((PyTypeObject *)(type))->tp_as_number->nb_negative = (function))
    """
    # What one site leaves for the guards that follow it. No other code of this thread runs in between.
    ctypedef struct Handover:
        void* site
        void* frame
        int regions, depth
        PyObject* value
    Handover handover "tc_handover"
    enum:
        TC_FIRST_INSTRUMENTED
    void set_negation "tc_set_negation"(object type, PyObject* (*function)(PyObject*) noexcept)
    bint PyCode_Check(object held)
    PyObject* tc_constants_of(object code)
    PyObject* new_bool "PyBool_FromLong"(long truth)

cdef enum:
    FIRST_CREDIT_NS = 10_000
    SECOND_CREDIT_NS = 500
    MOST_CREDIT_NS = 200_000
    ENTRY_NS = 60
    REST = 8  # entries
    DEEPEST = 16  # the machine calls Python from C, so recursion through it uses the C stack

cdef Runner runner = NULL
cdef set loaders = set()  # the threads that are loading the machine
cdef tuple switched_off = ([], [])  # of `run`, and of `fuse`
cdef double work_done = 0, next_revival = 1e5


cdef void set_runner(Runner function) noexcept:
    global runner
    publish()
    runner = function


cdef bint load_machine() except -1:
    """There are no arrays until the program has imported NumPy."""
    if "numpy" not in sys.modules or get_ident() in loaders:
        return False
    # If another thread is loading the machine, the imports wait for it, so that the bits do not vary.
    for name in ("numpy", "trueno_cy"):
        if getattr(getattr(sys.modules.get(name), "__spec__", None), "_initializing", False) and not loaders:
            return False
    loaders.add(get_ident())
    try:
        import_module("trueno_cy")  # `run` has imported only parts of it
        import_module("trueno_cy._compiler.functions")
    finally:
        loaders.discard(get_ident())
    return runner != NULL


cdef int note_work(Py_ssize_t elements) except -1:
    """Now and then, give the sites that are off another try: they may get arrays by now.

    The work done decides when, and not the clock, so that a program's bits do not vary.
    """
    global work_done, next_revival
    work_done += elements
    if work_done >= next_revival:
        next_revival = 2 * work_done
        revive(False)
    return 0


cdef int revive(bint fused) except -1:
    cdef list references = switched_off[fused]
    cdef Site site
    while references:
        try:
            code, index = references.pop()
        except IndexError:  # another thread took the last
            break
        if (code := code()) is not None:
            site = code.co_consts[index]
            site.credit_ns = SECOND_CREDIT_NS
            site.switch(True)
    return 0


cdef bint rewrite_guards(code, list guards, bint on) except -1:
    cdef Py_ssize_t copy, offset
    cdef bytes words
    for offset, _, _ in guards:
        if tc_bytecode(code, 0)[offset] >= TC_FIRST_INSTRUMENTED:  # sys.monitoring keeps the opcode elsewhere
            return False
    for offset, jumping, loading in guards:
        words = loading if on else jumping
        for copy in range(tc_bytecode_copies(code)):
            if tc_bytecode(code, copy) != NULL:
                tc_write_instructions(tc_bytecode(code, copy) + offset, words, len(words))
    return True


cdef class Site:
    """Runs the instructions of `body` from `start` to `end`, and keeps an account of the time that saves."""

    def __init__(self, Body body not None, int index, int start, int end, bint is_expression, bint is_loop):
        self.body, self.start, self.end, self.guards = body, start, end, []
        self.index, self.is_expression, self.is_loop = index, is_expression, is_loop

    def add_guard(self, code, int offset, bytes loading not None):
        """Note that `code` has a jump near `offset`, in place of `loading`, which loads this site."""
        # Reading co_code makes CPython keep it, as it is now.
        self.guards.append((offset, code.co_code[offset:offset + len(loading)], loading))
        self.code = weakref.ref(code)

    def switch_on(self):
        self.credit_ns = self.profit_ns = FIRST_CREDIT_NS
        self.switch(True)

    cdef int switch(self, bint on) except -1:
        code = self.code and self.code()
        if code is None:
            return 0
        with cython.critical_section(self, code):
            if on == self.is_on or not on and self.promised or not rewrite_guards(code, self.guards, on):
                return 0
            self.is_on = on
        if not on:
            switched_off[self.body.follow is not None].append((self.code, self.index))
        return 0

    def __neg__(self):
        return enter(self) > 0  # the slot is replaced by `negate`

    def __invert__(self):
        if handover.value == NULL:
            raise RuntimeError("a debugger ran other code in the middle of an accelerated statement")
        value = <object>handover.value
        Py_XDECREF(handover.value)
        handover.value = NULL
        return value

    # A copy of the code jumps over its guards, so any constant may stand for a site there.
    def __reduce__(self):
        return int, ()

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, b"", 0, True, flags)  # for `marshal`


cdef inline int settle(Site site, const Outcome* outcome) except -1:
    """A site that gains nothing goes off. One that only larger arrays would repay rests, and so notices them soon."""
    site.credit_ns = min(site.credit_ns + outcome.gain_ns - ENTRY_NS, <double>MOST_CREDIT_NS)
    if site.credit_ns < 0 and not site.promised:
        site.switch(False)
    site.must_run |= outcome.must_run
    site.profit_ns = min(site.profit_ns + outcome.gain_ns - outcome.overhead_ns, <double>MOST_CREDIT_NS)
    if site.profit_ns < 0:
        site.profit_ns, site.resting = 0, REST * (outcome.overhead_ns > 0 and not site.must_run)
    return 0


cdef int enter(Site site) except -1:
    """Run the region and return 1, or leave it to Python and return 0."""
    cdef tc_frame* frame = tc_current_frame()
    if handover.site == <void*>site and handover.frame == frame:
        handover.regions -= 1
        handover.site = <void*>site.next if handover.regions else NULL
        end_promise(site)
        return 1
    if tc_lines_are_traced(frame):
        return 0
    if site.resting > 0:
        site.resting -= 1
        return 0

    cdef Outcome outcome = Outcome(0, NULL, 0, 0, False)
    if handover.depth < DEEPEST and tc_has_plain_namespaces(frame) and (runner != NULL or load_machine()):
        if site.body.instructions == NULL:
            site.body.link(<object>tc_frame_code(frame))
        handover.depth += 1
        try:
            if not site.body.is_ambiguous:
                runner(site, frame, &outcome)
        finally:
            handover.depth -= 1
    settle(site, &outcome)
    if outcome.regions > 1:
        handover.site, handover.frame, handover.regions = <void*>site.next, frame, outcome.regions - 1
    if outcome.value != NULL:
        handover.value = outcome.value
    return outcome.regions > 0


cdef void drop_our_frames() noexcept:
    """Cython adds its functions to a traceback, and the program's must be the same without us."""
    cdef PyObject* kind
    cdef PyObject* error
    cdef PyObject* entries
    PyErr_Fetch(&kind, &error, &entries)
    entry = None if entries == NULL else <object>entries
    while entry is not None and "trueno_cy/_compiler/" in entry.tb_frame.f_code.co_filename.replace("\\", "/"):
        entry = entry.tb_next
    Py_XDECREF(entries)
    entries = <PyObject*>entry  # for NULL, Python 3.14 would keep the old ones
    Py_XINCREF(entries)
    PyErr_Restore(kind, error, entries)


ctypedef int (*Unchecked)(Site site) noexcept


cdef PyObject* negate(PyObject* site) noexcept:
    cdef int status = (<Unchecked>enter)(<Site>site)
    if status < 0:
        drop_our_frames()
        return NULL
    return new_bool(status)


set_negation(Site, negate)


cpdef Body body_of(code):
    """Return the `Body` of a code object with sites, or None."""
    if not PyCode_Check(code):
        raise TypeError(f"expected a code object, got {type(code).__name__}")
    for constant in <tuple>tc_constants_of(code):
        if type(constant) is Site:
            return (<Site>constant).body
    return None
