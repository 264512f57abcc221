"""Medians and quantiles.

Short lines are sorted side by side by a network. A longer one is copied and partitioned, and a very long one sampled.
"""

import sys

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals, PyErr_WarnEx
from cpython.object cimport PyObject
from libc.math cimport ceil, floor, rint
from libc.stdint cimport UINT64_MAX, int64_t
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport Array, array_if_listed, from_ndarray, index_of_axis, scalar_if_0d, size_of
from trueno_cy._array.layout cimport Space, allocate
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._dispatch.dispatcher cimport Operation, run_numpy_func
from trueno_cy._dispatch.fast_arguments cimport bind, is_absent
from trueno_cy._runtime.fp_flags cimport UNDERFLOW, set_flags, take_flags
from trueno_cy._runtime.kernels cimport TC_float64, TC_int8, TC_int16, TC_int32, TC_int64
from trueno_cy._runtime.threads cimport (
    ceil_div, run_tasks, tc_enter_default_mode, tc_restore_mode, workers_for,
)

from .keys cimport (
    TC_HAS_NAN, TC_REAL_VALUES, KeyType, arrange, arrange_long, fetch_add, key_at, ranks_below, set_key, set_key_type,
    sort_ranks, tc_blend,
)
from .lines cimport (
    Lines, Tile, is_long, load, load_long, only, open_lines, plan_tile, space_of, suits_network, tile_at,
)
from .sampling cimport Bracket, Brackets, bracket_all, bracket_shares, bracket_with

cnp.import_array()

cdef enum:
    BATCH = 256  # results that are blended at once
    LONGEST_COPY = 1 << 18  # elements of a line that one thread takes

cdef enum Rule:
    # Those that pick one element come first.
    LOWER, HIGHER, NEAREST, INVERTED_CDF, CLOSEST, MEDIAN, LINEAR, MIDPOINT, AVERAGED, PLOTTING

# NumPy's methods: a rule, and Hyndman and Fan's alpha and beta for the plotting positions.
METHODS = {
    "inverted_cdf": (INVERTED_CDF, 0, 0),
    "averaged_inverted_cdf": (AVERAGED, 0, 0),
    "closest_observation": (CLOSEST, 0, 0),
    "interpolated_inverted_cdf": (PLOTTING, 0, 1),
    "hazen": (PLOTTING, 0.5, 0.5),
    "weibull": (PLOTTING, 0, 0),
    "linear": (LINEAR, 0, 0),
    "median_unbiased": (PLOTTING, 1.0 / 3, 1.0 / 3),
    "normal_unbiased": (PLOTTING, 0.375, 0.375),
    "lower": (LOWER, 0, 0),
    "higher": (HIGHER, 0, 0),
    "midpoint": (MIDPOINT, 0, 0),
    "nearest": (NEAREST, 0, 0),
}
DISCRETE = frozenset([name for name, method in METHODS.items() if method[0] < MEDIAN])


cdef struct Job:
    Rule rule
    double alpha, beta
    bint is_single  # the shares are float32, and so is NumPy's arithmetic on them
    const double* shares
    Py_ssize_t share_count
    bint skips_nan
    tc_blend blend
    KeyType kind
    Lines lines
    Tile tile
    Py_ssize_t tile_bytes
    Scratch scratch
    char* results  # a row for each share
    int result_dtype, result_size
    int64_t empty_lines
    bint first_is_empty, is_irregular


cdef struct Position:
    Py_ssize_t lower, upper
    double fraction


cdef struct Batch:
    int64_t lower[BATCH]
    int64_t upper[BATCH]
    double fractions[BATCH]


cdef inline double rounded(const Job* job, double x) noexcept nogil:
    return <float>x if job.is_single else x


cdef inline Position position_of(const Job* job, double q, Py_ssize_t count) noexcept nogil:
    """Say where a quantile lies among `count` sorted numbers. Each rounding is NumPy's, for it can change the rank."""
    cdef double x, below, fraction
    cdef Py_ssize_t rank
    if job.rule == MEDIAN:
        return Position((count - 1) // 2, count // 2, 0.5)
    if job.rule == PLOTTING:
        x = rounded(job, rounded(job, job.alpha) + rounded(job, q * rounded(job, 1 - job.alpha - job.beta)))
        x = rounded(job, rounded(job, rounded(job, count * q) + x) - 1)
    elif job.rule in (INVERTED_CDF, CLOSEST, AVERAGED):
        x = rounded(job, rounded(job, rounded(job, count * q) - 1) - (0.5 if job.rule == CLOSEST else 0))
    else:
        x = rounded(job, (count - 1) * q)
    below = floor(x)

    if job.rule < MEDIAN:
        rank = <Py_ssize_t>(below if job.rule == LOWER else rint(x) if job.rule == NEAREST else ceil(x))
        rank += job.rule == CLOSEST and x == below and rank % 2 == 0
        rank = max(min(rank, count - 1), 0)
        return Position(rank, rank, 0)
    # At the ends the fraction can only change the sign of a zero.
    fraction = x + 1 if x >= count - 1 else x if x < 0 else x - below
    if job.rule == MIDPOINT:
        fraction = 0 if x == below else 0.5
    elif job.rule == AVERAGED:
        fraction = 0.5 if fraction == 0 else 1
    rank = count - 1 if x >= count - 1 else 0 if x < 0 else <Py_ssize_t>below
    return Position(rank, rank + (0 <= x < count - 1), min(fraction, 2))


cdef inline Py_ssize_t usable(Job* job, Py_ssize_t line, Py_ssize_t numbers, int64_t* empty_lines) noexcept nogil:
    """Return how many of a line's numbers count, or 0 if its results are NaN."""
    if numbers == 0 and job.skips_nan:
        empty_lines[0] += 1
        if line == 0:
            job.first_is_empty = True
    return numbers if job.skips_nan or numbers == job.lines.length else 0


cdef void write_results(Job* job, char* results, Batch* batch, const char* lower, const char* upper, Py_ssize_t count) noexcept nogil:
    """`lower` and `upper` are keys, and may lie in the batch."""
    cdef const KeyType* kind = &job.kind
    kind.kernels.decode(kind.coding.kind, <char*>batch.lower, lower, count)
    if job.rule >= MEDIAN:
        kind.kernels.decode(kind.coding.kind, <char*>batch.upper, upper, count)
        if kind.kernels.blend(&job.blend, results, <char*>batch.lower, <char*>batch.upper, batch.fractions, count):
            job.is_irregular = True
    elif job.result_dtype == kind.dtype:
        memcpy(results, batch.lower, count * kind.size)
    else:
        kind.copiers.convert[kind.dtype][job.result_dtype](results, <char*>batch.lower, count)


cdef void sort_tile(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef const KeyType* kind = &job.kind
    cdef Tile tile = tile_at(&job.tile, &job.lines, index, share_of(&job.scratch, worker))
    cdef bint has_nan = load(&job.lines, kind, &tile) & TC_HAS_NAN
    cdef int64_t[BATCH] counts
    cdef int64_t empty_lines = 0
    cdef Py_ssize_t i, share
    cdef Position at
    cdef Batch batch
    cdef char* results
    kind.kernels.sort_columns(tile.data, tile.stride, tile.length, tile.count)
    if has_nan:
        kind.kernels.count_nans(<char*>batch.lower, tile.data, tile.stride, tile.length, tile.count)
        for i in range(tile.count):
            counts[i] = usable(job, tile.first + i, tile.length - key_at(kind, <char*>batch.lower, i), &empty_lines)
        if empty_lines:
            fetch_add(&job.empty_lines, empty_lines)
    for share in range(job.share_count):
        results = job.results + (share * job.lines.count + tile.first) * job.result_size
        if not has_nan:
            at = position_of(job, job.shares[share], tile.length)
            for i in range(tile.count if job.rule > MEDIAN else 0):
                batch.fractions[i] = at.fraction
            write_results(job, results, &batch, tile.data + at.lower * tile.stride, tile.data + at.upper * tile.stride, tile.count)
            continue
        for i in range(tile.count):
            at = position_of(job, job.shares[share], counts[i]) if counts[i] else Position(tile.length - 1, tile.length - 1, 0)
            set_key(kind, <char*>batch.lower, i, key_at(kind, tile.data + at.lower * tile.stride, i))
            set_key(kind, <char*>batch.upper, i, key_at(kind, tile.data + at.upper * tile.stride, i))
            batch.fractions[i] = at.fraction
        write_results(job, results, &batch, <char*>batch.lower, <char*>batch.upper, tile.count)


cdef Py_ssize_t list_ranks(const Job* job, Py_ssize_t numbers, int64_t* ranks) noexcept nogil:
    cdef Py_ssize_t share, count = job.share_count if numbers else 0
    cdef Position at
    for share in range(count):
        at = position_of(job, job.shares[share], numbers)
        ranks[2 * share], ranks[2 * share + 1] = at.lower, at.upper
    sort_ranks(ranks, 2 * count)
    return 2 * count


cdef inline int64_t key_of_rank(const KeyType* kind, const Brackets* brackets, int64_t rank) noexcept nogil:
    cdef const Bracket* bracket = bracket_with(brackets, rank)
    rank -= bracket.inside_first
    return key_at(kind, bracket.inside, rank) if 0 <= rank < bracket.inside_count else bracket.ends[rank >= 0]


cdef void write_line(Job* job, Py_ssize_t line, const Brackets* brackets, Py_ssize_t numbers) noexcept nogil:
    """The wanted ranks are in place within the brackets."""
    cdef const KeyType* kind = &job.kind
    cdef Py_ssize_t i, first = 0, count, size = job.result_size
    cdef Position at = Position(0, 0, 0)
    cdef Batch batch
    cdef double[BATCH] results
    while first < job.share_count:
        count = min(job.share_count - first, <Py_ssize_t>BATCH)
        for i in range(count):
            if numbers:
                at = position_of(job, job.shares[first + i], numbers)
            set_key(kind, <char*>batch.lower, i, key_of_rank(kind, brackets, at.lower) if numbers else kind.kernels.nan_key)
            set_key(kind, <char*>batch.upper, i, key_of_rank(kind, brackets, at.upper) if numbers else kind.kernels.nan_key)
            batch.fractions[i] = at.fraction
        write_results(job, <char*>results, &batch, <char*>batch.lower, <char*>batch.upper, count)
        for i in range(count):
            memcpy(job.results + ((first + i) * job.lines.count + line) * size, <char*>results + i * size, size)
        first += count


cdef void select_in_tile(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef const KeyType* kind = &job.kind
    cdef Tile tile = tile_at(&job.tile, &job.lines, index, share_of(&job.scratch, worker))
    cdef int64_t* ranks = <int64_t*>(tile.data + job.tile_bytes)
    cdef bint has_nan = load(&job.lines, kind, &tile) & TC_HAS_NAN
    cdef Py_ssize_t line, numbers
    cdef int64_t empty_lines = 0
    cdef Brackets brackets
    for line in range(tile.first, tile.first + tile.count):
        numbers = kind.kernels.partition(tile.data, tile.length, kind.kernels.nan_key) if has_nan else tile.length
        numbers = usable(job, line, numbers, &empty_lines)
        arrange(kind, tile.data, numbers, ranks, list_ranks(job, numbers, ranks))
        bracket_all(&brackets, tile.data, numbers)
        write_line(job, line, &brackets, numbers)
        tile.data += tile.stride
    if empty_lines:
        fetch_add(&job.empty_lines, empty_lines)


cdef bint are_bracketed(const Brackets* brackets, const int64_t* ranks, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i
    for i in range(count):
        if bracket_with(brackets, ranks[i]) == NULL:
            return False
    return True


cdef int select_in_long_line(Job* job, Py_ssize_t line, const double[::1] ascending_shares, int64_t[:, ::1] lists) except -1:
    cdef const KeyType* kind = &job.kind
    cdef int64_t* ranks = &lists[0, 0]
    cdef Py_ssize_t i, j, first, inside, count = 0, numbers = job.lines.length
    cdef int64_t ignored = 0
    cdef Brackets brackets
    cdef const Bracket* bracket
    cdef Scratch copy
    owner = bracket_shares(&brackets, &job.lines, kind, line, ascending_shares)
    if owner is not None:
        count = list_ranks(job, usable(job, line, brackets.numbers, &ignored), ranks)
    if owner is None or not are_bracketed(&brackets, ranks, count):
        owner = reserve(&copy, numbers * kind.size, 1)
        if load_long(&job.lines, kind, line, copy.data) & TC_HAS_NAN:
            with nogil:
                numbers = kind.kernels.partition(copy.data, numbers, kind.kernels.nan_key)
        bracket_all(&brackets, copy.data, numbers)
    numbers = usable(job, line, brackets.numbers, &job.empty_lines)
    count = list_ranks(job, numbers, ranks)
    for i in range(brackets.count):
        bracket = &brackets.each[i]
        first = ranks_below(ranks, count, bracket.inside_first)
        inside = ranks_below(ranks, count, bracket.inside_first + bracket.inside_count) - first
        for j in range(inside):
            lists[1, j] = ranks[first + j] - bracket.inside_first
        if inside:
            arrange_long(kind, bracket.inside, bracket.inside_count, &lists[1, 0], inside)
    write_line(job, line, &brackets, numbers)
    return 0


cdef int run_job(Job* job) except -1:
    cdef double cost_ns = job.lines.count * (0.1 * job.kind.size * job.lines.length + 4.0 * job.share_count)
    cdef bint uses_network = suits_network(&job.lines, &job.kind, 64, 24)
    cdef int workers = workers_for(job.lines.count, cost_ns)
    if not is_long(&job.lines, LONGEST_COPY):
        job.tile_bytes = ceil_div(plan_tile(&job.tile, &job.lines, uses_network, workers), 8) * 8
        _owner = reserve(&job.scratch, job.tile_bytes + 16 * job.share_count, workers)
        return run_tasks(sort_tile if uses_network else select_in_tile, job, ceil_div(job.lines.count, job.tile.count), cost_ns, workers)
    ascending, lists = np.empty(job.share_count), np.empty((2, 2 * job.share_count), np.int64)
    memcpy(cnp.PyArray_DATA(ascending), job.shares, 8 * job.share_count)
    ascending.sort()
    mode = tc_enter_default_mode()
    try:
        for line in range(job.lines.count):
            PyErr_CheckSignals()
            select_in_long_line(job, line, ascending, lists)
    finally:
        tc_restore_mode(mode)
    return 0


cdef object reduce_lines(Job* job, const Array* array, unsigned long long axes, bint has_share_axis, bint numpy_compat):
    """Return the results, with the kept axes in the array's order in memory. None leaves an odd case to NumPy."""
    cdef Space space, kept
    cdef int i, axis, bits = 8 * size_of(array.dtype)
    cdef int[64] new_axes
    space_of(&space, array, False)
    set_key_type(&job.kind, array.dtype)
    open_lines(&job.lines, array, &space, axes, job.kind.dtype, &job.kind, False)
    kept.ndim, kept.size, kept.shape[0] = has_share_axis, job.lines.count, job.share_count
    for axis in range(space.ndim):
        if not axes >> axis & 1:
            new_axes[axis], kept.shape[kept.ndim] = kept.ndim, space.shape[axis]
            kept.ndim += 1
    i = 0
    for axis in space.order[:space.ndim]:
        if not axes >> axis & 1:
            kept.order[i] = new_axes[axis]
            i += 1
    if has_share_axis:
        kept.order[i] = 0
    results = allocate(&kept, job.result_dtype)

    job.results, job.result_size = cnp.PyArray_BYTES(<cnp.ndarray>results), size_of(job.result_dtype)
    job.empty_lines, job.first_is_empty, job.is_irregular = 0, False, False
    job.blend.kind, job.blend.is_mean, job.blend.result_bits = job.kind.coding.kind, job.rule == MEDIAN, 8 * job.result_size
    job.blend.gap_bits = bits if job.blend.kind == TC_REAL_VALUES else 64
    job.blend.fraction_bits = min(job.blend.result_bits, 32 if job.is_single else 64)
    job.blend.never_decreases = job.blend.kind != TC_REAL_VALUES and not numpy_compat
    job.blend.widest_gap = UINT64_MAX >> 65 - bits if array.dtype in (TC_int8, TC_int16, TC_int32, TC_int64) else UINT64_MAX
    run_job(job)
    if not job.is_irregular or numpy_compat:  # comparisons with NaN set the others
        set_flags(take_flags() & UNDERFLOW)
    if not numpy_compat:
        return results
    if job.is_irregular:
        return None
    warn_of_empty_lines(job.empty_lines)
    return results


cdef int warn_of_empty_lines(Py_ssize_t count) except -1:
    """Warn once for each, as NumPy does, at the first line outside this package."""
    cdef Py_ssize_t level = 1
    frame = sys._getframe() if count else None
    while frame is not None and str(frame.f_globals.get("__name__")).startswith("trueno_cy."):
        frame, level = frame.f_back, level + 1
    for _ in range(count):
        PyErr_WarnEx(RuntimeWarning, b"All-NaN slice encountered", level)
        PyErr_CheckSignals()
    return 0


cdef unsigned long long bits_of(tuple axes) except? 0:
    return sum([1 << axis for axis in axes])


cdef object medians_of(const Array* array, unsigned long long axes, bint skips_nan, bint numpy_compat):
    cdef Job job
    cdef double half = 0.5
    job.rule, job.is_single, job.shares, job.share_count, job.skips_nan = MEDIAN, False, &half, 1, skips_nan
    set_key_type(&job.kind, array.dtype)
    job.result_dtype = array.dtype if job.kind.coding.kind == TC_REAL_VALUES else TC_float64
    return reduce_lines(&job, array, axes, False, numpy_compat)


def medians(cnp.ndarray a not None, tuple axes not None, bint skips_nan, bint numpy_compat):
    """`a` holds numbers, and is not empty."""
    cdef Array array
    from_ndarray(&array, a)
    return medians_of(&array, bits_of(axes), skips_nan, numpy_compat)


def quantiles(cnp.ndarray a not None, tuple axes not None, const double[::1] shares, bint is_single, str method, dtype,
              bint skips_nan, bint numpy_compat):
    """Return a result of this dtype for each share along a new first axis, and whether the first line is all NaN."""
    cdef Array array, result
    cdef Job job
    from_ndarray(&array, a)
    from_ndarray(&result, np.empty(0, dtype))
    job.rule, job.alpha, job.beta = METHODS[method]
    job.is_single, job.shares, job.share_count, job.skips_nan = is_single, &shares[0], shares.shape[0], skips_nan
    job.result_dtype = result.dtype
    return reduce_lines(&job, &array, bits_of(axes), True, numpy_compat), job.first_is_empty


cdef class MedianOperation(Operation):
    """The fast path: an array or a list, over all axes or one."""

    cdef public bint _skips_nan

    cdef object run_fast(self, PyObject** arguments, Py_ssize_t positional, tuple keywords, bint numpy_compat):
        cdef PyObject* given[2]
        cdef Array array
        cdef int axis = -1
        if not bind(given, ("a", "axis"), 2, arguments, positional, keywords) or given[0] == NULL:
            return None
        a = array_if_listed(<object>given[0])
        if not (cnp.PyArray_CheckExact(a) and from_ndarray(&array, a) and cnp.PyArray_SIZE(a)):
            return None
        if not is_absent(given[1]) and (axis := index_of_axis(<object>given[1], array.ndim)) < 0:
            return None
        if axis >= 0 and array.ndim > 2 and not cnp.PyArray_IS_C_CONTIGUOUS(a):  # the slow path knows NumPy's layout
            return None
        results = medians_of(&array, only(axis), self._skips_nan, numpy_compat)
        return run_numpy_func(self, arguments, positional, keywords, True) if results is None else scalar_if_0d(results)
