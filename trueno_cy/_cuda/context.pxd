cdef class Context:
    cdef readonly object driver
    cdef readonly size_t total_bytes
    cdef object make_current, give_back

    cdef size_t handle, push_function, pop_function

    cdef int push_quickly(self) except -1
    cdef void pop_quickly(self) noexcept


cdef Context started()
cdef int launch(function, tuple grid, tuple block, bytes parameters) except -1
