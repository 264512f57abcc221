from trueno_cy._core.arrays cimport Array

from .body cimport Instruction
from .graph cimport Graph
from .loop cimport MOST_AXES
from .values cimport Node, Value


# What basic indices select.
cdef struct Selection:
    char* data
    int ndim, dtype
    Py_ssize_t shape[MOST_AXES]
    Py_ssize_t strides[MOST_AXES]


cdef bint select(Graph graph, Value* array, const Instruction* instruction, Selection* selection) except -1
cdef Node view_of(Graph graph, Value* array, const Selection* selection)
cdef bint take(Graph graph, Value* array, const Selection* selection, Value* result) except -1
cdef bint take_item(Graph graph, Value* sequence, Py_ssize_t index, Value* result) except -1
cdef object key_of(const Instruction* instruction, Value* parts)
