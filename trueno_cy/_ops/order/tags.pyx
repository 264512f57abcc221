"""A stable indirect sort of keys.

Each key is joined with its index in one integer, a tag, and the tags are sorted. Where a key had to lose its lowest
bits to make room, each run of tags that then tie is sorted again by those bits.
"""

import numpy as np

cimport numpy as cnp
from libc.stdint cimport uint64_t

from trueno_cy._runtime.threads cimport ceil_div

from .keys cimport (
    ALL_RANKS, are_in_order, arrange, arrange_long, bit_length, find_bounds, key_at, set_key, suits_counting,
)
from .lines cimport CHUNK, run_chunks

cnp.import_array()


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


cdef inline Py_ssize_t end_of_run(const Tags* job, Py_ssize_t inside, Py_ssize_t end) noexcept nogil:
    cdef int64_t prefix = key_at(&job.kind, job.tags, inside) >> job.index_bits
    while inside < end and key_at(&job.kind, job.tags, inside) >> job.index_bits == prefix:
        inside += 1
    return inside


cdef void settle(Tags* job, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Turn whole runs of sorted tags into indices."""
    cdef const KeyType* kind = &job.kind
    cdef Py_ssize_t start, stop = first
    while job.lost_bits or job.seeks_ties:
        start = stop + kind.kernels.first_tie(job.tags + stop * kind.size, end - stop, job.index_bits)
        if start == end:
            break
        if not job.lost_bits:
            job.has_ties = True
            break
        stop = end_of_run(job, start, end)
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
                job.starts[chunk] = end_of_run(job, job.starts[chunk] - 1, job.count)
    return run_chunks(settle_chunk, job, job.count, 0.5)
