"""Elementwise operations on the machine's values, with NumPy's dtypes, shapes and layouts.

Like the machine's other helpers, these return False, having changed nothing, for whatever is
unusual or wrong. NumPy then does the operation, or words the error.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.object cimport PyObject
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport fabs
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memmove

from trueno_cy._array cimport fp_errors, layout
from trueno_cy._array.arrays cimport Array, code_of_dtype, is_complex, size_of
from trueno_cy._array.layout cimport Space
from trueno_cy._ops.elementwise.executor cimport CODES, PYTHON_COMPLEX, PYTHON_FLOAT, PYTHON_INT, Loop as MapLoop, kinds_of
from trueno_cy._runtime.kernels cimport TC_MAX_INPUTS, TC_bool, TC_float16, TC_float32, TC_float64, TC_int64, current_target
from trueno_cy._runtime.threads cimport WORTH_THREADS

from .casts cimport cast_in_pass
from .short cimport Argument, is_flat, load_short, map_flat, map_short, store_short
from .values cimport (
    CAST, FLOAT, INT, MAP, OBJECT, SCALAR, SHORT_BYTES, STORED, bool_of, constant_node, convert_any, describe_node,
    dtype_of, has_shape, is_array, is_pending, new_node, node_of, set_bool, set_node, set_strides, shape_like, use,
)

cdef extern from *:
    bint add_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t* result)
    bint subtract_overflows "__builtin_sub_overflow"(int64_t a, int64_t b, int64_t* result)
    bint multiply_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t* result)

cnp.import_array()

cdef enum:
    SCALAR_GAIN_NS = 25
    SHORT_GAIN_NS = 140
    INEXACT_GAIN_NS = 300  # keeps the site on, since NumPy's function has other last bits

cdef double DEAR_NS = 0.5  # for an element
cdef int64_t EXACT_IN_DOUBLE = 1LL << 53
cdef tuple COMPLEX_SCALARS = (np.complex64, np.complex128)


@cython.final
cdef class Elementwise:
    """A row of the table. `resolve` gives the loop for a tuple of dtypes, or None. `name` is NumPy's, for warnings."""

    def __init__(self, str name not None, op, resolve, bint is_silent=False):
        self.name, self.arity, self.resolve, self.is_exact = name, op.arity, resolve, not op.ulp
        self.is_silent, self.has_exponent = is_silent, op.has_exponent


cdef MapLoop loop_for(Elementwise operation, int key):
    if operation.loops is None:
        with cython.critical_section(operation):
            if operation.loops is None:
                operation.loops = [False] * (<object>CODES) ** operation.arity
    if operation.loops[key] is False:
        loop = operation.resolve(kinds_of(key, operation.arity))
        with cython.critical_section(operation):
            if operation.loops[key] is False:  # nodes borrow the first one
                operation.loops[key] = loop if loop is not None and (<MapLoop?>loop).result_dtype == (<MapLoop>loop).produced else None
    return <MapLoop>operation.loops[key]


cdef inline bint compare(int operator, double a, double b) noexcept:
    if operator == EQUAL or operator == NOT_EQUAL:
        return (a == b) == (operator == EQUAL)
    if operator == LESS or operator == LESS_EQUAL:
        return a < b if operator == LESS else a <= b
    return a > b if operator == GREATER else a >= b


cdef inline bint apply_to_integers(int operator, int64_t a, int64_t b, int64_t* result) noexcept:
    if operator == ADD:
        return not add_overflows(a, b, result)
    if operator == SUBTRACT:
        return not subtract_overflows(a, b, result)
    if operator == MULTIPLY:
        return not multiply_overflows(a, b, result)
    if operator == NEGATIVE:
        return not subtract_overflows(0, a, result)
    if b <= 0 or operator != FLOOR_DIVIDE and operator != REMAINDER:
        return False
    result[0] = a // b - (a % b < 0) if operator == FLOOR_DIVIDE else a % b + (b if a % b < 0 else 0)
    return True


cdef bint apply_to_numbers(Graph graph, int operator, const Value* arguments, Value* result) noexcept:
    """The commonest operators on Python's numbers, float64 and int64, where nothing can go wrong."""
    cdef const Value* a = arguments
    cdef const Value* b = arguments + (operator < NEGATIVE)
    cdef bint is_numpys = a.kind == SCALAR or b.kind == SCALAR
    cdef bint a_is_integer = a.kind == INT or a.kind == SCALAR and a.dtype == TC_int64
    cdef bint b_is_integer = b.kind == INT or b.kind == SCALAR and b.dtype == TC_int64
    if not (a_is_integer or a.kind == FLOAT or a.kind == SCALAR and a.dtype == TC_float64):
        return False
    if not (b_is_integer or b.kind == FLOAT or b.kind == SCALAR and b.dtype == TC_float64):
        return False
    graph.gain_ns += SCALAR_GAIN_NS if is_numpys else 0
    if a_is_integer and b_is_integer and operator != DIVIDE and not LESS <= operator <= GREATER_EQUAL:
        if not apply_to_integers(operator, a.number.integer, b.number.integer, &result.number.integer):
            return False
        result.kind, result.dtype = SCALAR if is_numpys else INT, TC_int64
        return True

    if a_is_integer and not -EXACT_IN_DOUBLE <= a.number.integer <= EXACT_IN_DOUBLE:
        return False
    if b_is_integer and not -EXACT_IN_DOUBLE <= b.number.integer <= EXACT_IN_DOUBLE:
        return False
    cdef double x = <double>a.number.integer if a_is_integer else a.number.real
    cdef double y = <double>b.number.integer if b_is_integer else b.number.real
    cdef double z
    if LESS <= operator <= GREATER_EQUAL:
        if is_numpys:
            result.kind, result.dtype, result.number.integer = SCALAR, TC_bool, compare(operator, x, y)
        else:
            set_bool(result, compare(operator, x, y))
        return True
    if operator == ADD or operator == SUBTRACT:
        z = x + y if operator == ADD else x - y
    elif operator == MULTIPLY or operator == DIVIDE:
        z = x * y if operator == MULTIPLY else x / y
    elif operator == NEGATIVE or operator == POWER and y == 2 and is_numpys:
        z = -x if operator == NEGATIVE else x * x
    else:
        return False
    if not fabs(z) <= DBL_MAX or fabs(z) < DBL_MIN and operator >= MULTIPLY and x != 0 and y != 0:
        return False
    result.kind, result.dtype, result.number.real = SCALAR if is_numpys else FLOAT, TC_float64, z
    return True


cdef int code_of_object(const Value* value, Value* scalar) except -2:
    """Return the code of a complex number, or read a bool or an array without axes as NumPy's scalar. Else -1."""
    held = <object>value.object
    if type(held) is complex:
        return PYTHON_COMPLEX
    if type(held) in COMPLEX_SCALARS:
        return code_of_dtype(held.dtype)
    if bool_of(value) >= 0:
        scalar.dtype, scalar.number.integer = TC_bool, bool_of(value)
    elif is_array(value) and dtype_of(value.object) >= 0 and not is_complex(dtype_of(value.object)):
        scalar.dtype = dtype_of(value.object)
        memcpy(scalar.number.bytes, cnp.PyArray_DATA(<cnp.ndarray>value.object), size_of(scalar.dtype))
    else:
        return -1
    scalar.kind = SCALAR
    return scalar.dtype


cdef bint lay_out(Node result, const Argument* arguments, int arity) noexcept:
    """Give the result the shape that the arguments broadcast to, and NumPy's order of axes."""
    cdef Array[TC_MAX_INPUTS] arrays
    cdef Space space
    cdef int i, count = 0
    cdef bint is_simple = True
    cdef void* first = NULL
    for i in range(arity):
        if arguments[i].node != NULL:
            first = arguments[i].node if first == NULL else first
            is_simple &= (<Node>arguments[i].node).is_c_ordered
            is_simple &= has_shape(<Node>arguments[i].node, (<Node>first).ndim, (<Node>first).shape)
            arrays[count], count = describe_node(<Node>arguments[i].node), count + 1
    if is_simple:
        shape_like(result, <Node>first)
    elif layout.broadcast(&space, arrays, count) and space.size < 1LL << 56:
        set_strides(result, &space)
    else:
        return False
    return result.size > 0


cdef bint apply(Graph graph, Elementwise operation, Value* values, Value* result) except -1:
    cdef Argument[TC_MAX_INPUTS] arguments
    cdef Value[TC_MAX_INPUTS] numbers
    cdef int i, code, key = 0, widest = 1, last = operation.arity - 1
    cdef bint has_arrays = False, waits = graph.observer is not None
    cdef Node node
    for i in range(operation.arity):
        node = node_of(&values[i]) if values[i].kind > SCALAR else None
        arguments[i].node, numbers[i] = NULL if node is None else <void*>node, values[i]
        if node is not None:
            has_arrays, waits, code = True, waits or is_pending(node), node.dtype
        elif values[i].kind <= SCALAR:
            code = PYTHON_INT if values[i].kind == INT else PYTHON_FLOAT if values[i].kind == FLOAT else values[i].dtype
        elif values[i].kind != OBJECT or (code := code_of_object(&values[i], &numbers[i])) < 0:
            return False
        key = key * CODES + code
    cdef MapLoop loop = loop_for(operation, key)
    if loop is None or operation.is_silent and fp_errors.errors_acted_on():
        return False
    for i in range(operation.arity):
        widest = max(widest, size_of(loop.wanted[i]))
        if arguments[i].node == NULL:
            if not convert_any(&numbers[i], loop.wanted[i], arguments[i].number):
                return False
        elif (<Node>arguments[i].node).dtype != loop.wanted[i]:
            if graph.target.kernels.copiers.convert[(<Node>arguments[i].node).dtype][loop.wanted[i]] == NULL:
                return False
    if operation.has_exponent and loop.kernel_dtype < TC_float16 and not (values[1].kind == INT and values[1].number.integer >= 0):
        return False
    if loop.uniform is not None and arguments[last].node == NULL:
        loop = loop.uniform
    if not operation.is_exact or is_complex(loop.kernel_dtype):
        graph.gain_ns, graph.must_run = graph.gain_ns + INEXACT_GAIN_NS, True
    if not has_arrays:
        return operation.arity < 3 and apply_to_scalars(graph, operation, loop, arguments, result)

    node = new_node(MAP, loop.produced)
    if not lay_out(node, arguments, operation.arity):
        return False
    if not waits and node.is_c_ordered and node.size * widest <= SHORT_BYTES:
        if map_short(graph.target, loop, arguments, node, node.inside, operation.is_silent):
            node.kind, node.data, node.epoch = STORED, node.inside, graph.epoch
            graph.gain_ns += SHORT_GAIN_NS
            set_node(result, node)
            return True
    elif (not waits and node.size * widest <= graph.immediate_bytes and node.size * loop.cost_ns < WORTH_THREADS
          and map_flat(graph.target, loop, arguments, node, operation.is_silent)):
        node.kind, node.epoch = STORED, graph.epoch
        graph.gain_ns += SHORT_GAIN_NS // 2
        set_node(result, node)
        return True
    node.loop, node.is_checked = <PyObject*>loop, operation.is_silent
    for i in range(operation.arity):
        if arguments[i].node == NULL:
            use(node, constant_node(arguments[i].number, loop.wanted[i]))
        else:
            use(node, operand_for(graph, <Node>arguments[i].node, loop.wanted[i], node))
    graph.add(node, operation.name)
    if operation.arity == 3 or loop.cost_ns > DEAR_NS:  # NumPy's selections and dear operations are several times slower
        graph.gain_ns += node.size
    set_node(result, node)
    return True


cdef bint apply_to_scalars(Graph graph, Elementwise operation, MapLoop loop, const Argument* arguments, Value* result) except -1:
    # NumPy's scalars warn of an integer that wraps, and their power has other rules for zeros than an array's.
    if TC_bool < loop.produced < TC_float32 or is_complex(loop.kernel_dtype):
        return False
    cdef char[SHORT_BYTES] out
    if not map_short(graph.target, loop, arguments, None, out, operation.is_silent):
        return False
    memcpy(result.number.bytes, out, 8)
    if operation.has_exponent and (result.number.real if loop.produced == TC_float64 else result.number.single) == 0:
        return False
    result.kind, result.dtype = SCALAR, loop.produced
    graph.gain_ns += 2 * SCALAR_GAIN_NS
    return True


cdef Node operand_for(Graph graph, Node source, int dtype, Node user):
    """Convert an argument, and store it if it is broadcast, so that no element is computed twice."""
    cdef Node converted
    if source.dtype != dtype:
        converted = new_node(CAST, dtype)
        shape_like(converted, source if 4 * source.size <= user.size else user)
        source = cast(graph, source, converted, "cast")
    if not has_shape(source, user.ndim, user.shape):
        graph.store(source)
    return source


cdef Node cast(Graph graph, Node source, Node node, str name):
    """Make a new node, which has its dtype and layout, a copy of a source that fits it."""
    if node.size * size_of(node.dtype) <= SHORT_BYTES and node.is_c_ordered and graph.observer is None:
        if not is_pending(source) and load_short(source, node, node.dtype, node.inside):
            node.kind, node.data, node.epoch = STORED, node.inside, graph.epoch
            graph.gain_ns += SHORT_GAIN_NS // 2
            return node
    if not has_shape(source, node.ndim, node.shape):
        graph.store(source)
    node.is_checked = not fp_errors.narrows(source.dtype, node.dtype)
    use(node, source)
    graph.add(node, name if not node.is_checked or source.dtype != node.dtype else "copy")
    return node


cdef bint fits(Node source, Node target) noexcept:
    """Whether we can convert the source to the target's dtype, and broadcast it to its shape."""
    cdef int axis
    if source.ndim > target.ndim:
        return False
    for axis in range(source.ndim):
        if source.shape[axis] != 1 and source.shape[axis] != target.shape[axis + target.ndim - source.ndim]:
            return False
    return source.dtype == target.dtype or cast_in_pass(current_target(), source.dtype, target.dtype) != NULL


cdef bint assign(Graph graph, Node target, Node source) except -1:
    """Copy a source that fits into a stored target. See `Graph.write`."""
    cdef char[SHORT_BYTES] elements
    cdef Node node
    if not is_pending(source) and target.size * size_of(target.dtype) <= SHORT_BYTES and graph.observer is None:
        if target.epoch != graph.epoch and graph.has_fatal_errors():
            return False
        if load_short(source, target, target.dtype, elements):
            store_short(elements, target)
            graph.gain_ns += SHORT_GAIN_NS // 2
            return True
    if not is_pending(source) and target.size * size_of(target.dtype) <= graph.immediate_bytes and graph.observer is None:
        if source.dtype == target.dtype and source.size == target.size and is_flat(source) and is_flat(target):
            if target.epoch != graph.epoch and graph.has_fatal_errors():
                return False
            memmove(target.data, source.data, target.size * size_of(target.dtype))
            return True
    if not is_pending(source) or source.dtype != target.dtype or not has_shape(source, target.ndim, target.shape):
        node = new_node(CAST, target.dtype)
        shape_like(node, target)
        node.is_c_ordered = False  # which keeps it from being computed at once
        source = cast(graph, source, node, "cast")
    return graph.write(target, source)
