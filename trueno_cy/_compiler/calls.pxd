from cpython.object cimport PyObject

from .graph cimport Graph
from .values cimport Node, Value

cdef enum:
    MOST_PARAMETERS = 5


# The arguments of a call, where they lie on the stack.
cdef struct Arguments:
    Value* values
    int count  # with the keywords, which come last
    PyObject* keywords  # a tuple, or None
    bint is_method


cdef class Function:
    cdef public object substitute
    cdef tuple parameters
    cdef int most_positional

    cdef bint apply(self, Graph graph, Arguments* arguments, Value* result) except -1
    cdef bint bind(self, Arguments* arguments, Value** given) except -1


cdef class Pure(Function):
    cdef object callee


cdef class Model(Pure):
    cdef object load
    cdef bint needs_c_order

    cdef bint suits(self, Graph graph, Arguments* arguments) except -1


cdef object call(Graph graph, callee, Arguments* arguments)
cdef bint is_broadcast(Node node) noexcept
cdef bint are_plain(Arguments* arguments) except -1
cdef int set_result(Graph graph, Value* result, held) except -1
cdef bint call_purely(Graph graph, callee, Arguments* arguments, Value* result) except -1
cdef bint suits_substitute(Arguments* arguments) except -1
