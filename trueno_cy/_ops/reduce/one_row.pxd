from .kernels cimport TC_FIELDS, TC_PARAMETERS, TC_STEP_BYTES, tc_reduction_kernel, tc_reduce, tc_strip


cdef struct Row:
    const tc_reduce* reducers
    tc_reduction_kernel reduction_kernel
    const char* x
    char* second  # or NULL
    Py_ssize_t size, body  # bytes of an element, and of the steps that are read in place
    tc_strip strip
    # The rest is copied, since the kernels read on to the end of a vector.
    char x_tail[2 * TC_STEP_BYTES]
    char second_tail[2 * TC_STEP_BYTES]
    char state[TC_FIELDS * TC_STEP_BYTES]
    char parameters[TC_PARAMETERS * TC_STEP_BYTES]


cdef int reduce_row(Row* row, Py_ssize_t length, double ddof, bint writes_second, double cost_ns) except -1
