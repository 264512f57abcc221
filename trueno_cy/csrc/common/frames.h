// The running Python frame: its variables, its position, and its bytecode.
// CPython has no public API for these, so this is the only file that knows its internals.
#pragma once
#include <Python.h>

#ifndef Py_BUILD_CORE
#define Py_BUILD_CORE 1
#define Py_BUILD_CORE_MODULE 1
#endif
#if PY_VERSION_HEX >= 0x030E0000
#include "internal/pycore_interpframe.h"
#else
#include "internal/pycore_frame.h"
#endif

typedef _PyInterpreterFrame tc_frame;

#if PY_VERSION_HEX >= 0x030D0000
#define TC_POSITION instr_ptr
static inline tc_frame *tc_current_frame(void) { return PyThreadState_Get()->current_frame; }
static inline PyObject *tc_frame_code(tc_frame *frame) { return (PyObject *)_PyFrame_GetCode(frame); }
#else
#define TC_POSITION prev_instr
static inline tc_frame *tc_current_frame(void) { return PyThreadState_Get()->cframe->current_frame; }
static inline PyObject *tc_frame_code(tc_frame *frame) { return (PyObject *)frame->f_code; }
#endif

static inline PyObject *tc_frame_globals(tc_frame *frame) { return frame->f_globals; }
static inline PyObject *tc_frame_builtins(tc_frame *frame) { return frame->f_builtins; }

// False for a class body, and for code given to `exec` with locals of its own or a subclass of dict.
static inline int tc_has_plain_namespaces(tc_frame *frame) {
    int is_function = ((PyCodeObject *)tc_frame_code(frame))->co_flags & CO_OPTIMIZED;
    return (is_function || frame->f_locals == frame->f_globals) && PyDict_CheckExact(frame->f_globals) &&
           PyDict_CheckExact(frame->f_builtins);
}

// A local is borrowed, and NULL if unbound. Setting one takes over the reference to `value`.
#if PY_VERSION_HEX >= 0x030E0000
static inline PyObject *tc_get_local(tc_frame *frame, int slot) {
    _PyStackRef local = frame->localsplus[slot];
    if (PyStackRef_IsNull(local)) return NULL;
    // An argument may be on loan from the caller, and not counted. It would then look like the frame's alone.
    frame->localsplus[slot] = PyStackRef_MakeHeapSafe(local);
    return PyStackRef_AsPyObjectBorrow(local);
}

static inline void tc_set_local(tc_frame *frame, int slot, PyObject *value) {
    _PyStackRef old = frame->localsplus[slot];
    frame->localsplus[slot] = value ? PyStackRef_FromPyObjectSteal(value) : PyStackRef_NULL;
    PyStackRef_XCLOSE(old);
}
#else
static inline PyObject *tc_get_local(tc_frame *frame, int slot) { return frame->localsplus[slot]; }
static inline void tc_set_local(tc_frame *frame, int slot, PyObject *value) { Py_XSETREF(frame->localsplus[slot], value); }
#endif

// These give a new reference or NULL, since another thread may replace what they find.
#ifdef Py_GIL_DISABLED
static inline PyObject *tc_find_item(PyObject *dictionary, PyObject *key) {
    PyObject *found;
    if (PyDict_GetItemRef(dictionary, key, &found) < 0) PyErr_Clear();
    return found;
}
#define tc_find_in_type _PyType_LookupRef
#else
static inline PyObject *tc_find_item(PyObject *dictionary, PyObject *key) { return Py_XNewRef(PyDict_GetItem(dictionary, key)); }
static inline PyObject *tc_find_in_type(PyTypeObject *type, PyObject *name) { return Py_XNewRef(_PyType_Lookup(type, name)); }
#endif

// Two bytes for each instruction: the opcode, then its argument. Without a GIL each thread runs a copy
// of its own, which it makes in a critical section on the code object. A copy that is not made yet is NULL.
#ifdef Py_GIL_DISABLED
static inline Py_ssize_t tc_bytecode_copies(PyObject *code) { return ((PyCodeObject *)code)->co_tlbc->size; }
static inline unsigned char *tc_bytecode(PyObject *code, Py_ssize_t copy) { return (unsigned char *)((PyCodeObject *)code)->co_tlbc->entries[copy]; }
static inline unsigned char *tc_frame_bytecode(tc_frame *frame) { return (unsigned char *)_PyFrame_GetBytecode(frame); }
#else
static inline Py_ssize_t tc_bytecode_copies(PyObject *code) { return (void)code, 1; }
static inline unsigned char *tc_bytecode(PyObject *code, Py_ssize_t copy) { return (void)copy, (unsigned char *)((PyCodeObject *)code)->co_code_adaptive; }
static inline unsigned char *tc_frame_bytecode(tc_frame *frame) { return tc_bytecode(tc_frame_code(frame), 0); }
#endif

// A thread that runs the instructions meanwhile sees each one whole.
static inline void tc_write_instructions(unsigned char *to, const char *from, Py_ssize_t bytes) {
    for (uint16_t word; bytes; bytes -= 2, to += 2, from += 2) {
        memcpy(&word, from, 2);
        __atomic_store_n((uint16_t *)to, word, __ATOMIC_RELAXED);
    }
}

// Tracebacks, warnings and profilers take the line and the columns from the position.
static inline void *tc_get_position(tc_frame *frame) { return frame->TC_POSITION; }
static inline void tc_set_position(tc_frame *frame, void *position) { frame->TC_POSITION = position; }

// Whether a debugger or a coverage tool must see each line of the frame.
static inline int tc_lines_are_traced(tc_frame *frame) {
#if PY_VERSION_HEX >= 0x030C0000
    const _PyCoMonitoringData *monitoring = ((PyCodeObject *)tc_frame_code(frame))->_co_monitoring;
    enum { LINE_EVENT = 5 };
    if (monitoring && monitoring->active_monitors.tools[LINE_EVENT]) return 1;
#else
    (void)frame;
#endif
    return PyThreadState_Get()->c_tracefunc != NULL;
}

// Whether a profiler must see each call of a Python function.
static inline int tc_calls_are_traced(tc_frame *frame) {
#if PY_VERSION_HEX >= 0x030C0000
    const _PyCoMonitoringData *monitoring = ((PyCodeObject *)tc_frame_code(frame))->_co_monitoring;
    enum { START_EVENT = 0 };
    if (monitoring && monitoring->active_monitors.tools[START_EVENT]) return 1;
#else
    (void)frame;
#endif
    return PyThreadState_Get()->c_profilefunc != NULL;
}
