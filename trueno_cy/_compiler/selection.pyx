"""Subscripts with masks or index arrays, and their assignments, which the indexing family does."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF

from trueno_cy._array.arrays cimport PyArray_NewFromDescr, PyArray_Type
from trueno_cy._ops.indexing cimport subscripts

from .buffers cimport new_buffer
from .values cimport CONSTANT, array_of, dtype_object, node_of, object_of, set_object

cnp.import_array()

cdef enum:
    GAIN_NS = 300


cdef bint take_selected(Graph graph, Value* array, object key, Value* result) except -1:
    cdef cnp.ndarray selected = subscripts.get_item(object_of(array), key, new_buffer)
    if selected is None:
        return False
    graph.gain_ns += GAIN_NS + cnp.PyArray_SIZE(selected)
    graph.allowance -= cnp.PyArray_SIZE(selected)
    set_object(result, <PyObject*>selected)
    cdef Node node = node_of(result)
    if node is not None:
        # NumPy's is a transposed view unless the picks come first, and it computes into no view.
        node.epoch, node.is_view = graph.epoch, not node.is_c_ordered
    return True


cdef bint put_selected(Graph graph, Node array, object key, Node source) except -1:
    if source.kind == CONSTANT:
        dtype = dtype_object(source.dtype)
        Py_INCREF(dtype)
        values = PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, 0, NULL, NULL, source.data, 0, NULL)
    else:
        values = array_of(source)
    if not subscripts.set_item(array_of(array), key, values):
        return False
    graph.gain_ns += GAIN_NS + source.size
    return True
