from .graph cimport Graph
from .values cimport Node, Value

# Returns a node for `table[index]` that is still to compute, or None if that does not suit a pass.
cdef Node gather_later(Graph graph, Node table, Node index)

# Both take stored arrays and a plain key. They return False, having changed nothing, unless it has
# a mask or index arrays and is free of mistakes.
cdef bint take_selected(Graph graph, Value* array, object key, Value* result) except -1
cdef bint put_selected(Graph graph, Node array, object key, Node source) except -1
