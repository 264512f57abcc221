// The running Python frame: its variables, its position, and its bytecode.
// CPython has no public API for these, so this is the only file that knows its internals.
#pragma once
#include <Python.h>

#ifndef Py_BUILD_CORE
#define Py_BUILD_CORE 1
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
    return PyStackRef_IsNull(local) ? NULL : PyStackRef_AsPyObjectBorrow(local);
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

// Two bytes for each instruction: the opcode, then its argument.
static inline unsigned char *tc_bytecode(PyObject *code) { return (unsigned char *)((PyCodeObject *)code)->co_code_adaptive; }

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
