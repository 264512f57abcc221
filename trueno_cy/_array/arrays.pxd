# A NumPy array or a Python scalar as a plain struct, and its dtype as a kernel's code.
cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_CheckExact
from libc.stdint cimport int64_t

from trueno_cy._runtime.allocator cimport CACHED_FROM, begin_caching, end_caching
from trueno_cy._runtime.kernels cimport TC_complex64, TC_float16, TC_float32, TC_float64

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_MAXDIMS
    bint PyArray_CheckAnyScalarExact(object scalar)
    object PyArray_Scalar(void* data, cnp.dtype dtype, void* base)
    object PyArray_FromScalar(object scalar, void* dtype)
    object PyArray_NewFromDescr(void* subtype, void* dtype, int ndim, const Py_ssize_t* shape,
                                const Py_ssize_t* strides, void* data, int flags, void* base)
    cnp.dtype PyArray_PromoteTypes(cnp.dtype first, cnp.dtype second)
    void* new_descriptor "PyArray_DescrFromType"(int type_number)
    char PyArray_Type, PyDoubleArrType_Type, PyFloatArrType_Type

cdef extern from "common/numpy_dtypes.h" nogil:
    int size_of "tc_size_of"(int dtype)
    int type_number_of "tc_type_number_of"(int dtype)
    int code_of "tc_code_of"(int type_number, Py_ssize_t size)  # -1 if it is complex, or the kernels cannot read it
    int code_of_any "tc_code_of_any"(int type_number, Py_ssize_t size)  # which takes complex too


cdef struct Array:
    char* data
    int ndim
    const Py_ssize_t* shape
    const Py_ssize_t* strides
    int dtype
    bint swapped
    int64_t scalar  # where `data` points for a Python scalar


cdef inline bint is_complex(int dtype) noexcept nogil:
    return dtype >= TC_complex64


cdef inline bint is_real_float(int dtype) noexcept nogil:
    return TC_float16 <= dtype <= TC_float64


cdef inline int part_dtype(int dtype) noexcept nogil:
    """Return the dtype of a complex number's parts. Any other stays as it is."""
    return dtype - TC_complex64 + TC_float32 if is_complex(dtype) else dtype


cdef inline int swapped_parts(const Array* array) noexcept nogil:
    """Return how many parts of an element have their bytes reversed, each on its own."""
    return 1 + is_complex(array.dtype) if array.swapped else 0


cdef inline int code_of_dtype(cnp.dtype dtype) except -1:
    cdef int code = code_of_any(dtype.type_num, dtype.itemsize)
    if code < 0:
        raise TypeError(f"the kernels cannot read {dtype}")
    return code


cdef inline int code_of_real_type(object kind) noexcept:
    """Return the code for the commonest values of a `dtype` argument, else -1."""
    cdef void* scalar_type = <void*>kind
    if cnp.PyArray_DescrCheck(kind) and (<cnp.dtype>kind).byteorder == c"=":
        scalar_type = (<cnp.dtype>kind).typeobj
    if kind is float or scalar_type == &PyDoubleArrType_Type:
        return TC_float64
    return TC_float32 if scalar_type == &PyFloatArrType_Type else -1


cdef inline bint from_ndarray(Array* array, cnp.ndarray source) noexcept:
    """Fill in `array`, and say whether the kernels can read its dtype, and that is not complex."""
    array.data = cnp.PyArray_BYTES(source)
    array.ndim = cnp.PyArray_NDIM(source)
    array.shape = <Py_ssize_t*>cnp.PyArray_DIMS(source)
    array.strides = <Py_ssize_t*>cnp.PyArray_STRIDES(source)
    array.dtype = code_of(cnp.PyArray_TYPE(source), cnp.PyArray_ITEMSIZE(source))
    array.swapped = cnp.PyArray_ISBYTESWAPPED(source) and cnp.PyArray_ITEMSIZE(source) > 1
    return array.dtype >= 0


cdef inline bint from_any_ndarray(Array* array, cnp.ndarray source) noexcept:
    """The same, for a family that takes complex numbers too."""
    if not from_ndarray(array, source):
        array.dtype = code_of_any(cnp.PyArray_TYPE(source), cnp.PyArray_ITEMSIZE(source))
    return array.dtype >= 0


cdef inline int index_of_axis(object axis, int ndim) except -2:
    """Count a Python int from 0 if it names an axis; else return -1."""
    cdef int overflow = 0
    cdef long index = PyLong_AsLongAndOverflow(axis, &overflow) if PyLong_CheckExact(axis) else ndim
    if overflow or not -ndim <= index < ndim:
        return -1
    return index + ndim if index < 0 else index


cdef inline object array_if_listed(object value):
    """Convert a list or a tuple. All else, and one that makes no array, stays as it is."""
    if type(value) is not list and type(value) is not tuple:
        return value
    try:
        return cnp.PyArray_FROM_O(value)
    except (TypeError, ValueError):
        return value


cdef inline object new_array(int dtype, int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides):
    cdef size_t size = size_of(dtype)
    cdef int axis
    for axis in range(ndim):
        size *= shape[axis]
    earlier = begin_caching() if size >= CACHED_FROM else None
    try:
        return PyArray_NewFromDescr(&PyArray_Type, new_descriptor(type_number_of(dtype)), ndim, shape,
                                    strides, NULL, 0, NULL)
    finally:
        if earlier is not None:
            end_caching(earlier)


cdef inline object scalar_if_0d(cnp.ndarray array):
    return array if cnp.PyArray_NDIM(array) else cnp.PyArray_ToScalar(cnp.PyArray_DATA(array), array)
