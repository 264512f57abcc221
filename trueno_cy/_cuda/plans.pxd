cimport cython
from libc.stdint cimport int64_t

from .array_base cimport ArrayBase


@cython.final
cdef class Key:
    cdef int64_t[48] first_words
    cdef int64_t* words
    cdef Py_ssize_t count, capacity
    cdef list arrays, numbers, positions  # None while empty
    cdef list kept  # if it is a list, it gains each object that the key has the id of

    cdef int add(self, int64_t word) except -1
    cdef int add_id(self, object held) except -1
    cdef bint add_array(self, ArrayBase array) except -1
    cdef int add_number(self, object number, Py_ssize_t position) except -1
    cdef bint add_value(self, object value) except -1
    cdef object find_in(self, dict table)
    cdef int enter_in(self, dict table, object value) except -1


cpdef bint is_variable(object value) noexcept
cdef bint pack(object number, object dtype, char* to) except -1
cdef bint may_plan() noexcept
cdef object replay(Key key)
cdef object record(Key key, str name, object work)
