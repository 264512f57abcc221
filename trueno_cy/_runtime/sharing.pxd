# State that threads share, whether or not Python has a GIL. For more than one word of it, use
# `cython.critical_section`, which costs nothing under a GIL.
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

cdef extern from "common/platform.h":
    const bint HAS_GIL "TC_HAS_GIL"
    bint exchange "tc_exchange"(bint* flag, bint value)  # returns the old value
    int64_t increment "tc_increment"(int64_t* counter)  # returns the new value
    void publish "tc_publish"()  # a thread that sees a later write sees the earlier ones too
    Py_ssize_t references "tc_references"(PyObject* held)  # never too few

    # A place that starts as NULL, where one call leaves an object for the next.
    object take_spare "tc_take_spare"(PyObject** place)  # None if it is empty
    void leave_spare "tc_leave_spare"(PyObject** place, object spare)
