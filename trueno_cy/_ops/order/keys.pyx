"""Sorts keys, or puts some ranks in place, by splitting them at sampled pivots until NumPy's sort finishes each part.

Splits depend on the keys alone, so what a selection leaves is the same on any target and any number of threads.
"""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt
from libc.stdint cimport INT32_MAX, INT64_MAX

from trueno_cy._array.arrays cimport size_of, type_number_of
from trueno_cy._runtime.kernels cimport (
    TC_float16, TC_float32, TC_float64, TC_int32, TC_int64, TC_uint32, TC_uint64, Target, current_target,
)
from trueno_cy._runtime.threads cimport run_tasks, workers_for

cdef extern from "order/order.h":
    const tc_order* tc_order_for(int target, int dtype)

cdef extern from "numpy/arrayobject.h":
    ctypedef struct PyArray_ArrFuncs:
        void* sort[3]
        void* argsort[3]
    PyArray_ArrFuncs* PyDataType_GetArrFuncs(cnp.dtype dtype)

cnp.import_array()

cdef enum:
    MOST_SAMPLES = 1023
    SORTED_WHOLE = 4096  # keys that a sort hands to NumPy's
    LONGEST_TASK = 1 << 22  # keys that are sorted between two looks for Ctrl-C

cdef PyArray_ArrFuncs* functions[TC_float64 + 1]
for _dtype in range(TC_float64 + 1):
    functions[_dtype] = PyDataType_GetArrFuncs(cnp.PyArray_DescrFromType(type_number_of(_dtype)))


cdef int set_key_type(KeyType* kind, int dtype, int least_size=4) except -1:
    cdef Target target = current_target()
    kind.size = max(size_of(dtype), least_size)
    cdef int integer = TC_int64 if kind.size == 8 else TC_int32
    if dtype in (TC_float16, TC_float32, TC_float64):
        kind.dtype, kind.coding.kind = TC_float64 if kind.size == 8 else TC_float32, TC_REAL_VALUES
    elif dtype == (TC_uint64 if kind.size == 8 else TC_uint32):
        kind.dtype, kind.coding.kind = dtype, TC_UNSIGNED_VALUES
    else:
        kind.dtype, kind.coding.kind = integer, TC_SIGNED_VALUES
    kind.coding.merges_zeros = kind.coding.descends = False
    kind.kernels, kind.copiers = tc_order_for(target.index, integer), target.kernels.copiers
    kind.greatest = INT64_MAX if kind.size == 8 else INT32_MAX
    kind.least = -kind.greatest - 1
    kind.sort_keys, kind.sort_values = <Sort>functions[integer].sort[0], <Sort>functions[kind.dtype].sort[0]
    return 0


cdef Argsort argsort_of(int dtype) noexcept nogil:
    return <Argsort>functions[dtype].argsort[0]


cdef void sort_ranks(int64_t* ranks, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, count):
        if ranks[i] < ranks[i - 1]:
            (<Sort>functions[TC_int64].sort[0])(ranks, count, NULL)
            return


# Keys that all belong between those before them and those after.
cdef struct Part:
    Py_ssize_t first, count
    const int64_t* ranks  # the wanted ones that lie in it
    Py_ssize_t rank_count
    int splits_left  # which bounds the time when pivots keep failing


cdef inline bint is_whole(const Part* part) noexcept nogil:
    return part.splits_left == 0 or part.count <= (SORTED_WHOLE if part.rank_count == ALL_RANKS else SELECTED_WHOLE)


cdef Py_ssize_t pivot_among(const Part* part, Py_ssize_t samples) noexcept nogil:
    """Aim at the middle, or just past ranks that lie together, to leave them in the smaller part."""
    if part.rank_count == ALL_RANKS or 8 * (part.ranks[part.rank_count - 1] - part.ranks[0]) > part.count:
        return samples // 2
    cdef double share = <double>(part.ranks[part.rank_count // 2] - part.first) / part.count
    cdef double margin = 1 + 1.5 * sqrt(samples * share * (1 - share))
    if share < 0.5:
        return min(<Py_ssize_t>(samples * share + margin), samples // 2)
    return max(<Py_ssize_t>(samples * share - margin), samples // 2)


cdef inline Part part_of(const Part* whole, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef Part part = Part(whole.first + first, end - first, NULL, ALL_RANKS if end > first else 0, whole.splits_left - 1)
    cdef Py_ssize_t before
    if whole.rank_count != ALL_RANKS:
        before = ranks_below(whole.ranks, whole.rank_count, part.first)
        part.ranks = whole.ranks + before
        part.rank_count = ranks_below(part.ranks, whole.rank_count - before, whole.first + end)
    return part


cdef void split(const KeyType* kind, char* keys, Part part, Part* halves) noexcept nogil:
    cdef int64_t room[MOST_SAMPLES]
    cdef char* sample = <char*>room
    cdef Py_ssize_t i, samples = min((1 << bit_length(part.count) // 2 - 1) - 1, MOST_SAMPLES), spacing = part.count // samples
    keys += part.first * kind.size
    for i in range(samples):
        set_key(kind, sample, i, key_at(kind, keys, sample_place(i, spacing)))
    kind.sort_keys(sample, samples, NULL)
    i = pivot_among(&part, samples)
    cdef int64_t pivot = key_at(kind, sample, i)
    cdef Py_ssize_t below = kind.kernels.partition(keys, part.count, pivot), equal = 0
    # Copies of a frequent pivot are gathered between the halves, where they are in place.
    if pivot == kind.greatest:
        equal = part.count - below
    elif below == 0 or pivot == key_at(kind, sample, i - 1 if i else 1):
        equal = kind.kernels.partition(keys + below * kind.size, part.count - below, pivot + 1)
    if part.rank_count == ALL_RANKS:
        kind.kernels.decode(kind.coding.kind, keys + below * kind.size, keys + below * kind.size, equal)
    halves[0], halves[1] = part_of(&part, 0, below), part_of(&part, below + equal, part.count)


cdef void finish(const KeyType* kind, char* keys, Part part) noexcept nogil:
    cdef Part halves[2]
    while part.rank_count and not is_whole(&part):
        split(kind, keys, part, halves)
        finish(kind, keys, halves[0])
        part = halves[1]
    keys += part.first * kind.size
    if part.rank_count == ALL_RANKS:  # as floats, since AVX2 has no minimum of 64-bit integers
        kind.kernels.decode(kind.coding.kind, keys, keys, part.count)
        kind.sort_values(keys, part.count, NULL)
    elif part.rank_count:
        kind.sort_keys(keys, part.count, NULL)


cdef void arrange(const KeyType* kind, char* keys, Py_ssize_t count, const int64_t* ranks, Py_ssize_t rank_count) noexcept nogil:
    """Put the keys of these ranks, which ascend, in place. With ALL_RANKS, sort and decode keys that hold no -0.0."""
    finish(kind, keys, Part(0, count, ranks, rank_count, 2 * bit_length(count)))


cdef struct Round:
    const KeyType* kind
    char* keys
    Py_ssize_t longest  # of the parts that one task finishes
    Part* parts
    Part* halves


cdef void split_or_finish(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Round* job = <Round*>context
    cdef Part part = job.parts[index]
    if part.count > job.longest and part.splits_left:
        split(job.kind, job.keys, part, job.halves + 2 * index)
    else:
        finish(job.kind, job.keys, part)


cdef int arrange_long(const KeyType* kind, char* keys, Py_ssize_t count, const int64_t* ranks, Py_ssize_t rank_count) except -1:
    """As `arrange`, on several threads. Each round splits every part that is more than a thread's share."""
    cdef double key_ns = sorting_ns(kind, count) / count if rank_count == ALL_RANKS else 0.1 * kind.size
    cdef int workers = workers_for(count, key_ns * count)
    cdef Py_ssize_t i, shares = workers if workers & (workers - 1) == 0 else 2 << bit_length(workers), parts = 1, left = count
    cdef Part whole = Part(0, count, ranks, rank_count, 2 * bit_length(count))
    cdef Round job = Round(kind, keys, min(max(count // shares * 3 // 2, 1024), <Py_ssize_t>LONGEST_TASK), &whole, NULL)
    owners = []
    while parts:
        PyErr_CheckSignals()
        owners.append(np.zeros(2 * parts * sizeof(Part), np.uint8))
        job.halves = <Part*>cnp.PyArray_DATA(<cnp.ndarray>owners[len(owners) - 1])
        run_tasks(split_or_finish, &job, parts, key_ns * left, workers if parts > 1 else 1)
        job.parts, left, i, parts = job.halves, 0, 2 * parts, 0
        for i in range(i):
            if job.halves[i].rank_count:
                job.parts[parts] = job.halves[i]
                parts, left = parts + 1, left + job.halves[i].count
    return 0
