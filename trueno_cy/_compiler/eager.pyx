# cython: wraparound=True
"""Does an instruction as Python would, on real objects. Any of the program's code may run."""

import functools
import operator

cimport numpy as cnp
from cpython.object cimport PyObject

from .arithmetic cimport ADD, DIVIDE, MULTIPLY
from .body cimport (
    ATTRIBUTE, BINARY, CALL, CONTAINS, DICT, IN_PLACE, INDEX, METHOD, STORE_ATTRIBUTE, STORE_INDEX, UNARY, UNPACK,
)
from .calls cimport call, suits_substitute
from .graph cimport LARGE_BYTES
from .indexing cimport key_of
from .machine cimport drop
from .operators cimport is_temporary, python_operator
from .values cimport FLOAT, INT, METHOD_NAME, Value, is_array, object_of, set_object

cnp.import_array()


@functools.cache
def unpacker(int count):
    """Python's own unpacking, for its errors. Tracebacks leave out frames of this file name."""
    names = "".join([f"item{i}, " for i in range(count)])
    namespace = {}
    exec(compile(f"def unpack(items):\n ({names}) = items\n return ({names})", "trueno_cy/_compiler/unpack", "exec"), namespace)
    return namespace["unpack"]


def call_method(owner, name, /, *arguments, **keywords):
    return getattr(owner, name)(*arguments, **keywords)


cdef int count_operands(const Instruction* instruction) noexcept:
    if instruction.op == CALL or instruction.op == DICT:
        return instruction.argument + 2 * (instruction.op == CALL)
    if instruction.op == INDEX or instruction.op == STORE_INDEX:
        return instruction.count + 1 + (instruction.op == STORE_INDEX)
    return 2 if instruction.op in (BINARY, IN_PLACE, CONTAINS, STORE_ATTRIBUTE) else 1


cdef Arguments arguments_of(Machine machine, const Instruction* instruction) noexcept:
    """The array of a method comes first, as for NumPy's function of that name."""
    cdef Value* first = machine.top - instruction.argument
    cdef bint is_method = first[-2].kind == METHOD_NAME
    return Arguments(first - is_method, instruction.argument + is_method, instruction.constant, is_method)


cdef tuple as_call(Machine machine, const Instruction* instruction):
    """Return the function, the arguments and the keywords that do an instruction."""
    cdef int i, count = count_operands(instruction)
    cdef Value* operands = machine.top - count
    for i in range(count):
        machine.graph.store_value(&operands[i])
    if instruction.op == INDEX:
        return operator.getitem, (object_of(operands), key_of(instruction, operands + 1)), {}
    if instruction.op == STORE_INDEX:
        return operator.setitem, (object_of(operands + 1), key_of(instruction, operands + 2), object_of(operands)), {}
    given = tuple([object_of(&operands[i]) for i in range(count) if operands[i].object != NULL or operands[i].kind])
    if instruction.op == CALL:
        names = <object>instruction.constant or ()
        keywords, given = dict(zip(names, given[len(given) - len(names):])), given[:len(given) - len(names)]
        if operands.kind == METHOD_NAME:
            return call_method, (given[1], given[0], *given[2:]), keywords
        return given[0], given[1:], keywords
    if instruction.op in (UNARY, BINARY, IN_PLACE):
        return python_operator(instruction.argument, instruction.op == IN_PLACE), given, {}
    if instruction.op == ATTRIBUTE or instruction.op == METHOD:
        return getattr, (given[0], <object>instruction.constant), {}
    if instruction.op == STORE_ATTRIBUTE:
        return setattr, (given[1], <object>instruction.constant, given[0]), {}
    if instruction.op == DICT:
        return dict, (tuple(zip(given[::2], given[1::2])),), {}
    if instruction.op == CONTAINS:
        return operator.contains, (given[1], given[0]), {}
    return unpacker(instruction.argument) if instruction.op == UNPACK else operator.truth, given, {}


cdef bint can_absorb(Machine machine, Value* temporary, Value* other) except -1:
    """NumPy computes into a temporary only when Python itself calls it, so here we must."""
    if not is_temporary(machine, temporary, LARGE_BYTES) or not cnp.PyArray_ISNUMBER(<cnp.ndarray>object_of(temporary)):
        return False
    array = object_of(temporary)
    if array.dtype.kind not in "fc":
        return False
    if other.kind == INT or other.kind == FLOAT or type(object_of(other)) is complex and array.dtype.kind == "c":
        return True
    return is_array(other) and object_of(other).shape == array.shape and cnp.PyArray_CanCastTo(object_of(other).dtype, array.dtype)


cdef object perform_call(Machine machine, const Instruction* instruction, substitute):
    cdef Arguments arguments = arguments_of(machine, instruction)
    cdef Value* callee = machine.top - instruction.argument - 2
    if substitute is not None and suits_substitute(&arguments):
        machine.graph.gain_ns, machine.graph.must_run = machine.graph.gain_ns + 100, True
        try:
            return call(machine.graph, substitute, &arguments)
        except (TypeError, ValueError, LookupError):
            pass  # NumPy's own function raises it, for the same traceback
    if not arguments.is_method:
        return call(machine.graph, object_of(callee), &arguments)
    method = getattr(object_of(arguments.values), <object>callee.object)
    arguments.values, arguments.count = arguments.values + 1, arguments.count - 1
    return call(machine.graph, method, &arguments)


cdef int perform(Machine machine, const Instruction* instruction, substitute) except -1:
    """A jump or a NOT only gets the truth of its operand. `substitute` is our function for a call of NumPy's."""
    cdef Value* operands = machine.top - count_operands(instruction)
    cdef int which = instruction.argument
    if instruction.op == CALL:
        result = perform_call(machine, instruction, substitute)
    elif instruction.op == BINARY and which <= DIVIDE and can_absorb(machine, operands, operands + 1):
        result = python_operator(which, True)(object_of(operands), object_of(operands + 1))
    elif instruction.op == BINARY and which in (ADD, MULTIPLY) and can_absorb(machine, operands + 1, operands):
        result = python_operator(which, True)(object_of(operands + 1), object_of(operands))
    elif instruction.op == BINARY or instruction.op == IN_PLACE:
        result = python_operator(which, instruction.op == IN_PLACE)(object_of(operands), object_of(operands + 1))
    elif instruction.op == STORE_ATTRIBUTE:
        setattr(object_of(operands + 1), <object>instruction.constant, object_of(operands))
    else:
        function, arguments, _ = as_call(machine, instruction)
        result = function(*arguments)
    drop(machine, machine.top - operands)
    if instruction.op == STORE_ATTRIBUTE or instruction.op == STORE_INDEX:
        return 0
    for item in reversed(result) if instruction.op == UNPACK else (result,):
        set_object(machine.top, <PyObject*>item)
        machine.top += 1
    machine.top += instruction.op == METHOD
    return 0
