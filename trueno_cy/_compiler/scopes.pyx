"""Names and attributes: read without running any of the program's code, and assigned later, all at once."""

import collections
import types

cimport cython
cimport numpy as cnp
from cpython.object cimport PyTypeObject, Py_TYPE
from cpython.ref cimport Py_INCREF, Py_XDECREF, Py_XINCREF
from cpython.tuple cimport PyTuple_GET_ITEM

from .body cimport CELL, GLOBAL, LOCAL, LOCAL_OR_GLOBAL, Body, tc_frame_globals, tc_get_local, tc_set_local
from .values cimport DEAD, clear, copy, object_of, set_object

cdef extern from "common/frames.h":
    """
    #define tc_has_usual_getattr(type) ((type)->tp_getattro == PyObject_GenericGetAttr)
    """
    bint tc_has_usual_getattr(PyTypeObject* type)
    PyObject* tc_find_item(PyObject* dictionary, PyObject* key)
    PyObject* tc_find_in_type(PyTypeObject* type, object name)
    PyObject* _PyType_Lookup(PyTypeObject* type, object name)
    PyObject* PyModule_GetDict(PyObject* module)
    bint PyModule_CheckExact(PyObject* module)
    bint PyCell_Check(PyObject* held)
    PyObject* PyCell_Get(PyObject* cell)
    int PyCell_Set(PyObject* cell, PyObject* value) except -1

cnp.import_array()

# Their `__get__` runs no code of the program's.
cdef set PLAIN_DESCRIPTORS = {
    types.FunctionType, types.MemberDescriptorType, types.MethodDescriptorType, staticmethod,
    type(collections.namedtuple("Pair", "first").first),
}


cdef inline bint is_plain_attribute(PyTypeObject* owner, name) except -1:
    cdef PyObject* found = tc_find_in_type(owner, name)
    if found == NULL:
        return True
    attribute = <object>found
    Py_XDECREF(found)
    return Py_TYPE(attribute).tp_descr_get == NULL or type(attribute) in PLAIN_DESCRIPTORS


cdef inline bint take_over(Value* result, PyObject* found) noexcept:
    """`found` is a new reference, or NULL."""
    if found == NULL:
        return False
    set_object(result, found)
    Py_XDECREF(found)
    return True


@cython.final
cdef class Namespace:
    """The variables of the running frame. `assigned` lists those whose `values` are not yet in it."""

    cdef PyObject* in_frame(self, const Variable* variable) noexcept:
        """Return a new reference, or NULL."""
        cdef PyObject* found = NULL if variable.storage == GLOBAL else tc_get_local(self.frame, variable.slot)
        if found == NULL:
            return NULL if variable.storage == LOCAL else tc_find_item(tc_frame_globals(self.frame), variable.name)
        # Inside an inlined comprehension, a cell's slot may hold a plain value.
        if variable.storage != LOCAL and PyCell_Check(found):
            return PyCell_Get(found)
        Py_XINCREF(found)
        return found

    cdef bint load(self, const Scope* scope, const Variable* variable, Value* result) noexcept:
        """Read a variable that the machine has not assigned in this scope. False if it is unbound."""
        cdef PyObject* found
        cdef int i
        if variable.storage == GLOBAL:
            return self.look_up(scope.globals, variable.name, result) or self.look_up(scope.builtins, variable.name, result)
        if scope.depth == 0:
            found = self.in_frame(variable)
            if found == NULL:
                return variable.storage == LOCAL_OR_GLOBAL and self.look_up(scope.builtins, variable.name, result)
        elif variable.storage == CELL:
            found = PyTuple_GET_ITEM(<object>scope.closure, variable.slot - (<Body>scope.body).first_free_slot)
            for i in range(self.count):
                variable = &self.variables[self.assigned[i]]
                if variable.storage == CELL and tc_get_local(self.frame, variable.slot) == found:
                    copy(result, &self.values[self.assigned[i]])
                    return True
            found = PyCell_Get(found)
        else:
            return False
        return take_over(result, found)

    cdef bint look_up(self, PyObject* dictionary, PyObject* key, Value* result) noexcept:
        """`key` is an interned string."""
        cdef int i
        for i in range(self.count if dictionary == tc_frame_globals(self.frame) else 0):
            if self.variables[self.assigned[i]].name == key and self.variables[self.assigned[i]].storage >= GLOBAL:
                copy(result, &self.values[self.assigned[i]])
                return True
        return take_over(result, tc_find_item(dictionary, key))

    cdef bint read_attribute(self, Value* owner, name, Value* result) except -1:
        cdef PyTypeObject* kind = owner.object.ob_type
        if PyModule_CheckExact(owner.object):
            return self.look_up(PyModule_GetDict(owner.object), <PyObject*>name, result)
        if <object>kind is type:
            if _PyType_Lookup(kind, name) != NULL or not is_plain_attribute(<PyTypeObject*>owner.object, name):
                return False
        elif not (tc_has_usual_getattr(kind) and is_plain_attribute(kind, name)):
            return False
        found = getattr(<object>owner.object, name, self)
        if found is not self:
            set_object(result, <PyObject*>found)
        return found is not self

    cdef int commit(self) except -1:
        """Any node must be stored."""
        cdef const Variable* variable
        cdef Value* value
        cdef int i
        for i in range(self.count):
            variable, value = &self.variables[self.assigned[i]], &self.values[self.assigned[i]]
            if value.kind == DEAD:
                tc_set_local(self.frame, variable.slot, NULL)
            elif variable.storage >= GLOBAL:
                (<dict>tc_frame_globals(self.frame))[<object>variable.name] = object_of(value)
            elif variable.storage == CELL:
                held = object_of(value)
                PyCell_Set(tc_get_local(self.frame, variable.slot), <PyObject*>held)
            else:
                held = object_of(value)
                Py_INCREF(held)
                tc_set_local(self.frame, variable.slot, <PyObject*>held)
            clear(value)
        self.count = 0
        return 0

    cdef void discard(self) noexcept:
        while self.count:
            self.count -= 1
            clear(&self.values[self.assigned[self.count]])


cdef object unbound_error(const Variable* variable, int first_free_slot):
    name = <object>variable.name
    if variable.storage in (GLOBAL, LOCAL_OR_GLOBAL):
        return NameError(f"name '{name}' is not defined", name=name)
    text = f"variable '{name}' where it is not associated with a value"
    if variable.slot < first_free_slot:
        return UnboundLocalError(f"cannot access local {text}")
    return NameError(f"cannot access free {text} in enclosing scope", name=name)
