"""argmin and argmax of bools and narrow integers along packed rows, which the stages would widen first."""

from libc.stddef cimport ptrdiff_t

from trueno_cy._array.arrays cimport Array, size_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_int8, TC_int16, TC_uint8, TC_uint16, Target
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cdef extern from "reduce/arg_reduce.h" nogil:
    enum:
        TC_SHORTEST_SEARCH

    ctypedef struct tc_ranking:
        unsigned flip, floor, ceiling

    struct tc_arg_reduce:
        ptrdiff_t (*find_highest)(const char* row, ptrdiff_t bytes, const tc_ranking* ranking) noexcept nogil

    const tc_arg_reduce* tc_arg_reduce_for(int target, int dtype)

cdef enum:
    LONGEST_SEARCH = 1 << 26  # bytes; a row is one task, and must keep Ctrl-C prompt
    ROW_NS = 30
    BYTE_PS = 15


cdef struct Search:
    const tc_arg_reduce* kernels
    tc_ranking ranking
    const char* x
    Py_ssize_t* indices
    Py_ssize_t rows, row_bytes, per_task


cdef bint suits(const Array* x, Py_ssize_t length) noexcept:
    return x.dtype <= TC_uint16 and not x.swapped and TC_SHORTEST_SEARCH <= length * size_of(x.dtype) <= LONGEST_SEARCH


cdef inline tc_ranking ranking_of(int dtype, bint seeks_greatest) noexcept:
    cdef unsigned ones = 0xFF if size_of(dtype) == 1 else 0xFFFF
    cdef unsigned sign = ones // 2 + 1 if dtype == TC_int8 or dtype == TC_int16 else 0
    if dtype == TC_bool:  # any byte but zero is true
        return tc_ranking(0, 0, 1) if seeks_greatest else tc_ranking(ones, ones - 1, ones)
    return tc_ranking(sign if seeks_greatest else sign ^ ones, 0, ones)


cdef inline void search_some(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef const Search* job = <Search*>context
    cdef Py_ssize_t row
    for row in range(task * job.per_task, min((task + 1) * job.per_task, job.rows)):
        job.indices[row] = job.kernels.find_highest(job.x + row * job.row_bytes, job.row_bytes, &job.ranking)


cdef int search_rows(Target target, const Array* x, Py_ssize_t rows, Py_ssize_t length, bint seeks_greatest,
                     Py_ssize_t* indices) except -1:
    cdef Search job
    job.kernels = tc_arg_reduce_for(target.index, TC_uint8 if size_of(x.dtype) == 1 else TC_uint16)
    job.ranking, job.x, job.indices = ranking_of(x.dtype, seeks_greatest), x.data, indices
    job.rows, job.row_bytes = rows, length * size_of(x.dtype)
    cdef double cost_ns = rows * (ROW_NS + BYTE_PS * 1e-3 * job.row_bytes * target.slowness)
    cdef int workers = workers_for(rows, cost_ns)
    job.per_task = items_per_task(rows, cost_ns, workers)
    return run_tasks(search_some, &job, ceil_div(rows, job.per_task), cost_ns, workers)
