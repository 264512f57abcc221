"""`sort` and `partition`. Only zeros can show whether a sort of numbers is stable, and these keep their order."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from trueno_cy._array.arrays cimport Array, from_ndarray
from trueno_cy._array.layout cimport Space
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.allocator cimport CACHED_FROM, begin_caching, end_caching
from trueno_cy._runtime.kernels cimport TC_int64, TC_uint64
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .keys cimport (
    ALL_RANKS, SELECTED_WHOLE, TC_HAS_NEGATIVE_ZERO, TC_REAL_VALUES, KeyType, are_in_order, arrange, arrange_long,
    as_integers, find_bounds, key_at, set_key, set_key_type, sorting_ns, suits_counting,
)
from .lines cimport (
    Lines, Tile, are_rows, is_long, load, load_long, only, open_lines, plan_tile, space_of, start_of, store, store_long,
    suits_network, tile_at,
)
from .tally cimport Tally, tally_of

cdef extern from "numpy/arrayobject.h":
    object PyArray_NewLikeArray(cnp.ndarray prototype, int order, void* dtype, bint keeps_type)

cnp.import_array()

cdef enum:
    LONGEST_COPY = 1 << 17  # elements of a line that one thread takes


cdef struct Job:
    KeyType kind
    Lines source, target
    const int64_t* ranks
    Py_ssize_t rank_count
    bint as_numpy  # leaves zeros as NumPy's default sort does on this CPU
    bint works_in_target
    Tile tile
    Py_ssize_t tile_bytes
    Scratch scratch


cdef Py_ssize_t take_signs(const KeyType* kind, char* keys, Py_ssize_t count, uint8_t* signs) noexcept nogil:
    """Make every zero positive, keep a bit for the sign of each, and count them."""
    cdef Py_ssize_t i, zeros = 0
    cdef int64_t key
    memset(signs, 0, count // 8 + 1)
    for i in range(count):
        key = key_at(kind, keys, i)
        if key == 0 or key == -1:
            signs[zeros >> 3] |= (key & 1) << (zeros & 7)
            set_key(kind, keys, i, 0)
            zeros += 1
    return zeros


cdef void put_signs(const KeyType* kind, char* values, Py_ssize_t count, const uint8_t* signs, Py_ssize_t zeros) noexcept nogil:
    cdef Py_ssize_t i, first = 0
    while zeros and first < count:  # floats below zero are negative integers too
        i = (first + count) // 2
        first, count = (i + 1, count) if key_at(kind, values, i) < 0 else (first, i)
    for i in range(zeros):
        set_key(kind, values, first + i, kind.least if signs[i >> 3] >> (i & 7) & 1 else 0)


cdef void sort_line(const Job* job, char* keys, int flags, uint8_t* signs) noexcept nogil:
    cdef const KeyType* kind = &job.kind
    cdef Py_ssize_t count = job.source.length, zeros = 0
    cdef int64_t[2] ends
    if kind.coding.kind != TC_REAL_VALUES and count > SELECTED_WHOLE:
        find_bounds(kind, ends, keys, count)
        if suits_counting(ends, count):
            kind.kernels.counting_sort(keys, count, ends)
            kind.kernels.decode(kind.coding.kind, keys, keys, count)
            return
    if job.rank_count != ALL_RANKS:
        arrange(kind, keys, count, job.ranks, job.rank_count)
        kind.kernels.decode(kind.coding.kind, keys, keys, count)
        return
    if flags & TC_HAS_NEGATIVE_ZERO and job.as_numpy:
        kind.kernels.decode(kind.coding.kind, keys, keys, count)
        kind.sort_values(keys, count, NULL)
        return
    if flags & TC_HAS_NEGATIVE_ZERO:
        zeros = take_signs(kind, keys, count, signs)
    if are_in_order(kind, keys, count):
        kind.kernels.decode(kind.coding.kind, keys, keys, count)
    else:
        arrange(kind, keys, count, NULL, ALL_RANKS)
    put_signs(kind, keys, count, signs, zeros)


cdef void sort_tile(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const KeyType* kind = &job.kind
    cdef Tile tile = tile_at(&job.tile, &job.source, index, share_of(&job.scratch, worker))
    cdef uint8_t* signs = <uint8_t*>tile.data + job.tile_bytes
    cdef Py_ssize_t line
    if tile.has_columns:
        if not load(&job.source, kind, &tile) & TC_HAS_NEGATIVE_ZERO:
            kind.kernels.sort_columns(tile.data, tile.stride, tile.length, tile.count)
            kind.kernels.decode(kind.coding.kind, tile.data, tile.data, tile.length * tile.stride // kind.size)
            store(&job.target, &tile)
            return
        tile.has_columns, tile.stride = False, tile.length * kind.size
    if job.works_in_target:
        tile.data, tile.stride = start_of(&job.target, tile.first), job.target.across.strides[0]
    cdef int flags = load(&job.source, kind, &tile)
    for line in range(tile.count):
        sort_line(job, tile.data + line * tile.stride, flags, signs)
    if not job.works_in_target:
        store(&job.target, &tile)


cdef int sort_long_line(const Job* job, Py_ssize_t line, bint in_place) except -1:
    """In place, Ctrl-C must leave every element in the array, so only the splitting heeds it."""
    cdef const KeyType* kind = &job.kind
    cdef KeyType splitting = as_integers(kind) if in_place else job.kind
    cdef Py_ssize_t count = job.source.length, zeros = 0
    cdef Scratch copy, signs
    cdef bint is_sort = job.rank_count == ALL_RANKS, are_keys = True
    cdef int flags
    if job.works_in_target:
        copy.data = start_of(&job.target, line)
    else:
        _copy = reserve(&copy, count * kind.size, 1)
    _signs = reserve(&signs, count // 8 + 1 if is_sort else 0, 1)
    cdef Tile tile = Tile(copy.data, 0, line, 1, 0, count, False)
    if in_place:
        with nogil:
            flags = load(&job.source, kind, &tile)
    else:
        flags = load_long(&job.source, kind, line, tile.data)
    try:
        with nogil:
            if is_sort and flags & TC_HAS_NEGATIVE_ZERO:
                if job.as_numpy:
                    sort_line(job, tile.data, flags, NULL)
                    are_keys = False
                else:
                    zeros = take_signs(kind, tile.data, count, <uint8_t*>signs.data)
        if are_keys and not (is_sort and are_in_order(kind, tile.data, count)):
            arrange_long(&splitting, tile.data, count, job.ranks, job.rank_count)
            are_keys = in_place or not is_sort
    finally:
        with nogil:
            kind.kernels.decode(kind.coding.kind, tile.data, tile.data, count * are_keys)
    with nogil:
        put_signs(kind, tile.data, count, <uint8_t*>signs.data, zeros)
        if in_place and not job.works_in_target:
            store(&job.target, &tile)
    return 0 if in_place or job.works_in_target else store_long(&job.target, line, tile.data)


cdef object new_like(cnp.ndarray a, int order):
    earlier = begin_caching() if cnp.PyArray_NBYTES(a) >= CACHED_FROM else None
    try:
        return PyArray_NewLikeArray(a, order, NULL, False)
    finally:
        end_caching(earlier)


cpdef object sort(cnp.ndarray a, int axis, ranks, bint in_place, bint as_numpy):
    """Sort numbers along an axis, or in C order if that is -1. With `ranks`, an ascending int64 vector, only partition them."""
    cdef Array source, target
    cdef Space space
    cdef Job job
    cdef Lines counted
    cdef Tally tally
    cdef Py_ssize_t line
    cdef cnp.ndarray result = a if in_place else new_like(a, cnp.NPY_CORDER if axis < 0 else cnp.NPY_KEEPORDER)
    if cnp.PyArray_SIZE(a) == 0:
        return result
    from_ndarray(&source, a)
    from_ndarray(&target, result)
    space_of(&space, &source, axis < 0)
    set_key_type(&job.kind, source.dtype)
    open_lines(&job.source, &source, &space, only(axis), job.kind.dtype, &job.kind, False)
    open_lines(&job.target, &target, &space, only(axis), job.kind.dtype, &job.kind, True)
    job.ranks = NULL if ranks is None else <int64_t*>cnp.PyArray_DATA(<cnp.ndarray>ranks)
    job.rank_count, job.as_numpy = ALL_RANKS if ranks is None else len(ranks), as_numpy
    job.works_in_target = are_rows(&job.target) and cnp.PyArray_ISALIGNED(result)

    if is_long(&job.source, LONGEST_COPY):
        open_lines(&counted, &target, &space, only(axis), TC_uint64 if source.dtype == TC_uint64 else TC_int64, &job.kind, True)
        for line in range(job.source.count):
            PyErr_CheckSignals()
            if (tally := tally_of(&source, &space, only(axis), line, 8)) is not None:
                tally.write_sorted(&counted, not in_place)
            else:
                sort_long_line(&job, line, in_place)
        return result

    cdef double cost_ns = job.source.count * (sorting_ns(&job.kind, job.source.length) if ranks is None else 20.0 + 0.5 * job.source.length)
    cdef int workers = workers_for(job.source.count, cost_ns)
    # A partition must not depend on the target, so it may use the network only where it would sort anyway.
    cdef bint uses_network = suits_network(&job.source, &job.kind, 128, 8) and (ranks is None or job.source.length <= SELECTED_WHOLE)
    job.tile_bytes = plan_tile(&job.tile, &job.source, uses_network, workers)
    _owner = reserve(&job.scratch, job.tile_bytes + job.source.length // 8 + 1, workers)
    run_tasks(sort_tile, &job, ceil_div(job.source.count, job.tile.count), cost_ns, workers)
    return result
