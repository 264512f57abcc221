"""The fast path of a reduction: an exact ndarray or a list, and the usual keywords."""

from trueno_cy._dispatch.validation import UNSET

from .selection import any_pair

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

from trueno_cy._array.arrays cimport (
    Array, PyArray_PromoteTypes, array_if_listed, code_of, code_of_dtype, code_of_real_type, index_of_axis, scalar_if_0d,
    type_number_of,
)
from trueno_cy._array.scalars cimport new_scalar
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.error_log cimport current_log
from trueno_cy._ops.indexing cimport masks
from trueno_cy._runtime.kernels cimport TC_DTYPES, TC_bool

from .complex_numbers cimport has_complex_kernel, inner_product, reduce_parts
from .driver cimport INDEX, INNER, PAIR, Axes, ReductionKernel, execute, execute_one_row

cnp.import_array()

cdef Axes ALL_AXES = ~(<Axes>0)

cdef enum:
    A, AXIS, OUT, KEEPDIMS, DDOF, B, DTYPE, WHERE, INITIAL, ORDER, OTHER

cdef dict _ROLES = {
    "a": A, "x": A, "array": A, "axis": AXIS, "out": OUT, "keepdims": KEEPDIMS, "ddof": DDOF, "b": B, "dtype": DTYPE,
    "where": WHERE, "initial": INITIAL, "ord": ORDER,
}


cdef class ReductionOperation(Operation):
    """Runs calls that have only the usual arguments, with the kernels that `_resolve` and `_select` give.

    `positional` and `named` list the arguments that may come by position and by name, and a tuple
    may have `most_axes` axes.
    """

    cdef bytes roles
    cdef dict named
    cdef object default_axis
    cdef list reduction_kernels, selections
    cdef bint minds_degenerate
    cdef int most_axes, inputs
    cdef public dict _by_order  # for a norm: the operation for each order and number of axes

    def __init__(self, positional, named, default_axis, int most_axes, bint minds_degenerate):
        self.roles = bytes([_ROLES.get(name, OTHER) for name in positional])
        self.inputs = 2 if positional[1:2] == ("b",) else 1
        self.named = {name: _ROLES[name] for name in named if name in _ROLES}
        self.default_axis, self.most_axes, self.minds_degenerate = default_axis, most_axes, minds_degenerate
        self.reduction_kernels, self.selections = [False] * TC_DTYPES, [None] * TC_DTYPES

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[OTHER + 1]
        cdef Py_ssize_t i
        cdef int role
        if self.reduction_kernels is None or positional > len(self.roles):
            return None
        if keywords is None and positional == self.inputs and (result := self.reduce_vector(arguments)) is not None:
            return result
        for i in range(OTHER + 1):
            given[i] = NULL
        for i in range(positional + (0 if keywords is None else len(keywords))):
            role = self.roles[i] if i < positional else self.named.get(keywords[i - positional], OTHER)
            if given[role] != NULL:
                return None
            given[role] = arguments[i]
        if given[OTHER] != NULL or given[A] == NULL:
            return None
        cdef ReductionOperation operation = self if value_of(given[ORDER], None) is None else self.of_order(given)
        return None if operation is None else operation.run_given(given, arguments, positional, keywords, numpy_compat)

    cdef inline object reduce_vector(self, PyObject** vectors):
        """The commonest small call, which has no option to read."""
        cdef bint degenerate = False
        cdef int i
        for i in range(self.inputs):
            if not cnp.PyArray_CheckExact(<object>vectors[i]) or cnp.PyArray_NDIM(<cnp.ndarray>vectors[i]) != 1:
                return None
        cdef int code = code_of(cnp.PyArray_TYPE(<cnp.ndarray>vectors[0]), cnp.PyArray_ITEMSIZE(<cnp.ndarray>vectors[0]))
        cdef ReductionKernel reduction_kernel = None if code <= TC_bool else self.kernel_for(code)
        if reduction_kernel is None or (reduction_kernel.form == INNER) != (self.inputs > 1):
            return None
        result = execute_one_row(reduction_kernel, <cnp.ndarray>vectors[0], <object>vectors[1] if self.inputs > 1 else None, 0, &degenerate)
        return None if degenerate else result

    cdef ReductionOperation of_order(self, PyObject** given):
        order, axis = <object>given[ORDER], value_of(given[AXIS], None)
        if self._by_order is None or type(order) not in (int, float, str) or not cnp.PyArray_CheckExact(<object>given[A]):
            return None
        axes = cnp.PyArray_NDIM(<cnp.ndarray>given[A]) if axis is None else len(axis) if type(axis) is tuple else 1
        return self._by_order.get((order, axes))

    cdef object run_given(self, PyObject** given, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        x, y = array_if_listed(<object>given[A]), array_if_listed(value_of(given[B], None))
        out = value_of(given[OUT], None)
        keepdims, ddof = value_of(given[KEEPDIMS], False), value_of(given[DDOF], 0)
        if not cnp.PyArray_CheckExact(x) or not (out is None or cnp.PyArray_CheckExact(out)):
            return None
        if type(keepdims) is not bool or not PyLong_CheckExact(ddof):
            return None
        cdef cnp.ndarray array = <cnp.ndarray>x
        cdef int ndim = cnp.PyArray_NDIM(array), overflow = 0
        cdef int code = code_of(cnp.PyArray_TYPE(array), cnp.PyArray_ITEMSIZE(array))
        if ndim == 0 or code < 0 and not cnp.PyArray_ISCOMPLEX(array):
            return None
        if y is not None and not (ndim == 1 and cnp.PyArray_CheckExact(y)):
            return None
        where, initial = value_of(given[WHERE], True), value_of(given[INITIAL], UNSET)
        cdef bint selects = where is not True or initial is not UNSET
        cdef bint is_complex = has_complex_kernel(array) or y is not None and has_complex_kernel(y)
        if is_complex and not selects and out is None and value_of(given[DTYPE], None) is None:
            result = self.run_complex(array, y, value_of(given[AXIS], self.default_axis), keepdims is True)
            if result is not None:
                return result
        if y is not None and cnp.PyArray_TYPE(<cnp.ndarray>y) != cnp.PyArray_TYPE(array):
            if code < 0 or code_of(cnp.PyArray_TYPE(<cnp.ndarray>y), cnp.PyArray_ITEMSIZE(<cnp.ndarray>y)) < 0:
                return None
            code = code_of_dtype(PyArray_PromoteTypes(array.descr, (<cnp.ndarray>y).descr))
        dtype = value_of(given[DTYPE], None)
        if dtype is not None:
            code = code_of_real_type(dtype) if code >= 0 else -1
            if code < 0:
                return None
        cdef ReductionKernel reduction_kernel = None if code < 0 else self.kernel_for(code)
        if reduction_kernel is None:
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if out is None else None
        if (reduction_kernel.form == INNER) != (y is not None):
            return None

        cdef Axes axes = axes_of(value_of(given[AXIS], self.default_axis), ndim, 0 if reduction_kernel.form == INDEX else self.most_axes)
        cdef long correction = PyLong_AsLongAndOverflow(ddof, &overflow)
        cdef bint degenerate = False
        cdef Array mask
        cdef int64_t count
        if axes == 0 or overflow or self.minds_degenerate and out is not None:
            return None
        if y is not None and code == TC_bool and out is None and cnp.PyArray_SAMESHAPE(array, y) and array.shape[0]:
            return any_pair(array, y)
        if selects:
            if self.selections[code] is None:
                self.selections[code] = self._select(cnp.PyArray_DescrFromType(type_number_of(code)))
            ran = self.selections[code].run(array, where, initial, axes, keepdims, correction) if out is None else None
            if ran is not None and ran[1]:
                current_log().degenerate = True
            return None if ran is None else ran[0]
        if out is None and keepdims is False and (ndim == 1 or axes == ALL_AXES):
            if code == TC_bool and self._reducer.name == "sum" and masks.describe_mask(&mask, array):
                count = masks.count_true(&mask)
                return new_scalar(&count, reduction_kernel.result)
            result = execute_one_row(reduction_kernel, array, y, correction, &degenerate)
            if result is not None:
                return None if degenerate and self.declines_degenerate() else result
        result = execute(reduction_kernel, array, <cnp.ndarray>y, axes, keepdims is True, correction, <cnp.ndarray>out, &degenerate)
        if result is None or degenerate and self.declines_degenerate():
            return None
        if out is not None:
            return out
        if reduction_kernel.form == PAIR:
            return scalar_if_0d(result[0]), scalar_if_0d(result[1])
        return scalar_if_0d(<cnp.ndarray>result)

    cdef object run_complex(self, cnp.ndarray x, y, axis, bint keepdims):
        if y is not None:
            return inner_product(x, y, False) if cnp.PyArray_NDIM(y) == 1 else None
        cdef Axes axes = axes_of(axis, cnp.PyArray_NDIM(x), self.most_axes)
        return reduce_parts(self._reducer, x, axes, keepdims) if axes and self._reducer.on_complex else None

    cdef bint declines_degenerate(self) noexcept:
        current_log().degenerate = True
        return self.minds_degenerate

    cdef inline ReductionKernel kernel_for(self, int code):
        if self.reduction_kernels[code] is False:
            self.reduction_kernels[code] = self._resolve(cnp.PyArray_DescrFromType(type_number_of(code)))
        return <ReductionKernel>self.reduction_kernels[code]


cdef inline object value_of(PyObject* given, object default):
    return default if given == NULL else <object>given


cdef Axes axes_of(object axis, int ndim, int most) except? 0:
    """Return the bits of None, of one valid axis or of a tuple of up to `most`, else 0."""
    if axis is None:
        return ALL_AXES
    if type(axis) is not tuple:
        return bit_of(axis, ndim)
    cdef Axes axes = 0, bit
    for entry in <tuple>axis if len(<tuple>axis) <= most else ():
        bit = bit_of(entry, ndim)
        if bit == 0 or axes & bit:
            return 0
        axes |= bit
    return axes


cdef Axes bit_of(object axis, int ndim) except? 0:
    cdef int index = index_of_axis(axis, ndim)
    return 0 if index < 0 else (<Axes>1) << index
