// Masking by the size of an element, in plain loops that the compiler vectorises.
#include "where.h"

#include <string.h>

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

// A magnitude above that of infinity borrows from the sign bit.
#define KEEP(bits, infinity)                                                                      \
    static int keep_##bits(tc_masked_rows r) {                                                    \
        typedef uint##bits##_t word;                                                              \
        typedef word loose __attribute__((aligned(1), may_alias));                                \
        const word fill = *(const loose *)r.fill, magnitude = (word)-1 >> 1;                      \
        word borrows = 0;                                                                         \
        for (; r.rows; r.rows--, r.to += r.to_stride, r.x += r.x_stride, r.mask += r.mask_stride) { \
            INDEPENDENT                                                                           \
            for (ptrdiff_t i = 0; i < r.count; i++) {                                             \
                const word ones = (word)(0 - (word)(r.mask[i] != 0)), kept = ((const loose *)r.x)[i] & ones; \
                ((loose *)r.to)[i] = kept | (fill & (word)~ones);                                 \
                if (infinity != 0) borrows |= (word)(infinity - (kept & magnitude));              \
            }                                                                                     \
        }                                                                                         \
        return borrows > magnitude;                                                               \
    }
KEEP(8, 0)
KEEP(16, 0)
KEEP(32, 0x7F800000u)
KEEP(64, 0x7FF0000000000000u)

static int keep(const tc_masked_rows *given) {
    tc_masked_rows r = *given;
    if (r.mask_stride == r.count && r.x_stride == r.count * r.size && r.to_stride == r.x_stride) r.count *= r.rows, r.rows = 1;
    return r.size == 8 ? keep_64(r) : r.size == 4 ? keep_32(r) : r.size == 2 ? keep_16(r) : keep_8(r);
}

const struct tc_where TC_FOR_DTYPE(tc_where) = {keep};
// Dtypes: bool
// Vectorised: bool
