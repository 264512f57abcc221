"""`unique`: by counting for integers of a narrow range, and else from the runs of a sorted copy."""

import numpy as np

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from trueno_cy._array.arrays cimport Array, array_if_listed, from_ndarray, new_array
from trueno_cy._array.layout cimport Space
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.fast_arguments cimport bind
from trueno_cy._runtime.kernels cimport TC_float16, TC_int64
from trueno_cy._runtime.threads cimport ceil_div

from .lines cimport CHUNK, only, run_chunks, space_of
from .ranking cimport argsort
from .sorting cimport sort
from .tally cimport Tally, tally_of

cnp.import_array()

cdef enum:
    WORTH_COUNTING = 8192

ctypedef fused Element:  # integers need only be told apart
    float
    double
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef struct Runs:
    const char* sorted
    Py_ssize_t count, size
    bint is_real
    int64_t* runs_before  # each chunk; first, those that start in the one before it
    char* values  # NULL while the runs are counted
    int64_t* starts
    int64_t* lengths  # within the chunk where each run starts
    int64_t* carried  # into each chunk, by a run that starts before it
    const int64_t* order
    int64_t* inverse


cdef inline bint starts_run(const Element* x, Py_ssize_t i) noexcept nogil:
    """The NaNs at the end are one run."""
    return i == 0 or (x[i] != x[i - 1]) & (x[i - 1] == x[i - 1])


cdef inline void scan(const Runs* job, const Element* x, Py_ssize_t chunk) noexcept nogil:
    cdef Py_ssize_t i, first = chunk * CHUNK, end = min(first + CHUNK, job.count), run = 0
    cdef Element* values = <Element*>job.values
    cdef int64_t* starts = job.starts
    cdef int64_t* lengths = job.lengths
    cdef Py_ssize_t length = 0, is_first
    if values == NULL:
        for i in range(first, end):
            run += starts_run(x, i)
        job.runs_before[chunk + 1] = run
        return
    # Going backwards, each element overwrites the entry of its run, with no branch. The first of the run has the last word.
    run, i = job.runs_before[chunk + 1] - 1, end
    while run >= job.runs_before[chunk]:
        i, length = i - 1, length + 1
        is_first = starts_run(x, i)
        values[run] = x[i]
        if starts:
            starts[run] = i
        if lengths:
            lengths[run] = length
        run, length = run - is_first, length & (is_first - 1)
    job.carried[chunk] = i - first
    for i in range(first, end if job.inverse else first):
        run += starts_run(x, i)
        job.inverse[job.order[i]] = run


cdef void scan_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef const Runs* job = <Runs*>context
    if job.is_real and job.size == 8:
        scan(job, <const double*>job.sorted, chunk)
    elif job.is_real:
        scan(job, <const float*>job.sorted, chunk)
    elif job.size == 8:
        scan(job, <const uint64_t*>job.sorted, chunk)
    elif job.size == 4:
        scan(job, <const uint32_t*>job.sorted, chunk)
    elif job.size == 2:
        scan(job, <const uint16_t*>job.sorted, chunk)
    else:
        scan(job, <const uint8_t*>job.sorted, chunk)


cdef inline int64_t* integers_of(cnp.ndarray array) noexcept:
    return NULL if array is None else <int64_t*>array.data


cdef inline object new_vector(Py_ssize_t length):
    return new_array(TC_int64, 1, &length, NULL)


cdef bint has_both_zeros(in_order) except -1:
    values, zero = in_order.ravel(), in_order.dtype.type(0)
    first, end = values.searchsorted(zero), values.searchsorted(zero, "right")
    return end - first > 1 and 0 < np.count_nonzero(np.signbit(values[first:end])) < end - first


cdef list from_runs(cnp.ndarray a, bint with_index, inverse, bint with_counts, bint as_numpy):
    cdef Runs job
    cdef Py_ssize_t i, count, chunks = ceil_div(cnp.PyArray_SIZE(a), CHUNK)
    order = None
    if (with_index or inverse is not None) and (order := argsort(a, -1, False)) is None:
        return None
    cdef cnp.ndarray in_order = sort(a, -1, None, False, as_numpy) if order is None else a.take(order)
    if as_numpy and inverse is not None and not with_index and cnp.PyArray_ISFLOAT(a) and has_both_zeros(in_order):
        return None  # which of them NumPy's unstable argsort puts first depends on the CPU
    before = new_vector(2 * chunks + 1)
    job = Runs(in_order.data, cnp.PyArray_SIZE(a), cnp.PyArray_ITEMSIZE(a), cnp.PyArray_ISFLOAT(a), integers_of(before), NULL, NULL,
               NULL, integers_of(before) + chunks + 1, integers_of(order), integers_of(inverse))
    run_chunks(scan_chunk, &job, job.count, 0.4)
    job.runs_before[0] = 0
    for i in range(chunks):
        job.runs_before[i + 1] += job.runs_before[i]
    count = job.runs_before[chunks]
    cdef cnp.ndarray values = in_order if in_order.ndim == 1 and count == job.count else np.empty(count, a.descr)
    starts, lengths = new_vector(count) if with_index else None, new_vector(count) if with_counts else None
    job.values, job.starts, job.lengths = values.data, integers_of(starts), integers_of(lengths)
    run_chunks(scan_chunk, &job, job.count, 1)

    results = [values]
    if with_index:
        results.append(order.take(starts))
    if inverse is not None:
        results.append(inverse)
    for i in range(1, chunks if with_counts else 0):
        job.lengths[job.runs_before[i] - 1] += job.carried[i]
    return results + [lengths] if with_counts else results


cpdef object unique(cnp.ndarray a, bint with_index, bint with_inverse, bint with_counts, bint numpy_compat):
    """Return None to leave the call to NumPy."""
    cdef Array array
    cdef Space space
    cdef Tally tally = None
    if not from_ndarray(&array, a) or array.ndim == 0 or cnp.PyArray_SIZE(a) == 0:
        return None
    if cnp.PyArray_ISFLOAT(a) and (array.swapped or array.dtype == TC_float16):
        return None
    inverse = new_array(TC_int64, array.ndim, array.shape, NULL) if with_inverse else None
    if cnp.PyArray_SIZE(a) >= WORTH_COUNTING:
        space_of(&space, &array, with_index or with_inverse)
        tally = tally_of(&array, &space, only(-1), 0, 1)
    if tally is None:
        results = from_runs(a, with_index, inverse, with_counts, numpy_compat)
    else:
        results = tally.distinct(with_index, inverse, with_counts)
        results[0] = results[0].astype(a.descr, copy=False)
    return None if results is None else tuple(results) if len(results) > 1 else results[0]


cdef class UniqueOperation(Operation):
    """The fast path: an array or a list, and the options that ask for more results."""

    def __cinit__(self):
        self.possible_errors = 0

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[4]
        cdef bint[4] wants
        cdef int i
        if not bind(given, ("ar", "return_index", "return_inverse", "return_counts"), 4, arguments, positional, keywords):
            return None
        for i in range(1, 4):
            if given[i] != NULL and type(<object>given[i]) is not bool:
                return None
            wants[i] = given[i] != NULL and <object>given[i]
        a = None if given[0] == NULL else array_if_listed(<object>given[0])
        if not cnp.PyArray_CheckExact(a):
            return None
        results = unique(a, wants[1], wants[2], wants[3], numpy_compat)
        return run_numpy_func(self, arguments, positional, keywords, numpy_compat) if results is None else results
