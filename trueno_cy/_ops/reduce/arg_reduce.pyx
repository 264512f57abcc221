"""argmin and argmax along packed rows. The stages would widen narrow integers first, and read on after a NaN."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport isnan
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport Array, new_array, size_of
from trueno_cy._runtime.kernels cimport TC_bool, TC_float32, TC_float64, TC_int8, TC_int16, TC_int64, TC_uint8, TC_uint16, Target
from trueno_cy._runtime.threads cimport items_per_task, ceil_div, run_tasks, workers_for

cdef extern from "reduce/arg_reduce.h" nogil:
    enum:
        TC_SHORTEST_SEARCH

    ctypedef struct tc_ranking:
        unsigned flip, floor, ceiling

    struct tc_arg_reduce:
        ptrdiff_t (*find_highest)(const char* row, ptrdiff_t bytes, const tc_ranking* ranking) noexcept nogil

    const tc_arg_reduce* tc_arg_reduce_for(int target, int dtype)

cdef extern from "reduce/real_search.h" nogil:
    enum:
        TC_SHORTEST_REAL_SEARCH

    struct tc_real_search:
        ptrdiff_t (*find)(const char* row, ptrdiff_t bytes, bint seeks_greatest) noexcept nogil

    const tc_real_search* tc_real_search_for(int target, int dtype)

cnp.import_array()

cdef enum:
    SECTION = 1 << 17  # bytes of a long row of reals that are one task
    LONGEST_SEARCH = 1 << 26  # bytes; a row is one task, and must keep Ctrl-C prompt
    ROW_NS = 30
    BYTE_PS = 15


cdef struct Search:
    const tc_arg_reduce* kernels
    const tc_real_search* of_reals  # or NULL
    tc_ranking ranking
    bint seeks_greatest
    const char* x
    Py_ssize_t* indices
    Py_ssize_t rows, row_bytes, size, per_task
    Py_ssize_t sections  # of one long row; none after one with a NaN need be searched


cdef bint suits(const Array* x, Py_ssize_t length) noexcept:
    if x.dtype == TC_float32 or x.dtype == TC_float64:
        return not x.swapped and TC_SHORTEST_REAL_SEARCH <= length * size_of(x.dtype)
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
        if job.of_reals != NULL:
            job.indices[row] = job.of_reals.find(job.x + row * job.row_bytes, job.row_bytes, job.seeks_greatest)
        else:
            job.indices[row] = job.kernels.find_highest(job.x + row * job.row_bytes, job.row_bytes, &job.ranking)


cdef inline double key_at(const Search* job, Py_ssize_t index) noexcept nogil:
    cdef float narrow
    cdef double wide
    memcpy(<void*>&wide if job.size == 8 else <void*>&narrow, job.x + index * job.size, job.size)
    return (wide if job.size == 8 else narrow) * (1 if job.seeks_greatest else -1)


cdef void search_section(void* context, Py_ssize_t section, int worker) noexcept nogil:
    """The last section takes what is left over too."""
    cdef Search* job = <Search*>context
    cdef Py_ssize_t start = section * SECTION, size = job.row_bytes - start if job.row_bytes - start < 2 * SECTION else SECTION
    if section < job.sections:
        job.indices[section] = start // job.size + job.of_reals.find(job.x + start, size, job.seeks_greatest)
        if isnan(key_at(job, job.indices[section])):
            job.sections = section + 1  # whichever thread writes last, the first NaN is within these


cdef Py_ssize_t search_long_row(Search job, double cost_ns) except -1:
    cdef Py_ssize_t best = job.of_reals.find(job.x, TC_SHORTEST_REAL_SEARCH, job.seeks_greatest)
    if isnan(key_at(&job, best)):
        return best
    job.sections = job.row_bytes // SECTION
    found = new_array(TC_int64, 1, &job.sections, NULL)
    job.indices = <Py_ssize_t*>cnp.PyArray_DATA(found)
    run_tasks(search_section, &job, job.sections, cost_ns, workers_for(job.sections, cost_ns))
    run_tasks(choose_section, &job, 1, 0, 1)  # as a task, it compares subnormal numbers exactly
    return job.indices[0]


cdef void choose_section(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Search* job = <Search*>context
    cdef Py_ssize_t section
    for section in range(1, job.sections):
        if not (isnan(key_at(job, job.indices[0])) or key_at(job, job.indices[section]) <= key_at(job, job.indices[0])):
            job.indices[0] = job.indices[section]


cdef int search_rows(Target target, const Array* x, Py_ssize_t rows, Py_ssize_t length, bint seeks_greatest,
                     Py_ssize_t* indices) except -1:
    cdef Search job
    job.kernels = tc_arg_reduce_for(target.index, TC_uint8 if size_of(x.dtype) == 1 else TC_uint16)
    job.ranking, job.x, job.indices = ranking_of(x.dtype, seeks_greatest), x.data, indices
    job.of_reals, job.seeks_greatest = tc_real_search_for(target.index, x.dtype), seeks_greatest
    job.rows, job.size, job.row_bytes = rows, size_of(x.dtype), length * size_of(x.dtype)
    cdef double cost_ns = rows * (ROW_NS + BYTE_PS * 1e-3 * job.row_bytes * target.slowness)
    cdef Py_ssize_t row
    if job.of_reals != NULL and job.row_bytes >= 4 * SECTION and (rows < 16 or job.row_bytes > LONGEST_SEARCH):
        for row in range(rows):
            indices[row] = search_long_row(job, cost_ns / rows)
            job.x += job.row_bytes
            PyErr_CheckSignals()
        return 0
    cdef int workers = workers_for(rows, cost_ns)
    job.per_task = items_per_task(rows, cost_ns, workers)
    return run_tasks(search_some, &job, ceil_div(rows, job.per_task), cost_ns, workers)
