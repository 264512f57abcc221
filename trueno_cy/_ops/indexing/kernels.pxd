from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint64_t

from trueno_cy._runtime.kernels cimport TC_DTYPES

cdef extern from "indexing/indexing.h" nogil:
    enum:
        TC_MOST_PICKS
        TC_RAISE, TC_WRAP, TC_CLIP
        TC_AT_ADD, TC_AT_SUBTRACT, TC_AT_MULTIPLY, TC_AT_MAXIMUM, TC_AT_MINIMUM, TC_AT_OPERATIONS

    ctypedef struct tc_rows:
        char* array
        char* values
        const ptrdiff_t* offsets
        ptrdiff_t count, step, lines, stride, value_stride, bytes

    ctypedef struct tc_move:
        void (*rows)(const tc_rows* rows) noexcept nogil
        ptrdiff_t (*elements)(const tc_rows* rows, const char* indices, ptrdiff_t length) noexcept nogil

    struct tc_indexing:
        ptrdiff_t (*pack)(uint64_t* words, const char* bytes, ptrdiff_t count) noexcept nogil
        void (*compress)(char* to, const char* source, int size, const uint64_t* words, ptrdiff_t skip, ptrdiff_t count) noexcept nogil
        void (*positions)(ptrdiff_t* to, ptrdiff_t first, ptrdiff_t step, const uint64_t* words, ptrdiff_t skip,
                          ptrdiff_t count) noexcept nogil
        bint (*are_within)(const char* indices, ptrdiff_t count, ptrdiff_t length) noexcept nogil
        bint (*locate)(ptrdiff_t* offsets, bint adds, const char* indices, ptrdiff_t count, ptrdiff_t length, ptrdiff_t stride,
                       int mode) noexcept nogil
        void (*unravel)(ptrdiff_t* positions, ptrdiff_t count, int ndim, const ptrdiff_t* shape, const ptrdiff_t* strides) noexcept nogil
        void (*coordinates)(ptrdiff_t* to, ptrdiff_t* positions, ptrdiff_t count, int ndim, const ptrdiff_t* shape) noexcept nogil
        tc_move gather, put
        tc_move update[TC_AT_OPERATIONS][TC_DTYPES]
        tc_move update_float32_by_float64[TC_AT_OPERATIONS]

    const tc_indexing* tc_indexing_for(int target, int dtype)
