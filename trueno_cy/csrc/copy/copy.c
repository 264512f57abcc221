// Packing, unpacking, byte swaps and dtype conversions: plain loops that the compiler vectorises.
#include <string.h>

#include "common/kernels.h"
#include "halves.h"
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
    else if (size == 16) copy_patch(packed, patch, 16, inward);
    else if (size == 4) copy_patch(packed, patch, 4, inward);
    else if (size == 2) copy_patch(packed, patch, 2, inward);
    else copy_patch(packed, patch, 1, inward);
}

static void gather(char *packed, const tc_patch *from, int size) { copy_any_size(packed, from, size, 1); }
static void scatter(const char *packed, const tc_patch *to, int size) { copy_any_size((char *)packed, to, size, 0); }

static void transpose(char *to, ptrdiff_t to_stride, const char *from, ptrdiff_t from_stride, ptrdiff_t rows,
                      ptrdiff_t columns, int size) {
    if (size == 16) transpose_one_by_one(to, to_stride, from, from_stride, rows, columns, 16);
    else if (size == 8) transpose_sized(to, to_stride, from, from_stride, rows, columns, 8);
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

// How a dtype's stored form becomes a number of C, and back.
#define AS_IS(x) (x)
#define TRUTH(x) ((x) != 0)
#define EITHER_PART(z) (((z).re != 0) | ((z).im != 0))

// The ways to convert. `Target` is the C type of a complex dtype's parts, and `encode` gives a float for float16.
#define PLAIN(Source, decode, Target, encode) EACH_ELEMENT(Source, Target, encode(decode(x)))
#define BY_PARTS(Source, decode, Target, encode) count *= 2; EACH_ELEMENT(Source, Target, x)
#define WIDEN_HALVES(...) widen_halves(to, from, count);
#define ROUND_TO_HALVES(...) round_to_halves(to, from, count);
#define TO_COMPLEX(Source, decode, Target, encode)                                              \
    for (ptrdiff_t i = 0; i < count; i++) {                                                     \
        Source x;                                                                               \
        memcpy(&x, from + i * sizeof x, sizeof x);                                              \
        const Target re = (Target)decode(x), im = 0;                                            \
        memcpy(to + 2 * i * sizeof re, &re, sizeof re), memcpy(to + (2 * i + 1) * sizeof im, &im, sizeof im); \
    }
#define THROUGH_FLOATS(Source, decode, Target, encode)                                          \
    char floats[4 * RUN], *halves = to;                                                         \
    for (ptrdiff_t left = count; left > 0; left -= RUN, from += RUN * sizeof(Source), halves += 2 * RUN) { \
        char *to = floats;                                                                      \
        count = left < RUN ? left : RUN;                                                        \
        EACH_ELEMENT(Source, float, encode(decode(x)))                                          \
        round_to_halves(halves, floats, count);                                                 \
    }
enum { RUN = 512 };

#define CONVERT(source, target, way, ...) \
    static void source##_to_##target(char *restrict to, const char *restrict from, ptrdiff_t count) { way(__VA_ARGS__) }
#include "conversions.inc"
#undef CONVERT

#define CONVERT(source, target, ...) [TC_##source][TC_##target] = source##_to_##target,
const tc_copy_kernels TC_FOR_TARGET(tc_copy_kernels) = {gather, scatter, swap_bytes, transpose, {
#include "conversions.inc"
}};
