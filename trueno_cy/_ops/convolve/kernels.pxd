from libc.stddef cimport ptrdiff_t

cdef extern from "convolve/convolve.h" nogil:
    enum:
        TC_VECTOR_TILE

    ctypedef struct tc_window:
        const char* image
        const char* weights
        char* out
        ptrdiff_t image_stride, out_stride, rows, columns, height, width

    struct tc_convolve:
        void (*correlate)(const tc_window* window) noexcept nogil
        void (*correlate_vectors)(const char* x, const char* weights, ptrdiff_t taps, char* out, ptrdiff_t size) noexcept nogil
        void (*add_piece)(char* sums, char* losses, const char* terms, ptrdiff_t size) noexcept nogil
        void (*settle)(char* sums, const char* losses, ptrdiff_t size) noexcept nogil
        int step

    const tc_convolve* tc_convolve_for(int target, int dtype)

cdef enum:
    FULL, VALID, SAME

cdef enum:
    # Equal products, as of a box filter on a flat image, round alike: a chain of n loses n / 8 eps.
    LONGEST_CHAIN = 128
