cdef class Follower:
    cdef object translate
    cdef dict translations

    cpdef object code_for(self, code)


cdef class FusedFunction:
    cdef object function
    cdef Follower follower
    cdef object copy, copied_code
    cdef dict __dict__
    cdef object __weakref__
