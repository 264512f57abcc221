// Finds where an operation gave an infinity or a NaN, although none of its inputs was NaN.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

// Returns the first such index from `i` on, or `count`. `a` and `b` may be the same array.
// With a `mask`, only the elements that it selects count.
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
