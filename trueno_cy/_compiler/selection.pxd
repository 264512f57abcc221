from .graph cimport Graph
from .values cimport Node, Value

# Both take stored arrays and a plain key. They return False, having changed nothing, unless it has
# a mask or index arrays and is free of mistakes.
cdef bint take_selected(Graph graph, Value* array, object key, Value* result) except -1
cdef bint put_selected(Graph graph, Node array, object key, Node source) except -1
