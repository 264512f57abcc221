from trueno_cy._array.blocks cimport Stream

from .iterator cimport Plan, Source
from .kernels cimport tc_reduction_kernel, tc_reduce


# One call of a reduction, ready to run.
cdef struct Job:
    Plan plan
    const tc_reduce* reducers
    tc_reduction_kernel reduction_kernel
    double ddof, element_ns
    Source x, second
    bint has_second
    int result_count
    int result_fields[2]  # where in the state each result is
    Stream results[2]
    bint degenerate  # set by the run


cdef int run_job(Job* job) except -1
