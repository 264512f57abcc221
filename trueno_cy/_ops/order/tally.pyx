"""Sorts a long line of integers, or lists its distinct values, by counting each integer of a narrow range."""

import numpy as np

cimport numpy as cnp

from trueno_cy._array.blocks cimport BLOCK
from trueno_cy._runtime.threads cimport ceil_div, run_tasks, workers_for

from .keys cimport TC_REAL_VALUES, find_bounds, ranks_below, set_key_type, spans_under
from .lines cimport CHUNK, Tile, load, open_lines, store
from .sampling cimport take_sample

cnp.import_array()

cdef enum:
    WIDEST_SPAN = 1 << 20
    LONGEST_PART = 1 << 25  # elements between two looks for Ctrl-C
    SAMPLES = 64

cdef enum:  # what a pass over the line does
    BOUND, COUNT, PLACE, FIND_FIRST, LOOK_UP


cdef void read_part(void* context, Py_ssize_t part, int worker) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t[BLOCK] keys
    cdef Py_ssize_t i, start = part * job.part_length, end = min(start + job.part_length, job.lines.length), count
    cdef Tile tile = Tile(<char*>keys, 0, job.line, 1, 0, 0, False)
    cdef int64_t* table = job.table + (0 if job.step == LOOK_UP else part * job.span)
    cdef int64_t* indices = job.indices
    cdef unsigned long long key, least = job.least, last = job.span - 1
    cdef int64_t place, last_place = job.lines.length - 1
    cdef int64_t[2] ends = [job.kind.greatest, job.kind.least]
    while start < end:
        count = min(end - start, <Py_ssize_t>BLOCK)
        tile.start, tile.length = start, count
        load(&job.lines, &job.kind, &tile)
        # Another thread may change the array between passes, so keys and places are kept in range.
        if job.step == BOUND:
            job.kind.kernels.bound(ends, tile.data, count)
        elif job.step == COUNT:
            for i in range(count):
                table[min(keys[i] - least, last)] += 1
        elif job.step == PLACE:
            for i in range(count):
                key = min(keys[i] - least, last)
                place = table[key]
                table[key], indices[min(place, last_place)] = place + 1, start + i
        elif job.step == FIND_FIRST:
            for i in range(count):
                key = min(keys[i] - least, last)
                table[key] = min(table[key], start + i)
        else:
            for i in range(count):
                indices[start + i] = table[min(keys[i] - least, last)]
        start += count
    if job.step == BOUND:
        table[0], table[1] = ends[0], ends[1]


cdef void write_chunk(void* context, Py_ssize_t chunk, int worker) noexcept nogil:
    """The table says where the copies of each key end."""
    cdef const Job* job = <Job*>context
    cdef int64_t[BLOCK] keys
    cdef Py_ssize_t i, first, run_end, start = chunk * CHUNK, end = min(start + CHUNK, job.lines.length)
    cdef Py_ssize_t key = ranks_below(job.table, job.span, start + 1)
    cdef Tile tile = Tile(<char*>keys, 0, job.line, 1, start, 0, False)
    while tile.start < end:
        first, tile.length = 0, min(end - tile.start, <Py_ssize_t>BLOCK)
        while first < tile.length:
            run_end = min(job.table[key] - tile.start, tile.length)
            for i in range(first, run_end):
                keys[i] = job.least + key
            first, key = run_end, key + (run_end < tile.length)
        job.kind.kernels.decode(job.kind.coding.kind, tile.data, tile.data, tile.length)
        store(job.target, &tile)
        tile.start += tile.length


cdef class Tally:
    cdef int run(self, int step, table, Py_ssize_t tasks) except -1:
        cdef double cost_ns = 0.5 * self.job.lines.length
        self.job.step, self.job.table = step, <int64_t*>cnp.PyArray_DATA(<cnp.ndarray>table)
        self.job.part_length = ceil_div(self.job.lines.length, tasks)
        return run_tasks(read_part, &self.job, tasks, cost_ns, workers_for(tasks, cost_ns))

    cdef int write_sorted(self, const Lines* target, bint may_stop) except -1:
        """The target takes 64-bit elements. A sort in place may not stop for Ctrl-C, which would lose some."""
        cdef Py_ssize_t chunk, chunks = ceil_div(target.length, CHUNK)
        ends = self.counts.sum(0).cumsum()
        self.job.table, self.job.target = <int64_t*>cnp.PyArray_DATA(<cnp.ndarray>ends), target
        if may_stop:
            return run_tasks(write_chunk, &self.job, chunks, 0.5 * target.length, workers_for(chunks, 0.5 * target.length))
        with nogil:
            for chunk in range(chunks):
                write_chunk(&self.job, chunk, 0)
        return 0

    cdef int write_order(self, int64_t* indices) except -1:
        cdef int64_t[:, ::1] table = self.counts
        cdef int64_t place = 0
        cdef Py_ssize_t key, part
        for key in range(self.job.span):
            for part in range(self.job.parts):
                table[part, key], place = place, place + table[part, key]
        self.job.indices = indices
        return self.run(PLACE, self.counts, self.job.parts)

    cdef list distinct(self, bint with_index, inverse, bint with_counts):
        """Return what `unique` does, with 64-bit values. Any `inverse` is filled in."""
        totals = self.counts.sum(0) if self.job.parts > 1 else self.counts[0].copy()
        present = (totals != 0).nonzero()[0]
        cdef cnp.ndarray values = np.add(present, self.job.least, dtype=np.int64)
        self.job.kind.kernels.decode(self.job.kind.coding.kind, values.data, values.data, len(values))
        results = [values]
        if with_index:
            self.counts.fill(self.job.lines.length)
            self.run(FIND_FIRST, self.counts, self.job.parts)
            results.append(self.counts.min(0)[present])
        if inverse is not None:
            self.counts[0, present] = np.arange(len(present))
            self.job.indices = <int64_t*>cnp.PyArray_DATA(<cnp.ndarray>inverse)
            self.run(LOOK_UP, self.counts, ceil_div(self.job.lines.length, CHUNK))
            results.append(inverse)
        return results + [totals[present]] if with_counts else results


cdef Tally tally_of(const Array* array, const Space* space, unsigned long long axes, Py_ssize_t line, int per_key):
    """Count a long line, or return None unless it has `per_key` integers for each one in their range."""
    cdef Tally tally = Tally.__new__(Tally)
    cdef Job* job = &tally.job
    cdef int64_t[SAMPLES] sample
    set_key_type(&job.kind, array.dtype, 8)
    if job.kind.coding.kind == TC_REAL_VALUES:
        return None
    open_lines(&job.lines, array, space, axes, job.kind.dtype, &job.kind, False)
    cdef int64_t[2] ends
    cdef Py_ssize_t length = job.lines.length, tasks = ceil_div(length, 4 * CHUNK), widest = min(length // per_key, <Py_ssize_t>WIDEST_SPAN)
    take_sample(&job.lines, &job.kind, line, <char*>sample, SAMPLES)
    find_bounds(&job.kind, ends, <char*>sample, SAMPLES)
    if not spans_under(ends, widest):
        return None
    cdef cnp.ndarray bounds = np.empty((tasks, 2), np.int64)
    job.line, job.span = line, 2
    tally.run(BOUND, bounds, tasks)
    job.kind.kernels.bound(ends, bounds.data, 2 * tasks)
    if not spans_under(ends, widest):
        return None
    job.least, job.span = ends[0], ends[1] - ends[0] + 1
    job.parts = max(min(workers_for(length, 0.5 * length), length // (2 * job.span)), ceil_div(length, LONGEST_PART))
    job.span += 16  # so that no two parts share a cache line
    tally.counts = np.zeros((job.parts, job.span), np.int64)
    tally.run(COUNT, tally.counts, job.parts)
    return tally
