"""`vdot` and the weighted `average`, which are inner products."""

import numpy as np

from trueno_cy._ops.elementwise.api import divide
from trueno_cy._ops.matmul.api import matmul

from .selection import any_pair
from .table import REDUCERS, kernel_for

cimport numpy as cnp
from cpython.object cimport PyObject

from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, PyArray_PromoteTypes, array_if_listed, from_ndarray, index_of_axis, scalar_if_0d,
)
from trueno_cy._dispatch.dispatcher cimport Operation
from trueno_cy._dispatch.error_log cimport note_flags
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent

from .complex_numbers cimport inner_product
from .driver cimport Axes, ReductionKernel, execute, execute_one_row
from .views cimport strided

cdef extern from "numpy/arrayobject.h":
    Py_ssize_t PyArray_CountNonzero(cnp.ndarray array) except -1

cnp.import_array()

cdef Axes ALL_AXES = ~(<Axes>0)
cdef object DOT = REDUCERS["dot"], SUM = REDUCERS["sum"], FLOAT32 = np.dtype("f"), FLOAT64 = np.dtype("d")


cdef inline bint is_real_array(object value) noexcept:
    cdef Array array
    return cnp.PyArray_CheckExact(value) and from_ndarray(&array, <cnp.ndarray>value) and array.ndim and cnp.PyArray_SIZE(value) > 0


cdef object reduced(ReductionKernel kernel, cnp.ndarray x, cnp.ndarray y, Axes axes, bint keepdims):
    cdef bint degenerate
    result = execute_one_row(kernel, x, y, 0, &degenerate) if axes == ALL_AXES and not keepdims else None
    if result is None:
        result = scalar_if_0d(execute(kernel, x, y, axes, keepdims, 0, None, &degenerate))
    note_flags()
    return result


cdef class VdotOperation(Operation):
    """The fast path: two arrays or lists."""

    def __cinit__(self):
        self.possible_errors = 0  # NumPy's reports none

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        if positional != 2 or keywords is not None:
            return None
        return flat_product(array_if_listed(<object>arguments[0]), array_if_listed(<object>arguments[1]))


cpdef object flat_product(x, y):
    """Return None unless these are exact ndarrays of one size, of dtypes that have kernels."""
    if not (cnp.PyArray_CheckExact(x) and cnp.PyArray_CheckExact(y) and cnp.PyArray_SIZE(x) == cnp.PyArray_SIZE(y)):
        return None
    if not (is_real_array(x) and is_real_array(y)):
        return inner_product(x, y, True)
    if not cnp.PyArray_SAMESHAPE(x, y):
        x, y = x.reshape(-1), y.reshape(-1)
    if cnp.PyArray_NDIM(x) == 1 and cnp.PyArray_SIZE(x) and cnp.PyArray_ISBOOL(x) and cnp.PyArray_ISBOOL(y):
        return any_pair(x, y)
    return reduced(kernel_for(DOT, PyArray_PromoteTypes(x.dtype, y.dtype)), x, y, ALL_AXES, False)


cdef class AverageOperation(Operation):
    """The fast path: arrays or lists, and at most one axis. With no weights it is that of `mean`."""

    cdef public Operation _mean

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        if self._mean is None or not bind(given, ("a", "axis", "weights"), 3, arguments, positional, keywords) or given[0] == NULL:
            return None
        a = array_if_listed(<object>given[0])
        if not is_real_array(a):
            return None
        if is_absent(given[2]):
            given[0] = <PyObject*>a
            return self._mean.run_fast(given, 1 + (given[1] != NULL), None, numpy_compat)
        weights = array_if_listed(<object>given[2])
        cdef int ndim = cnp.PyArray_NDIM(a), axis = 0 if is_absent(given[1]) else index_of_axis(<object>given[1], ndim)
        if axis < 0 or not is_real_array(weights):
            return None
        if not cnp.PyArray_SAMESHAPE(a, weights):
            if is_absent(given[1]) or weights.shape != (a.shape[axis],):
                return None
            weights = weights[(slice(None),) + (None,) * (ndim - 1 - axis)][(None,) * axis]
        found = weighted_mean(a, weights, ALL_AXES if is_absent(given[1]) else (<Axes>1) << axis, False)
        return None if found is None else found[0]


cdef cnp.ndarray spread_over(cnp.ndarray weights, cnp.ndarray x):
    cdef Py_ssize_t[NPY_MAXDIMS] strides
    cdef int axis
    for axis in range(x.ndim):
        if weights.shape[axis] != 1 and weights.shape[axis] != x.shape[axis]:
            raise ValueError("the weights must broadcast to x")
        strides[axis] = weights.strides[axis] if weights.shape[axis] > 1 else 0
    return strided(weights.descr, x.ndim, <Py_ssize_t*>x.shape, strides, weights.data)


cpdef object weighted_mean(cnp.ndarray x, cnp.ndarray weights, Axes axes, bint keepdims):
    """Return the mean and the sum of the weights, or None if a sum is 0. The weights have the axes of `x`."""
    if not (is_real_array(x) and is_real_array(weights) and cnp.PyArray_NDIM(x) == cnp.PyArray_NDIM(weights)):
        return None
    result_dtype = PyArray_PromoteTypes(x.descr, weights.descr) if cnp.PyArray_ISFLOAT(x) else FLOAT64
    dtype = FLOAT64 if result_dtype.itemsize == 8 else FLOAT32
    total = reduced(kernel_for(SUM, dtype), weights, None, axes, keepdims)
    if PyArray_CountNonzero(total) < cnp.PyArray_SIZE(total) if cnp.PyArray_Check(total) else total == 0:
        return None
    if x.ndim == 2 and axes == 1 and weights.shape[1] == 1 < x.shape[1] and PyArray_PromoteTypes(x.descr, weights.descr) == dtype:
        mean = matmul(weights.T if keepdims else weights[:, 0], x)  # which repeats no weight along a row
    else:
        mean = reduced(kernel_for(DOT, dtype), x, spread_over(weights, x), axes, keepdims)
    mean = divide(mean, total, mean if cnp.PyArray_Check(mean) else None)
    return (mean, total) if result_dtype.itemsize >= 4 else (mean.astype(result_dtype), total.astype(result_dtype))
