from .graph cimport Graph
from .values cimport Node

cdef bint selects_rows(Node array, Node index) noexcept
cdef Node take_rows(Graph graph, Node array, Node index)
cdef bint put_rows(Graph graph, Node array, Node mask, Node source) except -1
