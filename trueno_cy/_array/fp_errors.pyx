"""Finds and reports NumPy's floating-point errors. `fp_errors.pxd` shows how to use it.

Which errors NumPy reports depends on its version and on the CPU. So once a flag casts suspicion on
a block, NumPy's own inner loop runs on the doubtful elements, and its flags are the answer.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.contextvars cimport get_value
from libc.float cimport DBL_MIN, FLT_MIN
from libc.math cimport NAN, fabs, isfinite, isinf, isnan
from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

from trueno_cy._runtime.kernels cimport TC_DTYPES, TC_MAX_INPUTS, TC_bool, TC_float16, TC_float32, TC_float64, TC_int16

from .arrays cimport code_of_dtype, is_complex, is_real_float, part_dtype, size_of, type_number_of

cdef extern from "numpy/ufuncobject.h":
    ctypedef void (*InnerLoop "PyUFuncGenericFunction")(char** operands, const cnp.npy_intp* count,
                                                        const cnp.npy_intp* strides, void* data) noexcept nogil
    ctypedef struct PyUFuncObject:
        int nargs, ntypes
        const char* types
        InnerLoop* functions
        void** data
    int take_all_flags "PyUFunc_getfperr"() nogil  # with those of the x87 unit, which libm may set
    int PyUFunc_GiveFloatingpointErrors(const char* name, int errors) except -1

cdef extern from "common/non_finite.h" nogil:
    ptrdiff_t tc_find_non_finite_float(const char* a, const char* b, const char* out, const char* mask, ptrdiff_t first, ptrdiff_t count)
    ptrdiff_t tc_find_non_finite_double(const char* a, const char* b, const char* out, const char* mask, ptrdiff_t first, ptrdiff_t count)

cdef extern from "common/float16.h" nogil:
    float from_float16(uint16_t half)

cdef extern from "common/float_mode.h" nogil:
    uint64_t tc_enter_default_mode()
    void tc_restore_mode(uint64_t mode)

cnp.import_array()
cnp.import_ufunc()

cdef enum:
    MOST_ROWS = 256
    RUN = 64  # elements for one call of NumPy's loop


cdef struct Rule:
    int possible, arity, out_size
    bint exact_flags
    bint minds_nan  # NumPy calls a NaN argument invalid
    InnerLoop loop  # NULL if NumPy has no such function
    void* data


cdef Rule[MOST_ROWS][TC_DTYPES] rules


cdef int run_numpy(const Rule* rule, int size, const char** inputs, unsigned uniform, ptrdiff_t first,
                   cnp.npy_intp count) noexcept nogil:
    cdef double[2 * RUN] discarded
    cdef char* operands[TC_MAX_INPUTS + 1]
    cdef cnp.npy_intp strides[TC_MAX_INPUTS + 1]
    cdef double[TC_MAX_INPUTS][2 * RUN] aligned
    cdef int i
    for i in range(rule.arity):
        strides[i] = 0 if uniform >> i & 1 else size
        operands[i] = <char*>memcpy(aligned[i], inputs[i] + first * strides[i], count * size if strides[i] else size)
    operands[rule.arity], strides[rule.arity] = <char*>discarded, rule.out_size
    take_flags()
    take_all_flags()
    rule.loop(operands, &count, strides, rule.data)
    return take_all_flags()


cdef inline double real_at(const char* elements, ptrdiff_t index, int dtype) noexcept nogil:
    cdef float single
    cdef double real
    cdef uint16_t half
    if dtype == TC_float16:
        memcpy(&half, elements + 2 * index, 2)
        return from_float16(half)
    if dtype == TC_float32:
        memcpy(&single, elements + 4 * index, 4)
        return single
    memcpy(&real, elements + 8 * index, 8)
    return real


cdef int errors_by_value(const Rule* rule, int dtype, const char** inputs, unsigned uniform, const char* out,
                         ptrdiff_t count, const char* mask) noexcept nogil:
    """IEEE 754's definitions, for a function that NumPy lacks."""
    cdef int errors = 0, i
    cdef ptrdiff_t index
    cdef double value, result, smallest = 2.0 ** -14 if dtype == TC_float16 else FLT_MIN if dtype == TC_float32 else DBL_MIN
    cdef bint numbers, finite, nonzero
    for index in range(count):
        result = real_at(out, index, dtype)
        if isfinite(result) and fabs(result) >= smallest or mask != NULL and not mask[index]:
            continue
        numbers = finite = nonzero = True
        for i in range(rule.arity):
            value = real_at(inputs[i], 0 if uniform >> i & 1 else index, dtype)
            numbers, finite, nonzero = numbers and not isnan(value), finite and isfinite(value), nonzero and value != 0
        if isnan(result):
            errors |= INVALID if numbers else 0
        elif finite:
            errors |= OVERFLOW if isinf(result) else UNDERFLOW if nonzero else 0
    return errors


cdef inline ptrdiff_t skip_results(const Rule* rule, int dtype, const char* out, ptrdiff_t index, ptrdiff_t end,
                                   bint finite) noexcept nogil:
    """Pass the results that are `finite`, or the others. The exponent lies in the last two bytes of a part."""
    cdef int size = size_of(part_dtype(dtype))
    cdef uint16_t first, last, exponent = 0x7C00 if size == 2 else 0x7F80 if size == 4 else 0x7FF0
    while index < end:
        memcpy(&first, out + index * rule.out_size + size - 2, 2)
        memcpy(&last, out + (index + 1) * rule.out_size - 2, 2)
        if (first & exponent != exponent and last & exponent != exponent) != finite:
            break
        index += 1
    return index


cdef int errors_by_numpy(const Rule* rule, int dtype, const char** inputs, unsigned uniform, const char* out,
                         ptrdiff_t count, int suspected, const char* mask) noexcept nogil:
    cdef int errors = 0, last = rule.arity - 1
    cdef ptrdiff_t index = 0, length
    # Data with NaN in it may set "invalid" in every block, and must not pay for NumPy's loop each time.
    cdef bint searches = is_real_float(dtype) and not rule.minds_nan and uniform != (1u << rule.arity) - 1
    cdef const char* a = inputs[last if uniform & 1 else 0]
    cdef const char* b = inputs[0 if uniform >> last & 1 else last]
    cdef int unseen = UNDERFLOW | (OVERFLOW if rule.minds_nan else 0)  # these need not show in the result
    while suspected & ~errors:
        length = RUN
        if not suspected & ~errors & unseen:
            if dtype == TC_float16 or is_complex(dtype):
                index = skip_results(rule, dtype, out, index, count, True)
                length = skip_results(rule, dtype, out, index, min(count, index + RUN), False) - index
            elif searches and dtype == TC_float32:
                index = tc_find_non_finite_float(a, b, out, mask, index, count)
            elif searches:
                index = tc_find_non_finite_double(a, b, out, mask, index, count)
            elif rule.minds_nan:
                while index < count and not isnan(real_at(out, index, dtype)):
                    index += 1
        if index >= count:
            break
        length = min(count - index, length)
        if mask != NULL:
            length = like_the_first(mask + index, length)
        if mask == NULL or mask[index]:
            errors |= run_numpy(rule, size_of(dtype), inputs, uniform, index, length)
        index += length
    return errors


cdef inline ptrdiff_t like_the_first(const char* mask, ptrdiff_t count) noexcept nogil:
    cdef ptrdiff_t length = 1
    while length < count and (mask[length] != 0) == (mask[0] != 0):
        length += 1
    return length


cdef int errors_of(int row, int dtype, const char** inputs, unsigned uniform, const char* out, ptrdiff_t count,
                   int suspected, const char* mask=NULL) noexcept nogil:
    cdef const Rule* rule = &rules[row][dtype]
    cdef int errors = 0
    cdef uint64_t mode = tc_enter_default_mode()
    suspected &= rule.possible
    if suspected and rule.loop == NULL:
        errors = errors_by_value(rule, dtype, inputs, uniform, out, count, mask)
    elif suspected:
        errors = errors_by_numpy(rule, dtype, inputs, uniform & (1u << rule.arity) - 1, out, count, suspected, mask)
    take_flags()
    tc_restore_mode(mode)
    return errors & suspected


cdef int possible_errors(int row, int dtype) noexcept nogil:
    return rules[row][dtype].possible


cdef bint has_exact_flags(int row, int dtype) noexcept nogil:
    return rules[row][dtype].exact_flags


cdef bint narrows(int source, int to) noexcept nogil:
    if to < TC_float16:
        return to != TC_bool and source >= TC_float16
    if to == TC_float16:
        return source > TC_int16 and source != to
    return part_dtype(to) == TC_float32 and part_dtype(source) == TC_float64


cdef int enter_rule(int row, op, str name) except -1:
    cdef int dtype = code_of_dtype(np.dtype(name)), size = size_of(dtype), i
    cdef Rule* rule = &rules[row][dtype]
    rule.possible, rule.arity = op.possible_errors(name), op.arity
    rule.exact_flags = op.has_exact_flags(name)
    numpy_func = getattr(np, op.public_name, None) if rule.possible else None
    if not isinstance(numpy_func, np.ufunc):
        return 0
    cdef int result = code_of_dtype(np.dtype(op.signature(name)[op.arity]))
    rule.out_size = size_of(result)
    cdef PyUFuncObject* ufunc = <PyUFuncObject*><void*>numpy_func
    cdef bytes signature = bytes([type_number_of(dtype)] * op.arity + [type_number_of(result)])
    for i in reversed(range(ufunc.ntypes)):  # NumPy takes the first that fits
        if ufunc.types[i * ufunc.nargs:(i + 1) * ufunc.nargs] == signature:
            rule.loop, rule.data = ufunc.functions[i], ufunc.data[i] if ufunc.data != NULL else NULL
    if rule.loop == NULL:
        raise ImportError(f"numpy.{op.public_name} has no loop for {name}")

    cdef float single = NAN
    cdef double real = NAN
    cdef const char* inputs[TC_MAX_INPUTS]
    cdef uint64_t mode = tc_enter_default_mode()
    inputs[0] = inputs[1] = <char*>&single if size == 4 else <char*>&real
    rule.minds_nan = dtype in (TC_float32, TC_float64) and run_numpy(rule, size, inputs, 0, 0, 1) & INVALID
    tc_restore_mode(mode)
    return 0


def enter_rules(rows):
    """Learn the errors of each row of the operation table."""
    if len(rows) > MOST_ROWS:
        raise ImportError("the operation table has outgrown MOST_ROWS")
    for row, op in enumerate(rows):
        for name in op.dtypes:
            enter_rule(row, op, name)


BITS = {"divide": DIVIDE, "over": OVERFLOW, "under": UNDERFLOW, "invalid": INVALID}

# NumPy replaces this variable's value whenever the error state changes. It is private, so
# without it every call asks `np.geterr`.
cdef object _error_state = getattr(np._core.umath, "_extobj_contextvar", None)
cdef object _known_state = None  # kept so that its address is not used again
cdef uint64_t _known = 0  # that address, and then a byte for its masks: one word, which threads read whole


cdef inline int masks() except -1:
    """Return what is not ignored, and four bits up what is acted on."""
    state = object() if _error_state is None else get_value(_error_state, None)
    cdef uint64_t known = _known
    return <int>(known & 0xFF) if known >> 8 == <size_t><void*>state else learn_masks(state)


cdef int learn_masks(object state) except -1:
    global _known_state, _known
    cdef int bits = 0
    for kind, mode in np.geterr().items():
        bits |= BITS[kind] * (0 if mode == "ignore" else 1 if mode == "warn" else 0x11)
    with cython.critical_section(np):
        _known = <uint64_t><size_t><void*>state << 8 | bits
        _known_state = state
    return bits


cpdef int errors_not_ignored() except -1:
    return masks() & ALL_ERRORS


cpdef int errors_acted_on() except -1:
    return masks() >> 4


cpdef int report(str name, int errors) except -1:
    return PyUFunc_GiveFloatingpointErrors(name.encode(), errors) if errors else 0
