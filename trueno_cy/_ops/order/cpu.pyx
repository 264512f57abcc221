"""The fast paths of the sorts and partitions, and a way to run NumPy's own on our threads."""

import numpy as np

cimport numpy as cnp
from cpython.object cimport PyObject

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport Array, array_if_listed, from_ndarray, index_of_axis, new_array
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent
from trueno_cy._runtime.kernels cimport TC_float16, TC_int64
from trueno_cy._runtime.threads cimport run_tasks, workers_for

from .ranking cimport argpartition, argsort
from .sorting cimport sort

cnp.import_array()

cdef enum:
    WORTH_SLICING = 1 << 17  # elements


cdef inline int axis_of(PyObject* argument, int ndim) except -2:
    """Return -1 for all but an int that names an axis, or None for a vector."""
    return ndim - 1 if argument == NULL or argument == <PyObject*>None and ndim == 1 else index_of_axis(<object>argument, ndim)


cdef class SortOperation(Operation):
    """The fast path: an array or a list, along one axis, by the default or the stable kind."""

    cdef public bint _is_indirect

    def __cinit__(self):
        self.possible_errors = 0

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[4]
        cdef Array array
        cdef int axis
        if not bind(given, ("a", "axis", "kind", "stable"), 3, arguments, positional, keywords) or given[0] == NULL:
            return None
        cdef bint has_kind = not is_absent(given[2]), has_stable = not is_absent(given[3])
        if has_kind and (has_stable or type(<object>given[2]) is not str or <object>given[2] not in ("stable", "mergesort", "quicksort")):
            return None
        if has_stable and type(<object>given[3]) is not bool:
            return None
        a = array_if_listed(<object>given[0])
        if not cnp.PyArray_CheckExact(a) or (axis := axis_of(given[1], cnp.PyArray_NDIM(a))) < 0:
            return None
        cdef bint as_numpy = numpy_compat and not (<object>given[2] != "quicksort" if has_kind else has_stable and <object>given[3] is True)
        result = None
        if from_ndarray(&array, a) and self._is_indirect:
            result = argsort(a, axis, as_numpy)
        elif array.dtype >= 0 and not (as_numpy and array.dtype == TC_float16):
            result = sort(a, axis, None, False, as_numpy)
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if result is None else result


cdef class PartitionOperation(Operation):
    """The fast path: an array or a list, along one axis, at one rank."""

    cdef public bint _is_indirect

    def __cinit__(self):
        self.possible_errors = 0

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        cdef Array array
        cdef int axis
        cdef Py_ssize_t one = 1
        if not bind(given, ("a", "kth", "axis"), 3, arguments, positional, keywords) or given[0] == NULL or given[1] == NULL:
            return None
        a, kth = array_if_listed(<object>given[0]), <object>given[1]
        if not cnp.PyArray_CheckExact(a) or (axis := axis_of(given[2], cnp.PyArray_NDIM(a))) < 0:
            return None
        if not from_ndarray(&array, a):
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        if type(kth) is not int or not -array.shape[axis] <= kth < array.shape[axis]:
            return None
        if numpy_compat:  # only NumPy knows how it arranges the other elements
            if array.ndim > 1 and cnp.PyArray_SIZE(a) >= WORTH_SLICING:
                return None
            if self._is_indirect:
                return a.argpartition(kth, axis)
            result = cnp.PyArray_NewCopy(a, cnp.NPY_KEEPORDER)
            result.partition(kth, axis)
            return result
        if self._is_indirect:
            return argpartition(a, axis, kth % array.shape[axis])
        ranks = new_array(TC_int64, 1, &one, NULL)
        (<cnp.int64_t*>cnp.PyArray_DATA(ranks))[0] = kth % array.shape[axis]
        return sort(a, axis, ranks, False, False)


def overlaps_itself(cnp.ndarray a not None):
    cdef Array array
    return from_ndarray(&array, a) and layout.overlaps_itself(&array)


cdef void call_on_slice(void* context, Py_ssize_t index, int worker) noexcept with gil:
    function, slices, raised = <tuple>context
    try:
        function(slices[index])
    except BaseException as error:
        raised.append(error)


def on_slices(function, cnp.ndarray a not None, int axis):
    """Call a function that releases the GIL with indices of slices that cover `a`, and hold whole lines along the axis."""
    cdef Py_ssize_t size = cnp.PyArray_SIZE(a)
    lengths = [0 if other == axis else a.shape[other] for other in range(a.ndim)]
    longest = max(lengths)
    if size < WORTH_SLICING or longest < 2:
        function(...)
        return
    step = max(longest * (WORTH_SLICING // 2) // size, 1)
    slices = [(np.s_[:],) * lengths.index(longest) + (np.s_[start:start + step],) for start in range(0, longest, step)]
    job = (function, slices, [])
    run_tasks(call_on_slice, <void*>job, len(slices), size, workers_for(len(slices), size))
    if job[2]:
        raise job[2][0]
