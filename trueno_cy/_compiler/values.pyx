"""Turns Python's objects into the machine's values, and back."""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_INCREF
from libc.float cimport FLT_MAX, FLT_MIN
from libc.math cimport fabs, isfinite
from libc.stdlib cimport llabs
from libc.string cimport memcpy, memset

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport (
    PyArray_CheckAnyScalarExact, PyArray_NewFromDescr, PyArray_Scalar, PyArray_Type, code_of_any, is_complex, part_dtype,
    size_of, type_number_of,
)
from trueno_cy._runtime.fp_flags cimport take_flags
from trueno_cy._runtime.kernels cimport (
    TC_DTYPES, TC_float16, TC_float32, TC_int64, TC_int8, TC_uint64, Target, current_target, tc_convert,
)

from .body cimport LONGEST_LIST
from .buffers cimport new_buffer

cdef extern from "numpy/arrayobject.h":
    """
    #define tc_has_metadata(array) (PyDataType_METADATA(PyArray_DESCR((PyArrayObject *)(array))) != NULL)
    #define tc_new_float64(x) ({ PyObject *s = PyArrayScalar_New(Double); if (s) PyArrayScalar_ASSIGN(s, Double, x); s; })
    """
    bint tc_has_metadata(PyObject* array)
    object tc_new_float64(double x)
    void PyArray_ScalarAsCtype(object scalar, void* place)

cdef extern from "common/platform.h":
    """
    // Objects whose first two fields are Python objects, and are set to None.
    static void *tc_pool[128];
    static int tc_pool_count;
    static void tc_free_pooled(void *object) {
        if (TC_HAS_GIL && tc_pool_count < 128) tc_pool[tc_pool_count++] = object;
        else PyObject_Free(object);
    }
    static inline PyObject *tc_new_pooled(PyObject *type) {
        PyObject *object = tc_pool_count ? tc_pool[--tc_pool_count] : PyObject_Malloc(((PyTypeObject *)type)->tp_basicsize);
        if (!object) return PyErr_NoMemory();
        PyObject **fields = (PyObject **)(object + 1);
        fields[0] = Py_NewRef(Py_None), fields[1] = Py_NewRef(Py_None);
        return PyObject_Init(object, (PyTypeObject *)type);
    }
    #define tc_use_pool(type) (((PyTypeObject *)(type))->tp_free = tc_free_pooled)
    """
    object tc_new_pooled(object type)
    void tc_use_pool(object type)

cnp.import_array()

cdef list DTYPES = [cnp.PyArray_DescrFromType(type_number_of(code)) for code in range(TC_DTYPES)]
cdef dict SCALAR_CODES = {dtype.type: code for code, dtype in enumerate(DTYPES) if not is_complex(code)}
cdef dict TYPE_CODES = {dtype.type: code for code, dtype in enumerate(DTYPES)}
cdef dict DTYPE_CODES = TYPE_CODES | {dtype.name: code for code, dtype in enumerate(DTYPES)}
DTYPE_CODES.update({kind: TYPE_CODES[np.dtype(kind).type] for kind in (bool, int, float, complex)})
cdef set PLAIN_TYPES = {int, float, bool, complex, str, range, type(None), type(...)}
cdef int TYPE_NUMBERS[TC_DTYPES]
for code in range(TC_DTYPES):
    TYPE_NUMBERS[code] = type_number_of(code)


@cython.no_gc
@cython.final
cdef class Node:
    """An array, or the operation that will compute it."""

    def __dealloc__(self):
        release_operands(self)


@cython.no_gc
@cython.final
@cython.freelist(8)
cdef class Group:
    def __dealloc__(self):
        cdef int i
        for i in range(self.count):
            clear(&self.items[i])
        PyMem_Free(self.items)


tc_use_pool(Node)


cdef Node new_node(NodeKind kind, int dtype):
    """Cython would zero the whole node, which costs as much as a short operation."""
    cdef Node node = <Node>tc_new_pooled(Node)
    memset(&node.kind, 0, 64)  # in pieces, since a long one becomes a slow string instruction
    memset(<char*>&node.kind + 64, 0, 64)
    memset(<char*>&node.kind + 128, 0, <char*>node.shape - <char*>&node.kind - 128)
    node.kind, node.dtype = kind, dtype
    return node


cdef Group new_group(GroupKind kind, Value* items, int count):
    """The group takes the items over."""
    cdef Group group = Group.__new__(Group)
    cdef int i
    group.items = <Value*>PyMem_Malloc((count + 1) * sizeof(Value))
    if group.items == NULL:
        raise MemoryError
    group.kind, group.count = kind, count
    for i in range(count):
        move(&group.items[i], &items[i])
    return group


cdef void classify(Value* value) noexcept:
    """Unbox the object if it is an integer or a NumPy scalar."""
    cdef int overflow = 0
    if PyLong_CheckExact(<object>value.object):
        value.number.integer = PyLong_AsLongLongAndOverflow(<object>value.object, &overflow)
        value.kind = OBJECT if overflow else INT
    elif can_add(value.object):
        held = <object>value.object
        if PyArray_CheckAnyScalarExact(held) and (code := SCALAR_CODES.get(type(held))) is not None:
            value.kind, value.dtype = SCALAR, code
            PyArray_ScalarAsCtype(held, value.number.bytes)


cdef int dtype_of(PyObject* array) noexcept:
    """Return the code of an ndarray's dtype, or -1 if the array is not one for the machine."""
    cdef int number = cnp.PyArray_TYPE(<cnp.ndarray>array)
    cdef int code = code_of_any(number, cnp.PyArray_ITEMSIZE(<cnp.ndarray>array))
    if code < 0 or TYPE_NUMBERS[code] != number or cnp.PyArray_ISBYTESWAPPED(<cnp.ndarray>array) or tc_has_metadata(array):
        return -1
    # The sign bit asks for a warning on writing, as in a result of `np.broadcast_arrays`.
    return -1 if cnp.PyArray_NDIM(<cnp.ndarray>array) > MOST_AXES or cnp.PyArray_FLAGS(<cnp.ndarray>array) < 0 else code


cdef object dtype_object(int code):
    return DTYPES[code]


cdef int code_of_argument(const Value* value) except -2:
    """Return the code for the usual spellings of a `dtype` argument, else -1."""
    held = <object>value.object if value.kind == OBJECT else None
    if isinstance(held, cnp.dtype):
        held = held.type if held.isnative and held.metadata is None else None
    return DTYPE_CODES.get(held, -1) if type(held) in (type, str) else -1


cdef Node node_of(Value* value):
    """Return the node of an array with axes, which then stands for an ndarray in `value`; else None."""
    if value.kind == NODE:
        return <Node>value.object
    cdef int axis, dtype = dtype_of(value.object) if is_array(value) else -1
    if dtype < 0 or cnp.PyArray_NDIM(<cnp.ndarray>value.object) == 0:
        return None
    cdef cnp.ndarray array = <cnp.ndarray>value.object
    cdef Node node = new_node(STORED, dtype)
    node.ndim, node.size, node.data = cnp.PyArray_NDIM(array), 1, cnp.PyArray_BYTES(array)
    for axis in range(node.ndim):
        node.shape[axis], node.strides[axis] = cnp.PyArray_DIM(array, axis), cnp.PyArray_STRIDE(array, axis)
        node.size *= node.shape[axis]
    node.owner = node.array = array
    node.is_c_ordered = has_c_order(node.ndim, node.shape, node.strides)
    clear(value)
    set_node(value, node)
    return node


cdef bint has_c_order(int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides) noexcept:
    """Whether no axis that steps through memory takes longer steps than one before it."""
    cdef Py_ssize_t faster = 0
    cdef int axis
    for axis in range(ndim - 1, -1, -1):
        if shape[axis] > 1 and strides[axis]:
            if llabs(strides[axis]) < faster:
                return False
            faster = llabs(strides[axis])
    return True


cdef void set_c_strides(Node node) noexcept:
    cdef int axis
    node.size, node.is_c_ordered = 1, True
    for axis in range(node.ndim - 1, -1, -1):
        node.strides[axis] = node.size * size_of(node.dtype)
        node.size *= node.shape[axis]


cdef void set_strides(Node node, const Space* space) noexcept:
    """Give a node the shape of a space, and make it contiguous in its order."""
    cdef int i, axis
    node.ndim, node.size = space.ndim, 1
    for i in range(space.ndim):
        axis = space.order[i]
        node.shape[axis], node.strides[axis] = space.shape[axis], node.size * size_of(node.dtype)
        node.size *= space.shape[axis]
    node.is_c_ordered = has_c_order(node.ndim, node.shape, node.strides)


cdef void shape_like(Node node, Node like) noexcept:
    """Give a node the shape of another, and its order of axes."""
    cdef Array array = describe_node(like)
    cdef Space space
    if like.is_c_ordered:
        node.ndim = like.ndim
        memcpy(node.shape, like.shape, sizeof(like.shape))
        set_c_strides(node)
    else:
        layout.broadcast(&space, &array, 1)
        set_strides(node, &space)


cdef Node constant_node(const Number* number, int dtype):
    cdef Node node = new_node(CONSTANT, dtype)
    memset(node.inside, 0, 2 * sizeof(Number))
    node.data, node.size = <char*>memcpy(node.inside, number, size_of(dtype)), 1
    return node


cdef inline bint is_sequence(held) noexcept:
    return type(held) is tuple or type(held) is list


cdef Py_ssize_t length_of(Value* value) except -2:
    """Return the length of a sequence whose items we can take, else -1."""
    if value.kind == GROUP:
        return (<Group>value.object).count if (<Group>value.object).real is None else len((<Group>value.object).real)
    if value.kind == OBJECT and is_sequence(<object>value.object):
        return len(<object>value.object)
    if value.kind == OBJECT and type(<object>value.object) is range:
        return len((<object>value.object)[:1 << 30])
    cdef Node node = node_of(value)
    return -1 if node is None else node.shape[0]


cdef bint is_plain_object(held, bint with_arrays, int depth) except -1:
    if is_ndarray(<PyObject*>held):
        return with_arrays and cnp.PyArray_ISNUMBER(<cnp.ndarray>held)
    if is_sequence(held):
        if depth == 0 or len(held) > LONGEST_LIST:
            return False
        for item in held:
            if not is_plain_object(item, with_arrays, depth - 1):
                return False
        return True
    if type(held) is slice:
        return is_plain_object((held.start, held.stop, held.step), with_arrays, 1)
    if type(held) is type:
        return held in PLAIN_TYPES or held in TYPE_CODES
    return type(held) in PLAIN_TYPES or isinstance(held, cnp.dtype) or with_arrays and type(held) in TYPE_CODES


cdef bint is_plain(Value* value, bint with_arrays) except -1:
    """Whether no code of the program's can run when Python or NumPy works on the value."""
    cdef int i
    if value.kind == GROUP and (<Group>value.object).real is None:
        for i in range((<Group>value.object).count):
            if not is_plain(&(<Group>value.object).items[i], with_arrays):
                return False
        return True
    if value.kind == GROUP or value.kind == OBJECT:
        return is_plain_object(object_of(value), with_arrays, 3)
    return value.kind == INT or value.kind == FLOAT or with_arrays


cdef int allocate(Node node, bint zeroed=False) except -1:
    """Give a node an ndarray of its own, with the elements that it held itself."""
    if zeroed:
        node.owner = cnp.PyArray_ZEROS(node.ndim, <cnp.npy_intp*>node.shape, TYPE_NUMBERS[node.dtype], 0)
    else:
        node.owner = new_buffer(node.dtype, node.ndim, node.shape, NULL if node.is_c_ordered else &node.strides[0],
                                node.size * size_of(node.dtype))
    cdef char* data = cnp.PyArray_BYTES(<cnp.ndarray>node.owner)
    if node.data == node.inside:
        memcpy(data, node.inside, node.size * size_of(node.dtype))
    node.array, node.data = node.owner, data
    return 0


cdef object array_of(Node node):
    """Return the ndarray of a stored node."""
    if node.owner is None:
        allocate(node)
    if node.array is not None:
        return node.array
    cdef cnp.ndarray owner = <cnp.ndarray>node.owner
    dtype = owner.descr
    Py_INCREF(dtype)
    node.array = PyArray_NewFromDescr(&PyArray_Type, <void*>dtype, node.ndim, node.shape, node.strides, node.data,
                                      cnp.PyArray_FLAGS(owner) & cnp.NPY_ARRAY_WRITEABLE, NULL)
    cnp.set_array_base(<cnp.ndarray>node.array, owner)
    return node.array


cdef object object_of(Value* value):
    """Return what the program would have. Any node must be stored."""
    cdef Group group
    cdef int i
    if value.kind == NODE:
        return array_of(<Node>value.object)
    if value.kind == GROUP:
        group = <Group>value.object
        if group.real is None:
            items = [object_of(&group.items[i]) for i in range(group.count)]
            group.real = items if group.kind == LIST_GROUP else tuple(items)
        return group.real
    if value.object == NULL:
        if value.kind != SCALAR:
            boxed = <object>value.number.integer if value.kind == INT else <object>value.number.real
        elif value.dtype == TC_float64:
            boxed = tc_new_float64(value.number.real)
        else:
            boxed = PyArray_Scalar(value.number.bytes, DTYPES[value.dtype], NULL)
        Py_INCREF(boxed)
        value.object = <PyObject*>boxed
    return <object>value.object


cdef bint integer_of(const Value* value, Py_ssize_t* integer) noexcept:
    cdef Number number
    if value.kind == INT:
        integer[0] = value.number.integer
        return True
    if value.kind != SCALAR or not TC_int8 <= value.dtype <= TC_int64 or not convert(value, TC_int64, &number):
        return False
    integer[0] = number.integer
    return True


cdef inline bint holds(int integer, int source) noexcept:
    """Whether an integer dtype has every value of a narrower dtype."""
    return source < TC_int8 or size_of(source) < size_of(integer) and (integer - TC_int8) % 2 <= (source - TC_int8) % 2


cdef bint convert(const Value* value, int dtype, Number* number) noexcept:
    """Convert a number as NumPy does, unless that would warn or raise, or we cannot."""
    cdef int bits = 8 * size_of(dtype), source = value.dtype if value.kind == SCALAR else TC_float64
    cdef Number given = value.number
    if is_complex(dtype):
        return False
    if value.kind == INT and TC_int8 <= dtype <= TC_uint64:
        number.integer = given.integer  # the low bytes come first on every target
        if (dtype - TC_int8) % 2:
            return given.integer >= 0 and (bits == 64 or given.integer >> bits == 0)
        return given.integer >> (bits - 1) in (0, -1)
    if value.kind == INT:
        given.real = <double>given.integer
    if source == dtype:
        number[0] = given
        return True
    if source == TC_float64 and dtype == TC_float32:
        number.single = <float>given.real
        return FLT_MIN <= fabs(given.real) <= FLT_MAX or given.real == 0 or not isfinite(given.real)
    cdef Target target = current_target()
    cdef tc_convert conversion = target.kernels.copiers.convert[source][dtype]
    if conversion == NULL or TC_int8 <= dtype <= TC_uint64 and not holds(dtype, source):
        return False
    if dtype != TC_float16:
        conversion(number.bytes, given.bytes, 1)
        return True
    take_flags()
    conversion(number.bytes, given.bytes, 1)
    return not take_flags()


cdef bint convert_any(const Value* value, int dtype, Number* pair) except -1:
    """Like `convert`, to a complex dtype too. The value may be anything."""
    cdef Value[2] parts
    cdef Number part
    cdef int i, size = size_of(part_dtype(dtype))
    if not is_complex(dtype):
        return is_number(value) and convert(value, dtype, pair)
    parts[0], parts[1].kind, parts[1].number.real = value[0], FLOAT, 0
    if not is_number(value):
        held = <object>value.object if value.kind == OBJECT else None
        if type(held) is not complex and not is_complex(TYPE_CODES.get(type(held), 0)):
            return False
        parts[0].kind, parts[0].number.real, parts[1].number.real = FLOAT, held.real, held.imag
    for i in range(2):
        if not convert(&parts[i], part_dtype(dtype), &part):
            return False
        memcpy(<char*>pair + i * size, part.bytes, size)
    return True
