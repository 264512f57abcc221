cimport cython

from .graph cimport Graph
from .values cimport Node, Value

# The first entries of `body.OPERATORS`.
cdef enum:
    ADD, SUBTRACT, MULTIPLY, DIVIDE, FLOOR_DIVIDE, REMAINDER, POWER, MATMUL, AND, OR, XOR, SHIFT_LEFT, SHIFT_RIGHT
    LESS, LESS_EQUAL, EQUAL, NOT_EQUAL, GREATER, GREATER_EQUAL, NEGATIVE, POSITIVE, INVERT


@cython.final
cdef class Elementwise:
    cdef readonly str name
    cdef readonly int arity
    cdef bint is_silent, is_exact, has_exponent
    cdef object resolve
    cdef list loops


cdef bint apply(Graph graph, Elementwise operation, Value* arguments, Value* result) except -1
cdef bint apply_to_numbers(Graph graph, int operator, const Value* arguments, Value* result) noexcept
cdef Node cast(Graph graph, Node source, Node like, str name)
cdef bint fits(Node source, Node target) noexcept
cdef bint assign(Graph graph, Node target, Node source) except -1
