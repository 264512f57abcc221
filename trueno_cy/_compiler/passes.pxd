cimport cython
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from trueno_cy._array.loop cimport Kernel, Loop, Operand, Workspace, Writing, tc_link
from trueno_cy._runtime.kernels cimport TC_MAX_INPUTS, Target

from .values cimport Node


# A value that the pass reads or computes. Nodes that do the same to the same values share one.
cdef struct Entry:
    PyObject* node
    int sources[TC_MAX_INPUTS]
    int arity, uses, slot, step
    bint is_kept, is_written


cdef struct Output:
    PyObject* place  # a node, or NULL if a reduction takes the value
    int number
    Writing writing


@cython.final
cdef class Pass:
    cdef Workspace workspace
    cdef Target target
    cdef Kernel kernel
    cdef Loop loop
    cdef Entry* entries
    cdef tc_link* links
    cdef int* free_slots
    cdef int entry_count, free_count, visited_count
    cdef PyObject** visited  # the nodes that it computes
    cdef Output* outputs
    cdef int64_t stamp
    cdef bint may_fail, is_compiled

    cdef int begin(self, Node like, Target target) except -1
    cdef int visit(self, Node node) except -1
    cdef int enter(self, Node node, int arity, const int* sources) except -1
    cdef int keep_what_is_needed(self) except -1
    cdef int keep(self, Node node, Node place) except -1
    cdef int compile(self) except -1
    cdef int emit(self, int number) except -1
    cdef int take_slot(self) noexcept
    cdef int bind(self) except -1
    cdef int run(self) except -1
    cdef int rehearse(self) except -1
    cdef int collect_errors(self, list flagged) except -1
    cdef tuple describe(self)
