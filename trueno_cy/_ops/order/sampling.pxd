from libc.stdint cimport int64_t

from .keys cimport KeyType
from .lines cimport Lines

cdef enum:
    MOST_BRACKETS = 8


# A range of ranks of one line, from `first` to `end`. Copies of one key start it, copies of another end it, and the
# keys in between are at hand, in no order.
cdef struct Bracket:
    int64_t ends[2]  # those two keys
    int64_t first, inside_first, inside_count, end
    char* inside


cdef struct Brackets:
    Bracket each[MOST_BRACKETS]
    int count
    int64_t numbers  # the elements of the line that are not NaN


cdef void take_sample(const Lines* lines, const KeyType* kind, Py_ssize_t line, char* keys, Py_ssize_t count) noexcept nogil
cdef object bracket_shares(Brackets* brackets, const Lines* lines, const KeyType* kind, Py_ssize_t line, const double[::1] shares)


cdef inline void bracket_all(Brackets* brackets, char* keys, Py_ssize_t numbers) noexcept nogil:
    cdef Bracket* bracket = brackets.each
    brackets.count, brackets.numbers = 1, numbers
    bracket.first, bracket.inside_first, bracket.inside_count, bracket.end, bracket.inside = 0, 0, numbers, numbers, keys


cdef inline const Bracket* bracket_with(const Brackets* brackets, int64_t rank) noexcept nogil:
    cdef int i
    for i in range(brackets.count):
        if brackets.each[i].first <= rank < brackets.each[i].end:
            return &brackets.each[i]
    return NULL
