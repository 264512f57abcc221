cdef enum:
    CACHED_FROM = 32 << 20  # bytes; malloc itself reuses smaller blocks


cdef object begin_caching()
cdef int end_caching(object earlier) except -1
