from trueno_cy._ops.elementwise.executor cimport Loop as MapLoop
from trueno_cy._runtime.kernels cimport Target

from .values cimport Node, Number


# An argument of a short operation.
cdef struct Argument:
    void* node  # NULL for a number
    Number number[2]  # a complex one takes both

cdef bint map_short(Target target, MapLoop loop, const Argument* arguments, Node like, char* out, bint is_silent) except -1
cdef bint load_short(Node source, Node like, int dtype, char* out) noexcept
cdef void store_short(const char* elements, Node target) noexcept
cdef bint is_flat(Node node) noexcept
cdef bint map_flat(Target target, MapLoop loop, const Argument* arguments, Node result, bint is_silent) except -1
