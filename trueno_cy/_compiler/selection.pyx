"""Subscripts with masks or index arrays, and their assignments, which the indexing family does."""

cimport numpy as cnp
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF

from trueno_cy._array.arrays cimport Array, PyArray_NewFromDescr, PyArray_Type
from trueno_cy._ops.indexing cimport subscripts
from trueno_cy._ops.indexing.rows cimport Rows, rows_of_indices, rows_of_mask
from trueno_cy._runtime.kernels cimport TC_bool, TC_int64

from .buffers cimport new_buffer
from .short cimport is_flat
from .values cimport (
    CONSTANT, GATHER, MOST_AXES, array_of, describe_node, dtype_object, has_shape, new_node, node_of, object_of,
    set_c_strides, set_object, use,
)

cnp.import_array()

cdef enum:
    GAIN_NS = 300
    WORTH_A_PASS = 4096  # elements


cdef Rows rows_for(Graph graph, Node index, Py_ssize_t length):
    """Share those of a gather that still waits, since nothing can have written into its index."""
    cdef Array array = describe_node(index)
    cdef Node node, other
    cdef int i
    for i in range(graph.pending_count if graph.has_gathers else 0):
        node = <Node>graph.pending[i]
        if node.kind == GATHER and (<Rows>node.rows).length == length:
            other = <Node>node.operands[1]
            if other.data == index.data and other.dtype == index.dtype and other.size == index.size:
                return <Rows>node.rows
    return rows_of_mask(&array) if index.dtype == TC_bool else rows_of_indices(index.data, index.size, length)


cdef Node gather_later(Graph graph, Node table, Node index):
    if table is None or index is None or not table.size or not is_flat(table) or not is_flat(index):
        return None
    cdef bint is_mask = index.dtype == TC_bool
    cdef int axis, taken = index.ndim if is_mask else 1
    if not (taken <= table.ndim and has_shape(index, taken, table.shape) if is_mask
            else index.dtype == TC_int64 and index.size and index.ndim + table.ndim - 1 <= MOST_AXES):
        return None
    cdef Py_ssize_t length = index.size if is_mask else table.shape[0]
    if <double>index.size * (table.size // length) < WORTH_A_PASS and graph.observer is None:
        return None
    graph.store(table)
    graph.store(index)
    if table.owner is None or index.owner is None:  # a short node's elements may yet move
        return None
    cdef Rows rows = rows_for(graph, index, length)
    if rows is None or rows.count == 0:
        return None
    cdef Node node = new_node(GATHER, table.dtype)
    node.ndim = 1 if is_mask else index.ndim
    for axis in range(node.ndim):
        node.shape[axis] = rows.count if is_mask else index.shape[axis]
    for axis in range(taken, table.ndim):
        node.shape[node.ndim], node.ndim = table.shape[axis], node.ndim + 1
    set_c_strides(node)
    Py_INCREF(rows)
    node.rows, node.is_checked = <PyObject*>rows, True
    use(node, table)
    use(node, index)
    graph.add(node, "take")
    graph.gain_ns += node.size
    return node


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
