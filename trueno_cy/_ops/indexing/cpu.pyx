"""The indexing functions on exact ndarrays. Each returns None, with nothing written, for a call that NumPy should take."""

import numpy as np

from trueno_cy._dispatch import dispatcher

cimport numpy as cnp
from cpython.object cimport PyObject

from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, PyArray_CheckAnyScalarExact, PyArray_Scalar, array_if_listed, index_of_axis, scalar_if_0d,
)
from trueno_cy._array.fp_errors cimport errors_acted_on, errors_not_ignored, report
from trueno_cy._dispatch.dispatcher cimport Operation, is_watched, run_numpy_func
from trueno_cy._dispatch.error_log cimport note_fallback
from trueno_cy._dispatch.fast_arguments cimport bind
from trueno_cy._runtime.kernels cimport TC_int64

from . cimport driver, masks, subscripts
from .driver cimport Subscript
from .kernels cimport TC_CLIP, TC_RAISE, TC_WRAP
from .masks cimport Mask

cnp.import_array()

cdef enum:
    MOST_PARAMETERS = 5
    COPIED_BYTES = 4 << 20  # a smaller table is made contiguous, if that spares many divisions

cdef dict MODES = {"raise": TC_RAISE, "wrap": TC_WRAP, "clip": TC_CLIP}
cdef object NO_RESULT = dispatcher.NO_RESULT
cdef cnp.dtype INTP = np.dtype(np.intp)
cdef bint COUNT_IS_INT = type(np.count_nonzero(())) is int  # as before NumPy 2.3
cdef Py_ssize_t[NPY_MAXDIMS] NO_STRIDES  # zeros


cdef class IndexingOperation(Operation):
    """The fast path: arrays or lists. `parameters` has the names, of which `positional` may come by position."""

    cdef tuple parameters
    cdef int required, positional

    def __cinit__(self):
        self.possible_errors = 0

    cdef object compute(self, PyObject** given):
        return None

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[MOST_PARAMETERS]
        cdef int i
        if not bind(given, self.parameters, self.positional, arguments, positional, keywords):
            return None
        for i in range(self.required):
            if given[i] == NULL:
                return None
        if (result := self.compute(given)) is not None:
            return result
        for i in range(len(self.parameters)):
            value = or_none(given[i])
            if not (cnp.PyArray_CheckExact(value) or i >= self.required and (value is None or type(value) in (int, str))):
                return None
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat)


cdef inline object or_none(PyObject* given):
    return None if given == NULL else <object>given


cdef inline object array_in(PyObject* given):
    return array_if_listed(<object>given)


cdef class Take(IndexingOperation):
    def __cinit__(self):
        self.parameters, self.required, self.positional = ("a", "indices", "axis", "out", "mode"), 2, 5

    cdef object compute(self, PyObject** given):
        return take(array_in(given[0]), array_in(given[1]), or_none(given[2]), or_none(given[3]),
                    "raise" if given[4] == NULL else <object>given[4])


cdef class TakeAlongAxis(IndexingOperation):
    def __cinit__(self):
        self.parameters, self.required, self.positional = ("arr", "indices", "axis"), 2, 3

    cdef object compute(self, PyObject** given):
        return take_along_axis(<object>given[0], <object>given[1], -1 if given[2] == NULL else <object>given[2])


cdef class Compress(IndexingOperation):
    def __cinit__(self):
        self.parameters, self.required, self.positional = ("condition", "a", "axis", "out"), 2, 4

    cdef object compute(self, PyObject** given):
        return compress(array_in(given[0]), array_in(given[1]), or_none(given[2]), or_none(given[3]))


cdef class Nonzero(IndexingOperation):
    def __cinit__(self):
        self.parameters, self.required, self.positional = ("a",), 1, 1

    cdef object compute(self, PyObject** given):
        return nonzero(array_in(given[0]))


cdef class Flatnonzero(Nonzero):
    cdef object compute(self, PyObject** given):
        return flatnonzero(array_in(given[0]))


cdef class CountNonzero(IndexingOperation):
    """Only the count of all the elements is done here."""

    def __cinit__(self):
        self.parameters, self.required, self.positional = ("a", "axis"), 1, 2

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        if positional == 1 and keywords is None:
            return IndexingOperation.run_fast(self, arguments, positional, keywords, numpy_compat)
        cdef PyObject* given[3]
        if not bind(given, ("a", "axis", "keepdims"), 2, arguments, positional, keywords) or given[0] == NULL:
            return None
        if not cnp.PyArray_CheckExact(<object>given[0]):
            return None
        return self._count_along(<object>given[0], or_none(given[1]), False if given[2] == NULL else <object>given[2])

    cdef object compute(self, PyObject** given):
        return count_nonzero(array_in(given[0]))


cdef class At(Operation):
    """The fast path of the method `at` of its subclass's `_ufunc`."""

    def __cinit__(self):
        self.possible_errors = 0  # it reports its own

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        if positional != 3 or keywords is not None:
            return None
        a, indices, b = <object>arguments[0], <object>arguments[1], <object>arguments[2]
        if (outcome := subscripts.at(self._ufunc, a, indices, b)) is not None:
            if outcome[1]:
                report(outcome[0], outcome[1] & (errors_not_ignored() if numpy_compat else errors_acted_on()))
        elif numpy_compat and cnp.PyArray_CheckExact(a) and not is_watched():
            self._numpy_func(a, indices, b)  # the slow path would take longer than a small call
            note_fallback()
        else:
            return None
        return NO_RESULT


cdef bint keep_other_axes(Subscript* subscript, cnp.ndarray a, int axis) noexcept:
    cdef int other
    subscript.place = axis
    for other in range(cnp.PyArray_NDIM(a)):
        if other != axis and not driver.keep(subscript, cnp.PyArray_DIM(a, other), cnp.PyArray_STRIDE(a, other)):
            return False
    return True


cdef inline void walk_all(Subscript* subscript, cnp.ndarray a) noexcept:
    driver.walk_axes(subscript, cnp.PyArray_NDIM(a), <Py_ssize_t*>cnp.PyArray_DIMS(a), <Py_ssize_t*>cnp.PyArray_STRIDES(a))


cdef object gather_in_c_order(const Subscript* subscript, cnp.ndarray a, cnp.ndarray selector, out):
    cdef int axis
    if out is not None:
        if not cnp.PyArray_CheckExact(out) or not cnp.PyArray_EquivArrTypes(a, out) or cnp.PyArray_NDIM(out) != subscript.ndim:
            return None
        for axis in range(subscript.ndim):
            if cnp.PyArray_DIM(out, axis) != subscript.shape[axis]:
                return None
        if not subscripts.takes_writes(out):
            return None
        is_evenly_spaced = subscript.picks.ndim < 2 or cnp.PyArray_IS_C_CONTIGUOUS(out)
        if is_evenly_spaced and driver.lies_apart(out, a) and driver.lies_apart(out, selector):
            return out if driver.are_within(subscript) and driver.gather(subscript, out) else None
    result = driver.new_like(a, subscript.ndim, subscript.shape, NULL, NULL)
    if not driver.gather(subscript, result):
        return None
    if out is None:
        return scalar_if_0d(result)
    cnp.PyArray_CopyInto(out, result)
    return out


cpdef object take(a, indices, axis, out, mode):
    cdef Subscript subscript
    cdef int index
    if type(indices) is int or PyArray_CheckAnyScalarExact(indices):
        indices = cnp.PyArray_FROM_O(indices)
    if not (cnp.PyArray_CheckExact(a) and cnp.PyArray_CheckExact(indices) and type(mode) is str and driver.begin(&subscript, a)):
        return None
    cdef cnp.ndarray array = a
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    if axis is None:
        walk_all(&subscript, array)
        if subscript.walk.ndim > 1 and size < cnp.PyArray_SIZE(indices) and size * subscript.item_size <= COPIED_BYTES:
            return take(cnp.PyArray_NewCopy(array, cnp.NPY_CORDER), indices, axis, out, mode)
        subscript.is_flat = True
        if not driver.add_index(&subscript, indices, size, subscript.walk.strides[0] if subscript.walk.ndim == 1 else 1):
            return None
    elif (index := index_of_axis(axis, cnp.PyArray_NDIM(array))) < 0 or not keep_other_axes(&subscript, array, index):
        return None
    elif not driver.add_index(&subscript, indices, cnp.PyArray_DIM(array, index), cnp.PyArray_STRIDE(array, index)):
        return None
    subscript.mode = MODES.get(mode, -1)
    if subscript.mode < 0 or not driver.finish(&subscript, None, True):
        return None
    return gather_in_c_order(&subscript, array, indices, out)


cpdef object take_along_axis(a, indices, axis):
    cdef Subscript subscript
    cdef Py_ssize_t[NPY_MAXDIMS] others
    cdef int other
    if not (cnp.PyArray_CheckExact(a) and cnp.PyArray_CheckExact(indices) and driver.begin(&subscript, a)):
        return None
    if axis is None:
        return take(a, indices, None, None, "raise") if cnp.PyArray_NDIM(indices) == 1 else None
    cdef cnp.ndarray array = a
    cdef int ndim = cnp.PyArray_NDIM(array), index = index_of_axis(axis, ndim)
    if index < 0 or cnp.PyArray_NDIM(indices) != ndim:
        return None
    if not driver.add_index(&subscript, indices, cnp.PyArray_DIM(array, index), cnp.PyArray_STRIDE(array, index)):
        return None
    # The other axes broadcast with the indices, as one more index would.
    for other in range(ndim):
        others[other] = 1 if other == index else cnp.PyArray_DIM(array, other)
    subscript.indices[1], subscript.index_count = Array(NULL, ndim, &others[0], &NO_STRIDES[0], TC_int64, False, 0), 2
    if not driver.finish(&subscript, None, False):
        return None
    subscript.index_count = 1
    for other in subscript.picks.order[:ndim]:
        masks.add_slower_axis(&subscript.walk, subscript.picks.shape[other], cnp.PyArray_STRIDE(array, other) if others[other] > 1 else 0)
    if subscript.walk.ndim == 1 and subscript.walk.strides[0] == 0:
        subscript.walk.ndim = 0
    return subscripts.gather_as_subscript(array, &subscript, NULL)


cpdef object compress(condition, a, axis, out):
    cdef Subscript subscript
    cdef Array truths
    cdef Py_ssize_t length, stride
    cdef int index
    if not (cnp.PyArray_CheckExact(a) and cnp.PyArray_CheckExact(condition) and driver.begin(&subscript, a)):
        return None
    cdef cnp.ndarray array = a
    if axis is None:
        length = cnp.PyArray_SIZE(array)
        walk_all(&subscript, array)
    elif (index := index_of_axis(axis, cnp.PyArray_NDIM(array))) >= 0 and keep_other_axes(&subscript, array, index):
        length, stride = cnp.PyArray_DIM(array, index), cnp.PyArray_STRIDE(array, index)
        driver.walk_axes(&subscript, 1, &length, &stride)
    else:
        return None
    if not masks.describe_mask(&truths, condition) or truths.ndim != 1 or truths.shape[0] > length:
        return None
    cdef Mask mask = masks.pack(&truths)
    return gather_in_c_order(&subscript, array, condition, out) if driver.finish(&subscript, mask, True) else None


cpdef object nonzero(a):
    return subscripts.nonzero(a) if cnp.PyArray_CheckExact(a) else None


cpdef object flatnonzero(a):
    cdef Array array
    if not cnp.PyArray_CheckExact(a) or not masks.describe_mask(&array, a):
        return None
    cdef Mask mask = masks.pack(&array)
    return masks.indices_of(mask, 1, &mask.size)


cpdef object count_nonzero(a):
    cdef Array array
    if not cnp.PyArray_CheckExact(a) or not masks.describe_mask(&array, a):
        return None
    cdef Py_ssize_t count = masks.count_true(&array)
    return <object>count if COUNT_IS_INT else PyArray_Scalar(&count, INTP, NULL)
