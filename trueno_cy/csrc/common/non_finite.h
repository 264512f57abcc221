// Searches for infinities and NaN, on the baseline instruction set.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Of float32 or float64. Adding to an exponent of all ones carries into the sign, and sets no flag.
static inline int tc_are_finite(const char *reals, ptrdiff_t bytes, int size) {
    typedef uint64_t words __attribute__((vector_size(16)));
    const uint64_t exponents = size == 8 ? 0x7FF0000000000000 : 0x7F8000007F800000, ones = exponents & ~(exponents << 1);
    words x, signs = {0};
    ptrdiff_t at = 0;
    _Pragma("GCC unroll 4") for (; at + 16 <= bytes; at += 16) memcpy(&x, reals + at, 16), signs |= (x & exponents) + ones;
    for (uint64_t last = 0; at < bytes; at += size) {
        size == 8 ? memcpy(&last, reals + at, 8) : memcpy(&last, reals + at, 4);
        signs[0] |= (last & exponents) + ones;
    }
    return !((signs[0] | signs[1]) & (exponents + ones));
}

// Returns the first index from `i` on, or `count`, where an operation gave one although none of its inputs was NaN.
// `a` and `b` may be the same array. With a `mask`, only the elements that it selects count.
#define TC_FIND_NON_FINITE(real)                                                                             \
    static inline ptrdiff_t tc_find_non_finite_##real(const char *a, const char *b, const char *out,         \
                                                      const char *mask, ptrdiff_t i, ptrdiff_t count) {      \
        typedef real reals __attribute__((vector_size(16)));                                                 \
        typedef uint64_t words __attribute__((vector_size(16)));                                             \
        const ptrdiff_t size = sizeof(real), step = 64 / size;                                               \
        for (; !mask && i + step <= count; i += step) {                                                      \
            words found = {0};                                                                               \
            _Pragma("GCC unroll 4") for (int part = 0; part < 4; part++) {                                   \
                const ptrdiff_t at = i * size + 16 * part;                                                   \
                reals x, y, z;                                                                               \
                memcpy(&x, a + at, 16), memcpy(&y, b + at, 16), memcpy(&z, out + at, 16);                    \
                found |= (words)(z - z != 0) & (words)(x == x) & (words)(y == y);                            \
            }                                                                                                \
            if (found[0] | found[1]) break;                                                                  \
        }                                                                                                    \
        for (; i < count; i++) {                                                                             \
            real x, y, z;                                                                                    \
            memcpy(&x, a + i * size, size), memcpy(&y, b + i * size, size), memcpy(&z, out + i * size, size); \
            int selected = mask ? mask[i] != 0 : 1;                                                          \
            if (((z - z != 0) & (x == x) & (y == y)) + selected == 2) break; /* one predictable branch */    \
        }                                                                                                    \
        return i;                                                                                            \
    }
TC_FIND_NON_FINITE(float)
TC_FIND_NON_FINITE(double)
