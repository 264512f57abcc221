"""Finds the instructions of a helper, and gives it a scope on the machine's stack."""

from functools import partial

cimport numpy as cnp
from cpython.function cimport (
    PyFunction_Check, PyFunction_GetClosure, PyFunction_GetCode, PyFunction_GetDefaults, PyFunction_GetGlobals,
)
from cpython.method cimport PyMethod_Check
from cpython.object cimport PyObject
from cpython.tuple cimport PyTuple_GET_ITEM

from . cimport eager
from .body cimport Body
from .calls cimport Arguments
from .fused cimport Follower, FusedFunction
from .machine cimport drop
from .site cimport body_of
from .values cimport Value, clear, copy, set_object

cdef extern from *:
    """
    #define tc_builtins_of(function) (((PyFunctionObject *)(function))->func_builtins)
    #define tc_flags_of(code) (((PyCodeObject *)(code))->co_flags)
    enum { TC_NOT_INLINED = CO_VARARGS | CO_VARKEYWORDS | CO_GENERATOR | CO_COROUTINE | CO_ASYNC_GENERATOR };
    """
    PyObject* tc_builtins_of(object function)
    int tc_flags_of(object code)
    enum:
        TC_NOT_INLINED

cnp.import_array()

cdef enum:
    DEEPEST_HELPER = 8


cdef bint is_fused_method(bound) except -1:
    return isinstance(bound.func, FusedFunction) and len(bound.args) == 1 and not bound.keywords


cdef object enter_helper(Machine machine, const Scope* caller, const Instruction* instruction, function, bint is_model, Scope* scope):
    """Return the function whose variables now lie on top of the stack, or None, with nothing changed."""
    cdef Arguments arguments = eager.arguments_of(machine, instruction)
    cdef Follower follower = (<Body>caller.body).follow
    owner = None
    if PyMethod_Check(function):
        owner, function = function.__self__, function.__func__
    elif not PyFunction_Check(function) and isinstance(function, partial) and is_fused_method(function):
        owner, function = function.args[0], function.func
    if not PyFunction_Check(function) and isinstance(function, FusedFunction):
        follower, function = follower or (<FusedFunction>function).follower, (<FusedFunction>function).function
    if not PyFunction_Check(function) or caller.depth == DEEPEST_HELPER or machine.in_loop_header:
        return None
    code = <object>PyFunction_GetCode(function)
    if follower is not None and not is_model:
        code = follower.code_for(code)
    cdef Body body = body_of(code)
    if body is None or tc_flags_of(code) & TC_NOT_INLINED:
        return None
    if body.instructions == NULL:
        body.link(code)
    if body.has_cells or body.is_ambiguous:
        return None
    if machine.top + body.variable_count + 2 * body.length > machine.values + machine.capacity:
        return None
    if type(<object>PyFunction_GetGlobals(function)) is not dict or type(<object>tc_builtins_of(function)) is not dict:
        return None
    scope[0] = Scope(<PyObject*>body, PyFunction_GetGlobals(function), tc_builtins_of(function),
                     PyFunction_GetClosure(function), machine.top, caller.depth + 1, is_model or caller.is_model)
    machine.top += body.variable_count + 1  # the last is for parameters that the body never names
    if not bind_parameters(body, code, function, owner, &arguments, scope.variables):
        drop(machine, machine.top - scope.variables)
        return None
    return function


cdef bint bind_parameters(Body body, code, function, owner, Arguments* arguments, Value* variables) except -1:
    cdef tuple keywords = <object>arguments.keywords or ()
    cdef Py_ssize_t first = owner is not None, positional = arguments.count - len(keywords) + first
    cdef Py_ssize_t i, used = 0, count = body.positional_count
    cdef Value* variable
    cdef tuple defaults
    cdef int number
    if positional > count:
        return False
    for i in range(len(body.parameters)):
        name, number = (<tuple>body.parameters[i])[0], (<tuple>body.parameters[i])[1]
        variable = &variables[number if number >= 0 else body.variable_count]
        clear(variable)
        if i < first:
            set_object(variable, <PyObject*>owner)
        elif i < positional:
            copy(variable, &arguments.values[i - first])
        elif name in keywords and i >= code.co_posonlyargcount:
            copy(variable, &arguments.values[positional - first + keywords.index(name)])
            used += 1
        elif i < count:
            defaults = () if PyFunction_GetDefaults(function) == NULL else <tuple>PyFunction_GetDefaults(function)
            if count - i > len(defaults):
                return False
            set_object(variable, PyTuple_GET_ITEM(defaults, len(defaults) - count + i))
        elif name in (function.__kwdefaults__ or ()):
            default = function.__kwdefaults__[name]
            set_object(variable, <PyObject*>default)
        else:
            return False
    return used == len(keywords)
