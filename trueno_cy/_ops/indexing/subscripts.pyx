"""NumPy's advanced indexing: what a key selects, the layout of the result, assignment, and `ufunc.at`."""

import numpy as np

cimport numpy as cnp
from cpython.long cimport PyLong_CheckExact
from cpython.number cimport PyNumber_AsSsize_t
from cpython.ref cimport Py_INCREF
from cpython.slice cimport PySlice_GetIndicesEx
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t

from trueno_cy._array.arrays cimport (
    NPY_MAXDIMS, Array, PyArray_CheckAnyScalarExact, PyArray_NewFromDescr, PyArray_PromoteTypes, PyArray_Type,
    array_if_listed, from_any_ndarray,
)
from trueno_cy._dispatch.fast_arguments cimport has_shape
from trueno_cy._runtime.fp_flags cimport take_flags
from trueno_cy._runtime.kernels cimport TC_bool, TC_float32, TC_float64, TC_int64, current_target

from . cimport driver, masks
from .kernels cimport (
    TC_AT_ADD, TC_AT_MAXIMUM, TC_AT_MINIMUM, TC_AT_MULTIPLY, TC_AT_SUBTRACT, TC_MOST_PICKS, TC_RAISE, tc_indexing, tc_move, tc_rows,
)
from .masks cimport Mask

cnp.import_array()

cdef enum:
    SHORT_BYTES = 16 << 10

cdef dict OPERATIONS = {
    np.add: TC_AT_ADD, np.subtract: TC_AT_SUBTRACT, np.multiply: TC_AT_MULTIPLY, np.maximum: TC_AT_MAXIMUM,
    np.minimum: TC_AT_MINIMUM,
}
UFUNCS = tuple(OPERATIONS)
cdef object INTEGER = np.integer


cdef tuple nonzero(cnp.ndarray a):
    """Return None unless the array has axes and a dtype that the kernels read. Like NumPy's, the vectors are columns of one array."""
    cdef Array array
    if not masks.describe_mask(&array, a) or array.ndim == 0:
        return None
    cdef cnp.ndarray listed = masks.indices_of(masks.pack(&array), array.ndim, array.shape)
    if array.ndim == 1:
        return (listed,)
    cdef Py_ssize_t count = cnp.PyArray_DIM(listed, 0), stride = 8 * array.ndim
    cdef list columns = []
    cdef int axis
    for axis in range(array.ndim):
        dtype = listed.descr
        Py_INCREF(dtype)
        column = PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, 1, &count, &stride,
                                      cnp.PyArray_BYTES(listed) + (8 * axis if count else 0), cnp.NPY_ARRAY_WRITEABLE, NULL)
        cnp.set_array_base(<cnp.ndarray>column, listed)
        columns.append(column)
    return tuple(columns)


cdef inline bint is_integer(item) noexcept:
    return PyLong_CheckExact(item) or PyArray_CheckAnyScalarExact(item) and isinstance(item, INTEGER) and item.dtype.kind != "m"


cdef inline bint is_slice_of_integers(item) except -1:
    if type(item) is not slice:
        return False
    for end in (item.start, item.stop, item.step):
        if end is not None and not is_integer(end):
            return False
    return item.step != 0


cdef inline bint is_mask(item) noexcept:
    return cnp.PyArray_TYPE(<cnp.ndarray>item) == cnp.NPY_BOOL


cdef list parse(Subscript* subscript, cnp.ndarray a, key, bint writes):
    """Return the objects that the subscript borrows, or None."""
    cdef list items = [array_if_listed(item) for item in <tuple>key] if type(key) is tuple else [array_if_listed(key)]
    cdef int axis = 0, taken = 0, arrays = 0, ellipses = 0, runs = 0, i, ndim = cnp.PyArray_NDIM(a)
    cdef const Py_ssize_t* shape = <Py_ssize_t*>cnp.PyArray_DIMS(a)
    cdef const Py_ssize_t* strides = <Py_ssize_t*>cnp.PyArray_STRIDES(a)
    cdef Py_ssize_t start = 0, stop = 0, step = 0, length = 0, position
    cdef bint is_advanced, was_advanced = False
    cdef Mask mask = None
    cdef Array array
    if len(items) > NPY_MAXDIMS or not driver.begin(subscript, a):
        return None
    for item in items:
        if cnp.PyArray_CheckExact(item):
            if cnp.PyArray_NDIM(<cnp.ndarray>item) == 0 or writes and not driver.lies_apart(a, item):
                return None
            arrays, taken = arrays + 1, taken + (cnp.PyArray_NDIM(<cnp.ndarray>item) if is_mask(item) else 1)
        elif item is Ellipsis:
            ellipses += 1
        elif is_slice_of_integers(item) or is_integer(item):
            taken += 1
        elif item is not None:
            return None
    if not arrays or taken > ndim or ellipses > 1:
        return None

    for position in range(len(items)):
        item = items[position]
        is_advanced = not (item is None or item is Ellipsis or type(item) is slice)
        if is_advanced and not was_advanced:  # the picks take the place of their axes, unless those lie apart
            runs, subscript.place = runs + 1, 0 if runs else subscript.kept
        was_advanced = is_advanced
        if item is None:
            if not driver.keep(subscript, 1, 0):
                return None
        elif item is Ellipsis:
            for _ in range(ndim - taken):
                if not driver.keep(subscript, shape[axis], strides[axis]):
                    return None
                axis += 1
        elif type(item) is slice:
            PySlice_GetIndicesEx(item, shape[axis], &start, &stop, &step, &length)
            if not driver.keep(subscript, length, strides[axis] * (step if length > 1 else 1)):
                return None
            subscript.data, axis = subscript.data + start * strides[axis], axis + 1
        elif not cnp.PyArray_CheckExact(item):
            start = PyNumber_AsSsize_t(item, <object>NULL)
            if not -shape[axis] <= start < shape[axis]:
                return None
            subscript.data, axis = subscript.data + (start + shape[axis] * (start < 0)) * strides[axis], axis + 1
        elif not is_mask(item):
            if not driver.add_index(subscript, item, shape[axis], strides[axis]):
                return None
            axis += 1
        else:
            from_any_ndarray(&array, item)
            for i in range(array.ndim):
                if array.shape[i] != shape[axis + i]:
                    return None
            if arrays == 1:
                items.append(mask := masks.pack(&array))
                driver.walk_axes(subscript, array.ndim, shape + axis, strides + axis)
            else:
                items.append(columns := nonzero(item))
                for i in range(array.ndim):
                    if not driver.add_index(subscript, columns[i], shape[axis + i], strides[axis + i]):
                        return None
            axis += array.ndim
    for axis in range(axis, ndim):
        if not driver.keep(subscript, shape[axis], strides[axis]):
            return None
    cdef bint in_c_order = writes
    for i in range(subscript.kept):  # NumPy follows the indices' order in memory only where it picks single elements
        in_c_order |= subscript.kept_shape[i] > 1
    return items if driver.finish(subscript, mask, in_c_order) else None


cdef object gather_as_subscript(cnp.ndarray a, const Subscript* subscript, Allocator allocator):
    """In NumPy's result the picks are the slowest axes, wherever they stand, and the kept ones keep their order in memory."""
    cdef Py_ssize_t[NPY_MAXDIMS] strides
    cdef Py_ssize_t stride, whole = subscript.item_size
    cdef int axis, other
    cdef double size = <double>whole * subscript.picks.size
    for axis in range(subscript.kept):
        stride = subscript.item_size
        for other in range(subscript.kept):
            if abs(subscript.kept_strides[other]) < abs(subscript.kept_strides[axis]) + (other > axis):
                stride *= subscript.kept_shape[other]
        strides[axis + subscript.picks.ndim * (axis >= subscript.place)] = stride
        whole, size = whole * subscript.kept_shape[axis], size * subscript.kept_shape[axis]
    if size > 1e18:
        return None
    for other in range(subscript.picks.ndim):
        axis = subscript.picks.order[other]
        strides[subscript.place + axis] = whole
        whole *= subscript.picks.shape[axis]
    result = driver.new_like(a, subscript.ndim, subscript.shape, &strides[0] if whole else NULL, allocator)
    return result if driver.gather(subscript, result) else None


cdef const tc_indexing* locate_few(tc_rows* rows, ptrdiff_t* offsets, Subscript* subscript, cnp.ndarray a, key) noexcept:
    """A vector that selects a few contiguous rows needs no plan. Find them and return the kernels, or else NULL."""
    cdef uint64_t[TC_MOST_PICKS >> 6] words
    cdef Array vector
    if not (cnp.PyArray_CheckExact(key) and from_any_ndarray(&vector, key) and vector.ndim == 1 and cnp.PyArray_ISCARRAY_RO(key)):
        return NULL
    if not (cnp.PyArray_NDIM(a) and cnp.PyArray_IS_C_CONTIGUOUS(a) and driver.begin(subscript, a)):
        return NULL
    cdef Py_ssize_t length = cnp.PyArray_DIM(a, 0), size = subscript.item_size
    cdef int axis
    for axis in range(1, cnp.PyArray_NDIM(a)):
        size, subscript.shape[axis] = size * cnp.PyArray_DIM(a, axis), cnp.PyArray_DIM(a, axis)
    if not 0 < vector.shape[0] <= TC_MOST_PICKS or size > SHORT_BYTES or vector.shape[0] * size > SHORT_BYTES:
        return NULL
    cdef const tc_indexing* kernels = masks.kernels_of(current_target())
    rows[0] = tc_rows(subscript.data, NULL, offsets, vector.shape[0], size, 1, 0, 0, size)
    if vector.dtype == TC_bool and vector.shape[0] == length:
        rows.count = kernels.pack(words, vector.data, length)
        kernels.positions(offsets, 0, size, words, 0, rows.count)
    elif vector.dtype != TC_int64 or not kernels.locate(offsets, False, vector.data, rows.count, length, size, TC_RAISE):
        return NULL
    subscript.ndim, subscript.shape[0] = cnp.PyArray_NDIM(a), rows.count
    return kernels if rows.count else NULL


cdef object get_item(cnp.ndarray a, object key, Allocator allocator):
    cdef Subscript subscript
    cdef ptrdiff_t[TC_MOST_PICKS] offsets
    cdef tc_rows rows
    cdef const tc_indexing* kernels = locate_few(&rows, offsets, &subscript, a, key)
    if kernels != NULL:
        result = driver.new_like(a, subscript.ndim, subscript.shape, NULL, allocator)
        rows.values = cnp.PyArray_BYTES(<cnp.ndarray>result)
        kernels.gather.rows(&rows)
        return result
    held = parse(&subscript, a, key, False)
    return None if held is None else gather_as_subscript(a, &subscript, allocator)


cdef bint runs_forwards(const Array* array) noexcept:
    """Whether NumPy would walk it in C order. It picks the order that suits the arrays, and the last write wins."""
    cdef Py_ssize_t faster = 0
    cdef int axis
    for axis in range(array.ndim - 1, -1, -1):
        if array.shape[axis] > 1 and array.strides[axis]:
            if array.strides[axis] < faster:
                return False
            faster = array.strides[axis]
    return True


cdef bint set_item(cnp.ndarray a, object key, cnp.ndarray values) except -1:
    cdef Subscript subscript
    cdef Array array
    cdef ptrdiff_t[TC_MOST_PICKS] offsets
    cdef tc_rows rows
    cdef const tc_indexing* kernels
    cdef int i, dtype = -1
    if not cnp.PyArray_EquivArrTypes(a, values):
        if not from_any_ndarray(&array, a) or array.swapped or not cnp.PyArray_CanCastSafely(cnp.PyArray_TYPE(values), cnp.PyArray_TYPE(a)):
            return False
        dtype = array.dtype
    if not takes_writes(a) or not driver.lies_apart(a, values):
        return False
    from_any_ndarray(&array, values)
    if dtype < 0 and cnp.PyArray_IS_C_CONTIGUOUS(values) and (kernels := locate_few(&rows, offsets, &subscript, a, key)) != NULL:
        if has_shape(&array, subscript.ndim, subscript.shape) or array.ndim == 0 and subscript.ndim == 1:
            rows.values, rows.step = array.data, rows.step if array.ndim else 0
            kernels.put.rows(&rows)
            return True
    if (_held := parse(&subscript, a, key, True)) is None:
        return False
    if cnp.PyArray_SIZE(values) > 1 and subscript.index_count and (subscript.index_count > 1 or subscript.picks.ndim > 1):
        for i in range(subscript.index_count):
            if not runs_forwards(&subscript.indices[i]):
                return False
        if subscript.picks.ndim > 1 and not runs_forwards(&array):
            return False
    return driver.scatter(&subscript, masks.kernels_of(current_target()).put, values, dtype)


cpdef object at(object ufunc, object a, object indices, object b):
    """Do ``ufunc.at(a, indices, b)`` with NumPy's bits, or return None with nothing written.

    The result is what `fp_errors.report` takes: the name in NumPy's warnings, and the errors that occurred.
    """
    cdef int operation = OPERATIONS.get(ufunc, -1)
    cdef const tc_indexing* kernels = masks.kernels_of(current_target())
    cdef Subscript subscript
    cdef Array target, given
    cdef tc_move kernel = tc_move(NULL, NULL)
    if type(b) is int or type(b) is float or type(b) is bool or PyArray_CheckAnyScalarExact(b):
        b = cnp.PyArray_FROM_O(b)
    b = array_if_listed(b)
    if operation < 0 or not (cnp.PyArray_CheckExact(a) and cnp.PyArray_CheckExact(b)):
        return None
    cdef cnp.ndarray array = a, values = b
    if not (from_any_ndarray(&target, array) and from_any_ndarray(&given, values)) or target.swapped or not takes_writes(array):
        return None
    cdef int dtype = target.dtype
    cdef cnp.dtype common = PyArray_PromoteTypes(array.descr, values.descr)
    if common.itemsize == cnp.PyArray_ITEMSIZE(array) and common.kind == array.descr.kind:
        kernel = kernels.update[operation][dtype]
    elif cnp.PyArray_ISINTEGER(array) and cnp.PyTypeNum_ISINTEGER(common.type_num):
        # Wrapping at the end is wrapping at the start, but for comparisons.
        if operation < TC_AT_MAXIMUM or given.ndim == 0 and values.astype(array.descr) == values:
            kernel = kernels.update[operation][dtype]
    elif dtype == TC_float32 and common.type_num == cnp.NPY_FLOAT64:
        kernel, dtype = kernels.update_float32_by_float64[operation], TC_float64
    if kernel.rows == NULL or not driver.lies_apart(array, values) or (_held := parse(&subscript, array, indices, True)) is None:
        return None
    cdef bint is_numpys_short_loop = target.ndim == 1 and given.ndim <= 1 and given.dtype == target.dtype
    if given.ndim == 0 and given.dtype != dtype:
        values = cnp.PyArray_Cast(values, cnp.NPY_FLOAT64 if dtype == TC_float64 else cnp.PyArray_TYPE(array))
    take_flags()
    if not driver.scatter(&subscript, kernel, values, dtype):
        return None
    cdef int errors = take_flags()
    return ufunc.__name__ if errors and is_numpys_short_loop else "at", errors if operation < TC_AT_MAXIMUM else 0
