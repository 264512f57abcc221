from libc.stdint cimport int64_t

from trueno_cy._array.arrays cimport Array
from trueno_cy._array.layout cimport Space

from .keys cimport KeyType
from .lines cimport Lines


cdef struct Job:
    KeyType kind
    Lines lines
    Py_ssize_t line, parts, part_length
    int64_t least, span  # of the keys
    int64_t* table  # a row of `span` for each part
    int64_t* indices
    const Lines* target
    int step


cdef class Tally:
    cdef Job job
    cdef object counts  # of each key in each part

    cdef int run(self, int step, table, Py_ssize_t tasks) except -1
    cdef int write_sorted(self, const Lines* target, bint may_stop) except -1
    cdef int write_order(self, int64_t* indices) except -1
    cdef list distinct(self, bint with_index, inverse, bint with_counts)


cdef Tally tally_of(const Array* array, const Space* space, unsigned long long axes, Py_ssize_t line, int per_key)
