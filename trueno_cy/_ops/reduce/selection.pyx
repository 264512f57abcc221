"""A reduction with `where` or `initial`, for the fast and the slow path alike."""

import numpy as np

from trueno_cy._ops.elementwise import api as elementwise

from .table import REDUCERS, kernel_for

cimport numpy as cnp
from libc.math cimport copysign, fabs, isfinite

from trueno_cy._array.arrays cimport array_if_listed, scalar_if_0d

from .driver cimport Axes, ReductionKernel

cnp.import_array()

cdef object UNSET = np._NoValue, FALSE = np.array(False), ANY = kernel_for(REDUCERS["any"], np.dtype(bool))


cdef class Selection:
    """One row of the table for one dtype. Its kernel sees the row's `neutral` where the mask is false."""

    cdef readonly ReductionKernel kernel
    cdef ReductionKernel finder  # of NaN, if the kernel skips it and the row does not
    cdef object neutral, join, lowest, highest
    cdef bint is_real, has_identity

    def __init__(self, reducer, cnp.dtype dtype not None):
        stand_in = REDUCERS[reducer.selected_as or reducer.name]
        if reducer.dtypes == "statistic" and dtype.kind != "f":
            dtype = np.dtype(np.float64)
        self.kernel = kernel_for(stand_in, dtype)
        self.finder = kernel_for(REDUCERS["max"], dtype) if reducer.selected_as else None
        self.has_identity, self.is_real = reducer.of_nothing is not None, self.kernel.result.kind == "f"
        self.neutral = np.array(reducer.of_nothing, self.kernel.kernel) if self.has_identity else None
        self.join = reducer.join and getattr(elementwise, reducer.join)
        if self.kernel.result.kind == "b":
            self.lowest, self.highest = 0, 1
        elif self.is_real:
            self.lowest, self.highest = float(np.finfo(self.kernel.result).min), float(np.finfo(self.kernel.result).max)
        else:
            self.lowest, self.highest = np.iinfo(self.kernel.result).min, np.iinfo(self.kernel.result).max

    cdef object as_result(self, initial):
        """Return None for a value that NumPy would warn about, for NaN, and for -0, which a sum from +0 would lose."""
        if isinstance(initial, cnp.generic) and initial.dtype.kind in "biuf":
            initial = initial.item()
        if type(initial) is float:
            fits = self.is_real and initial == initial and not (isfinite(<double>initial) and fabs(<double>initial) > self.highest)
            fits = fits and (initial != 0 or copysign(1, initial) > 0)
        else:
            fits = type(initial) in (int, bool) and self.lowest <= initial <= self.highest
        return cnp.PyArray_FROM_OT(initial, (<cnp.dtype>self.kernel.result).type_num) if fits else None

    def run(self, cnp.ndarray x not None, where, initial, Axes axes, bint keepdims, double ddof):
        """Return the result and whether it was degenerate, or None if NumPy must do the work."""
        start = None if initial is UNSET else self.as_result(initial)
        if start is None and (initial is not UNSET or not self.has_identity):
            return None
        mask = None if where is True else np.array(where) if type(where) in (bool, np.bool_) else array_if_listed(where)
        if where is not True and not (cnp.PyArray_CheckExact(mask) and cnp.PyArray_TYPE(<cnp.ndarray>mask) == cnp.NPY_BOOL):
            return None
        fill = self.neutral if self.has_identity or mask is None else cnp.PyArray_FROM_OT(start, (<cnp.dtype>self.kernel.kernel).type_num)
        ran = self.kernel.run_where(x, mask, fill, axes, keepdims, ddof)
        if ran is None:
            return None
        result, degenerate, kept_nan = ran
        if self.finder is not None and degenerate and ddof > 1:
            return None  # `var` then gives inf where `nanvar` gives NaN
        if self.finder is not None and kept_nan:
            largest = self.finder.run_where(x, mask, np.zeros((), self.finder.kernel), axes, keepdims, 0)[0]
            result = scalar_if_0d(np.where(np.isnan(largest), largest, result))
        return (result, degenerate) if start is None else (self.join(start, result), False)


def any_pair(cnp.ndarray x not None, cnp.ndarray y not None):
    """The inner product of two vectors of bools, which is settled by the first pair that is true."""
    cdef Py_ssize_t i
    for i in range(min(cnp.PyArray_SIZE(x), cnp.PyArray_SIZE(y), 256) if x.ndim == y.ndim == 1 else 0):
        if x.data[i * x.strides[0]] and y.data[i * y.strides[0]]:
            return np.True_
    return ANY.run_where(x, y, FALSE, 1, False, 0)[0]
