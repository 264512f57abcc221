cimport cython


@cython.final
cdef class SizeClass:
    cdef size_t size, last_used
    cdef list idle  # addresses


@cython.final
cdef class Block:
    cdef object __weakref__
    cdef object boxed_address
    cdef size_t address
    cdef SizeClass home


cdef SizeClass size_class(size_t nbytes)
cdef Block take_block(SizeClass home, object nbytes)
