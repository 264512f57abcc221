"""`argsort`, `argpartition` and `top_k`. Among equal elements the lowest index comes first."""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport Array, from_ndarray, new_array, size_of
from trueno_cy._array.layout cimport Space
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.kernels cimport TC_float16, TC_int64, tc_patch
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .keys cimport (
    KeyType, argsort_of, arrange, arrange_long, as_integers, bit_length, key_at, set_key_type, sorting_ns,
)
from .lines cimport (
    CHUNK, Lines, Tile, are_rows, chunk_of, is_long, load, load_long, only, open_lines, plan_tile, space_of, start_of,
    store, store_long, tile_at,
)
from .sampling cimport take_sample
from .tags cimport Tags, order_keys, order_long_keys
from .tally cimport Tally, tally_of

cnp.import_array()

cdef enum:
    LONGEST_COPY = 1 << 16  # elements of a line that one thread takes
    LONGEST_NARROW_TAGS = 1 << 12  # beyond which too many would tie in 32 bits
    FIND_SLACK = 16

cdef enum:
    BELOW, AT, ABOVE

cdef enum Goal:
    ORDER, ONE_RANK, FIRST_FEW


cdef struct Job:
    Goal goal
    Py_ssize_t rank  # for ONE_RANK, or how many FIRST_FEW are
    KeyType kind, broad_kind
    Lines source, target
    int dtype
    char* values  # of FIRST_FEW
    bint seeks_ties, has_ties, are_ties_usual
    Tile tile
    Py_ssize_t tile_bytes
    Scratch scratch


cdef void order_as_numpy(const Job* job, Py_ssize_t line, char* room, int64_t* indices) noexcept nogil:
    cdef Py_ssize_t i, count = job.source.length
    cdef tc_patch patch = tc_patch(start_of(&job.source, line), 1, 0, count, job.source.along.strides[0], NULL)
    job.kind.copiers.gather(room, &patch, size_of(job.dtype))
    for i in range(count):
        indices[i] = i
    argsort_of(job.dtype)(room, <Py_ssize_t*>indices, count, NULL)


cdef Py_ssize_t find_side(const KeyType* kind, int64_t* places, Py_ssize_t most, const char* keys, Py_ssize_t count,
                          int64_t pivot, int side) noexcept nogil:
    """List the first keys below the pivot, at it, or above it."""
    if side == BELOW and pivot == kind.least or side == ABOVE and pivot == kind.greatest or most <= 0:
        return 0
    cdef int64_t[2] ends = [kind.least if side == BELOW else pivot + (side == ABOVE),
                            kind.greatest if side == ABOVE else pivot - (side == BELOW)]
    return kind.kernels.find(places, most, keys, count, ends)


cdef void place_rank(const Job* job, const char* keys, char* room, int64_t* indices) noexcept nogil:
    cdef Py_ssize_t count = job.source.length, found = 0
    cdef int64_t rank = job.rank
    cdef int side
    memcpy(room, keys, count * job.kind.size)
    arrange(&job.kind, room, count, &rank, 1)
    cdef int64_t pivot = key_at(&job.kind, room, rank)
    for side in range(3):
        found += find_side(&job.kind, <int64_t*>room + found, count - found, keys, count, pivot, side)
    memcpy(indices, room, 8 * count)


cdef void pick_first_few(Job* job, Py_ssize_t line, const char* keys, char* room, int64_t* indices) noexcept nogil:
    """Only keys up to the k-th least of some column minima can be among the k least, and few others are."""
    cdef const KeyType* kind = &job.kind
    cdef Py_ssize_t i, count = job.source.length, k = job.rank, columns = ceil_div(2 * k + 16, 32) * 32, size = size_of(job.dtype)
    cdef int64_t rank = k - 1
    cdef int64_t* places = <int64_t*>room
    if count >= 2 * columns:
        kind.kernels.column_minima(room, keys, count, columns)
    else:
        columns = count
        memcpy(room, keys, count * kind.size)
    arrange(kind, room, columns, &rank, 1)
    cdef int64_t limit = key_at(kind, room, rank)
    cdef int64_t[2] ends = [kind.least, limit]
    cdef Py_ssize_t most = 4 * k + 64, found = kind.kernels.find(places, most, keys, count, ends)
    if found == most:  # the limit is likely to have many copies
        found = find_side(kind, places, count, keys, count, limit, BELOW)
        found += find_side(kind, places + found, k + 1 - found, keys, count, limit, AT)

    cdef int64_t* candidates = places + found
    cdef Tags tags
    for i in range(found):
        candidates[i] = key_at(kind, keys, places[i])
    tags.kind, tags.keys, tags.count, tags.seeks_ties = job.broad_kind, <char*>candidates, found, job.seeks_ties
    tags.tags, tags.indices = <char*>(candidates + found), candidates + found
    order_keys(&tags)
    if tags.has_ties:
        job.has_ties = True
    for i in range(k):
        indices[i] = places[tags.indices[i]]
        places[found + i] = indices[i] * job.source.along.strides[0]
    cdef tc_patch patch = tc_patch(start_of(&job.source, line), 1, 0, k, 0, <ptrdiff_t*>(places + found))
    kind.copiers.gather(job.values + line * k * size, &patch, size)


cdef void rank_tile(void* context, Py_ssize_t index, int worker) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Tile keys = tile_at(&job.tile, &job.source, index, share_of(&job.scratch, worker)), indices = keys
    cdef bint works_in_target = are_rows(&job.target)
    cdef char* room = keys.data + job.tile_bytes
    cdef Py_ssize_t line, tied = 0
    cdef Tags tags
    indices.length, indices.stride = job.target.length, job.target.across.strides[0] if works_in_target else 8 * (job.target.length | 1)
    indices.data = start_of(&job.target, keys.first) if works_in_target else room + room_for(job)
    tags.kind, tags.count, tags.tags, tags.seeks_ties = as_integers(&job.kind), keys.length, room, job.seeks_ties
    cdef bint needs_keys = not job.are_ties_usual
    if needs_keys:
        load(&job.source, &job.kind, &keys)
    for line in range(keys.count):
        tags.keys, tags.indices = keys.data + line * keys.stride, <int64_t*>(indices.data + line * indices.stride)
        if job.goal == FIRST_FEW:
            pick_first_few(job, keys.first + line, tags.keys, room, tags.indices)
        elif job.goal == ONE_RANK:
            place_rank(job, tags.keys, room, tags.indices)
        else:
            if needs_keys:
                order_keys(&tags)
            if not needs_keys or tags.has_ties:
                order_as_numpy(job, keys.first + line, room, tags.indices)
                tied += 1
    if needs_keys and 2 * tied > keys.count:
        job.are_ties_usual = True
    if not works_in_target:
        store(&job.target, &indices)


cdef inline Py_ssize_t room_for(const Job* job) noexcept nogil:
    return 8 * ((3 if job.goal == FIRST_FEW else 1) * job.source.length + FIND_SLACK)


cdef int rank_tiles(Job* job, double line_ns) except -1:
    cdef double cost_ns = line_ns * job.source.count
    cdef int workers = workers_for(job.source.count, cost_ns)
    job.tile_bytes = ceil_div(plan_tile(&job.tile, &job.source, False, workers), 64) * 64
    cdef Py_ssize_t index_bytes = 0 if are_rows(&job.target) else 8 * job.tile.count * (job.target.length | 1)
    _owner = reserve(&job.scratch, job.tile_bytes + room_for(job) + index_bytes, workers)
    return run_tasks(rank_tile, job, ceil_div(job.source.count, job.tile.count), cost_ns, workers)


cdef int open_job(Job* job, Goal goal, const Array* source, const Space* space, int axis, cnp.ndarray result, int least_size) except -1:
    cdef Array target
    cdef Space result_space = space[0]
    from_ndarray(&target, result)
    if axis >= 0:
        result_space.shape[axis] = target.shape[axis]
    set_key_type(&job.kind, source.dtype, least_size)
    open_lines(&job.source, source, space, only(axis), job.kind.dtype, &job.kind, False)
    open_lines(&job.target, &target, &result_space, only(axis), TC_int64, &job.kind, True)
    job.goal, job.dtype, job.kind.coding.merges_zeros = goal, source.dtype, True
    job.seeks_ties = job.has_ties = job.are_ties_usual = False
    return 0


cdef bint has_tied_sample(const Job* job, Py_ssize_t line) except -1:
    cdef Py_ssize_t count = <Py_ssize_t>(8 * sqrt(<double>job.source.length))
    cdef Scratch sample
    _owner = reserve(&sample, 8 * count, 1)
    take_sample(&job.source, &job.kind, line, sample.data, count)
    job.kind.sort_keys(sample.data, count, NULL)
    return job.kind.kernels.first_tie(sample.data, count, 0) < count


cpdef object argsort(cnp.ndarray a, int axis, bint as_numpy, bint descends=False):
    """Order numbers along an axis, or in C order if that is -1, into an array of the same shape.

    With `as_numpy` and an axis, ties are as NumPy's default sort leaves them on this CPU. None leaves the call to NumPy.
    """
    cdef Array source
    cdef Space space
    cdef Job job
    cdef Tags tags
    cdef Tally tally
    cdef Scratch keys = Scratch(NULL, 0), room = Scratch(NULL, 0)
    cdef Py_ssize_t line
    from_ndarray(&source, a)
    cdef Py_ssize_t length = cnp.PyArray_SIZE(a) if axis < 0 else source.shape[axis]
    if length > 1LL << 32 or as_numpy and source.swapped:
        return None
    result = new_array(TC_int64, source.ndim, source.shape, NULL)
    if cnp.PyArray_SIZE(a) == 0:
        return result
    space_of(&space, &source, axis < 0)
    open_job(&job, ORDER, &source, &space, axis, result, 4)
    if length > LONGEST_NARROW_TAGS and (size_of(source.dtype) > 2 or source.dtype == TC_float16 or is_long(&job.source, LONGEST_COPY)):
        open_job(&job, ORDER, &source, &space, axis, result, 8)
    job.seeks_ties, job.kind.coding.descends = as_numpy, descends
    # So many keys of this size are likely to tie.
    job.are_ties_usual = as_numpy and bit_length(length) > 4 * size_of(source.dtype) - 3
    if not is_long(&job.source, LONGEST_COPY) or job.are_ties_usual and job.source.count > 1 and length <= 4 * LONGEST_COPY:
        rank_tiles(&job, 1.5 * sorting_ns(&job.kind, length))
        return result
    if job.are_ties_usual or as_numpy and has_tied_sample(&job, 0):
        return None

    _room = None if job.target.along.direct else reserve(&room, 8 * length, 1)
    owner = None
    for line in range(job.source.count):
        PyErr_CheckSignals()
        tags.tags = start_of(&job.target, line) if job.target.along.direct else room.data
        tags.indices = <int64_t*>tags.tags
        if not (as_numpy or descends) and (tally := tally_of(&source, &space, only(axis), line, 4)) is not None:
            tally.write_order(tags.indices)
        else:
            owner = reserve(&keys, 8 * length, 1) if owner is None else owner
            tags.kind, tags.keys, tags.count, tags.seeks_ties = as_integers(&job.kind), keys.data, length, as_numpy
            load_long(&job.source, &job.kind, line, keys.data)
            order_long_keys(&tags)
            if tags.has_ties:
                return None
        if not job.target.along.direct:
            store_long(&job.target, line, tags.tags)
    return result


cdef struct Sides:
    const Job* job
    Py_ssize_t line
    int64_t pivot
    int64_t* places  # for each chunk, how many keys lie below, at and above the pivot; then where their indices go
    int64_t* indices  # NULL while they are counted


cdef void place_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef const Sides* sides = <Sides*>context
    cdef const KeyType* kind = &sides.job.kind
    cdef Tile tile = chunk_of(&sides.job.source, sides.line, chunk, share_of(&sides.job.scratch, worker))
    cdef int64_t* places = sides.places + 3 * chunk
    cdef int64_t* found = <int64_t*>tile.data + CHUNK
    cdef int64_t[2] ends = [sides.pivot, sides.pivot]
    cdef Py_ssize_t i, count
    cdef int side
    load(&sides.job.source, kind, &tile)
    if sides.indices == NULL:
        kind.kernels.sift(<char*>found, places, tile.data, tile.length, ends)
        places[AT] = tile.length - places[BELOW] - places[ABOVE]
        return
    for side in range(3):
        count = find_side(kind, found, places[3 + side] - places[side], tile.data, tile.length, sides.pivot, side)
        for i in range(count):
            sides.indices[places[side] + i] = tile.start + found[i]


cdef int place_rank_in_long_line(Job* job, Py_ssize_t line, char* indices) except -1:
    """The indices first serve as room for the keys."""
    cdef int64_t rank = job.rank, place = 0
    cdef Py_ssize_t side, chunk, count = job.source.length, chunks = ceil_div(count, CHUNK)
    cdef int64_t[:, ::1] places = np.zeros((chunks + 1, 3), np.int64)
    cdef int workers = workers_for(chunks, 0.2 * count)
    load_long(&job.source, &job.kind, line, indices)
    arrange_long(&job.kind, indices, count, &rank, 1)
    cdef Sides sides = Sides(job, line, key_at(&job.kind, indices, rank), &places[0, 0], NULL)
    _owner = reserve(&job.scratch, 8 * (2 * CHUNK + FIND_SLACK), workers)
    run_tasks(place_chunk, &sides, chunks, 0.2 * count, workers)
    for side in range(3):
        for chunk in range(chunks + 1):
            places[chunk, side], place = place, place + places[chunk, side]
    sides.indices = <int64_t*>indices
    return run_tasks(place_chunk, &sides, chunks, 0.7 * count, workers)


cpdef object argpartition(cnp.ndarray a, int axis, cnp.ndarray ranks, bint descends=False):
    """`a` holds numbers, and the int64 ranks lie within the axis. None leaves a line of over 2**32 to NumPy."""
    cdef Array source
    cdef Space space
    cdef Job job
    from_ndarray(&source, a)
    if cnp.PyArray_SIZE(a) == 0 or ranks.shape[0] > 1 or size_of(source.dtype) == 1:  # bytes are quicker to count
        return argsort(a, axis, False, descends)
    result = new_array(TC_int64, source.ndim, source.shape, NULL)
    space_of(&space, &source, False)
    open_job(&job, ONE_RANK, &source, &space, axis, result, 4)
    job.rank, job.kind.coding.descends = (<int64_t*>ranks.data)[0], descends
    if not is_long(&job.source, LONGEST_COPY):
        rank_tiles(&job, 20.0 + job.source.length)
        return result
    cdef Scratch room = Scratch(NULL, 0)
    _room = None if job.target.along.direct else reserve(&room, 8 * job.source.length, 1)
    for line in range(job.source.count):
        PyErr_CheckSignals()
        if job.target.along.direct:
            place_rank_in_long_line(&job, line, start_of(&job.target, line))
        else:
            place_rank_in_long_line(&job, line, room.data)
            store_long(&job.target, line, room.data)
    return result


def first_few(cnp.ndarray a not None, Py_ssize_t k, bint descends, bint seeks_ties):
    """Return the first k along the last axis in sorted order, their indices, and whether a tie may have mattered."""
    cdef Array source
    cdef Space space
    cdef Job job
    from_ndarray(&source, a)
    shape = (<object>a).shape[:source.ndim - 1] + (k,)
    cdef cnp.ndarray values = np.empty(shape, (<object>a).dtype), indices = np.empty(shape, np.int64)
    if cnp.PyArray_SIZE(values) == 0:
        return values, indices, False
    space_of(&space, &source, True)
    open_job(&job, FIRST_FEW, &source, &space, source.ndim - 1, indices, 4)
    set_key_type(&job.broad_kind, TC_int64)
    job.rank, job.values, job.kind.coding.descends, job.seeks_ties = k, values.data, descends, seeks_ties
    rank_tiles(&job, 0.06 * job.kind.size * job.source.length + 2 * sorting_ns(&job.broad_kind, k))
    return values, indices, job.has_ties
