cdef enum:
    RECYCLED_FROM = 32 << 20  # bytes; malloc itself reuses smaller blocks


cdef object begin_recycling()
cdef int end_recycling(object earlier) except -1
