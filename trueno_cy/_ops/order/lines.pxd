from trueno_cy._array.arrays cimport Array
from trueno_cy._array.blocks cimport Stream
from trueno_cy._array.layout cimport Space
from trueno_cy._runtime.threads cimport Task

from .keys cimport KeyType

cdef enum:
    CHUNK = 1 << 14  # elements of a long line in one task


# An array as `count` lines of `length` elements, each of which is sorted or reduced on its own.
cdef struct Lines:
    Stream across  # the first element of each line
    Stream along
    Py_ssize_t count, length
    int size  # of an element outside the array, once converted


# Some lines in scratch memory: as the rows of a matrix, or as its columns.
cdef struct Tile:
    char* data
    Py_ssize_t stride
    Py_ssize_t first, count  # lines
    Py_ssize_t start, length  # elements of each
    bint has_columns


cdef void space_of(Space* space, const Array* array, bint in_c_order) noexcept
cdef void open_lines(Lines* lines, const Array* array, const Space* space, unsigned long long axes, int dtype,
                     const KeyType* kind, bint writes) noexcept
cdef bint suits_network(const Lines* lines, const KeyType* kind, int longest, int longest_transposed) noexcept
cdef Py_ssize_t plan_tile(Tile* tile, const Lines* lines, bint has_columns, int workers) noexcept
cdef Tile tile_at(const Tile* plan, const Lines* lines, Py_ssize_t index, char* data) noexcept nogil
cdef char* start_of(const Lines* lines, Py_ssize_t line) noexcept nogil
cdef int load(const Lines* lines, const KeyType* kind, const Tile* tile) noexcept nogil
cdef void store(const Lines* lines, const Tile* tile) noexcept nogil
cdef int load_long(const Lines* lines, const KeyType* kind, Py_ssize_t line, char* keys) except -1
cdef int store_long(const Lines* lines, Py_ssize_t line, char* elements) except -1
cdef int run_chunks(Task task, void* job, Py_ssize_t count, double element_ns) except -1


cdef inline unsigned long long only(int axis) noexcept:
    """Return `axes` for one axis, or for all if it is negative."""
    return ~0ULL if axis < 0 else 1ULL << axis


cdef inline Tile chunk_of(const Lines* lines, Py_ssize_t line, Py_ssize_t chunk, char* data) noexcept nogil:
    return Tile(data, 0, line, 1, chunk * CHUNK, min(lines.length - chunk * CHUNK, <Py_ssize_t>CHUNK), False)


cdef inline bint is_long(const Lines* lines, Py_ssize_t longest) noexcept:
    """Whether threads should share each line, rather than take whole ones of up to `longest` elements."""
    return lines.length > (longest if lines.count > 1 or lines.along.size == 1 else <Py_ssize_t>CHUNK)


cdef inline bint are_rows(const Lines* lines) noexcept nogil:
    """Whether the lines of a result can themselves serve as the rows of a tile."""
    return lines.along.direct and lines.along.ndim == 1 and lines.across.ndim == 1
