# cython: wraparound=True
"""Operators, subscripts and attributes of the values on top of the stack, and writes into arrays."""

import operator as python_operators
import sys

from numpy import can_cast

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.string cimport memcpy

from trueno_cy._array cimport layout
from trueno_cy._array.arrays cimport Array, PyArray_Scalar, is_complex, size_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_complex128, TC_float16, TC_float64
from trueno_cy._runtime.sharing cimport references

from . cimport arithmetic, indexing
from .arithmetic cimport ADD, AND, DIVIDE, LESS, MATMUL, MULTIPLY, NEGATIVE, OR, POWER, XOR, Elementwise
from .body cimport IN_PLACE, ITEM, STORE, UNARY, Body
from .calls cimport Arguments, are_plain, call_purely
from .graph cimport LARGE_BYTES, MOST_PINNED_BYTES, Graph
from .indexing cimport Selection
from .machine cimport DECLINED, DONE, FATAL, WROTE, compute_deferred, drop, may_commit, other_references, replace
from .selection cimport gather_later, put_selected, take_selected
from .short cimport is_flat
from .values cimport (
    CAST, EMPTY, FLOAT, GROUP, INT, NODE, OBJECT, SCALAR, SHORT_BYTES, Node, Number, array_of, bool_of, clear, constant_node,
    convert_any, copy, describe_node, dtype_object, has_shape, integer_of, is_array, is_number, is_pending, is_plain,
    length_of, move, new_node, node_of, object_of, set_int, set_node, set_object, shape_like,
)

from .body import OPERATORS

cnp.import_array()

cdef tuple PYTHONS = tuple([getattr(python_operators, f"__{name}__") for name in OPERATORS])
cdef tuple PYTHONS_IN_PLACE = tuple([getattr(python_operators, f"__i{name}__") for name in OPERATORS[:LESS]])
cdef object GET_ITEM = python_operators.getitem

cdef list operations
cdef dict shortcuts
cdef Elementwise where
cdef Function matmul


def set_operations(list of_operators, dict of_powers, Elementwise of_where, Function of_matmul):
    """`of_powers` has the functions that NumPy takes for a float array to some exponents."""
    global operations, shortcuts, where, matmul
    operations, shortcuts, where, matmul = of_operators, of_powers, of_where, of_matmul


cdef object python_operator(int operator, bint in_place):
    return PYTHONS_IN_PLACE[operator] if in_place else PYTHONS[operator]


cdef bint is_temporary(Machine machine, Value* value, Py_ssize_t least_bytes) noexcept:
    """Whether a large array is in the middle of an expression, so that NumPy would compute into it."""
    if value.kind == OBJECT:
        return (is_array(value) and references(value.object) <= 2 and other_references(machine, value.object) == 0
                and cnp.PyArray_NBYTES(<cnp.ndarray>value.object) >= least_bytes
                and cnp.PyArray_CHKFLAGS(<cnp.ndarray>value.object, cnp.NPY_ARRAY_OWNDATA | cnp.NPY_ARRAY_WRITEABLE))
    if value.kind != NODE or (<Node>value.object).is_named or (<Node>value.object).is_view:
        return False
    if (<Node>value.object).size * size_of((<Node>value.object).dtype) < least_bytes or (<Node>value.object).handles > 1:
        return False
    return is_pending(<Node>value.object) or (<Node>value.object).epoch == machine.graph.epoch and (
        references(<PyObject*>(<Node>value.object).owner) == 2)


cdef bint is_writable(Machine machine, const Scope* scope, Node target) noexcept:
    cdef Array array = describe_node(target)
    if target.epoch == machine.graph.epoch or is_pending(target):
        return target.size > 0 and not (target.is_view and layout.overlaps_itself(&array))
    return (may_commit(machine, scope) and target.size > 0 and not layout.overlaps_itself(&array)
            and (target.owner is None or cnp.PyArray_ISWRITEABLE(<cnp.ndarray>target.owner)))


cdef inline Status wrote(Machine machine) noexcept:
    machine.saved_site = None  # there is no way back now
    return WROTE


cdef Status write(Machine machine, Node target, Value* source, int count) except? FATAL:
    """Write a node into a writable target, and drop it and the `count` values on top of the stack."""
    cdef Node node = <Node>source.object
    if machine.has_deferred:  # that work may read the target too
        compute_deferred(machine)
    node.handles += 1
    try:
        clear(source)
        drop(machine, count)
        machine.graph.store(target)
        if machine.graph.pending_count:
            machine.graph.flush(node)
    finally:
        node.handles -= 1
    if not arithmetic.assign(machine.graph, target, node):
        return FATAL
    return DONE if target.epoch == machine.graph.epoch else wrote(machine)


cdef inline bint compute(Graph graph, int operator, Value* operands, Value* result) except -1:
    cdef Arguments arguments = Arguments(operands, 2, <PyObject*>None, False)
    cdef Node base
    if operator == MATMUL:
        return matmul.apply(graph, &arguments, result)
    if operator == POWER and (base := node_of(operands)) is not None and operands[1].kind in (INT, FLOAT):
        exponent = object_of(&operands[1])
        if exponent in shortcuts and (type(exponent) is float) == (exponent == 0.5) and (base.dtype >= TC_float16 or exponent == 2):
            return arithmetic.apply(graph, shortcuts[exponent], operands, result)
    return operations[operator] is not None and arithmetic.apply(graph, <Elementwise>operations[operator], operands, result)


cdef inline bint can_take(Node target, Node result) noexcept:
    """Whether an operator in place may write the result, perhaps rounded or wrapped."""
    return has_shape(result, target.ndim, target.shape) and (
        result.dtype == target.dtype or dtype_object(result.dtype).kind == dtype_object(target.dtype).kind)


cdef int order_factors(Value* operands, Value* factors) except -1:
    """NumPy multiplies into a temporary second operand, which then comes first. A complex product's last bits can tell."""
    cdef Node first = node_of(operands), second = node_of(&operands[1])
    cdef bint swaps = second is not None and is_complex(second.dtype)
    if swaps and first is not None:
        swaps = has_shape(first, second.ndim, second.shape) and can_cast(dtype_object(first.dtype), dtype_object(second.dtype))
    elif swaps:
        swaps = second.dtype == TC_complex128 and type(object_of(operands)) is complex
    factors[0], factors[1] = operands[swaps], operands[not swaps]
    return 0


cdef Status operate(Machine machine, const Scope* scope, const Instruction* instruction) except? FATAL:
    cdef int which = instruction.argument, count = 1 if instruction.op == UNARY else 2, i, reused = -1
    cdef Value* operands = machine.top - count
    cdef Value result
    cdef Arguments arguments = Arguments(operands, count, <PyObject*>None, False)
    cdef Node node, target
    result.kind, result.object = EMPTY, NULL
    if not is_array(operands) and not is_array(machine.top - 1) and is_plain(operands, False) and is_plain(machine.top - 1, False):
        if instruction.op == IN_PLACE and (operands.kind == GROUP or type(object_of(operands)) is list):
            return DECLINED
        if not call_purely(machine.graph, PYTHONS[which], &arguments, &result):
            return DECLINED
        replace(machine, count, &result)
        return DONE
    if machine.on_gpu:
        return DECLINED
    if instruction.op == IN_PLACE and not is_number(operands):
        return update(machine, scope, instruction)

    if which <= DIVIDE or AND <= which <= XOR or which == NEGATIVE:
        for i in range(count if which in (ADD, MULTIPLY, AND, OR, XOR) else 1):
            if reused < 0 and is_temporary(machine, &operands[i], LARGE_BYTES):
                reused = i
    cdef Value[2] factors  # borrowed
    if reused == 1 and which == MULTIPLY:
        order_factors(operands, factors)
    if not compute(machine.graph, which, &factors[0] if reused == 1 and which == MULTIPLY else operands, &result):
        return DECLINED
    if reused >= 0 and result.kind == NODE:
        node, target = <Node>result.object, <Node>operands[reused].object
        if node.dtype == target.dtype and has_shape(node, target.ndim, target.shape) and (
                not is_array(&operands[count - 1 - reused]) or has_shape(<Node>operands[count - 1 - reused].object, node.ndim, node.shape)):
            shape_like(node, target)
            # Keeping so large a temporary beside the result would take more memory than NumPy does.
            if not is_pending(target) and target.size * size_of(target.dtype) > MOST_PINNED_BYTES and is_writable(machine, scope, target):
                return write_and_push(machine, target, &result, count)
    replace(machine, count, &result)
    return DONE


cdef Status write_and_push(Machine machine, Node target, Value* source, int count) except? FATAL:
    target.handles += 1
    try:
        status = write(machine, target, source, count)
        set_node(machine.top, target)
        machine.top += 1
        return status
    finally:
        target.handles -= 1


cdef inline bint is_numpys_best(Machine machine, Node target, Value* value) noexcept:
    """One exact operation in place, on too few elements for threads, cannot be done faster."""
    if is_pending(target) or value.kind == NODE and is_pending(<Node>value.object) or machine.graph.observer is not None:
        return False
    return target.ndim == 1 and SHORT_BYTES < target.size * size_of(target.dtype) < LARGE_BYTES


cdef Status update(Machine machine, const Scope* scope, const Instruction* instruction) except? FATAL:
    """`target += value`, and the like."""
    cdef Value* operands = machine.top - 2
    cdef Node node, converted, target = node_of(operands)
    cdef Value result
    cdef long long serial = machine.graph.serial
    result.kind, result.object = EMPTY, NULL
    if target is None or instruction.argument == MATMUL or not is_writable(machine, scope, target):
        return DECLINED
    if instruction.argument <= DIVIDE and target.epoch != machine.graph.epoch and is_numpys_best(machine, target, &operands[1]):
        return DECLINED
    cdef bint is_assigned_back = instruction[1].op == STORE and scope.variables[instruction[1].argument].object == operands.object
    cdef bint is_alone = target.handles == 1 + is_assigned_back and (target.owner is None or (
        target.epoch == machine.graph.epoch and not target.is_view and references(<PyObject*>target.owner) == 2
        and target.is_c_ordered and target.size * size_of(target.dtype) <= machine.graph.immediate_bytes))
    if not compute(machine.graph, instruction.argument, operands, &result):
        return DECLINED
    node = <Node>result.object
    if not can_take(target, node):
        clear(&result)
        machine.graph.forget(serial)
        return DECLINED
    if node.dtype != target.dtype:
        converted = new_node(CAST, target.dtype)
        shape_like(converted, target)
        arithmetic.cast(machine.graph, node, converted, (<Elementwise>operations[instruction.argument]).name)
        converted.serial = node.serial  # NumPy reports them as one
        clear(&result)
        set_node(&result, node := converted)
    if not (is_alone and (is_pending(node) or target.is_c_ordered)):  # else nothing could tell a new array from the old one
        return write_and_push(machine, target, &result, 2)
    if is_pending(node):
        shape_like(node, target)
    replace(machine, 2, &result)
    return DONE


cdef Status get_item(Machine machine, const Instruction* instruction) except? FATAL:
    cdef Value* operands = machine.top - instruction.count - 1
    cdef Value result
    cdef Selection selection
    cdef Py_ssize_t index, length
    cdef Arguments arguments = Arguments(operands, instruction.count + 1, <PyObject*>None, False)
    cdef Node gathered
    cdef bint is_item = not instruction.is_tuple and (<bytes>instruction.constant)[0] == ITEM
    cdef int i
    result.kind, result.object = EMPTY, NULL
    if is_array(operands) and indexing.select(machine.graph, operands, instruction, &selection):
        indexing.take(machine.graph, operands, &selection, &result)
    elif is_item and not is_array(operands) and integer_of(&operands[1], &index) and (length := length_of(operands)) >= 0:
        if not -length <= index < length or length == 1 << 30:
            return DECLINED
        indexing.take_item(machine.graph, operands, index + length * (index < 0), &result)
    elif is_item and operands.kind == OBJECT and type(<object>operands.object) is dict:
        key = object_of(&operands[1]) if is_plain(&operands[1], False) else None
        if type(key) not in (str, int) or not machine.names.look_up(
                operands.object, <PyObject*>(key := sys.intern(key) if type(key) is str else key), &result):
            return DECLINED
    elif is_item and not machine.on_gpu and is_array(operands) and is_array(&operands[1]) and (
            gathered := gather_later(machine.graph, node_of(operands), node_of(&operands[1]))) is not None:
        set_node(&result, gathered)
    elif are_plain(&arguments):
        for i in range(arguments.count):
            machine.graph.store_value(&operands[i])
        key = indexing.key_of(instruction, operands + 1)
        if not (is_array(operands) and not machine.on_gpu and take_selected(machine.graph, operands, key, &result)
                or call_on(machine, GET_ITEM, operands, key, &result)):
            return DECLINED
    else:
        return DECLINED
    replace(machine, instruction.count + 1, &result)
    return DONE


cdef bint call_on(Machine machine, function, Value* first, second, Value* result) except -1:
    cdef Value[2] pair
    cdef Arguments arguments = Arguments(&pair[0], 2, <PyObject*>None, False)
    copy(&pair[0], first)
    set_object(&pair[1], <PyObject*>second)
    try:
        return call_purely(machine.graph, function, &arguments, result)
    finally:
        clear(&pair[0])
        clear(&pair[1])


cdef bint read_number(Value* value, int dtype, Number* pair) except -1:
    cdef Value truth
    if bool_of(value) >= 0:
        truth.kind, truth.dtype, truth.number.integer = SCALAR, TC_bool, bool_of(value)
        return convert_any(&truth, dtype, pair)
    return convert_any(value, dtype, pair)


cdef Status set_item(Machine machine, const Scope* scope, const Instruction* instruction) except? FATAL:
    """The stack has the value, the array and the indices."""
    cdef Value* array = machine.top - instruction.count - 1
    cdef Value* value = array - 1
    cdef Value source
    cdef Selection selection
    cdef Number[2] number
    cdef Node node, target
    if not is_array(array) or machine.on_gpu:
        return DECLINED
    selection.data = indexing.element_at(array, instruction.count) if instruction.has_only_items else NULL
    selection.ndim, selection.dtype = 0, TC_float64
    if (selection.data == NULL or cnp.PyArray_FLAGS(<cnp.ndarray>array.object) < 0) and not indexing.select(
            machine.graph, array, instruction, &selection):
        return set_selected(machine, scope, instruction)
    if selection.ndim == 0:
        return set_element(machine, scope, &selection, array, instruction.count + 2)
    target = indexing.view_of(machine.graph, array, &selection)
    node = constant_node(number, target.dtype) if read_number(value, target.dtype, number) else node_of(value)
    if node is None or not arithmetic.fits(node, target):
        return DECLINED
    if node.data == target.data and has_shape(node, target.ndim, target.shape) and is_same_view(node, target):
        drop(machine, instruction.count + 2)  # as at the end of `a[1:] += b`
        return DONE
    if not is_writable(machine, scope, target):
        return DECLINED
    if array.kind == NODE and target.size >= LARGE_BYTES // 8 and machine.graph.write_later(<Node>array.object, target, node):
        drop(machine, instruction.count + 2)
        return DONE
    set_node(&source, node)
    return write(machine, target, &source, instruction.count + 2)


cdef bint is_same_view(Node one, Node other) noexcept:
    cdef int axis
    for axis in range(one.ndim):
        if one.strides[axis] != other.strides[axis]:
            return False
    return one.dtype == other.dtype and cnp.PyArray_ISWRITEABLE(<cnp.ndarray>other.owner)


cdef inline bint make_way(Machine machine, bint is_private) except -1:
    """Compute all that waits, which may read the target of a write. False if NumPy would raise first."""
    if machine.has_deferred:
        compute_deferred(machine)
    if machine.graph.pending_count:
        machine.graph.flush()
    return is_private or not (machine.graph.flagged and machine.graph.has_fatal_errors())


cdef Status set_element(Machine machine, const Scope* scope, const Selection* selection, Value* array, int count) except? FATAL:
    cdef Graph graph = machine.graph
    cdef Number number
    cdef bint is_private = array.kind == NODE and (<Node>array.object).epoch == graph.epoch
    owner = (<Node>array.object).owner if array.kind == NODE else <object>array.object
    if not is_private and (not may_commit(machine, scope) or owner is not None and not cnp.PyArray_ISWRITEABLE(<cnp.ndarray>owner)):
        return DECLINED
    if not read_number(array - 1, selection.dtype, &number):
        return DECLINED
    if not make_way(machine, is_private):
        return FATAL
    if size_of(selection.dtype) == 8:
        memcpy(selection.data, number.bytes, 8)
    else:
        memcpy(selection.data, number.bytes, size_of(selection.dtype))
    graph.gain_ns += 25
    drop(machine, count)
    return DONE if is_private else wrote(machine)


cdef Status set_selected(Machine machine, const Scope* scope, const Instruction* instruction) except? FATAL:
    """Assign through a mask or index arrays."""
    cdef Value* array = machine.top - instruction.count - 1
    cdef Arguments indices = Arguments(array + 1, instruction.count, <PyObject*>None, False)
    cdef Number[2] number
    cdef Node target = node_of(array), mask = None
    cdef int i
    if target is None or not are_plain(&indices) or not is_writable(machine, scope, target):
        return DECLINED
    cdef Node source = constant_node(number, target.dtype) if read_number(array - 1, target.dtype, number) else node_of(array - 1)
    if source is None:
        return DECLINED
    if source.ndim == 0 and instruction.count == 1 and not instruction.is_tuple and instruction.has_only_items:
        mask = node_of(array + 1)
    if mask is not None and mask.dtype == TC_bool and has_shape(mask, target.ndim, target.shape) and (
            is_pending(target) or not (is_flat(target) and is_flat(mask))):
        return set_where(machine, scope, source)
    cdef bint is_private = is_pending(target) or target.epoch == machine.graph.epoch
    if not make_way(machine, is_private):
        return FATAL
    for i in range(-1, instruction.count + 1):
        machine.graph.store_value(&array[i])
    if not put_selected(machine.graph, target, indexing.key_of(instruction, array + 1), source):
        return DECLINED
    drop(machine, instruction.count + 2)
    return DONE if is_private else wrote(machine)


cdef Status set_where(Machine machine, const Scope* scope, Node constant) except? FATAL:
    """`a[mask] = number` is `a[...] = where(mask, number, a)`."""
    cdef Value[3] arguments  # borrowed
    cdef Value result
    cdef Node target = <Node>machine.top[-2].object
    cdef int i
    arguments[0], arguments[2] = machine.top[-1], machine.top[-2]
    arguments[1].kind, arguments[1].dtype, arguments[1].number = SCALAR, target.dtype, (<Number*>constant.inside)[0]
    result.kind, result.object, arguments[1].object = EMPTY, NULL, NULL
    if is_complex(target.dtype):
        boxed = PyArray_Scalar(constant.inside, dtype_object(target.dtype), NULL)
        arguments[1].kind, arguments[1].object = OBJECT, <PyObject*>boxed
    if not arithmetic.apply(machine.graph, where, arguments, &result):
        return DECLINED
    # If one variable is all that refers to a waiting array, it can hold the new one instead.
    for i in range((<Body>scope.body).variable_count if is_pending(target) and target.handles == 2 else 0):
        if scope.variables[i].object == <PyObject*>target:
            shape_like(<Node>result.object, target)
            (<Node>result.object).is_named = True
            clear(&scope.variables[i])
            move(&scope.variables[i], &result)
            drop(machine, 3)
            return DONE
    return write(machine, target, &result, 3)


cdef Node part_of(Graph graph, Value* array, bint is_imaginary):
    """Return a view of the real or the imaginary parts. NumPy makes it, since its dtype is not its base's."""
    cdef Node whole = <Node>array.object, view
    cdef Value part
    graph.store(whole)
    held = array_of(whole).imag if is_imaginary else array_of(whole).real
    set_object(&part, <PyObject*>held)
    view = node_of(&part)
    view.is_view, view.epoch = True, whole.epoch
    clear(&part)
    return view


cdef bint get_array_attribute(Machine machine, name, Value* result) except -1:
    cdef Node node = node_of(machine.top - 1)
    cdef Selection selection
    cdef int axis
    if node is None:
        return False
    if name == "T":
        machine.graph.store(node)
        selection.data, selection.ndim, selection.dtype = node.data, node.ndim, node.dtype
        for axis in range(node.ndim):
            selection.shape[axis], selection.strides[axis] = node.shape[node.ndim - 1 - axis], node.strides[node.ndim - 1 - axis]
        return indexing.take(machine.graph, machine.top - 1, &selection, result)
    if (name == "real" or name == "imag") and is_complex(node.dtype):
        set_node(result, part_of(machine.graph, machine.top - 1, name == "imag"))
        return True
    if name == "real":
        copy(result, machine.top - 1)
        return True
    if name == "ndim" or name == "size":
        set_int(result, node.ndim if name == "ndim" else node.size)
        return True
    if name == "shape":
        found = tuple([node.shape[axis] for axis in range(node.ndim)])
    elif name == "dtype":
        found = dtype_object(node.dtype) if node.owner is None else node.owner.dtype
    else:
        return False
    set_object(result, <PyObject*>found)
    return True
