"""The fast paths of `einsum`, `tensordot` and `cross`."""

import numpy as np

from trueno_cy._dispatch.fallback import Unsupported
from trueno_cy._ops.einsum.contraction import new_result
from trueno_cy._ops.einsum.plan import hashable, short_plan
from trueno_cy._ops.einsum.subscripts import of_axes, of_sublists, parse

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.math cimport isinf

from trueno_cy._array.arrays cimport array_if_listed, code_of_any, scalar_if_0d, size_of
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent
from trueno_cy._dispatch.keys cimport as_key
from trueno_cy._runtime.kernels cimport TC_bool, TC_float16

from .contraction cimport Equation, contract, cross, view_of

cnp.import_array()

cdef enum:
    FEW = 256

cdef tuple KEYWORDS = ("out", "optimize", "dtype", "order", "casting")


cdef object plain_array(PyObject* argument):
    """Return an exact ndarray, or None."""
    if argument == NULL:
        return None
    value = array_if_listed(<object>argument)
    if type(value) is float or type(value) is int or isinstance(value, cnp.number):
        value = cnp.PyArray_FROM_O(value)
    return value if cnp.PyArray_CheckExact(value) else None


cdef bint are_left_to_numpy(list operands) except -1:
    """Short integers are exact, so NumPy may take a few of them, which it does sooner than a plan."""
    cdef cnp.ndarray operand
    cdef int code
    cdef bint has_numbers = False
    for operand in operands:
        code = code_of_any(cnp.PyArray_TYPE(operand), cnp.PyArray_ITEMSIZE(operand))
        if code < 0:
            return True
        has_numbers |= size_of(code) >= 4 or code != TC_bool and code != TC_float16 and cnp.PyArray_SIZE(operand) > FEW
    return not has_numbers


cdef inline bint is_among(PyObject* option, tuple words) except -1:
    return option == NULL or type(<object>option) is str and <object>option in words


cdef list widened(list operands, asked):
    """Return the operands in the dtype that was asked for, or None unless each has it or is short and casts safely."""
    try:
        dtype = np.dtype(asked)
    except (TypeError, ValueError):
        return None
    for operand in operands:
        if operand.dtype != dtype and (operand.size > FEW or not cnp.PyArray_CanCastTo(operand.dtype, dtype)):
            return None
    return [operand.astype(dtype, copy=False) for operand in operands] if dtype.kind in "iufc" else None


cdef bint has_infinity(cnp.ndarray compact) noexcept:
    cdef Py_ssize_t i, parts = cnp.PyArray_SIZE(compact) << cnp.PyArray_ISCOMPLEX(compact)
    cdef bint is_wide = cnp.PyArray_NBYTES(compact) == 8 * parts, found = False
    for i in range(0 if cnp.PyArray_ISINTEGER(compact) else parts):
        found |= isinf((<double*>cnp.PyArray_DATA(compact))[i] if is_wide else (<float*>cnp.PyArray_DATA(compact))[i]) != 0
    return found


cdef object in_steps(Equation equation, list operands, optimize):
    """Follow a cached path whose temporaries are small. Return None where the slow path must plan."""
    dtype = operands[0].dtype
    for operand in operands:
        if operand.dtype is not dtype or operand.size == 0:
            return None
    try:
        planned = short_plan(equation, tuple([(x.shape, x.strides, dtype) for x in operands]), hashable(optimize))
    except (TypeError, ValueError, Unsupported):
        return None
    if planned is None or not dtype.isnative:
        return None
    steps, shape, layout = planned
    result = layout.allocate(shape, dtype) if layout else new_result(equation, operands, dtype)
    if result is None:
        return None
    for places, step in steps:
        taken = [operands[place] for place in places]
        operands = [operand for place, operand in enumerate(operands) if place not in places]
        if (made := contract(step, taken, None if operands else result)) is None:
            return None
        operands.append(made)
    if layout:
        return scalar_if_0d(result) if layout.is_scalar else result
    return None if has_infinity(result) else scalar_if_0d(result)


cdef class EinsumOperation(Operation):
    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* options[5]
        cdef Equation equation
        cdef list operands = [], ranks = []
        cdef Py_ssize_t i
        if positional < 2 or not bind(options, KEYWORDS, 0, arguments + positional, 0, keywords):
            return None
        out = None if options[0] == NULL else <object>options[0]
        optimize = False if options[1] == NULL else <object>options[1]
        if out is not None and (optimize is not False or not cnp.PyArray_CheckExact(out)):
            return None
        order = "K" if options[3] == NULL else <object>options[3]
        if not (is_among(options[4], ("safe", "same_kind", "unsafe")) and is_among(options[3], ("K", "C"))):
            return None
        cdef bint has_sublists = type(<object>arguments[0]) is not str
        for i in range(positional // 2 if has_sublists else positional - 1):
            if (operand := plain_array(arguments[2 * i if has_sublists else i + 1])) is None:
                return None
            operands.append(operand)
            ranks.append(cnp.PyArray_NDIM(<cnp.ndarray>operand))
        try:
            if has_sublists:
                sublists = as_key([<object>arguments[min(2 * i + 1, positional - 1)] for i in range((positional + 1) // 2)], 2)
                subscripts = of_sublists(sublists, len(operands))
            else:
                subscripts = <object>arguments[0]
            equation = parse(subscripts, tuple(ranks))
        except (TypeError, ValueError, Unsupported):
            return None
        if out is None and len(operands) == 1 and len(equation.labels) == len(equation.output):
            result = view_of(equation, operands[0]) if type(optimize) is bool and is_absent(options[2]) else None
        elif not is_absent(options[2]) and (operands := widened(operands, <object>options[2])) is None:
            return None
        elif (result := contract(equation, operands, out, order == "C") if optimize is False else None) is None:
            if are_left_to_numpy(operands):
                return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
            takes_steps = out is None and order == "K" and len(operands) > 1 + (optimize is False)
            return in_steps(equation, operands, optimize) if takes_steps else None
        return result if result is None or out is not None else scalar_if_0d(result)


cdef bint sums_equal_lengths(Equation equation, cnp.ndarray a, cnp.ndarray b) except -1:
    cdef Py_ssize_t axis, other
    for axis, label in enumerate(<str>equation.inputs[0]):
        other = (<str>equation.inputs[1]).find(label)
        if other >= 0 and cnp.PyArray_DIM(a, axis) != cnp.PyArray_DIM(b, other):
            return False
    return True


cdef class TensordotOperation(Operation):
    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        cdef Equation equation
        if not bind(given, ("a", "b", "axes"), 3, arguments, positional, keywords):
            return None
        a, b, axes = plain_array(given[0]), plain_array(given[1]), 2 if given[2] == NULL else as_key(<object>given[2], 2)
        if a is None or b is None or axes is None:
            return None
        try:
            equation = of_axes(axes, cnp.PyArray_NDIM(<cnp.ndarray>a), cnp.PyArray_NDIM(<cnp.ndarray>b))
        except (TypeError, ValueError, Unsupported):
            return None
        result = contract(equation, [a, b], None, True) if sums_equal_lengths(equation, a, b) else None
        if result is None and are_left_to_numpy([a, b]):
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        return result


cdef class CrossOperation(Operation):
    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        if positional != 2 or keywords is not None:
            return None
        a, b = plain_array(arguments[0]), plain_array(arguments[1])
        return None if a is None or b is None else cross(a, b)
