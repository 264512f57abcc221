"""The fast path of an elementwise call: exact ndarrays, lists, scalars and the usual keywords."""

from numpy import copyto, errstate

cimport numpy as cnp
from cpython.complex cimport PyComplex_ImagAsDouble, PyComplex_RealAsDouble
from cpython.float cimport PyFloat_AS_DOUBLE, PyFloat_CheckExact
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.object cimport PyObject
from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport fabs, isfinite, isinf
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport (
    Array, PyArray_CheckAnyScalarExact, PyArray_FromScalar, array_if_listed, code_of_real_type, from_any_ndarray,
    new_array, part_dtype, scalar_if_0d, size_of, type_number_of,
)
from trueno_cy._array.fp_errors cimport OVERFLOW
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.error_log cimport current_log
from trueno_cy._dispatch.fast_arguments cimport bind, from_exact_ndarray, has_shape, is_absent, takes_result
from trueno_cy._runtime.kernels cimport (
    TC_DTYPES, TC_MAX_INPUTS, TC_bool, TC_complex64, TC_complex128, TC_float16, TC_float32, TC_float64, TC_int8, TC_int16,
    TC_int32, TC_int64, current_target,
)

from .executor cimport CODES, PYTHON_COMPLEX, PYTHON_FLOAT, PYTHON_INT, Loop, execute, kinds_of

cnp.import_array()

cdef enum:
    NATURAL = CODES  # no dtype was asked for

cdef enum:
    OUT, WHERE, DTYPE

cdef enum:
    UNRESOLVED, NOT_FAST, UNSUPPORTED, FIRST_LOOP

cdef double FLOAT16_OVERFLOW = 65520  # from here a number rounds to infinity
cdef Py_ssize_t MOST_MASKED = 1 << 16  # elements of the temporary result of a call with `where`


cdef class ElementwiseOperation(Operation):
    """Remembers the loop for each combination of dtypes that Python's `_resolve` has seen."""

    def __init__(self, int arity, bint is_power):
        if not 0 < arity <= TC_MAX_INPUTS:
            raise ValueError(f"arity must be from 1 to {TC_MAX_INPUTS}, got {arity}")
        self.arity, self.is_power, self.loops = arity, is_power, [None] * FIRST_LOOP
        self.choices = bytearray((<object>CODES) ** arity)
        self.is_elementwise = True

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[3]
        if self.loops is None or positional < self.arity:
            return None
        if positional == self.arity and keywords is None:
            given[OUT] = given[WHERE] = given[DTYPE] = NULL
        elif not bind(given, ("out", "where", "dtype"), 1, arguments + self.arity, positional - self.arity, keywords):
            return None
        out = None if given[OUT] == NULL else <object>given[OUT]
        cdef int asked = NATURAL if is_absent(given[DTYPE]) else code_of_real_type(<object>given[DTYPE])
        if asked < 0 or out is not None and not cnp.PyArray_CheckExact(out):
            return None

        cdef Array[TC_MAX_INPUTS + 1] arrays
        cdef int i, key = 0
        cdef list temporaries = None
        cdef double[TC_MAX_INPUTS][2] numbers
        for i in range(self.arity):
            argument = <object>arguments[i]
            if PyFloat_CheckExact(argument):
                arrays[i].dtype = PYTHON_FLOAT
            elif PyLong_CheckExact(argument):
                arrays[i].dtype = PYTHON_INT
            elif type(argument) is complex:
                arrays[i].dtype = PYTHON_COMPLEX
            else:
                if not cnp.PyArray_CheckExact(argument):
                    argument = as_array(argument)
                    if not cnp.PyArray_CheckExact(argument):
                        return None
                    temporaries = [argument, temporaries]
                if not from_any_ndarray(&arrays[i], <cnp.ndarray>argument):
                    return None
            if asked != NATURAL and arrays[i].dtype in (TC_complex64, TC_complex128, PYTHON_COMPLEX):
                return None
            key = key * CODES + (arrays[i].dtype if asked == NATURAL else asked)

        if self.choices[key] == UNRESOLVED:
            self.resolve(key)
        if self.choices[key] == UNSUPPORTED:
            # NumPy would write part of `out` before it met a negative exponent.
            if asked != NATURAL or given[WHERE] != NULL or self.is_power and out is not None:
                return None
            return run_numpy_func(self, arguments, positional, keywords, numpy_compat)
        cdef Loop loop = <Loop>self.loops[self.choices[key]]
        if loop is None or asked != NATURAL and loop.result_dtype != asked:
            return None
        if self.is_power and is_signed(loop.kernel_dtype) and not is_natural_number(<object>arguments[1]):
            return None
        for i in range(self.arity):
            if arrays[i].dtype >= TC_DTYPES and not adopt(&arrays[i], <object>arguments[i], loop.wanted[i], numbers[i]):
                return None

        if out is None:
            result = execute(loop, arrays, None) if given[WHERE] == NULL else None
            return None if result is None else scalar_if_0d(<cnp.ndarray>result)
        if cnp.PyArray_TYPE(<cnp.ndarray>out) != type_number_of(loop.result_dtype):
            return None
        return execute(loop, arrays, out) if given[WHERE] == NULL else execute_masked(loop, arrays, out, <object>given[WHERE])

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
    """A function that is `inner` when it gets just the inputs, and the first is an array."""

    cdef ElementwiseOperation inner
    cdef Operation of_one  # what it is when it gets one argument, or None

    def __init__(self, ElementwiseOperation inner not None, Operation of_one=None):
        self.inner, self.of_one, self.is_elementwise = inner, of_one, True

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        if positional == 1 and keywords is None and self.of_one is not None:
            return self.of_one.run_fast(arguments, 1, None, numpy_compat)
        if self.inner is None or positional != self.inner.arity or keywords is not None:
            return None
        first = <object>arguments[0]
        if not cnp.PyArray_CheckExact(first) or cnp.PyArray_NDIM(<cnp.ndarray>first) == 0:
            return None
        # `clip` drops a Python int beyond an integer dtype, which shows if the other limit is wider.
        if (cnp.PyArray_ISINTEGER(<cnp.ndarray>first)
                and PyLong_CheckExact(<object>arguments[1]) != PyLong_CheckExact(<object>arguments[positional - 1])):
            return None
        return self.inner.run_fast(arguments, positional, None, numpy_compat)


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


cdef object execute_masked(Loop loop, Array* arrays, cnp.ndarray out, object mask):
    """Compute every element of a short result, and copy those that the mask chooses."""
    cdef Array* selector = &arrays[loop.arity]
    cdef int i
    if cnp.PyArray_SIZE(out) > MOST_MASKED or not cnp.PyArray_ISWRITEABLE(out):
        return None
    if not from_exact_ndarray(selector, <PyObject*>mask) or selector.dtype != TC_bool or loop.result_dtype == TC_bool:
        return None
    for i in range(loop.arity + 1):
        if arrays[i].ndim and not has_shape(&arrays[i], cnp.PyArray_NDIM(out), <Py_ssize_t*>cnp.PyArray_DIMS(out)):
            return None
    result = execute(loop, arrays, None, mask)
    if result is None:
        return None
    copyto(out, result, where=mask)
    return out


cdef bint is_natural_number(object value) except -1:
    return PyLong_CheckExact(value) and value >= 0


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
