cimport numpy as cnp

from .body cimport Instruction
from .graph cimport Graph
from .values cimport INT, MOST_AXES, OBJECT, Node, Value, is_ndarray

cdef enum:
    ELEMENT_GAIN_NS = 35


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


cdef inline char* element_at(const Value* array, int count) noexcept:
    """The commonest case: return the place of a float64 element, for an integer on every axis; else NULL."""
    if array.kind != OBJECT or not is_ndarray(array.object) or cnp.PyArray_NDIM(<cnp.ndarray>array.object) != count:
        return NULL
    if cnp.PyArray_TYPE(<cnp.ndarray>array.object) != cnp.NPY_FLOAT64 or cnp.PyArray_ISBYTESWAPPED(<cnp.ndarray>array.object):
        return NULL
    cdef char* place = cnp.PyArray_BYTES(<cnp.ndarray>array.object)
    cdef Py_ssize_t index, length
    cdef int axis
    for axis in range(count):
        index, length = array[axis + 1].number.integer, cnp.PyArray_DIM(<cnp.ndarray>array.object, axis)
        if array[axis + 1].kind != INT or not -length <= index < length:
            return NULL
        place += (index + length * (index < 0)) * cnp.PyArray_STRIDE(<cnp.ndarray>array.object, axis)
    return place
