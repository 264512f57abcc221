// Transposition of elements of 1, 2, 4 or 8 bytes, in squares of 16-byte rows, and of larger ones one by one.
#pragma once
#include <stddef.h>
#include <string.h>

#define TRANSPOSE_INLINE static inline __attribute__((always_inline))
#define TRANSPOSE_UNROLL _Pragma("GCC unroll 16")

// A `line` is a row of each of SQUARES squares. `zip` alternates the elements of the lower or
// upper halves of two rows, in every square.
#if defined(__AVX2__)
#include <immintrin.h>
#define SQUARES 2
typedef __m256i line;
#define ZIP(bits) (upper ? _mm256_unpackhi_epi##bits(a, b) : _mm256_unpacklo_epi##bits(a, b))
TRANSPOSE_INLINE line load_line(const char *first, const char *second) {
    return _mm256_loadu2_m128i((const __m128i *)second, (const __m128i *)first);
}
#else
#define SQUARES 1
#if defined(__SSE2__)
#include <emmintrin.h>
typedef __m128i line;
#define ZIP(bits) (upper ? _mm_unpackhi_epi##bits(a, b) : _mm_unpacklo_epi##bits(a, b))
#elif defined(__aarch64__)
#include <arm_neon.h>
typedef uint8x16_t line;
#define ZIP_AS(type, bits) (line)(upper ? vzip2q_u##bits((type)a, (type)b) : vzip1q_u##bits((type)a, (type)b))
#define ZIP(bits) ZIP_AS(lanes_of_##bits, bits)
typedef uint8x16_t lanes_of_8;
typedef uint16x8_t lanes_of_16;
typedef uint32x4_t lanes_of_32;
typedef uint64x2_t lanes_of_64;
#else
typedef struct { char bytes[16]; } line;
#define ZIP(bits) zip_bytes(a, b, upper, bits / 8)
TRANSPOSE_INLINE line zip_bytes(line a, line b, int upper, int size) {
    line both;
    for (int i = 0; i < 16; i++) both.bytes[i] = (i / size % 2 ? b : a).bytes[8 * upper + i / size / 2 * size + i % size];
    return both;
}
#endif
TRANSPOSE_INLINE line load_line(const char *first, const char *second) { line x; memcpy(&x, first, sizeof x); return x; }
#endif

TRANSPOSE_INLINE line zip(line a, line b, int upper, int size) {
    return size == 8 ? ZIP(64) : size == 4 ? ZIP(32) : size == 2 ? ZIP(16) : ZIP(8);
}

// Transpose `squares` squares that lie below each other. Each perfect shuffle of the rows moves
// one bit of the row's number into the column's.
TRANSPOSE_INLINE void transpose_squares(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                                        int squares, int size) {
    const int side = 16 / size;
    line rows[16], next[16];
    TRANSPOSE_UNROLL
    for (int i = 0; i < side; i++)
        rows[i] = load_line(from + i * from_stride, from + (i + (squares - 1) * side) * from_stride);
    TRANSPOSE_UNROLL
    for (int shuffle = 0; shuffle < __builtin_ctz(side); shuffle++) {
        TRANSPOSE_UNROLL
        for (int i = 0; i < side; i++) next[i] = zip(rows[i / 2], rows[(i + side) / 2], i % 2, size);
        TRANSPOSE_UNROLL
        for (int i = 0; i < side; i++) rows[i] = next[i];
    }
    TRANSPOSE_UNROLL
    for (int i = 0; i < side; i++) memcpy(to + i * to_stride, &rows[i], (size_t)(16 * squares));
}

// Take `band` rows at a time, and leave what does not fill a band or a square.
TRANSPOSE_INLINE void transpose_whole(char *restrict to, ptrdiff_t to_stride, const char *restrict from,
                                      ptrdiff_t from_stride, ptrdiff_t rows, ptrdiff_t columns, int band, int fetches, int size) {
    const int side = 16 / size, squares = band > side ? SQUARES : 1;
    const ptrdiff_t row_bytes = columns * size & -16;
    for (; rows >= band; rows -= band, to += band * size, from += band * from_stride) {
        char *target = to;
        for (const char *source = from; source < from + row_bytes; source += 16, target += side * to_stride) {
            // Four steps ask for a cache line of each row of the next band.
            TRANSPOSE_UNROLL
            for (int i = 0; i < fetches * band / 4; i++) __builtin_prefetch(source + (band + 4 * i + ((source - from) >> 4 & 3)) * from_stride);
            TRANSPOSE_UNROLL
            for (int i = 0; i < band; i += squares * side)
                transpose_squares(target + i * size, to_stride, source + i * from_stride, from_stride, squares, size);
        }
    }
}

// The hardware fetches short rows, or a single band, by itself. Inlined, this loop would lack registers.
static __attribute__((noinline)) void transpose_stream(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                                                       ptrdiff_t rows, ptrdiff_t columns, int size) {
    if (size == 8) transpose_whole(to, to_stride, from, from_stride, rows, columns, 8, 0, 8);
    else transpose_whole(to, to_stride, from, from_stride, rows, columns, 8, 0, 4);
}

// The last band and the last squares overlap those before.
TRANSPOSE_INLINE void transpose_bands(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride,
                                      ptrdiff_t rows, ptrdiff_t columns, int band, int size) {
    const int side = 16 / size;
    _Pragma("GCC unroll 1")
    for (int part = 0; part < 4; part++) {
        const int is_below = part / 2, is_beside = part % 2;
        if ((is_below && rows % band == 0) || (is_beside && columns % side == 0)) continue;
        const ptrdiff_t row = is_below * (rows - band), column = is_beside * (columns - side);
        char *const target = to + column * to_stride + row * size;
        const char *const source = from + row * from_stride + column * size;
        if (size >= 4 && band == 8 && (rows == band || (0 < from_stride && from_stride <= 256)))
            transpose_stream(target, to_stride, source, from_stride, rows - row, columns - column, size);
        else transpose_whole(target, to_stride, source, from_stride, rows - row, columns - column, band, band > side, size);
    }
}

// Between rows of a few packed elements, such as a pixel's colours, and as many long rows. With a
// constant `few`, the compiler vectorises it.
TRANSPOSE_INLINE void interleave(char *restrict to, const char *restrict from, ptrdiff_t long_stride,
                                 ptrdiff_t length, int few, int to_few, int size) {
#ifndef __clang__
    _Pragma("GCC ivdep")
#endif
    for (ptrdiff_t i = 0; i < length; i++) {
        TRANSPOSE_UNROLL
        for (int j = 0; j < few; j++) {
            const ptrdiff_t in_few = (i * few + j) * size, in_long = j * long_stride + i * size;
            memcpy(to + (to_few ? in_few : in_long), from + (to_few ? in_long : in_few), (size_t)size);
        }
    }
}

TRANSPOSE_INLINE void transpose_one_by_one(char *restrict to, ptrdiff_t to_stride, const char *restrict from,
                                           ptrdiff_t from_stride, ptrdiff_t rows, ptrdiff_t columns, int size) {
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

// `from` has `rows` rows of `columns` elements.
TRANSPOSE_INLINE void transpose_sized(char *restrict to, ptrdiff_t to_stride, const char *restrict from,
                                      ptrdiff_t from_stride, ptrdiff_t rows, ptrdiff_t columns, int size) {
    const int side = 16 / size, band = size < 4 ? SQUARES * side : 8;
    if (columns >= side && rows >= band) transpose_bands(to, to_stride, from, from_stride, rows, columns, band, size);
    else if (columns >= side && rows >= side) transpose_bands(to, to_stride, from, from_stride, rows, columns, side, size);
    else if (columns == 3 && from_stride == 3 * size) interleave(to, from, to_stride, rows, 3, 0, size);
    else if (rows == 3 && to_stride == 3 * size) interleave(to, from, from_stride, columns, 3, 1, size);
    else if (columns == 2 && from_stride == 2 * size) interleave(to, from, to_stride, rows, 2, 0, size);
    else if (rows == 2 && to_stride == 2 * size) interleave(to, from, from_stride, columns, 2, 1, size);
    else transpose_one_by_one(to, to_stride, from, from_stride, rows, columns, size);
}
