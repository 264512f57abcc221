# How a kernel's driver reports its tiles, from any thread:
#
#     cdef int64_t began = tiles.begin()
#     ...
#     tiles.end(tiles.MIDI, began, elements, flops)
#
# While nobody listens, each of the two is one test, and no clock is read.
from libc.stdint cimport int64_t

cdef extern from "common/openmp.h" nogil:
    int64_t tc_now_ns()

cdef enum Level:
    MACRO  # sized for L3
    MIDI  # for L2
    MICRO  # for the registers
    LEVELS

cdef bint wanted

# `count` equal tiles that were timed together; the other figures are their totals.
cdef void report(Level level, int64_t count, int64_t ns, int64_t elements, int64_t flops) noexcept nogil


# What each worker has done of one call. A worker's tasks are its range, which is a macro tile.
cdef struct Range:
    int64_t ns, elements, flops
    char apart[104]  # from the next one's cache line

cdef Range* new_ranges(int workers) except NULL
cdef void end_task(Range* range, int64_t began, int64_t elements, int64_t flops) noexcept nogil  # a midi tile
cdef void end_ranges(Range* ranges, int workers) noexcept  # and free them


cdef inline int64_t begin() noexcept nogil:
    """Return the time, or 0 if tiles are not wanted."""
    return tc_now_ns() if wanted else 0


cdef inline void end(Level level, int64_t began, int64_t elements, int64_t flops) noexcept nogil:
    if began:
        report(level, 1, tc_now_ns() - began, elements, flops)


cdef inline void end_many(Level level, int64_t began, int64_t count, int64_t elements, int64_t flops) noexcept nogil:
    """End `count` tiles, each too short to time alone."""
    if began:
        report(level, count, tc_now_ns() - began, elements, flops)
