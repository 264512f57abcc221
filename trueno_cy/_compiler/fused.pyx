"""Calls a function, and the helpers that it calls, through copies whose code has sites."""

import functools
import weakref

cimport cython
from cpython.function cimport PyFunction_Check, PyFunction_GetCode, PyFunction_GetGlobals, PyFunction_New
from cpython.method cimport PyMethod_Check

from trueno_cy._runtime.vectorcall cimport PyObject_Vectorcall, PyVectorcall_Call, PyVectorcall_NARGS, tc_use_vectorcall

from .site cimport revive

cdef extern from *:
    """
    static void tc_share_cells_and_defaults(PyObject *copy, PyObject *function) {
        PyFunctionObject *to = (PyFunctionObject *)copy, *from = (PyFunctionObject *)function;
        Py_XSETREF(to->func_closure, Py_XNewRef(from->func_closure));
        Py_XSETREF(to->func_defaults, Py_XNewRef(from->func_defaults));
        Py_XSETREF(to->func_kwdefaults, Py_XNewRef(from->func_kwdefaults));
        Py_XSETREF(to->func_name, Py_NewRef(from->func_name));
        Py_XSETREF(to->func_qualname, Py_NewRef(from->func_qualname));
    }
    static int tc_has_same_defaults(PyObject *copy, PyObject *function) {
        return PyFunction_GET_DEFAULTS(copy) == PyFunction_GET_DEFAULTS(function) &&
               PyFunction_GET_KW_DEFAULTS(copy) == PyFunction_GET_KW_DEFAULTS(function);
    }
    """
    bint tc_has_same_defaults(object copy, object function)
    void tc_share_cells_and_defaults(object copy, object function)
    object PyMethod_New(object function, object owner)

cdef Inliner inliner = NULL


cdef class Follower:
    """`translate(code, follower)` gives the code with sites, or None to leave a function as it is."""

    def __init__(self, translate):
        self.translate, self.translations = translate, {}

    def remember(self, code, translated):
        key, translations = id(code), self.translations
        reference = weakref.ref(code, functools.partial(translations.pop, key))
        translations[key] = None if translated is code else translated, reference

    cpdef object code_for(self, code):
        key = <size_t><PyObject*>code
        if key not in self.translations:
            self.remember(code, self.translate(code, self))
        translated = self.translations[key][0]
        return code if translated is None else translated

    def __getitem__(self, callee):
        if PyMethod_Check(callee):
            function = self[callee.__func__]
            return callee if function is callee.__func__ else PyMethod_New(function, callee.__self__)
        if isinstance(callee, FusedFunction):
            return self[(<FusedFunction>callee).function]
        if not PyFunction_Check(callee):
            return callee
        code = self.code_for(<object>PyFunction_GetCode(callee))
        if <PyObject*>code == PyFunction_GetCode(callee):
            return callee
        copy = PyFunction_New(code, <object>PyFunction_GetGlobals(callee))
        tc_share_cells_and_defaults(copy, callee)
        return copy

    def __reduce__(self):
        return Unfollowed, ()


class Unfollowed:
    """Stands for a follower in the pickle of a function that a fused one made."""

    def __getitem__(self, callee):
        return callee


cdef class FusedFunction:
    def __cinit__(self):
        self.vectorcall = <void*>call
        tc_use_vectorcall(self, &self.vectorcall)

    def __init__(self, function, Follower follower not None):
        self.function, self.follower = function, follower

    def __call__(self, /, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)


cdef void set_inliner(Inliner function) noexcept:
    global inliner
    inliner = function


cdef object call(FusedFunction fused, PyObject** arguments, size_t count, PyObject* keywords):
    if fused.follower is None:
        raise TypeError("the fused function was not initialised")
    if not PyFunction_Check(fused.function):
        copy = fused.follower[fused.function]
    else:
        with cython.critical_section(fused):
            if PyFunction_GetCode(fused.function) != <PyObject*>fused.copied_code or not tc_has_same_defaults(fused.copy, fused.function):
                fused.copy, fused.copied_code = fused.follower[fused.function], <object>PyFunction_GetCode(fused.function)
            copy = fused.copy
        if inliner != NULL and keywords == NULL and not fused.needs_frame:
            result = inliner(copy, arguments, PyVectorcall_NARGS(count), &fused.needs_frame)
            if result is not NotImplemented:
                return result
    revive(True)
    return PyObject_Vectorcall(copy, arguments, count, keywords)
