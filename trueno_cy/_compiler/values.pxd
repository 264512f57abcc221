# What the machine's stack and variables hold. Numbers are unboxed, and arrays may be still to compute.
cimport cython
cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from cpython.ref cimport Py_XDECREF, Py_XINCREF
from libc.stdint cimport int64_t

from trueno_cy._array.arrays cimport Array
from trueno_cy._array.layout cimport Space
from trueno_cy._runtime.kernels cimport TC_MAX_INPUTS, TC_float64

cdef enum:
    MOST_AXES = 8

cdef extern from "numpy/arrayscalars.h":
    """
    #define tc_is_array(object) Py_IS_TYPE(object, &PyArray_Type)
    #define tc_is_float64(object) Py_IS_TYPE(object, &PyDoubleArrType_Type)
    #define tc_is_float(object) Py_IS_TYPE(object, &PyFloat_Type)
    #define tc_is_number(object) (Py_TYPE(object)->tp_as_number && Py_TYPE(object)->tp_as_number->nb_add)
    #if PY_VERSION_HEX >= 0x030C0000
    #define tc_is_small_int(object) (PyLong_CheckExact(object) && PyUnstable_Long_IsCompact((PyLongObject *)(object)))
    #define tc_small_int_value(object) PyUnstable_Long_CompactValue((PyLongObject *)(object))
    #else
    #define tc_is_small_int(object) (PyLong_CheckExact(object) && (size_t)(Py_SIZE(object) + 1) <= 2)
    #define tc_small_int_value(object) (Py_SIZE(object) * (Py_ssize_t)((PyLongObject *)(object))->ob_digit[0])
    #endif
    """
    bint is_small_int "tc_is_small_int"(PyObject* held)
    Py_ssize_t small_int_value "tc_small_int_value"(PyObject* held)
    PyObject* new_bool "PyBool_FromLong"(long truth)
    bint can_add "tc_is_number"(PyObject* held)
    bint is_ndarray "tc_is_array"(PyObject* held)
    bint is_float64 "tc_is_float64"(PyObject* held)
    bint is_float "tc_is_float"(PyObject* held)

cdef enum Kind:
    EMPTY  # no value; a variable is as its frame has it
    DEAD  # a variable that nothing reads any more
    INT, FLOAT  # Python's numbers, which adapt to the arrays beside them
    SCALAR  # one of NumPy's
    NODE  # an array that has no object yet, or an ndarray that is about to be used
    GROUP  # a tuple or a list that has no object yet, or the state of a loop
    METHOD_NAME  # of the array below it on the stack
    OBJECT

cdef union Number:  # a complex number stays an object, and takes two of these as a constant
    double real
    float single
    int64_t integer
    char bytes[8]

cdef struct Value:
    Kind kind
    int dtype
    Number number
    PyObject* object  # owned; a number may have none


cdef enum NodeKind:
    STORED  # its elements are in memory
    CONSTANT
    MAP, CAST, GATHER, ROLL  # still to compute. A cast may also copy, broadcast or fill.
    SPENT  # computed, and not stored since nothing needed it

cdef enum:
    SHORT_BYTES = 256  # a result this small is computed at once, into its node


# Where an operation stands in the source.
cdef struct Origin:
    PyObject* body
    PyObject* globals
    int pc
    bint is_inlined


@cython.no_gc
@cython.final
cdef class Node:
    cdef object owner  # the ndarray whose memory it uses, or None if that is `inside`
    cdef object array  # the object that the program sees, once there is one
    cdef NodeKind kind
    cdef int dtype, ndim
    cdef Py_ssize_t size
    cdef char* data
    cdef int handles, users  # the values, and the nodes still to compute, that refer to it
    cdef int64_t epoch  # in which its memory was allocated
    cdef bint is_view, is_named, is_c_ordered

    cdef PyObject* loop  # this and `name` live as long as the process
    cdef PyObject* name  # for the text of a warning
    cdef PyObject* operands[TC_MAX_INPUTS]  # owned
    cdef PyObject* rows  # owned: what a gather's second operand selects from its first
    cdef PyObject* destination  # owned: the view that it is to be computed into, or NULL
    cdef int64_t awaits_since  # the graph's flush after which writes into it began to wait
    cdef int awaited
    cdef bint is_checked  # its floating-point errors are known
    cdef int arity, errors
    cdef Origin origin
    cdef int64_t serial, visited, marked
    cdef int number, uses  # in the pass that visited it
    cdef int padded  # elements of `inside` that a kernel may read
    # A new node has zeros up to here.
    cdef Py_ssize_t shape[MOST_AXES]
    cdef Py_ssize_t strides[MOST_AXES]  # those that NumPy gives it, even before it is stored
    cdef char inside[SHORT_BYTES]  # also a constant's value, or a roll's shifts


cdef enum GroupKind:
    TUPLE_GROUP, LIST_GROUP, BARE_LOOP, ENUMERATE_LOOP, ZIP_LOOP, REVERSED_LOOP


@cython.no_gc
@cython.final
cdef class Group:
    cdef GroupKind kind
    cdef int count
    cdef Value* items
    cdef object real  # the tuple or the list, once there is one
    cdef Py_ssize_t length  # of a loop


cdef void classify(Value* value) noexcept
cdef Node new_node(NodeKind kind, int dtype)
cdef Group new_group(GroupKind kind, Value* items, int count)
cdef int dtype_of(PyObject* array) noexcept
cdef object dtype_object(int code)
cdef int code_of_argument(const Value* value) except -2
cdef Node node_of(Value* value)
cdef int allocate(Node node, bint zeroed=*) except -1
cdef object array_of(Node node)
cdef object object_of(Value* value)
cdef void set_c_strides(Node node) noexcept
cdef void set_strides(Node node, const Space* space) noexcept
cdef void shape_like(Node node, Node like) noexcept
cdef Node constant_node(const Number* number, int dtype)
cdef Py_ssize_t length_of(Value* value) except -2
cdef bint is_plain(Value* value, bint with_arrays) except -1
cdef bint has_c_order(int ndim, const Py_ssize_t* shape, const Py_ssize_t* strides) noexcept
cdef bint convert(const Value* value, int dtype, Number* number) noexcept
cdef bint convert_any(const Value* value, int dtype, Number* pair) except -1
cdef bint integer_of(const Value* value, Py_ssize_t* integer) noexcept


cdef inline void clear(Value* value) noexcept:
    cdef PyObject* held = value.object
    if value.kind == NODE:
        (<Node>held).handles -= 1
    value.kind, value.object = EMPTY, NULL
    Py_XDECREF(held)


cdef inline Value* blank(Value* unset) noexcept:
    unset.kind, unset.object = EMPTY, NULL
    return unset


cdef inline void copy(Value* empty, const Value* source) noexcept:
    empty[0] = source[0]
    Py_XINCREF(empty.object)
    if empty.kind == NODE:
        (<Node>empty.object).handles += 1


cdef inline void move(Value* empty, Value* source) noexcept:
    empty[0] = source[0]
    source.kind, source.object = EMPTY, NULL


cdef inline void set_object(Value* empty, PyObject* held) noexcept:
    Py_XINCREF(held)
    empty.kind, empty.object = OBJECT, held
    if is_float(held):
        empty.kind, empty.number.real = FLOAT, PyFloat_AS_DOUBLE(<object>held)
    elif is_float64(held):
        empty.kind, empty.dtype, empty.number.real = SCALAR, TC_float64, PyFloat_AS_DOUBLE(<object>held)
    elif is_small_int(held):
        empty.kind, empty.number.integer = INT, small_int_value(held)
    elif not is_ndarray(held):
        classify(empty)


cdef inline void set_node(Value* empty, Node node) noexcept:
    Py_XINCREF(<PyObject*>node)
    empty.kind, empty.object = NODE, <PyObject*>node
    node.handles += 1


cdef inline void set_group(Value* empty, Group group) noexcept:
    Py_XINCREF(<PyObject*>group)
    empty.kind, empty.object = GROUP, <PyObject*>group


cdef inline void set_int(Value* empty, int64_t integer) noexcept:
    empty.kind, empty.number.integer = INT, integer


cdef inline void set_bool(Value* empty, bint truth) noexcept:
    empty.kind, empty.object = OBJECT, new_bool(truth)


cdef inline int bool_of(const Value* value) noexcept:
    """Return -1 for anything but Python's True and False."""
    return -1 if value.kind != OBJECT or type(<object>value.object) is not bool else <object>value.object is True


cdef inline bint is_number(const Value* value) noexcept:
    return INT <= value.kind <= SCALAR


cdef inline bint is_array(const Value* value) noexcept:
    return value.kind == NODE or value.kind == OBJECT and is_ndarray(value.object)


cdef inline bint is_none(const Value* value) noexcept:
    return value == NULL or value.object == <PyObject*>None


cdef inline void use(Node user, Node operand) noexcept:
    Py_XINCREF(<PyObject*>operand)
    operand.users += 1
    user.operands[user.arity] = <PyObject*>operand
    user.arity += 1


cdef inline void release_operands(Node node) noexcept:
    Py_XDECREF(node.destination)
    Py_XDECREF(node.rows)
    node.destination = node.rows = NULL
    while node.arity:
        node.arity -= 1
        (<Node>node.operands[node.arity]).users -= 1
        Py_XDECREF(node.operands[node.arity])


cdef inline bint is_pending(Node node) noexcept:
    return MAP <= node.kind <= ROLL


cdef inline Array describe_node(Node node) noexcept:
    cdef Array array
    array.data, array.ndim, array.dtype, array.swapped, array.scalar = node.data, node.ndim, node.dtype, False, 0
    array.shape, array.strides = &node.shape[0], &node.strides[0]
    return array


cdef inline bint has_shape(Node node, int ndim, const Py_ssize_t* shape) noexcept:
    cdef int axis
    for axis in range(ndim if node.ndim == ndim else 0):
        if node.shape[axis] != shape[axis]:
            return False
    return node.ndim == ndim
