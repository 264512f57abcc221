// Packing, unpacking, byte swaps and dtype conversions: plain loops that the compiler vectorises.
#include <string.h>

#include "common/float16.h"
#include "common/float16_errors.h"
#include "common/kernels.h"
#include "transpose.h"

#define INLINE static inline __attribute__((always_inline))

// Called with constants for whatever is known, so that each call is a loop of its own.
INLINE void copy_rows(char *restrict packed, char *restrict data, ptrdiff_t rows, ptrdiff_t row_stride,
                      ptrdiff_t columns, ptrdiff_t stride, const ptrdiff_t *offsets, int size, int inward) {
    for (ptrdiff_t row = 0; row < rows; row++) {
        for (ptrdiff_t column = 0; column < columns; column++) {
            char *near = packed + (row * columns + column) * size;
            char *far = data + row * row_stride + (offsets ? offsets[column] : column * stride);
            memcpy(inward ? near : far, inward ? far : near, (size_t)size);
        }
    }
}

INLINE void copy_patch(char *packed, const tc_patch *patch, int size, int inward) {
    const ptrdiff_t columns = patch->columns, stride = patch->stride, row_stride = patch->row_stride;
#define COPY(row_stride, columns, stride, offsets) \
    copy_rows(packed, patch->data, patch->rows, row_stride, columns, stride, offsets, size, inward)
    int repeats_a_column = inward && stride == 0 && row_stride == size;
    if (patch->rows == 1 && stride == size && !patch->offsets)
        memcpy(inward ? packed : patch->data, inward ? patch->data : packed, (size_t)(columns * size));
    else if (patch->offsets) COPY(row_stride, columns, 0, patch->offsets);
    else if (columns == 2) repeats_a_column ? COPY(size, 2, 0, NULL) : COPY(row_stride, 2, stride, NULL);
    else if (columns == 3) repeats_a_column ? COPY(size, 3, 0, NULL) : COPY(row_stride, 3, stride, NULL);
    else if (columns == 4) repeats_a_column ? COPY(size, 4, 0, NULL) : COPY(row_stride, 4, stride, NULL);
    else if (inward && stride == 0) COPY(row_stride, columns, 0, NULL);
    else if (stride == size) COPY(row_stride, columns, size, NULL);
    else if (stride == -size) COPY(row_stride, columns, -size, NULL);
    else if (inward && stride == 2 * size) COPY(row_stride, columns, 2 * size, NULL);
    else COPY(row_stride, columns, stride, NULL);
#undef COPY
}

INLINE void copy_any_size(char *packed, const tc_patch *patch, int size, int inward) {
    if (size == 8) copy_patch(packed, patch, 8, inward);
    else if (size == 4) copy_patch(packed, patch, 4, inward);
    else if (size == 2) copy_patch(packed, patch, 2, inward);
    else copy_patch(packed, patch, 1, inward);
}

static void gather(char *packed, const tc_patch *from, int size) { copy_any_size(packed, from, size, 1); }
static void scatter(const char *packed, const tc_patch *to, int size) { copy_any_size((char *)packed, to, size, 0); }

static void transpose(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, ptrdiff_t rows,
                      ptrdiff_t columns, int size) {
    if (size == 8) transpose_sized(to, to_stride, from, from_stride, rows, columns, 8);
    else if (size == 4) transpose_sized(to, to_stride, from, from_stride, rows, columns, 4);
    else if (size == 2) transpose_sized(to, to_stride, from, from_stride, rows, columns, 2);
    else transpose_sized(to, to_stride, from, from_stride, rows, columns, 1);
}

#define EACH_ELEMENT(From, To, expression)        \
    for (ptrdiff_t i = 0; i < count; i++) {       \
        From x;                                   \
        memcpy(&x, from + i * sizeof x, sizeof x); \
        To y = (To)(expression);                  \
        memcpy(to + i * sizeof y, &y, sizeof y);  \
    }

static void swap_bytes(char *restrict to, const char *restrict from, ptrdiff_t count, int size) {
    if (size == 8) EACH_ELEMENT(uint64_t, uint64_t, __builtin_bswap64(x))
    else if (size == 4) EACH_ELEMENT(uint32_t, uint32_t, __builtin_bswap32(x))
    else EACH_ELEMENT(uint16_t, uint16_t, __builtin_bswap16(x))
}

// The hardware's own conversions set these flags by themselves.
static void flag_float16(const char *floats, ptrdiff_t count) {
    int flags = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        float x;
        memcpy(&x, floats + i * sizeof x, sizeof x);
        flags |= float16_errors(x);
    }
    tc_set_flags(flags);
}

// How a dtype's stored form becomes a number of C, and back.
#define AS_IS(x) (x)
#define TRUTH(x) ((x) != 0)

#define CONVERT(source, Source, decode, target, Target, encode)                                    \
    static void source##_to_##target(char *restrict to, const char *restrict from, ptrdiff_t count) { \
        EACH_ELEMENT(Source, Target, encode(decode(x)))                                            \
        if ((int)TC_##target == TC_float16) flag_float16(from, count);                             \
    }
#include "conversions.inc"
#undef CONVERT

#define CONVERT(source, Source, decode, target, Target, encode) [TC_##source][TC_##target] = source##_to_##target,
const tc_copy_kernels TC_FOR_TARGET(tc_copy_kernels) = {gather, scatter, swap_bytes, transpose, {
#include "conversions.inc"
}};
