"""`argsort`, `argpartition` and `top_k`. Among equal elements the lowest index comes first.

Each key is joined with its index in one integer, a tag, and the tags are sorted. Where a key had to lose its lowest
bits to make room, each run of tags that then tie is sorted again by those bits.
"""

import numpy as np

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport sqrt
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from trueno_cy._array.arrays cimport Array, from_ndarray, new_array, size_of
from trueno_cy._array.layout cimport Space
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.kernels cimport TC_float16, TC_int64, tc_patch
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .keys cimport (
    ALL_RANKS, KeyType, are_in_order, argsort_of, arrange, arrange_long, as_integers, bit_length, find_bounds, key_at,
    set_key, set_key_type, sorting_ns, suits_counting,
)
from .lines cimport (
    CHUNK, Lines, Tile, are_rows, is_long, load, load_long, only, open_lines, plan_tile, run_chunks, space_of, start_of,
    store, store_long, tile_at,
)
from .sampling cimport take_sample
from .tally cimport Tally, tally_of

cnp.import_array()

cdef enum:
    LONGEST_COPY = 1 << 16  # elements of a line that one thread takes
    LONGEST_NARROW_TAGS = 1 << 12  # beyond which too many would tie in 32 bits
    FIND_SLACK = 16

cdef enum Goal:
    ORDER, ONE_RANK, FIRST_FEW


cdef struct Tags:
    KeyType kind  # of integers
    const char* keys
    char* tags
    int64_t* indices
    Py_ssize_t count
    int64_t ends[2]
    int dropped, index_bits
    bint lost_bits, seeks_ties, has_ties
    int64_t* starts  # of the chunks of a long line; or first the ends of their keys


cdef inline void fit_tags(Tags* job) noexcept nogil:
    job.index_bits = bit_length(job.count - 1)
    job.dropped = max(bit_length(<uint64_t>job.ends[1] - <uint64_t>job.ends[0]) + job.index_bits - 8 * job.kind.size, 0)
    job.lost_bits = job.has_ties = False


cdef void sort_run(Tags* job, char* tags, Py_ssize_t count) noexcept nogil:
    cdef const KeyType* kind = &job.kind
    cdef uint64_t index, low_bits, index_mask = (1ULL << job.index_bits) - 1
    cdef int64_t tag, previous = kind.least
    cdef bint ascends = True
    cdef Py_ssize_t i
    for i in range(count):
        index = key_at(kind, tags, i) & index_mask
        low_bits = (<uint64_t>key_at(kind, job.keys, index) - <uint64_t>job.ends[0]) & ((1ULL << job.dropped) - 1)
        tag = <int64_t>((low_bits << job.index_bits | index) + <uint64_t>kind.least)
        set_key(kind, tags, i, tag)
        ascends, previous = ascends & (previous <= tag), tag
    if not ascends and count == 2:
        set_key(kind, tags, 1, key_at(kind, tags, 0))
        set_key(kind, tags, 0, previous)
    elif not ascends:
        kind.sort_keys(tags, count, NULL)
    if job.seeks_ties and kind.kernels.first_tie(tags, count, job.index_bits) < count:
        job.has_ties = True


cdef inline Py_ssize_t end_of_run(const Tags* job, Py_ssize_t inside) noexcept nogil:
    cdef int64_t prefix = key_at(&job.kind, job.tags, inside) >> job.index_bits
    while inside < job.count and key_at(&job.kind, job.tags, inside) >> job.index_bits == prefix:
        inside += 1
    return inside


cdef void settle(Tags* job, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Turn whole runs of sorted tags into indices."""
    cdef const KeyType* kind = &job.kind
    cdef Py_ssize_t start, stop = first
    cdef int64_t prefix
    while job.lost_bits or job.seeks_ties:
        start = stop = stop + kind.kernels.first_tie(job.tags + stop * kind.size, end - stop, job.index_bits)
        if start == end:
            break
        if not job.lost_bits:
            job.has_ties = True
            break
        prefix = key_at(kind, job.tags, start) >> job.index_bits
        while stop < end and key_at(kind, job.tags, stop) >> job.index_bits == prefix:
            stop += 1
        sort_run(job, job.tags + start * kind.size, stop - start)
    kind.kernels.untag(job.indices + first, job.tags + first * kind.size, end - first, job.index_bits)


cdef void order_keys(Tags* job) noexcept nogil:
    find_bounds(&job.kind, job.ends, job.keys, job.count)
    if suits_counting(job.ends, job.count):
        job.kind.kernels.counting_argsort(job.indices, job.keys, job.count, job.ends)
        job.has_ties = job.seeks_ties
        return
    fit_tags(job)
    job.lost_bits = job.kind.kernels.tag(job.tags, job.keys, 0, job.count, job.ends[0], job.dropped, job.index_bits)
    if not are_in_order(&job.kind, job.tags, job.count):
        arrange(&job.kind, job.tags, job.count, NULL, ALL_RANKS)
    settle(job, 0, job.count)


cdef void bound_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef const Tags* job = <Tags*>context
    find_bounds(&job.kind, job.starts + 2 * chunk, job.keys + 8 * chunk * CHUNK, min(job.count - chunk * CHUNK, <Py_ssize_t>CHUNK))


cdef void tag_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef Tags* job = <Tags*>context
    if job.kind.kernels.tag(job.tags, job.keys, chunk * CHUNK, min(job.count - chunk * CHUNK, <Py_ssize_t>CHUNK), job.ends[0],
                            job.dropped, job.index_bits):
        job.lost_bits = True


cdef void settle_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    cdef Tags* job = <Tags*>context
    settle(job, job.starts[chunk], job.starts[chunk + 1])


cdef int order_long_keys(Tags* job) except -1:
    """As `order_keys`, for 64 bits and on several threads."""
    cdef Py_ssize_t chunk, chunks = ceil_div(job.count, CHUNK)
    cdef cnp.ndarray starts = np.empty(2 * chunks, np.int64)
    job.starts = <int64_t*>starts.data
    run_chunks(bound_chunk, job, job.count, 0.2)
    find_bounds(&job.kind, job.ends, starts.data, 2 * chunks)
    fit_tags(job)
    run_chunks(tag_chunk, job, job.count, 0.4)
    if not are_in_order(&job.kind, job.tags, job.count):
        arrange_long(&job.kind, job.tags, job.count, NULL, ALL_RANKS)
    job.starts[0] = 0
    with nogil:
        for chunk in range(1, chunks + 1):
            job.starts[chunk] = max(min(chunk * CHUNK, job.count), job.starts[chunk - 1])
            if (job.lost_bits or job.seeks_ties) and job.starts[chunk] > job.starts[chunk - 1]:
                job.starts[chunk] = end_of_run(job, job.starts[chunk] - 1)
    return run_chunks(settle_chunk, job, job.count, 0.5)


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


cdef void place_rank(const Job* job, const char* keys, char* room, int64_t* indices) noexcept nogil:
    cdef KeyType kind = job.kind
    cdef Py_ssize_t i, count = job.source.length, low = 0, high = count - 1
    cdef int64_t key, rank = job.rank
    memcpy(room, keys, count * kind.size)
    arrange(&job.kind, room, count, &rank, 1)
    cdef int64_t pivot = key_at(&kind, room, rank)
    for i in range(count):
        key = key_at(&kind, keys, i)
        indices[low] = indices[high] = i
        low, high = low + (key < pivot), high - (key > pivot)
    cdef int64_t[2] ends = [pivot, pivot]
    memcpy(indices + low, room, 8 * kind.kernels.find(<int64_t*>room, high + 1 - low, keys, count, ends))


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
        ends[1] -= limit > kind.least
        found = kind.kernels.find(places, count, keys, count, ends) if limit > kind.least else 0
        ends[0] = ends[1] = limit
        found += kind.kernels.find(places + found, max(k + 1 - found, 0), keys, count, ends)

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
        if not (as_numpy or descends) and (tally := tally_of(&source, &space, only(axis), line)) is not None:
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


cpdef object argpartition(cnp.ndarray a, int axis, cnp.ndarray ranks):
    """`a` holds numbers, and the int64 ranks lie within the axis. None leaves a line of over 2**32 to NumPy."""
    cdef Array source
    cdef Space space
    cdef Job job
    from_ndarray(&source, a)
    # Bytes are quicker to count, and one task for a huge line would outlast a Ctrl-C.
    if cnp.PyArray_SIZE(a) == 0 or ranks.shape[0] > 1 or size_of(source.dtype) == 1 or source.shape[axis] > 1 << 26:
        return argsort(a, axis, False)
    result = new_array(TC_int64, source.ndim, source.shape, NULL)
    space_of(&space, &source, False)
    open_job(&job, ONE_RANK, &source, &space, axis, result, 4)
    job.rank = (<int64_t*>ranks.data)[0]
    rank_tiles(&job, 20.0 + job.source.length)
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
