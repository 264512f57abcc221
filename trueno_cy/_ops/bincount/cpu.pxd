from trueno_cy._array.blocks cimport Cursor, Stream

# Returns the int64 bins of up to BLOCK elements. It may use the cursor, and write them into `room`.
ctypedef const char* (*Reader)(const void* source, Cursor* cursor, char* room, Py_ssize_t first, Py_ssize_t count) noexcept nogil

# Count `size` elements, or add up their float64 weights, in `length` bins. `weights` may be NULL.
cdef object tally(Reader read, const void* source, const Stream* weights, Py_ssize_t size, Py_ssize_t length, double read_ns)
