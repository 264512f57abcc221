"""The fast path of an elementwise call: exact ndarrays, lists, scalars and the usual keywords."""

from numpy import errstate

from trueno_cy._array.dtypes import ALL_DTYPES

cimport numpy as cnp
from cpython.complex cimport PyComplex_ImagAsDouble, PyComplex_RealAsDouble
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject
from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport fabs, isfinite, isinf
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport (
    Array, PyArray_CheckAnyScalarExact, PyArray_FromScalar, array_if_listed,
    from_any_ndarray, new_array, part_dtype, scalar_if_0d, size_of,
)
from trueno_cy._array.fp_errors cimport OVERFLOW, possible_errors
from trueno_cy._array.layout cimport Space
from trueno_cy._array.scalars cimport new_scalar, tc_scalar_value
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.error_log cimport ErrorLog, current_log
from trueno_cy._dispatch.fast_arguments cimport bind, from_exact_ndarray, is_absent, takes_result
from trueno_cy._runtime cimport tiles
from trueno_cy._runtime.kernels cimport (
    TC_DTYPES, TC_MAX_INPUTS, TC_bool, TC_complex64, TC_float16, TC_float32, TC_float64, TC_int8, TC_int16, TC_int32,
    TC_int64, Target, current_target,
)
from trueno_cy._runtime.threads cimport tc_enter_default_mode, tc_restore_mode

from .executor cimport CODES, PYTHON_COMPLEX, PYTHON_FLOAT, PYTHON_INT, Loop, execute, kinds_of
from .kernel_call cimport call_kernel
from .selected cimport execute_selected

cdef extern from "numpy/arrayobject.h":
    bint PyArray_CanCastTypeTo(cnp.dtype source, cnp.dtype to, cnp.NPY_CASTING casting)

cnp.import_array()

cdef enum:
    NATURAL = CODES  # no dtype was asked for

cdef enum:
    OUT, WHERE, DTYPE, CASTING, ORDER, SUBOK, OTHER

cdef enum:
    UNRESOLVED, NOT_FAST, UNSUPPORTED, FIRST_LOOP

cdef double FLOAT16_OVERFLOW = 65520  # from here a number rounds to infinity
cdef Py_ssize_t SHORT = 1 << 16  # elements, for which the slow path would take longer than a copy or a look at each

cdef tuple DTYPES = ALL_DTYPES
cdef dict CODES_OF_SCALARS = {dtype.type: code for code, dtype in enumerate(DTYPES)}
cdef dict CODES_OF_NAMES = CODES_OF_SCALARS | {name: code for code, dtype in enumerate(DTYPES) for name in (dtype.name, dtype.str[1:])}
CODES_OF_NAMES.update({kind: DTYPES.index(kind) for kind in (bool, int, float, complex)})
cdef dict SLOTS = {"out": OUT, "where": WHERE, "dtype": DTYPE, "casting": CASTING, "order": ORDER, "subok": SUBOK}
cdef dict CASTINGS = {
    "no": cnp.NPY_NO_CASTING, "equiv": cnp.NPY_EQUIV_CASTING, "safe": cnp.NPY_SAFE_CASTING,
    "same_kind": cnp.NPY_SAME_KIND_CASTING, "unsafe": cnp.NPY_UNSAFE_CASTING,
}
cdef dict ORDERS = {"A": cnp.NPY_ANYORDER, "C": cnp.NPY_CORDER, "F": cnp.NPY_FORTRANORDER, "K": cnp.NPY_KEEPORDER}


cdef struct Keywords:
    PyObject* out  # an exact ndarray, or NULL
    PyObject* where
    int dtype, casting, order


cdef class ElementwiseOperation(Operation):
    """Remembers the loop for each combination of dtypes that Python's `_resolve` has seen."""

    def __init__(self, int arity, bint has_exponent):
        if not 0 < arity <= TC_MAX_INPUTS:
            raise ValueError(f"arity must be from 1 to {TC_MAX_INPUTS}, got {arity}")
        self.arity, self.has_exponent, self.loops = arity, has_exponent, [None] * FIRST_LOOP
        self.choices = bytearray((<object>CODES) ** arity)
        self.is_elementwise = True

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef Keywords given = Keywords(NULL, NULL, NATURAL, cnp.NPY_SAME_KIND_CASTING, cnp.NPY_KEEPORDER)
        if self.loops is None or positional < self.arity:
            return None
        cdef bint is_plain = positional == self.arity and keywords is None
        if not is_plain and not read_keywords(&given, arguments + self.arity, positional - self.arity, keywords):
            return None

        cdef Array[TC_MAX_INPUTS + 2] arrays
        cdef double[TC_MAX_INPUTS][2] numbers
        cdef int i, key = 0
        cdef list temporaries = None
        cdef bint has_axes = False, is_asked = given.dtype != NATURAL and given.dtype != TC_bool  # bool is a comparison's result
        for i in range(self.arity):
            argument = <object>arguments[i]
            if not cnp.PyArray_CheckExact(argument) and not read_scalar(&arrays[i], argument, numbers[i]):
                argument = as_array(argument)
                if not cnp.PyArray_CheckExact(argument):
                    return None
                temporaries = [argument, temporaries]
            if cnp.PyArray_CheckExact(argument) and not from_any_ndarray(&arrays[i], <cnp.ndarray>argument):
                return None
            key, has_axes = key * CODES + (given.dtype if is_asked else arrays[i].dtype), has_axes or arrays[i].ndim

        if self.choices[key] == UNRESOLVED:
            self.resolve(key)
        if self.choices[key] == UNSUPPORTED:
            # NumPy would write part of `out` before it met a negative exponent.
            if given.dtype != NATURAL or given.where != NULL or self.has_exponent and given.out != NULL:
                return None
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        cdef Loop loop = <Loop>self.loops[self.choices[key]]
        if loop is None or not is_plain and not allows_casts(&given, loop, arrays):
            return None
        for i in range(self.arity):
            if arrays[i].dtype >= TC_DTYPES and not adopt(&arrays[i], <object>arguments[i], loop.wanted[i], numbers[i]):
                return None
        if self.has_exponent and is_signed(loop.kernel_dtype) and not are_natural_numbers(&arrays[1], loop.kernel_dtype):
            return None

        if given.out != NULL:
            return execute_into(loop, arrays, &given)
        if given.where != NULL:
            return None
        if not has_axes and (result := execute_on_scalars(loop, arrays)) is not None:
            return result
        result = execute(loop, arrays, None if given.order == cnp.NPY_KEEPORDER else allocate_in_order(loop, arrays, given.order))
        return None if result is None else scalar_if_0d(<cnp.ndarray>result)

    cdef int resolve(self, int key) except -1:
        try:
            loop = self._resolve(kinds_of(key, self.arity))
        except TypeError:
            self.choices[key] = NOT_FAST
            return 0
        if loop is None or (<Loop?>loop).result_dtype != (<Loop>loop).produced:
            self.choices[key] = UNSUPPORTED if loop is None else NOT_FAST
            return 0
        if loop not in self.loops:
            self.loops.append(loop)
        self.choices[key] = self.loops.index(loop)
        return 0


cdef class WrappingOperation(Operation):
    """A function that is `inner` when it gets just the inputs, of which the first of several is an array, or three and `out`."""

    cdef ElementwiseOperation inner
    cdef object of_one  # returns the operation that it is when it gets one argument; or None

    def __init__(self, ElementwiseOperation inner not None, of_one=None):
        self.inner, self.of_one, self.is_elementwise = inner, of_one, True

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given
        if positional == 1 and keywords is None and self.of_one is not None:
            return (<Operation?>self.of_one()).run_fast(arguments, 1, None, numpy_compat)
        if self.inner is None or positional != self.inner.arity or keywords is not None and (positional < 3 or keywords != ("out",)):
            return None
        first = <object>arguments[0]
        if positional == 1:
            first = cnp.PyArray_FROM_O(first) if type(first) in (int, float, complex) else as_array(first)
            given = <PyObject*>first
            return self.inner.run_fast(&given, 1, None, numpy_compat)
        if not cnp.PyArray_CheckExact(first) or cnp.PyArray_NDIM(<cnp.ndarray>first) == 0:
            return None
        # `clip` drops a Python int beyond an integer dtype, which shows if the other limit is wider.
        if (cnp.PyArray_ISINTEGER(<cnp.ndarray>first)
                and PyLong_CheckExact(<object>arguments[1]) != PyLong_CheckExact(<object>arguments[positional - 1])):
            return None
        return self.inner.run_fast(arguments, positional, keywords, numpy_compat)


cdef class PartOperation(Operation):
    """The fast path of `real` and `imag`, which are an ndarray's attributes of their own name."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        if positional != 1 or keywords is not None or not cnp.PyArray_CheckExact(<object>arguments[0]):
            return None
        return getattr(<object>arguments[0], self.__name__)


cdef class RoundOperation(Operation):
    """The fast path of `round`. Its subclass has the rows `_rint` and `_scaled`."""

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        cdef Array x, place
        if not bind(given, ("a", "decimals", "out"), 3, arguments, positional, keywords) or given[0] == NULL:
            return None
        a, decimals = <object>given[0], 0 if given[1] == NULL else <object>given[1]
        a = cnp.PyArray_FROM_O(a) if PyFloat_CheckExact(a) else as_array(a)
        if not (from_exact_ndarray(&x, <PyObject*>a) and PyLong_CheckExact(decimals)) or x.swapped:
            return None
        cdef bint is_integer = cnp.PyArray_ISINTEGER(<cnp.ndarray>a)
        scale, out = scale_of(decimals, x.dtype == TC_float32), None if is_absent(given[2]) else <object>given[2]
        if scale is None or not (is_integer or x.dtype in (TC_float32, TC_float64)):
            return None
        if out is not None and not takes_result(&place, given[2], x.dtype, x.ndim, x.shape):
            return None
        if is_integer and decimals >= 0:
            if out is None:
                return scalar_if_0d(cnp.PyArray_NewCopy(<cnp.ndarray>a, cnp.NPY_KEEPORDER))
            cnp.PyArray_CopyInto(<cnp.ndarray>out, <cnp.ndarray>a)
            return out
        if out is None and decimals and x.ndim > 1 and not cnp.PyArray_ISONESEGMENT(<cnp.ndarray>a):
            out = new_array(TC_float64 if is_integer else x.dtype, x.ndim, x.shape, NULL)  # NumPy's is in C order
        row = <ElementwiseOperation?>(self._scaled if decimals else self._rint)
        given[0], given[1] = <PyObject*>a, <PyObject*>scale
        given[row.arity] = <PyObject*>out
        result = row.run_fast(given, row.arity + (out is not None), None, numpy_compat)
        return as_integers(result, a.dtype) if is_integer and result is not None else result


cpdef object scale_of(object decimals, bint is_single):
    """Return the scale that `round_scaled` takes, multiplied up as NumPy's is, or None if it overflows."""
    cdef double power = 1
    cdef int _
    for _ in range(<int>min(abs(decimals), 400)):
        power *= 10
    return None if power > (FLT_MAX if is_single else DBL_MAX) else power if decimals >= 0 else -power


cpdef object as_integers(object rounded, object dtype):
    """Cast, or return None if NumPy would warn that a value does not fit."""
    try:
        with errstate(invalid="raise"):
            return rounded.astype(dtype)
    except FloatingPointError:
        return None


cdef bint read_keywords(Keywords* given, PyObject** arguments, Py_ssize_t positional, tuple keywords) except -1:
    cdef PyObject* values[OTHER + 1]
    cdef Py_ssize_t i
    cdef int slot
    for slot in range(OTHER + 1):
        values[slot] = NULL
    for i in range(positional + (0 if keywords is None else len(keywords))):
        slot = OUT if i < positional or keywords[i - positional] is "out" else SLOTS.get(keywords[i - positional], OTHER)
        if slot == OTHER or values[slot] != NULL:
            return False
        values[slot] = arguments[i]
    if not is_absent(values[OUT]):
        out = <object>values[OUT]
        out = (<tuple>out)[0] if not positional and type(out) is tuple and len(<tuple>out) == 1 else out
        if not cnp.PyArray_CheckExact(out):
            return False
        given.out = <PyObject*>out
    if values[WHERE] != <PyObject*>True:
        given.where = values[WHERE]
    if not is_absent(values[DTYPE]):
        given.dtype = code_of_argument(<object>values[DTYPE])
    if values[CASTING] != NULL:
        given.casting = CASTINGS.get(<object>values[CASTING], -1) if type(<object>values[CASTING]) is str else -1
    if values[ORDER] != NULL:
        given.order = ORDERS.get(<object>values[ORDER], -2) if type(<object>values[ORDER]) is str else -2
    return given.dtype >= 0 and given.casting >= 0 and given.order >= -1 and (values[SUBOK] == NULL or type(<object>values[SUBOK]) is bool)


cdef int code_of_argument(object dtype) except -2:
    """Return the code for the usual spellings of a `dtype` argument, else -1."""
    if isinstance(dtype, cnp.dtype):
        dtype = dtype.type if dtype.isbuiltin == 1 else None
    return CODES_OF_NAMES.get(dtype, -1) if type(dtype) is type or type(dtype) is str else -1


cdef inline bint can_cast(int source, int to, int casting) except -1:
    return source == to or PyArray_CanCastTypeTo(<cnp.dtype>DTYPES[source], <cnp.dtype>DTYPES[to], <cnp.NPY_CASTING>casting)


cdef bint allows_casts(const Keywords* given, Loop loop, const Array* arrays) except -1:
    """Whether the loop gives the dtype that was asked for, and surely takes the inputs under `casting`."""
    cdef int i, source
    if given.dtype == NATURAL and given.casting >= cnp.NPY_SAME_KIND_CASTING:
        return True
    if given.dtype != NATURAL and given.dtype != loop.result_dtype:
        return False
    for i in range(loop.arity):
        source = arrays[i].dtype
        if given.casting < cnp.NPY_SAFE_CASTING and (source >= TC_DTYPES or arrays[i].swapped):
            return False
        if source >= TC_DTYPES:  # a Python number adapts to a dtype of its own kind, or of a higher one
            if loop.wanted[i] < (TC_int8 if source == PYTHON_INT else TC_float16 if source == PYTHON_FLOAT else TC_complex64):
                return False
        elif not can_cast(source, loop.wanted[i], given.casting) or given.dtype not in (NATURAL, TC_bool, loop.wanted[i]):
            return False
    return True


cdef object allocate_in_order(Loop loop, const Array* arrays, int order):
    """Return None if the inputs do not broadcast."""
    cdef Space space
    cdef Py_ssize_t stride
    cdef int i, axis
    cdef bint is_fortran = order != cnp.NPY_CORDER
    if not layout.broadcast(&space, arrays, loop.arity):
        return None
    for i in range(loop.arity if order == cnp.NPY_ANYORDER else 0):
        stride = size_of(arrays[i].dtype)
        for axis in range(arrays[i].ndim):
            is_fortran &= arrays[i].shape[axis] == 1 or arrays[i].strides[axis] == stride
            stride *= arrays[i].shape[axis]
    for axis in range(space.ndim):
        space.order[axis] = axis if is_fortran else space.ndim - 1 - axis
    return layout.allocate(&space, loop.result_dtype)


cdef object execute_into(Loop loop, Array* arrays, const Keywords* given):
    cdef cnp.ndarray out = <cnp.ndarray>given.out
    cdef Array* place = &arrays[loop.arity + 1]
    if not from_any_ndarray(place, out) or not cnp.PyArray_ISWRITEABLE(out) or place.swapped and given.casting == cnp.NPY_NO_CASTING:
        return None
    if given.where != NULL:
        if not from_exact_ndarray(&arrays[loop.arity], given.where) or arrays[loop.arity].dtype != TC_bool:
            return None
        return out if place.dtype == loop.result_dtype and execute_selected(loop, arrays) else None
    if not can_cast(loop.result_dtype, place.dtype, given.casting):
        return None
    if execute(loop, arrays, out) is not None:
        return out
    # An input may overlap `out`.
    cdef Space space
    if cnp.PyArray_SIZE(out) > SHORT or place.dtype != loop.result_dtype or layout.overlaps_itself(place):
        return None
    if not (layout.broadcast(&space, arrays, loop.arity) and layout.fills(&space, place)):
        return None
    if (result := execute(loop, arrays, None)) is None:
        return None
    cnp.PyArray_CopyInto(out, <cnp.ndarray>result)
    return out


cdef object execute_on_scalars(Loop loop, const Array* arrays):
    """Return NumPy's scalar without making an array, or None if an input needs a cast."""
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef double[2] result
    cdef int i
    for i in range(loop.arity):
        inputs[i] = arrays[i].data
        if arrays[i].dtype != loop.wanted[i] or arrays[i].swapped or tiles.wanted:
            return None
    if loop.uniform is not None:
        loop = loop.uniform
    cdef Target target = current_target()
    cdef ErrorLog* log = current_log()
    cdef int wanted = log.wanted & possible_errors(loop.row, loop.kernel_dtype) if log.is_elementwise else 0
    cdef uint64_t mode = tc_enter_default_mode()
    log.errors |= call_kernel(target.kernels, loop.row, loop.kernel_dtype, inputs, (1u << loop.arity) - 1, <char*>result, 1, wanted)
    tc_restore_mode(mode)
    return new_scalar(result, <cnp.dtype>DTYPES[loop.produced])


cdef bint are_natural_numbers(const Array* exponents, int dtype) noexcept:
    """Return False also where that is not quick to tell, as when a cast to `dtype` might wrap."""
    cdef Py_ssize_t i, size = size_of(exponents.dtype), count = 1, stride = size
    cdef int axis
    if not is_signed(exponents.dtype) or size > size_of(dtype) or exponents.swapped:
        return size < size_of(dtype) and not exponents.swapped or exponents.dtype == TC_bool
    for axis in range(exponents.ndim - 1, -1, -1):
        if count == 1:
            stride = exponents.strides[axis]
        elif exponents.shape[axis] != 1 and exponents.strides[axis] != count * stride:
            return False
        count *= exponents.shape[axis]
    for i in range(count if count <= SHORT else 0):
        if <signed char>exponents.data[i * stride + size - 1] < 0:  # the high byte comes last on every target
            return False
    return count <= SHORT


cdef inline bint read_scalar(Array* array, object value, double* place) except -1:
    """Describe a Python number, or read a scalar of NumPy's into `place`."""
    array.ndim = 0
    if PyFloat_CheckExact(value):
        array.dtype = PYTHON_FLOAT
    elif PyLong_CheckExact(value):
        array.dtype = PYTHON_INT
    elif type(value) is complex:
        array.dtype = PYTHON_COMPLEX
    elif (code := CODES_OF_SCALARS.get(type(value)) if type(type(value)) is type else None) is not None:
        array.data, array.dtype, array.swapped = <char*>place, code, False
        memcpy(place, tc_scalar_value(value), size_of(array.dtype))
    else:
        return False
    return True


cdef object as_array(object value):
    if PyArray_CheckAnyScalarExact(value):
        return PyArray_FromScalar(value, NULL)
    return array_if_listed(value)


cdef inline bint is_signed(int dtype) noexcept:
    return dtype in (TC_int8, TC_int16, TC_int32, TC_int64)


cdef bint adopt(Array* array, object number, int dtype, double* place) except -1:
    """Make `array` hold a Python number as `dtype`, in the two doubles at `place`, if it fits."""
    cdef int i, overflow = 0, code = array.dtype, bits = 8 * size_of(dtype)
    cdef long long whole = 0
    cdef double[2] parts = [0, 0]
    cdef float[2] singles
    if code == PYTHON_FLOAT:
        parts[0] = PyFloat_AS_DOUBLE(number)
    elif code == PYTHON_INT:
        whole = PyLong_AsLongLongAndOverflow(number, &overflow)
        parts[0] = <double>whole
    else:
        parts[0], parts[1] = PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)
    array.data, array.ndim, array.swapped, array.dtype = <char*>place, 0, False, dtype
    if part_dtype(dtype) == TC_float64:
        place[0], place[1] = parts[0], parts[1]
    elif part_dtype(dtype) == TC_float32:
        for i in range(2):
            singles[i] = <float>parts[i]
            if isinf(singles[i]) and isfinite(parts[i]):
                current_log().cast_errors |= OVERFLOW & current_log().wanted
        memcpy(place, singles, sizeof(singles))
    elif dtype == TC_float16:
        current_target().kernels.copiers.convert[<int>TC_float64][dtype](array.data, <char*>parts, 1)
        if FLOAT16_OVERFLOW <= fabs(parts[0]) <= DBL_MAX:
            current_log().cast_errors |= OVERFLOW & current_log().wanted
    elif dtype == TC_bool:
        array.data[0] = parts[0] != 0 or parts[1] != 0
    elif whole >> (bits - 1) in (0, -1) if is_signed(dtype) else whole >= 0 and whole >> (bits - 1) <= 1:
        memcpy(place, &whole, sizeof(whole))  # the low bytes come first on every target
    else:
        return False
    return not overflow
