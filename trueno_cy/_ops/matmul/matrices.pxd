from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport llabs

from trueno_cy._runtime.kernels cimport tc_convert, tc_copy_kernels

cdef extern from "matmul/matmul.h" nogil:
    enum:
        TC_TILE_ROWS, TC_TILE_VECTORS, TC_ROW_TERMS, TC_DOT_BYTES, TC_RUNS_ABREAST
        TC_STORE, TC_ADD, TC_RESUME

    ctypedef struct tc_tiles:
        const char* a
        const char* b
        char* c
        ptrdiff_t a_row, a_term, b_term, c_row, terms, count, a_step, b_step, c_step
        int last_lanes, ending
        const char* ahead
        ptrdiff_t ahead_row, ahead_bytes
        const char* soon
        ptrdiff_t soon_term, soon_step

    ctypedef struct tc_dots:
        const char* a
        const char* b
        char* c
        ptrdiff_t a_row, c_row, rows, terms
        const char* a_end
        ptrdiff_t b_row, c_column, columns

    ctypedef struct tc_centring:
        const char* scale
        const char* centre
        const char* residue

    ctypedef struct tc_complex_block:
        const char* source "from"
        ptrdiff_t terms, term_stride, columns, column_stride

    ctypedef void (*tc_tiles_kernel "__typeof__(((struct tc_matmul *)0)->tiles[0][0])")(const tc_tiles* tiles) noexcept nogil

    struct tc_matmul:
        int lanes, vectors, cache_bytes
        int most_rows[TC_TILE_VECTORS]
        tc_tiles_kernel tiles[TC_TILE_VECTORS][TC_TILE_ROWS]
        tc_tiles_kernel lone_row, two_rows, runs_abreast
        ptrdiff_t (*short_rows)(const tc_tiles* tiles) noexcept nogil
        void (*dots)(const tc_dots* dots) noexcept nogil
        void (*pack)(char* to, ptrdiff_t panel_step, const char* source, ptrdiff_t term_stride, ptrdiff_t terms,
                     ptrdiff_t columns) noexcept nogil
        void (*add)(char* to, const char* source, ptrdiff_t count) noexcept nogil
        void (*centre)(char* to, const char* source, ptrdiff_t row_stride, ptrdiff_t rows, ptrdiff_t columns,
                       const tc_centring* centring, int across) noexcept nogil
        void (*expand_to_panels)(char* to, ptrdiff_t pitch, ptrdiff_t panel_step, const tc_complex_block* block) noexcept nogil
        void (*expand_to_rows)(char* to, const tc_complex_block* block) noexcept nogil

    const tc_matmul* tc_matmul_for(int target, int dtype)

cdef enum:
    LONGEST_SIDE = 4096  # of a block of sums that is delivered
    SPARE_BYTES = 2 * 8 * LONGEST_SIDE


# Elements in memory. The strides are in bytes.
cdef struct View:
    char* data
    Py_ssize_t rows, columns, row_stride, column_stride
    const char* end  # of the array or buffer that holds them


# A complex product is a real one, with twice the terms and twice the columns. A view counts those
# reals, and along a doubled axis it has half the array's stride, so it is cut at even places only.
cdef enum Parts:
    REALS
    PAIRS  # of a and c: an element is two columns
    SQUARES  # of b: it is two rows as well


# How an array's elements differ from those that the kernels compute with.
cdef struct Form:
    int size  # of a stored element
    int swapped  # parts of an element
    tc_convert convert  # or NULL
    const char* centring  # or NULL: the scales, centres and residues of `variables` rows
    Py_ssize_t variables
    bint native  # in none of these ways, and any pairs are adjacent
    Parts parts


cdef struct Tools:
    const tc_matmul* kernels
    const tc_copy_kernels* copiers
    int size  # of the kernels' elements


cdef View stage(const Tools* tools, View block, const Form* form, Py_ssize_t first_row, char* buffer) noexcept nogil
cdef View compact(const Tools* tools, View block, char* buffer) noexcept nogil
cdef void write_out(const Tools* tools, char* sums, View target, const Form* form, char* spare) noexcept nogil
cdef void mirror_triangle(const Tools* tools, View square, Py_ssize_t first_row, Py_ssize_t rows) noexcept nogil


cdef inline View packed_view(char* data, Py_ssize_t rows, Py_ssize_t columns, int size) noexcept nogil:
    """Describe a buffer, each of which ends in room for the rest of a vector."""
    return View(data, rows, columns, columns * size, size, data + rows * columns * size + TC_DOT_BYTES)


cdef inline tc_complex_block complex_block(View b) noexcept nogil:
    return tc_complex_block(b.data, b.columns // 2, 2 * b.column_stride, b.rows // 2, 2 * b.row_stride)


cdef inline View transposed(View view) noexcept nogil:
    return View(view.data, view.columns, view.rows, view.column_stride, view.row_stride, view.end)


cdef inline View some_rows(View view, Py_ssize_t first, Py_ssize_t most) noexcept nogil:
    view.data += first * view.row_stride
    view.rows = min(most, view.rows - first)
    return view


cdef inline View some_columns(View view, Py_ssize_t first, Py_ssize_t most) noexcept nogil:
    view.data += first * view.column_stride
    view.columns = min(most, view.columns - first)
    return view


cdef inline bint has_adjacent_columns(View view, int size) noexcept nogil:
    return view.column_stride == size or view.columns == 1


cdef inline bint has_adjacent_rows(View view, int size) noexcept nogil:
    return view.row_stride == size or view.rows == 1


cdef inline bint is_in_row_order(View view) noexcept nogil:
    """Whether a row is the faster axis, as it is for one row and for a broadcast axis."""
    if view.rows == 1 or view.columns == 1:
        return view.rows == 1
    return view.row_stride == 0 or llabs(view.column_stride) <= llabs(view.row_stride)
