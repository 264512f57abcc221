from libc.stddef cimport ptrdiff_t

from trueno_cy._array.blocks cimport Stream

from .iterator cimport Plan, Source
from .kernels cimport tc_reduction_kernel, tc_reduce

cdef extern from "reduce/where.h" nogil:
    ctypedef struct tc_masked_rows:
        char* to
        const char* x
        const char* mask
        ptrdiff_t to_stride, x_stride, mask_stride, rows, count
        int size
        const char* fill

    struct tc_where:
        bint (*keep)(const tc_masked_rows* rows) noexcept nogil

    const tc_where* tc_where_for(int target, int dtype)


# What stands in for the elements that a mask leaves out.
cdef struct Masking:
    const char* fill  # of the kernel's dtype
    const tc_where* kernels
    Plan plan  # that of the job, for bytes
    bint kept_nan  # set by the run


# One call of a reduction, ready to run.
cdef struct Job:
    Plan plan
    const tc_reduce* reducers
    tc_reduction_kernel reduction_kernel
    double ddof, element_ns
    Source x, second
    bint has_second
    Masking* masking  # or NULL; with one, `second` is the mask
    int result_count
    int result_fields[2]  # where in the state each result is
    Stream results[2]
    bint degenerate  # set by the run


cdef int run_job(Job* job) except -1
