"""Differences of neighbours, as elementwise operations on two views."""

import numpy as np

from trueno_cy._dispatch.validation import UNSET
from trueno_cy._ops.elementwise.api import not_equal, subtract

cimport numpy as cnp
from cpython.long cimport PyLong_CheckExact
from cpython.object cimport PyObject

from trueno_cy._array.arrays cimport array_if_listed, code_of_any, index_of_axis
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.fast_arguments cimport bind

cnp.import_array()

cdef tuple EVERY = (slice(None),), LATER = (slice(1, None),), EARLIER = (slice(None, -1),)


cdef class DiffOperation(Operation):
    """The fast path: an array or a list of numbers, with plain arguments."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[5]
        if not bind(given, ("a", "n", "axis", "prepend", "append"), 5, arguments, positional, keywords) or given[0] == NULL:
            return None
        a, order = array_if_listed(<object>given[0]), 1 if given[1] == NULL else <object>given[1]
        if not (cnp.PyArray_CheckExact(a) and has_kernel(a) and PyLong_CheckExact(order) and order > 0):
            return None
        cdef int axis = cnp.PyArray_NDIM(a) - 1 if given[2] == NULL else index_of_axis(<object>given[2], cnp.PyArray_NDIM(a))
        ends = [array_if_listed(<object>given[i]) if given[i] != NULL else UNSET for i in (3, 4)]
        if axis < 0 or not all([end is UNSET or type(end) in (int, float) or type(end) is type(a) for end in ends]):
            return None
        return differences(extended(a, axis, ends[0], ends[1]), order, axis)


cdef inline bint has_kernel(cnp.ndarray a) noexcept:
    return code_of_any(cnp.PyArray_TYPE(a), cnp.PyArray_ITEMSIZE(a)) >= 0


cpdef object extended(a, int axis, before, after):
    """Put layers before and after `a`. A scalar fills one."""
    if before is UNSET and after is UNSET:
        return a
    shape = a.shape[:axis] + (1,) + a.shape[axis + 1:]
    pieces = [cnp.PyArray_FROM_O(piece) for piece in (before, a, after) if piece is not UNSET]
    return np.concatenate([piece if piece.ndim else np.full(shape, piece) for piece in pieces], axis)


cpdef object differences(a, order, int axis):
    function = not_equal if a.dtype.kind == "b" else subtract
    later, earlier = EVERY * axis + LATER, EVERY * axis + EARLIER
    for _ in range(<Py_ssize_t>min(order, a.shape[axis] + 1)):
        a = function(a[later], a[earlier])
    return a
