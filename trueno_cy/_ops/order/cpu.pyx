"""The fast paths of the sorts and partitions, and a way to run NumPy's own on our threads."""

import numpy as np

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport Array, array_if_listed, from_ndarray, index_of_axis, new_array
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent
from trueno_cy._runtime.kernels cimport TC_float16, TC_int64
from trueno_cy._runtime.threads cimport run_tasks, workers_for

from .keys cimport sort_ranks
from .ranking cimport argpartition, argsort
from .sorting cimport sort

cnp.import_array()

cdef enum:
    WORTH_SLICING = 1 << 17  # elements


cdef object lines_of(PyObject* argument, PyObject* axis_argument, int* axis):
    """Return an exact ndarray, which is flat for an axis of None, and set the axis. Else return None."""
    a = None if argument == NULL else array_if_listed(<object>argument)
    if not cnp.PyArray_CheckExact(a) or cnp.PyArray_NDIM(a) == 0:
        return None
    if axis_argument == <PyObject*>None:
        axis[0] = 0
        is_cheap = cnp.PyArray_IS_C_CONTIGUOUS(a) or cnp.PyArray_SIZE(a) < WORTH_SLICING
        return cnp.PyArray_Ravel(a, cnp.NPY_CORDER) if is_cheap else None
    axis[0] = cnp.PyArray_NDIM(a) - 1 if axis_argument == NULL else index_of_axis(<object>axis_argument, cnp.PyArray_NDIM(a))
    return None if axis[0] < 0 else a


cpdef object ranks_of(kth, Py_ssize_t length):
    """Return the places in ascending order and counted from 0, or None unless they are some Python ints within the length."""
    places = kth if type(kth) in (list, tuple) else (kth,)
    cdef Py_ssize_t i, count = len(places)
    cdef cnp.ndarray ranks = new_array(TC_int64, 1, &count, NULL)
    for i in range(count):
        if type(place := places[i]) is not int or not -length <= place < length:
            return None
        (<int64_t*>ranks.data)[i] = place % length
    sort_ranks(<int64_t*>ranks.data, count)
    return ranks if count else None


cdef class ArrangeOperation(Operation):
    """Returns the arranged elements, or if `_is_indirect` their indices."""

    cdef public bint _is_indirect

    def __cinit__(self):
        self.possible_errors = 0


cdef class SortOperation(ArrangeOperation):
    """The fast path: an array or a list, along one axis or none, by the default or the stable kind."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[4]
        cdef Array array
        cdef int axis
        if not bind(given, ("a", "axis", "kind", "stable"), 3, arguments, positional, keywords):
            return None
        cdef bint has_kind = not is_absent(given[2]), has_stable = not is_absent(given[3])
        if has_kind and (has_stable or type(<object>given[2]) is not str or <object>given[2] not in ("stable", "mergesort", "quicksort")):
            return None
        if has_stable and type(<object>given[3]) is not bool:
            return None
        if (a := lines_of(given[0], given[1], &axis)) is None:
            return None
        cdef bint as_numpy = numpy_compat and not (<object>given[2] != "quicksort" if has_kind else has_stable and <object>given[3] is True)
        result = None
        if from_ndarray(&array, a) and self._is_indirect:
            result = argsort(a, axis, as_numpy)
        elif array.dtype >= 0 and not (as_numpy and array.dtype == TC_float16):
            result = sort(a, axis, None, False, as_numpy)
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if result is None else result


cdef class PartitionOperation(ArrangeOperation):
    """The fast path: an array or a list, along one axis or none, with the default kind."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        cdef Array array
        cdef int axis
        if not bind(given, ("a", "kth", "axis"), 3, arguments, positional, keywords) or given[1] == NULL:
            return None
        if (a := lines_of(given[0], given[2], &axis)) is None:
            return None
        if not from_ndarray(&array, a):
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        kth = <object>given[1]
        is_converted = isinstance(kth, np.integer) or cnp.PyArray_CheckExact(kth) and cnp.PyArray_ISINTEGER(kth)
        if (ranks := ranks_of(kth.tolist() if is_converted else kth, array.shape[axis])) is None:
            return None
        if not numpy_compat:
            return argpartition(a, axis, ranks) if self._is_indirect else sort(a, axis, ranks, False, False)
        # Only NumPy knows how it arranges the other elements.
        if array.ndim > 1 and cnp.PyArray_SIZE(a) >= WORTH_SLICING:
            return None
        if self._is_indirect:
            return a.argpartition(ranks, axis)
        result = cnp.PyArray_NewCopy(a, cnp.NPY_KEEPORDER)
        result.partition(ranks, axis)
        return result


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
