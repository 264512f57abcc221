// Cython has no spelling for the vectorcall slot, which saves a tuple and a dict per call.
#pragma once
#include <Python.h>

static inline void tc_use_vectorcall(PyObject *instance, void *slot) {
    PyTypeObject *type = Py_TYPE(instance);
    if (type->tp_vectorcall_offset && type->tp_flags & Py_TPFLAGS_HAVE_VECTORCALL) return;
    type->tp_vectorcall_offset = (char *)slot - (char *)instance;
    type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
}
