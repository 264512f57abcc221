from libc.stddef cimport ptrdiff_t

from trueno_cy._runtime.kernels cimport tc_convert, tc_copy_kernels

from .arrays cimport NPY_MAXDIMS, Array
from .layout cimport Space

cdef enum:
    BLOCK = 1024  # elements; a few buffers of them stay in the first-level cache
    LONGEST_TILE = 64
    PACKING_PS = 300  # rough picoseconds for an element that is not used where it is


# An array as one sequence of elements of the dtype that a kernel wants.
cdef struct Stream:
    char* data
    int ndim  # after merging axes; the fastest is first, and its elements form a row
    Py_ssize_t shape[NPY_MAXDIMS]
    Py_ssize_t strides[NPY_MAXDIMS]
    bint has_offsets  # a row is several short axes, and `offsets` locates its elements
    ptrdiff_t offsets[LONGEST_TILE]
    int size  # of a stored element
    int swapped  # as `swapped_parts` counts
    tc_convert convert  # or NULL
    bint packed  # the elements of a row are adjacent
    bint direct  # and a kernel can use them where they are
    const tc_copy_kernels* copiers


cdef extern from *:  # BLOCK elements of the largest dtype
    """
    typedef struct { _Alignas(64) char bytes[16 * 1024]; } tc_block;
    """
    ctypedef struct Block "tc_block":
        char* bytes


# One thread's place in a stream, and the block that it packed last.
cdef struct Cursor:
    const Stream* stream
    char* row
    Py_ssize_t index[NPY_MAXDIMS]
    const char* held_row
    Py_ssize_t held_column, held_count
    Block block


cdef void open_stream(Stream* stream, const Array* array, const Space* space, const int* axes,
                      int count, tc_convert convert, const tc_copy_kernels* copiers) noexcept nogil
cdef void start(Cursor* cursor, const Stream* stream) noexcept nogil
cdef void seek(Cursor* cursor, char* data, Py_ssize_t position) noexcept nogil
cdef void skip(Cursor* cursor, Py_ssize_t count) noexcept nogil
cdef const char* read(Cursor* cursor, Py_ssize_t count) noexcept nogil
cdef void read_into(Cursor* cursor, char* to, Py_ssize_t count, Py_ssize_t size) noexcept nogil
cdef void write(Cursor* cursor, const char* elements, Py_ssize_t count) noexcept nogil

# Any run of an array's elements in C order, packed and converted.
cdef void open_in_c_order(Stream* stream, const Array* array, int dtype, const tc_copy_kernels* copiers) noexcept
cdef void copy_elements(const Stream* stream, Py_ssize_t first, Py_ssize_t count, char* to, Py_ssize_t size) noexcept nogil


cdef inline void swap_parts(const tc_copy_kernels* copiers, char* to, const char* source, Py_ssize_t count, int size,
                            int parts) noexcept nogil:
    copiers.swap_bytes(to, source, count * parts, size // parts)


cdef inline Py_ssize_t left_in_row(const Cursor* cursor) noexcept nogil:
    return cursor.stream.shape[0] - cursor.index[0]


cdef inline char* place(const Cursor* cursor) noexcept nogil:
    """Return the address of the next element."""
    if cursor.stream.has_offsets:
        return cursor.row + cursor.stream.offsets[cursor.index[0]]
    return cursor.row + cursor.index[0] * cursor.stream.strides[0]


cdef inline bint is_direct(const Cursor* cursor, Py_ssize_t count) noexcept nogil:
    return cursor.stream.direct and count <= left_in_row(cursor)
