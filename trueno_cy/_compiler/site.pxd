cimport cython
from cpython.object cimport PyObject

from .body cimport Body, tc_frame


cdef class Site:
    cdef readonly Body body
    cdef public Site next
    cdef readonly int index  # among the constants
    cdef readonly int start, end
    cdef readonly bint is_expression, is_loop, is_on
    cdef bint is_loop_nest, is_refused
    cdef Py_ssize_t immediate_bytes  # see `Graph`; 0 until its region is surveyed
    # Runs of earlier sites that have done this one's work, or are doing it. The guard must stay on for them.
    cdef int promised
    cdef double credit_ns, profit_ns  # the latter is less the overhead
    cdef int resting  # entries that it will leave to Python
    cdef bint must_run  # it never rests, since its bits would change
    cdef object code
    cdef list guards

    cdef int switch(self, bint on) except -1


cdef inline bint promise(Site site) noexcept:
    """Take on the work of a site, unless it is off."""
    with cython.critical_section(site):
        site.promised += site.is_on
        return site.is_on


cdef inline void end_promise(Site site) noexcept:
    with cython.critical_section(site):
        site.promised -= 1


# What a run of the machine did.
cdef struct Outcome:
    int regions  # that it completed
    PyObject* value  # of an expression or a return statement; the caller owns it
    double gain_ns, overhead_ns
    bint must_run


ctypedef int (*Runner)(Site site, tc_frame* frame, Outcome* outcome) except -1

cdef void set_runner(Runner function) noexcept
cdef int note_work(Py_ssize_t elements) except -1
cdef int revive(bint fused) except -1
cpdef Body body_of(code)
