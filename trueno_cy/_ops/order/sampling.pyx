"""Narrows the search for a few ranks of a long line to the keys near them, in one pass and with no copy of it.

A sorted sample gives two keys that almost surely enclose each rank. This is Floyd and Rivest's method.
"""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from trueno_cy._array cimport blocks
from trueno_cy._array.blocks cimport Cursor
from trueno_cy._array.scratch cimport Scratch, reserve, share_of
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .keys cimport TC_HAS_NAN, TC_REAL_VALUES, arrange, fetch_add, key_at, sample_place, sort_ranks
from .lines cimport Tile, load, start_of

cnp.import_array()

cdef enum:
    BLOCK_BYTES = 8 << 10
    BLOCKS_PER_TASK = 16

cdef double DEVIATIONS = 4  # on each side of a rank; one call in 15,000 then has to copy its line after all


cdef struct Pass:
    const Lines* lines
    const KeyType* kind
    Py_ssize_t line
    Brackets* brackets
    int64_t room[MOST_BRACKETS]
    int64_t tallies[MOST_BRACKETS][3]
    int64_t nans
    Scratch scratch


cdef void take_sample(const Lines* lines, const KeyType* kind, Py_ssize_t line, char* keys, Py_ssize_t count) noexcept nogil:
    cdef char* start = start_of(lines, line)
    cdef Py_ssize_t i, spacing = lines.length // count
    cdef const char* element
    cdef Cursor cursor
    blocks.start(&cursor, &lines.along)
    for i in range(count):
        if lines.along.direct and lines.along.ndim == 1:
            element = start + sample_place(i, spacing) * kind.size
        else:
            blocks.seek(&cursor, start, sample_place(i, spacing))
            element = blocks.read(&cursor, 1)
        if kind.size == 8:
            memcpy(keys + 8 * i, element, 8)
        else:
            memcpy(keys + 4 * i, element, 4)
    kind.kernels.encode(&kind.coding, keys, 0, keys, 0, 1, count)


cdef void sift_blocks(void* context, Py_ssize_t task, int worker) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef const KeyType* kind = job.kind
    cdef Py_ssize_t block = BLOCK_BYTES // kind.size, first = task * BLOCKS_PER_TASK * block, at
    cdef Py_ssize_t end = min(first + BLOCKS_PER_TASK * block, job.lines.length)
    cdef Tile tile = Tile(share_of(&job.scratch, worker), 0, job.line, 1, first, 0, False)
    cdef int64_t[MOST_BRACKETS][3] tallies
    cdef int64_t[MOST_BRACKETS] held
    cdef int64_t nans = 0
    cdef Bracket* bracket
    cdef char* near
    cdef int i, j
    memset(tallies, 0, sizeof(tallies))
    memset(held, 0, sizeof(held))
    while tile.start < end:
        at = tile.length = min(block, end - tile.start)
        if load(job.lines, kind, &tile) & TC_HAS_NAN:
            at = kind.kernels.partition(tile.data, tile.length, kind.kernels.nan_key)
        nans += tile.length - at
        tile.start += tile.length
        tile.length = at
        for i in range(job.brackets.count):
            bracket, near = &job.brackets.each[i], tile.data + (1 + 2 * i) * BLOCK_BYTES
            held[i] += kind.kernels.sift(near + held[i] * kind.size, tallies[i], tile.data, tile.length, bracket.ends)
            if held[i] > block or tile.start == end:
                at = fetch_add(&bracket.inside_count, held[i])
                if at + held[i] <= job.room[i]:
                    memcpy(bracket.inside + at * kind.size, near, held[i] * kind.size)
                held[i] = 0
    fetch_add(&job.nans, nans)
    for i in range(job.brackets.count):
        for j in range(3):
            fetch_add(&job.tallies[i][j], tallies[i][j])


cdef object bracket_shares(Brackets* brackets, const Lines* lines, const KeyType* kind, Py_ssize_t line, const double[::1] shares):
    """Try to bracket these quantiles, which ascend. Return the owner of the keys, or None if that fails or would not pay."""
    cdef Py_ssize_t samples = <Py_ssize_t>(3 * sqrt(<double>lines.length)), numbers = samples, spacing = lines.length // samples, i
    cdef int64_t[2 * MOST_BRACKETS] places, wanted
    cdef Py_ssize_t low, high, count = 0, room = 0
    cdef Scratch memory
    cdef Pass job
    cdef Bracket* bracket
    owner = reserve(&memory, samples * kind.size, 1)
    take_sample(lines, kind, line, memory.data, samples)
    if kind.coding.kind == TC_REAL_VALUES:
        numbers = kind.kernels.partition(memory.data, samples, kind.kernels.nan_key)

    for i in range(shares.shape[0]):
        high = <Py_ssize_t>(DEVIATIONS * sqrt(numbers * shares[i] * (1 - shares[i]))) + 6
        low, high = max(<Py_ssize_t>(numbers * shares[i]) - high, -1), min(<Py_ssize_t>(numbers * shares[i]) + high, numbers)
        if count and low <= places[2 * count - 1]:
            places[2 * count - 2], places[2 * count - 1] = min(low, places[2 * count - 2]), max(high, places[2 * count - 1])
        elif count == MOST_BRACKETS:
            return None
        else:
            places[2 * count], places[2 * count + 1], count = low, high, count + 1
    for i in range(2 * count):
        wanted[i] = max(min(places[i], numbers - 1), 0)
    sort_ranks(wanted, 2 * count)
    arrange(kind, memory.data, numbers, wanted, 2 * count)

    for i in range(count):
        bracket, low, high = &brackets.each[i], places[2 * i], places[2 * i + 1]
        bracket.ends[0] = kind.least if low < 0 else key_at(kind, memory.data, low)
        bracket.ends[1] = kind.greatest if high == numbers else key_at(kind, memory.data, high)
        job.room[i] = (high - low + <Py_ssize_t>(6 * sqrt(<double>(high - low))) + 16) * spacing + samples
        bracket.inside_count, room = 0, room + job.room[i]
    if room > lines.length // 2:
        return None
    owner = reserve(&memory, room * kind.size, 1)
    for i in range(count):
        brackets.each[i].inside = memory.data
        memory.data += job.room[i] * kind.size

    cdef Py_ssize_t tasks = ceil_div(lines.length * kind.size, BLOCKS_PER_TASK * BLOCK_BYTES)
    cdef double cost_ns = 0.025 * (1 + count) * kind.size * lines.length
    cdef int workers = workers_for(tasks, cost_ns)
    brackets.count, job.lines, job.kind, job.line, job.brackets, job.nans = count, lines, kind, line, brackets, 0
    memset(job.tallies, 0, sizeof(job.tallies))
    _scratch = reserve(&job.scratch, (1 + 2 * count) * BLOCK_BYTES, workers)
    run_tasks(sift_blocks, &job, tasks, cost_ns, workers)

    brackets.numbers = lines.length - job.nans
    for i in range(count):
        bracket = &brackets.each[i]
        if bracket.inside_count > job.room[i]:
            return None
        bracket.first = job.tallies[i][0]
        bracket.inside_first, bracket.end = brackets.numbers - job.tallies[i][1], brackets.numbers - job.tallies[i][2]
    return owner
