// Transposition of 4-byte and 8-byte elements, a square of 16-byte rows at a time.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef uint32_t quad __attribute__((vector_size(16)));

static inline quad load_quad(const char *from) { quad q; memcpy(&q, from, sizeof q); return q; }
static inline void store_quad(char *to, quad q) { memcpy(to, &q, sizeof q); }

// Compilers turn these into single shuffles.
static inline quad low_words(quad a, quad b) { return (quad){a[0], b[0], a[1], b[1]}; }
static inline quad high_words(quad a, quad b) { return (quad){a[2], b[2], a[3], b[3]}; }
static inline quad low_pairs(quad a, quad b) { return (quad){a[0], a[1], b[0], b[1]}; }
static inline quad high_pairs(quad a, quad b) { return (quad){a[2], a[3], b[2], b[3]}; }

static inline __attribute__((always_inline))
void transpose_square(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, int size) {
    quad a = load_quad(from), b = load_quad(from + from_stride);
    if (size == 4) {
        quad c = load_quad(from + 2 * from_stride), d = load_quad(from + 3 * from_stride);
        store_quad(to + 2 * to_stride, low_pairs(high_words(a, b), high_words(c, d)));
        store_quad(to + 3 * to_stride, high_pairs(high_words(a, b), high_words(c, d)));
        a = low_words(a, b), b = low_words(c, d);
    }
    store_quad(to, low_pairs(a, b));
    store_quad(to + to_stride, high_pairs(a, b));
}

static inline __attribute__((always_inline))
void transpose_squares(char *restrict to, ptrdiff_t to_stride, const char *restrict from, ptrdiff_t from_stride,
                       ptrdiff_t rows, ptrdiff_t columns, int size) {
    // Several squares at a time save loop steps on short rows. The last ones overlap those before.
    const int side = 16 / size, band = rows >= 8 ? 8 : side;
    for (ptrdiff_t next_row = 0; next_row < rows; next_row += band) {
        const ptrdiff_t row = next_row + band <= rows ? next_row : rows - band;
        for (ptrdiff_t next = 0; next < columns; next += side) {
            const ptrdiff_t column = next + side <= columns ? next : columns - side;
            char *target = to + column * to_stride + row * size;
            const char *source = from + row * from_stride + column * size;
            transpose_square(target, to_stride, source, from_stride, size);
            for (int i = side; band == 8 && i < 8; i += side)
                transpose_square(target + i * size, to_stride, source + i * from_stride, from_stride, size);
        }
    }
}

// `from` has `rows` rows of `columns` elements.
static inline __attribute__((always_inline))
void transpose_sized(char *restrict to, ptrdiff_t to_stride, const char *restrict from, ptrdiff_t from_stride,
                     ptrdiff_t rows, ptrdiff_t columns, int size) {
    if (size >= 4 && rows >= 16 / size && columns >= 16 / size) {
        transpose_squares(to, to_stride, from, from_stride, rows, columns, size);
        return;
    }
    // The inner loop goes the long way.
    const int tall = rows >= columns;
    const ptrdiff_t outer = tall ? columns : rows, inner = tall ? rows : columns;
    const ptrdiff_t from_outer = tall ? size : from_stride, from_inner = tall ? from_stride : size;
    const ptrdiff_t to_outer = tall ? to_stride : size, to_inner = tall ? size : to_stride;
    for (ptrdiff_t i = 0; i < outer; i++, from += from_outer, to += to_outer) {
        _Pragma("GCC unroll 4")
        for (ptrdiff_t j = 0; j < inner; j++) memcpy(to + j * to_inner, from + j * from_inner, (size_t)size);
    }
}
