from libc.stdint cimport int64_t

from .keys cimport KeyType


# The caller sets `kind`, the three pointers, `count` and `seeks_ties`. Tags of 64 bits may lie in the indices.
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


cdef void order_keys(Tags* job) noexcept nogil
cdef int order_long_keys(Tags* job) except -1
